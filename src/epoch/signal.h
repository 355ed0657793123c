/*
 * The signals of active-target epochs. Each changes the receiver's control block: the sender does
 * that itself on one node, and otherwise the receiver's handler does.
 */
#ifndef FS_EPOCH_SIGNAL_H
#define FS_EPOCH_SIGNAL_H

#include "window/lane.h"

enum fs_signal_kind {
    FS_SIGNAL_POST = 1, /* `index` is the rank that posted. */
    FS_SIGNAL_COMPLETE,
    FS_SIGNAL_ROUND /* `index` is the round, and `value` has the fence's number in its high half. */
};

/* The body of FS_KIND_SIGNAL, whose id is the window's, and of FS_KIND_LANE_SIGNAL. */
struct fs_signal {
    uint32_t what, index;
    uint64_t value;
};

void fs_signals_setup(void);

/* It may overtake operations. The caller holds no context. */
farside_status_t fs_signal_send(struct fs_window *window, int rank, struct fs_signal signal);

/*
 * Sends a signal that arrives only after the first view's operations on `rank` have landed. They
 * may not be complete locally yet. With `trail`, which is for a fence, later operations stay behind
 * them too, and none still writes to this rank's own segment. The caller holds no context.
 */
farside_status_t fs_signal_send_behind(struct fs_window *window, int rank, struct fs_signal signal,
                                       bool trail);

#endif
