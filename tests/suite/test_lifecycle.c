/* Before start-up, and the ways to finish. Most end the job, and so need a launch each. */
#include <unistd.h>

#include "harness/suite.h"

static void check_not_running(void)
{
    void *base = NULL;
    CHECK_EQ(farside_rank(), -1);
    CHECK_EQ(farside_ranks(), 0);
    CHECK(farside_team_world() == NULL);
    REFUSED(FARSIDE_ERR_STATE, farside_finalize());
    REFUSED(FARSIDE_ERR_STATE, farside_finalize_begin());
    REFUSED(FARSIDE_ERR_STATE, farside_progress());
    REFUSED(FARSIDE_ERR_STATE, farside_mem_alloc(WORD, 0, &base));
    MUST(farside_type_free(new_vector(2, 1, 2, FARSIDE_INT64)));
}

static void try_bad_options(void)
{
    farside_init_options_t options = {0};
    check_not_running();
    REFUSED(FARSIDE_ERR_ARG, farside_init(&options));
    options = (farside_init_options_t){.size = sizeof options, .thread_level = 9};
    REFUSED(FARSIDE_ERR_ARG, farside_init(&options));
    MENTIONS("9");
    check_not_running();
}

CASE(the_version_is_the_headers)
{
    CHECK_TEXT(farside_version(),
               QUOTE_VALUE(FARSIDE_VERSION_MAJOR) "." QUOTE_VALUE(
                   FARSIDE_VERSION_MINOR) "." QUOTE_VALUE(FARSIDE_VERSION_PATCH));
}

static void count_call(void *calls)
{
    atomic_fetch_add((atomic_int *)calls, 1);
}

static void put_round(const struct window *w, int64_t value)
{
    MUST(farside_win_fence(w->win, 0));
    MUST(farside_put(w->win, w->right, at(w, w->right, 0), &value, WORD));
    MUST(farside_win_fence(w->win, FARSIDE_MODE_NOSUCCEED));
    CHECK_EQ(w->words[0], value);
}

WINDOW_CASE(an_inner_init_and_finalize_leave_everything_running)
{
    MUST(farside_init(NULL));
    put_round(w, 1);
    MUST(farside_win_lock_all(w->win, 0));
    MUST(farside_finalize());
    MUST(farside_win_unlock_all(w->win));
    put_round(w, 2);
    CHECK_EQ(farside_rank(), suite.rank);
}

CASE(an_inner_init_must_be_of_the_same_job)
{
    const farside_bootstrap_t other = {sizeof other, suite.rank, .ranks = suite.ranks + 1};
    REFUSED(FARSIDE_ERR_STATE, farside_init(&(farside_init_options_t){
                                   sizeof(farside_init_options_t), .bootstrap = &other}));
    MENTIONS("of %d", suite.ranks + 1);
    REFUSED(FARSIDE_ERR_ARG,
            farside_init(&(farside_init_options_t){sizeof(farside_init_options_t), .flags = 2}));
}

/* A count of calls would reach the idle function only after hundreds of these. */
CASE(a_slow_poll_drives_an_idle_function_each_time, .needs = NEEDS_OWN_LAUNCH)
{
    static atomic_int calls;
    MUST(farside_init(&(farside_init_options_t){sizeof(farside_init_options_t), .idle = count_call,
                                                .idle_arg = &calls}));
    struct window *w = window_open((struct window_spec){.flavor = ALLOCATED, .bytes = WORD});
    MUST(farside_win_lock_all(w->win, 0));
    for (int i = 0; i < 100000; i++)
        MUST(farside_win_sync(w->win));

    atomic_store(&calls, 0);
    for (int i = 0; i < 48; i++) {
        usleep(10000);
        MUST(i % 2 ? farside_win_sync(w->win) : farside_win_flush(w->win, w->rank));
    }
    CHECK(atomic_load(&calls) >= 32);
    MUST(farside_win_unlock_all(w->win));
    window_close(w);
    MUST(farside_finalize());
    MUST(farside_finalize());
}

static void count_arrival(void *calls, const farside_message_t *message)
{
    (void)message;
    count_call(calls);
}

