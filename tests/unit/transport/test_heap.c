/* The heap, its extents, and the mappings through which a neighbour would see them. */
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "alone.h"
#include "memory/mapping.h"
#include "node/available.h"
#include "node/commit.h"

static unsigned char *allocate(size_t bytes, size_t alignment, unsigned flags)
{
    void *base;
    OK(fs_heap_alloc(bytes, alignment, flags, &base));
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

static struct fs_place place_of(const void *base, size_t bytes)
{
    struct fs_place place;
    fs_heap_find(base, bytes, &place);
    return place;
}

/* A rank that is alone would keep its blocks private. */
static void join_with_a_neighbour(void)
{
    join_alone();
    fs_node.members++;
}

static void leave_the_neighbour(void)
{
    fs_node.members--;
    leave_alone();
}

TestSuite(heap, .init = join_with_a_neighbour, .fini = leave_the_neighbour, .timeout = 120);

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
    struct fs_place place = place_of(block->base, block->bytes);
    CHECK(place.extent.bytes != 0);
    OK(fs_mapping_acquire(place, &view));
    CHECK(view != block->base && is_all(view, block->bytes, block->mark));
    fs_mapping_release(view);
    CHECK(fs_heap_free(block->base, false));
}

static void churn(uint64_t *state)
{
    struct block blocks[32] = {0};
    for (int turn = 0; turn < 400; turn++) {
        struct block *block = &blocks[random_below(state, FS_COUNT_OF(blocks))];
        end_block(block);

        size_t alignment = ((size_t)1 << random_below(state, 18)) / 2;
        const unsigned flags = (unsigned)random_below(state, 4);
        block->bytes = random_below(state, (size_t)2 << random_below(state, 21));
        block->base = allocate(block->bytes, alignment, flags);
        block->mark = (unsigned char)(1 + random_below(state, 255));
        CHECK((uintptr_t)block->base % fs_max(alignment, FS_CACHE_LINE) == 0);
        CHECK(!(flags & FS_HEAP_ZEROED) || is_all(block->base, block->bytes, 0));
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

Test(heap, many_blocks_of_any_size_share_few_extents)
{
    for (size_t bytes = 8; bytes < 4 * FS_MIB; bytes *= 41) {
        size_t extents = 0;
        uint64_t latest = 0;
        for (int i = 0; i < 20000; i++) {
            const uint64_t offset = place_of(allocate(bytes, 0, 0), bytes).extent.offset;
            extents += offset != latest;
            latest = offset;
        }
        cr_assert_leq(extents, 20000 / 50, "%zu extents for blocks of %zu", extents, bytes);
    }
}

Test(heap, only_the_start_of_a_block_in_use_can_be_freed_and_only_by_its_owner)
{
    const size_t sizes[] = {256, 2 * FS_MIB};
    CHECK(!fs_heap_free(NULL, false) && !fs_heap_free(&fs_node, false));
    for (size_t i = 0; i < 2 * FS_COUNT_OF(sizes); i++) {
        const bool lent = i % 2;
        unsigned char *base = allocate(sizes[i / 2], 0, lent ? FS_HEAP_LENT : 0);
        CHECK(!fs_heap_free(base + 1, lent) && !fs_heap_free(base + FS_CACHE_LINE, lent));
        CHECK(!fs_heap_free(base, !lent));
        CHECK(fs_heap_free(base, lent));
        CHECK(!fs_heap_free(base, lent));
    }
}

Test(heap, only_a_range_inside_one_block_has_a_place)
{
    unsigned char *base = allocate(FS_MIB, 0, 0);
    struct fs_place place = place_of(base + 100, FS_MIB - 100);
    CHECK(place.extent.bytes == FS_MIB && place.offset == 100);
    CHECK(place_of(base + 100, FS_MIB - 99).extent.bytes == 0);
    CHECK(place_of(base + 100, SIZE_MAX).extent.bytes == 0);
    CHECK(place_of(&place, 1).extent.bytes == 0);
}

Test(heap, pages_come_when_touched_or_committed_and_go_when_freed)
{
    for (unsigned flags = 0; flags <= (FS_HEAP_ZEROED | FS_HEAP_SHARED); flags++) {
        const size_t bytes = 80 * FS_MIB, before = committed_bytes();
        unsigned char *base = allocate(bytes, 0, flags);
        base[0] = 1;
        CHECK(committed_bytes() < before + bytes / 8);
        OK(fs_commit(base + 100, bytes / 2));
        CHECK(committed_bytes() >= before + bytes / 2 && base[0] == 1);
        CHECK(fs_heap_free(base, false));
        CHECK(committed_bytes() < before + bytes / 8);
    }
}

Test(heap, freed_pages_between_blocks_in_use_go_back_too)
{
    unsigned char *blocks[1500];
    for (size_t i = 0; i < FS_COUNT_OF(blocks); i++)
        memset(blocks[i] = allocate(100000, 0, 0), 1, 100000);
    const size_t before = committed_bytes();
    for (size_t i = 0; i < FS_COUNT_OF(blocks); i++)
        CHECK(i % 4 == 0 || fs_heap_free(blocks[i], false));
    CHECK(committed_bytes() < before - 60 * FS_MIB);
    for (size_t i = 0; i < FS_COUNT_OF(blocks); i += 4)
        CHECK(is_all(blocks[i], 100000, 1));
}

Test(heap, spares_of_any_size_count_towards_what_is_kept)
{
    const size_t before = committed_bytes();
    for (size_t first = 3; first <= 33; first += 6) {
        const size_t sizes[] = {first * FS_MIB, 30 * FS_MIB, (34 - first) * FS_MIB};
        unsigned char *blocks[FS_COUNT_OF(sizes)];
        for (size_t i = 0; i < FS_COUNT_OF(sizes); i++)
            memset(blocks[i] = allocate(sizes[i], 0, i != 1 ? FS_HEAP_LENT : 0), 1, sizes[i]);
        for (size_t i = 0; i < FS_COUNT_OF(sizes); i++)
            CHECK(fs_heap_free(blocks[(i + first / 6) % 3], (i + first / 6) % 3 != 1));
        CHECK(committed_bytes() <= before + 37 * FS_MIB);
    }
}

Test(heap, a_freed_block_serves_the_next_request_and_is_zeroed_without_pages)
{
    unsigned char *base = allocate(16 * FS_MIB, 0, 0);
    memset(base, 1, 16 * FS_MIB);
    CHECK(fs_heap_free(base, false));
    CHECK(allocate(16 * FS_MIB, 0, FS_HEAP_ZEROED) == base);
    CHECK(committed_bytes() < 4 * FS_MIB && is_all(base, 16 * FS_MIB, 0));
}

Test(heap, a_block_is_refused_where_malloc_would_be)
{
    void *base = NULL;
    REFUSED(fs_heap_alloc(SIZE_MAX, 0, 0, &base), FARSIDE_ERR_NO_MEMORY, "cannot");
    REFUSED(fs_heap_alloc(8, SIZE_MAX / 2 + 1, 0, &base), FARSIDE_ERR_NO_MEMORY, "cannot");

    fs_error_mute(true);
    for (size_t bytes = (size_t)1 << 30; bytes <= (size_t)1 << 44; bytes *= 2) {
        void *plain = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(plain == MAP_FAILED || munmap(plain, bytes) == 0);
        const farside_status_t status = fs_heap_alloc(bytes, 0, FS_HEAP_SHARED, &base);
        CHECK(status == (plain == MAP_FAILED ? FARSIDE_ERR_NO_MEMORY : FARSIDE_OK));
        CHECK(status != FARSIDE_OK || fs_heap_free(base, false));
    }
}

Test(heap, a_commit_past_what_is_available_is_refused_and_claims_nothing)
{
    const uint64_t available = fs_memory_available("");
    if (available == UINT64_MAX)
        cr_skip_test("/proc/meminfo is not readable");

    /* Other ranks' claims stand in for a full machine, so that a fault here costs no memory. */
    void *base = allocate(FS_MIB, 0, 0);
    atomic_store(&fs_node.header->claimed, 16 * available);
    REFUSED(fs_commit(base, FS_MIB), FARSIDE_ERR_NO_MEMORY, "are available");
    CHECK(atomic_exchange(&fs_node.header->claimed, 0) == 16 * available);
    OK(fs_commit(base, FS_MIB));
    CHECK(atomic_load(&fs_node.header->claimed) == 0);
}

Test(heap, the_file_size_limit_counts_only_what_is_in_use)
{
    void *base;
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){64 * FS_MIB, 64 * FS_MIB}) == 0);
    REFUSED(fs_heap_alloc(64 * FS_MIB, 0, FS_HEAP_SHARED, &base), FARSIDE_ERR_NO_MEMORY,
            "ulimit -f");
    for (size_t bytes = FS_MIB; bytes < 63 * FS_MIB; bytes += FS_MIB)
        CHECK(fs_heap_free(allocate(bytes, 0, FS_HEAP_SHARED), false));

    /* A block that need not be shared never fails for that limit, and leaves room under it. */
    CHECK(place_of(allocate(20 * FS_MIB, 0, 0), 1).extent.bytes != 0);
    CHECK(place_of(allocate(20 * FS_MIB, 0, 0), 1).extent.bytes == 0);
    allocate(40 * FS_MIB, 0, FS_HEAP_SHARED);
}

