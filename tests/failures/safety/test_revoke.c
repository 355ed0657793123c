/*
 * Memory that a window has given back is never read or written again. The owner's wait for a slow
 * origin gives up, which breaks the window on the owner alone. The owner takes its memory back, and
 * then the origin, which knows nothing of this, goes on.
 */
#include <pthread.h>

#include "../scene.h"
#include "traffic.h"

#define OWNER 0
#define ORIGIN 1
#define SECRET UINT64_C(0x5ec2e75ec2e75ec2)

enum stage {
    RELEASED = 1,
    DONE
};

/* How the owner takes its memory back. */
static enum release {
    FREE,
    FREE_AND_RENEW, /* It frees the memory too, and allocates as much again. */
    DETACH,
    FINALIZE
} release;
static const char *const release_names[] = {"free", "renew", "detach", "finalize", NULL};

/* How far the origin's operation has come by then. */
static enum moment {
    NOT_BEGUN,
    UNDER_WAY, /* The origin has stopped after sending what it could without the owner. */
    MID_COPY   /* The origin has stopped in a copy of its own, after all of its checks. */
} moment;
static const char *const moment_names[] = {"late", "under_way", "mid_copy", NULL};

static atomic_bool released;

static void check_not_released(void *unused, const farside_message_t *message)
{
    (void)unused, (void)message;
    CHECK(!released);
}

/* Collective. The origin has an epoch on the owner, and is connected to it. */
static struct arena open_exposed_arena(void)
{
    const struct arena arena = open_arena(OWNER, span_of_shape() + 2 * WORD);
    const int other = 1 - rank;
    if (rank == OWNER) {
        OK(farside_win_post(arena.win, 1, &other, 0));
    } else {
        OK(farside_win_start(arena.win, 1, &other, 0));
        OK(round_trip(&arena));
    }
    meet();
    return arena;
}

/* ---- The origin ----------------------------------------------------------------------------- */

static bool has_stopped;
static bool expects_failure;

static void stop_once(void)
{
    if (has_stopped)
        return;
    has_stopped = true;
    thaw(OWNER);
    stop_here();
    hasten_clock(expects_failure);
}

/* It stops at its first wait, or else once the operation has left. */
static farside_status_t issue_and_stop(const struct arena *arena, const struct operation *operation)
{
    freeze(OWNER);
    on_idle = stop_once;
    farside_status_t status = issue(arena, operation, NULL);
    farside_progress();
    stop_once();
    return status;
}

static void stop_in_the_copy(const struct arena *arena, const struct operation *operation)
{
    uint64_t *buffer = action == GET ? operation->result : operation->source;
    if (is_copied())
        before_kernel_copy = stop_once;
    else
        set_trap(&buffer[operation->span / WORD / 2], stop_once);
    issue(arena, operation, NULL);
    CHECK(has_stopped);
}

/* Each of its calls may fail or not. */
static void be_the_slow_origin(const struct arena *arena, const struct arena *witness)
{
    const struct operation operation = new_operation();
    fill(operation.source, operation.span, 1);
    expects_failure = true;
    if (moment == UNDER_WAY) {
        issue_and_stop(arena, &operation);
    } else if (moment == MID_COPY) {
        stop_in_the_copy(arena, &operation);
    } else {
        await_stage(RELEASED);
        hasten_clock(true);
        issue(arena, &operation, NULL);
    }
    await_stage(RELEASED);
    farside_win_complete(arena->win);
    hasten_clock(release == FINALIZE);
    round_trip(witness);
    CHECK(count_of(operation.result, operation.span, SECRET) == 0);
    reach_stage(DONE);
}

/* ---- The owner ------------------------------------------------------------------------------ */

/* Where only waiting is safe, the call says that it waits, and cannot return without the origin. */
static void *thaw_if_awaited(void *unused)
{
    while (!released && count_in_log("has waited") == 0)
        pause_for(2e-3);
    if (!released)
        thaw(ORIGIN);
    return unused;
}

/* Returns the memory that is now the owner's alone. */
static uint64_t *take_back(const struct arena *arena)
{
    void *words = arena->words;
    if (release == FINALIZE)
        CHECK(farside_finalize() != FARSIDE_OK);
    else if (release == DETACH)
        farside_win_detach(arena->win, words); /* It may report that the window is broken. */
    else
        OK(farside_win_free(arena->win));

    if (release == FREE_AND_RENEW) {
        OK(farside_mem_free(memory == MEM_ALLOC ? words : NULL));
        OK(farside_mem_alloc(arena->bytes, 0, &words));
    }
    return words;
}

static void be_the_impatient_owner(const struct arena *arena)
{
    pthread_t thread;
    if (moment != NOT_BEGUN)
        await_stop(ORIGIN);
    GIVES_UP(farside_win_wait(arena->win));

    CHECK(pthread_create(&thread, NULL, thaw_if_awaited, NULL) == 0);
    hasten_clock(true);
    uint64_t *words = take_back(arena);
    released = true;
    if (is_mappable())
        fill(words, arena->bytes, SECRET);
    else
        seal(words, arena->bytes);
    hasten_clock(false);
    CHECK(pthread_join(thread, NULL) == 0);

    thaw(ORIGIN);
    reach_stage(RELEASED);
    await_stage(DONE);
    if (is_mappable())
        CHECK(count_of(words, arena->bytes, SECRET) == arena->bytes / WORD);
}

