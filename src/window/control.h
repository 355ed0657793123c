/*
 * A rank's control block for one window. It lies in that rank's heap, so its neighbours synchronise
 * with it by loads and stores. For ranks elsewhere, the owner's handlers do the same on their
 * behalf.
 *
 * The fixed part below is followed by the fence's rounds, the bitmap of posts, and the stripes.
 */
#ifndef FS_WINDOW_CONTROL_H
#define FS_WINDOW_CONTROL_H

#include "atomic/stripe.h"

/* See epoch/turnstile.h. */
struct fs_turnstile {
    _Atomic uint64_t holders;
    _Atomic uint32_t next_ticket, serving;
    _Atomic uint64_t sleepers;
};

struct fs_control {
    _Alignas(FS_CACHE_LINE) struct fs_turnstile lock;

    /* Counts the origins that have completed an epoch here. */
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t completes;

    /* In rank 0's block: the fence of a small window on one node. See epoch/fence.c. */
    _Atomic uint32_t arrivals;
    _Atomic uint64_t refusals[2];

    /* Two for each round of any other fence, and then one bit for each target that has posted. */
    _Alignas(FS_CACHE_LINE) _Atomic uint64_t words[];
};

/* Where the parts of a block are. It follows from the number of ranks. */
struct fs_control_plan {
    unsigned rounds;
    size_t stripes_offset;
};

static inline struct fs_control_plan fs_control_plan_for(int ranks)
{
    unsigned rounds = fs_log2_ceil((uint64_t)ranks);
    size_t words = 2 * (size_t)rounds + ((size_t)ranks + 63) / 64;
    return (struct fs_control_plan){
        rounds, sizeof(struct fs_control) + fs_align_up(words * sizeof(uint64_t), FS_CACHE_LINE)};
}

static inline size_t fs_control_bytes(struct fs_control_plan plan, struct fs_striping striping)
{
    return plan.stripes_offset + (striping.mask + (size_t)1) * sizeof(struct fs_stripe);
}

/* A peer can be one fence ahead, so odd and even fences have a word each. */
static inline _Atomic uint64_t *fs_control_round(struct fs_control *control, unsigned round,
                                                 uint32_t fence)
{
    return &control->words[2 * round + fence % 2];
}

/* The word that has bit `target % 64`. */
static inline _Atomic uint64_t *fs_control_posts(struct fs_control *control,
                                                 struct fs_control_plan plan, int target)
{
    return &control->words[2 * plan.rounds + (unsigned)target / 64];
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
