/* Dynamic windows: regions come and go, and only the target knows which there are. */
#include <inttypes.h>

#include "harness/suite.h"

#define REGION ((size_t)64)

/* The fixture's memory stays addressable by at(), for a case to attach as it likes. */
static void detach_fixture(const struct window *w)
{
    MUST(farside_win_detach(w->win, w->base));
}

/* An origin that shares no table with the target learns of the fault from the flush. */
static farside_status_t flushed(const struct window *w, farside_status_t status)
{
    return status != FARSIDE_OK ? status : farside_win_flush(w->win, w->right);
}

WINDOW_CASE(many_regions_share_pages, .flavors = ANY_DYNAMIC, .bytes = 1000 * REGION)
{
    const size_t count = w->bytes / REGION;
    detach_fixture(w);
    for (size_t i = 0; i < count; i++) {
        unsigned char *region = w->data + i * 7 % count * REGION;
        fill(region, REGION, mix(w->rank, i * 7 % count));
        MUST(farside_win_attach(w->win, w->base + (region - w->data), REGION));
    }
    for (size_t i = 1; i < count; i += 2)
        MUST(farside_win_detach(w->win, w->base + i * REGION));

    unsigned char *copy = new_poisoned(w->bytes);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t offset = 0; offset < w->bytes; offset += 2 * REGION)
        MUST(farside_get(w->win, w->right, at(w, w->right, offset), copy + offset, REGION));
    MUST(farside_win_flush(w->win, w->right));
    REFUSED(FARSIDE_ERR_RANGE,
            flushed(w, farside_get(w->win, w->right, at(w, w->right, REGION), copy + REGION, 1)));
    epoch_close(w, EPOCH_LOCK_ALL);

    for (size_t i = 0; i < count; i += 2) {
        CHECK_FILLED(copy + i * REGION, REGION, mix(w->right, i));
        CHECK_EACH_BYTE(copy + (i + 1) * REGION, POISON, REGION);
    }
    free(copy);
}

WINDOW_CASE(bad_attaches_and_detaches_change_nothing, .flavors = ANY_DYNAMIC)
{
    detach_fixture(w);
    MUST(farside_win_attach(w->win, w->base + 100, 100));
    const size_t overlaps[][2] = {{100, 100}, {99, 2}, {199, 2}, {150, 1}, {0, 300}};
    for (size_t i = 0; i < COUNT_OF(overlaps); i++) {
        REFUSED(FARSIDE_ERR_REGION,
                farside_win_attach(w->win, w->base + overlaps[i][0], overlaps[i][1]));
        MENTIONS("fixture");
    }
    REFUSED(FARSIDE_ERR_ARG, farside_win_attach(w->win, NULL, WORD));
    REFUSED(FARSIDE_ERR_ARG, farside_win_attach(w->win, w->base + 300, SIZE_MAX));
    REFUSED(FARSIDE_ERR_REGION, farside_win_detach(w->win, w->base + 101));
    MENTIONS("%p", (void *)(w->base + 101));
    REFUSED(FARSIDE_ERR_REGION, farside_win_detach(w->win, w->base));

    MUST(farside_win_attach(w->win, w->base, 100));
    MUST(farside_win_attach(w->win, w->base + 300, 0));
    MUST(farside_win_detach(w->win, w->base + 300));
    MUST(farside_win_detach(w->win, w->base + 100));
    REFUSED(FARSIDE_ERR_REGION, farside_win_detach(w->win, w->base + 100));
    check_untouched_and_usable(w);
}

/* Empty regions may share an address, with each other and with one that is not empty. */
WINDOW_CASE(each_attach_of_an_address_needs_its_own_detach, .flavors = ANY_DYNAMIC)
{
    for (int i = 0; i < 3; i++)
        MUST(farside_win_attach(w->win, w->base, 0));
    check_untouched_and_usable(w);
    for (int i = 0; i < 4; i++)
        MUST(farside_win_detach(w->win, w->base));
    REFUSED(FARSIDE_ERR_REGION, farside_win_detach(w->win, w->base));
}

