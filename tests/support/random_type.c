/*
 * Each constructor is called and, beside it, carried out on a typemap as MPI defines it. Arguments
 * lean towards the cases that the library treats specially: adjacent, regular, empty and backwards.
 */
#include "random_type.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_LEVELS 5
#define MAX_BLOCKS 72
#define MAX_FIELDS 4
#define MAX_DIMS 3

struct maker {
    uint64_t *state;
    struct random_type_options options;
    int64_t grain; /* Byte displacements are multiples of this. */
};

struct made {
    farside_type_t *type;
    struct typemap map;
    farside_type_info_t info;
};

static void must(farside_status_t status)
{
    if (status != FARSIDE_OK) {
        fprintf(stderr, "a random type was refused: %s\n", farside_last_error());
        abort();
    }
}

static size_t below(const struct maker *maker, size_t bound)
{
    return random_below(maker->state, bound);
}

static bool one_in(const struct maker *maker, size_t chances)
{
    return below(maker, chances) == 0;
}

/* Mostly small, rarely 0, and now and then up to `limit`. */
static size_t some(const struct maker *maker, size_t limit)
{
    if (one_in(maker, 40))
        return 0;
    return 1 + below(maker, limit > 4 && !one_in(maker, 3) ? 4 : limit);
}

/* How many copies of `old` a type has room for, from 1 to `limit`. */
static size_t room_for(const struct maker *maker, const struct made *old, size_t limit)
{
    size_t room = maker->options.max_elements / (old->map.count + 1);
    return room < 1 ? 1 : room < limit ? room : limit;
}

/* From the start of `length` instances to that of the next block, in bytes or in extents. */
static int64_t some_step(const struct maker *maker, const struct made *old, size_t length,
                         bool in_bytes)
{
    int64_t step = (int64_t)length * (in_bytes ? old->info.extent : 1);
    int64_t grain = in_bytes ? maker->grain : 1;
    if (one_in(maker, 24))
        return grain * ((int64_t)below(maker, 9) - 4);
    if (!one_in(maker, 4))
        step += grain * (int64_t)below(maker, in_bytes && grain == 1 ? 20 : 4);
    return step;
}

static void make_vector(const struct maker *maker, const struct made *old, struct made *new)
{
    size_t room = room_for(maker, old, 400);
    size_t length = some(maker, room < 40 ? room : 40);
    size_t count = some(maker, room / (length == 0 ? 1 : length));
    bool in_bytes = one_in(maker, 2);
    int64_t stride = some_step(maker, old, length, in_bytes) * (one_in(maker, 5) ? -1 : 1);

    if (count == 1 && one_in(maker, 2))
        must(farside_type_contiguous(length, old->type, &new->type));
    else if (in_bytes)
        must(farside_type_hvector(count, length, stride, old->type, &new->type));
    else
        must(farside_type_vector(count, length, stride, old->type, &new->type));

    stride *= in_bytes ? 1 : old->info.extent;
    for (size_t i = 0; i < count; i++)
        typemap_append(&new->map, &old->map, (int64_t)i * stride, length, old->info.extent);
}

static void swap_blocks(size_t *lengths, int64_t *disps, size_t a, size_t b)
{
    size_t length = lengths[a];
    int64_t disp = disps[a];
    lengths[a] = lengths[b];
    disps[a] = disps[b];
    lengths[b] = length;
    disps[b] = disp;
}

static void make_indexed(const struct maker *maker, const struct made *old, struct made *new)
{
    size_t lengths[MAX_BLOCKS];
    int64_t disps[MAX_BLOCKS];
    size_t room = room_for(maker, old, 400);
    size_t longest = one_in(maker, 6) && room >= 20 ? 20 : room >= 3 ? 3 : 1;
    size_t count = some(maker, room / longest < MAX_BLOCKS ? room / longest : MAX_BLOCKS);
    size_t length = some(maker, longest);
    bool one_length = one_in(maker, 2);
    bool in_bytes = one_in(maker, 2);

    /* Rows of `period` blocks at one stride, which themselves are evenly spaced or not. */
    size_t period = one_length && one_in(maker, 2) ? (size_t)2 << below(maker, 4) : 1;
    bool even_rows = period > 1 && one_in(maker, 2);
    int64_t inner = some_step(maker, old, length, in_bytes);
    int64_t outer = some_step(maker, old, length + 1, in_bytes);
    if (period > 1 && room >= 3 * period * longest && !one_in(maker, 4))
        count = period * (2 + below(maker, 2));

    int64_t next = (in_bytes ? maker->grain : 1) * ((int64_t)below(maker, 12) - 4);
    for (size_t i = 0; i < count; i++) {
        lengths[i] = one_length ? length : some(maker, longest);
        disps[i] = next;
        if ((i + 1) % period != 0)
            next += inner;
        else
            next += even_rows ? outer : some_step(maker, old, lengths[i], in_bytes);
    }
    for (size_t i = one_in(maker, 4) ? count : 0; i > 1; i--)
        swap_blocks(lengths, disps, i - 1, below(maker, i));

    if (one_length && in_bytes)
        must(farside_type_hindexed_block(count, length, disps, old->type, &new->type));
    else if (one_length)
        must(farside_type_indexed_block(count, length, disps, old->type, &new->type));
    else if (in_bytes)
        must(farside_type_hindexed(count, lengths, disps, old->type, &new->type));
    else
        must(farside_type_indexed(count, lengths, disps, old->type, &new->type));

    int64_t extent = old->info.extent;
    for (size_t i = 0; i < count; i++)
        typemap_append(&new->map, &old->map, disps[i] * (in_bytes ? 1 : extent), lengths[i],
                       extent);
}

