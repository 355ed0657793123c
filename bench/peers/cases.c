/*
 * The benchmark cases in plain MPI, for any implementation. It runs on two ranks:
 *
 *     cases allocated|created|dynamic CASE...
 *
 * and prints `CASE nanoseconds` for each, or `CASE wrong` if the data is. Rank 0 is the origin, and
 * in a passive epoch the target waits in MPI_Barrier. docs/performance.md describes the cases.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORDS ((size_t)131072)
#define BYTES (WORDS * sizeof(double))
#define ROUNDS 5
#define ROUND_SECONDS 0.01
#define BUSY_SECONDS 0.2
#define SCATTERED 1024
#define STRIDED 4096
#define TILE 64
#define TILE_ROW 512

static struct {
    int rank;
    MPI_Win win;
    MPI_Group other;
    MPI_Aint start; /* The displacement of the other rank's memory. */
    MPI_Aint first; /* That of rank 0's. */
    double *memory, *source, *result;
    MPI_Datatype strided, tile;
    bool wrong;
} run;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double pattern(size_t index)
{
    return (double)(index % 7 + 1);
}

static size_t scattered(size_t index)
{
    return index * 389 % SCATTERED * 25;
}

static MPI_Aint word(size_t index)
{
    return run.start + (MPI_Aint)(index * sizeof(double));
}

/* ---- One iteration of each case ------------------------------------------------------------- */

static void put_one(void)
{
    MPI_Put(run.source, 1, MPI_DOUBLE, !run.rank, run.start, 1, MPI_DOUBLE, run.win);
}

static void flush(void)
{
    MPI_Win_flush(1, run.win);
}

static void put8(int64_t i)
{
    (void)i;
    put_one();
    flush();
}

static void get8(int64_t i)
{
    (void)i;
    MPI_Get(run.result, 1, MPI_DOUBLE, 1, run.start, 1, MPI_DOUBLE, run.win);
    flush();
}

static void fadd(int64_t i)
{
    const int64_t one = 1;
    int64_t old;
    MPI_Fetch_and_op(&one, &old, MPI_INT64_T, 1, run.start, MPI_SUM, run.win);
    flush();
    run.wrong |= old != i;
}

static void cswap(int64_t i)
{
    const int64_t next = i + 1;
    int64_t old;
    MPI_Compare_and_swap(&next, &i, &old, MPI_INT64_T, 1, run.start, run.win);
    flush();
    run.wrong |= old != i;
}

static void fadd_contended(int64_t i)
{
    const int64_t one = 1;
    int64_t old;
    MPI_Fetch_and_op(&one, &old, MPI_INT64_T, 0, run.first, MPI_SUM, run.win);
    MPI_Win_flush(0, run.win);
    run.wrong |= old < i;
}

static void put_rate(int64_t i)
{
    (void)i;
    for (size_t k = 0; k < SCATTERED; k++)
        MPI_Put(&run.source[k], 1, MPI_DOUBLE, 1, word(scattered(k)), 1, MPI_DOUBLE, run.win);
    flush();
}

static void acc_rate(int64_t i)
{
    (void)i;
    for (size_t k = 0; k < SCATTERED; k++)
        MPI_Accumulate(&run.source[k], 1, MPI_DOUBLE, 1, word(scattered(k)), 1, MPI_DOUBLE, MPI_SUM,
                       run.win);
    flush();
}

static void put_1m(int64_t i)
{
    (void)i;
    MPI_Put(run.source, WORDS, MPI_DOUBLE, 1, run.start, WORDS, MPI_DOUBLE, run.win);
    flush();
}

static void get_1m(int64_t i)
{
    (void)i;
    MPI_Get(run.result, WORDS, MPI_DOUBLE, 1, run.start, WORDS, MPI_DOUBLE, run.win);
    flush();
}

static void acc_1m(int64_t i)
{
    (void)i;
    MPI_Accumulate(run.source, WORDS, MPI_DOUBLE, 1, run.start, WORDS, MPI_DOUBLE, MPI_SUM,
                   run.win);
    flush();
}

static void put_strided(int64_t i)
{
    (void)i;
    MPI_Put(run.source, STRIDED, MPI_DOUBLE, 1, run.start, 1, run.strided, run.win);
    flush();
}

static void acc_tile(int64_t i)
{
    (void)i;
    MPI_Accumulate(run.source, TILE * TILE, MPI_DOUBLE, 1, run.start, 1, run.tile, MPI_SUM,
                   run.win);
    flush();
}

static void lock_put(int64_t i)
{
    (void)i;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, run.win);
    put_one();
    MPI_Win_unlock(1, run.win);
}

