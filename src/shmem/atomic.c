#include "atomic.h"

/* Only integers are atomic with the CPU's own updates. The race checker compares the true types. */
static const farside_type_t *type_of(const struct fs_shmem_update *update)
{
    if (update->is_real && fs_shmem_is_checked)
        return update->bytes == sizeof(double) ? FARSIDE_DOUBLE : FARSIDE_FLOAT;
    return update->bytes == sizeof(uint64_t) ? FARSIDE_UINT64 : FARSIDE_UINT32;
}

uint64_t fs_shmem_update_any(const char *call, shmem_ctx_t ctx, int pe,
                             const struct fs_shmem_update *update)
{
    const struct fs_shmem_place place =
        fs_shmem_resolve(call, ctx, update->word, update->bytes, pe,
                         update->op == FARSIDE_OP_NO_OP ? FS_SHMEM_READ : FS_SHMEM_WRITE);
    fs_shmem_check_aligned(call, update->word, update->bytes);
    if (place.direct != NULL)
        return fs_shmem_apply(*update, place.direct);

    uint64_t old = 0;
    void *result = update->fetch == FS_SHMEM_FETCH_LATER ? update->result : &old;
    const farside_type_t *type = type_of(update);
    if (update->fetch == FS_SHMEM_NO_FETCH)
        MUST(call, farside_accumulate(place.view, place.pe, place.disp, &update->value, 1, type,
                                      update->op));
    else if (update->op == FS_SHMEM_COMPARE_SWAP)
        MUST(call, farside_compare_and_swap(place.view, place.pe, place.disp, &update->expected,
                                            &update->value, type, result));
    else
        MUST(call, farside_fetch_and_op(place.view, place.pe, place.disp, &update->value, type,
                                        update->op, result));

    if (update->fetch == FS_SHMEM_FETCH_NOW)
        MUST(call, farside_win_flush_local(place.view, place.pe));
    return old;
}

/* ---- The routines --------------------------------------------------------------------------- */

INLINE uint64_t bits_of(const void *value, size_t bytes)
{
    uint64_t bits = 0;
    memcpy(&bits, value, bytes);
    return bits;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

#define BITS(T, value) bits_of(&(T){value}, sizeof(T))

#define UPDATE(T, op, how, word, value, expected, result)                                          \
    fs_shmem_update(ROUTINE_NAME, ctx, pe,                                                         \
                    (struct fs_shmem_update){op, FS_SHMEM_##how, word, sizeof(T), BITS(T, value),  \
                                             BITS(T, expected), result, (T)0.5 != 0})

/* `AS` is the macro that defines it, and the last arguments are its parameters. */
#define STORING(AS, T, name, op, value, ...)                                                       \
    AS(void, name, (__VA_ARGS__), UPDATE(T, op, NO_FETCH, dest, value, 0, NULL))
#define FETCHING(AS, T, name, op, word, value, expected, ...)                                      \
    AS(T, name, (__VA_ARGS__),                                                                     \
       const uint64_t bits = UPDATE(T, op, FETCH_NOW, word, value, expected, NULL);                \
       T old; memcpy(&old, &bits, sizeof old); return old)

/* A fetching routine of 1.6, with its nonblocking form. */
#define FETCHING_PAIR(T, name, op, word, value, expected, ...)                                     \
    FETCHING(DEFINE_WITH_CTX, T, name, op, word, value, expected, __VA_ARGS__)                     \
    DEFINE_WITH_CTX(void, name##_nbi, (T * fetch, __VA_ARGS__),                                    \
                    UPDATE(T, op, FETCH_LATER, word, value, expected, fetch))

#define COMBINING(T, N, name, op)                                                                  \
    STORING(DEFINE_WITH_CTX, T, N##_atomic##name, op, value, T *dest, T value, int pe)             \
    FETCHING_PAIR(T, N##_atomic_fetch##name, op, dest, value, 0, T *dest, T value, int pe)

#define ARITHMETIC(unused, T, N)                                                                   \
    COMBINING(T, N, _add, FARSIDE_OP_SUM)                                                          \
    STORING(DEFINE_WITH_CTX, T, N##_atomic_inc, FARSIDE_OP_SUM, 1, T *dest, int pe)                \
    FETCHING_PAIR(T, N##_atomic_fetch_inc, FARSIDE_OP_SUM, dest, 1, 0, T *dest, int pe)            \
    FETCHING_PAIR(T, N##_atomic_compare_swap, FS_SHMEM_COMPARE_SWAP, dest, value, cond, T *dest,   \
                  T cond, T value, int pe)

#define COPYING(unused, T, N)                                                                      \
    STORING(DEFINE_WITH_CTX, T, N##_atomic_set, FARSIDE_OP_REPLACE, value, T *dest, T value,       \
            int pe)                                                                                \
    FETCHING_PAIR(T, N##_atomic_fetch, FARSIDE_OP_NO_OP, source, 0, 0, const T *source, int pe)    \
    FETCHING_PAIR(T, N##_atomic_swap, FARSIDE_OP_REPLACE, dest, value, 0, T *dest, T value, int pe)

#define BITWISE(unused, T, N)                                                                      \
    COMBINING(T, N, _and, FARSIDE_OP_BAND)                                                         \
    COMBINING(T, N, _or, FARSIDE_OP_BOR)                                                           \
    COMBINING(T, N, _xor, FARSIDE_OP_BXOR)

#define OLD_ARITHMETIC(AS, T, N)                                                                   \
    STORING(AS, T, N##_add, FARSIDE_OP_SUM, value, T *dest, T value, int pe)                       \
    STORING(AS, T, N##_inc, FARSIDE_OP_SUM, 1, T *dest, int pe)                                    \
    FETCHING(AS, T, N##_fadd, FARSIDE_OP_SUM, dest, value, 0, T *dest, T value, int pe)            \
    FETCHING(AS, T, N##_finc, FARSIDE_OP_SUM, dest, 1, 0, T *dest, int pe)                         \
    FETCHING(AS, T, N##_cswap, FS_SHMEM_COMPARE_SWAP, dest, value, cond, T *dest, T cond, T value, \
             int pe)

#define OLD_COPYING(AS, T, N)                                                                      \
    STORING(AS, T, N##_set, FARSIDE_OP_REPLACE, value, T *dest, T value, int pe)                   \
    FETCHING(AS, T, N##_fetch, FARSIDE_OP_NO_OP, source, 0, 0, const T *source, int pe)            \
    FETCHING(AS, T, N##_swap, FARSIDE_OP_REPLACE, dest, value, 0, T *dest, T value, int pe)

/* NOLINTEND(bugprone-macro-parentheses) */

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_AMO, ALL, ARITHMETIC, )
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_EXT, ALL, COPYING, )
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_MASK, ALL, BITWISE, )
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_AMO, ALL, OLD_ARITHMETIC, DEFINE_ON_DEFAULT_CTX)
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_EXT, ALL, OLD_COPYING, DEFINE_ON_DEFAULT_CTX)
FETCHING(DEFINE_ON_DEFAULT_CTX, long, _swap, FARSIDE_OP_REPLACE, dest, value, 0, long *dest,
         long value, int pe)
