/*
 * An inbox is the target's end of a lane. While its origin waits for this rank's lock, the inbox
 * parks what follows the request. In all of this, the caller holds the home context.
 */
#ifndef FS_WINDOW_INBOX_H
#define FS_WINDOW_INBOX_H

#include "base/table.h"
#include "link/receive.h"
#include "window/window.h"

/*
 * The most that an origin sends behind a request for a lock, counting FS_PARKING_CHARGE for each
 * operation besides its data.
 */
#define FS_PARKING_LIMIT (16 * FS_KIB)
#define FS_PARKING_CHARGE 128

/* A request for a lock. See epoch/turnstile.h. */
struct fs_claim {
    enum fs_hold hold;
    int rank;
    bool queued;
    uint32_t ticket;
};

struct fs_inbox {
    uint32_t id;
    bool blocked;   /* Records are parked. */
    bool abandoned; /* It stays blocked, and parks nothing. */
    bool refusing;  /* The fragments that remain of this operation are skipped. */
    struct fs_window *window;
    const struct fs_peer *self; /* This rank's segment. */
    struct fs_link *link;
    struct fs_claim claim;
    struct fs_error *error; /* A refused write, for the next flush to report. */
    struct fs_list parked;
    size_t parked_bytes;
    struct fs_list in_window, in_claimants;
};

/* The inboxes of one link, by the index in their ids. */
struct fs_inboxes {
    struct fs_attachment attachment;
    struct fs_inbox **at;
    uint32_t count;
};

/* Runs a record of a lane. `type` is the one that it named when it arrived, or null. */
typedef bool fs_server(struct fs_inbox *inbox, const struct fs_record *record,
                       const struct farside_type *type);

void fs_inboxes_setup(void);
void fs_inboxes_destroy(struct fs_window *window);

static inline struct fs_inbox *fs_inbox_find(const struct fs_link *link, uint32_t id)
{
    const struct fs_inboxes *inboxes = (struct fs_inboxes *)link->attachments[FS_ATTACH_INBOXES];
    uint32_t index = id & (FS_TABLE_LIMIT - 1);
    struct fs_inbox *inbox = inboxes != NULL && index < inboxes->count ? inboxes->at[index] : NULL;
    return inbox != NULL && inbox->id == id ? inbox : NULL;
}

bool fs_inbox_park(struct fs_inbox *inbox, fs_server *server, const struct fs_record *record,
                   const struct farside_type *type);

/* The body of every handler of a lane's records. */
static inline FS_ALWAYS_INLINE bool fs_inbox_serve(struct fs_link *link, fs_server *server,
                                                   const struct fs_record *record,
                                                   const struct farside_type *type)
{
    struct fs_inbox *inbox = fs_inbox_find(link, record->id);
    if (FS_UNLIKELY(inbox == NULL))
        return false;
    if (FS_UNLIKELY(inbox->blocked))
        return fs_inbox_park(inbox, server, record, type);
    return server(inbox, record, type);
}

/* Runs the parked records, until one of them blocks the inbox again. */
void fs_inbox_unblock(struct fs_inbox *inbox);

/* Answers the oldest open question with an error. `text` completes "rank N refused ". */
void fs_inbox_refuse(struct fs_inbox *inbox, const struct fs_error *error) FS_COLD;

/* Keeps the error of a record that has no answer. */
void fs_inbox_keep(struct fs_inbox *inbox, const struct fs_error *error) FS_COLD;

void fs_inbox_give_up(struct fs_inbox *inbox, farside_status_t status) FS_COLD;

/* Takes the status of an update, which fails only if a dead rank holds its stripe. */
static inline void fs_inbox_check(struct fs_inbox *inbox, farside_status_t status)
{
    if (FS_UNLIKELY(status != FARSIDE_OK))
        fs_inbox_give_up(inbox, status);
}

/* The length of the body of FS_KIND_DONE for an error. It fills `body` unless that is null. */
size_t fs_refusal_write(const struct fs_error *error, char *body);

#endif
