#include "memory/heap.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/list.h"
#include "base/range.h"
#include "memory/buddy.h"

#define MAX_SMALL_BYTES (512 * FS_KIB)
#define FIRST_ARENA_ORDER 18
#define LARGE_ARENA_ORDER 22
#define LAST_ARENA_ORDER 25

/* A few freed chunks are kept, since programs allocate and free the same buffers in loops. */
#define MAX_SPARE_CHUNKS 8
#define MAX_SPARE_BYTES (32 * FS_MIB)

/* One of this rank's extents: an arena, or one large block. */
struct chunk {
    struct fs_range range;
    struct fs_extent extent;
    struct fs_buddy buddy; /* Only an arena has a tree. */
    bool committed;        /* Known to be so in full. */
    bool on_demand;        /* Never committed. As a spare, it serves only requests of its kind. */
    bool condemned; /* Nothing more is taken from it, and it stays until the heap is cleared. */
    struct fs_list link; /* In `arenas` or `spares`, or in neither if it is in use or condemned. */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *chunks; /* A search tree of all of them, by address. */
static struct fs_list arenas = {&arenas, &arenas};
static struct fs_list spares = {&spares, &spares};

static char *base_of(const struct chunk *chunk)
{
    return (char *)chunk->range.start;
}

static bool is_arena(const struct chunk *chunk)
{
    return chunk->buddy.shortfall != NULL;
}

static struct chunk *find(const void *address)
{
    return (struct chunk *)fs_range_find(&chunks, (uintptr_t)address, 1);
}

static void release(void *pointer)
{
    struct chunk *chunk = pointer;
    fs_list_remove(&chunk->link);
    fs_extent_destroy(chunk->extent, base_of(chunk));
    fs_buddy_clear(&chunk->buddy);
    free(chunk);
}

static void destroy(struct chunk *chunk)
{
    tdelete(chunk, &chunks, fs_range_compare);
    release(chunk);
}

static farside_status_t create(size_t bytes, size_t alignment, bool commit, struct chunk **created)
{
    struct chunk *chunk = calloc(1, sizeof *chunk);
    if (chunk == NULL)
        return FS_FAIL_MEMORY("the heap's records");

    void *base;
    farside_status_t status = fs_extent_create(bytes, alignment, &chunk->extent, &base);
    if (status != FARSIDE_OK) {
        free(chunk);
        return status;
    }
    chunk->range = (struct fs_range){(uintptr_t)base, chunk->extent.bytes};
    chunk->committed = commit;
    fs_list_init(&chunk->link);

    if (commit)
        status = fs_extent_commit(base, chunk->extent.offset, chunk->extent.bytes);
    if (status == FARSIDE_OK && tsearch(chunk, &chunks, fs_range_compare) == NULL)
        status = FS_FAIL_MEMORY("the heap's records");
    if (status != FARSIDE_OK) {
        release(chunk);
        return status;
    }
    *created = chunk;
    return FARSIDE_OK;
}

static farside_status_t add_arena(unsigned order, struct chunk **arena)
{
    farside_status_t status = create((size_t)1 << order, 1, true, arena);
    if (status != FARSIDE_OK)
        return status;
    if (!fs_buddy_init(&(*arena)->buddy, order)) {
        destroy(*arena);
        return FS_FAIL_MEMORY("the heap's records");
    }
    fs_list_append(&arenas, &(*arena)->link);
    return FARSIDE_OK;
}

static farside_status_t alloc_small(size_t bytes, char **base)
{
    unsigned order = fs_log2_ceil(fs_max(bytes, FS_CACHE_LINE));
    size_t next_order = fs_max(FIRST_ARENA_ORDER, order + 1);
    size_t offset = 0;
    struct chunk *arena;

    FS_LIST_EACH (node, &arenas) {
        arena = FS_CONTAINER_OF(node, struct chunk, link);
        if (fs_buddy_take(&arena->buddy, order, &offset)) {
            *base = base_of(arena) + offset;
            return FARSIDE_OK;
        }
        next_order = fs_max(next_order, fs_min(arena->buddy.order + 1, LAST_ARENA_ORDER));
    }

    farside_status_t status = add_arena((unsigned)next_order, &arena);
    if (status != FARSIDE_OK)
        return status;
    fs_buddy_take(&arena->buddy, order, &offset);
    *base = base_of(arena) + offset;
    return FARSIDE_OK;
}

static farside_status_t create_large(size_t bytes, size_t alignment, enum fs_heap_contents contents,
                                     struct chunk **created)
{
    if (contents != FS_HEAP_ON_DEMAND)
        return create(bytes, alignment, contents != FS_HEAP_UNCOMMITTED, created);

