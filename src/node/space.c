#include "node/space.h"

#include <errno.h>

/* A rank that is stopped with the mutex must not hang the others, so they then do without gaps. */
#define PATIENCE_NS 100000000

void fs_space_init(struct fs_space *space, uint64_t start)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&space->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    atomic_init(&space->end, start);
    space->gap_count = 0;
}

static bool lock_gaps(struct fs_space *space)
{
    const struct timespec deadline = fs_timespec(fs_clock_ns(CLOCK_REALTIME) + PATIENCE_NS);
    const int code = pthread_mutex_timedlock(&space->mutex, &deadline);
    if (code != EOWNERDEAD)
        return code == 0;

    space->gap_count = 0; /* Its holder may have died in the middle of a change. */
    pthread_mutex_consistent(&space->mutex);
    return true;
}

static void remove_gap(struct fs_space *space, struct fs_extent *gap)
{
    *gap = space->gaps[--space->gap_count];
}

/* The lowest gap that fits keeps the file short. */
static bool take_from_gap(struct fs_space *space, uint64_t limit, struct fs_extent *extent)
{
    struct fs_extent *lowest = NULL;
    for (struct fs_extent *gap = space->gaps; gap < space->gaps + space->gap_count; gap++) {
        if (gap->bytes >= extent->bytes && (lowest == NULL || gap->offset < lowest->offset))
            lowest = gap;
    }
    if (lowest == NULL || lowest->offset + extent->bytes > limit)
        return false;

    extent->offset = lowest->offset;
    *lowest = (struct fs_extent){lowest->offset + extent->bytes, lowest->bytes - extent->bytes};
    if (lowest->bytes == 0)
        remove_gap(space, lowest);
    return true;
}

bool fs_space_take(struct fs_space *space, uint64_t limit, struct fs_extent *extent)
{
    if (lock_gaps(space)) {
        const bool found = take_from_gap(space, limit, extent);
        pthread_mutex_unlock(&space->mutex);
        if (found)
            return true;
    }

    extent->offset = atomic_load_explicit(&space->end, memory_order_relaxed);
    while (extent->offset + extent->bytes <= limit) {
        if (atomic_compare_exchange_weak_explicit(&space->end, &extent->offset,
                                                  extent->offset + extent->bytes,
                                                  memory_order_relaxed, memory_order_relaxed))
            return true;
    }
    return false;
}

/* Takes the gaps on either side of `extent` out of the table, and returns it joined with them. */
static struct fs_extent absorb_neighbours(struct fs_space *space, struct fs_extent extent)
{
    for (size_t i = space->gap_count; i-- > 0;) {
        struct fs_extent *gap = &space->gaps[i];
        if (gap->offset + gap->bytes == extent.offset ||
            gap->offset == extent.offset + extent.bytes) {
            extent =
                (struct fs_extent){fs_min(gap->offset, extent.offset), gap->bytes + extent.bytes};
            remove_gap(space, gap);
        }
    }
    return extent;
}

static void add_gap(struct fs_space *space, struct fs_extent extent)
{
    if (space->gap_count < FS_SPACE_GAPS) {
        space->gaps[space->gap_count++] = extent;
        return;
    }
    struct fs_extent *smallest = &extent;
    for (size_t i = 0; i < FS_SPACE_GAPS; i++) {
        if (space->gaps[i].bytes < smallest->bytes)
            smallest = &space->gaps[i];
    }
    *smallest = extent;
}

void fs_space_give(struct fs_space *space, struct fs_extent extent)
{
    if (!lock_gaps(space))
        return;
    extent = absorb_neighbours(space, extent);
    uint64_t end = extent.offset + extent.bytes;
    if (!atomic_compare_exchange_strong_explicit(&space->end, &end, extent.offset,
                                                 memory_order_relaxed, memory_order_relaxed))
        add_gap(space, extent);
    pthread_mutex_unlock(&space->mutex);
}
