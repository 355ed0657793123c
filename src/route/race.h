/*
 * A long copy to a neighbour's private memory can go through the rings or through the kernel. Which
 * is quicker depends on the CPU, on whether the two cores share a cache, and on the size. So each
 * lane times both ways while the job runs, takes the quicker, and now and then tries the other
 * again.
 */
#ifndef FS_ROUTE_RACE_H
#define FS_ROUTE_RACE_H

#include "base/util.h"

enum fs_way_across {
    FS_BY_KERNEL,
    FS_BY_RINGS
};

/* For one direction and one class of sizes. All zeroes is a race that has not begun. */
struct fs_race {
    float costs[2]; /* By way, in nanoseconds for a byte. */
    uint32_t turns;
};

#define FS_RACE_LEAST_BYTES (4 * FS_KIB)
#define FS_RACE_CLASSES 6 /* Each holds sizes four times as large as the one before. */

static inline unsigned fs_race_class(size_t bytes)
{
    const unsigned doublings = 63 - (unsigned)__builtin_clzll(bytes / FS_RACE_LEAST_BYTES);
    return (unsigned)fs_min(doublings / 2, FS_RACE_CLASSES - 1);
}

/* The way for the next copy. It sets `*is_timed` if the caller is to report how long that takes. */
enum fs_way_across fs_race_choose(struct fs_race *race, bool *is_timed);

/* A copy through the rings that takes longer than this has lost, and need not be awaited. */
uint64_t fs_race_patience_ns(const struct fs_race *race, size_t bytes);

void fs_race_report(struct fs_race *race, enum fs_way_across way, size_t bytes, uint64_t ns);

#endif
