/*
 * The type-generic routines: overloads in C++, and macros in C11. Programs include <shmem.h>, and
 * not this file.
 */
#ifndef FARSIDE_SHMEM_GENERIC_H
#define FARSIDE_SHMEM_GENERIC_H

#if defined(__cplusplus)

/* A program may have included <shmem.h> as a C header. */
extern "C++" {

#define FARSIDE_SHMEM_OVERLOAD(result, N, name, parameters, arguments)                             \
    __extension__ inline result shmem##name parameters                                             \
    {                                                                                              \
        return shmem##N##name arguments;                                                           \
    }
#define FARSIDE_SHMEM_OVERLOAD_CONTEXT(result, N, name, parameters, arguments)                     \
    inline result shmem##name(shmem_ctx_t ctx, FARSIDE_SHMEM_LIST parameters)                      \
    {                                                                                              \
        return shmem_ctx##N##name(ctx, FARSIDE_SHMEM_LIST arguments);                              \
    }

FARSIDE_SHMEM_TYPED_WITH_CONTEXT(FARSIDE_SHMEM_OVERLOAD, GENERIC)
FARSIDE_SHMEM_TYPED_WITH_CONTEXT(FARSIDE_SHMEM_OVERLOAD_CONTEXT, GENERIC)
FARSIDE_SHMEM_TYPED(FARSIDE_SHMEM_OVERLOAD, GENERIC)
FARSIDE_SHMEM_OLD_ATOMICS(FARSIDE_SHMEM_OVERLOAD, GENERIC)
FARSIDE_SHMEM_SIGNALS(FARSIDE_SHMEM_OVERLOAD_CONTEXT)

inline int shmem_sync(shmem_team_t team)
{
    return shmem_team_sync(team);
}
}

#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define FARSIDE_SHMEM_CHOICE(name, T, N) , T: shmem##N##name
#define FARSIDE_SHMEM_CONTEXT_CHOICE(name, T, N) , T: shmem_ctx##N##name
/* NOLINTEND(bugprone-macro-parentheses) */

#define FARSIDE_SHMEM_CHOOSE(family, CHOICE, name, pointer)                                        \
    _Generic(*(pointer) FARSIDE_SHMEM_EACH(family, GENERIC, CHOICE, name))

/* The type is what the first argument points to, or the one after a team or a context. */
#define FARSIDE_SHMEM_CALL(family, name, first, ...)                                               \
    FARSIDE_SHMEM_CHOOSE(family, FARSIDE_SHMEM_CHOICE, name, first)(first, __VA_ARGS__)

#define FARSIDE_SHMEM_CALL_TEAM(family, name, team, dest, ...)                                     \
    FARSIDE_SHMEM_CHOOSE(family, FARSIDE_SHMEM_CHOICE, name, dest)(team, dest, __VA_ARGS__)

#define FARSIDE_SHMEM_CALL_CTX(family, name, ...)                                                  \
    FARSIDE_SHMEM_IF_CTX(                                                                          \
        FARSIDE_SHMEM_CHOOSE(family, FARSIDE_SHMEM_CONTEXT_CHOICE, name,                           \
                             FARSIDE_SHMEM_AFTER_CTX(__VA_ARGS__, 0)),                             \
        FARSIDE_SHMEM_CHOOSE(family, FARSIDE_SHMEM_CHOICE, name,                                   \
                             FARSIDE_SHMEM_AFTER_CTX(__VA_ARGS__, 0)),                             \
        __VA_ARGS__)(__VA_ARGS__)

#define FARSIDE_SHMEM_IF_CTX(with, without, first, ...)                                            \
    _Generic((first), shmem_ctx_t: (with), default: (without))
#define FARSIDE_SHMEM_AFTER_CTX(first, second, ...) FARSIDE_SHMEM_IF_CTX(second, first, first, 0)

#define FARSIDE_SHMEM_SYNC(first, ...)                                                             \
    _Generic((first), shmem_team_t: shmem_team_sync, default: shmem_sync)
/* clang-format on */

