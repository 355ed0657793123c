/* Active messages arrive whole and in order, whatever their size and form, or are refused. */
#include <unistd.h>

#include "harness/suite.h"

static const size_t header_sizes[] = {
    0, 1, 7, 8, 9, 100, FARSIDE_HEADER_MAX - 1, FARSIDE_HEADER_MAX};
static const size_t payload_sizes[] = {0,         1,           8,
                                       13,        64,          1000,
                                       4 * KIB,   8 * KIB - 1, 16 * KIB + 1,
                                       64 * KIB,  EAGER_MOST,  EAGER_MOST + 1,
                                       CREDIT + 5};

enum form {
    BLOCKING,
    TRYING,
    TYPED,
    REQUESTED,
    FORMS
};

/* Sends bytes that follow from the tag, and spoils the buffers as soon as that is allowed. */
static void send_filled(enum form form, int rank, unsigned handler, size_t header_bytes,
                        size_t bytes, uint64_t tag)
{
    const farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    void *header = new_filled(header_bytes, ~tag);
    void *payload = new_filled(bytes, tag);
    farside_request_t *request = NULL;
    if (form == BLOCKING) {
        MUST(farside_am_send(NULL, rank, handler, header, header_bytes, payload, bytes));
    } else if (form == TRYING) {
        for (bool sent = false; !sent; yield_core())
            MUST(farside_am_try_send(NULL, rank, handler, header, header_bytes, payload, bytes,
                                     &sent));
    } else {
        MUST(farside_am_send_typed(NULL, rank, handler, header, header_bytes, payload, layout,
                                   form == REQUESTED ? &request : NULL));
    }
    explicit_bzero(header, header_bytes);
    MUST(farside_request_wait(&request));
    explicit_bzero(payload, bytes);
    free(header);
    free(payload);
}

static void check_message(const farside_message_t *message, size_t header_bytes, size_t bytes,
                          uint64_t tag)
{
    CHECK_EQ(message->size, sizeof *message);
    CHECK(message->win == NULL);
    CHECK_EQ((uintptr_t)message->header % 8, 0);
    CHECK_EQ((uintptr_t)message->payload % 8, 0);
    if (CHECK_EQ(message->header_bytes, header_bytes))
        CHECK_FILLED(message->header, header_bytes, ~tag);
    if (CHECK_EQ(message->payload_bytes, bytes))
        CHECK_FILLED(message->payload, bytes, tag);
}

/* The two lists have no common factor in their lengths, so the steps pair each size with each. */
static void check_step(void *arg, const farside_message_t *message)
{
    const size_t step = (*(size_t *)arg)++;
    CHECK_EQ(message->source, message->handler == FIRST ? previous_rank() : suite.rank);
    check_message(message, header_sizes[step % COUNT_OF(header_sizes)],
                  payload_sizes[step % COUNT_OF(payload_sizes)], step);
}

CASE(every_size_arrives_whole_in_every_form)
{
    const size_t steps = COUNT_OF(payload_sizes) * (suite.full ? COUNT_OF(header_sizes) : 2);
    size_t from_other = 0, from_self = 0;
    struct dice dice = dice_for(suite.rank);
    MUST(farside_am_register(FIRST, check_step, &from_other, 0));
    MUST(farside_am_register(SECOND, check_step, &from_self, 0));
    for (size_t step = 0; step < steps; step++) {
        const size_t header_bytes = header_sizes[step % COUNT_OF(header_sizes)];
        const size_t bytes = payload_sizes[step % COUNT_OF(payload_sizes)];
        send_filled(roll_below(&dice, FORMS), next_rank(), FIRST, header_bytes, bytes, step);
        send_filled(roll_below(&dice, FORMS), suite.rank, SECOND, header_bytes, bytes, step);
    }
    finish_messages();
    CHECK_EQ(from_other, steps);
    CHECK_EQ(from_self, steps);
}

/* Message number `index` from one rank to another. Most are short, and a few are long. */
struct letter {
    uint64_t tag;
    unsigned handler;
    size_t header_bytes, bytes;
};

static struct letter letter_at(int source, int target, size_t index)
{
    const uint64_t tag = mix(mix(source, target), index);
    struct dice dice = dice_for(tag);
    struct letter letter = {.tag = tag, .handler = (unsigned)roll_below(&dice, HANDLERS_USED)};
    const size_t most = roll_below(&dice, 16) == 0 ? 2 * EAGER_MOST : 128;
    letter.header_bytes = roll_below(&dice, 40);
    letter.bytes = roll_below(&dice, most >> roll_below(&dice, 6));
    return letter;
}

