#include "check.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static char context[64];

void check_failed(const char *file, int line, const char *condition)
{
    cr_assert_fail("%s:%d: %s%s (last error: \"%s\")", file, line, condition, context,
                   farside_last_error());
    abort();
}

void for_seeds(size_t rounds, void (*round)(uint64_t *state))
{
    const char *given = getenv("TEST_SEED");
    uint64_t first = given == NULL ? 1 : strtoull(given, NULL, 0);
    fprintf(stderr, "%s: TEST_SEED=%" PRIu64 "\n", criterion_current_test->name, first);
    for (size_t i = 0; i < rounds; i++) {
        uint64_t state = first + i;
        snprintf(context, sizeof context, " with TEST_SEED=%" PRIu64, state);
        round(&state);
    }
}
