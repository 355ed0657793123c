/* Fence epochs: a barrier that completes everything, whoever talked to whom. */
#include "harness/suite.h"

/* Two halves alternate, so each round has one fence and a rank may be a whole epoch ahead. */
WINDOW_CASE(each_fence_completes_its_own_epoch)
{
    const int64_t rounds = (int64_t)larger(scaled(w, 4000), 100);
    int64_t source = 0;
    MUST(farside_win_fence(w->win, FARSIDE_MODE_NOPRECEDE));
    for (int64_t round = 1; round <= rounds; round++) {
        size_t half = round % 2;
        int64_t fetched = -1;
        source = round;
        MUST(farside_put(w->win, w->right, word_at(w, w->right, half), &source, WORD));
        MUST(farside_get(w->win, w->left, word_at(w, w->left, 1 - half), &fetched, WORD));
        MUST(farside_win_fence(w->win, round == rounds ? FARSIDE_MODE_NOSUCCEED : 0));
        CHECK_EQ(w->words[half], round);
        CHECK_EQ(fetched, round - 1);
    }
}

/* No rank knows who will target it, and many rounds have silent ranks or no traffic at all. */
WINDOW_CASE(fence_completes_any_pattern_of_traffic, .bytes = 256 * KIB)
{
    const size_t count = w->bytes / WORD;
    int64_t *ones = new_words(count, 1);
    int64_t *expected = new_words(count, 0);
    struct dice dice = dice_for(0);
    for (size_t round = 0; round < scaled(w, 2000); round++) {
        note("round %zu", round);
        size_t reach = 1;
        MUST(farside_win_fence(w->win, 0));
        for (size_t n = roll_below(&dice, 2 * (size_t)w->ranks); n > 0; n--) {
            int origin = (int)roll_below(&dice, w->ranks);
            int target = (int)roll_below(&dice, w->ranks);
            size_t length = 1 + roll_below(&dice, count >> roll_below(&dice, 15));
            if (origin == w->rank)
                MUST(farside_accumulate(w->win, target, at(w, target, 0), ones, length,
                                        FARSIDE_INT64, FARSIDE_OP_SUM));
            for (size_t i = 0; target == w->rank && i < length; i++)
                expected[i]++;
            reach = larger(reach, length);
        }
        MUST(farside_win_fence(w->win, 0));
        CHECK_EQ(w->words[reach - 1], expected[reach - 1]);
        CHECK_BYTES(w->words, expected, reach * WORD);
    }
    free(ones);
    free(expected);
}

/* The late rank's store would overwrite an early put, or miss an early get. */
WINDOW_CASE(opening_fence_waits_for_a_late_target, .ranks = 2)
{
    const unsigned modes[] = {0, FARSIDE_MODE_NOPRECEDE};
    for (size_t i = 0; i < 2 * COUNT_OF(modes); i++) {
        const int64_t source = 100 + (int64_t)i;
        int64_t fetched = 0;
        if (w->rank % 2 == (int)i % 2)
            dawdle(2000);
        w->words[0] = -1;
        w->words[1] = source;
        MUST(farside_win_fence(w->win, modes[i / 2]));
        MUST(farside_put(w->win, w->right, word_at(w, w->right, 0), &source, WORD));
        MUST(farside_get(w->win, w->right, word_at(w, w->right, 1), &fetched, WORD));
        MUST(farside_win_fence(w->win, FARSIDE_MODE_NOSUCCEED));
        CHECK_EQ(w->words[0], source);
        CHECK_EQ(fetched, source);
    }
}

/* The target reuses its memory straight after the fence, while a long get could still be read. */
WINDOW_CASE(closing_fence_waits_for_gets_from_the_caller, .bytes = MIB, .ranks = 2)
{
    unsigned char *result = new_zeroed(w->bytes);
    for (size_t round = 0; round < scaled(w, 60); round++) {
        const size_t bytes = w->bytes >> round % 9;
        const bool reads = w->rank % 2 == (int)round % 2;
        fill(w->data, bytes, mix(round, w->rank));
        MUST(farside_win_fence(w->win, FARSIDE_MODE_NOPRECEDE | FARSIDE_MODE_NOPUT));
        if (reads)
            MUST(farside_get(w->win, w->right, at(w, w->right, 0), result, bytes));
        MUST(farside_win_fence(w->win, FARSIDE_MODE_NOSTORE | FARSIDE_MODE_NOSUCCEED));
        w->data[bytes - 1] ^= 0xff;
        memset(w->data, POISON, bytes - 1);
        if (reads)
            CHECK_FILLED(result, bytes, mix(round, w->right));
    }
    free(result);
}

