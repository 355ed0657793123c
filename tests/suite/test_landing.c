/* farside_am_put(): a payload lands in a window, and then its handler runs. */
#include "harness/suite.h"

struct parcel {
    uint64_t offset, bytes;
};

struct receiver {
    const struct window *w;
    int source; /* In the job. */
    atomic_size_t count;
};

static void check_parcel(void *arg, const farside_message_t *message)
{
    struct receiver *receiver = arg;
    const struct parcel *parcel = message->header;
    CHECK_EQ(message->source, receiver->source);
    CHECK_EQ(message->header_bytes, sizeof *parcel);
    CHECK(message->win == receiver->w->win);
    CHECK_EQ(message->payload_bytes, parcel->bytes);
    if (parcel->bytes > 0 && CHECK(message->payload == receiver->w->base + parcel->offset))
        CHECK_FILLED(gpu_alias(receiver->w->base + parcel->offset), parcel->bytes, parcel->offset);
    receiver->count++;
}

static void expect_parcels(struct receiver *receiver, const struct window *w)
{
    *receiver = (struct receiver){.w = w, .source = farside_team_world_rank(w->team, w->left)};
    MUST(farside_am_register(FIRST, check_parcel, receiver, 0));
}

static void send_parcel(const struct window *w, farside_win_t *win, uint64_t disp,
                        struct parcel parcel)
{
    const farside_layout_t layout = farside_layout(parcel.bytes, FARSIDE_BYTE);
    void *source = new_filled(parcel.bytes, parcel.offset);
    MUST(
        farside_am_put(win, w->right, disp, layout, source, layout, FIRST, &parcel, sizeof parcel));
    explicit_bzero(source, parcel.bytes);
    free(source);
}

/* The handlers run while the epoch is open, and the origin never flushes. */
WINDOW_CASE(the_handler_finds_the_data_in_the_window, .bytes = 512 * KIB)
{
    const size_t sizes[] = {0, 1, 8, 1001, 70 * KIB, LONG_PAYLOAD};
    struct receiver receiver;
    expect_parcels(&receiver, w);
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        note("%s", epoch_name(epoch));
        memset(w->data, 0, w->bytes);
        epoch_open(w, epoch);
        for (size_t i = 0, offset = 3; i < COUNT_OF(sizes); offset += sizes[i++])
            send_parcel(w, w->win, at(w, w->right, offset), (struct parcel){offset, sizes[i]});
        await_count(&receiver.count, (epoch + 1) * COUNT_OF(sizes));
        epoch_close(w, epoch);
    }
    finish_messages();
    CHECK_EQ(receiver.count, EPOCH_KINDS * COUNT_OF(sizes));
}

/* The target holds its own lock for a while, so the data cannot land at first. */
WINDOW_CASE(a_message_does_not_pass_data_that_waits_for_a_lock, .ranks = 2)
{
    struct receiver receiver;
    expect_parcels(&receiver, w);
    if (w->rank == 1)
        MUST(farside_win_lock(w->win, 1, FARSIDE_LOCK_EXCLUSIVE, 0));
    settle(w);
    if (w->rank == 0) {
        MUST(farside_win_lock(w->win, 1, FARSIDE_LOCK_EXCLUSIVE, 0));
        send_parcel(w, w->win, at(w, 1, 8), (struct parcel){8, 16});
    } else if (w->rank == 1) {
        poll_a_while();
        CHECK_EQ(receiver.count, 0);
    }
    if (w->rank < 2)
        MUST(farside_win_unlock(w->win, 1));
    finish_messages();
    CHECK_EQ(receiver.count, w->rank == 1);
}

CASE(a_message_whose_window_has_been_freed_is_dropped)
{
    struct window *w = window_open((struct window_spec){.flavor = ON_MALLOC, .bytes = KIB});
    atomic_size_t count = 0;
    epoch_open(w, EPOCH_FENCE);
    send_parcel(w, w->win, 0, (struct parcel){0, 16});
    epoch_close(w, EPOCH_FENCE);
    window_close(w);

    MUST(farside_am_register(FIRST, count_in_order, &count, 0));
    send_word(NULL, next_rank(), FIRST, 0);
    finish_messages();
    CHECK_EQ(count, 1);
}

/* A put of two words into regions of one word each, of which one is then detached. */
struct retreat {
    const char *name;
    int64_t words[2]; /* Counted from the displacement, which is word 0. */
    size_t detached;
    bool runs;
};

