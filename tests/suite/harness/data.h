/* Test data. All of it follows from the running case's seed, so every rank can derive any of it. */
#ifndef SUITE_DATA_H
#define SUITE_DATA_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define WORD sizeof(int64_t)

/* What a buffer holds where nothing should be written. */
#define POISON 0xa5

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* One tag for a pair of values. */
uint64_t mix(uint64_t a, uint64_t b);

/* A stream of random numbers. The same tag gives the same stream on every rank. */
struct dice {
    uint64_t state;
};

struct dice dice_for(uint64_t tag);
uint64_t roll(struct dice *dice);
size_t roll_below(struct dice *dice, size_t limit);
void roll_bytes(struct dice *dice, void *buffer, size_t bytes);

/* Writes bytes that depend on the tag and on their position. */
void fill(void *buffer, size_t bytes, uint64_t tag);

/* Buffers for free(), of exactly the size asked, so that a sanitizer sees an overrun. */
void *new_zeroed(size_t bytes);
void *new_poisoned(size_t bytes);
void *new_filled(size_t bytes, uint64_t tag);
int64_t *new_words(size_t count, int64_t word);

/* Makes an order of events likely. A case must pass whether or not it comes about. */
void dawdle(unsigned microseconds);

/* Lets another rank run, as a polling loop must where ranks outnumber cores. */
void yield_core(void);

/* The time on a clock that never goes back. */
uint64_t nanoseconds(void);

#endif
