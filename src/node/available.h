/*
 * How much memory this process can still commit. A memfd has no size limit of its own, so without
 * this check a window that is too large would bring the OOM killer, not an error.
 */
#ifndef FS_NODE_AVAILABLE_H
#define FS_NODE_AVAILABLE_H

#include <stdint.h>

/*
 * The least of the machine's available memory and the room in each enclosing cgroup, or UINT64_MAX
 * if nothing can be read. `root` is put before /proc and /sys.
 */
uint64_t fs_memory_available(const char *root);

#endif
