/*
 * The type-generic routines choose by the type of their data. The test of an install
 * compiles this as C++ too, where they are overloads.
 */
#include "harness.h"

#define CTX SHMEM_CTX_DEFAULT
#define WORLD SHMEM_TEAM_WORLD

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

/* A routine for a type of another size would fill the wrong elements. */
#define TRANSFER(T)                                                                                \
    do {                                                                                           \
        T *row = (T *)memory, back[6] = {0};                                                       \
        const T sent[] = {1, 2, 3};                                                                \
        reset(memory, KIB);                                                                        \
        shmem_put(row, sent, 2, job.next);                                                         \
        shmem_p(CTX, &row[2], (T)-4, job.next);                                                    \
        shmem_iput(CTX, &row[3], sent, 2, 2, 2, job.next);                                         \
        shmem_quiet();                                                                             \
        shmem_ibget(back, row, 3, 3, 3, 2, job.next);                                              \
        CHECK(back[1] == 2 && back[2] == (T)-4 && back[4] == 0 && back[5] == 3);                   \
        CHECK(shmem_g((const T *)&row[1], job.next) == 2);                                         \
        shmem_sync(WORLD);                                                                         \
        shmem_sum_inscan(WORLD, &row[8], row, 2);                                                  \
        shmem_min_reduce(WORLD, &row[10], &row[2], 1);                                             \
        CHECK(row[9] == (T)(2 * job.pe + 2) && row[10] == (T)-4 && row[11] == 0);                  \
    } while (0)

#define UPDATE(T)                                                                                  \
    do {                                                                                           \
        T *word = (T *)memory, old = 1;                                                            \
        reset(memory, KIB);                                                                        \
        shmem_atomic_fetch_add_nbi(CTX, &old, word, (T)-1, job.next);                              \
        shmem_wait_until(word, SHMEM_CMP_EQ, (T)-1);                                               \
        shmem_barrier_all();                                                                       \
        CHECK(old == 0 && shmem_test_any(word, 2, NULL, SHMEM_CMP_EQ, 0) == 1);                    \
        CHECK(shmem_fetch(word, job.next) == (T)-1);                                               \
    } while (0)

/* NOLINTEND(bugprone-macro-parentheses) */

CASE(generic_transfers_and_collectives_take_their_type)
{
    TRANSFER(char);
    TRANSFER(unsigned short);
    TRANSFER(int64_t);
    TRANSFER(float);
    TRANSFER(long double);
}

CASE(generic_atomics_and_waits_take_their_type)
{
    UPDATE(int);
    UPDATE(size_t);
    UPDATE(long long);
}
