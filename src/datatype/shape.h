/*
 * Where a type's data lies, reduced to strided loops and lists. A part repeats a block or a node at
 * a stride, and a node is a sequence of parts. Nodes are counted and shared, so nesting a type
 * never copies a long description.
 *
 * - An offset is that of the first byte in packed order, and a node's first entry is at 0. So every
 *   sum of offsets on the way down is the offset of some byte of data, and cannot overflow.
 * - Data that is one block is always described as one block: every node has a gap or a step back.
 * - No entry of a node is empty.
 *
 * Nothing here checks for overflow. Callers do that first, with bounds.h.
 */
#ifndef FS_DATATYPE_SHAPE_H
#define FS_DATATYPE_SHAPE_H

#include <farside.h>

#include "base/util.h"

#define FS_MAX_DEPTH 64
#define FS_MAX_ENTRIES INT32_MAX

/* `count` items, the first at `offset`. A zeroed part is empty. */
struct fs_part {
    int64_t offset;
    int64_t stride; /* 0 if there is one item. */
    size_t count;
    size_t bytes;         /* The data in one item. */
    struct fs_node *node; /* The item, or null if that is a block. */
};

/* The values are those of the serialised form. */
enum fs_node_kind {
    FS_NODE_LIST = 1,   /* `item` at each of `offsets`. With one entry, it is an inner loop. */
    FS_NODE_BLOCKS = 2, /* A block at each of `offsets`, whose lengths `starts` gives. */
    FS_NODE_PARTS = 3   /* Any `parts`. */
};

struct fs_node {
    atomic_size_t references;
    /* Nodes of one family are known to be equal. It only saves comparisons, so it is relaxed. */
    _Atomic uint64_t family;
    uint64_t hash;
    size_t bytes, blocks;
    size_t count;
    enum fs_node_kind kind;
    unsigned depth; /* 1 if no entry has a node. */
    bool ascends;   /* It lists blocks, and each starts at or after the end of the last. */
    struct fs_part item;
    struct fs_part *parts;
    int64_t *offsets;
    size_t *starts; /* Except in a list: each entry's packed position, and then `bytes`. */
};

/* The one predefined type with a gap inside. It is never freed. */
extern FS_HIDDEN struct fs_node fs_short_int_node;

/* Has one reference, and room for its entries. Null if memory has run out. */
struct fs_node *fs_node_new(enum fs_node_kind kind, size_t count);

/* Sets entries in order, from 0. In a list, all but the offset is taken from the first. */
static inline void fs_node_set(struct fs_node *node, size_t index, const struct fs_part *entry)
{
    if (node->kind == FS_NODE_PARTS)
        node->parts[index] = *entry;
    else
        node->offsets[index] = entry->offset;

    if (node->kind != FS_NODE_LIST)
        node->starts[index + 1] = node->starts[index] + entry->count * entry->bytes;
    else if (index == 0)
        node->item = *entry;
}

/* Retains the entries' nodes, and fills in the totals. Before this, a node ends with free(). */
void fs_node_seal(struct fs_node *node);

void fs_node_release(struct fs_node *node);

static inline struct fs_part fs_node_entry(const struct fs_node *node, size_t index)
{
    if (node->kind == FS_NODE_PARTS)
        return node->parts[index];

    struct fs_part entry = node->item;
    entry.offset = node->offsets[index];
    if (node->kind == FS_NODE_BLOCKS)
        entry.bytes = node->starts[index + 1] - node->starts[index];
    return entry;
}

/* The parts that may refer to other nodes. */
static inline const struct fs_part *fs_node_links(const struct fs_node *node, size_t *count)
{
    *count = node->kind == FS_NODE_PARTS ? node->count : 1;
    return node->kind == FS_NODE_PARTS ? node->parts : &node->item;
}

/* The entry that holds `*position`, which becomes a position in that entry. */
size_t fs_node_find(const struct fs_node *node, size_t *position);

static inline bool fs_part_is_block(const struct fs_part *part)
{
    return part->count == 1 && part->node == NULL;
}

/* Whether each of its entries is one block. */
static inline bool fs_node_lists_blocks(const struct fs_node *node)
{
    return node->kind != FS_NODE_PARTS && fs_part_is_block(&node->item);
}

static inline size_t fs_part_blocks(const struct fs_part *part)
{
    return part->count * (part->node == NULL ? 1 : part->node->blocks);
}

static inline void fs_part_retain(const struct fs_part *part)
{
    /* Relaxed, since the caller holds a reference already. */
    if (part->node != NULL)
        atomic_fetch_add_explicit(&part->node->references, 1, memory_order_relaxed);
}

static inline void fs_part_release(const struct fs_part *part)
{
    if (part->node != NULL)
        fs_node_release(part->node);
}

/* Drops a reference, and returns whether it was the last. */
static inline bool fs_drop_reference(atomic_size_t *references)
{
    /* The acquires pair with other threads' releases here, so their reads precede the free. */
    return atomic_load_explicit(references, memory_order_acquire) == 1 ||
           atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}

bool fs_node_equal(struct fs_node *a, struct fs_node *b);

/* Whether two parts are equal but for their offsets. */
static inline bool fs_part_alike(const struct fs_part *a, const struct fs_part *b)
{
    return a->bytes == b->bytes && a->count == b->count && a->stride == b->stride &&
           (a->node == b->node || fs_node_equal(a->node, b->node));
}

uint64_t fs_part_hash(uint64_t hash, const struct fs_part *part);

/* Repeats a part in place, if that needs no new node. Neither it nor `count` is empty. */
static inline bool fs_part_fold(struct fs_part *part, size_t count, int64_t stride)
{
    int64_t span;
    if (count == 1)
        return true;

    if (fs_part_is_block(part) && stride == (int64_t)part->bytes) {
        part->bytes *= count;
    } else if (part->count == 1) {
        part->count = count;
        part->stride = stride;
    } else if (!__builtin_mul_overflow(part->count, part->stride, &span) && span == stride) {
        part->count *= count;
    } else {
        return false;
    }
    return true;
}

/* A node of one entry, for a loop around `part` that lasts no longer than the caller's frame. */
struct fs_node fs_node_around(const struct fs_part *part);

#endif
