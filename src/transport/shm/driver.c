/* The flags by which the two ends of a ring wake each other are seq_cst, as bell.h describes. */
#include "transport/shm/driver.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/list.h"
#include "boot/topology.h"
#include "node/bell.h"
#include "node/commit.h"
#include "node/extent.h"
#include "transport/shm/ring.h"

/* Rings shrink on a crowded node, so that one to every neighbour fits in this. */
#define RINGS_BYTES (4 * FS_MIB)
#define MIN_BULK_BYTES (32 * FS_KIB)
#define MAX_BULK_BYTES (256 * FS_KIB)
#define FIRST_RING_BYTES (16 * FS_KIB) /* What is committed at first. It doubles on demand. */
#define PACKETS_PER_RING 8
#define PACKETS_PER_POLL 16

_Static_assert(sizeof(struct fs_ring) + FS_PACKET_MIN <= FIRST_RING_BYTES,
               "a new ring takes a packet of the usual size");

struct domain {
    struct fs_domain base;
    size_t bulk_bytes, ring_bytes;
    atomic_uint doors_used; /* Relaxed: it only has to give distinct numbers. */
};

struct port {
    struct fs_port base;
    struct fs_shm_address address;
    struct fs_receiver receiver;
    struct fs_member *member;
    struct fs_door *door;
    struct fs_ring_receiver *inbound;
    size_t inbound_count;
    struct fs_list endpoints;
    bool starved, told_of_starving; /* A ring could not grow to hold a packet. */
};

struct endpoint {
    struct fs_endpoint base;
    struct fs_ring_sender sender;
    uint64_t offset;          /* Of the ring in the node's file. */
    size_t committed;         /* Whole pages, from the ring's start. */
    struct fs_member *member; /* The receiver's. */
    struct fs_door *door;
    struct fs_list link;
};

static const struct domain *domain_of(const struct fs_port *port)
{
    return (const struct domain *)port->domain;
}

static farside_status_t open_domain(const struct fs_services *services, struct fs_domain **opened)
{
    (void)services;
    struct domain *domain = calloc(1, sizeof *domain);
    if (domain == NULL)
        return FS_FAIL_MEMORY("the shm driver");

    size_t share = RINGS_BYTES >> fs_log2_ceil((uint64_t)fs_node.members);
    domain->bulk_bytes = fs_min(fs_max(share, MIN_BULK_BYTES), MAX_BULK_BYTES);
    domain->ring_bytes = fs_align_up(sizeof(struct fs_ring) + domain->bulk_bytes, fs_page_bytes());
    domain->base.driver = &fs_shm_driver;
    domain->base.capabilities = (struct fs_capabilities){
        .device = "memfd",
        .max_packet = domain->bulk_bytes / PACKETS_PER_RING,
        .send = {.overhead_ns = 20, .latency_ns = 120, .bytes_per_us = 20000},
    };
    *opened = &domain->base;
    return FARSIDE_OK;
}

static void close_domain(struct fs_domain *domain)
{
    free(domain);
}

static farside_status_t open_port(struct fs_domain *domain, const struct fs_receiver *receiver,
                                  struct fs_port **opened)
{
    struct port *port = calloc(1, sizeof *port);
    if (port == NULL)
        return FS_FAIL_MEMORY("a port");

    unsigned door =
        atomic_fetch_add_explicit(&((struct domain *)domain)->doors_used, 1, memory_order_relaxed);
    if (door >= FS_MAX_PORTS) {
        free(port);
        return FS_FAIL(FARSIDE_ERR_LIMIT, "a rank has at most %d contexts", FS_MAX_PORTS);
    }
    port->address = (struct fs_shm_address){(uint32_t)fs_node.own, door};
    port->base = (struct fs_port){domain, &port->address, sizeof port->address, fs_bell_socket()};
    port->receiver = *receiver;
    port->member = fs_node_member(fs_node.own);
    port->door = &port->member->doors[door];
    fs_list_init(&port->endpoints);
    *opened = &port->base;
    return FARSIDE_OK;
}

/* The rings' pages stay, since a slower peer may still be reading. They go with the file. */
static void close_port(struct fs_port *base)
{
    struct port *port = (struct port *)base;
    FS_LIST_EACH (node, &port->endpoints) {
        struct endpoint *endpoint = FS_CONTAINER_OF(node, struct endpoint, link);
        munmap(endpoint->sender.ring, domain_of(base)->ring_bytes);
        free(endpoint);
    }
    for (size_t i = 0; i < port->inbound_count; i++)
        munmap(port->inbound[i].ring, domain_of(base)->ring_bytes);
    free(port->inbound);
    free(port);
}

static bool is_valid(struct fs_shm_address address)
{
    return address.member < (uint32_t)fs_node.members && address.door < FS_MAX_PORTS;
}

