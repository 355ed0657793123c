/*
 * Ports and endpoints on UCP.
 *
 * Endpoints keep UCP's default error mode. The other one costs shared memory, and in UCX 1.22 all
 * atomics. UCP still calls the error handler when a connection breaks, but does not end what was
 * waiting for an answer. So requests live in our own memory, and module/port.c abandons them.
 */
#include <stdalign.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "transport/module/port.h"
#include "transport/ucx/ucx.h"

#define PACKET_ID 0

struct port {
    struct fs_net_port net;
    ucp_worker_h worker;
    int both_fd;          /* Shows the worker and the lifelines, or is -1 if there are none. */
    bool may_deliver;     /* Inside progress(), and not inside the receiver. */
    struct fs_list early; /* Packets that came at any other time, as those to oneself do. */
    bool lost_packet;     /* One of them found no memory. */
    void *flush;          /* The request of fs_ucx_is_settled(), or null. */
};

struct early_packet {
    struct fs_list link;
    size_t bytes;
    char data[];
};

/*
 * The first send that can't go at once makes UCP ask the peer for its endpoint's id. If that
 * question is itself still queued when the peer dies, UCX 1.13 fails an assertion. So nothing is
 * sent until the connection is up, and the first packet has the question asked while there is room.
 */
enum stage {
    CONNECTING,
    CONNECTED,
    INTRODUCED
};

struct endpoint {
    struct fs_net_endpoint net;
    ucp_ep_h ep;
    enum stage stage;
    alignas(max_align_t) char request[]; /* For the flush that tells when it is connected. */
};

struct op {
    struct fs_net_op net;
    ucp_dt_iov_t parts[2];
    alignas(max_align_t) char request[]; /* UCP's handle is the end of this. */
};

static const struct fs_ucx_domain *domain_of(const struct fs_net_port *port)
{
    return (const struct fs_ucx_domain *)port->base.domain;
}

/* Operations */

static void fail(struct fs_net_endpoint *endpoint, ucs_status_t error)
{
    bool gone = error == UCS_ERR_CONNECTION_RESET || error == UCS_ERR_ENDPOINT_TIMEOUT ||
                error == UCS_ERR_NOT_CONNECTED;
    /* UCP passes on a failure to register the caller's memory as one of these. */
    bool unpinned = (error == UCS_ERR_IO_ERROR || error == UCS_ERR_NO_MEMORY) &&
                    endpoint->base.port->domain->capabilities.offload;
    fs_net_fail(endpoint, gone ? FARSIDE_ERR_PEER_FAILED : FARSIDE_ERR_TRANSPORT,
                "UCX reports: %s%s", ucs_status_string(error), unpinned ? fs_net_lock_limit() : "");
}

static void on_error(void *arg, ucp_ep_h ep, ucs_status_t error)
{
    (void)ep;
    fail(arg, error);
}

static void on_completion(void *request, ucs_status_t result, void *arg)
{
    (void)request;
    struct fs_net_op *op = arg;
    if (result != UCS_OK)
        fail(op->endpoint, result);
    fs_net_finish(op, result == UCS_OK ? FARSIDE_OK : op->endpoint->status);
}

static void on_connection(void *request, ucs_status_t result, void *arg)
{
    (void)request;
    struct endpoint *endpoint = arg;
    if (result == UCS_OK)
        endpoint->stage = CONNECTED;
    else
        fail(&endpoint->net, result);
    fs_net_wake(fs_net_port_of(&endpoint->net));
}

/* Has UCP keep its request in `storage`, and call back with `arg`. */
static ucp_request_param_t request_in(const struct endpoint *endpoint, char *storage,
                                      ucp_send_nbx_callback_t callback, void *arg)
{
    return (ucp_request_param_t){
        .op_attr_mask =
            UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .request = storage + domain_of(fs_net_port_of(&endpoint->net))->request_bytes,
        .cb.send = callback,
        .user_data = arg,
    };
}

static ucs_status_ptr_t start_packet(struct endpoint *endpoint, struct op *op,
                                     ucp_request_param_t *param)
{
    ucp_ep_h ep = endpoint->ep;

    /* A rendezvous would add a round trip, and could not place the data any better. */
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    param->flags = UCP_AM_SEND_FLAG_EAGER;
    if (FS_UNLIKELY(endpoint->stage == CONNECTED)) {
        param->flags |= UCP_AM_SEND_FLAG_REPLY;
        endpoint->stage = INTRODUCED;
    }

    char *head = op->net.buffer->data;
    if (op->net.bytes == 0)
        return ucp_am_send_nbx(ep, PACKET_ID, NULL, 0, head, op->net.head_bytes, param);

    /* Not UCP's own header and payload, which arrive apart. */
    op->parts[0] = (ucp_dt_iov_t){head, op->net.head_bytes};
    op->parts[1] = (ucp_dt_iov_t){op->net.data, op->net.bytes};
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    param->datatype = ucp_dt_make_iov();
    return ucp_am_send_nbx(ep, PACKET_ID, NULL, 0, op->parts, FS_COUNT_OF(op->parts), param);
}

