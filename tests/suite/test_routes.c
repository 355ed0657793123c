/* Each launch really takes the routes that its settings ask for, so the matrix tests them all. */
#include <stdio.h>

#include "harness/statistics.h"
#include "harness/suite.h"

/* The test beds have no hardware that offloads RMA, so a native route has to be asked for. */
static farside_route_t expected_route(const struct window *w, int rank)
{
    const bool near = shares_memory(farside_team_world_rank(w->team, rank));
    if ((w->flavor == DYNAMIC && near) || setting_is("FARSIDE_RMA", "am"))
        return FARSIDE_ROUTE_MESSAGE;
    if (rank == w->rank)
        return FARSIDE_ROUTE_MAPPED;
    if (near)
        return w->flavor == ON_MALLOC ? FARSIDE_ROUTE_CROSS_MEMORY : FARSIDE_ROUTE_MAPPED;
    return setting_is("FARSIDE_RMA", "native") ? FARSIDE_ROUTE_NATIVE : FARSIDE_ROUTE_MESSAGE;
}

WINDOW_CASE(routes_follow_the_memory_the_node_and_the_settings, .needs = NEEDS_HOST_WINDOWS)
{
    const char *allowed = getenv("FARSIDE_TRANSPORT");
    for (int rank = 0; rank < w->ranks; rank++) {
        note("rank %d", rank);
        const farside_segment_t segment = segment_of(w, rank);
        CHECK_TEXT(farside_route_name(segment.route), farside_route_name(expected_route(w, rank)));
        CHECK(strlen(segment.reason) > 0);
        CHECK(segment.base != NULL || segment.route != FARSIDE_ROUTE_MAPPED);
        if (rank == w->rank)
            continue;

        const bool near = shares_memory(farside_team_world_rank(w->team, rank));
        CHECK_EQ(strcmp(segment.driver, "shm") == 0, near);
        CHECK(allowed == NULL || strstr(allowed, segment.driver) != NULL);
        CHECK(near || segment.base == NULL);
    }
}

/* Rank 0 is empty. Where the others' memory is private, each rank can load only its own. */
WINDOW_CASE(a_query_for_no_rank_finds_the_first_segment_that_can_be_loaded,
            .flavors = STATIC_FLAVORS)
{
    struct window *other =
        window_open((struct window_spec){.flavor = w->flavor, .bytes = w->rank * WORD});
    int first = 1;
    while (first < w->ranks && segment_of(other, first).base == NULL)
        first++;
    CHECK_EQ(segment_of(other, FARSIDE_NO_RANK).rank, first < w->ranks ? first : w->rank);
    window_close(other);
}

CASE(routes_have_their_documented_names)
{
    CHECK_TEXT(farside_route_name(FARSIDE_ROUTE_MAPPED), "mapped");
    CHECK_TEXT(farside_route_name(FARSIDE_ROUTE_CROSS_MEMORY), "cross-memory");
    CHECK_TEXT(farside_route_name(FARSIDE_ROUTE_NATIVE), "native");
    CHECK_TEXT(farside_route_name(FARSIDE_ROUTE_MESSAGE), "message");
}

