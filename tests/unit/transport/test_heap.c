/* The heap, its extents, and the mappings through which a neighbour would see them. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "alone.h"
#include "memory/mapping.h"
#include "node/available.h"

static unsigned char *allocate(size_t bytes, size_t alignment, enum fs_heap_contents contents)
{
    void *base;
    OK(fs_heap_alloc(bytes, alignment, contents, &base));
    return base;
}

static bool is_all(const unsigned char *data, size_t bytes, unsigned char value)
{
    return bytes == 0 || (data[0] == value && memcmp(data, data + 1, bytes - 1) == 0);
}

static size_t committed_bytes(void)
{
    struct stat file;
    CHECK(fstat(fs_node.fd, &file) == 0);
    return (size_t)file.st_blocks * 512;
}

TestSuite(heap, .init = join_alone, .fini = leave_alone, .timeout = 120);

struct block {
    unsigned char *base;
    size_t bytes;
    unsigned char mark;
};

/* Checks the block through a second mapping, and frees it. */
static void end_block(struct block *block)
{
    if (block->base == NULL)
        return;

    void *view;
    struct fs_place place = fs_heap_place(block->base, block->bytes);
    CHECK(place.extent.bytes != 0);
    OK(fs_mapping_acquire(place, &view));
    CHECK(view != block->base && is_all(view, block->bytes, block->mark));
    fs_mapping_release(view);
    CHECK(fs_heap_free(block->base));
}

static void churn(uint64_t *state)
{
    struct block blocks[32] = {0};
    for (int turn = 0; turn < 400; turn++) {
        struct block *block = &blocks[random_below(state, FS_COUNT_OF(blocks))];
        end_block(block);

        size_t alignment = ((size_t)1 << random_below(state, 18)) / 2;
        bool zeroed = random_below(state, 2) == 0;
        block->bytes = random_below(state, (size_t)2 << random_below(state, 21));
        block->base = allocate(block->bytes, alignment, zeroed ? FS_HEAP_ZEROED : FS_HEAP_ANY);
        block->mark = (unsigned char)(1 + random_below(state, 255));
        CHECK((uintptr_t)block->base % fs_max(alignment, FS_CACHE_LINE) == 0);
        CHECK(!zeroed || is_all(block->base, block->bytes, 0));
        memset(block->base, block->mark, block->bytes);
    }
    for (size_t i = 0; i < FS_COUNT_OF(blocks); i++)
        end_block(&blocks[i]);
}

static void *churn_in_thread(void *state)
{
    churn(state);
    return NULL;
}

