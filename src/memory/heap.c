#include "memory/heap.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "memory/pool.h"
#include "node/children.h"
#include "node/node.h"

/* Past any machine's memory, and low enough that sums of sizes can't overflow. */
#define MAX_BYTES (UINT64_C(1) << 48)

/* From here on a block is whole pages, so that no small one can keep its arena from going. */
#define LARGE_BYTES (128 * FS_KIB)

/* A block's marks are its fs_heap_flag, and these. */
#define HINTS 1024
#define SPARE_LISTS 64
#define MOST_SPARE_BYTES (4 * FS_MIB)

enum mark {
    CONDEMNED = 1 << 8,
    FREED = 1 << 9,    /* It is condemned, or a child still has it, so it is not given out yet. */
    SURVIVOR = 1 << 10 /* It has outlived the run of Farside that gave it out. */
};

static struct {
    pthread_mutex_t mutex;
    bool has_file; /* Farside is running, and this is not a forked child. */
    /* What can do without the node's file leaves half of it to what can't. */
    struct fs_pool shared, copied, private;
    void *blocks;           /* A search tree of the spans that are taken. */
    struct fs_list awaited; /* Those that are free once some children have gone, by `in_bin`. */
    struct fs_span *hints[HINTS]; /* Blocks by a hash of their start, which saves most searches. */
    struct fs_list spares[SPARE_LISTS]; /* Freed blocks, by a hash of their size. */
    size_t spare_bytes;
    unsigned forks; /* Those that are under way. */
} heap = {
    .mutex = PTHREAD_MUTEX_INITIALIZER,
    .shared = FS_POOL_INIT(heap.shared, 1),
    .copied = FS_POOL_INIT(heap.copied, 2),
    .private = FS_POOL_INIT(heap.private, 0),
    .awaited = {&heap.awaited, &heap.awaited},
};

static struct fs_span **hint_for(uint64_t start)
{
    return &heap.hints[fs_hash(0, start) % HINTS];
}

static struct fs_span *find(const void *address)
{
    struct fs_span *hinted = *hint_for((uintptr_t)address);
    if (hinted != NULL && hinted->range.start == (uintptr_t)address)
        return hinted;
    return (struct fs_span *)fs_range_find(&heap.blocks, (uintptr_t)address, 1);
}

static void release(struct fs_span *block)
{
    if (*hint_for(block->range.start) == block)
        *hint_for(block->range.start) = NULL;
    fs_list_remove(&block->in_bin);
    tdelete(block, &heap.blocks, fs_range_compare);
    fs_pool_give(block);
}

/* Each look is a system call, so it stops at a block that is still held, and puts that last. */
static void release_awaited(void)
{
    for (struct fs_list *node; (node = fs_list_pop(&heap.awaited)) != NULL;) {
        struct fs_span *block = FS_CONTAINER_OF(node, struct fs_span, in_bin);
        if (fs_children_live(block->first_fork, block->end_fork)) {
            fs_list_append(&heap.awaited, node);
            return;
        }
        release(block);
    }
}

/* ---- Spares --------------------------------------------------------------------------------- */

static struct fs_list *spares_of(size_t bytes)
{
    struct fs_list *list = &heap.spares[fs_hash(0, bytes) % SPARE_LISTS];
    if (list->next == NULL)
        fs_list_init(list);
    return list;
}

static void release_spares(void)
{
    for (size_t i = 0; i < SPARE_LISTS && heap.spare_bytes > 0; i++) {
        for (struct fs_list *node; heap.spares[i].next && (node = fs_list_pop(&heap.spares[i]));) {
            struct fs_span *block = FS_CONTAINER_OF(node, struct fs_span, in_bin);
            heap.spare_bytes -= block->range.bytes;
            release(block);
        }
    }
}

static void release_all_that_is_free(void)
{
    release_spares();
    fs_pools_purge_down_to(0);
}

/* A fork needs a heap that keeps nothing that has been freed. */
static void unlock_heap(void)
{
    if (heap.forks > 0)
        release_all_that_is_free();
    pthread_mutex_unlock(&heap.mutex);
}

/*
 * Programs allocate and free the same sizes in loops. So a block of the application's stays in the
 * tree when it is freed, and the next request for that size takes it as it is. A large one is the
 * only spare, and takes the place of as much that the pools would have kept. One that is larger
 * than all of that keeps only its mapping.
 */
static bool keep_spare(struct fs_span *block)
{
    const bool keeps_pages = block->range.bytes <= FS_MOST_STALE_BYTES;
    if (!heap.has_file || block->marks != (FS_HEAP_LENT | FREED) ||
        (!keeps_pages && !fs_arena_hollow_out(fs_pool_arena_of(block), block->range)))
        return false;
    if (heap.spare_bytes + block->range.bytes > MOST_SPARE_BYTES)
        release_spares();
    if (block->range.bytes > MOST_SPARE_BYTES && keeps_pages)
        fs_pools_purge_down_to(FS_MOST_STALE_BYTES - block->range.bytes);
    heap.spare_bytes += block->range.bytes;
    fs_list_append(spares_of(block->range.bytes)->next, &block->in_bin);
    return true;
}

