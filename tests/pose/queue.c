/*
 * Endpoints and their completion queues. Every other operation is held back for a few polls, so
 * later ones overtake it, and a write becomes visible well after a packet that followed it. The
 * driver serialises the calls on a port, so there are no locks here.
 */
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "pose.h"

#define MOST_HELD 32 /* Beyond this, the transmit queue is full. */
#define MOST_POLLS 4
#define MOST_IOVS 4

enum kind {
    SEND,
    WRITE,
    READ,
    FETCH,
    COMPARE
};

struct operation {
    enum kind kind;
    struct iovec parts[MOST_IOVS]; /* An atomic's are its operand, result and comparand. */
    size_t count;
    fi_addr_t peer;
    uint64_t address, key, flags;
    enum fi_datatype type;
    enum fi_op op;
    void *context;
    unsigned polls; /* Those that it has yet to wait for. */
    int error;
};

struct queue {
    struct fid_cq *cq;
    struct fid_ep *endpoint;
    bool can_signal;
    int deaf_fd;
    uint64_t connected; /* One bit for each of the first peers. Only their operations are held. */
    uint64_t dice;
    size_t count;
    struct operation held[MOST_HELD];
};

static struct fi_ops queue_fid_ops, real_queue_fid_ops, endpoint_fid_ops, real_endpoint_fid_ops;
static struct fi_ops_cq queue_ops, real_queue_ops;
static struct fi_ops_msg message_ops, real_message_ops;
static struct fi_ops_rma rma_ops, real_rma_ops;
static struct fi_ops_atomic atomic_ops, real_atomic_ops;

/* ---- Posting -------------------------------------------------------------------------------- */

static ssize_t post(struct fid_ep *endpoint, const struct operation *op)
{
    const struct iovec *parts = op->parts;
    if (op->kind == SEND)
        return real_message_ops.sendmsg(
            endpoint, &(struct fi_msg){parts, NULL, op->count, op->peer, op->context, 0},
            op->flags);

    const struct fi_rma_iov remote = {op->address, parts[0].iov_len, op->key};
    const struct fi_msg_rma transfer = {parts, NULL, 1, op->peer, &remote, 1, op->context, 0};
    if (op->kind == WRITE || op->kind == READ)
        return (op->kind == WRITE ? real_rma_ops.writemsg
                                  : real_rma_ops.readmsg)(endpoint, &transfer, op->flags);

    struct fi_ioc operand = {parts[0].iov_base, 1}, result = {parts[1].iov_base, 1};
    const struct fi_ioc comparand = {parts[2].iov_base, 1};
    const struct fi_rma_ioc word = {op->address, 1, op->key};
    const struct fi_msg_atomic update = {&operand, NULL,     1,      op->peer,    &word,
                                         1,        op->type, op->op, op->context, 0};
    if (op->kind == FETCH)
        return real_atomic_ops.readwritemsg(endpoint, &update, &result, NULL, 1, op->flags);
    return real_atomic_ops.compwritemsg(endpoint, &update, &comparand, NULL, 1, &result, NULL, 1,
                                        op->flags);
}

static ssize_t submit(struct fid_ep *endpoint, struct operation op)
{
    struct queue *queue = endpoint->fid.context;
    const uint64_t peer = op.peer < 64 ? UINT64_C(1) << op.peer : 0;
    RULE(op.context != NULL, "an operation has no context");
    if (op.kind != SEND)
        translate_remote(&op.address, &op.key);
    if (queue->count == MOST_HELD)
        return -FI_EAGAIN;

    queue->dice = fs_hash(queue->dice, 1);
    if (!(queue->connected & peer) || (queue->dice & 256)) {
        const ssize_t error = post(endpoint, &op);
        queue->connected |= error == 0 ? peer : 0;
        return error;
    }
    op.polls = (unsigned)(queue->dice % MOST_POLLS);
    queue->held[queue->count++] = op;
    /* An adapter would signal the completion, which here needs another poll. */
    if (queue->can_signal)
        fi_cq_signal(queue->cq);
    return 0;
}

static ssize_t send_message(struct fid_ep *endpoint, const struct fi_msg *message, uint64_t flags)
{
    struct operation op = {SEND, .count = message->iov_count, .peer = message->addr, .flags = flags,
                           .context = message->context};
    RULE(op.count <= pose()->iov_limit, "a send has too many parts");
    for (size_t i = 0; i < op.count; i++) {
        op.parts[i] = message->msg_iov[i];
        check_local(message->desc, i, op.parts[i].iov_base, op.parts[i].iov_len, FI_SEND);
    }
    return submit(endpoint, op);
}

