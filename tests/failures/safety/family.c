#include "family.h"

#define MOST_TRIALS 8192
#define NAME_BYTES 128
#define HANG_SECONDS 30
#define SCRAMBLE 1000003 /* A prime stride through the combinations, which varies every axis. */
#define AXIS_SETS (1U << MOST_AXES) /* A set of axes has one bit for each. */

static struct trial trials[MOST_TRIALS + 1];
static size_t trial_count;

/* A combination is a number, whose digits are the choices along the axes. */
static struct {
    const struct family *family;
    size_t combination;
    char name[NAME_BYTES];
} variants[MOST_TRIALS];

bool are_near(int one, int other)
{
    return one * hosts / ranks == other * hosts / ranks;
}

static int count_axes(const struct family *family)
{
    int count = 0;
    while (count < MOST_AXES && family->axes[count].names != NULL)
        count++;
    return count;
}

static size_t count_values(const struct axis *axis)
{
    size_t count = 1;
    while (axis->names[count] != NULL)
        count++;
    return count;
}

static size_t count_combinations(const struct family *family)
{
    size_t count = 1;
    for (int i = 0; i < count_axes(family); i++)
        count *= count_values(&family->axes[i]);
    return count;
}

static void choose(const struct family *family, size_t combination)
{
    for (int i = 0; i < count_axes(family); i++) {
        const struct axis *axis = &family->axes[i];
        *axis->choice = (unsigned)(combination % count_values(axis));
        combination /= count_values(axis);
    }
}

static void run_variant(void)
{
    const struct family *family = variants[running_trial->variant].family;
    choose(family, variants[running_trial->variant].combination);
    family->run();
}

/* Appends a slash and a name for each choice. */
static void append_choices(const struct family *family, size_t combination, char name[NAME_BYTES])
{
    choose(family, combination);
    for (int i = 0; i < count_axes(family); i++) {
        const struct axis *axis = &family->axes[i];
        snprintf(name + strlen(name), NAME_BYTES - strlen(name), "/%s", axis->names[*axis->choice]);
    }
}

static size_t combination_named(const struct family *family, const char *choices)
{
    for (size_t combination = 0; combination < count_combinations(family); combination++) {
        char name[NAME_BYTES] = "";
        append_choices(family, combination, name);
        if (strcmp(name + 1, choices) == 0)
            return combination;
    }
    fail_at(__FILE__, __LINE__, "%s has no case %s", family->name, choices);
}

static void add_trial(const struct family *family, size_t combination)
{
    CHECK(trial_count < MOST_TRIALS);
    const size_t index = trial_count++;
    char *name = variants[index].name;
    snprintf(name, NAME_BYTES, "%s", family->name);
    append_choices(family, combination, name);
    variants[index].family = family;
    variants[index].combination = combination;
    trials[index] =
        (struct trial){name, run_variant, family->ranks, HANG_SECONDS, .variant = index};
}

/* The current choices as a combination, with 0 for the axes outside `set`. */
static size_t project(const struct family *family, unsigned set)
{
    size_t combination = 0;
    for (int i = count_axes(family) - 1; i >= 0; i--) {
        const struct axis *axis = &family->axes[i];
        combination = combination * count_values(axis) + (set >> i & 1 ? *axis->choice : 0);
    }
    return combination;
}

struct coverage {
    const struct family *family;
    int strength;
    bool (*seen)[AXIS_SETS]; /* By projection and set. */
};

/* What a combination would add to the coverage, or -1 if it does not fit. `keep` adds that. */
static int gain_of(const struct coverage *coverage, size_t combination, bool keep)
{
    const struct family *family = coverage->family;
    choose(family, combination);
    if (family->fits != NULL && !family->fits())
        return -1;

    int gain = 0;
    for (unsigned set = 0; set < 1U << count_axes(family); set++) {
        if (__builtin_popcount(set) != coverage->strength)
            continue;
        bool *seen = &coverage->seen[project(family, set)][set];
        gain += !*seen;
        *seen |= keep;
    }
    return gain;
}

static void take_if_it_gains(const struct coverage *coverage, size_t combination, int wanted)
{
    if (gain_of(coverage, combination, false) >= wanted) {
        gain_of(coverage, combination, true);
        add_trial(coverage->family, combination);
    }
}

/* After the known cases, it takes those that add the most first, and so needs few. */
static void cover(const struct family *family, int strength)
{
    const int axes = count_axes(family);
    const size_t combinations = count_combinations(family);
    const struct coverage coverage = {family, strength < axes ? strength : axes,
                                      calloc(combinations, sizeof *coverage.seen)};
    CHECK(coverage.seen != NULL);
    ranks = family->ranks;
    for (size_t i = 0; i < MOST_KNOWN && family->known[i] != NULL; i++)
        take_if_it_gains(&coverage, combination_named(family, family->known[i]), 0);
    for (int wanted = AXIS_SETS / 2; strength > 0 && wanted > 0; wanted--) {
        for (size_t step = 1; step <= combinations; step++)
            take_if_it_gains(&coverage, step * SCRAMBLE % combinations, wanted);
    }
    free(coverage.seen);
}

const struct trial *pick_trials(const struct family *const *groups, int strength)
{
    for (; *groups != NULL; groups++) {
        for (const struct family *family = *groups; family->name != NULL; family++)
            cover(family, strength);
    }
    return trials;
}
