/* Puts and gets that need no help from the target: copies by the kernel, and by the network. */
#ifndef FS_RMA_DIRECT_H
#define FS_RMA_DIRECT_H

#include "rma/operation.h"
#include "window/lane.h"

/* Whether a direct copy looks better than messages. The caller holds no context. */
bool fs_direct_suits(const struct farside_win *win, int rank, const struct fs_operation *operation);

/*
 * Makes the copy, or clears `*direct` and does nothing if messages are better after all. The caller
 * holds the context.
 */
farside_status_t fs_direct_run(struct fs_lane *lane, const struct fs_operation *operation,
                               bool *direct);

#endif
