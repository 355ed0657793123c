/*
 * Rank 1 dies. In each case the others must learn that in time, free the window, go on with one of
 * their own, and finalize.
 */
#include <signal.h>
#include <sys/time.h>

#include "scene.h"

#define VICTIM 1
#define LIMIT_NS (5 * SECOND)
#define NAMED "rank 1 "

static farside_team_t *survivors;
static farside_win_t *grid, *refuge;
static const uint64_t one = 1;
static uint64_t word;
static char bulk[WINDOW_BYTES];

#define LEARNS(call) (FAILS(call, FARSIDE_ERR_PEER_FAILED, NAMED), check_time())

/* For a call that returns at once, and so succeeds until the death is known. */
#define LEARNS_IN_A_LOOP(call)                                                                     \
    do {                                                                                           \
        farside_status_t status;                                                                   \
        while ((status = (call)) == FARSIDE_OK)                                                    \
            pause_for(1e-4);                                                                       \
        LEARNS(status);                                                                            \
    } while (0)

static void check_time(void)
{
    uint64_t died_at = atomic_load(&board->died_at);
    CHECK(died_at != 0);
    CHECK(now_ns() - died_at < LIMIT_NS);
}

static void begin_with(farside_win_t *(*make)(farside_team_t *team))
{
    OK(start());
    OK(farside_team_split(farside_team_world(), rank == VICTIM ? -1 : 0, 0, &survivors));
    grid = make(farside_team_world());
    if (rank != VICTIM)
        refuge = allocate_grid(survivors);
}

static void begin(void)
{
    begin_with(allocate_grid);
}

static void be_killed(void)
{
    die(true);
}

static void on_alarm(int number)
{
    (void)number;
    be_killed();
}

static void die_in_next_call(void)
{
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL) == 0);
}

/* All get here, and then the victim is killed. */
static void lose_victim(void)
{
    meet();
    if (rank == VICTIM)
        be_killed();
}

static void await_death(void)
{
    while (atomic_load(&board->died_at) == 0) {
        OK(farside_progress());
        pause_for(1e-3);
    }
}

static void carry_on(void)
{
    OK(farside_win_free(grid));
    exercise(survivors, refuge, 2, 0);
    OK(farside_win_free(refuge));
    OK(farside_finalize());
}

static void death_before_a_fence(void)
{
    begin();
    lose_victim();
    LEARNS(farside_win_fence(grid, 0));
    FAILS(farside_win_lock_all(grid, 0), FARSIDE_ERR_PEER_FAILED, NAMED);
    FAILS(farside_team_barrier(farside_team_world()), FARSIDE_ERR_PEER_FAILED, NAMED);
    carry_on();
}

static void death_inside_a_fence(void)
{
    begin();
    if (rank == VICTIM)
        die_in_next_call();
    else
        await_death();
    LEARNS_IN_A_LOOP(farside_win_fence(grid, 0));
    carry_on();
}

static void death_by_early_exit(void)
{
    begin();
    OK(farside_team_barrier(farside_team_world()));
    meet();
    if (rank == VICTIM)
        die(false);
    LEARNS(farside_team_barrier(farside_team_world()));
    carry_on();
}

static void death_inside_window_creation(void)
{
    void *base;
    farside_win_t *win = NULL;
    begin();
    if (rank == VICTIM)
        die_in_next_call();
    else
        await_death();
    LEARNS(farside_win_allocate(farside_team_world(), 4096, 1, NULL, &base, &win));
    CHECK(win == NULL);
    carry_on();
}

static void death_inside_window_freeing(void)
{
    begin();
    lose_victim();
    farside_status_t status = farside_win_free(grid);
    if (status != FARSIDE_OK) {
        LEARNS(status);
        OK(farside_win_free(grid));
    }
    OK(farside_finalize());
}

static farside_status_t put_bulk(int target)
{
    farside_status_t status = farside_put(grid, target, 0, bulk, sizeof bulk);
    return status == FARSIDE_OK ? farside_win_flush(grid, target) : status;
}

static void death_amid_puts_both_ways(void)
{
    if (getenv("PUTS_ARE_OLD_UCXS") != NULL)
        skip("UCX 1.13 aborts when it cannot acknowledge an emulated put of a rank that has died");
    begin_with(create_grid);
    OK(farside_win_lock_all(grid, 0));
    OK(put_bulk(rank == VICTIM ? 0 : VICTIM));
    meet();
    if (rank == VICTIM)
        die_in_next_call();
    LEARNS_IN_A_LOOP(put_bulk(rank == VICTIM ? 0 : VICTIM));
    carry_on();
}

