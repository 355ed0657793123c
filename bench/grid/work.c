/* What is timed. In a passive epoch the target waits inside MPI, unless it has to use the data. */
#include <string.h>
#include <time.h>

#include "grid.h"

#define TARGET_RANK 1
#define LINE_BYTES 64

/* gcc takes MPICH's constant for an array of no elements, and warns. */
static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Makes either form of a call. */
#define EITHER(plain, requested, ...)                                                              \
    (cell->completion == REQUEST ? requested(__VA_ARGS__, trial->win, &trial->requests[index])     \
                                 : plain(__VA_ARGS__, trial->win))

static void issue(const struct trial *trial, int index, MPI_Datatype layout)
{
    const struct cell *cell = &trial->cell;
    const size_t offset = (size_t)index * trial->count * trial->element_bytes;
    const char *source = trial->source + offset;
    char *result = trial->result + offset;
    const MPI_Aint disp =
        trial->start + (MPI_Aint)((size_t)index * trial->slot * trial->element_bytes);
    const int count = (int)trial->count;
    const int target_count = cell->layout == CONTIGUOUS ? count : 1;
    MPI_Datatype element = trial->element;
#define THERE TARGET_RANK, disp, target_count, layout

    if (cell->action == PUT)
        EITHER(MPI_Put, MPI_Rput, source, count, element, THERE);
    else if (cell->action == GET)
        EITHER(MPI_Get, MPI_Rget, result, count, element, THERE);
    else if (cell->action == ACCUMULATE)
        EITHER(MPI_Accumulate, MPI_Raccumulate, source, count, element, THERE, trial->op);
    else if (cell->action == GET_ACCUMULATE)
        EITHER(MPI_Get_accumulate, MPI_Rget_accumulate, source, count, element, result, count,
               element, THERE, trial->op);
    else if (cell->action == FETCH_AND_OP)
        MPI_Fetch_and_op(source, result, element, TARGET_RANK, disp, trial->op, trial->win);
    else
        MPI_Compare_and_swap(source, source, result, element, TARGET_RANK, disp, trial->win);
}

static void issue_batch(const struct trial *trial)
{
    MPI_Datatype layout = trial->cell.layout == CONTIGUOUS ? trial->element : trial->layout;
    for (int index = 0; index < trial->cell.batch; index++) {
        if (trial->cell.layout == FRESH)
            layout = make_vector(trial);
        issue(trial, index, layout);
        if (trial->cell.layout == FRESH)
            MPI_Type_free(&layout);
    }
}

static void act_as_origin(const struct trial *trial)
{
    const struct cell *cell = &trial->cell;
    MPI_Win win = trial->win;
    if (cell->completion == LOCK)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET_RANK, 0, win);
    else if (cell->completion == LOCK_ALL)
        MPI_Win_lock_all(0, win);
    else if (cell->completion == POST)
        MPI_Win_start(trial->other, 0, win);

    issue_batch(trial);

    if (cell->completion == FLUSH)
        MPI_Win_flush(TARGET_RANK, win);
    else if (cell->completion == FLUSH_LOCAL)
        MPI_Win_flush_local(TARGET_RANK, win);
    else if (cell->completion == REQUEST)
        MPI_Waitall(cell->batch, trial->requests, no_statuses);
    else if (cell->completion == LOCK)
        MPI_Win_unlock(TARGET_RANK, win);
    else if (cell->completion == LOCK_ALL)
        MPI_Win_unlock_all(win);
    else if (cell->completion == POST)
        MPI_Win_complete(win);
    else
        MPI_Win_fence(0, win);
}

/* It touches every cache line, and changes no value. */
static void use_data(const struct trial *trial)
{
    volatile char *memory = trial->memory;
    const size_t bytes = (size_t)trial->cell.batch * trial->slot * trial->element_bytes;
    for (size_t at = 0; at < bytes; at += LINE_BYTES) {
        const char value = memory[at];
        if (trial->cell.use == REWRITTEN)
            memory[at] = value;
    }
}

