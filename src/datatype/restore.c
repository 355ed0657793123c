/*
 * Reads a type that may be damaged, or made up. A target checks ranges against the result, so its
 * size, true bounds and density are computed here from the description, and every invariant of
 * shape.h is checked. Nothing rests on the checksum, which catches accidents only. Time and memory
 * are linear in the input.
 */
#include <stdlib.h>

#include "base/error.h"
#include "datatype/draft.h"
#include "datatype/serial.h"

#define MAX_ALIGNMENT 16
#define MIN_NODE_WORDS 5

struct known_node {
    struct fs_node *node; /* Holds a reference. */
    struct fs_span data;
};

struct reader {
    const unsigned char *start, *at, *end;
    size_t grain; /* Every block is a multiple of this. */
    struct known_node *nodes;
    size_t count; /* The nodes read so far. */
};

#define DAMAGED(reader, format, ...)                                                               \
    FS_FAIL(FARSIDE_ERR_FORMAT, "the serialised datatype is damaged before byte %td: " format,     \
            (reader)->at - (reader)->start, __VA_ARGS__)

static size_t words_left(const struct reader *reader)
{
    return (size_t)(reader->end - reader->at) / FS_WORD;
}

static int64_t get_signed(struct reader *reader)
{
    return (int64_t)fs_get_word(&reader->at);
}

/* Reads a block's length or a node's number into `part`, and gives the bounds of that item. */
static farside_status_t get_item(struct reader *reader, bool may_be_node, struct fs_part *part,
                                 struct fs_bounds *bounds)
{
    int64_t item = get_signed(reader);
    if (item < 0 && may_be_node) {
        size_t number = -(size_t)item;
        if (number > reader->count)
            return DAMAGED(reader, "node %zu is used before it is defined", number);
        const struct known_node *known = &reader->nodes[number - 1];
        part->node = known->node;
        part->bytes = known->node->bytes;
        *bounds = (struct fs_bounds){.bytes = (int64_t)part->bytes, .data = known->data};
        return FARSIDE_OK;
    }

    if (item <= 0 || (size_t)item % reader->grain != 0)
        return DAMAGED(reader, "a block of %lld bytes is not a positive multiple of %zu",
                       (long long)item, reader->grain);
    part->node = NULL;
    part->bytes = (size_t)item;
    *bounds = (struct fs_bounds){.bytes = item, .data = {0, item}};
    return FARSIDE_OK;
}

/* The bounds are those of the part at offset 0. It gets no reference. */
static farside_status_t get_part(struct reader *reader, struct fs_part *part,
                                 struct fs_bounds *bounds)
{
    part->offset = get_signed(reader);
    part->stride = get_signed(reader);
    part->count = fs_get_word(&reader->at);
    farside_status_t status = get_item(reader, true, part, bounds);
    if (status != FARSIDE_OK)
        return status;

    bool adjacent = part->node == NULL && part->stride == (int64_t)part->bytes;
    if (part->count == 0 || (part->count == 1 && part->stride != 0) || adjacent)
        return DAMAGED(reader, "a loop of %zu items of %zu bytes at stride %lld is not reduced",
                       part->count, part->bytes, (long long)part->stride);
    fs_bounds_repeat(bounds, part->count, part->stride);
    return FARSIDE_OK;
}

/* As get_part(). In a list, all but the offset stays as the first entry left it. */
static farside_status_t get_entry(struct reader *reader, enum fs_node_kind kind, size_t index,
                                  struct fs_part *entry, struct fs_bounds *bounds)
{
    if (kind == FS_NODE_PARTS || (kind == FS_NODE_LIST && index == 0))
        return get_part(reader, entry, bounds);

    entry->offset = get_signed(reader);
    return kind == FS_NODE_BLOCKS ? get_item(reader, false, entry, bounds) : FARSIDE_OK;
}

static farside_status_t get_entries(struct reader *reader, struct fs_node *node,
                                    struct fs_span *data)
{
    struct fs_part entry = {.count = 1};
    struct fs_bounds item = {0};
    struct fs_bounds all = {0};
    bool one_block = true;
    for (size_t i = 0; i < node->count; i++) {
        farside_status_t status = get_entry(reader, node->kind, i, &entry, &item);
        if (status != FARSIDE_OK)
            return status;
        if (i == 0 && entry.offset != 0)
            return DAMAGED(reader, "a node starts at %lld, not 0", (long long)entry.offset);
        one_block = one_block && fs_part_is_block(&entry) && entry.offset == all.bytes;

        struct fs_bounds placed = item;
        fs_bounds_shift(&placed, entry.offset, 1);
        fs_bounds_join(&all, &placed);
        if (all.overflow)
            return DAMAGED(reader, "entry %zu of a node overflows", i);
        fs_node_set(node, i, &entry);
    }
    if (one_block)
        return DAMAGED(reader, "a node is one block of %lld bytes", (long long)all.bytes);
    *data = all.data;
    return FARSIDE_OK;
}

