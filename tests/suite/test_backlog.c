/* What handlers send is buffered within bounds, and holding messages back never deadlocks. */
#include <malloc.h>

#include "harness/suite.h"

#define PILE (4 * MIB)
#define ANSWER (64 * KIB)

static const char zeroes[LONG_PAYLOAD];

/* A handler that passes each message on, with a payload of its own. */
struct relay {
    int to; /* -1 for the source. */
    unsigned handler;
    size_t bytes;
    atomic_size_t count;
};

static void pass_on(void *arg, const farside_message_t *message)
{
    struct relay *relay = arg;
    MUST(farside_am_send(NULL, relay->to >= 0 ? relay->to : message->source, relay->handler,
                         message->header, WORD, zeroes, relay->bytes));
    relay->count++;
}

/* Nothing takes the relay's messages yet. It must fill the pile and the credit, and then stop. */
static void check_that_it_stops(const struct relay *relay)
{
    await_count(&relay->count, PILE / relay->bytes);
    poll_a_while();
    const size_t bytes = relay->count * relay->bytes;
    CHECK_THAT(bytes <= PILE + CREDIT + 2 * relay->bytes, "it has sent %zu bytes", bytes);
}

static void send_words(int rank, unsigned handler, size_t count)
{
    for (uint64_t i = 0; i < count; i++)
        send_word(NULL, rank, handler, i);
}

CASE(short_questions_stop_running_while_their_answers_pile_up, .ranks = 2)
{
    const size_t sizes[] = {ANSWER, LONG_PAYLOAD};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const size_t asked = suite.rank == 0 ? 2 * PILE / sizes[i] : 0;
        struct relay answerer = {-1, SECOND, sizes[i], 0};
        atomic_size_t answers = 0;
        MUST(farside_am_register(FIRST, pass_on, &answerer, 0));
        send_words(1, FIRST, asked);
        if (suite.rank == 1)
            check_that_it_stops(&answerer);

        MUST(farside_team_barrier(suite.world));
        MUST(farside_am_register(SECOND, count_in_order, &answers, 0));
        finish_messages();
        CHECK_EQ(answers, asked);
    }
}

/* Rank 0 asks rank 1, whose handler asks rank 2, whose handler answers rank 0. */
CASE(so_do_questions_that_handlers_ask, .ranks = 3)
{
    const size_t asked = suite.rank == 0 ? 2 * PILE / ANSWER : 0;
    struct relay middle = {2, SECOND, 0, 0}, last = {0, THIRD, ANSWER, 0};
    atomic_size_t answers = 0;
    MUST(farside_am_register(FIRST, pass_on, &middle, 0));
    MUST(farside_am_register(SECOND, pass_on, &last, 0));
    send_words(1, FIRST, asked);
    if (suite.rank == 2)
        check_that_it_stops(&last);

    MUST(farside_team_barrier(suite.world));
    MUST(farside_am_register(THIRD, count_in_order, &answers, 0));
    finish_messages();
    CHECK_EQ(answers, asked);
}

CASE(a_rank_that_takes_no_answers_holds_up_no_other, .ranks = 3)
{
    const size_t asked = 2 * PILE / ANSWER;
    struct relay answerer = {-1, SECOND, ANSWER, 0};
    atomic_size_t answers = 0;
    MUST(farside_am_register(FIRST, pass_on, &answerer, 0));
    if (suite.rank == 0)
        send_words(1, FIRST, asked);
    if (suite.rank == 1)
        check_that_it_stops(&answerer);
    MUST(farside_team_barrier(suite.world));

    if (suite.rank == 2) {
        MUST(farside_am_register(SECOND, count_in_order, &answers, 0));
        send_words(1, FIRST, asked);
        await_count(&answers, asked);
    }
    MUST(farside_team_barrier(suite.world));
    MUST(farside_am_register(SECOND, count_in_order, &answers, 0));
    finish_messages();
}

/*
 * Rank 0's questions are held, since rank 2 takes no answers yet. They are short and long, and a
 * message from rank 0's handler follows each.
 */
