#include "memory/mapping.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/list.h"
#include "base/range.h"
#include "node/node.h"
#include "node/whole.h"

/*
 * Unused mappings linger, since the next window often lies in the same arena. One is only a view of
 * some offsets, so it is right for any later extent that has the same ones.
 */
#define IDLE_PER_MEMBER 8
#define IDLE_BYTES_PER_MEMBER (32 * FS_MIB)

/* The share of `ulimit -v` that mappings may take where they are only quicker, and not needed. */
#define CHEAP_DIVISOR 8

/*
 * The kernel limits a process to some 65,000 mappings. So on a node of more than FEW_MEMBERS, or
 * once there are FEW_MAPPINGS, one wide mapping of the file serves for all further extents.
 */
#define FEW_MEMBERS 4
#define FEW_MAPPINGS 64

struct fs_mapping {
    struct fs_extent extent;
    struct fs_range span; /* In this process. */
    size_t users;
    struct fs_list link; /* In `idle` while it has no users. */
};

static struct {
    pthread_mutex_t mutex;
    void *by_extent, *by_span; /* Two trees of the same mappings. */
    struct fs_list idle;
    size_t idle_count, idle_bytes, count, bytes;
    struct fs_extent wide; /* It is empty if there is to be no such mapping. */
    bool knows_wide;
} mappings = {.mutex = PTHREAD_MUTEX_INITIALIZER, .idle = {&mappings.idle, &mappings.idle}};

static int compare_extents(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct fs_extent));
}

/* The file starts with the node's header, so no other mapping here has that offset. */
static bool is_wide(struct fs_extent extent)
{
    return extent.offset == 0;
}

static void forget(void *pointer)
{
    struct fs_mapping *mapping = pointer;
    tdelete(&mapping->span, &mappings.by_span, fs_range_compare);
    mappings.count--;
    mappings.bytes -= mapping->span.bytes;
    free(mapping);
}

static void unmap(void *pointer)
{
    struct fs_mapping *mapping = pointer;
    munmap((void *)(uintptr_t)mapping->span.start, mapping->span.bytes);
    forget(mapping);
}

static void leave_idle(struct fs_mapping *mapping)
{
    fs_list_remove(&mapping->link);
    mappings.idle_count--;
    mappings.idle_bytes -= mapping->span.bytes;
}

static void trim_idle(size_t count, size_t bytes)
{
    while (mappings.idle_count > count || mappings.idle_bytes > bytes) {
        struct fs_mapping *oldest = FS_CONTAINER_OF(mappings.idle.next, struct fs_mapping, link);
        leave_idle(oldest);
        tdelete(oldest, &mappings.by_extent, compare_extents);
        unmap(oldest);
    }
}

static farside_status_t map(struct fs_extent extent, struct fs_mapping **mapped)
{
    struct fs_mapping *mapping = calloc(1, sizeof *mapping);
    if (mapping == NULL)
        return FS_FAIL_MEMORY("a mapping");

    void *base = NULL;
    farside_status_t status = fs_extent_map(extent, &base);
    if (status != FARSIDE_OK) {
        free(mapping);
        return status;
    }
    mapping->extent = extent;
    mapping->span = (struct fs_range){(uintptr_t)base, extent.bytes};
    mappings.count++;
    mappings.bytes += extent.bytes;
    if (is_wide(extent))
        madvise(base, extent.bytes, MADV_DONTDUMP); /* A dump would fill in all its holes. */
    if (tsearch(&mapping->span, &mappings.by_span, fs_range_compare) == NULL ||
        tsearch(mapping, &mappings.by_extent, compare_extents) == NULL) {
        unmap(mapping);
        return FS_FAIL_MEMORY("a mapping");
    }
    *mapped = mapping;
    return FARSIDE_OK;
}

static uint64_t cheap_bytes(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return limit.rlim_cur / CHEAP_DIVISOR;
}

static farside_status_t use(struct fs_place place, void **address)
{
    farside_status_t status = FARSIDE_OK;
    struct fs_mapping **known = tfind(&place.extent, &mappings.by_extent, compare_extents);
    struct fs_mapping *mapping = known != NULL ? *known : NULL;
    if (mapping == NULL)
        status = map(place.extent, &mapping);
    else if (mapping->users == 0 && !is_wide(mapping->extent))
        leave_idle(mapping);
    if (status == FARSIDE_OK) {
        mapping->users++;
        *address = (void *)(uintptr_t)(mapping->span.start + place.offset);
    }
    return status;
}

