/*
 * A parcel is a block of the heap that holds messages between their arrival and their handlers:
 * either a row of short messages, or one long message. Copying them out of their packets lets the
 * handlers run with the home context unlocked, so a slow one holds up no RMA. That context guards a
 * parcel, except while it is out of its list to be run.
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

struct fs_parcel {
    struct fs_list node;
    struct fs_exchange *exchange;
    enum fs_parcel_state state;
    size_t taken, used, capacity; /* Of `data`, which holds records as they travel. */

    /* A long message has one record there, without its head. */
    struct fs_long_head head;
    size_t room; /* The credits that it has cost. */
    char *payload;
    size_t filled;
    struct fs_task task; /* Waits for `taking`. */
    struct fs_taking taking;

    /* These are for a landed message. */
    uint64_t behind;         /* What fs_route_arrivals() gave when it came. */
    struct fs_layout target; /* Its type is retained, or null if only the head's span is known. */
    farside_win_t *win;
    struct fs_pin pin; /* In use while there is a window. */

    _Alignas(8) char data[];
};

/* The record of a parcel's next message. */
static inline struct fs_record fs_parcel_next(const struct fs_parcel *parcel)
{
    return fs_record_at(parcel->data + parcel->taken);
}

static inline enum fs_channel fs_parcel_channel(const struct fs_parcel *parcel)
{
    return fs_channel_of(fs_parcel_next(parcel).kind);
}

/* Puts the lone message (see turn.h) in a parcel, like any other. */
void fs_lone_enlist(void);

void fs_receive_setup(void);

/*
 * Sets aside the application's messages that are ahead of the handlers' first, and returns the
 * parcel that starts with that one, or null.
 */
struct fs_parcel *fs_parcels_overtake(struct fs_exchange *exchange);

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
