/* The operations that a target finishes after their records have run: gets, and copies by RDMA. */
#ifndef FS_RMA_STREAM_H
#define FS_RMA_STREAM_H

#include "rma/operation.h"
#include "window/inbox.h"

/* A decoded record. */
struct fs_piece {
    enum fs_action action;
    farside_op_t op;
    uint64_t offset;
    struct fs_layout target;
    size_t position, bytes;
    const char *operands;
};

static inline bool fs_inbox_is_dynamic(const struct fs_inbox *inbox)
{
    return inbox->window->flavor == FARSIDE_FLAVOR_DYNAMIC;
}

static inline char *fs_inbox_address(const struct fs_inbox *inbox, uint64_t offset)
{
    return fs_address(inbox->self->base, (int64_t)offset);
}

/* The refusal of an operation that reaches outside the regions of a dynamic window. */
void fs_explain_missing(enum fs_action action, struct fs_range missing, struct fs_error *error)
    FS_COLD;

/* The piece has been checked. */
void fs_serve_get(struct fs_inbox *inbox, const struct fs_piece *piece);

fs_server fs_serve_rendezvous;

#endif
