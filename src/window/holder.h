/* Names the holder of a lock in the message of a long wait. A remote lock's target has to be asked.
 */
#ifndef FS_WINDOW_HOLDER_H
#define FS_WINDOW_HOLDER_H

#include "window/window.h"

void fs_holders_setup(void);

/* Appends to `text` what the `holders` of a turnstile say. */
void fs_holders_describe(uint64_t holders, char *text, size_t capacity);

/* These do nothing unless the wait, which is a window's, is held up by a remote lock. */
void fs_holders_inquire(const struct fs_wait *wait);
void fs_holders_describe_remote(const struct fs_window_wait *wait, char *text, size_t capacity);

#endif
