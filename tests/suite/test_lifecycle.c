/* Before start-up, and the ways to finish. A process finalizes once, so most need a launch each. */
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

CASE(a_second_init_is_refused)
{
    REFUSED(FARSIDE_ERR_STATE, farside_init(NULL));
    CHECK_EQ(sum_over(farside_team_world(), 1), suite.ranks);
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
    REFUSED(FARSIDE_ERR_STATE, farside_init(NULL));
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
