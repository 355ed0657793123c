/* The application's own blocks of the heap. */
#include "base/error.h"
#include "memory/heap.h"
#include "node/commit.h"

farside_status_t farside_mem_alloc(size_t bytes, size_t alignment, void **base)
{
    if (farside_rank() < 0)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", __func__);
    if (base == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the output is null", __func__);
    if (alignment != 0 && !fs_is_power_of_two(alignment))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the alignment %zu is not a power of two", __func__,
                       alignment);
    return fs_heap_alloc(bytes, alignment, FS_HEAP_LENT, base);
}

farside_status_t farside_mem_commit(void *base, size_t bytes)
{
    struct fs_place place;
    if (farside_rank() < 0)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", __func__);
    if (bytes > 0 && !fs_heap_find(base, bytes, &place))
        return FS_FAIL(FARSIDE_ERR_ARG,
                       "%s: the %zu bytes at %p are not in one block that this rank allocated",
                       __func__, bytes, base);
    return fs_commit(base, bytes);
}

farside_status_t farside_mem_free(void *base)
{
    if (base == NULL || fs_heap_free(base, true))
        return FARSIDE_OK;
    if (farside_rank() < 0)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", __func__);
    return FS_FAIL(FARSIDE_ERR_ARG, "%s: %p is not from farside_mem_alloc, or is free already",
                   __func__, base);
}
