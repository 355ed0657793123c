/* Every atomic routine, the locks, and all of those among threads. */
#include <pthread.h>
#include <unistd.h>

#include "harness.h"

#define CTX SHMEM_CTX_DEFAULT

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

/* Each function makes a chain of updates to the middle one of three words on the next PE. */
#define ARITHMETIC(unused, T, N)                                                                   \
    static void add##N(T *word)                                                                    \
    {                                                                                              \
        T old[5];                                                                                  \
        shmem##N##_atomic_add(word, (T)-2, job.next);                                              \
        shmem_fence();                                                                             \
        CHECK(shmem_ctx##N##_atomic_fetch_inc(CTX, word, job.next) == (T)-2);                      \
        shmem##N##_atomic_inc(word, job.next);                                                     \
        shmem_fence();                                                                             \
        CHECK(shmem##N##_atomic_fetch_add(word, 10, job.next) == 0);                               \
        CHECK(shmem##N##_atomic_compare_swap(word, 9, 1, job.next) == 10);                         \
        CHECK(shmem_ctx##N##_atomic_compare_swap(CTX, word, 10, 20, job.next) == 10);              \
        memset(old, 1, sizeof old);                                                                \
        shmem##N##_atomic_fetch_inc_nbi(&old[0], word, job.next);                                  \
        shmem_fence();                                                                             \
        shmem##N##_atomic_compare_swap_nbi(&old[2], word, 21, 30, job.next);                       \
        shmem_fence();                                                                             \
        shmem_ctx##N##_atomic_fetch_add_nbi(CTX, &old[1], word, 12, job.next);                     \
        shmem_quiet();                                                                             \
        CHECK(old[0] == 20 && old[2] == 21 && old[1] == 30 && old[3] == old[4]);                   \
    }

#define COPYING(unused, T, N)                                                                      \
    static void copy##N(T *word)                                                                   \
    {                                                                                              \
        T old[2];                                                                                  \
        shmem##N##_atomic_set(word, (T)-7, job.next);                                              \
        shmem_fence();                                                                             \
        CHECK(shmem##N##_atomic_fetch(word, job.next) == (T)-7);                                   \
        CHECK(shmem_ctx##N##_atomic_swap(CTX, word, (T)8.5, job.next) == (T)-7);                   \
        shmem##N##_atomic_fetch_nbi(&old[0], word, job.next);                                      \
        shmem_quiet();                                                                             \
        shmem##N##_atomic_swap_nbi(&old[1], word, 42, job.next);                                   \
        shmem_quiet();                                                                             \
        CHECK(old[0] == (T)8.5 && old[1] == (T)8.5);                                               \
    }

#define BITWISE(unused, T, N)                                                                      \
    static void mask##N(T *word)                                                                   \
    {                                                                                              \
        T old[3];                                                                                  \
        CHECK(shmem##N##_atomic_fetch_or(word, (T)-4, job.next) == 0);                             \
        CHECK(shmem_ctx##N##_atomic_fetch_xor(CTX, word, 5, job.next) == (T)-4);                   \
        CHECK(shmem##N##_atomic_fetch_and(word, 0xf3, job.next) == (T)-7);                         \
        shmem##N##_atomic_or(word, 0x103, job.next);                                               \
        shmem_fence();                                                                             \
        shmem##N##_atomic_and(word, 0x13e, job.next);                                              \
        shmem_fence();                                                                             \
        shmem##N##_atomic_xor(word, 0x114, job.next);                                              \
        shmem_fence();                                                                             \
        shmem##N##_atomic_fetch_or_nbi(&old[0], word, 3, job.next);                                \
        shmem_fence();                                                                             \
        shmem##N##_atomic_fetch_and_nbi(&old[1], word, 0x2e, job.next);                            \
        shmem_fence();                                                                             \
        shmem##N##_atomic_fetch_xor_nbi(&old[2], word, 0xc, job.next);                             \
        shmem_quiet();                                                                             \
        CHECK(old[0] == 0x26 && old[1] == 0x27 && old[2] == 0x26);                                 \
    }

#define OLD(unused, T, N)                                                                          \
    static void old##N(T *word)                                                                    \
    {                                                                                              \
        shmem##N##_set(word, 3, job.next);                                                         \
        shmem_fence();                                                                             \
        shmem##N##_inc(word, job.next);                                                            \
        shmem##N##_add(word, 5, job.next);                                                         \
        shmem_fence();                                                                             \
        CHECK(shmem##N##_finc(word, job.next) == 9 && shmem##N##_fadd(word, 2, job.next) == 10);   \
        CHECK(shmem##N##_cswap(word, 12, 1, job.next) == 12 &&                                     \
              shmem##N##_fetch(word, job.next) == 1);                                              \
        CHECK(shmem##N##_swap(word, 42, job.next) == 1);                                           \
    }

/* Every chain ends at 42. */
#define RUN(function, T, N)                                                                        \
    job.routine = #function #N;                                                                    \
    reset(memory, KIB);                                                                            \
    function##N((T *)memory + 1);                                                                  \
    check_chain(memory, &(T){42}, sizeof(T));

/* NOLINTEND(bugprone-macro-parentheses) */

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_AMO, ALL, ARITHMETIC, )
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_EXT, ALL, COPYING, )
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_MASK, ALL, BITWISE, )
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_AMO, ALL, OLD, )

static void check_chain(const char *words, const void *expected, size_t size)
{
    shmem_barrier_all();
    CHECK(is_zero(words, size) && is_zero(words + 2 * size, size));
    CHECK(memcmp(words + size, expected, size) == 0);
}

CASE(every_atomic_changes_and_fetches_its_own_word)
{
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_AMO, ALL, RUN, add)
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_EXT, ALL, RUN, copy)
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_MASK, ALL, RUN, mask)
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_AMO, ALL, RUN, old)
}

/* ---- Contention ----------------------------------------------------------------------------- */

#define THREADS 3

struct counters {
    long sum, guarded, lock;
    int narrow, finished;
    unsigned long bits;
    long work[THREADS][SHMEM_SYNC_SIZE];
    int totals[THREADS];
};

/* Each goes on until all have made their rounds, so that the quick routes overlap the slow ones. */
static long count_together(struct counters *counters, shmem_ctx_t ctx, int workers, int bit)
{
    long added = 0;
    for (int round = 0; shmem_atomic_fetch(ctx, &counters->finished, 0) < workers; round++) {
        for (int i = 0; i < 200; i++, added++) {
            shmem_atomic_inc(ctx, &counters->sum, 0);
            shmem_atomic_inc(ctx, &counters->narrow, 0);
        }
        const long seen = shmem_atomic_fetch(ctx, &counters->sum, 0);
        if (shmem_atomic_compare_swap(ctx, &counters->sum, seen, seen + 1, 0) == seen) {
            shmem_atomic_inc(ctx, &counters->narrow, 0);
            added++;
        }
        CHECK((shmem_atomic_fetch_xor(ctx, &counters->bits, 1UL << bit, 0) >> bit & 1) ==
              (unsigned)round % 2);
        if (round == 40)
            shmem_atomic_inc(ctx, &counters->finished, 0);
    }
    shmem_ctx_quiet(ctx);
    return added;
}

static void check_counts(const struct counters *counters, long added)
{
    static long total;
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &total, &added, 1);
    CHECK(job.pe != 0 || (counters->sum == total && counters->narrow == (int)total));
}

CASE(no_update_is_lost_among_all_pes)
{
    check_counts(memory, count_together(memory, CTX, job.pes, job.pe));
}

static void count_under_lock(struct counters *counters, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        if (round % 3 != 0 || shmem_test_lock(&counters->lock) != 0)
            shmem_set_lock(&counters->lock);
        shmem_long_p(&counters->guarded, shmem_long_g(&counters->guarded, 0) + 1, 0);
        shmem_clear_lock(&counters->lock);
    }
}

CASE(a_lock_excludes_and_completes_its_holders_puts)
{
    struct counters *counters = memory;
    count_under_lock(counters, 300);
    shmem_barrier_all();
    CHECK(counters->guarded == (job.pe == 0 ? 300L * job.pes : 0) && counters->lock == 0);
}

/* A PE asks only once the one before it is in the queue, which changes the variable of another. */
CASE(a_lock_is_granted_in_the_order_of_asking)
{
    long *lock = (long *)memory + roll(64), *tickets = job.other;
    if (job.pe == 0)
        CHECK(shmem_test_lock(lock) == 0);
    shmem_barrier_all();
    CHECK(job.pe == 0 || shmem_test_lock(lock) == 1);
    shmem_barrier_all();

    const int watched = job.pe > 0 ? job.pe - 2 : job.pes - 2;
    const long has_next = 0x3fffffffL << 32;
    while (watched >= 0 && !(shmem_long_g(lock, watched) & has_next))
        usleep(100);
    if (job.pe != 0)
        shmem_set_lock(lock);
    CHECK(shmem_long_atomic_fetch_inc(tickets, 0) == job.pe);
    shmem_clear_lock(lock);
}

struct worker {
    pthread_t thread;
    struct counters *counters;
    int index;
    long added;
};

static void *work(void *arg)
{
    struct worker *worker = arg;
    struct counters *counters = worker->counters;
    shmem_ctx_t ctx = CTX;
    if (worker->index == 0)
        CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
    worker->added =
        count_together(counters, ctx, THREADS * job.pes, job.pe * THREADS + worker->index);
    count_under_lock(counters, 30);

    int *total = &counters->totals[worker->index];
    for (int round = 0; round < 10; round++) {
        *total = worker->index + round;
        shmem_int_sum_to_all(total, total, 1, 0, 0, job.pes, NULL, counters->work[worker->index]);
        CHECK(*total == (worker->index + round) * job.pes);
    }
    if (worker->index == 0)
        shmem_ctx_destroy(ctx);
    return NULL;
}

CASE(threads_share_contexts_locks_and_active_sets)
{
    struct worker workers[THREADS];
    long added = 0;
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.counters = memory, .index = i};
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        added += workers[i].added;
    }
    check_counts(memory, added);
    CHECK(job.pe != 0 || workers[0].counters->guarded == 30L * THREADS * job.pes);
}
