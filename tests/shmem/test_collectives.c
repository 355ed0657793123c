/* Teams, and every collective on random teams and active sets. */
#include "harness.h"

#define HALF (MEMORY_BYTES / 2)

static long work[SHMEM_SYNC_SIZE];

/* A team and the active set of the same PEs. */
struct group {
    int start, log_stride, size;
    int own; /* The caller's number in it, or -1. */
    shmem_team_t team;
};

#define ACTIVE_SET(group) (group)->start, (group)->log_stride, (group)->size

static struct group roll_group(void)
{
    struct group group = {.size = job.pes};
    if (roll(3) > 0) {
        group.start = (int)roll((size_t)job.pes);
        group.log_stride = (int)roll(2);
        group.size = 1 + (int)roll((size_t)((job.pes - 1 - group.start) >> group.log_stride) + 1);
    }
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, group.start, 1 << group.log_stride, group.size,
                                   NULL, 0, &group.team) == 0);
    group.own = shmem_team_my_pe(group.team);
    return group;
}

static size_t roll_count(void)
{
    return roll(roll(8) == 0 ? 2000 : 10);
}

/* ---- Moving data ---------------------------------------------------------------------------- */

struct mover {
    const char *name;
    size_t size;
    bool is_old; /* It takes an active set. */
    routine *broadcast, *collect, *fcollect, *alltoall, *alltoalls;
};

#define MOVER(N, form, size, is_old)                                                               \
    {#N #form,                                                                                     \
     size,                                                                                         \
     is_old,                                                                                       \
     (routine *)shmem##N##_broadcast##form,                                                        \
     (routine *)shmem##N##_collect##form,                                                          \
     (routine *)shmem##N##_fcollect##form,                                                         \
     (routine *)shmem##N##_alltoall##form,                                                         \
     (routine *)shmem##N##_alltoalls##form},
#define TYPED_MOVER(unused, T, N) MOVER(N, , sizeof(T), false)

static const struct mover movers[] = {
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, TYPED_MOVER, ) MOVER(, mem, 1, false)
        MOVER(, 32, 4, true) MOVER(, 64, 8, true) MOVER(, 32, 4, true) MOVER(, 64, 8, true)};

#define MOVE(which, parameters, ...)                                                               \
    memset(dest, 0, room);                                                                         \
    if (mover->is_old)                                                                             \
        ((void (*)(void *, const void *, FARSIDE_SHMEM_LIST parameters, int, int, int,             \
                   long *))mover->which)(dest, source, __VA_ARGS__, ACTIVE_SET(group), work);      \
    else                                                                                           \
        CHECK(((int (*)(shmem_team_t, void *, const void *, FARSIDE_SHMEM_LIST parameters))        \
                   mover->which)(group->team, dest, source, __VA_ARGS__) == 0)

/* Whether `bytes` bytes are those at `offset` of the source of a PE of the group. */
static bool is_from(const char *data, int pe, size_t offset, size_t bytes)
{
    char *theirs = malloc(offset + bytes + 1);
    fill(theirs, offset + bytes, (uint64_t)pe);
    const bool is_same = memcmp(data, theirs + offset, bytes) == 0;
    free(theirs);
    return is_same;
}

static void move(char *dest, const struct mover *mover, const struct group *group, size_t count,
                 int root)
{
    const size_t size = mover->size, bytes = count * size, pes = (size_t)group->size;
    const size_t room = 3 * (bytes + pes * size) * pes + 8, own = (size_t)group->own;
    char *source = dest + HALF;
    fill(source, room, own);

    MOVE(broadcast, (size_t, int), count, root);
    CHECK(mover->is_old && group->own == root ? is_zero(dest, bytes)
                                              : is_from(dest, root, 0, bytes));
    CHECK(is_zero(dest + bytes, 8));

    MOVE(fcollect, (size_t), count);
    for (size_t pe = 0; pe < pes; pe++)
        CHECK(is_from(dest + pe * bytes, (int)pe, 0, bytes));

    MOVE(collect, (size_t), count + own);
    size_t end = 0;
    for (size_t pe = 0; pe < pes; end += bytes + pe++ * size)
        CHECK(is_from(dest + end, (int)pe, 0, bytes + pe * size));
    CHECK(is_zero(dest + end, 8));

    MOVE(alltoall, (size_t), count);
    for (size_t pe = 0; pe < pes; pe++)
        CHECK(is_from(dest + pe * bytes, (int)pe, own * bytes, bytes));

    count %= 10;
    MOVE(alltoalls, (ptrdiff_t, ptrdiff_t, size_t), 2, 3, count);
    for (size_t i = 0; i < pes * count; i++) {
        CHECK(is_from(dest + 2 * i * size, (int)(i / count), 3 * (own * count + i % count) * size,
                      size));
        CHECK(is_zero(dest + (2 * i + 1) * size, size));
    }
}

