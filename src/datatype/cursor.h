/* Walks a layout in packed order, a strided run at a time, with no allocation. */
#ifndef FS_DATATYPE_CURSOR_H
#define FS_DATATYPE_CURSOR_H

#include "datatype/type.h"

/* `count` blocks of `bytes` bytes each: the first at `offset`, and each `stride` after the last. */
struct fs_run {
    int64_t offset, stride;
    size_t bytes, count;
};

/* One node on the way down to the current run. */
struct fs_frame {
    const struct fs_node *node;
    size_t entry;
    int64_t offset, stride; /* Of this copy of the node, and from it to the next. */
    size_t left;            /* The copies after this one. */
};

/* It holds no pointer into itself, so it may be copied. */
struct fs_cursor {
    const struct fs_layout *layout;
    struct fs_run run;   /* What is left of the current run. */
    size_t skip;         /* The bytes already taken from its first block. */
    struct fs_part root; /* The current instance, or all of them if they fold into one part. */
    size_t left;         /* The instances after `root`. */
    size_t depth;
    struct fs_frame frames[FS_MAX_DEPTH];
};

/* Starts at `position` of the packed form. The layout must outlive the cursor. */
void fs_cursor_init(struct fs_cursor *cursor, const struct fs_layout *layout, size_t position);

/*
 * Takes the next run, of at least 1 and at most `limit` bytes in all. A block is cut only where
 * the start position falls inside it, or where it alone is longer than `limit`. Returns false at
 * the end of the layout, or if `limit` is 0.
 */
bool fs_cursor_next(struct fs_cursor *cursor, size_t limit, struct fs_run *run);

/* Blocks that a type lists one by one, as an indexed type does. */
struct fs_listing {
    int64_t base;
    const int64_t *offsets; /* From `base`. */
    const size_t *starts;   /* A block ends where the next starts. Null if each has `bytes`. */
    size_t bytes, count;
    bool ascends; /* See struct fs_node. */
};

/* The entries of such a node from `first` on. */
static inline struct fs_listing fs_listing_of(const struct fs_node *node, int64_t base,
                                              size_t first)
{
    return (struct fs_listing){base,
                               &node->offsets[first],
                               node->starts != NULL ? &node->starts[first] : NULL,
                               node->item.bytes,
                               node->count - first,
                               node->ascends};
}

static inline size_t fs_listing_block_bytes(const struct fs_listing *listing, size_t index)
{
    return listing->starts != NULL ? listing->starts[index + 1] - listing->starts[index]
                                   : listing->bytes;
}

static inline size_t fs_listing_bytes(const struct fs_listing *listing)
{
    return listing->starts != NULL ? listing->starts[listing->count] - listing->starts[0]
                                   : listing->count * listing->bytes;
}

static inline void fs_listing_skip(struct fs_listing *listing, size_t count)
{
    listing->offsets += count;
    if (listing->starts != NULL)
        listing->starts += count;
    listing->count -= count;
}

/*
 * If the next runs are such blocks, this takes as many whole ones as fit in `limit` bytes, which is
 * several times quicker than taking each. It returns how many bytes that is, which may be 0.
 */
size_t fs_cursor_next_listed(struct fs_cursor *cursor, size_t limit, struct fs_listing *listing);

#endif
