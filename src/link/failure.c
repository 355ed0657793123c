#include "link/failure.h"

#include <stdio.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "boot/boot.h"
#include "link/thread.h"
#include "node/bell.h"

/* It never changes once its status is set, but for `is_news`. */
struct loss {
    farside_status_t status;
    bool is_news;
    char reason[248];
};

atomic_uint fs_failures;

static struct {
    struct fs_lock lock;
    /* By rank, and set aside for when memory has run out. Only a loss writes to its pages. */
    struct loss *losses;
    int *order; /* The lost ranks, as they became known. */
    atomic_uint news;
    atomic_bool hushed;
} failures;

farside_status_t fs_failures_open(void)
{
    failures.losses = calloc((size_t)fs_job.ranks, sizeof *failures.losses);
    failures.order = calloc((size_t)fs_job.ranks, sizeof *failures.order);
    if (failures.losses == NULL || failures.order == NULL)
        return FS_FAIL_MEMORY("the table of ranks");
    return FARSIDE_OK;
}

void fs_failures_close(void)
{
    free(failures.losses);
    free(failures.order);
    failures.losses = NULL;
    failures.order = NULL;
    atomic_store_explicit(&failures.news, 0, memory_order_relaxed);
    atomic_store_explicit(&failures.hushed, false, memory_order_relaxed);
    atomic_store_explicit(&fs_failures, 0, memory_order_relaxed);
}

void fs_failures_hush(void)
{
    atomic_store_explicit(&failures.hushed, true, memory_order_relaxed);
}

bool fs_failures_are_hushed(void)
{
    return atomic_load_explicit(&failures.hushed, memory_order_relaxed);
}

static void record(int rank, farside_status_t status, const char *reason, bool is_news)
{
    /* The counts are seq_cst, so that they change before the bell is read: see bell.h. */
    struct loss *loss = &failures.losses[rank];
    fs_lock(&failures.lock);
    bool first = loss->status == FARSIDE_OK;
    if (first) {
        loss->status = status;
        loss->is_news = is_news;
        snprintf(loss->reason, sizeof loss->reason, "%s", reason);
        atomic_fetch_add_explicit(&failures.news, is_news, memory_order_seq_cst);
        failures.order[atomic_fetch_add_explicit(&fs_failures, 1, memory_order_seq_cst)] = rank;
    }
    fs_unlock(&failures.lock);
    if (!first)
        return;

    struct fs_member *own = fs_node_member(fs_node.own);
    if (rank == fs_job.rank)
        atomic_store_explicit(&own->withdrawn, status, memory_order_seq_cst);
    fs_log(fs_failures_are_hushed() ? FS_LOG_DEBUG : FS_LOG_INFO, "lost rank %d: %s", rank, reason);
    fs_bell_ring(own);
    if (is_news)
        fs_thread_wake();
}

void fs_failure_report(int rank, farside_status_t status, const char *reason)
{
    /* Otherwise the peer, which sees nothing wrong, would wait for ever for what was dropped. */
    if (status != FARSIDE_ERR_PEER_FAILED && status != FARSIDE_ERR_TRANSPORT &&
        status != FARSIDE_ERR_UNREACHABLE)
        rank = fs_job.rank;
    record(rank, status, reason, status == FARSIDE_ERR_PEER_FAILED || rank == fs_job.rank);
}

void fs_failure_learn(int rank, farside_status_t status, const char *reason)
{
    record(rank, status, reason, false);
}

int fs_failure_take_news(void)
{
    if (atomic_load_explicit(&failures.news, memory_order_seq_cst) == 0 || fs_failures_are_hushed())
        return -1;

    int rank = -1;
    fs_lock(&failures.lock);
    for (unsigned i = 0; i < atomic_load_explicit(&fs_failures, memory_order_relaxed) && rank < 0;
         i++) {
        if (failures.losses[failures.order[i]].is_news) {
            rank = failures.order[i];
            failures.losses[rank].is_news = false;
            atomic_fetch_sub_explicit(&failures.news, 1, memory_order_relaxed);
        }
    }
    fs_unlock(&failures.lock);
    return rank;
}

farside_status_t fs_rank_fate(int rank)
{
    fs_lock(&failures.lock);
    farside_status_t status = failures.losses[rank].status;
    fs_unlock(&failures.lock);
    return status;
}

static const char *verdict_for(farside_status_t status)
{
    switch (status) {
    case FARSIDE_ERR_PEER_FAILED:
        return "has died";
    case FARSIDE_ERR_TRANSPORT:
    case FARSIDE_ERR_UNREACHABLE:
        return "cannot be reached";
    default:
        return "has withdrawn";
    }
}

farside_status_t fs_rank_check(int rank)
{
    farside_status_t status = fs_rank_fate(rank);
    if (status == FARSIDE_OK)
        return status;
    return FS_FAIL(status, "rank %d of the job %s: %s", rank, verdict_for(status),
                   failures.losses[rank].reason);
}

farside_status_t fs_link_check(int rank)
{
    if (FS_LIKELY(atomic_load_explicit(&fs_failures, memory_order_relaxed) == 0))
        return FARSIDE_OK;
    farside_status_t status = fs_rank_check(rank);
    return status == FARSIDE_OK ? fs_rank_check(fs_job.rank) : status;
}

int fs_roster_first_loss(const struct fs_roster *roster)
{
    int lost = -1;
    fs_lock(&failures.lock);
    for (unsigned i = 0; i < atomic_load_explicit(&fs_failures, memory_order_relaxed) && lost < 0;
         i++) {
        for (int member = 0; member < roster->count && lost < 0; member++)
            lost = roster->ranks[member] == failures.order[i] ? failures.order[i] : -1;
    }
    fs_unlock(&failures.lock);
    return lost;
}

farside_status_t fs_roster_check_each(const struct fs_roster *roster)
{
    const int lost = fs_roster_first_loss(roster);
    return lost < 0 ? FARSIDE_OK : fs_rank_check(lost);
}
