/*
 * An inbox is the target's end of a lane. The home context guards all of this.
 *
 * Handlers never wait. An inbox whose next record cannot run yet parks that and all that follow:
 * while its origin's claim has not been granted, or during a stall, which is while someone else
 * holds a stripe that the record needs, or while it has to wait for a device. The origin limits
 * what it sends behind a claim. It knows nothing of a stall, so records that are parked by one keep
 * their credits.
 */
#ifndef FS_ROUTE_INBOX_H
#define FS_ROUTE_INBOX_H

#include "base/table.h"
#include "route/protocol.h"
#include "route/route.h"

struct fs_inbox {
    struct fs_origin origin;
    uint32_t id;
    bool awaits_lock, awaits_stripe;
    bool awaits_device; /* It is busy. See device_inbox.h. */
    bool refusing;      /* The fragments that remain of this operation are skipped. */
    bool is_metered;    /* Its traffic counts towards adoption. See window/adoption.h. */
    /* The offset of the last operation that was searched for. Another's may come between its parts.
     */
    uint64_t searched_at;
    struct fs_link *link;
    const struct fs_segment *segment; /* This rank's. */
    struct fs_regions *regions;
    const struct farside_type *type; /* What the running fragment named when it arrived. */
    struct fs_error *error;          /* A refused write, for the next flush to report. */
    struct fs_device_inbox *device;  /* Null until it has served memory on one. */

    struct fs_list parked;
    size_t parked_room;

    /* These describe a stall. */
    size_t done; /* Of the first parked record: the target's bytes, or those of a row's items. */
    int blocker; /* The job's rank that holds the stripe, or -1 for a device. */
    bool warned;
    uint64_t retry_ns;
    struct fs_chore retrying;

    struct fs_list in_window, in_stalled;
};

/* The inboxes of one link, by the index in their ids. */
struct fs_inboxes {
    struct fs_attachment attachment;
    struct fs_inbox **at;
    uint32_t count;
};

void fs_inboxes_setup(void);
void fs_inboxes_destroy(struct fs_window *window);

/* Registers the servers of operations. */
void fs_serve_setup(void);

static inline struct fs_inbox *fs_inbox_of(struct fs_origin *origin)
{
    return FS_CONTAINER_OF(origin, struct fs_inbox, origin);
}

static inline struct fs_inbox *fs_inbox_find(const struct fs_link *link, uint32_t id)
{
    const struct fs_inboxes *inboxes = (struct fs_inboxes *)link->attachments[FS_ATTACH_INBOXES];
    const uint32_t index = id & (FS_TABLE_LIMIT - 1);
    struct fs_inbox *inbox = inboxes != NULL && index < inboxes->count ? inboxes->at[index] : NULL;
    return inbox != NULL && inbox->id == id ? inbox : NULL;
}

/* A server calls this if it has found a stripe held. It will be run again, with `done` set so. */
static inline void fs_inbox_stall(struct fs_inbox *inbox, size_t done)
{
    inbox->awaits_stripe = true;
    inbox->done = done;
}

/* Has a stalled inbox try again at the next poll. */
static inline void fs_inbox_hurry(struct fs_inbox *inbox)
{
    inbox->retry_ns = 0;
}

/* The place of the running record among those that fs_route_arrivals() counts. */
uint64_t fs_inbox_arrival(const struct fs_inbox *inbox);

/* Explains why an operation cannot reach `missing`. The text completes "rank N refused ". */
void fs_inbox_explain(const struct fs_inbox *inbox, enum fs_action action, struct fs_range missing,
                      struct fs_error *error) FS_COLD;

/* Answers the oldest open question with an error. */
void fs_inbox_refuse(struct fs_inbox *inbox, const struct fs_error *error) FS_COLD;

/* The same for the task whose turn it is, with or without an error. False means it has to wait. */
bool fs_inbox_conclude(const struct fs_inbox *inbox, const struct fs_error *error);

/* Keeps the error of a write, which has no answer of its own. */
void fs_inbox_keep(struct fs_inbox *inbox, const struct fs_error *error) FS_COLD;

/* Refuses an operation, or keeps its error, according to whether it has an answer. */
void fs_inbox_turn_down(struct fs_inbox *inbox, enum fs_action action, const struct fs_error *error)
    FS_COLD;

#endif
