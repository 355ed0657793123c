/* Windows, as the layers above see them. */
#ifndef FS_RMA_RMA_H
#define FS_RMA_RMA_H

#include "base/error.h"

struct fs_window;

void fs_rma_open(bool threads_multiple);

/* Ends the epochs that the application has left open, and keeps the first of them as an error. */
void fs_rma_drop_epochs(struct fs_error *error);

/* Destroys the windows that remain. No context will poll again. */
void fs_rma_close(bool keep_memory);

/* Gives up a window locally: one that is broken, or that no rank will use again. */
void fs_rma_dispose(struct fs_window *window);

/* farside_signal_wait(), where `shift` is added to each watch's `disp`. */
farside_status_t fs_signal_wait(const char *call, farside_win_t *win, uint64_t shift, size_t count,
                                farside_watch_t *watches, size_t needed, uint64_t timeout_ns);

#endif
