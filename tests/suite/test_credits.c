/* A slow receiver slows its senders, with bounded memory, and holds up nothing else. */
#include "harness/suite.h"

/*
 * Sends numbered messages until there is no room, and returns how many went. An early refusal means
 * only that the driver's buffers are full for now.
 */
static uint64_t fill_the_credit(int rank, const void *payload, size_t bytes)
{
    uint64_t count = 0;
    for (int refusals = 0; refusals < 20 && count * (WORD + bytes) < 4 * CREDIT;) {
        bool sent = true;
        MUST(farside_am_try_send(NULL, rank, FIRST, &count, WORD, payload, bytes, &sent));
        count += sent;
        refusals += !sent && count * (WORD + bytes) >= CREDIT / 4;
    }
    return count;
}

CASE(trying_stops_at_the_credit_and_loses_nothing)
{
    const size_t sizes[] = {0, 1000, EAGER_MOST, LONG_PAYLOAD};
    void *payload = new_zeroed(LONG_PAYLOAD);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        note("%zu bytes", sizes[i]);
        atomic_size_t count = 0;
        const uint64_t sent = fill_the_credit(next_rank(), payload, sizes[i]);
        const size_t bytes = sent * (WORD + sizes[i]);
        CHECK_THAT(bytes <= 2 * CREDIT, "%zu bytes were taken", bytes);

        MUST(farside_team_barrier(suite.world));
        MUST(farside_am_register(FIRST, count_in_order, &count, 0));
        for (bool again = false; !again; yield_core())
            MUST(farside_am_try_send(NULL, next_rank(), FIRST, &sent, WORD, NULL, 0, &again));
        finish_messages();
        CHECK_EQ(sum_over(suite.world, (int64_t)(count - sent)), suite.ranks);
    }
    free(payload);
}

WINDOW_CASE(waiting_messages_hold_up_no_epoch_or_operation, .flavors = ALLOCATED | DYNAMIC,
            .bytes = 2 * MIB)
{
    atomic_size_t count = 0;
    void *source = new_filled(w->bytes, 0);
    const uint64_t sent = fill_the_credit(next_rank(), source, EAGER_MOST);
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        const size_t bytes = epoch == EPOCH_LOCK_ALL ? w->bytes : KIB;
        memset(w->data, 0, bytes);
        epoch_open(w, epoch);
        MUST(farside_put(w->win, w->right, at(w, w->right, 0), source, bytes));
        epoch_close(w, epoch);
        CHECK_BYTES(w->data, source, bytes);
    }
    MUST(farside_am_register(FIRST, count_in_order, &count, 0));
    finish_messages();
    CHECK_EQ(sum_over(suite.world, (int64_t)(count - sent)), 0);
    free(source);
}

/* The sender writes how far it has got into the receiver's window, which needs RMA to go on. */
WINDOW_CASE(a_blocking_send_waits_for_a_receiver_that_computes, .ranks = 2, .flavors = ALLOCATED,
            .needs = NEEDS_PROGRESS_THREAD)
{
    const size_t bytes = 64 * KIB, total = 4 * CREDIT / bytes;
    const int receiver = w->ranks - 1;
    atomic_size_t count = 0;
    epoch_open(w, EPOCH_LOCK_ALL);
    if (w->rank == 0) {
        void *payload = new_zeroed(bytes);
        for (uint64_t i = 0; i < total; i++) {
            MUST(farside_am_send(NULL, receiver, FIRST, &i, WORD, payload, bytes));
            MUST(farside_put_signal(w->win, receiver, 0, NULL, 0,
                                    farside_signal(0, FARSIDE_OP_SUM, 1)));
            MUST(farside_win_flush(w->win, receiver));
        }
        free(payload);
    } else if (w->rank == receiver) {
        while ((size_t)peek(w, 0) * bytes < CREDIT / 2)
            yield_core();
        dawdle(20000);
        CHECK((size_t)peek(w, 0) * bytes <= CREDIT + bytes);
        MUST(farside_am_register(FIRST, count_in_order, &count, 0));
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    finish_messages();
    CHECK_EQ(count, w->rank == receiver ? total : 0);
}

CASE(a_long_payload_moves_only_when_it_is_next_to_run)
{
    atomic_size_t count = 0;
    void *payload = new_zeroed(LONG_PAYLOAD);
    farside_request_t *request;
    bool done = true;
    MUST(farside_am_register(SECOND, count_in_order, &count, 0));
    send_word(NULL, next_rank(), FIRST, 0);
    MUST(farside_am_send_typed(NULL, next_rank(), SECOND, &(uint64_t){1}, WORD, payload,
                               farside_layout(LONG_PAYLOAD, FARSIDE_BYTE), &request));
    MUST(farside_team_barrier(suite.world));
    poll_a_while();
    MUST(farside_request_test(&request, &done));
    CHECK(!done);

    MUST(farside_team_barrier(suite.world));
    MUST(farside_am_register(FIRST, count_in_order, &count, 0));
    MUST(farside_request_wait(&request));
    free(payload);
    finish_messages();
    CHECK_EQ(count, 2);
}

#define AMPLIFIED (64 * KIB)

static void answer_at_length(void *arg, const farside_message_t *message)
{
    static const char answer[AMPLIFIED];
    MUST(farside_am_reply(message, SECOND, NULL, 0, answer, sizeof answer));
    count_message(arg, message);
}

/* Rank 0 asks and never takes the answers, which pile up on the last rank until it is held back. */
CASE(replies_that_pile_up_slow_the_rank_that_asks, .ranks = 2)
{
    const size_t most = 32 * MIB / AMPLIFIED;
    void *payload = new_zeroed(AMPLIFIED);
    atomic_size_t questions = 0, answers = 0;
    size_t asked = 0;
    MUST(farside_am_register(FIRST, answer_at_length, &questions, 0));
    for (int refusals = 0; suite.rank == 0 && refusals < 20 && asked < most;) {
        bool sent = true;
        MUST(farside_am_try_send(NULL, suite.ranks - 1, FIRST, NULL, 0, payload, AMPLIFIED, &sent));
        asked += sent;
        refusals = sent ? 0 : refusals + 1;
        dawdle(sent ? 0 : 500);
    }
    CHECK_THAT(asked < most / 2, "%zu questions were taken", asked);
    MUST(farside_am_register(SECOND, count_message, &answers, 0));
    finish_messages();
    CHECK_EQ(answers, asked);
    free(payload);
}

static void echo(void *arg, const farside_message_t *message)
{
    (void)arg;
    MUST(farside_am_reply(message, SECOND, NULL, 0, message->payload, message->payload_bytes));
}

/* Each send waits for a rank that is itself waiting in a send. */
CASE(ranks_that_flood_each_other_all_get_through)
{
    const size_t sizes[] = {100, 30 * KIB, LONG_PAYLOAD};
    void *payload = new_zeroed(LONG_PAYLOAD);
    atomic_size_t echoes = 0;
    size_t sent = 0;
    MUST(farside_am_register(FIRST, echo, NULL, 0));
    MUST(farside_am_register(SECOND, count_message, &echoes, 0));
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t bytes = 0; bytes < (suite.full ? 32 : 2) * CREDIT; bytes += sizes[i] + 16) {
            MUST(farside_am_send(NULL, next_rank(), FIRST, NULL, 0, payload, sizes[i]));
            sent++;
        }
    }
    finish_messages();
    CHECK_EQ(echoes, sent);
    free(payload);
}
