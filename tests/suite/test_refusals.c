/* A bad operation gets its own status and a message with the values, and changes nothing. */
#include <stdio.h>

#include "harness/suite.h"

#define SPACE 64 /* The most bytes that a call's buffers need. */

enum call {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_AND_OP,
    COMPARE_AND_SWAP,
    PUT_TYPED,
    GET_TYPED,
    ACCUMULATE_TYPED,
    GET_ACCUMULATE_TYPED,
    CALLS
};

/* Sets of calls. */
enum {
    EVERY = (1 << CALLS) - 1,
    TYPED = EVERY & -(1 << PUT_TYPED),
    WITH_TYPE = EVERY & ~(1 << PUT | 1 << GET),
    ATOMIC = WITH_TYPE & ~(1 << PUT_TYPED | 1 << GET_TYPED),
    WITH_OP = ATOMIC & ~(1 << COMPARE_AND_SWAP),
    SINGLE = 1 << FETCH_AND_OP | 1 << COMPARE_AND_SWAP,
    SENDING = EVERY & ~(1 << GET | 1 << GET_TYPED),
    FETCHING = EVERY & ~(1 << PUT | 1 << ACCUMULATE | 1 << PUT_TYPED | 1 << ACCUMULATE_TYPED)
};

struct arguments {
    farside_win_t *win;
    int rank;
    uint64_t disp;
    farside_layout_t target, origin;
    farside_op_t op;
    bool null_source, null_result;
};

static struct arguments good_arguments(const struct window *w)
{
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    return (struct arguments){w->win, w->right, at(w, w->right, 0), one, one, FARSIDE_OP_SUM,
                              false,  false};
}

static farside_status_t make(enum call call, struct arguments a, const void *source, void *result,
                             farside_request_t **request)
{
    const size_t count = a.target.count;
    const farside_type_t *type = a.target.type;
    switch (call) {
    case PUT:
        return farside_put(a.win, a.rank, a.disp, source, count * WORD);
    case GET:
        return farside_get(a.win, a.rank, a.disp, result, count * WORD);
    case ACCUMULATE:
        return farside_accumulate(a.win, a.rank, a.disp, source, count, type, a.op);
    case GET_ACCUMULATE:
        return farside_get_accumulate(a.win, a.rank, a.disp, source, count, type, a.op, result);
    case FETCH_AND_OP:
        return farside_fetch_and_op(a.win, a.rank, a.disp, source, type, a.op, result);
    case COMPARE_AND_SWAP:
        return farside_compare_and_swap(a.win, a.rank, a.disp, &(int64_t){0}, source, type, result);
    case PUT_TYPED:
        return farside_put_typed(a.win, a.rank, a.disp, a.target, source, a.origin, request);
    case GET_TYPED:
        return farside_get_typed(a.win, a.rank, a.disp, a.target, result, a.origin, request);
    case ACCUMULATE_TYPED:
        return farside_accumulate_typed(a.win, a.rank, a.disp, a.target, source, a.origin, a.op,
                                        request);
    default:
        return farside_get_accumulate_typed(a.win, a.rank, a.disp, a.target, source, a.origin, a.op,
                                            result, a.origin, request);
    }
}

/* Each of the calls fails with `status`, mentions `word` unless that is null, and sets nothing. */
#define ALL_REFUSE(...) all_refuse(__LINE__, __VA_ARGS__)

static void all_refuse(int line, unsigned calls, struct arguments arguments,
                       farside_status_t status, const char *word)
{
    static unsigned char source[SPACE];
    static unsigned char result[SPACE];
    farside_request_t *const untouched = (farside_request_t *)source;
    memset(source, 1, SPACE);
    memset(result, POISON, SPACE);
    for (enum call call = 0; call < CALLS; call++) {
        if ((calls & 1U << call) == 0)
            continue;
        note("call %d from line %d", call, line);
        farside_request_t *request = untouched;
        if (REFUSED(status, make(call, arguments, arguments.null_source ? NULL : source,
                                 arguments.null_result ? NULL : result, &request)) &&
            word != NULL)
            MENTIONS("%s", word);
        CHECK(request == untouched);
        CHECK_EACH_BYTE(result, POISON, SPACE);
    }
}

