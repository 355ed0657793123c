/* Who talks to whom in the rounds of a collective. */
#ifndef FS_TEAM_ROUNDS_H
#define FS_TEAM_ROUNDS_H

#include "base/util.h"

struct fs_round {
    int to, from;
};

/*
 * The places that are 2^round after and before `own`, in a ring of `count`. After
 * ceil(log2(count)) such rounds, each place has heard from all, directly or not.
 */
static inline struct fs_round fs_round_partners(int own, int count, unsigned round)
{
    const int64_t distance = (INT64_C(1) << round) % count;
    return (struct fs_round){(int)((own + distance) % count),
                             (int)((own - distance + count) % count)};
}

/* The place that is `steps` after `own` in that ring. `steps` is at least `-count`. */
static inline int fs_ring_after(int own, int count, int64_t steps)
{
    return (int)((own + steps + count) % count);
}

/*
 * The trees are binomial, and a rank's place is its distance from the root. Its parent is `reach`
 * places before it. Its children are after it, at each power of two that is less than `reach`.
 */
static inline int64_t fs_tree_reach(int place, int count)
{
    return place != 0 ? place & -place : INT64_C(1) << fs_log2_ceil((uint64_t)count);
}

#endif
