/* farside-info --check: tries each route, and names what is set up badly. */
#ifndef INFO_CHECK_H
#define INFO_CHECK_H

#include "report.h"

enum reach {
    NEAR, /* The next rank on the same node. */
    FAR,  /* The rank at the same place on the next node. */
    REACHES
};

enum flavor {
    ALLOCATED,
    CREATED,
    DYNAMIC,
    FLAVORS
};

/* What one rank has found of one route. */
struct trial {
    int target; /* Its rank in the job, or -1 if there is none at that reach. */
    farside_route_t route;
    char driver[12];
    bool is_right;   /* All data that this rank read, from the target or its own window, was. */
    bool is_passive; /* The rank that it is the target of got through while it computed. */
    double put_us, atomic_us, busy_us, gigabytes_per_s;
};

/* What one rank tells rank 0. */
struct findings {
    struct trial trials[REACHES][FLAVORS];
    char device[80]; /* That of its network, or empty. */
    bool is_oversubscribed, is_unbound, kernel_refuses_copies;
    bool has_adapter, has_lock_limit, is_woken_by_timer;
    uint64_t settings; /* A hash of their values. */
};

/* Collective over a ring of ranks, each of which tries the next. */
struct trial try_route(farside_team_t *ring, enum flavor flavor);

/* Collective over the ranks of a node. It fills in all but the trials, which it needs. */
void inspect_setup(farside_team_t *node, struct findings *findings);

/* Prints what is set up badly, given every rank's findings. */
void print_advice(const struct report *report, const struct findings *all);

/* Collective. Rank 0 prints the outcome. It returns whether every route worked. */
bool check(const struct report *report);

#endif
