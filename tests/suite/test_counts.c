/* What FARSIDE_STATS counts. The setting is read at start-up, so each case has its own launch. */
#include "harness/messages.h"
#include "harness/statistics.h"
#include "harness/suite.h"

enum action {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    PUT_SIGNAL,
    ACTIONS
};

enum form {
    PLAIN,
    TYPED,
    CONTIGUOUS_TYPE,
    REQUEST,
    THROUGH_A_VIEW,
    FORMS
};

/* `count` words to the right neighbour. The signal is the word behind them. */
struct transfer {
    const struct window *w;
    enum action action;
    size_t count;
    int64_t *source, *result;
};

static farside_signal_t signal_of(struct transfer t)
{
    return farside_signal(word_at(t.w, t.w->right, t.count), FARSIDE_OP_SUM, 1);
}

static farside_status_t issue_plain(farside_win_t *win, struct transfer t)
{
    const int rank = t.w->right;
    const uint64_t disp = at(t.w, rank, 0);
    switch (t.action) {
    case PUT:
        return farside_put(win, rank, disp, t.source, t.count * WORD);
    case GET:
        return farside_get(win, rank, disp, t.result, t.count * WORD);
    case ACCUMULATE:
        return farside_accumulate(win, rank, disp, t.source, t.count, FARSIDE_INT64,
                                  FARSIDE_OP_SUM);
    case GET_ACCUMULATE:
        return t.count == 1 ? farside_fetch_and_op(win, rank, disp, t.source, FARSIDE_INT64,
                                                   FARSIDE_OP_SUM, t.result)
                            : farside_get_accumulate(win, rank, disp, t.source, t.count,
                                                     FARSIDE_INT64, FARSIDE_OP_SUM, t.result);
    default:
        return farside_put_signal(win, rank, disp, t.source, t.count * WORD, signal_of(t));
    }
}

static farside_status_t issue_typed(struct transfer t, farside_layout_t layout,
                                    farside_request_t **request)
{
    farside_win_t *win = t.w->win;
    const int rank = t.w->right;
    const uint64_t disp = at(t.w, rank, 0);
    switch (t.action) {
    case PUT:
        return farside_put_typed(win, rank, disp, layout, t.source, layout, request);
    case GET:
        return farside_get_typed(win, rank, disp, layout, t.result, layout, request);
    case ACCUMULATE:
        return farside_accumulate_typed(win, rank, disp, layout, t.source, layout, FARSIDE_OP_SUM,
                                        request);
    case GET_ACCUMULATE:
        return farside_get_accumulate_typed(win, rank, disp, layout, t.source, layout,
                                            FARSIDE_OP_SUM, t.result, layout, request);
    default:
        return farside_put_signal_typed(win, rank, disp, layout, t.source, layout, signal_of(t),
                                        request);
    }
}

static void issue_and_flush(struct transfer t, enum form form, farside_win_t *view)
{
    farside_win_t *win = form == THROUGH_A_VIEW ? view : t.w->win;
    farside_type_t *row = new_vector(1, t.count, 1, FARSIDE_INT64);
    farside_request_t *request = NULL;
    if (form == PLAIN || form == THROUGH_A_VIEW)
        MUST(issue_plain(win, t));
    else if (form == CONTIGUOUS_TYPE)
        MUST(issue_typed(t, farside_layout(1, row), NULL));
    else
        MUST(issue_typed(t, farside_layout(t.count, FARSIDE_INT64),
                         form == REQUEST ? &request : NULL));
    MUST(farside_request_wait(&request));
    MUST(farside_win_flush(win, t.w->right));
    MUST(farside_type_free(row));
}

struct counts {
    uint64_t operations[ROUTES], bytes[ROUTES];
};

/* What has been counted since `*last`, which it brings up to date. */
static struct counts count_since(const struct window *w, struct counts *last)
{
    struct counts added;
    for (farside_route_t route = 0; route < ROUTES; route++) {
        farside_stats_t stats = {.size = sizeof stats};
        MUST(farside_win_stats(w->win, route, &stats));
        added.operations[route] = stats.operations - last->operations[route];
        added.bytes[route] = stats.bytes - last->bytes[route];
        last->operations[route] = stats.operations;
        last->bytes[route] = stats.bytes;
    }
    return added;
}