static void run_operations(const struct trial *trial)
{
    const struct cell *cell = &trial->cell;
    const bool takes_turns = cell->use != UNUSED && cell->completion < FENCE;
    if (trial->rank != TARGET_RANK) {
        act_as_origin(trial);
        if (takes_turns)
            MPI_Sendrecv(NULL, 0, MPI_BYTE, TARGET_RANK, 0, NULL, 0, MPI_BYTE, TARGET_RANK, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (takes_turns) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        use_data(trial);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    } else if (cell->completion >= FENCE) {
        if (cell->completion == POST) {
            MPI_Win_post(trial->other, 0, trial->win);
            MPI_Win_wait(trial->win);
        } else {
            MPI_Win_fence(0, trial->win);
        }
        if (cell->use != UNUSED)
            use_data(trial);
    }
    if (cell->use != UNUSED && cell->completion == FENCE)
        MPI_Win_fence(0, trial->win);
}

/* A window that is used once. */
static void live_one_life(struct trial *trial)
{
    open_window(trial, trial->count * trial->element_bytes);
    MPI_Win_fence(0, trial->win);
    if (trial->rank != TARGET_RANK)
        MPI_Put(trial->source, 1, trial->element, TARGET_RANK, trial->start, 1, trial->element,
                trial->win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, trial->win);
    close_window(trial);
}

static void allocate_and_free(const struct trial *trial)
{
    char **blocks = (char **)(void *)trial->requests; /* It has room for a pointer each. */
    for (int i = 0; i < trial->cell.batch; i++) {
        MPI_Alloc_mem((MPI_Aint)(trial->count * trial->element_bytes), MPI_INFO_NULL, &blocks[i]);
        *(volatile char *)blocks[i] = 1;
    }
    for (int i = 0; i < trial->cell.batch; i++)
        MPI_Free_mem(blocks[i]);
}

static void exchange_messages(const struct trial *trial)
{
    const int batch = trial->cell.batch, count = (int)trial->count, other = 1 - trial->rank;
    const size_t bytes = trial->count * trial->element_bytes;
    for (int i = 0; i < batch; i++)
        MPI_Irecv(trial->result + (size_t)i * bytes, count, trial->element, other, 0,
                  MPI_COMM_WORLD, &trial->requests[i]);
    for (int i = 0; i < batch; i++)
        MPI_Isend(trial->source + (size_t)i * bytes, count, trial->element, other, 0,
                  MPI_COMM_WORLD, &trial->requests[batch + i]);
    MPI_Waitall(2 * batch, trial->requests, no_statuses);
}

static void run_once(struct trial *trial)
{
    if (trial->cell.action == WINDOW_LIFE)
        live_one_life(trial);
    else if (trial->cell.action == ALLOC_MEM)
        allocate_and_free(trial);
    else if (trial->cell.action == MESSAGES)
        exchange_messages(trial);
    else
        run_operations(trial);
}

double run_iterations(struct trial *trial, long iterations)
{
    const struct cell *cell = &trial->cell;
    const bool has_operations = cell->action < WINDOW_LIFE;
    const bool stays_locked = has_operations && cell->completion < LOCK && trial->rank == 0;
    const bool has_fences = has_operations && cell->completion == FENCE;
    const bool only_waits = has_operations && trial->rank == TARGET_RANK && cell->use == UNUSED &&
                            cell->completion < FENCE;
    if (has_fences)
        MPI_Win_fence(0, trial->win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (stays_locked)
        MPI_Win_lock_all(0, trial->win);

    /* The last flush makes a run of local completions pay for what it has left undone. */
    const double start = now();
    for (long i = 0; i < iterations && !only_waits; i++)
        run_once(trial);
    if (stays_locked)
        MPI_Win_flush(TARGET_RANK, trial->win);
    const double seconds = now() - start;

    if (stays_locked)
        MPI_Win_unlock_all(trial->win);
    if (has_fences)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, trial->win);
    MPI_Barrier(MPI_COMM_WORLD);
    return seconds;
}
