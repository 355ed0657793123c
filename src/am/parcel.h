/*
 * A parcel is a block of the heap that holds messages between their arrival and their handlers:
 * either a row of short messages, or one long message. Copying them out of their packets lets the
 * handlers run with the home context unlocked, so a slow one holds up no RMA. That context guards a
 * parcel, except while it is out of its flow to be run.
 */
#ifndef FS_AM_PARCEL_H
#define FS_AM_PARCEL_H

#include "am/exchange.h"
#include "window/regions.h"

enum fs_parcel_state {
    FS_PARCEL_SHORT,   /* A row of short messages and syncs. The other states are a long one's. */
    FS_PARCEL_OFFERED, /* Its rendezvous has not started. */
    FS_PARCEL_FILLING,
    FS_PARCEL_LANDED, /* Its payload is in a window, which has not been looked up. */
    FS_PARCEL_READY,
    FS_PARCEL_VOID /* Its payload will never come, so it is only counted. */
};

/* Precedes the body of each short message in a parcel. Bodies are padded to 8 bytes. */
struct fs_item_head {
    uint64_t arrival;
    uint32_t id; /* FS_SYNC_ID for a sync. */
    uint32_t bytes;
};

#define FS_SYNC_ID UINT32_MAX

static inline size_t fs_item_room(size_t body_bytes)
{
    return sizeof(struct fs_item_head) + fs_align_up(body_bytes, 8);
}

struct fs_parcel {
    struct fs_list node;
    struct fs_exchange *exchange;
    enum fs_channel channel;
    enum fs_parcel_state state;
    size_t taken, used; /* Of `data` for short messages, and of the payload for a long one. */
    size_t capacity;

    /* A long message has its header in `data`, and then its offer. */
    uint64_t arrival;
    uint32_t id;
    struct fs_long_head head;
    size_t offer_bytes;
    size_t room; /* The credits that it has cost. */
    char *payload;
    struct fs_task task; /* Waits for `taking`. */
    struct fs_taking taking;

    /* These are for a landed message. */
    uint64_t behind;         /* What fs_route_arrivals() gave when it came. */
    struct fs_layout target; /* Its type is retained, or null if only the head's span is known. */
    farside_win_t *win;
    struct fs_pin pin; /* In use while there is a window. */

    _Alignas(8) char data[];
};

static inline struct fs_item_head *fs_item_head_at(struct fs_parcel *parcel, size_t offset)
{
    return (void *)(parcel->data + offset);
}

void fs_receive_setup(void);

/* A null parcel is ignored. */
void fs_parcel_free(struct fs_parcel *parcel);
void fs_parcels_clear(void);

/* Starts the rendezvous of the parcel that is next to run. */
void fs_parcel_fetch(struct fs_parcel *parcel);

/* Makes a parcel that has just arrived a landed one. */
void fs_parcel_land(struct fs_parcel *parcel);

/* Whether the put of a landed parcel has been applied. It can be parked behind an accumulate. */
bool fs_parcel_has_data(const struct fs_parcel *parcel);

/* Finds and pins the memory of a landed parcel that is about to run, or makes the parcel void. */
void fs_parcel_locate(struct fs_parcel *parcel);

#endif
