/*
 * Neighbours' extents, mapped here once however many windows lie in them. All of this is
 * thread-safe.
 */
#ifndef FS_TRANSPORT_SHM_MAPPING_H
#define FS_TRANSPORT_SHM_MAPPING_H

#include "transport/shm/heap.h"

struct fs_mapping;

/* Sets `*address` to where `place` is in this process, until the mapping is released. */
farside_status_t fs_mapping_acquire(struct fs_place place, struct fs_mapping **mapping,
                                    void **address);

/* A null mapping is ignored. */
void fs_mapping_release(struct fs_mapping *mapping);

/* Unmaps everything. */
void fs_mapping_clear(void);

#endif
