/*
 * The locks that keep accumulates atomic. A segment is cut into granules, and each granule belongs
 * to one stripe. Whoever touches a byte holds its stripe, and waits for a stripe only while it
 * holds none with a higher index, so there is no deadlock.
 *
 * A stripe that short updates keep taking from each other is split. An update within one cache line
 * then takes only that line's lock, from a table that the node shares, and checks that the stripe
 * is still split. Any other update joins the stripe again: it takes it, and then waits for the line
 * locks that were held for it. Both sides are sequentially consistent, so one sees the other.
 *
 * A no-op first tries to read without its stripes, so that readers neither meet nor take each
 * other's cache lines. It keeps what it has read if no one has held them meanwhile.
 */
#ifndef FS_ATOMIC_STRIPE_H
#define FS_ATOMIC_STRIPE_H

#include <farside.h>

#include "base/util.h"

#define FS_STRIPE_BITS 6 /* A set of stripes fits one word. */

/* The lines of a split stripe share this many locks, which start at its tag in the node's table. */
#define FS_LOCKS_PER_SPLIT 256

/* A split stripe's `holder` is this bit and a tag, in the high half. */
#define FS_SPLIT (UINT64_C(1) << 63)

/* With this too, a handler has begun a join that it could not wait for. The next update ends it. */
#define FS_DRAINING (UINT64_C(1) << 62)

/* In shared memory. Zeroed means free. A line lock is one of these too. */
struct fs_stripe {
    /* A token. A line lock has the `holder` of the split stripe above that. */
    _Alignas(FS_CACHE_LINE) _Atomic uint64_t holder;
    _Atomic uint64_t releases; /* Each holder adds 1, after its last store to the segment. */

    /* These are only hints, so relaxed throughout. */
    _Atomic uint32_t wanted;    /* Set by waiters. */
    _Atomic uint32_t taker;     /* The token of the last short update, or 0 while it is split. */
    _Atomic uint32_t handovers; /* How often that has changed, or one has had to wait. */

    uint32_t tag; /* Its holder draws this when it first splits it. */
};

_Static_assert(sizeof(struct fs_stripe) == FS_CACHE_LINE, "a stripe has a cache line to itself");
_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "stripes must work between processes");

/* Granules of 2^shift bytes, on mask + 1 stripes. Every rank derives the same. */
struct fs_striping {
    uint8_t shift, mask;
};

/* For a segment of `bytes` bytes, or SIZE_MAX for a dynamic window. It needs mask + 1 stripes. */
struct fs_striping fs_striping_for(size_t bytes);

/* A segment's memory and its stripes, as one process sees them. */
struct fs_striped {
    char *base;                /* Null for a dynamic window, whose offsets are addresses. */
    struct fs_stripe *stripes; /* Null for a window of single integers. */
    struct fs_striping striping;
    /*
     * Null for a caller that may wait. Otherwise, if a stripe stays held for some microseconds, the
     * job's rank that holds it is stored here, and the update ends with a silent
     * FARSIDE_ERR_TIMEOUT.
     */
    int *blocker;
    /* The application may update single integers with the CPU's atomics, and takes no stripe. */
    bool has_bare_atomics;
};

/*
 * Sets what this process writes in the stripes that it holds: its rank in the job, plus 1. While
 * it waits for a stripe, it asks `give_up` now and then, which may be null; a status other than
 * FARSIDE_OK ends the wait and the call.
 */
void fs_atomic_setup(int rank, farside_status_t (*give_up)(int holder_rank, uint64_t waited_ns));

/* Gives the node's table, of at least FS_LOCKS_PER_SPLIT line locks. With none, no stripe splits.
 */
void fs_line_locks_setup(struct fs_stripe *locks, size_t count);

/* Set by those two alone. */
extern FS_HIDDEN uint32_t fs_stripe_token; /* What this process writes. */
extern FS_HIDDEN struct fs_line_locks {
    struct fs_stripe *at;
    size_t mask;
} fs_line_locks;