static const char *unreachable(struct fs_port *port, const void *address, size_t bytes)
{
    (void)port;
    struct fs_shm_address peer = {UINT32_MAX, 0};
    if (bytes == sizeof peer)
        memcpy(&peer, address, sizeof peer);
    return is_valid(peer) ? NULL : "the peer shares no memory with this rank";
}

static size_t usable_in(const struct domain *domain, size_t committed)
{
    return fs_min(committed - sizeof(struct fs_ring), domain->bulk_bytes);
}

static farside_status_t create_ring(const struct domain *domain, struct endpoint *endpoint)
{
    struct fs_extent extent;
    void *ring = NULL;
    farside_status_t status =
        fs_extent_create(domain->ring_bytes, fs_extent_limit(), &extent, &ring);
    if (status != FARSIDE_OK)
        return status;

    endpoint->offset = extent.offset;
    endpoint->committed = fs_align_up(FIRST_RING_BYTES, fs_page_bytes());
    fs_topology_place(ring, domain->ring_bytes);
    status = fs_commit(ring, endpoint->committed);
    if (status != FARSIDE_OK) {
        fs_extent_destroy(extent, ring);
        return status;
    }
    endpoint->sender =
        fs_ring_init(ring, domain->bulk_bytes, usable_in(domain, endpoint->committed));
    return FARSIDE_OK;
}

/*
 * Commits more of a ring, and returns whether it can hold a packet of `bytes` bytes. Without the
 * memory, a ring that is large enough for that only makes its sender wait more often.
 */
static FS_COLD bool grow_ring(struct endpoint *endpoint, size_t bytes)
{
    struct port *port = (struct port *)endpoint->base.port;
    const struct domain *domain = domain_of(&port->base);
    const size_t before = endpoint->committed;
    size_t after = 2 * before;
    while (usable_in(domain, after) < bytes)
        after *= 2;
    if (after >= domain->bulk_bytes)
        after = domain->ring_bytes;

    const bool muted = fs_error_mute(true);
    if (fs_commit((char *)endpoint->sender.ring + before, after - before) == FARSIDE_OK) {
        endpoint->committed = after;
        endpoint->sender.usable = usable_in(domain, after);
    }
    fs_error_mute(muted);
    port->starved |= bytes > endpoint->sender.usable && !port->told_of_starving;
    return bytes <= endpoint->sender.usable;
}

static farside_status_t connect_port(struct fs_port *base, const void *address, size_t bytes,
                                     void *owner, struct fs_endpoint **connected)
{
    (void)owner;
    struct port *port = (struct port *)base;
    const char *reason = unreachable(base, address, bytes);
    if (reason != NULL)
        return FS_FAIL(FARSIDE_ERR_UNREACHABLE, "%s", reason);

    struct endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (endpoint == NULL)
        return FS_FAIL_MEMORY("an endpoint");

    farside_status_t status = create_ring(domain_of(base), endpoint);
    if (status != FARSIDE_OK) {
        free(endpoint);
        return status;
    }

    struct fs_shm_address peer;
    memcpy(&peer, address, sizeof peer);
    endpoint->base.port = base;
    endpoint->member = fs_node_member((int)peer.member);
    endpoint->door = &endpoint->member->doors[peer.door];
    fs_list_append(&port->endpoints, &endpoint->link);

    /* Release publishes the ring; pairs with the acquire in adopt_rings(). */
    struct fs_ring *ring = endpoint->sender.ring;
    ring->sender_member = port->address.member;
    ring->sender_port = port->address.door;
    uint64_t top = atomic_load_explicit(&endpoint->door->new_rings, memory_order_relaxed);
    do
        ring->next_new = top;
    while (!atomic_compare_exchange_weak_explicit(&endpoint->door->new_rings, &top,
                                                  endpoint->offset, memory_order_release,
                                                  memory_order_relaxed));

    *connected = &endpoint->base;
    return FARSIDE_OK;
}

/* Batches are kept short, so that the receiver works on one while the sender fills the next. */
static void *lend(struct fs_endpoint *base, size_t least, size_t *capacity)
{
    struct fs_ring_sender *sender = &((struct endpoint *)base)->sender;
    *capacity = fs_max(least, FS_PACKET_MIN);
    if (FS_UNLIKELY(fs_ring_is_cramped(sender, *capacity)) &&
        !grow_ring((struct endpoint *)base, *capacity))
        return NULL;

    void *buffer = fs_ring_lend(sender, *capacity);
    if (FS_LIKELY(buffer != NULL) ||
        atomic_load_explicit(&sender->ring->sender_waits, memory_order_seq_cst))
        return buffer;

    /* Ask to be woken, and look again; pairs with the fence in drain(). */
    atomic_store_explicit(&sender->ring->sender_waits, 1, memory_order_seq_cst);
    fs_full_fence();
    return fs_ring_lend(sender, *capacity);
}

