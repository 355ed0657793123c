/*
 * Passive means passive. A rank that computes never enters the library, and stops only when the
 * others have got through, so a broken promise is a hang and no clock is needed.
 */
#include <signal.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "harness/statistics.h"
#include "harness/suite.h"

static void compute_until(const struct window *w, size_t index, int64_t goal)
{
    while (peek(w, index) < goal)
        yield_core();
}

WINDOW_CASE(epochs_complete_while_the_target_computes, .needs = NEEDS_PROGRESS_THREAD, .ranks = 2)
{
    const int64_t rounds = 10;
    for (int target = 0; target < w->ranks; target += w->ranks - 1) {
        MUST(farside_team_barrier(w->team));
        if (w->rank == target) {
            compute_until(w, 0, w->ranks - 1);
            CHECK_EQ(peek(w, 1), rounds * (w->ranks - 1));
            continue;
        }
        for (int64_t round = 0; round < rounds; round++) {
            if (round % 4 == 0)
                dawdle(1500); /* The target's progress thread falls asleep. */
            MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_EXCLUSIVE, 0));
            put_word(w, target, 1, get_word(w, target, 1) + 1);
            MUST(farside_win_unlock(w->win, target));
        }
        MUST(farside_win_lock_all(w->win, 0));
        add_one(w, target, 0);
        MUST(farside_win_unlock_all(w->win));
    }
}

