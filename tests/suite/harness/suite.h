/*
 * What a test file needs: a way to declare cases, checks, test data and the window fixture.
 *
 * Every rank runs every case, in the same order. A case leaves no epoch open and frees what it
 * made, since one launch runs many.
 */
#ifndef SUITE_SUITE_H
#define SUITE_SUITE_H

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "../../support/usage.h"
#include "check.h"
#include "data.h"
#include "gpu.h"
#include "messages.h"
#include "order.h"
#include "shape.h"
#include "steer.h"
#include "threads.h"
#include "window.h"

enum need {
    NEEDS_THREADS = 1 << 0,         /* The multiple thread level. */
    NEEDS_PROGRESS_THREAD = 1 << 1, /* A target that serves others while it computes. */
    NEEDS_EMBEDDING = 1 << 2,       /* The suite's own bootstrap and idle callback. */
    NEEDS_OWN_LAUNCH = 1 << 3,      /* Runs only when named in full. It may finalize. */
    NEEDS_GPU = 1 << 4,             /* Runs only with --memory. */
    NEEDS_STAND_IN = 1 << 5,        /* The same, and CUDA's driver must be tests/cuda's. */
    NEEDS_HOST_WINDOWS = 1 << 6     /* It is about what only the host's memory does. */
};

struct test_case {
    const char *file, *name;
    int line;
    void (*run)(void);
    void (*run_on)(struct window *w);

    void (*prepare)(void); /* Runs before farside_init(), for a case with its own launch. */
    int ranks;             /* The least that it needs. */
    unsigned needs;        /* Any of enum need. */
    unsigned flavors;      /* Any of enum flavor, or 0 for all. */
    size_t bytes;          /* Of each rank's segment, or 0 for a page. */
    unsigned hints;
};

void suite_register(const struct test_case *test);

/* CASE(promise, .field = value, ...) { body } runs once. */
#define CASE(...) DECLARE_CASE(run, (void), __VA_ARGS__, .line = __LINE__)

/* The same, once for each flavour, on a new and zeroed window `w`. */
#define WINDOW_CASE(...) DECLARE_CASE(run_on, (struct window * w), __VA_ARGS__, .line = __LINE__)

#define DECLARE_CASE(entry, parameters, promise, ...)                                              \
    static void promise parameters;                                                                \
    __attribute__((constructor)) static void register_##promise(void)                              \
    {                                                                                              \
        static const struct test_case test = {                                                     \
            .file = __FILE__, .name = #promise, .entry = (promise), __VA_ARGS__};                  \
        suite_register(&test);                                                                     \
    }                                                                                              \
    static void promise parameters

struct suite {
    int rank, ranks;
    farside_team_t *world;
    farside_team_t *node;   /* The ranks that share memory with this one. */
    bool has_neighbours;    /* Whether that team has others. */
    enum memory memory;     /* Of the fixture, where its flavour allows. */
    bool full;              /* Whether to run every round. */
    bool threads;           /* Whether the thread level is multiple. */
    bool mirrors;           /* Whether the stand-in's memory is mirrored, as a GPU's is. */
    bool stumbles;          /* Whether threads sleep at random after their calls. */
    uint64_t seed;          /* The running case's, which is the same on every rank. */
    const char *skipped;    /* A case that cannot run sets this to the reason, on every rank. */
    bool exits_unfinalized; /* A case sets this if the ranks may have left by its end. */
    void (*_Atomic on_idle)(void); /* See NEEDS_EMBEDDING. */
};

extern struct suite suite;

/* Whether a rank of the job is in `suite.node`. */
bool shares_memory(int rank);

/* Whether the settings let ranks share memory. */
bool allows_shm(void);

/* Whether the variable is set to `value`. */
bool setting_is(const char *name, const char *value);

#endif
