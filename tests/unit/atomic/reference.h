/*
 * A slow model of every op on every type, which shares no code with the kernels: it widens each
 * field, computes, and narrows the result.
 */
#ifndef FS_TEST_ATOMIC_REFERENCE_H
#define FS_TEST_ATOMIC_REFERENCE_H

#include "datatype/type.h"

#define MAX_ELEMENT_BYTES 32

#define EACH_ELEMENT(element)                                                                      \
    for (enum fs_element element = FS_ELEMENT_BYTE; (element) < FS_ELEMENTS; (element)++)

/* The ops that MPI defines for the element. */
#define EACH_OP(op, element)                                                                       \
    for (farside_op_t op = FARSIDE_OP_SUM; (op) <= FARSIDE_OP_NO_OP; (op)++)                       \
        if (reference_defined(op, element))

/* The same sequence in every run. */
uint64_t random_below(uint64_t limit);

bool reference_defined(farside_op_t op, enum fs_element element);
size_t reference_bytes(enum fs_element element);

/* These take `count` packed elements. */

/* Random values, rich in ties, zeroes, limits, infinities and NaNs. */
void reference_fill(enum fs_element element, void *data, size_t count);
void reference_reduce(farside_op_t op, enum fs_element element, void *target, const void *operand,
                      size_t count);
/* Bit for bit, but for a NaN's payload and the unused bytes of a long double. */
bool reference_equal(enum fs_element element, const void *a, const void *b, size_t count);

#endif
