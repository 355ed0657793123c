/* Notified puts: whoever sees a signal sees its data, with no flush by the origin. */
#include "harness/suite.h"

/* The first words of a window here are signals, and the data starts further on. */
enum {
    ARRIVED,
    TAKEN,
    DATA = 8
};

static farside_signal_t signal_at(const struct window *w, int rank, size_t index, farside_op_t op,
                                  uint64_t value)
{
    return farside_signal(word_at(w, rank, index), op, value);
}

static void notify(const struct window *w, int rank, size_t index, farside_op_t op, uint64_t value)
{
    MUST(farside_put_signal(w->win, rank, at(w, rank, 0), NULL, 0,
                            signal_at(w, rank, index, op, value)));
}

static farside_watch_t watch_on(const struct window *w, size_t index, farside_compare_t compare,
                                uint64_t value)
{
    return farside_watch(word_at(w, w->rank, index), compare, value);
}

static uint64_t await_signal(const struct window *w, size_t index, uint64_t least)
{
    farside_watch_t watch = watch_on(w, index, FARSIDE_COMPARE_GE, least);
    MUST(farside_signal_wait(w->win, 1, &watch, 1, FARSIDE_FOREVER));
    CHECK(watch.met && watch.seen >= least);
    return watch.seen;
}

/* One round of a ring: send to the right, check what the left sent, and let it send again. */
static void take_and_check(const struct window *w, uint64_t round, size_t bytes)
{
    CHECK_EQ(await_signal(w, ARRIVED, round), round);
    CHECK_FILLED(w->words + DATA, bytes, round);
    notify(w, w->left, TAKEN, FARSIDE_OP_SUM, 1);
    await_signal(w, TAKEN, round);
}

WINDOW_CASE(a_signal_follows_its_data_in_any_epoch, .bytes = 300 * KIB)
{
    const size_t sizes[] = {8, 1, 0, 1000, 20 * KIB + 1, w->bytes - DATA * WORD};
    uint64_t round = 0;
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        void *sources[COUNT_OF(sizes)];
        epoch_open(w, epoch);
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            note("%s, %zu bytes", epoch_name(epoch), sizes[i]);
            sources[i] = new_filled(sizes[i], ++round);
            MUST(farside_put_signal(
                w->win, w->right, word_at(w, w->right, DATA), sources[i], sizes[i],
                round % 2 == 0 ? signal_at(w, w->right, ARRIVED, FARSIDE_OP_SUM, 1)
                               : signal_at(w, w->right, ARRIVED, FARSIDE_OP_REPLACE, round)));
            take_and_check(w, round, sizes[i]);
        }
        epoch_close(w, epoch);
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            free(sources[i]);
    }
}

