/*
 * Neighbours' extents, mapped here once however many windows lie in them. All of this is
 * thread-safe.
 */
#ifndef FS_MEMORY_MAPPING_H
#define FS_MEMORY_MAPPING_H

#include "memory/heap.h"

/* Sets `*address` to where `place` is in this process, until that address is released. */
farside_status_t fs_mapping_acquire(struct fs_place place, void **address);

/* A null address is ignored. */
void fs_mapping_release(const void *address);

/* Unmaps everything. */
void fs_mapping_clear(void);

#endif
