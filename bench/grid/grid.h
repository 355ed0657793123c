/* One cell of the grid, in plain MPI, for any implementation. Rank 0 is the origin. */
#ifndef GRID_H
#define GRID_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

enum flavor {
    ALLOCATED,
    CREATED,        /* On malloc()'s memory. */
    DYNAMIC,        /* The same. */
    DYNAMIC_SHARED, /* On MPI_Alloc_mem's. */
};

enum action {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_AND_OP,
    COMPARE_AND_SWAP,
    /* These are not operations. They use only the element, the count and the batch. */
    WINDOW_LIFE,
    ALLOC_MEM,
    MESSAGES
};

enum op {
    REPLACE,
    SUM,
    MAX,
    BXOR,
    NO_OP
};

enum element {
    BYTE,
    INT,
    LONG,
    FLOAT,
    DOUBLE
};

/* Of the target. The origin's buffers are contiguous. */
enum layout {
    CONTIGUOUS,
    VECTOR,
    SUBARRAY,
    INDEXED,
    FRESH /* A vector whose type is made and freed around each call. */
};

enum completion {
    FLUSH,
    FLUSH_LOCAL,
    REQUEST,
    LOCK,
    LOCK_ALL,
    FENCE,
    POST
};

/* What the target does with the data after each batch. */
enum use {
    UNUSED,
    READ,
    REWRITTEN
};

struct cell {
    enum action action;
    enum op op;
    enum element element;
    enum layout layout;
    int rows, length; /* One operation has `rows` blocks of `length` elements. */
    enum completion completion;
    int batch; /* The operations, each on a slot of its own, that one completion covers. */
    enum use use;
};

/* A cell with all that it needs to run. */
struct trial {
    struct cell cell;
    enum flavor flavor;
    int rank;
    size_t element_bytes, count, slot; /* The last two count the elements of one operation. */
    MPI_Datatype element, layout;
    MPI_Op op;
    MPI_Win win;
    MPI_Group other;
    MPI_Aint start; /* The displacement of the target's memory. */
    char *memory, *source, *result;
    MPI_Request *requests;
};

/* ---- trial.c -------------------------------------------------------------------------------- */

void trial_open(struct trial *trial, struct cell cell, enum flavor flavor);
void trial_close(struct trial *trial);

/* Makes and frees a window of `bytes` bytes. */
void open_window(struct trial *trial, size_t bytes);
void close_window(struct trial *trial);

MPI_Datatype make_vector(const struct trial *trial);

/* Where element `index` of an operation lies in its slot. */
size_t place_of(const struct cell *cell, size_t index);

/* ---- work.c --------------------------------------------------------------------------------- */

/* Collective. It returns the seconds that the iterations have taken on this rank. */
double run_iterations(struct trial *trial, long iterations);

/* ---- check.c -------------------------------------------------------------------------------- */

void fill(const struct trial *trial);

/* Collective. Runs one iteration on known data, and returns whether both ranks then hold the right.
 */
bool check(struct trial *trial);

#endif
