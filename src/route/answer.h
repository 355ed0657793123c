/* The operations that a target finishes after their records have run: gets, and copies by RDMA. */
#ifndef FS_ROUTE_ANSWER_H
#define FS_ROUTE_ANSWER_H

#include "route/inbox.h"

/* A decoded record: a part of an operation, or all of it. */
struct fs_piece {
    enum fs_action action;
    farside_op_t op;
    uint64_t offset;
    struct fs_layout target;
    size_t position, bytes; /* In the target's packed form. */
    const char *operands;
    bool at_once; /* As in a fragment's head. */
};

static inline bool fs_piece_is_streamed(const struct fs_piece *piece)
{
    return fs_answer_is_streamed(piece->action, piece->bytes, piece->at_once);
}

/* The piece has been checked. */
void fs_answer_get(struct fs_inbox *inbox, const struct fs_piece *piece);

fs_server fs_serve_rendezvous;

#endif
