/*
 * Neighbours' extents, mapped here once however many windows lie in them. All of this is
 * thread-safe.
 */
#ifndef FS_MEMORY_MAPPING_H
#define FS_MEMORY_MAPPING_H

#include "memory/heap.h"

/* Sets `*address` to where `place` is in this process, until that address is released. */
farside_status_t fs_mapping_acquire(struct fs_place place, void **address);

/*
 * Likewise sets `*start` to one mapping of the node's file, and returns how much of the file that
 * covers. It returns 0 if there can be none.
 */
uint64_t fs_mapping_acquire_file(void **start);

/* A null address is ignored. */
void fs_mapping_release(const void *address);

/* The place of a range in a block of this rank's, or in one of these mappings. It may be empty. */
struct fs_place fs_place_of(const void *base, size_t bytes);

/* Whether an address lies in one of these mappings, which may be an idle one. */
bool fs_mapping_holds(uint64_t address);

/* Whether `bytes` more bytes of mappings would leave the application most of its `ulimit -v`. */
bool fs_mapping_is_cheap(uint64_t bytes);

/* Forgets every mapping, and unmaps it unless it is in use and `keep` is true. */
void fs_mapping_clear(bool keep);

#endif