static void churn_in_threads(uint64_t *state)
{
    pthread_t threads[3];
    uint64_t states[FS_COUNT_OF(threads)];
    for (size_t i = 0; i < FS_COUNT_OF(threads); i++) {
        states[i] = random_below(state, 0);
        CHECK(pthread_create(&threads[i], NULL, churn_in_thread, &states[i]) == 0);
    }
    for (size_t i = 0; i < FS_COUNT_OF(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

Test(heap, blocks_are_aligned_apart_and_mappable_from_any_thread)
{
    for_seeds(2, churn_in_threads);
}

Test(heap, small_blocks_share_a_few_extents)
{
    size_t extents = 0;
    uint64_t latest = 0;
    for (int i = 0; i < 100000; i++) {
        uint64_t offset = fs_heap_place(allocate(8, 0, FS_HEAP_ANY), 8).extent.offset;
        extents += offset != latest;
        latest = offset;
    }
    cr_assert_leq(extents, 6);
}

Test(heap, only_the_start_of_a_block_in_use_can_be_freed)
{
    const size_t sizes[] = {256, 2 * FS_MIB};
    CHECK(!fs_heap_free(NULL) && !fs_heap_free(&fs_node));
    for (size_t i = 0; i < FS_COUNT_OF(sizes); i++) {
        unsigned char *base = allocate(sizes[i], 0, FS_HEAP_ANY);
        CHECK(!fs_heap_free(base + 1) && !fs_heap_free(base + FS_CACHE_LINE));
        CHECK(fs_heap_free(base));
        CHECK(!fs_heap_free(base));
    }
}

Test(heap, only_a_range_inside_one_extent_has_a_place)
{
    unsigned char *base = allocate(FS_MIB, 0, FS_HEAP_ANY);
    struct fs_place place = fs_heap_place(base + 100, FS_MIB - 100);
    CHECK(place.extent.bytes == FS_MIB && place.offset == 100);
    CHECK(fs_heap_place(base + 100, FS_MIB - 99).extent.bytes == 0);
    CHECK(fs_heap_place(base + 100, SIZE_MAX).extent.bytes == 0);
    CHECK(fs_heap_place(&place, 1).extent.bytes == 0);
}

Test(heap, pages_are_taken_up_front_and_given_back)
{
    const size_t bytes = 40 * FS_MIB;
    size_t before = committed_bytes();
    unsigned char *base = allocate(bytes, 0, FS_HEAP_ANY);
    CHECK(committed_bytes() >= before + bytes);
    CHECK(fs_heap_free(base));
    CHECK(committed_bytes() < before + bytes / 4);

    base = allocate(bytes, 0, FS_HEAP_UNCOMMITTED);
    CHECK(committed_bytes() < before + bytes / 4);
    struct fs_place place = fs_heap_place(base, bytes);
    OK(fs_extent_commit(base + 100, place.extent.offset + 100, bytes / 2));
    CHECK(committed_bytes() >= before + bytes / 2);
}

Test(heap, a_freed_large_block_serves_the_next_request)
{
    unsigned char *base = allocate(FS_MIB, 0, FS_HEAP_ANY);
    uint64_t offset = fs_heap_place(base, 1).extent.offset;
    memset(base, 1, FS_MIB);
    CHECK(fs_heap_free(base));

    base = allocate(FS_MIB, 0, FS_HEAP_ZEROED);
    CHECK(fs_heap_place(base, 1).extent.offset == offset && is_all(base, FS_MIB, 0));
}

Test(heap, more_than_the_machine_has_is_refused)
{
    void *base = NULL;
    uint64_t available = fs_memory_available("");
    if (available == UINT64_MAX)
        cr_skip_test("/proc/meminfo is not readable");

    REFUSED(fs_heap_alloc(SIZE_MAX, 0, FS_HEAP_ANY, &base), FARSIDE_ERR_NO_MEMORY, "cannot");
    REFUSED(fs_heap_alloc(8, SIZE_MAX / 2 + 1, FS_HEAP_ANY, &base), FARSIDE_ERR_NO_MEMORY,
            "cannot");

    /* Other ranks' claims stand in for a full machine, so that a fault here costs no memory. */
    atomic_store(&fs_node.header->claimed, 16 * available);
    REFUSED(fs_heap_alloc(FS_MIB, 0, FS_HEAP_ANY, &base), FARSIDE_ERR_NO_MEMORY, "are available");
    CHECK(base == NULL && atomic_exchange(&fs_node.header->claimed, 0) == 16 * available);
    CHECK(fs_heap_free(allocate(FS_MIB, 0, FS_HEAP_ANY)));
}

Test(heap, a_request_past_the_file_size_limit_does_not_spoil_later_ones)
{
    void *base;
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){16 * FS_MIB, 16 * FS_MIB}) == 0);
    REFUSED(fs_heap_alloc(32 * FS_MIB, 0, FS_HEAP_ANY, &base), FARSIDE_ERR_NO_MEMORY, "ulimit -f");
    CHECK(fs_heap_free(allocate(FS_MIB, 0, FS_HEAP_ANY)));
}

Test(heap, an_extent_is_mapped_once_and_stays_while_in_use)
{
    void *held_view;
    void *view;
    unsigned char *base = allocate(FS_MIB, 0, FS_HEAP_ANY);
    OK(fs_mapping_acquire(fs_heap_place(base, 1), &held_view));
    OK(fs_mapping_acquire(fs_heap_place(base + 9, 1), &view));
    CHECK(view == (char *)held_view + 9);
    fs_mapping_release(view);

    for (int i = 0; i < 20; i++) {
        OK(fs_mapping_acquire(fs_heap_place(allocate(FS_MIB, 0, FS_HEAP_UNCOMMITTED), 1), &view));
        fs_mapping_release(view);
    }
    base[0] = 42;
    CHECK(*(volatile unsigned char *)held_view == 42);
    fs_mapping_release(held_view);
}

Test(heap, block_on_demand_takes_only_the_pages_touched)
{
    const size_t bytes = 16 * FS_MIB, before = committed_bytes();
    unsigned char *block = allocate(bytes, 0, FS_HEAP_ON_DEMAND);
    block[0] = 1;
    CHECK(committed_bytes() - before < bytes / 2);

    /* Its spare serves its like, but not a block whose pages are promised. */
    CHECK(fs_heap_free(block));
    CHECK(allocate(bytes, 0, FS_HEAP_ON_DEMAND) == block);
    CHECK(fs_heap_free(block));
    CHECK(allocate(bytes, 0, FS_HEAP_ANY) != block);
    CHECK(committed_bytes() - before >= bytes);

    void *base;
    CHECK(fs_heap_alloc((size_t)1 << 44, 0, FS_HEAP_ON_DEMAND, &base) == FARSIDE_ERR_NO_MEMORY);
}