/* The arguments that the other cases spoil, one at a time, are good. */
WINDOW_CASE(unspoilt_calls_need_only_an_epoch)
{
    const int64_t zero = 0;
    int64_t results[CALLS];
    ALL_REFUSE(EVERY, good_arguments(w), FARSIDE_ERR_EPOCH, "fixture");
    epoch_open(w, EPOCH_LOCK_ALL);
    for (enum call call = 0; call < CALLS; call++) {
        MUST(make(call, good_arguments(w), &zero, &results[call], NULL));
        MUST(farside_win_flush(w->win, w->right));
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    ALL_REFUSE(EVERY, good_arguments(w), FARSIDE_ERR_EPOCH, "fixture");
    check_untouched_and_usable(w);
}

WINDOW_CASE(a_rank_outside_the_team_is_refused)
{
    const int ranks[] = {w->ranks, -1, INT32_MAX, FARSIDE_NO_RANK + 1};
    struct arguments bad = good_arguments(w);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        char word[16];
        snprintf(word, sizeof word, "%d", bad.rank = ranks[i]);
        ALL_REFUSE(EVERY, bad, FARSIDE_ERR_RANK, word);
        REFUSED(FARSIDE_ERR_RANK, farside_win_flush(w->win, bad.rank));
        REFUSED(FARSIDE_ERR_RANK, farside_win_flush_local(w->win, bad.rank));
        REFUSED(FARSIDE_ERR_RANK, farside_win_unlock(w->win, bad.rank));
        farside_segment_t segment = {.size = sizeof segment};
        REFUSED(FARSIDE_ERR_RANK, farside_win_query(w->win, bad.rank, &segment));
        MENTIONS("%s", word);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    check_untouched_and_usable(w);
}

WINDOW_CASE(a_range_outside_the_segment_is_refused, .flavors = STATIC_FLAVORS, .bytes = 1000)
{
    farside_type_t *backwards = new_vector(2, 1, -2, FARSIDE_INT64);
    farside_type_t *far_apart = new_vector(2, 1, 125, FARSIDE_INT64);
    struct arguments bad = good_arguments(w);
    epoch_open(w, EPOCH_LOCK_ALL);
    bad.disp = 993;
    ALL_REFUSE(EVERY, bad, FARSIDE_ERR_RANGE, "993");
    ALL_REFUSE(EVERY, bad, FARSIDE_ERR_RANGE, "1000");
    ALL_REFUSE(EVERY, bad, FARSIDE_ERR_RANGE, "fixture");
    bad.disp = UINT64_MAX - 3;
    ALL_REFUSE(EVERY, bad, FARSIDE_ERR_RANGE, NULL);
    bad.disp = UINT64_C(1) << 32;
    ALL_REFUSE(EVERY, bad, FARSIDE_ERR_RANGE, "4294967296");

    bad.disp = 15;
    bad.origin.count = 2;
    bad.target.type = backwards;
    ALL_REFUSE(TYPED, bad, FARSIDE_ERR_RANGE, "15");
    bad.disp = 0;
    bad.target.type = far_apart;
    ALL_REFUSE(TYPED, bad, FARSIDE_ERR_RANGE, "1000");
    bad.disp = 16;
    bad.origin = bad.target = farside_layout(SIZE_MAX / WORD / 4, FARSIDE_INT64);
    ALL_REFUSE(EVERY & ~SINGLE, bad, FARSIDE_ERR_RANGE, NULL);
    epoch_close(w, EPOCH_LOCK_ALL);

    check_untouched_and_usable(w);
    MUST(farside_type_free(backwards));
    MUST(farside_type_free(far_apart));
}

/* In 64 bits, each of these products is small. */
WINDOW_CASE(sizes_that_overflow_are_refused, .flavors = STATIC_FLAVORS)
{
    struct window *other =
        window_open((struct window_spec){.flavor = w->flavor, .bytes = SPACE, .unit = WORD});
    struct arguments bad = good_arguments(other);
    epoch_open(other, EPOCH_LOCK_ALL);
    bad.disp = UINT64_C(1) << 61;
    ALL_REFUSE(EVERY, bad, FARSIDE_ERR_RANGE, "2305843009213693952");
    bad.disp = 0;
    bad.origin.count = bad.target.count = ((size_t)1 << 61) + 1;
    ALL_REFUSE(WITH_TYPE & ~SINGLE, bad, FARSIDE_ERR_LIMIT, NULL);
    epoch_close(other, EPOCH_LOCK_ALL);
    check_untouched_and_usable(other);
    window_close(other);
}

WINDOW_CASE(bad_types_are_refused)
{
    farside_type_t *uncommitted;
    farside_type_t *mixed;
    farside_type_t *two = new_vector(2, 1, 2, FARSIDE_INT64);
    MUST(farside_type_contiguous(1, FARSIDE_INT64, &uncommitted));
    MUST(farside_type_struct(2, (size_t[]){1, 1}, (int64_t[]){0, 4},
                             (const farside_type_t *[]){FARSIDE_INT32, FARSIDE_FLOAT}, &mixed));
    MUST(farside_type_commit(mixed));

    epoch_open(w, EPOCH_LOCK_ALL);
    const farside_type_t *const invalid[] = {NULL, uncommitted, FARSIDE_PREDEFINED_TYPE(27)};
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        struct arguments bad = good_arguments(w);
        bad.target.type = invalid[i];
        ALL_REFUSE(WITH_TYPE, bad, FARSIDE_ERR_TYPE, NULL);
        bad = good_arguments(w);
        bad.origin.type = invalid[i];
        ALL_REFUSE(TYPED, bad, FARSIDE_ERR_TYPE, NULL);
    }

    struct arguments bad = good_arguments(w);
    bad.origin.type = FARSIDE_DOUBLE;
    ALL_REFUSE(TYPED & ATOMIC, bad, FARSIDE_ERR_TYPE, NULL);
    bad.origin.type = bad.target.type = mixed;
    ALL_REFUSE(ATOMIC, bad, FARSIDE_ERR_TYPE, NULL);
    bad.origin.type = bad.target.type = two;
    ALL_REFUSE(SINGLE, bad, FARSIDE_ERR_TYPE, NULL);

    bad.origin = farside_layout(3, FARSIDE_INT64);
    ALL_REFUSE(TYPED & SENDING, bad, FARSIDE_ERR_TYPE, "24");
    bad.origin.count = 1;
    ALL_REFUSE(TYPED & FETCHING, bad, FARSIDE_ERR_TYPE, "16");
    epoch_close(w, EPOCH_LOCK_ALL);

    check_untouched_and_usable(w);
    MUST(farside_type_free(uncommitted));
    MUST(farside_type_free(mixed));
    MUST(farside_type_free(two));
}