Test(heap, an_extent_is_mapped_once_and_stays_while_in_use)
{
    void *held_view;
    void *view;
    unsigned char *base = allocate(FS_MIB, 0, 0);
    OK(fs_mapping_acquire(place_of(base, 1), &held_view));
    OK(fs_mapping_acquire(place_of(base + 9, 1), &view));
    CHECK(view == (char *)held_view + 9);
    fs_mapping_release(view);

    for (int i = 0; i < 40; i++) {
        OK(fs_mapping_acquire(place_of(allocate(FS_MIB, 0, 0), 1), &view));
        fs_mapping_release(view);
    }
    base[0] = 42;
    CHECK(*(volatile unsigned char *)held_view == 42);
    fs_mapping_release(held_view);
}

/* Forks a child that is stopped by the time that this returns in the parent. */
static pid_t fork_stopped(void)
{
    const pid_t child = fork();
    if (child == 0)
        raise(SIGSTOP);
    else
        CHECK(waitpid(child, NULL, WUNTRACED) == child);
    return child;
}

static void let_finish(pid_t child)
{
    int status;
    CHECK(kill(child, SIGCONT) == 0 && waitpid(child, &status, 0) == child && status == 0);
}

Test(heap, a_child_has_its_own_copy_of_the_pages_that_were_touched)
{
    const size_t bytes = 256 * FS_MIB;
    unsigned char *large = allocate(bytes, 0, 0), *small = allocate(100, 0, 0);
    large[0] = large[bytes / 2] = large[bytes - 1] = small[0] = 1;
    const pid_t child = fork_stopped();
    if (child == 0) {
        unsigned char resident;
        const bool sparse = mincore(large + bytes / 4, 1, &resident) == 0 && !(resident & 1);
        const bool same = large[0] + large[bytes / 2] + large[bytes - 1] + small[0] == 4;
        large[0] = 3;
        fs_heap_free(large, false);
        memset(allocate(FS_MIB, 0, 0), 3, FS_MIB);
        _exit(!sparse || !same);
    }

    large[0] = 2;
    CHECK(fs_heap_free(small, false));
    memset(allocate(100, 0, 0), 2, 100);
    unsigned char *later = allocate(FS_MIB, 0, FS_HEAP_ZEROED);
    let_finish(child);
    CHECK(large[0] == 2 && large[bytes - 1] == 1 && is_all(later, FS_MIB, 0));
}

