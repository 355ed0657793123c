/* Waits that cannot end, and networks that lose packets. */
#include <pthread.h>
#include <signal.h>

#include "scene.h"

#define TIMEOUT_NS (4 * SECOND)

/* The first host's port on the test bed's switch. */
#define CUT "nsenter --target 1 --net ip link set port1 nomaster"
#define MEND "nsenter --target 1 --net ip link set port1 master switch"

static const uint64_t one = 1;
static uint64_t began;

#define GIVES_UP(call, words)                                                                      \
    (began = now_ns(), FAILS(call, FARSIDE_ERR_TIMEOUT, words),                                    \
     CHECK(now_ns() - began >= TIMEOUT_NS))

static farside_win_t *begin_impatiently(void)
{
    CHECK(setenv("FARSIDE_TIMEOUT", "4", 1) == 0 && setenv("FARSIDE_WARN_AFTER", "2", 1) == 0);
    OK(start());
    meet();
    return allocate_grid(farside_team_world());
}

/* A window on which a call has given up is broken, and other windows are not. */
static void end_on_a_new_window(void)
{
    meet();
    exercise(farside_team_world(), allocate_grid(farside_team_world()), 1, 0);
    meet();
    OK(farside_finalize());
}

/* The words come once in the warning, and once more in the error. */
static void check_said_twice(const char *words)
{
    CHECK(strstr(farside_last_error(), words) != NULL);
    CHECK(count_in_log(words) == 2);
}

static void hang_on_a_missing_post_or_complete(void)
{
    farside_win_t *win = begin_impatiently();
    const int absent = 1;
    if (rank == 0) {
        OK(farside_win_start(win, 1, &absent, 0));
        GIVES_UP(farside_put(win, absent, 0, &one, sizeof one), "farside_put gave up");
        check_said_twice("for the post of rank 1, in a start epoch on window \"grid\"");
        CHECK(count_in_log("farside_put has waited") == 1);
    } else if (rank == 2) {
        OK(farside_win_post(win, 1, &absent, 0));
        GIVES_UP(farside_win_wait(win), "farside_win_wait gave up");
        check_said_twice("for the origins of its post to complete");
    }
    if (rank != absent) {
        FAILS(farside_win_fence(win, 0), FARSIDE_ERR_TIMEOUT, "it can only be freed");
        OK(farside_win_free(win));
    }
    end_on_a_new_window();
}

static farside_status_t take_lock(farside_win_t *win, int target)
{
    farside_status_t status = farside_win_lock(win, target, FARSIDE_LOCK_EXCLUSIVE, 0);
    return status == FARSIDE_OK ? farside_win_flush(win, target) : status;
}

static void hang_in_a_cycle_of_locks(void)
{
    farside_win_t *win = begin_impatiently();
    const int next = (rank + 1) % ranks;
    const int wanted = (rank + 2) % ranks;
    OK(take_lock(win, next));
    meet();

    char words[128];
    snprintf(words, sizeof words,
             "for the lock of rank %d, in a lock epoch on window \"grid\"; rank %d holds it",
             wanted, next);
    GIVES_UP(take_lock(win, wanted), "gave up");
    check_said_twice(words);
    end_on_a_new_window();
}

/* Rank 0's previous epoch used its neighbour, but the one that gives up does not. */
static void hang_on_a_far_rank_leaves_the_node_unlocked(void)
{
    if (hosts != 2)
        skip("it needs a neighbour and a rank on another host");
    const int neighbour = 1, far = 2;
    begin_impatiently();
    farside_win_t *win = create_grid(farside_team_world());
    if (rank == far)
        OK(take_lock(win, far));
    meet();
    if (rank == 0) {
        OK(farside_win_lock_all(win, FARSIDE_MODE_EAGER));
        OK(farside_put(win, neighbour, 0, &one, sizeof one));
        OK(farside_win_unlock_all(win));
        OK(farside_win_lock_all(win, FARSIDE_MODE_EAGER));
        /* A native put waits for the lock itself, and any other leaves that to the unlock. */
        const char *rma = getenv("FARSIDE_RMA");
        if (rma != NULL && strcmp(rma, "native") == 0) {
            GIVES_UP(farside_put(win, far, 0, &one, sizeof one), "gave up");
            FAILS(farside_win_unlock_all(win), FARSIDE_ERR_TIMEOUT, "an earlier call failed");
        } else {
            OK(farside_put(win, far, 0, &one, sizeof one));
            GIVES_UP(farside_win_unlock_all(win), "gave up");
        }
    }
    meet();
    if (rank == neighbour)
        OK(take_lock(win, rank));
    if (rank != 0)
        OK(farside_win_unlock(win, rank));
    end_on_a_new_window();
}

static void stop(void)
{
    atomic_store(&board->stage, 1);
    while (atomic_load(&board->stage) == 1)
        raise(SIGSTOP);
    atomic_store(&board->stage, 3);
}