/* There are FS_PART_WORDS words left before this, and after it. */
static farside_status_t get_node(struct reader *reader)
{
    uint64_t word = fs_get_word(&reader->at);
    uint32_t kind = (uint32_t)word;
    size_t count = word >> 32;
    if (kind < FS_NODE_LIST || kind > FS_NODE_PARTS || count == 0 || count > FS_MAX_ENTRIES)
        return DAMAGED(reader, "no node has kind %u and %zu entries", kind, count);
    if (fs_serial_node_words(kind, count) + FS_PART_WORDS > words_left(reader))
        return DAMAGED(reader, "it ends too soon for a node of %zu entries", count);

    struct known_node known = {.node = fs_node_new(kind, count)};
    if (known.node == NULL)
        return FS_FAIL_MEMORY("a datatype");
    farside_status_t status = get_entries(reader, known.node, &known.data);
    if (status != FARSIDE_OK) {
        free(known.node);
        return status;
    }

    fs_node_seal(known.node);
    reader->nodes[reader->count++] = known;
    if (known.node->depth > FS_MAX_DEPTH)
        return DAMAGED(reader, "nodes nest more than %d deep", FS_MAX_DEPTH);
    return FARSIDE_OK;
}

/* Reads the nodes and the root. On success the draft's shape holds a reference. */
static farside_status_t get_shape(struct reader *reader, size_t nodes, struct fs_draft *draft)
{
    static const unsigned char empty[FS_PART_WORDS * FS_WORD];
    farside_status_t status = FARSIDE_OK;
    while (status == FARSIDE_OK && reader->count < nodes)
        status = get_node(reader);
    if (status != FARSIDE_OK)
        return status;
    if (reader->at + sizeof empty != reader->end)
        return DAMAGED(reader, "%td bytes remain, where the last part takes %zu",
                       reader->end - reader->at, sizeof empty);

    if (memcmp(reader->at, empty, sizeof empty) == 0) {
        reader->at = reader->end;
        return FARSIDE_OK;
    }
    status = get_part(reader, &draft->shape, &draft->bounds);
    if (status == FARSIDE_OK) {
        fs_bounds_shift(&draft->bounds, draft->shape.offset, 1);
        fs_part_retain(&draft->shape);
    }
    return status;
}

struct header {
    unsigned element, alignment, marked;
    size_t nodes;
    int64_t lower_bound, extent;
};

/* Checks the first word and the last, and leaves the reader with those between. */
static farside_status_t open_envelope(struct reader *reader)
{
    uint64_t word = words_left(reader) == 0 ? 0 : fs_get_word(&reader->at);
    if ((uint32_t)word != FS_SERIAL_MAGIC)
        return FS_FAIL(FARSIDE_ERR_FORMAT, "these %td bytes are not a serialised datatype",
                       reader->end - reader->start);
    if (word >> 32 != FS_SERIAL_VERSION)
        return FS_FAIL(FARSIDE_ERR_FORMAT,
                       "the serialised datatype has version %u, and this Farside reads version %d",
                       (unsigned)(word >> 32), FS_SERIAL_VERSION);

    size_t bytes = (size_t)(reader->end - reader->start);
    if (bytes % FS_WORD != 0 || bytes / FS_WORD <= FS_HEADER_WORDS + FS_PART_WORDS)
        return FS_FAIL(FARSIDE_ERR_FORMAT, "no serialised datatype has a length of %zu bytes",
                       bytes);

    reader->end -= FS_WORD;
    const unsigned char *last = reader->end;
    if (fs_get_word(&last) != fs_serial_checksum(reader->start, bytes / FS_WORD - 1))
        return FS_FAIL(FARSIDE_ERR_FORMAT,
                       "the serialised datatype fails its checksum: it is damaged, or its length "
                       "is not %zu bytes",
                       bytes);
    return FARSIDE_OK;
}

