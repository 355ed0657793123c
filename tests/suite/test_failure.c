/*
 * No wait lasts for ever. The last rank dies or falls silent, while each of the others has a thread
 * in every kind of wait for it. Each wait has its own window or team, since a failure spoils that.
 */
#include <unistd.h>

#include "harness/suite.h"
#include "harness/threads.h"

enum wait {
    IN_FENCE,
    FOR_LOCK,
    FOR_POST,
    FOR_COMPLETE,
    IN_FREE,
    IN_BARRIER,
    FOR_ANSWER, /* A silent rank's progress thread still answers, so this needs a death. */
    WAITS
};

static const char *const names[WAITS] = {"fence-wait",    "lock-wait", "post-wait",
                                         "complete-wait", "free-wait", "barrier-wait",
                                         "answer-wait"};
static struct window *windows[WAITS];
static farside_status_t expected;

static farside_status_t wait_for(const struct window *w, enum wait wait, int victim)
{
    const uint64_t disp = at(w, victim, 0);
    farside_status_t status = FARSIDE_OK;
    switch (wait) {
    case IN_FENCE:
        return farside_win_fence(w->win, 0);
    case FOR_LOCK:
        status = farside_win_lock(w->win, victim, FARSIDE_LOCK_SHARED, 0);
        return status != FARSIDE_OK ? status : farside_win_flush(w->win, victim);
    case FOR_POST:
        return farside_put(w->win, victim, disp, "x", 1);
    case FOR_COMPLETE:
        return farside_win_wait(w->win);
    case IN_FREE:
        /* Once the death is known, freeing is local. */
        status = farside_win_free(w->win);
        return status == FARSIDE_OK && expected == FARSIDE_ERR_PEER_FAILED
                   ? farside_team_barrier(w->team)
                   : status;
    case IN_BARRIER:
        return farside_team_barrier(w->team);
    default:
        while (status == FARSIDE_OK) {
            status = farside_get(w->win, victim, disp, w->data, w->bytes);
            status = status != FARSIDE_OK ? status : farside_win_flush(w->win, victim);
        }
        return status;
    }
}

static void wait_in_vain(const struct window *unused, int wait)
{
    (void)unused;
    const int victim = suite.ranks - 1;
    note("%s", names[wait]);
    REFUSED(expected, wait_for(windows[wait], wait, victim));
    if (expected == FARSIDE_ERR_PEER_FAILED || wait == FOR_LOCK || wait == FOR_POST)
        MENTIONS("rank %d", victim);
    if (expected == FARSIDE_ERR_TIMEOUT && wait < IN_FREE)
        MENTIONS("%s", names[wait]);
}

static void set_the_scene(void)
{
    const int victim = suite.ranks - 1;
    for (enum wait wait = 0; wait < WAITS; wait++) {
        farside_team_t *team;
        MUST(farside_team_split(suite.world, 0, 0, &team));
        windows[wait] = window_open((struct window_spec){
            .flavor = ON_MALLOC, .team = team, .bytes = 256 * KIB, .options.name = names[wait]});
    }
    if (suite.rank == victim) {
        MUST(farside_win_lock(windows[FOR_LOCK]->win, victim, FARSIDE_LOCK_EXCLUSIVE, 0));
    } else {
        MUST(farside_win_start(windows[FOR_POST]->win, 1, &victim, 0));
        MUST(farside_win_post(windows[FOR_COMPLETE]->win, 1, &victim, 0));
    }
}

static void check_and_close_after_finalize(void)
{
    for (enum wait wait = 0; wait < WAITS; wait++) {
        CHECK_EACH_BYTE(windows[wait]->data, 0, windows[wait]->bytes);
        window_close(windows[wait]);
    }
}

/* A launcher would end the job, so the ranks are embedded. */
CASE(a_death_ends_every_wait, .ranks = 2,
     .needs = NEEDS_OWN_LAUNCH | NEEDS_EMBEDDING | NEEDS_THREADS)
{
    const bool dies = suite.rank == suite.ranks - 1;
    farside_team_t *survivors;
    set_the_scene();
    MUST(farside_team_split(suite.world, dies ? -1 : 0, 0, &survivors));
    epoch_open(windows[FOR_ANSWER], EPOCH_LOCK_ALL);
    add_one(windows[FOR_ANSWER], suite.ranks - 1, 0);
    if (dies) {
        await_word(windows[FOR_ANSWER], 0, suite.ranks);
        dawdle((unsigned)(suite.seed % 20000));
        _exit(EXIT_SUCCESS);
    }

    expected = FARSIDE_ERR_PEER_FAILED;
    run_threads(NULL, WAITS, wait_in_vain);
    memset(windows[FOR_ANSWER]->data, 0, windows[FOR_ANSWER]->bytes);
    REFUSED(expected, farside_win_lock_all(windows[IN_FENCE]->win, 0));
    MUST(farside_win_free(windows[IN_FENCE]->win));

    struct window *spared =
        window_open((struct window_spec){.flavor = DYNAMIC, .team = survivors, .bytes = WORD});
    check_untouched_and_usable(spared);
    window_close(spared);
    MUST(farside_finalize());
    check_and_close_after_finalize();
}

