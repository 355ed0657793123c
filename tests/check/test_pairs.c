/*
 * Generates pairs of operations on one target, with one of the ways to order them in between. A
 * model of their bytes says whether they conflict. A job has many pairs that are right, and ends
 * with one that conflicts and lacks a synchronisation. That one must be its only report.
 *
 * CHECK_JOBS=N runs N jobs.
 */
#include "checked.h"
#include "dice.h"

#define WORDS 1024
#define MOST_BLOCKS 12
#define MOST_LENGTH 40
#define RIGHT_PAIRS 24
#define HANDLER 1

enum kind {
    PUT,
    GET,
    ADD_INTEGERS,
    ADD_REALS,
    KINDS
};

/* All but the last three are in a lock_all, and follow a flush. */
enum link {
    BARRIER,
    ALLREDUCE,
    STARTED_BARRIER,
    MESSAGE,
    SIGNAL,
    ATOMIC_FLAG,
    POLLED_FLAG,
    OWN_MEANS,
    FENCE,
    POST_START,
    LOCK,
    LINKS
};

enum flaw {
    NO_FLAW,
    NO_SYNCHRONISATION,
    NO_COMPLETION
};

struct access {
    enum kind kind;
    int origin;
    size_t first, blocks, length, stride; /* In words. */
};

struct pair {
    struct access first, second;
    int target;
    enum link link;
    enum flaw flaw;
    bool is_created;
};

static farside_win_t *win, *flags;
static uint64_t number; /* Of the pair in its job, from 1. */
static _Atomic uint64_t last_message, *own_flag;

/* ---- The model ------------------------------------------------------------------------------ */

static bool touches(const struct access *access, size_t word)
{
    const size_t offset = word - access->first;
    return word >= access->first && offset / access->stride < access->blocks &&
           offset % access->stride < access->length;
}

static bool conflicts(const struct pair *pair)
{
    if (pair->first.kind == pair->second.kind && pair->first.kind != PUT)
        return false;
    for (size_t word = 0; word < WORDS; word++) {
        if (touches(&pair->first, word) && touches(&pair->second, word))
            return true;
    }
    return false;
}

static struct access pick_access(struct dice *dice)
{
    struct access access = {(enum kind)below(dice, KINDS), between(dice, 0, ranks - 1),
                            below(dice, MOST_LENGTH), size_up_to(dice, MOST_BLOCKS),
                            .length = size_up_to(dice, MOST_LENGTH)};
    access.stride = access.length + below(dice, MOST_LENGTH);
    return access;
}

/* Farside keeps some operations ahead of flags and messages, so only collectives go unflushed. */
static struct pair pick_pair(struct dice *dice, enum link link, bool races)
{
    for (;;) {
        struct pair pair = {pick_access(dice),           pick_access(dice),
                            between(dice, 0, ranks - 1), link,
                            (enum flaw)below(dice, 3),   one_in(dice, 2)};
        const bool is_one_origin = pair.first.origin == pair.second.origin;
        if ((pair.flaw == NO_COMPLETION && link > STARTED_BARRIER) ||
            (pair.flaw == NO_SYNCHRONISATION && is_one_origin && link < FENCE))
            continue;
        if (races == (pair.flaw != NO_FLAW && conflicts(&pair)))
            return pair;
    }
}

/* ---- Running a pair ------------------------------------------------------------------------- */

static void issue(const struct pair *pair, const struct access *access)
{
    static uint64_t buffers[2][MOST_BLOCKS * MOST_LENGTH];
    if (access->origin != rank)
        return;
    void *buffer = buffers[access == &pair->second];
    const farside_type_t *element = access->kind == ADD_REALS ? FARSIDE_DOUBLE : FARSIDE_INT64;
    farside_type_t *vector;
    OK(farside_type_vector(access->blocks, access->length, (int64_t)access->stride, element,
                           &vector));
    OK(farside_type_commit(vector));

    const uint64_t disp = access->first * sizeof(uint64_t);
    const farside_layout_t there = farside_layout(1, vector);
    const farside_layout_t here = farside_layout(access->blocks * access->length, element);
    if (access->kind == PUT)
        OK(farside_put_typed(win, pair->target, disp, there, buffer, here, NULL));
    else if (access->kind == GET)
        OK(farside_get_typed(win, pair->target, disp, there, buffer, here, NULL));
    else
        OK(farside_accumulate_typed(win, pair->target, disp, there, buffer, here, FARSIDE_OP_SUM,
                                    NULL));
    OK(farside_type_free(vector));
}

static void on_message(void *unused, const farside_message_t *message)
{
    (void)unused;
    uint64_t value;
    memcpy(&value, message->header, sizeof value);
    last_message = value;
}

static void tell(enum link link, int to)
{
    if (link == MESSAGE)
        OK(farside_am_send(NULL, to, HANDLER, &number, sizeof number, NULL, 0));
    else if (link == SIGNAL || link == POLLED_FLAG)
        OK(farside_put_signal(flags, to, 0, NULL, 0,
                              farside_signal(0, FARSIDE_OP_REPLACE, number)));
    else if (link == ATOMIC_FLAG)
        OK(farside_accumulate(flags, 0, 8, &number, 1, FARSIDE_UINT64, FARSIDE_OP_REPLACE));
    else
        OK(farside_check_release(to, number));
    OK(farside_win_flush_all(flags));
    OK(farside_progress());
}

