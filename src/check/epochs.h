/* The checker's forms of the calls that open and close epochs. See struct fs_checker. */
#ifndef FS_CHECK_EPOCHS_H
#define FS_CHECK_EPOCHS_H

#include "check.h"

__typeof__(farside_win_fence) fs_check_fence;
__typeof__(farside_win_post) fs_check_post, fs_check_start;
__typeof__(farside_win_complete) fs_check_complete, fs_check_unlock_all;
__typeof__(farside_win_lock) fs_check_lock;
__typeof__(farside_win_unlock) fs_check_unlock;
__typeof__(farside_win_lock_all) fs_check_lock_all;
__typeof__(farside_ctx_order) fs_check_ctx_order;

farside_status_t fs_check_flush(const char *call, farside_win_t *win, int rank, bool is_remote);
farside_status_t fs_check_issue(farside_win_t *win, struct fs_operation *operation);
void fs_check_exposure_ended(farside_win_t *win);

/* These two need the lock. */
void fs_epochs_close_window(const struct fs_window *window);
void fs_epochs_close(void);

#endif
