/* The waits and tests, on one variable or on a set of them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "atomic.h"
#include "watch.h"

#define WATCHES_ON_STACK 16

/* Where all is direct, a wait first looks so often by itself, which takes about a microsecond. */
#define QUICK_LOOKS 500

/* The conditions of one call. */
struct set {
    struct fs_shmem_awaited awaited;
    const char *call;
    const char *variables;
    size_t count, bytes;
    bool is_signed;
    const int *status; /* Unless it is null, a variable is left out where this is not 0. */
    int cmp;
    const char *values;
    size_t value_step; /* It is 0 if all variables are compared with one value. */
    size_t first_unmet;
};

enum patience {
    TEST,
    WAIT
};

/* ---- One condition -------------------------------------------------------------------------- */

static const void *variable_at(const struct set *set, size_t index)
{
    return set->variables + index * set->bytes;
}

static bool is_included(const struct set *set, size_t index)
{
    return set->status == NULL || set->status[index] == 0;
}

static uint64_t load(const struct set *set, size_t index)
{
    return fs_shmem_look(set->call, variable_at(set, index), set->bytes);
}

static uint64_t value_at(const struct set *set, size_t index)
{
    return fs_shmem_load(set->values + index * set->value_step, set->bytes);
}

static bool meets(const struct set *set, size_t index, uint64_t seen)
{
    /* With their signs flipped, signed numbers are in the order of unsigned ones. */
    const uint64_t flip = (uint64_t)set->is_signed << (set->bytes * 8 - 1);
    const uint64_t left = seen ^ flip, right = value_at(set, index) ^ flip;
    switch (set->cmp) {
    case SHMEM_CMP_EQ:
        return left == right;
    case SHMEM_CMP_NE:
        return left != right;
    case SHMEM_CMP_LT:
        return left < right;
    case SHMEM_CMP_LE:
        return left <= right;
    case SHMEM_CMP_GT:
        return left > right;
    default:
        return left >= right;
    }
}

static const char *print_number(const struct set *set, uint64_t bits, char text[24])
{
    const uint64_t sign = UINT64_C(1) << (set->bytes * 8 - 1);
    const bool is_negative = set->is_signed && (bits & sign);
    snprintf(text, 24, "%s%" PRIu64, is_negative ? "-" : "", is_negative ? 2 * sign - bits : bits);
    return text;
}

static void describe(const struct fs_shmem_awaited *awaited, char *text, size_t capacity)
{
    static const char *const relations[] = {
        [SHMEM_CMP_EQ] = "==", [SHMEM_CMP_NE] = "!=", [SHMEM_CMP_LT] = "<",
        [SHMEM_CMP_LE] = "<=", [SHMEM_CMP_GT] = ">",  [SHMEM_CMP_GE] = ">="};
    const struct set *set = (const struct set *)awaited;
    const size_t index = set->first_unmet;
    char seen[24], wanted[24], place[64] = "";
    if (set->count > 1)
        snprintf(place, sizeof place, " (element %zu of %zu)", index, set->count);
    snprintf(text, capacity, "the variable at %p%s, which is %s, to be %s %s",
             variable_at(set, index), place,
             print_number(set, fs_shmem_load(variable_at(set, index), set->bytes), seen),
             relations[set->cmp], print_number(set, value_at(set, index), wanted));
}

static void check(const struct set *set)
{
    if (UNLIKELY(set->cmp < SHMEM_CMP_EQ || set->cmp > SHMEM_CMP_GE))
        fs_shmem_fail(set->call, "%d is not one of the SHMEM_CMP_ constants", set->cmp);
    if (set->count > 0) {
        fs_shmem_area_of(set->call, set->variables, fs_shmem_product(set->count, set->bytes));
        fs_shmem_check_aligned(set->call, set->variables, set->bytes);
    }
}

/* Gives the value that has met the condition. */
static uint64_t wait_for(struct set *set, size_t index)
{
    uint64_t seen;
    int looks = fs_shmem_is_all_direct() ? QUICK_LOOKS : 0;
    while (!meets(set, index, seen = load(set, index))) {
        while (looks > 0 && load(set, index) == seen)
            looks--;
        if (looks-- > 0)
            continue;
        looks = 0;
        farside_watch_t watch = fs_shmem_watch(variable_at(set, index), set->bytes, seen);
        set->first_unmet = index;
        fs_shmem_await(set->call, 1, &watch, &set->awaited);
    }
    return seen;
}

/* ---- Sets ----------------------------------------------------------------------------------- */

static bool all(struct set *set, enum patience patience)
{
    check(set);
    for (size_t i = 0; i < set->count; i++) {
        if (!is_included(set, i) || meets(set, i, load(set, i)))
            continue;
        if (patience == TEST) {
            fs_shmem_pause(set->call, variable_at(set, i), set->bytes);
            return false;
        }
        wait_for(set, i);
    }
    return true;
}

/* Waits until an included variable changes, unless one meets its condition by now. */
static void wait_for_change(struct set *set)
{
    farside_watch_t few[WATCHES_ON_STACK];
    farside_watch_t *watches = set->count <= WATCHES_ON_STACK
                                   ? few
                                   : fs_shmem_allocate(set->call, set->count, sizeof *watches);
    size_t count = 0, i = 0;
    for (; i < set->count; i++) {
        if (!is_included(set, i))
            continue;
        const uint64_t seen = load(set, i);
        if (meets(set, i, seen))
            break;
        watches[count++] = fs_shmem_watch(variable_at(set, i), set->bytes, seen);
    }
    if (i == set->count)
        fs_shmem_await(set->call, count, watches, &set->awaited);
    if (watches != few)
        free(watches);
}