static uint64_t total_of(const uint64_t by_route[ROUTES])
{
    uint64_t total = 0;
    for (farside_route_t route = 0; route < ROUTES; route++)
        total += by_route[route];
    return total;
}

static void compare_forms(struct transfer t, farside_win_t *view, struct counts *last)
{
    struct counts plain = {0};
    for (enum form form = PLAIN; form < FORMS; form++) {
        note("action %d, form %d, %zu words, on %s", t.action, form, t.count,
             flavor_name(t.w->flavor));
        issue_and_flush(t, form, view);
        const struct counts added = count_since(t.w, last);
        if (form == PLAIN)
            plain = added;
        CHECK_BYTES(&added, &plain, sizeof plain);
    }
    CHECK_EQ(total_of(plain.operations), t.count > 0 || t.action == PUT_SIGNAL);
    CHECK_EQ(total_of(plain.bytes), t.count * WORD);
}

CASE(every_form_of_an_operation_counts_alike, .needs = NEEDS_OWN_LAUNCH,
     .prepare = ask_for_statistics)
{
    const size_t counts[] = {0, 1, 100, 5000, 50000};
    int64_t *source = new_words(50000, 1);
    int64_t *result = new_words(50000, 0);
    farside_ctx_t *ctx;
    MUST(farside_ctx_create(&ctx));
    for (unsigned flavor = 1; flavor < ALL_FLAVORS; flavor <<= 1) {
        struct window *w = window_open((struct window_spec){.flavor = flavor, .bytes = MIB});
        struct counts last = {0};
        farside_win_t *view;
        MUST(farside_win_view(w->win, ctx, &view));
        epoch_open(w, EPOCH_LOCK_ALL);
        /* Where there are leases, each view's first put earns one. */
        const struct transfer first = {w, PUT, 1, source, result};
        issue_and_flush(first, PLAIN, view);
        issue_and_flush(first, THROUGH_A_VIEW, view);
        count_since(w, &last);
        for (enum action action = PUT; action < ACTIONS; action++) {
            for (size_t i = 0; i < COUNT_OF(counts); i++)
                compare_forms((struct transfer){w, action, counts[i], source, result}, view, &last);
        }
        epoch_close(w, EPOCH_LOCK_ALL);
        window_close(w);
    }
    MUST(farside_ctx_free(ctx));
    free(source);
    free(result);
}

/* It is for a launch of several hosts. The burst is within its credit, so its sender never waits.
 */
CASE(a_burst_of_short_messages_shares_few_packets, .needs = NEEDS_OWN_LAUNCH, .ranks = 2,
     .prepare = ask_for_exact_packets)
{
    const int64_t messages = 30000;
    const bool is_target = suite.rank == suite.ranks - 1;
    atomic_size_t count = 0;
    MUST(farside_am_register(FIRST, count_message, &count, 0));
    for (int64_t i = 0; suite.rank == 0 && i < messages; i++)
        MUST(farside_am_send(NULL, suite.ranks - 1, FIRST, &i, sizeof i, NULL, 0));

    const int64_t packets = finalize_and_count_packets();
    CHECK_EQ(count, is_target ? messages : 0);
    if (suite.rank == 0)
        CHECK_THAT(packets > 0 && packets < messages / 200, "it sent %lld packets",
                   (long long)packets);
}

/*
 * It is for a launch whose first and last ranks are on different hosts, and on the message route.
 * A second round trip would double the packets.
 */
