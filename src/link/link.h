/*
 * A link joins a context here to one on another rank. One of the two is a home context. This file
 * is the sending half. It is all guarded by the context.
 *
 * Records are written in place into the link's open batch, which leaves when it is full, when it is
 * shipped, or at the next poll. What cannot be written yet, for lack of buffers or credits, waits
 * as a task in its channel's queue. Later records of that channel go behind it.
 *
 * A failed link accepts records and discards them. The failure shows in the waits.
 */
#ifndef FS_LINK_LINK_H
#define FS_LINK_LINK_H

#include <string.h>

#include "base/race.h"
#include "link/context.h"
#include "link/wire.h"

/* Any link takes a body of this length. */
#define FS_BODY_MIN (FS_PACKET_MIN - sizeof(struct fs_packet_header) - fs_record_room(0))

/* The state that a higher layer keeps for a link. Its struct starts with this. */
struct fs_attachment {
    void (*destroy)(struct fs_attachment *attachment);
};

enum fs_attachment_slot {
    FS_ATTACH_PIPE,
    FS_ATTACH_LANES,
    FS_ATTACH_INBOXES,
    FS_ATTACH_TYPES,
    FS_ATTACH_MESSAGES,
    FS_ATTACHMENTS
};

/* For fill.c. */
struct fs_fills {
    struct fs_race races[2][2]; /* By whether the data is dense, and by its size. */
    float byte_ns[2];           /* The latest cost of the quicker way, by density; or 0. */
};

struct fs_link {
    char *batch, *cursor, *end; /* The open batch, and its free part. All null if there is none. */
    char *run, *run_end;        /* A record of that batch that may grow while it is the last. */
    int64_t credits[FS_CHANNELS];
    struct fs_list queues[FS_CHANNELS];
    struct fs_context *context;
    struct fs_endpoint *endpoint;
    struct fs_endpoint *detours[FS_DRIVERS];
    const struct fs_driver *driver;
    size_t max_body;
    size_t max_tail;      /* 0 unless memory may be lent, and that is worth more than a copy. */
    struct fs_list loans; /* See loan.h. */
    int rank;
    unsigned peer_context;
    uint32_t sent;
    uint32_t trails; /* For route/order.c: how often an epoch has ended with a write on its way. */
    bool has_cheap_packets; /* They go through shared memory, with no system call. */
    bool failed;
    uint64_t cut_off_ns; /* When fs_link_has_run_dry() first found it cut off, or 0. */
    struct fs_fills fills;

    /* The receiving half. */
    uint32_t received;
    int64_t owed[FS_CHANNELS];     /* Credits that the peer has not been given back yet. */
    struct fs_early_packet *early; /* Packets that came ahead of their turn, in order. */

    struct fs_attachment *attachments[FS_ATTACHMENTS];
    struct fs_link *sibling; /* The next link to the same rank. */
    struct fs_list in_all, in_open, in_backlog;
};

/* Records to be sent in their turn. A task is in no list once it has finished. */
struct fs_task {
    struct fs_list node;
    /* Writes what it can with fs_link_take(), and returns true once that is all. */
    bool (*emit)(struct fs_task *task, struct fs_link *link);
    /* Runs when the task has finished or is dropped. It may be null. */
    void (*release)(struct fs_task *task);
};

/* Makes a link that is not connected yet. Returns null if memory has run out. */
struct fs_link *fs_link_create(struct fs_context *context, int rank, unsigned peer_context);
void fs_link_destroy(struct fs_link *link);

farside_status_t fs_link_open(struct fs_context *context, int rank, struct fs_link **opened);

/* The link to the home context of the job's `rank`. */
static inline farside_status_t fs_link_to(struct fs_context *context, int rank,
                                          struct fs_link **link)
{
    FS_ASSERT_HELD(&context->lock);
    *link = context->links[rank];
    return FS_LIKELY(*link != NULL) ? FARSIDE_OK : fs_link_open(context, rank, link);
}

