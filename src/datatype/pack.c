/*
 * Packs, unpacks and copies layouts, by walking a shape down to the loops of copy.h. The recursion
 * is as deep as the shape. Ends point at the first byte of the part or node in hand, even where the
 * range to move starts later.
 */
#include "datatype/copy.h"
#include "datatype/cursor.h"

/* Nodes of at most this many blocks and bytes are copied a field at a time, a tile at a time. */
#define MAX_FIELDS 16
#define MAX_RECORD 256
#define MIN_RECORDS 4
#define TILE 64

/* Between unlike layouts, steps that average fewer bytes lose to a pass through a buffer. */
#define MIN_STEP 128
#define TRIAL_STEPS 4
#define BOUNCE_BYTES (8 * FS_KIB)

/* Where a row of items lies: at `offsets`, or if that is null, at multiples of `stride`. */
struct places {
    const int64_t *offsets;
    int64_t stride;
};

static void move_node(struct fs_ends ends, enum fs_way way, const struct fs_node *node,
                      size_t position, size_t bytes);

static inline int64_t place_of(struct places places, size_t index)
{
    return places.offsets != NULL ? places.offsets[index] : (int64_t)index * places.stride;
}

/* Moves a block of `bytes` bytes for each of `count` items of `pitch` bytes, from `first` on. */
static inline void move_blocks(struct fs_ends ends, enum fs_way way, struct places places,
                               size_t pitch, size_t bytes, size_t first, size_t count)
{
    if (places.offsets != NULL) {
        fs_copy_listed(fs_ends_at(ends, way, 0, first * pitch), way, places.offsets + first, pitch,
                       bytes, count);
        return;
    }
    fs_copy_strided(fs_ends_at(ends, way, place_of(places, first), first * pitch),
                    (way & FS_UNPACK) != 0 ? places.stride : (int64_t)pitch,
                    (way & FS_PACK) != 0 ? places.stride : (int64_t)pitch, bytes, count);
}

/* An array of small structs: each field is a loop with one size, which beats a walk per struct. */
static void move_records(struct fs_ends ends, enum fs_way way, struct places places,
                         const struct fs_node *node, size_t first, size_t end)
{
    for (; first < end; first += TILE) {
        size_t position = 0;
        for (size_t i = 0; i < node->count; i++) {
            struct fs_part field = fs_node_entry(node, i);
            for (size_t j = 0; j < field.count; j++, position += field.bytes) {
                int64_t offset = field.offset + (int64_t)j * field.stride;
                move_blocks(fs_ends_at(ends, way, offset, position), way, places, node->bytes,
                            field.bytes, first, fs_min(end - first, TILE));
            }
        }
    }
}

static void move_nodes(struct fs_ends ends, enum fs_way way, struct places places,
                       const struct fs_node *node, size_t first, size_t count)
{
    if (node->depth == 1 && node->blocks <= MAX_FIELDS && node->bytes <= MAX_RECORD &&
        count >= fs_max(node->blocks, MIN_RECORDS)) {
        move_records(ends, way, places, node, first, first + count);
        return;
    }

    const struct fs_part *inner = &node->item;
    bool is_loop = node->kind == FS_NODE_LIST && node->count == 1 && inner->node == NULL;
    for (size_t i = first; i < first + count; i++) {
        struct fs_ends item = fs_ends_at(ends, way, place_of(places, i), i * node->bytes);
        if (is_loop)
            move_blocks(item, way, (struct places){NULL, inner->stride}, inner->bytes, inner->bytes,
                        0, inner->count);
        else
            move_node(item, way, node, 0, node->bytes);
    }
}

/* Moves some of the bytes of one item. */
static void move_piece(struct fs_ends ends, enum fs_way way, struct places places,
                       const struct fs_part *item, size_t index, size_t skip, size_t bytes)
{
    ends = fs_ends_at(ends, way, place_of(places, index), index * item->bytes);
    if (item->node != NULL) {
        move_node(ends, way, item->node, skip, bytes);
        return;
    }
    ends = fs_ends_at(ends, way, (int64_t)skip, skip);
    fs_copy(ends.to, ends.from, bytes);
}

