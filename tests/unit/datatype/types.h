/* What the datatype tests share. */
#ifndef TESTS_UNIT_DATATYPE_TYPES_H
#define TESTS_UNIT_DATATYPE_TYPES_H

#include "../../support/random_type.h"
#include "../check.h"
#include "datatype/cursor.h"

#define SIZES(...) ((const size_t[]){__VA_ARGS__})
#define DISPS(...) ((const int64_t[]){__VA_ARGS__})
#define TYPES(...) ((const farside_type_t *const[]){__VA_ARGS__})

/*
 * A committed type from farside_type_`constructor`(), which lasts until free_types(). One MAKE
 * can't be an argument of another.
 */
#define MAKE(constructor, ...) keep_type(farside_type_##constructor(__VA_ARGS__, next_type()))

farside_type_t **next_type(void);
farside_type_t *keep_type(farside_status_t status);
void free_types(void);

farside_type_info_t info_of(const farside_type_t *type);
struct fs_layout layout_of(size_t count, const farside_type_t *type);

/* The serialised form, which the caller frees. */
unsigned char *serialized(const farside_type_t *type, size_t *bytes);

void check_bounds(const farside_type_t *type, size_t bytes, int64_t lower_bound, int64_t extent);

/* From `position` on, the layout must have exactly these blocks, each {offset, bytes}. */
#define CHECK_BLOCKS(count, type, position, ...)                                                   \
    check_block_list(farside_layout(count, type), position,                                        \
                     (const farside_block_t[]){__VA_ARGS__},                                       \
                     FS_COUNT_OF(((const farside_block_t[]){__VA_ARGS__})))

void check_block_list(farside_layout_t layout, size_t position, const farside_block_t *expected,
                      size_t count);

#endif
