/* The small parts: arithmetic, lists, pools and the lock. */
#include <pthread.h>

#include "../check.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/pool.h"

#define LOCK_TURNS 200000

Test(util, counters_compare_across_their_wrap)
{
    uint32_t goal = FS_COUNTER_START;
    for (int i = 0; i < 50; i++, goal++)
        CHECK(fs_reached(goal, goal) && fs_reached(goal + 30, goal) && !fs_reached(goal - 1, goal));
    cr_assert_lt(goal, FS_COUNTER_START);
}

Test(util, logarithms_round_up)
{
    CHECK(fs_log2_ceil(0) == 0 && fs_log2_ceil(UINT64_MAX) == 64);
    for (unsigned n = 0; n < 64; n++)
        CHECK(fs_log2_ceil(UINT64_C(1) << n) == n && fs_log2_ceil((UINT64_C(1) << n) + 1) == n + 1);
}

Test(list, keeps_its_order_through_removals_in_a_walk)
{
    struct fs_list list;
    struct fs_list nodes[5];
    fs_list_init(&list);
    for (size_t i = 0; i < FS_COUNT_OF(nodes); i++)
        fs_list_append(&list, &nodes[i]);
    FS_LIST_EACH (node, &list) {
        if ((node - nodes) % 2 == 0)
            fs_list_remove(node);
    }
    fs_list_remove(&nodes[2]);

    CHECK(fs_list_pop(&list) == &nodes[1] && fs_list_empty(&nodes[1]));
    CHECK(fs_list_pop(&list) == &nodes[3]);
    CHECK(fs_list_pop(&list) == NULL && fs_list_empty(&list));
}

Test(pool, hands_out_what_was_put_back)
{
    struct fs_pool pool = {.object_size = 24};
    void *first = fs_pool_get(&pool);
    void *second = fs_pool_get(&pool);
    CHECK(first != NULL && second != NULL);
    fs_pool_put(&pool, first);
    fs_pool_put(&pool, second);
    void *again = fs_pool_get(&pool);
    fs_pool_put(&pool, again);
    CHECK(again == second);
    fs_pool_clear(&pool);
    CHECK(pool.free == NULL);
}

static struct fs_lock lock;
static size_t guarded;

static void *count_under_lock(void *unused)
{
    for (int i = 0; i < LOCK_TURNS; i++) {
        if (i % 2 == 0 || !fs_try_lock(&lock))
            fs_lock(&lock);
        guarded++;
        fs_unlock(&lock);
    }
    return unused;
}

static void copy_as_memmove_does(uint64_t *state)
{
    enum {
        ROOM = 40000
    };
    static unsigned char ours[ROOM], theirs[ROOM];
    for (size_t i = 0; i < ROOM; i++)
        ours[i] = theirs[i] = (unsigned char)random_below(state, 256);

    const size_t bytes = FS_LONG_COPY_BYTES - 2 + random_below(state, 9000);
    const size_t to = random_below(state, ROOM - bytes), from = random_below(state, ROOM - bytes);
    fs_copy_part(ours + to, ours + from, bytes, random_below(state, 2 * FS_VAST_COPY_BYTES));
    memmove(theirs + to, theirs + from, bytes);
    CHECK(memcmp(ours, theirs, ROOM) == 0);
}

Test(copy, long_ones_agree_with_memmove)
{
    for_seeds(500, copy_as_memmove_does);
}

/* The first copies of a race take both of its ways. */
static void copy_vast_rows(uint64_t *state)
{
    enum {
        ROOM = 6 << 20
    };
    static char source[ROOM], ours[ROOM], theirs[ROOM];
    for (size_t at = 0; at < ROOM; at += sizeof(uint64_t))
        memcpy(source + at, &(uint64_t){fs_hash(*state, at)}, sizeof(uint64_t));

    const size_t bytes =
        FS_CACHE_LINE + random_below(state, (5 * FS_MIB) >> random_below(state, 14));
    const size_t stride = bytes + random_below(state, 100), start = random_below(state, 100);
    const size_t rows = 1 + random_below(state, (ROOM - start) / stride);
    fs_copy_vast_rows(ours + start, (int64_t)stride, source + 3, (int64_t)bytes, bytes, rows);
    for (size_t row = 0; row < rows; row++)
        memcpy(theirs + start + row * stride, source + 3 + row * bytes, bytes);
    CHECK(memcmp(ours, theirs, ROOM) == 0);
}

Test(copy, vast_rows_agree_with_memcpy)
{
    for_seeds(60, copy_vast_rows);
}

Test(copy, past_the_caches_it_writes_exactly_its_bytes)
{
    _Alignas(FS_CACHE_LINE) unsigned char to[5 * FS_CACHE_LINE], expected[sizeof to],
        from[sizeof to];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (unsigned char)(1 + i % 251);
    for (size_t start = 0; start <= FS_CACHE_LINE; start++) {
        for (size_t bytes = FS_CACHE_LINE; start + bytes < sizeof to; bytes++) {
            memset(to, 0, sizeof to);
            memset(expected, 0, sizeof to);
            fs_copy_past_caches(to + start, from + bytes % 2, bytes);
            memcpy(expected + start, from + bytes % 2, bytes);
            CHECK(memcmp(to, expected, sizeof to) == 0);
        }
    }
}

Test(lock, loses_no_update, .timeout = 120)
{
    pthread_t threads[4];
    for (size_t i = 0; i < FS_COUNT_OF(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, count_under_lock, NULL) == 0);
    for (size_t i = 0; i < FS_COUNT_OF(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    cr_assert_eq(guarded, FS_COUNT_OF(threads) * LOCK_TURNS);
    CHECK(fs_try_lock(&lock));
    CHECK(!fs_try_lock(&lock));
}
