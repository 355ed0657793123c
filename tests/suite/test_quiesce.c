/* The calls that say that messages have run: the flushes, and the collective quiesce. */
#include "harness/mirror.h"
#include "harness/suite.h"

/* Slow, so that a flush that returns when the message has only arrived is caught. */
static void count_in_the_window(void *arg, const farside_message_t *message)
{
    const struct window *w = arg;
    if (word_of(message) != 0)
        dawdle(500);
    __atomic_fetch_add(&w->words[message->source], 1, __ATOMIC_SEQ_CST);
    mirrors_close();
}

WINDOW_CASE(a_flush_returns_once_the_messages_have_run, .flavors = ALLOCATED)
{
    void *payload = new_zeroed(LONG_PAYLOAD);
    farside_ctx_t *ctx;
    int64_t sent = 0;
    MUST(farside_ctx_create(&ctx));
    MUST(farside_am_flush_all(ctx));
    MUST(farside_am_register(FIRST, count_in_the_window, w, 0));
    epoch_open(w, EPOCH_LOCK_ALL);
    for (uint64_t round = 1; round <= larger(scaled(w, 60), 6); round++) {
        farside_ctx_t *through = round % 2 == 0 ? ctx : NULL;
        sent += 4;
        for (int rank = 0; rank < w->ranks; rank++) {
            bool taken = false;
            for (int i = 0; i < 3; i++)
                send_word(through, rank, FIRST, 0);
            while (!taken)
                MUST(farside_am_try_send(through, rank, FIRST, &round, WORD, payload,
                                         round % 5 == 0 ? LONG_PAYLOAD : 0, &taken));
        }
        if (round % 3 == 0)
            MUST(farside_am_flush_all(through));
        for (int rank = 0; rank < w->ranks; rank++) {
            if (round % 3 != 0)
                MUST(farside_am_flush(through, rank));
            CHECK_EQ(get_word(w, rank, w->rank), sent);
        }
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    finish_messages();
    MUST(farside_ctx_free(ctx));
    free(payload);
}

CASE(a_flush_waits_for_no_other_context_or_rank)
{
    atomic_size_t count = 0;
    farside_ctx_t *ctx;
    MUST(farside_ctx_create(&ctx));
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    send_word(NULL, next_rank(), SECOND, 0);
    send_word(ctx, next_rank(), FIRST, 0);
    MUST(farside_am_flush(ctx, next_rank()));
    MUST(farside_am_flush_all(ctx));
    if (suite.ranks > 1)
        MUST(farside_am_flush(NULL, suite.rank));

    MUST(farside_team_barrier(suite.world));
    CHECK_EQ(count, 1);
    MUST(farside_am_register(SECOND, count_message, &count, 0));
    finish_messages();
    CHECK_EQ(count, 2);
    MUST(farside_ctx_free(ctx));
}

/* A message with `nodes` left hands all but one to one or two others, at random ranks. */
struct branch {
    uint64_t round, nodes, tag;
};

static struct {
    uint64_t round;
    int64_t nodes;
} forest;

static void grow(struct branch branch)
{
    if (branch.nodes > 0)
        MUST(farside_am_send(NULL, (int)(branch.tag % suite.ranks), FIRST, &branch, sizeof branch,
                             NULL, 0));
}

static void split(void *arg, const farside_message_t *message)
{
    (void)arg;
    const struct branch *branch = message->header;
    const uint64_t left = branch->round % 2 == 0 ? 0 : mix(branch->tag, 0) % branch->nodes;
    CHECK_EQ(branch->round, forest.round);
    forest.nodes++;
    grow((struct branch){branch->round, left, mix(branch->tag, 1)});
    grow((struct branch){branch->round, branch->nodes - 1 - left, mix(branch->tag, 2)});
}

/* Rounds follow each other with no other call, and a chain has only one message in flight. */
CASE(quiesce_waits_for_what_handlers_send_and_keeps_rounds_apart)
{
    struct dice dice = dice_for(0);
    int64_t expected = 0;
    forest.nodes = 0;
    MUST(farside_am_register(FIRST, split, NULL, 0));
    MUST(farside_am_quiesce());
    for (uint64_t round = 0; round < message_rounds(400); round++) {
        forest.round = round;
        const uint64_t nodes = roll_below(&dice, round % 2 == 0 ? 20 : 300), tag = roll(&dice);
        if (roll_below(&dice, suite.ranks) == (size_t)suite.rank)
            grow((struct branch){round, nodes, tag});
        expected += (int64_t)nodes;
        MUST(farside_am_quiesce());
    }
    CHECK_EQ(sum_over(suite.world, forest.nodes), expected);
    finish_messages();
}

CASE(quiesce_fails_everywhere_while_a_handler_is_missing)
{
    const size_t sizes[] = {0, LONG_PAYLOAD};
    void *payload = new_zeroed(LONG_PAYLOAD);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        atomic_size_t count = 0;
        bool sent = false;
        if (suite.rank == 0)
            MUST(
                farside_am_try_send(NULL, suite.ranks - 1, 777, NULL, 0, payload, sizes[i], &sent));
        REFUSED(FARSIDE_ERR_STATE, farside_am_quiesce());
        MENTIONS("777");
        MUST(farside_am_register(777, count_message, &count, 0));
        MUST(farside_am_quiesce());
        MUST(farside_am_register(777, NULL, NULL, 0));
        CHECK_EQ(count, suite.rank == suite.ranks - 1);
    }
    free(payload);
}
