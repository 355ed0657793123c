/* Requests: local completion of one operation, with no flush to lean on. */
#include "harness/suite.h"

static void finish(farside_request_t **request, bool by_testing)
{
    for (bool done = !by_testing; !done; yield_core())
        MUST(farside_request_test(request, &done));
    if (!by_testing)
        MUST(farside_request_wait(request));
    CHECK(*request == NULL);
}

WINDOW_CASE(a_finished_get_has_all_its_data_and_spares_the_gaps, .bytes = 768 * KIB)
{
    for (size_t i = 0; i < w->bytes / WORD; i++)
        w->words[i] = (int64_t)i;
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t count = 2, turn = 0; count <= 32 * KIB; count *= 4) {
        for (size_t ends = 0; ends < 4; ends++) {
            const size_t far_step = ends & 1 ? 3 : 1;
            const size_t near_step = ends & 2 ? 2 : 1;
            note("%zu words, with steps of %zu and %zu", count, far_step, near_step);
            farside_type_t *far = new_vector(count, 1, (int64_t)far_step, FARSIDE_INT64);
            farside_type_t *near = new_vector(count, 1, (int64_t)near_step, FARSIDE_INT64);
            int64_t *result = new_words(count * near_step, -1);
            farside_request_t *request;

            MUST(farside_get_typed(w->win, w->right, at(w, w->right, 0), farside_layout(1, far),
                                   result, farside_layout(1, near), &request));
            finish(&request, turn++ % 3 == 0);
            for (size_t i = count * near_step; i-- > 0;)
                CHECK_EQ(result[i], i % near_step == 0 ? (int64_t)(i / near_step * far_step) : -1);
            MUST(farside_type_free(far));
            MUST(farside_type_free(near));
            free(result);
        }
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}

WINDOW_CASE(a_finished_request_frees_the_source, .bytes = 3 * MIB)
{
    const int right = w->right;
    for (size_t bytes = MIB; bytes > 0; bytes /= 10) {
        const farside_layout_t all = farside_layout(bytes, FARSIDE_BYTE);
        const enum epoch epoch = (enum epoch)(mix(suite.seed, bytes) % EPOCH_KINDS);
        note("%zu bytes, %s", bytes, epoch_name(epoch));
        unsigned char *source = new_zeroed(bytes);
        unsigned char *result = new_poisoned(bytes);
        memset(w->data, 0, 3 * bytes);

        epoch_open(w, epoch);
        for (size_t call = 0; call < 3; call++) {
            const uint64_t disp = at(w, right, call * bytes);
            farside_request_t *request;
            fill(source, bytes, call);
            if (call == 0)
                MUST(farside_put_typed(w->win, right, disp, all, source, all, &request));
            else if (call == 1)
                MUST(farside_accumulate_typed(w->win, right, disp, all, source, all, FARSIDE_OP_BOR,
                                              &request));
            else
                MUST(farside_get_accumulate_typed(w->win, right, disp, all, source, all,
                                                  FARSIDE_OP_BOR, result, all, &request));
            finish(&request, (bytes + call) % 2 == 0);
            memset(source, POISON, bytes);
        }
        CHECK_EACH_BYTE(result, 0, bytes);
        epoch_close(w, epoch);

        for (size_t call = 0; call < 3; call++)
            CHECK_FILLED(w->data + call * bytes, bytes, call);
        free(source);
        free(result);
    }
}

/*
 * More than 16 bits can count, unless each would be a packet. The gets are waited for in reverse.
 */
