/* Atomic operations on words of 4 or 8 bytes. A value of any type travels as its bits. */
#ifndef FS_SHMEM_ATOMIC_H
#define FS_SHMEM_ATOMIC_H

#include <string.h>

#include "area.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a short word starts a long one");

/* No op of Farside's has this number. */
#define FS_SHMEM_COMPARE_SWAP ((farside_op_t)0)

enum fs_shmem_fetch {
    FS_SHMEM_NO_FETCH,
    FS_SHMEM_FETCH_NOW,
    FS_SHMEM_FETCH_LATER /* The result is there after a quiet. */
};

struct fs_shmem_update {
    farside_op_t op;
    enum fs_shmem_fetch fetch;
    const void *word;
    size_t bytes;
    uint64_t value;
    uint64_t expected; /* For a compare-and-swap. */
    void *result;      /* For FS_SHMEM_FETCH_LATER. */
    bool is_real;
};

/* Makes an update with the CPU's atomics, and gives the old value if that is to be fetched. */
#define FS_SHMEM_APPLY(T)                                                                          \
    INLINE T fs_shmem_apply_##T(struct fs_shmem_update update, void *direct)                       \
    {                                                                                              \
        _Atomic(T) *word = direct;                                                                 \
        T value = (T)update.value, old = (T)update.expected;                                       \
        if (update.op == FARSIDE_OP_SUM)                                                           \
            return atomic_fetch_add_explicit(word, value, memory_order_acq_rel);                   \
        if (update.op == FARSIDE_OP_BAND)                                                          \
            return atomic_fetch_and_explicit(word, value, memory_order_acq_rel);                   \
        if (update.op == FARSIDE_OP_BOR)                                                           \
            return atomic_fetch_or_explicit(word, value, memory_order_acq_rel);                    \
        if (update.op == FARSIDE_OP_BXOR)                                                          \
            return atomic_fetch_xor_explicit(word, value, memory_order_acq_rel);                   \
        if (update.op == FARSIDE_OP_NO_OP)                                                         \
            return atomic_load_explicit(word, memory_order_acquire);                               \
        if (update.op == FS_SHMEM_COMPARE_SWAP)                                                    \
            atomic_compare_exchange_strong_explicit(word, &old, value, memory_order_acq_rel,       \
                                                    memory_order_acquire);                         \
        else if (update.fetch != FS_SHMEM_NO_FETCH)                                                \
            old = atomic_exchange_explicit(word, value, memory_order_acq_rel);                     \
        else                                                                                       \
            atomic_store_explicit(word, value, memory_order_release);                              \
        return old;                                                                                \
    }

FS_SHMEM_APPLY(uint32_t)
FS_SHMEM_APPLY(uint64_t)

INLINE uint64_t fs_shmem_apply(struct fs_shmem_update update, void *direct)
{
    const uint64_t old = update.bytes == sizeof(uint32_t) ? fs_shmem_apply_uint32_t(update, direct)
                                                          : fs_shmem_apply_uint64_t(update, direct);
    if (update.fetch == FS_SHMEM_FETCH_LATER)
        memcpy(update.result, &old, update.bytes);
    return old;
}

/* Ends the job unless a word is aligned to its size. */
INLINE void fs_shmem_check_aligned(const char *call, const void *word, size_t bytes)
{
    if (UNLIKELY(((uintptr_t)word & (bytes - 1)) != 0))
        fs_shmem_fail(call, "the address %p is not aligned to %zu bytes", word, bytes);
}

/* Makes any update, and gives the old value for FS_SHMEM_FETCH_NOW. */
uint64_t fs_shmem_update_any(const char *call, shmem_ctx_t ctx, int pe,
                             const struct fs_shmem_update *update);

/* The same, with the direct case inline. */
INLINE uint64_t fs_shmem_update(const char *call, shmem_ctx_t ctx, int pe,
                                struct fs_shmem_update update)
{
    char *direct;
    if (LIKELY((uintptr_t)update.word % update.bytes == 0 &&
               fs_shmem_try_direct(ctx, update.word, update.bytes, pe, &direct)))
        return fs_shmem_apply(update, direct);
    const struct fs_shmem_update copy = update; /* Only this case needs it in memory. */
    return fs_shmem_update_any(call, ctx, pe, &copy);
}

#endif
