/*
 * A target's lock, in its control block: a reader-writer word behind a turnstile.
 *
 * `holders` counts the shared holders in its low half, and has the exclusive holder's rank plus 1
 * in its high half. A claim that cannot enter at once takes a ticket. Only the claim being served
 * tries to enter, and it serves the next once it has. So claims enter in order, and none starves.
 *
 * A claim of lock_all takes no ticket. Its holder locks targets in any order, and could deadlock if
 * it queued behind an exclusive claim. It counts itself in, and waits out the present holder.
 *
 * Whoever leaves or passes the turnstile then reads `sleepers`, and a waiter sets its bit there
 * before its last look. All accesses are sequentially consistent, so one of the two sees the other.
 */
#ifndef FS_EPOCH_TURNSTILE_H
#define FS_EPOCH_TURNSTILE_H

#include "node/bell.h"
#include "window/inbox.h"

/* In `sleepers`: the owner has claims from other nodes. Each bit below stands for some members. */
#define FS_REMOTE_SLEEPERS 63

static inline uint64_t fs_turnstile_share(enum fs_hold hold, int rank)
{
    return hold == FS_HOLD_EXCLUSIVE ? ((uint64_t)rank + 1) << 32 : 1;
}

/* The exclusive holder's rank, or -1. */
static inline int fs_turnstile_writer(struct fs_turnstile *lock)
{
    return (int)(atomic_load(&lock->holders) >> 32) - 1;
}

/* The bits of `holders` that keep a claim out. */
static inline uint64_t fs_turnstile_rivals(enum fs_hold hold)
{
    return hold == FS_HOLD_EXCLUSIVE ? UINT64_MAX : UINT64_MAX << 32;
}

/* Whether a claim would have to take a ticket just now. */
static inline bool fs_turnstile_is_busy(struct fs_turnstile *lock, enum fs_hold hold)
{
    return hold != FS_HOLD_ALL && (atomic_load(&lock->serving) != atomic_load(&lock->next_ticket) ||
                                   (atomic_load(&lock->holders) & fs_turnstile_rivals(hold)) != 0);
}

static inline bool fs_turnstile_enter(struct fs_turnstile *lock, const struct fs_claim *claim)
{
    const uint64_t rivals = fs_turnstile_rivals(claim->hold);
    const uint64_t share = fs_turnstile_share(claim->hold, claim->rank);
    for (uint64_t seen = atomic_load(&lock->holders); (seen & rivals) == 0;) {
        if (atomic_compare_exchange_weak(&lock->holders, &seen, seen + share))
            return true;
    }
    return false;
}

/* Returns whether the lock is held. If not, call fs_turnstile_retry() until it is. */
static inline bool fs_turnstile_claim(struct fs_turnstile *lock, struct fs_claim *claim)
{
    claim->queued = false;
    if (claim->hold == FS_HOLD_ALL)
        return atomic_fetch_add(&lock->holders, 1) >> 32 == 0;
    if (FS_LIKELY(atomic_load(&lock->serving) == atomic_load(&lock->next_ticket) &&
                  fs_turnstile_enter(lock, claim)))
        return true;

    claim->queued = true;
    claim->ticket = atomic_fetch_add(&lock->next_ticket, 1);
    return false;
}

/* Once it returns true, wake the sleepers, and don't call it again. */
static inline bool fs_turnstile_retry(struct fs_turnstile *lock, const struct fs_claim *claim)
{
    if (!claim->queued)
        return fs_turnstile_writer(lock) < 0;
    if (atomic_load(&lock->serving) != claim->ticket || !fs_turnstile_enter(lock, claim))
        return false;
    atomic_fetch_add(&lock->serving, 1);
    return true;
}

/* Wake the sleepers afterwards. */
static inline void fs_turnstile_leave(struct fs_turnstile *lock, enum fs_hold hold, int rank)
{
    atomic_fetch_sub(&lock->holders, fs_turnstile_share(hold, rank));
}

static inline void fs_turnstile_note_sleeper(struct fs_turnstile *lock, unsigned bit)
{
    atomic_fetch_or(&lock->sleepers, UINT64_C(1) << bit);
}

/* Rings the bells of the ranks that sleep. Returns whether the owner has to be told as well. */
static inline bool fs_turnstile_wake(struct fs_turnstile *lock)
{
    if (FS_LIKELY(atomic_load(&lock->sleepers) == 0))
        return false;

    uint64_t sleepers = atomic_exchange(&lock->sleepers, 0);
    for (int member = 0; member < fs_node.members; member++) {
        if (sleepers >> member % FS_REMOTE_SLEEPERS & 1)
            fs_bell_ring(fs_node_member(member));
    }
    return sleepers >> FS_REMOTE_SLEEPERS;
}

#endif
