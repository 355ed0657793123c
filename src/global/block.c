/*
 * Cuts chunks into blocks. A short block is a cell of a slab, in which all cells have one length.
 * All bookkeeping is outside the heap, where a stray put can't reach it. Free memory is zeroed.
 */
#include <inttypes.h>
#include <pthread.h>

#include "global/space.h"
#include "memory/span.h"

#define CELL_STEP 16
#define MOST_CELL_BYTES 512
#define SLAB_BYTES (16 * FS_KIB)

/* A span that is taken: one block, or a slab. */
struct piece {
    struct fs_range range;
    struct fs_span *span;
    size_t cell_bytes; /* It is 0 for one block, which has none of the fields below. */
    struct fs_list in_roomy;
    size_t used;
    uint64_t is_used[SLAB_BYTES / CELL_STEP / 64];
};

struct fs_blocks {
    struct fs_bins bins;
    struct fs_staleness staleness; /* It lists every chunk that is all free, newest last. */
    void *pieces;                  /* A search tree. */
    struct fs_list
        roomy[MOST_CELL_BYTES / CELL_STEP + 1]; /* Slabs with a free cell, by its length. */
};

struct fs_blocks fs_symmetric_blocks;

static struct fs_blocks own_blocks;
static pthread_mutex_t own_mutex = PTHREAD_MUTEX_INITIALIZER;

/* ---- Pieces --------------------------------------------------------------------------------- */

farside_status_t fs_blocks_grow(struct fs_blocks *blocks, struct fs_range chunk)
{
    if (blocks->staleness.spans.next == NULL) {
        fs_list_init(&blocks->staleness.spans);
        for (size_t i = 0; i < FS_COUNT_OF(blocks->roomy); i++)
            fs_list_init(&blocks->roomy[i]);
    }
    struct fs_span *span = fs_span_create(chunk, NULL);
    if (span == NULL)
        return FS_FAIL_MEMORY("the global heap's records");
    fs_span_give(span, &blocks->bins, &blocks->staleness);
    return FARSIDE_OK;
}

void fs_blocks_shrink(struct fs_blocks *blocks)
{
    fs_span_destroy(FS_CONTAINER_OF(blocks->staleness.spans.prev, struct fs_span, in_stale),
                    &blocks->staleness);
}

/* It leaves `*taken` null if no chunk has room. */
static farside_status_t take_piece(struct fs_blocks *blocks, size_t bytes, size_t alignment,
                                   size_t cell_bytes, struct piece **taken)
{
    struct fs_span *span = fs_bins_find(&blocks->bins, bytes, alignment);
    if (span == NULL)
        return FARSIDE_OK;

    struct piece *piece = calloc(1, sizeof *piece);
    span = piece != NULL ? fs_span_take(span, bytes, alignment, &blocks->bins, &blocks->staleness)
                         : NULL;
    if (span != NULL) {
        *piece = (struct piece){span->range, span, .cell_bytes = cell_bytes};
        fs_list_init(&piece->in_roomy);
        if (tsearch(piece, &blocks->pieces, fs_range_compare) != NULL) {
            *taken = piece;
            return FARSIDE_OK;
        }
        fs_span_give(span, &blocks->bins, &blocks->staleness);
    }
    free(piece);
    return FS_FAIL_MEMORY("the global heap's records");
}

static void give_piece(struct fs_blocks *blocks, struct piece *piece)
{
    tdelete(piece, &blocks->pieces, fs_range_compare);
    fs_list_remove(&piece->in_roomy);
    fs_span_give(piece->span, &blocks->bins, &blocks->staleness);
    free(piece);
}

/* ---- Blocks --------------------------------------------------------------------------------- */

static uint64_t take_cell(struct piece *slab)
{
    size_t word = 0;
    while (slab->is_used[word] == UINT64_MAX)
        word++;
    const unsigned bit = (unsigned)__builtin_ctzll(~slab->is_used[word]);
    slab->is_used[word] |= UINT64_C(1) << bit;
    if (++slab->used == SLAB_BYTES / slab->cell_bytes)
        fs_list_remove(&slab->in_roomy);
    return slab->range.start + (word * 64 + bit) * slab->cell_bytes;
}

farside_status_t fs_blocks_take(struct fs_blocks *blocks, size_t bytes, size_t alignment,
                                uint64_t *offset)
{
    struct piece *piece = NULL;
    const size_t cell_bytes = fs_align_up(fs_max(bytes, 1), fs_max(alignment, CELL_STEP));
    *offset = 0;
    if (blocks->staleness.spans.next == NULL)
        return FARSIDE_OK;
    if (cell_bytes > MOST_CELL_BYTES) {
        const farside_status_t status = take_piece(blocks, fs_align_up(cell_bytes, FS_CACHE_LINE),
                                                   fs_max(alignment, FS_CACHE_LINE), 0, &piece);
        *offset = piece != NULL ? piece->range.start : 0;
        return status;
    }

    struct fs_list *roomy = &blocks->roomy[cell_bytes / CELL_STEP];
    if (fs_list_empty(roomy)) {
        const farside_status_t status =
            take_piece(blocks, SLAB_BYTES, MOST_CELL_BYTES, cell_bytes, &piece);
        if (piece == NULL)
            return status;
        fs_list_append(roomy, &piece->in_roomy);
    }
    *offset = take_cell(FS_CONTAINER_OF(roomy->next, struct piece, in_roomy));
    return FARSIDE_OK;
}