/*
 * The origin comes last, so it may leave the fence before the target has woken up to apply its
 * message. A long get then goes by another way, and must not get there first.
 */
WINDOW_CASE(a_direct_copy_follows_the_last_epochs_messages, .bytes = 128 * KIB, .ranks = 2)
{
    int64_t *copy = new_zeroed(w->bytes);
    for (int64_t round = 1; round <= (suite.full ? 200 : 20); round++) {
        const bool origin = w->rank == 0;
        const size_t bytes = w->bytes >> round % 3 * 2;
        MUST(farside_win_fence(w->win, 0));
        if (origin) {
            dawdle(1000);
            add_one(w, w->left, 0);
        }
        MUST(farside_win_fence(w->win, 0));
        if (origin)
            MUST(farside_get(w->win, w->left, at(w, w->left, 0), copy, bytes));
        MUST(farside_win_fence(w->win, FARSIDE_MODE_NOSUCCEED));
        CHECK_EQ(copy[0], origin ? round : 0);
    }
    free(copy);
}

WINDOW_CASE(windows_keep_their_fences_apart)
{
    struct window *other = window_open((struct window_spec){.flavor = w->flavor, .bytes = WORD});
    const size_t rounds = scaled(w, 500);
    MUST(farside_win_fence(other->win, 0));
    for (size_t round = 1; round <= rounds; round++) {
        add_one(other, other->left, 0);
        epoch_open(w, EPOCH_FENCE);
        add_one(w, w->right, 0);
        MUST(farside_team_barrier(w->team));
        epoch_close(w, EPOCH_FENCE);
        CHECK_EQ(w->words[0], round);
    }
    MUST(farside_win_fence(other->win, 0));
    CHECK_EQ(other->words[0], rounds);
    window_close(other);
}

/* Twice the results' size would not hold a small record for each get. */
WINDOW_CASE(a_flood_of_gets_takes_bounded_memory, .bytes = 32 * KIB, .ranks = 2)
{
    const size_t gets = scaled(w, 1000000);
    const size_t count = 32 * KIB / WORD;
    int64_t *results = new_words(gets, -1);
    for (size_t i = 0; i < count; i++)
        w->words[i] = (int64_t)mix(w->rank, i);

    epoch_open(w, EPOCH_FENCE);
    const size_t before = resident_bytes();
    for (size_t i = 0; i < gets; i++)
        MUST(farside_get(w->win, w->right, word_at(w, w->right, i * 7 % count), &results[i], WORD));
    const size_t during = resident_bytes();
    epoch_close(w, EPOCH_FENCE);

    CHECK_THAT(during < before + 16 * MIB, "memory grew from %zu to %zu bytes", before, during);
    for (size_t i = 0; i < gets; i++)
        CHECK_EQ(results[i], mix(w->right, i * 7 % count));
    free(results);
}

/* A rank that leaves a fence early may take a lock while the others are still inside it. */
WINDOW_CASE(kinds_of_epoch_follow_each_other_closely)
{
    struct dice dice = dice_for(0);
    for (size_t round = 1; round <= scaled(w, 1500); round++) {
        enum epoch epoch = (enum epoch)roll_below(&dice, EPOCH_KINDS);
        note("round %zu, %s", round, epoch_name(epoch));
        epoch_open(w, epoch);
        for (int target = 0; target < w->ranks; target++)
            add_one(w, target, 0);
        epoch_close(w, epoch);
        CHECK_EQ(w->words[0], round * w->ranks);

        MUST(farside_win_fence(w->win, 0));
        add_one(w, w->left, 1);
        MUST(farside_win_fence(w->win, 0));
        MUST(farside_win_lock(w->win, w->right, FARSIDE_LOCK_EXCLUSIVE, 0));
        CHECK_EQ(get_word(w, w->right, 1), round);
        MUST(farside_win_unlock(w->win, w->right));
    }
}
