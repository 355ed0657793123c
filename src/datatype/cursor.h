/* Walks a layout in packed order, a strided run at a time, with no allocation. */
#ifndef FS_DATATYPE_CURSOR_H
#define FS_DATATYPE_CURSOR_H

#include "datatype/type.h"

/* `count` blocks of `bytes` bytes each: the first at `offset`, and each `stride` after the last. */
struct fs_run {
    int64_t offset, stride;
    size_t bytes, count;
};

struct fs_cursor {
    const struct fs_layout *layout;
};

/* Starts at `position` of the packed form. The layout must outlive the cursor. */
void fs_cursor_init(struct fs_cursor *cursor, const struct fs_layout *layout, size_t position);

/*
 * Takes the next run, of at least 1 and at most `limit` bytes in all. A block is cut only where
 * the start position falls inside it, or where it alone is longer than `limit`. Returns false at
 * the end of the layout, or if `limit` is 0.
 */
bool fs_cursor_next(struct fs_cursor *cursor, size_t limit, struct fs_run *run);

#endif
