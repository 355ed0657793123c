/*
 * Hands operations to libfabric, and ends them. Every put asks for delivery completion, so a flush
 * sends nothing: it only waits for the puts before it.
 *
 * Where local buffers must be registered, a transfer goes through a send buffer if it fits one.
 * A larger one is registered in place, or, if that fails, goes through the buffer in parts. One
 * on a device is treated as a larger one, and the copy of each part waits for the device.
 */
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <string.h>

#include "transport/ofi/ofi.h"

/* So that a stuck peer can't fill the provider's queue, which all endpoints share. */
#define ENDPOINT_TRANSFERS 128

const enum fi_op fs_ofi_atomic_ops[] = {
    [FS_DRIVER_ADD] = FI_SUM,
    [FS_DRIVER_AND] = FI_BAND,
    [FS_DRIVER_OR] = FI_BOR,
    [FS_DRIVER_XOR] = FI_BXOR,
    [FS_DRIVER_SWAP] = FI_ATOMIC_WRITE,
    [FS_DRIVER_COMPARE_AND_SWAP] = FI_CSWAP,
};

static struct fs_ofi_endpoint *endpoint_of(const struct fs_ofi_op *op)
{
    return (struct fs_ofi_endpoint *)op->net.endpoint;
}

static struct fs_ofi_port *port_of(const struct fs_ofi_op *op)
{
    return (struct fs_ofi_port *)fs_net_port_of(op->net.endpoint);
}

static void *buffer_descriptor(const struct fs_ofi_op *op)
{
    return op->net.buffer != NULL ? fs_ofi_descriptor(op->net.buffer->pin) : NULL;
}

/* opx takes any array for a region, so one that has no descriptor is left out. */
static void **unless_empty(void **descriptors)
{
    return descriptors[0] != NULL ? descriptors : NULL;
}

/* Failure */

bool fs_ofi_disconnected(int error)
{
    return error == FI_ECANCELED || error == FI_ENOTCONN || error == FI_ECONNRESET ||
           error == FI_ECONNREFUSED || error == FI_ECONNABORTED || error == FI_ESHUTDOWN ||
           error == EPIPE;
}

static void fail(struct fs_ofi_endpoint *endpoint, int error)
{
    const struct fs_capabilities *can = &endpoint->net.base.port->domain->capabilities;
    fs_net_fail(&endpoint->net,
                fs_ofi_disconnected(error) ? FARSIDE_ERR_PEER_FAILED : FARSIDE_ERR_TRANSPORT,
                "libfabric reports on %s: %s%s", can->device, fi_strerror(error),
                error == FI_ENOMEM && can->offload ? fs_net_lock_limit() : "");
}

/* Starting. These return 0 or libfabric's negative error. */

static ssize_t post_packet(struct fs_ofi_op *op)
{
    struct iovec parts[] = {{op->net.buffer->data, op->net.head_bytes},
                            {op->net.data, op->net.bytes}};
    void *descriptors[] = {buffer_descriptor(op), NULL};
    struct fi_msg message = {.msg_iov = parts,
                             .desc = unless_empty(descriptors),
                             .iov_count = op->net.bytes > 0 ? 2 : 1,
                             .addr = endpoint_of(op)->address,
                             .context = &op->context};
    struct fs_ofi_port *port = port_of(op);
    /* Any later level of completion would cost an acknowledgement on TCP. */
    return FS_OFI_GUARDED(&port->access,
                          fi_sendmsg(port->ep, &message, FI_COMPLETION | FI_INJECT_COMPLETE));
}

/* Gives the operation registered memory to work on, if the provider needs that. */
static ssize_t find_local_memory(struct fs_ofi_op *op)
{
    struct fs_ofi_port *port = port_of(op);
    const struct fs_ofi_domain *domain = fs_ofi_domain_of(port);
    const bool is_on_device =
        op->net.kind != FS_NET_ATOMIC && fs_net_device_of(&domain->base, op->net.data) >= 0;
    if (!(is_on_device || fs_ofi_needs(domain, FI_MR_LOCAL)) || op->region != NULL ||
        op->net.buffer != NULL)
        return 0;

    if (is_on_device || op->net.bytes > domain->base.capabilities.max_packet) {
        uint64_t use = op->net.kind == FS_NET_PUT ? FI_WRITE : FI_READ;
        int error = fs_ofi_register(port, op->net.data, op->net.bytes, use, &op->region);
        if (error == 0)
            return 0;
        fs_net_services.log(FS_LOG_INFO, "copying %zu bytes that libfabric cannot register: %s%s",
                            op->net.bytes, fi_strerror(-error), fs_net_lock_limit());
    }
    op->net.buffer = fs_net_buffer_take(&port->net);
    if (op->net.buffer != NULL)
        return 0;
    return port->posted > 0 ? -FI_EAGAIN : -FI_ENOMEM;
}

