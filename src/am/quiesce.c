/* Learning that messages have run: at one target, or everywhere. */
#include <inttypes.h>
#include <stdio.h>

#include "am/am.h"
#include "am/dispatch.h"
#include "am/rendezvous.h"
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

static struct fs_exchange *exchange_at(const struct fs_list *in_all)
{
    return fs_exchange_find(FS_CONTAINER_OF(in_all, struct fs_link, in_all));
}

static void begin_sync(struct fs_exchange *exchange)
{
    if (exchange == NULL || exchange->sent_at_sync == fs_flow_of(exchange, FS_CHANNEL_USER)->sent)
        return;
    fs_link_post(exchange->link, FS_KIND_SYNC, 0, 0);
    fs_link_ship(exchange->link);
    exchange->sent_at_sync = fs_flow_of(exchange, FS_CHANNEL_USER)->sent;
    exchange->syncs++;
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
    if (status != FARSIDE_OK || exchange->lost == FARSIDE_OK)
        return status;

    status = exchange->lost;
    exchange->lost = FARSIDE_OK;
    if (status == FARSIDE_ERR_NO_MEMORY)
        return FS_FAIL(status, "%s: rank %d had no memory for a payload", fs_call, link->rank);
    return FS_FAIL(status,
                   "%s: a long message to rank %d was cancelled when an earlier call failed",
                   fs_call, link->rank);
}

static void recall_freed(struct fs_context *context)
{
    FS_ASSERT_HELD(&context->lock);
    FS_LIST_EACH (node, &context->all) {
        if (exchange_at(node) != NULL)
            fs_rendezvous_recall_freed(exchange_at(node));
    }
}

farside_status_t farside_am_flush(farside_ctx_t *ctx, int rank)
{
    farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    if (rank < 0 || rank >= fs_job.ranks)
        return FS_FAIL(FARSIDE_ERR_RANK, "%s: there is no rank %d among the job's %d", __func__,
                       rank, fs_job.ranks);
    if (fs_check_unheld() != FARSIDE_OK)
        return FARSIDE_ERR_STATE;

    struct fs_context *context = fs_context_of(ctx);
    fs_lock(&context->lock);
    struct fs_exchange *exchange = fs_exchange_find(context->links[rank]);
    begin_sync(exchange);
    status = await_sync(exchange);
    if (status != FARSIDE_OK)
        fs_rendezvous_recall_freed(exchange);
    fs_unlock(&context->lock);
    if (status == FARSIDE_OK)
        FS_TELL_CHECKER(messages_flushed, rank);
    return status;
}

farside_status_t farside_am_flush_all(farside_ctx_t *ctx)
{
    farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK || (status = fs_check_unheld()) != FARSIDE_OK)
        return status;

    /* Links may be added while it waits, but none is removed. */
    struct fs_context *context = fs_context_of(ctx);
    fs_lock(&context->lock);
    FS_LIST_EACH (node, &context->all)
        begin_sync(exchange_at(node));
    FS_LIST_EACH (node, &context->all) {
        status = await_sync(exchange_at(node));
        if (status != FARSIDE_OK) {
            recall_freed(context);
            break;
        }
    }
    fs_unlock(&context->lock);
    for (int rank = 0; fs_checker != NULL && status == FARSIDE_OK && rank < fs_job.ranks; rank++) {
        if (context->links[rank] != NULL)
            fs_checker->messages_flushed(rank);
    }
    return status;
}

/* ---- Quiescence ----------------------------------------------------------------------------- */

static unsigned count_contexts(void)
{
    /* Acquire pairs with the release that publishes each context. */
    return atomic_load_explicit(&fs_contexts.count, memory_order_acquire);
}

static uint64_t count_sent(void)
{
    uint64_t sent = 0;
    for (unsigned i = 0; i < count_contexts(); i++) {
        struct fs_context *context = fs_contexts.at[i];
        fs_lock(&context->lock);
        FS_LIST_EACH (node, &context->all) {
            const struct fs_exchange *exchange = exchange_at(node);
            sent += exchange != NULL ? exchange->flows[0].sent + exchange->flows[1].sent : 0;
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
    THROWN,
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
    tallies[THROWN] = status == FARSIDE_OK ? fs_dispatcher.thrown : 0;
    tallies[STALLED] = status == FARSIDE_OK && fs_dispatch_find_stalled(&handler, &source);
    fs_unlock(&fs_home()->lock);

    if (tallies[STALLED])
        *stall = FS_FAIL(FARSIDE_ERR_STATE,
                         "%s: a message from rank %d needs handler %u, which is not registered",
                         fs_call, source, handler);
    tallies[SENT] = count_sent();
    struct fs_agreement sum = {
        FS_COLLECTIVE_QUIESCE,
        .rider = {tallies, tallies, TALLIES * sizeof *tallies, FARSIDE_OP_SUM, FS_ELEMENT_UINT64}};
    if (status == FARSIDE_OK)
        status = fs_team_agree(farside_team_world(), FARSIDE_OK, &sum);
    else /* The next collective would take the others' counts for messages of its own. */
        farside_team_world()->broken = status;

    fs_lock(&fs_home()->lock);
    if (status == FARSIDE_OK && tallies[SENT] == tallies[RAN])
        fs_dispatcher.thrown = 0;
    fs_dispatcher.paused = false;
    fs_dispatch_rouse();
    fs_unlock(&fs_home()->lock);
    return status;
}

static farside_status_t drain(uint64_t *tallies)
{
    for (;;) {
        while (fs_contexts_poll(NULL))
            continue;

        farside_status_t stall = FARSIDE_OK;
        farside_status_t status = count_while_paused(tallies, &stall);
        if (status != FARSIDE_OK || tallies[SENT] == tallies[RAN])
            return status;
        if (tallies[STALLED] > 0)
            return fs_team_concur(farside_team_world(), stall, FS_COLLECTIVE_QUIESCE);
        fs_pause(fs_home());
    }
}

farside_status_t fs_messages_drain(void)
{
    return drain((uint64_t[TALLIES]){0});
}

farside_status_t fs_report_exceptions(uint64_t count)
{
    if (count == 0)
        return FARSIDE_OK;
    return FS_FAIL(FARSIDE_ERR_STATE,
                   "%s: all messages have run, but an exception has cut %" PRIu64 " of them short",
                   fs_call, count);
}

farside_status_t farside_am_quiesce(void)
{
    farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK)
        return status;

    /* Handlers run during the agreement, so a rank that is still sending gets its credits. */
    uint64_t tallies[TALLIES];
    status = fs_team_concur(farside_team_world(), fs_check_unheld(), FS_COLLECTIVE_QUIESCE);
    if (status == FARSIDE_OK)
        status = drain(tallies);
    if (status == FARSIDE_OK)
        return fs_report_exceptions(tallies[THROWN]);

    /* After a missing handler, or ranks in different calls, the messages can still run. */
    for (unsigned i = 0; farside_team_world()->broken != FARSIDE_OK && i < count_contexts(); i++) {
        fs_lock(&fs_contexts.at[i]->lock);
        recall_freed(fs_contexts.at[i]);
        fs_unlock(&fs_contexts.at[i]->lock);
    }
    return status;
}
