#include "runtime/layers.h"

#include "am/am.h"
#include "base/trace.h"
#include "boot/boot.h"
#include "boot/topology.h"
#include "link/liveness.h"
#include "link/thread.h"
#include "memory/adopt.h"
#include "memory/mapping.h"
#include "node/visit.h"
#include "node/whole.h"
#include "rma/rma.h"
#include "route/route.h"

/* Any layer may be closed already. */
static void close_lower_layers(bool keep_memory)
{
    fs_thread_stop();
    fs_trace_close();
    fs_teams_close();
    fs_contexts_close();
    fs_messages_close();
    fs_liveness_close();
    fs_failures_close();
    fs_adopt_close();
    fs_mapping_clear(keep_memory);
    fs_heap_close(keep_memory);
    fs_whole_close();
    fs_visits_close();
    fs_node_leave();
    fs_topology_close();
    fs_boot_close();
}

static farside_status_t open_upper_layers(const farside_init_options_t *options)
{
    fs_atomic_setup(fs_job.rank, fs_liveness_holder);
    fs_rma_open(options->thread_level == FARSIDE_THREAD_MULTIPLE);
    fs_messages_open();
    farside_status_t status = fs_heap_open();
    if (status == FARSIDE_OK)
        status = fs_teams_open();
    return status == FARSIDE_OK && fs_transport.networked ? fs_thread_start() : status;
}

static farside_status_t open_all(const farside_init_options_t *options)
{
    /* A bad setting is held back until the ranks can agree on it, so that none is left waiting. */
    farside_status_t local = fs_settings_load();
    farside_status_t status = fs_boot_open(options->bootstrap);
    if (status != FARSIDE_OK)
        return status;

    if (local == FARSIDE_OK)
        local = fs_trace_open(fs_job.rank);
    if (local == FARSIDE_OK)
        local = fs_topology_open();
    if (local == FARSIDE_OK)
        local = fs_failures_open();
    if (local == FARSIDE_OK)
        local = fs_liveness_open();
    if (local == FARSIDE_OK)
        local = fs_visits_open();
    status = fs_boot_agree(local);
    if (status == FARSIDE_OK)
        status = fs_node_join();
    if (status == FARSIDE_OK)
        status = fs_contexts_open();
    return status == FARSIDE_OK ? fs_boot_agree(open_upper_layers(options)) : status;
}

farside_status_t fs_layers_open(const farside_init_options_t *options)
{
    const farside_status_t status = open_all(options);
    if (status != FARSIDE_OK)
        close_lower_layers(false);
    return status;
}

void fs_layers_close(bool keep_memory)
{
    fs_thread_stop();
    fs_rma_close(keep_memory);
    if (fs_settings.stats)
        fs_stats_print();
    close_lower_layers(keep_memory);
}

void fs_layers_leave(void)
{
    fs_failures_hush();
    fs_thread_stop();
    fs_trace_close();
    if (fs_tracing() && fs_job.rank == 0)
        fs_trace_join(fs_job.ranks);
    if (fs_settings.stats)
        fs_stats_print();
    fs_boot_disconnect();
}
