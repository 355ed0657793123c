/* The life of an operation, from the driver's call to its completion. See port.h. */
#include "transport/module/port.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/*
 * Limits on packets in flight. An endpoint may always have its own few, so stuck peers can slow
 * the others but never stop them. Beyond those it draws on what the port shares. An idle endpoint
 * holds no buffer.
 */
#define OWN_PACKETS 2
#define ENDPOINT_PACKETS 32
#define PORT_PACKETS 128

/* Looking at the lifelines takes a system call, so only one in so many idle polls does. */
#define LIFELINE_POLLS 128

/* How long a library may refuse a peer whose lifeline was refused too, and any other peer. */
#define SUSPECT_NS UINT64_C(3000000000)
#define WARNING_NS UINT64_C(120000000000)

#define REASON_LENGTH 256

/* Buffers */

struct fs_net_buffer *fs_net_buffer_take(struct fs_net_port *port)
{
    struct fs_net_buffer *buffer = port->free_buffers;
    if (FS_LIKELY(buffer != NULL)) {
        port->free_buffers = buffer->next_free;
        port->free_count--;
        return buffer;
    }

    buffer = malloc(sizeof(*buffer) + port->base.domain->capabilities.max_packet);
    if (buffer == NULL)
        return NULL;
    buffer->pin = NULL;
    if (port->backend->pin != NULL && !port->backend->pin(port, buffer)) {
        free(buffer);
        return NULL;
    }
    return buffer;
}

static void destroy_buffer(struct fs_net_port *port, struct fs_net_buffer *buffer)
{
    if (port->backend->unpin != NULL)
        port->backend->unpin(buffer);
    free(buffer);
}

static void return_buffer(struct fs_net_port *port, struct fs_net_buffer *buffer)
{
    if (buffer == NULL)
        return;
    if (port->free_count == PORT_PACKETS) {
        destroy_buffer(port, buffer);
        return;
    }
    buffer->next_free = port->free_buffers;
    port->free_buffers = buffer;
    port->free_count++;
}

/* The end of an operation */

static void free_op(struct fs_net_port *port, struct fs_net_op *op)
{
    if (op->tried && port->backend->release != NULL)
        port->backend->release(op);
    return_buffer(port, op->buffer);
    fs_pool_put(&port->ops, op);
}

static void tell_caller(struct fs_net_port *port, struct fs_net_op *op, farside_status_t status)
{
    if (op->kind == FS_NET_PACKET) {
        op->endpoint->base.unsent--;
        port->unsent--;
    } else if (op->kind == FS_NET_ATOMIC && status == FARSIDE_OK) {
        memcpy(op->data, &op->words.old, op->bytes);
    }
    if (op->completion != NULL)
        op->completion->done(op->completion, status);
}

static void retire(struct fs_net_port *port, struct fs_net_op *op, farside_status_t status)
{
    if (!op->abandoned)
        tell_caller(port, op, status);
    free_op(port, op);
}

static struct fs_net_op *pop_op(struct fs_list *list)
{
    struct fs_list *node = fs_list_pop(list);
    return node == NULL ? NULL : FS_CONTAINER_OF(node, struct fs_net_op, link);
}

void fs_net_wake(struct fs_net_port *port)
{
    port->quiet = false;
    if (port->armed) {
        port->armed = false;
        port->backend->wake(port);
    }
}

void fs_net_finish(struct fs_net_op *op, farside_status_t status)
{
    struct fs_net_port *port = fs_net_port_of(op->endpoint);
    op->status = status;
    fs_list_remove(&op->link);
    fs_list_append(&port->finished, &op->link);
    fs_net_wake(port);
}

/* Failure */

static const char *reason_of(const struct fs_net_endpoint *endpoint)
{
    return endpoint->reason != NULL ? endpoint->reason : "the connection failed";
}

void fs_net_fail(struct fs_net_endpoint *endpoint, farside_status_t status, const char *format, ...)
{
    if (endpoint->status != FARSIDE_OK)
        return;

    char reason[REASON_LENGTH];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    endpoint->status = status;
    endpoint->reason = strdup(reason);

    struct fs_net_port *port = fs_net_port_of(endpoint);
    fs_list_remove(&endpoint->stalled);
    fs_list_append(&port->failed, &endpoint->stalled);
    fs_net_wake(port);
}

