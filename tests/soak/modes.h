/* The ways to run a generated program. Each is the whole life of one rank of a job. */
#ifndef TESTS_SOAK_MODES_H
#define TESTS_SOAK_MODES_H

#include "dice.h"

/* What a seed has decided before the ranks are forked. */
struct scenario {
    uint64_t seed;
    struct dice dice;
    int threads;
    long steps;
};

enum fault {
    STOP,
    KILL,
    KILL_WITH_TIMEOUT,
    FAULTS
};

/* The faults take turns, so that any three seeds in a row have them all. */
static inline enum fault fault_of(uint64_t seed)
{
    return (enum fault)(seed % FAULTS);
}

/* Starts Farside, with the handlers that programs need. */
void join_job(const struct scenario *scenario);

/* Runs a program, and checks all that it reads. */
void check_results(const struct scenario *scenario);

/* The same for a long time, in which memory and descriptors must stay flat. */
void check_endurance(const struct scenario *scenario);

/* Runs a program in which one rank is stopped or killed, beside one that does not have it. */
void check_recovery(const struct scenario *scenario);

#endif
