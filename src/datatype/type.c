/* The predefined types, and the life of the others once they are made. */
#include "datatype/type.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sized.h"
#include "datatype/draft.h"

/* The name, the bytes of data, the bytes from the first to the last, and the C type's layout. */
#define PREDEFINED(name, data, span, size, align, inner)                                           \
    [FS_ELEMENT_##name] = {                                                                        \
        .bytes = (data),                                                                           \
        .extent = (size),                                                                          \
        .true_extent = (span),                                                                     \
        .element = FS_ELEMENT_##name,                                                              \
        .committed = true,                                                                         \
        .dense = (data) == (size),                                                                 \
        .alignment = (align),                                                                      \
        .dense_count = (data) == (size) ? INT64_MAX / (size) : 0,                                  \
        .fingerprint = FS_ELEMENT_##name,                                                          \
        .shape = {.count = 1, .bytes = (data), .node = (inner)},                                   \
    }
#define SIZED(name, size, align) PREDEFINED(name, size, size, size, align, NULL)
#define SCALARS(name, count, c_type) SIZED(name, (count) * sizeof(c_type), _Alignof(c_type))
#define WITH_INT(name, c_type)                                                                     \
    PREDEFINED(name, sizeof(c_type) + sizeof(int), sizeof(c_type) + sizeof(int),                   \
               2 * sizeof(c_type), _Alignof(c_type), NULL)

_Static_assert(sizeof(size_t) == 8 && sizeof(short) == 2 && sizeof(int) == 4 && sizeof(long) == 8 &&
                   sizeof(long double) == 16,
               "the pairs and the serialised form assume these sizes");
_Static_assert(_Alignof(long double) == 16, "and this alignment");

const struct farside_type fs_predefined_types[FS_ELEMENTS] = {
    [FS_ELEMENT_NONE] = {.alignment = 1},
    SCALARS(BYTE, 1, char),
    SCALARS(BOOL, 1, bool),
    SCALARS(INT8, 1, int8_t),
    SCALARS(UINT8, 1, uint8_t),
    SCALARS(INT16, 1, int16_t),
    SCALARS(UINT16, 1, uint16_t),
    SCALARS(INT32, 1, int32_t),
    SCALARS(UINT32, 1, uint32_t),
    SCALARS(INT64, 1, int64_t),
    SCALARS(UINT64, 1, uint64_t),
    SCALARS(FLOAT, 1, float),
    SCALARS(DOUBLE, 1, double),
    SCALARS(LONG_DOUBLE, 1, long double),
    SIZED(FLOAT128, 16, 16),
    SCALARS(FLOAT_COMPLEX, 2, float),
    SCALARS(DOUBLE_COMPLEX, 2, double),
    SCALARS(LONG_DOUBLE_COMPLEX, 2, long double),
    SIZED(FLOAT128_COMPLEX, 32, 16),
    PREDEFINED(SHORT_INT, 6, 8, 8, _Alignof(int), &fs_short_int_node),
    WITH_INT(INT_INT, int),
    WITH_INT(LONG_INT, long),
    WITH_INT(FLOAT_INT, float),
    WITH_INT(DOUBLE_INT, double),
    WITH_INT(LONG_DOUBLE_INT, long double),
    SCALARS(FLOAT_FLOAT, 2, float),
    SCALARS(DOUBLE_DOUBLE, 2, double),
};

const char *fs_element_name(enum fs_element element)
{
#define NAME(name) [FS_ELEMENT_##name] = "FARSIDE_" #name
    static const char *const names[FS_ELEMENTS] = {
        [FS_ELEMENT_NONE] = "no single predefined type",
        NAME(BYTE),
        NAME(BOOL),
        NAME(INT8),
        NAME(UINT8),
        NAME(INT16),
        NAME(UINT16),
        NAME(INT32),
        NAME(UINT32),
        NAME(INT64),
        NAME(UINT64),
        NAME(FLOAT),
        NAME(DOUBLE),
        NAME(LONG_DOUBLE),
        NAME(FLOAT128),
        NAME(FLOAT_COMPLEX),
        NAME(DOUBLE_COMPLEX),
        NAME(LONG_DOUBLE_COMPLEX),
        NAME(FLOAT128_COMPLEX),
        NAME(SHORT_INT),
        NAME(INT_INT),
        NAME(LONG_INT),
        NAME(FLOAT_INT),
        NAME(DOUBLE_INT),
        NAME(LONG_DOUBLE_INT),
        NAME(FLOAT_FLOAT),
        NAME(DOUBLE_DOUBLE),
    };
#undef NAME
    return (unsigned)element < FS_ELEMENTS ? names[element] : "an unknown type";
}

/* Null for a predefined type. The count is the one field that changes in a shared type. */
static struct farside_type *counted(const struct farside_type *type)
{
    bool predefined = type == &fs_predefined_types[type->element];
    return predefined ? NULL : (struct farside_type *)type;
}

void fs_type_retain(const struct farside_type *type)
{
    struct farside_type *ours = counted(type);
    /* Relaxed, since the caller holds a reference already. */
    if (ours != NULL)
        atomic_fetch_add_explicit(&ours->references, 1, memory_order_relaxed);
}

