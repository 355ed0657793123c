/* Services: remote calls, answers that come later, and a quiescence of their own. */
#include "harness/suite.h"

enum function {
    ECHO,
    COUNT,
    KEEP,
    PASS_ON,
    ANSWER,
    FUNCTIONS
};

struct state {
    farside_service_t *service;
    int rank, ranks;
    uint64_t count;
    farside_ticket_t kept;
};

/* The arguments were filled for their length, and the result is filled for its own and the ranks.
 */
static void echo(void *arg, const farside_call_t *call)
{
    const struct state *state = arg;
    CHECK(call->service == state->service);
    CHECK_FILLED(call->arguments, call->argument_bytes, call->argument_bytes);
    CHECK_EACH_BYTE(call->result, 0, call->result_bytes);
    fill(call->result, call->result_bytes, mix(call->source, state->rank));
}

/* Its argument is how many more ranks it visits. */
static void count(void *arg, const farside_call_t *call)
{
    struct state *state = arg;
    uint64_t hops = *(uint64_t *)call->arguments;
    state->count++;
    if (hops-- > 0)
        MUST(farside_service_call(call->service, (state->rank + 1) % state->ranks, COUNT, &hops,
                                  WORD, NULL, 0, NULL));
}

static void keep(void *arg, const farside_call_t *call)
{
    MUST(farside_call_defer(call, &((struct state *)arg)->kept));
}

static void pass_on(void *arg, const farside_call_t *call)
{
    const struct state *state = arg;
    farside_ticket_t ticket;
    MUST(farside_call_defer(call, &ticket));
    MUST(farside_service_call(call->service, (state->rank + 1) % state->ranks, ANSWER, &ticket,
                              sizeof ticket, NULL, 0, NULL));
}

static void answer(void *arg, const farside_call_t *call)
{
    const int64_t rank = ((struct state *)arg)->rank;
    MUST(farside_service_answer(call->service, *(farside_ticket_t *)call->arguments, &rank));
}

static farside_function_t *const functions[FUNCTIONS] = {echo, count, keep, pass_on, answer};

static void open_on(farside_team_t *team, unsigned flags, struct state *state)
{
    *state = (struct state){.rank = farside_team_rank(team), .ranks = farside_team_ranks(team)};
    MUST(farside_service_open(team, "tested", FUNCTIONS, functions, state, flags, &state->service));
}

/* Every other rank of the job, backwards. */
static void open_on_half(struct state *state)
{
    farside_team_t *team;
    MUST(farside_team_split(suite.world, suite.rank % 2, -suite.rank, &team));
    open_on(team, 0, state);
    MUST(farside_team_free(team));
}

static size_t roll_bytes_of_call(struct dice *dice)
{
    const size_t most[] = {0, 8, 17, 300, 3 * KIB, 80 * KIB, 2 * LONG_PAYLOAD};
    return roll_below(dice, 1 + most[roll_below(dice, COUNT_OF(most))]);
}

CASE(calls_carry_arguments_and_results_of_any_length)
{
    struct state state;
    struct dice dice = dice_for(suite.rank);
    open_on_half(&state);
    for (size_t round = 0; round < message_rounds(240); round++) {
        struct {
            int rank;
            size_t bytes;
            void *result;
        } calls[8];
        farside_request_t *requests[COUNT_OF(calls)];
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            const size_t bytes = roll_bytes_of_call(&dice);
            void *arguments = new_filled(bytes, bytes);
            calls[i].rank = (int)roll_below(&dice, state.ranks);
            calls[i].bytes = roll_bytes_of_call(&dice);
            calls[i].result = new_poisoned(calls[i].bytes);
            MUST(farside_service_call(state.service, calls[i].rank, ECHO, arguments, bytes,
                                      calls[i].result, calls[i].bytes,
                                      round % 2 ? NULL : &requests[i]));
            free(arguments);
        }
        MUST(round % 2 ? farside_service_flush(state.service)
                       : farside_request_wait_all(COUNT_OF(calls), requests));
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            CHECK_FILLED(calls[i].result, calls[i].bytes, mix(state.rank, calls[i].rank));
            free(calls[i].result);
        }
    }
    MUST(farside_service_close(state.service));
}