static ucs_status_ptr_t start_atomic(ucp_ep_h ep, struct fs_net_op *op, ucp_request_param_t *param)
{
    static const ucp_atomic_op_t opcodes[] = {
        [FS_DRIVER_ADD] = UCP_ATOMIC_OP_ADD,   [FS_DRIVER_AND] = UCP_ATOMIC_OP_AND,
        [FS_DRIVER_OR] = UCP_ATOMIC_OP_OR,     [FS_DRIVER_XOR] = UCP_ATOMIC_OP_XOR,
        [FS_DRIVER_SWAP] = UCP_ATOMIC_OP_SWAP, [FS_DRIVER_COMPARE_AND_SWAP] = UCP_ATOMIC_OP_CSWAP,
    };

    const union fs_net_word *argument = &op->words.operand;
    if (op->atomic == FS_DRIVER_COMPARE_AND_SWAP) {
        /* UCP takes the new value from where it will put the old one. */
        op->words.old = op->words.operand;
        argument = &op->words.expected;
    }
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    param->datatype = ucp_dt_make_contig(op->bytes);
    param->reply_buffer = &op->words.old;
    return ucp_atomic_op_nbx(ep, opcodes[op->atomic], argument, 1, op->remote.address,
                             (ucp_rkey_h)op->remote.key, param);
}

static enum fs_net_start start(struct fs_net_op *net)
{
    struct op *op = (struct op *)net;
    struct endpoint *endpoint = (struct endpoint *)net->endpoint;
    if (FS_UNLIKELY(endpoint->stage == CONNECTING))
        return FS_NET_REFUSED;

    ucp_ep_h ep = endpoint->ep;
    ucp_rkey_h key = (ucp_rkey_h)net->remote.key;
    ucp_request_param_t param = request_in(endpoint, op->request, on_completion, net);
    ucs_status_ptr_t request = NULL;
    if ((net->kind == FS_NET_PUT || net->kind == FS_NET_GET) &&
        fs_net_device_of(endpoint->net.base.port->domain, net->data) >= 0) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMORY_TYPE;
        param.memory_type = UCS_MEMORY_TYPE_CUDA;
    }
    switch (net->kind) {
    case FS_NET_PACKET:
        request = start_packet(endpoint, op, &param);
        break;
    case FS_NET_PUT:
        request = ucp_put_nbx(ep, net->data, net->bytes, net->remote.address, key, &param);
        break;
    case FS_NET_GET:
        request = ucp_get_nbx(ep, net->data, net->bytes, net->remote.address, key, &param);
        break;
    case FS_NET_ATOMIC:
        request = start_atomic(ep, net, &param);
        break;
    case FS_NET_FLUSH:
        request = ucp_ep_flush_nbx(ep, &param);
        break;
    }

    if (FS_UNLIKELY(UCS_PTR_IS_ERR(request))) {
        fail(net->endpoint, UCS_PTR_STATUS(request));
        return FS_NET_REFUSED;
    }
    return request == NULL ? FS_NET_DONE : FS_NET_STARTED;
}

/* Receiving and waiting */

FS_COLD static void keep_early(struct port *port, const void *data, size_t bytes)
{
    struct early_packet *packet = malloc(sizeof(*packet) + bytes);
    if (packet != NULL) {
        packet->bytes = bytes;
        memcpy(packet->data, data, bytes);
        fs_list_append(&port->early, &packet->link);
    } else {
        port->lost_packet = true;
    }
    fs_net_wake(&port->net);
}

