/*
 * usage: cells allocated|created|dynamic|dynamic_shared single|multiple CELL... | --from FOLDER
 *
 * Runs on two ranks, and prints `CELL nanoseconds` for each cell, or `CELL wrong` if its data is.
 * A cell is the fields of `struct cell`, joined by commas, as in
 *
 *     accumulate,sum,double,vector,64,8,flush,1,unused
 *
 * With --from, each rank reads the cells from the file in FOLDER that has its number. If those are
 * pipes, the job sleeps between cells, so several jobs can take turns.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "grid.h"

#define ROUNDS 5
#define ROUND_SECONDS 0.003
#define SLOW_SECONDS 0.05 /* A cell with an iteration this long gets one round. */
#define HANG_SECONDS 6

static _Noreturn void refuse(const char *word, const char *expected)
{
    fprintf(stderr, "grid: \"%s\" is not %s\n", word != NULL ? word : "", expected);
    exit(2);
}

/* Each word of `choices` ends with a space. */
static int choose(const char *word, const char *choices)
{
    const size_t length = word != NULL ? strlen(word) : 0;
    int index = 0;
    for (const char *at = choices; length > 0 && *at != '\0'; at += strcspn(at, " ") + 1, index++) {
        if (strncmp(at, word, length) == 0 && at[length] == ' ')
            return index;
    }
    fprintf(stderr, "grid: the choices are: %s\n", choices);
    refuse(word, "one of them");
}

static int number(const char *word)
{
    char *end = NULL;
    const long value = word != NULL ? strtol(word, &end, 10) : 0;
    if (value < 1 || value > 1L << 27 || *end != '\0')
        refuse(word, "a number from 1 to 2^27");
    return (int)value;
}

static struct cell parse(const char *text)
{
    char copy[128], *rest = copy;
    snprintf(copy, sizeof copy, "%s", text);
#define NEXT strsep(&rest, ",")
    struct cell cell;
    cell.action = choose(NEXT, "put get accumulate get_accumulate fetch_and_op compare_and_swap "
                               "window_life alloc_mem messages ");
    cell.op = choose(NEXT, "replace sum max bxor no_op ");
    cell.element = choose(NEXT, "byte int long float double ");
    cell.layout = choose(NEXT, "contiguous vector subarray indexed fresh ");
    cell.rows = number(NEXT);
    cell.length = number(NEXT);
    cell.completion = choose(NEXT, "flush flush_local request lock lock_all fence post ");
    cell.batch = number(NEXT);
    cell.use = choose(NEXT, "unused read rewritten ");
    if ((double)cell.rows * cell.length * cell.batch > 1L << 27)
        refuse(text, "a cell of at most 2^27 elements");
    return cell;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* The origin's time counts. */
static double time_round(struct trial *trial, long iterations)
{
    double seconds = run_iterations(trial, iterations);
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return seconds;
}

/* Finding the length of a round also warms up caches and connections. */
static double measure(struct trial *trial)
{
    long iterations = 1;
    double seconds;
    time_round(trial, 1);
    while ((seconds = time_round(trial, iterations)) < ROUND_SECONDS / 4)
        iterations *= seconds < ROUND_SECONDS / 40 ? 10 : 2;
    if (seconds > SLOW_SECONDS && iterations == 1)
        return seconds;

    double rounds[ROUNDS];
    iterations = (long)((double)iterations * ROUND_SECONDS / seconds) + 1;
    for (int i = 0; i < ROUNDS; i++)
        rounds[i] = time_round(trial, iterations) / (double)iterations;
    qsort(rounds, ROUNDS, sizeof *rounds, compare);
    return rounds[ROUNDS / 2];
}

static void run_cell(const char *text, enum flavor flavor)
{
    struct trial trial;
    alarm(HANG_SECONDS);
    trial_open(&trial, parse(text), flavor);
    const double seconds = measure(&trial);
    const bool is_right = check(&trial);
    trial_close(&trial);
    alarm(0);
    if (trial.rank == 0 && is_right)
        printf("%s %.1f\n", text, seconds * 1e9);
    else if (trial.rank == 0)
        printf("%s wrong\n", text);
    (void)fflush(stdout);
}

static void run_cells_from(const char *folder, enum flavor flavor)
{
    char path[PATH_MAX], text[128];
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(path, sizeof path, "%s/%d", folder, rank);
    FILE *cells = fopen(path, "r");
    if (cells == NULL)
        refuse(path, "a file that can be read");
    while (fscanf(cells, "%127s", text) == 1)
        run_cell(text, flavor);
    (void)fclose(cells);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        refuse(argv[argc - 1], "followed by a flavour, a thread level and cells");
    const enum flavor flavor = choose(argv[1], "allocated created dynamic dynamic_shared ");
    const int level = choose(argv[2], "single multiple ") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided, ranks;
    MPI_Init_thread(NULL, NULL, level, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks != 2 || provided < level)
        refuse("this job", "one of two ranks at that thread level");

    if (argc == 5 && strcmp(argv[3], "--from") == 0) {
        run_cells_from(argv[4], flavor);
    } else {
        for (int i = 3; i < argc; i++)
            run_cell(argv[i], flavor);
    }
    return MPI_Finalize();
}
