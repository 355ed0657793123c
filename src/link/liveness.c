#include "link/liveness.h"

#include <stdio.h>

#include "base/log.h"
#include "base/patience.h"
#include "boot/boot.h"
#include "link/failure.h"
#include "link/thread.h"
#include "link/wait.h"
#include "node/bell.h"

/*
 * How many of the next ranks a check covers. The progress thread checks for as long as the job
 * runs, so it does the least. A caller covers for ranks that are stopped or have no such thread.
 */
#define THREAD_REACH 1
#define CALLER_REACH 8

static bool *has_left; /* By rank: its farewell has come. Guarded by the home context. */

/* ---- Notices -------------------------------------------------------------------------------- */

static bool on_notice(struct fs_link *link, const struct fs_record *record)
{
    struct fs_notice notice;
    if (link->context != fs_home() || !fs_record_read(record, &notice, sizeof notice))
        return false;

    char reason[64];
    switch (record->id) {
    case FS_NOTICE_PING:
        link->context->traffic--;
        return true;
    case FS_NOTICE_LOSS:
        if (notice.rank >= (uint32_t)fs_job.ranks || notice.status == FARSIDE_OK ||
            notice.status > FARSIDE_ERR_TIMEOUT)
            return false;
        if (notice.rank == (uint32_t)link->rank)
            snprintf(reason, sizeof reason, "it reported %s", farside_status_name(notice.status));
        else
            snprintf(reason, sizeof reason, "rank %d saw it die", link->rank);
        fs_failure_learn((int)notice.rank, (farside_status_t)notice.status, reason);
        return true;
    case FS_NOTICE_FAREWELL:
        has_left[link->rank] = true;
        return true;
    default:
        return false;
    }
}

farside_status_t fs_liveness_open(void)
{
    fs_handle(FS_KIND_NOTICE, on_notice);
    has_left = calloc((size_t)fs_job.ranks, sizeof *has_left);
    return has_left != NULL ? FARSIDE_OK : FS_FAIL_MEMORY("the table of ranks");
}

void fs_liveness_close(void)
{
    free(has_left);
    has_left = NULL;
}

static void post_notice(struct fs_link *link, enum fs_notice_kind kind, struct fs_notice notice)
{
    /* A link that is blocked shows a reset just as well, and would only pile up pings. */
    if (kind == FS_NOTICE_PING && !fs_link_is_drained(link))
        return;

    /* Its peer is not lost, so it has failed by dropping records, and may still carry this one. */
    fs_link_ship(link);
    bool failed = link->failed;
    if (failed && kind != FS_NOTICE_LOSS)
        return;
    link->failed = false;
    void *body = failed ? fs_link_take(link, FS_KIND_NOTICE, kind, sizeof notice)
                        : fs_link_post(link, FS_KIND_NOTICE, kind, sizeof notice);
    if (body != NULL)
        memcpy(body, &notice, sizeof notice);
    fs_link_ship(link);
    link->failed |= failed;
}

/* It leaves farside_last_error() as it is, since its caller may be about to return an error. */
static void send_notice(int rank, enum fs_notice_kind kind, struct fs_notice notice)
{
    FS_ASSERT_UNLOCKED();
    if (rank == fs_job.rank || fs_has_failed(rank))
        return;

    char before[FS_ERROR_LENGTH];
    snprintf(before, sizeof before, "%s", farside_last_error());
    bool muted = fs_error_mute(true);
    struct fs_context *home = fs_home();
    struct fs_link *link;

    fs_lock(&home->lock);
    /* Whoever pings is polling, so the progress thread need not tick for the batch. */
    home->polling = kind == FS_NOTICE_PING;
    farside_status_t status = fs_link_to(home, rank, &link);
    if (status == FARSIDE_OK)
        post_notice(link, kind, notice);
    else if (kind != FS_NOTICE_PING || status != FARSIDE_ERR_NO_MEMORY)
        fs_failure_report(rank, status, farside_last_error());
    home->polling = false;
    fs_unlock(&home->lock);

    if (strcmp(before, farside_last_error()) != 0)
        fs_error_record("%s", before);
    fs_error_mute(muted);
}

static void tell_all(int lost)
{
    struct fs_notice notice = {(uint32_t)lost, fs_rank_fate(lost)};
    for (int rank = 0; rank < fs_job.ranks; rank++)
        send_notice(rank, FS_NOTICE_LOSS, notice);
}

void fs_liveness_spread_news(void)
{
    for (int lost; (lost = fs_failure_take_news()) >= 0;)
        tell_all(lost);
}

/* ---- Looking -------------------------------------------------------------------------------- */

static void look_at_neighbour(int rank)
{
    const struct fs_member *member = fs_node_member(fs_node.member_of[rank]);
    farside_status_t status =
        (farside_status_t)atomic_load_explicit(&member->withdrawn, memory_order_relaxed);
    char reason[64];
    if (status != FARSIDE_OK) {
        snprintf(reason, sizeof reason, "it reported %s", farside_status_name(status));
        fs_failure_learn(rank, status, reason);
    } else if (fs_node_member_is_gone(member)) {
        fs_failure_report(rank, FARSIDE_ERR_PEER_FAILED, "its process has exited");
    }
}