/* A refused operation counts for nothing, and a freed window's still count. */
CASE(statistics_count_each_operation_on_its_route, .needs = NEEDS_OWN_LAUNCH,
     .prepare = ask_for_statistics)
{
    size_t operations[ROUTES] = {0};
    size_t bytes[ROUTES] = {0};
    const int right = (suite.rank + 1) % suite.ranks;
    unsigned char *buffer = new_zeroed(64 * KIB);
    for (unsigned flavor = 1; flavor < ALL_FLAVORS; flavor <<= 1) {
        struct window *w = window_open((struct window_spec){.flavor = flavor, .bytes = MIB});
        const farside_route_t route = expected_route(w, w->right);
        epoch_open(w, EPOCH_LOCK_ALL);
        put_word(w, w->right, 0, 1);
        fetch_word(w, w->right, 0, FARSIDE_OP_SUM, 1);
        MUST(farside_get(w->win, w->right, at(w, w->right, KIB), buffer, 64 * KIB));
        REFUSED(FARSIDE_ERR_ARG, farside_put(w->win, w->right, at(w, w->right, 0), NULL, WORD));
        epoch_close(w, EPOCH_LOCK_ALL);
        window_close(w);

        const farside_route_t atomics =
            route == FARSIDE_ROUTE_NATIVE ? FARSIDE_ROUTE_MESSAGE : route;
        /* A region's first put earns a lease, and its long copies are cross-memory. */
        const bool has_regions = flavor == DYNAMIC;
        const farside_route_t put = has_regions ? FARSIDE_ROUTE_MESSAGE : route;
        const farside_route_t get =
            has_regions && route == FARSIDE_ROUTE_MESSAGE && shares_memory(right)
                ? FARSIDE_ROUTE_CROSS_MEMORY
                : route;
        operations[put]++;
        bytes[put] += WORD;
        operations[get]++;
        bytes[get] += 64 * KIB;
        operations[atomics]++;
        bytes[atomics] += WORD;
    }
    free(buffer);

    char text[1024];
    char expected[128];
    finalize_and_capture_stderr(text, sizeof text);
    snprintf(expected, sizeof expected, "farside: rank %d ", suite.rank);
    CHECK_THAT(strstr(text, expected) == text && strchr(text, '\n') == text + strlen(text) - 1,
               "is not this rank's one line: %s", text);
    CHECK_THAT(strstr(text, " dropped=0") != NULL, "a message was dropped: %s", text);
    for (farside_route_t route = 0; route < ROUTES; route++) {
        snprintf(expected, sizeof expected, " %s ops=%zu bytes=%zu ", farside_route_name(route),
                 operations[route], bytes[route]);
        CHECK_THAT(strstr(text, expected) != NULL, "lacks \"%s\": %s", expected, text);
    }
}

static void expect_native_counts(size_t operations, size_t bytes)
{
    char text[1024];
    char expected[128];
    finalize_and_capture_stderr(text, sizeof text);
    snprintf(expected, sizeof expected, " native ops=%zu bytes=%zu message ops=0 ", operations,
             bytes);
    CHECK_THAT(strstr(text, expected) != NULL, "lacks \"%s\": %s", expected, text);
}

/* It is for a launch on several hosts with the native route, and atomics in its driver. */
CASE(hinted_atomics_go_natively_from_every_rank, .needs = NEEDS_OWN_LAUNCH,
     .prepare = ask_for_statistics)
{
    const unsigned hints = FARSIDE_HINT_SINGLE_INTEGERS | FARSIDE_HINT_ANY_ORDER;
    const enum flavor flavors[] = {ALLOCATED, ON_MALLOC};
    const size_t rounds = 50, each = rounds * (size_t)suite.ranks;
    for (size_t i = 0; i < COUNT_OF(flavors); i++) {
        struct window *w = window_open((struct window_spec){
            flavors[i], .bytes = KIB,
            .options = {.size = sizeof(farside_win_options_t), .hints = hints}});
        epoch_open(w, EPOCH_LOCK_ALL);
        for (size_t call = 0; call < each; call++)
            add_one(w, (int)(call % (size_t)w->ranks), 0);
        epoch_close(w, EPOCH_LOCK_ALL);
        CHECK_EQ(w->words[0], each);
        window_close(w);
    }
    expect_native_counts(COUNT_OF(flavors) * each, COUNT_OF(flavors) * each * WORD);
}

/* It is for a launch with the native route, and one rank on each node. */
CASE(long_dynamic_copies_go_natively, .needs = NEEDS_OWN_LAUNCH, .prepare = ask_for_statistics)
{
    unsigned char *buffer = memset(new_zeroed(2 * MIB), 7, MIB);
    struct window *w = window_open((struct window_spec){.flavor = DYNAMIC, .bytes = MIB});
    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(farside_put(w->win, w->right, at(w, w->right, 0), buffer, MIB));
    MUST(farside_win_flush(w->win, w->right));
    MUST(farside_get(w->win, w->right, at(w, w->right, 0), buffer + MIB, MIB));
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EACH_BYTE(buffer, 7, 2 * MIB);
    window_close(w);
    free(buffer);
    expect_native_counts(2, 2 * MIB);
}