/* If each call searched a list, one such round would take many times as long as a hang may. */
CASE(empty_regions_come_and_go_in_any_order, .needs = NEEDS_OWN_LAUNCH)
{
    const size_t count = (size_t)1 << 19;
    const size_t up = 1, down = count - 1, scattered = 300007, same = 0;
    const size_t strides[][2] = {{up, up}, {up, down}, {down, down}, {scattered, up}, {same, same}};
    struct window *w = window_open((struct window_spec){.flavor = DYNAMIC, .bytes = count});
    detach_fixture(w);
    for (size_t round = 0; round < COUNT_OF(strides); round++) {
        note("in strides of %zu, and out in strides of %zu", strides[round][0], strides[round][1]);
        for (size_t i = 0; i < count; i++)
            MUST(farside_win_attach(w->win, w->base + i * strides[round][0] % count, 0));
        for (size_t i = 0; i < count; i++)
            MUST(farside_win_detach(w->win, w->base + i * strides[round][1] % count));
        REFUSED(FARSIDE_ERR_REGION, farside_win_detach(w->win, w->base));
    }
    window_close(w);
}

WINDOW_CASE(other_flavors_take_no_regions, .flavors = STATIC_FLAVORS)
{
    int64_t word = 0;
    REFUSED(FARSIDE_ERR_FLAVOR, farside_win_attach(w->win, &word, WORD));
    MENTIONS("fixture");
    REFUSED(FARSIDE_ERR_FLAVOR, farside_win_detach(w->win, w->base));
    check_untouched_and_usable(w);
}

/* Even an element lies across the seam. */
WINDOW_CASE(one_operation_spans_adjacent_regions, .flavors = ANY_DYNAMIC, .bytes = MIB)
{
    const size_t seams[] = {0, 13, 4000, 300001, MIB};
    const size_t count = w->bytes / WORD;
    int64_t *values = new_words(count, 0x0102030405060708);
    int64_t *old = new_words(count, 0);
    detach_fixture(w);
    for (size_t i = 1; i < COUNT_OF(seams); i++)
        MUST(farside_win_attach(w->win, w->base + seams[i - 1], seams[i] - seams[i - 1]));

    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(flushed(w, farside_put(w->win, w->right, at(w, w->right, 0), values, w->bytes)));
    MUST(farside_get_accumulate(w->win, w->right, at(w, w->right, 0), values, count, FARSIDE_INT64,
                                FARSIDE_OP_SUM, old));
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EACH_WORD(old, values[0], count);
    CHECK_EACH_WORD(w->words, 2 * values[0], count);
    free(values);
    free(old);
}

WINDOW_CASE(a_type_may_step_over_unattached_gaps, .flavors = ANY_DYNAMIC)
{
    const size_t count = w->bytes / (2 * WORD);
    int64_t *sevens = new_words(count, 7);
    farside_type_t *evens = new_vector(count, 1, 2, FARSIDE_INT64);
    farside_type_t *stray = new_vector(2, 1, 3, FARSIDE_INT64);
    detach_fixture(w);
    for (size_t i = 0; i < count; i++)
        MUST(farside_win_attach(w->win, w->base + 2 * i * WORD, WORD));

    const uint64_t start = at(w, w->right, 0);
    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(flushed(w, farside_put_typed(w->win, w->right, start, farside_layout(1, evens), sevens,
                                      farside_layout(count, FARSIDE_INT64), NULL)));
    REFUSED(FARSIDE_ERR_RANGE,
            flushed(w, farside_accumulate_typed(w->win, w->right, start, farside_layout(1, stray),
                                                sevens, farside_layout(2, FARSIDE_INT64),
                                                FARSIDE_OP_SUM, NULL)));
    epoch_close(w, EPOCH_LOCK_ALL);

    for (size_t i = 0; i < 2 * count; i++)
        CHECK_EQ(w->words[i], i % 2 == 0 ? 7 : 0);
    MUST(farside_type_free(evens));
    MUST(farside_type_free(stray));
    free(sevens);
}

