/* The chunks of this rank's space. */
#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>

#include "boot/topology.h"
#include "global/space.h"
#include "memory/arena.h"
#include "node/extent.h"

/* A block up to this long is likely to be used again soon, so it keeps its pages. */
#define MOST_KEPT_BYTES FS_MIB

static struct {
    pthread_mutex_t mutex;
    uint64_t taken[2]; /* By fs_end. */
    void *tree;        /* Of fs_arena, by address. */
} chunks = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static char *address_of(uint64_t offset)
{
    return (char *)(uintptr_t)(fs_global.bases[fs_global.win->window->team.rank] + offset);
}

static uint64_t room_beside(uint64_t taken)
{
    return fs_global.bytes - fs_min(fs_global.bytes, FS_GRANULE_BYTES + taken);
}

uint64_t fs_chunks_taken(enum fs_end end)
{
    pthread_mutex_lock(&chunks.mutex);
    const uint64_t taken = chunks.taken[end];
    pthread_mutex_unlock(&chunks.mutex);
    return taken;
}

uint64_t fs_chunk_least(size_t bytes)
{
    return fs_align_up(fs_max(bytes, 1), FS_GRANULE_BYTES);
}

/* Doubling keeps the chunks few, but leaves the other end most of the room that remains. */
uint64_t fs_chunk_best(enum fs_end end, size_t bytes, uint64_t taken_at_other_end)
{
    const uint64_t taken = fs_chunks_taken(end);
    return fs_chunk_least(
        fs_max(bytes, fs_min(taken, room_beside(taken + taken_at_other_end) / 4)));
}

static void set_granules(struct fs_granule *granules, struct fs_range range, uint64_t place,
                         uint64_t end)
{
    for (uint64_t at = range.start; at < range.start + range.bytes; at += FS_GRANULE_BYTES) {
        struct fs_granule *granule = &granules[at / FS_GRANULE_BYTES];
        atomic_store_explicit(&granule->shift, place - range.start, memory_order_relaxed);
        atomic_store_explicit(&granule->end, end, memory_order_release);
    }
}

static void publish(const struct fs_arena *arena, struct fs_range range, uint64_t end)
{
    set_granules(fs_global.own_granules, range, arena->range.start - (uintptr_t)fs_global.file,
                 end);
    if (arena->extent.bytes != 0 && arena->extent.offset + arena->extent.bytes <= fs_global.reach)
        set_granules(fs_global.shared_granules, range, arena->extent.offset, end);
}

/* The kernel checks a private mapping as it does for malloc(). Without a file, it stays private. */
static farside_status_t provide(struct fs_arena *arena)
{
    void *base = (void *)(uintptr_t)arena->range.start;
    if (mprotect(base, arena->range.bytes, PROT_READ | PROT_WRITE) != 0)
        return fs_extent_refuse_mapping(arena->range.bytes);
    if (fs_global.shared_granules == NULL)
        return FARSIDE_OK;

    const bool muted = fs_error_mute(true);
    if (fs_extent_create(arena->range.bytes, fs_extent_limit(), &arena->extent, &base) ==
        FARSIDE_OK)
        fs_topology_place(base, arena->range.bytes);
    fs_error_mute(muted);
    return FARSIDE_OK;
}