/* Runs of 1 to 512 short letters have one handler and the same lengths, but their own contents. */
static struct letter twin_at(int source, int target, size_t index)
{
    const uint64_t stretch = mix(mix(source, target), index / 512);
    struct dice dice = dice_for(mix(stretch, index >> stretch % 10));
    struct letter letter = {mix(stretch, index), .handler = (unsigned)roll_below(&dice, 2)};
    letter.header_bytes = roll_below(&dice, 20);
    letter.bytes = roll_below(&dice, 3000 >> roll_below(&dice, 12));
    return letter;
}

static struct letter (*write_letter)(int source, int target, size_t index);

static void check_letter(void *arg, const farside_message_t *message)
{
    size_t *received = arg;
    const struct letter letter =
        write_letter(message->source, suite.rank, received[message->source]++);
    CHECK_EQ(message->handler, letter.handler);
    check_message(message, letter.header_bytes, letter.bytes, letter.tag);
}

static void exchange_letters(size_t rounds)
{
    size_t *received = new_zeroed((size_t)suite.ranks * sizeof *received);
    struct dice dice = dice_for(suite.rank);
    for (unsigned handler = 0; handler < HANDLERS_USED; handler++)
        MUST(farside_am_register(handler, check_letter, received, 0));
    for (size_t index = 0; index < rounds; index++) {
        for (int rank = 0; rank < suite.ranks; rank++) {
            const struct letter letter = write_letter(suite.rank, rank, index);
            send_filled(roll_below(&dice, FORMS), rank, letter.handler, letter.header_bytes,
                        letter.bytes, letter.tag);
        }
    }
    finish_messages();
    for (int rank = 0; rank < suite.ranks; rank++)
        CHECK_EQ(received[rank], rounds);
    free(received);
}

CASE(messages_run_in_the_order_sent)
{
    write_letter = letter_at;
    exchange_letters(message_rounds(6000));
}

CASE(so_do_runs_of_messages_that_are_alike)
{
    write_letter = twin_at;
    exchange_letters(message_rounds(60000));
}

/* The header is the message's number. */
static void check_number(void *arg, const farside_message_t *message)
{
    CHECK_EQ(word_of(message), (*(uint64_t *)arg)++);
}

/* A message that finds no other waiting is kept apart, and has to take its place if it can't run.
 */
CASE(a_held_message_stays_ahead_of_one_that_arrives_with_it)
{
    void *payload = new_zeroed(CREDIT + 5);
    uint64_t sent = 0, received = 0;
    MUST(farside_am_register(FIRST, check_number, &received, 0));
    for (size_t i = 0; i < COUNT_OF(payload_sizes); i++) {
        MUST(farside_am_hold());
        for (size_t second = 0; second < 2; second++, sent++)
            MUST(farside_am_send(NULL, suite.rank, FIRST, &sent, sizeof sent, payload,
                                 second * payload_sizes[i]));
        MUST(farside_progress());
        CHECK_EQ(received, sent - 2);
        MUST(farside_am_release());
        MUST(farside_am_flush(NULL, suite.rank));
        CHECK_EQ(received, sent);
    }
    finish_messages();
    free(payload);
}

/* The header is the length, and the payload is filled for that tag. */
static void check_payload(void *arg, const farside_message_t *message)
{
    if (CHECK_EQ(message->payload_bytes, word_of(message)))
        CHECK_FILLED(message->payload, message->payload_bytes, message->payload_bytes);
    count_message(arg, message);
}

CASE(a_typed_payload_arrives_packed)
{
    const size_t rounds = message_rounds(600);
    atomic_size_t count = 0;
    struct dice dice = dice_for(suite.rank);
    MUST(farside_am_register(FIRST, check_payload, &count, 0));
    for (size_t round = 0; round < rounds; round++) {
        struct shape shape = shape_random(
            &dice, (struct random_type_options){.writable = true, .max_span = 64 * KIB});
        const uint64_t bytes = shape.bytes;
        void *packed = new_filled(bytes, bytes);
        char *block = new_poisoned(shape.span);
        farside_request_t *request = NULL;
        shape_scatter(&shape, packed, bytes, block);
        MUST(farside_am_send_typed(NULL, next_rank(), FIRST, &bytes, WORD, block + shape.lead,
                                   shape.layout, round % 2 == 0 ? &request : NULL));
        shape_free(&shape);
        MUST(farside_request_wait(&request));
        free(packed);
        free(block);
    }
    finish_messages();
    CHECK_EQ(count, rounds);
}