/* They travel as one record, but each is an operation by itself. */
WINDOW_CASE(a_refused_word_spares_the_others_in_its_row, .flavors = ANY_DYNAMIC)
{
    static const int64_t seven = 7;
    detach_fixture(w);
    MUST(farside_win_attach(w->win, w->base, 2 * WORD));
    MUST(farside_win_attach(w->win, w->base + 3 * WORD, 2 * WORD));

    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < 5; i++)
        MUST(farside_put(w->win, w->right, word_at(w, w->right, i), &seven, WORD));
    REFUSED(FARSIDE_ERR_RANGE, farside_win_flush(w->win, w->right));
    for (size_t i = 0; i < 5; i++)
        add_one(w, w->right, i);
    REFUSED(FARSIDE_ERR_RANGE, farside_win_flush(w->win, w->right));
    epoch_close(w, EPOCH_LOCK_ALL);

    for (size_t i = 0; i < 6; i++)
        CHECK_EQ(w->words[i], i == 2 || i == 5 ? 0 : 8);
}

/* Only the last word is outside, so a transfer that is checked piece by piece half-writes. */
WINDOW_CASE(an_overrun_of_any_length_writes_nothing, .flavors = ANY_DYNAMIC, .bytes = MIB)
{
    unsigned char *buffer = new_poisoned(w->bytes + WORD);
    farside_win_t *win = w->win;
    const int right = w->right;
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t bytes = WORD; bytes <= w->bytes; bytes = bytes * 16 + WORD * (bytes < KIB)) {
        note("%zu bytes", bytes);
        const uint64_t disp = at(w, right, w->bytes + WORD - bytes);
        REFUSED(FARSIDE_ERR_RANGE, flushed(w, farside_put(win, right, disp, buffer, bytes)));
        MENTIONS("fixture");
        MENTIONS("0x%" PRIx64, disp);
        REFUSED(FARSIDE_ERR_RANGE, flushed(w, farside_get(win, right, disp, buffer, bytes)));
        REFUSED(FARSIDE_ERR_RANGE,
                flushed(w, farside_accumulate(win, right, disp, buffer, bytes / WORD, FARSIDE_INT64,
                                              FARSIDE_OP_SUM)));
        REFUSED(FARSIDE_ERR_RANGE,
                flushed(w, farside_get_accumulate(win, right, disp, NULL, bytes / WORD,
                                                  FARSIDE_INT64, FARSIDE_OP_NO_OP, buffer)));
    }
    REFUSED(FARSIDE_ERR_RANGE, flushed(w, farside_compare_and_swap(win, right, 0, buffer, buffer,
                                                                   FARSIDE_INT64, buffer + WORD)));
    REFUSED(FARSIDE_ERR_RANGE, flushed(w, farside_put(win, right, UINT64_MAX - 3, buffer, WORD)));
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EACH_BYTE(buffer, POISON, w->bytes + WORD);
    check_untouched_and_usable(w);
    free(buffer);
}

static farside_status_t close_access(const struct window *w, enum epoch epoch)
{
    if (epoch == EPOCH_FENCE)
        return farside_win_fence(w->win, FARSIDE_MODE_NOSUCCEED);
    if (epoch == EPOCH_PSCW)
        return farside_win_complete(w->win);
    if (epoch == EPOCH_LOCK_ALL)
        return farside_win_unlock_all(w->win);
    for (int rank = 0; rank < w->ranks; rank++) {
        if (rank != w->right)
            MUST(farside_win_unlock(w->win, rank));
    }
    return farside_win_unlock(w->win, w->right);
}

WINDOW_CASE(the_closing_call_reports_a_fault_and_still_closes, .flavors = ANY_DYNAMIC, .ranks = 2)
{
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        note("%s", epoch_name(epoch));
        epoch_open(w, epoch);
        add_one(w, w->right, 0);
        add_one(w, w->right, w->bytes / WORD);
        add_one(w, w->right, 0);
        REFUSED(FARSIDE_ERR_RANGE, close_access(w, epoch));
        if (epoch == EPOCH_PSCW)
            MUST(farside_win_wait(w->win));
        settle(w);
        CHECK_EQ(w->words[0], 2);
        w->words[0] = 0;
    }
    check_untouched_and_usable(w);
}