static ssize_t inject(struct fid_ep *endpoint, const void *data, size_t bytes, fi_addr_t peer)
{
    RULE(bytes <= pose()->inject_size, "too much is injected");
    return real_message_ops.inject(endpoint, data, bytes, peer);
}

static ssize_t receive(struct fid_ep *endpoint, void *buffer, size_t bytes, void *descriptor,
                       fi_addr_t peer, void *context)
{
    RULE(context != NULL, "a receive has no context");
    check_local(descriptor != NULL ? &descriptor : NULL, 0, buffer, bytes, FI_RECV);
    return real_message_ops.recv(endpoint, buffer, bytes, NULL, peer, context);
}

static ssize_t transfer(struct fid_ep *endpoint, enum kind kind, const struct fi_msg_rma *message,
                        uint64_t flags)
{
    const struct iovec local = message->msg_iov[0];
    RULE(message->iov_count == 1 && message->rma_iov_count == 1, "a transfer has several parts");
    check_local(message->desc, 0, local.iov_base, local.iov_len,
                kind == WRITE ? FI_WRITE : FI_READ);
    return submit(endpoint,
                  (struct operation){kind,
                                     {{reach_through_adapter(local.iov_base), local.iov_len}},
                                     1,
                                     message->addr,
                                     message->rma_iov->addr,
                                     message->rma_iov->key,
                                     flags,
                                     .context = message->context});
}

static ssize_t write_message(struct fid_ep *endpoint, const struct fi_msg_rma *message,
                             uint64_t flags)
{
    RULE(flags & FI_DELIVERY_COMPLETE, "a write would complete before it is visible");
    return transfer(endpoint, WRITE, message, flags);
}

static ssize_t read_message(struct fid_ep *endpoint, const struct fi_msg_rma *message,
                            uint64_t flags)
{
    return transfer(endpoint, READ, message, flags);
}

static ssize_t compare(struct fid_ep *endpoint, const struct fi_msg_atomic *message,
                       const struct fi_ioc *comparand, void **comparand_descriptors,
                       size_t comparands, struct fi_ioc *result, void **result_descriptors,
                       size_t results, uint64_t flags)
{
    const size_t bytes = message->datatype == FI_UINT32 ? 4 : 8;
    RULE(message->iov_count == 1 && results == 1, "an atomic has several parts");
    RULE(!pose()->is_cxi || (flags & FI_DELIVERY_COMPLETE), "an atomic would stay in the adapter");
    check_local(message->desc, 0, message->msg_iov->addr, bytes, FI_WRITE);
    check_local(result_descriptors, 0, result->addr, bytes, FI_READ);
    if (comparands > 0)
        check_local(comparand_descriptors, 0, comparand->addr, bytes, FI_WRITE);
    return submit(endpoint, (struct operation){comparands > 0 ? COMPARE : FETCH,
                                               {{message->msg_iov->addr, bytes},
                                                {result->addr, bytes},
                                                {comparands > 0 ? comparand->addr : NULL, bytes}},
                                               1,
                                               message->addr,
                                               message->rma_iov->addr,
                                               message->rma_iov->key,
                                               flags,
                                               message->datatype,
                                               message->op,
                                               .context = message->context});
}

static ssize_t fetch(struct fid_ep *endpoint, const struct fi_msg_atomic *message,
                     struct fi_ioc *result, void **descriptors, size_t results, uint64_t flags)
{
    return compare(endpoint, message, NULL, NULL, 0, result, descriptors, results, flags);
}

static int bind_endpoint(struct fid *endpoint, struct fid *other, uint64_t flags)
{
    if (other->fclass == FI_CLASS_CQ) {
        endpoint->context = other->context;
        ((struct queue *)other->context)->endpoint = (struct fid_ep *)endpoint;
    }
    return real_endpoint_fid_ops.bind(endpoint, other, flags);
}

