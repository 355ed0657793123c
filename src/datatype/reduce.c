/* Chooses the smallest and fastest description of a sequence of parts. */
#include "datatype/reduce.h"

#include <stdlib.h>

#include "base/error.h"

/* Loops sought in one list. */
#define MAX_LOOPS 4
/* In a list that stays a list, shorter loops over blocks would be slower than their offsets. */
#define MIN_INNER_LOOP 16
/* A node takes in its children's entries while it stays this small. That keeps nesting shallow. */
#define MAX_SPLICED 256

/* Listed blocks up to this length are copied several times faster if all are equally long. */
#define MAX_CUT_BYTES 32
#define MIN_CUT_BLOCKS 16

/* Makes one item out of every `step`th of `parts`, with `first` in place of `parts[0]`. */
static farside_status_t make_node(enum fs_node_kind kind, const struct fs_part *first,
                                  const struct fs_part *parts, size_t count, size_t step,
                                  struct fs_part *result)
{
    struct fs_node *node = fs_node_new(kind, count);
    if (node == NULL)
        return FS_FAIL_MEMORY("a datatype");

    int64_t origin = first->offset;
    for (size_t i = 0; i < count; i++) {
        struct fs_part entry = i == 0 ? *first : parts[i * step];
        entry.offset -= origin;
        fs_node_set(node, i, &entry);
    }
    fs_node_seal(node);

    if (node->depth > FS_MAX_DEPTH) {
        fs_node_release(node);
        return FS_FAIL(FARSIDE_ERR_LIMIT, "the datatype needs more than %d nested loops and lists",
                       FS_MAX_DEPTH);
    }
    *result = (struct fs_part){.offset = origin, .count = 1, .bytes = node->bytes, .node = node};
    return FARSIDE_OK;
}

farside_status_t fs_part_wrap(struct fs_part *part)
{
    struct fs_part inner = *part;
    farside_status_t status = make_node(FS_NODE_LIST, &inner, &inner, 1, 1, part);
    if (status == FARSIDE_OK)
        fs_part_release(&inner);
    return status;
}

farside_status_t fs_sequence_init(struct fs_sequence *sequence, size_t capacity)
{
    sequence->count = 0;
    sequence->wrapped.node = NULL;
    sequence->parts = capacity <= FS_COUNT_OF(sequence->few)
                          ? sequence->few
                          : malloc(capacity * sizeof *sequence->parts);
    return sequence->parts == NULL ? FS_FAIL_MEMORY("a datatype") : FARSIDE_OK;
}

void fs_sequence_clear(struct fs_sequence *sequence)
{
    for (size_t i = 0; i < sequence->count; i++)
        fs_part_release(&sequence->parts[i]);
    fs_part_release(&sequence->wrapped);
    if (sequence->parts != sequence->few)
        free(sequence->parts);
}

farside_status_t fs_sequence_wrap(struct fs_sequence *sequence, const struct fs_part *part)
{
    struct fs_part before = sequence->wrapped;
    if (before.node != NULL && fs_part_alike(&before.node->item, part)) {
        sequence->wrapped.offset = part->offset;
        return FARSIDE_OK;
    }

    farside_status_t status = make_node(FS_NODE_LIST, part, part, 1, 1, &sequence->wrapped);
    if (status == FARSIDE_OK)
        fs_part_release(&before);
    return status;
}

/*
 * Looks at `count` parts, `step` apart. If they fall into equal groups with one stride inside,
 * returns the length of a group, and otherwise 1.
 */
static size_t loop_length(const struct fs_part *parts, size_t count, size_t step)
{
    int64_t stride = parts[step].offset - parts[0].offset;
    size_t length = 2;
    while (length < count &&
           parts[length * step].offset - parts[(length - 1) * step].offset == stride)
        length++;
    if (count % length != 0)
        return 1;

    for (size_t group = length; group < count; group += length) {
        for (size_t i = group + 1; i < group + length; i++) {
            if (parts[i * step].offset - parts[(i - 1) * step].offset != stride)
                return 1;
        }
    }
    return length;
}

/* For parts that differ only in their offsets: loops, as far as those are regular, then a list. */
static farside_status_t reduce_alike(const struct fs_part *parts, size_t count,
                                     struct fs_part *result)
{
    size_t lengths[MAX_LOOPS];
    size_t loops = 0;
    size_t step = 1;
    while (loops < MAX_LOOPS && step < count) {
        lengths[loops] = loop_length(parts, count / step, step);
        if (lengths[loops] == 1)
            break;
        step *= lengths[loops++];
    }
    if (loops > 0 && step < count && lengths[0] < MIN_INNER_LOOP)
        loops = 0;

    farside_status_t status = FARSIDE_OK;
    struct fs_part item = parts[0];
    fs_part_retain(&item);
    step = 1;
    for (size_t i = 0; i < loops && status == FARSIDE_OK; i++) {
        status = fs_part_repeat(&item, lengths[i], parts[step].offset - parts[0].offset);
        step *= lengths[i];
    }

