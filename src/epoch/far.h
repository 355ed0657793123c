/*
 * The origin's side of locks on other nodes. Such a lock is claimed with its first operation, so
 * that lock, put and unlock take one round trip. Until its grant has been seen, it is pending.
 *
 * Programs avoid deadlock by taking their locks in one order, in one window or across several. So
 * before a thread takes another lock, it waits for those that it has left pending. Programs also
 * hand over from one lock to the next, so an unlock waits for a later lock in the same way.
 */
#ifndef FS_EPOCH_FAR_H
#define FS_EPOCH_FAR_H

#include "epoch/access.h"

/* Whether any window has a pending lock. A thread needs to see only its own, so it is relaxed. */
extern FS_HIDDEN atomic_bool fs_far_any_pending;

static inline bool fs_far_is_pending(void)
{
    return FS_UNLIKELY(atomic_load_explicit(&fs_far_any_pending, memory_order_relaxed));
}

/* Makes the lock of a target that has just been added pending. */
void fs_far_want(struct fs_window *window, int rank);

/*
 * Sends the claim, unless it has gone or its epoch has closed. Only the first view need not wait.
 */
farside_status_t fs_far_claim(struct farside_win *view, int rank);

/* The same for each of the window's pending locks. */
farside_status_t fs_far_claim_all(struct farside_win *view);

/* Waits for this thread's pending locks, before it takes one on `window`. */
farside_status_t fs_far_before_lock(struct fs_window *window);

/* The same before it unlocks `rank`. It passes over that lock, and those of lock_all. */
farside_status_t fs_far_before_unlock(struct fs_window *window, int rank);

/*
 * Adds the release of a lock to its lane, behind its operations, if it was claimed. On a broken
 * window those could still land under the next holder, so there it does so only if `regardless`.
 */
farside_status_t fs_far_release(struct fs_window *window, int rank, bool regardless);

/* None of the window's locks is waited for any more. */
void fs_far_forget(struct fs_window *window);

#endif