/* Lists up to `most` variables that meet their conditions, from `start` on and round the end. */
static size_t find(struct set *set, enum patience patience, size_t start, size_t most,
                   size_t *indices)
{
    check(set);
    for (;;) {
        size_t found = 0;
        set->first_unmet = SIZE_MAX;
        for (size_t n = 0; n < set->count && found < most; n++) {
            const size_t i = n < set->count - start ? start + n : n - (set->count - start);
            if (is_included(set, i) && meets(set, i, load(set, i)))
                indices[found++] = i;
            else if (is_included(set, i) && i < set->first_unmet)
                set->first_unmet = i;
        }
        if (found > 0 || set->first_unmet == SIZE_MAX)
            return found;
        if (patience == TEST) {
            fs_shmem_pause(set->call, variable_at(set, set->first_unmet), set->bytes);
            return 0;
        }
        wait_for_change(set);
    }
}

/* The search starts at a random place, so that a series of calls gives every variable its turn. */
static size_t any(struct set *set, enum patience patience)
{
    static THREAD_LOCAL uint64_t random;
    random = random * UINT64_C(6364136223846793005) + 1;
    size_t index = SIZE_MAX;
    find(set, patience, set->count > 0 ? (random >> 24) % set->count : 0, 1, &index);
    return index;
}

/* ---- The routines --------------------------------------------------------------------------- */

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

#define SET(T, variables, count, status, cmp, values, step)                                        \
    &(struct set)                                                                                  \
    {                                                                                              \
        {describe}, ROUTINE_NAME, (const char *)(variables), count, sizeof(T), (T)-1 < 1, status,  \
            cmp, (const char *)(values), step, 0                                                   \
    }

#define ONE(T, variable, cmp) SET(T, variable, 1, NULL, cmp, &cmp_value, 0)

/* `V` is the type of what the variables are compared with, and `values` is where that is. */
#define SETS(T, N, verb, form, V, values, step, patience)                                          \
    DEFINE(size_t, N##verb##_any##form,                                                            \
           (T * ivars, size_t nelems, const int *status, int cmp, V cmp_value),                    \
           return any(SET(T, ivars, nelems, status, cmp, values, step), patience))                 \
    DEFINE(size_t, N##verb##_some##form,                                                           \
           (T * ivars, size_t nelems, size_t * indices, const int *status, int cmp, V cmp_value),  \
           return find(SET(T, ivars, nelems, status, cmp, values, step), patience, 0, nelems,      \
                       indices))

#define FORM(T, N, form, V, values, step)                                                          \
    SETS(T, N, _wait_until, form, V, values, step, WAIT)                                           \
    SETS(T, N, _test, form, V, values, step, TEST)                                                 \
    DEFINE(void, N##_wait_until_all##form,                                                         \
           (T * ivars, size_t nelems, const int *status, int cmp, V cmp_value),                    \
           all(SET(T, ivars, nelems, status, cmp, values, step), WAIT))                            \
    DEFINE(int, N##_test_all##form,                                                                \
           (T * ivars, size_t nelems, const int *status, int cmp, V cmp_value),                    \
           return all(SET(T, ivars, nelems, status, cmp, values, step), TEST))

#define WAIT_UNTIL(T, name)                                                                        \
    DEFINE(void, name, (T * ivar, int cmp, T cmp_value), all(ONE(T, ivar, cmp), WAIT))

#define WAITS(unused, T, N)                                                                        \
    WAIT_UNTIL(T, N##_wait_until)                                                                  \
    DEFINE(int, N##_test, (T * ivar, int cmp, T cmp_value), return all(ONE(T, ivar, cmp), TEST))   \
    FORM(T, N, , T, &cmp_value, 0)                                                                 \
    FORM(T, N, _vector, const T *, cmp_value, sizeof(T))

#define OLD_WAIT(unused, T, N)                                                                     \
    DEFINE(void, N##_wait, (T * ivar, T cmp_value), all(ONE(T, ivar, SHMEM_CMP_NE), WAIT))

/* NOLINTEND(bugprone-macro-parentheses) */

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_WAIT, ALL, WAITS, )
FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_WAIT, OLD, OLD_WAIT, )
OLD_WAIT(, long, )
WAIT_UNTIL(long, _wait_until)

ROUTINE(uint64_t, shmem_signal_wait_until, (uint64_t * sig_addr, int cmp, uint64_t cmp_value))
{
    struct set *set = ONE(uint64_t, sig_addr, cmp);
    check(set);
    return wait_for(set, 0);
}

/* Programs poll with it, so the same value twice running makes it pause. */
ROUTINE(uint64_t, shmem_signal_fetch, (const uint64_t *sig_addr))
{
    static THREAD_LOCAL uint64_t last;
    fs_shmem_area_of(ROUTINE_NAME, sig_addr, sizeof *sig_addr);
    fs_shmem_check_aligned(ROUTINE_NAME, sig_addr, sizeof *sig_addr);
    if (fs_shmem_load(sig_addr, sizeof *sig_addr) == last)
        fs_shmem_pause(ROUTINE_NAME, sig_addr, sizeof *sig_addr);
    return last = fs_shmem_look(ROUTINE_NAME, sig_addr, sizeof *sig_addr);
}