static bool is_linked(int rank)
{
    fs_lock(&fs_home()->lock);
    bool linked = fs_home()->links[rank] != NULL;
    fs_unlock(&fs_home()->lock);
    return linked;
}

/* A connection that exists outlasts a short outage, and a new one may not, so few are made. */
static void check_next(int reach, int neighbours)
{
    int may_connect = fs_thread_is_running() ? THREAD_REACH : reach;
    for (int step = 1; step < fs_job.ranks && (reach > 0 || neighbours > 0); step++) {
        int rank = (int)(((int64_t)fs_job.rank + step) % fs_job.ranks);
        if (fs_has_failed(rank))
            continue;
        if (fs_node_has(rank) && neighbours-- > 0)
            look_at_neighbour(rank);
        if (reach > 0 && !fs_node_has(rank) && (may_connect > 0 || is_linked(rank)))
            send_notice(rank, FS_NOTICE_PING, (struct fs_notice){0});
        reach--;
        may_connect--;
    }
    fs_liveness_spread_news();
}

void fs_liveness_check(int awaited)
{
    if (awaited >= 0 && !fs_node_has(awaited))
        send_notice(awaited, FS_NOTICE_PING, (struct fs_notice){0});
    check_next(CALLER_REACH, fs_node.members - 1);
}

void fs_liveness_check_if_due(void)
{
    static FS_THREAD_LOCAL uint64_t due;
    const uint64_t now = fs_coarse_ns();
    if (FS_UNLIKELY(now >= due)) {
        /* A thread or a job that is over within a period never checks. */
        if (due != 0 && !fs_on_progress_thread)
            fs_liveness_check(-1);
        else if (due != 0 && !fs_failures_are_hushed())
            check_next(THREAD_REACH, THREAD_REACH);
        due = now + FS_LIVENESS_PERIOD_NS;
    }
    if (FS_UNLIKELY(atomic_load_explicit(&fs_failures, memory_order_relaxed) != 0))
        fs_liveness_spread_news();
}

farside_status_t fs_liveness_holder(int rank, uint64_t waited_ns)
{
    static FS_THREAD_LOCAL uint64_t looked_at;
    static FS_THREAD_LOCAL bool warned;

    if (rank >= fs_job.ranks || !fs_node_has(rank))
        return FS_FAIL(FARSIDE_ERR_STATE, "an accumulate lock has been overwritten");

    const uint64_t now = fs_now_ns();
    if (waited_ns >= FS_LIVENESS_AFTER_NS && now - looked_at >= FS_LIVENESS_AFTER_NS) {
        looked_at = now;
        look_at_neighbour(rank);
    }
    if (fs_has_failed(rank))
        return fs_rank_check(rank);

    warned = warned && waited_ns != 0;
    const enum fs_patience patience = fs_patience_after(waited_ns, &warned);
    if (patience == FS_GIVE_UP)
        return FS_FAIL(FARSIDE_ERR_TIMEOUT,
                       "an accumulate gave up after %.1f s of waiting for its lock, which rank %d "
                       "of the job holds",
                       (double)waited_ns / 1e9, rank);
    if (patience == FS_WARN_NOW)
        fs_log(FS_LOG_WARN,
               "an accumulate has waited %.0f s for its lock, which rank %d of the job holds",
               (double)waited_ns / 1e9, rank);
    return FARSIDE_OK;
}

/* ---- Leaving -------------------------------------------------------------------------------- */

static bool has_parted(struct fs_wait *wait)
{
    const struct fs_link *link = wait->context->links[wait->awaited];
    return has_left[wait->awaited] && (link == NULL || fs_link_is_drained(link));
}

static void describe_parting(const struct fs_wait *wait, char *text, size_t capacity)
{
    snprintf(text, capacity, "the ranks that remain, with no word yet from rank %d of the job",
             wait->awaited);
}

static bool knows_of_a_death(void)
{
    for (int rank = 0; rank < fs_job.ranks; rank++) {
        const farside_status_t fate = fs_rank_fate(rank);
        if (fate != FARSIDE_OK && fate != FARSIDE_ERR_TRANSPORT && fate != FARSIDE_ERR_UNREACHABLE)
            return true;
    }
    return false;
}

farside_status_t fs_liveness_farewell(void)
{
    /* A link that only this rank has seen fail would leave the others at the usual barrier. */
    if (!knows_of_a_death())
        fs_failure_report(fs_job.rank, FARSIDE_ERR_TRANSPORT, "it has lost a connection");
    fs_liveness_spread_news();
    for (int rank = 0; rank < fs_job.ranks; rank++)
        send_notice(rank, FS_NOTICE_FAREWELL, (struct fs_notice){0});

    farside_status_t status = FARSIDE_OK;
    for (int rank = 0; rank < fs_job.ranks && status != FARSIDE_ERR_TIMEOUT; rank++) {
        if (rank == fs_job.rank)
            continue;
        struct fs_wait wait = {fs_home(), has_parted, describe_parting, .awaited = rank};
        bool muted = fs_error_mute(true);
        fs_lock(&fs_home()->lock);
        status = fs_wait(&wait);
        fs_unlock(&fs_home()->lock);
        fs_error_mute(muted);
    }
    return status == FARSIDE_ERR_TIMEOUT ? FS_FAIL(status, "%s", farside_last_error()) : FARSIDE_OK;
}
