/*
 * The model: a shadow of every segment, in memory that all ranks share without Farside's knowledge.
 *
 * An origin applies each operation to the shadow as it issues it. That is enough because programs
 * are free of races. A segment has a header, whose updates commute, and then plots, each of which
 * belongs to one thread of one rank at a time.
 */
#ifndef TESTS_SOAK_MODEL_H
#define TESTS_SOAK_MODEL_H

#include <stddef.h>

#include "call.h"

#define MOST_WINDOWS 4
#define MOST_THREADS 3
#define MOST_SEGMENT_BYTES ((size_t)1 << 20)
#define TALLIES 1024
#define ROUTES 4

/* The words at the start of each segment. */
enum word {
    OPENED,  /* The updates of the bank account that have begun. */
    BALANCE, /* All balances together are zero. */
    CLOSED,  /* The updates of the bank account that have ended. */
    BATON,   /* The signal of a relay. */
    TICKETS, /* Anyone may fetch it and add one. */
    TALLY,   /* The first of the words to which anyone may add. */
    HEADER_WORDS = TALLY + TALLIES
};

#define WORD_BYTES sizeof(uint64_t)
#define HEADER_BYTES (HEADER_WORDS * WORD_BYTES)

struct shadow {
    union {
        _Atomic uint64_t words[HEADER_WORDS];
        char bytes[MOST_SEGMENT_BYTES];
    };
    _Atomic uint64_t ticket_sum; /* Of all the tickets that have been fetched. */
    uint64_t address;            /* Of the segment, if its window is dynamic. */
};

struct model {
    struct shadow shadows[MOST_WINDOWS][MOST_RANKS];
    atomic_long handled[2][MOST_RANKS][MOST_THREADS]; /* Messages, by program and sender. */
    atomic_long operations[ROUTES];

    atomic_bool has_struck;                /* The fault has begun, or is about to. */
    atomic_int recovered, finished, ended; /* The arrivals at each meeting after the fault. */
};

extern struct model *model;

/* Replaces the model with an empty one, which the ranks that are forked next will share. */
void reset_model(void);

/* Once the fault has struck, a doomed window may hold parts of operations. */
bool is_spoiled(bool is_doomed);

/* Fails the job unless the bytes are as expected or, in a spoiled window, free of poison. */
void verify(bool is_doomed, const char *what, const char *got, const char *expected, size_t bytes);

/* Fills memory that Farside must not read or write any more. */
void poison(char *memory, size_t bytes);

/*
 * Poisons memory for good, and perhaps protects its whole pages. Protection catches a load or a
 * store in the act, but only makes a copy by the kernel fail, so each way finds what the other
 * hides.
 */
void seal(char *memory, size_t bytes, bool protects);

/* Fails the job if any sealed memory has changed, and lifts its protection. */
void check_seals(void);

#endif
