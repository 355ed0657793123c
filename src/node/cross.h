/* Copies by the kernel between this process and a neighbour's private memory. */
#ifndef FS_NODE_CROSS_H
#define FS_NODE_CROSS_H

#include <farside.h>
#include <sys/uio.h>

/*
 * Whether the kernel permits such copies with `rank`, and its process id means the same here. The
 * answer costs a system call, so keep it.
 */
bool fs_cross_allowed(int rank);

/*
 * Whether `rank` has a core to spare for messages just now. If so, a pipeline through the rings
 * copies on two cores and beats the kernel, which pins each page and copies on one.
 */
bool fs_cross_peer_is_idle(int rank);

/* Whether `rank` is moving its pages. If not, it will wait for the visit that the caller is in. */
bool fs_cross_is_barred(int rank);

/* The two lists have `count` entries each, of pairwise equal lengths. They are consumed. */
farside_status_t fs_cross_copy(int rank, bool write, struct iovec *local, struct iovec *remote,
                               size_t count);

#endif
