/*
 * The cases of OpenSHMEM. Each runs on all PEs, once on memory from the heap and once on a static
 * array. Both are zeroed first.
 */
#ifndef TESTS_SHMEM_HARNESS_H
#define TESTS_SHMEM_HARNESS_H

#include <shmem.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MEMORY_BYTES (3 * MIB)

extern struct job {
    int pe, pes;
    int next, previous;  /* Round the ring of all PEs. */
    void *other;         /* Zeroed symmetric memory of the kind that the case was not given. */
    const char *routine; /* A case may set this, to name what it is trying in a failure. */
} job;

#define CASE(name)                                                                                 \
    static void name(void *memory);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        add_case(#name, name);                                                                     \
    }                                                                                              \
    static void name(void *memory)

void add_case(const char *name, void (*run)(void *memory));

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)

/* Any thread may call it. */
void check(bool holds, const char *text, const char *file, int line);

/* The next of a sequence of numbers that is the same on all PEs, below `bound`. */
size_t roll(size_t bound);

/* Bytes that depend on a tag and on their position. None is 0. */
void fill(void *buffer, size_t bytes, uint64_t tag);
bool is_filled(const void *buffer, size_t bytes, uint64_t tag);
bool is_zero(const void *buffer, size_t bytes);

/* Zeroes the start of a PE's own memory, between two barriers. */
void reset(void *memory, size_t bytes);

/* A team of all PEs in falling order, so that its numbers differ from the world's. */
shmem_team_t reversed_team(void);

/* Tables hold routines of all types under one. They differ only in what their pointers point to. */
typedef void routine(void);

#endif
