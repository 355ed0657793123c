/*
 * The one atomicity rule. Every call of the accumulate family on a segment comes through here,
 * whether from its owner, from a rank that maps it, or from a message. Each holds the stripe locks
 * of the bytes that it touches, keyed by offset and taken in index order, unless it only reads. On
 * a window of single integers, each uses the CPU's atomics instead. Where the application uses
 * those too, an update of one integer uses both.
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
    size_t done; /* It starts at 0. After a failure, it is how many of the bytes were updated. */
};

/* Atomic per element. It holds few stripes at a time, so long ones overlap with each other. */
farside_status_t fs_atomic_accumulate(const struct fs_striped *striped,
                                      struct fs_accumulate *accumulate);

/* A shorter update is over before a waiter for its stripe could starve. */
#define FS_SHORT_UPDATE_BYTES FS_KIB

/* The most work between taking stripes and handing them over. */
#define FS_HOLD_BYTES (64 * FS_KIB)

/* An update of at most that many bytes, of packed elements of a dense type, in one register. */
struct fs_update {
    uint32_t bytes;
    uint16_t op, element;
};

static inline struct fs_update fs_update_of(farside_op_t op, enum fs_element element, size_t bytes)
{
    return (struct fs_update){(uint32_t)bytes, (uint16_t)op, (uint16_t)element};
}

/*
 * Makes such an update if its stripes are free, and returns whether it did.
 * That is several times faster than setting up fs_atomic_accumulate(). `result` may be null, but
 * not for a no-op.
 */
bool fs_atomic_try_block(const struct fs_striped *striped, uint64_t offset, struct fs_update update,
                         const void *source, void *result);

/* ---- Short blocks, which the public calls try inline ---------------------------------------- */

static inline FS_ALWAYS_INLINE bool fs_update_is_short(const struct fs_striped *striped,
                                                       uint64_t offset, size_t bytes)
{
    return bytes < FS_SHORT_UPDATE_BYTES &&
           (offset ^ (offset + bytes - 1)) >> striped->striping.shift == 0;
}

/* The first two release the stripe. The first is for an op that computes, with no result. */
void fs_short_reduce(struct fs_stripe *held, char *target, struct fs_update update,
                     const void *source);
void fs_short_update(struct fs_stripe *held, char *target, struct fs_update update,
                     const void *source, void *result);
bool fs_short_read(const struct fs_stripe *stripe, const char *target, size_t bytes, void *result);

/* fs_atomic_try_block(), where there are stripes, and the result is not the source. */
static inline FS_ALWAYS_INLINE bool fs_atomic_try_short(const struct fs_striped *striped,
                                                        uint64_t offset, struct fs_update update,
                                                        const void *source, void *result)
{
    struct fs_stripe *stripe = &striped->stripes[fs_stripe_index(striped->striping, offset)];
    char *target = fs_address(striped->base, (int64_t)offset);
    if (result != NULL && update.op == FARSIDE_OP_NO_OP &&
        FS_LIKELY(fs_short_read(stripe, target, update.bytes, result)))
        return true;

    /* No load passes the lock, so without these a cache miss would start only after it. */
    __builtin_prefetch(target, 1);
    __builtin_prefetch(target + update.bytes - 1, 1);
    if (fs_is_in_one_line(offset, update.bytes)
            ? (stripe = fs_stripe_try_short(stripe, offset)) == NULL
            : !fs_stripe_try(stripe))
        return false;
    if (result == NULL && update.op < FARSIDE_OP_REPLACE)
        fs_short_reduce(stripe, target, update, source);
    else
        fs_short_update(stripe, target, update, source, result);
    return true;
}

/* ---- Single elements ------------------------------------------------------------------------ */

/* fs_atomic_one() and fs_atomic_compare_and_swap(), for every case. */
farside_status_t fs_atomic_one_general(const struct fs_striped *striped, uint64_t offset,
                                       enum fs_element element, farside_op_t op,
                                       const void *operand, void *result);
farside_status_t fs_atomic_compare_and_swap_general(const struct fs_striped *striped,
                                                    uint64_t offset, enum fs_element element,
                                                    const void *expected, const void *desired,
                                                    void *result);

