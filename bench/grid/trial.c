/* The window, the buffers and the datatypes of a cell. */
#include <stdio.h>
#include <stdlib.h>

#include "grid.h"

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes + 1);
    if (memory == NULL) {
        fprintf(stderr, "grid: no memory for %zu bytes\n", bytes);
        exit(EXIT_FAILURE);
    }
    return memory;
}

/* A row takes twice its length. An indexed row lies anywhere in that room. */
static size_t start_of_row(const struct cell *cell, size_t row)
{
    const size_t length = (size_t)cell->length;
    if (cell->layout == CONTIGUOUS)
        return row * length;
    const size_t inset = cell->layout == INDEXED    ? (row * 2654435761U >> 7) % (length + 1)
                         : cell->layout == SUBARRAY ? length / 2
                                                    : 0;
    return 2 * row * length + inset;
}

size_t place_of(const struct cell *cell, size_t index)
{
    return start_of_row(cell, index / (size_t)cell->length) + index % (size_t)cell->length;
}

MPI_Datatype make_vector(const struct trial *trial)
{
    MPI_Datatype type;
    MPI_Type_vector(trial->cell.rows, trial->cell.length, 2 * trial->cell.length, trial->element,
                    &type);
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype make_layout(const struct trial *trial)
{
    const struct cell *cell = &trial->cell;
    MPI_Datatype type;
    if (cell->layout == SUBARRAY) {
        MPI_Type_create_subarray(2, (int[]){cell->rows, 2 * cell->length},
                                 (int[]){cell->rows, cell->length}, (int[]){0, cell->length / 2},
                                 MPI_ORDER_C, trial->element, &type);
    } else if (cell->layout == INDEXED) {
        int *starts = allocate((size_t)cell->rows * sizeof *starts);
        for (int row = 0; row < cell->rows; row++)
            starts[row] = (int)start_of_row(cell, (size_t)row);
        MPI_Type_create_indexed_block(cell->rows, cell->length, starts, trial->element, &type);
        free(starts);
    } else {
        return make_vector(trial);
    }
    MPI_Type_commit(&type);
    return type;
}

void open_window(struct trial *trial, size_t bytes)
{
    const MPI_Aint size = (MPI_Aint)bytes;
    trial->start = 0;
    if (trial->flavor == ALLOCATED) {
        MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &trial->memory, &trial->win);
        return;
    }
    if (trial->flavor == DYNAMIC_SHARED)
        MPI_Alloc_mem(size, MPI_INFO_NULL, &trial->memory);
    else
        trial->memory = allocate(bytes);
    if (trial->flavor == CREATED) {
        MPI_Win_create(trial->memory, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &trial->win);
        return;
    }
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &trial->win);
    MPI_Win_attach(trial->win, trial->memory, size);
    MPI_Get_address(trial->memory, &trial->start);
    MPI_Bcast(&trial->start, 1, MPI_AINT, 1, MPI_COMM_WORLD);
}

void close_window(struct trial *trial)
{
    if (trial->flavor >= DYNAMIC)
        MPI_Win_detach(trial->win, trial->memory);
    MPI_Win_free(&trial->win);
    if (trial->flavor == DYNAMIC_SHARED)
        MPI_Free_mem(trial->memory);
    else if (trial->flavor != ALLOCATED)
        free(trial->memory);
}

void trial_open(struct trial *trial, struct cell cell, enum flavor flavor)
{
    const MPI_Datatype elements[] = {MPI_BYTE, MPI_INT, MPI_LONG, MPI_FLOAT, MPI_DOUBLE};
    const size_t sizes[] = {1, sizeof(int), sizeof(long), sizeof(float), sizeof(double)};
    const MPI_Op ops[] = {MPI_REPLACE, MPI_SUM, MPI_MAX, MPI_BXOR, MPI_NO_OP};
    *trial = (struct trial){cell,
                            flavor,
                            .element_bytes = sizes[cell.element],
                            .count = (size_t)cell.rows * (size_t)cell.length,
                            .element = elements[cell.element],
                            .op = ops[cell.op]};
    trial->slot = trial->count * (cell.layout == CONTIGUOUS ? 1 : 2);
    MPI_Comm_rank(MPI_COMM_WORLD, &trial->rank);

    const size_t packed = (size_t)cell.batch * trial->count * trial->element_bytes;
    trial->source = allocate(packed);
    trial->result = allocate(packed);
    trial->requests = allocate(2 * (size_t)cell.batch * sizeof(MPI_Request));
    trial->layout = cell.layout == CONTIGUOUS ? MPI_DATATYPE_NULL : make_layout(trial);
    if (cell.action < WINDOW_LIFE)
        open_window(trial, (size_t)cell.batch * trial->slot * trial->element_bytes);

    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &(int){1 - trial->rank}, &trial->other);
    MPI_Group_free(&world);
    fill(trial);
}

void trial_close(struct trial *trial)
{
    if (trial->cell.action < WINDOW_LIFE)
        close_window(trial);
    if (trial->layout != MPI_DATATYPE_NULL)
        MPI_Type_free(&trial->layout);
    MPI_Group_free(&trial->other);
    free(trial->requests);
    free(trial->result);
    free(trial->source);
}
