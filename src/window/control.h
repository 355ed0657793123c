/*
 * A rank's control block for one window. It lies in that rank's heap, so its neighbours synchronise
 * with it by loads and stores. For ranks on other nodes, the owner's handlers do the same.
 *
 * The fixed part below is followed by the segment's stripes, and then by the words of the fence's
 * rounds and of the bitmap of posts.
 */
#ifndef FS_WINDOW_CONTROL_H
#define FS_WINDOW_CONTROL_H

#include "atomic/stripe.h"
#include "window/shortcut.h"

/* The lock of one rank. epoch/turnstile.h explains this and the next. */
struct fs_turnstile {
    _Atomic uint64_t holders;
    _Atomic uint32_t next_ticket, serving;
    _Atomic uint64_t sleepers, plea;
    _Atomic uint32_t
        queued_writers; /* Claims in the queue whose ranks hold another on this node. */
};

/* The shared lock on all of a window's ranks on one node. */
struct fs_node_lock {
    _Atomic uint32_t sharers;
    _Atomic uint32_t has_writers; /* Set for good before the node's first exclusive lock. */
    _Atomic uint64_t plea;
    _Atomic uint64_t sleeping_sharers;
    _Alignas(FS_CACHE_LINE) _Atomic uint64_t sleeping_writers;
};

/* What the owner wants to know of the kernel's copies. See window/adoption.h. */
enum fs_weighing {
    FS_WEIGHS_NOTHING,
    FS_WEIGHS_LATER, /* It reads `copied_bytes` when a record happens to come. */
    FS_WEIGHS_SOON   /* It may adopt, so it needs a record to come. */
};

struct fs_control {
    _Alignas(FS_CACHE_LINE) struct fs_turnstile lock;

    /* Only that of the window's first rank on each node is used. */
    _Alignas(FS_CACHE_LINE) struct fs_node_lock node_lock;

    /* The owner sets this when it takes its memory back. See node/visit.h. */
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t revoked;
    _Atomic uint32_t watched; /* The owner sleeps until a word changes. See window/watchers.h. */
    char *base;               /* Of the segment, in the owner's process. */
    struct fs_directory directories[FS_DIRECTORIES];
    _Atomic uint32_t weighing; /* An fs_weighing. */

    /* Only that of the window's first rank on each node is used. It counts those `watched`. */
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t watchers;

    /* Counts the origins that have completed an epoch here. */
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t completes;

    /*
     * Neighbours add what the kernel has copied for them, and note the last offset. The owner takes
     * the sum away, and charges it to the region at that offset. Both are estimates, so relaxed.
     */
    _Atomic uint64_t copied_bytes, copied_at;

    /* In rank 0's block: the fence of a small window on one node. See epoch/fence.c. */
    _Atomic uint32_t arrivals;
    _Atomic uint64_t refusals[2];

    struct fs_stripe stripes[];
};

/* There are two for each round of a fence, and then one bit for each rank that has posted. */
static inline _Atomic uint64_t *fs_control_words(struct fs_control *control,
                                                 struct fs_striping striping)
{
    return (_Atomic uint64_t *)(void *)&control->stripes[striping.mask + 1];
}

static inline size_t fs_control_bytes(int ranks, struct fs_striping striping)
{
    const size_t words = 2 * (size_t)fs_log2_ceil((uint64_t)ranks) + ((size_t)ranks + 63) / 64;
    return sizeof(struct fs_control) + (striping.mask + (size_t)1) * sizeof(struct fs_stripe) +
           words * sizeof(uint64_t);
}

/* The block is zeroed. The first fence has the number FS_COUNTER_START + 1. */
static inline void fs_control_init(struct fs_control *control, int ranks)
{
    atomic_init(&control->lock.next_ticket, FS_COUNTER_START);
    atomic_init(&control->lock.serving, FS_COUNTER_START);
    atomic_init(&control->completes, FS_COUNTER_START);
    atomic_init(&control->arrivals, FS_COUNTER_START * (uint32_t)ranks);
}

#endif
