/*
 * The multiple thread level: threads share windows, or each has its own, and none blocks another.
 */
#include "harness/suite.h"

/* A flush must not return early because another thread's flush took its acknowledgement. */
static void put_get_and_flush(const struct window *w, int index)
{
    const size_t room = w->bytes / WORD / THREADS;
    struct dice dice = dice_for(mix(w->rank, index));
    for (size_t round = 1; round <= scaled(w, 1000); round++) {
        const size_t count = 1 + roll_below(&dice, room >> roll_below(&dice, 13));
        const uint64_t disp = word_at(w, w->right, index * room);
        int64_t *source = new_words(count, (int64_t)round);
        int64_t *result = new_words(count, -1);
        MUST(farside_put(w->win, w->right, disp, source, count * WORD));
        MUST(round % 2 == 0 ? farside_win_flush(w->win, w->right) : farside_win_flush_all(w->win));
        MUST(farside_get(w->win, w->right, disp, result, count * WORD));
        MUST(round % 3 == 0 ? farside_win_flush(w->win, w->right)
                            : farside_win_flush_local(w->win, w->right));
        CHECK_EACH_WORD(result, round, count);
        free(source);
        free(result);
    }
}

WINDOW_CASE(each_threads_flush_completes_its_operations, .needs = NEEDS_THREADS, .bytes = MIB)
{
    epoch_open(w, EPOCH_LOCK_ALL);
    run_threads(w, THREADS, put_get_and_flush);
    epoch_close(w, EPOCH_LOCK_ALL);
}

static void add_everywhere(const struct window *w, int index)
{
    for (size_t round = 0; round < scaled(w, 8000); round++) {
        for (int rank = 0; rank < w->ranks; rank++)
            add_one(w, (rank + index) % w->ranks, 0);
    }
}

/* The threads race for each target's first touch, which takes its lock or awaits its post. */
WINDOW_CASE(threads_lose_no_update_in_any_epoch, .needs = NEEDS_THREADS)
{
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        epoch_open(w, epoch);
        run_threads(w, 4, add_everywhere);
        epoch_close(w, epoch);
        CHECK_EQ(w->words[0], scaled(w, 8000) * 4 * w->ranks * (epoch + 1));
    }
}

static void read_past_the_writer(const struct window *w, int index)
{
    CHECK_EQ(fetch_word(w, w->ranks - 1, index, FARSIDE_OP_NO_OP, 0), 1);
}

/* One thread's first use asks for the lock, and the others must wait for that too. */
WINDOW_CASE(every_thread_waits_for_a_lock_that_one_is_taking, .needs = NEEDS_THREADS, .ranks = 2)
{
    const int writer = w->ranks - 1;
    if (w->rank == writer)
        MUST(farside_win_lock(w->win, writer, FARSIDE_LOCK_EXCLUSIVE, 0));
    MUST(farside_team_barrier(w->team));
    if (w->rank == writer) {
        dawdle(10000);
        for (size_t i = 0; i < THREADS; i++)
            w->words[i] = 1;
        MUST(farside_win_unlock(w->win, writer));
    } else {
        MUST(farside_win_lock_all(w->win, 0));
        run_threads(w, THREADS, read_past_the_writer);
        MUST(farside_win_unlock_all(w->win));
    }
}

static void count_under_lock(const struct window *w, int target)
{
    for (size_t round = 0; round < scaled(w, 1000); round++) {
        MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_EXCLUSIVE, 0));
        put_word(w, target, 0, get_word(w, target, 0) + 1);
        MUST(farside_win_unlock(w->win, target));
    }
}

/* A thread that waits for one lock must not keep another from releasing the next. */
WINDOW_CASE(threads_lock_different_targets, .needs = NEEDS_THREADS, .ranks = 2)
{
    run_threads(w, (int)smaller(w->ranks, THREADS), count_under_lock);
    settle(w);
    CHECK_EQ(w->words[0], w->rank < THREADS ? scaled(w, 1000) * w->ranks : 0);
}

static void expose_or_access(const struct window *w, int index)
{
    for (size_t round = 1; round <= scaled(w, 1000); round++) {
        if (index == 0) {
            MUST(farside_win_post(w->win, 1, &w->left, 0));
            MUST(farside_win_wait(w->win));
            CHECK_EQ(w->words[0], round);
        } else {
            MUST(farside_win_start(w->win, 1, &w->right, 0));
            add_one(w, w->right, 0);
            MUST(farside_win_complete(w->win));
        }
    }
}

WINDOW_CASE(one_thread_exposes_while_another_accesses, .needs = NEEDS_THREADS)
{
    run_threads(w, 2, expose_or_access);
}