/* The first signal may come before rank 1 has stopped. */
static void resume_until_done(void)
{
    atomic_store(&board->stage, 2);
    for (; atomic_load(&board->stage) == 2; pause_for(1e-3))
        CHECK(kill(atomic_load(&board->pids[1]), SIGCONT) == 0);
}

/* It returns on rank 2 while rank 1 is stopped, with the lock of rank 0's first bytes. */
static farside_win_t *stop_inside_an_accumulate(void)
{
    if (hosts > 1)
        skip("it needs all ranks on one node");
    farside_win_t *win = begin_impatiently();
    OK(farside_win_lock_all(win, 0));
    if (rank == 1)
        interrupt_accumulate(win, 0, stop);
    while (rank == 2 && atomic_load(&board->stage) == 0)
        pause_for(1e-3);
    return win;
}

static void hang_behind_a_stopped_accumulate(void)
{
    farside_win_t *win = stop_inside_an_accumulate();
    if (rank == 2) {
        GIVES_UP(farside_accumulate(win, 0, 0, &one, 1, FARSIDE_UINT64, FARSIDE_OP_SUM), "gave up");
        check_said_twice("for its lock, which rank 1 of the job holds");
        resume_until_done();
    }
    OK(farside_win_unlock_all(win));
    end_on_a_new_window();
}

/* The holder of one slice's lock is stopped until the others have finished with theirs. */
static void hang_of_one_slice_holds_up_no_other(void)
{
    static const uint64_t zeroes[8192];
    farside_win_t *win = stop_inside_an_accumulate();
    if (rank == 2) {
        for (size_t slice = 1; slice < WINDOW_BYTES / sizeof zeroes; slice++)
            OK(farside_accumulate(win, 0, slice * COUNT_OF(zeroes), zeroes, COUNT_OF(zeroes),
                                  FARSIDE_UINT64, FARSIDE_OP_SUM));
        resume_until_done();
    }
    OK(farside_win_unlock_all(win));
    end_on_a_new_window();
}

static void need_network(void)
{
    if (hosts == 1)
        skip("it needs several hosts");
}

static void hang_on_a_cut_link(void)
{
    need_network();
    farside_win_t *win = begin_impatiently();
    exercise(farside_team_world(), win, 1, 0);
    meet();
    if (rank == 0) {
        OK(take_lock(win, 2));
        CHECK(shell(CUT));
        OK(farside_put(win, 2, 0, &one, sizeof one));
        GIVES_UP(farside_win_flush(win, 2), "farside_win_flush gave up");
        check_said_twice("operations to complete at rank 2, in a lock epoch on window \"grid\"");
        CHECK(shell(MEND));
    }
    meet();

    /* TCP may take longer than the limit to send again, but no rank may have been declared dead. */
    farside_status_t status = farside_finalize();
    CHECK(status == FARSIDE_OK || status == FARSIDE_ERR_TIMEOUT);
    CHECK(count_in_log("has died") == 0);
    die(false);
}

static void *cut_for_a_while(void *unused)
{
    pause_for(0.2);
    CHECK(shell(CUT " && sleep 3 && " MEND));
    atomic_store(&board->stage, 1);
    return unused;
}

static void results_are_exact_after_a_cut(void)
{
    need_network();
    OK(start());
    exercise(farside_team_world(), allocate_grid(farside_team_world()), 1, 0);
    farside_win_t *win = allocate_grid(farside_team_world());

    pthread_t cutter;
    const bool cuts = rank == 0;
    CHECK(!cuts || pthread_create(&cutter, NULL, cut_for_a_while, NULL) == 0);
    exercise(farside_team_world(), win, 1, 1);
    CHECK(!cuts || pthread_join(cutter, NULL) == 0);
    OK(farside_finalize());
}

/* The rule drops what enters or leaves the first host. A packet may stand for many segments. */
static void results_are_exact_with_packet_loss(void)
{
    need_network();
    if (rank == 0 && !shell("nft 'table ip loss { chain in { type filter hook input priority 0;"
                            " numgen random mod 100 0 counter drop; };"
                            " chain out { type filter hook postrouting priority 0;"
                            " numgen random mod 100 0 counter drop; }; }' 2>/dev/null"))
        skip("nft (Debian: nftables) is not installed, or the kernel lacks it");
    OK(start());
    exercise(farside_team_world(), allocate_grid(farside_team_world()), 40, 0);
    OK(farside_finalize());
    CHECK(rank != 0 || shell("nft list table ip loss | grep -q 'packets [1-9]' &&"
                             " nft delete table ip loss"));
}

const struct trial hangs[] = {
    {TRIAL(hang_on_a_missing_post_or_complete)},
    {TRIAL(hang_in_a_cycle_of_locks)},
    {TRIAL(hang_on_a_far_rank_leaves_the_node_unlocked)},
    {TRIAL(hang_behind_a_stopped_accumulate)},
    {TRIAL(hang_of_one_slice_holds_up_no_other)},
    {TRIAL(hang_on_a_cut_link), .alone = true},
    {TRIAL(results_are_exact_after_a_cut), .alone = true},
    {TRIAL(results_are_exact_with_packet_loss), .alone = true},
    {0},
};