CASE(collectives_move_every_part_to_its_place)
{
    for (size_t i = 0; i < COUNT_OF(movers); i++) {
        const struct group group = roll_group();
        const size_t count = roll_count();
        const int root = (int)roll((size_t)group.size);
        job.routine = movers[i].name;
        if (group.own >= 0)
            move(memory, &movers[i], &group, count, root);
        shmem_team_destroy(group.team);
    }
}

/* ---- Reductions ----------------------------------------------------------------------------- */

enum op {
    SUM,
    PROD,
    MIN,
    MAX,
    AND,
    OR,
    XOR
};

enum kind {
    REDUCE,
    TO_ALL,
    INSCAN,
    EXSCAN
};

struct reducer {
    const char *name;
    enum kind kind;
    enum op op;
    routine *call;
    size_t size;
    void (*store)(void *element, long value);
    bool (*holds)(const void *element, long value);
    bool is_signed;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define ACCESSORS(unused, T, N)                                                                    \
    static void store##N(void *element, long value)                                                \
    {                                                                                              \
        *(T *)element = (T)value;                                                                  \
    }                                                                                              \
    static bool holds##N(const void *element, long value)                                          \
    {                                                                                              \
        return *(const T *)element == (T)value;                                                    \
    }

#define REDUCER(kind, op, T, N, name)                                                              \
    {"shmem" #N #name, kind,     op,       (routine *)shmem##N##name,                              \
     sizeof(T),        store##N, holds##N, (long double)(T)-1 < 0},
/* NOLINTEND(bugprone-macro-parentheses) */

#define ONE_REDUCE(op, T, N, name) REDUCER(REDUCE, op, T, N, name##_reduce)
#define ONE_TO_ALL(op, T, N, name) REDUCER(TO_ALL, op, T, N, name##_to_all)
#define SUMS(ONE, T, N) ONE(SUM, T, N, _sum) ONE(PROD, T, N, _prod)
#define EXTREMES(ONE, T, N) ONE(MIN, T, N, _min) ONE(MAX, T, N, _max)
#define BITWISE(ONE, T, N) ONE(AND, T, N, _and) ONE(OR, T, N, _or) ONE(XOR, T, N, _xor)
#define SCANS(unused, T, N)                                                                        \
    REDUCER(INSCAN, SUM, T, N, _sum_inscan) REDUCER(EXSCAN, SUM, T, N, _sum_exscan)

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, ALL, ACCESSORS, )

/* clang-format off */
static const struct reducer reducers[] = {
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, ALL, SUMS, ONE_REDUCE)
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, EXTREMES, ONE_REDUCE)
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_BITS, ALL, BITWISE, ONE_REDUCE)
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, ALL, SCANS, )
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_SUM, OLD, SUMS, ONE_TO_ALL)
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, OLD, EXTREMES, ONE_TO_ALL)
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_WAIT, OLD, BITWISE, ONE_TO_ALL)
};
/* clang-format on */

static long value_of(int pe, size_t index)
{
    return (long)((index * 5 + (size_t)pe * 3) % 7) - 3;
}

/* The results are small, so every type has them exactly, or wrapped as a conversion does. */
static long expect(const struct reducer *reducer, int pes, size_t index)
{
    long result = pes > 0 ? value_of(0, index) : 0;
    for (int pe = 1; pe < pes; pe++) {
        const long value = value_of(pe, index);
        const bool is_less =
            reducer->is_signed ? value < result : (unsigned long)value < (unsigned long)result;
        const long results[] = {[SUM] = result + value,
                                [PROD] = result * value,
                                [MIN] = is_less ? value : result,
                                [MAX] = is_less ? result : value,
                                [AND] = result & value,
                                [OR] = result | value,
                                [XOR] = result ^ value};
        result = results[reducer->op];
    }
    return result;
}

static void reduce(char *dest, char *source, const struct reducer *reducer,
                   const struct group *group, size_t count)
{
    const size_t size = reducer->size;
    for (size_t i = 0; i <= count; i++) {
        reducer->store(dest + i * size, 99);
        if (i < count)
            reducer->store(source + i * size, value_of(group->own, i));
    }
    if (reducer->kind == TO_ALL)
        ((void (*)(void *, const void *, int, int, int, int, void *, long *))reducer->call)(
            dest, source, (int)count, ACTIVE_SET(group), job.other, work);
    else
        CHECK(((int (*)(shmem_team_t, void *, const void *, size_t))reducer->call)(
                  group->team, dest, source, count) == 0);

    const int pes = reducer->kind < INSCAN ? group->size : group->own + (reducer->kind == INSCAN);
    for (size_t i = 0; i <= count; i++)
        CHECK(reducer->holds(dest + i * size, i < count ? expect(reducer, pes, i) : 99));
}

