/*
 * The sender's side of a payload that stays with it until the target is ready. The payload is
 * either the application's buffer, for which a request stands, or a copy. Its link's context guards
 * it.
 */
#ifndef FS_AM_RENDEZVOUS_H
#define FS_AM_RENDEZVOUS_H

#include "am/pile.h"
#include "link/request.h"
#include "link/stream.h"

struct fs_rendezvous {
    struct fs_task task; /* Sends the payload in records, if the target asks for that. */
    struct fs_list node;
    struct fs_exchange *exchange;
    uint32_t id;
    struct fs_stream payload; /* Its type is retained. */
    struct fs_loan loan;      /* Open until the target has answered. Its end frees all of this. */
    struct fs_offer offer;
    bool announced; /* Until then its message refers to it, and no answer can be genuine. */
    bool recalled;  /* The application has its buffer back, or is waiting for that. */
    struct farside_request *request;
    void *copy;
    struct fs_pile_share share; /* Of a handler's copy. */
    size_t queued;              /* Of a held rank's copy. */
};

void fs_rendezvous_setup(void);

/*
 * Makes a request in `*request`, with a hold for the caller, or copies the payload if `request` is
 * null. The caller then sends the message that announces it.
 */
farside_status_t fs_rendezvous_create(struct fs_exchange *exchange, enum fs_channel channel,
                                      const struct fs_stream *payload,
                                      struct farside_request **request,
                                      struct fs_rendezvous **created);

/* Ends a rendezvous that the target has finished with, or will never hear of. */
void fs_rendezvous_close(struct fs_rendezvous *rendezvous);

/*
 * For a flush that has failed: takes back the buffers of the requests that were freed, since
 * nothing else will tell the application when it may reuse them. It may wait, and let go of the
 * context.
 */
void fs_rendezvous_recall_freed(struct fs_exchange *exchange);

#endif