/* On rxm, about one death in five falls within a packet that the survivor is receiving. */
static bool needs_more_deaths(void)
{
    const char *provider = getenv("FI_PROVIDER");
    return provider != NULL && strstr(provider, "rxm") != NULL && attempt < 16;
}

static farside_status_t lock_and_flush(int target, farside_lock_t lock)
{
    farside_status_t status = farside_win_lock(grid, target, lock, 0);
    return status == FARSIDE_OK ? farside_win_flush(grid, target) : status;
}

/* For rank 2, neither it nor the target is the one that has died. */
static void death_holding_a_window_lock(void)
{
    begin();
    if (rank == VICTIM)
        OK(lock_and_flush(0, FARSIDE_LOCK_EXCLUSIVE));
    lose_victim();
    LEARNS(lock_and_flush(0, FARSIDE_LOCK_SHARED));
    carry_on();
}

static farside_win_t *attach_bulk(farside_team_t *team)
{
    farside_win_t *win;
    OK(farside_win_create_dynamic(team, NULL, &win));
    OK(farside_win_attach(win, bulk, sizeof bulk));
    return win;
}

/* The target would never answer an offer of the buffer that it had parked behind the claim. */
static void death_holding_a_lock_that_a_long_get_awaits(void)
{
    const size_t bytes = 300 << 10;
    begin_with(attach_bulk);
    if (rank == VICTIM)
        OK(lock_and_flush(0, FARSIDE_LOCK_EXCLUSIVE));
    meet();
    if (rank == VICTIM) {
        pause_for(0.2);
        be_killed();
    }
    farside_status_t status = farside_win_lock(grid, 0, FARSIDE_LOCK_SHARED, 0);
    if (status == FARSIDE_OK)
        status = farside_get(grid, 0, (uintptr_t)bulk, bulk + bytes, bytes);
    LEARNS(status == FARSIDE_OK ? farside_win_unlock(grid, 0) : status);
    carry_on();
}

static farside_status_t fetch_and_add(int target)
{
    farside_status_t status =
        farside_fetch_and_op(grid, target, 0, &one, FARSIDE_UINT64, FARSIDE_OP_SUM, &word);
    return status == FARSIDE_OK ? farside_win_flush(grid, target) : status;
}

static void death_holding_an_accumulate_lock(void)
{
    begin();
    OK(farside_win_lock_all(grid, 0));
    meet();
    if (rank == VICTIM) {
        atomic_store(&board->note, is_mapped(grid, 0) ? 0 : VICTIM);
        interrupt_accumulate(grid, (int)atomic_load(&board->note), be_killed);
    }
    await_death();
    LEARNS(fetch_and_add((int)atomic_load(&board->note)));
    carry_on();
}

static void death_before_a_post_or_complete(void)
{
    const int victim = VICTIM;
    begin();
    OK(rank == 0 ? farside_win_start(grid, 1, &victim, 0) : farside_win_post(grid, 1, &victim, 0));
    lose_victim();
    LEARNS(rank == 0 ? farside_win_complete(grid) : farside_win_wait(grid));
    carry_on();
}

static bool never(void *unused)
{
    return unused != NULL;
}

static void death_before_a_signal_or_message(void)
{
    farside_watch_t watch = farside_watch(0, FARSIDE_COMPARE_NE, 0);
    begin();
    lose_victim();
    LEARNS(rank == 0 ? farside_signal_wait(grid, 1, &watch, 1, FARSIDE_FOREVER)
                     : farside_am_wait(never, NULL, FARSIDE_FOREVER));
    carry_on();
}

static void death_seen_by_tests(void)
{
    const int victim = VICTIM;
    farside_watch_t watch = farside_watch(0, FARSIDE_COMPARE_NE, 0);
    size_t met;
    bool done;
    begin();
    OK(farside_win_post(grid, 1, &victim, 0));
    lose_victim();
    LEARNS_IN_A_LOOP(rank == 0 ? farside_signal_test(grid, 1, &watch, &met)
                               : farside_win_test(grid, &done));
    carry_on();
}

