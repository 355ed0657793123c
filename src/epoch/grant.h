/* The target's side of locks from other nodes. It stands in the turnstile for each such origin. */
#ifndef FS_EPOCH_GRANT_H
#define FS_EPOCH_GRANT_H

#include "window/window.h"

void fs_grants_setup(void);

#endif
