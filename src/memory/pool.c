#include "memory/pool.h"

#include <stdlib.h>

#include "base/assert.h"
#include "base/error.h"

/* A new arena adds at most an eighth to its pool, and has room for at most 64 such requests. */
#define LEAST_ARENA_BYTES (256 * FS_KIB)
#define GROWTH_DIVISOR 8
#define MOST_REQUESTS 64

struct member {
    struct fs_arena arena;
    struct fs_pool *pool; /* Null once that has been retired. */
    struct fs_list in_pool;
};

static struct fs_staleness staleness = {.spans = {&staleness.spans, &staleness.spans}};

const struct fs_arena *fs_pool_arena_of(const struct fs_span *block)
{
    return &((const struct member *)block->owner)->arena;
}

static void purge(struct fs_span *span)
{
    struct member *member = span->owner;
    if (!fs_span_is_whole(span)) {
        fs_arena_discard(&member->arena, span->range);
        fs_span_set_stale(span, 0, &staleness);
        return;
    }
    if (member->pool != NULL)
        member->pool->bytes -= member->arena.range.bytes;
    fs_span_destroy(span, &staleness);
    fs_list_remove(&member->in_pool);
    fs_arena_destroy(&member->arena);
    free(member);
}

void fs_pools_purge_down_to(size_t bytes)
{
    while (staleness.bytes > bytes)
        purge(FS_CONTAINER_OF(staleness.spans.next, struct fs_span, in_stale));
}

/* Where a limit refuses the larger arena, only what is in use may count against the request. */
static farside_status_t create_arena(const struct fs_pool *pool, size_t bytes, size_t alignment,
                                     struct fs_arena *arena)
{
    const uint64_t limit =
        pool->file_share != 0 ? fs_max(fs_extent_limit() / pool->file_share, 1) : 0;
    const size_t least = fs_max(bytes, LEAST_ARENA_BYTES);
    const size_t generous =
        fs_max(least, fs_min(pool->bytes / GROWTH_DIVISOR / least, MOST_REQUESTS) * least);

    const bool muted = fs_error_mute(true);
    const farside_status_t status = fs_arena_create(generous, alignment, limit, arena);
    fs_error_mute(muted);
    if (status == FARSIDE_OK)
        return status;
    fs_pools_purge_down_to(0);
    return fs_arena_create(bytes, alignment, limit, arena);
}

/* Adds an arena, and gives the span that covers it. */
static farside_status_t grow(struct fs_pool *pool, size_t bytes, size_t alignment,
                             struct fs_span **whole)
{
    struct fs_arena arena;
    const farside_status_t status = create_arena(pool, bytes, alignment, &arena);
    if (status != FARSIDE_OK)
        return status;

    struct member *member = malloc(sizeof *member);
    *whole = member != NULL ? fs_span_create(arena.range, member) : NULL;
    if (*whole == NULL) {
        free(member);
        fs_arena_destroy(&arena);
        return FS_FAIL_MEMORY("the heap's records");
    }
    *member = (struct member){.arena = arena, .pool = pool};
    fs_list_append(&pool->arenas, &member->in_pool);
    pool->bytes += arena.range.bytes;
    return FARSIDE_OK;
}

farside_status_t fs_pool_take(struct fs_pool *pool, size_t bytes, size_t alignment, bool zeroed,
                              struct fs_span **block)
{
    struct fs_span *span = fs_bins_find(&pool->bins, bytes, alignment);
    const bool fresh = span == NULL;
    const farside_status_t status = fresh ? grow(pool, bytes, alignment, &span) : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;

    *block = fs_span_take(span, bytes, alignment, &pool->bins, &staleness);
    if (*block == NULL) {
        if (fresh)
            purge(span);
        return FS_FAIL_MEMORY("the heap's records");
    }
    if (zeroed && !fresh)
        fs_arena_zero(fs_pool_arena_of(*block), (*block)->range);
    return FARSIDE_OK;
}

void fs_pool_give(struct fs_span *block)
{
    struct fs_pool *pool = ((struct member *)block->owner)->pool;
    struct fs_span *span = fs_span_give(block, pool != NULL ? &pool->bins : NULL, &staleness);
    if (pool == NULL || span->stale > FS_MOST_STALE_BYTES)
        purge(span);
    fs_pools_purge_down_to(FS_MOST_STALE_BYTES);
}

void fs_pool_retire(struct fs_pool *pool, void (*convert)(struct fs_arena *arena))
{
    FS_ASSERT(staleness.bytes == 0);
    fs_bins_clear(&pool->bins);
    for (struct fs_list *node; (node = fs_list_pop(&pool->arenas)) != NULL;) {
        struct member *member = FS_CONTAINER_OF(node, struct member, in_pool);
        if (convert != NULL)
            convert(&member->arena);
        member->arena.extent.bytes = 0;
        member->pool = NULL;
    }
    pool->bytes = 0;
}