/* The addresses stay reserved. */
static void destroy(struct fs_arena *arena)
{
    tdelete(arena, &chunks.tree, fs_range_compare);
    if (mmap((void *)(uintptr_t)arena->range.start, arena->range.bytes, PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED &&
        arena->extent.bytes != 0)
        fs_extent_release(arena->extent);
    free(arena);
}

static farside_status_t create(struct fs_range range)
{
    struct fs_arena *arena = malloc(sizeof *arena);
    if (arena != NULL)
        *arena = (struct fs_arena){.range = {(uintptr_t)address_of(range.start), range.bytes}};
    if (arena == NULL || tsearch(arena, &chunks.tree, fs_range_compare) == NULL) {
        free(arena);
        return FS_FAIL_MEMORY("the global heap's records");
    }

    farside_status_t status = provide(arena);
    if (status == FARSIDE_OK) {
        fs_lock(&fs_home()->lock);
        status = fs_regions_add_at(fs_global.win->window, arena->range,
                                   arena->extent.bytes != 0 ? arena->extent.offset : 0);
        fs_unlock(&fs_home()->lock);
    }
    if (status == FARSIDE_OK)
        publish(arena, range, range.start + range.bytes);
    else
        destroy(arena);
    return status;
}

farside_status_t fs_chunk_add(enum fs_end end, uint64_t bytes, struct fs_range *range)
{
    pthread_mutex_lock(&chunks.mutex);
    const uint64_t taken = chunks.taken[FS_BOTTOM] + chunks.taken[FS_TOP];
    *range = (struct fs_range){end == FS_BOTTOM ? FS_GRANULE_BYTES + chunks.taken[end]
                                                : fs_global.bytes - chunks.taken[end] - bytes,
                               bytes};
    const farside_status_t status =
        bytes <= room_beside(taken)
            ? create(*range)
            : FS_FAIL(
                  FARSIDE_ERR_NO_MEMORY,
                  "%s: the global heap has %zu bytes, and %zu more would pass its limit of %zu, "
                  "which is at most 4 times the machine's memory or a quarter of ulimit -v",
                  fs_call, (size_t)taken, (size_t)bytes, (size_t)fs_global.bytes);
    if (status == FARSIDE_OK)
        chunks.taken[end] += bytes;
    pthread_mutex_unlock(&chunks.mutex);
    return status;
}

static struct fs_arena *find(uint64_t offset)
{
    pthread_mutex_lock(&chunks.mutex);
    struct fs_range *found = fs_range_find(&chunks.tree, (uintptr_t)address_of(offset), 1);
    pthread_mutex_unlock(&chunks.mutex);
    return (struct fs_arena *)found;
}

farside_status_t farside_ptr_chunk(farside_ptr_t ptr, farside_ptr_t *start, size_t *bytes)
{
    const farside_status_t status = fs_global_enter(__func__);
    if (status != FARSIDE_OK)
        return status;
    if (start == NULL || bytes == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: an output is null", __func__);

    const bool is_own =
        fs_ptr_is_in_space(ptr) && farside_ptr_rank(ptr) == fs_global.win->window->team.rank;
    const struct fs_arena *arena = is_own ? find(fs_ptr_offset(ptr)) : NULL;
    if (arena == NULL)
        return FS_FAIL(FARSIDE_ERR_RANGE,
                       "%s: %#" PRIx64 " is not in the caller's part of the heap", __func__, ptr);
    *start = ptr - (fs_ptr_disp(ptr) - arena->range.start);
    *bytes = arena->range.bytes;
    return FARSIDE_OK;
}

void fs_chunk_take_back(struct fs_range range)
{
    struct fs_arena *arena = find(range.start);
    publish(arena, range, 0);
    fs_lock(&fs_home()->lock);
    fs_regions_remove(fs_global.win->window, arena->range.start);
    fs_unlock(&fs_home()->lock);

    pthread_mutex_lock(&chunks.mutex);
    destroy(arena);
    chunks.taken[FS_BOTTOM] -= range.bytes;
    pthread_mutex_unlock(&chunks.mutex);
}

/* An adapter would go on using the old pages of a lease, and adopted pages don't come back as
 * zeroes. */
void fs_chunk_zero(struct fs_range range)
{
    if (range.bytes <= MOST_KEPT_BYTES) {
        memset(address_of(range.start), 0, range.bytes);
        return;
    }

    struct fs_window *window = fs_global.win->window;
    const struct fs_arena *arena = find(range.start);
    for (uint64_t done = 0; done < range.bytes; done += FS_GRANULE_BYTES) {
        char *start = address_of(range.start + done);
        const struct fs_range piece = {(uintptr_t)start,
                                       fs_min(range.bytes - done, FS_GRANULE_BYTES)};
        fs_lock(&fs_home()->lock);
        const bool keeps_pages =
            fs_range_find(&window->leases.tree, piece.start, piece.bytes) != NULL ||
            (arena->extent.bytes == 0 && window->candidates.may_move);
        if (!keeps_pages)
            fs_arena_zero(arena, piece);
        fs_unlock(&fs_home()->lock);
        if (keeps_pages)
            memset(start, 0, piece.bytes);
    }
}

/* A rank that has not come to finalize may still use a chunk, so its pages go only with the file.
 */
void fs_chunks_close(void)
{
    tdestroy(chunks.tree, free);
    chunks.tree = NULL;
    chunks.taken[FS_BOTTOM] = chunks.taken[FS_TOP] = 0;
}
