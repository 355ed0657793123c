/*
 * No update is lost, and those of one origin stay in order, whatever the op, route or length. The
 * owner of the word takes part too, so every case mixes the routes that the launch has.
 */
#include "harness/suite.h"

/* Across the ranks, the values are 0, 1, 2 and so on, each once. */
static void check_each_appears_once(const struct window *w, const int64_t *mine, size_t count)
{
    const size_t total = count * w->ranks;
    int64_t *all = new_words(total, -1);
    int64_t *times_seen = new_words(total, 0);
    MUST(farside_team_allgather(w->team, mine, count * WORD, all));
    for (size_t i = 0; i < total; i++) {
        if (CHECK_THAT((uint64_t)all[i] < total, "rank %zu fetched %lld", i / count,
                       (long long)all[i]))
            times_seen[all[i]]++;
    }
    CHECK_EACH_WORD(times_seen, 1, total);
    free(all);
    free(times_seen);
}

/*
 * A mapped rank would finish before a remote one had begun, so the ranks keep in step, and the
 * faster ones fill the time by adding zero, which loses a neighbour's update just as well.
 */
static void fetch_add_from_all(const struct window *w)
{
    const int64_t one = 1;
    const size_t rounds = larger(scaled(w, 10000), 500);
    int64_t *old = new_words(rounds, -1);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < rounds; i++) {
        MUST(farside_fetch_and_op(w->win, 0, at(w, 0, 0), &one, FARSIDE_INT64, FARSIDE_OP_SUM,
                                  &old[i]));
        if (i % 50 == 0)
            MUST(farside_win_flush(w->win, 0));
    }
    for (size_t i = 1; fetch_word(w, 0, 0, FARSIDE_OP_SUM, 0) < (int64_t)rounds * w->ranks; i++) {
        if (i % 256 == 0)
            yield_core();
    }
    epoch_close(w, EPOCH_LOCK_ALL);

    for (size_t i = 1; i < rounds; i++)
        CHECK(old[i] > old[i - 1]);
    check_each_appears_once(w, old, rounds);
    free(old);
}

WINDOW_CASE(every_old_value_is_fetched_once)
{
    fetch_add_from_all(w);
}

WINDOW_CASE(lock_free_atomics_fetch_every_value_once, .hints = FARSIDE_HINT_SINGLE_INTEGERS)
{
    fetch_add_from_all(w);
}

static void add_in_bulk_and_singly(const struct window *w)
{
    const size_t count = 1024;
    const size_t rounds = larger(scaled(w, 1000), 100);
    int64_t *ones = new_words(count, 1);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < rounds; round++) {
        MUST(farside_accumulate(w->win, w->left, at(w, w->left, 0), ones, count, FARSIDE_INT64,
                                FARSIDE_OP_SUM));
        fetch_word(w, w->right, 0, FARSIDE_OP_SUM, 1);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(w->words[0], 2 * rounds);
    CHECK_EACH_WORD(w->words + 1, rounds, count - 1);
    free(ones);
}

WINDOW_CASE(bulk_and_single_accumulates_lose_nothing, .bytes = 8 * KIB)
{
    add_in_bulk_and_singly(w);
}

WINDOW_CASE(any_order_hint_keeps_atomicity, .bytes = 8 * KIB, .hints = FARSIDE_HINT_ANY_ORDER)
{
    add_in_bulk_and_singly(w);
}

/*
 * Ranges of every length start anywhere, so they cross stripes and wrap round them. A quick rank
 * goes on until the slowest has done its share.
 */
