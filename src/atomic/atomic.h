/*
 * The one atomicity rule. Every call of the accumulate family on a segment comes through here,
 * whether from its owner, from a rank that maps it, or from a message. Each holds the stripe locks
 * of the bytes that it touches, keyed by offset and taken in index order. On a window of single
 * integers, each uses the CPU's atomics instead.
 *
 * Nothing here makes progress or allocates, and a holder waits for nothing but a later stripe.
 *
 * Callers have checked the range, the op and the types. Without stripes, they have also checked
 * that the target is one aligned 32- or 64-bit integer. Operands and results may be unaligned.
 */
#ifndef FS_ATOMIC_ATOMIC_H
#define FS_ATOMIC_ATOMIC_H

#include <string.h>

#include "atomic/kernel.h"
#include "atomic/stripe.h"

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
    /* These hold only that part, from their own position 0. They may be one and the same. */
    const struct fs_operand *source; /* Unused for a no-op. */
    const struct fs_operand *result; /* Null unless the old values are wanted. */
};

/* Atomic per element. It holds few stripes at a time, so long ones overlap with each other. */
farside_status_t fs_atomic_accumulate(const struct fs_guard *guard,
                                      const struct fs_accumulate *accumulate);

/* ---- Single elements ------------------------------------------------------------------------ */

/* fs_atomic_one() and fs_atomic_compare_and_swap(), for every case. */
farside_status_t fs_atomic_one_general(const struct fs_guard *guard, uint64_t offset,
                                       enum fs_element element, farside_op_t op,
                                       const void *operand, void *result);
farside_status_t fs_atomic_compare_and_swap_general(const struct fs_guard *guard, uint64_t offset,
                                                    enum fs_element element, const void *expected,
                                                    const void *desired, void *result);

/*
 * The inline cases are words: aligned, so within one granule, and of a constant 4 or 8 `bytes`.
 * Their functions do nothing and return false (or null) for any other case, or a stripe that is
 * held.
 */

static inline FS_ALWAYS_INLINE struct fs_stripe *fs_word_lock(const struct fs_guard *guard,
                                                              uint64_t offset, size_t bytes)
{
    if (FS_UNLIKELY(guard->stripes == NULL || offset % bytes != 0))
        return NULL;
    /* No load passes the lock, so without this a cache miss would start only after it. */
    __builtin_prefetch(fs_address(guard->base, (int64_t)offset), 1);
    struct fs_stripe *stripe = &guard->stripes[fs_stripe_index(guard->striping, offset)];
    return FS_LIKELY(fs_stripe_try(stripe)) ? stripe : NULL;
}

union fs_word {
    uint64_t integer;
    double real;
};

static inline FS_ALWAYS_INLINE union fs_word fs_word_load(const void *from, size_t bytes)
{
    union fs_word word = {0};
    memcpy(&word, from, bytes);
    return word;
}

/* Whether the CPU's atomics serve a 64-bit integer. single.c has the other cases, and the orders.
 */
static inline FS_ALWAYS_INLINE bool fs_word_is_lock_free(const struct fs_guard *guard,
                                                         const void *target, size_t bytes)
{
    return FS_UNLIKELY(guard->stripes == NULL) && bytes == 8 && (uintptr_t)target % 8 == 0;
}

/* `op` is a sum, a replace or a no-op. */
static inline FS_ALWAYS_INLINE bool fs_word_update(const struct fs_guard *guard, uint64_t offset,
                                                   size_t bytes, bool real, farside_op_t op,
                                                   const void *operand, void *result)
{
    void *target = fs_address(guard->base, (int64_t)offset);
    if (fs_word_is_lock_free(guard, target, bytes) && op == FARSIDE_OP_SUM && !real) {
        uint64_t old =
            atomic_fetch_add((_Atomic uint64_t *)target, fs_word_load(operand, 8).integer);
        if (result != NULL)
            memcpy(result, &old, 8);
        return true;
    }

    struct fs_stripe *stripe = fs_word_lock(guard, offset, bytes);
    if (stripe == NULL)
        return false;

    union fs_word old = fs_word_load(target, bytes);
    if (op != FARSIDE_OP_NO_OP) {
        union fs_word word = fs_word_load(operand, bytes);
        if (op == FARSIDE_OP_SUM && real)
            word.real += old.real;
        else if (op == FARSIDE_OP_SUM)
            word.integer += old.integer;
        memcpy(target, &word, bytes);
    }
    fs_stripe_release(stripe);
    if (result != NULL)
        memcpy(result, &old, bytes);
    return true;
}

static inline FS_ALWAYS_INLINE bool fs_word_swap(const struct fs_guard *guard, uint64_t offset,
                                                 size_t bytes, const void *expected,
                                                 const void *desired, void *result)
{
    void *target = fs_address(guard->base, (int64_t)offset);
    if (fs_word_is_lock_free(guard, target, bytes)) {
        uint64_t old = fs_word_load(expected, 8).integer;
        atomic_compare_exchange_strong((_Atomic uint64_t *)target, &old,
                                       fs_word_load(desired, 8).integer);
        memcpy(result, &old, 8);
        return true;
    }

    struct fs_stripe *stripe = fs_word_lock(guard, offset, bytes);
    if (stripe == NULL)
        return false;

    union fs_word old = fs_word_load(target, bytes);
    if (old.integer == fs_word_load(expected, bytes).integer)
        memmove(target, desired, bytes);
    fs_stripe_release(stripe);
    memcpy(result, &old, bytes);
    return true;
}

/*
 * One element of a dense predefined type at `offset`. `result` may be null or equal `operand`, and
 * `operand` is unused for a no-op.
 */
static inline FS_ALWAYS_INLINE farside_status_t fs_atomic_one(const struct fs_guard *guard,
                                                              uint64_t offset,
                                                              enum fs_element element,
                                                              farside_op_t op, const void *operand,
                                                              void *result)
{
    bool done = false;
    if (FS_LIKELY(op == FARSIDE_OP_SUM || op >= FARSIDE_OP_REPLACE)) {
        if (element == FS_ELEMENT_INT64 || element == FS_ELEMENT_UINT64)
            done = fs_word_update(guard, offset, 8, false, op, operand, result);
        else if (element == FS_ELEMENT_DOUBLE)
            done = fs_word_update(guard, offset, 8, true, op, operand, result);
        else if (element == FS_ELEMENT_INT32 || element == FS_ELEMENT_UINT32)
            done = fs_word_update(guard, offset, 4, false, op, operand, result);
    }
    if (FS_LIKELY(done))
        return FARSIDE_OK;
    struct fs_guard copy = *guard; /* So that the caller's own can stay in registers. */
    return fs_atomic_one_general(&copy, offset, element, op, operand, result);
}

/* One comparable element. `result` may equal `expected` or `desired`. */
static inline FS_ALWAYS_INLINE farside_status_t
fs_atomic_compare_and_swap(const struct fs_guard *guard, uint64_t offset, enum fs_element element,
                           const void *expected, const void *desired, void *result)
{
    bool done = false;
    if (element == FS_ELEMENT_INT64 || element == FS_ELEMENT_UINT64)
        done = fs_word_swap(guard, offset, 8, expected, desired, result);
    else if (element == FS_ELEMENT_INT32 || element == FS_ELEMENT_UINT32)
        done = fs_word_swap(guard, offset, 4, expected, desired, result);
    if (FS_LIKELY(done))
        return FARSIDE_OK;
    struct fs_guard copy = *guard;
    return fs_atomic_compare_and_swap_general(&copy, offset, element, expected, desired, result);
}

#endif
