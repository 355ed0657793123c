/* A window's epochs in the trace. The caller has tested fs_tracing(). */
#ifndef FS_EPOCH_TIMELINE_H
#define FS_EPOCH_TIMELINE_H

#include "window/window.h"

/* The access epoch is about to get this mode. */
void fs_timeline_access(const struct fs_window *window, enum fs_epoch_mode mode) FS_COLD;

/* An exposure epoch opens or closes. */
void fs_timeline_exposure(const struct fs_window *window, bool exposed) FS_COLD;

#endif
