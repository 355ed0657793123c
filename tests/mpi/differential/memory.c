/* A pool of blocks from MPI_Alloc_mem, from a byte to 64 MiB. Some are never freed. */
#include "differential.h"

#define MAX_BYTES (64 << 20)
#define PATCH_BYTES ((size_t)8192)
#define PATCHES 16

static struct block pool[8];

/* Large blocks are used only in patches, the first and the last of which are at their ends. */
static struct block patch_of(const struct block *block, size_t patch)
{
    if (block->bytes <= PATCHES * PATCH_BYTES)
        return (struct block){block->base, patch == 0 ? block->bytes : 0};
    const size_t offset = (block->bytes - PATCH_BYTES) * patch / (PATCHES - 1);
    return (struct block){block->base + offset, PATCH_BYTES};
}

void block_write(const struct block *block, struct dice *dice)
{
    for (size_t i = 0; i < PATCHES; i++) {
        const struct block patch = patch_of(block, i);
        roll_bytes(dice, patch.base, patch.bytes);
    }
}

void block_see(const struct block *block)
{
    for (size_t i = 0; i < PATCHES; i++) {
        const struct block patch = patch_of(block, i);
        see(patch.base, patch.bytes);
    }
}

void block_allocate(struct block *block)
{
    struct dice mine = dice_for(roll_bits(&plan), rank_in(MPI_COMM_WORLD), 0);
    block->bytes = (size_t)roll_size(&plan, MAX_BYTES);
    say(" allocate %zu bytes", block->bytes);
    MPI_Alloc_mem((MPI_Aint)block->bytes, MPI_INFO_NULL, &block->base);
    block_write(block, &mine);
}

void block_free(struct block *block)
{
    if (block->base != NULL)
        MPI_Free_mem(block->base);
    *block = (struct block){0};
}

struct block *pick_block(void)
{
    struct block *block = &pool[roll(&plan, COUNT_OF(pool))];
    if (block->base == NULL)
        block_allocate(block);
    return block;
}

void blocks_see(void)
{
    for (int i = 0; i < COUNT_OF(pool); i++)
        block_see(&pool[i]);
}

void step_memory(void)
{
    say(" memory:");
    for (int changes = 1 + roll(&plan, 6); changes > 0; changes--) {
        struct block *block = &pool[roll(&plan, COUNT_OF(pool))];
        if (block->base != NULL)
            say(" free %zu bytes", block->bytes);
        block_free(block);
        if (!one_in(&plan, 4))
            block_allocate(block);
    }

    void *nothing;
    MPI_Alloc_mem(0, MPI_INFO_NULL, &nothing);
    MPI_Free_mem(nothing);
    blocks_see();
}
