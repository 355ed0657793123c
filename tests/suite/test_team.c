/* Teams of any ranks in any order, and their collectives. */
#include <unistd.h>

#include "harness/elements.h"
#include "harness/suite.h"

/* The team has these ranks of the job, in this order, and each collective agrees. */
static void check_members(farside_team_t *team, int count, const int *members)
{
    if (!CHECK_EQ(farside_team_ranks(team), count))
        return;

    int *gathered = new_poisoned(count * sizeof *gathered);
    int last = suite.rank;
    MUST(farside_team_allgather(team, &suite.rank, sizeof suite.rank, gathered));
    MUST(farside_team_broadcast(team, count - 1, &last, sizeof last));
    MUST(farside_team_barrier(team));
    CHECK_BYTES(gathered, members, count * sizeof *members);
    CHECK_EQ(last, members[count - 1]);
    CHECK_EQ(sum_over(team, 1), count);
    CHECK_EQ(members[farside_team_rank(team)], suite.rank);
    for (int rank = 0; rank < count; rank++)
        CHECK_EQ(farside_team_world_rank(team, rank), members[rank]);
    CHECK_EQ(farside_team_world_rank(team, count), -1);
    CHECK_EQ(farside_team_world_rank(team, -1), -1);
    free(gathered);
}

static int *new_shuffled_ranks(struct dice *dice, int ranks)
{
    int *list = new_rank_list(ranks);
    for (int i = ranks - 1; i > 0; i--) {
        const size_t other = roll_below(dice, i + 1);
        const int rank = list[other];
        list[other] = list[i];
        list[i] = rank;
    }
    return list;
}

static bool is_listed(int rank, int count, const int *list)
{
    for (int i = 0; i < count; i++) {
        if (list[i] == rank)
            return true;
    }
    return false;
}

CASE(world_has_every_rank_in_order)
{
    int *all = new_rank_list(suite.ranks);
    check_members(farside_team_world(), farside_ranks(), all);
    free(all);
}

/* The others go straight on, so a rank may be invited to teams that are many rounds ahead. */
CASE(any_subset_makes_a_team_without_the_others)
{
    struct dice dice = dice_for(0);
    for (int round = 0; round < (suite.full ? 1000 : 30); round++) {
        note("round %d", round);
        int *members = new_shuffled_ranks(&dice, suite.ranks);
        const int count = 1 + (int)roll_below(&dice, suite.ranks);
        if (is_listed(suite.rank, count, members)) {
            farside_team_t *team;
            MUST(farside_team_create(suite.world, count, members, 0, &team));
            check_members(team, count, members);
            MUST(farside_team_free(team));
        }
        free(members);
    }
}

CASE(a_list_counts_in_the_parents_ranks)
{
    int *all = new_rank_list(suite.ranks);
    int *backwards = new_rank_list(suite.ranks);
    for (int rank = 0; rank < suite.ranks; rank++)
        backwards[rank] = suite.ranks - 1 - rank;

    farside_team_t *child;
    farside_team_t *grandchild;
    MUST(farside_team_create(suite.world, suite.ranks, backwards, 7, &child));
    MUST(farside_team_create(child, suite.ranks, backwards, 7, &grandchild));
    check_members(child, suite.ranks, backwards);
    MUST(farside_team_free(child));
    check_members(grandchild, suite.ranks, all);
    MUST(farside_team_free(grandchild));
    free(all);
    free(backwards);
}

CASE(split_orders_by_key_and_then_by_rank)
{
    int *members = new_rank_list(suite.ranks);
    for (uint64_t round = 0; round < 12; round++) {
        const uint64_t draw = mix(suite.seed, round);
        const uint64_t mine = mix(draw, suite.rank) % 9;
        const int color = (int)mine % 3 - 1;
        int count = 0;
        for (uint64_t key = 0; key < 3; key++) {
            for (int rank = 0; rank < suite.ranks; rank++) {
                if (mix(draw, rank) % 9 == 3 * key + mine % 3)
                    members[count++] = rank;
            }
        }

        farside_team_t *team = suite.world;
        MUST(farside_team_split(suite.world, color * 1000, (int)mine / 3 - 1, &team));
        if (color < 0)
            CHECK(team == NULL);
        else
            check_members(team, count, members);
        MUST(farside_team_free(team));
    }
    free(members);
}