static void land_and_detach(const struct window *w, const struct retreat *retreat)
{
    const size_t regions[] = {(size_t)retreat->words[0], (size_t)retreat->words[1], 9};
    const int64_t ones[] = {1, 1};
    farside_type_t *pair;
    atomic_size_t count = 0;
    note("%s", retreat->name);
    MUST(farside_type_indexed_block(2, 1, retreat->words, FARSIDE_INT64, &pair));
    for (size_t i = 0; i < COUNT_OF(regions); i++)
        MUST(farside_win_attach(w->win, w->base + regions[i] * WORD, WORD));

    epoch_open(w, EPOCH_FENCE);
    MUST(farside_am_put(w->win, w->right, at(w, w->right, 0), farside_layout(1, committed(pair)),
                        ones, farside_layout(2, FARSIDE_INT64), FIRST, NULL, 0));
    epoch_close(w, EPOCH_FENCE);
    MUST(farside_win_detach(w->win, w->base + regions[retreat->detached] * WORD));
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    finish_messages();
    CHECK_EQ(count, retreat->runs);

    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        if (i != retreat->detached)
            MUST(farside_win_detach(w->win, w->base + regions[i] * WORD));
    }
    MUST(farside_type_free(pair));
}

/* The data has landed, and the message waits for its handler until after the detach. */
WINDOW_CASE(a_message_is_dropped_if_any_of_its_data_has_been_detached, .flavors = DYNAMIC)
{
    static const struct retreat retreats[] = {
        {"the first of two adjacent regions", {0, 1}, 0, false},
        {"the second of two adjacent regions", {0, 1}, 1, false},
        {"the region behind a gap", {0, 4}, 1, false},
        {"a region beside adjacent ones", {0, 1}, 2, true},
        {"a region beside ones with a gap", {0, 4}, 2, true},
        {"a region beside ones that lie past the displacement", {2, 3}, 2, true},
    };
    MUST(farside_win_detach(w->win, w->base));
    for (size_t i = 0; i < COUNT_OF(retreats); i++)
        land_and_detach(w, &retreats[i]);
}

static struct {
    bool detaches;
    atomic_size_t begun, ended;
    atomic_bool released;
} overlap;

/* A release that does not wait for the handler has plenty of time to return meanwhile. */
static void linger(void *unused, const farside_message_t *message)
{
    (void)unused;
    overlap.begun++;
    for (int look = 0; look < 20 && !overlap.released; look++)
        dawdle(500);
    if (CHECK(!overlap.released))
        CHECK_FILLED(gpu_alias((void *)message->payload), message->payload_bytes, 0);
    overlap.ended++;
}

static void release_or_handle(const struct window *w, int thread)
{
    if (thread == 1) {
        MUST(farside_am_register(FIRST, linger, NULL, 0));
        await_count(&overlap.ended, 1);
        return;
    }
    while (overlap.begun == 0)
        yield_core();
    MUST(overlap.detaches ? farside_win_detach(w->win, w->base) : farside_win_free(w->win));
    overlap.released = true;
}

static void release_under_a_handler(struct window *w, bool detaches)
{
    overlap.detaches = detaches;
    overlap.begun = overlap.ended = 0;
    overlap.released = false;
    epoch_open(w, EPOCH_FENCE);
    send_parcel(w, w->win, at(w, w->right, 0), (struct parcel){0, KIB});
    epoch_close(w, EPOCH_FENCE);
    run_threads(w, 2, release_or_handle);
    finish_messages();
}

WINDOW_CASE(detach_waits_for_a_handler_in_its_region, .flavors = ANY_DYNAMIC,
            .needs = NEEDS_THREADS)
{
    release_under_a_handler(w, true);
}

WINDOW_CASE(free_waits_for_a_handler_in_its_window, .needs = NEEDS_THREADS)
{
    release_under_a_handler(w, false);
    w->win = NULL;
}

/* The team is the job in reverse, the unit is not 1, and the put goes through a view. */
CASE(the_rank_is_the_windows_and_the_source_is_the_jobs)
{
    farside_team_t *team;
    farside_ctx_t *ctx;
    farside_win_t *view;
    struct receiver receiver;
    MUST(farside_team_split(suite.world, 0, -suite.rank, &team));
    struct window *w = window_open(
        (struct window_spec){.flavor = ON_MALLOC, .team = team, .bytes = KIB, .unit = 12});
    MUST(farside_ctx_create(&ctx));
    MUST(farside_win_view(w->win, ctx, &view));
    expect_parcels(&receiver, w);

    epoch_open(w, EPOCH_LOCK_ALL);
    send_parcel(w, view, 5, (struct parcel){60, 100});
    MUST(farside_am_flush(ctx, farside_team_world_rank(team, w->right)));
    MUST(farside_team_barrier(team));
    CHECK_EQ(receiver.count, 1);
    epoch_close(w, EPOCH_LOCK_ALL);

    finish_messages();
    MUST(farside_ctx_free(ctx));
    window_close(w);
    MUST(farside_team_free(team));
}