/* Moves a range of a row of the blocks or nodes that `item` repeats. */
static void move_row(struct fs_ends ends, enum fs_way way, struct places places,
                     const struct fs_part *item, size_t position, size_t bytes)
{
    size_t first = 0;
    if (position != 0) {
        first = position / item->bytes;
        size_t skip = position % item->bytes;
        if (skip != 0) {
            size_t head = fs_min(bytes, item->bytes - skip);
            move_piece(ends, way, places, item, first++, skip, head);
            bytes -= head;
        }
    }

    size_t count = bytes == item->count * item->bytes ? item->count : bytes / item->bytes;
    if (count != 0 && item->node == NULL)
        move_blocks(ends, way, places, item->bytes, item->bytes, first, count);
    else if (count != 0)
        move_nodes(ends, way, places, item->node, first, count);

    if (bytes != count * item->bytes)
        move_piece(ends, way, places, item, first + count, 0, bytes - count * item->bytes);
}

static void move_node(struct fs_ends ends, enum fs_way way, const struct fs_node *node,
                      size_t position, size_t bytes)
{
    if (node->kind == FS_NODE_BLOCKS) {
        fs_copy_blocks(ends, way, node, position, bytes);
        return;
    }
    if (node->kind == FS_NODE_LIST && node->item.count == 1) {
        move_row(ends, way, (struct places){node->offsets, 0}, &node->item, position, bytes);
        return;
    }

    size_t skip = position;
    for (size_t i = fs_node_find(node, &skip); bytes > 0; i++, skip = 0) {
        struct fs_part entry = fs_node_entry(node, i);
        size_t taken = fs_min(bytes, entry.count * entry.bytes - skip);
        move_row(fs_ends_at(ends, way, entry.offset, position - skip), way,
                 (struct places){NULL, entry.stride}, &entry, skip, taken);
        position += taken;
        bytes -= taken;
    }
}

/* Here a laid-out end points at the first byte of the layout, and a packed one at `position`. */
static FS_NOINLINE void move_any(struct fs_ends ends, enum fs_way way,
                                 const struct fs_layout *layout, size_t position, size_t bytes)
{
    const struct farside_type *type = layout->type;
    struct fs_part all = type->shape;
    struct fs_node instance;
    if (!fs_part_fold(&all, layout->count, type->extent)) {
        instance = fs_node_around(&type->shape);
        all = (struct fs_part){0, type->extent, layout->count, type->bytes, &instance};
    }
    move_row(fs_ends_at(ends, way, 0, -position), way, (struct places){NULL, all.stride}, &all,
             position, bytes);
}

/* The same, but the whole of one instance starts the walk at its outermost loop. */
static inline void move_layout(struct fs_ends ends, enum fs_way way, const struct fs_layout *layout,
                               size_t position, size_t bytes)
{
    const struct fs_part *shape = &layout->type->shape;
    const bool is_whole = layout->count == 1 && bytes == layout->bytes;
    if (is_whole && shape->node == NULL)
        move_blocks(ends, way, (struct places){NULL, shape->stride}, shape->bytes, shape->bytes, 0,
                    shape->count);
    else if (is_whole && shape->count == 1)
        move_node(ends, way, shape->node, 0, bytes);
    else
        move_any(ends, way, layout, position, bytes);
}

/* The first byte in packed order. */
static inline char *start_of(const struct fs_layout *layout, const void *buffer)
{
    return fs_address(buffer, layout->type->shape.offset);
}

void fs_layout_pack(const struct fs_layout *layout, size_t position, size_t bytes,
                    const void *buffer, void *packed)
{
    if (bytes == 0)
        return;
    const char *from = start_of(layout, buffer);
    if (layout->dense)
        fs_copy(packed, from + position, bytes);
    else
        move_layout((struct fs_ends){packed, from}, FS_PACK, layout, position, bytes);
}

void fs_layout_unpack(const struct fs_layout *layout, size_t position, size_t bytes,
                      const void *packed, void *buffer)
{
    if (bytes == 0)
        return;
    char *to = start_of(layout, buffer);
    if (layout->dense)
        fs_copy_part(to + position, packed, bytes, layout->bytes);
    else
        move_layout((struct fs_ends){to, packed}, FS_UNPACK, layout, position, bytes);
}

/* One end of a copy between unlike layouts. */
struct side {
    struct fs_run run;
    size_t skip; /* The bytes already done in the run's first block. */
    struct fs_cursor cursor;
};

