/* Updates of one element, by the rule of atomic.h. The common ones are inline. */
#ifndef FS_ATOMIC_WORD_H
#define FS_ATOMIC_WORD_H

#include "atomic/atomic.h"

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
    fs_prefetch_to_write(fs_address(striped->base, (int64_t)offset));
    return fs_stripe_try_short(fs_stripe_at(striped, offset), offset);
}

union fs_word {
    uint64_t integer;
    int64_t signed64;
    int32_t signed32;
    double real;
    float single;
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
    const struct fs_stripe *stripe = fs_stripe_at(striped, offset);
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

/* A word of 4 bytes has zeroes above it. */
static inline FS_ALWAYS_INLINE bool fs_word_is_less(union fs_word a, union fs_word b, size_t bytes,
                                                    enum fs_element element)
{
    if (element >= FS_ELEMENT_FLOAT)
        return bytes == 8 ? a.real < b.real : a.single < b.single;
    if (element == FS_ELEMENT_UINT32 || element == FS_ELEMENT_UINT64)
        return a.integer < b.integer;
    return bytes == 8 ? a.signed64 < b.signed64 : a.signed32 < b.signed32;
}

/* The bits are those that the loops of scalar.c give. */
static inline FS_ALWAYS_INLINE union fs_word fs_word_combine(union fs_word old, union fs_word word,
                                                             size_t bytes, enum fs_element element,
                                                             farside_op_t op)
{
    if (FS_LIKELY(op == FARSIDE_OP_SUM)) {
        if (element < FS_ELEMENT_FLOAT)
            return (union fs_word){old.integer + word.integer};
        return bytes == 8 ? (union fs_word){.real = old.real + word.real}
                          : (union fs_word){.single = old.single + word.single};
    }
    if (op == FARSIDE_OP_REPLACE)
        return word;
    if (op == FARSIDE_OP_MIN)
        return fs_word_is_less(word, old, bytes, element) ? word : old;
    if (op == FARSIDE_OP_MAX)
        return fs_word_is_less(old, word, bytes, element) ? word : old;
    if (op == FARSIDE_OP_BXOR)
        return (union fs_word){old.integer ^ word.integer};
    return (union fs_word){op == FARSIDE_OP_BOR ? old.integer | word.integer
                                                : old.integer & word.integer};
}

static inline FS_ALWAYS_INLINE bool fs_word_update(const struct fs_striped *striped,
                                                   uint64_t offset, size_t bytes,
                                                   enum fs_element element, farside_op_t op,
                                                   const void *operand, void *result)
{
    void *target = fs_address(striped->base, (int64_t)offset);
    const bool real = element >= FS_ELEMENT_FLOAT;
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
        const union fs_word word =
            fs_word_combine(old, fs_word_load(operand, bytes), bytes, element, op);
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

/* Whether an element and an op are those of a word. Both may come straight off the wire. */
static inline FS_ALWAYS_INLINE bool fs_atomic_is_word(enum fs_element element, farside_op_t op)
{
    const unsigned common = 1U << FARSIDE_OP_SUM | 1U << FARSIDE_OP_MIN | 1U << FARSIDE_OP_MAX |
                            1U << FARSIDE_OP_REPLACE | 1U << FARSIDE_OP_NO_OP;
    const unsigned bitwise = 1U << FARSIDE_OP_BAND | 1U << FARSIDE_OP_BOR | 1U << FARSIDE_OP_BXOR;
    return element >= FS_ELEMENT_INT32 && element <= FS_ELEMENT_DOUBLE && (unsigned)op < FS_OPS &&
           (FS_LIKELY(common >> op & 1) || (element < FS_ELEMENT_FLOAT && (bitwise >> op & 1)));
}

static inline FS_ALWAYS_INLINE size_t fs_word_bytes(enum fs_element element)
{
    return element < FS_ELEMENT_INT64 || element == FS_ELEMENT_FLOAT ? 4 : 8;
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
    return fs_word_bytes(element) == 8
               ? fs_word_update(striped, offset, 8, element, op, operand, result)
               : fs_word_update(striped, offset, 4, element, op, operand, result);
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
