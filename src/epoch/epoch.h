/* A window's epochs, as the layers above see them. */
#ifndef FS_EPOCH_EPOCH_H
#define FS_EPOCH_EPOCH_H

#include "route/route.h"

void fs_epochs_setup(void);

/* Fails unless an access epoch covers `rank`. It changes nothing. */
farside_status_t fs_epoch_check_access(const struct fs_window *window, int rank);

farside_status_t fs_access_prepare(struct farside_win *view, int rank);

/* Opens a neighbour's closed gate if that takes no lock and no wait, and returns the gate either
 * way. */
unsigned fs_epoch_try_admit(struct fs_window *window, int rank);

/* Waits until operations on `rank` may be issued. It fails if no epoch covers that rank. */
static inline farside_status_t fs_epoch_admit(struct farside_win *view, int rank)
{
    if (FS_LIKELY(fs_segment_gate(fs_view_segment(view, rank)) >= FS_GATE_OPEN))
        return FARSIDE_OK;
    return fs_access_prepare(view, rank);
}

/* A flush of one rank or FS_ALL_RANKS, under the name of another call. */
farside_status_t fs_epoch_flush(const char *call, farside_win_t *win, int rank,
                                enum fs_where where);

/* Keeps a view that has just been made from overtaking what the last fence has left on its way. */
farside_status_t fs_epoch_admit_view(struct fs_window *window);

/* FARSIDE_ERR_EPOCH if any epoch is open, other than a fence that has not been used. */
farside_status_t fs_epoch_check_closed(const struct fs_window *window);

/* Breaks the window, and ends its open epochs without waiting, so that no rank waits for them. */
void fs_epoch_drop(struct fs_window *window);

/* Ends the window's open epochs in the trace. It takes no more calls. */
void fs_epoch_end_trace(struct fs_window *window);

/* Forgets the window, which is about to be destroyed. */
void fs_epoch_clear(struct fs_window *window);

#endif
