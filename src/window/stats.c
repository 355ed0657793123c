#include "window/stats.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "am/context.h"
#include "boot/boot.h"

static struct fs_stats total;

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