/*
 * Sets or adds to an aligned 64-bit signal. Unlike an update under a stripe alone, this is itself a
 * sequentially consistent atomic, so a rank that loads the signal also sees the stores before it.
 */
farside_status_t fs_atomic_signal(const struct fs_striped *striped, uint64_t offset,
                                  farside_op_t op, uint64_t value);

/*
 * The inline cases are words: aligned, so within one cache line, and of a constant 4 or 8 `bytes`.
 * Their functions do nothing and return false (or null) for any other case, or a stripe that is
 * held.
 */

static inline FS_ALWAYS_INLINE struct fs_stripe *fs_word_lock(const struct fs_striped *striped,
                                                              uint64_t offset, size_t bytes)
{
    if (FS_UNLIKELY(striped->stripes == NULL || offset % bytes != 0))
        return NULL;
    /* No load passes the lock, so without this a cache miss would start only after it. */
    __builtin_prefetch(fs_address(striped->base, (int64_t)offset), 1);
    return fs_stripe_try_short(&striped->stripes[fs_stripe_index(striped->striping, offset)],
                               offset);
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

/*
 * Whether the CPU's atomics serve a 64-bit integer. single.c has the other cases, and the orders.
 */
static inline FS_ALWAYS_INLINE bool fs_word_is_lock_free(const struct fs_striped *striped,
                                                         const void *target, size_t bytes)
{
    return FS_UNLIKELY(striped->stripes == NULL) && bytes == 8 && (uintptr_t)target % 8 == 0;
}

static inline FS_ALWAYS_INLINE union fs_word fs_word_add(void *target, const void *operand)
{
    return (union fs_word){atomic_fetch_add_explicit(
        (_Atomic uint64_t *)target, fs_word_load(operand, 8).integer, memory_order_seq_cst)};
}

static inline FS_ALWAYS_INLINE bool fs_word_read(const struct fs_striped *striped, uint64_t offset,
                                                 size_t bytes, void *result)
{
    if (striped->stripes == NULL || offset % bytes != 0)
        return false;
    const struct fs_stripe *stripe = &striped->stripes[fs_stripe_index(striped->striping, offset)];
    const uint64_t stamp = fs_stripes_stamp(stripe, 1);
    if (stamp == 0)
        return false;
    const union fs_word word = fs_word_load(fs_address(striped->base, (int64_t)offset), bytes);
    if (!fs_stripes_have_rested(stripe, 1, stamp))
        return false;
    if (result != NULL)
        memcpy(result, &word, bytes);
    return true;
}

/* `op` is a sum, a replace or a no-op. */
static inline FS_ALWAYS_INLINE bool fs_word_update(const struct fs_striped *striped,
                                                   uint64_t offset, size_t bytes, bool real,
                                                   farside_op_t op, const void *operand,
                                                   void *result)
{
    void *target = fs_address(striped->base, (int64_t)offset);
    if (fs_word_is_lock_free(striped, target, bytes) && op == FARSIDE_OP_SUM && !real) {
        const union fs_word old = fs_word_add(target, operand);
        if (result != NULL)
            memcpy(result, &old, 8);
        return true;
    }

    const bool is_bare = striped->has_bare_atomics && !real;
    if (is_bare && (bytes != 8 || op != FARSIDE_OP_SUM))
        return false;
    if (op == FARSIDE_OP_NO_OP && fs_word_read(striped, offset, bytes, result))
        return true;
    struct fs_stripe *stripe = fs_word_lock(striped, offset, bytes);
    if (stripe == NULL)
        return false;

    const union fs_word old = is_bare ? fs_word_add(target, operand) : fs_word_load(target, bytes);
    if (!is_bare && op != FARSIDE_OP_NO_OP) {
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

static inline FS_ALWAYS_INLINE bool fs_word_swap(const struct fs_striped *striped, uint64_t offset,
                                                 size_t bytes, const void *expected,
                                                 const void *desired, void *result)
{
    void *target = fs_address(striped->base, (int64_t)offset);
    if (fs_word_is_lock_free(striped, target, bytes)) {
        uint64_t old = fs_word_load(expected, 8).integer;
        atomic_compare_exchange_strong_explicit((_Atomic uint64_t *)target, &old,
                                                fs_word_load(desired, 8).integer,
                                                memory_order_seq_cst, memory_order_seq_cst);
        memcpy(result, &old, 8);
        return true;
    }

    struct fs_stripe *stripe =
        striped->has_bare_atomics ? NULL : fs_word_lock(striped, offset, bytes);
    if (stripe == NULL)
        return false;

    union fs_word old = fs_word_load(target, bytes);
    if (old.integer == fs_word_load(expected, bytes).integer)
        memmove(target, desired, bytes);
    fs_stripe_release(stripe);
    memcpy(result, &old, bytes);
    return true;
}

static inline FS_ALWAYS_INLINE bool fs_atomic_is_word(enum fs_element element, farside_op_t op)
{
    return (op == FARSIDE_OP_SUM || op >= FARSIDE_OP_REPLACE) &&
           ((element >= FS_ELEMENT_INT32 && element <= FS_ELEMENT_UINT64) ||
            element == FS_ELEMENT_DOUBLE);
}

/*
 * Updates one element at `offset` if it is a word, and returns whether it did. `result` may be null
 * or equal `operand`, and `operand` is unused for a no-op.
 */
static inline FS_ALWAYS_INLINE bool fs_atomic_try_one(const struct fs_striped *striped,
                                                      uint64_t offset, enum fs_element element,
                                                      farside_op_t op, const void *operand,
                                                      void *result)
{
    if (FS_UNLIKELY(!fs_atomic_is_word(element, op)))
        return false;
    if (element == FS_ELEMENT_DOUBLE)
        return fs_word_update(striped, offset, 8, true, op, operand, result);
    return element >= FS_ELEMENT_INT64
               ? fs_word_update(striped, offset, 8, false, op, operand, result)
               : fs_word_update(striped, offset, 4, false, op, operand, result);
}

/* The same for a compare-and-swap. `result` may equal `expected` or `desired`. */
static inline FS_ALWAYS_INLINE bool fs_atomic_try_swap(const struct fs_striped *striped,
                                                       uint64_t offset, enum fs_element element,
                                                       const void *expected, const void *desired,
                                                       void *result)
{
    if (element == FS_ELEMENT_INT64 || element == FS_ELEMENT_UINT64)
        return fs_word_swap(striped, offset, 8, expected, desired, result);
    return (element == FS_ELEMENT_INT32 || element == FS_ELEMENT_UINT32) &&
           fs_word_swap(striped, offset, 4, expected, desired, result);
}

/* The same for fs_atomic_signal(). */
static inline FS_ALWAYS_INLINE bool fs_atomic_try_signal(const struct fs_striped *striped,
                                                         uint64_t offset, farside_op_t op,
                                                         uint64_t value)
{
    _Atomic uint64_t *signal = fs_address(striped->base, (int64_t)offset);
    struct fs_stripe *stripe = fs_word_lock(striped, offset, sizeof value);
    if (stripe == NULL)
        return false;
    if (op == FARSIDE_OP_SUM)
        atomic_fetch_add_explicit(signal, value, memory_order_seq_cst);
    else
        atomic_exchange_explicit(signal, value, memory_order_seq_cst);
    fs_stripe_release(stripe);
    return true;
}

/* Updates one element of any dense predefined type. */
static inline FS_ALWAYS_INLINE farside_status_t fs_atomic_one(const struct fs_striped *striped,
                                                              uint64_t offset,
                                                              enum fs_element element,
                                                              farside_op_t op, const void *operand,
                                                              void *result)
{
    if (FS_LIKELY(fs_atomic_try_one(striped, offset, element, op, operand, result)))
        return FARSIDE_OK;
    return fs_atomic_one_general(striped, offset, element, op, operand, result);
}

/* Compares and swaps one element of any comparable type. */
static inline FS_ALWAYS_INLINE farside_status_t fs_atomic_compare_and_swap(
    const struct fs_striped *striped, uint64_t offset, enum fs_element element,
    const void *expected, const void *desired, void *result)
{
    if (FS_LIKELY(fs_atomic_try_swap(striped, offset, element, expected, desired, result)))
        return FARSIDE_OK;
    return fs_atomic_compare_and_swap_general(striped, offset, element, expected, desired, result);
}

#endif
