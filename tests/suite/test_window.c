/* Making, describing and freeing windows. */
#include <sys/statvfs.h>

#include "harness/suite.h"

#define CACHE_LINE 64

static farside_win_info_t info_of(const struct window *w)
{
    farside_win_info_t info = {.size = sizeof info};
    MUST(farside_win_info(w->win, &info));
    return info;
}

WINDOW_CASE(info_describes_the_window)
{
    const farside_win_info_t info = info_of(w);
    CHECK_TEXT(info.name, "fixture");
    CHECK_EQ(info.flavor, w->flavor == ALLOCATED ? FARSIDE_FLAVOR_ALLOCATED
                          : w->flavor == SHARED  ? FARSIDE_FLAVOR_SHARED
                          : w->flavor == DYNAMIC ? FARSIDE_FLAVOR_DYNAMIC
                                                 : FARSIDE_FLAVOR_CREATED);
    CHECK_EQ(info.hints, 0);
    CHECK_EQ(info.rank, w->rank);
    CHECK_EQ(info.ranks, w->ranks);
}

WINDOW_CASE(a_name_is_copied_and_cut_to_63_bytes)
{
    char name[100] = "";
    MUST(farside_win_set_name(w->win, memset(name, 'n', sizeof name - 1)));
    name[0] = 'x';
    CHECK_EQ(strlen(info_of(w).name), 63);
    CHECK_EACH_BYTE(info_of(w).name, 'n', 63);

    MUST(farside_win_set_name(w->win, "100%s halo"));
    REFUSED(FARSIDE_ERR_EPOCH, farside_win_unlock_all(w->win));
    MENTIONS("100%%s halo");
}

WINDOW_CASE(a_hint_counts_only_if_every_rank_gives_it)
{
    const unsigned common = FARSIDE_HINT_ANY_ORDER;
    const unsigned most = FARSIDE_HINT_NO_LOCKS | FARSIDE_HINT_SINGLE_INTEGERS;
    struct window *other = window_open((struct window_spec){
        .flavor = w->flavor, .bytes = WORD, .options.hints = common | (w->right == 0 ? 0 : most)});
    CHECK_EQ(info_of(other).hints, common);

    const double half = 0.5;
    epoch_open(other, EPOCH_LOCK);
    MUST(farside_accumulate(other->win, w->right, at(other, w->right, 0), &half, 1, FARSIDE_DOUBLE,
                            FARSIDE_OP_SUM));
    epoch_close(other, EPOCH_LOCK);
    CHECK_BYTES(other->data, &half, sizeof half);
    window_close(other);
}

/* Rank r has r + 2 steps, and the last is the only one that the others write. */
WINDOW_CASE(sizes_and_units_are_the_targets, .flavors = STATIC_FLAVORS)
{
    static const size_t units[] = {8, 1, 3, 4096, 24};
    const size_t unit = units[w->rank % COUNT_OF(units)];
    struct window *other = window_open(
        (struct window_spec){.flavor = w->flavor, .bytes = (w->rank + 2) * unit, .unit = unit});
    const uint8_t one = 1;

    epoch_open(other, EPOCH_FENCE);
    for (int target = 0; target < w->ranks; target++) {
        const farside_segment_t segment = segment_of(other, target);
        CHECK_EQ(segment.rank, target);
        CHECK_EQ(segment.unit, units[target % COUNT_OF(units)]);
        CHECK_EQ(segment.bytes, (target + 2) * segment.unit);
        MUST(farside_accumulate(other->win, target, target + 1, &one, 1, FARSIDE_UINT8,
                                FARSIDE_OP_SUM));
        REFUSED(FARSIDE_ERR_RANGE, farside_put(other->win, target, target + 2, &one, 1));
    }
    epoch_close(other, EPOCH_FENCE);

    CHECK_EACH_BYTE(other->data, 0, other->bytes - unit);
    CHECK_EQ(other->data[other->bytes - unit], w->ranks);
    CHECK_EACH_BYTE(other->data + other->bytes - unit + 1, 0, unit - 1);
    window_close(other);
}

