/* The cursor keeps the path to its run, and moves on only when it is asked for more. */
#include "datatype/cursor.h"

/* Goes down to the run that holds `position` of `part`, whose offset is absolute. */
static inline void descend(struct fs_cursor *cursor, struct fs_part part, size_t position)
{
    for (;;) {
        if (position != 0 && position >= part.bytes) {
            size_t index = position / part.bytes;
            position %= part.bytes;
            part.offset += (int64_t)index * part.stride;
            part.count -= index;
        }
        if (part.node == NULL)
            break;

        struct fs_frame *frame = &cursor->frames[cursor->depth++];
        size_t entry = position == 0 ? 0 : fs_node_find(part.node, &position);
        *frame = (struct fs_frame){part.node, entry, part.offset, part.stride, part.count - 1};
        part = fs_node_entry(frame->node, entry);
        part.offset += frame->offset;
    }
    cursor->run = (struct fs_run){part.offset, part.stride, part.bytes, part.count};
    cursor->skip = position;
}

void fs_cursor_init(struct fs_cursor *cursor, const struct fs_layout *layout, size_t position)
{
    const struct farside_type *type = layout->type;
    cursor->layout = layout;
    cursor->run.count = 0;
    cursor->left = 0;
    cursor->depth = 0;
    if (position >= layout->bytes)
        return;

    cursor->root = type->shape;
    if (!fs_part_fold(&cursor->root, layout->count, type->extent)) {
        size_t instance = position / type->bytes;
        position %= type->bytes;
        cursor->root.offset += (int64_t)instance * type->extent;
        cursor->left = layout->count - instance - 1;
    }
    descend(cursor, cursor->root, position);
}

/* Moves to the next run, if there is one. */
static bool advance(struct fs_cursor *cursor)
{
    for (; cursor->depth > 0; cursor->depth--) {
        struct fs_frame *frame = &cursor->frames[cursor->depth - 1];
        if (++frame->entry == frame->node->count) {
            if (frame->left == 0)
                continue;
            frame->left--;
            frame->offset += frame->stride;
            frame->entry = 0;
        }
        struct fs_part part = fs_node_entry(frame->node, frame->entry);
        part.offset += frame->offset;
        descend(cursor, part, 0);
        return true;
    }

    if (cursor->left == 0)
        return false;
    cursor->left--;
    cursor->root.offset += cursor->layout->type->extent;
    descend(cursor, cursor->root, 0);
    return true;
}

bool fs_cursor_next(struct fs_cursor *cursor, size_t limit, struct fs_run *run)
{
    struct fs_run *rest = &cursor->run;
    if (limit == 0 || (rest->count == 0 && !advance(cursor)))
        return false;

    size_t blocks;
    if (cursor->skip == 0 && rest->bytes <= limit) {
        blocks = rest->count * rest->bytes <= limit ? rest->count : limit / rest->bytes;
        *run = (struct fs_run){rest->offset, rest->stride, rest->bytes, blocks};
    } else {
        size_t bytes = fs_min(rest->bytes - cursor->skip, limit);
        *run = (struct fs_run){rest->offset + (int64_t)cursor->skip, 0, bytes, 1};
        cursor->skip += bytes;
        if (cursor->skip < rest->bytes)
            return true;
        cursor->skip = 0;
        blocks = 1;
    }

    rest->count -= blocks;
    if (rest->count != 0)
        rest->offset += (int64_t)blocks * rest->stride;
    return true;
}

size_t fs_cursor_next_listed(struct fs_cursor *cursor, size_t limit, struct fs_listing *listing)
{
    if (cursor->run.count != 0 || cursor->depth == 0)
        return 0;
    struct fs_frame *frame = &cursor->frames[cursor->depth - 1];
    const struct fs_node *node = frame->node;
    if (!fs_node_lists_blocks(node))
        return 0;

    const size_t first = frame->entry + 1;
    *listing = fs_listing_of(node, frame->offset, first);
    if (node->kind == FS_NODE_LIST) {
        listing->count = fs_min(listing->count, limit / listing->bytes);
    } else {
        size_t end = listing->starts[0] + limit;
        if (end < node->bytes)
            listing->count = fs_node_find(node, &end) - first;
    }
    frame->entry += listing->count;
    return fs_listing_bytes(listing);
}
