/*
 * A buddy allocator over the offsets of one arena. A block of order n has 2^n bytes, at a multiple
 * of that. All bookkeeping is outside the arena, where a stray put can't reach it. Its owner
 * serialises access.
 */
#ifndef FS_MEMORY_BUDDY_H
#define FS_MEMORY_BUDDY_H

#include "base/util.h"

#define FS_BUDDY_MIN_ORDER 6

struct fs_buddy {
    unsigned order; /* Of the whole arena. */
    /*
     * A complete binary tree of blocks, with the root at 1. Each entry is how many orders the
     * largest free block inside falls short of the entry's own, so a zeroed tree is all free.
     */
    uint8_t *shortfall;
};

bool fs_buddy_init(struct fs_buddy *buddy, unsigned order);
void fs_buddy_clear(struct fs_buddy *buddy);

/* Returns false if no block of that order is free. */
bool fs_buddy_take(struct fs_buddy *buddy, unsigned order, size_t *offset);

/* Returns false if no taken block starts at `offset`. */
bool fs_buddy_give(struct fs_buddy *buddy, size_t offset);

bool fs_buddy_is_unused(const struct fs_buddy *buddy);

#endif
