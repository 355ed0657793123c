/* What this rank has issued, by route: the counts of FARSIDE_STATS. */
#ifndef FS_WINDOW_STATS_H
#define FS_WINDOW_STATS_H

#include <farside.h>

#include "base/util.h"

#define FS_PUBLIC_ROUTES (FARSIDE_ROUTE_DEVICE + 1)

/* Each view has its own. They are only sums, so relaxed. */
struct fs_stats {
    _Atomic uint64_t operations[FS_PUBLIC_ROUTES], bytes[FS_PUBLIC_ROUTES];
};

static inline void fs_stats_add(_Atomic uint64_t *sum, uint64_t amount, bool shared)
{
    if (shared)
        atomic_fetch_add_explicit(sum, amount, memory_order_relaxed);
    else
        atomic_store_explicit(sum, atomic_load_explicit(sum, memory_order_relaxed) + amount,
                              memory_order_relaxed);
}

/* Counts one operation. `shared` says whether other threads may be counting too. */
static inline void fs_stats_count(struct fs_stats *stats, farside_route_t route, size_t bytes,
                                  bool shared)
{
    fs_stats_add(&stats->operations[route], 1, shared);
    fs_stats_add(&stats->bytes[route], bytes, shared);
}

/* Adds a view's counts to the rank's. */
void fs_stats_retire(const struct fs_stats *stats);

/* Counts a window or a region whose traffic would have paid for adopting it. */
void fs_stats_note_missed_adoption(void);

/* Prints the rank's line on stderr. All windows have been retired, and no thread polls. */
void fs_stats_print(void);

#endif