WINDOW_CASE(ranks_without_memory_take_part_in_every_epoch, .flavors = STATIC_FLAVORS)
{
    for (int owners = 0; owners < 2; owners++) {
        const bool owns = w->rank % 2 < owners;
        struct window *other =
            window_open((struct window_spec){.flavor = w->flavor, .bytes = owns ? WORD : 0});
        for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
            epoch_open(other, epoch);
            for (int target = 0; target < w->ranks; target++) {
                MUST(farside_put(other->win, target, 0, NULL, 0));
                if (target % 2 < owners)
                    add_one(other, target, 0);
                else
                    REFUSED(FARSIDE_ERR_RANGE, farside_put(other->win, target, 0, "x", 1));
            }
            epoch_close(other, epoch);
        }
        if (owns)
            CHECK_EQ(other->words[0], EPOCH_KINDS * w->ranks);
        window_close(other);
    }
}

/* The stack, static data and the heap, side by side, and nothing at all. */
CASE(ranks_may_bring_different_kinds_of_memory)
{
    static int64_t in_data;
    int64_t on_stack = 0;
    void *allocated;
    MUST(farside_mem_alloc(WORD, 0, &allocated));
    int64_t *const kinds[] = {allocated, &on_stack, &in_data, NULL};

    for (size_t turn = 0; turn < COUNT_OF(kinds); turn++) {
        int64_t *word = kinds[(suite.rank + turn) % COUNT_OF(kinds)];
        const int64_t one = 1;
        farside_win_t *win;
        if (word != NULL)
            *word = 100;
        MUST(farside_win_create(suite.world, word, word != NULL ? WORD : 0, WORD, NULL, &win));
        MUST(farside_win_lock_all(win, 0));
        for (int target = 0; target < suite.ranks; target++) {
            if (kinds[(target + turn) % COUNT_OF(kinds)] != NULL)
                MUST(farside_accumulate(win, target, 0, &one, 1, FARSIDE_INT64, FARSIDE_OP_SUM));
        }
        MUST(farside_win_unlock_all(win));
        MUST(farside_win_free(win));
        if (word != NULL)
            CHECK_EQ(*word, 100 + suite.ranks);
    }
    MUST(farside_mem_free(allocated));
}

WINDOW_CASE(memory_is_zeroed_even_when_reused, .flavors = ALLOCATED | SHARED)
{
    for (size_t bytes = 24; bytes < 4 * MIB; bytes *= 12) {
        for (int use = 0; use < 2; use++) {
            note("%zu bytes", bytes);
            struct window *other =
                window_open((struct window_spec){.flavor = w->flavor, .bytes = bytes});
            CHECK_EACH_BYTE(other->data, 0, bytes);
            memset(other->data, POISON, bytes);
            window_close(other);
        }
    }
}

WINDOW_CASE(memory_is_aligned_as_asked, .flavors = ALLOCATED | SHARED)
{
    const size_t alignments[] = {0, 8, 4 * KIB, 2 * MIB};
    for (size_t i = 0; i < 2 * COUNT_OF(alignments); i++) {
        const size_t alignment = alignments[i / 2];
        const bool apart = i % 2 == 0;
        note("alignment %zu%s", alignment, apart ? ", noncontiguous" : "");
        struct window *other = window_open((struct window_spec){
            .flavor = w->flavor,
            .bytes = 8 * (size_t)w->rank + 24,
            .options = {.alignment = alignment, .hints = apart ? FARSIDE_HINT_NONCONTIGUOUS : 0}});
        if (w->flavor == ALLOCATED || apart || w->rank == 0)
            CHECK_EQ((uintptr_t)other->base % larger(alignment, CACHE_LINE), 0);
        else
            CHECK(other->data == (unsigned char *)segment_of(other, w->left).base +
                                     segment_of(other, w->left).bytes);
        check_untouched_and_usable(other);
        window_close(other);
    }
}