WINDOW_CASE(overlapping_ranges_lose_nothing, .bytes = 512 * KIB, .ranks = 2)
{
    const size_t count = w->bytes / WORD - 1;
    const size_t finished = count;
    const size_t share = scaled(w, 4000);
    int64_t *ones = new_words(count, 1);
    int64_t *result = new_words(count, 0);
    int64_t *steps = new_words(count + 1, 0); /* How the sum changes from each word to the next. */
    struct dice dice = dice_for(w->rank);

    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 1; i <= share || fetch_word(w, 0, finished, FARSIDE_OP_NO_OP, 0) < w->ranks;
         i++) {
        const size_t length = 1 + roll_below(&dice, count >> roll_below(&dice, 16));
        const size_t first = roll_below(&dice, count - length + 1);
        if (i % 4 == 0) {
            MUST(farside_get_accumulate(w->win, 0, word_at(w, 0, first), ones, length,
                                        FARSIDE_INT64, FARSIDE_OP_SUM, result));
            MUST(farside_win_flush_local(w->win, 0));
        } else {
            MUST(farside_accumulate(w->win, 0, word_at(w, 0, first), ones, length, FARSIDE_INT64,
                                    FARSIDE_OP_SUM));
        }
        steps[first]++;
        steps[first + length]--;
        if (i == share)
            add_one(w, 0, finished);
    }
    epoch_close(w, EPOCH_LOCK_ALL);

    MUST(farside_team_allreduce(w->team, steps, count, FARSIDE_INT64, FARSIDE_OP_SUM, steps));
    for (size_t i = 1; i < count; i++)
        steps[i] += steps[i - 1];
    for (size_t i = 0; w->rank == 0 && i < count; i++)
        CHECK_EQ(w->words[i], steps[i]);
    free(ones);
    free(result);
    free(steps);
}

/* Other runtimes are atomic only among calls with the same op. */
static void add_by_different_calls(const struct window *w)
{
    const size_t rounds = scaled(w, 6000);
    const int target = w->ranks - 1;
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < rounds; round++) {
        const size_t way = (round + w->rank) % 4;
        if (way == 0) {
            add_one(w, target, 0);
        } else if (way == 1) {
            fetch_word(w, target, 0, FARSIDE_OP_BXOR, 0);
            fetch_word(w, target, 0, FARSIDE_OP_SUM, 1);
        } else if (way == 2) {
            int64_t taken = fetch_word(w, target, 0, FARSIDE_OP_REPLACE, 0);
            fetch_word(w, target, 0, FARSIDE_OP_SUM, taken + 1);
        } else {
            int64_t guess = 0;
            for (int64_t old; (old = swap_word_if(w, target, 0, guess, guess + 1)) != guess;)
                guess = old;
        }
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(w->words[0], w->rank == target ? rounds * w->ranks : 0);
}

WINDOW_CASE(different_ops_are_atomic_with_each_other)
{
    add_by_different_calls(w);
}

WINDOW_CASE(different_lock_free_ops_are_atomic, .hints = FARSIDE_HINT_SINGLE_INTEGERS)
{
    add_by_different_calls(w);
}

/* Where the native route joins all ranks, these hints select the network's atomics. */
WINDOW_CASE(different_unordered_ops_are_atomic,
            .hints = FARSIDE_HINT_SINGLE_INTEGERS | FARSIDE_HINT_ANY_ORDER)
{
    add_by_different_calls(w);
}

WINDOW_CASE(compare_and_swap_makes_a_mutex)
{
    const size_t rounds = scaled(w, 1000);
    const int keeper = w->ranks - 1; /* Of the count, whereas rank 0 has the mutex. */
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < rounds; round++) {
        while (swap_word_if(w, 0, 0, 0, w->rank + 1) != 0)
            yield_core();
        put_word(w, keeper, 1, get_word(w, keeper, 1) + 1);
        CHECK_EQ(fetch_word(w, 0, 0, FARSIDE_OP_REPLACE, 0), w->rank + 1);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(w->words[1], w->rank == keeper ? rounds * w->ranks : 0);
}

/* The 32-byte elements start 8 bytes in, so some lie across cache lines, pages and stripes. */
WINDOW_CASE(wide_elements_are_never_torn, .bytes = 132 * KIB, .ranks = 2)
{
    const size_t words = 4;
    const size_t count = 128 * KIB / (words * WORD);
    int64_t *result = new_words(count * words, 0);
    struct dice dice = dice_for(w->rank);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < scaled(w, 2000); round++) {
        const size_t length = count >> roll_below(&dice, 13);
        const size_t first = count - length - roll_below(&dice, count / length) * length;
        int64_t *source = new_words(length * words, (int64_t)roll(&dice));
        MUST(farside_get_accumulate(
            w->win, 0, word_at(w, 0, 1 + first * words), source, length, FARSIDE_FLOAT128_COMPLEX,
            round % 2 == 0 ? FARSIDE_OP_REPLACE : FARSIDE_OP_NO_OP, result));
        MUST(farside_win_flush(w->win, 0));
        for (size_t i = 0; i < length; i++)
            CHECK_EACH_WORD(result + i * words, result[i * words], words);
        free(source);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    free(result);
}