static farside_status_t wait_briefly(void)
{
    farside_watch_t watch = farside_watch(0, FARSIDE_COMPARE_NE, 0);
    farside_status_t status = farside_signal_wait(grid, 1, &watch, 1, SECOND / 100);
    return status == FARSIDE_ERR_TIMEOUT ? FARSIDE_OK : status;
}

static void death_seen_by_brief_waits(void)
{
    begin();
    lose_victim();
    LEARNS_IN_A_LOOP(wait_briefly());
    carry_on();
}

/* With no pause, since only one such call in 256 looks. */
static void death_seen_by_flush_and_sync(void)
{
    begin();
    OK(farside_win_lock_all(grid, 0));
    lose_victim();
    farside_status_t status = FARSIDE_OK;
    while (status == FARSIDE_OK)
        status = rank == 0 ? farside_win_flush(grid, rank) : farside_win_sync(grid);
    LEARNS(status);
    carry_on();
}

/* The message waits for a handler that the victim never registers. */
static void death_seen_by_a_request(void)
{
    farside_request_t *request = NULL;
    bool done;
    begin();
    if (rank != VICTIM)
        OK(farside_am_send_typed(NULL, VICTIM, 7, NULL, 0, bulk,
                                 farside_layout(sizeof bulk, FARSIDE_BYTE), &request));
    lose_victim();
    CHECK(request != NULL);
    LEARNS_IN_A_LOOP(rank == 0 ? farside_request_test(&request, &done)
                               : farside_request_wait(&request));
    carry_on();
}

static void death_that_leaves_a_forked_child(void)
{
    if (hosts >= ranks)
        skip("only a rank on the same node can see such a death");
    begin();
    if (rank == VICTIM && fork() == 0) {
        pause_for(2 * (double)LIMIT_NS / 1e9);
        _exit(EXIT_SUCCESS);
    }
    lose_victim();
    LEARNS(farside_win_fence(grid, 0));
    carry_on();
}

