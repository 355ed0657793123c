/* The local completion of one operation. It is guarded by the context of the operation's view. */
#ifndef FS_WINDOW_REQUEST_H
#define FS_WINDOW_REQUEST_H

#include <stdlib.h>

#include "base/error.h"

struct farside_request {
    struct fs_context *context;
    struct fs_lane *lane; /* Valid while `pending` is not 0. Null for an active message. */
    int rank;             /* The target of an active message, in the job. */
    size_t pending;       /* Its replies and transfers that have not finished. */
    bool abandoned;       /* The application has freed it. */
    farside_status_t status;
    char *text; /* Why it failed. It may be null. */
};

static inline void fs_request_destroy(struct farside_request *request)
{
    free(request->text);
    free(request);
}

/* These ignore a null request. */

static inline struct farside_request *fs_request_hold(struct farside_request *request)
{
    if (request != NULL)
        request->pending++;
    return request;
}

static inline void fs_request_drop(struct farside_request *request)
{
    if (request != NULL && --request->pending == 0 && request->abandoned)
        fs_request_destroy(request);
}

#endif