/* The test bed gives each host its own name. */
CASE(split_shared_groups_the_ranks_of_a_host)
{
    char name[256] = "";
    char *names = new_zeroed(suite.ranks * sizeof name);
    int *members = new_rank_list(suite.ranks);
    CHECK_EQ(gethostname(name, sizeof name - 1), 0);
    MUST(farside_team_allgather(suite.world, name, sizeof name, names));

    int count = 0;
    for (int rank = 0; rank < suite.ranks; rank++) {
        if (rank == suite.rank || (allows_shm() && strcmp(names + rank * sizeof name, name) == 0))
            members[count++] = rank;
    }
    check_members(suite.node, count, members);
    free(names);
    free(members);
}

WINDOW_CASE(barrier_waits_for_the_last_rank, .flavors = ALLOCATED)
{
    epoch_open(w, EPOCH_LOCK_ALL);
    for (int late = 0; late < w->ranks; late++) {
        if (w->rank == late) {
            dawdle(1000);
            put_word(w, late, 0, 1);
        }
        MUST(farside_team_barrier(w->team));
        CHECK_EQ(get_word(w, late, 0), 1);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

static void check_broadcast_and_allgather(size_t bytes, int root)
{
    note("%zu bytes, root %d", bytes, root);
    unsigned char *buffer = new_filled(bytes, mix(bytes, suite.rank));
    unsigned char *all = new_poisoned(bytes * suite.ranks);

    MUST(farside_team_allgather(suite.world, buffer, bytes, all));
    MUST(farside_team_broadcast(suite.world, root, buffer, bytes));
    CHECK_FILLED(buffer, bytes, mix(bytes, root));
    for (int rank = 0; rank < suite.ranks; rank++)
        CHECK_FILLED(all + rank * bytes, bytes, mix(bytes, rank));
    free(buffer);
    free(all);
}

CASE(broadcast_and_allgather_carry_every_size)
{
    struct dice dice = dice_for(0);
    for (size_t limit = 1; limit <= (suite.full ? 16 * MIB : MIB); limit *= 2) {
        const size_t bytes = limit / 2 + roll_below(&dice, limit / 2 + 1);
        check_broadcast_and_allgather(bytes, (int)roll_below(&dice, suite.ranks));
    }
}

/* What follows the first MiB of a message waits until its receiver has asked for it. */
CASE(collectives_carry_messages_that_wait_for_their_receivers)
{
    check_broadcast_and_allgather(MIB, 0);
    check_broadcast_and_allgather(MIB + 1, suite.ranks - 1);
    if (suite.ranks <= 3 || suite.full)
        check_broadcast_and_allgather(2 * MIB + 5, suite.ranks / 2);
}

static void check_allreduce(const struct element *element, farside_op_t op, size_t count)
{
    const size_t bytes = count * element->extent;
    unsigned char *source = new_poisoned(bytes);
    unsigned char *result = new_poisoned(bytes);
    unsigned char *expected = new_poisoned(bytes);
    for (int i = 1; i <= suite.ranks; i++) { /* This rank's own values are the last. */
        struct dice dice = dice_for(mix(op, (suite.rank + i) % suite.ranks));
        roll_elements(&dice, element, op, source, count);
        reference_apply(element, i == 1 ? FARSIDE_OP_REPLACE : op, expected, source, count);
    }

    unsigned char *output = op % 2 == 0 ? source : result;
    note("%s", op_name(op));
    MUST(farside_team_allreduce(suite.world, source, count, element->type, op, output));
    CHECK_ELEMENTS(element, output, expected, count);
    free(source);
    free(result);
    free(expected);
}

CASE(allreduce_applies_every_op_to_every_type)
{
    for (const struct element *element = elements; element < elements + ELEMENT_COUNT; element++) {
        for (farside_op_t op = FARSIDE_OP_SUM; op < FARSIDE_OP_REPLACE; op++) {
            if (op_is_defined(op, element))
                check_allreduce(element, op, 5);
        }
        if (element->type == FARSIDE_INT32 || element->type == FARSIDE_DOUBLE_INT)
            check_allreduce(element, element->is_pair ? FARSIDE_OP_MINLOC : FARSIDE_OP_SUM, 20011);
    }
}

/* These sums round differently in every order, and the maximum of 0 and -0 is either. */
CASE(allreduce_gives_every_rank_the_same_bits)
{
    double values[64];
    double roots[COUNT_OF(values)];
    for (farside_op_t op = FARSIDE_OP_SUM; op <= FARSIDE_OP_MAX; op++) {
        struct dice dice = dice_for(suite.rank);
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = (i % 2 == 0 ? 1e3 : 0.0) / ((double)roll_below(&dice, 1000) - 499.3);
        MUST(farside_team_allreduce(suite.world, values, COUNT_OF(values), FARSIDE_DOUBLE, op,
                                    values));
        memcpy(roots, values, sizeof values);
        MUST(farside_team_broadcast(suite.world, 0, roots, sizeof roots));
        CHECK_BYTES(values, roots, sizeof values);
    }
}

static void check_sums_repeat(farside_team_t *team)
{
    double values[16], first[COUNT_OF(values)], again[COUNT_OF(values)];
    struct dice dice = dice_for(suite.rank);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = 1e3 / ((double)roll_below(&dice, 1000) - 499.3);
    for (int call = 0; call < 4; call++) {
        MUST(farside_team_allreduce(team, values, COUNT_OF(values), FARSIDE_DOUBLE, FARSIDE_OP_SUM,
                                    call == 0 ? first : again));
        if (call > 0)
            CHECK_BYTES(again, first, sizeof first);
    }
}

/* Each rank adds its own number to every word, and one rank may pass a bad buffer instead. */
static void check_random_sum(farside_team_t *team, struct dice *dice)
{
    const int rank = farside_team_rank(team), ranks = farside_team_ranks(team);
    const size_t count = 1 + roll_below(dice, 200);
    const int culprit = (int)roll_below(dice, 4 * (size_t)ranks);
    int64_t *words = new_words(count, rank + 1), *sums = new_words(count, -1);
    if (culprit < ranks)
        REFUSED(FARSIDE_ERR_ARG, farside_team_allreduce(team, rank == culprit ? NULL : words, count,
                                                        FARSIDE_INT64, FARSIDE_OP_SUM, sums));
    else
        MUST(farside_team_allreduce(team, words, count, FARSIDE_INT64, FARSIDE_OP_SUM, sums));
    for (size_t i = 0; i < count; i++)
        CHECK_EQ(sums[i], culprit < ranks ? -1 : ranks * (ranks + 1) / 2);
    free(words);
    free(sums);
}

/* A young team meets by messages, and an older one in shared memory. Its nodes may interleave. */
CASE(a_team_gives_the_same_results_at_any_age)
{
    struct dice dice = dice_for(0);
    for (int round = 0; round < 6; round++) {
        int *list = new_shuffled_ranks(&dice, suite.ranks);
        farside_team_t *team;
        MUST(farside_team_create(suite.world, suite.ranks, list, (uint64_t)round, &team));
        if (round % 2 == 0)
            check_sums_repeat(team);
        for (int call = 0; call < 10; call++)
            check_random_sum(team, &dice);
        check_members(team, suite.ranks, list);
        MUST(farside_team_free(team));
        free(list);
    }
}

CASE(twin_teams_keep_their_collectives_apart)
{
    farside_team_t *twins[2];
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        MUST(farside_team_split(suite.world, 0, 0, &twins[i]));
    struct dice dice = dice_for(0);
    for (int64_t round = 0; round < 100; round++) {
        const int root = (int)roll_below(&dice, suite.ranks);
        int64_t value = suite.rank == root ? round : -1;
        MUST(farside_team_broadcast(twins[roll_below(&dice, 2)], root, &value, WORD));
        CHECK_EQ(value, round);
    }
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        MUST(farside_team_free(twins[i]));
}

CASE(null_teams_and_bad_lists_are_refused_at_once)
{
    const int me = suite.rank;
    farside_team_t *team = suite.world;
    CHECK_EQ(farside_team_rank(NULL), -1);
    CHECK_EQ(farside_team_ranks(NULL), 0);
    CHECK_EQ(farside_team_world_rank(NULL, 0), -1);
    MUST(farside_team_free(NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_team_free(suite.world));
    REFUSED(FARSIDE_ERR_ARG, farside_team_barrier(NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_team_split(NULL, 0, 0, &team));
    REFUSED(FARSIDE_ERR_ARG, farside_team_create(NULL, 1, &me, 0, &team));
    REFUSED(FARSIDE_ERR_ARG, farside_team_create(suite.world, 1, NULL, 0, &team));
    REFUSED(FARSIDE_ERR_ARG, farside_team_create(suite.world, -1, &me, 0, &team));
    REFUSED(FARSIDE_ERR_RANK, farside_team_create(suite.world, 1, (int[]){4321}, 0, &team));
    MENTIONS("4321");
    if (suite.ranks > 1) {
        const int other = (me + 1) % suite.ranks;
        REFUSED(FARSIDE_ERR_RANK, farside_team_create(suite.world, 2, (int[]){me, me}, 0, &team));
        REFUSED(FARSIDE_ERR_RANK, farside_team_create(suite.world, 1, &other, 0, &team));
    }
    CHECK(team == suite.world);
}

CASE(one_ranks_bad_argument_fails_a_collective_everywhere)
{
    farside_team_t *world = suite.world;
    farside_team_t *team = world;
    farside_type_t *pair = new_vector(2, 1, 2, FARSIDE_INT32);
    int64_t *all = new_words(suite.ranks, -1);
    for (int culprit = 0; culprit < suite.ranks; culprit++) {
        note("rank %d is at fault", culprit);
        const bool bad = suite.rank == culprit;
        int64_t word = suite.rank;
        REFUSED(FARSIDE_ERR_RANK, farside_team_broadcast(world, bad ? 4321 : 0, &word, WORD));
        if (bad)
            MENTIONS("4321");
        REFUSED(FARSIDE_ERR_ARG, farside_team_broadcast(world, 0, bad ? NULL : &word, WORD));
        REFUSED(FARSIDE_ERR_ARG, farside_team_allgather(world, &word, WORD, bad ? NULL : all));
        REFUSED(FARSIDE_ERR_ARG, farside_team_split(world, 0, 0, bad ? NULL : &team));
        REFUSED(FARSIDE_ERR_OP,
                farside_team_allreduce(world, &word, 1, FARSIDE_INT64,
                                       bad ? FARSIDE_OP_REPLACE : FARSIDE_OP_SUM, &word));
        REFUSED(FARSIDE_ERR_TYPE,
                farside_team_allreduce(world, &word, 1, bad ? pair : FARSIDE_INT64, FARSIDE_OP_SUM,
                                       &word));
        CHECK_EQ(word, suite.rank);
    }
    if (suite.ranks > 1)
        REFUSED(FARSIDE_ERR_ARG, farside_team_allgather(world, all, SIZE_MAX / 2 + 1, all));
    CHECK(team == world);
    CHECK_EACH_WORD(all, -1, suite.ranks);
    MUST(farside_type_free(pair));
    free(all);
}

/* One length is short and one long, since a collective may choose its algorithm by length. */
CASE(ranks_that_disagree_all_fail_and_write_nothing, .ranks = 2)
{
    farside_team_t *world = suite.world;
    const size_t most = 200 * KIB;
    unsigned char *source = new_filled(most, suite.rank);
    unsigned char *result = new_poisoned(most * suite.ranks);
    for (int culprit = 0; culprit < suite.ranks; culprit += suite.ranks - 1) {
        note("rank %d differs", culprit);
        const bool odd = suite.rank == culprit;
        const size_t bytes = odd ? most : WORD;
        REFUSED(FARSIDE_ERR_MISMATCH, farside_team_broadcast(world, 0, source, bytes));
        REFUSED(FARSIDE_ERR_MISMATCH, farside_team_broadcast(world, odd, source, WORD));
        REFUSED(FARSIDE_ERR_MISMATCH, farside_team_allgather(world, source, bytes, result));
        REFUSED(FARSIDE_ERR_MISMATCH, farside_team_allreduce(world, source, bytes, FARSIDE_UINT8,
                                                             FARSIDE_OP_SUM, result));
        REFUSED(FARSIDE_ERR_MISMATCH,
                farside_team_allreduce(world, source, 1, FARSIDE_INT64,
                                       odd ? FARSIDE_OP_MIN : FARSIDE_OP_MAX, result));
        REFUSED(FARSIDE_ERR_MISMATCH,
                odd ? farside_team_barrier(world) : farside_team_broadcast(world, 0, source, WORD));
    }
    CHECK_FILLED(source, most, suite.rank);
    CHECK_EACH_BYTE(result, POISON, most * suite.ranks);
    free(source);
    free(result);
}
