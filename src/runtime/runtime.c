/* Init and finalize: opens the layers from the bottom up, and closes them from the top down. */
#include <stdio.h>

#include "am/am.h"
#include "base/sized.h"
#include "base/trace.h"
#include "boot/boot.h"
#include "boot/topology.h"
#include "link/liveness.h"
#include "link/thread.h"
#include "memory/mapping.h"
#include "node/visit.h"
#include "rma/rma.h"
#include "route/route.h"
#include "runtime/memory.h"

#define TEXT(value) #value
#define VERSION(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

enum phase {
    UNUSED,
    STARTING,
    RUNNING,
    ENDED
};

static atomic_int phase;

/* Acquire pairs with the end of farside_init(), and so with all that it has set up. */
static enum phase current_phase(void)
{
    return (enum phase)atomic_load_explicit(&phase, memory_order_acquire);
}

const char *farside_version(void)
{
    return VERSION(FARSIDE_VERSION_MAJOR, FARSIDE_VERSION_MINOR, FARSIDE_VERSION_PATCH);
}

int farside_rank(void)
{
    return current_phase() == RUNNING ? fs_job.rank : -1;
}

int farside_ranks(void)
{
    return current_phase() == RUNNING ? fs_job.ranks : 0;
}

farside_status_t farside_progress(void)
{
    if (FS_UNLIKELY(current_phase() != RUNNING))
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", __func__);
    if (!fs_in_handler)
        fs_contexts_poll(NULL);
    return FARSIDE_OK;
}

static farside_status_t read_options(const farside_init_options_t *given,
                                     farside_init_options_t *options)
{
    farside_status_t status =
        fs_sized_read("farside_init_options_t", given, sizeof *options, options);
    if (status == FARSIDE_OK && (unsigned)options->thread_level > FARSIDE_THREAD_MULTIPLE)
        return FS_FAIL(FARSIDE_ERR_ARG, "farside_init: %d is not a thread level",
                       (int)options->thread_level);
    return status;
}

/* Any layer may be closed already. */
static void close_layers(void)
{
    fs_thread_stop();
    fs_trace_close();
    fs_teams_close();
    fs_contexts_close();
    fs_messages_close();
    fs_liveness_close();
    fs_failures_close();
    fs_memory_close();
    fs_mapping_clear();
    fs_heap_clear();
    fs_visits_close();
    fs_node_leave();
    fs_topology_close();
    fs_boot_close();
}

static farside_status_t open_upper_layers(const farside_init_options_t *options)
{
    fs_wait_set_idle(options->idle, options->idle_arg);
    fs_atomic_setup(fs_job.rank, fs_liveness_holder);
    fs_rma_open(options->thread_level == FARSIDE_THREAD_MULTIPLE);
    fs_messages_open();
    farside_status_t status = fs_teams_open();
    return status == FARSIDE_OK && fs_transport.networked ? fs_thread_start() : status;
}

static farside_status_t open_layers(const farside_init_options_t *options)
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

farside_status_t farside_init(const farside_init_options_t *options)
{
    farside_init_options_t ours;
    farside_status_t status = read_options(options, &ours);
    if (status != FARSIDE_OK)
        return status;

    int before = UNUSED;
    if (!atomic_compare_exchange_strong_explicit(&phase, &before, STARTING, memory_order_acquire,
                                                 memory_order_acquire))
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: %s", __func__,
                       before == ENDED ? "Farside has been finalized, and cannot start again"
                                       : "Farside is running already");

    fs_call = __func__;
    status = open_layers(&ours);
    if (status != FARSIDE_OK)
        close_layers();
    atomic_store_explicit(&phase, status == FARSIDE_OK ? RUNNING : UNUSED, memory_order_release);
    return status;
}

static void keep_failure(struct fs_error *error, farside_status_t status)
{
    if (status != FARSIDE_OK)
        fs_error_keep(error, status, "%s", farside_last_error());
}

static bool has_losses(void)
{
    return atomic_load_explicit(&fs_failures, memory_order_seq_cst) != 0;
}

/* The ranks that a loss leaves have nothing to report of it here. */
static void keep_unless_lost(struct fs_error *error, farside_status_t status)
{
    if (!has_losses())
        keep_failure(error, status);
}

/* Serves the others until they have all finished. Returns whether all ranks came. */
static bool meet(struct fs_error *error)
{
    fs_rma_drop_epochs(error);
    fs_trace_close();

    struct fs_agreement agreement = {.call = FS_COLLECTIVE_FINALIZE,
                                     .most = fs_messages_were_sent()};
    farside_status_t status = has_losses()
                                  ? FARSIDE_ERR_PEER_FAILED
                                  : fs_team_agree(farside_team_world(), FARSIDE_OK, &agreement);
    if (status == FARSIDE_OK && agreement.most) {
        keep_unless_lost(error, fs_messages_drain());
        status = farside_team_world()->broken;
    }
    const farside_status_t parted =
        status != FARSIDE_OK && has_losses() ? fs_liveness_farewell() : status;
    keep_failure(error, parted);
    /* Ranks that have not come may still be issuing operations. */
    if (status != FARSIDE_OK)
        fs_routes_revoke_from_neighbours();
    fs_failures_hush();
    if (fs_tracing() && fs_job.rank == 0 && parted == FARSIDE_OK)
        fs_trace_join(fs_job.ranks);
    return status == FARSIDE_OK;
}

/* A rank that has seen a death does not come to the launcher's barrier. */
static farside_status_t look_for_losses(void)
{
    fs_liveness_check(-1);
    fs_contexts_poll(NULL);
    return has_losses() ? FARSIDE_ERR_PEER_FAILED : FARSIDE_OK;
}

/* Makes an error that has been logged already the latest. */
static farside_status_t restate(const struct fs_error *error)
{
    if (error->status != FARSIDE_OK)
        fs_error_restore(error->text);
    return error->status;
}

static bool finalize_has_begun;

farside_status_t farside_finalize_begin(void)
{
    if (current_phase() != RUNNING || finalize_has_begun)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: %s", __func__,
                       farside_rank() < 0 ? "Farside is not running" : "it was called already");
    farside_status_t status = fs_enter(__func__);
    if (status != FARSIDE_OK)
        return status;

    struct fs_error error = {FARSIDE_OK, ""};
    bool met = meet(&error);
    finalize_has_begun = true;

    /* The ports stay open for now, so they must be done with the buffers of broken windows. */
    for (struct fs_window *window = NULL; (window = fs_windows_next(window)) != NULL;)
        fs_routes_abandon(window);

    /* No rank leaves this barrier while another might still call its idle function. */
    fs_wait_set_idle(NULL, NULL);
    if (met)
        keep_unless_lost(&error, farside_team_barrier(farside_team_world()));
    return restate(&error);
}

farside_status_t farside_finalize(void)
{
    if (current_phase() != RUNNING)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", __func__);
    farside_status_t status = fs_enter(__func__);
    if (status != FARSIDE_OK)
        return status;

    struct fs_error error = {FARSIDE_OK, ""};
    if (!finalize_has_begun) {
        /* The bootstrap's barrier keeps this rank's connections open until all have met. */
        fs_boot_set_check(look_for_losses);
        if (meet(&error))
            keep_unless_lost(&error, fs_boot_barrier());
    }

    atomic_store_explicit(&phase, ENDED, memory_order_release);
    fs_thread_stop();
    fs_rma_close();
    if (fs_settings.stats)
        fs_stats_print();
    close_layers();
    return restate(&error);
}