WINDOW_CASE(bulk_data_moves_while_the_target_computes, .needs = NEEDS_PROGRESS_THREAD, .ranks = 2,
            .bytes = 4 * MIB + WORD)
{
    const int target = w->ranks - 1;
    const size_t count = w->bytes / WORD - 1;
    epoch_open(w, EPOCH_LOCK_ALL);
    if (w->rank == target) {
        compute_until(w, count, 1);
    } else if (w->rank == 0) {
        int64_t *words = new_words(count, 21);
        MUST(farside_put(w->win, target, at(w, target, 0), words, count * WORD));
        MUST(farside_win_flush(w->win, target));
        MUST(farside_accumulate(w->win, target, at(w, target, 0), words, count, FARSIDE_INT64,
                                FARSIDE_OP_SUM));
        MUST(farside_win_flush(w->win, target));
        MUST(farside_get(w->win, target, at(w, target, 0), words, count * WORD));
        MUST(farside_win_flush(w->win, target));
        CHECK_EACH_WORD(words, 42, count);
        add_one(w, target, count);
        free(words);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

/* The holder is the target's neighbour, so on two hosts it releases through shared memory. */
WINDOW_CASE(a_lock_is_handed_on_while_the_target_computes, .needs = NEEDS_PROGRESS_THREAD,
            .ranks = 3)
{
    const int holder = 1;
    if (w->rank == holder) {
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        MUST(farside_win_flush(w->win, 0));
    }
    MUST(farside_team_barrier(w->team));
    if (w->rank == 0) {
        compute_until(w, 0, w->ranks - 1);
        return;
    }
    if (w->rank == holder)
        dawdle(5000);
    else
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
    CHECK_EQ(fetch_word(w, 0, 0, FARSIDE_OP_SUM, 1) == 0, w->rank == holder);
    MUST(farside_win_unlock(w->win, 0));
}

WINDOW_CASE(a_batch_leaves_while_the_origin_computes, .needs = NEEDS_PROGRESS_THREAD)
{
    epoch_open(w, EPOCH_LOCK_ALL);
    for (int64_t round = 1; round <= 4; round++) {
        add_one(w, w->right, 0);
        compute_until(w, 0, round);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

/* Without a progress thread, nothing else would send it. */
WINDOW_CASE(the_first_message_leaves_at_once_even_behind_a_fetch, .ranks = 2, .flavors = ON_MALLOC)
{
    if (sum_over(w->team, w->rank == 0 && shares_memory(1)) == 0) {
        suite.skipped = "ranks 0 and 1 are not on one node";
        return;
    }
    struct window *answers =
        window_open((struct window_spec){ALLOCATED, .bytes = w->bytes, .is_on_host = true});
    static const char payload[8192];
    atomic_size_t count = 0;
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    epoch_open(w, EPOCH_LOCK_ALL);
    epoch_open(answers, EPOCH_LOCK_ALL);
    for (int64_t round = 1; (size_t)1 << round <= sizeof payload; round++) {
        if (w->rank == 0) {
            int64_t before = fetch_word(w, 1, 0, FARSIDE_OP_SUM, 0);
            MUST(farside_fetch_and_op(w->win, 1, word_at(w, 1, 0), &round, FARSIDE_INT64,
                                      FARSIDE_OP_REPLACE, &before));
            MUST(farside_am_send(NULL, 1, FIRST, NULL, 0, payload, (size_t)1 << round));
            compute_until(answers, 0, round);
            MUST(farside_win_flush(w->win, 1));
            CHECK_EQ(before, round - 1);
        } else if (w->rank == 1) {
            await_count(&count, (size_t)round);
            put_word(answers, 0, 0, round);
        }
    }
    epoch_close(answers, EPOCH_LOCK_ALL);
    epoch_close(w, EPOCH_LOCK_ALL);
    window_close(answers);
    finish_messages();
}

WINDOW_CASE(complete_returns_while_the_target_computes, .needs = NEEDS_PROGRESS_THREAD, .ranks = 2)
{
    struct window *flag = window_open((struct window_spec){.flavor = w->flavor, .bytes = WORD});
    const int origin = 0;
    const int target = w->ranks - 1;
    epoch_open(flag, EPOCH_LOCK_ALL);
    if (w->rank == target) {
        MUST(farside_win_post(w->win, 1, &origin, 0));
        compute_until(flag, 0, 1);
        MUST(farside_win_wait(w->win));
        CHECK_EQ(w->words[0], 1);
    } else if (w->rank == origin) {
        MUST(farside_win_start(w->win, 1, &target, 0));
        add_one(w, target, 0);
        MUST(farside_win_complete(w->win));
        add_one(flag, target, 0);
    }
    epoch_close(flag, EPOCH_LOCK_ALL);
    window_close(flag);
}

enum poll {
    BY_FETCHING,
    BY_GETTING,
    BY_SYNCING,
    BY_LOCKING,
    POLLS
};

static int64_t poll_own_word(const struct window *w, enum poll poll)
{
    int64_t seen = 0;
    if (poll == BY_FETCHING) {
        MUST(farside_fetch_and_op(w->win, 0, word_at(w, 0, poll), NULL, FARSIDE_INT64,
                                  FARSIDE_OP_NO_OP, &seen));
        MUST(farside_win_flush_local(w->win, 0));
    } else if (poll == BY_GETTING) {
        seen = get_word(w, 0, poll);
    } else if (poll == BY_SYNCING) {
        MUST(farside_win_sync(w->win));
        seen = peek(w, poll);
    } else {
        MUST(farside_win_unlock(w->win, 0));
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_SHARED, 0));
        seen = peek(w, poll);
    }
    return seen;
}

/* The polls need no message themselves, but without a progress thread they must serve others'. */
WINDOW_CASE(a_rank_that_polls_its_own_word_serves_the_others, .ranks = 2)
{
    epoch_open(w, EPOCH_LOCK);
    for (enum poll poll = 0; poll < POLLS; poll++) {
        note("way %d", poll);
        if (w->rank != 0) {
            dawdle(300);
            fetch_word(w, 0, poll, FARSIDE_OP_SUM, 1);
        }
        while (w->rank == 0 && poll_own_word(w, poll) < w->ranks - 1)
            continue;
        MUST(farside_team_barrier(w->team));
    }
    epoch_close(w, EPOCH_LOCK);
}

static double processor_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/*
 * Processor time, which a busy machine can only lower. Rank 0 sleeps, and the others wait for it.
 */
WINDOW_CASE(idle_and_waiting_ranks_do_not_spin, .flavors = ON_MALLOC)
{
    check_untouched_and_usable(w);
    const double before = processor_seconds();
    if (w->rank == 0)
        dawdle(300000);
    MUST(farside_team_barrier(w->team));
    const double used = processor_seconds() - before;
    CHECK_THAT(used < 0.06, "a wait of 0.3 s took %.3f s of a core", used);
}

static void ignore(int number)
{
    (void)number;
}

/* A profiler's signals cut system calls short. */
WINDOW_CASE(signals_do_not_disturb_waits, .flavors = ALLOCATED | ON_MALLOC, .bytes = 512 * KIB)
{
    const struct timespec period = {.tv_nsec = 500000};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    timer_t timer;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = ignore}, NULL);
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
        bail_out(PLACE("timer_create"), "failed");
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);

    unsigned char *source = new_zeroed(w->bytes);
    for (int round = 0; round < 8; round++) {
        struct window *other =
            window_open((struct window_spec){.flavor = w->flavor, .bytes = w->bytes});
        fill(source, w->bytes, round);
        epoch_open(other, round % EPOCH_KINDS);
        for (int nap = 0; w->rank == round % w->ranks && nap < 5; nap++)
            dawdle(1000);
        MUST(farside_put(other->win, w->right, 0, source, w->bytes));
        epoch_close(other, round % EPOCH_KINDS);
        CHECK_FILLED(other->data, w->bytes, round);
        window_close(other);
    }
    timer_delete(timer);
    free(source);
}

