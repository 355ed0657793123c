#include "link/link.h"

#include <stdlib.h>

#include "base/error.h"
#include "boot/boot.h"
#include "link/checker.h"
#include "link/failure.h"
#include "link/loan.h"
#include "link/receive.h"
#include "link/thread.h"

struct fs_link *fs_link_create(struct fs_context *context, int rank, unsigned peer_context)
{
    struct fs_link *link = calloc(1, sizeof *link);
    if (link == NULL)
        return NULL;

    const struct fs_domain *domain = fs_transport.domains[fs_transport.driver_of[rank]];
    const struct fs_capabilities *can = &domain->capabilities;
    size_t max_packet = fs_min(can->max_packet, FS_PACKET_MAX) / 8 * 8;
    link->context = context;
    link->driver = domain->driver;
    link->has_cheap_packets = fs_transport.driver_of[rank] == FS_DRIVER_SHM;
    link->max_body = max_packet - sizeof(struct fs_packet_header) - fs_record_room(0);
    if (can->max_tail > max_packet && fs_may_lend())
        link->max_tail = fs_min(can->max_tail, FS_BODY_LIMIT / 2);
    link->rank = rank;
    link->peer_context = peer_context;
    link->sent = FS_COUNTER_START;
    link->received = FS_COUNTER_START;
    for (enum fs_channel channel = FS_CHANNEL_CONTROL; channel < FS_CHANNELS; channel++) {
        link->credits[channel] = fs_credit_window(channel);
        fs_list_init(&link->queues[channel]);
    }
    fs_list_init(&link->loans);
    fs_list_init(&link->in_open);
    fs_list_init(&link->in_backlog);
    fs_list_append(&context->all, &link->in_all);
    return link;
}

static void finish(struct fs_task *task)
{
    fs_list_remove(&task->node);
    if (task->release != NULL)
        task->release(task);
}

void fs_link_destroy(struct fs_link *link)
{
    fs_loans_fail(link);
    for (enum fs_channel channel = FS_CHANNEL_CONTROL; channel < FS_CHANNELS; channel++) {
        FS_LIST_EACH (node, &link->queues[channel])
            finish(FS_CONTAINER_OF(node, struct fs_task, node));
    }
    for (enum fs_attachment_slot slot = FS_ATTACH_PIPE; slot < FS_ATTACHMENTS; slot++) {
        if (link->attachments[slot] != NULL)
            link->attachments[slot]->destroy(link->attachments[slot]);
    }
    fs_early_packets_free(link);
    fs_list_remove(&link->in_all);
    free(link);
}

farside_status_t fs_link_open(struct fs_context *context, int rank, struct fs_link **opened)
{
    struct fs_port *port = context->ports[fs_transport.driver_of[rank]];
    struct fs_link *link = fs_link_create(context, rank, 0);
    if (link == NULL)
        return FS_FAIL_MEMORY("a link");

    farside_status_t status =
        context->index == 0 || port->address_bytes <= link->max_body
            ? fs_transport_connect(fs_transport.driver_of[rank], port, rank, link, &link->endpoint)
            : FS_FAIL(FARSIDE_ERR_LIMIT, "a context's address of %zu bytes does not fit a packet",
                      port->address_bytes);
    if (status != FARSIDE_OK) {
        fs_link_destroy(link);
        return status;
    }
    /* Peers know the addresses of home contexts alone. */
    if (context->index != 0)
        memcpy(fs_link_post(link, FS_KIND_HELLO, 0, port->address_bytes), port->address,
               port->address_bytes);
    context->links[rank] = link;
    *opened = link;
    return FARSIDE_OK;
}

farside_status_t fs_link_to_waiter(struct fs_context *context, int rank, struct fs_link **link)
{
    farside_status_t status = fs_link_to(context, rank, link);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        fs_failure_report(rank, status, farside_last_error());
    return status;
}

farside_status_t fs_link_detour(struct fs_link *link, enum fs_driver_id id,
                                struct fs_endpoint **endpoint)
{
    FS_ASSERT_HELD(&link->context->lock);
    const farside_status_t status = link->detours[id] == NULL
                                        ? fs_transport_connect(id, link->context->ports[id],
                                                               link->rank, link, &link->detours[id])
                                        : FARSIDE_OK;
    *endpoint = link->detours[id];
    return status;
}