/* Rank 0 finalizes at once, and must serve its healthy window until rank 2 is done with it. */
static void death_leaves_finalize_a_barrier(void)
{
    begin();
    lose_victim();
    LEARNS(farside_win_fence(grid, 0));
    if (rank != 0) {
        pause_for(1.2);
        OK(farside_win_lock(refuge, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        for (uint64_t i = 0; i < 10; i++) {
            OK(farside_fetch_and_op(refuge, 0, 0, &one, FARSIDE_UINT64, FARSIDE_OP_SUM, &word));
            OK(farside_win_flush(refuge, 0));
            CHECK(word == i);
        }
        OK(farside_win_unlock(refuge, 0));
        atomic_store(&board->note, 1);
    }
    OK(farside_finalize());
    CHECK(atomic_load(&board->note) == 1);
}

static void death_first_met_by_finalize(void)
{
    begin();
    lose_victim();
    OK(farside_finalize());
}

static void death_at_the_last_barrier(void)
{
    begin();
    if (rank == VICTIM)
        before_bootstrap = be_killed;
    farside_status_t status = farside_finalize();
    CHECK(status == FARSIDE_OK || status == FARSIDE_ERR_LAUNCH);
    check_time();
}

/* The last ranks are further from the victim than any rank looks, so they have to be told. */
static void death_far_round_the_ring(void)
{
    farside_watch_t watch = farside_watch(0, FARSIDE_COMPARE_NE, 0);
    begin();
    lose_victim();
    LEARNS(farside_signal_wait(grid, 1, &watch, 1, FARSIDE_FOREVER));
    OK(farside_finalize());
}

static void die_on_cue(void)
{
    static long calls;
    if (++calls == attempt)
        be_killed();
}

static void death_at_each_step_of_start_up(void)
{
    if (rank == VICTIM)
        before_bootstrap = die_on_cue;
    farside_status_t status = start();
    before_bootstrap = NULL;
    if (status == FARSIDE_OK) {
        OK(farside_finalize());
        CHECK(attempt == 4); /* Places, cards and readiness take an allgather each. */
        return;
    }
    check_time();
    if (status != FARSIDE_ERR_PEER_FAILED)
        FAILS(status, FARSIDE_ERR_LAUNCH, "the bootstrap's allgather returned -1");
    else
        LEARNS(status);
    CHECK(farside_rank() == -1);
}

#define FAREWELL_SEEDS 4

static void die_by_alarm(int number)
{
    (void)number;
    die(true); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it stores a time and kills. */
}

/* UCX 1.13 may abort if a peer dies while the two connect. The other drivers connect late here. */
static void connect_all_on_ucx(void)
{
    const char *drivers = getenv("FARSIDE_TRANSPORT");
    if (drivers == NULL || strstr(drivers, "ucx") == NULL)
        return;
    const size_t bytes = 1024; /* Shorter parts would ride on the agreement. */
    char *parts = calloc(2 * (size_t)ranks, bytes);
    for (int pass = 0; pass < 2; pass++)
        OK(farside_team_alltoall(farside_team_world(), parts, bytes,
                                 parts + (size_t)ranks * bytes));
    free(parts);
}

/*
 * The bits of a number say which ranks die before finalize, and which while the others are in it.
 * One rank comes late, and no other may leave before it has.
 */
static void deaths_anywhere_leave_finalize_a_barrier(void)
{
    const uint64_t bits = ((uint64_t)attempt + 3) * UINT64_C(0x9e3779b97f4a7c15) >> 20;
    const int late = (int)(bits % (uint64_t)ranks), first = (late + (int)attempt) % ranks;
    const unsigned fate = rank == late ? 3 : rank == first ? 0 : bits >> 2 * rank & 3;
    OK(start());
    connect_all_on_ucx();
    meet();
    if (fate == 0)
        die(true);
    CHECK(farside_team_barrier(farside_team_world()) == FARSIDE_ERR_PEER_FAILED);
    if (fate == 1) {
        signal(SIGALRM, die_by_alarm);
        ualarm(100000, 0);
    }
    if (rank == late) {
        pause_for(0.8);
        atomic_store(&board->note, 1);
    }
    OK(farside_finalize());
    CHECK(atomic_load(&board->note) == 1);
}

static bool needs_more_seeds(void)
{
    return attempt < FAREWELL_SEEDS;
}

static bool has_died(void)
{
    return atomic_load(&board->died_at) != 0;
}

/* For longer than any death takes to be seen, and before the others have had to reach it. */
static void a_stopped_rank_is_not_dead(void)
{
    OK(start());
    if (rank == VICTIM)
        raise(SIGSTOP);
    if (rank == 0 && fork() == 0) {
        for (pause_for(6); atomic_load(&board->stage) == 0; pause_for(0.1))
            kill(atomic_load(&board->pids[VICTIM]), SIGCONT);
        _exit(EXIT_SUCCESS);
    }
    grid = allocate_grid(farside_team_world());
    atomic_store(&board->stage, 1);
    exercise(farside_team_world(), grid, 2, 0);
    OK(farside_finalize());
}

const struct trial deaths[] = {
    {TRIAL(a_stopped_rank_is_not_dead)},
    {TRIAL(death_before_a_fence)},
    {TRIAL(death_inside_a_fence)},
    {TRIAL(death_by_early_exit)},
    {TRIAL(death_inside_window_creation)},
    {TRIAL(death_inside_window_freeing)},
    {TRIAL(death_amid_puts_both_ways), .repeat = needs_more_deaths},
    {TRIAL(death_holding_a_window_lock)},
    {TRIAL(death_holding_a_lock_that_a_long_get_awaits)},
    {TRIAL(death_holding_an_accumulate_lock)},
    {TRIAL(death_before_a_post_or_complete)},
    {TRIAL(death_before_a_signal_or_message)},
    {TRIAL(death_seen_by_tests)},
    {TRIAL(death_seen_by_brief_waits)},
    {TRIAL(death_seen_by_flush_and_sync)},
    {TRIAL(death_seen_by_a_request)},
    {TRIAL(death_that_leaves_a_forked_child)},
    {TRIAL(death_leaves_finalize_a_barrier)},
    {TRIAL(deaths_anywhere_leave_finalize_a_barrier), .ranks = 13, .repeat = needs_more_seeds,
     .alone = true},
    {TRIAL(death_first_met_by_finalize)},
    {TRIAL(death_at_the_last_barrier)},
    {TRIAL(death_at_each_step_of_start_up), .repeat = has_died},
    {TRIAL(death_far_round_the_ring), .ranks = 12, .alone = true},
    {0},
};
