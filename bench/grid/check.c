/* Known data, and what one iteration must make of it. The values are small whole numbers. */
#include "grid.h"

static long load(const struct trial *trial, const char *buffer, size_t index)
{
    const void *array = buffer;
    switch (trial->cell.element) {
    case BYTE:
        return ((const unsigned char *)array)[index];
    case INT:
        return ((const int *)array)[index];
    case LONG:
        return ((const long *)array)[index];
    case FLOAT:
        return (long)((const float *)array)[index];
    default:
        return (long)((const double *)array)[index];
    }
}

static void store(const struct trial *trial, void *array, size_t index, long value)
{
    switch (trial->cell.element) {
    case BYTE:
        ((unsigned char *)array)[index] = (unsigned char)value;
        break;
    case INT:
        ((int *)array)[index] = (int)value;
        break;
    case LONG:
        ((long *)array)[index] = value;
        break;
    case FLOAT:
        ((float *)array)[index] = (float)value;
        break;
    default:
        ((double *)array)[index] = (double)value;
    }
}

static long at_source(size_t index)
{
    return (long)(index % 7) + 8;
}

static long at_target(size_t place)
{
    return (long)(place % 13) + 1;
}

void fill(const struct trial *trial)
{
    const size_t batch = (size_t)trial->cell.batch;
    const bool is_target = trial->cell.action < WINDOW_LIFE && trial->rank == 1;
    for (size_t i = 0; !is_target && i < batch * trial->count; i++) {
        store(trial, trial->source, i, at_source(i));
        store(trial, trial->result, i, 0);
    }
    for (size_t i = 0; is_target && i < batch * trial->slot; i++)
        store(trial, trial->memory, i, at_target(i));
}

static long updated(const struct cell *cell, long old, long given)
{
    if (cell->action == GET || cell->action == COMPARE_AND_SWAP || cell->op == NO_OP)
        return old;
    if (cell->op == SUM)
        return old + given;
    if (cell->op == MAX)
        return old > given ? old : given;
    return cell->op == BXOR ? old ^ given : given;
}

/* The target's gaps must be as they were. */
static bool has_right_data(const struct trial *trial, size_t operation)
{
    const struct cell *cell = &trial->cell;
    const bool fetches = cell->action != PUT && cell->action != ACCUMULATE;
    const size_t end = (operation + 1) * trial->slot;
    size_t next = operation * trial->slot;
    bool is_right = true;
    for (size_t i = 0; i < trial->count; i++, next++) {
        const size_t index = operation * trial->count + i;
        const size_t place = operation * trial->slot + place_of(cell, i);
        if (trial->rank == 0) {
            is_right &= !fetches || load(trial, trial->result, index) == at_target(place);
            continue;
        }
        for (; next < place; next++)
            is_right &= load(trial, trial->memory, next) == at_target(next);
        is_right &=
            load(trial, trial->memory, place) == updated(cell, at_target(place), at_source(index));
    }
    for (; trial->rank == 1 && next < end; next++)
        is_right &= load(trial, trial->memory, next) == at_target(next);
    return is_right;
}

bool check(struct trial *trial)
{
    fill(trial);
    run_iterations(trial, 1);

    int is_right = true;
    const size_t batch = (size_t)trial->cell.batch;
    for (size_t i = 0; trial->cell.action < WINDOW_LIFE && i < batch; i++)
        is_right &= has_right_data(trial, i);
    for (size_t i = 0; trial->cell.action == MESSAGES && i < batch * trial->count; i++)
        is_right &= load(trial, trial->result, i) == at_source(i);
    MPI_Allreduce(MPI_IN_PLACE, &is_right, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return is_right;
}
