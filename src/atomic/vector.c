/*
 * The loops that take a vector at a time, in each width. They are written with the compilers'
 * vector types, so they need no help from an optimiser. Each lane does one arithmetic operation,
 * which leaves nothing to fuse: the bits are those of the scalar loop.
 */
#include "atomic/loops.h"

#include <string.h>

/* C has no choice between vectors' lanes, but compilers turn this into one instruction. */
#define PICK(first, second, wins)                                                                  \
    __extension__({                                                                                \
        vector kept = (first), other = (second);                                                   \
        for (size_t lane = 0; lane < sizeof kept / sizeof kept[0]; lane++)                         \
            kept[lane] = other[lane] wins kept[lane] ? other[lane] : kept[lane];                   \
        kept;                                                                                      \
    })

#define FS_WRAPPING_PROD FS_PROD
#define FS_MIN(a, b) PICK(a, b, <)
#define FS_MAX(a, b) PICK(a, b, >)

/* Combines the next `width` bytes of the row in hand. */
#define STEP(OP, type, width)                                                                      \
    do {                                                                                           \
        typedef type vector __attribute__((vector_size(width)));                                   \
        vector a;                                                                                  \
        vector b;                                                                                  \
        memcpy(&a, target + done, sizeof a);                                                       \
        memcpy(&b, operand + done, sizeof b);                                                      \
        a = (vector)FS_##OP(a, b);                                                                 \
        memcpy(target + done, &a, sizeof a);                                                       \
        done += sizeof a;                                                                          \
    } while (0)

/* Combines the row in hand up to `end`, which is less than a wide vector away. */
#define CREEP(OP, type, end)                                                                       \
    do {                                                                                           \
        while (done + baseline_BYTES <= (end))                                                     \
            STEP(OP, type, baseline_BYTES);                                                        \
        while (done + sizeof(type) <= (end))                                                       \
            STEP(OP, type, sizeof(type));                                                          \
    } while (0)

/* Runs the statement that follows for each row, which has `done` bytes behind it. */
#define EACH_ROW for (size_t done = 0; rows > 0; FS_NEXT_ROW, done = 0)

/* Combines the rest of the row in hand, a vector at a time. */
#define FINISH(kind, OP, type)                                                                     \
    do {                                                                                           \
        while (bytes - done >= kind##_BYTES)                                                       \
            STEP(OP, type, kind##_BYTES);                                                          \
        if (done != bytes)                                                                         \
            CREEP(OP, type, bytes);                                                                \
    } while (0)

/*
 * It ends each row before the next, since rows a power of two apart evict each other. Long rows
 * have a function to themselves, so that short ones need few registers. It first aligns the target,
 * since a store across two cache lines costs as much as two.
 */
#define LOOP(kind, OP, type)                                                                       \
    kind##_TARGET FS_NOINLINE static void kind##_long_##OP##_##type(                               \
        char *target, int64_t target_stride, const char *operand, int64_t operand_stride,          \
        size_t bytes, size_t rows)                                                                 \
    {                                                                                              \
        EACH_ROW {                                                                                 \
            if (FS_UNLIKELY((uintptr_t)target % kind##_BYTES != 0))                                \
                CREEP(OP, type, -(uintptr_t)target % kind##_BYTES);                                \
            while (bytes - done >= 4 * (size_t)kind##_BYTES) {                                     \
                STEP(OP, type, kind##_BYTES);                                                      \
                STEP(OP, type, kind##_BYTES);                                                      \
                STEP(OP, type, kind##_BYTES);                                                      \
                STEP(OP, type, kind##_BYTES);                                                      \
            }                                                                                      \
            FINISH(kind, OP, type);                                                                \
        }                                                                                          \
    }                                                                                              \
    kind##_TARGET static void kind##_##OP##_##type(char *target, int64_t target_stride,            \
                                                   const char *operand, int64_t operand_stride,    \
                                                   size_t bytes, size_t rows)                      \
    {                                                                                              \
        if (bytes >= 8 * (size_t)kind##_BYTES) {                                                   \
            kind##_long_##OP##_##type(target, target_stride, operand, operand_stride, bytes,       \
                                      rows);                                                       \
        } else if (bytes == baseline_BYTES) {                                                      \
            EACH_ROW                                                                               \
                STEP(OP, type, baseline_BYTES);                                                    \
        } else {                                                                                   \
            EACH_ROW                                                                               \
                FINISH(kind, OP, type);                                                            \
        }                                                                                          \
    }

#define baseline_BYTES 16
#define baseline_TARGET
FS_COMMON_LOOPS(LOOP, baseline)
static fs_loop_table baseline_loops = {FS_COMMON_ENTRIES(baseline)};

#if defined(__x86_64__)

#define avx2_BYTES 32
#define avx2_TARGET __attribute__((target("avx2")))
FS_COMMON_LOOPS(LOOP, avx2)
static fs_loop_table avx2_loops = {FS_COMMON_ENTRIES(avx2)};

#define avx512_BYTES 64
#define avx512_TARGET __attribute__((target("avx512f,avx512bw,avx512dq")))
FS_COMMON_LOOPS(LOOP, avx512)
static fs_loop_table avx512_loops = {FS_COMMON_ENTRIES(avx512)};

fs_loop_table *const fs_loops[FS_SIMDS] = {
    [FS_SIMD_NONE] = &fs_scalar_loops,
    [FS_SIMD_128] = &baseline_loops,
    [FS_SIMD_256] = &avx2_loops,
    [FS_SIMD_512] = &avx512_loops,
};

#else

fs_loop_table *const fs_loops[FS_SIMDS] = {
    [FS_SIMD_NONE] = &fs_scalar_loops,
    [FS_SIMD_128] = &baseline_loops,
};

#endif
