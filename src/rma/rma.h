/* Windows, as start-up and finalize see them. */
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

#endif
