#include "link/failure.h"

#include <stdio.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "boot/boot.h"
#include "link/thread.h"
#include "node/bell.h"

/* Later losses share the last of these reasons. */
#define REASONS 256
#define REASON_BYTES 248

struct loss {
    uint8_t status; /* This and the reason never change once they are set. */
    uint8_t reason;
    uint8_t told; /* The status that other ranks are told of, or FARSIDE_OK if they are not. */
    bool is_news;
    int finder;
};

atomic_uint fs_failures;

/* The tables are set aside for when memory has run out. Only a loss writes to their pages. */
static struct {
    struct fs_lock lock;
    struct loss *losses; /* By rank. */
    int *order;          /* The lost ranks, as they became known. */
    atomic_uint news;
    atomic_bool hushed;
    char reasons[REASONS][REASON_BYTES];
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

void fs_failures_hush(bool on)
{
    atomic_store_explicit(&failures.hushed, on, memory_order_relaxed);
}

bool fs_failures_are_hushed(void)
{
    return atomic_load_explicit(&failures.hushed, memory_order_relaxed);
}

static unsigned count_losses(void)
{
    return atomic_load_explicit(&fs_failures, memory_order_relaxed);
}

/* The counts are seq_cst, so that they change before the bell is read: see bell.h. */
static void add_loss(int rank, farside_status_t status, const char *reason)
{
    const size_t slot = fs_min(count_losses(), REASONS - 1);
    if (count_losses() < REASONS)
        snprintf(failures.reasons[slot], REASON_BYTES, "%s",
                 slot < REASONS - 1 ? reason : "it is one of hundreds that were lost");
    failures.losses[rank] = (struct loss){(uint8_t)status, .reason = (uint8_t)slot};
    failures.order[atomic_fetch_add_explicit(&fs_failures, 1, memory_order_seq_cst)] = rank;
}

static void record(struct fs_notice notice, const char *reason, bool is_public)
{
    const int rank = (int)notice.rank;
    struct loss *loss = &failures.losses[rank];
    fs_lock(&failures.lock);
    const bool is_first = loss->status == FARSIDE_OK;
    if (is_first)
        add_loss(rank, (farside_status_t)notice.status, reason);
    const bool is_news = is_public && loss->told == FARSIDE_OK;
    if (is_news) {
        loss->told = (uint8_t)notice.status;
        loss->finder = (int)notice.finder;
        loss->is_news = true;
        atomic_fetch_add_explicit(&failures.news, 1, memory_order_seq_cst);
    }
    fs_unlock(&failures.lock);

    struct fs_member *own = fs_node_member(fs_node.own);
    if (is_first && rank == fs_job.rank)
        atomic_store_explicit(&own->withdrawn, notice.status, memory_order_seq_cst);
    if (is_first) {
        fs_log(fs_failures_are_hushed() ? FS_LOG_DEBUG : FS_LOG_INFO, "lost rank %d: %s", rank,
               reason);
        fs_bell_ring(own);
    }
    if (is_news)
        fs_thread_wake();
}

void fs_failure_report(int rank, farside_status_t status, const char *reason)
{
    /* Otherwise the peer, which sees nothing wrong, would wait for ever for what was dropped. */
    if (status != FARSIDE_ERR_PEER_FAILED && status != FARSIDE_ERR_TRANSPORT &&
        status != FARSIDE_ERR_UNREACHABLE)
        rank = fs_job.rank;
    record((struct fs_notice){(uint32_t)rank, status, (uint32_t)fs_job.rank, 0}, reason,
           status == FARSIDE_ERR_PEER_FAILED || rank == fs_job.rank);
}

void fs_failure_learn(struct fs_notice notice)
{
    char reason[64];
    if (notice.finder == notice.rank)
        snprintf(reason, sizeof reason, "it reported %s",
                 farside_status_name((farside_status_t)notice.status));
    else
        snprintf(reason, sizeof reason, "rank %u saw it die", notice.finder);
    record(notice, reason, true);
}

bool fs_failure_take_news(struct fs_notice *notice)
{
    if (atomic_load_explicit(&failures.news, memory_order_seq_cst) == 0 || fs_failures_are_hushed())
        return false;

    bool found = false;
    fs_lock(&failures.lock);
    for (unsigned i = 0; i < count_losses() && !found; i++) {
        struct loss *loss = &failures.losses[failures.order[i]];
        found = loss->is_news;
        loss->is_news = false;
        *notice =
            (struct fs_notice){(uint32_t)failures.order[i], loss->told, (uint32_t)loss->finder, 0};
    }
    atomic_fetch_sub_explicit(&failures.news, found, memory_order_relaxed);
    fs_unlock(&failures.lock);
    return found;
}

bool fs_failures_have_secrets(void)
{
    bool found = false;
    fs_lock(&failures.lock);
    for (unsigned i = 0; i < count_losses(); i++)
        found |= failures.losses[failures.order[i]].told == FARSIDE_OK;
    fs_unlock(&failures.lock);
    return found;
}

farside_status_t fs_rank_fate(int rank)
{
    fs_lock(&failures.lock);
    const farside_status_t status = (farside_status_t)failures.losses[rank].status;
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
                   failures.reasons[failures.losses[rank].reason]);
}

farside_status_t fs_link_check(int rank)
{
    if (FS_LIKELY(atomic_load_explicit(&fs_failures, memory_order_relaxed) == 0))
        return FARSIDE_OK;
    farside_status_t status = fs_rank_check(rank);
    return status == FARSIDE_OK ? fs_rank_check(fs_job.rank) : status;
}

static bool is_listed(const struct fs_roster *roster, int rank)
{
    bool found = roster->count == fs_job.ranks;
    for (int member = 0; member < roster->count && !found; member++)
        found = roster->ranks[member] == rank;
    return found;
}

int fs_roster_first_loss(const struct fs_roster *roster)
{
    int lost = -1;
    fs_lock(&failures.lock);
    for (unsigned i = 0; i < count_losses() && lost < 0; i++)
        lost = is_listed(roster, failures.order[i]) ? failures.order[i] : -1;
    fs_unlock(&failures.lock);
    return lost;
}

farside_status_t fs_roster_check_each(const struct fs_roster *roster)
{
    const int lost = fs_roster_first_loss(roster);
    return lost < 0 ? FARSIDE_OK : fs_rank_check(lost);
}
