/* Collectives with parts of many lengths, reductions to some ranks, and barriers that don't wait.
 */
#include "harness/elements.h"
#include "harness/messages.h"
#include "harness/suite.h"

/* Lengths on both sides of what rides on an agreement, of a board's page, and of an eager message.
 */
static size_t roll_scale(struct dice *dice)
{
    static const size_t scales[] = {0, 1, 9, 300, 2 * KIB, 20 * KIB, 90 * KIB, 5 * MIB / 2};
    return scales[roll_below(dice, COUNT_OF(scales) - (roll_below(dice, 3) != 0))];
}

static uint64_t tag_of(int round, int from, int to)
{
    return mix(round, mix(from, to));
}

/* A quarter of the parts are empty. */
static size_t length_of(uint64_t tag, size_t scale)
{
    struct dice dice = dice_for(tag);
    return roll_below(&dice, 4) == 0 ? 0 : roll_below(&dice, scale + 1);
}

static size_t sum_of(const size_t *lengths, int count)
{
    size_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += lengths[i];
    return sum;
}

static void trade(farside_team_t *team, int round, size_t scale, bool is_even)
{
    const int own = farside_team_rank(team), ranks = farside_team_ranks(team);
    size_t *sent = new_zeroed(ranks * sizeof *sent), *received = new_zeroed(ranks * sizeof *sent);
    for (int rank = 0; rank < ranks; rank++) {
        sent[rank] = is_even ? scale : length_of(tag_of(round, own, rank), scale);
        received[rank] = is_even ? scale : length_of(tag_of(round, rank, own), scale);
    }
    char *source = new_poisoned(sum_of(sent, ranks)),
         *result = new_poisoned(sum_of(received, ranks));
    for (int rank = 0; rank < ranks; rank++)
        fill(source + sum_of(sent, rank), sent[rank], tag_of(round, own, rank));

    if (is_even)
        MUST(farside_team_alltoall(team, source, scale, result));
    else
        MUST(farside_team_alltoallv(team, source, sent, result, received));
    for (int rank = 0; rank < ranks; rank++)
        CHECK_FILLED(result + sum_of(received, rank), received[rank], tag_of(round, rank, own));
    free(sent);
    free(received);
    free(source);
    free(result);
}

static void gather(farside_team_t *team, int round, size_t scale, bool in_place)
{
    const int own = farside_team_rank(team), ranks = farside_team_ranks(team);
    size_t *lengths = new_zeroed(ranks * sizeof *lengths);
    for (int rank = 0; rank < ranks; rank++)
        lengths[rank] = length_of(tag_of(round, rank, 0), scale);
    char *apart = new_poisoned(lengths[own]), *result = new_poisoned(sum_of(lengths, ranks));
    char *source = in_place ? result + sum_of(lengths, own) : apart;
    fill(source, lengths[own], tag_of(round, own, 0));

    MUST(farside_team_allgatherv(team, source, lengths, result));
    for (int rank = 0; rank < ranks; rank++)
        CHECK_FILLED(result + sum_of(lengths, rank), lengths[rank], tag_of(round, rank, 0));
    free(lengths);
    free(apart);
    free(result);
}

CASE(parts_of_any_length_reach_their_ranks)
{
    struct dice dice = dice_for(0);
    for (int round = 0; round < (suite.full ? 400 : 32); round++) {
        farside_team_t *team = round % 3 == 0 ? suite.node : suite.world;
        const size_t scale = smaller(roll_scale(&dice), 8 * MIB / suite.ranks);
        note("round %d, up to %zu bytes", round, scale);
        if (round % 4 < 2)
            trade(team, round, scale, round % 2);
        else
            gather(team, round, scale, round % 2);
    }
}

enum kind {
    ALLREDUCE,
    REDUCE,
    SCAN,
    EXSCAN,
    KINDS
};

struct reduction {
    farside_team_t *team;
    enum kind kind;
    const struct element *element;
    farside_op_t op;
    size_t count;
    int root;
};