/* It is the port's failure. The endpoints stay usable, so that the peers can still be told. */
FS_COLD static void report_hunger(struct fs_net_port *port)
{
    char reason[REASON_LENGTH];
    (void)snprintf(reason, sizeof reason, "out of memory for a send buffer%s",
                   port->backend->pin != NULL ? fs_net_lock_limit() : "");
    port->hunger = FS_NET_STARVED_AND_TOLD;
    port->receiver.failure(port->receiver.arg, NULL, FARSIDE_ERR_NO_MEMORY, reason);
}

static bool check_lifelines(struct fs_net_port *port)
{
    bool ended = false;
    for (struct fs_lifeline *line; (line = fs_lifelines_next_ended(&port->lifelines)) != NULL;) {
        if (line->state == FS_LIFELINE_BROKEN)
            fs_net_fail(FS_CONTAINER_OF(line, struct fs_net_endpoint, lifeline),
                        FARSIDE_ERR_PEER_FAILED, "the connection was reset by the peer");
        ended = true;
    }
    return ended;
}

/* Neither library ever ends an operation that waits for an answer from a dead peer. */
FS_COLD static void report_failure(struct fs_net_port *port, struct fs_net_endpoint *endpoint)
{
    port->receiver.failure(port->receiver.arg, endpoint->owner, endpoint->status,
                           reason_of(endpoint));

    struct fs_net_op *op;
    while ((op = pop_op(&endpoint->started)) != NULL) {
        op->abandoned = true;
        fs_list_append(&port->abandoned, &op->link);
        tell_caller(port, op, endpoint->status);
    }
    while ((op = pop_op(&endpoint->queued)) != NULL)
        retire(port, op, endpoint->status);
}

/* The start of an operation */

/* A refusal may mean a full queue, a peer that is too busy to connect, or one that is gone. */
FS_COLD static void note_refusal(struct fs_net_endpoint *endpoint)
{
    const char *device = endpoint->base.port->domain->capabilities.device;
    uint64_t now = fs_now_ns();
    if (endpoint->refused_since == 0)
        endpoint->refused_since = now;
    uint64_t waited = now - endpoint->refused_since;

    if (!endpoint->reached && endpoint->lifeline.state == FS_LIFELINE_REFUSED &&
        waited > SUSPECT_NS) {
        fs_net_fail(endpoint, FARSIDE_ERR_PEER_FAILED, "the connection on %s was refused", device);
    } else if (waited > WARNING_NS && !endpoint->warned) {
        endpoint->warned = true;
        fs_net_services.log(FS_LOG_WARN,
                            "nothing could be sent to a peer on %s for %u seconds: the peer is "
                            "stopped, or that device does not lead to it",
                            device, (unsigned)(waited / 1000000000));
    }
}

/* Returns false if the backend refused, which leaves the operation in no list. */
static bool try_start(struct fs_net_port *port, struct fs_net_op *op, bool may_retire)
{
    /* Listed first, since a library may finish it before start() returns. */
    fs_list_append(&op->endpoint->started, &op->link);
    enum fs_net_start result = port->backend->start(op);
    op->tried = true;
    if (FS_UNLIKELY(result == FS_NET_REFUSED)) {
        fs_list_remove(&op->link);
        note_refusal(op->endpoint);
        return false;
    }
    op->endpoint->reached = true;
    op->endpoint->refused_since = 0;

    if (result == FS_NET_STARTED) {
        fs_net_wake(port);
        return true;
    }
    fs_list_remove(&op->link);
    if (may_retire)
        retire(port, op, FARSIDE_OK);
    else
        fs_net_finish(op, FARSIDE_OK);
    return true;
}

/* Queues the operation ahead of `place`. */
static void stall(struct fs_net_port *port, struct fs_net_op *op, struct fs_list *place)
{
    struct fs_net_endpoint *endpoint = op->endpoint;
    fs_list_append(place, &op->link);
    if (endpoint->status == FARSIDE_OK && fs_list_empty(&endpoint->stalled))
        fs_list_append(&port->stalled, &endpoint->stalled);
}

void fs_net_requeue(struct fs_net_op *op)
{
    struct fs_net_endpoint *endpoint = op->endpoint;
    if (endpoint->status != FARSIDE_OK) {
        fs_net_finish(op, endpoint->status);
        return;
    }
    fs_list_remove(&op->link);
    stall(fs_net_port_of(endpoint), op, endpoint->queued.next);
}