static struct piece *find(struct fs_blocks *blocks, uint64_t offset)
{
    return (struct piece *)fs_range_find(&blocks->pieces, offset, 1);
}

size_t fs_blocks_measure(struct fs_blocks *blocks, uint64_t offset)
{
    const struct piece *piece = find(blocks, offset);
    if (piece == NULL || piece->cell_bytes == 0)
        return piece != NULL && piece->range.start == offset ? piece->range.bytes : 0;
    const size_t cell = (offset - piece->range.start) / piece->cell_bytes;
    const bool is_start = piece->range.start + cell * piece->cell_bytes == offset;
    return is_start && (piece->is_used[cell / 64] >> cell % 64 & 1) ? piece->cell_bytes : 0;
}

/* The last slab of each length stays, so that a loop of one allocation and one free is cheap. */
void fs_blocks_give(struct fs_blocks *blocks, uint64_t offset)
{
    struct piece *piece = find(blocks, offset);
    if (piece->cell_bytes != 0) {
        struct fs_list *roomy = &blocks->roomy[piece->cell_bytes / CELL_STEP];
        const size_t cell = (offset - piece->range.start) / piece->cell_bytes;
        piece->is_used[cell / 64] &= ~(UINT64_C(1) << cell % 64);
        if (fs_list_empty(&piece->in_roomy))
            fs_list_append(roomy, &piece->in_roomy);
        if (--piece->used > 0 || roomy->next == roomy->prev)
            return;
    }
    give_piece(blocks, piece);
}

static void clear(struct fs_blocks *blocks)
{
    while (blocks->pieces != NULL)
        give_piece(blocks, *(struct piece **)blocks->pieces);
    while (blocks->staleness.spans.next != NULL && !fs_list_empty(&blocks->staleness.spans))
        fs_blocks_shrink(blocks);
    memset(blocks, 0, sizeof *blocks);
}

void fs_blocks_close(void)
{
    clear(&fs_symmetric_blocks);
    clear(&own_blocks);
}

/* ---- The calls ------------------------------------------------------------------------------ */

farside_status_t fs_block_check(size_t bytes, size_t alignment, const farside_ptr_t *ptr)
{
    if (ptr == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the output is null", fs_call);
    if (alignment != 0 && !fs_is_power_of_two(alignment))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the alignment %zu is not a power of two", fs_call,
                       alignment);
    if (alignment > fs_space_alignment(fs_global.bytes))
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                       "%s: the alignment %zu is more than the global heap's own, of %zu", fs_call,
                       alignment, (size_t)fs_space_alignment(fs_global.bytes));
    if (bytes >= fs_global.bytes)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                       "%s: %zu bytes are more than the global heap's limit of %zu", fs_call, bytes,
                       (size_t)fs_global.bytes);
    return FARSIDE_OK;
}

static farside_status_t grow_own(size_t bytes)
{
    const uint64_t best = fs_chunk_best(FS_TOP, bytes, fs_chunks_taken(FS_BOTTOM));
    struct fs_range chunk;
    const bool muted = fs_error_mute(true);
    farside_status_t status = fs_chunk_add(FS_TOP, best, &chunk);
    fs_error_mute(muted);
    if (status != FARSIDE_OK)
        status = fs_chunk_add(FS_TOP, fs_chunk_least(bytes), &chunk);
    return status == FARSIDE_OK ? fs_blocks_grow(&own_blocks, chunk) : status;
}

farside_status_t farside_global_alloc(size_t bytes, size_t alignment, farside_ptr_t *ptr)
{
    farside_status_t status = fs_global_enter(__func__);
    if (status != FARSIDE_OK || (status = fs_block_check(bytes, alignment, ptr)) != FARSIDE_OK)
        return status;

    uint64_t offset;
    pthread_mutex_lock(&own_mutex);
    status = fs_blocks_take(&own_blocks, bytes, alignment, &offset);
    if (status == FARSIDE_OK && offset == 0 &&
        (status = grow_own(fs_block_room(bytes, alignment))) == FARSIDE_OK)
        status = fs_blocks_take(&own_blocks, bytes, alignment, &offset);
    pthread_mutex_unlock(&own_mutex);
    if (status == FARSIDE_OK)
        *ptr = farside_ptr_on(offset, fs_global.win->window->team.rank);
    return status;
}

farside_status_t farside_global_free(farside_ptr_t ptr)
{
    const farside_status_t status = ptr != 0 ? fs_global_enter(__func__) : FARSIDE_OK;
    if (status != FARSIDE_OK || ptr == 0)
        return status;
    if (farside_ptr_rank(ptr) != fs_global.win->window->team.rank)
        return FS_FAIL(FARSIDE_ERR_RANK,
                       "%s: %#" PRIx64 " is in the memory of rank %d, which alone can free it",
                       __func__, ptr, farside_ptr_rank(ptr));

    pthread_mutex_lock(&own_mutex);
    const struct fs_range block = {fs_ptr_offset(ptr),
                                   fs_blocks_measure(&own_blocks, fs_ptr_offset(ptr))};
    if (block.bytes != 0) {
        fs_chunk_zero(block);
        fs_blocks_give(&own_blocks, block.start);
    }
    pthread_mutex_unlock(&own_mutex);
    if (block.bytes == 0)
        return FS_FAIL(FARSIDE_ERR_ARG,
                       "%s: %#" PRIx64 " is not from farside_global_alloc, or has been freed",
                       __func__, ptr);
    return FARSIDE_OK;
}
