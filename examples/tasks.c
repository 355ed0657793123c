/*
 * tasks [TASKS [THREADS]]
 *
 * Counts the primes below 1000 * TASKS, a thousand numbers to a task. Each rank starts with an
 * equal share of the tasks, though later ones take longer. Its THREADS draw them from the rank's
 * counter, and then steal from the other ranks' counters. Each rank checks its share against a
 * sieve.
 *
 * It shows: threads that use one window through their own contexts, and fetch-and-add.
 */
#include <inttypes.h>
#include <pthread.h>

#include "example.h"

#define SPAN 1000

/* A rank's window holds its counter, and then a result for each of its tasks. */
enum {
    COUNTER,
    RESULTS
};

/* Results are added in, so a task that ran twice would show. */
struct result {
    uint64_t runs, primes;
};

struct worker {
    pthread_t thread;
    farside_win_t *win;
    uint64_t tasks; /* In all. */
    uint64_t stolen;
};

static uint64_t first_task(uint64_t tasks, int rank)
{
    return tasks * (uint64_t)rank / (uint64_t)farside_ranks();
}

static uint64_t count_primes(uint64_t task)
{
    uint64_t primes = 0;
    for (uint32_t number = (uint32_t)task * SPAN; number < (task + 1) * SPAN; number++) {
        uint32_t divisor = 2;
        while (divisor * divisor <= number && number % divisor != 0)
            divisor++;
        primes += number >= 2 && divisor * divisor > number;
    }
    return primes;
}

/* Runs tasks of `owner` until it has none left, and returns how many. */
static uint64_t drain(farside_win_t *view, uint64_t tasks, int owner)
{
    const uint64_t one = 1, first = first_task(tasks, owner);
    struct result result;
    for (uint64_t done = 0, ticket;; done++) {
        check(farside_fetch_and_op(view, owner, COUNTER, &one, FARSIDE_UINT64, FARSIDE_OP_SUM,
                                   &ticket));
        /* This waits for the ticket and the last result, and for nothing of other threads. */
        check(farside_win_flush_local(view, owner));
        if (first + ticket >= first_task(tasks, owner + 1))
            return done;

        result = (struct result){1, count_primes(first + ticket)};
        check(farside_accumulate(view, owner, RESULTS + 2 * ticket, &result, 2, FARSIDE_UINT64,
                                 FARSIDE_OP_SUM));
    }
}

static void *work(void *arg)
{
    struct worker *worker = arg;
    farside_ctx_t *ctx;
    farside_win_t *view;
    check(farside_ctx_create(&ctx));
    check(farside_win_view(worker->win, ctx, &view));

    drain(view, worker->tasks, farside_rank());
    for (int step = 1; step < farside_ranks(); step++)
        worker->stolen += drain(view, worker->tasks, (farside_rank() + step) % farside_ranks());
    check(farside_ctx_free(ctx));
    return NULL;
}

/* Returns how many tasks the threads stole. One epoch serves them all. */
static uint64_t run_workers(farside_win_t *win, uint64_t tasks, size_t threads)
{
    struct worker *workers = allocate(threads, sizeof *workers);
    uint64_t stolen = 0;
    check(farside_win_lock_all(win, 0));
    for (size_t i = 0; i < threads; i++) {
        workers[i] = (struct worker){.win = win, .tasks = tasks};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) {
            fprintf(stderr, "the system has no room for thread %zu\n", i);
            exit(EXIT_FAILURE);
        }
    }
    for (size_t i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        stolen += workers[i].stolen;
    }
    check(farside_win_unlock_all(win));
    free(workers);
    return stolen;
}

static uint64_t sieve(uint64_t task)
{
    const uint64_t start = task * SPAN, end = start + SPAN;
    bool struck[SPAN] = {task == 0, task == 0};
    for (uint64_t factor = 2; factor * factor < end; factor++) {
        uint64_t least = (start + factor - 1) / factor;
        for (uint64_t number = factor * (least > 2 ? least : 2); number < end; number += factor)
            struck[number - start] = true;
    }

    uint64_t primes = 0;
    for (size_t i = 0; i < SPAN; i++)
        primes += !struck[i];
    return primes;
}

int main(int argc, char **argv)
{
    check(farside_init(&(farside_init_options_t){.size = sizeof(farside_init_options_t),
                                                 .thread_level = FARSIDE_THREAD_MULTIPLE}));
    stop_if_any(argc > 3 ? "usage: tasks [TASKS [THREADS]]" : NULL);
    uint64_t tasks = argc > 1 ? parse_count("TASKS", argv[1], 1000000) : 3000;
    size_t threads = argc > 2 ? parse_count("THREADS", argv[2], 255) : 2;

    uint64_t first = first_task(tasks, farside_rank());
    uint64_t share = first_task(tasks, farside_rank() + 1) - first;
    farside_team_t *world = farside_team_world();
    farside_win_options_t options = {.size = sizeof options, .name = "tasks"};
    farside_win_t *win;
    void *base;
    check(farside_win_allocate(world, (RESULTS + 2 * share) * sizeof(uint64_t), sizeof(uint64_t),
                               &options, &base, &win));

    double start = seconds();
    uint64_t stolen = sum_of_all(run_workers(win, tasks, threads));
    double elapsed = seconds() - start;

    check(farside_win_sync(win)); /* Before plain loads of what other ranks have written. */
    const struct result *results = (const void *)((uint64_t *)base + RESULTS);
    uint64_t primes = 0, wrong = 0;
    for (uint64_t i = 0; i < share; i++) {
        primes += results[i].primes;
        wrong += results[i].runs != 1 || results[i].primes != sieve(first + i);
    }
    primes = sum_of_all(primes);
    wrong = sum_of_all(wrong);

    if (farside_rank() == 0) {
        printf("%" PRIu64 " primes below %" PRIu64 "\n", primes, tasks * SPAN);
        printf("%" PRIu64 " tasks in %.3f s on %d x %zu threads, which stole %" PRIu64 "\n", tasks,
               elapsed, farside_ranks(), threads, stolen);
        printf("%" PRIu64 " tasks are wrong\n", wrong);
    }
    check(farside_win_free(win));
    check(farside_finalize());
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
