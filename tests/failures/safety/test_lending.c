/*
 * A job without a time limit lends memory to other ranks: a long copy's buffer to a target that
 * helps with it, and a region to an origin that leases it. The call that takes the memory back
 * waits for a borrower that has stopped, says so, and does not wait for one that has died.
 */
#include <pthread.h>

#include "../scene.h"
#include "traffic.h"

#define OWNER 0
#define ORIGIN 1
#define DONE 1

/* What becomes of the borrower. */
static enum fate {
    RESUMES,
    DIES,
    IS_REFUSED /* The kernel will not copy for it. */
} fate;
static const char *const fate_names[] = {"resumes", "dies", "is_refused", NULL};

static int borrower;
static atomic_bool has_returned;
static pthread_t decider;

static void begin_without_a_time_limit(void)
{
    CHECK(setenv("FARSIDE_TIMEOUT", "0", 1) == 0);
    CHECK(setenv("FARSIDE_CROSS_MEMORY", "always", 1) == 0);
    begin();
}

static void *decide_fate(void *unused)
{
    hasten_clock(true);
    while (count_in_log("has waited") == 0) {
        CHECK(!has_returned);
        pause_for(2e-3);
    }
    hasten_clock(false);
    (fate == DIES ? slay : thaw)(borrower);
    return unused;
}

static void await_stopped_borrower(void)
{
    await_stop(borrower);
    CHECK(pthread_create(&decider, NULL, decide_fate, NULL) == 0);
}

/* ---- A target that helps -------------------------------------------------------------------- */

static void falter_once(void)
{
    before_kernel_copy = NO_HOOK;
    kernel_refuses = fate == IS_REFUSED;
    stop_here();
}

/* The origin stays in its first piece until the owner has taken one. */
static void await_helper(void)
{
    before_kernel_copy = NO_HOOK;
    if (fate != IS_REFUSED) {
        await_stopped_borrower();
        return;
    }
    await_stop(borrower);
    thaw(borrower);
}

static void copy_with_help(const struct arena *arena)
{
    const struct operation operation = new_operation();
    uint64_t *buffer = action == GET ? operation.result : operation.source;
    fill(operation.source, operation.span, 2);
    if (is_mappable())
        set_trap(buffer, await_helper);
    else
        before_kernel_copy = await_helper;

    const farside_status_t status = issue(arena, &operation, NULL);
    has_returned = true;
    CHECK(fate == IS_REFUSED || pthread_join(decider, NULL) == 0);
    CHECK(status == (fate == DIES && !is_mappable() ? FARSIDE_ERR_PEER_FAILED : FARSIDE_OK));
    if (status == FARSIDE_OK && action == GET)
        CHECK(count_of(buffer, operation.span, 1) == operation.span / WORD);
    seal(buffer, operation.span);
}

static void a_long_copy_is_whole_whatever_befalls_its_helper(void)
{
    borrower = OWNER;
    shape = HUGE;
    begin_without_a_time_limit();
    const struct arena arena = open_arena(OWNER, span_of_shape());
    if (rank == OWNER) {
        fill(arena.words, arena.bytes, 1);
        before_kernel_copy = falter_once;
    }
    OK(farside_win_lock_all(arena.win, 0));
    meet();
    if (rank == ORIGIN) {
        copy_with_help(&arena);
        reach_stage(DONE);
    } else {
        await_stage(DONE);
        CHECK(count_of(arena.words, arena.bytes, action == PUT ? 2 : 1) == arena.bytes / WORD);
    }
    leave();
}

static bool can_be_helped(void)
{
    cpu_set_t cpus;
    return are_near(OWNER, ORIGIN) && (action == PUT || action == GET) &&
           (is_mappable() || is_copied()) && traffic_fits(true) &&
           sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) >= 2;
}

/* ---- An origin that leases ------------------------------------------------------------------ */

/* The first put earns the lease, and the origin stops with the second one under way. */
static void put_and_stop(const struct arena *arena)
{
    const struct operation operation = new_operation();
    OK(issue(arena, &operation, NULL));
    OK(farside_win_flush(arena->win, OWNER));
    OK(issue(arena, &operation, NULL));
    stop_here();
    OK(farside_win_flush(arena->win, OWNER));

    await_stage(DONE);
    const farside_status_t status = issue(arena, &operation, NULL);
    FAILS(status == FARSIDE_OK ? farside_win_flush(arena->win, OWNER) : status, FARSIDE_ERR_RANGE,
          "not all attached");
    reach_stage(DONE + 1);
}

static void a_detach_takes_its_leases_back(void)
{
    static uint64_t idle_region;
    borrower = ORIGIN;
    memory = ATTACHED;
    begin_without_a_time_limit();
    const struct arena arena = open_arena(OWNER, span_of_shape());
    OK(farside_win_lock_all(arena.win, 0));
    meet();
    if (rank == ORIGIN) {
        put_and_stop(&arena);
        leave();
    }

    OK(farside_win_attach(arena.win, &idle_region, sizeof idle_region));
    await_stop(ORIGIN);
    OK(farside_win_detach(arena.win, &idle_region));
    await_stopped_borrower();
    const farside_status_t status = farside_win_detach(arena.win, arena.words);
    has_returned = true;
    seal(arena.words, arena.bytes);
    CHECK(pthread_join(decider, NULL) == 0 && status == FARSIDE_OK);
    reach_stage(DONE);
    if (fate == RESUMES)
        await_stage(DONE + 1);
    serve_a_while();
    leave();
}

static bool can_be_leased(void)
{
    const char *rma = getenv("FARSIDE_RMA");
    return rma != NULL && strcmp(rma, "native") == 0 && !are_near(OWNER, ORIGIN) &&
           (action == PUT || action == GET) && shape != HUGE && fate != IS_REFUSED &&
           !(fate == DIES && getenv("PUTS_ARE_OLD_UCXS") != NULL);
}

const struct family lending[] = {
    {FAMILY(a_long_copy_is_whole_whatever_befalls_its_helper),
     2,
     can_be_helped,
     {{&memory, memory_names}, {&action, action_names}, {&fate, fate_names}}},
    {FAMILY(a_detach_takes_its_leases_back),
     2,
     can_be_leased,
     {{&action, action_names}, {&shape, shape_names}, {&fate, fate_names}},
     {"put/long/resumes", "put/word/dies"}},
    {0},
};
