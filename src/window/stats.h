/* What this rank has issued, by route: the counts of FARSIDE_STATS and the trace's transfers. */
#ifndef FS_WINDOW_STATS_H
#define FS_WINDOW_STATS_H

#include "base/trace.h"

#define FS_ROUTES (FARSIDE_ROUTE_MESSAGE + 1)

struct fs_window;

/* Only sums, so relaxed. */
struct fs_stats {
    _Atomic uint64_t operations[FS_ROUTES], bytes[FS_ROUTES];
};

/* The fast paths record nothing, so they are off while this holds. */
static inline bool fs_stats_are_wanted(void)
{
    return FS_UNLIKELY(fs_settings.stats) || fs_tracing();
}

/* Records an operation on `rank`, which began at `start_ns` by fs_trace_now(). */
void fs_stats_record(struct fs_window *window, int rank, farside_route_t route, size_t bytes,
                     uint64_t start_ns) FS_COLD;

/* Adds a window's counts to the rank's. */
void fs_stats_retire(const struct fs_stats *stats);

/* Prints the rank's line on stderr. All windows have been retired, and no thread polls. */
void fs_stats_print(void);

#endif
