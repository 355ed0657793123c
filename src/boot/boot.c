/* Picks the job's source, and builds agreement on top of it. The two simple sources are here. */
#include "boot/boot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/patience.h"
#include "base/sized.h"
#include "boot/source.h"

struct fs_job fs_job;

static const struct fs_source *source;
static farside_bootstrap_t caller;
static farside_status_t (*check)(void);

/*
 * Room for a message from every rank, set aside so that ranks can still agree once memory has run
 * out. Only a failure touches more than its first few pages.
 */
static void *gathered;

/* Serves most jobs, since a rank that could not allocate that room could not say so either. */
static _Alignas(int) char reserve[4096 * FS_ERROR_LENGTH];

static farside_status_t check_caller(const char *function, int result)
{
    if (result != 0)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "the bootstrap's %s returned %d", function, result);
    return FARSIDE_OK;
}

static farside_status_t caller_barrier(void)
{
    return check_caller("barrier", caller.barrier(caller.arg));
}

static farside_status_t caller_allgather(const void *mine, size_t bytes, void *all)
{
    return check_caller("allgather", caller.allgather(caller.arg, mine, bytes, all));
}

static const struct fs_source caller_source = {"caller", caller_barrier, caller_allgather, NULL};
static const struct fs_source singleton_source = {"singleton", NULL, NULL, NULL};

static farside_status_t open_caller(const farside_bootstrap_t *bootstrap, struct fs_job *job)
{
    farside_status_t status =
        fs_sized_read("farside_bootstrap_t", bootstrap, sizeof caller, &caller);
    if (status != FARSIDE_OK)
        return status;
    if (caller.rank < 0 || caller.rank >= caller.ranks)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "the bootstrap says that this is rank %d of %d",
                       caller.rank, caller.ranks);
    if (caller.allgather == NULL || caller.barrier == NULL)
        return FS_FAIL(FARSIDE_ERR_LAUNCH, "the bootstrap's %s is null",
                       caller.allgather == NULL ? "allgather" : "barrier");

    job->rank = caller.rank;
    job->ranks = caller.ranks;
    return FARSIDE_OK;
}

/* Ranks that are out of order would later show only as messages that reach the wrong process. */
static farside_status_t check_caller_order(void)
{
    int *claims = gathered;
    memset(claims, 0xff, (size_t)fs_job.ranks * sizeof *claims);
    farside_status_t status = fs_boot_allgather(&fs_job.rank, sizeof fs_job.rank, claims);
    for (int rank = 0; rank < fs_job.ranks && status == FARSIDE_OK; rank++) {
        if (claims[rank] != rank)
            status = FS_FAIL(FARSIDE_ERR_LAUNCH,
                             "the bootstrap's allgather is not in rank order: place %d of %d holds "
                             "the data of rank %d",
                             rank, fs_job.ranks, claims[rank]);
    }
    return status;
}

farside_status_t fs_boot_open(const farside_bootstrap_t *bootstrap)
{
    struct fs_job job = {.rank = 0, .ranks = 1};
    farside_status_t status;
    if (bootstrap != NULL) {
        source = &caller_source;
        status = open_caller(bootstrap, &job);
    } else if (fs_launcher_has_pmi()) {
        source = &fs_pmi_source;
        status = fs_pmi_open(&job);
    } else if (fs_launcher_has_pmix()) {
        source = &fs_pmix_source;
        status = fs_pmix_open(&job);
    } else {
        source = &singleton_source;
        status = fs_launcher_check_alone();
    }
    if (status != FARSIDE_OK) {
        source = NULL;
        return status;
    }

    job.source = source->name;
    fs_job = job;
    fs_log_set_rank(job.rank);

    gathered = (size_t)job.ranks <= sizeof reserve / FS_ERROR_LENGTH
                   ? reserve
                   : calloc((size_t)job.ranks, FS_ERROR_LENGTH);
    if (gathered == NULL)
        status = FS_FAIL_MEMORY("the ranks' start-up data");
    else if (source == &caller_source)
        status = check_caller_order();
    if (status != FARSIDE_OK)
        fs_boot_close();
    return status;
}

