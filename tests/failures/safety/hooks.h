/* Stands between the process and the C library, for the clock, sockets, futexes and the kernel's
 * copies. */
#ifndef TESTS_SAFETY_HOOKS_H
#define TESTS_SAFETY_HOOKS_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Makes this process's monotonic clock run 50 times as fast, or normally again. So a job can have
 * a time limit that a busy machine never reaches by accident, and still not wait long for it.
 */
void hasten_clock(bool hastened);

/* Clang refuses a plain NULL for an atomic pointer to a function. */
#define NO_HOOK ((void (*)(void))NULL)

/* Runs before each long copy to or from another process, unless it is null. */
extern void (*_Atomic before_kernel_copy)(void);

/* Makes those copies fail, as in a sandbox. */
extern _Atomic bool kernel_refuses;

/* Runs before Farside sleeps on a futex that other processes share, unless it is null. */
extern void (*_Atomic before_sleep)(void);

/* What this process has done so far. */
struct output {
    uint64_t sends, sent_bytes; /* On sockets. */
    uint64_t kernel_copies;     /* The long ones. */
    uint64_t wakes;             /* On such a futex. */
};

struct output output_so_far(void);

#endif
