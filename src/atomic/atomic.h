/*
 * The one atomicity rule. Every call of the accumulate family on a segment comes through here,
 * whether from its owner, from a rank that maps it, or from a message. Each holds the stripe locks
 * of the bytes that it touches, keyed by offset and taken in index order. On a window of single
 * integers, each uses the CPU's atomics instead.
 *
 * Nothing here makes progress, allocates or sleeps while it holds a stripe.
 */
#ifndef FS_ATOMIC_ATOMIC_H
#define FS_ATOMIC_ATOMIC_H

#include "atomic/kernel.h"

/* In shared memory. Zeroed means free. */
struct fs_stripe {
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t holder;
};

/* How a segment's offsets map to stripes: (offset >> shift) & mask. Every rank derives the same. */
struct fs_striping {
    uint8_t shift, mask;
};

/* For a segment of `bytes` bytes, or SIZE_MAX for a dynamic window. It needs mask + 1 stripes. */
struct fs_striping fs_striping_for(size_t bytes);

/* A segment, as one process sees it. */
struct fs_guard {
    char *base;                /* Null for a dynamic window, whose offsets are addresses. */
    struct fs_stripe *stripes; /* Null for a window of single integers. */
    struct fs_striping striping;
};

/*
 * Sets what this process writes in the stripes that it holds: its rank in the job, plus 1. While
 * it waits for a stripe, it asks `give_up` now and then, which may be null; a status other than
 * FARSIDE_OK ends the wait and the call.
 */
void fs_atomic_setup(int rank, farside_status_t (*give_up)(int holder_rank));

/*
 * Callers have checked the range, the op and the types. Without stripes, they have also checked
 * that the target is one aligned 32- or 64-bit integer. Operands and results may be unaligned.
 */

/*
 * One element of a dense predefined type at `offset`. `result` may be null or equal `operand`, and
 * `operand` is unused for a no-op.
 */
farside_status_t fs_atomic_one(const struct fs_guard *guard, uint64_t offset,
                               enum fs_element element, farside_op_t op, const void *operand,
                               void *result);

/* One comparable element. `result` may equal `expected` or `desired`. */
farside_status_t fs_atomic_compare_and_swap(const struct fs_guard *guard, uint64_t offset,
                                            enum fs_element element, const void *expected,
                                            const void *desired, void *result);

/* One end of an accumulate at the caller. A null `layout` means that `buffer` is packed. */
struct fs_operand {
    void *buffer;
    const struct fs_layout *layout;
};

struct fs_accumulate {
    uint64_t offset; /* Of the target layout, in the segment. */
    const struct fs_layout *target;
    size_t position, bytes; /* The part of the target's packed form to update: whole elements. */
    farside_op_t op;
    /* These hold only that part, from their own position 0. */
    const struct fs_operand *source; /* Unused for a no-op. */
    const struct fs_operand *result; /* Null unless the old values are wanted. */
};

/* Atomic per element. It holds few stripes at a time, so long ones overlap with each other. */
farside_status_t fs_atomic_accumulate(const struct fs_guard *guard,
                                      const struct fs_accumulate *accumulate);

#endif