WINDOW_CASE(shared_segments_adjoin, .flavors = SHARED)
{
    const size_t sizes[] = {0, 64, 0, 64, 13, 5000, 1};
    const size_t mine = sizes[w->rank % COUNT_OF(sizes)];
    struct window *other = window_open((struct window_spec){.flavor = SHARED, .bytes = mine});
    fill(other->data, mine, w->rank);
    settle(other);

    const farside_segment_t first = segment_of(other, FARSIDE_NO_RANK);
    CHECK_EQ(first.rank, w->ranks > 1);
    CHECK_EQ((uintptr_t)first.base % CACHE_LINE, 0);
    const unsigned char *next = first.base;
    for (int rank = 1; rank < w->ranks; rank++) {
        const farside_segment_t segment = segment_of(other, rank);
        CHECK_EQ(segment.bytes, sizes[rank % COUNT_OF(sizes)]);
        CHECK(segment.bytes == 0 || segment.base == next);
        CHECK_FILLED(next, segment.bytes, rank);
        next += segment.bytes;
    }
    window_close(other);

    other = window_open((struct window_spec){.flavor = SHARED});
    CHECK_EQ(segment_of(other, FARSIDE_NO_RANK).rank, w->rank);
    window_close(other);
}

WINDOW_CASE(stores_through_a_queried_base_mix_with_operations, .flavors = STATIC_FLAVORS,
            .needs = NEEDS_HOST_WINDOWS)
{
    CHECK(segment_of(w, w->rank).base == w->data);
    int64_t *words = segment_of(w, w->right).base;
    CHECK(words != NULL || w->flavor != SHARED);
    epoch_open(w, EPOCH_LOCK_ALL);
    if (words != NULL) {
        words[0] = 40;
        MUST(farside_win_sync(w->win));
    } else {
        put_word(w, w->right, 0, 40);
    }
    CHECK_EQ(fetch_word(w, w->right, 0, FARSIDE_OP_SUM, 2), 40);
    MUST(farside_win_sync(w->win));
    CHECK(words == NULL || words[0] == 42);
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(w->words[0], 42);
}

/* Each half counts its ranks backwards, and the halves make different numbers of windows. */
WINDOW_CASE(disjoint_teams_make_windows_at_the_same_time)
{
    farside_team_t *half;
    MUST(farside_team_split(w->team, w->rank % 2, -w->rank, &half));
    for (int round = 0; round < 4 + w->rank % 2; round++) {
        struct window *other =
            window_open((struct window_spec){.flavor = w->flavor, .team = half, .bytes = WORD});
        const int64_t mine = suite.rank;
        epoch_open(other, round % EPOCH_KINDS);
        MUST(farside_put(other->win, other->right, at(other, other->right, 0), &mine, WORD));
        epoch_close(other, round % EPOCH_KINDS);
        CHECK_EQ(other->words[0], farside_team_world_rank(half, other->left));
        window_close(other);
    }
    MUST(farside_team_free(half));
}

WINDOW_CASE(a_window_outlives_its_team)
{
    farside_team_t *team;
    MUST(farside_team_split(w->team, 0, 0, &team));
    struct window *other =
        window_open((struct window_spec){.flavor = w->flavor, .team = team, .bytes = WORD});
    MUST(farside_team_free(team));
    other->team = w->team;
    check_untouched_and_usable(other);
    window_close(other);
}

/* No barrier comes between the last epoch and free, or between creation and the first epoch. */
CASE(creating_and_freeing_wait_for_the_other_ranks)
{
    const int right = (suite.rank + 1) % suite.ranks;
    for (int64_t round = 1; round <= 20; round++) {
        int64_t word = 0;
        farside_win_t *win;
        MUST(farside_win_create(suite.world, &word, WORD, 1, NULL, &win));
        if (round % suite.ranks == suite.rank && round % 2 == 0)
            dawdle(500);
        MUST(farside_win_lock(win, right, FARSIDE_LOCK_EXCLUSIVE, 0));
        MUST(farside_put(win, right, 0, &round, WORD));
        MUST(farside_win_unlock(win, right));
        MUST(farside_win_free(win));
        CHECK_EQ(word, round);
    }
}