void fs_type_release(const struct farside_type *type)
{
    struct farside_type *ours = counted(type);
    if (ours != NULL && fs_drop_reference(&ours->references)) {
        fs_part_release(&ours->shape);
        free(ours);
    }
}

bool fs_type_equal(const struct farside_type *a, const struct farside_type *b)
{
    return a->bytes == b->bytes && a->extent == b->extent && a->lower_bound == b->lower_bound &&
           a->element == b->element && a->marked == b->marked && a->alignment == b->alignment &&
           a->shape.offset == b->shape.offset && fs_part_alike(&a->shape, &b->shape);
}

static uint64_t fingerprint_of(const struct farside_type *type)
{
    const struct farside_type *element = &fs_predefined_types[type->element];
    if (fs_type_equal(type, element))
        return element->fingerprint;

    uint64_t hash = fs_hash(type->element, (uint64_t)type->lower_bound);
    return fs_part_hash(fs_hash(hash, (uint64_t)type->extent), &type->shape);
}

farside_status_t farside_type_commit(farside_type_t *type)
{
    if (fs_type_is_null(fs_type_of(type)))
        return FS_FAIL(FARSIDE_ERR_TYPE, "the type to commit is null");
    if (fs_type_of(type)->committed)
        return FARSIDE_OK;

    if (type->dense && type->bytes != 0) {
        int64_t room = INT64_MAX - (type->true_lower_bound > 0 ? type->true_lower_bound : 0);
        type->dense_count = (size_t)room >> fs_log2_ceil(type->bytes);
    }
    type->fingerprint = fingerprint_of(type);
    type->committed = true;
    return FARSIDE_OK;
}

farside_status_t farside_type_free(farside_type_t *type)
{
    if (fs_handle_is_predefined(type))
        return FS_FAIL(FARSIDE_ERR_TYPE, "%s is predefined, and cannot be freed",
                       fs_element_name(fs_type_of(type)->element));
    if ((uintptr_t)type >= FS_FIRST_ADDRESS)
        fs_type_release(type);
    return FARSIDE_OK;
}

/* strcasecmp() would go by the locale, and in Turkish an "i" is no small "I". */
static bool equals_in_any_case(const char *text, const char *capitals)
{
    for (; *text != '\0'; text++, capitals++) {
        if ((*text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text) != *capitals)
            return false;
    }
    return *capitals == '\0';
}

farside_status_t farside_type_named(const char *name, const farside_type_t **type)
{
    if (name == NULL || type == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %s is null", __func__,
                       name == NULL ? "name" : "output");
    for (enum fs_element element = FS_ELEMENT_BYTE; element < FS_ELEMENTS; element++) {
        const char *full = fs_element_name(element);
        if (equals_in_any_case(name, full) || equals_in_any_case(name, strchr(full, '_') + 1)) {
            *type = FARSIDE_PREDEFINED_TYPE((uintptr_t)element);
            return FARSIDE_OK;
        }
    }
    return FS_FAIL(FARSIDE_ERR_TYPE, "%s: no predefined type is called \"%.64s\"", __func__, name);
}

farside_status_t farside_type_info(const farside_type_t *type, farside_type_info_t *info)
{
    const struct farside_type *real = fs_type_of(type);
    if (fs_type_is_null(real))
        return FS_FAIL(FARSIDE_ERR_TYPE, "the type to describe is null");

    farside_type_info_t ours = {
        .bytes = real->bytes,
        .lower_bound = real->lower_bound,
        .extent = real->extent,
        .true_lower_bound = real->true_lower_bound,
        .true_extent = real->true_extent,
        .element = FARSIDE_PREDEFINED_TYPE((uintptr_t)real->element),
    };
    return fs_sized_write("farside_type_info_t", &ours, sizeof ours, info);
}

farside_status_t fs_layout_check_any(const char *role, const struct farside_type *type,
                                     size_t count, struct fs_layout *layout)
{
    if (FS_UNLIKELY(!type->committed))
        return FS_FAIL(FARSIDE_ERR_TYPE, "the %s type is %s", role,
                       fs_type_is_null(type) ? "null" : "not committed");

    struct fs_bounds bounds = fs_bounds_of(type);
    bounds.marked = false;
    fs_bounds_repeat(&bounds, count, type->extent);
    if (FS_UNLIKELY(bounds.overflow))
        return FS_FAIL(FARSIDE_ERR_LIMIT,
                       "the %s layout does not fit 64 signed bits: it has %zu instances of a type "
                       "of %zu bytes and extent %lld",
                       role, count, type->bytes, (long long)type->extent);

    bool dense = type->dense || count == 0 || (count == 1 && fs_part_is_block(&type->shape));
    *layout = (struct fs_layout){
        type, count, (size_t)bounds.bytes, bounds.data.low, bounds.data.high, dense};
    return FARSIDE_OK;
}

size_t fs_layout_block_bytes(const struct fs_layout *layout)
{
    if (layout->dense)
        return layout->bytes;
    const struct fs_part *shape = &layout->type->shape;
    return shape->node == NULL ? shape->bytes : shape->bytes / shape->node->blocks;
}