static ucs_status_t on_packet(void *arg, const void *header, size_t header_bytes, void *data,
                              size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)header;
    (void)header_bytes;
    struct port *port = arg;
    if (FS_UNLIKELY(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        return UCS_ERR_UNSUPPORTED; /* No port of ours sent this. */

    if (FS_LIKELY(port->may_deliver)) {
        port->may_deliver = false;
        port->net.receiver.packet(port->net.receiver.arg, data, bytes);
        port->may_deliver = true;
    } else {
        keep_early(port, data, bytes);
    }
    return UCS_OK;
}

/* What the receiver sends to itself meanwhile waits for the next call. */
FS_COLD static void deliver_early(struct port *port)
{
    const struct fs_receiver *receiver = &port->net.receiver;
    const struct fs_list *last = port->early.prev;
    for (bool more = !fs_list_empty(&port->early); more;) {
        struct fs_list *node = fs_list_pop(&port->early);
        struct early_packet *packet = FS_CONTAINER_OF(node, struct early_packet, link);
        more = node != last;
        receiver->packet(receiver->arg, packet->data, packet->bytes);
        free(packet);
    }
    if (port->lost_packet) {
        port->lost_packet = false;
        receiver->failure(receiver->arg, NULL, FARSIDE_ERR_NO_MEMORY,
                          "out of memory for an incoming packet");
    }
}

static bool poll_worker(struct fs_net_port *net)
{
    struct port *port = (struct port *)net;
    port->may_deliver = fs_ucx_is_polling = true;
    bool worked = ucp_worker_progress(port->worker) != 0;
    port->may_deliver = fs_ucx_is_polling = false;

    if (FS_LIKELY(fs_list_empty(&port->early) && !port->lost_packet))
        return worked;
    deliver_early(port);
    return true;
}

static bool arm_worker(struct fs_net_port *net)
{
    return ucp_worker_arm(((struct port *)net)->worker) == UCS_OK;
}

static void wake_worker(struct fs_net_port *net)
{
    (void)ucp_worker_signal(((struct port *)net)->worker);
}

/* Ports */

static ucs_status_t publish_address(struct port *port)
{
    ucp_worker_attr_t attributes = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    ucs_status_t result = ucp_worker_query(port->worker, &attributes);
    if (result != UCS_OK)
        return result;

    struct fs_ucx_reach reach = domain_of(&port->net)->reach;
    reach.lifeline = port->net.lifelines.address;
    size_t bytes = sizeof(reach) + attributes.address_length;
    char *address = malloc(bytes);
    if (address != NULL) {
        memcpy(address, &reach, sizeof(reach));
        memcpy(address + sizeof(reach), attributes.address, attributes.address_length);
        port->net.base.address = address;
        port->net.base.address_bytes = bytes;
        port->net.base.fabric = reach.far != 0 ? reach.far : fs_hash(reach.host, reach.near);
    }
    ucp_worker_release_address(port->worker, attributes.address);
    return address != NULL ? UCS_OK : UCS_ERR_NO_MEMORY;
}

static ucs_status_t open_lifelines(struct port *port)
{
    fs_lifelines_open(&port->net.lifelines, &domain_of(&port->net)->reach.lifeline.any);
    if (port->net.lifelines.events < 0)
        return UCS_OK;

    struct epoll_event event = {.events = EPOLLIN};
    port->both_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ctl(port->both_fd, EPOLL_CTL_ADD, port->net.base.wake_fd, &event) != 0 ||
        epoll_ctl(port->both_fd, EPOLL_CTL_ADD, port->net.lifelines.events, &event) != 0)
        return UCS_ERR_IO_ERROR;
    port->net.base.wake_fd = port->both_fd;
    return UCS_OK;
}

static ucs_status_t open_worker(struct port *port)
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = PACKET_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_packet,
        .arg = port,
    };

    ucs_status_t result = ucp_worker_create(domain_of(&port->net)->context, &params, &port->worker);
    if (result == UCS_OK)
        result = ucp_worker_set_am_recv_handler(port->worker, &handler);
    if (result == UCS_OK)
        result = ucp_worker_get_efd(port->worker, &port->net.base.wake_fd);
    if (result == UCS_OK)
        result = open_lifelines(port);
    if (domain_of(&port->net)->is_deaf)
        port->net.base.wake_fd = -1;
    return result == UCS_OK ? publish_address(port) : result;
}

farside_status_t fs_ucx_open_port(struct fs_domain *base, const struct fs_receiver *receiver,
                                  struct fs_port **result)
{
    static const struct fs_net_backend backend = {
        .start = start, .poll = poll_worker, .arm = arm_worker, .wake = wake_worker};

    struct port *port = calloc(1, sizeof(*port));
    if (port == NULL)
        return FS_NET_FAIL_MEMORY("a UCX port");
    size_t op_size = sizeof(struct op) + ((struct fs_ucx_domain *)base)->request_bytes;
    fs_net_port_init(&port->net, base, &backend, op_size, receiver);
    fs_list_init(&port->early);
    port->both_fd = -1;

    ucs_status_t error = open_worker(port);
    if (error != UCS_OK) {
        fs_ucx_close_port(&port->net.base);
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "cannot open a UCX worker on %s: %s%s",
                           base->capabilities.device, ucs_status_string(error),
                           base->capabilities.offload ? fs_net_lock_limit() : "");
    }
    *result = &port->net.base;
    return FARSIDE_OK;
}

/*
 * UCP answers a peer's first packet by itself, over a connection that it may first have to make.
 * UCX 1.13 fails an assertion if the worker is destroyed while that answer is queued.
 */
