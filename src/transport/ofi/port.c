/* Ports and endpoints on libfabric: opening, receiving, polling and connecting. */
#include <rdma/fi_cm.h>
#include <stdalign.h>
#include <string.h>

#include "transport/ofi/ofi.h"

#define POLL_ENTRIES 16
#define NAME_BYTES 256

/*
 * When a peer dies in the middle of a packet, rxm reports the failed receive once for each of the
 * packet's parts. Posting its buffer twice would let two later packets overwrite each other. So a
 * buffer has two of these, and changes to the other after a failure, which makes a repeat plain.
 */
struct fs_ofi_receive {
    struct fs_ofi_context context;
    struct fs_ofi_receive *next_unposted, *twin;
    char *data;
    bool in_use;
};

/* It starts a port's address, and the provider's own name for the port follows. */
struct reach {
    uint64_t protocol; /* Equal for ports that understand each other. */
    uint64_t host;
    uint32_t loopback;
    union fs_lifeline_address lifeline;
};

/* Receiving */

static size_t receive_bytes(const struct fs_ofi_port *port)
{
    const struct fs_capabilities *can = &port->net.base.domain->capabilities;
    return can->max_packet + can->max_tail;
}

FS_COLD static void fail_port(struct fs_ofi_port *port, int error)
{
    const struct fs_receiver *receiver = &port->net.receiver;
    receiver->failure(receiver->arg, NULL, FARSIDE_ERR_TRANSPORT, fi_strerror(error));
}

static int post_receive(struct fs_ofi_port *port, struct fs_ofi_receive *receive)
{
    ssize_t error = FS_OFI_GUARDED(
        &port->access, fi_recv(port->ep, receive->data, receive_bytes(port),
                               fs_ofi_descriptor(port->inbox_region), FI_ADDR_UNSPEC, receive));
    if (FS_LIKELY(error != -FI_EAGAIN))
        return (int)error;
    receive->next_unposted = port->unposted;
    port->unposted = receive;
    return 0;
}

static void repost(struct fs_ofi_port *port, struct fs_ofi_receive *receive)
{
    int error = post_receive(port, receive);
    if (FS_UNLIKELY(error != 0))
        fail_port(port, -error);
}

FS_COLD static void retry_receives(struct fs_ofi_port *port)
{
    struct fs_ofi_receive *next = port->unposted;
    port->unposted = NULL;
    while (next != NULL) {
        struct fs_ofi_receive *receive = next;
        next = receive->next_unposted;
        repost(port, receive);
    }
}

/* Polling */

FS_COLD static void take_error(struct fs_ofi_port *port)
{
    struct fi_cq_err_entry entry = {0};
    if (fi_cq_readerr(port->wait.cq, &entry, 0) != 1)
        return;
    int error = entry.err != 0 ? abs(entry.err) : FI_EOTHER;
    struct fs_ofi_context *context = entry.op_context;
    if (context != NULL && !context->is_receive) {
        fs_ofi_complete(FS_CONTAINER_OF(context, struct fs_ofi_op, context), error);
        return;
    }

    /* This doesn't say which peer is gone. Its lifeline, or the next send to it, will. */
    if (!fs_ofi_disconnected(error))
        fail_port(port, error);
    struct fs_ofi_receive *receive = (struct fs_ofi_receive *)context;
    if (receive != NULL && receive->in_use) {
        receive->in_use = false;
        receive->twin->in_use = true;
        repost(port, receive->twin);
    }
}

static bool poll_port(struct fs_net_port *net)
{
    struct fs_ofi_port *port = (struct fs_ofi_port *)net;
    if (FS_UNLIKELY(port->unposted != NULL))
        retry_receives(port);

    struct fi_cq_msg_entry entries[POLL_ENTRIES];
    ssize_t count = FS_OFI_GUARDED(&port->access, fi_cq_read(port->wait.cq, entries, POLL_ENTRIES));
    if (count == -FI_EAGAIN || count == 0)
        return false;
    if (FS_UNLIKELY(count == -FI_EAVAIL))
        take_error(port);
    else if (FS_UNLIKELY(count < 0))
        fail_port(port, (int)-count);

    for (ssize_t i = 0; i < count; i++) {
        struct fs_ofi_context *context = entries[i].op_context;
        if (context->is_receive) {
            struct fs_ofi_receive *receive = (struct fs_ofi_receive *)context;
            net->receiver.packet(net->receiver.arg, receive->data, entries[i].len);
            repost(port, receive);
        } else {
            fs_ofi_complete(FS_CONTAINER_OF(context, struct fs_ofi_op, context), 0);
        }
    }
    return true;
}

static bool arm_port(struct fs_net_port *net)
{
    struct fs_ofi_port *port = (struct fs_ofi_port *)net;
    bool retry = !fs_list_empty(&net->stalled) || port->unposted != NULL;
    return FS_OFI_GUARDED(&port->access, fs_ofi_wait_arm(&port->wait, port->access.fabric, retry));
}