static void never_answer(void *arg, const farside_call_t *call)
{
    (void)arg;
    MUST(farside_call_defer(call, &(farside_ticket_t){0}));
}

/* Rank 0 polls with requests on a word that will never change. */
CASE(a_death_ends_calls_barriers_and_polls_of_global_memory, .ranks = 3,
     .needs = NEEDS_OWN_LAUNCH | NEEDS_EMBEDDING)
{
    const int victim = suite.ranks - 1;
    farside_team_t *survivors;
    farside_service_t *service;
    farside_request_t *requests[2];
    farside_ptr_t word;
    MUST(farside_team_split(suite.world, suite.rank == victim ? -1 : 0, 0, &survivors));
    MUST(farside_service_open(suite.world, "doomed", 1, (farside_function_t *[]){never_answer},
                              NULL, 0, &service));
    MUST(farside_global_start());
    MUST(farside_global_alloc_symmetric(WORD, 0, &word));
    if (suite.rank == victim) {
        farside_watch_t watch = farside_watch(word, FARSIDE_COMPARE_EQ, (uint64_t)victim);
        MUST(farside_global_signal_wait(1, &watch, 1, FARSIDE_FOREVER));
        _exit(EXIT_SUCCESS);
    }
    MUST(farside_service_call(service, victim, 0, NULL, 0, NULL, 0, &requests[0]));
    MUST(farside_team_barrier_start(suite.world, &requests[1]));
    MUST(farside_global_put_signal(
        0, NULL, 0, farside_signal(farside_ptr_on(word, victim), FARSIDE_OP_SUM, 1), NULL));

    farside_status_t status = FARSIDE_OK;
    for (farside_request_t *request; suite.rank == 0 && status == FARSIDE_OK;) {
        status = farside_global_get(farside_ptr_on(word, victim), &(int64_t){0}, WORD, &request);
        status = status != FARSIDE_OK ? status : farside_request_wait(&request);
    }
    size_t index;
    REFUSED(FARSIDE_ERR_PEER_FAILED, farside_request_wait_any(2, requests, &index));
    REFUSED(FARSIDE_ERR_PEER_FAILED, farside_request_wait(&requests[1 - index]));
    REFUSED(FARSIDE_ERR_PEER_FAILED, farside_service_close(service));
    REFUSED(FARSIDE_ERR_PEER_FAILED, farside_global_flush());

    dawdle(suite.rank == 0 ? 5000 : 0);
    MUST(farside_team_barrier_start(survivors, &requests[0]));
    MUST(farside_request_wait_any(1, requests, &index));
    MUST(farside_finalize());
}

static void set_a_time_limit(void)
{
    setenv("FARSIDE_TIMEOUT", "4", 1);
}

/* All wait for the flag outside the library, where nothing expires. */
CASE(the_time_limit_ends_every_wait, .ranks = 2,
     .needs = NEEDS_OWN_LAUNCH | NEEDS_PROGRESS_THREAD | NEEDS_THREADS, .prepare = set_a_time_limit)
{
    const bool silent = suite.rank == suite.ranks - 1;
    set_the_scene();
    const struct window *flag = windows[FOR_ANSWER];
    epoch_open(flag, EPOCH_LOCK_ALL);

    expected = FARSIDE_ERR_TIMEOUT;
    if (!silent) {
        run_threads(NULL, FOR_ANSWER, wait_in_vain);
        REFUSED(expected, farside_win_lock_all(windows[IN_FENCE]->win, 0));
        for (int rank = 0; rank < suite.ranks; rank++)
            fetch_word(flag, rank, 0, FARSIDE_OP_SUM, 1);
    }
    while (peek(flag, 0) < suite.ranks - 1)
        dawdle(10000);
    epoch_close(flag, EPOCH_LOCK_ALL);
    flag->words[0] = 0;

    if (silent)
        MUST(farside_win_unlock(windows[FOR_LOCK]->win, suite.rank));
    MUST(farside_finalize());
    check_and_close_after_finalize();
}
