/*
 * Makes Farside's calls, and keeps track of where each thread is in its program, so that a wrong
 * byte, an error, a crash or a hang can say where it happened.
 */
#ifndef TESTS_SOAK_CALL_H
#define TESTS_SOAK_CALL_H

#include "job.h"

/* Describes an access to a window, for reports. */
struct access {
    const char *verb; /* It is null outside any access. */
    const char *flavor;
    int window, target;
    size_t offset, bytes;
};

extern _Thread_local struct access current_access;

/* Runs ahead of each call, unless it is null. */
extern void (*before_call)(void);

/* Says whether the job's fault explains a status. It is set by the mode that plants a fault. */
extern bool (*is_excused)(farside_status_t status);

/* Makes a crash, or a step that does not end, report where the rank is. */
void watch_for_crashes_and_hangs(void);

void begin_step(long number, const char *name);

/* Ends the job as failed, and says where the calling thread is. */
_Noreturn void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Makes a call that must succeed. Inside try_work(), an excused failure leads to escape(). */
#define MUST(call) (begin_call(#call), end_call(call) ? (void)0 : escape())

/* The same for a call whose failure breaks no window. It gives whether the call succeeded. */
#define SUCCEEDS(call) (begin_call(#call), end_call(call))

void begin_call(const char *text);
bool end_call(farside_status_t status);

/* Runs `work` on the calling thread. Returns false as soon as that escapes. */
bool try_work(void (*work)(void *arg), void *arg);

_Noreturn void escape(void);

#endif
