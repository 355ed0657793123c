/* Put and get of plain bytes: every size, in every kind of epoch, complete when promised. */
#include "harness/suite.h"

#define LARGEST (4 * MIB)
#define MARGIN ((size_t)64)

WINDOW_CASE(put_reaches_every_rank)
{
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        note("%s", epoch_name(epoch));
        int64_t *values = new_words((size_t)w->ranks, 0);
        epoch_open(w, epoch);
        for (int target = 0; target < w->ranks; target++) {
            values[target] = (int64_t)mix(epoch, mix(w->rank, target));
            MUST(farside_put(w->win, target, word_at(w, target, w->rank), &values[target], WORD));
        }
        epoch_close(w, epoch);

        for (int origin = 0; origin < w->ranks; origin++)
            CHECK_EQ(w->words[origin], mix(epoch, mix(origin, w->rank)));
        CHECK_EACH_WORD(w->words + w->ranks, 0, w->bytes / WORD - w->ranks);
        free(values);
    }
}

WINDOW_CASE(get_reads_every_rank)
{
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        note("%s", epoch_name(epoch));
        unsigned char *copies = new_poisoned(w->ranks * w->bytes);
        fill(w->data, w->bytes, mix(epoch, w->rank));
        epoch_open(w, epoch);
        for (int target = 0; target < w->ranks; target++)
            MUST(farside_get(w->win, target, at(w, target, 0), copies + target * w->bytes,
                             w->bytes));
        epoch_close(w, epoch);

        for (int target = 0; target < w->ranks; target++)
            CHECK_FILLED(copies + target * w->bytes, w->bytes, mix(epoch, target));
        free(copies);
    }
}

enum way {
    BY_PUT_AND_GET,
    BY_ACCUMULATE /* Replace and no-op, which is how ARMCI moves data. */
};

/* Writes to the right neighbour, with the margins, and reads the data back. */
static void round_trip(const struct window *w, enum way way, size_t bytes, size_t skew)
{
    note("%zu bytes at offset %zu", bytes, MARGIN + skew);
    uint64_t disp = at(w, w->right, MARGIN + skew);
    unsigned char *source = new_filled(bytes, mix(bytes, w->rank));
    unsigned char *result = new_poisoned(bytes + 2 * MARGIN);
    unsigned char *inner = result + MARGIN - skew;

    if (way == BY_PUT_AND_GET) {
        MUST(farside_put(w->win, w->right, disp, source, bytes));
        MUST(farside_win_flush(w->win, w->right));
        MUST(farside_get(w->win, w->right, disp, inner, bytes));
    } else {
        MUST(farside_accumulate(w->win, w->right, disp, source, bytes, FARSIDE_BYTE,
                                FARSIDE_OP_REPLACE));
        MUST(farside_get_accumulate(w->win, w->right, disp, NULL, bytes, FARSIDE_BYTE,
                                    FARSIDE_OP_NO_OP, inner));
    }
    MUST(farside_win_flush_local(w->win, w->right));
    CHECK_EACH_BYTE(result, POISON, MARGIN - skew);
    CHECK_BYTES(inner, source, bytes);
    CHECK_EACH_BYTE(inner + bytes, POISON, MARGIN + skew);
    settle(w);

    CHECK_EACH_BYTE(w->data, 0, MARGIN + skew);
    CHECK_FILLED(w->data + MARGIN + skew, bytes, mix(bytes, w->left));
    CHECK_EACH_BYTE(w->data + MARGIN + skew + bytes, 0, MARGIN);
    memset(w->data + MARGIN + skew, 0, bytes);
    settle(w);
    free(source);
    free(result);
}