CASE(windows_may_overlap)
{
    const int right = (suite.rank + 1) % suite.ranks;
    int64_t words[3] = {0};
    farside_win_t *wins[2];
    for (size_t i = 0; i < 2; i++)
        MUST(farside_win_create(suite.world, words + i, 2 * WORD, WORD, NULL, &wins[i]));
    for (size_t i = 0; i < 2; i++) {
        const int64_t ones[] = {1, 1};
        MUST(farside_win_fence(wins[i], 0));
        MUST(farside_accumulate(wins[i], right, 0, ones, 2, FARSIDE_INT64, FARSIDE_OP_SUM));
        MUST(farside_win_fence(wins[i], 0));
        MUST(farside_win_free(wins[i]));
    }
    CHECK_BYTES(words, ((int64_t[]){1, 2, 1}), sizeof words);
}

static void add_through(farside_win_t *win, int rank)
{
    const int64_t one = 1;
    MUST(farside_win_lock(win, rank, FARSIDE_LOCK_SHARED, 0));
    MUST(farside_accumulate(win, rank, 0, &one, 1, FARSIDE_INT64, FARSIDE_OP_SUM));
    MUST(farside_win_unlock(win, rank));
}

/* A full run has more windows than a process may have mappings, or than 16 bits can count. */
WINDOW_CASE(many_small_windows_fit, .flavors = ALLOCATED)
{
    const size_t count = suite.full ? 70000 : scaled(w, 8000);
    farside_win_t **wins = new_zeroed(count * sizeof *wins);
    void **bases = new_zeroed(count * sizeof *bases);
    for (size_t i = 0; i < count; i++)
        MUST(farside_win_allocate(w->team, WORD, 1, NULL, &bases[i], &wins[i]));
    for (size_t i = 0; i < count; i += 3)
        add_through(wins[i], w->right);
    settle(w);
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(*(int64_t *)bases[i], i % 3 == 0);
        MUST(farside_win_free(wins[i]));
    }
    free(wins);
    free(bases);
}

static size_t used_in_dev_shm(void)
{
    struct statvfs usage;
    return statvfs("/dev/shm", &usage) == 0 ? (usage.f_blocks - usage.f_bfree) * usage.f_frsize : 0;
}

/* Containers give /dev/shm 64 MiB. */
CASE(a_large_window_takes_no_room_in_dev_shm)
{
    const size_t before = used_in_dev_shm();
    struct window *w = window_open(
        (struct window_spec){.flavor = ALLOCATED, .bytes = suite.rank == 0 ? 128 * MIB : 0});
    for (size_t offset = 0; offset < w->bytes; offset += 4 * KIB)
        w->data[offset] = 1;
    settle(w);
    CHECK(used_in_dev_shm() < before + 64 * MIB);
    window_close(w);
}

struct request {
    size_t bytes, unit;
    farside_win_options_t options;
};

static farside_status_t try_to_make(const struct window *w, struct request request)
{
    void *base = &request;
    farside_win_t *win = w->win;
    farside_status_t status;
    if (w->flavor == ALLOCATED)
        status = farside_win_allocate(w->team, request.bytes, request.unit, &request.options, &base,
                                      &win);
    else if (w->flavor == SHARED)
        status = farside_win_allocate_shared(w->team, request.bytes, request.unit, &request.options,
                                             &base, &win);
    else if (w->flavor == DYNAMIC)
        status = farside_win_create_dynamic(w->team, &request.options, &win);
    else
        status = farside_win_create(w->team, w->data, request.bytes, request.unit, &request.options,
                                    &win);
    CHECK(base == &request && win == w->win);
    return status;
}

