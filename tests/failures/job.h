/*
 * Runs each case as a job of its own, whose ranks are forked and bring their own bootstrap. So
 * there is no launcher to end the job when a rank dies, or to tell the others.
 */
#ifndef TESTS_FAILURES_JOB_H
#define TESTS_FAILURES_JOB_H

#include <farside.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_RANKS 16
#define SECOND UINT64_C(1000000000)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct trial {
    const char *name;
    void (*run)(void);    /* On every rank. */
    int ranks;            /* 0 means 3. */
    unsigned seconds;     /* Until a job counts as hung. 0 means 90. */
    bool alone;           /* It tampers with the network, so no other case may run meanwhile. */
    bool (*repeat)(void); /* Whether to run it again, with the next `attempt`. It may be null. */
    size_t variant;       /* Tells apart the cases that share `run`. */
};

#define TRIAL(function) .name = #function, .run = function

/* What the ranks of a job share. */
struct board {
    _Atomic uint64_t died_at; /* Set by die(). */
    atomic_int pids[MOST_RANKS];
    atomic_int stage; /* For the cases, like `note`. */
    atomic_long note;
};

extern struct board *board;
extern int rank, ranks, hosts;
extern long attempt;
extern farside_thread_level_t thread_level; /* For start(). */

/*
 * Runs the cases whose names contain an argument, or all, and prints TAP. Takes `--hosts=N` first.
 */
int run_trials(int argc, char **argv, const struct trial *const *groups);

_Noreturn void fail_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void skip(const char *reason);
void expect_at(const char *file, int line, farside_status_t got, farside_status_t wanted,
               const char *words);

#define CHECK(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "%s", #condition))
#define OK(call) expect_at(__FILE__, __LINE__, call, FARSIDE_OK, "")
/* The message must contain `words`. */
#define FAILS(call, status, words) expect_at(__FILE__, __LINE__, call, status, words)

/* farside_init() with this job's bootstrap, which fails once a rank has died. */
farside_status_t start(void);

/* Runs at the start of each call on that bootstrap, unless it is null. */
extern void (*before_bootstrap)(void);

/* The idle callback that start() gives to Farside. It may be null. */
extern void (*idle_callback)(void *unused);

/* The case that this rank is running. */
extern const struct trial *running_trial;

/* A barrier that sends nothing through Farside, but makes progress. */
void meet(void);

/* Runs a command, and returns whether it succeeded. */
bool shell(const char *command);

/* Ends this rank at once, by SIGKILL or else by _exit(0). */
_Noreturn void die(bool killed);

/* How many times the job has written `words` to stderr. */
int count_in_log(const char *words);

uint64_t now_ns(void);
void pause_for(double seconds);

#endif
