/*
 * Moves pages between private memory and the node's file, at the same address, while other threads
 * go on. A userfaultfd holds up whoever touches them meanwhile, the kernel included. The kind that
 * needs no privilege would fail the program's system calls instead, so it is never used.
 *
 * The private mappings are not destroyed, but parked elsewhere without their pages. So they come
 * back with their advice and their NUMA policy, and the kernel joins them to their neighbours
 * again.
 *
 * The caller keeps these calls apart, and keeps neighbours from copying through the kernel.
 */
#ifndef FS_MEMORY_MOVE_H
#define FS_MEMORY_MOVE_H

#include "base/range.h"
#include "node/space.h"

#define FS_MOVE_PARTS 8

struct fs_move {
    struct fs_range pages;
    struct fs_range parts[FS_MOVE_PARTS]; /* The kernel's mappings that make them up, in order. */
    size_t part_count;
    uint64_t parked; /* Where the first page's private mapping is meanwhile. */
    struct fs_extent extent;
};

/* Returns whether the kernel lets this process guard pages. */
bool fs_moves_open(void);
void fs_moves_close(void);

/* Whether this thread would itself wait for the pages, since it keeps its stack or state there. */
bool fs_move_would_block(struct fs_range pages);

/* Moves the pages into the file, and sets `parked` and `extent`. A failure changes nothing. */
bool fs_move_in(struct fs_move *move);

/* Moves back some pages of one part. After a failure they are still in the file. */
bool fs_move_out(const struct fs_move *move, struct fs_range pages, int protection);

/* Puts the parked mapping of some pages of one part in their place, with whatever it holds. */
bool fs_move_unpark(const struct fs_move *move, struct fs_range pages, int protection);

static inline void *fs_move_parked(const struct fs_move *move, uint64_t address)
{
    return (void *)(uintptr_t)(move->parked + (address - move->pages.start));
}

#endif
