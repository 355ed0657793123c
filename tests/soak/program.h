/*
 * A program is a team, its windows, and the actors of each rank. It runs as a series of steps,
 * which all ranks choose alike from their common dice, and fill in from their own.
 */
#ifndef TESTS_SOAK_PROGRAM_H
#define TESTS_SOAK_PROGRAM_H

#include "actor.h"

#define NOBODY (-1)

/* What was last done on a window, which decides what may follow without a barrier. */
enum phase {
    QUIET,         /* A barrier. */
    FENCE,         /* A fence. */
    POST_START,    /* Epochs of post and start. */
    ORDERED_LOCKS, /* Ranks held several locks at once, so none took a lazy lock_all. */
    LONE_LOCKS,    /* Ranks took a lazy lock_all, so none held several other locks at once. */
    ISOLATED       /* Something that nothing may overlap, such as an audit. */
};

struct cast {
    int first_window, windows, threads;
    bool is_doomed; /* The team has the victim of a fault. */
    bool is_brisk;  /* Most bursts are flurries, so that a small leak in each operation adds up. */
    bool has_no_contexts;
};

struct program {
    struct dice common, own;
    long steps;
    farside_team_t *team;
    int rank, ranks; /* In the team. */
    bool is_on_one_node, is_doomed;

    struct window windows[MOST_WINDOWS];
    int window_count;
    enum phase phases[MOST_WINDOWS];
    bool is_in_fence[MOST_WINDOWS];  /* The last fence opened an epoch, and nothing replaced it. */
    struct dice deals[MOST_WINDOWS]; /* They say which actor owns each plot. */

    struct actor actors[MOST_THREADS];
    int actor_count;
};

/* Starts a program on the ranks of the job other than `absent`, in a random order. Collective. */
struct program *begin_program(struct dice common, struct cast cast, int absent);

/* Checks and frees all that the program has. Collective. */
void end_program(struct program *program);

/* The same for a doomed program in which a call has failed. Local. */
void end_broken_program(struct program *program);

/* Replaces a window with one of another flavour. A barrier must come before and after. */
void renew_window(struct program *program, struct window *window);

/* Waits for all ranks, which have closed their epochs, and deals all plots anew. */
void barrier(struct program *program);

/* Deals a window's plots anew. All of its operations must be complete. */
void deal(struct program *program, int window);

/* Lets the actors operate on a target in the epoch that is open, each on the plots that it owns. */
void admit(struct program *program, int window, int target, bool covers_loads);

/* Lets all actors act, on threads of their own or one after another. */
void perform(struct program *program, bool is_passive);

/* Tells the actors that a closing call has completed their operations on a target, or on all. */
void settle_all(struct program *program, int window, int target);

/* Takes back the actors' claims and buffers, once their epochs are closed. */
void dismiss(struct program *program);

#endif
