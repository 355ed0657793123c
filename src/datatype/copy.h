/*
 * The innermost loops of every typed transfer. Addresses wrap as fs_address() does, so an end may
 * start at null, or outside its buffer, as long as each block is inside.
 */
#ifndef FS_DATATYPE_COPY_H
#define FS_DATATYPE_COPY_H

#include "datatype/shape.h"

/* Which ends of a copy are laid out by the type. The others are packed. */
enum fs_way {
    FS_PACK = 1,
    FS_UNPACK = 2,
    FS_MIRROR = FS_PACK | FS_UNPACK
};

struct fs_ends {
    char *to;
    const char *from;
};

/* Moves each end on: by `offset` if the type lays it out, and by `position` if it is packed. */
static inline struct fs_ends fs_ends_at(struct fs_ends ends, enum fs_way way, int64_t offset,
                                        size_t position)
{
    return (struct fs_ends){
        fs_address(ends.to, (way & FS_UNPACK) != 0 ? offset : (int64_t)position),
        fs_address(ends.from, (way & FS_PACK) != 0 ? offset : (int64_t)position),
    };
}

/* `count` blocks of `bytes` bytes, which is not 0. */
void fs_copy_strided(struct fs_ends ends, int64_t to_stride, int64_t from_stride, size_t bytes,
                     size_t count);

/* The same for blocks at `offsets`. At a packed end they are `pitch` bytes apart. */
void fs_copy_listed(struct fs_ends ends, enum fs_way way, const int64_t *offsets, size_t pitch,
                    size_t bytes, size_t count);

/* `bytes` bytes of an FS_NODE_BLOCKS, from `position` on. */
void fs_copy_blocks(struct fs_ends ends, enum fs_way way, const struct fs_node *node,
                    size_t position, size_t bytes);

#endif
