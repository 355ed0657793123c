/* Reductions and scans, on teams and on active sets. */
#include <limits.h>
#include <string.h>

#include "area.h"
#include "sets.h"

/* The signature that Farside's allreduce and its two scans share. */
typedef farside_status_t combiner(farside_team_t *team, const void *source, size_t count,
                                  const farside_type_t *type, farside_op_t op, void *result);

static int combine(const char *call, farside_team_t *team, void *dest, const void *source,
                   size_t count, const farside_type_t *type, farside_op_t op, combiner *how)
{
    TOGETHER(call, team, how(team, source, count, type, op, dest), " for %zu elements", count);
    if (UNLIKELY(fs_shmem_is_checked)) {
        farside_type_info_t info = {.size = sizeof info};
        MUST(call, farside_type_info(type, &info));
        fs_shmem_note_result(call, dest, count * info.bytes);
    }
    return 0;
}

/* The first PE gets the sum of nothing. */
static int scan_exclusively(const char *call, farside_team_t *team, void *dest, const void *source,
                            size_t count, const farside_type_t *type, size_t size)
{
    combine(call, team, dest, source, count, type, FARSIDE_OP_SUM, farside_team_exscan);
    if (farside_team_rank(team) == 0 && count > 0)
        memset(dest, 0, count * size);
    return 0;
}

static void reduce_on_set(const char *call, farside_team_t *team, void *dest, const void *source,
                          int count, const farside_type_t *type, farside_op_t op)
{
    if (count < 0)
        fs_shmem_fail(call, "the number of elements is %d", count);
    combine(call, team, dest, source, (size_t)count, type, op, farside_team_allreduce);
}

/* ---- The routines --------------------------------------------------------------------------- */

/* clang-format off */
#define TYPE_OF(value)                                                                             \
    _Generic(value,                                                                                \
        float: FARSIDE_FLOAT,                                                                      \
        double: FARSIDE_DOUBLE,                                                                    \
        long double: FARSIDE_LONG_DOUBLE,                                                          \
        float _Complex: FARSIDE_FLOAT_COMPLEX,                                                     \
        double _Complex: FARSIDE_DOUBLE_COMPLEX,                                                   \
        char: CHAR_MIN < 0 ? FARSIDE_INT8 : FARSIDE_UINT8,                                         \
        signed char: FARSIDE_INT8,  unsigned char: FARSIDE_UINT8,                                  \
        short: FARSIDE_INT16,       unsigned short: FARSIDE_UINT16,                                \
        int: FARSIDE_INT32,         unsigned int: FARSIDE_UINT32,                                  \
        long: FARSIDE_INT64,        unsigned long: FARSIDE_UINT64,                                 \
        long long: FARSIDE_INT64,   unsigned long long: FARSIDE_UINT64)
/* clang-format on */

_Static_assert(sizeof(long) == sizeof(int64_t), "TYPE_OF takes a long to have 64 bits");

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

#define ON_TEAM(T, name, function, ...)                                                            \
    DEFINE(int, name, (shmem_team_t team, T * dest, const T *source, size_t nelems),               \
           return function(ROUTINE_NAME, fs_shmem_team(ROUTINE_NAME, team)->team, dest, source,    \
                           nelems, TYPE_OF(*dest), __VA_ARGS__))

#define REDUCE(T, name, op) ON_TEAM(T, name##_reduce, combine, op, farside_team_allreduce)

#define TO_ALL(T, name, op)                                                                        \
    DEFINE(                                                                                        \
        void, name##_to_all,                                                                       \
        (T * dest, const T *source, int nreduce, FARSIDE_SHMEM_ACTIVE_SET, T *pWrk, long *pSync),  \
        (void)pWrk;                                                                                \
        reduce_on_set(ROUTINE_NAME,                                                                \
                      fs_shmem_set(ROUTINE_NAME, PE_start, logPE_stride, PE_size, pSync), dest,    \
                      source, nreduce, TYPE_OF(*dest), op))

/* `AS` is REDUCE or TO_ALL. */
#define SUMS(AS, T, N) AS(T, N##_sum, FARSIDE_OP_SUM) AS(T, N##_prod, FARSIDE_OP_PROD)
#define EXTREMES(AS, T, N) AS(T, N##_min, FARSIDE_OP_MIN) AS(T, N##_max, FARSIDE_OP_MAX)
#define BITWISE(AS, T, N)                                                                          \
    AS(T, N##_and, FARSIDE_OP_BAND) AS(T, N##_or, FARSIDE_OP_BOR) AS(T, N##_xor, FARSIDE_OP_BXOR)

#define SCANS(unused, T, N)                                                                        \
    ON_TEAM(T, N##_sum_inscan, combine, FARSIDE_OP_SUM, farside_team_scan)                         \
    ON_TEAM(T, N##_sum_exscan, scan_exclusively, sizeof(T))

/* NOLINTEND(bugprone-macro-parentheses) */

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, ALL, SUMS, REDUCE)
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, EXTREMES, REDUCE)
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_BITS, ALL, BITWISE, REDUCE)
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, ALL, SCANS, )
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, OLD, SUMS, TO_ALL)
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, OLD, EXTREMES, TO_ALL)
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_WAIT, OLD, BITWISE, TO_ALL)
