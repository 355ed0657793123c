/*
 * Init and finalize. They are counted, so that libraries and the application can each make their
 * own: the first init opens the layers, and the last finalize closes them. If that finalize is the
 * last on only some ranks, those keep serving the others until they exit.
 */
#include <unistd.h>

#include "am/am.h"
#include "base/sized.h"
#include "base/trace.h"
#include "boot/boot.h"
#include "global/global.h"
#include "link/farewell.h"
#include "link/liveness.h"
#include "node/share.h"
#include "rma/rma.h"
#include "route/route.h"
#include "runtime/layers.h"

#define TEXT(value) #value
#define VERSION(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

enum phase {
    STOPPED,
    RUNNING,
    LINGERING /* This rank has made its last finalize, and some other has not. */
};

/* The ranks of a finalize keep those bits that they have in common. */
enum {
    ALL_ARE_LAST = 1 << 0,
    NONE_IS_LAST = 1 << 1
};

static atomic_int phase;
static atomic_uint thread_level; /* The highest so far. `phase` publishes it. */
static atomic_flag is_starting = ATOMIC_FLAG_INIT;

/* One thread at a time is in init or finalize, as in any collective of the world team. */
static struct life {
    size_t users;
    size_t unmatched; /* The oldest inits, whose finalize no other rank will come to. */
    bool keeps_memory;
    bool has_lost_bootstrap; /* Whoever gave it may have finalized. */
    bool finalize_has_begun, is_stopping;
    pid_t leaver; /* The process that may exit without another finalize, or 0. */
} life;

/* Acquire pairs with the end of farside_init(), and so with all that it has set up. */
static enum phase current_phase(void)
{
    return (enum phase)atomic_load_explicit(&phase, memory_order_acquire);
}

const char *farside_version(void)
{
    return VERSION(FARSIDE_VERSION_MAJOR, FARSIDE_VERSION_MINOR, FARSIDE_VERSION_PATCH);
}

bool farside_running(farside_thread_level_t *level)
{
    const bool is_running = current_phase() == RUNNING;
    if (is_running && level != NULL)
        *level = (farside_thread_level_t)atomic_load_explicit(&thread_level, memory_order_relaxed);
    return is_running;
}

bool farside_wants_calls(void)
{
    return current_phase() == RUNNING && (fs_settings.stats || fs_tracing() || fs_checker != NULL ||
                                          fs_settings.rma == FS_RMA_AM ||
                                          (!fs_settings.progress_thread && fs_transport.networked));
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
    if (!fs_in_handler && !fs_contexts_poll(NULL)) {
        FS_CHECKER_DO(hide);
        fs_share_help();
        FS_CHECKER_DO(unhide);
    }
    FS_CHECKER_DO(catch_up);
    return FARSIDE_OK;
}

/* ---- Init ----------------------------------------------------------------------------------- */

static farside_status_t read_options(const farside_init_options_t *given,
                                     farside_init_options_t *options)
{
    farside_status_t status =
        fs_sized_read("farside_init_options_t", given, sizeof *options, options);
    if (status != FARSIDE_OK)
        return status;
    if ((unsigned)options->thread_level > FARSIDE_THREAD_MULTIPLE)
        return FS_FAIL(FARSIDE_ERR_ARG, "farside_init: %d is not a thread level",
                       (int)options->thread_level);
    if (options->flags & ~(uint64_t)FARSIDE_INIT_KEEP_MEMORY)
        return FS_FAIL(FARSIDE_ERR_ARG, "farside_init: the flags %#llx have unknown bits",
                       (unsigned long long)options->flags);
    return fs_enter("farside_init");
}

static farside_status_t add_callbacks(const farside_init_options_t *options)
{
    const struct fs_callback idle = {(fs_function *)options->idle, options->idle_arg};
    const struct fs_callback reword = {(fs_function *)options->reword, NULL};
    if (!fs_callbacks_have_room(&fs_idlers, idle) || !fs_callbacks_have_room(&fs_rewriters, reword))
        return FS_FAIL(FARSIDE_ERR_LIMIT,
                       "farside_init: %d different idle or reword functions are in use already",
                       FS_CALLBACKS);
    fs_callbacks_add(&fs_idlers, idle);
    fs_callbacks_add(&fs_rewriters, reword);
    return FARSIDE_OK;
}