/* The same for a message that `rank` will wait for. A failure counts as a loss, so it is told. */
farside_status_t fs_link_to_waiter(struct fs_context *context, int rank, struct fs_link **link);

/* An endpoint to the registered memory of a neighbour, or of this rank, through a network. */
farside_status_t fs_link_detour(struct fs_link *link, enum fs_driver_id id,
                                struct fs_endpoint **endpoint);

/* Gives up on the link and on its peer. */
void fs_link_fail(struct fs_link *link, farside_status_t status, const char *reason) FS_COLD;

/* Whether no answer will ever come by a link. */
bool fs_link_is_cut_off(const struct fs_link *link);

/*
 * Whether it is cut off, and the puts that a dead peer may have left in the sockets have had time
 * to arrive. That time starts at the first call that finds it cut off.
 */
bool fs_link_has_run_dry(struct fs_link *link);

#define FS_DRAIN_NS 200000000

/* Passes on the status of a call on the driver. If that is the peer's death, it names the rank. */
farside_status_t fs_link_blame(struct fs_link *link, farside_status_t status);

/* Fills an empty slot with zeroed state. If memory has run out, it fails the link: null. */
void *fs_link_attach(struct fs_link *link, enum fs_attachment_slot slot, size_t bytes,
                     void (*destroy)(struct fs_attachment *attachment));

/* While a longer packet was on its way into the ring, the poller would take its line back. */
#define FS_MOST_CLAIMING_BYTES 256

/*
 * Asks for the cache line that a neighbour polls, some tens of nanoseconds before a packet leaves.
 * The line then crosses while the packet is being made. The link is connected.
 */
static inline void fs_link_claim_line(const struct fs_link *link)
{
    if (link->endpoint->polled_line != NULL)
        fs_prefetch_to_write(link->endpoint->polled_line);
}

/*
 * Ships the open batch, and opens one with `room` bytes free if it can. It claims the line too,
 * except for the RMA channel, whose writes may stay in the batch for long.
 */
bool fs_link_refill(struct fs_link *link, enum fs_channel channel, size_t room);

/* As fs_link_try(), for the task whose turn it is. */
static inline void *fs_link_take(struct fs_link *link, enum fs_kind kind, uint32_t id, size_t bytes)
{
    enum fs_channel channel = fs_channel_of(kind);
    size_t room = fs_record_room(bytes);
    FS_ASSERT_HELD(&link->context->lock);
    FS_ASSERT(bytes <= link->max_body);
    if (channel != FS_CHANNEL_CONTROL && FS_UNLIKELY(link->credits[channel] <= 0))
        return NULL;
    if (FS_UNLIKELY(room > (uintptr_t)link->end - (uintptr_t)link->cursor) &&
        !fs_link_refill(link, channel, room))
        return NULL;

    char *record = link->cursor;
    struct fs_record_header header = {(uint32_t)bytes << 8 | kind, id};
    link->cursor = record + room;
    if (channel != FS_CHANNEL_CONTROL)
        link->credits[channel] -= (int64_t)room;
    if (bytes % 8 != 0)
        memset(record + room - 8, 0, 8);
    memcpy(record, &header, sizeof header);
    return record + sizeof header;
}

/*
 * Adds a record with a body of at most max_body bytes, and returns that body, 8-byte aligned. Fill
 * it before the next call on the link. Returns null if the channel has to wait.
 */
static inline void *fs_link_try(struct fs_link *link, enum fs_kind kind, uint32_t id, size_t bytes)
{
    if (FS_UNLIKELY(!fs_list_empty(&link->queues[fs_channel_of(kind)])))
        return NULL;
    return fs_link_take(link, kind, id, bytes);
}

/*
 * As fs_link_try(), for a record that is an 8-byte head and a row of items, whose length is a
 * multiple of 8. The item joins the last record if that has the same kind, id and head. It returns
 * the item's place.
 */
