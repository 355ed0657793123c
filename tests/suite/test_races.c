/* Narrow orders of events, in which an update could be lost or a wait could never end. */
#include <pthread.h>
#include <unistd.h>

#include "harness/suite.h"

static void *flush_soon(void *arg)
{
    const struct window *w = arg;
    dawdle(100);
    MUST(farside_win_flush(w->win, w->right));
    return NULL;
}

/* The fetch is longer than a link has room for, so the flush comes while its rest is queued. */
WINDOW_CASE(a_flush_does_not_take_the_answer_of_a_waiting_fetch, .needs = NEEDS_THREADS,
            .flavors = ON_MALLOC | DYNAMIC, .bytes = 4 * MIB + WORD)
{
    const size_t bytes = w->bytes - WORD;
    fill(w->data, bytes, w->rank);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < scaled(w, 64); round++) {
        unsigned char *result = new_poisoned(bytes);
        pthread_t thread;
        add_one(w, w->right, bytes / WORD);
        if (pthread_create(&thread, NULL, flush_soon, w) != 0)
            bail_out(PLACE("pthread_create"), "failed");
        MUST(farside_get_accumulate(w->win, w->right, at(w, w->right, 0), NULL, bytes, FARSIDE_BYTE,
                                    FARSIDE_OP_NO_OP, result));
        MUST(farside_win_flush(w->win, w->right));
        pthread_join(thread, NULL);
        CHECK_FILLED(result, bytes, w->right);
        free(result);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

/*
 * Between two ranks, a fence's signal rides behind the operations. Rank 1 reads by loads, if it
 * can, and so does not queue behind the answer that it has just sent.
 */
CASE(a_get_into_the_window_has_landed_when_the_other_rank_leaves_the_fence, .ranks = 2)
{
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
        else
            dawdle(round % 10 == 0 ? 2000 : 0); /* Rank 0 falls asleep in the fence. */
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
    struct window *flag = window_open((struct window_spec){.flavor = SHARED, .bytes = WORD});
    const bool near = sum_over(w->team, w->rank == origin && shares_memory(target)) != 0;
    if (!near)
        suite.skipped = "needs two ranks that share memory";

    fill(w->data, w->bytes, w->rank);
    for (int64_t round = 1; near && round <= 10; round++) {
        if (w->rank == target) {
            MUST(farside_win_post(w->win, 1, &origin, 0));
            dawdle(3000); /* The origin falls asleep, and takes no answer for a while. */
            MUST(farside_win_wait(w->win));
            while (peek(flag, 0) < round)
                yield_core();
        } else if (w->rank == origin) {
            unsigned char *result = new_poisoned(w->bytes);
            MUST(farside_win_start(w->win, 1, &target, 0));
            for (size_t done = 0; done < w->bytes; done += piece)
                MUST(farside_get(w->win, target, at(w, target, done), result + done, piece));
            MUST(farside_win_complete(w->win));
            CHECK_FILLED(result, w->bytes, target);
            __atomic_store_n((int64_t *)segment_of(flag, target).base, round, __ATOMIC_RELEASE);
            free(result);
        }
    }
    window_close(flag);
}

/* Each request is complete at once, but without a progress thread the loop must still serve. */
WINDOW_CASE(a_rank_that_polls_its_own_word_by_requests_serves_the_others, .ranks = 2)
{
    const farside_layout_t word = farside_layout(1, FARSIDE_INT64);
    epoch_open(w, EPOCH_LOCK_ALL);
    if (w->rank != 0) {
        dawdle(2000);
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
    struct window *flag = window_open((struct window_spec){.flavor = SHARED, .bytes = WORD});
    struct window *w = window_open((struct window_spec){.flavor = ON_MALLOC, .bytes = WORD});
    int64_t *turn = segment_of(flag, 0).base;
    if (w->rank == 0)
        __atomic_store_n(turn, 1, __ATOMIC_RELEASE);
    while (__atomic_load_n(turn, __ATOMIC_ACQUIRE) < (w->rank == 1 ? 1 : 2))
        dawdle(10000);

    if (w->rank == 1) {
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        MUST(farside_put(w->win, 0, 0, &(int64_t){1}, WORD));
        REFUSED(FARSIDE_ERR_TIMEOUT, farside_win_unlock(w->win, 0));
        __atomic_store_n(turn, 2, __ATOMIC_RELEASE);
    } else if (w->rank == 0) {
        REFUSED(FARSIDE_ERR_TIMEOUT, farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        MENTIONS("rank 1 holds it");
        __atomic_store_n(turn, 3, __ATOMIC_RELEASE);
    }
    while (__atomic_load_n(turn, __ATOMIC_ACQUIRE) < 3)
        dawdle(10000);
    MUST(farside_finalize());
    window_close(flag);
    window_close(w);
}