void fs_link_fail(struct fs_link *link, farside_status_t status, const char *reason)
{
    link->failed = true;
    fs_failure_report(link->rank, status, reason);
}

bool fs_link_is_cut_off(const struct fs_link *link)
{
    return link->failed || fs_has_failed(link->rank);
}

bool fs_link_has_run_dry(struct fs_link *link)
{
    if (link->cut_off_ns == 0 && fs_link_is_cut_off(link))
        link->cut_off_ns = fs_now_ns();
    return link->cut_off_ns != 0 && fs_now_ns() >= link->cut_off_ns + FS_DRAIN_NS;
}

farside_status_t fs_link_blame(struct fs_link *link, farside_status_t status)
{
    if (FS_LIKELY(status != FARSIDE_ERR_PEER_FAILED))
        return status;
    fs_link_fail(link, status, farside_last_error());
    return fs_rank_check(link->rank);
}

void *fs_link_attach(struct fs_link *link, enum fs_attachment_slot slot, size_t bytes,
                     void (*destroy)(struct fs_attachment *attachment))
{
    struct fs_attachment *attachment = calloc(1, bytes);
    if (attachment == NULL)
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for a link");
    else
        attachment->destroy = destroy;
    link->attachments[slot] = attachment;
    return attachment;
}

/* ---- Batches -------------------------------------------------------------------------------- */

static void send_batch(struct fs_link *link, const void *tail, size_t tail_bytes,
                       struct fs_completion *completion)
{
    struct fs_context *context = link->context;
    FS_ASSERT_HELD(&context->lock);
    struct fs_packet_header header = {(fs_transport.key & ~FS_CONTEXT_MASK) | context->index,
                                      (uint32_t)fs_job.rank, link->sent++};
    size_t bytes = (size_t)(link->cursor - link->batch);
    memcpy(link->batch, &header, sizeof header);
    link->batch = link->cursor = link->end = link->run_end = NULL;
    fs_list_remove(&link->in_open);

    farside_status_t status = FARSIDE_ERR_PEER_FAILED;
    if (FS_LIKELY(!link->failed)) {
        FS_CHECKER_DO(hide);
        status = link->driver->send(link->endpoint, bytes, tail, tail_bytes, completion);
        FS_CHECKER_DO(unhide);
        context->sent++;
        if (FS_UNLIKELY(status != FARSIDE_OK))
            fs_link_fail(link, status, farside_last_error());
    }
    if (FS_UNLIKELY(status != FARSIDE_OK) && completion != NULL)
        completion->done(completion, status);
}

void fs_link_ship(struct fs_link *link)
{
    if (link->batch != NULL)
        send_batch(link, NULL, 0, NULL);
}

bool fs_link_refill(struct fs_link *link, enum fs_channel channel, size_t room)
{
    struct fs_context *context = link->context;
    fs_link_ship(link);

    size_t capacity = FS_PACKET_MAX;
    char *batch = context->discard;
    if (FS_LIKELY(!link->failed)) {
        if (channel != FS_CHANNEL_RMA && room <= FS_MOST_CLAIMING_BYTES)
            fs_link_claim_line(link);
        batch =
            link->driver->lend(link->endpoint, sizeof(struct fs_packet_header) + room, &capacity);
    }
    if (batch == NULL)
        return false;

    link->batch = batch;
    link->cursor = batch + sizeof(struct fs_packet_header);
    link->end = batch + capacity;
    fs_list_append(&context->open, &link->in_open);
    if (!context->polling)
        fs_thread_time_batch(context);
    return true;
}

/* A batch is aligned, and so are the headers in it. */
static struct fs_record_header *header_of(void *body)
{
    return (struct fs_record_header *)body - 1;
}

void fs_link_ship_with_tail(struct fs_link *link, void *body, const void *tail, size_t tail_bytes,
                            struct fs_completion *completion)
{
    FS_ASSERT(tail_bytes <= link->max_tail);
    const enum fs_channel channel = fs_channel_of(header_of(body)->kind_and_bytes & 0xff);
    header_of(body)->kind_and_bytes += (uint32_t)tail_bytes << 8;
    if (channel != FS_CHANNEL_CONTROL)
        link->credits[channel] -= (int64_t)fs_align_up(tail_bytes, 8);
    send_batch(link, tail, tail_bytes, completion);
}

