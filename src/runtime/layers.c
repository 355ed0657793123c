/* Closing the layers. start.c opens them. */
#include "runtime/layers.h"

#include "am/am.h"
#include "base/trace.h"
#include "boot/boot.h"
#include "boot/placement.h"
#include "boot/topology.h"
#include "global/global.h"
#include "link/farewell.h"
#include "link/liveness.h"
#include "link/thread.h"
#include "memory/adopt.h"
#include "memory/mapping.h"
#include "node/visit.h"
#include "node/whole.h"
#include "rma/rma.h"
#include "route/route.h"
#include "runtime/host.h"

void fs_layers_close_lower(bool keep_memory)
{
    fs_thread_stop();
    fs_trace_close();
    fs_teams_close();
    fs_contexts_close();
    fs_messages_close();
    fs_liveness_end();
    fs_farewell_close();
    fs_failures_close();
    fs_adopt_close();
    fs_mapping_clear(keep_memory);
    fs_heap_close(keep_memory);
    fs_whole_close();
    fs_visits_close();
    fs_node_leave();
    fs_placement_close();
    fs_topology_close();
}

void fs_layers_close(bool keep_memory)
{
    fs_thread_stop();
    fs_services_close();
    fs_rma_close(keep_memory);
    fs_global_close(keep_memory);
    if (fs_settings.stats)
        fs_stats_print();
    fs_layers_close_lower(keep_memory);
    fs_check_close_module();
    fs_boot_close();
}

void fs_layers_leave(void)
{
    fs_failures_hush(true);
    fs_thread_stop();
    fs_trace_close();
    if (fs_tracing() && fs_job.rank == 0)
        fs_trace_join(fs_job.ranks);
    if (fs_settings.stats)
        fs_stats_print();
    FS_CHECKER_DO(sum_up);
    fs_boot_disconnect();
}