/* Message `step` may run only once words 0, 2, ... 2 * step hold 1. */
static void check_column(void *arg, const farside_message_t *message)
{
    struct receiver *receiver = arg;
    const size_t step = receiver->count++;
    CHECK_EQ(word_of(message), step);
    CHECK_EQ(message->win != NULL, step % 2 == 0);
    const int64_t *words = gpu_alias(receiver->w->base);
    for (size_t i = 0; i <= step; i++)
        CHECK_EQ(words[2 * i], 1);
}

WINDOW_CASE(typed_landings_keep_their_place_among_messages)
{
    const int64_t ones[] = {1, 1};
    const size_t steps = w->bytes / WORD / 2;
    farside_type_t *column = new_vector(2, 1, 2, FARSIDE_INT64);
    struct receiver receiver = {.w = w};
    MUST(farside_am_register(FIRST, check_column, &receiver, 0));
    epoch_open(w, EPOCH_LOCK_ALL);
    for (uint64_t step = 0; step < steps; step += 2) {
        MUST(farside_am_put(w->win, w->right, word_at(w, w->right, 2 * step),
                            farside_layout(1, column), ones, farside_layout(2, FARSIDE_INT64),
                            FIRST, &step, WORD));
        send_word(NULL, farside_team_world_rank(w->team, w->right), FIRST, step + 1);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    finish_messages();
    CHECK_EQ(receiver.count, steps);
    for (size_t i = 0; i < steps; i++)
        CHECK_EQ(w->words[2 * i + 1], 0);
    MUST(farside_type_free(column));
}

WINDOW_CASE(a_landing_that_reports_an_earlier_refusal_does_nothing, .flavors = DYNAMIC)
{
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    const int64_t word = 1;
    atomic_size_t count = 0;
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(farside_put(w->win, w->right, at(w, w->right, w->bytes), &word, WORD));
    REFUSED(FARSIDE_ERR_RANGE,
            farside_am_put(w->win, w->right, at(w, w->right, 0), one, &word, one, FIRST, NULL, 0));
    epoch_close(w, EPOCH_LOCK_ALL);

    finish_messages();
    CHECK_EQ(count, 0);
    check_untouched_and_usable(w);
}

WINDOW_CASE(a_bad_landing_writes_nothing_and_runs_nothing)
{
    static const char data[FARSIDE_HEADER_MAX + 1] = "x";
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    const uint64_t disp = at(w, w->right, 0), end = at(w, w->right, w->bytes - 4);
    farside_win_t *win = w->win;
    atomic_size_t count = 0;
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    REFUSED(FARSIDE_ERR_EPOCH, farside_am_put(win, w->right, disp, one, data, one, FIRST, NULL, 0));

    epoch_open(w, EPOCH_LOCK_ALL);
    REFUSED(FARSIDE_ERR_ARG, farside_am_put(NULL, w->right, disp, one, data, one, FIRST, NULL, 0));
    REFUSED(FARSIDE_ERR_RANK, farside_am_put(win, w->ranks, disp, one, data, one, FIRST, NULL, 0));
    REFUSED(FARSIDE_ERR_LIMIT,
            farside_am_put(win, w->right, disp, one, data, one, FARSIDE_HANDLERS, NULL, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_am_put(win, w->right, disp, one, data, one, FIRST, NULL, 8));
    REFUSED(FARSIDE_ERR_LIMIT,
            farside_am_put(win, w->right, disp, one, data, one, FIRST, data, sizeof data));
    REFUSED(FARSIDE_ERR_TYPE, farside_am_put(win, w->right, disp, one, data,
                                             farside_layout(2, FARSIDE_INT64), FIRST, NULL, 0));
    MUST(farside_am_put(win, FARSIDE_NO_RANK, disp, one, data, one, FIRST, NULL, 0));

    farside_status_t status = farside_am_put(win, w->right, end, one, data, one, FIRST, NULL, 0);
    if (status == FARSIDE_OK && w->flavor == DYNAMIC)
        status = farside_win_flush(win, w->right);
    CHECK_EQ(status, FARSIDE_ERR_RANGE);
    epoch_close(w, EPOCH_LOCK_ALL);

    finish_messages();
    CHECK_EQ(count, 0);
    check_untouched_and_usable(w);
}