static farside_status_t run(const struct reduction *r, const void *source, void *result)
{
    const farside_type_t *type = r->element->type;
    switch (r->kind) {
    case ALLREDUCE:
        return farside_team_allreduce(r->team, source, r->count, type, r->op, result);
    case REDUCE:
        return farside_team_reduce(r->team, r->root, source, r->count, type, r->op, result);
    case SCAN:
        return farside_team_scan(r->team, source, r->count, type, r->op, result);
    default:
        return farside_team_exscan(r->team, source, r->count, type, r->op, result);
    }
}

static void *new_operand(const struct reduction *r, int round, int rank)
{
    void *operand = new_poisoned(r->count * r->element->extent);
    struct dice dice = dice_for(mix(round, rank));
    roll_elements(&dice, r->element, r->op, operand, r->count);
    return operand;
}

static void check_reduction(const struct reduction *r, int round, bool in_place)
{
    const int own = farside_team_rank(r->team), all = farside_team_ranks(r->team);
    const int ranks = (int[]){all, own == r->root ? all : 0, own + 1, own}[r->kind];
    void *source = new_operand(r, round, own);
    void *result = in_place ? source : new_operand(r, round, -1);
    MUST(run(r, source, ranks == 0 && round % 2 ? NULL : result));

    void *expected = new_operand(r, round, ranks > 0 ? 0 : in_place ? own : -1);
    for (int rank = 1; rank < ranks; rank++) {
        void *operand = new_operand(r, round, rank);
        reference_apply(r->element, r->op, expected, operand, r->count);
        free(operand);
    }
    CHECK_ELEMENTS(r->element, result, expected, r->count);
    free(expected);
    free(source);
    if (!in_place)
        free(result);
}

CASE(reductions_and_scans_combine_the_right_ranks)
{
    struct dice dice = dice_for(0);
    for (int round = 0; round < (suite.full ? 600 : 48); round++) {
        struct reduction r = {round % 3 == 0 ? suite.node : suite.world, .kind = round % KINDS};
        do {
            r.element = &elements[roll_below(&dice, ELEMENT_COUNT)];
            r.op = FARSIDE_OP_SUM + roll_below(&dice, FARSIDE_OP_MAXLOC);
        } while (!op_is_defined(r.op, r.element));
        r.count = smaller(roll_scale(&dice), suite.full ? SIZE_MAX : 70 * KIB) / r.element->extent +
                  round % 2;
        r.root = (int)(roll(&dice) % farside_team_ranks(r.team));
        note("round %d: %s of %zu %s", round, op_name(r.op), r.count, r.element->name);
        check_reduction(&r, round, roll_below(&dice, 3) == 0);
    }
}

static void add_to_first(void *words, const farside_message_t *message)
{
    (void)message;
    ++*(int64_t *)words;
}

/* Rank 0 waits in the allreduce while its handler runs. Either value may count, but on all ranks.
 */
CASE(all_ranks_get_one_sum_although_a_handler_changes_the_source, .ranks = 2)
{
    int64_t *source = new_words(KIB, 1), *result = new_words(KIB, 0);
    MUST(farside_am_register(FIRST, add_to_first, source, 0));
    for (int round = 0; round < 4; round++) {
        if (suite.rank == 1) {
            dawdle(2000);
            send_word(NULL, 0, FIRST, 0);
            MUST(farside_am_flush(NULL, 0));
        }
        MUST(farside_team_allreduce(suite.world, source, KIB, FARSIDE_INT64, FARSIDE_OP_SUM,
                                    result));
        CHECK_EQ(sum_over(suite.world, result[0]), suite.ranks * result[0]);
    }
    finish_messages();
    free(source);
    free(result);
}

CASE(a_scan_may_take_several_pieces)
{
    const size_t count = 5 * MIB / 2 / WORD;
    int64_t *words = new_words(count, suite.rank + 1);
    MUST(farside_team_scan(suite.world, words, count, FARSIDE_INT64, FARSIDE_OP_SUM, words));
    CHECK_EACH_WORD(words, (suite.rank + 1) * (suite.rank + 2) / 2, count);
    MUST(farside_team_reduce(suite.world, suite.ranks - 1, words, count, FARSIDE_INT64,
                             FARSIDE_OP_MIN, words));
    if (suite.rank == suite.ranks - 1)
        CHECK_EACH_WORD(words, 1, count);
    free(words);
}

