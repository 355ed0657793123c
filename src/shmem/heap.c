#include "heap.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "area.h"

/* Each block has cache lines of its own, so two locks or flags never slow each other. */
#define LEAST_ALIGNMENT 64

struct block {
    void *address;
    size_t bytes;
    farside_ptr_t ptr;
};

/* The routines are collective over the world, so one thread at a time is in them. */
static void *blocks;     /* A search tree. */
static uint64_t *shifts; /* Of all the heap's areas. */

static int compare_blocks(const void *left, const void *right)
{
    const uintptr_t first = (uintptr_t)((const struct block *)left)->address;
    const uintptr_t second = (uintptr_t)((const struct block *)right)->address;
    return (first > second) - (first < second);
}

static void add_chunk_around(const char *call, farside_ptr_t ptr)
{
    const size_t pes = (size_t)fs_shmem_world.pes;
    struct fs_shmem_area area = {.mapped = fs_shmem_allocate(call, pes, sizeof(char *)),
                                 .is_heap = true};
    farside_ptr_t start = 0;
    MUST(call, farside_ptr_chunk(ptr, &start, &area.bytes));
    area.start = (uintptr_t)farside_ptr_local(start);
    for (int i = 0; i < fs_shmem_shared.pes; i++) {
        const int pe = fs_shmem_shared.members[i];
        area.mapped[pe] = farside_ptr_local(farside_ptr_on(start, pe));
    }

    if (shifts == NULL) {
        shifts = fs_shmem_allocate(call, pes, sizeof *shifts);
        for (int pe = 0; pe < fs_shmem_world.pes; pe++)
            shifts[pe] = farside_ptr_disp(farside_ptr_on(start, pe)) - area.start;
    }
    area.shifts = shifts;
    fs_shmem_area_add(call, area);
}

/* The block is zeroed. A lack of memory gives null on all PEs. */
static void *allocate(const char *call, size_t bytes, size_t alignment)
{
    if (bytes == 0)
        return NULL;
    fs_shmem_quiet_all(call);

    farside_ptr_t ptr = 0;
    const farside_status_t status =
        TRY(call, farside_global_alloc_symmetric(
                      bytes, alignment > LEAST_ALIGNMENT ? alignment : LEAST_ALIGNMENT, &ptr));
    if (status == FARSIDE_ERR_NO_MEMORY) {
        if (farside_rank() == 0)
            fs_shmem_say_last_error("warning", call);
        return NULL;
    }
    if (status != FARSIDE_OK)
        fs_shmem_fail_together(call, fs_shmem_world.team, status,
                               alignment != 0 ? " for %zu bytes aligned to %zu" : " for %zu bytes",
                               bytes, alignment);

    struct block *block = fs_shmem_allocate(call, 1, sizeof *block);
    *block = (struct block){farside_ptr_local(ptr), bytes, ptr};
    if (tsearch(block, &blocks, compare_blocks) == NULL)
        fs_shmem_fail(call, "there is no memory for the record of a block");
    if (fs_shmem_area_find(block->address) == NULL)
        add_chunk_around(call, ptr);
    return block->address;
}

static void *allocate_aligned(const char *call, size_t bytes, size_t alignment)
{
    if (bytes > 0 && (alignment == 0 || (alignment & (alignment - 1)) != 0))
        fs_shmem_fail(call, "the alignment %zu is not a power of two", alignment);
    return allocate(call, bytes, alignment);
}

static struct block *find(const char *call, void *address)
{
    fs_shmem_check_running(call);
    struct block **found = tfind(&(struct block){.address = address}, &blocks, compare_blocks);
    if (found == NULL)
        fs_shmem_fail(call, "%p is not from shmem_malloc, or has been freed", address);
    return *found;
}

static void release(const char *call, void *address)
{
    if (address == NULL)
        return;
    struct block *block = find(call, address);
    TOGETHER(call, fs_shmem_world.team, farside_global_free_symmetric(block->ptr),
             " for the %zu bytes at offset %#zx", block->bytes,
             (size_t)farside_ptr_on(block->ptr, 0));
    tdelete(block, &blocks, compare_blocks);
    free(block);
}

/* The allocation lets all operations on the old block land, and the release waits for all copies.
 */
static void *reallocate(const char *call, void *address, size_t bytes)
{
    const size_t old_bytes = address != NULL ? find(call, address)->bytes : 0;
    void *moved = allocate(call, bytes, 0);
    if (moved != NULL && address != NULL)
        memcpy(moved, address, old_bytes < bytes ? old_bytes : bytes);
    if (moved != NULL || bytes == 0)
        release(call, address);
    return moved;
}

static void release_at_end(const void *node, VISIT visit, void *call)
{
    const struct block *block = *(struct block *const *)node;
    if (visit == postorder || visit == leaf)
        MUST(call, farside_global_free_symmetric(block->ptr));
}

void fs_shmem_heap_close(const char *call)
{
    twalk_r(blocks, release_at_end, (void *)call);
    tdestroy(blocks, free);
    free(shifts);
    blocks = NULL;
    shifts = NULL;
}

DEFINE(void *, _malloc, (size_t size), return allocate(ROUTINE_NAME, size, 0))
DEFINE(void *, _calloc, (size_t count, size_t size),
       return allocate(ROUTINE_NAME, fs_shmem_product(count, size), 0))
DEFINE(void *, _align, (size_t alignment, size_t size),
       return allocate_aligned(ROUTINE_NAME, size, alignment))
DEFINE(void *, _realloc, (void *ptr, size_t size), return reallocate(ROUTINE_NAME, ptr, size))
DEFINE(void, _free, (void *ptr), release(ROUTINE_NAME, ptr))

/* All of the heap suits atomics and signals. */
ROUTINE(void *, shmem_malloc_with_hints, (size_t size, long hints))
{
    (void)hints;
    return allocate(ROUTINE_NAME, size, 0);
}

ROUTINE(void *, shmalloc, (size_t size))
{
    return allocate(ROUTINE_NAME, size, 0);
}

ROUTINE(void *, shmemalign, (size_t alignment, size_t size))
{
    return allocate_aligned(ROUTINE_NAME, size, alignment);
}

ROUTINE(void *, shrealloc, (void *ptr, size_t size))
{
    return reallocate(ROUTINE_NAME, ptr, size);
}

ROUTINE(void, shfree, (void *ptr))
{
    release(ROUTINE_NAME, ptr);
}
