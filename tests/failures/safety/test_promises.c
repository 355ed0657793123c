/* Promises of the manual that only a stopped rank, a hook or the log can check. */
#include "../scene.h"
#include "traffic.h"

#define DONE 1 /* A stage. */

static bool suits_two_ranks(void)
{
    return traffic_fits(are_near(0, 1));
}

static void make_local_calls(const struct arena *arena, farside_team_t *team)
{
    static uint64_t word;
    farside_ctx_t *ctx;
    farside_win_t *view;
    void *block;
    OK(farside_ctx_create(&ctx));
    OK(farside_win_view(arena->win, ctx, &view));
    OK(farside_ctx_free(ctx));
    OK(farside_team_free(team));
    OK(farside_mem_alloc(MIB, 0, &block));
    OK(farside_mem_free(block));
    OK(farside_win_set_name(arena->win, "renamed"));
    OK(farside_win_sync(arena->win));
    OK(farside_progress());
    if (is_attached()) {
        OK(farside_win_attach(arena->win, &word, sizeof word));
        OK(farside_win_detach(arena->win, &word));
    }
}

/* None of these needs a round trip, so all return while the target is stopped. */
static void calls_that_do_not_wait_need_no_peer(void)
{
    static const uint64_t one = 1;
    const int other = 1 - rank;
    farside_team_t *team;
    bool done;
    begin_traffic();
    OK(farside_team_split(farside_team_world(), 0, 0, &team));
    const struct arena passive = open_arena(1, 2 * WORD);
    const struct arena active = open_arena(1, WORD);
    OK(farside_win_lock_all(passive.win, 0));
    OK(round_trip(&passive));
    meet();

    if (rank == 0) {
        freeze(other);
        make_local_calls(&passive, team);
        OK(farside_accumulate(passive.win, other, passive.start, &one, 1, FARSIDE_UINT64,
                              FARSIDE_OP_SUM));
        OK(farside_win_order(passive.win, other));
        OK(farside_put_signal(passive.win, other, passive.start, NULL, 0,
                              farside_signal(passive.start + WORD, FARSIDE_OP_SUM, 1)));
        reach_stage(DONE);
    }
    await_stage(DONE);
    OK(farside_win_start(active.win, 1, &other, 0));
    OK(farside_win_post(active.win, 1, &other, 0));
    OK(farside_win_test(active.win, &done));
    if (rank == 0)
        thaw(other);
    OK(farside_win_complete(active.win));
    OK(done ? FARSIDE_OK : farside_win_wait(active.win));
    OK(farside_win_unlock_all(passive.win));
    OK(farside_finalize());
}

static void the_kernel_copies_as_the_setting_says(void)
{
    begin_traffic();
    const struct arena arena = open_arena(1, span_of_shape() + WORD);
    const struct operation operation = new_operation();
    OK(farside_win_fence(arena.win, 0));
    OK(rank == 0 ? issue(&arena, &operation, NULL) : FARSIDE_OK);
    OK(farside_win_fence(arena.win, FARSIDE_MODE_NOSUCCEED));
    CHECK((output_so_far().kernel_copies > 0) == (rank == 0 && is_copied() && shape >= STRIDED));
    OK(farside_finalize());
}

static bool is_a_copy_to_a_neighbour(void)
{
    return are_near(0, 1) && (is_copied() || memory == SENT) && (action == PUT || action == GET) &&
           shape != HUGE;
}

static bool never(void *unused)
{
    return unused != NULL;
}

/* With FARSIDE_WARN_AFTER=0, they say nothing before they give up. */
static void the_time_limit_ends_waits_that_have_none(void)
{
    farside_watch_t watch = farside_watch(0, FARSIDE_COMPARE_NE, 0);
    CHECK(setenv("FARSIDE_WARN_AFTER", "0", 1) == 0);
    begin();
    const struct arena arena = open_arena(0, WORD);
    GIVES_UP(farside_am_wait(never, NULL, FARSIDE_FOREVER));
    GIVES_UP(farside_signal_wait(arena.win, 1, &watch, 1, FARSIDE_FOREVER));
    CHECK(count_in_log("has waited") == 0);
    OK(farside_finalize());
}

