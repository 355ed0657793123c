/*
 * Messages between their arrival and their handlers. They wait in parcels, so that the handlers can
 * run with the home context unlocked, and a slow one holds up no RMA. The caller holds that
 * context.
 */
#ifndef FS_AM_DISPATCH_H
#define FS_AM_DISPATCH_H

#include "am/exchange.h"

enum fs_parcel_state {
    FS_PARCEL_RECORDS, /* Whole short messages and syncs, as they travelled. */
    FS_PARCEL_OFFERED, /* One long message, whose rendezvous has not started. */
    FS_PARCEL_FILLING,
    FS_PARCEL_LANDED, /* Its payload is in a window, which has not been looked up. */
    FS_PARCEL_READY,
    FS_PARCEL_VOID /* Its payload will never come, so it is only counted. */
};

struct fs_parcel {
    struct fs_list node;
    enum fs_parcel_state state;
    size_t taken, used; /* Of `data` for records, and of the payload for a long message. */
    size_t capacity;

    /* A long message has its header in `data`, and then its offer. */
    enum fs_channel channel;
    uint32_t id;
    struct fs_long_head head;
    size_t offer_bytes;
    size_t room; /* The credits that it has cost. */
    char *payload;
    farside_win_t *win;
    struct fs_task task; /* Waits for `taking`. */
    struct fs_taking taking;
    struct fs_exchange *exchange;

    _Alignas(8) char data[];
};

void fs_receive_setup(void);
void fs_quiesce_setup(void);

/* A null parcel is ignored. */
void fs_parcel_free(struct fs_parcel *parcel);
void fs_parcels_clear(void);

/* Starts the rendezvous of the parcel that is next to run. */
void fs_parcel_fetch(struct fs_parcel *parcel);

/* Finds the window of a landed parcel that is about to run, or makes the parcel void. */
void fs_parcel_locate(struct fs_parcel *parcel);

struct fs_dispatcher {
    struct fs_list ready; /* Exchanges that have parcels. */
    bool running;         /* A thread is in the handlers. */
    bool paused;
    uint64_t ran;
};

extern FS_HIDDEN struct fs_dispatcher fs_dispatcher;

static inline void fs_dispatch_enlist(struct fs_exchange *exchange, struct fs_parcel *parcel)
{
    fs_list_append(&exchange->parcels, &parcel->node);
    if (fs_list_empty(&exchange->in_ready))
        fs_list_append(&fs_dispatcher.ready, &exchange->in_ready);
    fs_home()->handlers_due = true;
}

/* Runs handlers for a short while, and returns whether it did anything. */
bool fs_dispatch(void);

/* Wakes the threads that sleep, since messages that had to wait may now run. */
void fs_dispatch_rouse(void);

/* Finds a message that is next to run and has no handler. */
bool fs_dispatch_find_stalled(unsigned *handler, int *source);

/* Waits until no thread is in the handlers. */
farside_status_t fs_dispatch_await_idle(void);

#endif