/* Under `ulimit -v` there is none, since its addresses would count against the program. */
static bool use_wide(uint64_t offset, uint64_t end, void **address)
{
    if (!mappings.knows_wide && cheap_bytes() == RLIM_INFINITY / CHEAP_DIVISOR)
        mappings.wide.bytes = fs_whole_reach();
    mappings.knows_wide = true;
    if (end > mappings.wide.bytes)
        return false;

    const bool muted = fs_error_mute(true);
    if (use((struct fs_place){mappings.wide, offset}, address) != FARSIDE_OK)
        mappings.wide.bytes = 0;
    fs_error_mute(muted);
    return mappings.wide.bytes != 0;
}

uint64_t fs_mapping_acquire_file(void **start)
{
    pthread_mutex_lock(&mappings.mutex);
    const uint64_t bytes = use_wide(0, 1, start) ? mappings.wide.bytes : 0;
    pthread_mutex_unlock(&mappings.mutex);
    return bytes;
}

farside_status_t fs_mapping_acquire(struct fs_place place, void **address)
{
    pthread_mutex_lock(&mappings.mutex);
    const bool goes_wide =
        (fs_node.members > FEW_MEMBERS || mappings.count >= FEW_MAPPINGS) &&
        use_wide(fs_place_in_file(place), place.extent.offset + place.extent.bytes, address);
    const farside_status_t status = goes_wide ? FARSIDE_OK : use(place, address);
    pthread_mutex_unlock(&mappings.mutex);
    return status;
}

void fs_mapping_release(const void *address)
{
    if (address == NULL)
        return;

    pthread_mutex_lock(&mappings.mutex);
    struct fs_mapping *mapping = FS_CONTAINER_OF(
        fs_range_find(&mappings.by_span, (uintptr_t)address, 1), struct fs_mapping, span);
    /* The wide one would push all others out, and is soon needed again, so it never idles. */
    if (--mapping->users == 0 && !is_wide(mapping->extent)) {
        fs_list_append(&mappings.idle, &mapping->link);
        mappings.idle_count++;
        mappings.idle_bytes += mapping->span.bytes;
        /* Only more than a few megabytes are worth asking for the limit. */
        const size_t members = (size_t)fs_node.members;
        trim_idle(IDLE_PER_MEMBER * members,
                  mappings.idle_bytes > 4 * FS_MIB
                      ? fs_min(IDLE_BYTES_PER_MEMBER * members, cheap_bytes() / CHEAP_DIVISOR)
                      : SIZE_MAX);
    }
    pthread_mutex_unlock(&mappings.mutex);
}

struct fs_place fs_place_of(const void *base, size_t bytes)
{
    struct fs_place place;
    if (fs_heap_find(base, bytes, &place))
        return place;

    pthread_mutex_lock(&mappings.mutex);
    const struct fs_range *span = fs_range_find(&mappings.by_span, (uintptr_t)base, 1);
    if (span != NULL && fs_range_holds(span, (uintptr_t)base, bytes))
        place = (struct fs_place){FS_CONTAINER_OF(span, struct fs_mapping, span)->extent,
                                  (uintptr_t)base - span->start};
    pthread_mutex_unlock(&mappings.mutex);
    return place;
}

bool fs_mapping_holds(uint64_t address)
{
    pthread_mutex_lock(&mappings.mutex);
    const bool holds = fs_range_find(&mappings.by_span, address, 1) != NULL;
    pthread_mutex_unlock(&mappings.mutex);
    return holds;
}

bool fs_mapping_is_cheap(uint64_t bytes)
{
    pthread_mutex_lock(&mappings.mutex);
    bytes += mappings.bytes - mappings.idle_bytes;
    pthread_mutex_unlock(&mappings.mutex);
    return bytes <= cheap_bytes();
}

static void unmap_unless_used(void *pointer)
{
    (((struct fs_mapping *)pointer)->users > 0 ? forget : unmap)(pointer);
}

void fs_mapping_clear(bool keep)
{
    trim_idle(0, 0);
    tdestroy(mappings.by_extent, keep ? unmap_unless_used : unmap);
    mappings.by_extent = NULL;
    mappings.wide.bytes = 0;
    mappings.knows_wide = false;
}