/* Each stalled endpoint gets one refusal, so one that is stuck holds up no other. */
static bool retry_stalled(struct fs_net_port *port)
{
    bool worked = false;
    FS_LIST_EACH (node, &port->stalled) {
        struct fs_net_endpoint *endpoint = FS_CONTAINER_OF(node, struct fs_net_endpoint, stalled);
        struct fs_net_op *op;
        while ((op = pop_op(&endpoint->queued)) != NULL && try_start(port, op, false))
            worked = true;

        if (op != NULL)
            stall(port, op, endpoint->queued.next);
        else if (endpoint->status == FARSIDE_OK)
            fs_list_remove(node);
    }
    return worked;
}

static farside_status_t submit(struct fs_endpoint *base, const struct fs_net_op *wanted)
{
    struct fs_net_endpoint *endpoint = (struct fs_net_endpoint *)base;
    struct fs_net_port *port = fs_net_port_of(endpoint);
    if (FS_UNLIKELY(endpoint->status != FARSIDE_OK))
        return FS_NET_FAIL(endpoint->status, "%s", reason_of(endpoint));

    struct fs_net_op *op = fs_pool_get(&port->ops);
    if (op == NULL)
        return FS_NET_FAIL_MEMORY("a network operation");
    *op = *wanted;
    op->endpoint = endpoint;
    if (op->kind == FS_NET_PACKET) {
        base->unsent++;
        port->unsent++;
    }

    if (!fs_list_empty(&endpoint->queued) || !try_start(port, op, true)) {
        stall(port, op, &endpoint->queued);
        fs_net_wake(port);
    }
    return FARSIDE_OK;
}

/* The driver's calls */

void *fs_net_lend(struct fs_endpoint *base, size_t least, size_t *capacity)
{
    (void)least;
    struct fs_net_endpoint *endpoint = (struct fs_net_endpoint *)base;
    struct fs_net_port *port = fs_net_port_of(endpoint);

    if (endpoint->lent == NULL) {
        if (base->unsent >= (port->unsent < PORT_PACKETS ? ENDPOINT_PACKETS : OWN_PACKETS))
            return NULL;
        endpoint->lent = fs_net_buffer_take(port);
    }
    if (FS_UNLIKELY(endpoint->lent == NULL)) {
        /* With nothing in flight, no progress would bring a buffer back. */
        if (port->unsent == 0 && port->hunger == FS_NET_FED) {
            port->hunger = FS_NET_STARVED;
            fs_net_wake(port);
        }
        return NULL;
    }
    *capacity = port->base.domain->capabilities.max_packet;
    return endpoint->lent->data;
}

farside_status_t fs_net_send(struct fs_endpoint *base, size_t bytes, const void *tail,
                             size_t tail_bytes, struct fs_completion *completion)
{
    struct fs_net_endpoint *endpoint = (struct fs_net_endpoint *)base;
    struct fs_net_op op = {.kind = FS_NET_PACKET,
                           .buffer = endpoint->lent,
                           .head_bytes = bytes,
                           .data = (void *)tail,
                           .bytes = tail_bytes,
                           .completion = tail_bytes > 0 ? completion : NULL};
    endpoint->lent = NULL;

    farside_status_t status = submit(base, &op);
    if (status != FARSIDE_OK)
        return_buffer(fs_net_port_of(endpoint), op.buffer);
    return status;
}

static farside_status_t transfer(struct fs_endpoint *base, enum fs_net_kind kind,
                                 struct fs_remote remote, void *data, size_t bytes,
                                 struct fs_completion *completion)
{
    struct fs_net_op op = {
        .kind = kind, .remote = remote, .data = data, .bytes = bytes, .completion = completion};
    return submit(base, &op);
}

farside_status_t fs_net_put(struct fs_endpoint *base, struct fs_remote remote, const void *source,
                            size_t bytes, struct fs_completion *completion)
{
    return transfer(base, FS_NET_PUT, remote, (void *)source, bytes, completion);
}

farside_status_t fs_net_get(struct fs_endpoint *base, struct fs_remote remote, void *result,
                            size_t bytes, struct fs_completion *completion)
{
    return transfer(base, FS_NET_GET, remote, result, bytes, completion);
}

static union fs_net_word word_of(uint64_t value, size_t bytes)
{
    if (bytes == sizeof(uint32_t))
        return (union fs_net_word){.narrow = (uint32_t)value};
    return (union fs_net_word){.wide = value};
}

