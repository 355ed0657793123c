/* What the files of the stand-in share. One mutex guards all of it. */
#ifndef TESTS_CUDA_DRIVER_H
#define TESTS_CUDA_DRIVER_H

#include "stand_in.h"

#define DEVICES 2

enum {
    INVALID_VALUE = 1,
    NOT_INITIALIZED = 3,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    PEER_ACCESS_UNSUPPORTED = 217,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700
};

#pragma GCC visibility push(default)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are a declarator's parts. */
#define DECLARE(name, parameters) int name parameters;
FS_CUDA_CALLS(DECLARE)
TEST_CUDA_CALLS(DECLARE)
extern struct stand_in stand_in;
#pragma GCC visibility pop

#define RULE(condition, text) ((condition) ? (void)0 : break_rule(text))
_Noreturn void break_rule(const char *text);

/* Holds the mutex until the end of the block. */
#define LOCKED __attribute__((cleanup(unlock), unused)) const int is_locked = lock()
int lock(void);
void unlock(const int *is_locked);

struct context {
    int ordinal;
};

bool is_started(void);

/* The calling thread's, which it must have. */
struct context *current(void);

/* For a call that may wait for every kernel of the process. */
void may_wait(void);

/* Whether the thread's calls are safe while another captures a graph. */
bool spares_captures(void);

void *alias_of(const void *address);

/* Checks a range that a stream uses, and gives its alias. A kernel reaches no other context. */
void *reach(const struct context *context, uint64_t address, size_t bytes, bool is_kernel);

#endif