/* Several times the credit, in both directions at once. */
CASE(many_calls_may_be_in_flight)
{
    const size_t calls = suite.full ? 2000000 : 150000 / larger(suite.ranks / 2, 1);
    struct state state;
    int64_t expected, *results = new_words(calls, 0);
    open_on(suite.world, 0, &state);
    for (size_t i = 0; i < calls; i++)
        MUST(farside_service_call(state.service, next_rank(), ECHO, NULL, 0, &results[i], WORD,
                                  NULL));
    MUST(farside_service_quiesce(state.service));
    fill(&expected, WORD, mix(suite.rank, next_rank()));
    CHECK_EACH_WORD(results, expected, calls);
    MUST(farside_service_close(state.service));
    free(results);
}

CASE(any_rank_may_answer_a_call_later)
{
    struct state state;
    farside_request_t *requests[2];
    int64_t results[2] = {-1, -1};
    size_t index;
    open_on(suite.world, 0, &state);
    MUST(farside_service_call(state.service, next_rank(), KEEP, NULL, 0, &results[0], WORD,
                              &requests[0]));
    MUST(farside_service_call(state.service, next_rank(), PASS_ON, NULL, 0, &results[1], WORD,
                              &requests[1]));
    MUST(farside_request_wait_any(2, requests, &index));
    CHECK_EQ(index, 1);
    CHECK_EQ(results[1], (suite.rank + 2) % suite.ranks);
    CHECK(requests[0] != NULL && requests[1] == NULL);

    MUST(farside_service_quiesce(state.service));
    CHECK_EQ(results[0], -1);
    CHECK_EQ(state.kept.rank, previous_rank());
    MUST(farside_service_answer(state.service, state.kept, &(int64_t){77}));
    MUST(farside_request_wait_any(1, requests, &index));
    CHECK_EQ(results[0], 77);

    MUST(farside_service_call(state.service, next_rank(), KEEP, NULL, 0, NULL, 0, &requests[0]));
    MUST(farside_service_close(state.service));
    REFUSED(FARSIDE_ERR_STATE, farside_request_wait(&requests[0]));
    MENTIONS("closed");
}

static void run_for_ever(void *arg, const farside_message_t *message)
{
    if (!*(atomic_bool *)arg)
        send_word(NULL, message->source, FIRST, 0);
}

/* No quiescence of all messages could end here. A call of the next round must not run early. */
CASE(each_service_has_its_own_functions_and_quiescence)
{
    atomic_bool stops = false;
    struct state half, whole;
    open_on_half(&half);
    open_on(suite.world, 0, &whole);
    MUST(farside_am_register(FIRST, run_for_ever, &stops, 0));
    send_word(NULL, next_rank(), FIRST, 0);
    for (uint64_t round = 1; round <= message_rounds(200); round++) {
        MUST(farside_service_call(half.service, half.rank, COUNT, &(uint64_t){6}, WORD, NULL, 0,
                                  NULL));
        MUST(farside_service_quiesce(half.service));
        CHECK_EQ(half.count, 7 * round);
        MUST(farside_service_call(whole.service, next_rank(), COUNT, &(uint64_t){round % 2 * 4},
                                  WORD, NULL, 0, NULL));
        MUST(farside_service_quiesce(whole.service));
        CHECK_EQ(whole.count, round + (round + 1) / 2 * 4);
    }
    MUST(farside_service_close(half.service));
    MUST(farside_service_close(whole.service));
    stops = true;
    finish_messages();
}

WINDOW_CASE(a_service_for_any_thread_answers_while_its_rank_computes, .flavors = ALLOCATED,
            .ranks = 2, .needs = NEEDS_PROGRESS_THREAD)
{
    struct state state;
    open_on(suite.world, FARSIDE_HANDLER_ANY_THREAD, &state);
    MUST(farside_win_lock_all(w->win, 0));
    while (w->rank == 0 && peek(w, 0) == 0)
        yield_core();
    if (w->rank == 1) {
        char result[40];
        MUST(farside_service_call(state.service, 0, ECHO, NULL, 0, result, sizeof result, NULL));
        MUST(farside_service_flush(state.service));
        CHECK_FILLED(result, sizeof result, mix(1, 0));
        MUST(farside_put_signal(w->win, 0, 0, NULL, 0, farside_signal(0, FARSIDE_OP_SUM, 1)));
    }
    MUST(farside_win_unlock_all(w->win));
    MUST(farside_service_close(state.service));
}

static void call_until_refused(void *arg, const farside_message_t *message)
{
    struct state *state = arg;
    if (state->count == 0 && farside_service_call(state->service, next_rank(), KEEP, NULL, 0, NULL,
                                                  0, NULL) == FARSIDE_OK)
        send_word(NULL, message->source, FIRST, 0);
    else
        state->count = 1;
}

