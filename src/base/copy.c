/*
 * Long copies. For these the C library uses the CPU's string instruction. On AMD's CPUs that is a
 * fifth slower than a loop of vectors while the data is in the caches, and three times slower if
 * the destination lies just after the source within a page.
 */
#include "base/util.h"

#if defined(__x86_64__)

#include <emmintrin.h>

#include "base/settings.h"

/* Beyond this the data comes from the last cache or from memory, where the loop gains nothing. */
#define MOST_LOOP_BYTES (2 * FS_MIB)

/* The CPU's own prefetch stops at the end of each page. */
#define PREFETCH_BYTES 1024

/* The first and last vectors overlap the others, which are then aligned at the destination. */
#define LOOP(name, width, features)                                                                \
    __attribute__((target(features))) static void name(char *to, const char *from, size_t bytes)   \
    {                                                                                              \
        typedef char vector __attribute__((vector_size(width), aligned(1), may_alias));            \
        *(vector *)to = *(const vector *)from;                                                     \
        size_t done = (width) - (uintptr_t)to % (width);                                           \
        for (; done + 4 * sizeof(vector) <= bytes; done += 4 * sizeof(vector)) {                   \
            const vector *in = (const vector *)(from + done);                                      \
            vector *out = (vector *)(to + done);                                                   \
            const vector a = in[0], b = in[1], c = in[2], d = in[3];                               \
            out[0] = a, out[1] = b, out[2] = c, out[3] = d;                                        \
        }                                                                                          \
        const vector *in = (const vector *)(from + bytes) - 4;                                     \
        vector *out = (vector *)(to + bytes) - 4;                                                  \
        out[0] = in[0], out[1] = in[1], out[2] = in[2], out[3] = in[3];                            \
    }

LOOP(copy_by_avx2, 32, "avx2")
LOOP(copy_by_avx512, 64, "avx512f,avx512bw")

/* The race checker's sanitizer sees only the C library's copies. */
static inline bool are_copies_watched(void)
{
    return fs_settings.check != FS_CHECK_OFF;
}

static inline bool is_left_to_library(const void *to, const void *from, size_t bytes)
{
    return fs_overlap(to, from, bytes) || !__builtin_cpu_is("amd") || are_copies_watched();
}

void fs_copy_long(void *to, const void *from, size_t bytes)
{
    if (bytes >= FS_VAST_COPY_BYTES)
        fs_copy_vast_rows(to, 0, from, 0, bytes, 1);
    else if (is_left_to_library(to, from, bytes) || bytes > MOST_LOOP_BYTES ||
             !__builtin_cpu_supports("avx2"))
        memmove(to, from, bytes);
    else if (__builtin_cpu_supports("avx512bw"))
        copy_by_avx512(to, from, bytes);
    else
        copy_by_avx2(to, from, bytes);
}

/* It leaves its stores unordered. */
static inline void stream(void *to, const void *from, size_t bytes)
{
    const size_t head = -(uintptr_t)to % FS_CACHE_LINE;
    const size_t vectors = (bytes - head) / FS_CACHE_LINE * (FS_CACHE_LINE / sizeof(__m128i));
    __m128i *out = fs_address(to, (int64_t)head);
    const __m128i *in = fs_address(from, (int64_t)head);
    memcpy(to, from, head);
    for (size_t line = 0; line < vectors; line += 4) {
        __builtin_prefetch(fs_address(&in[line], PREFETCH_BYTES));
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            _mm_stream_si128(&out[line + i], _mm_loadu_si128(&in[line + i]));
    }
    memcpy((char *)&out[vectors], (const char *)&in[vectors], (bytes - head) % FS_CACHE_LINE);
}

void fs_copy_past_caches(void *to, const void *from, size_t bytes)
{
    if (FS_UNLIKELY(are_copies_watched()))
        memcpy(to, from, bytes);
    else
        stream(to, from, bytes);
    _mm_sfence();
}

/* Stores that go past the caches don't read their lines first. */
void fs_copy_vast_rows(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                       size_t bytes, size_t rows)
{
    for (; rows > 0; rows--, to = fs_address(to, to_stride), from = fs_address(from, from_stride)) {
        if (is_left_to_library(to, from, bytes))
            memmove(to, from, bytes);
        else
            stream(to, from, bytes);
    }
    _mm_sfence();
}

#else

void fs_copy_vast_rows(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                       size_t bytes, size_t rows)
{
    for (; rows > 0; rows--, to = fs_address(to, to_stride), from = fs_address(from, from_stride))
        memmove(to, from, bytes);
}

void fs_copy_past_caches(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void fs_copy_long(void *to, const void *from, size_t bytes)
{
    memmove(to, from, bytes);
}

#endif
