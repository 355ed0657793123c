/*
 * The memory that Farside gives out. It behaves as malloc()'s does, but neighbours can map it.
 * All of this is thread-safe, and works in a forked child too.
 */
#ifndef FS_MEMORY_HEAP_H
#define FS_MEMORY_HEAP_H

#include "node/extent.h"

/* An address in a form that a neighbour can map. An empty extent means none. */
struct fs_place {
    struct fs_extent extent;
    uint64_t offset;
};

/* The file starts with the node's header, so this is 0 only for an empty place. */
static inline uint64_t fs_place_in_file(struct fs_place place)
{
    return place.extent.bytes != 0 ? place.extent.offset + place.offset : 0;
}

enum fs_heap_flag {
    FS_HEAP_ZEROED = 1 << 0,
    /*
     * Neighbours must be able to map the block, and a forked child shares it. Any other block is
     * copied for a child, and is private where there is no neighbour or the node's file is full.
     */
    FS_HEAP_SHARED = 1 << 1,
    /* The application frees the block. It can't free any other by mistake. */
    FS_HEAP_LENT = 1 << 2
};

/* The node has been joined. */
farside_status_t fs_heap_open(void);

/*
 * Frees every block, or with `keep` lets them live on. Those that are lent can then still be freed.
 * The node has not been left yet.
 */
void fs_heap_close(bool keep);

/* `alignment` is a power of two, or 0. Blocks are aligned to a cache line at least. */
farside_status_t fs_heap_alloc(size_t bytes, size_t alignment, unsigned flags, void **base);

/* Returns false unless `base` is the start of a block, and `lent` says how that was allocated. */
bool fs_heap_free(void *base, bool lent);

/* Keeps the block that holds `address` from being used again, even once it has been freed. */
void fs_heap_condemn(const void *address);

/* Whether a range lies wholly in one block. Its place is empty if not, or if that is private. */
bool fs_heap_find(const void *base, size_t bytes, struct fs_place *place);

#endif
