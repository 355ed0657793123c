/* The counters here are relaxed: they share out offsets and memory, and publish no data. */
#include "node/extent.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "boot/topology.h"
#include "node/available.h"
#include "node/node.h"

/* Past any machine's memory, and low enough that sums of sizes can't overflow. */
#define MAX_BYTES (UINT64_C(1) << 48)
/* Commits go in steps, so that other ranks don't count the same pages as claimed and as used. */
#define COMMIT_STEP (16 * FS_MIB)
#define CHECK_STEP FS_MIB

size_t fs_page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Growing a file past this limit raises SIGXFSZ, and a memfd is no exception. */
static farside_status_t check_file_limit(struct fs_extent extent)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && extent.offset + extent.bytes > limit.rlim_cur)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                       "shared memory has passed the file size limit of %" PRIu64
                       " bytes; raise ulimit -f",
                       (uint64_t)limit.rlim_cur);
    return FARSIDE_OK;
}

farside_status_t fs_extent_allocate(struct fs_extent extent)
{
    farside_status_t status = check_file_limit(extent);
    if (status != FARSIDE_OK)
        return status;

    while (fallocate(fs_node.fd, 0, (off_t)extent.offset, (off_t)extent.bytes) != 0) {
        if (errno != EINTR)
            return FS_FAIL_ERRNO("reserve shared memory");
    }
    return FARSIDE_OK;
}

static farside_status_t refuse_mapping(size_t bytes)
{
    if (errno != ENOMEM)
        return FS_FAIL_ERRNO("map shared memory");
    return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                   "cannot map %zu bytes of shared memory (see ulimit -v and vm.max_map_count)",
                   bytes);
}

farside_status_t fs_extent_map(struct fs_extent extent, size_t alignment, void **base)
{
    /* For a large alignment, hold enough addresses to pick from, and return the rest. */
    size_t slack = alignment > fs_page_bytes() ? alignment : 0;
    char *held = NULL;
    char *start = NULL;
    if (slack > 0) {
        held = mmap(NULL, extent.bytes + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (held == MAP_FAILED)
            return refuse_mapping(extent.bytes + slack);
        start = held + (fs_align_up((uintptr_t)held, alignment) - (uintptr_t)held);
    }

    void *mapped = mmap(start, extent.bytes, PROT_READ | PROT_WRITE,
                        MAP_SHARED | (slack > 0 ? MAP_FIXED : 0), fs_node.fd, (off_t)extent.offset);
    if (mapped == MAP_FAILED) {
        farside_status_t status = refuse_mapping(extent.bytes);
        if (slack > 0)
            munmap(held, extent.bytes + slack);
        return status;
    }

    if (slack > 0) {
        size_t before = (size_t)(start - held);
        if (before > 0)
            munmap(held, before);
        munmap(start + extent.bytes, slack - before);
    }
    *base = mapped;
    return FARSIDE_OK;
}

/* Offsets are never given back, so a request that can't fit must not take any. */
static farside_status_t take_offset(struct fs_extent *extent)
{
    farside_status_t status;
    extent->offset = atomic_load_explicit(&fs_node.header->file_end, memory_order_relaxed);
    do
        status = check_file_limit(*extent);
    while (status == FARSIDE_OK &&
           !atomic_compare_exchange_weak_explicit(&fs_node.header->file_end, &extent->offset,
                                                  extent->offset + extent->bytes,
                                                  memory_order_relaxed, memory_order_relaxed));
    return status;
}

farside_status_t fs_extent_create(size_t bytes, size_t alignment, struct fs_extent *extent,
                                  void **base)
{
    if (bytes > MAX_BYTES || alignment > MAX_BYTES)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "cannot allocate %zu bytes aligned to %zu", bytes,
                       alignment);

    size_t page = fs_page_bytes();
    struct fs_extent taken = {.bytes = fs_align_up(fs_max(bytes, 1), page)};
    farside_status_t status = take_offset(&taken);
    if (status == FARSIDE_OK)
        status = fs_extent_map(taken, alignment, base);
    if (status != FARSIDE_OK)
        return status;

    /* Committing the last page grows the file. Unlike ftruncate(), racing ranks can't shrink it. */
    status = fs_extent_allocate((struct fs_extent){taken.offset + taken.bytes - page, page});
    if (status != FARSIDE_OK) {
        munmap(*base, taken.bytes);
        return status;
    }
    *extent = taken;
    return FARSIDE_OK;
}

void fs_extent_destroy(struct fs_extent extent, void *base)
{
    munmap(base, extent.bytes);
    fallocate(fs_node.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)extent.offset,
              (off_t)extent.bytes);
}

/* Faulting pages in runs on all ranks at once, where fallocate() would hold the file's lock. */
static farside_status_t populate(void *address, struct fs_extent pages)
{
    if (madvise(address, pages.bytes, MADV_POPULATE_WRITE) == 0)
        return FARSIDE_OK;
    return fs_extent_allocate(pages); /* Linux before 5.14, or a failure to explain. */
}

/* Asking costs as much as committing some pages, so small commits ask only once they add up. */
static uint64_t available_for(size_t bytes, uint64_t claimed)
{
    static atomic_size_t unchecked;
    if (atomic_fetch_add_explicit(&unchecked, bytes, memory_order_relaxed) + claimed < CHECK_STEP)
        return UINT64_MAX;

    uint64_t available = fs_memory_available("");
    if (claimed <= available)
        atomic_store_explicit(&unchecked, 0, memory_order_relaxed);
    return available;
}

farside_status_t fs_extent_check_room(size_t bytes)
{
    uint64_t available = available_for(bytes, bytes);
    if (bytes <= available)
        return FARSIDE_OK;
    return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "cannot allocate %zu bytes: %" PRIu64 " are available",
                   bytes, available);
}

farside_status_t fs_extent_commit(void *address, uint64_t offset, size_t bytes)
{
    if (bytes == 0)
        return FARSIDE_OK;

    size_t lead = offset % fs_page_bytes();
    char *start = (char *)address - lead;
    size_t total = fs_align_up(lead + bytes, fs_page_bytes());
    uint64_t claimed =
        atomic_fetch_add_explicit(&fs_node.header->claimed, total, memory_order_relaxed) + total;

    farside_status_t status = FARSIDE_OK;
    uint64_t available = available_for(total, claimed);
    if (claimed > available)
        status = FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                         "cannot allocate %zu bytes: %" PRIu64 " are available, and other ranks "
                         "are taking %" PRIu64,
                         bytes, available, claimed - total);
    else
        fs_topology_place(start, total);

    size_t done = 0;
    while (status == FARSIDE_OK && done < total) {
        size_t step = fs_min(total - done, COMMIT_STEP);
        status = populate(start + done, (struct fs_extent){offset - lead + done, step});
        atomic_fetch_sub_explicit(&fs_node.header->claimed, step, memory_order_relaxed);
        done += step;
    }
    atomic_fetch_sub_explicit(&fs_node.header->claimed, total - done, memory_order_relaxed);
    return status;
}
