/* What the examples share: ending on an error, reading a number, a hash, and the time. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <errno.h>
#include <farside.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Farside never ends the process itself. When one rank exits, the launcher ends the others. */
static inline void check(farside_status_t status)
{
    if (status != FARSIDE_OK) {
        fprintf(stderr, "%s: %s\n", farside_status_name(status), farside_last_error());
        exit(EXIT_FAILURE);
    }
}

/* Returns zeroed memory. */
static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL) {
        fprintf(stderr, "out of memory for %zu items of %zu bytes\n", count, size);
        exit(EXIT_FAILURE);
    }
    return memory;
}

/*
 * Collective. If any rank has a complaint, the lowest such rank prints its own, and all exit. So a
 * mistake that every rank sees is reported once.
 */
static inline void stop_if_any(const char *complaint)
{
    int32_t first = complaint != NULL ? farside_rank() : INT32_MAX;
    check(farside_team_allreduce(farside_team_world(), &first, 1, FARSIDE_INT32, FARSIDE_OP_MIN,
                                 &first));
    if (complaint == NULL && first == INT32_MAX)
        return;
    if (complaint != NULL && first == farside_rank())
        fprintf(stderr, "%s\n", complaint);
    check(farside_finalize());
    exit(EXIT_FAILURE);
}

/* Collective. Reads the argument `name`, a whole number from 1 to `most`. */
static inline size_t parse_count(const char *name, const char *text, size_t most)
{
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    bool valid = errno == 0 && *end == '\0' && value >= 1 && (size_t)value <= most;

    char complaint[200];
    snprintf(complaint, sizeof complaint,
             "%s is \"%.50s\", but must be a whole number from 1 to %zu", name, text, most);
    stop_if_any(valid ? NULL : complaint);
    return (size_t)value;
}

/* Collective. The sum over all ranks, modulo 2^64. */
static inline uint64_t sum_of_all(uint64_t value)
{
    check(farside_team_allreduce(farside_team_world(), &value, 1, FARSIDE_UINT64, FARSIDE_OP_SUM,
                                 &value));
    return value;
}

/* A step of SplitMix64. No two values give the same result, and near ones give unrelated results.
 */
static inline uint64_t scramble(uint64_t value)
{
    value += 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

static inline double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
