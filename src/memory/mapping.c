#include "memory/mapping.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/list.h"
#include "base/range.h"
#include "node/node.h"

/*
 * Unused mappings linger, since the next window often lies in the same arena. One can't go stale,
 * because offsets are never reused, and it holds no memory once its owner destroys the extent.
 */
#define IDLE_PER_MEMBER 8

struct fs_mapping {
    struct fs_range range; /* In the file. */
    struct fs_range span;  /* In this process. */
    size_t users;
    struct fs_list link; /* In `idle` while it has no users. */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *mappings, *spans; /* Two trees of the same mappings. */
static struct fs_list idle = {&idle, &idle};
static size_t idle_count;

static void unmap(void *pointer)
{
    struct fs_mapping *mapping = pointer;
    tdelete(&mapping->span, &spans, fs_range_compare);
    munmap((void *)(uintptr_t)mapping->span.start, mapping->span.bytes);
    free(mapping);
}

static farside_status_t map(struct fs_extent extent, struct fs_mapping **mapped)
{
    struct fs_mapping *mapping = calloc(1, sizeof *mapping);
    if (mapping == NULL)
        return FS_FAIL_MEMORY("a mapping");

    void *base;
    farside_status_t status = fs_extent_map(extent, 1, &base);
    if (status != FARSIDE_OK) {
        free(mapping);
        return status;
    }
    mapping->range = (struct fs_range){extent.offset, extent.bytes};
    mapping->span = (struct fs_range){(uintptr_t)base, extent.bytes};
    if (tsearch(&mapping->span, &spans, fs_range_compare) == NULL ||
        tsearch(mapping, &mappings, fs_range_compare) == NULL) {
        unmap(mapping);
        return FS_FAIL_MEMORY("a mapping");
    }
    *mapped = mapping;
    return FARSIDE_OK;
}

farside_status_t fs_mapping_acquire(struct fs_place place, void **address)
{
    farside_status_t status = FARSIDE_OK;
    pthread_mutex_lock(&mutex);

    struct fs_mapping *found = (void *)fs_range_find(&mappings, place.extent.offset, 1);
    if (found == NULL) {
        status = map(place.extent, &found);
    } else if (found->users == 0) {
        fs_list_remove(&found->link);
        idle_count--;
    }
    if (status == FARSIDE_OK) {
        found->users++;
        *address = (void *)(uintptr_t)(found->span.start + place.offset);
    }

    pthread_mutex_unlock(&mutex);
    return status;
}

void fs_mapping_release(const void *address)
{
    if (address == NULL)
        return;

    pthread_mutex_lock(&mutex);
    struct fs_mapping *mapping =
        FS_CONTAINER_OF(fs_range_find(&spans, (uintptr_t)address, 1), struct fs_mapping, span);
    if (--mapping->users == 0) {
        fs_list_append(&idle, &mapping->link);
        idle_count++;
    }
    if (idle_count > IDLE_PER_MEMBER * (size_t)fs_node.members) {
        struct fs_mapping *oldest = FS_CONTAINER_OF(fs_list_pop(&idle), struct fs_mapping, link);
        idle_count--;
        tdelete(oldest, &mappings, fs_range_compare);
        unmap(oldest);
    }
    pthread_mutex_unlock(&mutex);
}

void fs_mapping_clear(void)
{
    tdestroy(mappings, unmap);
    mappings = NULL;
    fs_list_init(&idle);
    idle_count = 0;
}
