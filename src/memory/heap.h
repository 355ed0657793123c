/*
 * This rank's memory that its neighbours can map. Small blocks share growing arenas, or mappings
 * would run out; a large block is an extent of its own. All of this is thread-safe.
 */
#ifndef FS_MEMORY_HEAP_H
#define FS_MEMORY_HEAP_H

#include "node/extent.h"

/* An address in a form that a neighbour can map. An empty extent means none. */
struct fs_place {
    struct fs_extent extent;
    uint64_t offset;
};

enum fs_heap_contents {
    FS_HEAP_ANY,
    FS_HEAP_ON_DEMAND, /* Any, and a large block gets its pages only as they are touched. */
    FS_HEAP_ZEROED,
    FS_HEAP_UNCOMMITTED /* Zeroed, and the ranks that will use its parts each commit their own. */
};

/* `alignment` is a power of two, or 0. Blocks are aligned to a cache line at least. */
farside_status_t fs_heap_alloc(size_t bytes, size_t alignment, enum fs_heap_contents contents,
                               void **base);

/* Returns false if `base` is not the start of a block. */
bool fs_heap_free(void *base);

/* Keeps the block that holds `address` from being used again, even once it has been freed. */
void fs_heap_condemn(const void *address);

/* The place of a range that lies wholly in the heap. Any other range has none. */
struct fs_place fs_heap_place(const void *base, size_t bytes);

/* Frees every block. */
void fs_heap_clear(void);

#endif
