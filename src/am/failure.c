#include "am/failure.h"

#include <stdio.h>

#include "am/receive.h"
#include "base/error.h"
#include "boot/boot.h"
#include "transport/shm/bell.h"

#define SURVEY_NS 500000000

struct loss {
    farside_status_t status;
    bool told; /* Every rank has been told, by this one or another. */
    char reason[256];
};

atomic_uint fs_failures;

static struct {
    struct fs_lock lock;
    struct loss **losses; /* By rank. */
    unsigned untold;
    bool hushed;
    _Atomic uint64_t next_survey;
} failures;

/* Stands in for a loss that there was no memory to describe. */
static struct loss unexplained = {FARSIDE_ERR_NO_MEMORY, true, "out of memory"};

static void record(int rank, farside_status_t status, const char *reason, bool told)
{
    fs_lock(&failures.lock);
    bool first = failures.losses[rank] == NULL;
    bool hushed = failures.hushed;
    if (first) {
        struct loss *loss = malloc(sizeof *loss);
        if (loss != NULL) {
            *loss = (struct loss){status, told || status != FARSIDE_ERR_PEER_FAILED, ""};
            snprintf(loss->reason, sizeof loss->reason, "%s", reason);
            failures.untold += !loss->told;
        }
        failures.losses[rank] = loss != NULL ? loss : &unexplained;
        atomic_fetch_add(&fs_failures, 1);
    }
    fs_unlock(&failures.lock);

    if (first) {
        fs_log(hushed ? FS_LOG_DEBUG : FS_LOG_INFO, "lost rank %d: %s", rank, reason);
        fs_bell_ring(fs_node_member(fs_node.own));
    }
}

void fs_failure_report(int rank, farside_status_t status, const char *reason)
{
    record(rank, status, reason, false);
}

static bool on_ping(struct fs_link *link, const struct fs_record *ping)
{
    (void)link;
    return ping->bytes == 0;
}

static bool on_death(struct fs_link *link, const struct fs_record *death)
{
    if (death->id >= (uint32_t)fs_job.ranks)
        return false;

    char reason[64];
    snprintf(reason, sizeof reason, "rank %d saw it die", link->rank);
    record((int)death->id, FARSIDE_ERR_PEER_FAILED, reason, true);
    return true;
}

farside_status_t fs_failures_open(void)
{
    failures.losses = calloc((size_t)fs_job.ranks, sizeof *failures.losses);
    failures.hushed = false;
    fs_handle(FS_KIND_PING, on_ping);
    fs_handle(FS_KIND_DEATH, on_death);
    return failures.losses != NULL ? FARSIDE_OK : FS_FAIL_MEMORY("the table of ranks");
}

void fs_failures_close(void)
{
    for (int rank = 0; failures.losses != NULL && rank < fs_job.ranks; rank++) {
        if (failures.losses[rank] != &unexplained)
            free(failures.losses[rank]);
    }
    free(failures.losses);
    failures.losses = NULL;
    failures.untold = 0;
    atomic_store(&fs_failures, 0);
}

void fs_failures_hush(void)
{
    fs_lock(&failures.lock);
    failures.hushed = true;
    fs_unlock(&failures.lock);
}

/* A loss never changes, but for `told`. */
static const struct loss *loss_of(int rank)
{
    fs_lock(&failures.lock);
    const struct loss *loss = failures.losses[rank];
    fs_unlock(&failures.lock);
    return loss;
}

bool fs_rank_is_lost(int rank)
{
    return loss_of(rank) != NULL;
}

farside_status_t fs_rank_check(int rank)
{
    const struct loss *loss = loss_of(rank);
    if (loss == NULL)
        return FARSIDE_OK;
    return FS_FAIL(loss->status, "rank %d of the job %s: %s", rank,
                   loss->status == FARSIDE_ERR_PEER_FAILED ? "has died" : "cannot be reached",
                   loss->reason);
}

farside_status_t fs_link_check(int rank)
{
    if (FS_LIKELY(atomic_load(&fs_failures) == 0))
        return FARSIDE_OK;
    farside_status_t status = fs_rank_check(rank);
    return status == FARSIDE_OK ? fs_rank_check(fs_job.rank) : status;
}

static void look_at(int rank)
{
    if (fs_node_has(rank) && rank != fs_job.rank && !fs_has_failed(rank) &&
        fs_bell_is_abandoned(fs_node_member(fs_node.member_of[rank])))
        fs_failure_report(rank, FARSIDE_ERR_PEER_FAILED, "its process has exited");
}

farside_status_t fs_rank_probe(int rank)
{
    if (rank < 0 || rank >= fs_job.ranks)
        return FARSIDE_OK;
    look_at(rank);
    return fs_rank_check(rank);
}

farside_status_t fs_roster_check_each(const struct fs_roster *roster)
{
    farside_status_t status = FARSIDE_OK;
    for (int i = 0; i < roster->count && status == FARSIDE_OK; i++)
        status = fs_rank_check(roster->ranks[i]);
    return status;
}

/* ---- The survey ----------------------------------------------------------------------------- */

/* A link that is blocked shows a reset just as well, and would only pile up pings. */
static void send_notice(int rank, enum fs_kind kind, uint32_t id)
{
    struct fs_link *link;
    if (fs_has_failed(rank))
        return;

    fs_lock(&fs_home()->lock);
    bool muted = fs_error_mute(true);
    farside_status_t status = fs_link_to(fs_home(), rank, &link);
    fs_error_mute(muted);
    if (status != FARSIDE_OK) {
        fs_failure_report(rank, status, farside_last_error());
    } else if (kind != FS_KIND_PING || fs_link_is_drained(link)) {
        fs_link_post(link, kind, id, 0);
        fs_link_ship(link);
    }
    fs_unlock(&fs_home()->lock);
}

/* Returns a dead rank that the others have not been told of, or -1. */
static int take_untold(void)
{
    int dead = -1;
    fs_lock(&failures.lock);
    for (int rank = 0; rank < fs_job.ranks && failures.untold > 0 && dead < 0; rank++) {
        struct loss *loss = failures.losses[rank];
        if (loss != NULL && !loss->told) {
            loss->told = true;
            failures.untold--;
            dead = failures.hushed ? -1 : rank;
        }
    }
    fs_unlock(&failures.lock);
    return dead;
}

void fs_failures_survey(int awaited)
{
    uint64_t now = fs_now_ns();
    uint64_t due = atomic_load(&failures.next_survey);
    if (now >= due &&
        atomic_compare_exchange_strong(&failures.next_survey, &due, now + SURVEY_NS)) {
        for (int rank = 0; rank < fs_job.ranks; rank++)
            look_at(rank);
        /* Only traffic shows that a connection has been reset. */
        if (awaited >= 0 && !fs_node_has(awaited))
            send_notice(awaited, FS_KIND_PING, 0);
    }

    for (int dead; (dead = take_untold()) >= 0;) {
        for (int rank = 0; rank < fs_job.ranks; rank++) {
            if (rank != fs_job.rank)
                send_notice(rank, FS_KIND_DEATH, (uint32_t)dead);
        }
    }
}
