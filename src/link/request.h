/*
 * A request stands for the local completion of one operation or message. Each part of that which is
 * still under way has a hold on it. It is guarded by its context.
 */
#ifndef FS_LINK_REQUEST_H
#define FS_LINK_REQUEST_H

#include <stdlib.h>

#include "link/wait.h"

/*
 * Waits until the request has no holds, or without `block` only looks for a reason why that will
 * never be. After a failure, nothing touches the operation's buffers again. The context is locked.
 */
typedef farside_status_t fs_request_attender(struct farside_request *request, bool block);

struct farside_request {
    struct fs_context *context;
    fs_request_attender *attend;
    void *owner; /* For `attend`. It is valid while there are holds. */
    size_t holds;
    bool given_up;       /* No one will ask for its outcome, so the last hold frees it. */
    bool needs_handlers; /* Only one of this rank's handlers can complete it. */
    farside_status_t status;
    char *text;                   /* Why it failed. It may be null. */
    struct fs_check_token *token; /* The race checker's, or null. */
};

/* Makes a request with one hold, which is the caller's. It is null if memory has run out. */
static inline struct farside_request *fs_request_new(struct fs_context *context,
                                                     fs_request_attender *attend, void *owner)
{
    struct farside_request *request = malloc(sizeof *request);
    if (request != NULL)
        *request = (struct farside_request){context, attend, owner, .holds = 1};
    return request;
}

/* These three ignore a null request. */

static inline struct farside_request *fs_request_hold(struct farside_request *request)
{
    if (request != NULL)
        request->holds++;
    return request;
}

static inline void fs_request_release(struct farside_request *request)
{
    if (request != NULL && --request->holds == 0 && request->given_up) {
        free(request->text);
        free(request);
    }
}

/* The first failure stays. */
void fs_request_fail(struct farside_request *request, farside_status_t status, const char *text)
    FS_COLD;

/*
 * Releases the hold of the call that made `*request`. It sets that to null if the call has failed,
 * or if the request has nothing more to tell.
 */
static inline void fs_request_hand_over(struct farside_request **request, farside_status_t status)
{
    struct farside_request *made = *request;
    made->given_up = status != FARSIDE_OK || (made->holds == 1 && made->status == FARSIDE_OK);
    if (made->given_up)
        *request = NULL;
    fs_request_release(made);
}

/* farside_request_wait() for a request that is not null, inside another call. */
farside_status_t fs_request_wait(farside_request_t **request);

#endif