static struct made make(const struct maker *maker, size_t levels);

static void unmake(struct made *made)
{
    must(farside_type_free(made->type));
    typemap_clear(&made->map);
}

/* Some fields are `old`, so that types are shared, and the others are new. */
static void make_struct(const struct maker *maker, size_t levels, const struct made *old,
                        struct made *new)
{
    struct made others[MAX_FIELDS];
    const farside_type_t *types[MAX_FIELDS];
    size_t lengths[MAX_FIELDS];
    int64_t disps[MAX_FIELDS];
    size_t count = some(maker, MAX_FIELDS);
    size_t made = 0;

    int64_t next = maker->grain * ((int64_t)below(maker, 12) - 4);
    for (size_t i = 0; i < count; i++) {
        const struct made *field = old;
        if (!one_in(maker, 3)) {
            others[made] = make(maker, below(maker, levels));
            field = &others[made++];
        }
        types[i] = field->type;
        lengths[i] = one_in(maker, 2) ? 1 : some(maker, room_for(maker, field, 3));
        disps[i] = next - field->info.lower_bound;
        next += some_step(maker, field, lengths[i], true);
        typemap_append(&new->map, &field->map, disps[i], lengths[i], field->info.extent);
    }
    must(farside_type_struct(count, lengths, disps, types, &new->type));
    while (made > 0)
        unmake(&others[--made]);
}

/* The elements of an array whose index is kept in each dimension, in the order of memory. */
struct selection {
    size_t dims;
    farside_order_t order;
    size_t sizes[MAX_DIMS];
    uint32_t kept[MAX_DIMS]; /* A bit for each index. */
};

static struct selection some_array(const struct maker *maker, const struct made *old)
{
    struct selection array = {.dims = 1 + below(maker, MAX_DIMS)};
    array.order = one_in(maker, 2) ? FARSIDE_ORDER_C : FARSIDE_ORDER_FORTRAN;
    size_t room = 2 * room_for(maker, old, 600);
    for (size_t d = 0; d < array.dims; d++) {
        array.sizes[d] = 1 + below(maker, room < 14 ? room : 14);
        room /= array.sizes[d];
    }
    return array;
}

static void select_elements(const struct selection *array, const struct made *old, struct made *new)
{
    size_t total = 1;
    for (size_t d = 0; d < array->dims; d++)
        total *= array->sizes[d];

    for (size_t element = 0; element < total; element++) {
        bool kept = true;
        size_t rest = element;
        for (size_t step = 0; step < array->dims; step++) {
            size_t d = array->order == FARSIDE_ORDER_C ? array->dims - 1 - step : step;
            kept = kept && (array->kept[d] >> rest % array->sizes[d] & 1) != 0;
            rest /= array->sizes[d];
        }
        if (kept)
            typemap_append(&new->map, &old->map, (int64_t)element * old->info.extent, 1, 0);
    }
    typemap_resize(&new->map, 0, (int64_t)total * old->info.extent);
}

static void make_subarray(const struct maker *maker, const struct made *old, struct made *new)
{
    struct selection array = some_array(maker, old);
    size_t subsizes[MAX_DIMS];
    size_t starts[MAX_DIMS];
    for (size_t d = 0; d < array.dims; d++) {
        subsizes[d] = one_in(maker, 4) ? array.sizes[d] : some(maker, array.sizes[d]);
        starts[d] = below(maker, array.sizes[d] - subsizes[d] + 1);
        array.kept[d] = ((UINT32_C(1) << subsizes[d]) - 1) << starts[d];
    }
    must(farside_type_subarray(array.dims, array.sizes, subsizes, starts, array.order, old->type,
                               &new->type));
    select_elements(&array, old, new);
}