/* An update made through a wider word would undo a neighbour's. */
WINDOW_CASE(adjacent_bytes_are_updated_apart)
{
    const uint8_t one = 1;
    const size_t rounds = scaled(w, 40000);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < rounds; round++)
        MUST(farside_accumulate(w->win, 0, at(w, 0, w->rank), &one, 1, FARSIDE_UINT8,
                                FARSIDE_OP_SUM));
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EACH_BYTE(w->data, w->rank == 0 ? (uint8_t)rounds : 0, w->ranks);
}

WINDOW_CASE(disjoint_slices_accumulate_side_by_side, .bytes = MIB, .ranks = 2)
{
    const size_t count = smaller(64 * KIB, w->bytes / w->ranks) / WORD;
    const size_t rounds = scaled(w, 400);
    int64_t *source = new_words(count, w->rank + 1);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < rounds; round++)
        MUST(farside_accumulate(w->win, 0, word_at(w, 0, w->rank * count), source, count,
                                FARSIDE_INT64, FARSIDE_OP_SUM));
    epoch_close(w, EPOCH_LOCK_ALL);
    for (int origin = 0; w->rank == 0 && origin < w->ranks; origin++)
        CHECK_EACH_WORD(w->words + origin * count, rounds * (origin + 1), count);
    free(source);
}

/* Like updates share a record. Each here differs from the last in one way, or in none. */
WINDOW_CASE(rows_of_words_keep_their_windows_ops_and_types)
{
    static const int64_t three = 3, wide = INT64_C(1) << 32;
    static const int32_t minus_one = -1;
    static const double half = 0.5;
    const size_t rounds = 3000;
    struct window *twin = window_open((struct window_spec){w->flavor, w->team, .bytes = w->bytes});
    const int right = w->right;
    epoch_open(w, EPOCH_LOCK_ALL);
    epoch_open(twin, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < (round == 0 ? rounds : 2); i++)
            add_one(w, right, 0);
        add_one(twin, right, 0);
        MUST(farside_accumulate(twin->win, right, word_at(twin, right, 1), &three, 1, FARSIDE_INT64,
                                FARSIDE_OP_MAX));
        MUST(farside_accumulate(w->win, right, word_at(w, right, 1), &half, 1, FARSIDE_DOUBLE,
                                FARSIDE_OP_SUM));
        MUST(farside_accumulate(w->win, right, word_at(w, right, 2), &wide, 1, FARSIDE_INT64,
                                FARSIDE_OP_SUM));
        MUST(farside_accumulate(w->win, right, word_at(w, right, 3), &minus_one, 1, FARSIDE_INT32,
                                FARSIDE_OP_SUM));
    }
    epoch_close(twin, EPOCH_LOCK_ALL);
    epoch_close(w, EPOCH_LOCK_ALL);

    const double halves = half * (double)rounds;
    const int32_t narrow[2] = {-(int32_t)rounds, 0};
    CHECK_EQ(w->words[0], 3 * rounds - 2);
    CHECK_BYTES(&w->words[1], &halves, WORD);
    CHECK_EQ(w->words[2], wide * (int64_t)rounds);
    CHECK_BYTES(&w->words[3], narrow, WORD);
    CHECK_EQ(twin->words[0], rounds);
    CHECK_EQ(twin->words[1], three);
    window_close(twin);
}

/*
 * Small operations are tempted to overtake large ones, which take other protocols. All end on the
 * last word, no two of the ops commute, and there is no flush between them.
 */