WINDOW_CASE(unknown_ops_are_refused)
{
    struct arguments bad = good_arguments(w);
    epoch_open(w, EPOCH_LOCK_ALL);
    bad.op = (farside_op_t)0;
    ALL_REFUSE(WITH_OP, bad, FARSIDE_ERR_OP, "0");
    bad.op = (farside_op_t)(256 + FARSIDE_OP_SUM);
    ALL_REFUSE(WITH_OP, bad, FARSIDE_ERR_OP, "257");
    bad.op = FARSIDE_OP_NO_OP;
    ALL_REFUSE(WITH_OP & ~FETCHING, bad, FARSIDE_ERR_OP, NULL);
    epoch_close(w, EPOCH_LOCK_ALL);
    check_untouched_and_usable(w);
}

WINDOW_CASE(null_pointers_are_refused)
{
    struct arguments bad = good_arguments(w);
    int64_t word = 0;
    epoch_open(w, EPOCH_LOCK_ALL);
    bad.null_source = true;
    ALL_REFUSE(SENDING, bad, FARSIDE_ERR_ARG, "null");
    bad = good_arguments(w);
    bad.null_result = true;
    ALL_REFUSE(FETCHING, bad, FARSIDE_ERR_ARG, "null");
    REFUSED(FARSIDE_ERR_ARG, farside_compare_and_swap(w->win, w->right, bad.disp, NULL, &word,
                                                      FARSIDE_INT64, &word));
    epoch_close(w, EPOCH_LOCK_ALL);

    REFUSED(FARSIDE_ERR_ARG, farside_win_info(w->win, NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_win_info(w->win, &(farside_win_info_t){0}));
    REFUSED(FARSIDE_ERR_ARG, farside_win_query(w->win, 0, NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_win_set_name(w->win, NULL));
    MUST(farside_win_post(w->win, 0, NULL, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_win_test(w->win, NULL));
    MUST(farside_win_wait(w->win));
    check_untouched_and_usable(w);
}

CASE(a_null_window_is_refused)
{
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    const struct arguments bad = {.target = one, .origin = one, .op = FARSIDE_OP_SUM};
    ALL_REFUSE(EVERY, bad, FARSIDE_ERR_ARG, "null");

    farside_status_t (*const calls[])(farside_win_t *) = {farside_win_complete,
                                                          farside_win_wait,
                                                          farside_win_unlock_all,
                                                          farside_win_flush_all,
                                                          farside_win_flush_local_all,
                                                          farside_win_sync,
                                                          farside_win_free};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        note("call %zu", i);
        REFUSED(FARSIDE_ERR_ARG, calls[i](NULL));
    }
    bool done;
    REFUSED(FARSIDE_ERR_ARG, farside_win_fence(NULL, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_win_post(NULL, 0, NULL, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_win_start(NULL, 0, NULL, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_win_test(NULL, &done));
    REFUSED(FARSIDE_ERR_ARG, farside_win_lock(NULL, 0, FARSIDE_LOCK_SHARED, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_win_unlock(NULL, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_win_lock_all(NULL, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_win_flush(NULL, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_win_flush_local(NULL, 0));
    REFUSED(FARSIDE_ERR_ARG, farside_win_attach(NULL, &done, 1));
    REFUSED(FARSIDE_ERR_ARG, farside_win_detach(NULL, &done));
    REFUSED(FARSIDE_ERR_ARG, farside_win_set_name(NULL, "name"));
    farside_win_info_t info = {.size = sizeof info};
    farside_segment_t segment = {.size = sizeof segment};
    REFUSED(FARSIDE_ERR_ARG, farside_win_info(NULL, &info));
    REFUSED(FARSIDE_ERR_ARG, farside_win_query(NULL, 0, &segment));
}

/* Had it counted, the fence epoch would no longer give way to a lock. */
WINDOW_CASE(a_refused_operation_does_not_use_up_a_fence_epoch)
{
    struct arguments bad = good_arguments(w);
    MUST(farside_win_fence(w->win, 0));
    bad.op = (farside_op_t)99;
    ALL_REFUSE(WITH_OP, bad, FARSIDE_ERR_OP, "99");
    bad = good_arguments(w);
    bad.disp = w->bytes;
    if (w->flavor != DYNAMIC)
        ALL_REFUSE(EVERY, bad, FARSIDE_ERR_RANGE, NULL);
    MUST(farside_win_lock_all(w->win, 0));
    MUST(farside_win_unlock_all(w->win));
    check_untouched_and_usable(w);
}