bool fs_ucx_is_settled(struct fs_port *base)
{
    struct port *port = (struct port *)base;
    if (port->flush == NULL) {
        ucs_status_ptr_t request = ucp_worker_flush_nbx(port->worker, &(ucp_request_param_t){0});
        port->flush = UCS_PTR_IS_PTR(request) ? request : NULL;
    } else if (ucp_request_check_status(port->flush) != UCS_INPROGRESS) {
        ucp_request_free(port->flush);
        port->flush = NULL;
    }
    return port->flush == NULL;
}

void fs_ucx_close_port(struct fs_port *base)
{
    struct port *port = (struct port *)base;
    port->net.armed = false;

    /* Closing an endpoint waits for the peer. This doesn't, but warns of what it drops. */
    if (port->worker != NULL) {
        fs_ucx_hush(true);
        if (port->flush != NULL)
            ucp_request_free(port->flush);
        ucp_worker_destroy(port->worker);
        fs_ucx_hush(false);
    }
    FS_LIST_EACH (node, &port->early)
        free(FS_CONTAINER_OF(node, struct early_packet, link));
    if (port->both_fd >= 0)
        close(port->both_fd);
    fs_net_port_clear(&port->net);
    free((void *)base->address);
    free(port);
}

/* Endpoints */

const char *fs_ucx_unreachable(struct fs_port *base, const void *address, size_t bytes)
{
    const struct fs_ucx_reach *ours = &domain_of((struct fs_net_port *)base)->reach;
    struct fs_ucx_reach theirs;
    if (bytes <= sizeof(theirs))
        return "the peer's address is not one of UCX";
    memcpy(&theirs, address, sizeof(theirs));

    if ((ours->far & theirs.far) != 0)
        return NULL;
    if (ours->host != theirs.host)
        return "the two hosts share no network transport (see UCX_TLS and UCX_NET_DEVICES)";
    if ((ours->near & theirs.near) == 0)
        return "the two processes share no transport (see UCX_TLS)";
    return NULL;
}

farside_status_t fs_ucx_connect(struct fs_port *base, const void *address, size_t bytes,
                                void *owner, struct fs_endpoint **result)
{
    struct port *port = (struct port *)base;
    const char *obstacle = fs_ucx_unreachable(base, address, bytes);
    if (obstacle != NULL)
        return FS_NET_FAIL(FARSIDE_ERR_UNREACHABLE, "%s", obstacle);

    struct endpoint *endpoint = calloc(1, sizeof(*endpoint) + domain_of(&port->net)->request_bytes);
    if (endpoint == NULL)
        return FS_NET_FAIL_MEMORY("a UCX endpoint");
    fs_net_port_add(&port->net, &endpoint->net, owner);

    ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = fs_address(address, sizeof(struct fs_ucx_reach)),
        .err_handler = {.cb = on_error, .arg = &endpoint->net},
    };
    ucs_status_t error = ucp_ep_create(port->worker, &params, &endpoint->ep);
    if (error != UCS_OK) {
        fs_list_remove(&endpoint->net.link);
        free(endpoint);
        return FS_NET_FAIL(error == UCS_ERR_UNREACHABLE ? FARSIDE_ERR_UNREACHABLE
                                                        : FARSIDE_ERR_TRANSPORT,
                           "UCX cannot connect from %s: %s", base->domain->capabilities.device,
                           ucs_status_string(error));
    }

    struct fs_ucx_reach theirs;
    memcpy(&theirs, address, sizeof(theirs));
    fs_lifeline_open(&port->net.lifelines, &theirs.lifeline, &endpoint->net.lifeline);

    ucp_request_param_t param = request_in(endpoint, endpoint->request, on_connection, endpoint);
    ucs_status_ptr_t request = ucp_ep_flush_nbx(endpoint->ep, &param);
    if (!UCS_PTR_IS_PTR(request))
        on_connection(NULL, UCS_PTR_STATUS(request), endpoint);
    fs_net_wake(&port->net);
    *result = &endpoint->net.base;
    return FARSIDE_OK;
}

farside_status_t fs_ucx_unpack_key(struct fs_endpoint *base, const void *key, size_t bytes,
                                   struct fs_remote_key **remote_key)
{
    ucp_rkey_h unpacked;
    ucs_status_t error = bytes == 0
                             ? UCS_ERR_INVALID_PARAM
                             : ucp_ep_rkey_unpack(((struct endpoint *)base)->ep, key, &unpacked);
    if (error != UCS_OK)
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "UCX cannot unpack a key of %zu bytes: %s", bytes,
                           ucs_status_string(error));
    *remote_key = (struct fs_remote_key *)unpacked;
    return FARSIDE_OK;
}
