/* Disjoint ranges in a tsearch() tree. Each object in the tree starts with its range. */
#ifndef FS_BASE_RANGE_H
#define FS_BASE_RANGE_H

#include <search.h>

#include "base/util.h"

struct fs_range {
    uint64_t start, bytes;
};

/* Ranges that overlap compare equal. An empty range counts as its first byte. */
static inline int fs_range_compare(const void *left, const void *right)
{
    const struct fs_range *a = left;
    const struct fs_range *b = right;
    if (a->start < b->start)
        return b->start - a->start < a->bytes ? 0 : -1;
    return a->start - b->start < fs_max(b->bytes, 1) ? 0 : 1;
}

/* Any range that overlaps the given one, or null. */
static inline struct fs_range *fs_range_find(void *const *tree, uint64_t start, uint64_t bytes)
{
    struct fs_range **found = tfind(&(struct fs_range){start, bytes}, tree, fs_range_compare);
    return found != NULL ? *found : NULL;
}

static inline bool fs_range_holds(const struct fs_range *range, uint64_t start, uint64_t bytes)
{
    uint64_t offset = start - range->start;
    return start >= range->start && offset <= range->bytes && bytes <= range->bytes - offset;
}

#endif