static void memory_rests_once_given_back(void)
{
    begin_traffic();
    OK(farside_am_register(LANDED, check_not_released, NULL, 0));
    const struct arena witness = open_witness(OWNER);
    const struct arena arena = open_exposed_arena();
    if (rank == OWNER)
        be_the_impatient_owner(&arena);
    else
        be_the_slow_origin(&arena, &witness);
    leave();
}

static bool release_suits_the_memory(void)
{
    switch (release) {
    case FREE:
        return memory != ALLOCATED && memory != SHARED;
    case FREE_AND_RENEW:
        return is_mappable();
    case DETACH:
        return is_attached();
    default:
        return !is_mappable();
    }
}

static bool can_be_revoked(void)
{
    const bool near = are_near(OWNER, ORIGIN);
    const bool origin_copies =
        near && (is_mappable() || (is_copied() && is_copy() && shape >= STRIDED));
    return traffic_fits(near) && release_suits_the_memory() &&
           moment != (origin_copies ? UNDER_WAY : MID_COPY);
}

/* ---- Healthy windows ------------------------------------------------------------------------ */

/* The origin stays stopped until the detach has returned. */
static void detach_waits_for_no_other_region(void)
{
    static uint64_t idle_region;
    memory = ATTACHED;
    begin_traffic();
    OK(farside_am_register(LANDED, check_not_released, NULL, 0));
    const struct arena arena = open_exposed_arena();
    if (rank == OWNER) {
        OK(farside_win_attach(arena.win, &idle_region, sizeof idle_region));
        await_stop(ORIGIN);
        serve_a_while();
        OK(farside_win_detach(arena.win, &idle_region));
        thaw(ORIGIN);
        OK(farside_win_wait(arena.win));
    } else {
        const struct operation operation = new_operation();
        OK(issue_and_stop(&arena, &operation));
        OK(farside_win_complete(arena.win));
    }
    OK(farside_finalize());
}

static bool is_a_long_put_or_get(void)
{
    return (action == PUT || action == GET) && shape >= LONG;
}

/* The origin stops as it packs its last word, by when the first ones have been sent. */
static void an_accumulate_that_a_detach_cuts_short_breaks_the_window(void)
{
    memory = ATTACHED;
    shape = HUGE;
    /* A progress thread could do the packing, and it blocks the trap's signal. */
    CHECK(setenv("FARSIDE_PROGRESS_THREAD", rank == OWNER ? "1" : "0", 1) == 0);
    begin_traffic();
    const struct arena arena = open_arena(OWNER, span_of_shape());
    OK(farside_win_lock_all(arena.win, 0));
    meet();
    if (rank == OWNER) {
        await_stop(ORIGIN);
        OK(farside_win_detach(arena.win, arena.words));
        CHECK(arena.words[0] == 1);
        thaw(ORIGIN);
        await_stage(DONE);
        leave();
    }

    const struct operation operation = new_operation();
    fill(operation.source, operation.span, 1);
    set_trap(&operation.source[operation.span / WORD - 1], stop_here);
    const farside_status_t status = issue(&arena, &operation, NULL);
    FAILS(status == FARSIDE_OK ? farside_win_flush(arena.win, OWNER) : status, FARSIDE_ERR_REGION,
          "");
    FAILS(round_trip(&arena), FARSIDE_ERR_REGION, "");
    reach_stage(DONE);
    leave();
}

static bool is_an_update(void)
{
    return action == ACCUMULATE || action == GET_ACCUMULATE;
}

/* The data has landed, and the message waits for its handler. */
static void a_dropped_message_gets_a_warning(void)
{
    action = AM_PUT;
    begin_traffic();
    const struct arena arena = open_exposed_arena();
    if (rank == OWNER) {
        OK(farside_win_wait(arena.win));
    } else {
        const struct operation operation = new_operation();
        OK(issue(&arena, &operation, NULL));
        OK(farside_win_complete(arena.win));
    }
    OK(release == DETACH ? farside_win_detach(arena.win, arena.words)
                         : farside_win_free(arena.win));
    released = true;
    OK(farside_am_register(LANDED, check_not_released, NULL, 0));
    OK(farside_am_quiesce());
    CHECK(count_in_log("dropped a message") == 1);
    OK(farside_finalize());
}

static bool is_a_plain_release(void)
{
    return traffic_fits(are_near(OWNER, ORIGIN)) &&
           (release == FREE || (release == DETACH && is_attached()));
}

const struct family revoking[] = {
    {FAMILY(memory_rests_once_given_back),
     2,
     can_be_revoked,
     {{&memory, memory_names},
      {&action, action_names},
      {&shape, shape_names},
      {&release, release_names},
      {&moment, moment_names}},
     {"sent/get/huge/free/under_way", "sent/put/huge/free/under_way",
      "attached/put/huge/detach/under_way", "attached/get/huge/free/under_way",
      "copied/put/long/free/late", "attached_copied/put/long/detach/mid_copy",
      "copied/get/long/finalize/mid_copy", "mem_alloc/put/long/renew/late",
      "mem_alloc/put/word/free/mid_copy"}},
    {FAMILY(detach_waits_for_no_other_region),
     2,
     is_a_long_put_or_get,
     {{&action, action_names}, {&shape, shape_names}},
     {"put/long"}},
    {FAMILY(an_accumulate_that_a_detach_cuts_short_breaks_the_window),
     2,
     is_an_update,
     {{&action, action_names}},
     {"accumulate"}},
    {FAMILY(a_dropped_message_gets_a_warning),
     2,
     is_a_plain_release,
     {{&memory, memory_names}, {&release, release_names}}},
    {0},
};
