/*
 * Builds shapes in their reduced form: adjacent blocks merge, loops that continue each other fuse,
 * and regular lists become strides. Callers have checked that the result does not overflow.
 */
#ifndef FS_DATATYPE_REDUCE_H
#define FS_DATATYPE_REDUCE_H

#include "datatype/shape.h"

/* Moves `*part`, and its reference, into a node, and leaves one item of that node in its place. */
farside_status_t fs_part_wrap(struct fs_part *part);

/* Repeats a part that holds a reference. It still holds one after a failure. */
static inline farside_status_t fs_part_repeat(struct fs_part *part, size_t count, int64_t stride)
{
    if (count == 0 || part->count == 0) {
        fs_part_release(part);
        *part = (struct fs_part){0};
        return FARSIDE_OK;
    }
    if (fs_part_fold(part, count, stride))
        return FARSIDE_OK;

    farside_status_t status = fs_part_wrap(part);
    if (status == FARSIDE_OK)
        fs_part_fold(part, count, stride);
    return status;
}

/* Parts on their way to becoming one. Each holds a reference. */
struct fs_sequence {
    struct fs_part *parts;
    size_t count;
    struct fs_part wrapped; /* The latest loop that needed a node, kept for the next like it. */
    struct fs_part few[16];
};

/* Makes room for `capacity` parts, at most FS_MAX_ENTRIES. */
farside_status_t fs_sequence_init(struct fs_sequence *sequence, size_t capacity);
void fs_sequence_clear(struct fs_sequence *sequence);

/* Appends a part that is not empty, with a reference of its own. */
static inline void fs_sequence_append(struct fs_sequence *sequence, const struct fs_part *part)
{
    if (sequence->count > 0 && fs_part_is_block(part)) {
        struct fs_part *last = &sequence->parts[sequence->count - 1];
        if (fs_part_is_block(last) && last->offset + (int64_t)last->bytes == part->offset) {
            last->bytes += part->bytes;
            return;
        }
    }
    fs_part_retain(part);
    sequence->parts[sequence->count++] = *part;
}

/* Sets `sequence->wrapped` to one item that stands for `part`. */
farside_status_t fs_sequence_wrap(struct fs_sequence *sequence, const struct fs_part *part);

/* Appends `count` copies of `part`, moved by `shift`. */
static inline farside_status_t fs_sequence_add(struct fs_sequence *sequence, struct fs_part part,
                                               size_t count, int64_t stride, int64_t shift)
{
    if (count == 0 || part.count == 0)
        return FARSIDE_OK;

    part.offset += shift;
    if (!fs_part_fold(&part, count, stride)) {
        struct fs_part inner = part;
        farside_status_t status = fs_sequence_wrap(sequence, &inner);
        if (status != FARSIDE_OK)
            return status;
        part = sequence->wrapped;
        fs_part_fold(&part, count, stride);
    }
    fs_sequence_append(sequence, &part);
    return FARSIDE_OK;
}

/* Sets `*part` to the whole sequence, with a reference. */
farside_status_t fs_sequence_reduce(const struct fs_sequence *sequence, struct fs_part *part);

#endif
