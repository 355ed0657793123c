#include "window/stats.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/sized.h"
#include "boot/boot.h"
#include "window/window.h"

static struct fs_stats total;

void fs_stats_record(struct fs_window *window, int rank, farside_route_t route, size_t bytes,
                     uint64_t start_ns)
{
    atomic_fetch_add_explicit(&window->stats.operations[route], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&window->stats.bytes[route], bytes, memory_order_relaxed);
    if (fs_tracing())
        fs_trace_slice("transfer", fs_call, start_ns,
                       (struct fs_trace_field[]){{"window", .text = window->name},
                                                 {"target", .number = (uint64_t)rank},
                                                 {"bytes", .number = bytes},
                                                 {"route", .text = farside_route_name(route)},
                                                 {0}});
}

farside_status_t farside_win_stats(const farside_win_t *win, farside_route_t route,
                                   farside_stats_t *stats)
{
    if (win == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the window is null", __func__);
    if ((unsigned)route >= FS_ROUTES)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: %d is not a route", __func__, (int)route);
    if (!fs_settings.stats)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: nothing is counted without FARSIDE_STATS=1",
                       __func__);

    const struct fs_stats *counts = &win->window->stats;
    farside_stats_t ours = {.operations = atomic_load(&counts->operations[route]),
                            .bytes = atomic_load(&counts->bytes[route])};
    return fs_sized_write("farside_stats_t", &ours, sizeof ours, stats);
}

void fs_stats_retire(const struct fs_stats *stats)
{
    for (size_t route = 0; route < FS_ROUTES; route++) {
        atomic_fetch_add(&total.operations[route], atomic_load(&stats->operations[route]));
        atomic_fetch_add(&total.bytes[route], atomic_load(&stats->bytes[route]));
    }
}

void fs_stats_print(void)
{
    char routes[FS_ROUTES * 80] = "";
    for (farside_route_t route = FARSIDE_ROUTE_MAPPED; route < FS_ROUTES; route++) {
        size_t used = strlen(routes);
        snprintf(routes + used, sizeof routes - used, " %s ops=%" PRIu64 " bytes=%" PRIu64,
                 farside_route_name(route), atomic_load(&total.operations[route]),
                 atomic_load(&total.bytes[route]));
    }

    uint64_t sent = 0;
    uint64_t dropped = 0;
    for (unsigned i = 0; i < atomic_load(&fs_contexts.count); i++) {
        sent += fs_contexts.at[i]->sent;
        dropped += fs_contexts.at[i]->dropped;
    }
    fprintf(stderr, "farside: rank %d%s packets=%" PRIu64 " dropped=%" PRIu64 "\n", fs_job.rank,
            routes, sent, dropped);
}
