/* One element, in the cases that word.h does not inline: under stripes, or lock-free. */
#include "atomic/word.h"

#define MAX_ELEMENT_BYTES 32

_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "64-bit atomics must work between processes");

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
            old = atomic_fetch_add_explicit(word, value, memory_order_seq_cst);                    \
        } else if (op == FARSIDE_OP_REPLACE) {                                                     \
            old = atomic_exchange_explicit(word, value, memory_order_seq_cst);                     \
        } else {                                                                                   \
            old = atomic_load_explicit(word, memory_order_seq_cst);                                \
            for (bool done = op == FARSIDE_OP_NO_OP; !done;) {                                     \
                type combined = old;                                                               \
                fs_kernel_reduce(op, element, &combined, &value, 1);                               \
                done = atomic_compare_exchange_weak_explicit(                                      \
                    word, &old, combined, memory_order_seq_cst, memory_order_seq_cst);             \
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
        atomic_compare_exchange_strong_explicit((_Atomic(type) *)target, &old, value,              \
                                                memory_order_seq_cst, memory_order_seq_cst);       \
        memcpy(result, &old, sizeof old);                                                          \
    }

LOCK_FREE(uint32_t)
LOCK_FREE(uint64_t)

static bool needs_cpu_atomics(const struct fs_striped *striped, const void *target,
                              enum fs_element element)
{
    return striped->stripes == NULL ||
           (striped->has_bare_atomics && element >= FS_ELEMENT_INT32 &&
            element <= FS_ELEMENT_UINT64 &&
            (uintptr_t)target % fs_predefined_types[element].bytes == 0);
}

static farside_status_t take_stripes(const struct fs_striped *striped, uint64_t offset,
                                     size_t bytes, struct fs_short_hold *hold)
{
    *hold = (struct fs_short_hold){0};
    return striped->stripes != NULL ? fs_stripes_take_short(striped, offset, bytes, hold)
                                    : FARSIDE_OK;
}

farside_status_t fs_atomic_one_general(const struct fs_striped *striped, uint64_t offset,
                                       enum fs_element element, farside_op_t op,
                                       const void *operand, void *result)
{
    void *target = fs_address(striped->base, (int64_t)offset);
    size_t bytes = fs_predefined_types[element].bytes;
    struct fs_short_hold hold;
    farside_status_t status = take_stripes(striped, offset, bytes, &hold);
    if (status != FARSIDE_OK)
        return status;

    char old[MAX_ELEMENT_BYTES];
    if (needs_cpu_atomics(striped, target, element)) {
        (bytes == 8 ? update_uint64_t : update_uint32_t)(target, element, op, operand, old);
    } else {
        if (result != NULL)
            fs_copy(old, target, bytes);
        fs_kernel_reduce(op, element, target, operand, 1);
    }
    fs_stripes_release(hold.locks, hold.set);
    if (result != NULL)
        fs_copy(result, old, bytes);
    return FARSIDE_OK;
}

farside_status_t fs_atomic_compare_and_swap_general(const struct fs_striped *striped,
                                                    uint64_t offset, enum fs_element element,
                                                    const void *expected, const void *desired,
                                                    void *result)
{
    void *target = fs_address(striped->base, (int64_t)offset);
    size_t bytes = fs_predefined_types[element].bytes;
    struct fs_short_hold hold;
    farside_status_t status = take_stripes(striped, offset, bytes, &hold);
    if (status != FARSIDE_OK)
        return status;

    uint64_t old = 0;
    if (needs_cpu_atomics(striped, target, element)) {
        (bytes == 8 ? swap_uint64_t : swap_uint32_t)(target, expected, desired, &old);
    } else {
        uint64_t wanted = 0;
        fs_copy(&old, target, bytes);
        fs_copy(&wanted, expected, bytes);
        if (old == wanted)
            fs_copy(target, desired, bytes);
    }
    fs_stripes_release(hold.locks, hold.set);
    fs_copy(result, &old, bytes);
    return FARSIDE_OK;
}

farside_status_t fs_atomic_signal(const struct fs_striped *striped, uint64_t offset,
                                  farside_op_t op, uint64_t value)
{
    struct fs_short_hold hold;
    const farside_status_t status = take_stripes(striped, offset, sizeof value, &hold);
    if (status != FARSIDE_OK)
        return status;
    update_uint64_t(fs_address(striped->base, (int64_t)offset), FS_ELEMENT_UINT64, op, &value,
                    NULL);
    fs_stripes_release(hold.locks, hold.set);
    return FARSIDE_OK;
}
