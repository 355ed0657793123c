#include "decode.h"

#include <float.h>
#include <stdlib.h>

#include "element.h"
#include "error.h"
#include "recipe.h"
#include "type.h"

/* Never null for lack of elements. */
static void *allocate(size_t count, size_t size)
{
    return calloc(count + 1, size);
}

static int no_memory(void)
{
    return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory to translate a datatype");
}

static void read_lengths(struct fs_mpi_recipe *recipe, size_t count, size_t *lengths)
{
    for (size_t i = 0; i < count; i++)
        lengths[i] = (size_t)fs_mpi_next_count(recipe);
}

static int build_vector(struct fs_mpi_recipe *recipe, const farside_type_t *old,
                        farside_type_t **type)
{
    size_t count = (size_t)fs_mpi_next_count(recipe);
    size_t length = (size_t)fs_mpi_next_count(recipe);
    return fs_mpi_class_of(
        recipe->combiner == MPI_COMBINER_VECTOR
            ? farside_type_vector(count, length, fs_mpi_next_count(recipe), old, type)
            : farside_type_hvector(count, length, fs_mpi_next_address(recipe), old, type));
}

/* The four indexed forms, and struct. */
static int build_list(struct fs_mpi_recipe *recipe, const farside_type_t *const *olds,
                      farside_type_t **type)
{
    int combiner = recipe->combiner;
    bool one_length =
        combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    bool in_extents = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;

    size_t count = (size_t)fs_mpi_next_count(recipe);
    size_t length_count = one_length ? 1 : count;
    size_t *lengths = allocate(length_count, sizeof *lengths);
    int64_t *disps = allocate(count, sizeof *disps);
    if (lengths == NULL || disps == NULL) {
        free(disps);
        free(lengths);
        return no_memory();
    }
    read_lengths(recipe, length_count, lengths);
    for (size_t i = 0; i < count; i++)
        disps[i] = in_extents ? fs_mpi_next_count(recipe) : fs_mpi_next_address(recipe);

    farside_status_t status;
    if (combiner == MPI_COMBINER_STRUCT)
        status = farside_type_struct(count, lengths, disps, olds, type);
    else if (combiner == MPI_COMBINER_INDEXED)
        status = farside_type_indexed(count, lengths, disps, olds[0], type);
    else if (combiner == MPI_COMBINER_HINDEXED)
        status = farside_type_hindexed(count, lengths, disps, olds[0], type);
    else if (combiner == MPI_COMBINER_INDEXED_BLOCK)
        status = farside_type_indexed_block(count, lengths[0], disps, olds[0], type);
    else
        status = farside_type_hindexed_block(count, lengths[0], disps, olds[0], type);
    free(disps);
    free(lengths);
    return fs_mpi_class_of(status);
}

static farside_order_t read_order(struct fs_mpi_recipe *recipe)
{
    return fs_mpi_next_int(recipe) == MPI_ORDER_C ? FARSIDE_ORDER_C : FARSIDE_ORDER_FORTRAN;
}

static int build_subarray(struct fs_mpi_recipe *recipe, const farside_type_t *old,
                          farside_type_t **type)
{
    size_t dims = (size_t)fs_mpi_next_int(recipe);
    size_t *sizes = allocate(3 * dims, sizeof *sizes); /* Then the subsizes, then the starts. */
    if (sizes == NULL)
        return no_memory();
    read_lengths(recipe, 3 * dims, sizes);

    farside_status_t status = farside_type_subarray(dims, sizes, sizes + dims, sizes + 2 * dims,
                                                    read_order(recipe), old, type);
    free(sizes);
    return fs_mpi_class_of(status);
}

static farside_distribution_t read_distribution(struct fs_mpi_recipe *recipe)
{
    switch (fs_mpi_next_int(recipe)) {
    case MPI_DISTRIBUTE_BLOCK:
        return FARSIDE_DISTRIBUTE_BLOCK;
    case MPI_DISTRIBUTE_CYCLIC:
        return FARSIDE_DISTRIBUTE_CYCLIC;
    default:
        return FARSIDE_DISTRIBUTE_NONE;
    }
}

