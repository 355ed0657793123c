/* Copies by the kernel between this process and a neighbour's private memory. */
#ifndef FS_NODE_CROSS_H
#define FS_NODE_CROSS_H

#include <sys/uio.h>

#include "node/node.h"

/* Whether the kernel permits such copies with `rank`, and its process id means the same here. */
bool fs_cross_allowed(int rank);

/* A neighbour's heartbeat, and when a caller last saw it move. It starts out zeroed. */
struct fs_pulse {
    uint64_t seen_ns;
    uint32_t beat;
};

/*
 * Whether `rank` has a core to spare for messages just now. If so, a pipeline through the rings
 * copies on two cores and beats the kernel, which pins each page and copies on one.
 */
bool fs_cross_peer_is_idle(int rank, struct fs_pulse *pulse);

/*
 * Announces copies with `rank`, and returns whether they may go ahead. They may not while it moves
 * its pages, since a copy holds the old ones. Call fs_cross_end() either way.
 */
bool fs_cross_begin(struct fs_visitor *visitor, int rank);
void fs_cross_end(struct fs_visitor *visitor);

/*
 * Turns later copies with this rank away, and waits for those that have begun, without making
 * progress. It is false after the deadline. Call fs_cross_admit() either way.
 */
bool fs_cross_bar(uint64_t deadline_ns);
void fs_cross_admit(void);

/* The two lists have `count` entries each, of pairwise equal lengths. They are consumed. */
farside_status_t fs_cross_copy(int rank, bool write, struct iovec *local, struct iovec *remote,
                               size_t count);

/* The same, but it only returns 0 or a value of errno. */
int fs_cross_try(int rank, bool write, struct iovec *local, struct iovec *remote, size_t count);

/* Begins, tries and ends the copy of one block, and returns whether it was made. */
bool fs_cross_try_block(struct fs_visitor *visitor, int rank, bool write, struct iovec local,
                        struct iovec remote);

#endif