CASE(reductions_and_scans_apply_every_op_to_every_type)
{
    struct group group = {0};
    for (size_t i = 0; i < COUNT_OF(reducers); i++) {
        if (i % 8 == 0) {
            shmem_team_destroy(group.team);
            group = roll_group();
        }
        const size_t count = roll_count(), source = roll(2) * HALF;
        job.routine = reducers[i].name;
        if (group.own >= 0)
            reduce(memory, (char *)memory + source, &reducers[i], &group, count);
    }
    shmem_team_destroy(group.team);
}

CASE(a_barrier_of_some_pes_completes_their_puts)
{
    long *word = memory;
    for (long round = 1; round <= 30; round++) {
        const struct group group = roll_group();
        if (group.own >= 0) {
            shmem_long_p(word, round,
                         group.start + ((group.own + 1) % group.size << group.log_stride));
            shmem_barrier(ACTIVE_SET(&group), work);
            CHECK(*word == round);
            shmem_sync(ACTIVE_SET(&group), work);
            CHECK(shmem_sync(group.team) == 0 && work[0] == SHMEM_SYNC_VALUE);
        }
        shmem_team_destroy(group.team);
    }
}

/* ---- Teams ---------------------------------------------------------------------------------- */

static void check_members(shmem_team_t team, shmem_team_t parent, int start, int stride, int size)
{
    int own = -1;
    for (int pe = -1; pe <= size; pe++) {
        const int expected = pe >= 0 && pe < size ? start + pe * stride : -1;
        own = expected == shmem_team_my_pe(parent) ? pe : own;
        if (team != SHMEM_TEAM_INVALID) {
            CHECK(shmem_team_translate_pe(team, pe, parent) == expected);
            CHECK(expected < 0 || shmem_team_translate_pe(parent, expected, team) == pe);
        }
    }
    CHECK(shmem_team_my_pe(team) == own && shmem_team_n_pes(team) == (own >= 0 ? size : -1));
}

CASE(every_triplet_gives_its_team_or_is_refused)
{
    shmem_team_t parent = reversed_team(), team, column;
    for (int i = 0; i < 100; i++) {
        const int start = (int)roll((size_t)job.pes + 2) - 1, stride = (int)roll(5) - 2;
        const int size = (int)roll((size_t)job.pes + 1), last = start + (size - 1) * stride;
        const bool is_valid = size > 0 && (stride != 0 || size == 1) && start >= 0 &&
                              start < job.pes && last >= 0 && last < job.pes;
        shmem_team_config_t config = {i};
        CHECK((shmem_team_split_strided(parent, start, stride, size, &config,
                                        SHMEM_TEAM_NUM_CONTEXTS, &team) == 0) == is_valid);
        check_members(team, parent, start, stride, is_valid ? size : 0);
        config.num_contexts = -1;
        CHECK(shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &config) != 0
                  ? team == SHMEM_TEAM_INVALID
                  : config.num_contexts == i);
        shmem_team_destroy(team);
    }

    const int own = shmem_team_my_pe(parent);
    for (int width = 1; width <= job.pes + 1; width++) {
        const int first = own - own % width, left = job.pes - first;
        CHECK(shmem_team_split_2d(parent, width, NULL, 0, &team, NULL, 0, &column) == 0);
        check_members(team, parent, first, 1, left < width ? left : width);
        check_members(column, parent, own % width, width, (job.pes - 1 - own % width) / width + 1);
        shmem_team_destroy(team);
        shmem_team_destroy(column);
    }
    CHECK(shmem_team_ptr(parent, memory, own) == memory);
    shmem_team_destroy(parent);
}

/* There are more than Farside has of its own. */
CASE(a_pe_may_have_hundreds_of_contexts)
{
    shmem_ctx_t contexts[300];
    shmem_team_t team = SHMEM_TEAM_INVALID;
    for (size_t i = 0; i < COUNT_OF(contexts); i++)
        CHECK(shmem_ctx_create(0, &contexts[i]) == 0);
    CHECK(shmem_ctx_get_team(contexts[0], &team) == 0 && team == SHMEM_TEAM_WORLD);
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        if (i % 50 == 49)
            shmem_ctx_long_atomic_inc(contexts[i], memory, job.next);
        shmem_ctx_destroy(contexts[i]);
    }
    shmem_sync_all();
    CHECK(*(long *)memory == 6);
}