/* Several are on their way at once, with short ones between them, and their type is gone. */
CASE(long_typed_payloads_move_behind_their_requests)
{
    const size_t words = LONG_PAYLOAD / WORD;
    const uint64_t bytes = words * WORD;
    farside_type_t *column = new_vector(words, 1, 3, FARSIDE_INT64);
    int64_t *packed = new_filled(bytes, bytes);
    int64_t *matrix = new_words(3 * words, -1);
    farside_request_t *requests[3];
    atomic_size_t count = 0;
    for (size_t i = 0; i < 3 * words; i++)
        matrix[i] = packed[i / 3];

    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        MUST(farside_am_send_typed(NULL, next_rank(), FIRST, &bytes, WORD, matrix + i,
                                   farside_layout(1, column), &requests[i]));
        send_word(NULL, next_rank(), FIRST, 0);
    }
    MUST(farside_type_free(column));
    MUST(farside_am_register(FIRST, check_payload, &count, 0));
    MUST(farside_request_free(requests[0]));
    for (bool done = false; !done; yield_core())
        MUST(farside_request_test(&requests[1], &done));
    MUST(farside_request_wait(&requests[2]));
    finish_messages();
    CHECK_EQ(count, 2 * COUNT_OF(requests));
    free(packed);
    free(matrix);
}

static void send_first_to_last(uint64_t bytes)
{
    atomic_size_t count = 0;
    MUST(farside_am_register(FIRST, check_payload, &count, 0));
    if (suite.rank == 0) {
        void *payload = new_filled(bytes, bytes);
        MUST(farside_am_send(NULL, suite.ranks - 1, FIRST, &bytes, WORD, payload, bytes));
        free(payload);
    }
    finish_messages();
    CHECK_EQ(count, suite.rank == suite.ranks - 1);
}

CASE(a_payload_may_be_larger_than_any_buffer)
{
    send_first_to_last(9 * MIB + 3);
}

CASE(a_payload_may_pass_2_gib, .needs = NEEDS_OWN_LAUNCH)
{
    const size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    if (memory < 8 * GIB)
        suite.skipped = "needs a machine with 8 GiB of memory";
    else
        send_first_to_last(2 * GIB + 4099);
}

CASE(the_highest_handler_works_and_a_message_may_be_empty)
{
    atomic_size_t count = 0;
    MUST(farside_am_register(FARSIDE_HANDLERS - 1, count_message, &count, 0));
    MUST(farside_am_send(NULL, next_rank(), FARSIDE_HANDLERS - 1, NULL, 0, NULL, 0));
    MUST(farside_am_quiesce());
    MUST(farside_am_register(FARSIDE_HANDLERS - 1, NULL, NULL, 0));
    CHECK_EQ(count, 1);
}

static farside_status_t send_as(enum form form, int rank, unsigned handler, const void *header,
                                size_t header_bytes, const void *payload, size_t bytes)
{
    bool sent;
    farside_request_t *request;
    if (form == BLOCKING)
        return farside_am_send(NULL, rank, handler, header, header_bytes, payload, bytes);
    if (form == TRYING)
        return farside_am_try_send(NULL, rank, handler, header, header_bytes, payload, bytes,
                                   &sent);
    return farside_am_send_typed(NULL, rank, handler, header, header_bytes, payload,
                                 farside_layout(bytes, FARSIDE_BYTE),
                                 form == REQUESTED ? &request : NULL);
}