static void end_life(void)
{
    fs_callbacks_clear(&fs_idlers);
    fs_callbacks_clear(&fs_rewriters);
    life = (struct life){0};
}

static farside_status_t start(const farside_init_options_t *options)
{
    /* An idle function may make calls that need Farside to be running, so it is added last. */
    farside_init_options_t at_first = *options;
    at_first.idle = NULL;
    farside_status_t status = add_callbacks(&at_first);
    if (status == FARSIDE_OK)
        status = fs_layers_open(options);
    if (status == FARSIDE_OK)
        status = add_callbacks(options);
    if (status != FARSIDE_OK)
        end_life();
    return status;
}

static farside_status_t join(const farside_init_options_t *options)
{
    farside_bootstrap_t bootstrap;
    farside_status_t status =
        fs_sized_read("farside_bootstrap_t", options->bootstrap, sizeof bootstrap, &bootstrap);
    if (status != FARSIDE_OK)
        return status;
    if (life.finalize_has_begun)
        return FS_FAIL(FARSIDE_ERR_STATE, "farside_init: a finalize has begun, and has not ended");
    if (options->bootstrap != NULL &&
        (bootstrap.rank != fs_job.rank || bootstrap.ranks != fs_job.ranks))
        return FS_FAIL(FARSIDE_ERR_STATE,
                       "farside_init: Farside is running already as rank %d of %d, and the "
                       "bootstrap says that this is rank %d of %d",
                       fs_job.rank, fs_job.ranks, bootstrap.rank, bootstrap.ranks);

    status = add_callbacks(options);
    /* At any lower level, no other thread of the application's is inside a call just now. */
    if (status == FARSIDE_OK && options->thread_level == FARSIDE_THREAD_MULTIPLE &&
        !fs_threads_multiple)
        fs_threads_multiple = true;
    return status;
}

farside_status_t farside_init(const farside_init_options_t *options)
{
    farside_init_options_t ours;
    farside_status_t status = read_options(options, &ours);
    if (status != FARSIDE_OK)
        return status;

    if (atomic_flag_test_and_set_explicit(&is_starting, memory_order_acquire))
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: another call is starting Farside", __func__);

    status = current_phase() == STOPPED ? start(&ours) : join(&ours);
    if (status == FARSIDE_OK) {
        if (current_phase() == STOPPED ||
            ours.thread_level > atomic_load_explicit(&thread_level, memory_order_relaxed))
            atomic_store_explicit(&thread_level, ours.thread_level, memory_order_relaxed);
        life.users++;
        life.keeps_memory |= ours.flags & FARSIDE_INIT_KEEP_MEMORY;
        life.leaver = 0;
        atomic_store_explicit(&phase, RUNNING, memory_order_release);
    }
    atomic_flag_clear_explicit(&is_starting, memory_order_release);
    return status;
}

/* ---- Finalize ------------------------------------------------------------------------------- */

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

/*
 * A ping may have begun a connection that nothing waits for. It arrives before the barrier, and has
 * its answer after it. The race checker's last reports reach rank 0 there too.
 */
static farside_status_t settle(void)
{
    struct farside_team *world = farside_team_world();
    fs_liveness_wind_down();
    fs_wait_until_settled(world->roster);
    const farside_status_t status = fs_team_concur(world, FARSIDE_OK, FS_COLLECTIVE_FINALIZE);
    if (status == FARSIDE_OK)
        fs_wait_until_settled(world->roster);
    return status;
}

/* Waits for all ranks, and runs the messages that are on their way. It may clear `is_stopping`. */
static farside_status_t gather(struct fs_error *error)
{
    fs_messages_drop_holds();
    keep_unless_lost(error, fs_global_settle());
    if (life.is_stopping) {
        fs_rma_drop_epochs(error);
        fs_trace_close();
    } else {
        fs_trace_flush();
    }
    if (has_losses())
        return FARSIDE_ERR_PEER_FAILED;

    struct fs_agreement agreement = {FS_COLLECTIVE_FINALIZE, .most = fs_messages_were_sent(),
                                     .common = life.is_stopping ? ALL_ARE_LAST : NONE_IS_LAST};
    const farside_status_t status = fs_team_agree(farside_team_world(), FARSIDE_OK, &agreement);
    if (status != FARSIDE_OK)
        return status;
    life.is_stopping = agreement.common == ALL_ARE_LAST;
    if (agreement.common == 0)
        life.unmatched = life.users - 1;
    if (agreement.most)
        keep_unless_lost(error, fs_messages_drain());
    if (life.is_stopping)
        keep_unless_lost(error, settle());
    return farside_team_world()->broken;
}