/* Each mistake is followed by a sound call, which a page that was out of turn would spoil. */
CASE(a_long_collective_that_fails_writes_nothing_and_leaves_the_team_usable, .ranks = 2)
{
    const size_t bytes = 40 * KIB, total = bytes * suite.ranks;
    const bool is_odd = suite.rank == suite.ranks - 1;
    char *source = new_zeroed(total), *result = new_poisoned(total);
    size_t *sent = (size_t *)new_words(suite.ranks, (int64_t)bytes),
           *received = (size_t *)new_words(suite.ranks, (int64_t)bytes);
    received[0] -= is_odd;
    trade(suite.world, 0, bytes, true);

    REFUSED(FARSIDE_ERR_MISMATCH,
            farside_team_alltoallv(suite.world, source, sent, result, received));
    trade(suite.world, 1, bytes, false);
    REFUSED(FARSIDE_ERR_MISMATCH,
            farside_team_alltoall(suite.world, source, is_odd ? 1 : bytes, result));
    gather(suite.world, 2, bytes, false);
    REFUSED(FARSIDE_ERR_MISMATCH, farside_team_allgatherv(suite.world, source, received, result));
    REFUSED(FARSIDE_ERR_ARG,
            farside_team_alltoall(suite.world, is_odd ? result : source, bytes, result));
    MENTIONS("overlap");
    REFUSED(FARSIDE_ERR_ARG,
            farside_team_allgatherv(suite.world, source, is_odd ? NULL : sent, result));
    trade(suite.world, 3, bytes, true);
    REFUSED(FARSIDE_ERR_MISMATCH,
            (is_odd ? farside_team_scan : farside_team_exscan)(
                suite.world, source, bytes, FARSIDE_INT8, FARSIDE_OP_SUM, result));
    REFUSED(FARSIDE_ERR_MISMATCH, farside_team_reduce(suite.world, is_odd, source, bytes,
                                                      FARSIDE_INT8, FARSIDE_OP_SUM, result));
    REFUSED(FARSIDE_ERR_RANK, farside_team_reduce(suite.world, is_odd ? suite.ranks : 0, source,
                                                  bytes, FARSIDE_INT8, FARSIDE_OP_SUM, result));
    gather(suite.world, 4, bytes, true);
    CHECK_EACH_BYTE(result, POISON, total);
    free(source);
    free(result);
    free(sent);
    free(received);
}

CASE(a_started_barrier_ends_only_once_all_have_started_it)
{
    for (int late = 0; late < suite.ranks; late++) {
        farside_request_t *requests[3] = {NULL};
        for (size_t i = 0; i < COUNT_OF(requests) - (suite.rank == late); i++)
            MUST(farside_team_barrier_start(suite.world, &requests[i]));
        MUST(farside_request_wait_all(2, requests));

        bool done = false;
        MUST(farside_team_barrier(suite.world));
        if (suite.rank != late)
            MUST(farside_request_test(&requests[2], &done));
        CHECK(!done);
        MUST(farside_team_barrier(suite.world));
        if (suite.rank == late)
            MUST(farside_team_barrier_start(suite.world, &requests[2]));
        MUST(farside_request_wait(&requests[2]));
    }
    REFUSED(FARSIDE_ERR_ARG, farside_team_barrier_start(suite.world, NULL));
}

/* Rank 0 makes no call until the last rank's barrier is over. */
WINDOW_CASE(a_started_barrier_goes_on_while_its_rank_computes, .flavors = ALLOCATED, .ranks = 2,
            .needs = NEEDS_PROGRESS_THREAD)
{
    farside_team_t *team;
    farside_request_t *request;
    MUST(farside_team_split(w->team, 0, 0, &team));
    MUST(farside_win_lock_all(w->win, 0));
    MUST(farside_team_barrier_start(team, &request));
    MUST(farside_team_free(team));
    while (w->rank == 0 && peek(w, 0) == 0)
        yield_core();
    MUST(farside_request_wait(&request));
    if (w->rank == w->ranks - 1)
        put_word(w, 0, 0, 1);
    MUST(farside_win_unlock_all(w->win));
    settle(w);
    CHECK_EQ(w->words[0], w->rank == 0);
}
