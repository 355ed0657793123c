/* Symmetric blocks. Rank 0 chooses where each goes, and its choice rides on the agreement. */
#include <inttypes.h>

#include "global/space.h"

static bool is_chooser(void)
{
    return farside_team_world()->rank == 0;
}

/*
 * Gives all ranks a block's offset, or 0 if there is no room. `*taken` becomes the most that any
 * rank's own chunks take.
 */
static farside_status_t choose(farside_status_t status, size_t bytes, size_t alignment,
                               uint64_t *offset, uint64_t *taken)
{
    uint64_t chosen = 0;
    if (status == FARSIDE_OK && is_chooser())
        status = fs_blocks_take(&fs_symmetric_blocks, bytes, alignment, &chosen);
    struct fs_agreement agreement = {FS_COLLECTIVE_GLOBAL_ALLOC,
                                     fs_hash(fs_hash(0, bytes), alignment), fs_chunks_taken(FS_TOP),
                                     .rider = fs_rider_of_bits(&chosen, offset, sizeof chosen)};
    status = fs_team_agree(farside_team_world(), status, &agreement);
    /* After a timeout, other ranks may have been given the block. */
    if (status != FARSIDE_OK && chosen != 0 && farside_team_world()->broken == FARSIDE_OK)
        fs_blocks_give(&fs_symmetric_blocks, chosen);
    *taken = agreement.most;
    return status;
}

static farside_status_t add_chunk(uint64_t bytes)
{
    struct fs_range chunk;
    const farside_status_t added = fs_chunk_add(FS_BOTTOM, bytes, &chunk);
    const farside_status_t own =
        added == FARSIDE_OK && is_chooser() ? fs_blocks_grow(&fs_symmetric_blocks, chunk) : added;
    const farside_status_t status =
        fs_team_concur(farside_team_world(), own, FS_COLLECTIVE_GLOBAL_ALLOC);
    if (status != FARSIDE_OK && own == FARSIDE_OK && is_chooser())
        fs_blocks_shrink(&fs_symmetric_blocks);
    if (status != FARSIDE_OK && added == FARSIDE_OK)
        fs_chunk_take_back(chunk);
    return status;
}

static farside_status_t grow(size_t bytes, uint64_t taken_at_top)
{
    const uint64_t best = fs_chunk_best(FS_BOTTOM, bytes, taken_at_top);
    const farside_status_t status = add_chunk(best);
    return status == FARSIDE_ERR_NO_MEMORY && best > fs_chunk_least(bytes)
               ? add_chunk(fs_chunk_least(bytes))
               : status;
}

static farside_status_t enter(const char *call)
{
    const farside_status_t status = fs_global_enter(call);
    return status == FARSIDE_OK ? fs_enter(call) : status;
}

farside_status_t farside_global_alloc_symmetric(size_t bytes, size_t alignment, farside_ptr_t *ptr)
{
    farside_status_t status = enter(__func__);
    if (status != FARSIDE_OK)
        return status;

    uint64_t offset = 0, taken;
    status = choose(fs_block_check(bytes, alignment, ptr), bytes, alignment, &offset, &taken);
    if (status == FARSIDE_OK && offset == 0 &&
        (status = grow(fs_block_room(bytes, alignment), taken)) == FARSIDE_OK)
        status = choose(status, bytes, alignment, &offset, &taken);
    if (status == FARSIDE_OK && ptr != NULL)
        *ptr = farside_ptr_on(offset, farside_team_world()->rank);
    return status;
}

/* A block is handed out again only by a later agreement, which each rank joins after zeroing its
 * own. */
farside_status_t farside_global_free_symmetric(farside_ptr_t ptr)
{
    farside_status_t status = enter(__func__);
    if (status != FARSIDE_OK)
        return status;

    struct fs_range block = {fs_ptr_offset(ptr), 0};
    status = fs_global_flush();
    if (status == FARSIDE_OK && ptr != 0 && is_chooser() &&
        (block.bytes = fs_blocks_measure(&fs_symmetric_blocks, block.start)) == 0)
        status = FS_FAIL(FARSIDE_ERR_ARG,
                         "%s: %#" PRIx64
                         " is not from farside_global_alloc_symmetric, or has been freed",
                         __func__, ptr);

    struct fs_agreement agreement = {FS_COLLECTIVE_GLOBAL_FREE, block.start, .most = block.bytes};
    status = fs_team_agree(farside_team_world(), status, &agreement);
    if (status != FARSIDE_OK || agreement.most == 0)
        return status;
    block.bytes = agreement.most;
    fs_chunk_zero(block);
    if (is_chooser())
        fs_blocks_give(&fs_symmetric_blocks, block.start);
    return FARSIDE_OK;
}