CASE(a_bad_send_is_refused_and_sends_nothing)
{
    static const char data[FARSIDE_HEADER_MAX + 1];
    const int rank = next_rank();
    atomic_size_t count = 0;
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    for (enum form form = 0; form < FORMS; form++) {
        note("form %d", form);
        REFUSED(FARSIDE_ERR_RANK, send_as(form, suite.ranks, FIRST, data, 8, data, 8));
        MENTIONS("%d", suite.ranks);
        REFUSED(FARSIDE_ERR_RANK, send_as(form, -7, FIRST, data, 8, data, 8));
        MENTIONS("-7");
        REFUSED(FARSIDE_ERR_LIMIT, send_as(form, rank, FARSIDE_HANDLERS, data, 8, data, 8));
        MENTIONS("%d", FARSIDE_HANDLERS);
        REFUSED(FARSIDE_ERR_LIMIT, send_as(form, rank, FIRST, data, sizeof data, data, 8));
        MENTIONS("%zu", sizeof data);
        REFUSED(FARSIDE_ERR_ARG, send_as(form, rank, FIRST, NULL, 8, data, 8));
        REFUSED(FARSIDE_ERR_ARG, send_as(form, rank, FIRST, data, 8, NULL, 8));
    }
    REFUSED(FARSIDE_ERR_ARG, farside_am_try_send(NULL, rank, FIRST, data, 8, data, 8, NULL));

    farside_type_t *loose;
    MUST(farside_type_vector(2, 1, 2, FARSIDE_INT64, &loose));
    REFUSED(FARSIDE_ERR_TYPE, farside_am_send_typed(NULL, rank, FIRST, NULL, 0, data,
                                                    farside_layout(1, loose), NULL));
    REFUSED(FARSIDE_ERR_TYPE,
            farside_am_send_typed(NULL, rank, FIRST, NULL, 0, data, farside_layout(1, NULL), NULL));
    MUST(farside_type_free(loose));

    send_word(NULL, rank, FIRST, 0);
    finish_messages();
    CHECK_EQ(count, 1);
}

CASE(other_bad_calls_are_refused)
{
    const farside_message_t forged = {.size = sizeof forged};
    REFUSED(FARSIDE_ERR_LIMIT, farside_am_register(FARSIDE_HANDLERS, count_message, NULL, 0));
    MENTIONS("%d", FARSIDE_HANDLERS);
    REFUSED(FARSIDE_ERR_ARG, farside_am_register(FIRST, count_message, NULL, 1U << 9));
    REFUSED(FARSIDE_ERR_RANK, farside_am_flush(NULL, suite.ranks));
    MENTIONS("%d", suite.ranks);
    REFUSED(FARSIDE_ERR_ARG, farside_am_wait(NULL, NULL, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_am_reply(&forged, FIRST, NULL, 0, NULL, 0));
    finish_messages();
}

static void check_that_nothing_works(void)
{
    farside_ctx_t *ctx;
    REFUSED(FARSIDE_ERR_STATE, farside_am_register(FIRST, count_message, NULL, 0));
    for (enum form form = 0; form < FORMS; form++)
        REFUSED(FARSIDE_ERR_STATE, send_as(form, 0, FIRST, NULL, 0, NULL, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_am_flush(NULL, 0));
    REFUSED(FARSIDE_ERR_STATE, farside_am_flush_all(NULL));
    REFUSED(FARSIDE_ERR_STATE, farside_am_quiesce());
    REFUSED(FARSIDE_ERR_STATE, farside_ctx_create(&ctx));
}

static void pass_on(void *arg, const farside_message_t *message)
{
    count_message(arg, message);
    if (word_of(message) > 1)
        send_word(NULL, next_rank(), FIRST, word_of(message) - 1);
}

/* The context is left for finalize to free. */
CASE(finalize_runs_the_messages_on_their_way, .needs = NEEDS_OWN_LAUNCH,
     .prepare = check_that_nothing_works)
{
    atomic_size_t count = 0;
    farside_ctx_t *ctx;
    MUST(farside_ctx_create(&ctx));
    MUST(farside_am_register(FIRST, pass_on, &count, 0));
    dawdle((unsigned)(mix(suite.seed, suite.rank) % 20000));
    send_word(NULL, next_rank(), FIRST, 50);
    send_word(ctx, next_rank(), FIRST, 30);
    MUST(farside_finalize());
    CHECK_EQ(count, 80);
    check_that_nothing_works();
}

CASE(finalize_reports_a_message_that_has_no_handler, .needs = NEEDS_OWN_LAUNCH)
{
    if (suite.rank == 0)
        send_word(NULL, suite.ranks - 1, 777, 0);
    REFUSED(FARSIDE_ERR_STATE, farside_finalize());
    MENTIONS("777");
    CHECK_EQ(farside_rank(), -1);
}
