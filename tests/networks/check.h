/* Checks for the programs that run on software adapters. One that fails ends its rank. */
#ifndef TESTS_NETWORKS_CHECK_H
#define TESTS_NETWORKS_CHECK_H

#include <farside.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == FARSIDE_OK)

static inline void check(bool holds, const char *text, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: %s failed. %s\n", file, line, text, farside_last_error());
    exit(EXIT_FAILURE);
}

#endif
