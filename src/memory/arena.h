/*
 * An arena is one mapping that the heap cuts into blocks. Its pages come when they are first
 * touched. It is an extent of the node's file, or else private memory.
 */
#ifndef FS_MEMORY_ARENA_H
#define FS_MEMORY_ARENA_H

#include "base/range.h"
#include "node/extent.h"

struct fs_arena {
    struct fs_range range;
    struct fs_extent extent; /* Empty unless neighbours can map it. */
};

/*
 * Makes a zeroed arena of whole pages, or refuses it if the kernel would refuse malloc(). It is
 * private if `file_limit` is 0, and otherwise ends at or below that offset in the node's file.
 */
farside_status_t fs_arena_create(size_t bytes, size_t alignment, uint64_t file_limit,
                                 struct fs_arena *arena);

void fs_arena_destroy(const struct fs_arena *arena);

/* Unmaps an arena, and leaves its pages to the processes that still map them. */
void fs_arena_abandon(const struct fs_arena *arena);

/* Gives back the pages that lie wholly in `range`. */
void fs_arena_discard(const struct fs_arena *arena, struct fs_range range);

/*
 * The same, and returns whether the range then costs only its page tables, because no limit counts
 * its addresses or its offsets. If not, it may have left the pages.
 */
bool fs_arena_hollow_out(const struct fs_arena *arena, struct fs_range range);

/* Zeroes a range, and takes few pages for that. */
void fs_arena_zero(const struct fs_arena *arena, struct fs_range range);

/*
 * These make a shared arena private, with its address and contents. The first copies the pages
 * that it has, and no other thread may run. The second copies nothing: the extent keeps the pages
 * until they are written, so no process may change or reuse it afterwards.
 */
void fs_arena_copy_out(struct fs_arena *arena);
void fs_arena_detach(struct fs_arena *arena);

#endif