static void wake_port(struct fs_net_port *net)
{
    fs_ofi_wait_wake(&((struct fs_ofi_port *)net)->wait);
}

/* Ports. A step that fails leaves what it has opened to fs_ofi_close_port(). */

static int open_endpoint(struct fs_ofi_port *port)
{
    struct fi_info *info = fs_ofi_domain_of(port)->info;
    struct fi_av_attr table = {.type = FI_AV_TABLE, .count = (size_t)fs_net_services.ranks};

    int error = fs_ofi_domain_of(port)->is_deaf
                    ? fs_ofi_wait_open_polled(&port->wait, port->access.domain)
                    : fs_ofi_wait_open(&port->wait, info, port->access.fabric, port->access.domain,
                                       port->net.lifelines.events);
    if (error == 0)
        error = fi_av_open(port->access.domain, &table, &port->av, NULL);
    if (error == 0)
        error = fi_endpoint(port->access.domain, info, &port->ep, NULL);
    if (error == 0)
        error = fi_ep_bind(port->ep, &port->av->fid, 0);
    if (error == 0)
        error = fi_ep_bind(port->ep, &port->wait.cq->fid, FI_TRANSMIT | FI_RECV);
    return error == 0 ? fi_enable(port->ep) : error;
}

static int open_inbox(struct fs_ofi_port *port)
{
    const struct fs_ofi_domain *domain = fs_ofi_domain_of(port);
    /* Buffers start in different sets of the cache, since most packets use only their start. */
    size_t stride = fs_align_up(receive_bytes(port), FS_CACHE_LINE) + FS_CACHE_LINE;
    port->receives = calloc(2 * (size_t)domain->receives, sizeof *port->receives);
    port->inbox = aligned_alloc(FS_CACHE_LINE, domain->receives * stride);
    if (port->receives == NULL || port->inbox == NULL)
        return -FI_ENOMEM;

    int error = 0;
    if (fs_ofi_needs(domain, FI_MR_LOCAL))
        error = fs_ofi_register(port, port->inbox, domain->receives * stride, FI_RECV,
                                &port->inbox_region);
    for (size_t i = 0; i < domain->receives && error == 0; i++) {
        struct fs_ofi_receive *pair = &port->receives[2 * i];
        for (int side = 0; side < 2; side++)
            pair[side] = (struct fs_ofi_receive){.context.is_receive = true,
                                                 .twin = &pair[1 - side],
                                                 .data = port->inbox + i * stride,
                                                 .in_use = side == 0};
        error = post_receive(port, pair);
    }
    return error;
}

static int publish_address(struct fs_ofi_port *port)
{
    const struct fs_ofi_domain *domain = fs_ofi_domain_of(port);
    const struct fi_info *info = domain->info;
    struct reach *reach = calloc(1, sizeof *reach + NAME_BYTES);
    if (reach == NULL)
        return -FI_ENOMEM;
    port->net.base.address = reach;

    const uint64_t terms[] = {info->addr_format, info->ep_attr->protocol,
                              info->ep_attr->protocol_version, receive_bytes(port)};
    reach->protocol = fs_net_hash_text(info->fabric_attr->prov_name);
    for (size_t i = 0; i < FS_COUNT_OF(terms); i++)
        reach->protocol = fs_hash(reach->protocol, terms[i]);
    reach->host = fs_net_host_id();
    reach->loopback = domain->loopback;
    reach->lifeline = port->net.lifelines.address;

    size_t bytes = NAME_BYTES;
    int error = fi_getname(&port->ep->fid, reach + 1, &bytes);
    port->net.base.address_bytes = sizeof *reach + bytes;
    port->net.base.fabric = fs_hash(reach->protocol, reach->loopback ? reach->host : 0);
    return error;
}

static int open_parts(struct fs_ofi_port *port)
{
    struct fs_ofi_domain *domain = fs_ofi_domain_of(port);
    uint32_t format = domain->info->addr_format;
    bool has_ip = format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6;
    if (has_ip && domain->info->src_addr != NULL)
        fs_lifelines_open(&port->net.lifelines, domain->info->src_addr);

    int error = 0;
    struct fs_ofi_port *none = NULL;
    if (atomic_compare_exchange_strong_explicit(&domain->first, &none, port, memory_order_acq_rel,
                                                memory_order_relaxed))
        port->access = domain->shared;
    else
        error = fs_ofi_access_open(domain->info, &port->access);

    if (error == 0)
        error = open_endpoint(port);
    if (error == 0)
        error = open_inbox(port);
    return error == 0 ? publish_address(port) : error;
}