/* Only the odd ranks have made the second init. Some make their second finalize, and some don't. */
CASE(one_finalize_ends_ranks_that_have_made_different_inits, .needs = NEEDS_OWN_LAUNCH, .ranks = 2)
{
    if (suite.rank % 2 == 1)
        MUST(farside_init(NULL));
    MUST(farside_finalize());
    CHECK_EQ(farside_rank(), suite.rank % 2 == 1 ? suite.rank : -1);

    MUST(farside_init(NULL));
    struct window *w = window_open((struct window_spec){.flavor = ALLOCATED, .bytes = WORD});
    put_round(w, 1);
    window_close(w);
    MUST(farside_finalize());

    if (suite.rank % 4 == 1)
        MUST(farside_finalize());
    if (suite.rank % 4 != 3)
        REFUSED(FARSIDE_ERR_STATE, farside_finalize());
    suite.exits_unfinalized = true;
}

CASE(a_process_may_exit_after_two_inits_and_one_finalize, .needs = NEEDS_OWN_LAUNCH)
{
    static atomic_int calls;
    MUST(farside_init(NULL));
    MUST(farside_am_register(0, count_arrival, &calls, 0));
    dawdle((unsigned)(mix(suite.rank, suite.seed) % 50000));
    MUST(farside_am_send(NULL, (suite.rank + 1) % suite.ranks, 0, NULL, 0, NULL, 0));
    MUST(farside_finalize());
    CHECK_EQ(atomic_load(&calls), 1);
    suite.exits_unfinalized = true;
}

CASE(farside_starts_again_and_keeps_memory_if_asked, .needs = NEEDS_OWN_LAUNCH)
{
    static atomic_int calls;
    int64_t *kept[3];
    for (int64_t run = 0; run < (int64_t)COUNT_OF(kept); run++) {
        MUST(farside_init(&(farside_init_options_t){sizeof(farside_init_options_t),
                                                    .flags = FARSIDE_INIT_KEEP_MEMORY}));
        MUST(farside_mem_alloc(MIB, 0, (void **)&kept[run]));
        *kept[run] = run;
        for (size_t i = 0; i < FLAVOR_COUNT; i++) {
            struct window *w = window_open((struct window_spec){.flavor = 1U << i, .bytes = WORD});
            put_round(w, run + 1);
            window_close(w);
        }
        MUST(farside_am_send(NULL, suite.rank, 0, NULL, 0, NULL, 0));
        REFUSED(FARSIDE_ERR_STATE, farside_am_quiesce());
        MUST(farside_am_register(0, count_arrival, &calls, 0));
        MUST(farside_finalize());
        MUST(farside_finalize());
        check_not_running();
        CHECK_EQ(atomic_load(&calls), run + 1);
        MUST(farside_init(NULL));
        suite.world = farside_team_world();
        MUST(farside_team_split_shared(suite.world, &suite.node));
    }
    MUST(farside_finalize());
    for (int64_t run = 0; run < (int64_t)COUNT_OF(kept); run++) {
        CHECK_EQ(*kept[run], run);
        MUST(farside_mem_free(kept[run]));
    }
}

static void dawdle_and_finalize(farside_status_t expected)
{
    dawdle((unsigned)(mix(suite.seed, suite.rank) % 50000));
    if (expected == FARSIDE_OK)
        MUST(farside_finalize());
    else
        REFUSED(expected, farside_finalize());
}

/* The early ranks are still targets while they wait inside finalize. */
CASE(finalize_waits_for_all_and_frees_what_remains, .needs = NEEDS_OWN_LAUNCH,
     .prepare = try_bad_options)
{
    struct window *windows[FLAVOR_COUNT];
    farside_team_t *team;
    void *block;
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        windows[i] = window_open((struct window_spec){.flavor = 1U << i, .bytes = WORD});
    MUST(farside_team_split(suite.world, suite.rank % 2, 0, &team));
    MUST(farside_mem_alloc(MIB, 0, &block));

    dawdle((unsigned)(mix(suite.rank, suite.seed) % 50000));
    for (size_t i = 0; i < FLAVOR_COUNT; i++) {
        const struct window *w = windows[i];
        MUST(farside_win_lock(w->win, w->right, FARSIDE_LOCK_EXCLUSIVE, 0));
        add_one(w, w->right, 0);
        MUST(farside_win_unlock(w->win, w->right));
    }
    MUST(farside_finalize());

    for (size_t i = 0; i < FLAVOR_COUNT; i++) {
        if (windows[i]->flavor & (ON_MALLOC | DYNAMIC))
            CHECK_EQ(windows[i]->words[0], 1);
        window_close(windows[i]);
    }
    check_not_running();
}