CASE(messages_of_handlers_overtake_held_ones_and_both_keep_their_order, .ranks = 3)
{
    const size_t sizes[] = {0, 100, 0, 3000, 0, 0, ANSWER / 2, 0};
    const size_t asked = 2 * PILE / ANSWER;
    struct relay own = {1, THIRD, 0, 0}, answerer = {2, SECOND, ANSWER, 0};
    atomic_size_t answers = 0, overtakers = 0;
    MUST(farside_am_register(FIRST, pass_on, suite.rank == 0 ? &own : &answerer, 0));
    MUST(farside_am_register(THIRD, count_in_order, &overtakers, 0));
    for (uint64_t i = 0; suite.rank == 0 && i < asked; i++) {
        MUST(farside_am_send(NULL, 1, FIRST, &i, WORD, zeroes, sizes[i % COUNT_OF(sizes)]));
        send_word(NULL, 0, FIRST, i);
        await_count(&own.count, i + 1);
    }
    if (suite.rank == 1) {
        await_count(&overtakers, asked);
        check_that_it_stops(&answerer);
    }

    MUST(farside_team_barrier(suite.world));
    MUST(farside_am_register(SECOND, count_in_order, &answers, 0));
    if (suite.rank == 0)
        MUST(farside_am_flush(NULL, 1));
    MUST(farside_team_barrier(suite.world));
    CHECK_EQ(answerer.count, suite.rank == 1 ? asked : 0);
    finish_messages();
    CHECK_EQ(answers, suite.rank == 2 ? asked : 0);
}

static size_t heap_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static size_t most_heap;

static void pass_on_and_measure(void *arg, const farside_message_t *message)
{
    pass_on(arg, message);
    if (word_of(message) % 16 == 0)
        most_heap = larger(most_heap, heap_in_use());
}

/* Each rank's answers arrive behind its questions, which are held. Alone, a rank asks itself. */
CASE(ranks_that_ask_each_other_at_once_stay_within_bounds)
{
    const size_t asked = 8 * PILE / ANSWER;
    struct relay answerer = {-1, SECOND, ANSWER, 0};
    atomic_size_t answers = 0;
    send_words(next_rank(), FIRST, asked);
    MUST(farside_team_barrier(suite.world));
    const size_t before = most_heap = heap_in_use();
    MUST(farside_am_register(SECOND, count_in_order, &answers, 0));
    MUST(farside_am_register(FIRST, pass_on_and_measure, &answerer, 0));
    finish_messages();
    CHECK_EQ(answers, asked);
    CHECK_THAT(most_heap - before < 4 * PILE, "the heap grew by %zu bytes", most_heap - before);
}

#define LITTER (PILE * 3 / 2 / ANSWER)

static struct {
    uint64_t sent, ran;
} family;

static void send_children(size_t count, unsigned handler)
{
    for (size_t i = 0; i < count; i++, family.sent++)
        MUST(farside_am_send(NULL, next_rank(), handler, &family.sent, WORD, zeroes,
                             family.sent % 32 == 7 ? LONG_PAYLOAD : ANSWER));
}

static void multiply(void *arg, const farside_message_t *message)
{
    (void)arg;
    if (message->handler == FIRST) {
        send_children(LITTER, SECOND);
        return;
    }
    CHECK_EQ(word_of(message), family.ran++);
    send_children(message->handler == SECOND ? 2 : 0, THIRD);
}

/* Every pile is over its limit, and waits for messages to run that only make another one larger. */
CASE(handlers_that_flood_each_other_in_a_circle_get_through_in_order)
{
    family.sent = family.ran = 0;
    for (unsigned handler = FIRST; handler <= THIRD; handler++)
        MUST(farside_am_register(handler, multiply, NULL, 0));
    send_word(NULL, suite.rank, FIRST, 0);
    finish_messages();
    CHECK_EQ(family.ran, 3 * LITTER);
}

/* The odd numbers go by way of a handler here. Nothing is held, so nothing may overtake. */
CASE(messages_of_handlers_and_of_the_application_run_as_they_arrived, .ranks = 2)
{
    const size_t total = suite.rank == 0 ? 40 : 0;
    struct relay own = {1, SECOND, 0, 0};
    atomic_size_t count = 0;
    MUST(farside_am_register(FIRST, pass_on, &own, 0));
    for (uint64_t i = 0; i < total; i++) {
        send_word(NULL, i % 2 == 0 ? 1 : 0, i % 2 == 0 ? SECOND : FIRST, i);
        await_count(&own.count, (i + 1) / 2);
    }
    MUST(farside_team_barrier(suite.world));
    MUST(farside_am_register(SECOND, count_in_order, &count, 0));
    finish_messages();
    CHECK_EQ(sum_over(suite.world, (int64_t)(count - total)), 0);
}
