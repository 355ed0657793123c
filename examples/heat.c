/*
 * heat [ROWS [COLUMNS [STEPS]]]
 *
 * Lets an unevenly heated plate cool, with its border held at zero. The ranks form a grid, and each
 * holds one tile of the plate inside a halo of its neighbours' cells. Rank 0 then solves the whole
 * plate alone, and checks that every cell is the same.
 *
 * It shows: subarray types that differ at origin and target, post/start/complete/wait, and fence.
 *
 * heat-gpu is this file with ON_GPU defined, and heat_gpu.cu. Its tiles stay in the GPUs' memory,
 * and the same calls exchange their halos from there.
 */
#include "example.h"
#include "heat_gpu.h"

/* Pairs are indexed by axis: rows, then columns. */
struct plate {
    size_t size[2];
    size_t tiles[2];
};

/* A tile's cells are stored with a halo one cell wide, so its own run from 1 to `size`. */
struct tile {
    size_t place[2]; /* In the grid of tiles. */
    size_t start[2]; /* On the plate. */
    size_t size[2];
};

/* The edges that a rank sends to its neighbours at each step. */
struct exchange {
    int count;
    int ranks[4];
    struct {
        farside_type_t *edge; /* In this rank's tile. */
        farside_type_t *halo; /* In the neighbour's. */
        size_t cells;         /* Of the neighbour's tile. */
    } sides[4];
};

static struct plate divide_plate(size_t rows, size_t columns, size_t ranks)
{
    /* Of the grids that leave no tile empty, take the one with the shortest cuts. */
    struct plate plate = {.size = {rows, columns}};
    size_t shortest = SIZE_MAX;
    for (size_t down = 1; down <= ranks && down <= rows; down++) {
        size_t across = ranks / down;
        size_t cuts = down * columns + across * rows;
        if (down * across == ranks && across <= columns && cuts < shortest) {
            shortest = cuts;
            plate.tiles[0] = down;
            plate.tiles[1] = across;
        }
    }
    return plate;
}

static struct tile tile_of(const struct plate *plate, int rank)
{
    struct tile tile = {.place = {(size_t)rank / plate->tiles[1], (size_t)rank % plate->tiles[1]}};
    for (int axis = 0; axis < 2; axis++) {
        size_t end = plate->size[axis] * (tile.place[axis] + 1) / plate->tiles[axis];
        tile.start[axis] = plate->size[axis] * tile.place[axis] / plate->tiles[axis];
        tile.size[axis] = end - tile.start[axis];
    }
    return tile;
}

static size_t cells_of(const struct tile *tile)
{
    return (tile->size[0] + 2) * (tile->size[1] + 2);
}

static void heat_up(const struct tile *tile, double *cells)
{
    for (size_t i = 1; i <= tile->size[0]; i++) {
        for (size_t j = 1; j <= tile->size[1]; j++) {
            size_t row = tile->start[0] + i, column = tile->start[1] + j;
            cells[i * (tile->size[1] + 2) + j] = (double)((row * row + 7 * column) % 101);
        }
    }
}

static void diffuse(const struct tile *tile, const double *restrict old, double *restrict next)
{
    size_t width = tile->size[1] + 2;
    for (size_t i = 1; i <= tile->size[0]; i++) {
        for (size_t at = i * width + 1; at <= i * width + tile->size[1]; at++)
            next[at] =
                (old[at] + old[at - 1] + old[at + 1] + old[at - width] + old[at + width]) / 5;
    }
}

#ifdef ON_GPU
static const char *pick_memory(void)
{
    farside_team_t *node;
    check(farside_team_split_shared(farside_team_world(), &node));
    gpu_pick(farside_team_rank(node));
    check(farside_team_free(node));
    return "cuda";
}

static void start_tile(const struct tile *tile, double *cells)
{
    double *start = allocate(cells_of(tile), sizeof *start);
    heat_up(tile, start);
    gpu_upload(cells, start, cells_of(tile));
    free(start);
}

static void step_tile(const struct tile *tile, const double *old, double *next)
{
    gpu_diffuse(tile->size[0], tile->size[1], old, next);
}
#else
#define pick_memory() "host"
#define start_tile heat_up
#define step_tile diffuse
#endif

/* The type of a box among the cells of a tile. */
static farside_type_t *box_type(const struct tile *tile, const size_t *start, const size_t *size)
{
    size_t stored[2] = {tile->size[0] + 2, tile->size[1] + 2};
    farside_type_t *type;
    check(farside_type_subarray(2, stored, size, start, FARSIDE_ORDER_C, FARSIDE_DOUBLE, &type));
    check(farside_type_commit(type));
    return type;
}

/* The type of one row (axis 0) or one column (axis 1) of a tile. */
static farside_type_t *line_type(const struct tile *tile, int axis, size_t index)
{
    size_t start[2] = {1, 1}, size[2] = {tile->size[0], tile->size[1]};
    start[axis] = index;
    size[axis] = 1;
    return box_type(tile, start, size);
}

static void add_side(struct exchange *exchange, const struct plate *plate, int axis, bool onward)
{
    int distance = axis == 0 ? (int)plate->tiles[1] : 1;
    int rank = farside_rank() + (onward ? distance : -distance);
    struct tile mine = tile_of(plate, farside_rank()), theirs = tile_of(plate, rank);

    int i = exchange->count++;
    exchange->ranks[i] = rank;
    exchange->sides[i].edge = line_type(&mine, axis, onward ? mine.size[axis] : 1);
    exchange->sides[i].halo = line_type(&theirs, axis, onward ? 0 : theirs.size[axis] + 1);
    exchange->sides[i].cells = cells_of(&theirs);
}

