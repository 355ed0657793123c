/* Brings about an order of events by watching for them, without Farside and without a guess. */
#ifndef SUITE_STEER_H
#define SUITE_STEER_H

#include <linux/filter.h>
#include <sys/types.h>

#include "window.h"

/* The id of the calling thread of the job's `rank`. Collective over the job. */
pid_t thread_of(int rank);

/*
 * Returns once a thread on this node sleeps. So if it has gone into a call that has to wait, it has
 * done there all that it can.
 */
void await_sleep(pid_t thread);

/* Zeroed pages, for munmap(), of which none is resident until it is touched. */
void *new_untouched(size_t bytes);

/* Returns once any thread has read or written the first of those pages. */
void await_touch(void *pages);

/* A count that the ranks of a node share: the first word of a window of the flavour SHARED. */
void reach_step(const struct window *steps, int step);
void await_step(const struct window *steps, int step);

/* Has a seccomp filter judge the calling thread's system calls from now on. */
void apply_filter(struct sock_filter *steps, size_t count);

#endif
