/*
 * The inner loops behind the kernels, in one table for each kind of vector. Types share a loop
 * where the bits come out the same: a signed sum is an unsigned one, which wraps, and a complex sum
 * is twice as many real ones.
 */
#ifndef FS_ATOMIC_LOOPS_H
#define FS_ATOMIC_LOOPS_H

#include "atomic/kernel.h"

/* Combines `rows` rows of `bytes` bytes. */
typedef void fs_loop(char *target, int64_t target_stride, const char *operand,
                     int64_t operand_stride, size_t bytes, size_t rows);

/* Moves the arguments of such a loop on to the next row. */
#define FS_NEXT_ROW                                                                                \
    (rows--, target = fs_address(target, target_stride),                                           \
     operand = fs_address(operand, operand_stride))

typedef fs_loop *const fs_loop_table[FS_ELEMENTS][FARSIDE_OP_MAXLOC + 1];

/* It has a loop for every op that computes, on every type that it is defined for. */
extern FS_HIDDEN fs_loop_table fs_scalar_loops;

/* Combines `count` packed blocks of `bytes` bytes into those at `offsets` from `target`, in order.
 */
typedef void fs_listed_loop(char *target, const int64_t *offsets, const char *operand, size_t bytes,
                            size_t count);

/* It has the common loops below. */
extern FS_HIDDEN fs_listed_loop *const fs_listed_loops[FS_ELEMENTS][FARSIDE_OP_MAXLOC + 1];

/* Indexed by fs_simd. A vector loop is null where vectors are of no use. */
extern FS_HIDDEN fs_loop_table *const fs_loops[FS_SIMDS];

#define FS_MIN_VECTOR_BYTES 16

/* The op is one that computes. */
static inline fs_loop *fs_loop_for(enum fs_simd simd, farside_op_t op, enum fs_element element,
                                   size_t row_bytes)
{
    fs_loop *loop = (*fs_loops[simd])[element][op];
    return loop != NULL && row_bytes >= FS_MIN_VECTOR_BYTES ? loop : fs_scalar_loops[element][op];
}

/* A lone block this short gains nothing from vectors. */
#define FS_TINY_BYTES 32

static inline fs_loop *fs_loop_for_block(farside_op_t op, enum fs_element element, size_t bytes)
{
    return bytes < FS_TINY_BYTES ? fs_scalar_loops[element][op]
                                 : fs_loop_for(fs_simd_best(), op, element, bytes);
}

/*
 * The loops that every table has. `LOOP(kind, OP, type)` must define the function `kind_OP_type`,
 * and FS_COMMON_ENTRIES(kind) then puts each in its places.
 */
#define FS_COMMON_LOOPS(LOOP, kind)                                                                \
    FS_INTEGER_LOOPS(LOOP, kind, int8_t, uint8_t)                                                  \
    FS_INTEGER_LOOPS(LOOP, kind, int16_t, uint16_t)                                                \
    FS_INTEGER_LOOPS(LOOP, kind, int32_t, uint32_t)                                                \
    FS_INTEGER_LOOPS(LOOP, kind, int64_t, uint64_t)                                                \
    FS_REAL_LOOPS(LOOP, kind, float)                                                               \
    FS_REAL_LOOPS(LOOP, kind, double)

#define FS_INTEGER_LOOPS(LOOP, kind, signed_type, type)                                            \
    LOOP(kind, SUM, type)                                                                          \
    LOOP(kind, WRAPPING_PROD, type)                                                                \
    LOOP(kind, MIN, type)                                                                          \
    LOOP(kind, MAX, type)                                                                          \
    LOOP(kind, MIN, signed_type)                                                                   \
    LOOP(kind, MAX, signed_type)                                                                   \
    LOOP(kind, LAND, type)                                                                         \
    LOOP(kind, LOR, type)                                                                          \
    LOOP(kind, LXOR, type)                                                                         \
    LOOP(kind, BAND, type)                                                                         \
    LOOP(kind, BOR, type)                                                                          \
    LOOP(kind, BXOR, type)

#define FS_REAL_LOOPS(LOOP, kind, type)                                                            \
    LOOP(kind, SUM, type)                                                                          \
    LOOP(kind, PROD, type)                                                                         \
    LOOP(kind, MIN, type)                                                                          \
    LOOP(kind, MAX, type)

