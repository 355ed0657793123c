/*
 * Long copies. For these the C library uses the CPU's string instruction. On AMD's CPUs that is a
 * fifth slower than a loop of vectors while the data is in the caches, and three times slower if
 * the destination lies just after the source within a page.
 */
#include "base/util.h"

#if defined(__x86_64__)

/* Beyond this the data comes from memory, and the C library's streaming stores win. */
#define MOST_LOOP_BYTES (2 * FS_MIB)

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

void fs_copy_long(void *to, const void *from, size_t bytes)
{
    const bool overlap = (uintptr_t)to - (uintptr_t)from + bytes < 2 * bytes;
    if (overlap || bytes > MOST_LOOP_BYTES || !__builtin_cpu_is("amd") ||
        !__builtin_cpu_supports("avx2"))
        memmove(to, from, bytes);
    else if (__builtin_cpu_supports("avx512bw"))
        copy_by_avx512(to, from, bytes);
    else
        copy_by_avx2(to, from, bytes);
}

#else

void fs_copy_long(void *to, const void *from, size_t bytes)
{
    memmove(to, from, bytes);
}

#endif
