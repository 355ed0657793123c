/*
 * An actor is one thread's share of a program. It owns the buffers of its operations, and remembers
 * each operation until that is complete locally. Then it checks the result and poisons the buffers.
 */
#ifndef TESTS_SOAK_ACTOR_H
#define TESTS_SOAK_ACTOR_H

#include "window.h"

#define ARENA_BYTES ((size_t)16 << 20)
#define MOST_OPERATIONS 4096
#define MOST_CLAIMS (MOST_WINDOWS * MOST_RANKS * PLOTS)
#define ALL_TARGETS (-1)
#define NO_PLOT (-1)

/* The right to operate on a target in the open epoch, and to a plot there, which may be empty. */
struct claim {
    const struct window *window;
    farside_win_t *handle; /* The window's own, or the actor's view. */
    int target;
    size_t first, end;
    size_t next;    /* No operation that is under way touches the plot from here on. */
    bool may_load;  /* The epoch covers loads and stores too. */
    bool owes_mail; /* The target may not have run all of the actor's messages yet. */
};

enum side {
    TARGET,
    SOURCE,
    RESULT,
    SIDES
};

struct operation {
    struct access access;
    const struct window *window;
    char *source, *result, *expected;
    size_t source_bytes, result_bytes;
    bool is_ticket; /* Its result is a ticket, which the model cannot foresee. */
    bool has_request, is_settled;
    farside_request_t *request;
};

struct actor {
    struct dice dice;
    bool is_doomed;
    farside_ctx_t *context; /* Null is the default context. */
    bool is_passive;        /* The open epoch is a lock or lock_all. */

    /*
     * A flurry is a burst of very many short operations, which fills batches and uses up credits.
     */
    int flurry_percent;
    bool is_in_flurry;

    struct claim claims[MOST_CLAIMS];
    size_t claim_count;

    struct operation operations[MOST_OPERATIONS];
    size_t operation_count;
    farside_layout_t layouts[SIDES]; /* Of the call being made. They are here in case it escapes. */
    long issued[ROUTES];

    char *arena; /* Every buffer comes from here. It is null once it has been sealed. */
    size_t arena_used, arena_peak;
    bool protects; /* See seal(). */

    atomic_long *handled; /* How many of its messages have run. */
    long sent;
    bool is_mute; /* One of its messages has failed. */
};

void make_actor(struct actor *actor, int index, struct dice dice, bool is_doomed);
void free_actor(struct actor *actor);

/* Gives the actor a plot, or only the right to operate on the target's header. */
struct claim *add_claim(struct actor *actor, const struct window *window, int target, int plot,
                        bool covers_loads);

/* Gives a buffer of random bytes, which lasts until all operations are settled. */
char *take_buffer(struct actor *actor, size_t bytes, size_t alignment);

/* Cuts a number of elements down to a few, if the actor is in a flurry. */
size_t limit_count(const struct actor *actor, size_t count);

/* Whether there is room for the operations on one more piece of a plot. */
bool has_room(const struct actor *actor);

/* Starts the record of an operation, to which the caller adds the buffers. */
struct operation *begin_operation(struct actor *actor, const char *verb, const struct claim *claim,
                                  size_t offset, size_t bytes);

void free_layouts(struct actor *actor);

/* Each of these is told of operations that have become complete locally. */
void settle_operation(struct operation *operation);
void settle(struct actor *actor, const struct window *window, int target);

/* Waits for, tests or frees an operation's request, if it has one. */
void attend_to_request(struct actor *actor, struct operation *operation);

/* Takes back the buffers, once all operations are settled. */
void recycle(struct actor *actor);

/* Seals every buffer and gives up the requests, after a call has failed. */
void abandon(struct actor *actor);

#endif
