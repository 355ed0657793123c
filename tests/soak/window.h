/* A program's windows: their flavours, their memory, and the plots into which that is cut. */
#ifndef TESTS_SOAK_WINDOW_H
#define TESTS_SOAK_WINDOW_H

#include "dice.h"
#include "model.h"

#define PLOTS 12
#define BULK_PLOT 0 /* It is long enough for every protocol, even with gaps. */
#define MOST_REGIONS 3

enum flavor {
    ALLOCATED,
    SHARED,
    ON_MALLOC,
    ON_MEM_ALLOC,
    ON_EITHER, /* Each rank chooses its kind of memory. */
    DYNAMIC,
    FLAVORS
};

/* A rank's part of a window, as the calling rank knows it. */
struct segment {
    int job_rank;
    size_t unit;
    size_t plots[PLOTS + 1]; /* The offset of each plot, and last the segment's size. */
    farside_route_t route;
    char *base; /* Where the calling rank can load and store it, or null. */
    struct shadow *shadow;
};

struct window {
    /* The caller sets these before the window is first made. */
    int index; /* Among the job's windows. */
    bool is_doomed;

    farside_win_t *handle;
    enum flavor flavor;
    int own, ranks; /* In its team. */
    struct segment segments[MOST_RANKS];

    char *block; /* The allocation around the own segment, unless Farside made it. */
    bool is_from_mem_alloc;
    char *regions[MOST_REGIONS];
    int region_count;
};

/*
 * Makes a window whose segments hold what their shadows do. Collective, and a barrier must follow.
 * The `common` dice fall alike on all ranks, and the `own` dice need not.
 */
void make_window(struct window *window, farside_team_t *team, enum flavor flavor,
                 struct dice *common, struct dice *own);

/* Checks the window and frees it. Collective, and a barrier must come first. */
void free_window(struct window *window);

/* Frees a broken window, and seals its memory or what takes the place of that. */
void free_broken_window(struct window *window, bool protects);

/* Detaches the own segment of a dynamic window, and attaches it anew, perhaps elsewhere. */
void reattach(struct window *window, struct dice *own);

/* Compares the whole of the own segment with its shadow. */
void audit(const struct window *window);

/* Whether the program may load and store a segment, where an epoch covers that. */
bool is_loadable(const struct window *window, int target);

uint64_t displacement(const struct window *window, int target, size_t offset);

/* Records the access that the calling thread begins, for reports. */
void begin_access(const char *verb, const struct window *window, int target, size_t offset,
                  size_t bytes);

#endif
