/* Contexts: each thread has its own path to a window, while the epochs stay the window's. */
#include "harness/suite.h"

#define MOST_CONTEXTS 255
#define WORKERS 4

/* The fixture, seen through a new context. */
struct own {
    farside_ctx_t *ctx;
    struct window w;
};

static struct own own_view(const struct window *w)
{
    struct own own = {.w = *w};
    MUST(farside_ctx_create(&own.ctx));
    MUST(farside_win_view(w->win, own.ctx, &own.w.win));
    return own;
}

WINDOW_CASE(a_view_describes_the_same_window)
{
    const struct own own = own_view(w);
    farside_win_info_t info = {.size = sizeof info};
    farside_win_t *again;
    MUST(farside_win_set_name(own.w.win, "renamed"));
    MUST(farside_win_info(w->win, &info));
    CHECK_TEXT(info.name, "renamed");
    MUST(farside_win_info(own.w.win, &info));
    CHECK_EQ(info.rank, w->rank);
    CHECK_EQ(segment_of(&own.w, w->right).route, segment_of(w, w->right).route);
    CHECK(segment_of(&own.w, w->rank).base == segment_of(w, w->rank).base);

    MUST(farside_win_view(own.w.win, NULL, &again));
    CHECK(again == w->win);
    MUST(farside_win_view(w->win, own.ctx, &again));
    CHECK(again == own.w.win);
    MUST(farside_ctx_free(own.ctx));
    check_untouched_and_usable(w);
}

WINDOW_CASE(any_view_opens_an_epoch_and_closing_it_completes_all, .bytes = 3 * (64 * KIB))
{
    const struct own first = own_view(w), second = own_view(w);
    const struct window *views[] = {w, &first.w, &second.w};
    const size_t bytes = w->bytes / COUNT_OF(views);
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        note("%s", epoch_name(epoch));
        char *source = new_filled(w->bytes, epoch), *result = new_poisoned(w->bytes);
        epoch_open(views[epoch % 3], epoch);
        for (size_t i = 0; i < COUNT_OF(views); i++)
            MUST(farside_put(views[i]->win, w->right, at(w, w->right, i * bytes),
                             source + i * bytes, bytes));
        epoch_close(views[(epoch + 1) % 3], epoch);
        CHECK_FILLED(w->data, w->bytes, epoch);

        epoch_open(views[(epoch + 2) % 3], epoch);
        for (size_t i = 0; i < COUNT_OF(views); i++)
            MUST(farside_get(views[i]->win, w->left, at(w, w->left, i * bytes), result + i * bytes,
                             bytes));
        epoch_close(views[epoch % 3], epoch);
        CHECK_FILLED(result, w->bytes, epoch);
        for (size_t i = 0; i < COUNT_OF(views); i++)
            REFUSED(FARSIDE_ERR_EPOCH,
                    farside_put(views[i]->win, w->left, at(w, w->left, 0), "", 1));
        free(source);
        free(result);
    }
    MUST(farside_ctx_free(first.ctx));
    MUST(farside_ctx_free(second.ctx));
}

/*
 * The lock is asked for through one view and used through others, which must not get ahead of it.
 */
WINDOW_CASE(an_exclusive_lock_covers_every_view)
{
    const struct own reader = own_view(w), writer = own_view(w);
    const size_t rounds = scaled(w, 400);
    int64_t value;
    for (size_t round = 0; round < rounds; round++) {
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        value = get_word(&reader.w, 0, 0) + 1;
        MUST(farside_put(writer.w.win, 0, at(w, 0, 0), &value, WORD));
        MUST(farside_win_unlock(round % 2 == 0 ? w->win : reader.w.win, 0));
    }
    settle(w);
    CHECK_EQ(w->words[0], w->rank == 0 ? rounds * w->ranks : 0);
    MUST(farside_ctx_free(reader.ctx));
    MUST(farside_ctx_free(writer.ctx));
}

/* One view's write is refused by the target, which only a flush that covers it can report. */
WINDOW_CASE(a_flush_covers_only_its_own_view, .flavors = DYNAMIC, .ranks = 2)
{
    const struct own faulty = own_view(w), sound = own_view(w);
    epoch_open(w, EPOCH_LOCK_ALL);
    add_one(&faulty.w, w->right, w->bytes / WORD);
    put_word(&sound.w, w->right, 0, 1);
    MUST(farside_win_flush_all(sound.w.win));
    MUST(farside_win_flush_all(w->win));
    REFUSED(FARSIDE_ERR_RANGE, farside_win_flush(faulty.w.win, w->right));

    add_one(&faulty.w, w->right, w->bytes / WORD);
    REFUSED(FARSIDE_ERR_RANGE, farside_win_unlock_all(sound.w.win));
    MUST(farside_ctx_free(faulty.ctx));
    MUST(farside_ctx_free(sound.ctx));
}