static void hear(enum link link)
{
    farside_watch_t watch = farside_watch(0, FARSIDE_COMPARE_GE, number);
    while (link == MESSAGE && last_message != number)
        OK(farside_progress());
    if (link == SIGNAL)
        OK(farside_signal_wait(flags, 1, &watch, 1, FARSIDE_FOREVER));
    for (uint64_t seen = 0; link == ATOMIC_FLAG && seen != number;) {
        OK(farside_fetch_and_op(flags, 0, 8, NULL, FARSIDE_UINT64, FARSIDE_OP_NO_OP, &seen));
        OK(farside_win_flush_local(flags, 0));
    }
    for (bool is_set = false; link == POLLED_FLAG && !is_set;) {
        is_set = *own_flag >= number;
        OK(farside_win_sync(flags));
    }
    if (link == OWN_MEANS)
        OK(farside_check_acquire(rank, number));
}

static void synchronise(enum link link, int from, int to)
{
    farside_team_t *world = farside_team_world();
    farside_request_t *request;
    int sum = 1;
    if (link == BARRIER) {
        OK(farside_team_barrier(world));
    } else if (link == ALLREDUCE) {
        OK(farside_team_allreduce(world, &sum, 1, FARSIDE_INT32, FARSIDE_OP_SUM, &sum));
    } else if (link == STARTED_BARRIER) {
        OK(farside_team_barrier_start(world, &request));
        OK(farside_request_wait(&request));
    } else {
        if (rank == from)
            tell(link, to);
        if (link == OWN_MEANS)
            meet();
        if (rank == to)
            hear(link);
    }
}

static void run_in_lock_all(const struct pair *pair)
{
    OK(farside_win_lock_all(win, 0));
    issue(pair, &pair->first);
    if (pair->flaw != NO_COMPLETION)
        OK(farside_win_flush(win, pair->target));
    else if (pair->first.kind != GET)
        OK(farside_win_flush_local(win, pair->target));

    if (pair->flaw != NO_SYNCHRONISATION)
        synchronise(pair->link, pair->first.origin, pair->second.origin);
    else
        meet(); /* The second comes later in time, which is no order. */
    issue(pair, &pair->second);
    OK(farside_win_unlock_all(win));
}

static void run_in_fences(const struct pair *pair)
{
    OK(farside_win_fence(win, 0));
    issue(pair, &pair->first);
    if (pair->flaw == NO_FLAW)
        OK(farside_win_fence(win, 0));
    issue(pair, &pair->second);
    OK(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
}

/* One epoch, in which the accesses from `first` to `last` are made. */
static void run_epoch(const struct pair *pair, const struct access *first,
                      const struct access *last)
{
    const int origins[] = {first->origin, last->origin};
    const bool is_origin = rank == origins[0] || rank == origins[1];
    const bool exposes = pair->link == POST_START && rank == pair->target;
    if (exposes)
        OK(farside_win_post(win, origins[0] == origins[1] ? 1 : 2, origins, 0));
    if (is_origin && pair->link == POST_START)
        OK(farside_win_start(win, 1, &pair->target, 0));
    else if (is_origin)
        OK(farside_win_lock(win, pair->target,
                            first == last ? FARSIDE_LOCK_EXCLUSIVE : FARSIDE_LOCK_SHARED, 0));

    issue(pair, first);
    if (last != first)
        issue(pair, last);
    if (is_origin)
        OK(pair->link == POST_START ? farside_win_complete(win)
                                    : farside_win_unlock(win, pair->target));
    if (exposes)
        OK(farside_win_wait(win));
}

static void run(const struct pair *pair, const char *name)
{
    static uint64_t memory[WORDS];
    const farside_win_options_t options = {.size = sizeof options, .name = name};
    void *base;
    number++;
    OK(pair->is_created
           ? farside_win_create(farside_team_world(), memory, sizeof memory, 1, &options, &win)
           : farside_win_allocate(farside_team_world(), sizeof memory, 1, &options, &base, &win));
    if (pair->link < FENCE) {
        run_in_lock_all(pair);
    } else if (pair->link == FENCE) {
        run_in_fences(pair);
    } else if (pair->flaw != NO_FLAW) {
        run_epoch(pair, &pair->first, &pair->second);
    } else {
        run_epoch(pair, &pair->first, &pair->first);
        run_epoch(pair, &pair->second, &pair->second);
    }
    OK(farside_win_free(win));
}

static void only_a_missing_synchronisation_is_reported(void)
{
    struct dice dice = dice_for((struct dice){(uint64_t)attempt}, (uint64_t)hosts);
    start_checked();
    OK(farside_am_register(HANDLER, on_message, NULL, 0));
    flags = named_window("flags", 16, &own_flag);
    OK(farside_win_lock_all(flags, 0));

    for (int i = 0; i < RIGHT_PAIRS; i++) {
        const struct pair pair = pick_pair(&dice, (enum link)(i % LINKS), false);
        run(&pair, "right");
    }
    const struct pair pair = pick_pair(&dice, (enum link)(attempt % LINKS), true);
    run(&pair, "wrong");
    OK(farside_win_unlock_all(flags));
    OK(farside_win_free(flags));
    finish_checked();
    CHECK(count_in_log(RACE "window \"wrong\"") == 1);
    CHECK(count_in_log(RACE) == 1);
}

static bool has_more_jobs(void)
{
    const char *jobs = getenv("CHECK_JOBS");
    return attempt < (jobs != NULL ? strtol(jobs, NULL, 10) : 2L * LINKS);
}

const struct trial pair_trials[] = {
    {TRIAL(only_a_missing_synchronisation_is_reported), .repeat = has_more_jobs},
    {0},
};