/* These stand for the handlers of an allocator, which is locked from the first to the second. */
static size_t used_when_locked, used_when_unlocked;

static void lock_allocator(void)
{
    used_when_locked = mallinfo2().uordblks;
}

static void unlock_allocator(void)
{
    used_when_unlocked = mallinfo2().uordblks;
}

Test(heap_and_allocator, a_fork_frees_nothing_while_the_allocator_is_locked, .timeout = 120)
{
    CHECK(pthread_atfork(lock_allocator, unlock_allocator, NULL) == 0);
    join_with_a_neighbour();
    static unsigned char *blocks[1000];
    for (size_t i = 0; i < FS_COUNT_OF(blocks); i++)
        blocks[i] = allocate(64, 0, FS_HEAP_LENT);
    for (size_t i = 0; i < FS_COUNT_OF(blocks); i++)
        CHECK(fs_heap_free(blocks[i], true));

    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(waitpid(child, NULL, 0) == child);
    CHECK(used_when_unlocked == used_when_locked);
    leave_the_neighbour();
}

Test(heap, a_shared_block_is_not_used_again_while_a_child_has_it)
{
    unsigned char *base = allocate(FS_MIB, 0, FS_HEAP_SHARED);
    base[0] = 1;
    const pid_t child = fork_stopped();
    if (child == 0) {
        const bool shared = base[0] == 2;
        memset(base, 3, FS_MIB);
        _exit(!shared);
    }

    base[0] = 2;
    CHECK(fs_heap_free(base, false) && !fs_heap_free(base, false));
    unsigned char *later = allocate(FS_MIB, 0, FS_HEAP_SHARED | FS_HEAP_ZEROED);
    CHECK(later != base && fs_heap_free(later, false));
    CHECK(allocate(FS_MIB, 0, FS_HEAP_SHARED | FS_HEAP_ZEROED) == later);
    let_finish(child);
    CHECK(is_all(later, FS_MIB, 0) && allocate(FS_MIB, 0, FS_HEAP_SHARED) == base);
}

Test(heap, blocks_can_outlive_the_heap)
{
    unsigned char *base = allocate(FS_MIB, 0, FS_HEAP_LENT);
    memset(base, 1, FS_MIB);
    fs_heap_close(true);
    OK(fs_heap_open());
    fs_heap_close(false);

    const pid_t child = fork_stopped();
    if (child == 0)
        _exit(!is_all(base, FS_MIB, 1));
    CHECK(is_all(base, FS_MIB, 1) && place_of(base, 1).extent.bytes == 0);
    base[0] = 2;
    CHECK(fs_heap_free(base, true) && msync(base, 1, MS_ASYNC) != 0);
    let_finish(child);
}