/* A call that slipped in behind the last wave would keep all later messages from running. */
CASE(other_handlers_cannot_call_a_service_that_is_closing)
{
    struct state state;
    open_on(suite.world, 0, &state);
    MUST(farside_am_register(FIRST, call_until_refused, &state, 0));
    send_word(NULL, suite.rank, FIRST, 0);
    MUST(farside_service_close(state.service));
    CHECK_EQ(state.count, 1);
    finish_messages();
}

static farside_team_t *teams[4];

static void open_call_and_close(const struct window *unused, int index)
{
    (void)unused;
    for (uint64_t round = 0; round < message_rounds(100); round++) {
        struct state state;
        open_on(teams[index], 0, &state);
        MUST(farside_service_call(state.service, next_rank(), COUNT, &(uint64_t){index}, WORD, NULL,
                                  0, NULL));
        MUST(farside_service_close(state.service));
        CHECK_EQ(state.count, index + 1);
    }
}

CASE(threads_open_and_close_services_at_the_same_time, .needs = NEEDS_THREADS)
{
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        MUST(farside_team_split(suite.world, 0, 0, &teams[i]));
    run_threads(NULL, COUNT_OF(teams), open_call_and_close);
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        MUST(farside_team_free(teams[i]));
}

CASE(a_rank_has_252_services_at_a_time)
{
    const size_t most = farside_global_window() != NULL ? 251 : 252;
    struct state *states = new_zeroed(most * sizeof *states);
    farside_service_t *extra = NULL;
    farside_team_t *alone;
    MUST(farside_team_split(suite.world, suite.rank, 0, &alone));
    for (size_t i = 0; i < most; i++)
        open_on(alone, 0, &states[i]);
    REFUSED(FARSIDE_ERR_LIMIT, farside_service_open(suite.world, "", 0, NULL, NULL, 0, &extra));
    for (size_t i = 0; i < most; i++) {
        MUST(farside_service_call(states[i].service, 0, COUNT, &(uint64_t){i % 3}, WORD, NULL, 0,
                                  NULL));
        MUST(farside_service_close(states[i].service));
        CHECK_EQ(states[i].count, i % 3 + 1);
    }
    MUST(farside_team_free(alone));
    free(states);
}

CASE(mistakes_with_services_are_named)
{
    const bool is_odd = suite.rank == suite.ranks - 1;
    farside_service_t *service = NULL;
    farside_function_t *const none[] = {NULL};
    REFUSED(FARSIDE_ERR_ARG, farside_service_open(suite.world, is_odd ? NULL : "a", 1, functions,
                                                  NULL, 0, &service));
    REFUSED(FARSIDE_ERR_ARG, farside_service_open(suite.world, "a", 1, is_odd ? none : functions,
                                                  NULL, 0, &service));
    REFUSED(FARSIDE_ERR_LIMIT, farside_service_open(suite.world, "a", FARSIDE_FUNCTIONS + 1,
                                                    functions, NULL, 0, &service));
    if (suite.ranks > 1)
        REFUSED(FARSIDE_ERR_MISMATCH, farside_service_open(suite.world, is_odd ? "a" : "b", 1,
                                                           functions, NULL, 0, &service));
    CHECK(service == NULL);

    struct state state;
    open_on(suite.world, 0, &state);
    service = state.service;
    REFUSED(FARSIDE_ERR_ARG, farside_service_call(NULL, 0, ECHO, NULL, 0, NULL, 0, NULL));
    REFUSED(FARSIDE_ERR_RANK,
            farside_service_call(service, suite.ranks, ECHO, NULL, 0, NULL, 0, NULL));
    MENTIONS("tested");
    REFUSED(FARSIDE_ERR_ARG, farside_service_call(service, 0, FUNCTIONS, NULL, 0, NULL, 0, NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_service_call(service, 0, ECHO, NULL, 1, NULL, 0, NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_service_call(service, 0, ECHO, NULL, 0, NULL, 1, NULL));
    REFUSED(FARSIDE_ERR_LIMIT,
            farside_service_call(service, 0, ECHO, NULL, 0, &state, GIB + 1, NULL));
    REFUSED(FARSIDE_ERR_STATE, farside_call_defer(&(farside_call_t){0}, &state.kept));

    int64_t result = 5;
    MUST(farside_service_call(service, next_rank(), KEEP, NULL, 0, &result, WORD, NULL));
    MUST(farside_service_quiesce(service));
    state.kept.result_bytes = 4;
    MUST(farside_service_answer(service, state.kept, "four"));
    REFUSED(FARSIDE_ERR_MISMATCH, farside_service_flush(service));
    CHECK_EQ(result, 5);
    MUST(farside_service_close(service));
}
