/*
 * A generator of whole MPI programs. A seed decides a sequence of steps, and each step prints one
 * line: a digest of what every rank saw, and what was done.
 *
 * Nothing that is seen may depend on timing, on addresses, or on a choice that MPI leaves open.
 * Errors are fatal, as by default, except where a step provokes one.
 */
#ifndef DIFFERENTIAL_H
#define DIFFERENTIAL_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define MAX_RANKS 8

/* ---- main.c --------------------------------------------------------------------------------- */

/* A program that is tamed for a host leaves out what that host gets wrong without the backend. */
enum tamed {
    FOR_NO_HOST,
    FOR_OPENMPI,
    FOR_MPICH
};

extern enum tamed tamed;

/* ---- dice.c --------------------------------------------------------------------------------- */

struct dice {
    uint64_t state;
};

/* Every rank rolls these in step, so no roll may depend on a rank, or on a communicator's size. */
extern struct dice plan;

uint64_t roll_bits(struct dice *dice);
int roll(struct dice *dice, int sides);
bool one_in(struct dice *dice, int sides);
/* From 1 to `most`, with each order of magnitude about as likely as the next. */
int roll_size(struct dice *dice, int most);
void roll_bytes(struct dice *dice, void *buffer, size_t bytes);
/* Dice that come out the same for every rank that knows the key and the two numbers. */
struct dice dice_for(uint64_t key, int first, int second);

/* ---- record.c ------------------------------------------------------------------------------- */

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void see(const void *buffer, size_t bytes);
void see_value(int64_t value);
void see_text(const char *text);
uint64_t seen_so_far(void);
/* Collective. Rank 0 prints the line, and the next one begins. */
void end_line(void);
/* Prints this rank's line without MPI. */
void end_line_alone(void);
/* Ends the process if the condition is false. */
#define REQUIRE(condition, what) ((condition) ? (void)0 : give_up(what))
_Noreturn void give_up(const char *expected);
void *allocate(size_t bytes) __attribute__((returns_nonnull));

/* ---- element.c ------------------------------------------------------------------------------ */

#define MAX_EXTENT 16

struct element {
    const char *name;
    MPI_Datatype type;
    int kind;
    int extent;
    int bytes; /* Those ahead of any padding. */
};

struct op {
    const char *name;
    MPI_Op handle;
};

struct element roll_element(struct dice *dice);
/* An op that suits the element, and whose result doesn't depend on the order of its operands. */
struct op roll_reduction(struct dice *dice, const struct element *element, bool is_collective);
bool can_compare(const struct element *element);
void roll_values(struct dice *dice, const struct element *element, void *buffer, int count);
void see_values(const struct element *element, const void *buffer, int count);

/* ---- shape.c -------------------------------------------------------------------------------- */

/* A shape of n elements lies within the first SPREAD * n, and covers none of them twice. */
#define SPREAD 4

struct shape {
    int count;
    MPI_Datatype type;
    bool is_derived;
};

struct shape roll_shape(struct dice *dice, const struct element *element, int elements);
void shape_free(struct shape *shape);

/* ---- batch.c -------------------------------------------------------------------------------- */

#define MAX_PENDING (16 * MAX_RANKS)

struct buffer {
    void *values;
    int count;
    struct element element;
};

/* Transfers that are under way, and their buffers. */
struct batch {
    int requests, buffers;
    MPI_Request request[MAX_PENDING];
    bool is_receive[MAX_PENDING];
    struct buffer buffer[MAX_PENDING];
};

/* A buffer of random values. */
void *batch_buffer(struct batch *batch, struct dice *dice, const struct element *element,
                   int count);
MPI_Request *batch_request(struct batch *batch, bool is_receive);
/* Moves everything from one batch to the other. */
void batch_merge(struct batch *batch, struct batch *from);
/* Completes the requests, by any of the wait and test calls. */
void batch_wait(struct batch *batch, struct dice *dice);
/* Sees the buffers, whose transfers must be complete here, and then overwrites and frees them. */
void batch_settle(struct batch *batch);

/* ---- comm.c --------------------------------------------------------------------------------- */