WINDOW_CASE(what_a_freed_context_sent_still_arrives, .bytes = 256 * KIB)
{
    const size_t half = w->bytes / 2;
    const int right = farside_team_world_rank(w->team, w->right);
    atomic_size_t count = 0;
    void *result = new_poisoned(half);
    fill(w->data + half, half, 0);
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        note("%s", epoch_name(epoch));
        epoch_open(w, epoch);
        for (int i = 0; i < 3; i++) {
            const struct own own = own_view(w);
            add_one(&own.w, w->right, 0);
            send_word(own.ctx, right, FIRST, 0);
            if (i == 0)
                MUST(farside_get(own.w.win, w->right, at(w, w->right, half),
                                 memset(result, 0, half), half));
            MUST(farside_ctx_free(own.ctx));
        }
        epoch_close(w, epoch);
        CHECK_EQ(w->words[0], 3 * (epoch + 1));
        CHECK_FILLED(result, half, 0);
    }
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    finish_messages();
    CHECK_EQ(count, 3 * EPOCH_KINDS);
    free(result);
}

CASE(a_context_outlives_its_windows)
{
    farside_ctx_t *ctx;
    MUST(farside_ctx_create(&ctx));
    for (size_t round = 0; round < 2 * (size_t)FLAVOR_COUNT; round++) {
        struct window *w =
            window_open((struct window_spec){.flavor = 1U << round % FLAVOR_COUNT, .bytes = WORD});
        struct window view = *w;
        MUST(farside_win_view(w->win, ctx, &view.win));
        check_untouched_and_usable(&view);
        window_close(w);
    }
    MUST(farside_ctx_free(ctx));
}

/* A launch of its own, since every later case would have these contexts' connections to poll. */
WINDOW_CASE(a_rank_has_255_contexts_at_a_time, .flavors = ON_MALLOC, .needs = NEEDS_OWN_LAUNCH)
{
    struct own *all = new_zeroed(MOST_CONTEXTS * sizeof *all);
    for (int round = 1; round <= 2; round++) {
        farside_ctx_t *extra = NULL;
        epoch_open(w, EPOCH_LOCK_ALL);
        for (size_t i = 0; i < MOST_CONTEXTS; i++) {
            all[i] = own_view(w);
            add_one(&all[i].w, w->right, 0);
        }
        REFUSED(FARSIDE_ERR_LIMIT, farside_ctx_create(&extra));
        MENTIONS("%d", MOST_CONTEXTS);
        CHECK(extra == NULL);
        epoch_close(w, EPOCH_LOCK_ALL);
        CHECK_EQ(w->words[0], round * MOST_CONTEXTS);
        for (size_t i = 0; i < MOST_CONTEXTS; i++)
            MUST(farside_ctx_free(all[i].ctx));
    }
    free(all);
}

