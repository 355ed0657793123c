/* Threads, standing in for ranks, hammer one segment with every kind of operation at once. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <stdlib.h>

#include "segment.h"

#define THREADS 4
/* Enough for many time slices, so that the threads meet even on one core. */
#define BULK_ROUNDS 30000
#define TICKET_ROUNDS 400000
#define WORDS 2048 /* Four granules. */

struct arena {
    struct fs_striped striped;
    uint64_t start;
    struct fs_layout whole, backward;
    bool (*round)(struct arena *arena, int thread, int round);
    int rounds;
    pthread_barrier_t ready;
    atomic_int threads, failures;
};

static void *hammer(void *arg)
{
    struct arena *arena = arg;
    int thread = atomic_fetch_add(&arena->threads, 1);
    pthread_barrier_wait(&arena->ready);
    for (int round = 0; round < arena->rounds; round++) {
        if (!arena->round(arena, thread, round))
            atomic_fetch_add(&arena->failures, 1);
    }
    return NULL;
}

static void run(struct arena *arena)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&arena->ready, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, hammer, arena), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&arena->ready);
    cr_assert_eq(atomic_load(&arena->failures), 0);
}

static int64_t word_at(const struct arena *arena, size_t word)
{
    int64_t value = 0;
    memcpy(&value, arena->striped.base + arena->start + 8 * word, 8);
    return value;
}

static bool add_by_swapping(const struct fs_striped *striped, uint64_t offset, int64_t *old)
{
    for (int64_t guess = 0;; guess = *old) {
        if (fs_atomic_compare_and_swap(striped, offset, FS_ELEMENT_INT64, &guess,
                                       &(int64_t){guess + 1}, old) != FARSIDE_OK)
            return false;
        if (*old == guess)
            return true;
    }
}

static int64_t ones[WORDS];

/* The words that get single operations too: the last of each granule, or one across its edge. */
static bool is_hot(size_t word)
{
    return word % 512 == 511;
}

/* Adds 1 to every word in bulk, and 1 more to each hot word. */
static bool add_everywhere(struct arena *arena, int thread, int round)
{
    int64_t old[WORDS];
    const struct fs_layout *target = (thread + round) % 3 == 0 ? &arena->backward : &arena->whole;
    bool right = segment_accumulate(&arena->striped, arena->start - (uint64_t)target->low, target,
                                    FARSIDE_OP_SUM, ones, round % 2 ? old : NULL) == FARSIDE_OK;
    for (size_t word = 511; word < WORDS; word += 512) {
        uint64_t offset = arena->start + 8 * word;
        if (thread == 0)
            right &= add_by_swapping(&arena->striped, offset, old);
        else
            right &= fs_atomic_one(&arena->striped, offset, FS_ELEMENT_INT64, FARSIDE_OP_SUM, ones,
                                   old) == FARSIDE_OK;
    }
    return right;
}

static void check_no_lost_update(uint64_t start)
{
    farside_type_t *backward = NULL;
    cr_assert_eq(farside_type_vector(WORDS / 16, 16, -16, FARSIDE_INT64, &backward), FARSIDE_OK);
    cr_assert_eq(farside_type_commit(backward), FARSIDE_OK);
    for (size_t word = 0; word < WORDS; word++)
        ones[word] = 1;
    struct arena arena = {.striped = segment_new(start + sizeof ones),
                          .start = start,
                          .whole = layout_of(WORDS, FARSIDE_INT64),
                          .backward = layout_of(1, backward),
                          .round = add_everywhere,
                          .rounds = BULK_ROUNDS};
    run(&arena);
    for (size_t word = 0; word < WORDS; word++)
        cr_assert_eq(word_at(&arena, word), (int64_t)(1 + is_hot(word)) * THREADS * BULK_ROUNDS,
                     "word %zu is %lld", word, (long long)word_at(&arena, word));
    segment_free(&arena.striped);
    farside_type_free(backward);
}

Test(threads, bulk_and_single_sums_lose_no_update)
{
    check_no_lost_update(0);
}

Test(threads, words_across_granules_lose_no_update)
{
    check_no_lost_update(4);
}

/* Swaps in pairs whose index is their value, and finds only such pairs. */
static bool swap_pairs(struct arena *arena, int thread, int round)
{
    struct __attribute__((packed)) {
        short value;
        int index;
    } mine[64], old[64];
    for (size_t i = 0; i < FS_COUNT_OF(mine); i++) {
        mine[i].value = (short)(round * THREADS + thread);
        mine[i].index = mine[i].value;
    }
    farside_op_t op = round % 2 ? FARSIDE_OP_REPLACE : FARSIDE_OP_MAXLOC;
    bool right = segment_accumulate(&arena->striped, arena->start, &arena->whole, op, mine, old) ==
                 FARSIDE_OK;
    for (size_t i = 0; i < FS_COUNT_OF(old); i++)
        right &= old[i].value == old[i].index;
    return right;
}

