/* A rank that sleeps until a word changes is woken by the call that completes a plain store to it.
 */
#include "traffic.h"

#define OWNER 0
#define ORIGIN 1

static enum completion {
    FLUSH,
    FLUSH_ALL,
    UNLOCK,
    UNLOCK_ALL
} completion;
static const char *const completion_names[] = {"flush", "flush_all", "unlock", "unlock_all", NULL};

static void stop_once(void)
{
    before_sleep = NO_HOOK;
    stop_here();
}

/* Returns how many times it woke anyone. */
static uint64_t store_and_complete(const struct arena *arena)
{
    farside_win_t *win = arena->win;
    const struct operation operation = new_operation();
    const uint64_t before = output_so_far().wakes;
    operation.source[0] = 1;
    OK(completion == UNLOCK ? farside_win_lock(win, OWNER, FARSIDE_LOCK_SHARED, 0)
                            : farside_win_lock_all(win, 0));
    OK(issue(arena, &operation, NULL));
    if (completion <= FLUSH_ALL)
        OK(completion == FLUSH ? farside_win_flush(win, OWNER) : farside_win_flush_all(win));
    else
        OK(completion == UNLOCK ? farside_win_unlock(win, OWNER) : farside_win_unlock_all(win));
    const uint64_t wakes = output_so_far().wakes - before;
    if (completion <= FLUSH_ALL)
        OK(farside_win_unlock_all(win));
    return wakes;
}

static void a_plain_store_wakes_a_rank_that_watches_it(void)
{
    begin_traffic();
    const struct arena arena = open_arena(OWNER, WORD);
    if (rank == OWNER) {
        farside_watch_t watch = {.compare = FARSIDE_COMPARE_NE, .value = 0};
        before_sleep = stop_once;
        OK(farside_signal_wait(arena.win, 1, &watch, 1, UINT64_MAX));
    } else {
        await_stop(OWNER);
        CHECK(store_and_complete(&arena) == 1);
        CHECK(store_and_complete(&arena) == 0);
        thaw(OWNER);
    }
    OK(farside_finalize());
}

static bool is_a_plain_store(void)
{
    return are_near(OWNER, ORIGIN) && is_mappable() && traffic_fits(true) &&
           (action == PUT || action == ACCUMULATE);
}

const struct family waking[] = {
    {FAMILY(a_plain_store_wakes_a_rank_that_watches_it),
     2,
     is_a_plain_store,
     {{&memory, memory_names}, {&action, action_names}, {&completion, completion_names}}},
    {0},
};
