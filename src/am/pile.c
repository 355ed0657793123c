#include "am/pile.h"

#include "am/rendezvous.h"
#include "base/patience.h"
#include "link/failure.h"

/* How far a rank lets its pile outgrow that of a rank which holds it. */
#define STEP_BYTES FS_MIB

struct fs_pile fs_pile;

struct fs_pile_share fs_pile_add(struct fs_exchange *target, size_t bytes)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    FS_ASSERT(fs_in_handler);
    if (target->piled == 0)
        fs_list_append(&fs_pile.targets, &target->in_targets);
    target->piled += bytes;
    fs_pile.running->caused += bytes;
    fs_pile.bytes += bytes;
    fs_pile.overflowed = fs_pile.bytes > FS_PILE_LIMIT;
    return (struct fs_pile_share){fs_pile.running, target, bytes};
}

void fs_pile_remove(struct fs_pile_share *share)
{
    /* Once no context is left, the links are being destroyed, and the cause may be gone. */
    if (share->bytes == 0 || atomic_load_explicit(&fs_contexts.count, memory_order_relaxed) == 0)
        return;

    FS_ASSERT_HELD(&fs_home()->lock);
    fs_pile.bytes -= share->bytes;
    share->cause->caused -= share->bytes;
    share->target->piled -= share->bytes;
    if (share->target->piled == 0)
        fs_list_remove(&share->target->in_targets);
    share->bytes = 0;
}

/* Long payloads are only written off, since a rank that has withdrawn may be reading one. */
static FS_COLD void drop_all_for(struct fs_exchange *target)
{
    struct fs_list *queue = &target->link->queues[FS_CHANNEL_HANDLER];
    for (struct fs_list *node; (node = fs_list_pop(queue)) != NULL;) {
        struct fs_task *task = FS_CONTAINER_OF(node, struct fs_task, node);
        task->release(task);
    }
    FS_LIST_EACH (node, &fs_flow_of(target, FS_CHANNEL_HANDLER)->rendezvous)
        fs_pile_remove(&FS_CONTAINER_OF(node, struct fs_rendezvous, node)->share);
}

void fs_pile_review_targets(void)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    FS_LIST_EACH (node, &fs_pile.targets) {
        struct fs_exchange *target = FS_CONTAINER_OF(node, struct fs_exchange, in_targets);
        if (fs_has_failed(target->link->rank))
            drop_all_for(target);
        else
            fs_pile.handlers_limit = fs_max(fs_pile.handlers_limit, target->peer_hold + STEP_BYTES);
    }
}

/* ---- Holding -------------------------------------------------------------------------------- */

static bool emit_hold(struct fs_task *task, struct fs_link *link)
{
    const struct fs_exchange *source = FS_CONTAINER_OF(task, struct fs_exchange, tell_hold);
    void *body = fs_link_take(link, FS_KIND_HOLDING, 0, sizeof source->own_hold);
    if (body != NULL)
        memcpy(body, &source->own_hold, sizeof source->own_hold);
    return body != NULL;
}

/* A task that is still queued will send the new size, so a source that is stuck costs no memory. */
static void tell_hold(struct fs_exchange *source, size_t bytes)
{
    source->own_hold = bytes;
    source->tell_hold.emit = emit_hold;
    if (fs_list_empty(&source->tell_hold.node))
        fs_link_submit(source->link, FS_CHANNEL_CONTROL, &source->tell_hold);
    fs_link_ship(source->link);
}

static bool on_holding(struct fs_link *link, const struct fs_record *record)
{
    struct fs_exchange *exchange = fs_exchange_find(link);
    return exchange != NULL &&
           fs_record_read(record, &exchange->peer_hold, sizeof exchange->peer_hold);
}

static FS_COLD void warn_of_hold(const struct fs_exchange *source, uint64_t held_ns)
{
    size_t most = 0;
    int slowest = -1;
    FS_LIST_EACH (node, &fs_pile.targets) {
        const struct fs_exchange *target = FS_CONTAINER_OF(node, struct fs_exchange, in_targets);
        slowest = target->piled > most ? target->link->rank : slowest;
        most = fs_max(most, target->piled);
    }
    fs_log(FS_LOG_WARN,
           "messages from rank %d have been held for %.0f s, because rank %d has not taken %zu "
           "bytes that handlers have sent it",
           source->link->rank, (double)held_ns / 1e9, slowest, most);
}

/* No call of this rank's need be waiting, so the hold itself has to say when it has taken long. */
static void time_hold(const struct fs_exchange *source, struct fs_flow *flow)
{
    const uint64_t now = fs_now_ns();
    if (flow->held_since_ns == 0) {
        flow->held_since_ns = now;
        flow->warned = false;
    }
    const uint64_t held_ns = now - flow->held_since_ns;
    if (!flow->warned && fs_patience_after(held_ns, &flow->warned) != FS_KEEP_WAITING) {
        flow->warned = true;
        warn_of_hold(source, held_ns);
    }
}

bool fs_pile_decide(struct fs_exchange *source, enum fs_channel channel)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    struct fs_flow *flow = fs_flow_of(source, channel);
    const bool from_handlers = channel == FS_CHANNEL_HANDLER;
    const size_t limit = from_handlers ? fs_pile.handlers_limit : FS_PILE_LIMIT;
    if (fs_pile.bytes <= limit || flow->caused == 0) {
        flow->held_since_ns = 0;
        if (from_handlers && source->own_hold != 0)
            tell_hold(source, 0);
        return true;
    }

    if (from_handlers && source->own_hold < limit)
        tell_hold(source, fs_pile.bytes);
    time_hold(source, flow);
    return false;
}

void fs_pile_setup(void)
{
    fs_pile = (struct fs_pile){0};
    fs_list_init(&fs_pile.targets);
    fs_handle(FS_KIND_HOLDING, on_holding);
}
