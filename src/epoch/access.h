/*
 * The access epoch on one target, from the call that asks for it to the moment that operations may
 * go. Much of that is put off until the first operation, so that an epoch costs nothing on the
 * targets that it doesn't touch. The caller holds no context.
 */
#ifndef FS_EPOCH_ACCESS_H
#define FS_EPOCH_ACCESS_H

#include "epoch/epoch.h"

/* For fs_access_open(): the operation does not go by messages, so it needs the lock itself. */
#define FS_NOT_PARKABLE SIZE_MAX

/* Fails unless the epoch covers `rank`. It changes nothing. */
farside_status_t fs_access_check(const struct fs_window *window, int rank);

farside_status_t fs_access_prepare(struct farside_win *win, int rank, size_t bytes);

/* Waits until an operation that sends or fetches `bytes` bytes may be issued. */
static inline farside_status_t fs_access_open(struct farside_win *win, int rank, size_t bytes)
{
    if (FS_LIKELY(fs_peer_access(&win->peers[rank]) >= FS_ACCESS_OPEN))
        return FARSIDE_OK;
    return fs_access_prepare(win, rank, bytes);
}

/* As fs_access_open(), for a remote lock alone. It does nothing if that epoch has closed. */
farside_status_t fs_access_ask(struct farside_win *win, int rank, size_t bytes);

/* ---- For the calls that open and close epochs ------------------------------------------------ */

/* These two need the guard. */

/* Adds a target to the epoch. If it returns true, call fs_access_lock() without the guard. */
bool fs_access_add(struct fs_window *window, int rank, enum fs_hold hold);
void fs_access_remove(struct fs_window *window, int rank);

/* Closes every target, and leaves the window in `mode`. It takes the guard. */
void fs_access_remove_all(struct fs_window *window, enum fs_epoch_mode mode);

/* Takes a lock in shared memory. */
farside_status_t fs_access_lock(struct fs_window *window, int rank);

/* Releases the lock on a rank of this node, if one was taken. */
void fs_access_unlock_near(struct fs_window *window, int rank);

/*
 * Adds the release of the lock on a rank elsewhere to its lane, and returns whether one was asked
 * for. The caller holds the home context.
 */
bool fs_access_unlock_far(struct fs_window *window, int rank);

/* Either of those, without completing anything. */
void fs_access_let_go(struct fs_window *window, int rank);

#endif