WINDOW_CASE(bad_calls_on_contexts_are_refused, .flavors = ALLOCATED)
{
    const struct own own = own_view(w);
    farside_win_t *view = NULL;
    MUST(farside_ctx_free(NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_ctx_create(NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_win_view(NULL, own.ctx, &view));
    REFUSED(FARSIDE_ERR_ARG, farside_win_view(w->win, own.ctx, NULL));
    CHECK(view == NULL);
    MUST(farside_ctx_free(own.ctx));
    check_untouched_and_usable(w);
}

static void write_flush_and_read(const struct window *w, int index)
{
    const struct own own = own_view(w);
    const size_t room = w->bytes / WORD / WORKERS;
    const uint64_t disp = word_at(w, w->right, index * room);
    struct dice dice = dice_for(mix(w->rank, index));
    for (size_t round = 1; round <= scaled(w, 600); round++) {
        const size_t count = 1 + roll_below(&dice, room >> roll_below(&dice, 14));
        int64_t *words = new_words(count, (int64_t)round);
        MUST(farside_put(own.w.win, w->right, disp, words, count * WORD));
        MUST(round % 2 == 0 ? farside_win_flush(own.w.win, w->right)
                            : farside_win_flush_all(own.w.win));

        /* Through another context, so that only the flush puts the write ahead of the read. */
        farside_win_t *reader = round % 4 < 2 ? w->win : own.w.win;
        MUST(farside_get(reader, w->right, disp, memset(words, 0, count * WORD), count * WORD));
        MUST(farside_win_flush_local(reader, w->right));
        CHECK_EACH_WORD(words, round, count);
        free(words);
    }
    MUST(farside_ctx_free(own.ctx));
}

WINDOW_CASE(each_thread_flushes_its_own_view, .needs = NEEDS_THREADS, .bytes = 512 * KIB)
{
    epoch_open(w, EPOCH_LOCK_ALL);
    run_threads(w, WORKERS, write_flush_and_read);
    epoch_close(w, EPOCH_LOCK_ALL);
}

static void add_everywhere(const struct window *w, int index)
{
    const struct own own = own_view(w);
    for (size_t round = 0; round < scaled(w, 4000); round++) {
        for (int rank = 0; rank < w->ranks; rank++)
            add_one(&own.w, (rank + index) % w->ranks, 0);
    }
    MUST(farside_ctx_free(own.ctx));
}

/* The views race for each target's first touch, which takes its lock or awaits its post. */
WINDOW_CASE(views_lose_no_update_in_any_epoch, .needs = NEEDS_THREADS)
{
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        epoch_open(w, epoch);
        run_threads(w, WORKERS, add_everywhere);
        epoch_close(w, epoch);
        CHECK_EQ(w->words[0], scaled(w, 4000) * WORKERS * w->ranks * (epoch + 1));
    }
}

/* Thread `index` of every rank is in a ring of its own, with two signals and a word of data. */
static void pass_round_a_ring(const struct window *w, int index)
{
    const struct own own = own_view(w);
    const size_t arrived = 8 * (size_t)index, taken = arrived + 1, data = arrived + 2;
    for (uint64_t round = 1; round <= scaled(w, 600); round++) {
        farside_watch_t watch =
            farside_watch(word_at(w, w->rank, arrived), FARSIDE_COMPARE_GE, round);
        MUST(farside_put_signal(own.w.win, w->right, word_at(w, w->right, data), &round, WORD,
                                farside_signal(word_at(w, w->right, arrived), FARSIDE_OP_SUM, 1)));
        MUST(farside_signal_wait(own.w.win, 1, &watch, 1, FARSIDE_FOREVER));
        CHECK_EQ(w->words[data], round);

        MUST(farside_put_signal(own.w.win, w->left, at(w, w->left, 0), NULL, 0,
                                farside_signal(word_at(w, w->left, taken), FARSIDE_OP_SUM, 1)));
        watch.disp = word_at(w, w->rank, taken);
        MUST(farside_signal_wait(own.w.win, 1, &watch, 1, FARSIDE_FOREVER));
        MUST(farside_win_flush_local(own.w.win, w->right));
    }
    MUST(farside_ctx_free(own.ctx));
}

WINDOW_CASE(threads_wait_for_their_own_signals, .needs = NEEDS_THREADS)
{
    epoch_open(w, EPOCH_LOCK_ALL);
    run_threads(w, WORKERS, pass_round_a_ring);
    epoch_close(w, EPOCH_LOCK_ALL);
}

static size_t next_from[WORKERS];

static void check_sequence(void *arg, const farside_message_t *message)
{
    (void)arg;
    CHECK_EQ(word_of(message) / WORKERS, next_from[word_of(message) % WORKERS]++);
}

/* Two threads have their own contexts, and two share the default one. */
static void send_in_order(const struct window *w, int index)
{
    (void)w;
    void *payload = new_zeroed(LONG_PAYLOAD);
    farside_ctx_t *ctx = NULL;
    if (index % 2 == 0)
        MUST(farside_ctx_create(&ctx));
    for (uint64_t round = 0; round < message_rounds(8000); round++) {
        const uint64_t word = round * WORKERS + index;
        const size_t bytes = round % 100 == 7 ? LONG_PAYLOAD : round % 10 == 3 ? 40 * KIB : 8;
        MUST(farside_am_send(ctx, next_rank(), FIRST, &word, WORD, payload, bytes));
        if (round % 64 == 0)
            MUST(farside_am_flush(ctx, next_rank()));
    }
    MUST(farside_ctx_free(ctx));
    free(payload);
}

CASE(each_threads_messages_keep_their_order, .needs = NEEDS_THREADS)
{
    memset(next_from, 0, sizeof next_from);
    MUST(farside_am_register(FIRST, check_sequence, NULL, 0));
    run_threads(NULL, WORKERS, send_in_order);
    finish_messages();
    for (int index = 0; index < WORKERS; index++)
        CHECK_EQ(next_from[index], message_rounds(8000));
}
