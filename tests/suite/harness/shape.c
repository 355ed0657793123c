#include "shape.h"

#include "suite.h"

struct shape shape_plain(size_t count, const farside_type_t *element)
{
    farside_type_info_t info = {.size = sizeof info};
    MUST(farside_type_info(element, &info));
    return (struct shape){.layout = farside_layout(count, element),
                          .bytes = count * info.bytes,
                          .span = count * info.bytes};
}

struct shape shape_random(struct dice *dice, struct random_type_options options)
{
    for (;;) {
        struct shape shape = {.random = random_type_make(&dice->state, options)};
        const struct byte_map *map = &shape.random.map;
        shape.layout = farside_layout(shape.random.count, shape.random.type);
        shape.bytes = map->bytes;
        shape.lead = map->low < 0 ? (size_t)-map->low : 0;
        shape.span = shape.lead + (map->high > 0 ? (size_t)map->high : 0);
        if (shape.bytes > 0 && shape.span <= options.max_span)
            return shape;
        shape_free(&shape);
    }
}

void shape_free(struct shape *shape)
{
    if (shape->random.type != NULL)
        random_type_free(&shape->random);
}

void shape_gather(const struct shape *shape, const void *block, size_t bytes, void *packed)
{
    const unsigned char *buffer = (const unsigned char *)block + shape->lead;
    if (shape->random.type == NULL) {
        memcpy(packed, buffer, bytes);
        return;
    }
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)packed)[i] = buffer[shape->random.map.offsets[i]];
}

void shape_scatter(const struct shape *shape, const void *packed, size_t bytes, void *block)
{
    unsigned char *buffer = (unsigned char *)block + shape->lead;
    if (shape->random.type == NULL) {
        memcpy(buffer, packed, bytes);
        return;
    }
    for (size_t i = 0; i < bytes; i++)
        buffer[shape->random.map.offsets[i]] = ((const unsigned char *)packed)[i];
}

farside_type_t *committed(farside_type_t *type)
{
    MUST(farside_type_commit(type));
    return type;
}

farside_type_t *new_vector(size_t count, size_t length, int64_t stride, const farside_type_t *old)
{
    farside_type_t *type;
    MUST(farside_type_vector(count, length, stride, old, &type));
    return committed(type);
}