static bool alignment_fits(const struct header *header)
{
    if (header->element != FS_ELEMENT_NONE)
        return header->alignment == fs_predefined_types[header->element].alignment;
    return fs_is_power_of_two(header->alignment) && header->alignment <= MAX_ALIGNMENT;
}

static farside_status_t get_header(struct reader *reader, struct header *header)
{
    uint64_t word = fs_get_word(&reader->at);
    header->element = (uint8_t)word;
    header->alignment = (uint8_t)(word >> 8);
    header->marked = (uint16_t)(word >> 16);
    header->nodes = word >> 32;
    header->lower_bound = get_signed(reader);
    header->extent = get_signed(reader);

    if (header->element >= FS_ELEMENTS || header->marked > 1 || !alignment_fits(header))
        return DAMAGED(reader, "no type has element %u, alignment %u and flags %#x",
                       header->element, header->alignment, header->marked);
    if (header->nodes > words_left(reader) / MIN_NODE_WORDS)
        return DAMAGED(reader, "it ends too soon for %zu nodes", header->nodes);
    return FARSIDE_OK;
}

/* Checks what the header claims against what the description gives. */
static farside_status_t check_type(const struct reader *reader, const struct header *header,
                                   const struct farside_type *type)
{
    const struct farside_type *element = &fs_predefined_types[header->element];
    if (type->lower_bound != header->lower_bound || type->extent != header->extent)
        return DAMAGED(reader, "its data gives lower bound %lld and extent %lld, not %lld and %lld",
                       (long long)type->lower_bound, (long long)type->extent,
                       (long long)header->lower_bound, (long long)header->extent);
    if (type->element != header->element || type->alignment != header->alignment)
        return DAMAGED(reader, "it has no data, yet element %u and alignment %u", header->element,
                       header->alignment);
    if (!fs_type_is_null(element) && type->bytes % element->bytes != 0)
        return DAMAGED(reader, "%zu bytes are not a whole number of %s", type->bytes,
                       fs_element_name(type->element));

    for (size_t i = 0; i < reader->count; i++) {
        /* Relaxed, since no other thread has seen the node. */
        if (atomic_load_explicit(&reader->nodes[i].node->references, memory_order_relaxed) == 1)
            return DAMAGED(reader, "node %zu is not used", i + 1);
    }
    return FARSIDE_OK;
}

static farside_status_t get_type(struct reader *reader, const struct header *header,
                                 farside_type_t **result)
{
    struct fs_draft draft = {
        .call = "farside_type_restore", .element = header->element, .alignment = header->alignment};
    draft.status = get_shape(reader, header->nodes, &draft);
    if (draft.status != FARSIDE_OK)
        return draft.status;

    if (header->marked)
        fs_bounds_mark(&draft.bounds, header->lower_bound, header->extent);
    fs_bounds_outer(&draft.bounds, draft.alignment);
    if (draft.bounds.overflow)
        draft.status = DAMAGED(reader, "its %s overflows", "size or a bound");

    farside_type_t *type;
    farside_status_t status = fs_draft_finish(&draft, &type);
    if (status != FARSIDE_OK)
        return status;
    status = check_type(reader, header, type);
    if (status != FARSIDE_OK) {
        fs_type_release(type);
        return status;
    }
    *result = type;
    return farside_type_commit(type);
}

/* A block may end inside an element only at the gap of a short and an int. */
static size_t grain_of(enum fs_element element)
{
    if (element == FS_ELEMENT_SHORT_INT)
        return sizeof(short);
    return fs_max(fs_predefined_types[element].bytes, 1);
}

farside_status_t farside_type_restore(const void *data, size_t bytes, farside_type_t **type)
{
    if (data == NULL || type == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %s is null", __func__,
                       data == NULL ? "data" : "pointer for the new type");

    const unsigned char *start = data;
    struct reader reader = {.start = start, .at = start, .end = start + bytes};
    struct header header;
    farside_status_t status = open_envelope(&reader);
    if (status == FARSIDE_OK)
        status = get_header(&reader, &header);
    if (status != FARSIDE_OK)
        return status;

    struct known_node few[8];
    reader.grain = grain_of(header.element);
    reader.nodes = header.nodes <= FS_COUNT_OF(few) ? few : malloc(header.nodes * sizeof *few);
    if (reader.nodes == NULL)
        return FS_FAIL_MEMORY("a datatype");

    status = get_type(&reader, &header, type);
    for (size_t i = 0; i < reader.count; i++)
        fs_node_release(reader.nodes[i].node);
    if (reader.nodes != few)
        free(reader.nodes);
    return status;
}