/*
 * Stands in for the bootstrap's barrier. A rank that is through may close its connections, which a
 * slower one then takes for a death, and has no reason to report.
 */
static void part(struct fs_error *error)
{
    const bool muted = fs_error_mute(true);
    fs_in_checker = true; /* The checker would go on to ask a rank that may be through. */
    const farside_status_t status = farside_team_barrier(farside_team_world());
    fs_in_checker = false;
    fs_error_mute(muted);
    if (status != FARSIDE_OK && !has_losses())
        keep_failure(error, FS_FAIL(status, "%s", farside_last_error()));
}

/* Serves the others until they have all finished. Returns whether all ranks came. */
static bool meet(struct fs_error *error)
{
    if (life.users == life.unmatched) {
        life.unmatched--;
        return false;
    }

    life.is_stopping = life.users == 1;
    const farside_status_t status = gather(error);
    if (!life.is_stopping) {
        keep_unless_lost(error, status);
        return status == FARSIDE_OK;
    }

    const farside_status_t parted = status != FARSIDE_OK && has_losses() ? fs_farewell() : status;
    keep_failure(error, parted);
    /* Ranks that have not come may still be issuing operations. */
    if (status != FARSIDE_OK)
        fs_routes_revoke_from_neighbours();
    fs_failures_hush(true);
    /* The last notices may be the first packets on their connections. No loss ends this wait. */
    if (status != FARSIDE_OK && has_losses()) {
        fs_liveness_wind_down();
        fs_wait_until_settled(&(struct fs_roster){0});
    }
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

static farside_status_t enter(const char *call)
{
    if (current_phase() != RUNNING)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", call);
    return fs_enter(call);
}

farside_status_t farside_finalize_begin(void)
{
    farside_status_t status = enter(__func__);
    if (status != FARSIDE_OK)
        return status;
    if (life.finalize_has_begun)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: it was called already", __func__);

    struct fs_error error = {FARSIDE_OK, ""};
    const bool met = meet(&error);
    life.finalize_has_begun = true;
    if (life.is_stopping) {
        /* The ports stay open for now, so they must be done with the buffers of broken windows. */
        for (struct fs_window *window = NULL; (window = fs_windows_next(window)) != NULL;)
            fs_routes_abandon(window);
        /* No rank leaves the barrier while another might still call an idle function. */
        fs_callbacks_clear(&fs_idlers);
    }
    if (met)
        part(&error);
    return restate(&error);
}

farside_status_t farside_finalize(void)
{
    const farside_status_t status = enter(__func__);
    if (status != FARSIDE_OK)
        return status;

    struct fs_error error = {FARSIDE_OK, ""};
    if (!life.finalize_has_begun && meet(&error)) {
        /* The bootstrap's barrier keeps this rank's connections open until all have met. */
        fs_boot_set_check(look_for_losses);
        if (life.is_stopping && !life.has_lost_bootstrap && fs_boot_lasts())
            keep_unless_lost(&error, fs_boot_barrier());
        else
            part(&error);
    }

    if (life.is_stopping) {
        atomic_store_explicit(&phase, STOPPED, memory_order_release);
        fs_layers_close(life.keeps_memory);
        end_life();
    } else {
        if (--life.users == 0)
            atomic_store_explicit(&phase, LINGERING, memory_order_release);
        life.has_lost_bootstrap = true;
        life.finalize_has_begun = false;
        life.leaver = getpid();
    }
    return restate(&error);
}

/* ---- Exit ----------------------------------------------------------------------------------- */

farside_status_t farside_finalize_at_exit(void)
{
    const farside_status_t status = enter(__func__);
    if (status == FARSIDE_OK)
        life.leaver = getpid();
    return status;
}

void farside_abort(int status)
{
    if (current_phase() != STOPPED)
        fs_boot_abort(status);
    _exit(status);
}

/*
 * A program that has made two inits and one finalize ends here. Destructors run after the handlers
 * of atexit(), one of which may yet make the last finalize.
 */
static __attribute__((destructor)) void leave_at_exit(void)
{
    if (current_phase() != STOPPED && life.leaver == getpid() && !fs_in_handler)
        fs_layers_leave();
}
