/*
 * Brings about an order of events among the ranks, without Farside and without guessing at times.
 */
#ifndef TESTS_SAFETY_STEER_H
#define TESTS_SAFETY_STEER_H

#include "family.h"
#include "hooks.h"

/* Starts Farside with the idle hook, and with a time limit unless one is set already. */
void begin(void);

/* Runs while a call of this rank's waits, unless it is null. */
extern void (*on_idle)(void);

/*
 * Ends a job that has had a failure. Finalizing may fail then, but it must not touch what has been
 * sealed.
 */
_Noreturn void leave(void);

/* A case numbers its stages from 1, in their order. */
void reach_stage(int stage);

/* It serves the other ranks meanwhile, if Farside is running. */
void await_stage(int stage);

/* Serves the other ranks for long enough that what is on its way has probably arrived. */
void serve_a_while(void);

/* It returns once all threads of another rank have stopped. */
void freeze(int other);
void thaw(int other);

/* Stops this rank until another thaws it. */
void stop_here(void);
void await_stop(int other);

/* Kills another rank. */
void slay(int other);

/* A call that has to run out of time. */
#define GIVES_UP(call)                                                                             \
    (hasten_clock(true), FAILS(call, FARSIDE_ERR_TIMEOUT, ""), hasten_clock(false))

#endif