/* Fills the halo of one copy of the tile. A rank waits for its neighbours, and for nobody else. */
static void exchange_halos(farside_win_t *win, const struct exchange *exchange, size_t copy,
                           const double *cells)
{
    check(farside_win_post(win, exchange->count, exchange->ranks, 0));
    check(farside_win_start(win, exchange->count, exchange->ranks, 0));
    for (int i = 0; i < exchange->count; i++) {
        check(farside_put_typed(win, exchange->ranks[i], copy * exchange->sides[i].cells,
                                farside_layout(1, exchange->sides[i].halo), cells,
                                farside_layout(1, exchange->sides[i].edge), NULL));
    }
    check(farside_win_complete(win));
    check(farside_win_wait(win));
}

/* The window holds two copies of the tile. Each step reads one and writes the other. */
static void solve_together(farside_win_t *win, double *copies, const struct plate *plate,
                           size_t steps)
{
    struct tile tile = tile_of(plate, farside_rank());
    struct exchange exchange = {0};
    for (int axis = 0; axis < 2; axis++) {
        if (tile.place[axis] > 0)
            add_side(&exchange, plate, axis, false);
        if (tile.place[axis] + 1 < plate->tiles[axis])
            add_side(&exchange, plate, axis, true);
    }

    double *copy[2] = {copies, copies + cells_of(&tile)};
    start_tile(&tile, copy[0]);
    for (size_t step = 0; step < steps; step++) {
        exchange_halos(win, &exchange, step % 2, copy[step % 2]);
        step_tile(&tile, copy[step % 2], copy[(step + 1) % 2]);
    }

    for (int i = 0; i < exchange.count; i++) {
        check(farside_type_free(exchange.sides[i].edge));
        check(farside_type_free(exchange.sides[i].halo));
    }
}

/* Collective. Returns the plate as one tile on rank 0, and null on the others. */
static double *gather(farside_win_t *win, const struct plate *plate, const struct tile *whole,
                      size_t copy)
{
    double *cells = farside_rank() == 0 ? allocate(cells_of(whole), sizeof *cells) : NULL;
    check(farside_win_fence(win, FARSIDE_MODE_NOPRECEDE));
    for (int rank = 0; cells != NULL && rank < farside_ranks(); rank++) {
        struct tile tile = tile_of(plate, rank);
        farside_type_t *there = box_type(&tile, (size_t[]){1, 1}, tile.size);
        farside_type_t *here =
            box_type(whole, (size_t[]){tile.start[0] + 1, tile.start[1] + 1}, tile.size);
        check(farside_get_typed(win, rank, copy * cells_of(&tile), farside_layout(1, there), cells,
                                farside_layout(1, here), NULL));
        check(farside_type_free(there)); /* The operation keeps what it needs. */
        check(farside_type_free(here));
    }
    check(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    return cells;
}

/* Prints the result, and returns whether one rank alone gets the same. */
static bool report(const struct tile *whole, const double *cells, size_t steps)
{
    size_t count = cells_of(whole);
    double *copies = allocate(2 * count, sizeof *copies);
    double *copy[2] = {copies, copies + count};
    heat_up(whole, copy[0]);
    for (size_t step = 0; step < steps; step++)
        diffuse(whole, copy[step % 2], copy[(step + 1) % 2]);

    double heat = 0;
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        heat += cells[i];
        wrong += cells[i] != copy[steps % 2][i];
    }
    free(copies);

    printf("mean temperature: %.17g\n", heat / (double)(whole->size[0] * whole->size[1]));
    printf("%zu cells differ from the one-rank result\n", wrong);
    return wrong == 0;
}

int main(int argc, char **argv)
{
    check(farside_init(NULL));
    stop_if_any(argc > 4 ? "usage: heat [ROWS [COLUMNS [STEPS]]]" : NULL);
    size_t rows = argc > 1 ? parse_count("ROWS", argv[1], 1000000) : 500;
    size_t columns = argc > 2 ? parse_count("COLUMNS", argv[2], 1000000) : rows;
    size_t steps = argc > 3 ? parse_count("STEPS", argv[3], 1000000000) : 1000;

    struct plate plate = divide_plate(rows, columns, (size_t)farside_ranks());
    stop_if_any(plate.tiles[0] == 0 ? "the plate is too small to give every rank a tile" : NULL);

    struct tile tile = tile_of(&plate, farside_rank());
    farside_win_options_t options = {.size = sizeof options,
                                     .name = "plate",
                                     .hints = FARSIDE_HINT_NO_LOCKS,
                                     .memory_kind = pick_memory()};
    farside_win_t *win;
    void *copies;
    check(farside_win_allocate(farside_team_world(), 2 * cells_of(&tile) * sizeof(double),
                               sizeof(double), &options, &copies, &win));

    double start = seconds();
    solve_together(win, copies, &plate, steps);
    double elapsed = seconds() - start;

    struct tile whole = {.size = {rows, columns}};
    double *cells = gather(win, &plate, &whole, steps % 2);
    check(farside_win_free(win));
    check(farside_finalize());
    if (cells == NULL)
        return EXIT_SUCCESS;

    printf("%zu x %zu cells on %zu x %zu ranks: %zu steps in %.3f s\n", rows, columns,
           plate.tiles[0], plate.tiles[1], steps, elapsed);
    bool right = report(&whole, cells, steps);
    free(cells);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
