/*
 * The axes that most families share: a window's memory, an operation, and its shape. Together with
 * the test bed they decide the route, and the way that the data moves on it.
 */
#ifndef TESTS_SAFETY_TRAFFIC_H
#define TESTS_SAFETY_TRAFFIC_H

#include "buffer.h"
#include "steer.h"

extern enum memory {
    ALLOCATED,
    SHARED,
    MEM_ALLOC,
    COPIED,   /* Private memory, which a neighbour reaches by the kernel's copies if it can. */
    SENT,     /* Private memory, which a neighbour reaches by messages alone. */
    ATTACHED, /* As SENT and COPIED, on a dynamic window. */
    ATTACHED_COPIED
} memory;

extern enum action {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    COMPARE_AND_SWAP,
    PUT_SIGNAL,
    AM_PUT
} action;

extern enum shape {
    ONE_WORD,
    SHORT,
    STRIDED,
    LONG, /* More than a packet, and less than a link's credit. */
    HUGE  /* More than a link's credit and the kernel's buffers together. */
} shape;

extern const char *const memory_names[], *const action_names[], *const shape_names[];

/* Whether the choices make sense together, for an origin that is near its target or not. */
bool traffic_fits(bool near);

/* Whether neighbours can load and store the chosen memory. */
bool is_mappable(void);

/* Whether it is a region, and whether neighbours have the kernel copy to it. */
bool is_attached(void);
bool is_copied(void);

/* Whether the chosen action is a copy, with no arithmetic. */
bool is_copy(void);

/* ---- Windows -------------------------------------------------------------------------------- */

/* A window of the whole job in units of a byte, in which one rank alone has memory. */
struct arena {
    farside_win_t *win;
    int owner;
    uint64_t start;  /* The displacement of its first byte. */
    uint64_t *words; /* On the owner. They are zeroed. */
    size_t bytes;
};

/* Collective. It has the chosen memory. */
struct arena open_arena(int owner, size_t bytes);

/* As begin(), with the settings that the chosen memory needs. */
void begin_traffic(void);

/* Collective. Another window, in a lock_all epoch, which all ranks reach by messages. */
struct arena open_witness(int owner);

/*
 * Fetches the arena's last word, in any epoch. On a witness, it returns once the owner has served
 * all that this rank sent it before, and those answers are in; or once the connection is gone.
 */
farside_status_t round_trip(const struct arena *arena);

/* ---- Operations ----------------------------------------------------------------------------- */

#define LANDED 0 /* The handler of AM_PUT. */

/* It has the chosen shape at both ends. */
struct operation {
    enum action action;
    farside_op_t op;
    farside_layout_t layout;
    size_t span; /* From its first byte to its last. */
    uint64_t *source, *result;
    uint64_t expected; /* For COMPARE_AND_SWAP. */
    size_t offset;     /* Of the data in the arena. */
    size_t signal;     /* The offset of the signal, which is updated by the first word of source. */
};

/* The bytes of the chosen shape, with its gaps and without them. */
size_t span_of_shape(void);
size_t data_of_shape(void);

/*
 * The chosen action, with new buffers. It adds, at the arena's start, and signals behind the data.
 */
struct operation new_operation(void);

/* Uses the plain form of the call where there is one. `request` may be null, and may stay null. */
farside_status_t issue(const struct arena *arena, const struct operation *operation,
                       farside_request_t **request);

#endif
