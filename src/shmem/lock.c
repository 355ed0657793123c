/*
 * Locks, as a queue of PEs in which each waits on its own memory (Mellor-Crummey and Scott).
 *
 * The lock variable is two 32-bit words. On the lock's home PE, the first is the tail: the last PE
 * in the queue, plus 1. On every PE, the second is its entry. That is 0 unless the PE is in the
 * queue. Other PEs then write it once each: the one before to grant the lock, and the one after to
 * give its own number, plus 1.
 */
#include <stdio.h>

#include "atomic.h"
#include "watch.h"

#define QUEUED (UINT32_C(1) << 31)
#define GRANTED (UINT32_C(1) << 30)
#define NEXT (GRANTED - 1)

_Static_assert(sizeof(long) == 2 * sizeof(uint32_t), "a lock variable holds two words");

struct lock {
    struct fs_shmem_awaited awaited;
    const char *call;
    uint32_t *tail;
    _Atomic uint32_t *entry;
    int home;
    uint32_t self;   /* This PE, plus 1. */
    uint32_t before; /* The PE ahead of this one in the queue, plus 1; or 0. */
};

static void describe(const struct fs_shmem_awaited *awaited, char *text, size_t capacity)
{
    const struct lock *lock = (const struct lock *)awaited;
    if (lock->before != 0)
        snprintf(text, capacity, "the lock at %p, behind PE %d", (void *)lock->tail,
                 (int)lock->before - 1);
    else
        snprintf(text, capacity, "the lock at %p, which this PE holds or is queued for already",
                 (void *)lock->tail);
}

/* Homes are spread, so that an array of locks does not load one PE. */
INLINE struct lock lock_at(const char *call, long *variable)
{
    fs_shmem_check_aligned(call, variable, sizeof *variable);
    const uint64_t hash = fs_shmem_number_of(call, variable) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    uint32_t *words = (uint32_t *)variable;
    return (struct lock){{describe},
                         call,
                         words,
                         (_Atomic uint32_t *)(words + 1),
                         (int)(hash * (uint64_t)fs_shmem_world.pes >> 32),
                         (uint32_t)fs_shmem_own_pe + 1,
                         0};
}

INLINE uint32_t change_tail(const struct lock *lock, farside_op_t op, uint32_t expected,
                            uint32_t value)
{
    return (uint32_t)fs_shmem_update(lock->call, SHMEM_CTX_DEFAULT, lock->home,
                                     (struct fs_shmem_update){op, FS_SHMEM_FETCH_NOW, lock->tail,
                                                              sizeof value, value, expected, NULL,
                                                              false});
}

/* Sets bits in the entry of another PE, which is waiting for them. */
static void tell(const struct lock *lock, uint32_t other, uint32_t bits)
{
    fs_shmem_update(lock->call, SHMEM_CTX_DEFAULT, (int)other - 1,
                    (struct fs_shmem_update){FARSIDE_OP_BOR, FS_SHMEM_NO_FETCH, lock->tail + 1,
                                             sizeof bits, bits, 0, NULL, false});
    if (!fs_shmem_is_all_direct())
        MUST(lock->call, farside_progress());
}

static uint32_t read_entry(const struct lock *lock)
{
    return (uint32_t)fs_shmem_look(lock->call, lock->tail + 1, sizeof *lock->entry);
}

static void await_change(const struct lock *lock, uint32_t seen)
{
    farside_watch_t watch = fs_shmem_watch(lock->tail + 1, sizeof seen, seen);
    fs_shmem_await(lock->call, 1, &watch, &lock->awaited);
}

/* Waits until the entry has any of `bits`, and gives it. */
static uint32_t await_bits(const struct lock *lock, uint32_t bits)
{
    uint32_t seen;
    while (!((seen = read_entry(lock)) & bits))
        await_change(lock, seen);
    return seen;
}

/* Takes this PE's entry, unless another of its threads has. It gives what the entry held. */
static uint32_t take_entry(const struct lock *lock)
{
    uint32_t seen = 0;
    atomic_compare_exchange_strong_explicit(lock->entry, &seen, QUEUED, memory_order_acquire,
                                            memory_order_acquire);
    if (UNLIKELY(seen != 0 && !(seen & QUEUED)))
        fs_shmem_fail(lock->call, "the lock at %p was not set to 0 before its first use",
                      (void *)lock->tail);
    return seen;
}

static void give_up_entry(const struct lock *lock)
{
    atomic_store_explicit(lock->entry, 0, memory_order_release);
}

ROUTINE(void, shmem_set_lock, (long *lock))
{
    struct lock own = lock_at(ROUTINE_NAME, lock);
    for (uint32_t seen; (seen = take_entry(&own)) != 0;)
        await_change(&own, seen);

    own.before = change_tail(&own, FARSIDE_OP_REPLACE, 0, own.self);
    if (own.before == 0)
        return;
    if (own.before > (uint32_t)fs_shmem_world.pes || own.before == own.self)
        fs_shmem_fail(ROUTINE_NAME, "the lock at %p was not set to 0 before its first use",
                      (void *)lock);
    tell(&own, own.before, own.self);
    await_bits(&own, GRANTED);
}

ROUTINE(int, shmem_test_lock, (long *lock))
{
    const struct lock own = lock_at(ROUTINE_NAME, lock);
    if (take_entry(&own) == 0) {
        if (change_tail(&own, FS_SHMEM_COMPARE_SWAP, 0, own.self) == 0)
            return 0;
        give_up_entry(&own);
    }
    fs_shmem_pause(ROUTINE_NAME, own.tail + 1, sizeof *own.tail);
    return 1;
}

ROUTINE(void, shmem_clear_lock, (long *lock))
{
    const struct lock own = lock_at(ROUTINE_NAME, lock);
    if (!(read_entry(&own) & QUEUED))
        fs_shmem_fail(ROUTINE_NAME, "this PE does not hold the lock at %p", (void *)lock);
    fs_shmem_quiet(ROUTINE_NAME, SHMEM_CTX_DEFAULT);

    uint32_t next = read_entry(&own) & NEXT;
    if (next == 0 && change_tail(&own, FS_SHMEM_COMPARE_SWAP, own.self, 0) != own.self)
        next = await_bits(&own, NEXT) & NEXT;
    give_up_entry(&own);
    if (next != 0)
        tell(&own, next, GRANTED);
}