/* Thresholds sit at powers of two, and packet limits a header's length below them. */
static void sweep_sizes(const struct window *w, enum way way)
{
    struct dice dice = dice_for(0);
    epoch_open(w, EPOCH_LOCK_ALL);
    round_trip(w, way, 0, 0);
    for (size_t power = 2; power <= LARGEST; power *= 2) {
        size_t sizes[] = {power - 1, power, power + 1, power + roll_below(&dice, power / 2)};
        size_t pick = roll_below(&dice, COUNT_OF(sizes));
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            if (suite.full || i == pick || power * w->slowness <= MIB)
                round_trip(w, way, sizes[i], roll_below(&dice, 16));
        }
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

WINDOW_CASE(put_and_get_carry_every_size, .bytes = 2 * LARGEST)
{
    sweep_sizes(w, BY_PUT_AND_GET);
}

WINDOW_CASE(replace_and_no_op_carry_every_size, .bytes = 2 * LARGEST)
{
    sweep_sizes(w, BY_ACCUMULATE);
}

/* Every length just below a packet's, in one epoch, so that batches fill to the last byte. */
WINDOW_CASE(lengths_around_a_packet_arrive_whole, .bytes = 2 * MIB, .ranks = 2)
{
    const size_t below = 96;
    unsigned char *source = new_filled(w->bytes, w->rank);
    /* The last two are those of TCP: a packet, and the tail that one may have. */
    const size_t packets[] = {4 * KIB, 8 * KIB, 16 * KIB, 32 * KIB, 64 * KIB, 120 * KIB, 180 * KIB};
    for (size_t i = 0; i < COUNT_OF(packets); i++) {
        const size_t packet = packets[i], step = suite.full ? 1 : packet / (4 * KIB) / (1 + i / 4);
        for (size_t length = packet - below + suite.seed % step; length <= packet;) {
            note("lengths from %zu", length);
            size_t offset = 0;
            unsigned char *result = new_poisoned(w->bytes / 2);
            fill(w->data + w->bytes / 2, w->bytes / 2, mix(length, w->rank));
            uint64_t tag = mix(length, w->right);

            epoch_open(w, EPOCH_FENCE);
            for (; length <= packet && offset + length <= w->bytes / 2; length += step) {
                MUST(farside_put(w->win, w->right, at(w, w->right, offset), source + offset,
                                 length));
                MUST(farside_get(w->win, w->right, at(w, w->right, w->bytes / 2 + offset),
                                 result + offset, length));
                offset += length;
            }
            epoch_close(w, EPOCH_FENCE);

            CHECK_FILLED(w->data, offset, w->left);
            CHECK_FILLED(result, offset, tag);
            memset(w->data, 0, offset);
            free(result);
        }
    }
    free(source);
}

WINDOW_CASE(first_and_last_bytes_are_reachable, .bytes = 1001)
{
    const unsigned char ends[] = {17, 71};
    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(farside_put(w->win, w->right, at(w, w->right, 0), &ends[0], 1));
    MUST(farside_put(w->win, w->right, at(w, w->right, w->bytes - 1), &ends[1], 1));
    MUST(farside_put(w->win, w->right, at(w, w->right, w->bytes), ends, 0));
    epoch_close(w, EPOCH_LOCK_ALL);

    CHECK_EQ(w->data[0], ends[0]);
    CHECK_EACH_BYTE(w->data + 1, 0, w->bytes - 2);
    CHECK_EQ(w->data[w->bytes - 1], ends[1]);
}

WINDOW_CASE(no_rank_makes_every_operation_do_nothing)
{
    const int none = FARSIDE_NO_RANK;
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    int64_t source = 5;
    int64_t result = 7;
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        note("%s", epoch_name(epoch));
        farside_request_t *request;
        epoch_open(w, epoch);
        MUST(farside_put(w->win, none, 0, &source, WORD));
        MUST(farside_get(w->win, none, 0, &result, WORD));
        MUST(farside_accumulate(w->win, none, 0, &source, 1, FARSIDE_INT64, FARSIDE_OP_SUM));
        MUST(
            farside_fetch_and_op(w->win, none, 0, &source, FARSIDE_INT64, FARSIDE_OP_SUM, &result));
        MUST(farside_compare_and_swap(w->win, none, 0, &source, &source, FARSIDE_INT64, &result));
        MUST(farside_get_typed(w->win, none, 0, one, &result, one, &request));
        MUST(farside_request_wait(&request));
        epoch_close(w, epoch);
    }
    MUST(farside_win_lock(w->win, none, FARSIDE_LOCK_EXCLUSIVE, 0));
    MUST(farside_put(w->win, none, 0, &source, WORD));
    MUST(farside_win_flush(w->win, none));
    MUST(farside_win_flush_local(w->win, none));
    MUST(farside_win_unlock(w->win, none));

    CHECK_EQ(result, 7);
    check_untouched_and_usable(w);
}

