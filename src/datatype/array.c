/*
 * The constructors for parts of arrays. Both work outwards from the fastest dimension, and replace
 * any markers of the old type with the bounds of the whole array.
 */
#include "base/error.h"
#include "datatype/draft.h"

static farside_status_t check_array(const char *call, size_t dims, bool has_arrays,
                                    farside_order_t order)
{
    if (dims == 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the array has no dimensions", call);
    if (!has_arrays)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: a list of the %zu dimensions is null", call, dims);
    if (order != FARSIDE_ORDER_C && order != FARSIDE_ORDER_FORTRAN)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the order %d is unknown", call, (int)order);
    return FARSIDE_OK;
}

static int64_t start_array(struct fs_draft *draft, const char *call, const farside_type_t *old)
{
    int64_t extent = fs_draft_start(draft, call, old);
    draft->bounds.marked = false;
    draft->bounds.markers = (struct fs_span){0};
    return extent;
}

/* Sets `*row` to the extent of `length` elements, and returns whether the draft can go on. */
static bool measure_row(struct fs_draft *draft, size_t length, int64_t extent, int64_t *row)
{
    draft->bounds.overflow |= __builtin_mul_overflow(length, extent, row) || length > INT64_MAX;
    return fs_draft_ok(draft);
}

farside_status_t farside_type_subarray(size_t dims, const size_t *sizes, const size_t *subsizes,
                                       const size_t *starts, farside_order_t order,
                                       const farside_type_t *old, farside_type_t **type)
{
    farside_status_t status =
        check_array(__func__, dims, sizes != NULL && subsizes != NULL && starts != NULL, order);
    if (status != FARSIDE_OK)
        return status;
    for (size_t i = 0; i < dims; i++) {
        if (subsizes[i] > sizes[i] || starts[i] > sizes[i] - subsizes[i])
            return FS_FAIL(FARSIDE_ERR_ARG,
                           "%s: in dimension %zu, %zu elements from %zu do not fit in %zu",
                           __func__, i, subsizes[i], starts[i], sizes[i]);
    }

    struct fs_draft draft;
    int64_t extent = start_array(&draft, __func__, old);
    for (size_t step = 0; step < dims; step++) {
        size_t i = order == FARSIDE_ORDER_C ? dims - 1 - step : step;
        int64_t row;
        if (!measure_row(&draft, sizes[i], extent, &row))
            break;
        fs_draft_repeat(&draft, subsizes[i], 1, extent);
        fs_draft_shift(&draft, (int64_t)starts[i], extent);
        extent = row;
    }
    fs_bounds_mark(&draft.bounds, 0, extent);
    return fs_draft_finish(&draft, type);
}

static size_t divide_up(size_t a, size_t b)
{
    return a / b + (a % b != 0);
}

/* Every distribution is a cyclic one, with blocks of this many elements. */
static size_t block_of(const farside_dimension_t *dimension)
{
    if (dimension->distribution == FARSIDE_DISTRIBUTE_NONE)
        return fs_max(dimension->length, 1);
    if (dimension->block != 0)
        return dimension->block;
    if (dimension->distribution == FARSIDE_DISTRIBUTE_CYCLIC)
        return 1;
    return fs_max(divide_up(dimension->length, (size_t)dimension->ranks), 1);
}

static farside_status_t check_grid(const char *call, int rank, size_t dims,
                                   const farside_dimension_t *dimensions, int *grid)
{
    int ranks = 1;
    for (size_t i = 0; i < dims; i++) {
        const farside_dimension_t *dimension = &dimensions[i];
        if ((unsigned)dimension->distribution > FARSIDE_DISTRIBUTE_CYCLIC)
            return FS_FAIL(FARSIDE_ERR_ARG, "%s: dimension %zu has the unknown distribution %d",
                           call, i, (int)dimension->distribution);
        if (dimension->ranks < 1)
            return FS_FAIL(FARSIDE_ERR_ARG, "%s: dimension %zu has %d ranks", call, i,
                           dimension->ranks);
        if (__builtin_mul_overflow(ranks, dimension->ranks, &ranks))
            return FS_FAIL(FARSIDE_ERR_ARG,
                           "%s: with the %d of dimension %zu, the grid has more ranks than an int "
                           "holds",
                           call, dimension->ranks, i);
        if (dimension->distribution == FARSIDE_DISTRIBUTE_BLOCK &&
            block_of(dimension) < divide_up(dimension->length, (size_t)dimension->ranks))
            return FS_FAIL(FARSIDE_ERR_ARG,
                           "%s: in dimension %zu, %d blocks of %zu do not cover %zu elements", call,
                           i, dimension->ranks, dimension->block, dimension->length);
    }
    if (rank < 0 || rank >= ranks)
        return FS_FAIL(FARSIDE_ERR_RANK, "%s: rank %d is outside a grid of %d", call, rank, ranks);
    *grid = ranks;
    return FARSIDE_OK;
}

/* Keeps the blocks that fall to `place`: some whole ones, and perhaps the short one at the end. */
static void deal(struct fs_draft *draft, const farside_dimension_t *dimension, size_t place,
                 int64_t extent)
{
    size_t ranks = (size_t)dimension->ranks;
    size_t block = block_of(dimension);
    size_t whole = dimension->length / block;
    size_t mine = whole / ranks + (place < whole % ranks);

    struct fs_draft tail = *draft;
    fs_part_retain(&tail.shape);
    fs_draft_repeat(&tail, place == whole % ranks ? dimension->length % block : 0, 1, extent);
    fs_draft_shift(&tail, (int64_t)(whole * block), extent);

    /* These products are below the length whenever they are used. */
    fs_draft_repeat(draft, mine == 0 ? 0 : block, 1, extent);
    fs_draft_repeat(draft, mine, (int64_t)(ranks * block), extent);
    fs_draft_shift(draft, (int64_t)(place * block), extent);
    fs_draft_append(draft, &tail);
}

farside_status_t farside_type_darray(int rank, size_t dims, const farside_dimension_t *dimensions,
                                     farside_order_t order, const farside_type_t *old,
                                     farside_type_t **type)
{
    int grid = 1;
    farside_status_t status = check_array(__func__, dims, dimensions != NULL, order);
    if (status == FARSIDE_OK)
        status = check_grid(__func__, rank, dims, dimensions, &grid);
    if (status != FARSIDE_OK)
        return status;

    struct fs_draft draft;
    int64_t extent = start_array(&draft, __func__, old);
    int done = 1; /* The ranks that the dimensions so far span. */
    for (size_t step = 0; step < dims; step++) {
        bool c_order = order == FARSIDE_ORDER_C;
        const farside_dimension_t *dimension = &dimensions[c_order ? dims - 1 - step : step];
        int64_t row;
        if (!measure_row(&draft, dimension->length, extent, &row))
            break;

        int pitch = c_order ? done : grid / done / dimension->ranks;
        deal(&draft, dimension, (size_t)(rank / pitch % dimension->ranks), extent);
        done *= dimension->ranks;
        extent = row;
    }
    fs_bounds_mark(&draft.bounds, 0, extent);
    return fs_draft_finish(&draft, type);
}
