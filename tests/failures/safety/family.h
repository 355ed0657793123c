/*
 * A family is one function, run for many choices along a few axes. Each combination is a case and
 * a job of its own, named as in "family/allocated/put/long".
 *
 * There are too many to run them all, so a run covers a family to some strength. At strength 1,
 * each value of each axis is in some case. At strength 2, so is each pair of values, and so on.
 * The cases that have shown a fault run at any strength, and at strength 0 they alone do.
 */
#ifndef TESTS_SAFETY_FAMILY_H
#define TESTS_SAFETY_FAMILY_H

#include "../job.h"

#define MOST_AXES 5
#define MOST_KNOWN 9

struct axis {
    unsigned *choice;         /* Set before the family's functions run. */
    const char *const *names; /* One for each value, and then null. */
};

struct family {
    const char *name;
    void (*run)(void); /* On every rank. */
    int ranks;
    bool (*fits)(void); /* Whether the choices make sense on these hosts. Null means always. */
    struct axis axes[MOST_AXES];
    const char *known[MOST_KNOWN]; /* The cases that have shown a fault, as in "allocated/put". */
};

#define FAMILY(function) .name = #function, .run = function

/* Each list of families, and the result, ends with an entry that has no name. */
const struct trial *pick_trials(const struct family *const *groups, int strength);

/* Whether two ranks are on one host. */
bool are_near(int one, int other);

#endif