int fs_ofi_port_open(struct fs_ofi_domain *domain, const struct fs_receiver *receiver,
                     struct fs_ofi_port **result)
{
    static const struct fs_net_backend plain = {
        .start = fs_ofi_start, .poll = poll_port, .arm = arm_port, .wake = wake_port};
    static const struct fs_net_backend pinning = {.start = fs_ofi_start,
                                                  .poll = poll_port,
                                                  .arm = arm_port,
                                                  .wake = wake_port,
                                                  .pin = fs_ofi_pin,
                                                  .unpin = fs_ofi_unpin,
                                                  .release = fs_ofi_release};

    struct fs_ofi_port *port = calloc(1, sizeof *port);
    if (port == NULL)
        return -FI_ENOMEM;
    fs_net_port_init(&port->net, &domain->base,
                     fs_ofi_needs(domain, FI_MR_LOCAL) ? &pinning : &plain,
                     sizeof(struct fs_ofi_op), receiver);
    port->wait = FS_OFI_WAIT_CLOSED;

    const int error = open_parts(port);
    if (error != 0) {
        fs_ofi_close_port(&port->net.base);
        return error;
    }
    port->net.base.wake_fd = port->wait.fd;
    *result = port;
    return 0;
}

farside_status_t fs_ofi_open_port(struct fs_domain *base, const struct fs_receiver *receiver,
                                  struct fs_port **result)
{
    struct fs_ofi_domain *domain = (struct fs_ofi_domain *)base;
    struct fs_ofi_port *port;
    const int error = fs_ofi_port_open(domain, receiver, &port);
    if (error != 0)
        return FS_NET_FAIL(
            error == -FI_ENOMEM && !fs_ofi_needs(domain, FI_MR_LOCAL) ? FARSIDE_ERR_NO_MEMORY
                                                                      : FARSIDE_ERR_TRANSPORT,
            "cannot open a libfabric endpoint on %s: %s%s", base->capabilities.device,
            fi_strerror(-error), fs_ofi_needs(domain, FI_MR_LOCAL) ? fs_net_lock_limit() : "");
    *result = &port->net.base;
    return FARSIDE_OK;
}

void fs_ofi_close_port(struct fs_port *base)
{
    struct fs_ofi_port *port = (struct fs_ofi_port *)base;
    struct fs_ofi_domain *domain = fs_ofi_domain_of(port);

    FS_OFI_CLOSE(port->ep);
    fs_net_port_clear(&port->net);
    FS_OFI_CLOSE(port->inbox_region);
    FS_OFI_CLOSE(port->av);
    fs_ofi_wait_close(&port->wait);

    if (atomic_load_explicit(&domain->first, memory_order_relaxed) == port)
        atomic_store_explicit(&domain->first, NULL, memory_order_release);
    else
        fs_ofi_access_close(&port->access);
    free(port->inbox);
    free(port->receives);
    free((void *)base->address);
    free(port);
}

/* Endpoints */

const char *fs_ofi_unreachable(struct fs_port *base, const void *address, size_t bytes)
{
    const struct reach *ours = base->address;
    struct reach theirs;
    if (bytes <= sizeof theirs || bytes > sizeof theirs + NAME_BYTES)
        return "the peer's address is not one of libfabric";
    memcpy(&theirs, address, sizeof theirs);

    if (ours->protocol != theirs.protocol)
        return "the two ranks chose different providers or kinds of address (see FI_PROVIDER)";
    if ((ours->loopback || theirs.loopback) && ours->host != theirs.host)
        return "one of the two hosts has only its loopback interface (see FI_TCP_IFACE)";
    return NULL;
}

farside_status_t fs_ofi_connect(struct fs_port *base, const void *address, size_t bytes,
                                void *owner, struct fs_endpoint **result)
{
    struct fs_ofi_port *port = (struct fs_ofi_port *)base;
    const char *obstacle = fs_ofi_unreachable(base, address, bytes);
    if (obstacle != NULL)
        return FS_NET_FAIL(FARSIDE_ERR_UNREACHABLE, "%s", obstacle);

    struct {
        struct reach reach;
        alignas(uint64_t) char name[NAME_BYTES];
    } peer = {0};
    memcpy(&peer, address, bytes);

    struct fs_ofi_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (endpoint == NULL)
        return FS_NET_FAIL_MEMORY("a libfabric endpoint");
    int inserted = fi_av_insert(port->av, peer.name, 1, &endpoint->address, 0, NULL);
    if (inserted != 1) {
        free(endpoint);
        return FS_NET_FAIL(FARSIDE_ERR_UNREACHABLE, "libfabric refuses a peer's address on %s: %s",
                           base->domain->capabilities.device,
                           fi_strerror(inserted < 0 ? -inserted : FI_EADDRNOTAVAIL));
    }

    fs_net_port_add(&port->net, &endpoint->net, owner);
    fs_list_init(&endpoint->flushes);
    fs_lifeline_open(&port->net.lifelines, &peer.reach.lifeline, &endpoint->net.lifeline);
    *result = &endpoint->net.base;
    return FARSIDE_OK;
}
