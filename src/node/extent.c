#include "node/extent.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "node/node.h"

size_t fs_page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Growing a file past this limit raises SIGXFSZ, and a memfd is no exception. */
uint64_t fs_extent_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    return fs_min(limit.rlim_cur, INT64_MAX);
}

static farside_status_t refuse_length(uint64_t bytes)
{
    return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                   "%" PRIu64 " more bytes of shared memory would pass the file size limit of "
                   "%" PRIu64 " bytes; raise ulimit -f",
                   bytes, fs_extent_limit());
}

farside_status_t fs_extent_allocate(struct fs_extent extent)
{
    if (extent.offset + extent.bytes > fs_extent_limit())
        return refuse_length(extent.bytes);

    while (fallocate(fs_node.fd, 0, (off_t)extent.offset, (off_t)extent.bytes) != 0) {
        if (errno != EINTR)
            return FS_FAIL_ERRNO("reserve shared memory");
    }
    return FARSIDE_OK;
}

farside_status_t fs_extent_refuse_mapping(size_t bytes)
{
    if (errno != ENOMEM)
        return FS_FAIL_ERRNO("map memory");
    return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                   "cannot map %zu bytes: that is more than the machine has, or than ulimit -v, "
                   "ulimit -d or vm.max_map_count allows",
                   bytes);
}

farside_status_t fs_extent_map(struct fs_extent extent, void **base)
{
    void *mapped =
        mmap(*base, extent.bytes, PROT_READ | PROT_WRITE,
             MAP_SHARED | (*base != NULL ? MAP_FIXED : 0), fs_node.fd, (off_t)extent.offset);
    if (mapped == MAP_FAILED)
        return fs_extent_refuse_mapping(extent.bytes);
    *base = mapped;
    return FARSIDE_OK;
}

void fs_extent_release(struct fs_extent extent)
{
    /* The next owner counts on zeroes, so offsets whose pages stay are not used again. */
    if (fallocate(fs_node.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)extent.offset,
                  (off_t)extent.bytes) == 0)
        fs_space_give(&fs_node.header->space, extent);
}

farside_status_t fs_extent_take(size_t bytes, uint64_t limit, struct fs_extent *extent)
{
    *extent = (struct fs_extent){.bytes = fs_align_up(bytes, fs_page_bytes())};
    return fs_space_take(&fs_node.header->space, limit, extent) ? FARSIDE_OK
                                                                : refuse_length(extent->bytes);
}

farside_status_t fs_extent_create(size_t bytes, uint64_t limit, struct fs_extent *extent,
                                  void **base)
{
    const size_t page = fs_page_bytes();
    struct fs_extent taken;
    farside_status_t status = fs_extent_take(bytes, limit, &taken);
    if (status != FARSIDE_OK)
        return status;

    /* Allocating the last page grows the file. Unlike ftruncate(), racing ranks can't shrink it. */
    status = fs_extent_allocate((struct fs_extent){taken.offset + taken.bytes - page, page});
    if (status == FARSIDE_OK)
        status = fs_extent_map(taken, base);
    if (status == FARSIDE_OK)
        *extent = taken;
    else
        fs_extent_release(taken);
    return status;
}

void fs_extent_destroy(struct fs_extent extent, void *base)
{
    munmap(base, extent.bytes);
    fs_extent_release(extent);
}
