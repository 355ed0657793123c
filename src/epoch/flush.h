/* Completing operations. These also return what the targets have refused. */
#ifndef FS_EPOCH_FLUSH_H
#define FS_EPOCH_FLUSH_H

#include "window/lane.h"

enum fs_completeness {
    FS_LOCALLY,
    FS_REMOTELY
};

/* For these three, the caller holds no context. */

farside_status_t fs_flush(struct farside_win *win, int rank, enum fs_completeness how);
farside_status_t fs_flush_all(struct farside_win *win, enum fs_completeness how);

/* Completes remotely what the views after the first have sent to `rank`, or with -1 to all. */
static inline farside_status_t fs_flush_other_views(struct fs_window *window, int rank)
{
    farside_status_t status = FARSIDE_OK;
    for (struct farside_win *view = atomic_load(&window->view.next); FS_UNLIKELY(view != NULL);
         view = atomic_load(&view->next)) {
        farside_status_t flushed =
            rank < 0 ? fs_flush_all(view, FS_REMOTELY) : fs_flush(view, rank, FS_REMOTELY);
        status = flushed != FARSIDE_OK ? flushed : status;
    }
    return status;
}

/*
 * Completes the operations that a later record of the lane could overtake: native ones, and gets
 * that the target reads as it replies. The caller holds the lane's context.
 */
farside_status_t fs_flush_unordered(struct fs_lane *lane);

#endif
