/* Learning that messages have run: at one target, or everywhere. */
#include <stdio.h>

#include "am/am.h"
#include "am/dispatch.h"
#include "boot/boot.h"
#include "link/failure.h"
#include "team/team.h"

static bool on_synced(struct fs_link *link, const struct fs_record *record)
{
    struct fs_exchange *exchange = fs_exchange_find(link);
    if (exchange == NULL || exchange->synced == exchange->syncs || record->bytes != 0)
        return false;
    exchange->synced++;
    return true;
}

void fs_quiesce_setup(void)
{
    fs_handle(FS_KIND_SYNCED, on_synced);
}

static void begin_sync(struct fs_exchange *exchange)
{
    if (exchange != NULL && exchange->sent_at_sync != exchange->sent) {
        fs_link_post(exchange->link, FS_KIND_SYNC, 0, 0);
        fs_link_ship(exchange->link);
        exchange->sent_at_sync = exchange->sent;
        exchange->syncs++;
    }
}

struct sync_wait {
    struct fs_wait wait;
    const struct fs_exchange *exchange;
    uint64_t due;
};

static bool is_synced(struct fs_wait *base)
{
    const struct sync_wait *wait = (struct sync_wait *)base;
    return wait->exchange->synced >= wait->due;
}

static void describe_sync(const struct fs_wait *wait, char *text, size_t capacity)
{
    snprintf(text, capacity, "rank %d to run its handlers", wait->awaited);
}

static farside_status_t await_sync(struct fs_exchange *exchange)
{
    if (exchange == NULL)
        return FARSIDE_OK;

    const struct fs_link *link = exchange->link;
    struct sync_wait wait = {{link->context, is_synced, describe_sync, .awaited = link->rank},
                             exchange,
                             exchange->syncs};
    farside_status_t status = fs_wait(&wait.wait);
    if (status == FARSIDE_OK && exchange->refusal != FARSIDE_OK) {
        status = FS_FAIL(exchange->refusal, "%s: rank %d had no memory for a payload", fs_call,
                         link->rank);
        exchange->refusal = FARSIDE_OK;
    }
    return status;
}

static farside_status_t flush_ranks(struct fs_context *context, int first, int end)
{
    farside_status_t status = FARSIDE_OK;
    fs_lock(&context->lock);
    for (int rank = first; rank < end; rank++)
        begin_sync(fs_exchange_find(context->links[rank]));
    for (int rank = first; rank < end && status == FARSIDE_OK; rank++)
        status = await_sync(fs_exchange_find(context->links[rank]));
    fs_unlock(&context->lock);
    return status;
}

farside_status_t farside_am_flush(farside_ctx_t *ctx, int rank)
{
    farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    if (rank < 0 || rank >= fs_job.ranks)
        return FS_FAIL(FARSIDE_ERR_RANK, "%s: there is no rank %d among the job's %d", __func__,
                       rank, fs_job.ranks);
    return flush_ranks(fs_context_of(ctx), rank, rank + 1);
}

farside_status_t farside_am_flush_all(farside_ctx_t *ctx)
{
    farside_status_t status = fs_message_enter(__func__);
    return status == FARSIDE_OK ? flush_ranks(fs_context_of(ctx), 0, fs_job.ranks) : status;
}

/* ---- Quiescence ----------------------------------------------------------------------------- */

static uint64_t count_sent(void)
{
    uint64_t sent = 0;
    for (unsigned i = 0; i < atomic_load(&fs_contexts.count); i++) {
        struct fs_context *context = fs_contexts.at[i];
        fs_lock(&context->lock);
        FS_LIST_EACH (node, &context->all) {
            const struct fs_exchange *exchange =
                fs_exchange_find(FS_CONTAINER_OF(node, struct fs_link, in_all));
            sent += exchange != NULL ? exchange->sent + exchange->sent_by_handlers : 0;
        }
        fs_unlock(&context->lock);
    }
    return sent;
}

bool fs_messages_were_sent(void)
{
    return count_sent() > 0;
}

enum {
    SENT,
    RAN,
    STALLED,
    TALLIES
};

/*
 * A rank runs no handler from its count until the sums are known, so it sends nothing either. Every
 * message that has run was then counted as sent, and equal sums mean that none is on its way.
 */
static farside_status_t count_while_paused(uint64_t *tallies, farside_status_t *stall)
{
    unsigned handler;
    int source;
    fs_lock(&fs_home()->lock);
    fs_dispatcher.paused = true;
    farside_status_t status = fs_dispatch_await_idle();
    tallies[RAN] = fs_dispatcher.ran;
    tallies[STALLED] = status == FARSIDE_OK && fs_dispatch_find_stalled(&handler, &source);
    fs_unlock(&fs_home()->lock);

    if (tallies[STALLED])
        *stall = FS_FAIL(FARSIDE_ERR_STATE,
                         "%s: a message from rank %d needs handler %u, which is not registered",
                         fs_call, source, handler);
    tallies[SENT] = count_sent();
    if (status == FARSIDE_OK)
        status = fs_team_sum(farside_team_world(), tallies, TALLIES);

    fs_lock(&fs_home()->lock);
    fs_dispatcher.paused = false;
    fs_dispatch_rouse();
    fs_unlock(&fs_home()->lock);
    return status;
}

farside_status_t fs_messages_drain(void)
{
    for (;;) {
        while (fs_contexts_poll(NULL))
            continue;

        uint64_t tallies[TALLIES];
        farside_status_t stall = FARSIDE_OK;
        farside_status_t status = count_while_paused(tallies, &stall);
        if (status != FARSIDE_OK || tallies[SENT] == tallies[RAN])
            return status;
        if (tallies[STALLED] > 0)
            return fs_team_concur(farside_team_world(), stall, FS_COLLECTIVE_QUIESCE);
        fs_pause(fs_home());
    }
}

farside_status_t farside_am_quiesce(void)
{
    /* Handlers run during the agreement, so a rank that is still sending gets its credits. */
    farside_status_t status = fs_message_enter(__func__);
    if (status == FARSIDE_OK)
        status = fs_team_concur(farside_team_world(), FARSIDE_OK, FS_COLLECTIVE_QUIESCE);
    return status == FARSIDE_OK ? fs_messages_drain() : status;
}