    farside_status_t status = fs_extent_check_room(bytes);
    if (status == FARSIDE_OK)
        status = create(bytes, alignment, false, created);
    if (status == FARSIDE_OK)
        (*created)->on_demand = true;
    return status;
}

static char *take_spare(size_t bytes, size_t alignment, enum fs_heap_contents contents)
{
    FS_LIST_EACH (node, &spares) {
        struct chunk *chunk = FS_CONTAINER_OF(node, struct chunk, link);
        if (chunk->range.bytes >= bytes && chunk->range.bytes - bytes <= bytes / 4 &&
            chunk->range.start % alignment == 0 &&
            (chunk->committed || contents == FS_HEAP_ON_DEMAND)) {
            fs_list_remove(node);
            return base_of(chunk);
        }
    }
    return NULL;
}

/* Keeps the newest spares that fit the limits. */
static void trim_spares(void)
{
    size_t count = 0;
    size_t bytes = 0;
    for (struct fs_list *node = spares.prev, *older; node != &spares; node = older) {
        struct chunk *chunk = FS_CONTAINER_OF(node, struct chunk, link);
        older = node->prev;
        if ((chunk->committed || chunk->on_demand) && count < MAX_SPARE_CHUNKS &&
            bytes + chunk->range.bytes <= MAX_SPARE_BYTES) {
            count++;
            bytes += chunk->range.bytes;
        } else {
            destroy(chunk);
        }
    }
}

farside_status_t fs_heap_alloc(size_t bytes, size_t alignment, enum fs_heap_contents contents,
                               void **base)
{
    farside_status_t status = FARSIDE_OK;
    char *used = NULL; /* Memory that has held other data. */
    struct chunk *fresh = NULL;
    alignment = fs_max(alignment, 1);

    pthread_mutex_lock(&mutex);
    if (bytes <= MAX_SMALL_BYTES && alignment <= fs_page_bytes())
        status = alloc_small(fs_max(bytes, alignment), &used);
    else if ((used = take_spare(bytes, alignment, contents)) == NULL)
        status = create_large(bytes, alignment, contents, &fresh);
    pthread_mutex_unlock(&mutex);

    if (status != FARSIDE_OK)
        return status;
    if (used != NULL && contents != FS_HEAP_ANY && contents != FS_HEAP_ON_DEMAND)
        memset(used, 0, bytes);
    *base = fresh != NULL ? base_of(fresh) : used;
    return FARSIDE_OK;
}

static bool free_small(struct chunk *arena, const char *base)
{
    if (!fs_buddy_give(&arena->buddy, (size_t)(base - base_of(arena))))
        return false;

    /* Small arenas stay, and one large one, so that a loop at the boundary doesn't thrash. */
    bool kept = false;
    if (fs_buddy_is_unused(&arena->buddy)) {
        FS_LIST_EACH (node, &arenas) {
            struct chunk *other = FS_CONTAINER_OF(node, struct chunk, link);
            if (!fs_buddy_is_unused(&other->buddy) || other->buddy.order < LARGE_ARENA_ORDER)
                continue;
            if (kept)
                destroy(other);
            kept = true;
        }
    }
    return true;
}

static bool free_large(struct chunk *chunk, const char *base)
{
    if (base != base_of(chunk) || !fs_list_empty(&chunk->link))
        return false;
    if (chunk->condemned)
        return true;
    fs_list_append(&spares, &chunk->link);
    trim_spares();
    return true;
}

bool fs_heap_free(void *base)
{
    pthread_mutex_lock(&mutex);
    struct chunk *chunk = find(base);
    bool freed =
        chunk != NULL && (is_arena(chunk) ? free_small(chunk, base) : free_large(chunk, base));
    pthread_mutex_unlock(&mutex);
    return freed;
}

void fs_heap_condemn(const void *address)
{
    pthread_mutex_lock(&mutex);
    struct chunk *chunk = find(address);
    if (chunk != NULL) {
        chunk->condemned = true;
        fs_list_remove(&chunk->link);
    }
    pthread_mutex_unlock(&mutex);
}

struct fs_place fs_heap_place(const void *base, size_t bytes)
{
    struct fs_place place = {0};
    pthread_mutex_lock(&mutex);
    const struct chunk *chunk = find(base);
    if (chunk != NULL && fs_range_holds(&chunk->range, (uintptr_t)base, bytes))
        place = (struct fs_place){chunk->extent, (uintptr_t)base - chunk->range.start};
    pthread_mutex_unlock(&mutex);
    return place;
}

void fs_heap_clear(void)
{
    tdestroy(chunks, release);
    chunks = NULL;
}
