/* Which ops a type has, and the choice of loops for a piece of work. */
#include "atomic/kernel.h"

#include <string.h>

#include "atomic/loops.h"
#include "base/error.h"

#define OP(name) (1U << FARSIDE_OP_##name)
#define ANY_OPS (OP(REPLACE) | OP(NO_OP))
#define BYTE_OPS (ANY_OPS | OP(BAND) | OP(BOR) | OP(BXOR))
#define BOOL_OPS (ANY_OPS | OP(LAND) | OP(LOR) | OP(LXOR))
#define COMPLEX_OPS (ANY_OPS | OP(SUM) | OP(PROD))
#define REAL_OPS (COMPLEX_OPS | OP(MIN) | OP(MAX))
#define INTEGER_OPS (REAL_OPS | BYTE_OPS | BOOL_OPS)
#define PAIR_OPS (ANY_OPS | OP(MINLOC) | OP(MAXLOC))

const uint16_t fs_element_ops[FS_ELEMENTS] = {
    [FS_ELEMENT_BYTE] = BYTE_OPS,
    [FS_ELEMENT_BOOL] = BOOL_OPS,
    [FS_ELEMENT_INT8] = INTEGER_OPS,
    [FS_ELEMENT_UINT8] = INTEGER_OPS,
    [FS_ELEMENT_INT16] = INTEGER_OPS,
    [FS_ELEMENT_UINT16] = INTEGER_OPS,
    [FS_ELEMENT_INT32] = INTEGER_OPS,
    [FS_ELEMENT_UINT32] = INTEGER_OPS,
    [FS_ELEMENT_INT64] = INTEGER_OPS,
    [FS_ELEMENT_UINT64] = INTEGER_OPS,
    [FS_ELEMENT_FLOAT] = REAL_OPS,
    [FS_ELEMENT_DOUBLE] = REAL_OPS,
    [FS_ELEMENT_LONG_DOUBLE] = REAL_OPS,
    [FS_ELEMENT_FLOAT128] = REAL_OPS,
    [FS_ELEMENT_FLOAT_COMPLEX] = COMPLEX_OPS,
    [FS_ELEMENT_DOUBLE_COMPLEX] = COMPLEX_OPS,
    [FS_ELEMENT_LONG_DOUBLE_COMPLEX] = COMPLEX_OPS,
    [FS_ELEMENT_FLOAT128_COMPLEX] = COMPLEX_OPS,
    [FS_ELEMENT_SHORT_INT] = PAIR_OPS,
    [FS_ELEMENT_INT_INT] = PAIR_OPS,
    [FS_ELEMENT_LONG_INT] = PAIR_OPS,
    [FS_ELEMENT_FLOAT_INT] = PAIR_OPS,
    [FS_ELEMENT_DOUBLE_INT] = PAIR_OPS,
    [FS_ELEMENT_LONG_DOUBLE_INT] = PAIR_OPS,
    [FS_ELEMENT_FLOAT_FLOAT] = PAIR_OPS,
    [FS_ELEMENT_DOUBLE_DOUBLE] = PAIR_OPS,
};

static const char *const op_names[FS_OPS] = {
    [FARSIDE_OP_SUM] = "SUM",         [FARSIDE_OP_PROD] = "PROD",
    [FARSIDE_OP_MIN] = "MIN",         [FARSIDE_OP_MAX] = "MAX",
    [FARSIDE_OP_LAND] = "LAND",       [FARSIDE_OP_LOR] = "LOR",
    [FARSIDE_OP_LXOR] = "LXOR",       [FARSIDE_OP_BAND] = "BAND",
    [FARSIDE_OP_BOR] = "BOR",         [FARSIDE_OP_BXOR] = "BXOR",
    [FARSIDE_OP_MINLOC] = "MINLOC",   [FARSIDE_OP_MAXLOC] = "MAXLOC",
    [FARSIDE_OP_REPLACE] = "REPLACE", [FARSIDE_OP_NO_OP] = "NO_OP",
};

void fs_op_record_refusal(farside_op_t op, enum fs_element element)
{
    if ((unsigned)op >= FS_OPS || op_names[op] == NULL)
        fs_error_record("%d is not an op: use a FARSIDE_OP_* constant", (int)op);
    else if (element == FS_ELEMENT_NONE || (unsigned)element >= FS_ELEMENTS)
        fs_error_record("FARSIDE_OP_%s needs data of one predefined type", op_names[op]);
    else
        fs_error_record("FARSIDE_OP_%s is not defined for %s", op_names[op],
                        fs_element_name(element));
}

void fs_kernel_reduce_rows(enum fs_simd simd, farside_op_t op, enum fs_element element,
                           const struct fs_rows *target, const struct fs_rows *operand,
                           struct fs_shape shape)
{
    if (op < FARSIDE_OP_REPLACE)
        fs_loop_for(simd, op, element, shape.bytes)(target->start, target->stride, operand->start,
                                                    operand->stride, shape.bytes, shape.rows);
    else if (op == FARSIDE_OP_REPLACE)
        fs_kernel_copy_rows(target, operand, shape);
}

void fs_kernel_reduce_bytes(farside_op_t op, enum fs_element element, void *target,
                            const void *operand, size_t bytes)
{
    if (bytes > 0 && op < FARSIDE_OP_REPLACE)
        fs_loop_for_block(op, element, bytes)(target, 0, operand, 0, bytes, 1);
    else if (bytes > 0 && op == FARSIDE_OP_REPLACE)
        fs_copy(target, operand, bytes);
}
