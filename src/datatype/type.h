/*
 * A datatype, as the other layers see it. Nothing in a committed type changes but its reference
 * count. Internal functions take real types, never the numbered handles of predefined ones.
 */
#ifndef FS_DATATYPE_TYPE_H
#define FS_DATATYPE_TYPE_H

#include <farside.h>

#include "base/util.h"
#include "datatype/shape.h"

/* The predefined types, numbered as their public handles. */
enum fs_element {
    FS_ELEMENT_NONE, /* A type with no data, or with several kinds. */
    FS_ELEMENT_BYTE,
    FS_ELEMENT_BOOL,
    FS_ELEMENT_INT8,
    FS_ELEMENT_UINT8,
    FS_ELEMENT_INT16,
    FS_ELEMENT_UINT16,
    FS_ELEMENT_INT32,
    FS_ELEMENT_UINT32,
    FS_ELEMENT_INT64,
    FS_ELEMENT_UINT64,
    FS_ELEMENT_FLOAT,
    FS_ELEMENT_DOUBLE,
    FS_ELEMENT_LONG_DOUBLE,
    FS_ELEMENT_FLOAT128,
    FS_ELEMENT_FLOAT_COMPLEX,
    FS_ELEMENT_DOUBLE_COMPLEX,
    FS_ELEMENT_LONG_DOUBLE_COMPLEX,
    FS_ELEMENT_FLOAT128_COMPLEX,
    FS_ELEMENT_SHORT_INT,
    FS_ELEMENT_INT_INT,
    FS_ELEMENT_LONG_INT,
    FS_ELEMENT_FLOAT_INT,
    FS_ELEMENT_DOUBLE_INT,
    FS_ELEMENT_LONG_DOUBLE_INT,
    FS_ELEMENT_FLOAT_FLOAT,
    FS_ELEMENT_DOUBLE_DOUBLE,
    FS_ELEMENTS
};

struct farside_type {
    size_t bytes; /* The data in one instance. */
    int64_t lower_bound, extent;
    int64_t true_lower_bound, true_extent;
    enum fs_element element;
    bool committed;
    /* Any number of instances is one block, in packed order, that starts at true_lower_bound. */
    bool dense;
    bool marked;       /* The bounds come from markers, and not from the data. */
    uint8_t alignment; /* The strictest among its elements. */
    /* Once committed: from 1 to this many instances are dense, and known not to overflow. */
    size_t dense_count;
    /* Once committed: equal for types with equal descriptions. Confirm with fs_type_equal(). */
    uint64_t fingerprint;
    struct fs_part shape;
    atomic_size_t references;
};

/* Indexed by fs_element. Entry 0 is an uncommitted type, which stands for a null handle. */
extern FS_HIDDEN const struct farside_type fs_predefined_types[FS_ELEMENTS];

/* Such as "FARSIDE_INT64". */
const char *fs_element_name(enum fs_element element);

static inline bool fs_handle_is_predefined(const farside_type_t *handle)
{
    return (uintptr_t)handle - 1 < FS_ELEMENTS - 1;
}

/* Nothing lies in the first page of memory. */
#define FS_FIRST_ADDRESS 4096

/* Any other small number counts as a null handle. */
static inline const struct farside_type *fs_type_of(const farside_type_t *handle)
{
    uintptr_t number = (uintptr_t)handle;
    if (number >= FS_FIRST_ADDRESS)
        return handle;
    return &fs_predefined_types[number < FS_ELEMENTS ? number : 0];
}

static inline bool fs_type_is_null(const struct farside_type *type)
{
    return type == &fs_predefined_types[FS_ELEMENT_NONE];
}

/* Thread-safe. They do nothing to a predefined type. */
void fs_type_retain(const struct farside_type *type);
void fs_type_release(const struct farside_type *type);

/* Whether two committed types have the same description. */
bool fs_type_equal(const struct farside_type *a, const struct farside_type *b);

/* A layout that has been checked: its type is committed, and its sizes do not overflow. */
struct fs_layout {
    const struct farside_type *type;
    size_t count;
    size_t bytes;      /* The length of the packed form. */
    int64_t low, high; /* All of the data lies at offsets in [low, high). Both 0 if it has none. */
    bool dense;        /* The data is that one block, in packed order. */
};

/* The general case of fs_layout_check(). */
farside_status_t fs_layout_check_any(const char *role, const struct farside_type *type,
                                     size_t count, struct fs_layout *layout);

/* Fills in a layout that cannot be wrong: a block, or one instance of a committed type with data.
 */
static inline FS_ALWAYS_INLINE bool fs_layout_accept(farside_layout_t given,
                                                     struct fs_layout *layout)
{
    const struct farside_type *type = fs_type_of(given.type);
    const int64_t low = type->true_lower_bound;
    if (FS_LIKELY(given.count - 1 < type->dense_count)) {
        const size_t bytes = given.count * type->bytes;
        *layout = (struct fs_layout){type, given.count, bytes, low, low + (int64_t)bytes, true};
        return true;
    }
    if (given.count != 1 || !type->committed || type->bytes == 0)
        return false;
    *layout = (struct fs_layout){type,
                                 1,
                                 type->bytes,
                                 low,
                                 low + type->true_extent,
                                 type->dense || fs_part_is_block(&type->shape)};
    return true;
}

/* `role` names the layout in an error: "target", "source" or "result". */
static inline farside_status_t fs_layout_check(const char *role, farside_layout_t given,
                                               struct fs_layout *layout)
{
    return FS_LIKELY(fs_layout_accept(given, layout))
               ? FARSIDE_OK
               : fs_layout_check_any(role, fs_type_of(given.type), given.count, layout);
}

/* `bytes` is at most INT64_MAX. */
static inline struct fs_layout fs_layout_of_bytes(size_t bytes)
{
    return (struct fs_layout){
        &fs_predefined_types[FS_ELEMENT_BYTE], bytes, bytes, 0, (int64_t)bytes, true};
}

/*
 * In these, `position + bytes` is within the layout, and `buffer` may be null if the type holds
 * absolute addresses. They never allocate. They copy blocks in any order, so a byte that the
 * destination lists twice gets either value.
 */
void fs_layout_pack(const struct fs_layout *layout, size_t position, size_t bytes,
                    const void *buffer, void *packed);
void fs_layout_unpack(const struct fs_layout *layout, size_t position, size_t bytes,
                      const void *packed, void *buffer);

/* Copies the first `bytes` bytes of one layout into another. Dense ones may overlap. */
void fs_layout_copy(const struct fs_layout *from, const void *from_buffer,
                    const struct fs_layout *to, void *to_buffer, size_t bytes);

/* About how long the layout's blocks are, on average. Constant time. */
size_t fs_layout_block_bytes(const struct fs_layout *layout);

#endif