/* The source is overwritten at once, so a transfer that still reads it is caught. */
WINDOW_CASE(local_flush_frees_the_source, .bytes = 3 * MIB)
{
    const size_t sizes[] = {8, 200, 3000, 20000, 150000, MIB};
    unsigned char *source = new_zeroed(MIB);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0, offset = 0; i < 2 * COUNT_OF(sizes); offset += sizes[i++ / 2]) {
        size_t bytes = sizes[i / 2];
        fill(source, bytes, mix(i, w->rank));
        if (i % 2 == 0)
            MUST(farside_put(w->win, w->right, at(w, w->right, offset), source, bytes));
        else
            MUST(farside_accumulate(w->win, w->right, at(w, w->right, offset), source, bytes,
                                    FARSIDE_BYTE, FARSIDE_OP_BXOR));
        if ((suite.seed >> i & 1) != 0)
            MUST(farside_win_flush_local(w->win, w->right));
        else
            MUST(farside_win_flush_local_all(w->win));
        memset(source, POISON, bytes);
    }
    epoch_close(w, EPOCH_LOCK_ALL);

    for (size_t i = 0, offset = 0; i < 2 * COUNT_OF(sizes); offset += sizes[i++ / 2])
        CHECK_FILLED(w->data + offset, sizes[i / 2], mix(i, w->left));
    free(source);
}

/*
 * The news of the flush goes by way of a third rank, so it cannot ride behind the data on an
 * ordered connection.
 */
WINDOW_CASE(flush_makes_a_put_visible_to_a_third_rank, .bytes = 256 * KIB, .ranks = 3)
{
    const int origin = 0;
    const int witness = 1;
    const int target = w->ranks - 1;
    struct dice dice = dice_for(0);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (int64_t round = 1; round <= (int64_t)scaled(w, 2000); round++) {
        size_t count = 1 + roll_below(&dice, (w->bytes / WORD) >> roll_below(&dice, 12));
        if (w->rank == origin) {
            int64_t *source = new_words(count, round);
            MUST(farside_put(w->win, target, at(w, target, 0), source, count * WORD));
            MUST(round % 2 == 0 ? farside_win_flush(w->win, target)
                                : farside_win_flush_all(w->win));
            fetch_word(w, witness, 0, FARSIDE_OP_REPLACE, round);
            await_word(w, 0, round);
            free(source);
        } else if (w->rank == witness) {
            await_word(w, 0, round);
            CHECK_EQ(get_word(w, target, count - 1), round);
            fetch_word(w, origin, 0, FARSIDE_OP_REPLACE, round);
        }
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

/* Many bulk transfers in flight between all pairs, which runs every sender out of credits. */
WINDOW_CASE(all_to_all_flood_arrives, .bytes = 2 * MIB)
{
    const size_t slice = w->bytes / w->ranks;
    unsigned char *source = new_filled(slice, w->rank);
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        note("%s", epoch_name(epoch));
        struct dice dice = dice_for(mix(epoch, w->rank));
        memset(w->data, 0, w->bytes);
        epoch_open(w, epoch);
        for (size_t done = 0, bytes; done < slice; done += bytes) {
            bytes = smaller(slice - done, 1 + roll_below(&dice, 64 * KIB >> roll_below(&dice, 12)));
            for (int target = 0; target < w->ranks; target++)
                MUST(farside_put(w->win, target, at(w, target, w->rank * slice + done),
                                 source + done, bytes));
        }
        epoch_close(w, epoch);
        for (int origin = 0; origin < w->ranks; origin++)
            CHECK_FILLED(w->data + origin * slice, slice, origin);
    }
    free(source);
}

WINDOW_CASE(window_memory_serves_as_source_and_result, .bytes = 768 * KIB)
{
    const size_t third = w->bytes / 3;
    fill(w->data, third, w->rank);
    epoch_open(w, EPOCH_FENCE);
    MUST(farside_put(w->win, w->right, at(w, w->right, third), w->data, third));
    MUST(farside_get(w->win, w->right, at(w, w->right, 0), w->data + 2 * third, third));
    epoch_close(w, EPOCH_FENCE);

    CHECK_FILLED(w->data + third, third, w->left);
    CHECK_FILLED(w->data + 2 * third, third, w->right);
}
