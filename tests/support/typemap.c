/* The reference shares nothing with the library: even the elements' layouts come from C itself. */
#include "typemap.h"

#include <stdlib.h>
#include <string.h>

/* A value, and for a pair an index after it. */
struct element {
    size_t value_bytes, index_offset, index_bytes, alignment;
};

#define PAIR_STRUCT(name, value_type, index_type)                                                  \
    struct name {                                                                                  \
        value_type value;                                                                          \
        index_type index;                                                                          \
    }

PAIR_STRUCT(short_int, short, int);
PAIR_STRUCT(int_int, int, int);
PAIR_STRUCT(long_int, long, int);
PAIR_STRUCT(float_int, float, int);
PAIR_STRUCT(double_int, double, int);
PAIR_STRUCT(long_double_int, long double, int);
PAIR_STRUCT(float_float, float, float);
PAIR_STRUCT(double_double, double, double);

#define SCALAR(type)                                                                               \
    {                                                                                              \
        sizeof(type), sizeof(type), 0, _Alignof(type)                                              \
    }
#define PAIR(name)                                                                                 \
    {                                                                                              \
        sizeof((struct name){0}.value), offsetof(struct name, index),                              \
            sizeof((struct name){0}.index), _Alignof(struct name)                                  \
    }

/* In the order of the handles. */
static const struct element elements[TYPEMAP_ELEMENTS] = {
    SCALAR(char),
    SCALAR(bool),
    SCALAR(int8_t),
    SCALAR(uint8_t),
    SCALAR(int16_t),
    SCALAR(uint16_t),
    SCALAR(int32_t),
    SCALAR(uint32_t),
    SCALAR(int64_t),
    SCALAR(uint64_t),
    SCALAR(float),
    SCALAR(double),
    SCALAR(long double),
    {16, 16, 0, 16},
    SCALAR(float _Complex),
    SCALAR(double _Complex),
    SCALAR(long double _Complex),
    {32, 32, 0, 16},
    PAIR(short_int),
    PAIR(int_int),
    PAIR(long_int),
    PAIR(float_int),
    PAIR(double_int),
    PAIR(long_double_int),
    PAIR(float_float),
    PAIR(double_double),
};

static const struct element *element_of(const struct typemap_entry *entry)
{
    return &elements[(uintptr_t)entry->element - 1];
}

void typemap_add(struct typemap *map, enum typemap_kind kind, const farside_type_t *element,
                 int64_t offset)
{
    if (map->count == map->capacity) {
        map->capacity = 2 * map->capacity + 8;
        struct typemap_entry *entries = must_allocate(map->capacity, sizeof *entries);
        if (map->count > 0)
            memcpy(entries, map->entries, map->count * sizeof *entries);
        free(map->entries);
        map->entries = entries;
    }
    map->entries[map->count++] = (struct typemap_entry){kind, element, offset};
}

void typemap_append(struct typemap *map, const struct typemap *old, int64_t shift, size_t count,
                    int64_t stride)
{
    for (size_t copy = 0; copy < count; copy++, shift += stride) {
        for (size_t i = 0; i < old->count; i++) {
            const struct typemap_entry *entry = &old->entries[i];
            typemap_add(map, entry->kind, entry->element, entry->offset + shift);
        }
    }
}

void typemap_resize(struct typemap *map, int64_t lower_bound, int64_t extent)
{
    size_t kept = 0;
    for (size_t i = 0; i < map->count; i++) {
        if (map->entries[i].kind == TYPEMAP_DATA)
            map->entries[kept++] = map->entries[i];
    }
    map->count = kept;
    typemap_add(map, TYPEMAP_LOWER_MARKER, NULL, lower_bound);
    typemap_add(map, TYPEMAP_UPPER_MARKER, NULL, lower_bound + extent);
}

void typemap_clear(struct typemap *map)
{
    free(map->entries);
    *map = (struct typemap){0};
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

farside_type_info_t typemap_info(const struct typemap *map)
{
    farside_type_info_t info = {.size = sizeof info};
    int64_t low = INT64_MAX;
    int64_t high = INT64_MIN;
    int64_t lower_marker = INT64_MAX;
    int64_t upper_marker = INT64_MIN;
    int64_t alignment = 1;
    for (size_t i = 0; i < map->count; i++) {
        const struct typemap_entry *entry = &map->entries[i];
        if (entry->kind == TYPEMAP_LOWER_MARKER) {
            lower_marker = least(lower_marker, entry->offset);
        } else if (entry->kind == TYPEMAP_UPPER_MARKER) {
            upper_marker = most(upper_marker, entry->offset);
        } else {
            const struct element *element = element_of(entry);
            low = least(low, entry->offset);
            high =
                most(high, entry->offset + (int64_t)(element->index_offset + element->index_bytes));
            alignment = most(alignment, (int64_t)element->alignment);
            info.element =
                info.bytes == 0 || info.element == entry->element ? entry->element : NULL;
            info.bytes += element->value_bytes + element->index_bytes;
        }
    }

    if (info.bytes > 0) {
        info.true_lower_bound = low;
        info.true_extent = high - low;
    }
    if (lower_marker != INT64_MAX) {
        info.lower_bound = lower_marker;
        info.extent = upper_marker - lower_marker;
    } else {
        info.lower_bound = info.true_lower_bound;
        info.extent = (info.true_extent + alignment - 1) / alignment * alignment;
    }
    return info;
}

static void add_bytes(struct byte_map *map, int64_t offset, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++, offset++) {
        map->low = map->bytes == 0 ? offset : least(map->low, offset);
        map->high = map->bytes == 0 ? offset + 1 : most(map->high, offset + 1);
        map->offsets[map->bytes++] = offset;
    }
}

struct byte_map typemap_bytes(const struct typemap *map, size_t count)
{
    farside_type_info_t info = typemap_info(map);
    struct byte_map bytes = {.offsets = must_allocate(count * info.bytes, sizeof(int64_t))};
    for (size_t instance = 0; instance < count; instance++) {
        for (size_t i = 0; i < map->count; i++) {
            if (map->entries[i].kind != TYPEMAP_DATA)
                continue;
            const struct element *element = element_of(&map->entries[i]);
            int64_t offset = map->entries[i].offset + (int64_t)instance * info.extent;
            add_bytes(&bytes, offset, element->value_bytes);
            add_bytes(&bytes, offset + (int64_t)element->index_offset, element->index_bytes);
        }
    }

    bool *seen = must_allocate((size_t)(bytes.high - bytes.low), sizeof *seen);
    for (size_t i = 0; i < bytes.bytes; i++) {
        bytes.overlaps |= seen[bytes.offsets[i] - bytes.low];
        seen[bytes.offsets[i] - bytes.low] = true;
    }
    free(seen);
    return bytes;
}