void fs_boot_disconnect(void)
{
    if (source != NULL && source->close != NULL)
        source->close();
    source = NULL;
}

void fs_boot_close(void)
{
    fs_boot_disconnect();
    check = NULL;
    if (gathered != reserve)
        free(gathered);
    gathered = NULL;
    fs_job = (struct fs_job){0};
}

void fs_boot_set_check(farside_status_t (*function)(void))
{
    check = function;
}

farside_status_t fs_boot_check_wait(uint64_t waited, bool *warned)
{
    const farside_status_t status = check != NULL ? check() : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;

    const enum fs_patience patience = fs_patience_after(waited, warned);
    if (patience == FS_GIVE_UP)
        return FS_FAIL(FARSIDE_ERR_TIMEOUT,
                       "not all %d ranks reached farside_init() or farside_finalize() within "
                       "%g s (FARSIDE_TIMEOUT)",
                       fs_job.ranks, (double)fs_settings.timeout_ns / 1e9);
    if (patience == FS_WARN_NOW)
        fs_log(FS_LOG_WARN,
               "farside_init() or farside_finalize() has waited %.0f s for all %d ranks to meet at "
               "the launcher",
               (double)waited / 1e9, fs_job.ranks);
    return FARSIDE_OK;
}

farside_status_t fs_boot_mismatch(int rank, size_t sent, size_t expected)
{
    return FS_FAIL(FARSIDE_ERR_MISMATCH,
                   "rank %d sent %zu bytes of start-up data, not %zu; do all ranks run the same "
                   "release of Farside?",
                   rank, sent, expected);
}

bool fs_boot_lasts(void)
{
    return source != &fs_pmi_source;
}

farside_status_t fs_boot_barrier(void)
{
    return fs_job.ranks > 1 && source != NULL ? source->barrier() : FARSIDE_OK;
}

farside_status_t fs_boot_allgather(const void *mine, size_t bytes, void *all)
{
    if (bytes == 0)
        return FARSIDE_OK;
    if (fs_job.ranks > 1)
        return source->allgather(mine, bytes, all);
    memmove(all, mine, bytes);
    return FARSIDE_OK;
}

/* Sets `*rank` to the lowest rank that failed, if any did, and `*failure` to its status. */
static farside_status_t find_failure(farside_status_t mine, int *rank, farside_status_t *failure)
{
    farside_status_t *all = gathered;
    farside_status_t status = fs_boot_allgather(&mine, sizeof mine, all);
    for (int i = 0; i < fs_job.ranks && status == FARSIDE_OK; i++) {
        if (all[i] != FARSIDE_OK) {
            *rank = i;
            *failure = all[i];
            break;
        }
    }
    return status;
}

farside_status_t fs_boot_agree(farside_status_t status)
{
    char message[FS_ERROR_LENGTH] = "";
    if (status != FARSIDE_OK)
        snprintf(message, sizeof message, "%s", farside_last_error());

    int rank = -1;
    farside_status_t failure = FARSIDE_OK;
    farside_status_t exchange = find_failure(status, &rank, &failure);
    if (failure != FARSIDE_OK)
        exchange = fs_boot_allgather(message, sizeof message, gathered);

    /* Each rank that failed has logged that already. */
    bool muted = fs_error_mute(true);
    if (status != FARSIDE_OK)
        status = FS_FAIL(status, "%s", message);
    else if (exchange != FARSIDE_OK)
        status = exchange;
    else if (failure != FARSIDE_OK)
        status = FS_FAIL(failure, "rank %d failed: %.*s", rank, FS_ERROR_LENGTH - 1,
                         (const char *)gathered + (size_t)rank * FS_ERROR_LENGTH);
    fs_error_mute(muted);
    return status;
}
