/*
 * Taking pages before they are touched, so that a lack of memory is an error now, and not the end
 * of the process later.
 */
#ifndef FS_NODE_COMMIT_H
#define FS_NODE_COMMIT_H

#include <farside.h>

/* Commits the writable pages that hold `bytes` bytes at `address`. Their contents stay. */
farside_status_t fs_commit(void *address, size_t bytes);

#endif