int rank_in(MPI_Comm comm);
int ranks_in(MPI_Comm comm);
void comms_start(int hosts);
MPI_Comm pick_comm(void);
/* A new communicator of the ranks that the launcher puts on this rank's host. */
MPI_Comm split_by_host(MPI_Comm comm);
/* A new communicator of the same ranks, without the attributes. */
MPI_Comm bare_copy(MPI_Comm comm);
void step_comm(void);
void comms_stop(void);

/* ---- traffic.c ------------------------------------------------------------------------------ */

/* Starts a send to one rank and a receive from another. */
void traffic_start(struct batch *batch, MPI_Comm comm, int tag);
void step_exchange(void);
void step_background(void);
void traffic_stop(void);

/* ---- collective.c --------------------------------------------------------------------------- */

void run_collective(MPI_Comm comm);
void step_collective(void);

/* ---- memory.c ------------------------------------------------------------------------------- */

struct block {
    char *base; /* Null if there is none. */
    size_t bytes;
};

struct block *pick_block(void);
/* Writes the block all over, or in patches if it is large. block_see() reads the same bytes. */
void block_write(const struct block *block, struct dice *dice);
void block_see(const struct block *block);
void block_free(struct block *block);
void block_allocate(struct block *block);
void step_memory(void);
/* It works after MPI_Finalize. */
void blocks_see(void);

/* ---- window.c ------------------------------------------------------------------------------- */

/*
 * A segment has cells and then lanes. All origins reduce into the first lane, and each has LANES
 * more to itself, so that operations don't conflict.
 */
#define LANES 3
#define CELL_BYTES MAX_EXTENT
enum cell {
    TICKETS,
    WINNER,
    GUARDED,
    FLAG,
    CELLS
};

enum source {
    FROM_MALLOC,
    FROM_ALLOC_MEM,
    FROM_MMAP,
    SOURCES,
    FROM_WINDOW
};

struct window {
    MPI_Win win;
    MPI_Comm comm; /* A copy, since the window may outlive the one that it was made on. */
    int rank, ranks, flavor;
    bool exists, no_locks, is_ordered, mixes_no_op;
    enum source source;
    struct block block; /* The segment is at its end. */
    char *base;
    size_t lane_bytes, bytes;
    MPI_Aint start[MAX_RANKS]; /* Each segment's displacement. */
    int unit[MAX_RANKS];
};

struct window *pick_window(void);
struct window *pick_shared_window(void);
/* Whether the program is tamed for Open MPI, and that would give the window to osc/pt2pt. */
bool is_on_pt2pt(const struct window *window);
size_t cell_offset(enum cell cell);
/* The origin of the common lane is -1. */
size_t lane_offset(const struct window *window, int origin, int lane);
MPI_Aint displacement(const struct window *window, int target, size_t offset);
/* Sees all that can be asked about a window. */
void window_see(const struct window *window, MPI_Win win);
void window_free(struct window *window);
void step_window(void);
/* Collective. It gives a dynamic window other memory. */
void window_reattach(struct window *window);
void windows_stop(void);

/* ---- operation.c ---------------------------------------------------------------------------- */

#define MAX_ROUNDS 3 /* How often an origin turns to one target in a step. */

/* What the operations of one step have in common. */
struct work {
    struct window *window;
    struct element element;
    struct op reduction; /* For the common lane. */
    /* What this rank has fetched in races. Only the sum over all ranks is certain. */
    int64_t fetched[2 * MAX_ROUNDS * MAX_RANKS];
    int races;
};

void issue_operations(struct work *work, struct batch *batch, struct dice *dice, int target,
                      bool with_requests);

/* ---- epoch.c, poll.c ------------------------------------------------------------------------ */

void run_epoch(struct window *window);
void step_epoch(void);
void step_poll(void);
void step_share(void);

/* ---- callback.c ----------------------------------------------------------------------------- */

void callbacks_start(void);
void tag_comm(MPI_Comm comm, int value);
void tag_type(MPI_Datatype type, int value);
/* When the window is freed, a callback asks about it. */
void tag_window(struct window *window);
/* The window is freed along with the communicator, as libraries do with the windows they cache. */
void tie_window(struct window *window, MPI_Comm comm);
void step_handler(void);
void callbacks_stop(void);

/* ---- fork.c --------------------------------------------------------------------------------- */

void step_fork(void);
void step_system(void);

#endif