static void side_start(struct side *side, const struct fs_layout *layout, size_t position)
{
    fs_cursor_init(&side->cursor, layout, position);
    side->run = (struct fs_run){0};
    side->skip = 0;
}

/* Returns what is left of the current block. */
static size_t side_fill(struct side *side, size_t limit)
{
    if (side->run.count == 0)
        fs_cursor_next(&side->cursor, limit, &side->run);
    return side->run.bytes - side->skip;
}

/* How many blocks of `bytes` bytes the side has at one stride, counting slices of a longer one. */
static size_t side_peek(const struct side *side, size_t bytes, int64_t *stride)
{
    bool whole = bytes == side->run.bytes;
    *stride = whole ? side->run.stride : (int64_t)bytes;
    return whole ? side->run.count : (side->run.bytes - side->skip) / bytes;
}

/* Takes blocks that side_peek() has shown, and returns the offset of the first. */
static int64_t side_take(struct side *side, size_t bytes, size_t count)
{
    int64_t offset = side->run.offset + (int64_t)side->skip;
    if (bytes != side->run.bytes) {
        side->skip += bytes * count;
        if (side->skip < side->run.bytes)
            return offset;
        side->skip = 0;
        count = 1;
    }
    side->run.count -= count;
    if (side->run.count != 0)
        side->run.offset += (int64_t)count * side->run.stride;
    return offset;
}

/* Copies run against run for as long as that pays, and returns the position that it got to. */
static size_t copy_runs(const struct fs_layout *from, const struct fs_layout *to,
                        struct fs_ends buffers, size_t position, size_t end)
{
    struct side source;
    struct side sink;
    side_start(&source, from, position);
    side_start(&sink, to, position);

    size_t due = position; /* Where steps of the least worthwhile length would have got to. */
    for (; position < end && due < position + (size_t)TRIAL_STEPS * MIN_STEP; due += MIN_STEP) {
        size_t bytes = fs_min(side_fill(&source, end - position), side_fill(&sink, end - position));
        int64_t from_stride;
        int64_t to_stride;
        size_t count =
            fs_min(side_peek(&source, bytes, &from_stride), side_peek(&sink, bytes, &to_stride));
        struct fs_ends ends = {fs_address(buffers.to, side_take(&sink, bytes, count)),
                               fs_address(buffers.from, side_take(&source, bytes, count))};
        fs_copy_strided(ends, to_stride, from_stride, bytes, count);
        position += bytes * count;
    }
    return position;
}

static FS_NOINLINE void copy_unlike(const struct fs_layout *from, const struct fs_layout *to,
                                    struct fs_ends buffers, size_t end)
{
    _Alignas(FS_CACHE_LINE) char bounce[BOUNCE_BYTES];
    size_t position = 0;
    while (position < end) {
        position = copy_runs(from, to, buffers, position, end);
        size_t bytes = fs_min(end - position, sizeof bounce);
        fs_layout_pack(from, position, bytes, buffers.from, bounce);
        fs_layout_unpack(to, position, bytes, bounce, buffers.to);
        position += bytes;
    }
}

/* Whether one walk serves both layouts, as far as the shorter goes. */
static bool in_step(const struct fs_layout *a, const struct fs_layout *b)
{
    return (a->count == 1 || b->count == 1 || a->type->extent == b->type->extent) &&
           fs_part_alike(&a->type->shape, &b->type->shape);
}

void fs_layout_copy(const struct fs_layout *from, const void *from_buffer,
                    const struct fs_layout *to, void *to_buffer, size_t bytes)
{
    if (bytes == 0)
        return;

    struct fs_ends starts = {start_of(to, to_buffer), start_of(from, from_buffer)};
    if (from->dense && to->dense)
        fs_copy(starts.to, starts.from, bytes);
    else if (from->dense)
        move_layout(starts, FS_UNPACK, to, 0, bytes);
    else if (to->dense)
        move_layout(starts, FS_PACK, from, 0, bytes);
    else if (in_step(from, to))
        move_layout(starts, FS_MIRROR, from, 0, bytes);
    else
        copy_unlike(from, to, (struct fs_ends){to_buffer, from_buffer}, bytes);
}