static int build_darray(struct fs_mpi_recipe *recipe, const farside_type_t *old,
                        farside_type_t **type)
{
    fs_mpi_next_int(recipe); /* The number of ranks, which the grid gives too. */
    int rank = fs_mpi_next_int(recipe);
    size_t dims = (size_t)fs_mpi_next_int(recipe);
    farside_dimension_t *dimensions = allocate(dims, sizeof *dimensions);
    if (dimensions == NULL)
        return no_memory();

    for (size_t i = 0; i < dims; i++)
        dimensions[i].length = (size_t)fs_mpi_next_count(recipe);
    for (size_t i = 0; i < dims; i++)
        dimensions[i].distribution = read_distribution(recipe);
    for (size_t i = 0; i < dims; i++) {
        int block = fs_mpi_next_int(recipe);
        if (block != MPI_DISTRIBUTE_DFLT_DARG &&
            dimensions[i].distribution != FARSIDE_DISTRIBUTE_NONE)
            dimensions[i].block = (size_t)block;
    }
    for (size_t i = 0; i < dims; i++)
        dimensions[i].ranks = fs_mpi_next_int(recipe);

    farside_status_t status =
        farside_type_darray(rank, dims, dimensions, read_order(recipe), old, type);
    free(dimensions);
    return fs_mpi_class_of(status);
}

/* A pair from MPI_Type_get_value_index, which is laid out as a C struct. */
static int build_pair(const farside_type_t *const *olds, farside_type_t **type)
{
    farside_type_info_t value = {.size = sizeof value}, index = {.size = sizeof index};
    farside_type_info(olds[0], &value);
    farside_type_info(olds[1], &index);
    const int64_t disps[] = {0, (value.extent + index.extent - 1) / index.extent * index.extent};
    return fs_mpi_class_of(farside_type_struct(2, (size_t[]){1, 1}, disps, olds, type));
}

static int build(struct fs_mpi_recipe *recipe, const farside_type_t *const *olds,
                 farside_type_t **type)
{
    switch (recipe->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED: /* match_bounds() does the rest. */
        return fs_mpi_class_of(farside_type_dup(olds[0], type));
    case MPI_COMBINER_CONTIGUOUS:
        return fs_mpi_class_of(
            farside_type_contiguous((size_t)fs_mpi_next_count(recipe), olds[0], type));
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        return build_vector(recipe, olds[0], type);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
        return build_list(recipe, olds, type);
    case MPI_COMBINER_SUBARRAY:
        return build_subarray(recipe, olds[0], type);
    case MPI_COMBINER_DARRAY:
        return build_darray(recipe, olds[0], type);
    case FS_MPI_COMBINER_VALUE_INDEX:
        return build_pair(olds, type);
    default:
        return FS_MPI_REFUSE(MPI_ERR_TYPE, "a datatype was made by the unknown combiner %d",
                             recipe->combiner);
    }
}

/* Decodes the types that a derived one is made of, and builds it from them. */
static int decode_derived(struct fs_mpi_recipe *recipe, farside_type_t **type)
{
    size_t count = recipe->type_count;
    const farside_type_t **olds = allocate(count, sizeof *olds);
    farside_type_t **owned = allocate(count, sizeof *owned);
    int error = olds == NULL || owned == NULL ? no_memory() : MPI_SUCCESS;

    size_t done = 0;
    for (; done < count && error == MPI_SUCCESS; done++) {
        const struct fs_mpi_type *known = fs_mpi_known_type(recipe->types[done]);
        struct fs_mpi_decoded part = {0};
        if (known != NULL)
            part.type = known->type;
        else
            error = fs_mpi_decode(recipe->types[done], &part);
        olds[done] = part.type;
        owned[done] = part.owned;
    }
    if (error == MPI_SUCCESS)
        error = build(recipe, olds, type);

    for (size_t i = 0; i < done; i++)
        farside_type_free(owned[i]);
    free(owned);
    free(olds);
    return error;
}