WINDOW_CASE(many_requests_may_be_open_at_once, .bytes = 70000 * WORD)
{
    const size_t count = setting_is("FARSIDE_RMA", "native") ? scaled(w, 70000) : 70000;
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    int64_t *source = new_filled(w->bytes, w->rank);
    int64_t *result = new_poisoned(w->bytes);
    farside_request_t **requests = new_zeroed(count * sizeof *requests);

    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < count; i++)
        MUST(farside_put_typed(w->win, w->right, word_at(w, w->right, i), one, &source[i], one,
                               &requests[i]));
    for (size_t i = 0; i < count; i++)
        finish(&requests[i], false);
    MUST(farside_win_flush(w->win, w->right));
    for (size_t i = 0; i < count; i++)
        MUST(farside_get_typed(w->win, w->right, word_at(w, w->right, i), one, &result[i], one,
                               &requests[i]));
    for (size_t i = count; i-- > 0;) {
        finish(&requests[i], false);
        CHECK_EQ(result[i], source[i]);
    }
    epoch_close(w, EPOCH_LOCK_ALL);

    CHECK_FILLED(w->data, count * WORD, w->left);
    free(source);
    free(result);
    free(requests);
}

WINDOW_CASE(a_freed_request_completes_with_its_epoch, .bytes = 512 * KIB)
{
    fill(w->data, w->bytes, w->rank);
    for (enum epoch epoch = 0; epoch < EPOCH_KINDS; epoch++) {
        const size_t bytes = w->bytes >> 4 * epoch;
        const farside_layout_t all = farside_layout(bytes, FARSIDE_BYTE);
        unsigned char *result = new_poisoned(bytes);
        farside_request_t *request;
        epoch_open(w, epoch);
        MUST(farside_get_typed(w->win, w->right, at(w, w->right, 0), all, result, all, &request));
        MUST(farside_request_free(request));
        epoch_close(w, epoch);
        CHECK_FILLED(result, bytes, w->right);
        free(result);
    }
}

WINDOW_CASE(a_request_outlives_its_window)
{
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    struct window *other = window_open((struct window_spec){.flavor = w->flavor, .bytes = WORD});
    int64_t results[3] = {0};
    farside_request_t *requests[3];
    other->words[0] = 11;
    epoch_open(other, EPOCH_LOCK);
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        MUST(farside_get_typed(other->win, w->right, at(other, w->right, 0), one, &results[i], one,
                               &requests[i]));
    epoch_close(other, EPOCH_LOCK);
    window_close(other);

    bool done = false;
    MUST(farside_request_test(&requests[0], &done));
    CHECK(done && requests[0] == NULL);
    finish(&requests[1], false);
    MUST(farside_request_free(requests[2]));
    CHECK_EACH_WORD(results, 11, COUNT_OF(results));
}

/* The holder lets go only after the test, so a test that waited would hang. */
WINDOW_CASE(test_is_false_while_the_lock_is_not_granted, .ranks = 2, .flavors = ON_MALLOC | DYNAMIC)
{
    const int target = w->ranks - 1;
    if (sum_over(w->team, w->rank == 0 && shares_memory(target)) != 0) {
        suite.skipped = "a lock on the same node is held when the call returns";
        return;
    }

    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    farside_request_t *request = NULL;
    int64_t result = -1;
    if (w->rank == target)
        MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_EXCLUSIVE, 0));
    meet(w, 0, target);
    if (w->rank == 0) {
        bool done = true;
        MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_SHARED, 0));
        MUST(farside_get_accumulate_typed(w->win, target, at(w, target, 0), one, NULL, one,
                                          FARSIDE_OP_NO_OP, &result, one, &request));
        MUST(farside_request_test(&request, &done));
        CHECK(!done && request != NULL);
    }
    meet(w, 0, target);
    if (w->rank == target) {
        w->words[0] = 5;
        MUST(farside_win_unlock(w->win, target));
    } else if (w->rank == 0) {
        finish(&request, true);
        CHECK_EQ(result, 5);
        MUST(farside_win_unlock(w->win, target));
    }
}

CASE(a_null_request_is_complete)
{
    farside_request_t *request = NULL;
    bool done = false;
    MUST(farside_request_wait(&request));
    MUST(farside_request_test(&request, &done));
    MUST(farside_request_free(request));
    CHECK(done && request == NULL);
    REFUSED(FARSIDE_ERR_ARG, farside_request_wait(NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_request_test(NULL, &done));
    REFUSED(FARSIDE_ERR_ARG, farside_request_test(&request, NULL));
}