/* For rows on shared memory alone, whose connections need no barrier between the halves. */
CASE(finalize_has_a_collective_half_and_a_local_one, .needs = NEEDS_OWN_LAUNCH)
{
    struct window *w = window_open((struct window_spec){.flavor = ON_MALLOC, .bytes = WORD});
    dawdle((unsigned)(mix(suite.rank, suite.seed) % 50000));
    MUST(farside_win_lock(w->win, w->right, FARSIDE_LOCK_EXCLUSIVE, 0));
    add_one(w, w->right, 0);
    MUST(farside_win_unlock(w->win, w->right));

    MUST(farside_finalize_begin());
    CHECK_EQ(w->words[0], 1);
    REFUSED(FARSIDE_ERR_STATE, farside_finalize_begin());
    dawdle_and_finalize(FARSIDE_OK);
    check_not_running();
    window_close(w);
}

/* The others queue behind the lock, so they reach finalize only if it is released there. */
CASE(finalize_releases_a_forgotten_lock, .needs = NEEDS_OWN_LAUNCH)
{
    const int culprit = suite.ranks - 1;
    struct window *w = window_open(
        (struct window_spec){.flavor = ON_MALLOC, .bytes = WORD, .options.name = "forgotten"});
    if (w->rank == culprit) {
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        fetch_word(w, 0, 0, FARSIDE_OP_SUM, 1);
    }
    MUST(farside_team_barrier(w->team));
    if (w->rank != culprit) {
        MUST(farside_win_lock(w->win, 0, FARSIDE_LOCK_EXCLUSIVE, 0));
        CHECK(fetch_word(w, 0, 0, FARSIDE_OP_SUM, 1) > 0);
        MUST(farside_win_unlock(w->win, 0));
    }

    dawdle_and_finalize(w->rank == culprit ? FARSIDE_ERR_EPOCH : FARSIDE_OK);
    if (w->rank == culprit)
        MENTIONS("forgotten");
    CHECK_EQ(w->words[0], w->rank == 0 ? w->ranks : 0);
    CHECK_EQ(farside_rank(), -1);
    window_close(w);
}

/* Each rank leaves another kind open, with operations in flight. A start's post never comes. */
CASE(finalize_stops_in_any_open_epoch, .needs = NEEDS_OWN_LAUNCH)
{
    struct window *windows[EPOCH_KINDS];
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++)
        windows[epoch] = window_open((struct window_spec){
            .flavor = ON_MALLOC, .bytes = MIB, .options.name = epoch_name(epoch)});
    MUST(farside_win_fence(windows[EPOCH_FENCE]->win, 0));

    const enum epoch epoch = (enum epoch)((suite.seed + suite.rank) % EPOCH_KINDS);
    const struct window *w = windows[epoch];
    unsigned char *result = new_zeroed(MIB / 2);
    if (epoch == EPOCH_PSCW) {
        MUST(farside_win_post(w->win, 1, &w->right, 0));
        MUST(farside_win_start(w->win, 1, &w->right, 0));
    } else {
        if (epoch == EPOCH_LOCK)
            MUST(farside_win_lock(w->win, w->right, FARSIDE_LOCK_EXCLUSIVE, 0));
        else if (epoch == EPOCH_LOCK_ALL)
            MUST(farside_win_lock_all(w->win, 0));
        add_one(w, w->right, 0);
        MUST(farside_get(w->win, w->right, at(w, w->right, MIB / 2), result, MIB / 2));
    }

    REFUSED(FARSIDE_ERR_EPOCH, farside_finalize());
    MENTIONS("%s", epoch_name(epoch));
    for (size_t i = 0; i < EPOCH_KINDS; i++)
        window_close(windows[i]);
    free(result);
}
