/*
 * The target's side of locks from other nodes. It stands in the turnstile for each such origin. The
 * body of FS_KIND_LOCK is a 32-bit fs_hold. A grant is not sent: the next answer implies it.
 */
#ifndef FS_EPOCH_GRANT_H
#define FS_EPOCH_GRANT_H

#include "window/window.h"

void fs_grants_setup(void);

/* Has `rank`, on this node, look again at its claims from other nodes. No context is held. */
void fs_grants_prompt(struct fs_window *window, int rank) FS_COLD;

#endif
