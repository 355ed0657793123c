/* One element, in the cases that atomic.h does not inline: under stripes, or lock-free. */
#include "atomic/atomic.h"

#define MAX_ELEMENT_BYTES 32

_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "64-bit atomics must work between processes");

/* With constant sizes for the common types, which then need no call. */
static inline void copy_element(void *to, const void *from, size_t bytes)
{
    if (bytes == 8)
        memmove(to, from, 8);
    else if (bytes == 4)
        memmove(to, from, 4);
    else
        memmove(to, from, bytes);
}

/*
 * The CPU's atomics on one width of integer. They are sequentially consistent, so that, as under a
 * stripe, an operation publishes the origin's earlier stores to whoever sees its effect.
 */
#define LOCK_FREE(type)                                                                            \
    static void update_##type(void *target, enum fs_element element, farside_op_t op,              \
                              const void *operand, void *result)                                   \
    {                                                                                              \
        _Atomic(type) *word = target;                                                              \
        type value = 0;                                                                            \
        type old = 0;                                                                              \
        if (op != FARSIDE_OP_NO_OP)                                                                \
            memcpy(&value, operand, sizeof value);                                                 \
        if (op == FARSIDE_OP_SUM) {                                                                \
            old = atomic_fetch_add(word, value);                                                   \
        } else if (op == FARSIDE_OP_REPLACE) {                                                     \
            old = atomic_exchange(word, value);                                                    \
        } else {                                                                                   \
            old = atomic_load(word);                                                               \
            for (bool done = op == FARSIDE_OP_NO_OP; !done;) {                                     \
                type combined = old;                                                               \
                fs_kernel_reduce(op, element, &combined, &value, 1);                               \
                done = atomic_compare_exchange_weak(word, &old, combined);                         \
            }                                                                                      \
        }                                                                                          \
        if (result != NULL)                                                                        \
            memcpy(result, &old, sizeof old);                                                      \
    }                                                                                              \
                                                                                                   \
    static void swap_##type(void *target, const void *expected, const void *desired, void *result) \
    {                                                                                              \
        type old = 0;                                                                              \
        type value = 0;                                                                            \
        memcpy(&old, expected, sizeof old);                                                        \
        memcpy(&value, desired, sizeof value);                                                     \
        atomic_compare_exchange_strong((_Atomic(type) *)target, &old, value);                      \
        memcpy(result, &old, sizeof old);                                                          \
    }

LOCK_FREE(uint32_t)
LOCK_FREE(uint64_t)

farside_status_t fs_atomic_one_general(const struct fs_guard *guard, uint64_t offset,
                                       enum fs_element element, farside_op_t op,
                                       const void *operand, void *result)
{
    void *target = fs_address(guard->base, (int64_t)offset);
    size_t bytes = fs_predefined_types[element].bytes;
    if (guard->stripes == NULL) {
        (bytes == 8 ? update_uint64_t : update_uint32_t)(target, element, op, operand, result);
        return FARSIDE_OK;
    }

    uint64_t stripes = fs_stripes_of(guard->striping, offset, bytes);
    farside_status_t status = fs_stripes_take(guard->stripes, stripes);
    if (status != FARSIDE_OK)
        return status;
    char old[MAX_ELEMENT_BYTES];
    if (result != NULL)
        copy_element(old, target, bytes);
    fs_kernel_reduce(op, element, target, operand, 1);
    fs_stripes_release(guard->stripes, stripes);
    if (result != NULL)
        copy_element(result, old, bytes);
    return FARSIDE_OK;
}

farside_status_t fs_atomic_compare_and_swap_general(const struct fs_guard *guard, uint64_t offset,
                                                    enum fs_element element, const void *expected,
                                                    const void *desired, void *result)
{
    void *target = fs_address(guard->base, (int64_t)offset);
    size_t bytes = fs_predefined_types[element].bytes;
    if (guard->stripes == NULL) {
        (bytes == 8 ? swap_uint64_t : swap_uint32_t)(target, expected, desired, result);
        return FARSIDE_OK;
    }

    uint64_t stripes = fs_stripes_of(guard->striping, offset, bytes);
    farside_status_t status = fs_stripes_take(guard->stripes, stripes);
    if (status != FARSIDE_OK)
        return status;
    uint64_t old = 0;
    uint64_t wanted = 0;
    copy_element(&old, target, bytes);
    copy_element(&wanted, expected, bytes);
    if (old == wanted)
        copy_element(target, desired, bytes);
    fs_stripes_release(guard->stripes, stripes);
    copy_element(result, &old, bytes);
    return FARSIDE_OK;
}