static uint64_t remote_address(const struct fs_ofi_op *op)
{
    return op->net.remote.address - op->net.remote.key->origin + op->done;
}

/* Copies the current part between the caller's memory and the buffer, or fails the endpoint. */
static bool copy_part(struct fs_ofi_op *op)
{
    char *theirs = (char *)op->net.data + op->done, *ours = op->net.buffer->data;
    const bool is_get = op->net.kind == FS_NET_GET;
    if (fs_net_device_of(port_of(op)->net.base.domain, theirs) < 0)
        memcpy(is_get ? theirs : ours, is_get ? ours : theirs, op->part);
    else if (fs_net_services.copy_with_device(theirs, ours, op->part, is_get) != FARSIDE_OK)
        fs_net_fail(op->net.endpoint, FARSIDE_ERR_TRANSPORT,
                    "this rank's device has failed in the middle of a transfer");
    return op->net.endpoint->status == FARSIDE_OK;
}

static ssize_t post_transfer(struct fs_ofi_op *op)
{
    struct fs_ofi_port *port = port_of(op);
    struct iovec local = {op->net.data, op->net.bytes};
    void *descriptor = fs_ofi_descriptor(op->region);
    if (op->net.buffer != NULL) {
        size_t room = port->net.base.domain->capabilities.max_packet;
        local = (struct iovec){op->net.buffer->data, fs_min(op->net.bytes - op->done, room)};
        descriptor = buffer_descriptor(op);
    }
    const bool is_retry = op->part != 0;
    op->part = local.iov_len;
    if (!is_retry && op->net.buffer != NULL && op->net.kind == FS_NET_PUT && !copy_part(op))
        return -FI_EIO;

    struct fi_rma_iov remote = {remote_address(op), op->part, op->net.remote.key->key};
    struct fi_msg_rma message = {.msg_iov = &local,
                                 .desc = unless_empty(&descriptor),
                                 .iov_count = 1,
                                 .addr = endpoint_of(op)->address,
                                 .rma_iov = &remote,
                                 .rma_iov_count = 1,
                                 .context = &op->context};
    if (op->net.kind == FS_NET_PUT)
        return FS_OFI_GUARDED(
            &port->access, fi_writemsg(port->ep, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE));
    return FS_OFI_GUARDED(&port->access, fi_readmsg(port->ep, &message, FI_COMPLETION));
}

static ssize_t post_atomic(struct fs_ofi_op *op)
{
    struct fs_net_words *words = &op->net.words;
    if (op->net.buffer != NULL)
        words = memcpy(op->net.buffer->data, words, sizeof *words);

    struct fid_ep *ep = port_of(op)->ep;
    void *descriptor = buffer_descriptor(op);
    void **descriptors = unless_empty(&descriptor);
    const struct fi_ioc operand = {&words->operand, 1}, expected = {&words->expected, 1};
    struct fi_ioc old = {&words->old, 1};
    const struct fi_rma_ioc remote = {remote_address(op), 1, op->net.remote.key->key};
    const struct fi_msg_atomic message = {.msg_iov = &operand,
                                          .desc = descriptors,
                                          .iov_count = 1,
                                          .addr = endpoint_of(op)->address,
                                          .rma_iov = &remote,
                                          .rma_iov_count = 1,
                                          .datatype = op->net.bytes == sizeof(uint32_t) ? FI_UINT32
                                                                                        : FI_UINT64,
                                          .op = fs_ofi_atomic_ops[op->net.atomic],
                                          .context = &op->context};

    /* Without this flag, cxi would keep the new value in the adapter. */
    const uint64_t flags = FI_COMPLETION | FI_DELIVERY_COMPLETE;
    if (op->net.atomic == FS_DRIVER_COMPARE_AND_SWAP)
        return fi_compare_atomicmsg(ep, &message, &expected, descriptors, 1, &old, descriptors, 1,
                                    flags);
    return fi_fetch_atomicmsg(ep, &message, &old, descriptors, 1, flags);
}

