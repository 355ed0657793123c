/*
 * A pool is a set of arenas of one kind, from which blocks are cut. The first blocks get arenas of
 * their own size, and later ones share more and more, or mappings would run out. Freed memory is
 * kept for the next request up to a bound, and otherwise goes back to the kernel.
 *
 * The heap serialises access to all pools at once.
 */
#ifndef FS_MEMORY_POOL_H
#define FS_MEMORY_POOL_H

#include "memory/arena.h"
#include "memory/span.h"

struct fs_pool {
    /* Its arenas lie in the first 1/n of what the node's file may grow to. With 0, none does. */
    unsigned file_share;
    struct fs_list arenas;
    size_t bytes; /* Of all those. */
    struct fs_bins bins;
};

#define FS_POOL_INIT(pool, share)                                                                  \
    {                                                                                              \
        .file_share = (share), .arenas = { &(pool).arenas, &(pool).arenas }                        \
    }

/* Both numbers are multiples of a cache line. */
farside_status_t fs_pool_take(struct fs_pool *pool, size_t bytes, size_t alignment, bool zeroed,
                              struct fs_span **block);

/* Gives a block back to its pool, which may have been retired. */
void fs_pool_give(struct fs_span *block);

const struct fs_arena *fs_pool_arena_of(const struct fs_span *block);

/* Programs allocate and free the same buffers in loops, so this much freed memory is kept. */
#define FS_MOST_STALE_BYTES (32 * FS_MIB)

/* Gives the freed memory of all pools back to the kernel, until at most `bytes` of it are left. */
void fs_pools_purge_down_to(size_t bytes);

/*
 * Empties a pool. Each of its arenas is passed to `convert`, unless that is null. It then stays
 * until its blocks are freed, gives out no more, and never changes the node's file again.
 */
void fs_pool_retire(struct fs_pool *pool, void (*convert)(struct fs_arena *arena));

#endif
