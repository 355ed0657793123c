/* When and where handlers run, and what they may call. */
#include <pthread.h>

#include "harness/suite.h"

CASE(a_message_waits_for_its_handler_and_so_do_those_behind_it)
{
    atomic_size_t count = 0, passed = 0;
    farside_ctx_t *other;
    MUST(farside_ctx_create(&other));
    MUST(farside_am_register(FIRST, count_in_order, &count, 0));
    MUST(farside_am_register(THIRD, count_message, &passed, 0));
    for (uint64_t i = 0; i < 1000; i++)
        send_word(NULL, next_rank(), i % 5 == 3 ? SECOND : FIRST, i);
    send_word(other, next_rank(), THIRD, 0);

    await_count(&passed, 1);
    await_count(&count, 3);
    MUST(farside_team_barrier(suite.world));
    poll_a_while();
    CHECK_EQ(count, 3);

    MUST(farside_am_register(SECOND, count_in_order, &count, 0));
    await_count(&count, 1000);
    finish_messages();
    MUST(farside_ctx_free(other));
}

CASE(a_handler_can_be_taken_away_and_replaced)
{
    atomic_size_t counts[3] = {0};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        send_word(NULL, next_rank(), FIRST, 0);
        poll_a_while();
        MUST(farside_am_register(FIRST, count_message, &counts[i], 0));
        finish_messages();
    }
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        CHECK_EQ(counts[i], 1);
}

/* Answers with the payload, which a handler may change in place, and then spoils that. */
static void invert_and_reply(void *arg, const farside_message_t *message)
{
    unsigned char *bytes = message->payload;
    for (size_t i = 0; i < message->payload_bytes; i++)
        bytes[i] ^= 0xff;
    MUST(farside_am_reply(message, SECOND, message->header, message->header_bytes, bytes,
                          message->payload_bytes));
    for (size_t i = 0; i < message->payload_bytes; i++)
        bytes[i] = POISON;
    count_message(arg, message);
}

static size_t question_bytes(size_t index)
{
    return index % 16 == 3 ? LONG_PAYLOAD : index * index % (20 * KIB);
}

static void check_answer(void *arg, const farside_message_t *message)
{
    CHECK_EQ(message->source, next_rank());
    if (CHECK_EQ(message->payload_bytes, question_bytes(word_of(message))))
        CHECK_EACH_BYTE(message->payload, 0xff ^ POISON, message->payload_bytes);
    count_in_order(arg, message);
}

/* No answer can run until all are sent, so a handler that waited for room would hang. */
CASE(replies_never_wait_and_keep_their_order)
{
    const size_t rounds = 80;
    atomic_size_t questions = 0, answers = 0;
    void *payload = new_poisoned(LONG_PAYLOAD);
    farside_ctx_t *ctx; /* The answers wait in the default one. */
    MUST(farside_ctx_create(&ctx));
    MUST(farside_am_register(FIRST, invert_and_reply, &questions, 0));
    for (uint64_t i = 0; i < rounds; i++)
        MUST(farside_am_send(ctx, next_rank(), FIRST, &i, WORD, payload, question_bytes(i)));
    await_count(&questions, rounds);
    MUST(farside_am_register(SECOND, check_answer, &answers, 0));
    finish_messages();
    CHECK_EQ(answers, rounds);
    CHECK_EACH_BYTE(payload, POISON, LONG_PAYLOAD);
    MUST(farside_ctx_free(ctx));
    free(payload);
}

#define BURST 3000

