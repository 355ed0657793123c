#include "messages.h"

#include "suite.h"

struct goal {
    const atomic_size_t *count;
    size_t value;
};

int next_rank(void)
{
    return (suite.rank + 1) % suite.ranks;
}

int previous_rank(void)
{
    return (suite.rank + suite.ranks - 1) % suite.ranks;
}

size_t message_rounds(size_t rounds)
{
    return suite.full ? rounds : larger(rounds / 8 / (size_t)suite.ranks, 4);
}

void count_message(void *arg, const farside_message_t *message)
{
    (void)message;
    ++*(atomic_size_t *)arg;
}

void count_in_order(void *arg, const farside_message_t *message)
{
    CHECK_EQ(word_of(message), (*(atomic_size_t *)arg)++);
}

static bool is_reached(void *arg)
{
    const struct goal *goal = arg;
    return *goal->count >= goal->value;
}

void await_count(const atomic_size_t *count, size_t goal)
{
    MUST(farside_am_wait(is_reached, &(struct goal){count, goal}, FARSIDE_FOREVER));
}

void send_word(farside_ctx_t *ctx, int rank, unsigned handler, uint64_t word)
{
    MUST(farside_am_send(ctx, rank, handler, &word, sizeof word, NULL, 0));
}

uint64_t word_of(const farside_message_t *message)
{
    return CHECK_EQ(message->header_bytes, WORD) ? *(const uint64_t *)message->header : 0;
}

void poll_a_while(void)
{
    for (int turn = 0; turn < 10; turn++) {
        MUST(farside_progress());
        dawdle(200);
    }
}

void finish_messages(void)
{
    MUST(farside_am_quiesce());
    for (unsigned handler = 0; handler < HANDLERS_USED; handler++)
        MUST(farside_am_register(handler, NULL, NULL, 0));
}
