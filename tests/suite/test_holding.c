/* Where handlers don't run: while they are held, and inside operations. */
#include "harness/suite.h"

/* Every rank sends several times its credit while no rank gives any back. */
CASE(held_ranks_run_nothing_and_never_wait_to_send)
{
    const size_t messages = 6 * CREDIT / 64;
    atomic_size_t count = 0;
    void *payload = new_zeroed(LONG_PAYLOAD);
    MUST(farside_am_hold());
    MUST(farside_am_hold());
    MUST(farside_am_register(FIRST, count_in_order, &count, FARSIDE_HANDLER_ANY_THREAD));
    for (uint64_t i = 0; i < messages; i++) {
        const size_t bytes = i % 20000 == 7  ? LONG_PAYLOAD
                             : i % 5000 == 9 ? 100 * KIB
                             : i % 99 == 0   ? 1500
                                             : i % 61;
        MUST(farside_am_send(NULL, next_rank(), FIRST, &i, WORD, payload, bytes));
    }
    MUST(farside_am_release());
    MUST(farside_team_barrier(suite.world));
    poll_a_while();
    CHECK_EQ(count, 0);

    MUST(farside_am_release());
    finish_messages();
    CHECK_EQ(count, messages);
    REFUSED(FARSIDE_ERR_STATE, farside_am_release());
    free(payload);
}

CASE(a_held_rank_is_refused_past_its_limit)
{
    MUST(farside_am_hold());
    REFUSED(FARSIDE_ERR_LIMIT,
            farside_am_send(NULL, next_rank(), FIRST, NULL, 0, "never read", GIB + 1));
    MENTIONS("farside_am_release");
    MUST(farside_am_release());
    finish_messages();
}

static void do_nothing(void *arg, const farside_call_t *call)
{
    (void)arg;
    (void)call;
}

static bool is_never_true(void *arg)
{
    return arg != NULL;
}

CASE(a_wait_that_a_hold_would_make_endless_is_refused)
{
    if (suite.threads) {
        suite.skipped = "another thread could release the handlers";
        return;
    }
    farside_service_t *service;
    farside_request_t *request = NULL;
    size_t index;
    MUST(farside_service_open(suite.world, "held", 1, (farside_function_t *[]){do_nothing}, NULL, 0,
                              &service));
    if (suite.rank == 0) {
        MUST(farside_am_hold());
        MUST(farside_service_call(service, next_rank(), 0, NULL, 0, NULL, 0, &request));
        REFUSED(FARSIDE_ERR_STATE, farside_request_wait(&request));
        REFUSED(FARSIDE_ERR_STATE, farside_request_wait_any(1, &request, &index));
        REFUSED(FARSIDE_ERR_STATE, farside_service_flush(service));
        REFUSED(FARSIDE_ERR_STATE, farside_am_flush(NULL, 0));
        REFUSED(FARSIDE_ERR_STATE, farside_am_flush_all(NULL));
        REFUSED(FARSIDE_ERR_STATE, farside_am_wait(is_never_true, NULL, FARSIDE_FOREVER));
    }
    REFUSED(FARSIDE_ERR_STATE, farside_am_quiesce());
    REFUSED(FARSIDE_ERR_STATE, farside_service_close(service));
    MENTIONS("farside_am_release");
    if (suite.rank == 0) {
        MUST(farside_am_release());
        CHECK(request != NULL);
        MUST(farside_request_wait(&request));
    }
    MUST(farside_service_close(service));
}

/* The operations are many times what any route can take without waiting. */
WINDOW_CASE(operations_run_no_handlers, .bytes = 512 * KIB)
{
    atomic_size_t count = 0;
    int64_t *buffer = new_words(w->bytes / WORD, 1);
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    MUST(farside_win_lock_all(w->win, FARSIDE_MODE_NOCHECK));
    MUST(farside_am_hold());
    send_word(NULL, suite.rank, FIRST, 0);
    poll_a_while();
    MUST(farside_am_release());

    const uint64_t disp = at(w, w->right, 0);
    for (size_t bytes = w->bytes / 2; bytes >= 512; bytes /= 16) {
        for (size_t i = 0; i < smaller(6 * MIB / bytes, 600); i++) {
            MUST(farside_accumulate(w->win, w->right, disp, buffer, bytes / WORD, FARSIDE_INT64,
                                    FARSIDE_OP_SUM));
            MUST(farside_get(w->win, w->right, disp + w->bytes / 2, buffer + w->bytes / WORD / 2,
                             bytes));
        }
    }
    CHECK_EQ(count, 0);
    MUST(farside_win_unlock_all(w->win));
    finish_messages();
    CHECK_EQ(count, 1);
    free(buffer);
}
