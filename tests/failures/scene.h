/* What several groups of cases do with a window. */
#ifndef TESTS_FAILURES_SCENE_H
#define TESTS_FAILURES_SCENE_H

#include "job.h"

#define WINDOW_BYTES ((size_t)4 << 20)

extern const struct trial deaths[], hangs[], confinements[];

/* A window of the team, named "grid", of WINDOW_BYTES bytes in units of 8. */
farside_win_t *allocate_grid(farside_team_t *team);

/* The same on private memory. */
farside_win_t *create_grid(farside_team_t *team);

/*
 * Every rank adds to counters on every rank, and puts and gets a block, `rounds` times and then
 * until `board->stage` has reached `stage`. All results must be exact. Collective, and needs no
 * open epoch.
 */
void exercise(farside_team_t *team, farside_win_t *win, int rounds, int stage);

/* Whether this rank reaches `target` by loads and stores. */
bool is_mapped(farside_win_t *win, int target);

/* Protects the page at `address`. The next access to it runs `handler`, and then goes on. */
void set_trap(void *address, void (*handler)(void));

/*
 * Runs `handler` inside an accumulate on the start of a mapped target, with the accumulate lock
 * held, by a fault on its source. If that returns, the accumulate goes on and adds 0.
 */
void interrupt_accumulate(farside_win_t *win, int target, void (*handler)(void));

#endif
