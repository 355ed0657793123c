/*
 * The race checker. It finds accesses that conflict with nothing to order them, by vector clocks.
 *
 * An operation starts with a copy of its rank's clock, and its completion is a tick of that rank.
 * Its origin keeps it until then, and then sends it to its target. The target compares it with the
 * operations that have touched the same bytes: one of each pair must have known of the other's
 * completion when it started. So the order in which they arrive does not matter.
 *
 * Where it can't be exact, the checker assumes more order than there is. It then misses a race, but
 * never reports a false one.
 *
 * Everything in the module is guarded by the host's lock, unless it says otherwise.
 */
#ifndef FS_CHECK_CHECK_H
#define FS_CHECK_CHECK_H

#include <stdlib.h>

#include "runtime/host.h"

extern FS_HIDDEN const struct fs_check_host *fs_host;

/* These end the process if memory has run out. The first zeroes what it gives. */
void *fs_check_allocate(size_t count, size_t bytes);
void *fs_check_resize(void *memory, size_t count, size_t bytes);

/*
 * Each call into the checker from outside lies between these two, which take and give back the
 * lock. The second first waits for the answers that the thread has asked for.
 */
void fs_check_enter(void);
void fs_check_leave(void);

/* The same the other way round, inside such a pair. It says whether an acquire has brought news. */
bool fs_check_pause(void);
void fs_check_resume(void);

#endif