/* ---- Tasks ---------------------------------------------------------------------------------- */

void fs_link_enqueue(struct fs_link *link, enum fs_channel channel, struct fs_task *task)
{
    struct fs_context *context = link->context;
    FS_ASSERT_HELD(&context->lock);
    fs_list_append(&link->queues[channel], &task->node);
    if (fs_list_empty(&link->in_backlog))
        fs_list_append(&context->backlog, &link->in_backlog);
    if (!context->polling)
        fs_thread_time_batch(context);
}

bool fs_link_submit(struct fs_link *link, enum fs_channel channel, struct fs_task *task)
{
    fs_list_init(&task->node);
    if (fs_list_empty(&link->queues[channel]) && task->emit(task, link)) {
        finish(task);
        return true;
    }
    fs_link_enqueue(link, channel, task);
    return false;
}

bool fs_link_pump(struct fs_link *link)
{
    const uint32_t sent = link->sent;
    const char *cursor = link->cursor;
    bool finished = false;
    bool waiting = false;
    for (enum fs_channel channel = FS_CHANNEL_CONTROL; channel < FS_CHANNELS; channel++) {
        struct fs_list *queue = &link->queues[channel];
        if (FS_UNLIKELY(link->failed))
            link->credits[channel] = fs_credit_window(channel);
        FS_LIST_EACH (node, queue) {
            struct fs_task *task = FS_CONTAINER_OF(node, struct fs_task, node);
            if (!task->emit(task, link))
                break;
            finish(task);
            finished = true;
        }
    }
    for (enum fs_channel channel = FS_CHANNEL_CONTROL; channel < FS_CHANNELS; channel++)
        waiting |= !fs_list_empty(&link->queues[channel]);
    if (!waiting)
        fs_list_remove(&link->in_backlog);
    return finished || link->sent != sent || link->cursor != cursor;
}

struct deferred {
    struct fs_task task;
    enum fs_kind kind;
    uint32_t id;
    size_t bytes;
    char body[];
};

static bool emit_deferred(struct fs_task *task, struct fs_link *link)
{
    const struct deferred *record = (struct deferred *)task;
    void *body = fs_link_take(link, record->kind, record->id, record->bytes);
    if (body != NULL)
        memcpy(body, record->body, record->bytes);
    return body != NULL;
}

static void free_deferred(struct fs_task *task)
{
    free(task);
}

void *fs_link_defer(struct fs_link *link, enum fs_kind kind, uint32_t id, size_t bytes,
                    struct fs_task *before)
{
    struct deferred *record = malloc(sizeof *record + bytes);
    if (record == NULL) {
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for a message");
        return link->context->discard;
    }
    *record = (struct deferred){{.emit = emit_deferred, .release = free_deferred}, kind, id, bytes};
    if (before != NULL)
        fs_list_append(&before->node, &record->task.node);
    else
        fs_link_enqueue(link, fs_channel_of(kind), &record->task);
    return record->body;
}

void fs_link_trim(struct fs_link *link, void *body, size_t bytes)
{
    struct fs_list *queue = &link->queues[FS_CHANNEL_CONTROL];
    if (body == link->context->discard)
        return;

    if (fs_list_empty(queue)) {
        struct fs_record_header *header = header_of(body);
        header->kind_and_bytes = (uint32_t)bytes << 8 | (header->kind_and_bytes & 0xff);
        link->cursor = (char *)header + (bytes > 0 ? fs_record_room(bytes) : 0);
    } else if (bytes > 0) {
        FS_CONTAINER_OF(body, struct deferred, body)->bytes = bytes;
    } else {
        finish(&FS_CONTAINER_OF(body, struct deferred, body)->task);
    }
}

bool fs_link_is_drained(const struct fs_link *link)
{
    return link->failed || link->endpoint == NULL || fs_has_failed(link->rank) ||
           (link->batch == NULL && fs_list_empty(&link->queues[FS_CHANNEL_CONTROL]) &&
            fs_list_empty(&link->queues[FS_CHANNEL_RMA]) && link->endpoint->unsent == 0);
}