Test(threads, a_padded_pair_is_never_torn)
{
    struct arena arena = {.striped = segment_new(8 * FS_KIB),
                          .start = 4 * FS_KIB - 260,
                          .whole = layout_of(64, FARSIDE_SHORT_INT),
                          .round = swap_pairs,
                          .rounds = BULK_ROUNDS};
    run(&arena);
    segment_free(&arena.striped);
}

/* A short sum of bytes is made one byte at a time, so a reader that overlooks it sees it half done.
 */
static bool add_or_read(struct arena *arena, int thread, int round)
{
    char bytes[24];
    memset(bytes, 1, sizeof bytes);
    const struct fs_layout added = layout_of(sizeof bytes, FARSIDE_INT8);
    if (thread % 2 == 0)
        return segment_accumulate(&arena->striped, arena->start, &added, FARSIDE_OP_SUM, bytes,
                                  NULL) == FARSIDE_OK;

    uint64_t words[WORDS];
    const farside_status_t status =
        round % 2 == 0 ? segment_accumulate(&arena->striped, arena->start, &arena->whole,
                                            FARSIDE_OP_NO_OP, NULL, words)
                       : fs_atomic_one(&arena->striped, arena->start, FS_ELEMENT_UINT64,
                                       FARSIDE_OP_NO_OP, NULL, words);
    return status == FARSIDE_OK && words[0] == (words[0] & 0xff) * UINT64_C(0x0101010101010101);
}

/* The targets are a short block, a long one, rows, and a list. Stripes split under the first start.
 */
Test(threads, a_no_op_never_sees_half_of_an_update)
{
    farside_type_t *rows = NULL, *list = NULL;
    cr_assert_eq(farside_type_vector(3, 2, 5, FARSIDE_UINT64, &rows), FARSIDE_OK);
    cr_assert_eq(
        farside_type_indexed(3, (size_t[]){9, 2, 7}, (int64_t[]){0, 10, 30}, FARSIDE_UINT64, &list),
        FARSIDE_OK);
    cr_assert(farside_type_commit(rows) == FARSIDE_OK && farside_type_commit(list) == FARSIDE_OK);
    const struct fs_layout targets[] = {layout_of(3, FARSIDE_UINT64),
                                        layout_of(130, FARSIDE_UINT64), layout_of(1, rows),
                                        layout_of(1, list)};
    for (size_t i = 0; i < 2 * FS_COUNT_OF(targets); i++) {
        struct arena arena = {.striped = segment_new(8 * FS_KIB),
                              .start = i % 2 == 0 ? 0 : 4 * FS_KIB - 8,
                              .whole = targets[i / 2],
                              .round = add_or_read,
                              .rounds = TICKET_ROUNDS / 2};
        run(&arena);
        segment_free(&arena.striped);
    }
    farside_type_free(rows);
    farside_type_free(list);
}

/* Draws a ticket from the first word, in one of three ways, and toggles a bit of the second. */
static bool draw_ticket(struct arena *arena, int thread, int round)
{
    static atomic_uchar seen[THREADS * TICKET_ROUNDS];
    int64_t one = 1;
    int64_t ticket = -1;
    bool right = true;
    if (round % 3 == 0)
        right = add_by_swapping(&arena->striped, 0, &ticket);
    else if (round % 3 == 1)
        right = fs_atomic_one(&arena->striped, 0, FS_ELEMENT_INT64, FARSIDE_OP_SUM, &one,
                              &ticket) == FARSIDE_OK;
    else
        right = segment_accumulate(&arena->striped, 0, &arena->whole, FARSIDE_OP_SUM, &one,
                                   &ticket) == FARSIDE_OK;

    uint32_t bits = 0;
    return right && (uint64_t)ticket < FS_COUNT_OF(seen) &&
           atomic_fetch_add(&seen[ticket], 1) == 0 &&
           fs_atomic_one(&arena->striped, 8, FS_ELEMENT_UINT32, FARSIDE_OP_BXOR,
                         &(uint32_t){1U << thread}, &bits) == FARSIDE_OK &&
           (bits >> thread & 1) == (uint32_t)round % 2;
}

static void check_tickets(bool lock_free)
{
    struct fs_striped segment = segment_new(16);
    struct arena arena = {.striped = segment,
                          .whole = layout_of(1, FARSIDE_INT64),
                          .round = draw_ticket,
                          .rounds = TICKET_ROUNDS};
    if (lock_free)
        arena.striped.stripes = NULL;
    run(&arena);
    cr_assert_eq(word_at(&arena, 0), (int64_t)THREADS * TICKET_ROUNDS);
    segment_free(&segment);
}

Test(threads, each_ticket_is_drawn_once_under_stripes)
{
    check_tickets(false);
}

Test(threads, each_ticket_is_drawn_once_without_stripes)
{
    check_tickets(true);
}