CASE(lock_put_and_unlock_take_one_round_trip, .needs = NEEDS_OWN_LAUNCH, .ranks = 2,
     .prepare = ask_for_exact_packets)
{
    const int64_t rounds = 1200;
    const int target = suite.ranks - 1;
    struct window *windows[] = {
        window_open((struct window_spec){.flavor = ALLOCATED, .bytes = WORD}),
        window_open((struct window_spec){.flavor = ON_MALLOC, .bytes = WORD}),
        window_open((struct window_spec){.flavor = DYNAMIC, .bytes = WORD})};
    for (int64_t round = 0; suite.rank == 0 && round < rounds; round++) {
        const struct window *w = windows[(size_t)round % COUNT_OF(windows)];
        MUST(farside_win_lock(w->win, target,
                              round % 2 == 0 ? FARSIDE_LOCK_SHARED : FARSIDE_LOCK_EXCLUSIVE, 0));
        MUST(farside_put(w->win, target, at(w, target, 0), &round, WORD));
        MUST(farside_win_unlock(w->win, target));
    }
    for (size_t i = 0; i < COUNT_OF(windows); i++)
        window_close(windows[i]);

    const int64_t packets = finalize_and_count_packets();
    if (suite.rank == 0 || suite.rank == target)
        CHECK_THAT(packets >= rounds && packets < rounds + rounds / 4, "it sent %lld packets",
                   (long long)packets);
}

/* It is for the same launch, over TCP. Each get brings back what the put before it has written. */
CASE(a_locked_copy_of_one_packet_takes_one_round_trip, .needs = NEEDS_OWN_LAUNCH, .ranks = 2,
     .prepare = ask_for_exact_packets)
{
    const int64_t rounds = 300;
    const size_t most = 100 * KIB / WORD;
    const int target = suite.ranks - 1;
    struct window *w = window_open((struct window_spec){.flavor = ALLOCATED, .bytes = most * WORD});
    struct dice dice = dice_for(0);
    for (int64_t round = 1; suite.rank == 0 && round <= rounds; round++) {
        const size_t count = 1 + roll_below(&dice, most);
        int64_t *sent = new_words(count, round), *fetched = new_words(count, 0);
        MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_EXCLUSIVE, 0));
        MUST(farside_put(w->win, target, 0, sent, count * WORD));
        MUST(farside_win_unlock(w->win, target));
        MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_SHARED, 0));
        MUST(farside_get(w->win, target, 0, fetched, count * WORD));
        MUST(farside_win_unlock(w->win, target));
        CHECK_EACH_WORD(fetched, round, count);
        free(sent);
        free(fetched);
    }
    window_close(w);

    const int64_t packets = finalize_and_count_packets();
    if (suite.rank == 0)
        CHECK_THAT(packets >= 2 * rounds && packets < 2 * rounds + rounds / 2,
                   "it sent %lld packets", (long long)packets);
}

/* It is for a launch of several hosts, on the native route. A window of so many ranks has no table.
 */
CASE(a_key_is_asked_for_and_then_used, .needs = NEEDS_OWN_LAUNCH, .ranks = 5,
     .prepare = ask_for_statistics)
{
    struct window *w = window_open((struct window_spec){.flavor = ON_MALLOC, .bytes = MIB});
    const size_t bytes = 64 * KIB;
    unsigned char *source = new_filled(bytes, (uint64_t)w->rank), *result = new_zeroed(bytes);
    struct counts last = {0};
    epoch_open(w, EPOCH_LOCK_ALL);
    for (int target = 0; target < w->ranks; target++) {
        const uint64_t disp = at(w, target, (size_t)w->rank * bytes);
        MUST(farside_put(w->win, target, disp, source, bytes));
        MUST(farside_win_flush(w->win, target));
        CHECK_EQ(count_since(w, &last).operations[FARSIDE_ROUTE_NATIVE], 0);
        MUST(farside_get(w->win, target, disp, result, bytes));
        MUST(farside_win_flush(w->win, target));
        CHECK_EQ(count_since(w, &last).operations[FARSIDE_ROUTE_NATIVE], !shares_memory(target));
        CHECK_FILLED(result, bytes, (uint64_t)w->rank);
        memset(result, 0, bytes);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    window_close(w);
    free(source);
    free(result);
}
