#include "base/lock.h"

#include <sched.h>

#define SPIN_TURNS 64
#define YIELD_TURNS 2000

FS_THREAD_LOCAL unsigned fs_locks_held;

void fs_back_off(unsigned turn)
{
    if (turn < SPIN_TURNS)
        fs_cpu_relax();
    else if (turn < YIELD_TURNS)
        sched_yield();
    else /* The holder is stopped, or has a priority that yielding doesn't reach. */
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

void fs_lock_contended(struct fs_lock *lock)
{
    atomic_fetch_add_explicit(&lock->waiters, 1, memory_order_relaxed);
    for (unsigned turn = 0; atomic_load_explicit(&lock->held, memory_order_relaxed) ||
                            atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
         turn++)
        fs_back_off(turn);
    atomic_fetch_sub_explicit(&lock->waiters, 1, memory_order_relaxed);
}

void fs_lock_hand_over(struct fs_lock *lock)
{
    fs_unlock(lock);
    for (unsigned turn = 0; turn <= SPIN_TURNS; turn++) {
        if (atomic_load_explicit(&lock->held, memory_order_relaxed) ||
            atomic_load_explicit(&lock->waiters, memory_order_relaxed) == 0)
            break;
        fs_back_off(turn);
    }
    fs_lock(lock);
}
