/* Counting must not change what is counted. Only the kernel can say so for a rank that is not. */
#include "traffic.h"

#define WORDS 2000 /* The operations of one word between two flushes. */
#define ROUNDS 8

static void ignore_message(void *unused, const farside_message_t *message)
{
    (void)unused, (void)message;
}

static struct output output_of_a_run(const struct arena *arena)
{
    struct operation operation = new_operation();
    const size_t burst = shape == ONE_WORD && action < PUT_SIGNAL ? WORDS : 1;
    operation.result = new_buffer(burst * operation.span);
    operation.signal = arena->bytes - WORD;
    OK(round_trip(arena));

    const struct output before = output_so_far();
    for (int round = 0; round < ROUNDS; round++) {
        struct operation next = operation;
        for (size_t i = 0; i < burst; i++, next.offset += WORD, next.result++)
            OK(issue(arena, &next, NULL));
        OK(farside_win_flush(arena->win, arena->owner));
    }
    const struct output after = output_so_far();
    return (struct output){after.sends - before.sends, after.sent_bytes - before.sent_bytes,
                           after.kernel_copies - before.kernel_copies, after.wakes - before.wakes};
}

/* A stray credit or acknowledgement is within the slack. */
static void check_alike(const char *what, uint64_t counted, uint64_t uncounted, uint64_t slack)
{
    if (counted > uncounted + slack || uncounted > counted + slack)
        fail_at(__FILE__, __LINE__, "%s: %llu with FARSIDE_STATS, and %llu without", what,
                (unsigned long long)counted, (unsigned long long)uncounted);
}

/* Both ranks do the same in turn, and one counts. No thread sends their batches by the clock. */
static void counting_changes_no_traffic(void)
{
    CHECK(setenv("FARSIDE_STATS", rank == 0 ? "1" : "0", 1) == 0);
    CHECK(setenv("FARSIDE_PROGRESS_THREAD", "0", 1) == 0);
    begin_traffic();
    OK(farside_am_register(LANDED, ignore_message, NULL, 0));

    struct output own = {0};
    for (int origin = 0; origin < ranks; origin++) {
        const struct arena arena = open_arena(1 - origin, span_of_shape() + WORDS * WORD);
        if (rank == origin) {
            OK(farside_win_lock_all(arena.win, 0));
            own = output_of_a_run(&arena);
            OK(farside_win_unlock_all(arena.win));
        }
        OK(farside_am_quiesce());
    }

    struct output all[2];
    OK(farside_team_allgather(farside_team_world(), &own, sizeof own, all));
    CHECK(own.sends + own.kernel_copies >= ROUNDS);
    check_alike("copies by the kernel", all[0].kernel_copies, all[1].kernel_copies, 0);
    if (!are_near(0, 1)) {
        check_alike("bytes sent", all[0].sent_bytes, all[1].sent_bytes,
                    KIB + all[1].sent_bytes / 64);
        /* A full socket splits a long packet at random. */
        if (shape < STRIDED)
            check_alike("packets", all[0].sends, all[1].sends, ROUNDS / 2 + all[1].sends / 8);
    }
    OK(farside_finalize());
}

static bool is_seen_by_the_kernel(void)
{
    const bool near = are_near(0, 1);
    return traffic_fits(near) && shape != HUGE &&
           (!near || (is_copied() && is_copy() && shape >= STRIDED));
}

const struct family counting[] = {
    {FAMILY(counting_changes_no_traffic),
     2,
     is_seen_by_the_kernel,
     {{&memory, memory_names}, {&action, action_names}, {&shape, shape_names}}},
    {0},
};
