/*
 * Each loop is compiled once for each class of block sizes, so that a short block is a few moves.
 * A size with no case of its own is covered by two moves that overlap.
 */
#include "datatype/copy.h"

#include <string.h>

#define KERNEL static inline FS_ALWAYS_INLINE

/* Above this, the C library's copy repays its call. */
#define MAX_INLINE 128

struct loop {
    struct fs_ends ends;
    int64_t to_stride, from_stride;
    const int64_t *offsets;
    unsigned listed; /* The ends that follow `offsets`, as an fs_way, or 0. A constant. */
    size_t bytes, count;
};

/* Moves the first `head` and the last `tail` bytes of a block, or all of it if `head` is 0. */
KERNEL void copy_block(char *to, const char *from, size_t bytes, size_t head, size_t tail)
{
    if (head == 0) {
        fs_copy(to, from, bytes);
        return;
    }
    memcpy(to, from, head);
    if (tail != 0)
        memcpy(to + bytes - tail, from + bytes - tail, tail);
}

KERNEL void step(struct loop *loop, size_t head, size_t tail)
{
    struct fs_ends block = loop->ends;
    if (loop->listed != 0)
        block = fs_ends_at(block, loop->listed, *loop->offsets++, 0);
    copy_block(block.to, block.from, loop->bytes, head, tail);

    if ((loop->listed & FS_UNPACK) == 0)
        loop->ends.to = fs_address(loop->ends.to, loop->to_stride);
    if ((loop->listed & FS_PACK) == 0)
        loop->ends.from = fs_address(loop->ends.from, loop->from_stride);
}

KERNEL void run(struct loop loop, size_t head, size_t tail)
{
    if (head != 0 && head + tail <= 16) {
        for (; loop.count >= 4; loop.count -= 4) {
            step(&loop, head, tail);
            step(&loop, head, tail);
            step(&loop, head, tail);
            step(&loop, head, tail);
        }
    }
    for (; loop.count > 0; loop.count--)
        step(&loop, head, tail);
}

KERNEL void run_by_class(struct loop loop)
{
    if (loop.bytes > MAX_INLINE)
        run(loop, 0, 0);
    else if (loop.bytes > 96)
        run(loop, 96, 32);
    else if (loop.bytes > 64)
        run(loop, 64, 32);
    else if (loop.bytes > 48)
        run(loop, 48, 16);
    else if (loop.bytes > 32)
        run(loop, 32, 16);
    else if (loop.bytes > 16)
        run(loop, 16, 16);
    else if (loop.bytes > 8)
        run(loop, 8, 8);
    else if (loop.bytes > 4)
        run(loop, 4, 4);
    else
        run(loop, 2, 1);
}

KERNEL void run_by_size(struct loop loop)
{
#define EXACTLY(size)                                                                              \
    case size:                                                                                     \
        run(loop, size, 0);                                                                        \
        break

    switch (loop.bytes) {
        EXACTLY(1);
        EXACTLY(2);
        EXACTLY(4);
        EXACTLY(8);
        EXACTLY(12);
        EXACTLY(16);
        EXACTLY(24);
        EXACTLY(32);
        EXACTLY(40);
        EXACTLY(64);
    default:
        run_by_class(loop);
    }
#undef EXACTLY
}

void fs_copy_strided(struct fs_ends ends, int64_t to_stride, int64_t from_stride, size_t bytes,
                     size_t count)
{
    if (FS_UNLIKELY(bytes * count >= FS_VAST_COPY_BYTES) &&
        fs_rows_suit_vast_copy(bytes, to_stride))
        fs_copy_vast_rows(ends.to, to_stride, ends.from, from_stride, bytes, count);
    else
        run_by_size((struct loop){ends, to_stride, from_stride, NULL, 0, bytes, count});
}

static FS_NOINLINE void copy_long_listed(struct fs_ends ends, enum fs_way way,
                                         const int64_t *offsets, size_t pitch, size_t bytes,
                                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct fs_ends block = fs_ends_at(ends, way, offsets[i], i * pitch);
        fs_copy_part(block.to, block.from, bytes, bytes * count);
    }
}

void fs_copy_listed(struct fs_ends ends, enum fs_way way, const int64_t *offsets, size_t pitch,
                    size_t bytes, size_t count)
{
    int64_t stride = (int64_t)pitch;
    if (FS_UNLIKELY(bytes >= FS_LONG_COPY_BYTES))
        copy_long_listed(ends, way, offsets, pitch, bytes, count);
    else if (way == FS_PACK)
        run_by_size((struct loop){ends, stride, 0, offsets, FS_PACK, bytes, count});
    else if (way == FS_UNPACK)
        run_by_size((struct loop){ends, 0, stride, offsets, FS_UNPACK, bytes, count});
    else
        run_by_size((struct loop){ends, 0, 0, offsets, FS_MIRROR, bytes, count});
}

/* For lengths that change from block to block, so with few branches to mispredict. */
KERNEL void copy_any(struct fs_ends block, size_t bytes)
{
    if (bytes > 32)
        copy_block(block.to, block.from, bytes, 0, 0);
    else if (bytes >= 16)
        copy_block(block.to, block.from, bytes, 16, 16);
    else if (bytes >= 8)
        copy_block(block.to, block.from, bytes, 8, 8);
    else if (bytes >= 4)
        copy_block(block.to, block.from, bytes, 4, 4);
    else if (bytes >= 2)
        copy_block(block.to, block.from, bytes, 2, 2);
    else
        copy_block(block.to, block.from, bytes, 1, 0);
}

KERNEL void run_blocks(struct fs_ends ends, enum fs_way way, const struct fs_node *node,
                       size_t position, size_t end)
{
    size_t skip = position;
    size_t first = position == 0 ? 0 : fs_node_find(node, &skip);
    const int64_t *offset = &node->offsets[first];
    const size_t *next = &node->starts[first + 1];

    int64_t at = *offset + (int64_t)skip;
    for (size_t stop = *next; stop < end; stop = *++next) {
        copy_any(fs_ends_at(ends, way, at, position), stop - position);
        position = stop;
        at = *++offset;
    }
    copy_any(fs_ends_at(ends, way, at, position), end - position);
}

void fs_copy_blocks(struct fs_ends ends, enum fs_way way, const struct fs_node *node,
                    size_t position, size_t bytes)
{
    if (way == FS_PACK)
        run_blocks(ends, FS_PACK, node, position, position + bytes);
    else if (way == FS_UNPACK)
        run_blocks(ends, FS_UNPACK, node, position, position + bytes);
    else
        run_blocks(ends, FS_MIRROR, node, position, position + bytes);
}
