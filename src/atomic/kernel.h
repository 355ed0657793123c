/*
 * The arithmetic of each op on each predefined type. Kernels work on packed elements at any
 * alignment, and are not atomic by themselves. An element's result does not depend on the CPU, or
 * on its place in a transfer.
 */
#ifndef FS_ATOMIC_KERNEL_H
#define FS_ATOMIC_KERNEL_H

#include "datatype/copy.h"
#include "datatype/type.h"

#define FS_OPS (FARSIDE_OP_NO_OP + 1)

/* One bit for each op that is defined for the element. */
extern FS_HIDDEN const uint16_t fs_element_ops[FS_ELEMENTS];

/* Whether `op` is known, and defined for `element`. Both may come straight off the wire. */
static inline bool fs_op_defined(farside_op_t op, enum fs_element element)
{
    return (unsigned)op < FS_OPS && (unsigned)element < FS_ELEMENTS &&
           (fs_element_ops[element] >> op & 1) != 0;
}

void fs_op_record_refusal(farside_op_t op, enum fs_element element) FS_COLD;

/* FARSIDE_ERR_OP, with the names, unless fs_op_defined(). */
static inline farside_status_t fs_op_check(farside_op_t op, enum fs_element element)
{
    if (FS_LIKELY(fs_op_defined(op, element)))
        return FARSIDE_OK;
    fs_op_record_refusal(op, element);
    return FARSIDE_ERR_OP;
}

/* Whether compare-and-swap is defined for `element`. */
static inline bool fs_element_is_comparable(enum fs_element element)
{
    return element >= FS_ELEMENT_BYTE && element <= FS_ELEMENT_UINT64;
}

/* The vectors that a kernel may use. Each kind is twice as wide as the one before. */
enum fs_simd {
    FS_SIMD_NONE,
    FS_SIMD_128, /* Every CPU has these. */
    FS_SIMD_256,
    FS_SIMD_512,
    FS_SIMDS
};

/* The widest kind that pays on this CPU. It can run the narrower ones too. */
static inline enum fs_simd fs_simd_best(void)
{
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2"))
        return FS_SIMD_128;
    /* The CPUs from before VBMI2 lower their clock for 512-bit work, and the application pays. */
    if (!__builtin_cpu_supports("avx512vbmi2") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq"))
        return FS_SIMD_256;
    return FS_SIMD_512;
#else
    return FS_SIMD_128;
#endif
}

/* Rows of packed elements: the first at `start`, and each `stride` bytes after the last. */
struct fs_rows {
    char *start;
    int64_t stride;
};

struct fs_shape {
    size_t bytes, rows; /* The length of a row, and how many there are. */
};

/* Copies rows that do not overlap, or a single one that may. */
static inline void fs_kernel_copy_rows(const struct fs_rows *to, const struct fs_rows *from,
                                       struct fs_shape shape)
{
    if (shape.rows == 1)
        fs_copy(to->start, from->start, shape.bytes);
    else if (shape.bytes > 0)
        fs_copy_strided((struct fs_ends){to->start, from->start}, to->stride, from->stride,
                        shape.bytes, shape.rows);
}

/*
 * In these, the op is defined for the element. The operand is only read, and does not overlap the
 * target, except that a single row may be combined with itself.
 */

/* target = op(target, operand) for each element of each row. */
void fs_kernel_reduce_rows(enum fs_simd simd, farside_op_t op, enum fs_element element,
                           const struct fs_rows *target, const struct fs_rows *operand,
                           struct fs_shape shape);

/* The same for one row, with the best vectors. */
void fs_kernel_reduce_bytes(farside_op_t op, enum fs_element element, void *target,
                            const void *operand, size_t bytes);

static inline void fs_kernel_reduce(farside_op_t op, enum fs_element element, void *target,
                                    const void *operand, size_t count)
{
    fs_kernel_reduce_bytes(op, element, target, operand,
                           count * fs_predefined_types[element].bytes);
}

#endif
