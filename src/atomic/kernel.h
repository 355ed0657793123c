/*
 * The arithmetic of each op on each predefined type. Kernels work on packed elements at any
 * alignment, and are not atomic by themselves.
 */
#ifndef FS_ATOMIC_KERNEL_H
#define FS_ATOMIC_KERNEL_H

#include "datatype/type.h"

/* Whether `op` is known, and defined for `element`. Both may come straight off the wire. */
bool fs_op_defined(farside_op_t op, enum fs_element element);

/* FARSIDE_ERR_OP, with the names, unless fs_op_defined(). */
farside_status_t fs_op_check(farside_op_t op, enum fs_element element);

/* Whether compare-and-swap is defined for `element`. */
bool fs_element_is_comparable(enum fs_element element);

/* target[i] = op(target[i], operand[i]) for `count` packed elements. */
void fs_kernel_reduce(farside_op_t op, enum fs_element element, void *target, const void *operand,
                      size_t count);

#endif
