/*
 * wavefront [ROWS [COLUMNS [BLOCK]]]
 *
 * Counts the paths from one corner of a grid to the other, by steps down, right or both, modulo
 * 2^64. Each cell is the sum of three earlier ones, so the ranks, which each hold a strip of
 * columns, form a pipeline: a rank works on BLOCK rows and then hands their edge to the next. That
 * is done twice, with notified puts and with fences, and each rank checks both against one rank's.
 *
 * It shows: a put with a signal, which lets a rank wait for its one neighbour and nobody else.
 */
#include <inttypes.h>
#include <string.h>

#include "example.h"

/* The window holds a count of the rows that have arrived, and then the column left of the strip. */
enum {
    ARRIVED,
    COLUMN
};

/* Around the grid are a row 0 and a column 0, which hold ones. */
struct strip {
    size_t rows, block;
    size_t first, width; /* In columns. */
    uint64_t *row;       /* The latest, with the cell to its left in front. */
    uint64_t *left;      /* The column before the strip, from row 1. */
    uint64_t *right;     /* The strip's last column, from row 1. */
};

static void set_all(uint64_t *cells, size_t count, uint64_t value)
{
    for (size_t i = 0; i < count; i++)
        cells[i] = value;
}

/* Works out the block that starts at `top`, and returns its height. */
static size_t compute(const struct strip *strip, size_t top)
{
    size_t height = strip->rows - top < strip->block ? strip->rows - top : strip->block;
    uint64_t *restrict row = strip->row;
    for (size_t i = top; i < top + height; i++) {
        uint64_t diagonal = row[0], cell = row[0] = strip->left[i];
        for (size_t j = 1, width = strip->width; j <= width; j++) {
            uint64_t above = row[j];
            row[j] = cell += above + diagonal;
            diagonal = above;
        }
        strip->right[i] = cell;
    }
    return height;
}

static int next_rank(void)
{
    return farside_rank() + 1 < farside_ranks() ? farside_rank() + 1 : FARSIDE_NO_RANK;
}

static void sweep_with_signals(farside_win_t *win, const struct strip *strip)
{
    check(farside_win_lock_all(win, FARSIDE_MODE_NOCHECK));
    for (size_t top = 0; top < strip->rows; top += strip->block) {
        farside_watch_t watch = farside_watch(ARRIVED, FARSIDE_COMPARE_GT, top);
        if (farside_rank() > 0)
            check(farside_signal_wait(win, 1, &watch, 1, FARSIDE_FOREVER));
        size_t height = compute(strip, top);
        check(farside_put_signal(win, next_rank(), COLUMN + top, strip->right + top,
                                 height * sizeof(uint64_t),
                                 farside_signal(ARRIVED, FARSIDE_OP_SUM, height)));
    }
    check(farside_win_unlock_all(win));
}

/* All ranks move in step, and each is one block behind the rank before it. */
static void sweep_with_fences(farside_win_t *win, const struct strip *strip)
{
    size_t blocks = (strip->rows + strip->block - 1) / strip->block;
    size_t delay = (size_t)farside_rank(), steps = blocks + (size_t)farside_ranks() - 1;
    check(farside_win_fence(win, FARSIDE_MODE_NOPRECEDE));
    for (size_t step = 0; step < steps; step++) {
        if (step >= delay && step - delay < blocks) {
            size_t top = (step - delay) * strip->block;
            size_t height = compute(strip, top);
            check(farside_put(win, next_rank(), COLUMN + top, strip->right + top,
                              height * sizeof(uint64_t)));
        }
        check(farside_win_fence(win, step + 1 == steps ? FARSIDE_MODE_NOSUCCEED : 0));
    }
}

/* The strip's last column, as one rank gets it alone. */
static uint64_t *solve_alone(const struct strip *strip)
{
    struct strip all = {.rows = strip->rows, .block = strip->rows};
    all.width = strip->first + strip->width;
    all.row = allocate(all.width + 1, sizeof *all.row);
    all.left = all.right = allocate(all.rows, sizeof *all.left);
    set_all(all.row, all.width + 1, 1);
    set_all(all.left, all.rows, 1);
    compute(&all, 0);
    free(all.row);
    return all.right;
}

/* Collective. Times one sweep, and returns how many cells it got wrong on all ranks. */
static uint64_t run(const char *name, void (*sweep)(farside_win_t *, const struct strip *),
                    struct strip *strip, const uint64_t *expected)
{
    farside_team_t *world = farside_team_world();
    farside_win_options_t options = {.size = sizeof options, .name = name};
    farside_win_t *win;
    void *base;
    check(farside_win_allocate(world, (COLUMN + strip->rows) * sizeof(uint64_t), sizeof(uint64_t),
                               &options, &base, &win));
    strip->left = (uint64_t *)base + COLUMN;
    if (farside_rank() == 0)
        set_all(strip->left, strip->rows, 1);
    set_all(strip->row, strip->width + 1, 1);

    check(farside_team_barrier(world));
    double start = seconds();
    sweep(win, strip);
    check(farside_team_barrier(world));
    double elapsed = seconds() - start;
    check(farside_win_free(win));

    uint64_t wrong = 0;
    for (size_t i = 0; i < strip->rows; i++)
        wrong += strip->right[i] != expected[i];
    wrong = sum_of_all(wrong);
    if (next_rank() == FARSIDE_NO_RANK)
        printf("with %s: %" PRIu64 " paths in %.4f s, and %" PRIu64 " cells are wrong\n", name,
               strip->right[strip->rows - 1], elapsed, wrong);
    return wrong;
}

int main(int argc, char **argv)
{
    check(farside_init(NULL));
    stop_if_any(argc > 4 ? "usage: wavefront [ROWS [COLUMNS [BLOCK]]]" : NULL);
    size_t rows = argc > 1 ? parse_count("ROWS", argv[1], 1000000000) : 40000;
    size_t columns = argc > 2 ? parse_count("COLUMNS", argv[2], 1000000000) : 1000;
    size_t block = argc > 3 ? parse_count("BLOCK", argv[3], 1000000000) : 8;

    size_t self = (size_t)farside_rank(), ranks = (size_t)farside_ranks();
    struct strip strip = {.rows = rows, .block = block, .first = columns * self / ranks};
    strip.width = columns * (self + 1) / ranks - strip.first;
    strip.row = allocate(strip.width + 1, sizeof *strip.row);
    strip.right = allocate(rows, sizeof *strip.right);
    uint64_t *expected = solve_alone(&strip);

    uint64_t wrong = run("signals", sweep_with_signals, &strip, expected);
    wrong += run("fences", sweep_with_fences, &strip, expected);
    check(farside_finalize());

    free(strip.row);
    free(strip.right);
    free(expected);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
