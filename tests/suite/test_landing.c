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
    if (parcel->bytes > 0 && CHECK(message->payload == receiver->w->data + parcel->offset))
        CHECK_FILLED(message->payload, parcel->bytes, parcel->offset);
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
    for (size_t i = 0; i <= step; i++)
        CHECK_EQ(receiver->w->words[2 * i], 1);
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
