/*
 * Long copies. The CPU's string instruction is up to twice as quick as a loop of vectors, or three
 * times as slow. That depends on the CPU, on the length, and on whose caches hold the two ends. So
 * each thread races the two while it copies. In a vast copy, the loop's stores go past the caches.
 */
#include "base/util.h"

#if defined(__x86_64__)

#include <emmintrin.h>

#include "base/race.h"
#include "base/settings.h"

/* A turn of a race is a stint of copies, so that short ones pay little for it. */
#define UNTIMED_STINT_BYTES (256 * FS_KIB)
#define TIMED_STINT_BYTES (32 * FS_KIB)

/* A vast copy goes in pieces, so that its race is decided early in the first one. */
#define VAST_PIECE_BYTES FS_MIB

/* ---- The ways ------------------------------------------------------------------------------- */

/* The CPU's own prefetch stops at the end of each page. */
#define PREFETCH_BYTES 1024

/* At first sight, the CPU takes addresses that are a multiple of this apart for the same. */
#define ALIASING_BYTES 4096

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

static inline void copy_by_loop(char *to, const char *from, size_t bytes)
{
    if (__builtin_cpu_supports("avx512bw"))
        copy_by_avx512(to, from, bytes);
    else if (__builtin_cpu_supports("avx2"))
        copy_by_avx2(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

/*
 * The C library uses this instruction only for some lengths. It is quickest to whole lines. On
 * AMD's CPUs it is over ten times slower if the destination lies just after the source within a
 * page, as a block from malloc() does after a window. Even a trial of that would cost too much.
 */
static inline void copy_by_string(char *to, const char *from, size_t bytes)
{
    if (((uintptr_t)to - (uintptr_t)from - 1) % ALIASING_BYTES < FS_CACHE_LINE - 1 &&
        __builtin_cpu_is("amd")) {
        copy_by_loop(to, from, bytes);
        return;
    }
    const size_t head = -(uintptr_t)to % FS_CACHE_LINE;
    char *aligned = to + head;
    const char *rest = from + head;
    bytes -= head;
    __asm__ volatile("rep movsb" : "+D"(aligned), "+S"(rest), "+c"(bytes) : : "memory");
    memcpy(to, from, FS_CACHE_LINE);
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

/* Sanitizers see only the C library's copies, and the race checker has one. */
static inline bool are_copies_watched(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return true;
#else
    return fs_settings.check != FS_CHECK_OFF;
#endif
}

void fs_copy_past_caches(void *to, const void *from, size_t bytes)
{
    if (FS_UNLIKELY(are_copies_watched()))
        memcpy(to, from, bytes);
    else
        stream(to, from, bytes);
    _mm_sfence();
}

/* ---- Choosing ------------------------------------------------------------------------------- */

enum way {
    BY_STRING,
    BY_LOOP
};

struct stint {
    struct fs_race race;
    uint32_t left; /* The bytes that an untimed stint may still copy. */
    uint32_t timed_bytes, timed_ns;
    uint8_t way;
    bool is_timed;
};

/* A vast copy has a second race for short rows and short pieces. */
static FS_THREAD_LOCAL struct stint stints[5], vast_stints[2];

static inline bool has_room(struct stint *stint, size_t bytes)
{
    if (bytes > stint->left)
        return false;
    stint->left -= (uint32_t)bytes;
    return true;
}

/* Settles the way of a copy for which there was no room. It gives the time, if that is wanted. */
static uint64_t begin_copy(struct stint *stint, size_t bytes)
{
    if (!stint->is_timed) {
        stint->way = (uint8_t)fs_race_choose(&stint->race, &stint->is_timed);
        stint->left = stint->is_timed ? 0 : (uint32_t)(fs_max(UNTIMED_STINT_BYTES, bytes) - bytes);
    }
    if (!stint->is_timed)
        return 0;
    fs_full_fence();
    return fs_now_ns();
}

/* A timed stint has at least two copies, since callers often make two kinds in turn. */
static void end_copy(struct stint *stint, size_t bytes, uint64_t start)
{
    if (!stint->is_timed)
        return;
    fs_full_fence();
    const bool is_first = stint->timed_bytes == 0;
    stint->timed_ns += (uint32_t)fs_min(fs_now_ns() - start, UINT32_MAX / 64);
    stint->timed_bytes += (uint32_t)bytes;
    if (is_first || stint->timed_bytes < TIMED_STINT_BYTES)
        return;
    fs_race_report(&stint->race, stint->way, stint->timed_bytes, stint->timed_ns);
    stint->timed_bytes = stint->timed_ns = 0;
    stint->is_timed = false;
}

static inline void copy_in_stint(const struct stint *stint, char *to, const char *from,
                                 size_t bytes)
{
    if (stint->way == BY_STRING)
        copy_by_string(to, from, bytes);
    else
        copy_by_loop(to, from, bytes);
}

static FS_NOINLINE void copy_in_new_turn(struct stint *stint, char *to, const char *from,
                                         size_t bytes)
{
    const uint64_t start = begin_copy(stint, bytes);
    copy_in_stint(stint, to, from, bytes);
    end_copy(stint, bytes, start);
}

void fs_copy_long(void *to, const void *from, size_t bytes)
{
    struct stint *stint = &stints[fs_race_class(bytes, FS_LONG_COPY_BYTES, FS_COUNT_OF(stints))];
    if (FS_UNLIKELY(fs_overlap(to, from, bytes) || are_copies_watched()))
        memmove(to, from, bytes);
    else if (FS_LIKELY(has_room(stint, bytes)))
        copy_in_stint(stint, to, from, bytes);
    else if (bytes < FS_VAST_COPY_BYTES)
        copy_in_new_turn(stint, to, from, bytes);
    else
        fs_copy_vast_rows(to, 0, from, 0, bytes, 1);
}

/* The rows have at most twice VAST_PIECE_BYTES in all. */
static void copy_vast_piece(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                            size_t bytes, size_t rows)
{
    struct stint *stint =
        &vast_stints[bytes * rows < TIMED_STINT_BYTES || bytes < FS_LONG_COPY_BYTES];
    const size_t all = bytes * rows;
    const uint64_t start = has_room(stint, all) ? 0 : begin_copy(stint, all);
    for (; rows > 0; rows--, to = fs_address(to, to_stride), from = fs_address(from, from_stride)) {
        if (FS_UNLIKELY(fs_overlap(to, from, bytes) || are_copies_watched()))
            memmove(to, from, bytes);
        else if (stint->way == BY_STRING)
            copy_by_string(to, from, bytes);
        else
            stream(to, from, bytes);
    }
    _mm_sfence();
    end_copy(stint, all, start);
}

static void copy_vast_row(char *to, const char *from, size_t bytes)
{
    if (fs_overlap(to, from, bytes)) {
        memmove(to, from, bytes);
        return;
    }
    for (size_t done = 0, piece; done < bytes; done += piece) {
        piece = bytes - done < 2 * VAST_PIECE_BYTES ? bytes - done : VAST_PIECE_BYTES;
        copy_vast_piece(to + done, 0, from + done, 0, piece, 1);
    }
}

void fs_copy_vast_rows(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                       size_t bytes, size_t rows)
{
    const size_t group = fs_max(VAST_PIECE_BYTES / bytes, 1);
    for (size_t row = 0; row < rows; row += group) {
        char *first_to = fs_address(to, to_stride * (int64_t)row);
        const char *first_from = fs_address(from, from_stride * (int64_t)row);
        if (group == 1)
            copy_vast_row(first_to, first_from, bytes);
        else
            copy_vast_piece(first_to, to_stride, first_from, from_stride, bytes,
                            fs_min(group, rows - row));
    }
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
