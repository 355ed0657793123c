/*
 * A queue of packets in shared memory, with one sender and one receiver. A sender that stalls or
 * dies can therefore hold up no one else.
 *
 * Each packet takes a cell. A short one lies in its cell, so the receiver gets the news and the
 * data in one cache miss. A long one lies in the bulk area, where the sender built it. The receiver
 * polls only the cells, whose sequence numbers can't be mistaken for data.
 *
 * The sender uses only as much of the bulk area as it has had committed. At the end of that part it
 * skips to the start, just as it does at the end of the whole, so the receiver need not know.
 */
#ifndef FS_TRANSPORT_SHM_RING_H
#define FS_TRANSPORT_SHM_RING_H

#include <string.h>

#include "base/util.h"

#define FS_CELL_BYTES 120
#define FS_RING_SHORT_LAPS 64

/* Each end asks for this much of a packet at once. Beyond it the CPU's own prefetch has set in. */
#define FS_RING_PREFETCH_BYTES 1024

struct fs_cell {
    _Atomic uint32_t sequence; /* The packet's number plus 1, once the rest is written. */
    uint32_t bytes;
    union {
        char packet[FS_CELL_BYTES];
        uint64_t position; /* Of a longer packet, counted in bulk bytes since the start. */
    };
};

struct fs_ring {
    /* Written by the sender before it announces the ring. */
    uint64_t next_announced; /* The next entry of the door's stack: see watch.h. */
    uint32_t sender_member, sender_port;

    _Atomic uint32_t is_watched;
    uint32_t number; /* Its index at the receiver, which sets this before it clears `is_watched`. */

    /* Set by a sender that found no room, and cleared by the receiver when it rings back. */
    _Atomic uint32_t sender_waits;

    /* Written by the receiver. */
    _Alignas(2 * FS_CACHE_LINE) _Atomic uint32_t cells_done;
    _Atomic uint64_t bulk_done;

    /* Written by the sender. The bulk area follows the cells. */
    _Alignas(2 * FS_CACHE_LINE) struct fs_cell cells[];
};

/* Both are powers of two. */
struct fs_ring_shape {
    uint32_t cells, bulk_bytes;
};

/* Where the bulk area starts. */
static inline size_t fs_ring_head_bytes(struct fs_ring_shape shape)
{
    return sizeof(struct fs_ring) + shape.cells * sizeof(struct fs_cell);
}

_Static_assert(sizeof(struct fs_cell) == 128, "a cell is a pair of cache lines");

/* The private state of each end. */
struct fs_ring_sender {
    struct fs_ring *ring;
    char *bulk;
    size_t bulk_bytes;
    uint32_t cell_mask;
    size_t usable; /* The start of the bulk area. It may rise, and fall while the ring is empty. */
    uint32_t sent, cells_done;    /* `cells_done` and `bulk_done` are the last values seen. */
    uint64_t position, bulk_done; /* `position` is where the lent buffer starts. */
    unsigned short_laps;
};

struct fs_ring_receiver {
    struct fs_ring *ring;
    const char *bulk;
    size_t bulk_bytes;
    uint32_t cell_mask, received;
};

static inline struct fs_ring_receiver fs_ring_adopt(struct fs_ring *ring,
                                                    struct fs_ring_shape shape)
{
    return (struct fs_ring_receiver){ring, (char *)ring + fs_ring_head_bytes(shape),
                                     shape.bulk_bytes, shape.cells - 1, FS_COUNTER_START};
}

/* The ring is zeroed. */
static inline struct fs_ring_sender fs_ring_init(struct fs_ring *ring, struct fs_ring_shape shape,
                                                 size_t usable)
{
    for (size_t i = 0; i < shape.cells; i++)
        atomic_init(&ring->cells[i].sequence, FS_COUNTER_START);
    atomic_init(&ring->cells_done, FS_COUNTER_START);
    return (struct fs_ring_sender){ring,
                                   (char *)ring + fs_ring_head_bytes(shape),
                                   shape.bulk_bytes,
                                   shape.cells - 1,
                                   usable,
                                   .sent = FS_COUNTER_START,
                                   .cells_done = FS_COUNTER_START};
}

static inline bool fs_ring_has_room(const struct fs_ring_sender *sender, uint64_t end)
{
    return sender->sent - sender->cells_done <= sender->cell_mask &&
           end - sender->bulk_done <= sender->bulk_bytes;
}

static inline bool fs_ring_must_skip(const struct fs_ring_sender *sender, size_t bytes)
{
    return (sender->position & (sender->bulk_bytes - 1)) + bytes > sender->usable;
}

/* Learns how far the receiver has got, and returns whether the bulk area is empty. */
static inline bool fs_ring_catch_up(struct fs_ring_sender *sender)
{
    /* Acquire pairs with fs_ring_pop(): the receiver has finished with what is reused. */
    const struct fs_ring *ring = sender->ring;
    sender->cells_done = atomic_load_explicit(&ring->cells_done, memory_order_acquire);
    const uint64_t bulk_done = atomic_load_explicit(&ring->bulk_done, memory_order_acquire);
    if (bulk_done > sender->bulk_done) /* It may be behind what the sender has skipped. */
        sender->bulk_done = bulk_done;
    return sender->cells_done == sender->sent || sender->bulk_done == sender->position;
}