/* Several times the credit, in every form, and through two contexts, which are ignored. */
static void send_a_burst(void *arg, const farside_message_t *message)
{
    static const char payload[KIB];
    const farside_layout_t layout = farside_layout(sizeof payload, FARSIDE_BYTE);
    const int rank = message->source;
    for (uint64_t i = 0; i < BURST; i++) {
        farside_ctx_t *ctx = i % 7 < 3 ? arg : NULL;
        bool sent = true;
        if (i % 4 == 0)
            MUST(farside_am_send(ctx, rank, SECOND, &i, WORD, payload, KIB));
        else if (i % 4 == 1)
            MUST(farside_am_try_send(ctx, rank, SECOND, &i, WORD, payload, KIB, &sent));
        else if (i % 4 == 2)
            MUST(farside_am_send_typed(ctx, rank, SECOND, &i, WORD, payload, layout, NULL));
        else
            MUST(farside_am_reply(message, SECOND, &i, WORD, payload, KIB));
        if (!sent)
            send_word(ctx, rank, SECOND, i);
    }
}

CASE(all_that_handlers_send_to_a_rank_keeps_its_order)
{
    atomic_size_t count = 0;
    farside_ctx_t *ctx;
    MUST(farside_ctx_create(&ctx));
    MUST(farside_am_register(FIRST, send_a_burst, ctx, 0));
    MUST(farside_am_register(SECOND, count_in_order, &count, 0));
    send_word(NULL, next_rank(), FIRST, 0);
    finish_messages();
    CHECK_EQ(count, BURST);
    MUST(farside_ctx_free(ctx));
}

static bool never(void *arg)
{
    (void)arg;
    return false;
}