WINDOW_CASE(one_ranks_bad_request_fails_creation_everywhere)
{
    const size_t size = sizeof(farside_win_options_t);
    const struct request good = {WORD, 1, {.size = size}};
    const struct {
        unsigned flavors;
        farside_status_t status;
        const char *word;
        struct request request;
    } faults[] = {
        {ALL_FLAVORS, FARSIDE_ERR_ARG, "size", {WORD, 1, {.size = 0}}},
        {ALL_FLAVORS, FARSIDE_ERR_ARG, "0x4000", {WORD, 1, {.size = size, .hints = 0x4000}}},
        {STATIC_FLAVORS, FARSIDE_ERR_ARG, "unit", {WORD, 0, {.size = size}}},
        {ALLOCATED | SHARED, FARSIDE_ERR_ARG, "96", {WORD, 1, {.size = size, .alignment = 96}}},
        {ALLOCATED | SHARED, FARSIDE_ERR_NO_MEMORY, NULL, {GIB << 16, 1, {.size = size}}},
        {ALLOCATED | SHARED, FARSIDE_ERR_NO_MEMORY, NULL, {SIZE_MAX - 7, 1, {.size = size}}},
        {ON_MALLOC | ON_MEM_ALLOC, FARSIDE_ERR_ARG, NULL, {SIZE_MAX - 7, 1, {.size = size}}},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(faults); i++) {
        const size_t row = i / 2;
        const bool culprit = w->rank == (i % 2 == 0 ? 0 : w->ranks - 1);
        if ((faults[row].flavors & w->flavor) == 0)
            continue;
        note("fault %zu", row);
        REFUSED(faults[row].status, try_to_make(w, culprit ? faults[row].request : good));
        if (culprit && faults[row].word != NULL)
            MENTIONS("%s", faults[row].word);
    }
    check_untouched_and_usable(w);
}

WINDOW_CASE(shared_sizes_that_add_up_past_64_bits_are_refused, .flavors = SHARED, .ranks = 2)
{
    const size_t bytes = SIZE_MAX / w->ranks + 64;
    REFUSED(FARSIDE_ERR_NO_MEMORY,
            try_to_make(w, (struct request){bytes, 1, {.size = sizeof(farside_win_options_t)}}));
}

CASE(null_arguments_fail_creation_everywhere)
{
    farside_team_t *world = suite.world;
    const bool bad = suite.rank == suite.ranks - 1;
    int64_t word;
    void *base = NULL;
    farside_win_t *win = NULL;
    REFUSED(FARSIDE_ERR_ARG, farside_win_allocate(NULL, WORD, 1, NULL, &base, &win));
    REFUSED(FARSIDE_ERR_ARG, farside_win_allocate(world, WORD, 1, NULL, bad ? NULL : &base, &win));
    REFUSED(FARSIDE_ERR_ARG, farside_win_allocate(world, WORD, 1, NULL, &base, bad ? NULL : &win));
    REFUSED(FARSIDE_ERR_ARG, farside_win_create(world, bad ? NULL : &word, WORD, 1, NULL, &win));
    REFUSED(FARSIDE_ERR_ARG, farside_win_create_dynamic(world, NULL, bad ? NULL : &win));
    CHECK(base == NULL && win == NULL);
}

CASE(ranks_that_ask_for_different_flavors_all_fail, .ranks = 2)
{
    void *base = NULL;
    farside_win_t *win = NULL;
    REFUSED(FARSIDE_ERR_MISMATCH,
            suite.rank == 0 ? farside_win_create_dynamic(suite.world, NULL, &win)
                            : farside_win_allocate(suite.world, WORD, 1, NULL, &base, &win));
    CHECK(base == NULL && win == NULL);
}

CASE(a_shared_window_needs_ranks_that_share_memory)
{
    if (farside_team_ranks(suite.node) == suite.ranks) {
        suite.skipped = "all ranks share memory";
        return;
    }
    void *base = NULL;
    farside_win_t *win = NULL;
    REFUSED(FARSIDE_ERR_FLAVOR,
            farside_win_allocate_shared(suite.world, WORD, 1, NULL, &base, &win));
    CHECK(base == NULL && win == NULL);
}
