/*
 * The raw limits on one node: plain loops, left to the compiler at its best. Each iteration ends
 * with a full fence, as a flush must, which also keeps the compiler from merging iterations.
 */
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "bench.h"

#define SPINS_PER_YIELD 4096
#define LINE_WORDS 16 /* Two cache lines, since CPUs fetch them in pairs. */

static inline void full_fence(void)
{
#if defined(__x86_64__)
    /* The cheapest form. Compilers use mfence, or a word that the loop needs too. */
    __asm__ volatile("lock addl $0, -64(%%rsp)" ::: "memory", "cc");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

void spin(unsigned turn)
{
    if (turn % SPINS_PER_YIELD == SPINS_PER_YIELD - 1)
        sched_yield();
}

static void store(struct trial *trial)
{
    uint64_t *target = (uint64_t *)trial->raw;
    for (uint64_t i = trial->iterations; i > 0; i--) {
        *target = i;
        full_fence();
    }
}

static void scatter(struct trial *trial)
{
    double *restrict target = (double *)trial->raw;
    const double *restrict source = (const double *)trial->buffer;
    size_t stride = trial->shape.stride / WORD;
    bool sums = trial->of->effect == SUMS;
    for (uint64_t i = trial->iterations; i > 0; i--) {
        for (size_t visit = 0; visit < SCATTERED_ROWS; visit++) {
            size_t row = scattered_row(visit);
            target[row * stride] = sums ? target[row * stride] + source[row] : source[row];
        }
        full_fence();
    }
}

static void copy(struct trial *trial)
{
    bool reads = trial->of->effect == READS;
    char *to = reads ? trial->buffer : trial->raw;
    const char *from = reads ? trial->raw : trial->buffer;
    for (uint64_t i = trial->iterations; i > 0; i--) {
        memcpy(to, from, trial->shape.bytes);
        full_fence();
    }
}

static void copy_strided(struct trial *trial)
{
    double *restrict target = (double *)trial->raw;
    const double *restrict source = (const double *)trial->buffer;
    size_t stride = trial->shape.stride / WORD;
    size_t rows = trial->shape.rows;
    for (uint64_t i = trial->iterations; i > 0; i--) {
        for (size_t row = 0; row < rows; row++)
            target[row * stride] = source[row];
        full_fence();
    }
}

static inline __attribute__((always_inline)) void sum_rows(const struct trial *trial)
{
    size_t length = trial->shape.bytes / WORD;
    for (uint64_t i = trial->iterations; i > 0; i--) {
        for (size_t row = 0; row < trial->shape.rows; row++) {
            double *restrict target = (double *)(trial->raw + row * trial->shape.stride);
            const double *restrict source = (const double *)trial->buffer + row * length;
            for (size_t column = 0; column < length; column++)
                target[column] += source[column];
        }
        full_fence();
    }
}

#if defined(__x86_64__)
__attribute__((target("avx512f"))) static void sum_avx512(const struct trial *trial)
{
    sum_rows(trial);
}

__attribute__((target("avx2"))) static void sum_avx2(const struct trial *trial)
{
    sum_rows(trial);
}
#endif

static void sum(struct trial *trial)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        (__builtin_cpu_supports("avx512f") ? sum_avx512 : sum_avx2)(trial);
        return;
    }
#endif
    sum_rows(trial);
}

/* The shared memory has a line for each rank's flag, and then one for this word. */
static void add_contended(struct trial *trial)
{
    _Atomic uint64_t *words = trial->session->shared;
    for (uint64_t i = trial->iterations; i > 0; i--)
        atomic_fetch_add(&words[(size_t)2 * LINE_WORDS], 1);
}

/* The least that a barrier of two can do: raise one's own flag, and wait for the other's. */
static void exchange_flags(struct trial *trial)
{
    _Atomic uint64_t *words = trial->session->shared;
    _Atomic uint64_t *mine = &words[(size_t)trial->session->rank * LINE_WORDS];
    _Atomic uint64_t *theirs = &words[(size_t)(1 - trial->session->rank) * LINE_WORDS];
    uint64_t flag = atomic_load(mine);
    for (uint64_t i = trial->iterations; i > 0; i--) {
        atomic_store_explicit(mine, ++flag, memory_order_release);
        for (unsigned turn = 0; atomic_load_explicit(theirs, memory_order_acquire) < flag; turn++)
            spin(turn);
    }
}

/* The flags are equal before and after, as above, but each rank raises its own only in its turn. */
static void ping_pong(struct trial *trial)
{
    _Atomic uint64_t *words = trial->session->shared;
    const uint64_t rank = (uint64_t)trial->session->rank;
    _Atomic uint64_t *mine = &words[rank * LINE_WORDS];
    _Atomic uint64_t *theirs = &words[(1 - rank) * LINE_WORDS];
    uint64_t flag = atomic_load(mine);
    for (uint64_t i = trial->iterations; i > 0; i--) {
        for (unsigned turn = 0; atomic_load_explicit(theirs, memory_order_acquire) < flag + rank;
             turn++)
            spin(turn);
        atomic_store_explicit(mine, ++flag, memory_order_release);
    }
}

const struct limit limit_store = {"store + fence", store, false};
const struct limit limit_scatter = {"scatter loop", scatter, false};
const struct limit limit_memcpy = {"memcpy", copy, false};
const struct limit limit_strided = {"strided loop", copy_strided, false};
const struct limit limit_sum = {"vectorised sum", sum, false};
const struct limit limit_contended_add = {"contended add", add_contended, true};
const struct limit limit_flags = {"flag exchange", exchange_flags, true};
const struct limit limit_ping_pong = {"flag ping-pong", ping_pong, true};
