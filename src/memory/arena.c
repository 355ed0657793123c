#include "memory/arena.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "boot/topology.h"
#include "node/node.h"

/* Below this, storing zeroes is quicker than giving pages back and touching them again. */
#define LEAST_TO_DISCARD (32 * FS_KIB)

static char *base_of(struct fs_range range)
{
    return (char *)(uintptr_t)range.start;
}

static void *map_private(void *address, size_t bytes, int flags, int fd, uint64_t offset)
{
    return mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, fd, (off_t)offset);
}

/* This is the call that malloc() makes, so the kernel applies the same limits. */
static farside_status_t map_aligned(size_t bytes, size_t alignment, void **base)
{
    const size_t slack = alignment > fs_page_bytes() ? alignment : 0;
    char *held = map_private(NULL, bytes + slack, MAP_ANONYMOUS, -1, 0);
    if (held == MAP_FAILED)
        return fs_extent_refuse_mapping(bytes + slack);

    const size_t lead = fs_align_up((uintptr_t)held, alignment) - (uintptr_t)held;
    if (lead > 0)
        munmap(held, lead);
    if (slack > 0)
        munmap(held + lead + bytes, slack - lead);
    *base = held + lead;
    return FARSIDE_OK;
}

farside_status_t fs_arena_create(size_t bytes, size_t alignment, uint64_t file_limit,
                                 struct fs_arena *arena)
{
    void *base = NULL;
    bytes = fs_align_up(bytes, fs_page_bytes());
    farside_status_t status = map_aligned(bytes, alignment, &base);
    if (status != FARSIDE_OK)
        return status;

    *arena = (struct fs_arena){.range = {(uintptr_t)base, bytes}};
    if (file_limit == 0)
        return FARSIDE_OK;
    status = fs_extent_create(bytes, file_limit, &arena->extent, &base);
    if (status == FARSIDE_OK)
        fs_topology_place(base, bytes); /* A neighbour may be the first to touch a page. */
    else
        fs_arena_abandon(arena);
    return status;
}

void fs_arena_destroy(const struct fs_arena *arena)
{
    if (arena->extent.bytes != 0)
        fs_extent_destroy(arena->extent, base_of(arena->range));
    else
        fs_arena_abandon(arena);
}

void fs_arena_abandon(const struct fs_arena *arena)
{
    munmap(base_of(arena->range), arena->range.bytes);
}

static struct fs_range pages_within(struct fs_range range)
{
    const uint64_t start = fs_align_up(range.start, fs_page_bytes());
    const uint64_t end = (range.start + range.bytes) & ~(fs_page_bytes() - 1);
    return (struct fs_range){start, end > start ? end - start : 0};
}

/* The kernel refuses for memory that the program has locked. */
static bool discard(const struct fs_arena *arena, struct fs_range pages)
{
    return pages.bytes == 0 || madvise(base_of(pages), pages.bytes,
                                       arena->extent.bytes != 0 ? MADV_REMOVE : MADV_DONTNEED) == 0;
}

void fs_arena_discard(const struct fs_arena *arena, struct fs_range range)
{
    discard(arena, pages_within(range));
}

bool fs_arena_hollow_out(const struct fs_arena *arena, struct fs_range range)
{
    /* The addresses of private memory count against ulimit -d, and the kernel's overcommit. */
    struct rlimit addresses;
    return arena->extent.bytes != 0 && fs_extent_limit() == INT64_MAX &&
           getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur == RLIM_INFINITY &&
           discard(arena, pages_within(range));
}

void fs_arena_zero(const struct fs_arena *arena, struct fs_range range)
{
    const struct fs_range pages = pages_within(range);
    if (pages.bytes < LEAST_TO_DISCARD || !discard(arena, pages)) {
        memset(base_of(range), 0, range.bytes);
        return;
    }
    const size_t lead = pages.start - range.start;
    memset(base_of(range), 0, lead);
    memset(base_of(pages) + pages.bytes, 0, range.bytes - lead - pages.bytes);
}

static bool read_fully(char *to, off_t start, off_t end)
{
    while (start < end) {
        const ssize_t done = pread(fs_node.fd, to, (size_t)(end - start), start);
        if (done == 0 || (done < 0 && errno != EINTR))
            return false;
        to += done > 0 ? done : 0;
        start += done > 0 ? done : 0;
    }
    return true;
}

/* Holes are skipped, so a page that was never touched costs the copy nothing either. */
static bool read_extent(char *to, struct fs_extent extent)
{
    const off_t start = (off_t)extent.offset;
    const off_t end = start + (off_t)extent.bytes;
    for (off_t hole = start; hole < end;) {
        const off_t data = lseek(fs_node.fd, hole, SEEK_DATA);
        if (data < 0 || data >= end)
            return data >= end || errno == ENXIO;
        hole = lseek(fs_node.fd, data, SEEK_HOLE);
        if (hole < 0 || !read_fully(to + (data - start), data, hole < end ? hole : end))
            return false;
    }
    return true;
}

void fs_arena_copy_out(struct fs_arena *arena)
{
    char *base = base_of(arena->range);
    if (map_private(base, arena->range.bytes, MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED &&
        read_extent(base, arena->extent)) {
        arena->extent.bytes = 0;
        return;
    }
    fs_log(FS_LOG_WARN,
           "a forked child has no room for a copy of %zu bytes of shared memory, so it may see its "
           "parent's later stores",
           (size_t)arena->range.bytes);
    fs_arena_detach(arena);
}

void fs_arena_detach(struct fs_arena *arena)
{
    char *base = base_of(arena->range);
    if (map_private(base, arena->range.bytes, MAP_FIXED | MAP_NORESERVE, fs_node.fd,
                    arena->extent.offset) == MAP_FAILED) {
        /* Some kernels unmap the old range before they find that they must refuse. */
        void *address = base;
        fs_extent_map(arena->extent, &address);
    }
    arena->extent.bytes = 0;
}