static struct fs_span *take_spare(size_t bytes, size_t alignment)
{
    struct fs_list *list = spares_of(bytes);
    if (fs_list_empty(list))
        return NULL;
    struct fs_span *block = FS_CONTAINER_OF(list->next, struct fs_span, in_bin);
    if (block->range.bytes != bytes || (block->range.start & (alignment - 1)) != 0)
        return NULL;
    fs_list_remove(&block->in_bin);
    heap.spare_bytes -= bytes;
    return block;
}

/* ---- Blocks --------------------------------------------------------------------------------- */

static farside_status_t take(size_t bytes, size_t alignment, unsigned flags, struct fs_span **block)
{
    const bool zeroed = flags & FS_HEAP_ZEROED;
    if (heap.has_file && (flags & FS_HEAP_SHARED)) {
        release_awaited();
        return fs_pool_take(&heap.shared, bytes, alignment, zeroed, block);
    }
    if (heap.has_file && fs_node.members > 1) {
        const bool muted = fs_error_mute(true);
        const farside_status_t status = fs_pool_take(&heap.copied, bytes, alignment, zeroed, block);
        fs_error_mute(muted);
        if (status == FARSIDE_OK)
            return status;
    }
    return fs_pool_take(&heap.private, bytes, alignment, zeroed, block);
}

static farside_status_t add_block(size_t bytes, size_t alignment, unsigned flags,
                                  struct fs_span **block)
{
    /* Spares could be what a limit has no room for. */
    if (bytes > MOST_SPARE_BYTES / 4 || heap.spare_bytes > MOST_SPARE_BYTES)
        release_spares();
    const farside_status_t status = take(bytes, alignment, flags, block);
    if (status != FARSIDE_OK || tsearch(*block, &heap.blocks, fs_range_compare) != NULL)
        return status;
    fs_pool_give(*block);
    return FS_FAIL_MEMORY("the heap's records");
}

farside_status_t fs_heap_alloc(size_t bytes, size_t alignment, unsigned flags, void **base)
{
    if (bytes > MAX_BYTES || alignment > MAX_BYTES)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "cannot allocate %zu bytes aligned to %zu", bytes,
                       alignment);
    const size_t grain = bytes >= LARGE_BYTES ? fs_page_bytes() : FS_CACHE_LINE;
    bytes = fs_align_up(fs_max(bytes, 1), grain);
    alignment = fs_max(alignment, grain);

    pthread_mutex_lock(&heap.mutex);
    struct fs_span *block = flags == FS_HEAP_LENT ? take_spare(bytes, alignment) : NULL;
    const farside_status_t status =
        block != NULL ? FARSIDE_OK : add_block(bytes, alignment, flags, &block);
    if (status == FARSIDE_OK) {
        block->marks = flags;
        block->first_fork = heap.has_file ? fs_children_count() : 0;
        *hint_for(block->range.start) = block;
        *base = (void *)(uintptr_t)block->range.start;
    }
    unlock_heap();
    return status;
}

static void free_block(struct fs_span *block)
{
    block->marks |= FREED;
    if ((block->marks & CONDEMNED) || keep_spare(block))
        return;
    if (heap.spare_bytes > MOST_SPARE_BYTES)
        release_spares();
    if (!heap.has_file || !(block->marks & FS_HEAP_SHARED)) {
        release(block);
        return;
    }
    block->end_fork = fs_children_count();
    fs_list_append(heap.awaited.next, &block->in_bin);
    release_awaited();
}

bool fs_heap_free(void *base, bool lent)
{
    pthread_mutex_lock(&heap.mutex);
    struct fs_span *block = find(base);
    const bool found = block != NULL && block->range.start == (uintptr_t)base &&
                       (block->marks & (FREED | FS_HEAP_LENT)) == (lent ? FS_HEAP_LENT : 0);
    if (found)
        free_block(block);
    unlock_heap();
    return found;
}

void fs_heap_condemn(const void *address)
{
    pthread_mutex_lock(&heap.mutex);
    release_spares();
    struct fs_span *block = find(address);
    if (block != NULL)
        block->marks |= CONDEMNED;
    unlock_heap();
}

bool fs_heap_find(const void *base, size_t bytes, struct fs_place *place)
{
    *place = (struct fs_place){0};
    pthread_mutex_lock(&heap.mutex);
    const struct fs_span *block = find(base);
    const bool found = block != NULL && !(block->marks & FREED) &&
                       fs_range_holds(&block->range, (uintptr_t)base, bytes);
    if (found) {
        const struct fs_arena *arena = fs_pool_arena_of(block);
        *place = (struct fs_place){arena->extent, (uintptr_t)base - arena->range.start};
    }
    unlock_heap();
    return found;
}