    if (status == FARSIDE_OK && step == count) {
        *result = item;
        return FARSIDE_OK;
    }
    if (status == FARSIDE_OK)
        status = make_node(FS_NODE_LIST, &item, parts, count / step, step, result);
    fs_part_release(&item);
    return status;
}

static enum fs_node_kind kind_for(const struct fs_sequence *sequence)
{
    const struct fs_part *parts = sequence->parts;
    bool alike = true;
    bool blocks = fs_part_is_block(&parts[0]);
    for (size_t i = 1; i < sequence->count && (alike || blocks); i++) {
        alike = alike && fs_part_alike(&parts[0], &parts[i]);
        blocks = blocks && fs_part_is_block(&parts[i]);
    }
    if (alike)
        return FS_NODE_LIST;
    return blocks ? FS_NODE_BLOCKS : FS_NODE_PARTS;
}

/*
 * The length of the pieces to cut a list of blocks into, or 0. That undoes the merging of blocks of
 * one length that happened to touch, if it at most doubles their number.
 */
static size_t length_to_cut(const struct fs_sequence *sequence, size_t *pieces)
{
    if (sequence->count < MIN_CUT_BLOCKS)
        return 0;
    size_t shortest = SIZE_MAX;
    for (size_t i = 0; i < sequence->count; i++)
        shortest = fs_min(shortest, sequence->parts[i].bytes);
    if (shortest > MAX_CUT_BYTES)
        return 0;

    const size_t most = fs_min(2 * sequence->count, FS_MAX_ENTRIES);
    *pieces = 0;
    for (size_t i = 0; i < sequence->count; i++) {
        const size_t bytes = sequence->parts[i].bytes;
        *pieces += bytes == shortest ? 1 : bytes / shortest;
        if (*pieces > most || (bytes != shortest && bytes % shortest != 0))
            return 0;
    }
    return shortest;
}

static farside_status_t cut_blocks(const struct fs_sequence *sequence, size_t bytes, size_t pieces,
                                   struct fs_part *result)
{
    struct fs_node *node = fs_node_new(FS_NODE_LIST, pieces);
    if (node == NULL)
        return FS_FAIL_MEMORY("a datatype");

    const int64_t origin = sequence->parts[0].offset;
    int64_t *offset = node->offsets;
    for (const struct fs_part *part = sequence->parts; offset < node->offsets + pieces; part++) {
        for (size_t at = 0; at < part->bytes; at += bytes)
            *offset++ = part->offset - origin + (int64_t)at;
    }
    node->item.bytes = bytes;
    fs_node_seal(node);
    *result = (struct fs_part){.offset = origin, .count = 1, .bytes = node->bytes, .node = node};
    return FARSIDE_OK;
}

static farside_status_t reduce_as(enum fs_node_kind kind, const struct fs_sequence *sequence,
                                  struct fs_part *result)
{
    if (kind == FS_NODE_LIST)
        return reduce_alike(sequence->parts, sequence->count, result);
    size_t pieces = 0;
    const size_t bytes = kind == FS_NODE_BLOCKS ? length_to_cut(sequence, &pieces) : 0;
    return bytes > 0
               ? cut_blocks(sequence, bytes, pieces, result)
               : make_node(kind, sequence->parts, sequence->parts, sequence->count, 1, result);
}

/* How many entries a part gives when it is spliced into its parent, or 0 if it is left whole. */
static size_t spliced_entries(const struct fs_part *part)
{
    if (part->count != 1 || part->node == NULL || part->node->count >= MAX_SPLICED)
        return 0;
    return part->node->count;
}

static farside_status_t reduce_spliced(const struct fs_sequence *sequence, size_t entries,
                                       struct fs_part *result)
{
    struct fs_sequence spliced;
    farside_status_t status = fs_sequence_init(&spliced, entries);
    if (status != FARSIDE_OK)
        return status;

    for (size_t i = 0; i < sequence->count; i++) {
        const struct fs_part *part = &sequence->parts[i];
        size_t count = spliced_entries(part);
        if (count == 0)
            fs_sequence_append(&spliced, part);
        for (size_t j = 0; j < count; j++) {
            struct fs_part entry = fs_node_entry(part->node, j);
            entry.offset += part->offset;
            fs_sequence_append(&spliced, &entry);
        }
    }
    status = reduce_as(kind_for(&spliced), &spliced, result);
    fs_sequence_clear(&spliced);
    return status;
}

farside_status_t fs_sequence_reduce(const struct fs_sequence *sequence, struct fs_part *part)
{
    if (sequence->count == 0) {
        *part = (struct fs_part){0};
        return FARSIDE_OK;
    }

    enum fs_node_kind kind = kind_for(sequence);
    if (kind == FS_NODE_PARTS) {
        size_t entries = 0;
        for (size_t i = 0; i < sequence->count && entries <= MAX_SPLICED; i++)
            entries += fs_max(spliced_entries(&sequence->parts[i]), 1);
        if (entries > sequence->count && entries <= MAX_SPLICED)
            return reduce_spliced(sequence, entries, part);
    }
    return reduce_as(kind, sequence, part);
}