WINDOW_CASE(accumulates_of_mixed_sizes_stay_in_order, .bytes = MIB)
{
    enum {
        STEPS = 24
    };
    static const farside_op_t ops[] = {FARSIDE_OP_REPLACE, FARSIDE_OP_SUM, FARSIDE_OP_BXOR,
                                       FARSIDE_OP_NO_OP};
    const size_t count = w->bytes / WORD;
    int64_t *model = new_words(count, 0);
    struct dice dice = dice_for(0);

    for (size_t round = 0; round < scaled(w, 64); round++) {
        int64_t *sources[STEPS];
        int64_t *results[STEPS] = {NULL};
        int64_t *expected[STEPS];
        size_t lengths[STEPS];
        epoch_open(w, round % EPOCH_KINDS);
        for (size_t step = 0; step < STEPS; step++) {
            const farside_op_t op = ops[roll_below(&dice, COUNT_OF(ops))];
            const size_t length = step % 2 == 0 ? count >> roll_below(&dice, 12) : 1;
            const uint64_t value = roll(&dice);
            const uint64_t disp = word_at(w, w->right, count - length);
            uint64_t *part = (uint64_t *)model + count - length;
            lengths[step] = length;
            sources[step] = new_words(length, (int64_t)value);
            expected[step] = memcpy(new_zeroed(length * WORD), part, length * WORD);

            if (op == FARSIDE_OP_NO_OP || roll_below(&dice, 2) == 0) {
                results[step] = new_poisoned(length * WORD);
                MUST(farside_get_accumulate(w->win, w->right, disp, sources[step], length,
                                            FARSIDE_INT64, op, results[step]));
            } else {
                MUST(farside_accumulate(w->win, w->right, disp, sources[step], length,
                                        FARSIDE_INT64, op));
            }
            for (size_t i = 0; op != FARSIDE_OP_NO_OP && i < length; i++)
                part[i] = op == FARSIDE_OP_SUM ? part[i] + value
                                               : value ^ (op == FARSIDE_OP_BXOR ? part[i] : 0);
        }
        epoch_close(w, round % EPOCH_KINDS);

        for (size_t step = 0; step < STEPS; step++) {
            note("round %zu, step %zu", round, step);
            if (results[step] != NULL)
                CHECK_BYTES(results[step], expected[step], lengths[step] * WORD);
            free(sources[step]);
            free(results[step]);
            free(expected[step]);
        }
        CHECK_BYTES(w->words, model, w->bytes);
    }
    free(model);
}

WINDOW_CASE(compare_and_swap_keeps_its_place_among_accumulates, .bytes = 256 * KIB)
{
    const size_t count = w->bytes / WORD;
    int64_t *fives = new_words(count, 5);
    int64_t old[2] = {0};
    const uint64_t last = word_at(w, w->right, count - 1);
    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(farside_accumulate(w->win, w->right, at(w, w->right, 0), fives, count, FARSIDE_INT64,
                            FARSIDE_OP_SUM));
    MUST(farside_compare_and_swap(w->win, w->right, last, fives, &(int64_t){6}, FARSIDE_INT64,
                                  &old[0]));
    MUST(farside_accumulate(w->win, w->right, at(w, w->right, 0), fives, count, FARSIDE_INT64,
                            FARSIDE_OP_PROD));
    MUST(farside_compare_and_swap(w->win, w->right, last, &(int64_t){30}, &(int64_t){31},
                                  FARSIDE_INT64, &old[1]));
    epoch_close(w, EPOCH_LOCK_ALL);

    CHECK_EQ(old[0], 5);
    CHECK_EQ(old[1], 30);
    CHECK_EACH_WORD(w->words, 25, count - 1);
    CHECK_EQ(w->words[count - 1], 31);
    free(fives);
}

/* The chain runs out of buffers and credits many times, and each link needs the one before. */
WINDOW_CASE(a_long_chain_of_fetches_needs_no_flush)
{
    const size_t count = suite.full ? 1000000 : 60000;
    const int64_t one = 1;
    const uint64_t disp = at(w, w->right, 0);
    int64_t *values = new_words(count + 1, 0);
    int64_t *old = new_words(count, -1);
    for (size_t i = 0; i <= count; i++)
        values[i] = (int64_t)i;

    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < count; i++) {
        if (mix(suite.seed, i) % 3 == 0)
            MUST(farside_fetch_and_op(w->win, w->right, disp, &one, FARSIDE_INT64, FARSIDE_OP_SUM,
                                      &old[i]));
        else
            MUST(farside_compare_and_swap(w->win, w->right, disp, &values[i], &values[i + 1],
                                          FARSIDE_INT64, &old[i]));
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_BYTES(old, values, count * WORD);
    CHECK_EQ(w->words[0], count);
    free(values);
    free(old);
}
