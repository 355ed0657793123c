/*
 * A lock between the threads of one process, for sections that never sleep. Taking it costs one
 * atomic operation and releasing it a plain store, half of what a pthread mutex costs. A zeroed
 * lock is free.
 */
#ifndef FS_BASE_LOCK_H
#define FS_BASE_LOCK_H

#include "base/assert.h"
#include "base/util.h"

struct fs_lock {
    atomic_bool held;
    atomic_uint waiters;       /* Only a hint to pollers, so relaxed throughout. */
    const void *_Atomic owner; /* Kept only with assertions, and relaxed too. */
};

/* How many locks this thread holds. It is kept only with assertions, and its address names it. */
extern FS_HIDDEN FS_THREAD_LOCAL unsigned fs_locks_held;

static inline bool fs_lock_is_mine(const struct fs_lock *lock)
{
    return atomic_load_explicit(&lock->owner, memory_order_relaxed) == &fs_locks_held;
}

#define FS_ASSERT_HELD(lock) FS_ASSERT(fs_lock_is_mine(lock))
#define FS_ASSERT_UNLOCKED() FS_ASSERT(fs_locks_held == 0)

static inline void fs_lock_note_owner(struct fs_lock *lock, bool mine)
{
    if (FS_ASSERTIONS) {
        atomic_store_explicit(&lock->owner, mine ? &fs_locks_held : NULL, memory_order_relaxed);
        fs_locks_held += mine ? 1 : -1;
    }
}

void fs_lock_contended(struct fs_lock *lock) FS_COLD;

static inline void fs_lock(struct fs_lock *lock)
{
    FS_ASSERT(!fs_lock_is_mine(lock));
    /* Acquire pairs with the release in fs_unlock(). */
    if (FS_UNLIKELY(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        fs_lock_contended(lock);
    fs_lock_note_owner(lock, true);
}

/* For pollers. It gives way to a thread inside fs_lock(), which a polling loop would starve. */
static inline bool fs_try_lock(struct fs_lock *lock)
{
    if (atomic_load_explicit(&lock->waiters, memory_order_relaxed) != 0 ||
        atomic_load_explicit(&lock->held, memory_order_relaxed) ||
        atomic_exchange_explicit(&lock->held, true, memory_order_acquire))
        return false;
    fs_lock_note_owner(lock, true);
    return true;
}

static inline void fs_unlock(struct fs_lock *lock)
{
    FS_ASSERT_HELD(lock);
    fs_lock_note_owner(lock, false);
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
