/* The epoch state machine, as the layers above see it. The caller holds no context. */
#ifndef FS_EPOCH_EPOCH_H
#define FS_EPOCH_EPOCH_H

#include "window/timeline.h"

void fs_epochs_setup(void);

/* FARSIDE_ERR_EPOCH if any epoch is open, other than a fence that has not been used. */
farside_status_t fs_epoch_check_closed(const struct fs_window *window);

/* Waits until the targets have run the messages that closed this rank's epochs. */
farside_status_t fs_epoch_settle(struct fs_window *window);

/* Lets go of the epochs that are open, without waiting, so that no other rank waits for them. */
void fs_epoch_abandon(struct fs_window *window);

/* ---- For the calls that open and close epochs ------------------------------------------------ */

static inline enum fs_epoch_mode fs_epoch_mode(const struct fs_window *window)
{
    return (enum fs_epoch_mode)atomic_load_explicit(&window->epoch.mode, memory_order_relaxed);
}

static inline void fs_epoch_set_mode(struct fs_window *window, enum fs_epoch_mode mode)
{
    if (fs_tracing())
        fs_timeline_access(window, mode);
    atomic_store_explicit(&window->epoch.mode, (uint8_t)mode, memory_order_relaxed);
}

static inline bool fs_epoch_is_vacant(const struct fs_window *window)
{
    return fs_epoch_mode(window) <= FS_EPOCH_FENCE_IDLE;
}

/* Such as "a lock_all epoch is open". */
const char *fs_epoch_describe(const struct fs_window *window);

/* Starts a call that takes a mode, of which `allowed` has the bits that make sense. */
farside_status_t fs_epoch_check_mode(const struct fs_window *window, unsigned mode,
                                     unsigned allowed);

/* A call that closes an epoch goes on after an error. It returns the last, whose text is kept. */
static inline farside_status_t fs_latest(farside_status_t before, farside_status_t now)
{
    return now != FARSIDE_OK ? now : before;
}

#endif