static void try_window_calls(const struct window *w)
{
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    const uint64_t disp = at(w, w->right, 0), own = at(w, w->rank, 0);
    farside_watch_t watch = farside_watch(own, FARSIDE_COMPARE_EQ, 0);
    farside_win_t *win = w->win, *other;
    int64_t word = 1;
    size_t met;
    bool done;
    REFUSED(FARSIDE_ERR_STATE, farside_put(win, w->right, disp, &word, WORD));
    MENTIONS("handler");
    REFUSED(FARSIDE_ERR_STATE, farside_get(win, w->right, disp, &word, WORD));
    REFUSED(FARSIDE_ERR_STATE, farside_put_typed(win, w->right, disp, one, &word, one, NULL));
    REFUSED(FARSIDE_ERR_STATE, farside_get_typed(win, w->right, disp, one, &word, one, NULL));
    REFUSED(FARSIDE_ERR_STATE,
            farside_accumulate(win, w->right, disp, &word, 1, FARSIDE_INT64, FARSIDE_OP_SUM));
    REFUSED(FARSIDE_ERR_STATE,
            farside_fetch_and_op(win, w->right, disp, &word, FARSIDE_INT64, FARSIDE_OP_SUM, &word));
    REFUSED(FARSIDE_ERR_STATE,
            farside_compare_and_swap(win, w->right, disp, &word, &word, FARSIDE_INT64, &word));
    REFUSED(FARSIDE_ERR_STATE, farside_put_signal(win, w->right, disp, NULL, 0,
                                                  farside_signal(disp, FARSIDE_OP_SUM, 1)));
    REFUSED(FARSIDE_ERR_STATE,
            farside_am_put(win, w->right, disp, one, &word, one, THIRD, NULL, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_win_order(win, w->right));
    REFUSED(FARSIDE_ERR_STATE, farside_signal_test(win, 1, &watch, &met));
    REFUSED(FARSIDE_ERR_STATE, farside_signal_wait(win, 1, &watch, 1, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_win_flush(win, w->right));
    REFUSED(FARSIDE_ERR_STATE, farside_win_flush_all(win));
    REFUSED(FARSIDE_ERR_STATE, farside_win_flush_local(win, w->right));
    REFUSED(FARSIDE_ERR_STATE, farside_win_flush_local_all(win));
    REFUSED(FARSIDE_ERR_STATE, farside_win_sync(win));
    REFUSED(FARSIDE_ERR_STATE, farside_win_fence(win, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_win_post(win, 0, NULL, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_win_start(win, 0, NULL, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_win_complete(win));
    REFUSED(FARSIDE_ERR_STATE, farside_win_wait(win));
    REFUSED(FARSIDE_ERR_STATE, farside_win_test(win, &done));
    REFUSED(FARSIDE_ERR_STATE, farside_win_lock(win, w->right, FARSIDE_LOCK_SHARED, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_win_unlock(win, w->right));
    REFUSED(FARSIDE_ERR_STATE, farside_win_lock_all(win, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_win_unlock_all(win));
    REFUSED(FARSIDE_ERR_STATE, farside_win_attach(win, &word, WORD));
    REFUSED(FARSIDE_ERR_STATE, farside_win_detach(win, w->data));
    REFUSED(FARSIDE_ERR_STATE, farside_win_view(win, NULL, &other));
    REFUSED(FARSIDE_ERR_STATE, farside_win_free(win));
    REFUSED(FARSIDE_ERR_STATE, farside_win_create_dynamic(suite.world, NULL, &other));
    REFUSED(FARSIDE_ERR_STATE, farside_win_create(suite.world, &word, WORD, 1, NULL, &other));
}

static void try_other_calls(void)
{
    farside_request_t *request = NULL;
    farside_team_t *team;
    farside_ctx_t *ctx;
    int64_t word = 1;
    REFUSED(FARSIDE_ERR_STATE, farside_finalize());
    REFUSED(FARSIDE_ERR_STATE, farside_team_barrier(suite.world));
    REFUSED(FARSIDE_ERR_STATE, farside_team_broadcast(suite.world, 0, &word, WORD));
    REFUSED(FARSIDE_ERR_STATE, farside_team_allgather(suite.world, &word, 0, &word));
    REFUSED(FARSIDE_ERR_STATE,
            farside_team_allreduce(suite.world, &word, 1, FARSIDE_INT64, FARSIDE_OP_SUM, &word));
    REFUSED(FARSIDE_ERR_STATE, farside_team_create(suite.world, 1, &suite.rank, 0, &team));
    REFUSED(FARSIDE_ERR_STATE, farside_team_split(suite.world, 0, 0, &team));
    REFUSED(FARSIDE_ERR_STATE, farside_team_split_shared(suite.world, &team));
    REFUSED(FARSIDE_ERR_STATE, farside_ctx_create(&ctx));
    REFUSED(FARSIDE_ERR_STATE, farside_am_register(THIRD, NULL, NULL, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_am_flush(NULL, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_am_flush_all(NULL));
    REFUSED(FARSIDE_ERR_STATE, farside_am_wait(never, NULL, FARSIDE_FOREVER));
    REFUSED(FARSIDE_ERR_STATE, farside_am_quiesce());
    REFUSED(FARSIDE_ERR_STATE, farside_am_send_typed(NULL, 0, THIRD, NULL, 0, &word,
                                                     farside_layout(1, FARSIDE_INT64), &request));
}

static void try_everything(void *arg, const farside_message_t *message)
{
    const struct window *w = arg;
    farside_win_info_t info = {.size = sizeof info};
    void *block;
    try_window_calls(w);
    try_other_calls();
    REFUSED(FARSIDE_ERR_ARG, farside_am_reply(NULL, SECOND, NULL, 0, NULL, 0));
    REFUSED(FARSIDE_ERR_LIMIT, farside_am_reply(message, FARSIDE_HANDLERS, NULL, 0, NULL, 0));

    MUST(farside_type_free(new_vector(2, 1, 2, FARSIDE_INT64)));
    MUST(farside_mem_alloc(WORD, 0, &block));
    MUST(farside_mem_free(block));
    MUST(farside_win_info(w->win, &info));
    CHECK_EQ(info.rank, farside_team_rank(w->team));
    CHECK_EQ(segment_of(w, w->right).rank, w->right);
    CHECK_EQ(farside_rank(), suite.rank);
    MUST(farside_progress());
    MUST(farside_am_reply(message, SECOND, NULL, 0, NULL, 0));
}

WINDOW_CASE(a_call_that_a_handler_may_not_make_is_refused, .flavors = ALLOCATED | DYNAMIC)
{
    atomic_size_t replies = 0;
    epoch_open(w, EPOCH_LOCK_ALL);
    get_word(w, w->right, 0); /* So that the operations would take their fastest paths. */
    MUST(farside_am_register(FIRST, try_everything, w, 0));
    MUST(farside_am_register(SECOND, count_message, &replies, 0));
    send_word(NULL, next_rank(), FIRST, 0);
    finish_messages();
    CHECK_EQ(replies, 1);
    epoch_close(w, EPOCH_LOCK_ALL);
    check_untouched_and_usable(w);
}

enum wait {
    IN_BARRIER,
    IN_FENCE,
    IN_WAIT,
    IN_TEST,
    IN_LOCK,
    IN_SIGNAL_WAIT,
    IN_SYNC,
    IN_PROGRESS,
    WAITS
};

/* Rank 1 lets rank 0 out of a call only after a handler has run there. */
static void release_after_a_handler(const struct window *w, enum wait wait)
{
    dawdle(2000);
    send_word(NULL, 0, FIRST, 0);
    MUST(farside_am_flush(NULL, 0));
    if (wait == IN_WAIT || wait == IN_TEST) {
        MUST(farside_win_start(w->win, 1, &(int){0}, 0));
        MUST(farside_win_complete(w->win));
    } else if (wait == IN_LOCK) {
        MUST(farside_win_unlock(w->win, 0));
    } else if (wait >= IN_SIGNAL_WAIT) {
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_SHARED, 0));
        MUST(
            farside_put_signal(w->win, 0, 0, NULL, 0, farside_signal(0, FARSIDE_OP_REPLACE, wait)));
        MUST(farside_win_unlock(w->win, 0));
    }
}

static void wait_for_release(const struct window *w, enum wait wait)
{
    if (wait == IN_WAIT || wait == IN_TEST)
        MUST(farside_win_post(w->win, 1, &(int){1}, 0));
    if (wait == IN_WAIT)
        MUST(farside_win_wait(w->win));
    for (bool done = wait != IN_TEST; !done; yield_core())
        MUST(farside_win_test(w->win, &done));
    if (wait == IN_LOCK) {
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        MUST(farside_win_unlock(w->win, 0));
    }
    farside_watch_t watch = farside_watch(0, FARSIDE_COMPARE_EQ, wait);
    if (wait == IN_SIGNAL_WAIT)
        MUST(farside_signal_wait(w->win, 1, &watch, 1, FARSIDE_FOREVER));
    for (; wait >= IN_SYNC && peek(w, 0) != wait; yield_core())
        MUST(wait == IN_SYNC ? farside_win_sync(w->win) : farside_progress());
}

WINDOW_CASE(handlers_run_inside_any_call_that_waits_or_polls, .ranks = 2, .flavors = ALLOCATED)
{
    atomic_size_t count = 0;
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    for (enum wait wait = 0; wait < WAITS; wait++) {
        note("wait %d", wait);
        settle(w);
        if (wait == IN_LOCK && w->rank == 1) {
            MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
            MUST(farside_win_flush(w->win, 0));
        }
        settle(w);
        if (w->rank == 0)
            wait_for_release(w, wait);
        else if (w->rank == 1)
            release_after_a_handler(w, wait);
        if (wait == IN_FENCE)
            MUST(farside_win_fence(w->win, FARSIDE_MODE_NOSUCCEED));
    }
    finish_messages();
    CHECK_EQ(count, w->rank == 0 ? WAITS : 0);
}

static pthread_t application;

static void count_on_the_applications_thread(void *arg, const farside_message_t *message)
{
    CHECK(pthread_equal(pthread_self(), application));
    count_message(arg, message);
}

static void count_and_reply(void *arg, const farside_message_t *message)
{
    MUST(farside_am_reply(message, THIRD, NULL, 0, NULL, 0));
    count_message(arg, message);
}

/* Nothing here enters the library after its sends, which also have to leave by themselves. */
CASE(only_a_handler_for_any_thread_runs_while_the_rank_computes, .needs = NEEDS_PROGRESS_THREAD)
{
    atomic_size_t anywhere = 0, replies = 0, at_home = 0;
    application = pthread_self();
    MUST(farside_am_register(FIRST, count_and_reply, &anywhere, FARSIDE_HANDLER_ANY_THREAD));
    MUST(farside_am_register(SECOND, count_on_the_applications_thread, &at_home, 0));
    MUST(farside_am_register(THIRD, count_message, &replies, FARSIDE_HANDLER_ANY_THREAD));
    for (size_t round = 1; round <= 4; round++) {
        send_word(NULL, next_rank(), FIRST, 0);
        while (anywhere < round || replies < round)
            yield_core();
        dawdle(1500); /* The progress thread falls asleep. */
    }
    send_word(NULL, next_rank(), SECOND, 0);
    dawdle(5000);
    finish_messages();
    CHECK_EQ(at_home, 1);
}

/* Handlers and the conditions of waits all pass through here, and yield so as to overlap. */
static struct {
    atomic_int inside;
    size_t handled, goal; /* Not atomic, so that ThreadSanitizer sees a missing order. */
} room;

static void pass_through_the_room(void)
{
    CHECK_EQ(atomic_fetch_add_explicit(&room.inside, 1, memory_order_relaxed), 0);
    if (room.handled % 16 == 0)
        yield_core();
    atomic_fetch_sub_explicit(&room.inside, 1, memory_order_relaxed);
}

static void handle_alone(void *arg, const farside_message_t *message)
{
    (void)arg, (void)message;
    pass_through_the_room();
    room.handled++;
}

static bool all_are_handled(void *arg)
{
    (void)arg;
    pass_through_the_room();
    return room.handled == room.goal;
}

static void send_and_wait(const struct window *w, int index)
{
    (void)w;
    for (size_t round = 0; round < message_rounds(4000); round++) {
        send_word(NULL, (int)((round + index) % suite.ranks), round % 3 == 0 ? SECOND : FIRST, 0);
        if (round % 8 == 0)
            MUST(farside_progress());
    }
    MUST(farside_am_wait(all_are_handled, NULL, FARSIDE_FOREVER));
}

CASE(a_rank_runs_one_handler_at_a_time, .needs = NEEDS_THREADS)
{
    const int threads = 4;
    room.handled = room.goal = 0;
    for (int index = 0; index < threads; index++) {
        for (size_t round = 0; round < message_rounds(4000); round++)
            room.goal += (round + index) % suite.ranks == (size_t)suite.rank ? suite.ranks : 0;
    }
    MUST(farside_am_register(FIRST, handle_alone, NULL, FARSIDE_HANDLER_ANY_THREAD));
    MUST(farside_am_register(SECOND, handle_alone, NULL, 0));
    run_threads(NULL, threads, send_and_wait);
    finish_messages();
    CHECK_EQ(room.handled, room.goal);
}

static atomic_size_t late_count;

static void wait_or_register(const struct window *w, int index)
{
    (void)w;
    if (index == 0) {
        await_count(&late_count, 1);
    } else {
        dawdle(5000);
        MUST(farside_am_register(FIRST, count_message, &late_count, 0));
    }
}

CASE(registering_wakes_a_thread_that_sleeps_in_a_wait, .needs = NEEDS_THREADS)
{
    late_count = 0;
    send_word(NULL, next_rank(), FIRST, 0);
    run_threads(NULL, 2, wait_or_register);
    finish_messages();
    CHECK_EQ(late_count, 1);
}

static bool always(void *arg)
{
    (void)arg;
    return true;
}

CASE(a_wait_for_handlers_ends_at_its_time_limit)
{
    const uint64_t limit_ns = 3000000, start = nanoseconds();
    REFUSED(FARSIDE_ERR_TIMEOUT, farside_am_wait(never, NULL, limit_ns));
    CHECK(nanoseconds() - start >= limit_ns);
    REFUSED(FARSIDE_ERR_TIMEOUT, farside_am_wait(never, NULL, 0));
    MUST(farside_am_wait(always, NULL, 0));
    MUST(farside_am_wait(always, NULL, FARSIDE_FOREVER - 1));
    finish_messages();
}
