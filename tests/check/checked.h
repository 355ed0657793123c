/* What the race checker's tests share. Each runs as a job of tests/failures/job.h. */
#ifndef TESTS_CHECK_CHECKED_H
#define TESTS_CHECK_CHECKED_H

#include "job.h"

#define RACE "farside: race on "

/* Starts Farside with the checker. */
static inline void start_checked(void)
{
    CHECK(setenv("FARSIDE_CHECK", "1", 0) == 0);
    OK(start());
    CHECK(farside_checking());
}

/* Ends it. Rank 0 then has every report in the log, so it alone goes on. */
static inline void finish_checked(void)
{
    OK(farside_finalize());
    meet();
    if (rank != 0)
        exit(EXIT_SUCCESS);
}

static inline farside_win_t *named_window(const char *name, size_t bytes, void *base)
{
    farside_win_t *win;
    const farside_win_options_t options = {.size = sizeof options, .name = name};
    OK(farside_win_allocate(farside_team_world(), bytes, 1, &options, base, &win));
    memset(*(void **)base, 0, bytes);
    OK(farside_team_barrier(farside_team_world()));
    return win;
}

/* Runs a statement, and keeps its line in a variable of all ranks, if this is the given rank. */
#define ON(which, line, statement)                                                                 \
    ((line) = __LINE__, rank == (which) ? (void)(statement) : (void)0)

/* Whether the reports have these words, and that line of the file. */
static inline bool is_named_in(const char *file, const char *words, int line)
{
    char place[64];
    snprintf(place, sizeof place, "%s:%d", strrchr(file, '/') + 1, line);
    return count_in_log(words) > 0 && count_in_log(place) > 0;
}

#define IS_NAMED(words, line) is_named_in(__FILE__, words, line)

extern const struct trial pair_trials[], report_trials[];

#endif