static void fence_put(int64_t i)
{
    (void)i;
    put_one();
    MPI_Win_fence(0, run.win);
}

static void pscw_put(int64_t i)
{
    (void)i;
    MPI_Win_post(run.other, 0, run.win);
    MPI_Win_start(run.other, 0, run.win);
    put_one();
    MPI_Win_complete(run.win);
    MPI_Win_wait(run.win);
}

/* ---- The table ------------------------------------------------------------------------------ */

enum effect {
    WRITES,
    READS,
    SUMS,
    COUNTS
};

enum epoch {
    LOCK_ALL,
    FENCE,
    OWN /* The iteration opens its own. */
};

static size_t in_a_row(size_t index)
{
    return index;
}

static size_t every_fourth(size_t index)
{
    return 4 * index;
}

static size_t in_a_tile(size_t index)
{
    return index / TILE * TILE_ROW + index % TILE;
}

struct bench_case {
    const char *name;
    void (*iterate)(int64_t i);
    enum effect effect;
    size_t words;                  /* How many it moves. */
    size_t (*place)(size_t index); /* Where each goes in the window. */
    enum epoch epoch;
    bool mutual;   /* Both ranks iterate. */
    bool per_word; /* The figure is for one word. */
    bool busy;     /* The target computes. */
};

static const struct bench_case cases[] = {
    {"put8", put8, WRITES, 1, .place = in_a_row},
    {"get8", get8, READS, 1, .place = in_a_row},
    {"fadd", fadd, .effect = COUNTS},
    {"cswap", cswap, .effect = COUNTS},
    {"fadd_contended", fadd_contended, COUNTS, .mutual = true},
    {"put_rate", put_rate, WRITES, SCATTERED, scattered, .per_word = true},
    {"acc_rate", acc_rate, SUMS, SCATTERED, scattered, .per_word = true},
    {"put_1m", put_1m, WRITES, WORDS, .place = in_a_row},
    {"get_1m", get_1m, READS, WORDS, .place = in_a_row},
    {"acc_1m", acc_1m, SUMS, WORDS, .place = in_a_row},
    {"put_strided", put_strided, WRITES, STRIDED, .place = every_fourth},
    {"acc_tile", acc_tile, SUMS, (size_t)TILE *TILE, .place = in_a_tile},
    {"lock_put", lock_put, WRITES, 1, in_a_row, .epoch = OWN},
    {"fence_put", fence_put, WRITES, 1, in_a_row, FENCE, .mutual = true},
    {"pscw_put", pscw_put, WRITES, 1, in_a_row, OWN, .mutual = true},
    {"busy_target", fadd, COUNTS, .busy = true},
};

/* ---- Rounds --------------------------------------------------------------------------------- */

static void reset(const struct bench_case *c)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, run.rank, 0, run.win);
    for (size_t i = 0; i < WORDS; i++) {
        run.memory[i] = c->effect == READS ? pattern(i) : 0;
        run.result[i] = 0;
    }
    MPI_Win_unlock(run.rank, run.win);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Takes the expected effect away again, and so finds gaps that were written too. */
static void check(const struct bench_case *c, int64_t iterations)
{
    const bool is_target =
        c->effect == COUNTS ? run.rank == !c->mutual : run.rank == 1 || c->mutual;
    double *data = c->effect == READS ? run.result : run.memory;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, run.rank, 0, run.win);
    if (c->effect == COUNTS && is_target) {
        int64_t count;
        memcpy(&count, data, sizeof count);
        run.wrong |= count != (c->mutual ? 2 : 1) * iterations;
        data[0] = 0;
    }
    for (size_t i = 0; i < c->words && is_target != (c->effect == READS); i++)
        data[c->place(i)] -= pattern(i) * (c->effect == SUMS ? (double)iterations : 1);
    for (size_t i = 0; i < WORDS; i++)
        run.wrong |= data[i] != 0;
    MPI_Win_unlock(run.rank, run.win);
}

/* The origin goes on for half of the time that the target computes, however few that makes. */
static int64_t iterate_while_busy(const struct bench_case *c)
{
    const double end = now() + (run.rank == 0 ? BUSY_SECONDS / 2 : BUSY_SECONDS);
    int64_t done = 0;
    while (now() < end) {
        for (int64_t burst = done < 64 ? 1 : 64; run.rank == 0 && burst > 0; burst--)
            c->iterate(done++);
    }
    return done;
}

