#include "runtime/memory.h"

#include <pthread.h>
#include <search.h>

#include "base/error.h"
#include "memory/heap.h"

/* The blocks that are out, so that the application can't free one of a window's by mistake. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *blocks;

static int compare(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

farside_status_t farside_mem_alloc(size_t bytes, size_t alignment, void **base)
{
    if (farside_rank() < 0)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", __func__);
    if (base == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the output is null", __func__);
    if (alignment != 0 && !fs_is_power_of_two(alignment))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the alignment %zu is not a power of two", __func__,
                       alignment);

    /* Programs treat this as malloc(): NWChem takes 40 MiB again and again, and uses little. */
    void *block;
    farside_status_t status = fs_heap_alloc(bytes, alignment, FS_HEAP_ON_DEMAND, &block);
    if (status != FARSIDE_OK)
        return status;

    pthread_mutex_lock(&mutex);
    bool noted = tsearch(block, &blocks, compare) != NULL;
    pthread_mutex_unlock(&mutex);
    if (!noted) {
        fs_heap_free(block);
        return FS_FAIL_MEMORY("the heap's records");
    }
    *base = block;
    return FARSIDE_OK;
}

farside_status_t farside_mem_free(void *base)
{
    if (base == NULL)
        return FARSIDE_OK;
    if (farside_rank() < 0)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", __func__);

    pthread_mutex_lock(&mutex);
    bool found = tdelete(base, &blocks, compare) != NULL;
    pthread_mutex_unlock(&mutex);
    if (!found || !fs_heap_free(base))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: %p is not from farside_mem_alloc, or is free already",
                       __func__, base);
    return FARSIDE_OK;
}

static void forget(void *block)
{
    (void)block;
}

void fs_memory_close(void)
{
    tdestroy(blocks, forget);
    blocks = NULL;
}
