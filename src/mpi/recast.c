#include "recast.h"

#include <stdlib.h>

#include "error.h"

#define BATCH 64

struct blocks {
    size_t count;
    size_t *lengths; /* In elements. With null lists, the blocks are only counted. */
    int64_t *disps;
    bool all_divide;
};

static farside_status_t list_blocks(const farside_type_t *type, size_t element_bytes,
                                    struct blocks *blocks)
{
    blocks->count = 0;
    blocks->all_divide = true;
    for (size_t position = 0, count = BATCH; count == BATCH;) {
        farside_block_t batch[BATCH];
        const farside_status_t status =
            farside_type_blocks(farside_layout(1, type), &position, BATCH, batch, &count);
        if (status != FARSIDE_OK)
            return status;
        for (size_t i = 0; i < count; i++, blocks->count++) {
            blocks->all_divide &= batch[i].bytes % element_bytes == 0;
            if (blocks->lengths != NULL && blocks->disps != NULL) {
                blocks->lengths[blocks->count] = batch[i].bytes / element_bytes;
                blocks->disps[blocks->count] = batch[i].offset;
            }
        }
    }
    return FARSIDE_OK;
}

static farside_status_t build(const struct blocks *blocks, const farside_type_info_t *old,
                              const farside_type_t *element, farside_type_t **made)
{
    farside_type_t *list;
    farside_status_t status =
        farside_type_hindexed(blocks->count, blocks->lengths, blocks->disps, element, &list);
    if (status != FARSIDE_OK)
        return status;
    status = farside_type_resized(old->lower_bound, old->extent, list, made);
    farside_type_free(list);
    return status == FARSIDE_OK ? farside_type_commit(*made) : status;
}

int fs_mpi_recast(farside_layout_t *layout, const farside_type_t *element, farside_type_t **made)
{
    farside_type_info_t old = {.size = sizeof old}, one = {.size = sizeof one};
    farside_type_info(layout->type, &old);
    farside_type_info(element, &one);
    if (old.element == element || (int64_t)one.bytes != one.extent)
        return MPI_SUCCESS;

    if (old.true_lower_bound == 0 && old.element == layout->type &&
        (int64_t)old.bytes == old.extent) { /* It is an array of a predefined type. */
        size_t bytes;
        if (!__builtin_mul_overflow(layout->count, old.bytes, &bytes) && bytes % one.bytes == 0)
            *layout = farside_layout(bytes / one.bytes, element);
        return MPI_SUCCESS;
    }

    struct blocks blocks = {0};
    farside_status_t status = list_blocks(layout->type, one.bytes, &blocks);
    if (status != FARSIDE_OK || !blocks.all_divide)
        return fs_mpi_class_of(status);

    blocks.lengths = calloc(blocks.count + 1, sizeof *blocks.lengths);
    blocks.disps = calloc(blocks.count + 1, sizeof *blocks.disps);
    int error;
    if (blocks.lengths == NULL || blocks.disps == NULL) {
        error = FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory to translate a datatype");
    } else {
        list_blocks(layout->type, one.bytes, &blocks);
        error = fs_mpi_class_of(build(&blocks, &old, element, made));
    }
    if (error == MPI_SUCCESS)
        layout->type = *made;
    free(blocks.disps);
    free(blocks.lengths);
    return error;
}
