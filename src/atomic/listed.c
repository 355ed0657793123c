#include "atomic/listed.h"

#include "atomic/loops.h"

/* Up to this length, one loop over all blocks beats a call of a vector loop for each. */
#define MOST_SCALAR_BYTES 48

static void apply_each(const struct fs_listed_update *update, const struct fs_listing *listing,
                       char *base, char *result)
{
    const farside_op_t op = update->op;
    const bool computes = op < FARSIDE_OP_REPLACE;
    fs_loop *scalar = computes ? fs_scalar_loops[update->element][op] : NULL;
    fs_loop *vector =
        computes ? fs_loop_for(fs_simd_best(), op, update->element, FS_TINY_BYTES) : NULL;
    for (size_t i = 0, done = 0, bytes; i < listing->count; i++, done += bytes) {
        char *target = fs_address(base, listing->offsets[i]);
        bytes = fs_listing_block_bytes(listing, i);
        if (result != NULL)
            fs_copy(result + done, target, bytes);
        if (computes)
            (bytes < FS_TINY_BYTES ? scalar : vector)(target, 0, update->source + done, 0, bytes,
                                                      1);
        else if (op == FARSIDE_OP_REPLACE)
            fs_copy(target, update->source + done, bytes);
    }
}

void fs_listed_apply(const struct fs_listed_update *update, const struct fs_listing *listing)
{
    const farside_op_t op = update->op;
    const size_t bytes = listing->bytes, count = listing->count;
    char *base = fs_address(update->target, listing->base);
    /* A fetch of a block that is listed twice must see the first update. */
    if (listing->starts != NULL ||
        (update->result != NULL && op != FARSIDE_OP_NO_OP && !listing->ascends)) {
        apply_each(update, listing, base, update->result);
        return;
    }

    if (update->result != NULL)
        fs_copy_listed((struct fs_ends){update->result, base}, FS_PACK, listing->offsets, bytes,
                       bytes, count);
    if (op == FARSIDE_OP_NO_OP)
        return;
    if (op == FARSIDE_OP_REPLACE)
        fs_copy_listed((struct fs_ends){base, update->source}, FS_UNPACK, listing->offsets, bytes,
                       bytes, count);
    else if (bytes <= MOST_SCALAR_BYTES && fs_listed_loops[update->element][op] != NULL)
        fs_listed_loops[update->element][op](base, listing->offsets, update->source, bytes, count);
    else
        apply_each(update, listing, base, NULL);
}