/*
 * Whether a 16-byte Fortran real of the recipe's precision is C's long double, and not binary128.
 */
static bool is_long_double(struct fs_mpi_recipe *recipe, size_t bytes)
{
    return bytes == sizeof(long double) && fs_mpi_next_int(recipe) <= LDBL_DIG;
}

/* Null for a named type that Farside lacks, such as a 2-byte real. */
static const farside_type_t *element_of(MPI_Datatype handle, struct fs_mpi_recipe *recipe,
                                        size_t bytes)
{
    switch (recipe->combiner) {
    case MPI_COMBINER_F90_INTEGER:
        return fs_mpi_element(FS_MPI_SIGNED, bytes);
    case MPI_COMBINER_F90_REAL:
        return is_long_double(recipe, bytes) ? FARSIDE_LONG_DOUBLE
                                             : fs_mpi_element(FS_MPI_REAL, bytes);
    case MPI_COMBINER_F90_COMPLEX:
        return is_long_double(recipe, bytes / 2) ? FARSIDE_LONG_DOUBLE_COMPLEX
                                                 : fs_mpi_element(FS_MPI_COMPLEX, bytes);
    default:
        return fs_mpi_named_element(handle, bytes);
    }
}

/* A type with no counterpart becomes bytes: it can be moved, and arithmetic on it is refused. */
static int decode_basic(MPI_Datatype handle, struct fs_mpi_recipe *recipe,
                        struct fs_mpi_decoded *decoded)
{
    MPI_Count bytes;
    int error = fs_mpi_host()->Type_size_x(handle, &bytes);
    if (error != MPI_SUCCESS)
        return error;

    decoded->type = element_of(handle, recipe, (size_t)bytes);
    if (decoded->type != NULL)
        return MPI_SUCCESS;
    return fs_mpi_class_of(farside_type_contiguous((size_t)bytes, FARSIDE_BYTE, &decoded->owned));
}

/*
 * Gives a new type the bounds that the host reports, which is what the program laid its data out
 * by. They differ after a resize, with MPI_LB and MPI_UB, and where the host pads in its own way.
 */
static int match_bounds(MPI_Datatype handle, farside_type_t **type)
{
    MPI_Count lower_bound, extent;
    int error = fs_mpi_host()->Type_get_extent_x(handle, &lower_bound, &extent);
    if (error != MPI_SUCCESS)
        return error;

    farside_type_info_t info = {.size = sizeof info};
    farside_type_info(*type, &info);
    if (info.lower_bound == lower_bound && info.extent == extent)
        return MPI_SUCCESS;

    farside_type_t *resized;
    farside_status_t status = farside_type_resized(lower_bound, extent, *type, &resized);
    if (status == FARSIDE_OK) {
        farside_type_free(*type);
        *type = resized;
    }
    return fs_mpi_class_of(status);
}

int fs_mpi_decode(MPI_Datatype handle, struct fs_mpi_decoded *decoded)
{
    struct fs_mpi_recipe recipe;
    int error = fs_mpi_recipe_read(handle, &recipe);
    if (error != MPI_SUCCESS)
        return error;

    struct fs_mpi_decoded result = {.derived = fs_mpi_is_derived(recipe.combiner)};
    error = result.derived || recipe.type_count > 0 ? decode_derived(&recipe, &result.owned)
                                                    : decode_basic(handle, &recipe, &result);
    fs_mpi_recipe_free(&recipe);

    if (error == MPI_SUCCESS && result.owned != NULL) {
        error = match_bounds(handle, &result.owned);
        result.type = result.owned;
    }
    if (error == MPI_SUCCESS)
        *decoded = result;
    else
        farside_type_free(result.owned);
    return error;
}
