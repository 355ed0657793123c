/*
 * A lock between the threads of one process, for sections that never sleep. Taking it costs one
 * atomic operation and releasing it a plain store, half of what a pthread mutex costs. A zeroed
 * lock is free.
 */
#ifndef FS_BASE_LOCK_H
#define FS_BASE_LOCK_H

#include "base/util.h"

struct fs_lock {
    atomic_bool held;
    atomic_uint waiters; /* Only a hint to pollers, so relaxed throughout. */
};

void fs_lock_contended(struct fs_lock *lock) FS_COLD;

static inline void fs_lock(struct fs_lock *lock)
{
    /* Acquire pairs with the release in fs_unlock(). */
    if (FS_UNLIKELY(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        fs_lock_contended(lock);
}

/* For pollers. It gives way to a thread inside fs_lock(), which a polling loop would starve. */
static inline bool fs_try_lock(struct fs_lock *lock)
{
    return atomic_load_explicit(&lock->waiters, memory_order_relaxed) == 0 &&
           !atomic_load_explicit(&lock->held, memory_order_relaxed) &&
           !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static inline void fs_unlock(struct fs_lock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

void fs_lock_hand_over(struct fs_lock *lock) FS_COLD;

/* For a holder that polls: lets any thread that waits for the lock have a turn. */
static inline void fs_lock_share(struct fs_lock *lock)
{
    if (FS_UNLIKELY(atomic_load_explicit(&lock->waiters, memory_order_relaxed) != 0))
        fs_lock_hand_over(lock);
}

/* One turn of a wait for a holder that never sleeps, but may have lost its core. */
void fs_back_off(unsigned turn);

#endif
