/* Compiler hints and small arithmetic that every layer uses. */
#ifndef FS_BASE_UTIL_H
#define FS_BASE_UTIL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#define FS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define FS_COLD __attribute__((cold, noinline))
#define FS_NOINLINE __attribute__((noinline))
/* Forced inlining is for speed alone, and makes a build with assertions slow to compile. */
#ifdef FS_CHECKED
#define FS_ALWAYS_INLINE
#else
#define FS_ALWAYS_INLINE __attribute__((always_inline))
#endif
#define FS_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
/* Marks a global as the library's own, so that reading it needs no indirection. */
#define FS_HIDDEN __attribute__((visibility("hidden")))

/* Read without a call. It takes static TLS, of which a late dlopen() has little: keep it small. */
#define FS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define FS_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define FS_CONTAINER_OF(pointer, type, member)                                                     \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define FS_CACHE_LINE 64
#define FS_KIB ((size_t)1 << 10)
#define FS_MIB ((size_t)1 << 20)

/*
 * Every 32-bit sequence number and counter starts here, just below its limit, so that each run
 * crosses the wrap at once and not after hours.
 */
#define FS_COUNTER_START (UINT32_MAX - 20)

/* Whether a wrapping counter has got to `goal`. The two must be less than 2^31 apart. */
static inline bool fs_reached(uint32_t counter, uint32_t goal)
{
    return counter - goal < UINT32_C(1) << 31;
}

static inline size_t fs_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t fs_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline bool fs_is_power_of_two(size_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

/* `alignment` is a power of two. */
static inline size_t fs_align_up(size_t value, size_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

/* The least n with 2^n >= value. */
static inline unsigned fs_log2_ceil(uint64_t value)
{
    return value <= 1 ? 0 : 64 - (unsigned)__builtin_clzll(value - 1);
}

/* `base + offset`, also where `base` is null and the offset is an absolute address. */
static inline void *fs_address(const void *base, int64_t offset)
{
    return (void *)((uintptr_t)base + (uintptr_t)offset);
}

static inline bool fs_overlap(const void *one, const void *other, size_t bytes)
{
    return (uintptr_t)one - (uintptr_t)other + bytes < 2 * bytes;
}

#define FS_LONG_COPY_BYTES 2048

/* memmove() of at least that many bytes. */
void fs_copy_long(void *to, const void *from, size_t bytes);

/*
 * memcpy() of at least a cache line, with stores that go past the caches where the CPU has those.
 * They are ordered before later stores, as any others are.
 */
void fs_copy_past_caches(void *to, const void *from, size_t bytes);

/* memmove(), with no call for a word. */
static inline void fs_copy(void *to, const void *from, size_t bytes)
{
    if (bytes == sizeof(uint64_t))
        memmove(to, from, sizeof(uint64_t));
    else if (bytes == sizeof(uint32_t))
        memmove(to, from, sizeof(uint32_t));
    else if (bytes < FS_LONG_COPY_BYTES)
        memmove(to, from, bytes);
    else
        fs_copy_long(to, from, bytes);
}

/* From this length on, a copy's two ends seldom fit one core's share of the last cache. */
#define FS_VAST_COPY_BYTES (12 * FS_MIB)

/* Whether rows of such a copy gain from fs_copy_vast_rows(). Those with gaps gain far more. */
static inline bool fs_rows_suit_vast_copy(size_t bytes, int64_t to_stride)
{
    return bytes >= (to_stride == 0 || to_stride == (int64_t)bytes ? FS_LONG_COPY_BYTES
                                                                   : FS_LONG_COPY_BYTES / 4);
}

/* memmove() of each of some such rows, which are at least a cache line long. */
void fs_copy_vast_rows(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                       size_t bytes, size_t rows);

/* fs_copy() of a part of `whole_bytes`, of which nothing is read until all have been copied. */
static inline void fs_copy_part(void *to, const void *from, size_t bytes, size_t whole_bytes)
{
    if (FS_UNLIKELY(whole_bytes >= FS_VAST_COPY_BYTES) && bytes >= FS_LONG_COPY_BYTES)
        fs_copy_vast_rows(to, 0, from, 0, bytes, 1);
    else
        fs_copy(to, from, bytes);
}

/* Folds `value` into a running hash. It is not proof against chosen inputs. */
static inline uint64_t fs_hash(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return hash ^ hash >> 29;
}

static inline uint64_t fs_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t fs_now_ns(void)
{
    return fs_clock_ns(CLOCK_MONOTONIC);
}

/* The same clock, several times quicker to read. It ticks every few milliseconds. */
static inline uint64_t fs_coarse_ns(void)
{
    return fs_clock_ns(CLOCK_MONOTONIC_COARSE);
}

static inline struct timespec fs_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / 1000000000),
                             .tv_nsec = (long)(ns % 1000000000)};
}

/* One turn of a spin loop. */
static inline void fs_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Asks for a cache line that is about to be written. Without a flag, gcc asks x86 only to read it.
 */
static inline void fs_prefetch_to_write(const void *address)
{
#if defined(__x86_64__)
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Orders earlier stores before later ones. x86 does so by itself, and memcpy() keeps to that. */
static inline void fs_store_fence(void)
{
#if defined(__x86_64__)
    atomic_signal_fence(memory_order_release);
#else
    atomic_thread_fence(memory_order_release);
#endif
}

/* Orders all earlier loads before all later loads and stores. */
static inline void fs_load_fence(void)
{
#if defined(__x86_64__)
    atomic_signal_fence(memory_order_acquire); /* The CPU keeps that order by itself. */
#else
    atomic_thread_fence(memory_order_acquire);
#endif
}

/* Orders all earlier loads and stores before all later ones. */
static inline void fs_full_fence(void)
{
#if defined(__x86_64__)
    /* A locked add below the stack pointer: cheaper than mfence, and off the return address. */
    __asm__ volatile("lock addl $0, -64(%%rsp)" ::: "memory", "cc");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

#endif