static void use_own_team_and_windows(const struct window *w, int index)
{
    int *all = new_rank_list(w->ranks);
    farside_team_t *team;
    MUST(farside_team_create(w->team, w->ranks, all, index, &team));
    CHECK_EQ(sum_over(team, index), index * w->ranks);
    for (int round = 0; round < (int)scaled(w, 100); round++) {
        const int64_t value = round * THREADS + index;
        struct window *own =
            window_open((struct window_spec){.flavor = w->flavor, .team = team, .bytes = WORD});
        epoch_open(own, (round + index) % EPOCH_KINDS);
        MUST(farside_put(own->win, own->right, at(own, own->right, 0), &value, WORD));
        epoch_close(own, (round + index) % EPOCH_KINDS);
        CHECK_EQ(own->words[0], value);
        window_close(own);
    }
    MUST(farside_team_free(team));
    free(all);
}

WINDOW_CASE(threads_make_teams_and_windows_at_once, .needs = NEEDS_THREADS)
{
    run_threads(w, 4, use_own_team_and_windows);
}

static farside_type_t *common_type;

static void fetch_by_request(const struct window *w, int index)
{
    const size_t count = w->bytes / WORD / THREADS;
    const farside_layout_t column = farside_layout(1, common_type);
    const farside_layout_t array = farside_layout(count, FARSIDE_INT64);
    int64_t *ones = new_words(count, 1);
    int64_t *old = new_words(count, -1);
    for (size_t round = 0; round < scaled(w, 400); round++) {
        farside_request_t *request;
        MUST(farside_get_accumulate_typed(w->win, w->right, word_at(w, w->right, index), column,
                                          ones, array, FARSIDE_OP_SUM, old, array, &request));
        for (bool done = index % 2 == 0; !done; yield_core())
            MUST(farside_request_test(&request, &done));
        MUST(farside_request_wait(&request));
        CHECK_EACH_WORD(old, round, count);
    }
    free(ones);
    free(old);
}

WINDOW_CASE(threads_share_a_type_and_wait_for_their_own_requests, .needs = NEEDS_THREADS,
            .bytes = 256 * KIB)
{
    common_type = new_vector(w->bytes / WORD / THREADS, 1, THREADS, FARSIDE_INT64);
    epoch_open(w, EPOCH_LOCK_ALL);
    run_threads(w, THREADS, fetch_by_request);
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EACH_WORD(w->words, scaled(w, 400), w->bytes / WORD);
    MUST(farside_type_free(common_type));
}

static void churn_regions_or_add(const struct window *w, int index)
{
    for (size_t round = 0; round < scaled(w, 4000); round++) {
        if (index == 0) {
            fetch_word(w, w->right, 0, FARSIDE_OP_SUM, 1);
            continue;
        }
        void *regions[20];
        for (size_t i = 0; i < COUNT_OF(regions); i++) {
            MUST(farside_mem_alloc(WORD << i % 8, 0, &regions[i]));
            MUST(farside_win_attach(w->win, regions[i], WORD));
        }
        for (size_t i = 0; i < COUNT_OF(regions); i++) {
            MUST(farside_win_detach(w->win, regions[i]));
            MUST(farside_mem_free(regions[i]));
        }
    }
}

WINDOW_CASE(threads_allocate_and_attach_during_traffic, .needs = NEEDS_THREADS,
            .flavors = ANY_DYNAMIC)
{
    epoch_open(w, EPOCH_LOCK_ALL);
    run_threads(w, 4, churn_regions_or_add);
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(w->words[0], scaled(w, 4000));
}

static void fail_in_own_way(const struct window *w, int index)
{
    if (index != 0)
        CHECK_TEXT(farside_last_error(), "");
    for (int round = 0; round < 20; round++) {
        REFUSED(FARSIDE_ERR_RANK, farside_win_lock(w->win, 7000 + index, FARSIDE_LOCK_SHARED, 0));
        yield_core();
        MENTIONS("%d", 7000 + index);
    }
}

WINDOW_CASE(each_thread_has_its_own_last_error, .needs = NEEDS_THREADS, .flavors = ALLOCATED)
{
    run_threads(w, THREADS, fail_in_own_way);
}

static atomic_bool stop_polling;

static void poll_or_work(const struct window *w, int index)
{
    for (; index != 0 && !stop_polling; yield_core())
        MUST(farside_progress());
    for (size_t round = 0; index == 0 && round < scaled(w, 400); round++) {
        epoch_open(w, round % EPOCH_KINDS);
        add_one(w, w->right, 0);
        epoch_close(w, round % EPOCH_KINDS);
        CHECK_EQ(w->words[0], round + 1);
    }
    stop_polling = true;
}

WINDOW_CASE(any_thread_may_make_progress_at_any_thread_level)
{
    stop_polling = false;
    run_threads(w, 2, poll_or_work);
}