/* The unlock waits for a later lock, which is on another window and is never granted. */
static void an_unlock_that_gives_up_keeps_its_lock(void)
{
    begin();
    const struct arena first = open_arena(0, WORD);
    const struct arena second = open_arena(1, WORD);
    if (rank == 1)
        OK(farside_win_lock(second.win, 1, FARSIDE_LOCK_EXCLUSIVE, 0));
    meet();
    if (rank == 0) {
        OK(farside_win_lock(first.win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        OK(farside_win_lock(second.win, 1, FARSIDE_LOCK_EXCLUSIVE, 0));
        GIVES_UP(farside_win_unlock(first.win, 0));
        FAILS(round_trip(&second), FARSIDE_ERR_TIMEOUT, "");
        OK(round_trip(&first));
        OK(farside_win_unlock(first.win, 0));
        reach_stage(DONE);
    }
    await_stage(DONE);
    leave();
}

static bool are_apart(void)
{
    return !are_near(0, 1);
}

static farside_request_t *awaited;

static void test_the_request(void)
{
    bool done;
    OK(farside_progress());
    OK(farside_request_test(&awaited, &done));
    if (done)
        reach_stage(DONE);
}

/* Rank 1 joins the barrier only once rank 0's callback has seen the request complete inside it. */
static void the_idle_callback_may_test_a_request(void)
{
    memory = ATTACHED;
    action = GET;
    begin_traffic();
    const struct arena arena = open_arena(1, WORD);
    const struct operation operation = new_operation();
    arena.words[0] = 7;
    meet();
    if (rank == 0) {
        OK(farside_win_lock_all(arena.win, 0));
        OK(issue(&arena, &operation, &awaited));
        on_idle = test_the_request;
    } else {
        await_stage(DONE);
    }
    OK(farside_team_barrier(farside_team_world()));
    if (rank == 0) {
        CHECK(awaited == NULL && operation.result[0] == 7);
        OK(farside_win_unlock_all(arena.win));
    }
    OK(farside_finalize());
}

static atomic_bool may_bootstrap = true;

static void check_bootstrap_call(void)
{
    CHECK(may_bootstrap && gettid() == getpid());
}

static void the_bootstrap_runs_only_in_init_and_finalize(void)
{
    before_bootstrap = check_bootstrap_call;
    begin();
    may_bootstrap = false;
    exercise(farside_team_world(), allocate_grid(farside_team_world()), 1, 0);
    may_bootstrap = true;
    OK(farside_finalize_begin());
    may_bootstrap = false;
    meet();
    OK(farside_finalize());
}

static bool is_set_to(const char *name, const char *value)
{
    const char *actual = getenv(name);
    return actual != NULL && strcmp(actual, value) == 0;
}

/* Of each library's two variables, the user has set one. */
static void a_librarys_variables_are_set_unless_the_user_has(void)
{
    CHECK(setenv("UCX_ERROR_SIGNALS", "FPE", 1) == 0 && unsetenv("UCX_DEBUG_SIGNO") == 0);
    CHECK(setenv("FI_OFI_RXM_MSG_RX_SIZE", "256", 1) == 0 && unsetenv("IPATH_NO_BACKTRACE") == 0);
    begin();
    farside_segment_t segment = {.size = sizeof segment};
    OK(farside_win_query(open_arena(0, WORD).win, 1 - rank, &segment));
    CHECK(is_set_to("UCX_ERROR_SIGNALS", "FPE") && is_set_to("FI_OFI_RXM_MSG_RX_SIZE", "256"));
    CHECK(strcmp(segment.driver, "ucx") == 0 ? is_set_to("UCX_DEBUG_SIGNO", "0")
                                             : is_set_to("IPATH_NO_BACKTRACE", "1"));
    OK(farside_finalize());
}

static bool needs_a_network(void)
{
    return !are_near(0, 1);
}

/* The route times some of these copies, but none of the calls may depend on the target. */
static void puts_start_while_their_target_is_stopped(void)
{
    enum {
        BYTES = 4096,
        COPIES = 8
    };
    static char data[COPIES][BYTES];
    memory = COPIED;
    begin();
    const struct arena arena = open_arena(1, sizeof data);
    OK(farside_win_lock_all(arena.win, 0));
    if (rank == 0) {
        OK(round_trip(&arena));
        usleep(200000); /* The target falls asleep in its barrier, and so looks idle. */
        freeze(1);
        for (size_t i = 0; i < COPIES; i++)
            OK(farside_put(arena.win, 1, i * BYTES, data[i], BYTES));
        thaw(1);
    }
    OK(farside_team_barrier(farside_team_world()));
    OK(farside_win_unlock_all(arena.win));
    OK(farside_finalize());
}

static bool is_a_put_to_a_neighbour(void)
{
    return are_near(0, 1) && action == PUT;
}

const struct family promises[] = {
    {FAMILY(puts_start_while_their_target_is_stopped),
     2,
     is_a_put_to_a_neighbour,
     {{&action, action_names}},
     {"put"}},
    {FAMILY(calls_that_do_not_wait_need_no_peer), 2, suits_two_ranks, {{&memory, memory_names}}},
    {FAMILY(the_kernel_copies_as_the_setting_says),
     2,
     is_a_copy_to_a_neighbour,
     {{&memory, memory_names}, {&action, action_names}, {&shape, shape_names}}},
    {FAMILY(the_time_limit_ends_waits_that_have_none), .ranks = 1},
    {FAMILY(an_unlock_that_gives_up_keeps_its_lock), 2, .fits = are_apart},
    {FAMILY(the_idle_callback_may_test_a_request), .ranks = 2},
    {FAMILY(the_bootstrap_runs_only_in_init_and_finalize), .ranks = 2},
    {FAMILY(a_librarys_variables_are_set_unless_the_user_has), 2, .fits = needs_a_network},
    {0},
};