static void make_darray(const struct maker *maker, const struct made *old, struct made *new)
{
    struct selection array = some_array(maker, old);
    farside_dimension_t dimensions[MAX_DIMS];
    size_t rank = 0;
    for (size_t d = 0; d < array.dims; d++) {
        farside_distribution_t how = (farside_distribution_t)below(maker, 3);
        size_t length = array.sizes[d];
        size_t ranks = how == FARSIDE_DISTRIBUTE_NONE ? 1 : 1 + below(maker, 3);
        size_t place = below(maker, ranks);
        size_t extra = below(maker, 4);
        size_t block =
            extra + (how == FARSIDE_DISTRIBUTE_CYCLIC ? 1 : (length + ranks - 1) / ranks);

        dimensions[d] = (farside_dimension_t){length, how, (int)ranks, extra == 0 ? 0 : block};
        rank = rank * ranks + place;
        for (size_t i = 0; i < length; i++)
            array.kept[d] |= (uint32_t)(i / block % ranks == place) << i;
    }
    must(
        farside_type_darray((int)rank, array.dims, dimensions, array.order, old->type, &new->type));
    select_elements(&array, old, new);
}

static void make_resized(const struct maker *maker, const struct made *old, struct made *new)
{
    int64_t lower_bound = maker->grain * ((int64_t)below(maker, 9) - 4);
    int64_t extent = some_step(maker, old, 1, true);
    if (!maker->options.aligned && one_in(maker, 4))
        extent = one_in(maker, 2) ? old->info.true_extent : (int64_t)old->info.bytes;
    if (one_in(maker, 6))
        extent = -extent;

    must(farside_type_resized(lower_bound, extent, old->type, &new->type));
    typemap_append(&new->map, &old->map, 0, 1, 0);
    typemap_resize(&new->map, lower_bound, extent);
}

static void make_element(const struct maker *maker, struct made *new)
{
    const farside_type_t *element = maker->options.element;
    if (element == NULL)
        element = FARSIDE_PREDEFINED_TYPE(1 + below(maker, TYPEMAP_ELEMENTS));
    must(farside_type_dup(element, &new->type));
    typemap_add(&new->map, TYPEMAP_DATA, element, 0);
}

static struct made make(const struct maker *maker, size_t levels)
{
    struct made new = {0};
    if (levels == 0) {
        make_element(maker, &new);
    } else {
        struct made old = make(maker, levels - 1);
        size_t choice = below(maker, 12);
        if (choice < 3)
            make_vector(maker, &old, &new);
        else if (choice < 6)
            make_indexed(maker, &old, &new);
        else if (choice < 8)
            make_struct(maker, levels, &old, &new);
        else if (choice < 9)
            make_subarray(maker, &old, &new);
        else if (choice < 10)
            make_darray(maker, &old, &new);
        else
            make_resized(maker, &old, &new);
        unmake(&old);
    }
    new.info = typemap_info(&new.map);
    return new;
}

static bool fits(const struct maker *maker, const struct made *made, size_t count)
{
    size_t span = (size_t)made->info.true_extent + (count - 1) * (size_t)llabs(made->info.extent);
    return count == 0 || (count * made->map.count <= maker->options.max_elements &&
                          span <= maker->options.max_span);
}

struct random_type random_type_make(uint64_t *state, struct random_type_options options)
{
    struct maker maker = {state, options, 1};
    if (options.max_elements == 0)
        maker.options.max_elements = 1000;
    if (options.max_span == 0)
        maker.options.max_span = (size_t)256 << 10;
    if (options.aligned) {
        struct made element = make(&maker, 0);
        maker.grain = element.info.extent;
        unmake(&element);
    }

    for (;;) {
        struct made made = make(&maker, one_in(&maker, 30) ? 0 : 1 + below(&maker, MAX_LEVELS));
        size_t count = one_in(&maker, 3) ? 1 : some(&maker, room_for(&maker, &made, 200));
        if (fits(&maker, &made, count)) {
            struct byte_map map = typemap_bytes(&made.map, count);
            if (!options.writable || (map.bytes > 0 && !map.overlaps)) {
                must(farside_type_commit(made.type));
                typemap_clear(&made.map);
                return (struct random_type){made.type, count, made.info, map};
            }
            free(map.offsets);
        }
        unmake(&made);
    }
}

void random_type_free(struct random_type *type)
{
    must(farside_type_free(type->type));
    free(type->map.offsets);
}
