/* The life of a node: making, searching, comparing and freeing it. */
#include "datatype/shape.h"

#include <stdlib.h>
#include <string.h>

/* One step of a node's hash. A macro, since the predefined node needs a constant. */
#define MIX(hash, value) (((hash) + (uint64_t)(value)) * UINT64_C(0xd1342543de82ef95))

static int64_t short_int_offsets[] = {0, 4};
static size_t short_int_starts[] = {0, 2, 6};

struct fs_node fs_short_int_node = {
    .references = 1,
    .hash = MIX(MIX(MIX(MIX(FS_NODE_BLOCKS, 0), 2), 4), 6),
    .bytes = 6,
    .blocks = 2,
    .count = 2,
    .kind = FS_NODE_BLOCKS,
    .depth = 1,
    .item = {.count = 1},
    .offsets = short_int_offsets,
    .starts = short_int_starts,
};

static _Atomic uint64_t next_family = 1;

struct fs_node *fs_node_new(enum fs_node_kind kind, size_t count)
{
    size_t entries = count * (kind == FS_NODE_PARTS ? sizeof(struct fs_part) : sizeof(int64_t));
    size_t starts = kind == FS_NODE_LIST ? 0 : (count + 1) * sizeof(size_t);
    struct fs_node *node = malloc(sizeof *node + entries + starts);
    if (node == NULL)
        return NULL;

    void *tail = node + 1;
    atomic_init(&node->references, 1);
    atomic_init(&node->family, atomic_fetch_add_explicit(&next_family, 1, memory_order_relaxed));
    node->count = count;
    node->kind = kind;
    node->item = (struct fs_part){.count = 1};
    node->parts = kind == FS_NODE_PARTS ? tail : NULL;
    node->offsets = kind == FS_NODE_PARTS ? NULL : tail;
    node->starts = NULL;
    if (kind != FS_NODE_LIST) {
        node->starts = fs_address(tail, (int64_t)entries);
        node->starts[0] = 0;
    }
    return node;
}

uint64_t fs_part_hash(uint64_t hash, const struct fs_part *part)
{
    uint64_t item = part->node == NULL ? part->bytes : part->node->hash;
    return fs_hash(MIX(MIX(MIX(hash, part->offset), part->stride), part->count), item);
}

static uint64_t hash_entries(const struct fs_node *node)
{
    uint64_t hash = node->kind;
    switch (node->kind) {
    case FS_NODE_LIST:
        for (size_t i = 0; i < node->count; i++)
            hash = MIX(hash, node->offsets[i]);
        return fs_part_hash(hash, &node->item);
    case FS_NODE_BLOCKS:
        for (size_t i = 0; i < node->count; i++)
            hash = MIX(MIX(hash, node->offsets[i]), node->starts[i + 1]);
        break;
    case FS_NODE_PARTS:
        for (size_t i = 0; i < node->count; i++)
            hash = fs_part_hash(hash, &node->parts[i]);
        break;
    }
    return hash;
}

static bool ascends(const struct fs_node *node)
{
    bool is_ordered = fs_node_lists_blocks(node);
    for (size_t i = 1; i < node->count && is_ordered; i++)
        is_ordered = node->offsets[i] >= node->offsets[i - 1] &&
                     (uint64_t)node->offsets[i] - (uint64_t)node->offsets[i - 1] >=
                         fs_node_entry(node, i - 1).bytes;
    return is_ordered;
}

void fs_node_seal(struct fs_node *node)
{
    size_t count;
    const struct fs_part *links = fs_node_links(node, &count);
    node->depth = 1;
    node->blocks = 0;
    for (size_t i = 0; i < count; i++) {
        fs_part_retain(&links[i]);
        node->blocks += fs_part_blocks(&links[i]);
        if (links[i].node != NULL && links[i].node->depth >= node->depth)
            node->depth = links[i].node->depth + 1;
    }
    if (node->kind != FS_NODE_PARTS)
        node->blocks *= node->count;

    node->bytes = node->kind == FS_NODE_LIST ? node->count * node->item.count * node->item.bytes
                                             : node->starts[node->count];
    node->hash = hash_entries(node);
    node->ascends = ascends(node);
}

struct fs_node fs_node_around(const struct fs_part *part)
{
    static int64_t origin;
    struct fs_node node = {
        .bytes = part->count * part->bytes,
        .blocks = fs_part_blocks(part),
        .count = 1,
        .kind = FS_NODE_LIST,
        .depth = part->node == NULL ? 1 : part->node->depth + 1,
        .item = *part,
        .offsets = &origin,
    };
    node.item.offset = 0;
    return node;
}

void fs_node_release(struct fs_node *node)
{
    if (!fs_drop_reference(&node->references))
        return;

    size_t count;
    const struct fs_part *links = fs_node_links(node, &count);
    for (size_t i = 0; i < count; i++)
        fs_part_release(&links[i]);
    free(node);
}

size_t fs_node_find(const struct fs_node *node, size_t *position)
{
    size_t index = 0;
    if (*position == 0)
        return 0;

    if (node->kind == FS_NODE_LIST) {
        size_t bytes = node->item.count * node->item.bytes;
        index = *position / bytes;
        *position %= bytes;
        return index;
    }

    for (size_t left = node->count; left > 1; left -= left / 2) {
        if (node->starts[index + left / 2] <= *position)
            index += left / 2;
    }
    *position -= node->starts[index];
    return index;
}

static bool same_entries(const struct fs_node *a, const struct fs_node *b)
{
    if (a->kind == FS_NODE_PARTS) {
        for (size_t i = 0; i < a->count; i++) {
            if (a->parts[i].offset != b->parts[i].offset ||
                !fs_part_alike(&a->parts[i], &b->parts[i]))
                return false;
        }
        return true;
    }

    if (memcmp(a->offsets, b->offsets, a->count * sizeof *a->offsets) != 0)
        return false;
    if (a->kind == FS_NODE_LIST)
        return fs_part_alike(&a->item, &b->item);
    return memcmp(a->starts, b->starts, (a->count + 1) * sizeof *a->starts) == 0;
}

/*
 * Equal nodes join the older of their families. Without that, a node that is reached along 2^n
 * paths would be compared 2^n times.
 */
bool fs_node_equal(struct fs_node *a, struct fs_node *b)
{
    if (a == NULL || b == NULL)
        return a == b;

    uint64_t family_a = atomic_load_explicit(&a->family, memory_order_relaxed);
    uint64_t family_b = atomic_load_explicit(&b->family, memory_order_relaxed);
    if (family_a == family_b)
        return true;
    if (a->hash != b->hash || a->kind != b->kind || a->count != b->count || !same_entries(a, b))
        return false;

    if (family_a < family_b)
        atomic_store_explicit(&b->family, family_a, memory_order_relaxed);
    else
        atomic_store_explicit(&a->family, family_b, memory_order_relaxed);
    return true;
}