WINDOW_CASE(a_signal_follows_typed_data, .bytes = 256 * KIB)
{
    const size_t room = w->bytes - DATA * WORD;
    struct dice dice = dice_for(0);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (uint64_t round = 1; round <= scaled(w, 200); round++) {
        struct shape shape =
            shape_random(&dice, (struct random_type_options){.writable = true, .max_span = room});
        void *source = new_filled(shape.bytes, round), *found = new_zeroed(shape.bytes);
        farside_request_t *request;
        MUST(farside_put_signal_typed(
            w->win, w->right, at(w, w->right, DATA * WORD + shape.lead), shape.layout, source,
            farside_layout(shape.bytes, FARSIDE_BYTE),
            signal_at(w, w->right, ARRIVED, FARSIDE_OP_SUM, 1), &request));
        MUST(farside_request_wait(&request));
        explicit_bzero(source, shape.bytes);

        await_signal(w, ARRIVED, round);
        shape_gather(&shape, w->words + DATA, shape.bytes, found);
        CHECK_FILLED(found, shape.bytes, round);
        take_and_check(w, round, 0);
        shape_free(&shape);
        free(source);
        free(found);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

/* A large put, which may go natively, is overwritten by a small one, which may not. */
WINDOW_CASE(order_keeps_earlier_writes_ahead_of_later_ones, .bytes = 256 * KIB)
{
    const size_t bytes = w->bytes - DATA * WORD;
    void *decoy = new_poisoned(bytes);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (uint64_t round = 1; round <= scaled(w, 64); round++) {
        const size_t tail = round % 2 == 0 ? 64 : bytes / 2, head = bytes - tail;
        const uint64_t start = word_at(w, w->right, DATA);
        char *source = new_filled(bytes, round);
        MUST(farside_accumulate(w->win, w->right, start, decoy, KIB, FARSIDE_BYTE,
                                FARSIDE_OP_REPLACE));
        MUST(farside_put(w->win, w->right, start + KIB, decoy, bytes - KIB));
        MUST(farside_win_order(w->win, w->right));
        MUST(farside_put(w->win, w->right, start + head, source + head, tail));
        MUST(farside_put(w->win, w->right, start, source, head));
        MUST(farside_win_order(w->win, w->right));
        notify(w, w->right, ARRIVED, FARSIDE_OP_REPLACE, round);
        take_and_check(w, round, bytes);
        MUST(farside_win_flush_local(w->win, w->right));
        free(source);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    free(decoy);
}

WINDOW_CASE(a_signal_waits_for_the_lock_even_with_no_data, .ranks = 2)
{
    if (w->rank == 1)
        MUST(farside_win_lock(w->win, 1, FARSIDE_LOCK_EXCLUSIVE, 0));
    settle(w);
    if (w->rank == 0) {
        MUST(farside_win_lock(w->win, 1, FARSIDE_LOCK_EXCLUSIVE, 0));
        notify(w, 1, ARRIVED, FARSIDE_OP_SUM, 1);
        await_signal(w, TAKEN, 1);
        MUST(farside_win_unlock(w->win, 1));
    } else if (w->rank == 1) {
        poll_a_while();
        CHECK_EQ(peek(w, ARRIVED), 0);
        MUST(farside_win_unlock(w->win, 1));
        await_signal(w, ARRIVED, 1);
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_SHARED, 0));
        notify(w, 0, TAKEN, FARSIDE_OP_SUM, 1);
        MUST(farside_win_unlock(w->win, 0));
    }
}

static void add_by_signal_and_by_accumulate(const struct window *w)
{
    const size_t rounds = scaled(w, 8000);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < rounds; round++) {
        notify(w, 0, ARRIVED, FARSIDE_OP_SUM, 3);
        add_one(w, 0, ARRIVED);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(w->words[ARRIVED], w->rank == 0 ? 4 * rounds * w->ranks : 0);
}

WINDOW_CASE(signals_are_atomic_with_accumulates)
{
    add_by_signal_and_by_accumulate(w);
}

WINDOW_CASE(signals_are_atomic_with_lock_free_accumulates, .hints = FARSIDE_HINT_SINGLE_INTEGERS)
{
    add_by_signal_and_by_accumulate(w);
}

/* The origin makes no call until the target has answered, and the target is asleep by then. */
WINDOW_CASE(a_signal_leaves_at_once_and_wakes_its_target, .ranks = 2,
            .needs = NEEDS_PROGRESS_THREAD)
{
    const int target = w->ranks - 1;
    epoch_open(w, EPOCH_LOCK_ALL);
    for (int64_t round = 1; round <= 3; round++) {
        if (w->rank == 0) {
            dawdle(3000);
            notify(w, target, ARRIVED, FARSIDE_OP_SUM, 1);
            while (peek(w, TAKEN) < round)
                yield_core();
        } else if (w->rank == target) {
            await_signal(w, ARRIVED, round);
            notify(w, 0, TAKEN, FARSIDE_OP_SUM, 1);
        }
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

/* Every rank waits for its turn, so one lost wake-up stops them all. The pauses straddle the time
 * at which a wait falls asleep. */
WINDOW_CASE(no_wake_up_is_lost, .flavors = ALLOCATED | ON_MALLOC)
{
    struct dice dice = dice_for(w->rank);
    const size_t laps = scaled(w, 200);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (uint64_t lap = 1; lap <= laps; lap++) {
        await_signal(w, ARRIVED, lap - (w->rank == 0));
        dawdle((unsigned)roll_below(&dice, 300));
        notify(w, w->right, ARRIVED, FARSIDE_OP_SUM, 1);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(w->words[ARRIVED], laps);
}

WINDOW_CASE(comparisons_are_unsigned_and_need_no_epoch)
{
    const uint64_t held = UINT64_C(1) << 63;
    const uint64_t values[] = {0, held - 1, held, held + 1, UINT64_MAX};
    w->words[3] = (int64_t)held;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const uint64_t value = values[i];
        const bool expected[] = {held == value, held != value, (held < value),
                                 held <= value, held > value,  held >= value};
        farside_watch_t watches[COUNT_OF(expected)];
        size_t met = 99;
        for (size_t j = 0; j < COUNT_OF(watches); j++) {
            watches[j] = watch_on(w, 3, (farside_compare_t)(FARSIDE_COMPARE_EQ + j), value);
            watches[j].met = !expected[j];
        }
        MUST(farside_signal_test(w->win, COUNT_OF(watches), watches, &met));
        CHECK_EQ(met, 3);
        for (size_t j = 0; j < COUNT_OF(watches); j++) {
            CHECK_EQ(watches[j].met, expected[j]);
            CHECK_EQ(watches[j].seen, held);
        }
    }
}

WINDOW_CASE(a_wait_counts_the_signals_that_are_met_or_times_out)
{
    farside_watch_t watches[4];
    for (size_t i = 0; i < COUNT_OF(watches); i++)
        watches[i] = watch_on(w, i, FARSIDE_COMPARE_EQ, 10 + i);
    MUST(farside_signal_wait(w->win, 4, watches, 0, 0));
    MUST(farside_signal_wait(w->win, 0, NULL, 0, FARSIDE_FOREVER));
    REFUSED(FARSIDE_ERR_TIMEOUT, farside_signal_wait(w->win, 4, watches, 1, 0));

    epoch_open(w, EPOCH_LOCK_ALL);
    notify(w, w->right, 0, FARSIDE_OP_REPLACE, 7);
    MUST(farside_win_order(w->win, w->right));
    notify(w, w->right, 1, FARSIDE_OP_REPLACE, 11);
    notify(w, w->right, 3, FARSIDE_OP_REPLACE, 13);
    MUST(farside_signal_wait(w->win, 4, watches, 2, FARSIDE_FOREVER - 1));

    const uint64_t limit_ns = 2000000, start = nanoseconds();
    watches[0].seen = 0;
    REFUSED(FARSIDE_ERR_TIMEOUT, farside_signal_wait(w->win, 4, watches, 3, limit_ns));
    CHECK(nanoseconds() - start >= limit_ns);
    CHECK_EQ(watches[0].seen, 7);
    for (size_t i = 0; i < COUNT_OF(watches); i++)
        CHECK_EQ(watches[i].met, i % 2 == 1);

    settle(w);
    notify(w, w->right, 0, FARSIDE_OP_SUM, 3);
    notify(w, w->right, 2, FARSIDE_OP_SUM, 12);
    for (size_t met = 0; met < 4; yield_core())
        MUST(farside_signal_test(w->win, 4, watches, &met));
    epoch_close(w, EPOCH_LOCK_ALL);
}

CASE(displacements_of_signals_count_units)
{
    struct window *w =
        window_open((struct window_spec){.flavor = ALLOCATED, .bytes = 8 * WORD, .unit = 4});
    farside_watch_t watch = farside_watch(6, FARSIDE_COMPARE_NE, 0);
    const int64_t value = 5;
    epoch_open(w, EPOCH_FENCE);
    MUST(farside_put_signal(w->win, w->right, 2, &value, WORD,
                            farside_signal(6, FARSIDE_OP_SUM, 9)));
    MUST(farside_signal_wait(w->win, 1, &watch, 1, FARSIDE_FOREVER));
    CHECK_BYTES(w->words, ((int64_t[]){0, 5, 0, 9}), 4 * WORD);
    epoch_close(w, EPOCH_FENCE);
    window_close(w);
}

/*
 * Sends a word to `offset`, and returns the error of the call or, on a dynamic window, the flush.
 */
static farside_status_t put_and_signal(const struct window *w, bool typed, int rank, size_t offset,
                                       farside_signal_t signal)
{
    static const int64_t value = 1;
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    const uint64_t disp = at(w, w->right, offset);
    farside_status_t status =
        typed ? farside_put_signal_typed(w->win, rank, disp, one, &value, one, signal, NULL)
              : farside_put_signal(w->win, rank, disp, &value, WORD, signal);
    return status == FARSIDE_OK && w->flavor == DYNAMIC ? farside_win_flush(w->win, rank) : status;
}

WINDOW_CASE(a_bad_notified_put_changes_neither_data_nor_signal)
{
    const farside_signal_t good = signal_at(w, w->right, 1, FARSIDE_OP_SUM, 1);
    const farside_signal_t outside = signal_at(w, w->right, w->bytes / WORD, FARSIDE_OP_SUM, 1);
    const farside_signal_t askew = farside_signal(good.disp + 4, FARSIDE_OP_SUM, 1);
    const farside_signal_t product = farside_signal(good.disp, FARSIDE_OP_PROD, 1);
    REFUSED(FARSIDE_ERR_EPOCH, farside_win_order(w->win, w->right));
    for (int typed = 0; typed < 2; typed++) {
        REFUSED(FARSIDE_ERR_EPOCH, put_and_signal(w, typed, w->right, 0, good));
        epoch_open(w, EPOCH_LOCK_ALL);
        get_word(w, w->right, 0);
        REFUSED(FARSIDE_ERR_RANK, put_and_signal(w, typed, w->ranks, 0, good));
        REFUSED(FARSIDE_ERR_RANK, farside_win_order(w->win, w->ranks));
        REFUSED(FARSIDE_ERR_OP, put_and_signal(w, typed, w->right, 0, product));
        REFUSED(FARSIDE_ERR_ARG, put_and_signal(w, typed, w->right, 0, askew));
        REFUSED(FARSIDE_ERR_RANGE, put_and_signal(w, typed, w->right, w->bytes - 4, good));
        if (w->flavor != DYNAMIC) /* There the data has landed before the signal is refused. */
            REFUSED(FARSIDE_ERR_RANGE, put_and_signal(w, typed, w->right, 0, outside));
        MUST(put_and_signal(w, typed, FARSIDE_NO_RANK, 0, good));
        MUST(farside_win_order(w->win, FARSIDE_NO_RANK));
        epoch_close(w, EPOCH_LOCK_ALL);
    }
    REFUSED(FARSIDE_ERR_ARG, farside_put_signal(NULL, 0, 0, NULL, 0, good));
    REFUSED(FARSIDE_ERR_ARG, farside_win_order(NULL, 0));
    check_untouched_and_usable(w);
}

WINDOW_CASE(signals_are_withheld_until_a_refused_write_is_reported, .flavors = ANY_DYNAMIC,
            .ranks = 2)
{
    const int64_t value = 1;
    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(farside_put(w->win, w->right, at(w, w->right, w->bytes), &value, WORD));
    MUST(farside_win_order(w->win, w->right));
    notify(w, w->right, ARRIVED, FARSIDE_OP_SUM, 100);
    REFUSED(FARSIDE_ERR_RANGE, farside_win_flush(w->win, w->right));
    notify(w, w->right, w->bytes / WORD, FARSIDE_OP_SUM, 100);
    REFUSED(FARSIDE_ERR_RANGE, farside_win_flush(w->win, w->right));
    notify(w, w->right, ARRIVED, FARSIDE_OP_SUM, 1);
    CHECK_EQ(await_signal(w, ARRIVED, 1), 1);
    epoch_close(w, EPOCH_LOCK_ALL);
}

static farside_status_t look(const struct window *w, bool wait, farside_watch_t second)
{
    farside_watch_t watches[] = {watch_on(w, 0, FARSIDE_COMPARE_EQ, 0), second};
    size_t met = 99;
    farside_status_t status = wait ? farside_signal_wait(w->win, 2, watches, 1, FARSIDE_FOREVER)
                                   : farside_signal_test(w->win, 2, watches, &met);
    CHECK(!watches[0].met && met == 99);
    return status;
}

WINDOW_CASE(a_bad_watch_is_refused)
{
    farside_watch_t good = watch_on(w, 0, FARSIDE_COMPARE_EQ, 0);
    size_t met;
    for (int wait = 0; wait < 2; wait++) {
        REFUSED(FARSIDE_ERR_RANGE, look(w, wait, watch_on(w, w->bytes / WORD, good.compare, 0)));
        REFUSED(FARSIDE_ERR_RANGE, look(w, wait, farside_watch(UINT64_MAX - 7, good.compare, 0)));
        REFUSED(FARSIDE_ERR_ARG, look(w, wait, farside_watch(good.disp + 4, good.compare, 0)));
        REFUSED(FARSIDE_ERR_ARG, look(w, wait, watch_on(w, 0, (farside_compare_t)0, 0)));
        REFUSED(FARSIDE_ERR_ARG, look(w, wait, watch_on(w, 0, (farside_compare_t)7, 0)));
        MENTIONS("7");
    }
    REFUSED(FARSIDE_ERR_ARG, farside_signal_wait(w->win, 1, &good, 2, FARSIDE_FOREVER));
    REFUSED(FARSIDE_ERR_ARG, farside_signal_wait(w->win, 1, NULL, 1, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_signal_wait(NULL, 1, &good, 1, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_signal_test(w->win, 1, &good, NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_signal_test(w->win, 1, NULL, &met));
    check_untouched_and_usable(w);
}

static struct window *open_signals(const struct window *w)
{
    struct window *signals = window_open((struct window_spec){
        .flavor = ALLOCATED, .team = w->team, .bytes = KIB, .is_on_host = true});
    settle(signals);
    return signals;
}

static void notify_in(const struct window *w, int rank, const struct window *signals, size_t index)
{
    MUST(farside_win_notify(w->win, rank, signals->win,
                            signal_at(signals, rank, index, FARSIDE_OP_SUM, 1)));
}

WINDOW_CASE(a_notification_follows_every_kind_of_write, .bytes = 300 * KIB)
{
    struct window *signals = open_signals(w);
    struct dice dice = dice_for(0);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (uint64_t round = 1; round <= scaled(w, 200); round++) {
        const size_t bytes = roll_below(&dice, w->bytes >> roll_below(&dice, 16));
        const uint64_t start = at(w, w->right, 0);
        void *source = new_filled(bytes, round);
        note("%zu bytes in round %d", bytes, (int)round);
        MUST(round % 2 == 0 ? farside_put(w->win, w->right, start, source, bytes)
                            : farside_accumulate(w->win, w->right, start, source, bytes,
                                                 FARSIDE_BYTE, FARSIDE_OP_REPLACE));
        notify_in(w, w->right, signals, ARRIVED);

        await_signal(signals, ARRIVED, round);
        CHECK_FILLED(w->data, bytes, round);
        notify_in(w, w->left, signals, TAKEN);
        await_signal(signals, TAKEN, round);
        MUST(farside_win_flush_local(w->win, w->right));
        free(source);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    window_close(signals);
}

/* The target spoils its memory as soon as it is told that it has been read. */
WINDOW_CASE(a_notification_follows_a_read, .bytes = 300 * KIB)
{
    struct window *signals = open_signals(w);
    struct dice dice = dice_for(0);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (uint64_t round = 1; round <= scaled(w, 200); round++) {
        const size_t bytes = roll_below(&dice, w->bytes >> roll_below(&dice, 16));
        const uint64_t start = at(w, w->right, 0);
        void *found = new_zeroed(bytes);
        note("%zu bytes in round %d", bytes, (int)round);
        fill(w->data, bytes, round);
        notify_in(w, w->left, signals, ARRIVED);
        await_signal(signals, ARRIVED, round);

        MUST(round % 2 == 0 ? farside_get(w->win, w->right, start, found, bytes)
                            : farside_get_accumulate(w->win, w->right, start, NULL, bytes,
                                                     FARSIDE_BYTE, FARSIDE_OP_NO_OP, found));
        notify_in(w, w->right, signals, TAKEN);
        await_signal(signals, TAKEN, round);
        memset(w->data, 0, bytes);
        MUST(farside_win_flush_local(w->win, w->right));
        CHECK_FILLED(found, bytes, round);
        free(found);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    window_close(signals);
}

WINDOW_CASE(a_notification_needs_an_epoch_and_a_word_in_an_allocated_window)
{
    struct window *signals = open_signals(w);
    const farside_signal_t first = signal_at(signals, w->right, 0, FARSIDE_OP_SUM, 1);
    REFUSED(FARSIDE_ERR_EPOCH, farside_win_notify(w->win, w->right, signals->win, first));
    epoch_open(w, EPOCH_LOCK_ALL);
    REFUSED(FARSIDE_ERR_RANGE, farside_win_notify(w->win, w->right, signals->win,
                                                  farside_signal(KIB, FARSIDE_OP_SUM, 1)));
    if (w->flavor & (ON_MALLOC | ON_MEM_ALLOC))
        REFUSED(FARSIDE_ERR_FLAVOR, farside_win_notify(w->win, w->right, w->win, first));
    MUST(farside_win_notify(w->win, FARSIDE_NO_RANK, signals->win, first));
    epoch_close(w, EPOCH_LOCK_ALL);
    check_untouched_and_usable(signals);
    window_close(signals);
}

WINDOW_CASE(a_watch_may_be_signed_or_have_32_bits)
{
    static const int32_t halves[] = {7, -2};
    const unsigned both = FARSIDE_COMPARE_SIGNED | FARSIDE_COMPARE_32_BITS;
    const uint64_t low = at(w, w->rank, 0), high = low + 4;
    MUST(farside_win_lock_all(w->win, 0));
    MUST(farside_put(w->win, w->right, at(w, w->right, 0), halves, sizeof halves));
    MUST(farside_win_unlock_all(w->win));
#if defined(__SANITIZE_THREAD__)
    settle(w); /* A put is a plain copy, so a watch that looks meanwhile races with it by design. */
#endif

    farside_watch_t watches[] = {
        farside_watch_as(high, FARSIDE_COMPARE_LT, both, 0),
        farside_watch_as(high, FARSIDE_COMPARE_GE, both, -2),
        farside_watch_as(high, FARSIDE_COMPARE_EQ, FARSIDE_COMPARE_32_BITS, UINT32_MAX - 1),
        farside_watch_as(low, FARSIDE_COMPARE_GT, both, -1),
        farside_watch_as(low, FARSIDE_COMPARE_LT, FARSIDE_COMPARE_SIGNED, -1),
        farside_watch_as(low, FARSIDE_COMPARE_GT, FARSIDE_COMPARE_SIGNED, 0),
    };
    MUST(farside_signal_wait(w->win, 1, watches, 1, FARSIDE_FOREVER));
    settle(w);
    size_t met;
    MUST(farside_signal_test(w->win, COUNT_OF(watches), watches, &met));
    CHECK(met == COUNT_OF(watches) - 1 && !watches[met].met);
    CHECK_EQ(watches[0].seen, -2);
    watches[0].disp = low + 2;
    REFUSED(FARSIDE_ERR_ARG, farside_signal_test(w->win, 1, watches, &met));
}

/* The flag is in a mapped or otherwise quicker window, and its rank reads the data at once. */
WINDOW_CASE(one_call_orders_operations_across_windows, .bytes = 300 * KIB)
{
    struct window *flags =
        window_open((struct window_spec){.flavor = ALLOCATED, .team = w->team, .bytes = WORD});
    MUST(farside_win_lock_all(w->win, 0));
    MUST(farside_win_lock_all(flags->win, 0));
    for (uint64_t round = 1; round <= scaled(w, 100); round++) {
        const size_t bytes = round % 2 ? w->bytes : 100;
        void *data = new_filled(bytes, round);
        MUST(farside_put(w->win, w->right, at(w, w->right, 0), data, bytes));
        MUST(farside_ctx_order(NULL, farside_team_world_rank(w->team, w->right)));
        MUST(farside_put_signal(flags->win, w->right, 0, NULL, 0,
                                farside_signal(0, FARSIDE_OP_REPLACE, round)));
        MUST(farside_signal_wait(flags->win, 1,
                                 (farside_watch_t[]){farside_watch(0, FARSIDE_COMPARE_EQ, round)},
                                 1, FARSIDE_FOREVER));
        CHECK_FILLED(w->data, bytes, round);
        MUST(farside_win_flush_all(w->win));
        free(data);
        settle(w);
    }
    REFUSED(FARSIDE_ERR_RANK, farside_ctx_order(NULL, suite.ranks));
    MUST(farside_win_unlock_all(flags->win));
    MUST(farside_win_unlock_all(w->win));
    window_close(flags);
}