static farside_status_t send_packet(struct fs_endpoint *base, size_t bytes, const void *tail,
                                    size_t tail_bytes, struct fs_completion *completion)
{
    (void)tail, (void)tail_bytes, (void)completion;
    struct endpoint *endpoint = (struct endpoint *)base;
    fs_ring_push(&endpoint->sender, bytes);
    fs_full_fence();
    fs_bell_ring_door(endpoint->member, endpoint->door);
    return FARSIDE_OK;
}

static farside_status_t adopt_ring(struct port *port, uint64_t offset, uint64_t *next)
{
    const struct domain *domain = domain_of(&port->base);
    struct fs_ring_receiver *inbound =
        realloc(port->inbound, (port->inbound_count + 1) * sizeof *inbound);
    if (inbound == NULL)
        return FS_FAIL_MEMORY("a neighbour's ring");
    port->inbound = inbound;

    void *ring = NULL;
    farside_status_t status = fs_extent_map((struct fs_extent){offset, domain->ring_bytes}, &ring);
    if (status != FARSIDE_OK)
        return status;
    inbound[port->inbound_count++] =
        (struct fs_ring_receiver){ring, domain->bulk_bytes, FS_COUNTER_START};
    *next = ((struct fs_ring *)ring)->next_new;
    return FARSIDE_OK;
}

static FS_COLD void adopt_rings(struct port *port)
{
    farside_status_t status = FARSIDE_OK;
    uint64_t offset = atomic_exchange_explicit(&port->door->new_rings, 0, memory_order_acquire);
    while (offset != 0 && status == FARSIDE_OK)
        status = adopt_ring(port, offset, &offset);
    if (status != FARSIDE_OK)
        port->receiver.failure(port->receiver.arg, NULL, status, farside_last_error());
}

static FS_COLD void wake_sender(struct fs_ring *ring)
{
    struct fs_shm_address sender = {ring->sender_member, ring->sender_port};
    atomic_store_explicit(&ring->sender_waits, 0, memory_order_seq_cst);
    if (is_valid(sender)) {
        struct fs_member *member = fs_node_member((int)sender.member);
        fs_bell_nudge(member, &member->doors[sender.door]);
    }
}

static bool drain(struct port *port, struct fs_ring_receiver *receiver)
{
    unsigned count = 0;
    size_t bytes;
    for (const void *packet; count < PACKETS_PER_POLL && (packet = fs_ring_peek(receiver, &bytes));
         count++) {
        port->receiver.packet(port->receiver.arg, packet, bytes);
        fs_ring_pop(receiver);
    }
    if (count == 0)
        return false;

    fs_full_fence();
    if (FS_UNLIKELY(atomic_load_explicit(&receiver->ring->sender_waits, memory_order_seq_cst)))
        wake_sender(receiver->ring);
    return true;
}

/* No progress would make room for the packet, so its sender must not go on waiting. */
static FS_COLD void report_starving(struct port *port)
{
    port->starved = false;
    port->told_of_starving = true;
    port->receiver.failure(port->receiver.arg, NULL, FARSIDE_ERR_NO_MEMORY,
                           "out of shared memory for a message");
}

static bool progress(struct fs_port *base)
{
    struct port *port = (struct port *)base;
    if (port->address.door == 0) {
        uint32_t beat = atomic_load_explicit(&port->member->heartbeat, memory_order_relaxed);
        atomic_store_explicit(&port->member->heartbeat, beat + 1, memory_order_relaxed);
    }
    if (FS_UNLIKELY(atomic_load_explicit(&port->door->new_rings, memory_order_relaxed) != 0))
        adopt_rings(port);
    if (FS_UNLIKELY(port->starved))
        report_starving(port);

    /* The exchange pairs with the store in fs_bell_nudge(), so the next lend() finds the room. */
    bool worked = false;
    if (FS_UNLIKELY(atomic_load_explicit(&port->door->nudged, memory_order_relaxed)))
        worked = atomic_exchange_explicit(&port->door->nudged, 0, memory_order_seq_cst);
    for (size_t i = 0; i < port->inbound_count; i++)
        worked |= drain(port, &port->inbound[i]);
    return worked;
}

static bool arm(struct fs_port *base)
{
    struct port *port = (struct port *)base;
    atomic_store_explicit(&port->door->listening, 1, memory_order_seq_cst);
    fs_full_fence();

    size_t bytes;
    for (size_t i = 0; i < port->inbound_count; i++) {
        if (fs_ring_peek(&port->inbound[i], &bytes) != NULL)
            return false;
    }
    return !port->starved &&
           atomic_load_explicit(&port->door->new_rings, memory_order_seq_cst) == 0 &&
           !atomic_load_explicit(&port->door->nudged, memory_order_seq_cst);
}

const struct fs_driver fs_shm_driver = {
    .abi = FS_DRIVER_ABI,
    .open = open_domain,
    .close = close_domain,
    .open_port = open_port,
    .close_port = close_port,
    .unreachable = unreachable,
    .connect = connect_port,
    .lend = lend,
    .send = send_packet,
    .progress = progress,
    .arm = arm,
};