/* ---- Forks ---------------------------------------------------------------------------------- */

/*
 * The child copies the blocks that it must have to itself, and the parent waits for that, so that
 * the copy shows the memory as it was at the fork. The heap is locked throughout. The parent's
 * other threads go on, so the copy may also show stores that they make during the fork.
 */
static struct {
    int lock;    /* See node/children.h. */
    int pipe[2]; /* The child closes this once it has its copy. */
} forking;

static void before_fork(void)
{
    const int saved = errno;
    pthread_mutex_lock(&heap.mutex);
    release_all_that_is_free(); /* There is none, unless the fork began before Farside started. */
    forking.lock = heap.has_file && fs_node.members > 1 ? fs_children_expect() : -1;
    forking.pipe[0] = forking.pipe[1] = -1;
    if (heap.copied.bytes > 0 && pipe2(forking.pipe, O_CLOEXEC) != 0)
        fs_log(FS_LOG_WARN, "fork() has no descriptors left (see ulimit -n), so the child may see "
                            "some of its parent's later stores to shared memory");
    errno = saved;
}

static void after_fork(bool in_child)
{
    const int saved = errno;
    if (in_child) {
        fs_pool_retire(&heap.copied, fs_arena_copy_out);
        fs_pool_retire(&heap.shared, NULL);
        heap.has_file = false;
    }
    fs_children_part(forking.lock, in_child);
    if (forking.pipe[0] >= 0) {
        close(forking.pipe[1]);
        while (!in_child && read(forking.pipe[0], &(char){0}, 1) < 0 && errno == EINTR)
            continue;
        close(forking.pipe[0]);
    }
    unlock_heap();
    errno = saved;
}

static void after_fork_in_parent(void)
{
    after_fork(false);
}

static void after_fork_in_child(void)
{
    after_fork(true);
}

/*
 * The first handlers to be registered run nearest to the fork itself, as those of malloc() do.
 * Other libraries' handlers can then allocate, and write to their own copy. The library is linked
 * so that its constructor runs ahead of theirs.
 */
static bool has_handlers;

static __attribute__((constructor)) void register_handlers(void)
{
    has_handlers = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

/*
 * An allocator such as jemalloc locks itself in a handler that runs before those above, so they
 * must not call free(). These are registered after it has been used, and so run outside its own.
 */
static void announce_fork(void)
{
    const int saved = errno;
    pthread_mutex_lock(&heap.mutex);
    heap.forks++;
    unlock_heap();
    errno = saved;
}

static void end_fork_in_parent(void)
{
    pthread_mutex_lock(&heap.mutex);
    heap.forks--;
    pthread_mutex_unlock(&heap.mutex);
}

static void end_fork_in_child(void)
{
    heap.forks = 0;
}

static void register_outer_handlers(void)
{
    has_handlers &= pthread_atfork(announce_fork, end_fork_in_parent, end_fork_in_child) == 0;
}

/* ---- Opening and closing -------------------------------------------------------------------- */

farside_status_t fs_heap_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_outer_handlers);
    if (!has_handlers)
        return FS_FAIL_MEMORY("the handlers of fork()");

    pthread_mutex_lock(&heap.mutex);
    heap.has_file = true;
    unlock_heap();
    return FARSIDE_OK;
}

static void list_block(const void *node, VISIT visit, void *list)
{
    struct fs_span *block = *(struct fs_span *const *)node;
    if ((visit == postorder || visit == leaf) && !(block->marks & SURVIVOR)) {
        fs_list_remove(&block->in_bin);
        fs_list_append(list, &block->in_bin);
    }
}

/*
 * A child, or a rank that has not come to finalize, may still use a block that remains. So its
 * pages and offsets are left as they are, and go with the file.
 */
void fs_heap_close(bool keep)
{
    pthread_mutex_lock(&heap.mutex);
    release_all_that_is_free();
    fs_pool_retire(&heap.copied, keep ? fs_arena_detach : NULL);
    fs_pool_retire(&heap.shared, NULL);
    fs_pool_retire(&heap.private, NULL);
    heap.has_file = false;

    struct fs_list blocks;
    fs_list_init(&blocks);
    twalk_r(heap.blocks, list_block, &blocks);
    for (struct fs_list *node; (node = fs_list_pop(&blocks)) != NULL;) {
        struct fs_span *block = FS_CONTAINER_OF(node, struct fs_span, in_bin);
        block->marks |= SURVIVOR;
        if (!keep || (block->marks & FREED))
            release(block);
    }
    unlock_heap();
}