WINDOW_CASE(a_request_reports_a_refused_fetch, .flavors = ANY_DYNAMIC, .ranks = 2)
{
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    int64_t results[2] = {-1, -1};
    farside_request_t *requests[2];
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < 2; i++)
        MUST(farside_get_typed(w->win, w->right, at(w, w->right, i == 0 ? w->bytes : 0), one,
                               &results[i], one, &requests[i]));
    MUST(farside_request_wait(&requests[1]));
    REFUSED(FARSIDE_ERR_RANGE, farside_request_wait(&requests[0]));
    CHECK(requests[0] == NULL);
    CHECK_EQ(results[0], -1);
    CHECK_EQ(results[1], 0);
    REFUSED(FARSIDE_ERR_RANGE, farside_win_flush(w->win, w->right));
    epoch_close(w, EPOCH_LOCK_ALL);
}

/* The origin goes on writing and reading until it is refused, so the detach cuts into a stream. */
WINDOW_CASE(nothing_touches_a_region_after_detach, .flavors = ANY_DYNAMIC, .bytes = MIB, .ranks = 2)
{
    const int target = w->ranks - 1;
    for (size_t bytes = w->bytes; bytes >= WORD; bytes /= 8) {
        note("%zu bytes", bytes);
        int64_t *ones = new_words(bytes / WORD, 1);
        epoch_open(w, EPOCH_LOCK_ALL);
        if (w->rank == target) {
            await_word(w, 0, 1);
            detach_fixture(w);
            memset(w->data, POISON, bytes);
        }
        for (farside_status_t status = FARSIDE_OK; w->rank == 0 && status == FARSIDE_OK;) {
            MUST(farside_put(w->win, target, at(w, target, 0), ones, bytes));
            if ((status = farside_win_flush(w->win, target)) == FARSIDE_OK) {
                MUST(farside_get(w->win, target, at(w, target, 0), ones, bytes));
                status = farside_win_flush(w->win, target);
            }
            CHECK(status == FARSIDE_OK || status == FARSIDE_ERR_RANGE);
            CHECK_EACH_WORD(ones, 1, bytes / WORD);
        }
        epoch_close(w, EPOCH_LOCK_ALL);
        if (w->rank == target) {
            CHECK_EACH_BYTE(w->data, POISON, bytes);
            w->words[0] = 0;
            MUST(farside_win_attach(w->win, w->base, w->bytes));
        }
        free(ones);
    }
}

/* Each rank appends its own nodes to one list, so regions are used as soon as they are attached. */
WINDOW_CASE(ranks_build_a_linked_list, .flavors = ANY_DYNAMIC)
{
    const size_t count = scaled(w, 1000);
    int64_t *nodes = new_words(count, 0);
    int rank = 0; /* A link is an address times the number of ranks, plus a rank. */
    uint64_t tail = at(w, 0, 0);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < count; i++) {
        const uint64_t none = 0;
        const uint64_t link = (uintptr_t)&nodes[i] * w->ranks + w->rank;
        MUST(farside_win_attach(w->win, &nodes[i], WORD));
        for (uint64_t next = 1; next != 0;) {
            MUST(farside_compare_and_swap(w->win, rank, tail, &none, &link, FARSIDE_UINT64, &next));
            MUST(farside_win_flush(w->win, rank));
            rank = (int)((next != 0 ? next : link) % w->ranks);
            tail = (next != 0 ? next : link) / w->ranks;
        }
    }
    settle(w);

    size_t length = 0;
    for (uint64_t next = get_word(w, 0, 0); next != 0; length++) {
        rank = (int)(next % w->ranks);
        MUST(farside_get(w->win, rank, next / w->ranks, &next, WORD));
        MUST(farside_win_flush(w->win, rank));
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(length, count * w->ranks);
    for (size_t i = 0; i < count; i++)
        MUST(farside_win_detach(w->win, &nodes[i]));
    free(nodes);
}