/* Each round of the stripes starts one later, or ranks with a power of two each would all meet. */
static inline unsigned fs_stripe_index(struct fs_striping striping, uint64_t offset)
{
    uint64_t granule = offset >> striping.shift;
    return (unsigned)(granule + (granule >> FS_STRIPE_BITS)) & striping.mask;
}

static inline struct fs_stripe *fs_stripe_at(const struct fs_striped *striped, uint64_t offset)
{
    return &striped->stripes[fs_stripe_index(striped->striping, offset)];
}

/* The stripes of `bytes` bytes at `offset`, one bit for each. `bytes` is at least 1. */
static inline uint64_t fs_stripes_of(struct fs_striping striping, uint64_t offset, uint64_t bytes)
{
    uint64_t set = UINT64_C(1) << fs_stripe_index(striping, offset + bytes - 1);
    uint64_t granule_bytes = UINT64_C(1) << striping.shift;
    for (uint64_t done = 0; done < bytes - 1; done += granule_bytes)
        set |= UINT64_C(1) << fs_stripe_index(striping, offset + done);
    return set;
}

/*
 * Another process may have joined the stripe, and ThreadSanitizer sees no order that passes through
 * one. So under that, the holder looks at the line locks as the joiner did, but waits for none.
 */
static inline void fs_stripe_show_order(const struct fs_stripe *stripe)
{
#ifdef __SANITIZE_THREAD__
    for (size_t step = 0; stripe->tag != 0 && step < FS_LOCKS_PER_SPLIT; step++) {
        const uint64_t split = (FS_SPLIT >> 32 | stripe->tag) + step;
        atomic_load_explicit(&fs_line_locks.at[split & fs_line_locks.mask].holder,
                             memory_order_acquire);
    }
#endif
    (void)stripe;
}

static inline FS_ALWAYS_INLINE bool fs_stripe_try(struct fs_stripe *stripe)
{
    uint64_t nobody = 0;
    /* Acquire pairs with the release in fs_stripe_release(), and guards the stripe's granules. */
    if (!atomic_compare_exchange_strong_explicit(&stripe->holder, &nobody, fs_stripe_token,
                                                 memory_order_acquire, memory_order_relaxed))
        return false;
    fs_store_fence(); /* A reader that sees the holder's stores must also see that it holds. */
    fs_stripe_show_order(stripe);
    return true;
}

static inline void fs_stripe_release(struct fs_stripe *stripe)
{
    const uint64_t releases = atomic_load_explicit(&stripe->releases, memory_order_relaxed);
    atomic_store_explicit(&stripe->releases, releases + 1, memory_order_release);
    atomic_store_explicit(&stripe->holder, 0, memory_order_release);
}

static inline void fs_stripes_release(struct fs_stripe *stripes, uint64_t set)
{
    for (; set != 0; set &= set - 1)
        fs_stripe_release(&stripes[__builtin_ctzll(set)]);
}

/*
 * A stamp changes whenever one of a set of stripes has been held. It is 0 while one is held or
 * split. It is always 0 under ThreadSanitizer, which would report the reads that are thrown away.
 */
static inline FS_ALWAYS_INLINE uint64_t fs_stripes_stamp(const struct fs_stripe *stripes,
                                                         uint64_t set)
{
    uint64_t stamp = 1;
#ifdef __SANITIZE_THREAD__
    return 0;
#endif
    /* These pair with the two stores in fs_stripe_release(). */
    for (; set != 0; set &= set - 1) {
        const struct fs_stripe *stripe = &stripes[__builtin_ctzll(set)];
        if (FS_UNLIKELY(atomic_load_explicit(&stripe->holder, memory_order_seq_cst) != 0))
            return 0;
        stamp += atomic_load_explicit(&stripe->releases, memory_order_acquire);
    }
    return stamp;
}

/* Whether what has been read since a stamp that is not 0 is as good as if the set had been held. */
static inline FS_ALWAYS_INLINE bool fs_stripes_have_rested(const struct fs_stripe *stripes,
                                                           uint64_t set, uint64_t stamp)
{
    fs_load_fence();
    return FS_LIKELY(fs_stripes_stamp(stripes, set) == stamp);
}

