#include "window/stats.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/sized.h"
#include "boot/boot.h"
#include "window/window.h"

static struct fs_stats total;
static _Atomic uint64_t missed_adoptions;

const char *farside_route_name(farside_route_t route)
{
    static const char *const names[] = {"mapped", "cross-memory", "native", "message", "device"};
    return (unsigned)route < FS_COUNT_OF(names) ? names[route] : "an unknown route";
}

static uint64_t value_of(const _Atomic uint64_t *sum)
{
    return atomic_load_explicit(sum, memory_order_relaxed);
}

farside_status_t farside_win_stats(const farside_win_t *win, farside_route_t route,
                                   farside_stats_t *stats)
{
    if (win == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the window is null", __func__);
    if ((unsigned)route >= FS_PUBLIC_ROUTES)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: %d is not a route", __func__, (int)route);
    if (!fs_settings.stats)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: nothing is counted without FARSIDE_STATS=1",
                       __func__);

    farside_stats_t ours = {0};
    for (const farside_win_t *view = &win->window->view; view != NULL; view = fs_view_next(view)) {
        ours.operations += value_of(&view->stats->operations[route]);
        ours.bytes += value_of(&view->stats->bytes[route]);
    }
    return fs_sized_write("farside_stats_t", &ours, sizeof ours, stats);
}

void fs_stats_retire(const struct fs_stats *stats)
{
    for (size_t route = 0; route < FS_PUBLIC_ROUTES; route++) {
        fs_stats_add(&total.operations[route], value_of(&stats->operations[route]), true);
        fs_stats_add(&total.bytes[route], value_of(&stats->bytes[route]), true);
    }
}

void fs_stats_note_missed_adoption(void)
{
    fs_stats_add(&missed_adoptions, 1, true);
}

void fs_stats_print(void)
{
    for (struct fs_window *window = NULL; (window = fs_windows_next(window)) != NULL;) {
        for (const farside_win_t *view = &window->view; view != NULL; view = fs_view_next(view))
            fs_stats_retire(view->stats);
    }

    char routes[FS_PUBLIC_ROUTES * 80] = "";
    for (farside_route_t route = FARSIDE_ROUTE_MAPPED; route < FS_PUBLIC_ROUTES; route++) {
        size_t used = strlen(routes);
        if (route == FARSIDE_ROUTE_DEVICE && value_of(&total.operations[route]) == 0)
            continue;
        snprintf(routes + used, sizeof routes - used, " %s ops=%" PRIu64 " bytes=%" PRIu64,
                 farside_route_name(route), value_of(&total.operations[route]),
                 value_of(&total.bytes[route]));
    }

    uint64_t sent = 0;
    uint64_t dropped = 0;
    for (unsigned i = 0; i < atomic_load_explicit(&fs_contexts.count, memory_order_acquire); i++) {
        sent += fs_contexts.at[i]->sent;
        dropped += fs_contexts.at[i]->dropped;
    }
    fprintf(stderr, "farside: rank %d%s packets=%" PRIu64 " dropped=%" PRIu64 "\n", fs_job.rank,
            routes, sent, dropped);
    memset(&total, 0, sizeof total);

    const uint64_t missed = atomic_exchange_explicit(&missed_adoptions, 0, memory_order_relaxed);
    if (missed > 0)
        fprintf(stderr,
                "farside: FARSIDE_ADOPT=1 would have paid for %" PRIu64
                " of the windows and regions of rank %d\n",
                missed, fs_job.rank);
}
