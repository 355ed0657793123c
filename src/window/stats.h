/* What this rank has issued, by route. Nothing is counted unless FARSIDE_STATS is set. */
#ifndef FS_WINDOW_STATS_H
#define FS_WINDOW_STATS_H

#include "base/settings.h"

#define FS_ROUTES (FARSIDE_ROUTE_MESSAGE + 1)

/* Only sums, so relaxed. */
struct fs_stats {
    _Atomic uint64_t operations[FS_ROUTES], bytes[FS_ROUTES];
};

static inline void fs_stats_count(struct fs_stats *stats, farside_route_t route, size_t bytes)
{
    if (FS_UNLIKELY(fs_settings.stats)) {
        atomic_fetch_add_explicit(&stats->operations[route], 1, memory_order_relaxed);
        atomic_fetch_add_explicit(&stats->bytes[route], bytes, memory_order_relaxed);
    }
}

/* Adds a window's counts to the rank's. */
void fs_stats_retire(const struct fs_stats *stats);

/* Prints the rank's line on stderr. All windows have been retired, and no thread polls. */
void fs_stats_print(void);

#endif