/* Returns rank 0's seconds for each iteration. */
static double time_round(const struct bench_case *c, int64_t iterations)
{
    reset(c);
    if (c->epoch == FENCE)
        MPI_Win_fence(0, run.win);
    if (c->epoch == LOCK_ALL)
        MPI_Win_lock_all(0, run.win);
    MPI_Barrier(MPI_COMM_WORLD);

    double seconds = -now();
    if (c->busy)
        iterations = iterate_while_busy(c);
    for (int64_t i = 0; !c->busy && (run.rank == 0 || c->mutual) && i < iterations; i++)
        c->iterate(i);
    /* The slower rank decides a contest. */
    if (c->mutual && c->epoch == LOCK_ALL)
        MPI_Barrier(MPI_COMM_WORLD);
    seconds += now();

    MPI_Barrier(MPI_COMM_WORLD);
    if (c->epoch == FENCE)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, run.win);
    if (c->epoch == LOCK_ALL)
        MPI_Win_unlock_all(run.win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Bcast(&iterations, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    check(c, iterations);
    return seconds / (double)iterations;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const struct bench_case *c)
{
    int64_t iterations = 1;
    double each = c->busy ? 1 : time_round(c, 1);
    for (int step = 0; step < 3 && !c->busy; step++) {
        iterations = 1 + (int64_t)(ROUND_SECONDS / (step < 2 ? 4 : 1) / each);
        if (step < 2)
            each = time_round(c, iterations);
    }

    double times[ROUNDS];
    const size_t rounds = c->busy ? 1 : ROUNDS;
    for (size_t round = 0; round < rounds; round++)
        times[round] = time_round(c, iterations);
    qsort(times, rounds, sizeof *times, compare);

    int wrong = run.wrong;
    run.wrong = false;
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (run.rank == 0 && wrong)
        printf("%s wrong\n", c->name);
    else if (run.rank == 0)
        printf("%s %.2f\n", c->name,
               times[rounds / 2] * 1e9 / (c->per_word ? (double)c->words : 1));
    fflush(stdout);
}

static double *new_buffer(void)
{
    double *buffer = aligned_alloc(4096, BYTES);
    if (buffer == NULL)
        abort();
    for (size_t i = 0; i < WORDS; i++)
        buffer[i] = pattern(i);
    return buffer;
}

/* Returns the memory that is the caller's to free. */
static double *open_window(const char *flavor)
{
    MPI_Aint starts[2] = {0, 0};
    if (strcmp(flavor, "allocated") == 0) {
        MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &run.memory, &run.win);
        return NULL;
    }
    run.memory = new_buffer();
    if (strcmp(flavor, "created") == 0) {
        MPI_Win_create(run.memory, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &run.win);
        return run.memory;
    }
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &run.win);
    MPI_Win_attach(run.win, run.memory, BYTES);
    MPI_Get_address(run.memory, &starts[run.rank]);
    MPI_Allgather(MPI_IN_PLACE, 1, MPI_AINT, starts, 1, MPI_AINT, MPI_COMM_WORLD);
    run.start = starts[!run.rank];
    run.first = starts[0];
    return run.memory;
}

static const struct bench_case *find(const char *name)
{
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(cases[i].name, name) == 0)
            return &cases[i];
    }
    return NULL;
}

static bool is_usable(int argc, char **argv)
{
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    bool usable = ranks == 2 && argc > 2 &&
                  (!strcmp(argv[1], "allocated") || !strcmp(argv[1], "created") ||
                   !strcmp(argv[1], "dynamic"));
    for (int i = 2; i < argc; i++)
        usable = usable && find(argv[i]) != NULL;
    if (!usable && run.rank == 0) {
        fputs("usage, on 2 ranks: cases allocated|created|dynamic CASE...\nThe cases are", stderr);
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
            fprintf(stderr, " %s", cases[i].name);
        fputs("\n", stderr);
    }
    return usable;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &run.rank);
    if (!is_usable(argc, argv)) {
        MPI_Finalize();
        return 2;
    }

    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_excl(world, 1, &run.rank, &run.other);
    MPI_Type_vector(STRIDED, 1, 4, MPI_DOUBLE, &run.strided);
    MPI_Type_vector(TILE, TILE, TILE_ROW, MPI_DOUBLE, &run.tile);
    MPI_Type_commit(&run.strided);
    MPI_Type_commit(&run.tile);
    run.source = new_buffer();
    run.result = new_buffer();
    double *own = open_window(argv[1]);

    for (int i = 2; i < argc; i++) {
        const struct bench_case *c = find(argv[i]);
        if (c != NULL)
            measure(c);
    }

    MPI_Win_free(&run.win);
    MPI_Type_free(&run.strided);
    MPI_Type_free(&run.tile);
    MPI_Group_free(&run.other);
    MPI_Group_free(&world);
    free(own);
    free(run.source);
    free(run.result);
    return MPI_Finalize();
}