farside_status_t fs_net_atomic(struct fs_endpoint *base, struct fs_remote remote,
                               const struct fs_driver_update *update,
                               struct fs_completion *completion)
{
    struct fs_net_op op = {.kind = FS_NET_ATOMIC,
                           .remote = remote,
                           .data = update->result,
                           .bytes = update->bytes,
                           .atomic = update->op,
                           .words = {.operand = word_of(update->operand, update->bytes),
                                     .expected = word_of(update->expected, update->bytes)},
                           .completion = completion};
    return submit(base, &op);
}

farside_status_t fs_net_flush(struct fs_endpoint *base, struct fs_completion *completion)
{
    return submit(base, &(struct fs_net_op){.kind = FS_NET_FLUSH, .completion = completion});
}

bool fs_net_progress(struct fs_port *base)
{
    struct fs_net_port *port = (struct fs_net_port *)base;

    /* A sleeper is woken after the callbacks, so that their answers don't wait for that. */
    bool armed = port->armed;
    port->armed = false;
    port->quiet = true;

    bool worked = port->backend->poll(port);
    if (!worked && ++port->idle_polls % LIFELINE_POLLS == 0)
        worked = check_lifelines(port);
    if (FS_UNLIKELY(!fs_list_empty(&port->stalled)))
        worked |= retry_stalled(port);
    for (struct fs_list *node; FS_UNLIKELY((node = fs_list_pop(&port->failed)) != NULL);) {
        report_failure(port, FS_CONTAINER_OF(node, struct fs_net_endpoint, stalled));
        worked = true;
    }
    for (struct fs_net_op *op; (op = pop_op(&port->finished)) != NULL;) {
        retire(port, op, op->status);
        worked = true;
    }
    if (FS_UNLIKELY(port->hunger == FS_NET_STARVED)) {
        report_hunger(port);
        worked = true;
    }

    /* This call may have used up the sleeper's event, and left some of its work. */
    port->armed = armed;
    if (worked || !port->quiet)
        fs_net_wake(port);
    return worked;
}

bool fs_net_arm(struct fs_port *base)
{
    struct fs_net_port *port = (struct fs_net_port *)base;

    /* The libraries vouch for their descriptors only after a poll that found nothing. */
    if (!port->quiet || check_lifelines(port) || !port->backend->arm(port))
        return false;
    port->armed = true;
    return true;
}

/* Opening and closing */

void fs_net_port_init(struct fs_net_port *port, struct fs_domain *domain,
                      const struct fs_net_backend *backend, size_t op_size,
                      const struct fs_receiver *receiver)
{
    *port = (struct fs_net_port){.base = {.domain = domain, .wake_fd = -1},
                                 .backend = backend,
                                 .receiver = *receiver,
                                 .lifelines = FS_LIFELINES_CLOSED,
                                 .ops = {.object_size = op_size}};
    fs_list_init(&port->endpoints);
    fs_list_init(&port->stalled);
    fs_list_init(&port->failed);
    fs_list_init(&port->finished);
    fs_list_init(&port->abandoned);
}

void fs_net_port_add(struct fs_net_port *port, struct fs_net_endpoint *endpoint, void *owner)
{
    endpoint->base.port = &port->base;
    endpoint->owner = owner;
    endpoint->lifeline.fd = -1;
    fs_list_init(&endpoint->stalled);
    fs_list_init(&endpoint->queued);
    fs_list_init(&endpoint->started);
    fs_list_append(&port->endpoints, &endpoint->link);
}

static void drop_ops(struct fs_net_port *port, struct fs_list *list)
{
    for (struct fs_net_op *op; (op = pop_op(list)) != NULL;)
        free_op(port, op);
}

void fs_net_port_clear(struct fs_net_port *port)
{
    drop_ops(port, &port->finished);
    drop_ops(port, &port->abandoned);
    FS_LIST_EACH (node, &port->endpoints) {
        struct fs_net_endpoint *endpoint = FS_CONTAINER_OF(node, struct fs_net_endpoint, link);
        drop_ops(port, &endpoint->queued);
        drop_ops(port, &endpoint->started);
        return_buffer(port, endpoint->lent);
        fs_lifeline_close(&port->lifelines, &endpoint->lifeline);
        free(endpoint->reason);
        free(endpoint);
    }
    while (port->free_buffers != NULL)
        destroy_buffer(port, fs_net_buffer_take(port));
    fs_pool_clear(&port->ops);
    fs_lifelines_close(&port->lifelines);
}
