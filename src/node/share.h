/*
 * One core cannot copy as fast as memory allows. So a rank that waits takes a share of a long copy
 * that a neighbour makes to or from it, and has the kernel reach the neighbour's buffer.
 *
 * The neighbour, or origin, takes the rank's board, and describes the copy there. It then takes
 * pieces from the front, and the helper takes them from the back. Nothing depends on the helper
 * until it has taken a piece. From then on the origin has to wait for that piece, as for any loan.
 *
 * A mapped copy gains from help only if it is slow, as when its lines cross between the cores
 * anyway. The origin judges that by the front of the copy, which is its own with or without help,
 * and so lies in the same caches either way.
 */
#ifndef FS_NODE_SHARE_H
#define FS_NODE_SHARE_H

#include "node/node.h"

/* Shorter copies gain nothing from help: by the kernel, and by loads and stores. */
#define FS_LEAST_SHARED_BYTES (64 * FS_KIB)
#define FS_LEAST_SHARED_MAPPED_BYTES (128 * FS_KIB)

/* A copy between this process and a neighbour. */
struct fs_shared_copy {
    int rank;   /* In the job. */
    bool write; /* To the neighbour. */
    char *local;
    char *remote; /* In the neighbour's process. */
    size_t bytes;
    /* Makes a part of the copy. */
    farside_status_t (*copy)(const struct fs_shared_copy *copy, size_t start, size_t bytes);
    bool is_mapped; /* It does so by loads and stores. */
};

/* Makes the whole copy, with the neighbour's help if that can be had. It makes no progress. */
farside_status_t fs_share(const struct fs_shared_copy *copy);

/* Whether a board has pieces left. */
static inline bool fs_share_is_open(uint64_t cursor)
{
    return (uint32_t)cursor < cursor >> 32;
}

bool fs_share_take_piece(void);

/* Copies a piece for a neighbour, if one is on offer. The caller has nothing better to do. */
static inline bool fs_share_help(void)
{
    const struct fs_board *board = &fs_node_member(fs_node.own)->board;
    return FS_UNLIKELY(
               fs_share_is_open(atomic_load_explicit(&board->cursor, memory_order_relaxed))) &&
           fs_share_take_piece();
}

#endif