/*
 * Whether more of the bulk area should be made usable before a packet of `bytes` bytes is lent. It
 * need not be if the packet can start again at the front of an empty area. But writing over what
 * the receiver has only just read is slower, so a ring that keeps doing that asks for more as well.
 */
static inline bool fs_ring_is_cramped(struct fs_ring_sender *sender, size_t bytes)
{
    if (sender->usable == sender->bulk_bytes || !fs_ring_must_skip(sender, bytes))
        return false;
    return bytes > sender->usable || !fs_ring_catch_up(sender) ||
           ++sender->short_laps % FS_RING_SHORT_LAPS == 0;
}

/* Room for a packet of up to `bytes` bytes, or null. It must fit the usable part. */
static inline void *fs_ring_lend(struct fs_ring_sender *sender, size_t bytes)
{
    const bool skips = fs_ring_must_skip(sender, bytes);
    const uint64_t start =
        skips ? fs_align_up(sender->position, sender->bulk_bytes) : sender->position;
    if (skips || !fs_ring_has_room(sender, start + bytes)) {
        if (fs_ring_catch_up(sender))
            sender->bulk_done = sender->position = start; /* What it skips is free at once. */
        if (!fs_ring_has_room(sender, start + bytes))
            return NULL;
    }
    sender->position = start;
    return sender->bulk + (start & (sender->bulk_bytes - 1));
}

static inline struct fs_cell *fs_ring_next_cell(const struct fs_ring_sender *sender)
{
    return &sender->ring->cells[sender->sent & sender->cell_mask];
}

/* Publishes the first `bytes` bytes of the lent buffer, which holds at least FS_CELL_BYTES. */
static inline void fs_ring_push(struct fs_ring_sender *sender, size_t bytes)
{
    struct fs_cell *cell = fs_ring_next_cell(sender);
    const char *packet = sender->bulk + (sender->position & (sender->bulk_bytes - 1));
    const size_t first_line = FS_CACHE_LINE - offsetof(struct fs_cell, packet);

    if (bytes <= FS_CELL_BYTES) {
        /* The polled line goes last, so that it changes hands once. */
        if (bytes > first_line)
            memcpy(cell->packet + first_line, packet + first_line, FS_CELL_BYTES - first_line);
        memcpy(cell->packet, packet, first_line);
    } else {
        cell->position = sender->position;
        sender->position += fs_align_up(bytes, FS_CACHE_LINE);
    }
    cell->bytes = (uint32_t)bytes;
    /* Release publishes the packet; pairs with the acquire in fs_ring_has_packet(). */
    atomic_store_explicit(&cell->sequence, ++sender->sent, memory_order_release);
}

/* Takes the lines for a packet like the last from the receiver's cache, while nothing waits. */
static inline void fs_ring_prepare(const struct fs_ring_sender *sender, size_t last_bytes)
{
    const size_t offset = sender->position & (sender->bulk_bytes - 1);
    const size_t end = fs_min(offset + fs_min(last_bytes, FS_RING_PREFETCH_BYTES), sender->usable);
    for (size_t at = offset; at < end; at += FS_CACHE_LINE)
        fs_prefetch_to_write(sender->bulk + at);
}

static inline bool fs_ring_has_packet(const struct fs_ring_receiver *receiver)
{
    const struct fs_cell *cell = &receiver->ring->cells[receiver->received & receiver->cell_mask];
    return atomic_load_explicit(&cell->sequence, memory_order_acquire) == receiver->received + 1;
}

/* The oldest packet, or null. It lasts until fs_ring_pop(). */
static inline const void *fs_ring_peek(const struct fs_ring_receiver *receiver, size_t *bytes)
{
    const struct fs_cell *cell = &receiver->ring->cells[receiver->received & receiver->cell_mask];
    if (!fs_ring_has_packet(receiver))
        return NULL;

    *bytes = cell->bytes;
    if (*bytes <= FS_CELL_BYTES) {
        if (*bytes > FS_CACHE_LINE - offsetof(struct fs_cell, packet))
            __builtin_prefetch(&cell->packet[FS_CELL_BYTES - 1]);
        return cell->packet;
    }

    size_t offset = cell->position & (receiver->bulk_bytes - 1);
    *bytes = fs_min(*bytes, receiver->bulk_bytes - offset);
    for (size_t at = 0; at < fs_min(*bytes, FS_RING_PREFETCH_BYTES); at += FS_CACHE_LINE)
        __builtin_prefetch(receiver->bulk + offset + at);
    return receiver->bulk + offset;
}

static inline void fs_ring_pop(struct fs_ring_receiver *receiver)
{
    struct fs_ring *ring = receiver->ring;
    const struct fs_cell *cell = &ring->cells[receiver->received & receiver->cell_mask];
    if (cell->bytes > FS_CELL_BYTES)
        atomic_store_explicit(&ring->bulk_done,
                              cell->position + fs_align_up(cell->bytes, FS_CACHE_LINE),
                              memory_order_release);
    atomic_store_explicit(&ring->cells_done, ++receiver->received, memory_order_release);
}

#endif
