/* Writes a type. A node goes out once, however it is shared, and after those that it refers to. */
#include <stdlib.h>

#include "base/error.h"
#include "datatype/serial.h"
#include "datatype/type.h"

#define FEW_NODES 8

/* Numbers nodes from 1, in the order that they are written. */
struct catalog {
    const struct fs_node **nodes;
    uint32_t *slots; /* A hash table of the numbers, twice as long as `capacity`. */
    size_t count, capacity;
    size_t words; /* Of the whole form, but for its checksum. */
    const struct fs_node *few_nodes[FEW_NODES];
    uint32_t few_slots[2 * FEW_NODES];
};

/* The slot that has the number of `node`, or the empty one where it belongs. */
static uint32_t *slot_of(const struct catalog *catalog, const struct fs_node *node)
{
    for (size_t i = fs_hash(0, (uintptr_t)node);; i++) {
        uint32_t *slot = &catalog->slots[i & (2 * catalog->capacity - 1)];
        if (*slot == 0 || catalog->nodes[*slot - 1] == node)
            return slot;
    }
}

static void catalog_clear(struct catalog *catalog)
{
    if (catalog->nodes != catalog->few_nodes)
        free((void *)catalog->nodes);
}

static farside_status_t grow(struct catalog *catalog)
{
    size_t capacity = 4 * catalog->capacity;
    if (capacity > UINT32_MAX)
        return FS_FAIL(FARSIDE_ERR_LIMIT,
                       "a datatype of over %zu loops and lists is too large to serialise",
                       catalog->count);
    const struct fs_node **nodes = calloc(capacity, sizeof(void *) + 2 * sizeof(uint32_t));
    if (nodes == NULL)
        return FS_FAIL_MEMORY("serialising a datatype");

    memcpy((void *)nodes, (void *)catalog->nodes, catalog->count * sizeof(void *));
    catalog_clear(catalog);
    catalog->nodes = nodes;
    catalog->slots = (void *)(nodes + capacity);
    catalog->capacity = capacity;
    for (size_t i = 0; i < catalog->count; i++)
        *slot_of(catalog, nodes[i]) = (uint32_t)i + 1;
    return FARSIDE_OK;
}

static farside_status_t enter(struct catalog *catalog, const struct fs_node *node)
{
    if (node == NULL || *slot_of(catalog, node) != 0)
        return FARSIDE_OK;

    farside_status_t status = FARSIDE_OK;
    size_t count;
    const struct fs_part *links = fs_node_links(node, &count);
    for (size_t i = 0; i < count && status == FARSIDE_OK; i++)
        status = enter(catalog, links[i].node);
    if (status == FARSIDE_OK && catalog->count == catalog->capacity)
        status = grow(catalog);
    if (status != FARSIDE_OK)
        return status;

    catalog->nodes[catalog->count++] = node;
    *slot_of(catalog, node) = (uint32_t)catalog->count;
    catalog->words += 1 + fs_serial_node_words(node->kind, node->count);
    return FARSIDE_OK;
}

static void put_part(unsigned char **at, const struct catalog *catalog, const struct fs_part *part)
{
    fs_put_word(at, (uint64_t)part->offset);
    fs_put_word(at, (uint64_t)part->stride);
    fs_put_word(at, part->count);
    fs_put_word(at, part->node == NULL ? part->bytes : -(uint64_t)*slot_of(catalog, part->node));
}

static void put_node(unsigned char **at, const struct catalog *catalog, const struct fs_node *node)
{
    fs_put_word(at, node->kind | (uint64_t)node->count << 32);
    for (size_t i = 0; i < node->count; i++) {
        struct fs_part entry = fs_node_entry(node, i);
        if (node->kind == FS_NODE_PARTS || (node->kind == FS_NODE_LIST && i == 0)) {
            put_part(at, catalog, &entry);
            continue;
        }
        fs_put_word(at, (uint64_t)entry.offset);
        if (node->kind == FS_NODE_BLOCKS)
            fs_put_word(at, entry.bytes);
    }
}

static void put_type(unsigned char *start, const struct catalog *catalog,
                     const struct farside_type *type)
{
    unsigned char *at = start;
    fs_put_word(&at, FS_SERIAL_MAGIC | (uint64_t)FS_SERIAL_VERSION << 32);
    fs_put_word(&at, type->element | (uint64_t)type->alignment << 8 | (uint64_t)type->marked << 16 |
                         (uint64_t)catalog->count << 32);
    fs_put_word(&at, (uint64_t)type->lower_bound);
    fs_put_word(&at, (uint64_t)type->extent);
    for (size_t i = 0; i < catalog->count; i++)
        put_node(&at, catalog, catalog->nodes[i]);
    put_part(&at, catalog, &type->shape);
    fs_put_word(&at, fs_serial_checksum(start, catalog->words));
}

farside_status_t farside_type_serialize(const farside_type_t *type, size_t capacity, void *data,
                                        size_t *bytes)
{
    struct fs_layout one;
    farside_status_t status = fs_layout_check("given", farside_layout(1, type), &one);
    if (status != FARSIDE_OK)
        return status;
    if (bytes == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the pointer for the length is null", __func__);

    struct catalog catalog = {.capacity = FEW_NODES, .words = FS_HEADER_WORDS + FS_PART_WORDS};
    catalog.nodes = catalog.few_nodes;
    catalog.slots = catalog.few_slots;
    status = enter(&catalog, one.type->shape.node);

    size_t length = (catalog.words + 1) * FS_WORD;
    if (status == FARSIDE_OK && data != NULL && capacity < length)
        status = FS_FAIL(FARSIDE_ERR_ARG, "%s: the type takes %zu bytes, and there is room for %zu",
                         __func__, length, capacity);
    if (status == FARSIDE_OK) {
        if (data != NULL)
            put_type(data, &catalog, one.type);
        *bytes = length;
    }
    catalog_clear(&catalog);
    return status;
}
