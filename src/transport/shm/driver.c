/* The flags by which the two ends of a ring wake each other are seq_cst, as bell.h describes. */
#include "transport/shm/driver.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/assert.h"
#include "base/error.h"
#include "base/list.h"
#include "boot/topology.h"
#include "node/bell.h"
#include "node/commit.h"
#include "node/extent.h"
#include "transport/shm/watch.h"

/*
 * A ring is committed as it is needed. Each of a port's may grow to an equal share of
 * SHARED_OUT_BYTES, so a node's total grows with its ranks and not with their pairs. Busy ones
 * borrow from LENDABLE_BYTES. When that has run out, those that have rested give theirs back.
 */
#define SHARED_OUT_BYTES (1536 * FS_KIB)
#define LENDABLE_BYTES (512 * FS_KIB)
#define REST_NS 100000000

#define LEAST_SHARE_BYTES (12 * FS_KIB) /* It holds two packets of the usual size. */
#define FIRST_RING_BYTES (16 * FS_KIB)  /* What is committed at first. It doubles on demand. */
#define LEAST_BULK_BYTES (64 * FS_KIB)
#define MOST_BULK_BYTES (256 * FS_KIB)
#define LEAST_CELLS 16
#define MOST_CELLS 64
#define PACKETS_PER_RING 8
#define PACKETS_PER_POLL 16

/* A ring stops being watched after this many empty polls, divided by the number of others. */
#define IDLE_LOOKS 512

struct domain {
    struct fs_domain base;
    struct fs_ring_shape shape;
    size_t ring_bytes, share_bytes; /* Whole pages. */
    atomic_uint doors_used;         /* Relaxed: it only has to give distinct numbers. */
};

struct inbound {
    struct fs_ring_receiver receiver;
    uint32_t idle_looks;
};

struct port {
    struct fs_port base;
    struct fs_shm_address address;
    struct fs_receiver receiver;
    struct fs_member *member;
    struct fs_door *door;
    struct inbound *inbound;
    uint32_t *watched; /* The indices in `inbound` of the rings that it polls. */
    uint32_t inbound_count, watched_count;
    struct fs_list endpoints;
    size_t lent_bytes;
    uint64_t review_ns;             /* When it may next look for borrowers that have rested. */
    bool starved, told_of_starving; /* A ring could not grow to hold a packet. */
};

struct endpoint {
    struct fs_endpoint base;
    struct fs_ring_sender sender;
    uint64_t offset;  /* Of the ring in the node's file. */
    size_t committed; /* Whole pages, from the ring's start. */
    uint32_t sent_at_review;
    bool has_open_packet;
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