/* clang-format off */
#define FS_COMMON_ENTRIES(kind)                                                                    \
    FS_BITWISE_ENTRIES(kind, BYTE, uint8_t),                                                       \
    FS_LOGICAL_ENTRIES(kind, BOOL, uint8_t),                                                       \
    FS_INTEGER_ENTRIES(kind, INT8, int8_t, uint8_t),                                               \
    FS_INTEGER_ENTRIES(kind, UINT8, uint8_t, uint8_t),                                             \
    FS_INTEGER_ENTRIES(kind, INT16, int16_t, uint16_t),                                            \
    FS_INTEGER_ENTRIES(kind, UINT16, uint16_t, uint16_t),                                          \
    FS_INTEGER_ENTRIES(kind, INT32, int32_t, uint32_t),                                            \
    FS_INTEGER_ENTRIES(kind, UINT32, uint32_t, uint32_t),                                          \
    FS_INTEGER_ENTRIES(kind, INT64, int64_t, uint64_t),                                            \
    FS_INTEGER_ENTRIES(kind, UINT64, uint64_t, uint64_t),                                          \
    FS_REAL_ENTRIES(kind, FLOAT, FLOAT_COMPLEX, float),                                            \
    FS_REAL_ENTRIES(kind, DOUBLE, DOUBLE_COMPLEX, double)

#define FS_INTEGER_ENTRIES(kind, element, type, unsigned_type)                                     \
    [FS_ELEMENT_##element][FARSIDE_OP_SUM] = kind##_SUM_##unsigned_type,                           \
    [FS_ELEMENT_##element][FARSIDE_OP_PROD] = kind##_WRAPPING_PROD_##unsigned_type,                \
    [FS_ELEMENT_##element][FARSIDE_OP_MIN] = kind##_MIN_##type,                                    \
    [FS_ELEMENT_##element][FARSIDE_OP_MAX] = kind##_MAX_##type,                                    \
    FS_LOGICAL_ENTRIES(kind, element, unsigned_type),                                              \
    FS_BITWISE_ENTRIES(kind, element, unsigned_type)

#define FS_LOGICAL_ENTRIES(kind, element, type)                                                    \
    [FS_ELEMENT_##element][FARSIDE_OP_LAND] = kind##_LAND_##type,                                  \
    [FS_ELEMENT_##element][FARSIDE_OP_LOR] = kind##_LOR_##type,                                    \
    [FS_ELEMENT_##element][FARSIDE_OP_LXOR] = kind##_LXOR_##type

#define FS_BITWISE_ENTRIES(kind, element, type)                                                    \
    [FS_ELEMENT_##element][FARSIDE_OP_BAND] = kind##_BAND_##type,                                  \
    [FS_ELEMENT_##element][FARSIDE_OP_BOR] = kind##_BOR_##type,                                    \
    [FS_ELEMENT_##element][FARSIDE_OP_BXOR] = kind##_BXOR_##type

#define FS_REAL_ENTRIES(kind, element, complex_element, type)                                      \
    [FS_ELEMENT_##element][FARSIDE_OP_SUM] = kind##_SUM_##type,                                    \
    [FS_ELEMENT_##element][FARSIDE_OP_PROD] = kind##_PROD_##type,                                  \
    [FS_ELEMENT_##element][FARSIDE_OP_MIN] = kind##_MIN_##type,                                    \
    [FS_ELEMENT_##element][FARSIDE_OP_MAX] = kind##_MAX_##type,                                    \
    [FS_ELEMENT_##complex_element][FARSIDE_OP_SUM] = kind##_SUM_##type

/* The ops that read the same on scalars and on vectors, where a true comparison is all ones. */
#define FS_SUM(a, b) ((a) + (b))
#define FS_PROD(a, b) ((a) * (b))
#define FS_LAND(a, b) (((a) != 0) & ((b) != 0) & 1)
#define FS_LOR(a, b) ((((a) | (b)) != 0) & 1)
#define FS_LXOR(a, b) ((((a) != 0) ^ ((b) != 0)) & 1)
#define FS_BAND(a, b) ((a) & (b))
#define FS_BOR(a, b) ((a) | (b))
#define FS_BXOR(a, b) ((a) ^ (b))
/* clang-format on */

#endif