static const struct window *idle_window;
static atomic_int idle_calls;

static void count_and_make_progress(void)
{
    MUST(farside_progress());
    __atomic_store_n(&idle_window->words[0], ++idle_calls, __ATOMIC_RELEASE);
}

/* Rank 0 joins the barrier only when it has seen every other rank's callback run inside it. */
static bool idle_has_run;

static void note_idle(void)
{
    idle_has_run = true;
}

static bool has_idle_run(void *unused)
{
    (void)unused;
    return idle_has_run;
}

CASE(the_idle_callback_runs_in_a_loop_of_brief_waits, .needs = NEEDS_EMBEDDING)
{
    farside_status_t status;
    idle_has_run = false;
    suite.on_idle = note_idle;
    while ((status = farside_am_wait(has_idle_run, NULL, 100000)) == FARSIDE_ERR_TIMEOUT)
        continue;
    suite.on_idle = (void (*)(void))NULL;
    CHECK_EQ(status, FARSIDE_OK);
}

WINDOW_CASE(the_idle_callback_runs_again_and_again_in_a_wait, .needs = NEEDS_EMBEDDING, .ranks = 2)
{
    epoch_open(w, EPOCH_LOCK_ALL);
    idle_window = w;
    idle_calls = 0;
    if (w->rank != 0)
        suite.on_idle = count_and_make_progress;
    for (int rank = 1; w->rank == 0 && rank < w->ranks; rank++) {
        const int64_t first = get_word(w, rank, 0);
        dawdle(20000); /* The wait has gone to sleep. */
        for (const int64_t later = get_word(w, rank, 0); get_word(w, rank, 0) < later + 3;)
            dawdle(1000);
        CHECK(get_word(w, rank, 0) > first);
    }
    MUST(farside_team_barrier(w->team));
    suite.on_idle = (void (*)(void))NULL;
    epoch_close(w, EPOCH_LOCK_ALL);
}

static bool kernel_reads_rank_1(const struct window *w)
{
    char byte;
    const int64_t pid = sum_over(w->team, w->rank == 1 ? getpid() : 0);
    const int64_t address = sum_over(w->team, w->rank == 1 ? (intptr_t)w->data : 0);
    const ssize_t got = process_vm_readv((pid_t)pid, &(struct iovec){&byte, 1}, 1,
                                         &(struct iovec){(void *)(intptr_t)address, 1}, 1, 0);
    return sum_over(w->team, got != 1) == 0;
}

/*
 * It is for a launch of two neighbours. The rings may win the first gets, while rank 1 waits in a
 * barrier. Once it computes, each of those would have to wake its progress thread.
 */
CASE(gets_turn_to_the_kernel_when_a_neighbour_starts_to_compute,
     .needs = NEEDS_OWN_LAUNCH | NEEDS_PROGRESS_THREAD, .ranks = 2, .prepare = ask_for_statistics)
{
    const int64_t gets = 1000; /* In each of the two phases. */
    struct window *w = window_open((struct window_spec){ON_MALLOC, .bytes = 4 * KIB});
    int64_t found[4 * KIB / WORD];
    if (!kernel_reads_rank_1(w)) {
        suite.skipped = "the kernel does not copy between these ranks";
        window_close(w);
        return;
    }
    epoch_open(w, EPOCH_LOCK_ALL);
    for (int is_busy = 0; is_busy < 2; is_busy++) {
        for (int64_t i = 0; w->rank == 0 && i < gets; i++) {
            if (is_busy)
                dawdle(300);
            MUST(farside_get(w->win, 1, at(w, 1, 0), found, sizeof found));
            MUST(farside_win_flush(w->win, 1));
        }
        if (is_busy && w->rank == 0)
            add_one(w, 1, 0);
        else if (is_busy)
            compute_until(w, 0, 1);
        MUST(farside_win_flush_all(w->win));
        MUST(farside_team_barrier(w->team));
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    window_close(w);

    const int64_t packets = finalize_and_count_packets();
    if (suite.rank == 0)
        CHECK_THAT(packets < gets + gets * 2 / 3, "it sent %lld packets", (long long)packets);
}
