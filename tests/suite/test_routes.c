/* Each launch really takes the routes that its settings ask for, so the matrix tests them all. */
#include "harness/suite.h"

/* The test beds have no hardware that offloads RMA, so a native route has to be asked for. */
static farside_route_t expected_route(const struct window *w, int rank)
{
    if (w->flavor == DYNAMIC || setting_is("FARSIDE_RMA", "am"))
        return FARSIDE_ROUTE_MESSAGE;
    if (rank == w->rank)
        return FARSIDE_ROUTE_MAPPED;
    if (shares_memory(farside_team_world_rank(w->team, rank)))
        return w->flavor == ON_MALLOC ? FARSIDE_ROUTE_CROSS_MEMORY : FARSIDE_ROUTE_MAPPED;
    return setting_is("FARSIDE_RMA", "native") ? FARSIDE_ROUTE_NATIVE : FARSIDE_ROUTE_MESSAGE;
}

WINDOW_CASE(routes_follow_the_memory_the_node_and_the_settings)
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

CASE(routes_have_their_documented_names)
{
    CHECK_TEXT(farside_route_name(FARSIDE_ROUTE_MAPPED), "mapped");
    CHECK_TEXT(farside_route_name(FARSIDE_ROUTE_CROSS_MEMORY), "cross-memory");
    CHECK_TEXT(farside_route_name(FARSIDE_ROUTE_NATIVE), "native");
    CHECK_TEXT(farside_route_name(FARSIDE_ROUTE_MESSAGE), "message");
}