/* The calls that have no stand-in are null, so a driver that takes one up must add it here. */
void pose_endpoint(struct fid_ep *endpoint)
{
    if (endpoint_fid_ops.size == 0) {
        endpoint_fid_ops = real_endpoint_fid_ops = *endpoint->fid.ops;
        endpoint_fid_ops.bind = bind_endpoint;
        real_message_ops = *endpoint->msg;
        real_rma_ops = *endpoint->rma;
        real_atomic_ops = *endpoint->atomic;
        message_ops = (struct fi_ops_msg){sizeof message_ops, .recv = receive,
                                          .sendmsg = send_message, .inject = inject};
        rma_ops =
            (struct fi_ops_rma){sizeof rma_ops, .readmsg = read_message, .writemsg = write_message};
        atomic_ops = (struct fi_ops_atomic){sizeof atomic_ops, .readwritemsg = fetch,
                                            .compwritemsg = compare};
    }
    endpoint->fid.ops = &endpoint_fid_ops;
    endpoint->msg = &message_ops;
    endpoint->rma = &rma_ops;
    endpoint->atomic = &atomic_ops;
}

/* ---- Polling and waiting -------------------------------------------------------------------- */

bool queue_holds_operations(const struct fid *queue)
{
    return ((const struct queue *)queue->context)->count > 0;
}

static ssize_t read_queue(struct fid_cq *cq, void *entries, size_t count)
{
    struct queue *queue = cq->fid.context;
    for (size_t i = queue->count; i-- > 0;) {
        struct operation *op = &queue->held[i];
        if (op->polls > 0) {
            op->polls--;
            continue;
        }
        const ssize_t error = op->error != 0 ? -op->error : post(queue->endpoint, op);
        if (error == 0) {
            *op = queue->held[--queue->count];
        } else if (error != -FI_EAGAIN) {
            op->error = (int)-error;
            return -FI_EAVAIL;
        }
    }
    return real_queue_ops.read(cq, entries, count);
}

static ssize_t read_error(struct fid_cq *cq, struct fi_cq_err_entry *entry, uint64_t flags)
{
    struct queue *queue = cq->fid.context;
    for (size_t i = 0; i < queue->count; i++) {
        if (queue->held[i].error != 0) {
            entry->op_context = queue->held[i].context;
            entry->err = queue->held[i].error;
            queue->held[i] = queue->held[--queue->count];
            return 1;
        }
    }
    return real_queue_ops.readerr(cq, entry, flags);
}

static int control_queue(struct fid *fid, int command, void *arg)
{
    struct queue *queue = fid->context;
    if (command != FI_GETWAIT || pose()->waiting < HAS_NO_DESCRIPTOR)
        return real_queue_fid_ops.control(fid, command, arg);
    if (pose()->waiting == HAS_NO_DESCRIPTOR)
        return -FI_ENOSYS;
    *(int *)arg = queue->deaf_fd = eventfd(0, EFD_CLOEXEC);
    return 0;
}

static int close_queue(struct fid *fid)
{
    struct queue *queue = fid->context;
    if (queue->deaf_fd >= 0)
        close(queue->deaf_fd);
    free(queue);
    return real_queue_fid_ops.close(fid);
}

int open_queue(struct fid_domain *domain, struct fi_cq_attr *attributes, struct fid_cq **result,
               void *context)
{
    (void)context;
    RULE(!pose()->is_cxi || attributes->size == 0,
         "a size for the completion queue bounds the adapter's, whose overflow aborts");
    const bool waits = attributes->wait_obj != FI_WAIT_NONE;
    if (waits && pose()->waiting == WAKES_WITHOUT_SHM && !is_remote_only)
        return -FI_ENOSYS;

    struct queue *queue = calloc(1, sizeof *queue);
    const int error =
        queue != NULL ? real_domain_ops.cq_open(domain, attributes, result, queue) : -FI_ENOMEM;
    if (error != 0) {
        free(queue);
        return error;
    }

    if (queue_ops.size == 0) {
        queue_ops = real_queue_ops = *(*result)->ops;
        queue_ops.read = read_queue;
        queue_ops.readerr = read_error;
        queue_fid_ops = real_queue_fid_ops = *(*result)->fid.ops;
        queue_fid_ops.control = control_queue;
        queue_fid_ops.close = close_queue;
    }
    *queue =
        (struct queue){*result, .can_signal = waits, .deaf_fd = -1, .dice = (uint64_t)getpid()};
    (*result)->ops = &queue_ops;
    (*result)->fid.ops = &queue_fid_ops;
    return 0;
}
