#include "link/liveness.h"

#include "base/error.h"
#include "base/log.h"
#include "base/patience.h"
#include "boot/boot.h"
#include "link/failure.h"
#include "link/notice.h"
#include "link/thread.h"

/*
 * How many of the next ranks a check covers. The progress thread checks for as long as the job
 * runs, so it does the least. A caller covers for ranks that are stopped or have no such thread.
 */
#define THREAD_REACH 1
#define CALLER_REACH 8

/* Until then, some ranks may never open their ports, and that is no loss. */
static atomic_bool has_begun;
static atomic_bool is_winding_down;

void fs_liveness_begin(void)
{
    atomic_store_explicit(&has_begun, true, memory_order_relaxed);
}

void fs_liveness_end(void)
{
    atomic_store_explicit(&has_begun, false, memory_order_relaxed);
    atomic_store_explicit(&is_winding_down, false, memory_order_relaxed);
}

void fs_liveness_wind_down(void)
{
    atomic_store_explicit(&is_winding_down, true, memory_order_relaxed);
}

static bool is_ending(void)
{
    return atomic_load_explicit(&is_winding_down, memory_order_relaxed);
}

static void look_at_neighbour(int rank)
{
    const struct fs_member *member = fs_node_member(fs_node.member_of[rank]);
    farside_status_t status =
        (farside_status_t)atomic_load_explicit(&member->withdrawn, memory_order_relaxed);
    if (status != FARSIDE_OK)
        fs_failure_learn((struct fs_notice){(uint32_t)rank, status, (uint32_t)rank, 0});
    else if (fs_node_member_is_gone(member))
        fs_failure_report(rank, FARSIDE_ERR_PEER_FAILED, "its process has exited");
}

static bool is_linked(int rank)
{
    fs_lock(&fs_home()->lock);
    bool linked = fs_home()->links[rank] != NULL;
    fs_unlock(&fs_home()->lock);
    return linked;
}

static void look_at_next_neighbours(int count)
{
    for (int step = 1; step < fs_node.members && count > 0; step++) {
        const int rank = fs_node.rank_of[(fs_node.own + step) % fs_node.members];
        if (!fs_has_failed(rank)) {
            look_at_neighbour(rank);
            count--;
        }
    }
}

/* A connection that exists outlasts a short outage, and a new one may not, so few are made. */
static void ping_next(int reach)
{
    int may_connect = fs_thread_is_running() ? THREAD_REACH : reach;
    for (int step = 1; step < fs_job.ranks && reach > 0; step++) {
        int rank = (int)(((int64_t)fs_job.rank + step) % fs_job.ranks);
        if (fs_has_failed(rank))
            continue;
        if (!fs_node_has(rank) && (may_connect > 0 || is_linked(rank)))
            fs_notice_send(rank, FS_NOTICE_PING, (struct fs_notice){0});
        reach--;
        may_connect--;
    }
}

static void check_next(int reach, int neighbours)
{
    if (atomic_load_explicit(&has_begun, memory_order_relaxed)) {
        look_at_next_neighbours(neighbours);
        ping_next(reach);
    }
    fs_notices_spread();
}

void fs_liveness_check(int awaited)
{
    if (awaited >= 0 && !fs_node_has(awaited))
        fs_notice_send(awaited, FS_NOTICE_PING, (struct fs_notice){0});
    check_next(awaited >= 0 && is_ending() ? 0 : CALLER_REACH, fs_node.members - 1);
}

void fs_liveness_check_if_due(void)
{
    static FS_THREAD_LOCAL uint64_t due;
    const uint64_t now = fs_coarse_ns();
    if (FS_UNLIKELY(now >= due)) {
        /* A thread or a job that is over within a period never checks. */
        if (due != 0 && !fs_on_progress_thread)
            fs_liveness_check(is_ending() ? fs_job.rank : -1);
        else if (due != 0 && !is_ending() && !fs_failures_are_hushed())
            check_next(THREAD_REACH, THREAD_REACH);
        due = now + FS_LIVENESS_PERIOD_NS;
    }
    if (FS_UNLIKELY(atomic_load_explicit(&fs_failures, memory_order_relaxed) != 0))
        fs_notices_spread();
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
