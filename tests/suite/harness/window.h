/*
 * The fixture: a zeroed window of any flavour, addressed by byte offsets with at(). Where the
 * memory is the caller's, guard bytes surround it, and closing checks them.
 */
#ifndef SUITE_WINDOW_H
#define SUITE_WINDOW_H

#include <farside.h>

#include "gpu.h"

#define FLAVOR_COUNT 5

enum flavor {
    ALLOCATED = 1 << 0,
    SHARED = 1 << 1, /* Each node has a window, and runs the case by itself. */
    ON_MALLOC = 1 << 2,
    ON_MEM_ALLOC = 1 << 3,
    DYNAMIC = 1 << 4,
    ALL_FLAVORS = (1 << FLAVOR_COUNT) - 1,
    STATIC_FLAVORS = ALL_FLAVORS & ~DYNAMIC, /* Their origins know the bounds. */
    /* The fixture is then DYNAMIC, and its region is from farside_mem_alloc(). */
    DYNAMIC_ON_HEAP = 1 << FLAVOR_COUNT,
    ANY_DYNAMIC = DYNAMIC | DYNAMIC_ON_HEAP
};

const char *flavor_name(enum flavor flavor);

struct window {
    farside_win_t *win;
    farside_team_t *team;
    enum flavor flavor;
    int rank, ranks; /* In the team. */
    int left, right; /* The neighbours, in a ring. */
    union {
        unsigned char *data;
        int64_t *words;
    };
    size_t bytes;
    unsigned char *base; /* What the library has for `data`, which on a device is only an alias. */
    enum memory memory;

    uint64_t *starts;     /* The displacement of each rank's first byte. */
    unsigned char *block; /* The caller's memory with its guards, or null. */
    bool is_on_heap;      /* That is from farside_mem_alloc(). */
    size_t slowness;      /* Of the slowest route between any two ranks. */
};

struct window_spec {
    enum flavor flavor;
    farside_team_t *team; /* Null for the largest that the flavour allows. */
    size_t bytes;
    size_t unit; /* 0 means 1, which at() assumes. */
    farside_win_options_t options;
    bool is_on_host; /* Even with --memory. */
};

/*
 * Both are collective. After finalize, or if a case has freed `win` and set it to null, closing
 * frees only what is the caller's.
 */
struct window *window_open(struct window_spec spec);
void window_close(struct window *w);

static inline uint64_t at(const struct window *w, int rank, size_t offset)
{
    return w->starts[rank] + offset;
}

static inline uint64_t word_at(const struct window *w, int rank, size_t index)
{
    return at(w, rank, index * sizeof(int64_t));
}

farside_segment_t segment_of(const struct window *w, int rank);

/*
 * All of `rounds` in a full run, and otherwise a share that suits the routes, alike on all ranks.
 */
size_t scaled(const struct window *w, size_t rounds);

/* A barrier that also orders every rank's own loads and stores of the window. */
void settle(const struct window *w);

/* A barrier for two ranks alone. It does nothing on the others. */
void meet(const struct window *w, int one, int other);

/* The sum of every rank's value. Collective. */
int64_t sum_over(farside_team_t *team, int64_t value);

/* The ranks from 0 up, for free(). */
int *new_rank_list(int ranks);

/* The ways in which every rank can have an epoch on every rank at once. */
enum epoch {
    EPOCH_FENCE,
    EPOCH_PSCW,
    EPOCH_LOCK,
    EPOCH_LOCK_ALL,
    EPOCH_KINDS
};

const char *epoch_name(enum epoch epoch);

/* Collective. Operations see the stores made before opening, and loads after closing see them. */
void epoch_open(const struct window *w, enum epoch epoch);
void epoch_close(const struct window *w, enum epoch epoch);

/* Adds 1 to a word, in any epoch, without completing it. */
void add_one(const struct window *w, int rank, size_t index);

/* One operation on a word and a flush, in a passive epoch. */
void put_word(const struct window *w, int rank, size_t index, int64_t value);
int64_t get_word(const struct window *w, int rank, size_t index);
int64_t fetch_word(const struct window *w, int rank, size_t index, farside_op_t op, int64_t value);
int64_t swap_word_if(const struct window *w, int rank, size_t index, int64_t expected,
                     int64_t desired);

/* Loads a word of this rank's, which others may be changing, without entering the library. */
int64_t peek(const struct window *w, size_t index);

/* Polls a word of this rank's until it is at least `goal`. */
void await_word(const struct window *w, size_t index, int64_t goal);

/* Checks that the window is all zeros and still carries data, and zeroes it again. Collective. */
void check_untouched_and_usable(const struct window *w);

#endif