static ssize_t post_rma(struct fs_ofi_op *op)
{
    struct fs_ofi_endpoint *endpoint = endpoint_of(op);
    ssize_t error = endpoint->transfers < ENDPOINT_TRANSFERS ? find_local_memory(op) : -FI_EAGAIN;
    if (error == 0)
        error = op->net.kind == FS_NET_ATOMIC ? post_atomic(op) : post_transfer(op);
    if (error != 0)
        return error;

    endpoint->transfers++;
    if (op->net.kind == FS_NET_PUT && op->done == 0) {
        op->number = endpoint->puts++;
        endpoint->open_puts++;
    }
    return 0;
}

static enum fs_net_start start_flush(struct fs_ofi_op *op)
{
    struct fs_ofi_endpoint *endpoint = endpoint_of(op);
    if (endpoint->open_puts == 0)
        return FS_NET_DONE;
    op->number = endpoint->puts;
    op->awaited = endpoint->open_puts;
    fs_list_append(&endpoint->flushes, &op->link);
    return FS_NET_STARTED;
}

enum fs_net_start fs_ofi_start(struct fs_net_op *net)
{
    struct fs_ofi_op *op = (struct fs_ofi_op *)net;
    struct fs_ofi_endpoint *endpoint = endpoint_of(op);
    struct fs_ofi_port *port = port_of(op);
    if (!net->tried) {
        op->context.is_receive = false;
        op->region = NULL;
        op->done = op->part = 0;
    }
    if (net->kind == FS_NET_FLUSH)
        return start_flush(op);

    bool inject = net->kind == FS_NET_PACKET && net->bytes == 0 &&
                  net->head_bytes <= fs_ofi_domain_of(port)->info->tx_attr->inject_size;
    ssize_t error;
    if (inject)
        error = FS_OFI_GUARDED(&port->access, fi_inject(port->ep, net->buffer->data,
                                                        net->head_bytes, endpoint->address));
    else
        error = net->kind == FS_NET_PACKET ? post_packet(op) : post_rma(op);

    if (FS_UNLIKELY(error != 0)) {
        if (error != -FI_EAGAIN)
            fail(endpoint, (int)-error);
        return FS_NET_REFUSED;
    }
    port->wait.retry_ns = 0;
    port->posted += !inject;
    return inject ? FS_NET_DONE : FS_NET_STARTED;
}

/* Ending */

static void close_put(const struct fs_ofi_op *put)
{
    struct fs_ofi_endpoint *endpoint = endpoint_of(put);
    endpoint->open_puts--;
    FS_LIST_EACH (node, &endpoint->flushes) {
        struct fs_ofi_op *flush = FS_CONTAINER_OF(node, struct fs_ofi_op, link);
        if (put->number < flush->number && --flush->awaited == 0) {
            fs_list_remove(node);
            fs_net_finish(&flush->net, FARSIDE_OK);
        }
    }
}

/* Returns whether that was the last part. */
static bool end_part(struct fs_ofi_op *op)
{
    op->done += op->part;
    op->part = 0;
    return op->done == op->net.bytes;
}

void fs_ofi_complete(struct fs_ofi_op *op, int error)
{
    struct fs_ofi_endpoint *endpoint = endpoint_of(op);
    struct fs_net_op *net = &op->net;
    port_of(op)->posted--;
    endpoint->transfers -= net->kind != FS_NET_PACKET;

    /* Once the endpoint has failed, the caller may have taken its memory back. */
    if (FS_UNLIKELY(error != 0))
        fail(endpoint, error);
    else if (net->kind == FS_NET_GET && net->buffer != NULL && endpoint->net.status == FARSIDE_OK)
        copy_part(op);
    if (FS_UNLIKELY(endpoint->net.status != FARSIDE_OK)) {
        fs_net_finish(net, endpoint->net.status);
        return;
    }

    if ((net->kind == FS_NET_PUT || net->kind == FS_NET_GET) && !end_part(op)) {
        fs_net_requeue(net);
        return;
    }
    if (net->kind == FS_NET_ATOMIC && net->buffer != NULL)
        memcpy(&net->words, net->buffer->data, sizeof net->words);
    fs_net_finish(net, FARSIDE_OK);
    if (net->kind == FS_NET_PUT)
        close_put(op);
}

void fs_ofi_release(struct fs_net_op *net)
{
    FS_OFI_CLOSE(((struct fs_ofi_op *)net)->region);
}
