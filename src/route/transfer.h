/*
 * A transfer is the part of an operation that a lane's driver carries by itself: a native put, get,
 * atomic or flush, or the data of a message that is sent in place. The view's context guards it.
 */
#ifndef FS_ROUTE_TRANSFER_H
#define FS_ROUTE_TRANSFER_H

#include "route/lane.h"

/* It uses either the application's buffer, or else its own stage. */
struct fs_transfer {
    struct fs_loan loan; /* Close it after the last call on the driver. */
    struct fs_list node;
    struct fs_lane *lane; /* Null once finalize has destroyed that. */
    uint64_t number;
    struct farside_request *request;
    bool in_place;
    void *result; /* Unless it is null, the stage is copied here at the end. */
    size_t stage_bytes;
    _Alignas(8) char stage[];
};

#define FS_IN_PLACE SIZE_MAX

/*
 * Transfers with no longer a stage than this are used again, so a short one allocates nothing. One
 * in place has a stage of this length too.
 */
#define FS_POOLED_STAGE_BYTES 256

#define FS_MOST_TRANSFERS 256 /* Of one lane, before it waits for some. */

/* Begins a transfer with a stage of `stage_bytes`, or FS_IN_PLACE. The operation may be null. */
farside_status_t fs_transfer_begin(struct fs_lane *lane, struct fs_operation *operation,
                                   size_t stage_bytes, struct fs_transfer **begun);

/* Takes the status with which the driver answered a transfer's one call, and closes its loan. */
farside_status_t fs_transfer_end(struct fs_transfer *transfer, farside_status_t status);

/* Whether the transfers up to `number` have all ended. */
static inline bool fs_transfers_have_ended(const struct fs_lane *lane, uint64_t number)
{
    const struct fs_list *list = &lane->transfers.list;
    return fs_list_empty(list) ||
           FS_CONTAINER_OF(list->next, struct fs_transfer, node)->number > number;
}

/*
 * Prepares for one more native call: it unpacks the target's key, and waits until the lane has
 * fewer than `limit` transfers. It fails on a broken window, whose targets may have taken their
 * memory back.
 */
farside_status_t fs_transfers_admit(struct fs_lane *lane, size_t limit);

void fs_transfers_clear(struct fs_lane *lane);

#endif
