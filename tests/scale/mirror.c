/* A driver that hands each packet back, as if the rank that it was for had sent the same. */
#include "link/link.h"
#include "route/protocol.h"
#include "stage.h"

#define PACKET_BYTES 8192

struct packet {
    struct packet *next;
    size_t bytes;
    char data[];
};

struct endpoint {
    struct fs_endpoint base;
    struct endpoint *next;
    struct packet *lent;
    int rank;
};

struct port {
    struct fs_port base;
    struct fs_receiver receiver;
    struct endpoint *endpoints;
    struct packet *first, **end;
};

extern const struct fs_driver fs_driver_module;

static farside_status_t open_domain(const struct fs_services *services, struct fs_domain **opened)
{
    static struct fs_domain domain = {&fs_driver_module, {"mirror", .max_packet = PACKET_BYTES}};
    (void)services;
    *opened = &domain;
    return FARSIDE_OK;
}

static void close_domain(struct fs_domain *domain)
{
    (void)domain;
}

static farside_status_t open_port(struct fs_domain *domain, const struct fs_receiver *receiver,
                                  struct fs_port **opened)
{
    static const char address[300]; /* As long as that of an adapter. */
    struct port *port = malloc(sizeof *port);
    if (port == NULL)
        return FARSIDE_ERR_NO_MEMORY;
    *port = (struct port){
        {domain, address, sizeof address, .wake_fd = -1}, *receiver, .end = &port->first};
    *opened = &port->base;
    return FARSIDE_OK;
}

static void close_port(struct fs_port *base)
{
    struct port *port = (struct port *)base;
    for (struct packet *packet; (packet = port->first) != NULL; free(packet))
        port->first = packet->next;
    for (struct endpoint *endpoint; (endpoint = port->endpoints) != NULL; free(endpoint)) {
        port->endpoints = endpoint->next;
        free(endpoint->lent);
    }
    free(port);
}

static const char *unreachable(struct fs_port *port, const void *address, size_t bytes)
{
    (void)address;
    return bytes == port->address_bytes ? NULL : "the address is not one of the mirror";
}

static farside_status_t connect_to(struct fs_port *base, const void *address, size_t bytes,
                                   void *owner, struct fs_endpoint **connected)
{
    struct port *port = (struct port *)base;
    if (unreachable(base, address, bytes) != NULL)
        return FARSIDE_ERR_UNREACHABLE;
    struct endpoint *endpoint = malloc(sizeof *endpoint);
    if (endpoint == NULL)
        return FARSIDE_ERR_NO_MEMORY;
    *endpoint =
        (struct endpoint){{.port = base}, port->endpoints, NULL, ((struct fs_link *)owner)->rank};
    port->endpoints = endpoint;
    *connected = &endpoint->base;
    stage_counts.connections++;
    return FARSIDE_OK;
}

static void *lend(struct fs_endpoint *base, size_t least, size_t *capacity)
{
    struct endpoint *endpoint = (struct endpoint *)base;
    (void)least;
    endpoint->lent = malloc(sizeof(struct packet) + PACKET_BYTES);
    *capacity = PACKET_BYTES;
    return endpoint->lent != NULL ? endpoint->lent->data : NULL;
}

/* It puts the other rank's name on the packet, and returns whether that is more than a ping. */
static bool reflect(struct packet *packet, int rank)
{
    bool is_work = false;
    ((struct fs_packet_header *)(void *)packet->data)->rank = (uint32_t)rank;
    for (size_t at = sizeof(struct fs_packet_header); at < packet->bytes;) {
        struct fs_record_header *record = (void *)(packet->data + at);
        const unsigned kind = record->kind_and_bytes & 0xff;
        if (kind == FS_KIND_OPEN)
            ((struct fs_window_name *)(void *)(record + 1))->rank = (uint64_t)rank;
        is_work |= kind != FS_KIND_NOTICE || record->id != FS_NOTICE_PING;
        at += fs_record_room(record->kind_and_bytes >> 8);
    }
    return is_work;
}

static farside_status_t send_back(struct fs_endpoint *base, size_t bytes, const void *tail,
                                  size_t tail_bytes, struct fs_completion *completion)
{
    struct endpoint *endpoint = (struct endpoint *)base;
    struct port *port = (struct port *)base->port;
    struct packet *packet = endpoint->lent;
    (void)tail, (void)tail_bytes, (void)completion;
    endpoint->lent = NULL;
    packet->next = NULL;
    packet->bytes = bytes;
    stage_counts.packets += reflect(packet, endpoint->rank);
    *port->end = packet;
    port->end = &packet->next;
    return FARSIDE_OK;
}

static bool progress(struct fs_port *base)
{
    struct port *port = (struct port *)base;
    struct packet *packet = port->first;
    if (packet == NULL)
        return false;
    port->first = packet->next;
    if (port->first == NULL)
        port->end = &port->first;
    port->receiver.packet(port->receiver.arg, packet->data, packet->bytes);
    free(packet);
    return true;
}

const struct fs_driver fs_driver_module = {
    .abi = FS_DRIVER_ABI,
    .open = open_domain,
    .close = close_domain,
    .open_port = open_port,
    .close_port = close_port,
    .unreachable = unreachable,
    .connect = connect_to,
    .lend = lend,
    .send = send_back,
    .progress = progress,
};
