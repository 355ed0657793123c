/*
 * A rank's control block for one window. It lies in that rank's heap, so its neighbours synchronise
 * with it by loads and stores. For ranks on other nodes, the owner's handlers do the same.
 *
 * The fixed part below is followed by the segment's stripes, and then by the words of the fence's
 * rounds and of the bitmap of posts. The block of the window's first rank on each node goes on with
 * what that node has only once.
 */
#ifndef FS_WINDOW_CONTROL_H
#define FS_WINDOW_CONTROL_H

#include "atomic/stripe.h"
#include "link/roster.h"
#include "node/node.h"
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

    /* The owner sets this when it takes its memory back. See node/visit.h. */
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t revoked;
    _Atomic uint32_t watched; /* The owner sleeps until a word changes. See window/watchers.h. */
    char *base;               /* Of the segment, in the owner's process. */
    struct fs_directory directories[FS_DIRECTORIES];

    /* Counts the origins that have completed an epoch here. */
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t completes;

    /*
     * Neighbours add what the kernel has copied for them, and note the last offset. The owner takes
     * the sum away, and charges it to the region at that offset. Both are estimates, so relaxed.
     */
    _Atomic uint32_t weighing; /* An fs_weighing. */
    _Atomic uint64_t copied_bytes, copied_at;

    /* The device lock: the job's rank that has it, plus 1, and who is next. See window/device.h. */
    _Atomic uint32_t device_holder;
    _Atomic uint64_t device_heir;

    /* Neighbours read these when they first meet the segment of a window that has no table. */
    uint64_t place; /* In the node's file, or 0 if they cannot map it. */
    bool adopts;

    struct fs_stripe stripes[];
};

struct fs_node_control {
    _Alignas(FS_CACHE_LINE) struct fs_node_lock lock;
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t watchers; /* It counts those `watched`. */

    /* See epoch/fence.c. */
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t arrivals;
    _Atomic uint64_t refusals[2], release;

    /*
     * For each member of the node, the place of its control block in the file, if the window has no
     * table. Then there are two words for each round of a fence among the nodes.
     */
    _Atomic uint64_t words[];
};

static inline size_t fs_round_words(const struct fs_circle *circle)
{
    return 2 * (size_t)fs_log2_ceil((uint64_t)circle->count);
}

/* There are two for each round of a fence on the node, and then a bit for each member that posts.
 */
static inline _Atomic uint64_t *fs_control_words(struct fs_control *control,
                                                 struct fs_striping striping)
{
    return (_Atomic uint64_t *)(void *)&control->stripes[striping.mask + 1];
}

static inline size_t fs_control_bytes(const struct fs_roster *roster, struct fs_striping striping)
{
    const size_t words = fs_round_words(&roster->neighbours) + ((size_t)fs_node.members + 63) / 64;
    return sizeof(struct fs_control) + (striping.mask + (size_t)1) * sizeof(struct fs_stripe) +
           fs_align_up(words * sizeof(uint64_t), FS_CACHE_LINE);
}

static inline size_t fs_node_control_bytes(const struct fs_roster *roster)
{
    return offsetof(struct fs_node_control, words) +
           ((size_t)fs_node.members + fs_round_words(&roster->leaders)) * sizeof(uint64_t);
}

/* The blocks are zeroed. The first fence has the number FS_COUNTER_START + 1. */
static inline void fs_control_init(struct fs_control *control)
{
    atomic_init(&control->lock.next_ticket, FS_COUNTER_START);
    atomic_init(&control->lock.serving, FS_COUNTER_START);
    atomic_init(&control->completes, FS_COUNTER_START);
}

static inline void fs_node_control_init(struct fs_node_control *node,
                                        const struct fs_roster *roster)
{
    atomic_init(&node->arrivals, FS_COUNTER_START * (uint32_t)roster->neighbours.count);
}

#endif
