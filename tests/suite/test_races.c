/*
 * Narrow orders of events, in which an update could be lost or a wait could never end. Each case
 * brings its order about by watching for the events, with the hooks of harness/steer.h.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "harness/suite.h"

static struct {
    unsigned char *zeroes, *result;
    size_t bytes;
    atomic_bool issued;
} fetch;

/* The flushes begin when Farside first reads the source, and go on until the call has returned. */
static void fetch_or_flush(const struct window *w, int thread)
{
    if (thread == 0) {
        MUST(farside_get_accumulate(w->win, w->right, at(w, w->right, 0), fetch.zeroes, fetch.bytes,
                                    FARSIDE_BYTE, FARSIDE_OP_BOR, fetch.result));
        fetch.issued = true;
    } else {
        await_touch(fetch.zeroes);
    }
    do
        MUST(farside_win_flush(w->win, w->right));
    while (!fetch.issued);
}

/* The fetch is longer than a link has room for, so a flush comes while its rest is queued. */
WINDOW_CASE(a_flush_does_not_take_the_answer_of_a_waiting_fetch, .needs = NEEDS_THREADS,
            .flavors = ON_MALLOC | DYNAMIC, .bytes = 4 * MIB + WORD)
{
    fetch.bytes = w->bytes - WORD;
    fill(w->data, fetch.bytes, w->rank);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < scaled(w, 64); round++) {
        fetch.zeroes = new_untouched(fetch.bytes);
        fetch.result = new_poisoned(fetch.bytes);
        fetch.issued = false;
        add_one(w, w->right, fetch.bytes / WORD);
        run_threads(w, 2, fetch_or_flush);
        CHECK_FILLED(fetch.result, fetch.bytes, w->right);
        free(fetch.result);
        munmap(fetch.zeroes, fetch.bytes);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

/*
 * Between two ranks, a fence's signal rides behind the operations. Rank 1 reads by loads, if it
 * can, and so does not queue behind the answer that it has just sent.
 */
CASE(a_get_into_the_window_has_landed_when_the_other_rank_leaves_the_fence, .ranks = 2)
{
    const pid_t reader = thread_of(0);
    farside_team_t *pair;
    MUST(farside_team_split(suite.world, suite.rank < 2 ? 0 : -1, 0, &pair));
    if (pair == NULL)
        return;

    struct window *w = window_open((struct window_spec){
        .flavor = suite.rank == 0 ? ON_MEM_ALLOC : ON_MALLOC, .team = pair, .bytes = WORD});
    for (int64_t round = 1; round <= 50; round++) {
        int64_t seen = round;
        if (w->rank == 1)
            w->words[0] = round;
        MUST(farside_win_fence(w->win, 0));
        if (w->rank == 0)
            MUST(farside_get(w->win, 1, 0, w->words, WORD));
        else if (round % 5 == 0 && shares_memory(0))
            await_sleep(reader); /* In the fence, so the answer has to wake it. */
        MUST(farside_win_fence(w->win, 0));
        if (w->rank == 1)
            MUST(farside_get(w->win, 0, 0, &seen, WORD));
        MUST(farside_win_fence(w->win, FARSIDE_MODE_NOSUCCEED));
        CHECK_EQ(seen, round);
    }
    window_close(w);
    MUST(farside_team_free(pair));
}

/* The answers overflow a ring, and without a progress thread only the target's calls send them. */
WINDOW_CASE(a_target_owes_no_answer_once_its_wait_has_returned, .ranks = 2,
            .flavors = ON_MALLOC | DYNAMIC, .bytes = 160 * KIB)
{
    const size_t piece = 2 * KIB;
    const int origin = 0;
    const int target = 1;
    const pid_t asker = thread_of(origin);
    struct window *steps = window_open((struct window_spec){.flavor = SHARED, .bytes = WORD});
    const bool near = sum_over(w->team, w->rank == origin && shares_memory(target)) != 0;
    if (!near)
        suite.skipped = "needs two ranks that share memory";

    fill(w->data, w->bytes, w->rank);
    for (int round = 1; near && round <= 10; round++) {
        if (w->rank == target) {
            MUST(farside_win_post(w->win, 1, &origin, 0));
            await_sleep(asker); /* It has sent all of its gets, and takes no answer for a while. */
            MUST(farside_win_wait(w->win));
            await_step(steps, round);
        } else if (w->rank == origin) {
            unsigned char *result = new_poisoned(w->bytes);
            MUST(farside_win_start(w->win, 1, &target, 0));
            for (size_t done = 0; done < w->bytes; done += piece)
                MUST(farside_get(w->win, target, at(w, target, done), result + done, piece));
            MUST(farside_win_complete(w->win));
            CHECK_FILLED(result, w->bytes, target);
            reach_step(steps, round);
            free(result);
        }
    }
    window_close(steps);
}

/* Each request is complete at once, but without a progress thread the loop must still serve. */
WINDOW_CASE(a_rank_that_polls_its_own_word_by_requests_serves_the_others, .ranks = 2)
{
    const farside_layout_t word = farside_layout(1, FARSIDE_INT64);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (int rank = 1; w->rank == 0 && rank < w->ranks; rank++)
        MUST(farside_win_flush(w->win, rank));

    /* With the locks held, a signal leaves without a wait, in which the fetches could be served. */
    for (int rank = 1; w->rank == 0 && rank < w->ranks; rank++)
        MUST(farside_put_signal(w->win, rank, at(w, rank, 0), NULL, 0,
                                farside_signal(word_at(w, rank, 1), FARSIDE_OP_SUM, 1)));
    if (w->rank != 0) {
        await_word(w, 1, 1);
        fetch_word(w, 0, 0, FARSIDE_OP_SUM, 1);
    }
    for (int64_t seen = 0; w->rank == 0 && seen < w->ranks - 1;) {
        farside_request_t *request;
        MUST(farside_get_accumulate_typed(w->win, 0, at(w, 0, 0), word, NULL, word,
                                          FARSIDE_OP_NO_OP, &seen, word, &request));
        MUST(farside_request_wait(&request));
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(w->words[0], w->rank == 0 ? w->ranks - 1 : 0);
}

/* No launcher ends the job, and rank 0 never waits, so only its tests can find the death. */
CASE(a_loop_of_tests_ends_when_the_origin_dies, .needs = NEEDS_OWN_LAUNCH | NEEDS_EMBEDDING,
     .ranks = 2)
{
    const int origin = 1;
    struct window *w = window_open((struct window_spec){.flavor = ALLOCATED, .bytes = WORD});
    if (w->rank == origin) {
        MUST(farside_win_start(w->win, 1, &(int){0}, 0));
        add_one(w, 0, 0); /* It waits for the post. */
        _exit(EXIT_SUCCESS);
    }

    farside_status_t status = FARSIDE_OK;
    MUST(farside_win_post(w->win, 1, &origin, 0));
    for (bool done = false; !done && status == FARSIDE_OK;)
        status = farside_win_test(w->win, &done);
    CHECK_EQ(status, FARSIDE_ERR_PEER_FAILED);
    MENTIONS("rank %d", origin);
    window_close(w);
    MUST(farside_finalize());
}

static void be_impatient_and_unthreaded(void)
{
    setenv("FARSIDE_TIMEOUT", "2", 1);
    setenv("FARSIDE_PROGRESS_THREAD", "0", 1);
}

/* Rank 1's put is still on its way, and would land on whatever rank 0 stored under the lock. */
CASE(an_unlock_that_gave_up_does_not_pass_the_lock_on, .ranks = 2, .needs = NEEDS_OWN_LAUNCH,
     .prepare = be_impatient_and_unthreaded)
{
    struct window *steps = window_open((struct window_spec){.flavor = SHARED, .bytes = WORD});
    struct window *w = window_open((struct window_spec){.flavor = ON_MALLOC, .bytes = WORD});
    if (w->rank == 0) {
        reach_step(steps, 1); /* It has left Farside, and serves nothing. */
        await_step(steps, 2);
        REFUSED(FARSIDE_ERR_TIMEOUT, farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        MENTIONS("rank 1 holds it");
        reach_step(steps, 3);
    } else if (w->rank == 1) {
        await_step(steps, 1);
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        MUST(farside_put(w->win, 0, 0, &(int64_t){1}, WORD));
        REFUSED(FARSIDE_ERR_TIMEOUT, farside_win_unlock(w->win, 0));
        reach_step(steps, 2);
    }
    await_step(steps, 3);
    MUST(farside_finalize());
    window_close(steps);
    window_close(w);
}