#define shmem_sync(...) FARSIDE_SHMEM_SYNC(__VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_signal_add(...)                                                                      \
    FARSIDE_SHMEM_IF_CTX(shmem_ctx_signal_add, shmem_signal_add, __VA_ARGS__)(__VA_ARGS__)
#define shmem_signal_set(...)                                                                      \
    FARSIDE_SHMEM_IF_CTX(shmem_ctx_signal_set, shmem_signal_set, __VA_ARGS__)(__VA_ARGS__)

#define shmem_p(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _p, __VA_ARGS__)
#define shmem_g(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _g, __VA_ARGS__)
#define shmem_put(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _put, __VA_ARGS__)
#define shmem_get(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _get, __VA_ARGS__)
#define shmem_put_nbi(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _get_nbi, __VA_ARGS__)
#define shmem_put_signal(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...)                                                                  \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _put_signal_nbi, __VA_ARGS__)
#define shmem_iput(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _iput, __VA_ARGS__)
#define shmem_iget(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _iget, __VA_ARGS__)
#define shmem_ibput(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _ibput, __VA_ARGS__)
#define shmem_ibget(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_RMA, _ibget, __VA_ARGS__)

#define shmem_atomic_add(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_AMO, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...)                                                                \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...)                                                            \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_AMO, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_AMO, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...)                                                                \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_AMO, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...)                                                            \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_AMO, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...)                                                             \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_AMO, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...)                                                         \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_AMO, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_fetch(...)                                                                    \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_EXT, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...)                                                                \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_EXT, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_set(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_EXT, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_EXT, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...)                                                                 \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_EXT, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_MASK, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...)                                                                \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_MASK, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...)                                                            \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_MASK, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_MASK, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...)                                                                 \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_MASK, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...)                                                             \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_MASK, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_MASK, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...)                                                                \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_MASK, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...)                                                            \
    FARSIDE_SHMEM_CALL_CTX(FARSIDE_SHMEM_MASK, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait_until(...) FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...)                                                                  \
    FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...)                                                                  \
    FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...)                                                                 \
    FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...)                                                           \
    FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...)                                                           \
    FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...)                                                          \
    FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _test, __VA_ARGS__)
#define shmem_test_all(...) FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _test_all, __VA_ARGS__)
#define shmem_test_any(...) FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _test_any, __VA_ARGS__)
#define shmem_test_some(...) FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...)                                                                 \
    FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...)                                                                 \
    FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...)                                                                \
    FARSIDE_SHMEM_CALL(FARSIDE_SHMEM_WAIT, _test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_RMA, _broadcast, __VA_ARGS__)
#define shmem_collect(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_RMA, _collect, __VA_ARGS__)
#define shmem_fcollect(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_RMA, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_RMA, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_RMA, _alltoalls, __VA_ARGS__)
#define shmem_min_reduce(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_RMA, _min_reduce, __VA_ARGS__)
#define shmem_max_reduce(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_RMA, _max_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_SUM, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_SUM, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_SUM, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_SUM, _sum_exscan, __VA_ARGS__)
#define shmem_and_reduce(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_BITS, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_BITS, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) FARSIDE_SHMEM_CALL_TEAM(FARSIDE_SHMEM_BITS, _xor_reduce, __VA_ARGS__)

/* These are deprecated. */
#define shmem_cswap(...) shmem_atomic_compare_swap(__VA_ARGS__)
#define shmem_finc(...) shmem_atomic_fetch_inc(__VA_ARGS__)
#define shmem_inc(...) shmem_atomic_inc(__VA_ARGS__)
#define shmem_fadd(...) shmem_atomic_fetch_add(__VA_ARGS__)
#define shmem_add(...) shmem_atomic_add(__VA_ARGS__)
#define shmem_fetch(...) shmem_atomic_fetch(__VA_ARGS__)
#define shmem_set(...) shmem_atomic_set(__VA_ARGS__)
#define shmem_swap(...) shmem_atomic_swap(__VA_ARGS__)

#endif

#endif
