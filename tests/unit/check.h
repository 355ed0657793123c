/* Assertions for inner loops and for refused calls, and seeded rounds. */
#ifndef TESTS_UNIT_CHECK_H
#define TESTS_UNIT_CHECK_H

#include <criterion/criterion.h>
#include <string.h>

#include "../support/basics.h"
#include "base/error.h"

/* Criterion reports every assertion to its runner, which is too slow for inner loops. */
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

#define OK(call) CHECK((call) == FARSIDE_OK)

/* The call must fail with `status`, and with `words` in its message. */
#define REFUSED(call, status, words)                                                               \
    do {                                                                                           \
        fs_error_mute(true);                                                                       \
        fs_error_record("no message");                                                             \
        CHECK((call) == (status));                                                                 \
        CHECK(strstr(farside_last_error(), words) != NULL);                                        \
        fs_error_mute(false);                                                                      \
    } while (0)

_Noreturn void check_failed(const char *file, int line, const char *condition);

/* Runs `rounds` rounds, each from a seed that a failure prints. TEST_SEED sets the first. */
void for_seeds(size_t rounds, void (*round)(uint64_t *state));

#endif
