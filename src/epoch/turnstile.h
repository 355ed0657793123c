/*
 * The locks of passive epochs, as words in the memory that a node's ranks share. A rank on that
 * node works on them itself. For a rank elsewhere, the target's handlers make the same calls.
 *
 * Each rank has a turnstile. Its `holders` counts the shared holders in the low half, and has the
 * exclusive holder's rank plus 1 in the high half. A claim that cannot enter at once takes a
 * ticket. Only the claim being served tries to enter, and it serves the next once it has. So claims
 * enter in order of arrival.
 *
 * lock_all takes no ticket, because it takes ranks in no fixed order, and could deadlock in a
 * queue. A lazy one counts itself in at one turnstile, and waits out an exclusive holder there. An
 * eager one counts itself in at the node lock, and leaves again if any rank of the node has an
 * exclusive holder. An exclusive claim likewise enters, and leaves again if the node lock is
 * shared.
 *
 * Claims without tickets could starve a writer, and writers on several ranks could starve an eager
 * lock_all. So a claim that has waited posts a plea, which says since when. Its younger rivals then
 * stand back for half of the time, in spells that grow with its age. The holders drain once a spell
 * outlasts their epochs. And since every spell ends, standing back can never cause a deadlock.
 *
 * Whoever changes a lock then reads its sleepers, and a waiter sets its bit there before its last
 * look. All accesses are sequentially consistent, so one of the two sees the other.
 */
#ifndef FS_EPOCH_TURNSTILE_H
#define FS_EPOCH_TURNSTILE_H

#include "window/window.h"

#define FS_SC memory_order_seq_cst

static inline struct fs_turnstile *fs_turnstile_of(const struct fs_window *window, int rank)
{
    return &fs_window_control(window, rank)->lock;
}

/* What a holder adds to `holders`. */
static inline uint64_t fs_turnstile_share(enum fs_hold hold, int origin)
{
    return hold == FS_HOLD_EXCLUSIVE ? ((uint64_t)origin + 1) << 32 : 1;
}

/* Takes a shared or an exclusive lock if that needs no ticket, and returns whether it has. */
bool fs_turnstile_walk_in(const struct fs_window *window, struct fs_turnstile *lock,
                          enum fs_hold hold, int origin, int target);

/* Shares the node lock if no claim pleads and no rank has a writer, and returns whether it has. */
bool fs_node_lock_walk_in(const struct fs_window *window);

/*
 * Tries to take a lock, and returns whether it is held. If not, call it again until it is. The
 * claim starts with only its hold, origin and target set.
 */
bool fs_turnstile_try(const struct fs_window *window, struct fs_claim *claim);

/* Whether a new claim would have to take a ticket just now. */
bool fs_turnstile_is_busy(const struct fs_window *window, const struct fs_claim *claim);

/* Asks for this rank to be nudged when the claim's chances change, though not when a spell ends. */
void fs_turnstile_listen(const struct fs_window *window, const struct fs_claim *claim);

/* Takes back what it can of a claim that is not held. Its ticket stays, as its window is broken. */
void fs_turnstile_give_up(const struct fs_window *window, const struct fs_claim *claim);

void fs_turnstile_wake(_Atomic uint64_t *sleepers) FS_COLD;

static inline bool fs_turnstile_wake_any(_Atomic uint64_t *sleepers)
{
    const bool any = FS_UNLIKELY(atomic_load_explicit(sleepers, FS_SC) != 0);
    if (any)
        fs_turnstile_wake(sleepers);
    return any;
}

/* Releases the lock on one rank. It returns whether it has woken anyone. */
static inline bool fs_turnstile_release(const struct fs_window *window, struct fs_turnstile *lock,
                                        enum fs_hold hold, int origin)
{
    atomic_fetch_sub_explicit(&lock->holders, fs_turnstile_share(hold, origin), FS_SC);
    if (hold == FS_HOLD_EXCLUSIVE)
        fs_turnstile_wake_any(&window->node->lock.sleeping_sharers);
    return fs_turnstile_wake_any(&lock->sleepers);
}

static inline bool fs_turnstile_leave(const struct fs_window *window, enum fs_hold hold, int origin,
                                      int target)
{
    return fs_turnstile_release(window, fs_turnstile_of(window, target), hold, origin);
}

static inline bool fs_node_lock_leave(const struct fs_window *window)
{
    return atomic_fetch_sub_explicit(&window->node->lock.sharers, 1, FS_SC) == 1 &&
           fs_turnstile_wake_any(&window->node->lock.sleeping_writers);
}

/* The first rank of this node that has an exclusive holder, or -1. With `origin` -1, any holder. */
int fs_node_lock_find_writer(const struct fs_window *window, int origin);

#endif
