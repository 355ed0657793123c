/* The counters here are relaxed: they share out memory, and publish no data. */
#include "node/commit.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/error.h"
#include "node/available.h"
#include "node/extent.h"
#include "node/node.h"

/* Commits go in steps, so that other ranks don't count the same pages as claimed and as used. */
#define COMMIT_STEP (16 * FS_MIB)
#define CHECK_STEP FS_MIB

static farside_status_t populate(char *start, size_t bytes)
{
    if (madvise(start, bytes, MADV_POPULATE_WRITE) == 0)
        return FARSIDE_OK;
    if (errno != EINVAL)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "the kernel refused %zu bytes of memory", bytes);

    /* Linux before 5.14 lacks that advice. This store changes nothing, whoever else writes. */
    for (size_t offset = 0; offset < bytes; offset += fs_page_bytes())
        atomic_fetch_or_explicit((volatile atomic_uchar *)(start + offset), 0,
                                 memory_order_relaxed);
    return FARSIDE_OK;
}

/* Asking costs as much as committing some pages, so small commits ask only once they add up. */
static uint64_t available_for(size_t bytes, uint64_t claimed)
{
    static atomic_size_t unchecked;
    if (atomic_fetch_add_explicit(&unchecked, bytes, memory_order_relaxed) + bytes + claimed <
        CHECK_STEP)
        return UINT64_MAX;

    const uint64_t available = fs_memory_available("");
    if (bytes + claimed <= available)
        atomic_store_explicit(&unchecked, 0, memory_order_relaxed);
    return available;
}

/* A request that is refused is never entered, so it can't make a neighbour's fail. */
static farside_status_t claim(size_t bytes)
{
    _Atomic uint64_t *claims = &fs_node.header->claimed;
    uint64_t claimed = atomic_load_explicit(claims, memory_order_relaxed);
    const uint64_t available = available_for(bytes, claimed);
    while (claimed + bytes <= available) {
        if (atomic_compare_exchange_weak_explicit(claims, &claimed, claimed + bytes,
                                                  memory_order_relaxed, memory_order_relaxed))
            return FARSIDE_OK;
    }
    return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                   "cannot commit %zu bytes: %" PRIu64 " are available, and other ranks are "
                   "taking %" PRIu64,
                   bytes, available, claimed);
}

farside_status_t fs_commit(void *address, size_t bytes)
{
    if (bytes == 0)
        return FARSIDE_OK;

    const size_t lead = (uintptr_t)address % fs_page_bytes();
    char *start = (char *)address - lead;
    size_t left = fs_align_up(lead + bytes, fs_page_bytes());
    farside_status_t status = claim(left);
    if (status != FARSIDE_OK)
        return status;

    while (left > 0) {
        size_t step = fs_min(left, COMMIT_STEP);
        status = populate(start, step);
        if (status != FARSIDE_OK)
            step = left;
        atomic_fetch_sub_explicit(&fs_node.header->claimed, step, memory_order_relaxed);
        start += step;
        left -= step;
    }
    return status;
}
