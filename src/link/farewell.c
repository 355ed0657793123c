#include "link/farewell.h"

#include <stdio.h>

#include "base/error.h"
#include "boot/boot.h"
#include "link/failure.h"
#include "link/notice.h"
#include "link/wait.h"

/* Guarded by the home context. A farewell speaks for all that remain of its sender's subtree. */
static struct {
    bool *has_come;    /* By rank. */
    bool is_dismissed; /* It stays so, and any farewell that comes later is answered at once. */
} farewells;

farside_status_t fs_farewell_open(void)
{
    farewells.has_come = calloc((size_t)fs_job.ranks, sizeof *farewells.has_come);
    return farewells.has_come != NULL ? FARSIDE_OK : FS_FAIL_MEMORY("the table of ranks");
}

void fs_farewell_close(void)
{
    free(farewells.has_come);
    farewells.has_come = NULL;
    farewells.is_dismissed = false;
}

bool fs_farewell_note(int rank, bool is_dismissal)
{
    if (is_dismissal)
        farewells.is_dismissed = true;
    else if (!farewells.is_dismissed)
        farewells.has_come[rank] = true;
    return !is_dismissal && farewells.is_dismissed;
}

/* ---- The tree ------------------------------------------------------------------------------- */

/* A subtree is the ranks from its root up to here. */
static int end_of_subtree(int root)
{
    return root == 0 ? fs_job.ranks
                     : (int)fs_min((size_t)root + (size_t)(root & -root), (size_t)fs_job.ranks);
}

/* Gives -1 on the lowest rank that remains. */
static int find_parent(void)
{
    for (int rank = fs_job.rank; rank != 0;) {
        rank &= rank - 1;
        if (!fs_has_failed(rank))
            return rank;
    }
    for (int rank = 0; rank < fs_job.rank; rank++) {
        if (!fs_has_failed(rank))
            return rank;
    }
    return -1;
}

/* The first child below `end` whose farewell has not come, or -1. */
static int find_missing_child(int end)
{
    for (int rank = fs_job.rank + 1; rank < end;) {
        if (fs_has_failed(rank))
            rank++;
        else if (farewells.has_come[rank])
            rank = end_of_subtree(rank);
        else
            return rank;
    }
    return -1;
}

/* ---- Waiting -------------------------------------------------------------------------------- */

struct parting {
    struct fs_wait wait;
    unsigned losses; /* Any further one may change the tree. */
};

static bool has_news(struct fs_wait *base)
{
    return farewells.is_dismissed ||
           (base->awaited > fs_job.rank && farewells.has_come[base->awaited]) ||
           atomic_load_explicit(&fs_failures, memory_order_relaxed) !=
               ((struct parting *)base)->losses;
}

static bool is_drained(struct fs_wait *wait)
{
    const struct fs_link *link = wait->context->links[wait->awaited];
    return link == NULL || fs_link_is_drained(link);
}

static void describe(const struct fs_wait *wait, char *text, size_t capacity)
{
    snprintf(text, capacity, "the ranks that remain, with no word yet from rank %d of the job",
             wait->awaited);
}

static void send_unlocked(int rank, enum fs_notice_kind kind)
{
    fs_unlock(&fs_home()->lock);
    fs_notices_spread();
    fs_notice_send(rank, kind, (struct fs_notice){0});
    fs_lock(&fs_home()->lock);
}

/* Ranks that differ on who remains would build different trees, or wait at the usual barrier. */
static bool remains(void)
{
    if (fs_failures_have_secrets())
        fs_failure_report(fs_job.rank, FARSIDE_ERR_TRANSPORT, "it has lost a connection");
    return !fs_has_failed(fs_job.rank);
}

static farside_status_t await_dismissal(void)
{
    farside_status_t status = FARSIDE_OK;
    int told = -1;
    while (status != FARSIDE_ERR_TIMEOUT && !farewells.is_dismissed) {
        const unsigned losses = atomic_load_explicit(&fs_failures, memory_order_relaxed);
        const int parent = find_parent();
        const int child =
            find_missing_child(parent < 0 ? fs_job.ranks : end_of_subtree(fs_job.rank));
        if (!remains())
            break;
        if (parent < 0 && child < 0) {
            farewells.is_dismissed = true;
            break;
        }

        const int awaited = child >= 0 ? child : parent;
        const bool tells = child < 0 && parent != told;
        told = tells ? parent : told;
        send_unlocked(awaited, tells ? FS_NOTICE_FAREWELL : FS_NOTICE_PING);
        status = fs_wait(
            &(struct parting){{fs_home(), has_news, describe, .awaited = awaited}, losses}.wait);
    }
    return status;
}

static farside_status_t dismiss_children(void)
{
    farside_status_t status = FARSIDE_OK;
    for (int rank = fs_job.rank + 1; rank < fs_job.ranks; rank++) {
        if (farewells.has_come[rank])
            send_unlocked(rank, FS_NOTICE_DISMISSAL);
    }
    for (int rank = fs_job.rank + 1; rank < fs_job.ranks && status != FARSIDE_ERR_TIMEOUT; rank++) {
        if (farewells.has_come[rank])
            status = fs_wait(&(struct fs_wait){fs_home(), is_drained, describe, .awaited = rank});
    }
    return status;
}

farside_status_t fs_farewell(void)
{
    const bool muted = fs_error_mute(true);
    fs_lock(&fs_home()->lock);
    farside_status_t status = await_dismissal();
    if (farewells.is_dismissed)
        status = dismiss_children();
    fs_unlock(&fs_home()->lock);
    fs_notices_spread();
    fs_error_mute(muted);
    return status == FARSIDE_ERR_TIMEOUT ? FS_FAIL(status, "%s", farside_last_error()) : FARSIDE_OK;
}
