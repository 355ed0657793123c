/*
 * What bench/grid/pgas times. main.c has the cases and checks their results, and farside.c and
 * mpi.c each do the work, in the plain way of their library.
 */
#ifndef PGAS_H
#define PGAS_H

#include <stddef.h>
#include <stdint.h>

/* Each rank has so many words of a table, which is spread over the ranks in a cycle. */
#define TABLE_WORDS ((size_t)1 << 16)

/* A rank starts so many operations or calls, and then completes them. */
#define BATCH 4096

enum collective {
    BARRIER,
    BROADCAST,
    ALLGATHER,
    ALLTOALL,
    ALLREDUCE,
    REDUCE,
    SCAN,
    COLLECTIVES
};

struct job {
    int rank, ranks;
    int64_t *table; /* This rank's words. */
};

/* Any failure ends the process. */
void start(struct job *job);
void stop(void);

/* A barrier that orders each rank's loads and stores of the table, too. */
void meet(void);

/* Each of these is collective, and works on BATCH words of the table, given by their indices. */
void add_ones(const size_t *indices);
void fetch_words(const size_t *indices, int64_t *words);
void call_for_words(const size_t *indices,
                    int64_t *words); /* A function on the owner reads each. */

/* On `count` words for each rank. The root is rank 0, and the op is a sum. */
void run_collective(enum collective collective, int64_t *source, size_t count, int64_t *result);

#endif