    const size_t page = fs_page_bytes();
    const size_t share = fs_max(SHARED_OUT_BYTES / (size_t)fs_node.members, LEAST_SHARE_BYTES);
    const size_t nominal = fs_min((size_t)1 << fs_log2_ceil(share), MOST_BULK_BYTES);
    domain->shape = (struct fs_ring_shape){
        (uint32_t)fs_min(fs_max(nominal / FS_KIB, LEAST_CELLS), MOST_CELLS),
        (uint32_t)fs_min(fs_max(2 * nominal, LEAST_BULK_BYTES), MOST_BULK_BYTES)};
    domain->ring_bytes =
        fs_align_up(fs_ring_head_bytes(domain->shape) + domain->shape.bulk_bytes, page);
    domain->share_bytes = fs_min(fs_align_up(share, page), domain->ring_bytes);
    domain->base.driver = &fs_shm_driver;
    domain->base.capabilities = (struct fs_capabilities){
        .device = "memfd",
        .max_packet = fs_max(nominal / PACKETS_PER_RING, FS_PACKET_MIN),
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
    port->base =
        (struct fs_port){domain, &port->address, sizeof port->address, fs_bell_socket(), 0};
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
        munmap(port->inbound[i].receiver.ring, domain_of(base)->ring_bytes);
    free(port->watched);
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
    return fs_min(committed - fs_ring_head_bytes(domain->shape), domain->shape.bulk_bytes);
}

static void drop_uncommitted(const struct domain *domain, const struct endpoint *endpoint,
                             char *ring)
{
    madvise(ring + endpoint->committed, domain->ring_bytes - endpoint->committed, MADV_REMOVE);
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
    endpoint->committed =
        fs_min(fs_align_up(FIRST_RING_BYTES, fs_page_bytes()), domain->share_bytes);
    drop_uncommitted(domain, endpoint, ring); /* Making the extent has left its last page. */
    fs_topology_place(ring, domain->ring_bytes);
    status = fs_commit(ring, endpoint->committed);
    if (status != FARSIDE_OK) {
        fs_extent_destroy(extent, ring);
        return status;
    }
    endpoint->sender = fs_ring_init(ring, domain->shape, usable_in(domain, endpoint->committed));
    return FARSIDE_OK;
}

static size_t borrowed_at(const struct domain *domain, size_t committed)
{
    return committed - fs_min(committed, domain->share_bytes);
}

/* Takes back what rings have borrowed that are empty, and have sent nothing since the last look. */
static void review_borrowers(struct port *port)
{
    const struct domain *domain = domain_of(&port->base);
    const uint64_t now = fs_coarse_ns();
    if (now < port->review_ns)
        return;
    port->review_ns = now + REST_NS;

    FS_LIST_EACH (node, &port->endpoints) {
        struct endpoint *endpoint = FS_CONTAINER_OF(node, struct endpoint, link);
        struct fs_ring_sender *sender = &endpoint->sender;
        const bool has_rested = endpoint->sent_at_review == sender->sent;
        endpoint->sent_at_review = sender->sent;
        if (endpoint->committed <= domain->share_bytes || !has_rested ||
            endpoint->has_open_packet || !fs_ring_catch_up(sender))
            continue;
        port->lent_bytes -= borrowed_at(domain, endpoint->committed);
        endpoint->committed = domain->share_bytes;
        sender->usable = usable_in(domain, endpoint->committed);
        drop_uncommitted(domain, endpoint, (char *)sender->ring);
    }
}

/*
 * Commits more of a ring, and returns whether it can hold a packet of `bytes` bytes. Without the
 * memory, a ring that is large enough for that only makes its sender wait more often.
 */
static FS_COLD bool grow_ring(struct endpoint *endpoint, size_t bytes)
{
    struct port *port = (struct port *)endpoint->base.port;
    const struct domain *domain = domain_of(&port->base);
    if (port->lent_bytes == LENDABLE_BYTES)
        review_borrowers(port);
    const size_t before = endpoint->committed;
    size_t after = 2 * before;
    while (usable_in(domain, after) < bytes)
        after *= 2;
    if (after >= domain->shape.bulk_bytes)
        after = domain->ring_bytes;
    after = fs_min(after, fs_max(before, domain->share_bytes) + LENDABLE_BYTES - port->lent_bytes);

    const bool muted = fs_error_mute(true);
    if (after > before &&
        fs_commit((char *)endpoint->sender.ring + before, after - before) == FARSIDE_OK) {
        port->lent_bytes += borrowed_at(domain, after) - borrowed_at(domain, before);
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

    struct fs_ring *ring = endpoint->sender.ring;
    ring->sender_member = port->address.member;
    ring->sender_port = port->address.door;
    atomic_init(&ring->is_watched, 1);
    fs_ring_announce(ring, endpoint->door, endpoint->offset);

    *connected = &endpoint->base;
    return FARSIDE_OK;
}

/* Batches are kept short, so that the receiver works on one while the sender fills the next. */
static void *lend(struct fs_endpoint *base, size_t least, size_t *capacity)
{
    struct endpoint *endpoint = (struct endpoint *)base;
    struct fs_ring_sender *sender = &endpoint->sender;
    *capacity = fs_max(least, FS_PACKET_MIN);
    if (FS_UNLIKELY(fs_ring_is_cramped(sender, *capacity)) && !grow_ring(endpoint, *capacity))
        return NULL;

    void *buffer = fs_ring_lend(sender, *capacity);
    if (FS_UNLIKELY(buffer == NULL) &&
        !atomic_load_explicit(&sender->ring->sender_waits, memory_order_seq_cst)) {
        /* Ask to be woken, and look again; pairs with the fence in take_packets(). */
        atomic_store_explicit(&sender->ring->sender_waits, 1, memory_order_seq_cst);
        fs_full_fence();
        buffer = fs_ring_lend(sender, *capacity);
    }
    endpoint->has_open_packet = buffer != NULL;
    return buffer;
}

static farside_status_t send_packet(struct fs_endpoint *base, size_t bytes, const void *tail,
                                    size_t tail_bytes, struct fs_completion *completion)
{
    (void)tail, (void)tail_bytes, (void)completion;
    struct endpoint *endpoint = (struct endpoint *)base;
    fs_ring_push(&endpoint->sender, bytes);
    endpoint->has_open_packet = false;
    base->polled_line = fs_ring_next_cell(&endpoint->sender);
    fs_full_fence();
    struct fs_ring *ring = endpoint->sender.ring;
    if (FS_UNLIKELY(fs_ring_start_watch(ring)))
        fs_ring_announce(ring, endpoint->door, fs_ring_entry_of(ring->number));
    fs_bell_ring_door(endpoint->member, endpoint->door);
    if (bytes > FS_CELL_BYTES)
        fs_ring_prepare(&endpoint->sender, bytes);
    return FARSIDE_OK;
}

/* Appends a new ring to `inbound`. */
static farside_status_t adopt_ring(struct port *port, uint64_t offset)
{
    const struct domain *domain = domain_of(&port->base);
    struct inbound *inbound = reallocarray(port->inbound, port->inbound_count + 1, sizeof *inbound);
    if (inbound != NULL)
        port->inbound = inbound;
    uint32_t *watched = reallocarray(port->watched, port->inbound_count + 1, sizeof *watched);
    if (watched != NULL)
        port->watched = watched;
    if (inbound == NULL || watched == NULL)
        return FS_FAIL_MEMORY("a neighbour's ring");

    void *ring = NULL;
    farside_status_t status = fs_extent_map((struct fs_extent){offset, domain->ring_bytes}, &ring);
    if (status != FARSIDE_OK)
        return status;
    ((struct fs_ring *)ring)->number = port->inbound_count;
    inbound[port->inbound_count++].receiver = fs_ring_adopt(ring, domain->shape);
    return FARSIDE_OK;
}

static FS_NOINLINE void watch_announced(struct port *port)
{
    uint64_t entry = atomic_exchange_explicit(&port->door->announced, 0, memory_order_acquire);
    while (entry != 0) {
        const farside_status_t status =
            fs_ring_entry_is_new(entry) ? adopt_ring(port, entry) : FARSIDE_OK;
        if (status != FARSIDE_OK) {
            port->receiver.failure(port->receiver.arg, NULL, status, farside_last_error());
            return;
        }
        const uint32_t number =
            fs_ring_entry_is_new(entry) ? port->inbound_count - 1 : (uint32_t)(entry >> 1);
        FS_ASSERT(number < port->inbound_count && port->watched_count < port->inbound_count);
        port->watched[port->watched_count++] = number;
        port->inbound[number].idle_looks = 0;
        entry = port->inbound[number].receiver.ring->next_announced;
    }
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

static inline void beat(const struct port *port)
{
    if (port->address.door == 0) {
        const uint32_t beats = atomic_load_explicit(&port->member->heartbeat, memory_order_relaxed);
        atomic_store_explicit(&port->member->heartbeat, beats + 1, memory_order_relaxed);
    }
}

static FS_NOINLINE void take_packets(struct port *port, struct fs_ring_receiver *receiver)
{
    size_t bytes;
    const void *packet;
    for (unsigned count = 0; count < PACKETS_PER_POLL && (packet = fs_ring_peek(receiver, &bytes));
         count++) {
        port->receiver.packet(port->receiver.arg, packet, bytes);
        fs_ring_pop(receiver);
        if (bytes >= FS_PACKET_MIN)
            beat(port);
    }

    fs_full_fence();
    if (FS_UNLIKELY(atomic_load_explicit(&receiver->ring->sender_waits, memory_order_seq_cst)))
        wake_sender(receiver->ring);
}

static inline bool drain(struct port *port, struct fs_ring_receiver *receiver)
{
    if (!fs_ring_has_packet(receiver))
        return false;
    take_packets(port, receiver);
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

/* Returns whether a packet has come meanwhile. */
static FS_NOINLINE bool let_rest(struct port *port, uint32_t place)
{
    struct inbound *inbound = &port->inbound[port->watched[place]];
    inbound->idle_looks = 0;
    if (!fs_ring_end_watch(&inbound->receiver))
        return true;
    port->watched[place] = port->watched[--port->watched_count];

    /* A sender that is about to announce the ring might stop, and leave earlier packets unseen. */
    return drain(port, &inbound->receiver);
}

static bool progress(struct fs_port *base)
{
    struct port *port = (struct port *)base;
    beat(port);
    if (FS_UNLIKELY(atomic_load_explicit(&port->door->announced, memory_order_relaxed) != 0))
        watch_announced(port);
    if (FS_UNLIKELY(port->starved))
        report_starving(port);

    /* The exchange pairs with the store in fs_bell_nudge(), so the next lend() finds the room. */
    bool worked = false;
    if (FS_UNLIKELY(atomic_load_explicit(&port->door->nudged, memory_order_relaxed)))
        worked = atomic_exchange_explicit(&port->door->nudged, 0, memory_order_seq_cst);
    for (uint32_t i = port->watched_count; i-- > 0;) {
        struct inbound *inbound = &port->inbound[port->watched[i]];
        if (drain(port, &inbound->receiver)) {
            inbound->idle_looks = 0;
            worked = true;
        } else if (FS_UNLIKELY((inbound->idle_looks += port->watched_count - 1) > IDLE_LOOKS)) {
            worked |= let_rest(port, i);
        }
    }
    return worked;
}

static bool arm(struct fs_port *base)
{
    struct port *port = (struct port *)base;
    atomic_store_explicit(&port->door->listening, 1, memory_order_seq_cst);
    fs_full_fence();

    for (uint32_t i = 0; i < port->watched_count; i++) {
        if (fs_ring_has_packet(&port->inbound[port->watched[i]].receiver))
            return false;
    }
    return !port->starved &&
           atomic_load_explicit(&port->door->announced, memory_order_seq_cst) == 0 &&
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