static inline FS_ALWAYS_INLINE void *fs_link_try_item(struct fs_link *link, enum fs_kind kind,
                                                      uint32_t id, uint64_t head, size_t bytes)
{
    const enum fs_channel channel = fs_channel_of(kind);
    char *item = link->cursor;
    FS_ASSERT_HELD(&link->context->lock);
    if (item == link->run_end && bytes <= (uintptr_t)link->end - (uintptr_t)item &&
        link->credits[channel] > 0 && fs_list_empty(&link->queues[channel])) {
        struct fs_record_header header;
        memcpy(&header, link->run, sizeof header);
        if ((header.kind_and_bytes & 0xff) == kind && header.id == id &&
            memcmp(link->run + sizeof header, &head, sizeof head) == 0) {
            header.kind_and_bytes += (uint32_t)bytes << 8;
            memcpy(link->run, &header, sizeof header);
            link->credits[channel] -= (int64_t)bytes;
            link->run_end = link->cursor = item + bytes;
            return item;
        }
    }

    char *body = fs_link_try(link, kind, id, sizeof head + bytes);
    if (FS_UNLIKELY(body == NULL))
        return NULL;
    memcpy(body, &head, sizeof head);
    link->run = body - sizeof(struct fs_record_header);
    link->run_end = link->cursor;
    return body + sizeof head;
}

/* Queues a record ahead of the task `before`, or with null at the end. It returns the body. */
void *fs_link_defer(struct fs_link *link, enum fs_kind kind, uint32_t id, size_t bytes,
                    struct fs_task *before);

/* As fs_link_try(), but a record that has to wait is kept on the heap. It is never null. */
static inline void *fs_link_post(struct fs_link *link, enum fs_kind kind, uint32_t id, size_t bytes)
{
    void *body = fs_link_try(link, kind, id, bytes);
    return FS_LIKELY(body != NULL) ? body : fs_link_defer(link, kind, id, bytes, NULL);
}

/*
 * Cuts the record that was added last, whose body this is, down to `bytes`. With 0 it takes the
 * record back. Its channel is the control one.
 */
void fs_link_trim(struct fs_link *link, void *body, size_t bytes) FS_COLD;

/*
 * Ships the batch, and with it a longer end for its last record, whose body this is. The driver
 * reads that tail in place until `completion`, which runs once. It has at most max_tail bytes.
 */
void fs_link_ship_with_tail(struct fs_link *link, void *body, const void *tail, size_t tail_bytes,
                            struct fs_completion *completion);

/* Puts a task at the end of its channel's queue, for a later poll to run. */
void fs_link_enqueue(struct fs_link *link, enum fs_channel channel, struct fs_task *task);

/* Runs a task now if it is its turn, and queues what remains. Returns whether it has finished. */
bool fs_link_submit(struct fs_link *link, enum fs_channel channel, struct fs_task *task);

/* Gives the queued tasks their turn, and returns whether any got on. */
bool fs_link_pump(struct fs_link *link);

/* Sends the open batch, if there is one. */
void fs_link_ship(struct fs_link *link);

/*
 * Sends the open batch if that is cheap, and this is the channel's first such call since the
 * context's last poll. So a lone message does not wait, and the rest of a burst still batches.
 */
static inline void fs_link_ship_if_first(struct fs_link *link, enum fs_channel channel)
{
    struct fs_context *context = link->context;
    const unsigned polls = atomic_load_explicit(&context->polls, memory_order_relaxed);
    if (polls != context->polls_at_first[channel] && link->has_cheap_packets) {
        context->polls_at_first[channel] = polls;
        fs_link_ship(link);
    }
}

/*
 * Whether all that was sent has left this process. Queued active messages don't count, since they
 * may wait for the peer's application for any length of time.
 */
bool fs_link_is_drained(const struct fs_link *link);

/* How many bytes of a channel may be on their way, or waiting at the receiver. */
static inline uint32_t fs_credit_window(enum fs_channel channel)
{
    return channel == FS_CHANNEL_RMA ? 4 * FS_MIB : FS_MIB;
}

#endif