static inline bool fs_is_in_one_line(uint64_t offset, size_t bytes)
{
    return offset % FS_CACHE_LINE + bytes <= FS_CACHE_LINE;
}

/* The lock of the line at `offset`, if its stripe is split and that lock was free; or else null. */
static inline FS_ALWAYS_INLINE struct fs_stripe *fs_line_try(struct fs_stripe *stripe,
                                                             uint64_t offset)
{
    const uint64_t split = atomic_load_explicit(&stripe->holder, memory_order_relaxed);
    if ((split & (FS_SPLIT | FS_DRAINING)) != FS_SPLIT)
        return NULL;

    /* Each round of the locks starts one later, as that of the stripes does. */
    const uint64_t line = offset / FS_CACHE_LINE;
    const uint64_t step = (line + line / FS_LOCKS_PER_SPLIT) % FS_LOCKS_PER_SPLIT;
    struct fs_stripe *lock = &fs_line_locks.at[((split >> 32) + step) & fs_line_locks.mask];
    uint64_t nobody = 0;
    if (!atomic_compare_exchange_strong_explicit(&lock->holder, &nobody, split | fs_stripe_token,
                                                 memory_order_seq_cst, memory_order_relaxed))
        return NULL;
    if (FS_LIKELY(atomic_load_explicit(&stripe->holder, memory_order_seq_cst) == split))
        return lock;
    fs_stripe_release(lock);
    return NULL;
}

/*
 * Takes a lock for an update within one line, and returns it. It gives null if that would need a
 * wait, or would take the stripe from another rank, which fs_stripes_take_short() counts.
 */
static inline FS_ALWAYS_INLINE struct fs_stripe *fs_stripe_try_short(struct fs_stripe *stripe,
                                                                     uint64_t offset)
{
    if (FS_LIKELY(atomic_load_explicit(&stripe->taker, memory_order_relaxed) == fs_stripe_token))
        return FS_LIKELY(fs_stripe_try(stripe)) ? stripe : NULL;
    return fs_line_try(stripe, offset);
}

/* What a short update holds, for fs_stripes_release(). */
struct fs_short_hold {
    struct fs_stripe *locks;
    uint64_t set;
};

/* Takes what an update of a few bytes needs, or on failure nothing. The caller holds no stripe. */
farside_status_t fs_stripes_take_short(const struct fs_striped *striped, uint64_t offset,
                                       size_t bytes, struct fs_short_hold *hold);

/* Takes a stripe that was held or split a moment ago. */
farside_status_t fs_stripe_wait(struct fs_stripe *stripe, int *blocker);

/* Takes all of a set, or on failure none. The caller holds no stripe. */
static inline farside_status_t fs_stripes_take(const struct fs_striped *striped, uint64_t set)
{
    struct fs_stripe *stripes = striped->stripes;
    for (uint64_t left = set; left != 0; left &= left - 1) {
        struct fs_stripe *stripe = &stripes[__builtin_ctzll(left)];
        farside_status_t status =
            fs_stripe_try(stripe) ? FARSIDE_OK : fs_stripe_wait(stripe, striped->blocker);
        if (FS_UNLIKELY(status != FARSIDE_OK)) {
            fs_stripes_release(stripes, set & ~left);
            return status;
        }
    }
    return FARSIDE_OK;
}

void fs_stripes_await_takers(struct fs_stripe *stripes, uint64_t set) FS_COLD;

/*
 * Releases a set that was held for long, and gives its waiters a moment to get in. Without that, a
 * loop of bulk accumulates would have the stripes back before anyone saw them free.
 */
static inline void fs_stripes_hand_over(struct fs_stripe *stripes, uint64_t set)
{
    uint32_t wanted = 0;
    for (uint64_t left = set; left != 0; left &= left - 1) {
        struct fs_stripe *stripe = &stripes[__builtin_ctzll(left)];
        fs_stripe_release(stripe);
        wanted |= atomic_load_explicit(&stripe->wanted, memory_order_relaxed);
    }
    if (FS_UNLIKELY(wanted != 0))
        fs_stripes_await_takers(stripes, set);
}

#endif
