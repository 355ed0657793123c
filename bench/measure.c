/*
 * Rounds, their calibration and their medians. The rounds of a case and of its limit alternate, so
 * that both meet the same noise. The ranks take every decision from figures that they share.
 */
#include <stdlib.h>
#include <time.h>

#include "bench.h"

#define QUICK_ITERATIONS 3
#define PROBE_ROUNDS 3 /* At most, since they are long. */

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The time for one iteration, or 0 on a rank that sits this out. */
static double time_of(void (*run)(struct trial *trial), struct trial *trial, bool both_ranks)
{
    if (!both_ranks && trial->session->rank != 0)
        return 0;
    uint64_t start = now_ns();
    run(trial);
    return (double)(now_ns() - start) / (double)trial->iterations;
}

static double case_round(struct trial *trial)
{
    const struct bench_case *of = trial->of;
    data_reset(trial);
    if (!of->own_epochs)
        must(farside_win_lock_all(trial->win, 0));
    must(farside_win_sync(trial->win));
    barrier();
    double value =
        of->probe != NULL ? of->probe(trial) : time_of(of->run, trial, of->traffic != ONE_WAY);
    barrier();
    if (!of->own_epochs)
        must(farside_win_unlock_all(trial->win));
    must(farside_win_sync(trial->win));

    trial->iterations = (uint64_t)larger((double)trial->iterations);
    if (!data_is_right(trial))
        fail("%s left wrong data on rank %d, after %llu iterations on %zu bytes", of->name,
             trial->session->rank, (unsigned long long)trial->iterations,
             trial->shape.rows * trial->shape.bytes);
    return larger(value);
}

/* Of the limit, or of the case if `limit` is null. */
static double round_of(struct trial *trial, const struct limit *limit, uint64_t iterations)
{
    trial->iterations = iterations;
    if (limit == NULL)
        return case_round(trial);
    barrier();
    double value = time_of(limit->run, trial, limit->both_ranks);
    barrier();
    return larger(value);
}

/* The iterations that fill a round. Finding them warms up caches and connections too. */
static uint64_t calibrate(struct trial *trial, const struct limit *limit)
{
    if (limit == NULL && trial->of->probe != NULL)
        return 0;
    if (trial->session->quick)
        return QUICK_ITERATIONS;

    double round_ns = (double)trial->session->round_ns;
    round_of(trial, limit, 1);
    /* One long stall must not end the search, so two estimates in a row have to agree. */
    for (uint64_t iterations = 1, former = 0;;) {
        uint64_t fit = (uint64_t)(round_ns / (round_of(trial, limit, iterations) + 0.1)) + 1;
        if (fit <= 8 * iterations && former != 0 && fit <= 2 * former)
            return fit;
        former = fit;
        iterations = fit / 4 + 1 < 32 * iterations ? fit / 4 + 1 : 32 * iterations;
    }
}

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static const struct limit *limit_of(const struct session *session, const struct bench_case *of)
{
    if (of->limit == NULL || session->shared != NULL)
        return of->limit;
    return session->socket >= 0 ? &limit_tcp : NULL;
}

struct result measure(const struct session *session, const struct bench_case *of,
                      struct shape shape, bool with_limit)
{
    const struct limit *limit = with_limit ? limit_of(session, of) : NULL;
    struct trial trial;
    trial_open(session, of, shape, &trial);
    uint64_t iterations = calibrate(&trial, NULL);
    uint64_t limit_iterations = limit != NULL ? calibrate(&trial, limit) : 0;

    size_t rounds =
        of->probe != NULL && session->rounds > PROBE_ROUNDS ? PROBE_ROUNDS : session->rounds;
    double values[MAX_ROUNDS];
    double limit_values[MAX_ROUNDS];
    for (size_t round = 0; round < rounds; round++) {
        values[round] = round_of(&trial, NULL, iterations);
        limit_values[round] = limit != NULL ? round_of(&trial, limit, limit_iterations) : 0;
    }
    trial_close(&trial);

    double share = of->per_row ? (double)shape.rows : of->halved ? 2 : 1;
    return (struct result){of, shape.rows * shape.bytes, median(values, rounds) / share, limit,
                           median(limit_values, rounds) / share};
}
