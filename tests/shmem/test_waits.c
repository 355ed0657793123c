/* Every wait and test, against C's own comparisons. */
#include <unistd.h>

#include "harness.h"

#define MOST 40

static const int comparisons[] = {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_LT,
                                  SHMEM_CMP_LE, SHMEM_CMP_GT, SHMEM_CMP_GE};

/* A set of variables, of which the reference says which are included and meet their conditions. */
struct problem {
    size_t count, included, met;
    int cmp, status[MOST];
    bool has_status, meets[MOST];
    int values[MOST], limits[MOST]; /* Small and of either sign, so they fit any type. */
    size_t indices[MOST];
};

static struct problem roll_problem(bool is_vector)
{
    struct problem problem = {.count = roll(4) > 0 ? roll(4) : roll(MOST + 1),
                              .cmp = comparisons[roll(COUNT_OF(comparisons))],
                              .has_status = roll(2)};
    for (size_t i = 0; i < MOST; i++) {
        problem.status[i] = problem.has_status ? (int)roll(3) / 2 * 5 : 0;
        problem.values[i] = (int)roll(3) - 1;
        problem.limits[i] = is_vector || i == 0 ? (int)roll(3) - 1 : problem.limits[0];
    }
    return problem;
}

/* `order` is negative, 0 or positive, as the variable is below its limit, at it or above it. */
static void judge(struct problem *problem, size_t index, int order)
{
    const bool results[] = {[SHMEM_CMP_EQ] = order == 0,
                            [SHMEM_CMP_NE] = order != 0,
                            [SHMEM_CMP_LT] =
                                order<0, [SHMEM_CMP_LE] = order <= 0, [SHMEM_CMP_GT] = order> 0,
                            [SHMEM_CMP_GE] = order >= 0};
    problem->meets[index] = problem->status[index] == 0 && results[problem->cmp];
    problem->included += problem->status[index] == 0;
    problem->met += problem->meets[index];
}

static void check_any(const struct problem *problem, size_t index)
{
    CHECK(problem->met == 0 ? index == SIZE_MAX : index < problem->count && problem->meets[index]);
}

static void check_some(const struct problem *problem, size_t count)
{
    bool is_listed[MOST] = {false};
    CHECK(count == problem->met);
    for (size_t i = 0; i < count; i++)
        is_listed[problem->indices[i]] = true;
    CHECK(memcmp(is_listed, problem->meets, sizeof is_listed) == 0);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

/* A wait is tried only where it has to return. */
#define TRY_SET(N, form, limit)                                                                    \
    CHECK(shmem##N##_test_all##form(row, p.count, status, p.cmp, limit) == (p.met == p.included)); \
    check_any(&p, shmem##N##_test_any##form(row, p.count, status, p.cmp, limit));                  \
    check_some(&p, shmem##N##_test_some##form(row, p.count, p.indices, status, p.cmp, limit));     \
    if (p.met == p.included)                                                                       \
        shmem##N##_wait_until_all##form(row, p.count, status, p.cmp, limit);                       \
    if (p.met == 0 && p.included > 0)                                                              \
        return;                                                                                    \
    check_any(&p, shmem##N##_wait_until_any##form(row, p.count, status, p.cmp, limit));            \
    check_some(&p, shmem##N##_wait_until_some##form(row, p.count, p.indices, status, p.cmp, limit));

#define TRY_TYPE(unused, T, N)                                                                     \
    static void compare##N(void *memory, bool is_vector)                                           \
    {                                                                                              \
        struct problem p = roll_problem(is_vector);                                                \
        const int *status = p.has_status ? p.status : NULL;                                        \
        T *row = memory, limits[MOST] = {0};                                                       \
        for (size_t i = 0; i < p.count; i++) {                                                     \
            row[i] = (T)p.values[i];                                                               \
            limits[i] = (T)p.limits[i];                                                            \
            judge(&p, i, (row[i] > limits[i]) - (row[i] < limits[i]));                             \
        }                                                                                          \
        CHECK(p.count == 0 || p.status[0] || shmem##N##_test(row, p.cmp, *limits) == p.meets[0]);  \
        if (is_vector) {                                                                           \
            TRY_SET(N, _vector, limits)                                                            \
        } else {                                                                                   \
            TRY_SET(N, , *limits)                                                                  \
        }                                                                                          \
    }                                                                                              \
    static void pass_on##N(void *memory, size_t index)                                             \
    {                                                                                              \
        T *row = memory;                                                                           \
        if (job.pe != 0 && index % 2 == 0)                                                         \
            shmem##N##_wait_until(&row[index], SHMEM_CMP_EQ, (T)-5);                               \
        else if (job.pe != 0)                                                                      \
            CHECK(shmem##N##_wait_until_any(row, MOST, NULL, SHMEM_CMP_EQ, (T)-5) == index);       \
        CHECK(row[index] == (T)(job.pe != 0 ? -5 : 0));                                            \
        shmem##N##_p(&row[index], (T)-5, job.next);                                                \
        while (job.pe == 0 && !shmem##N##_test(&row[index], SHMEM_CMP_NE, 0))                      \
            continue;                                                                              \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_WAIT, ALL, TRY_TYPE, )

#define ROW(unused, T, N) {#T, compare##N, pass_on##N},

static const struct {
    const char *name;
    void (*compare)(void *memory, bool is_vector);
    void (*pass_on)(void *memory, size_t index);
} types[] = {FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_WAIT, ALL, ROW, )};

CASE(waits_and_tests_compare_as_their_types_do)
{
    for (size_t i = 0; i < 60 * COUNT_OF(types); i++) {
        job.routine = types[i / 60].name;
        types[i / 60].compare(memory, i % 2);
    }
}

/* The first PE is late, so the others are asleep by then. No PE makes a quiet. */
CASE(a_token_goes_round_the_ring_by_plain_puts)
{
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        job.routine = types[i / 2].name;
        reset(memory, KIB);
        if (job.pe == 0)
            usleep(1000);
        types[i / 2].pass_on(memory, roll(MOST / 2) * 2 + i % 2);
    }
}

CASE(a_series_of_calls_gives_every_variable_its_turn)
{
    int *rows = memory;
    bool was_given[2][8] = {{false}};
    for (size_t i = 0; i < 2000; i++)
        was_given[i % 2][shmem_int_test_any(&rows[i % 2 * 8], 8, NULL, SHMEM_CMP_EQ, 0)] = true;
    CHECK(memchr(was_given, false, sizeof was_given) == NULL);
}

CASE(the_deprecated_waits_end_at_a_change)
{
    struct {
        long wide;
        short narrow[2];
    } *flags = memory;
    shmem_short_p(&flags->narrow[1], -1, job.next);
    shmem_long_p(&flags->wide, 3, job.next);
    shmem_short_wait(&flags->narrow[1], 0);
    shmem_wait(&flags->wide, 0);
    CHECK(flags->narrow[1] == -1 && flags->wide == 3);
}
