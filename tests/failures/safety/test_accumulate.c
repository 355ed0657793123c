/*
 * A neighbour is stopped inside an accumulate, and so holds the lock of some of a window's bytes.
 */
#include "../scene.h"
#include "traffic.h"

#define OWNER 0
#define HOLDER 1
#define ARENA_BYTES (4 * MIB)

enum stage {
    STALLED = 1,
    SERVED,
    RESUMED,
    DONE
};

/* It adds 0 to the words from `offset` on, and stops while it has the first one's lock. */
static void stop_inside_an_accumulate(const struct arena *arena, size_t offset)
{
    const size_t count = 512; /* A lone word might be read before the lock is taken. */
    uint64_t *zeroes = new_buffer(count * WORD);
    set_trap(zeroes, stop_here);
    OK(farside_accumulate(arena->win, arena->owner, arena->start + offset, zeroes, count,
                          FARSIDE_UINT64, FARSIDE_OP_SUM));
    reach_stage(RESUMED);
}

static bool needs_the_lock(void)
{
    return (!is_copy() || action == PUT_SIGNAL) && shape != HUGE && is_mappable() &&
           traffic_fits(true) && are_near(OWNER, HOLDER);
}

/* ---- An origin that gives up ---------------------------------------------------------------- */

/* Which of the operation's words is locked. For PUT_SIGNAL, that is always the signal. */
static enum place {
    FIRST_WORD,
    MIDDLE_WORD,
    LAST_WORD
} place;
static const char *const place_names[] = {"first", "middle", "last", NULL};

static size_t locked_offset(const struct operation *operation)
{
    return action == PUT_SIGNAL ? operation->signal
                                : (operation->span - WORD) / WORD * place / 2 * WORD;
}

/* The holder has gone on by now, so nothing but the window's state can fail these. */
static void check_that_all_calls_fail(const struct arena *arena)
{
    farside_status_t (*const flushes[])(farside_win_t *, int) = {farside_win_flush,
                                                                 farside_win_flush_local};
    shape = ONE_WORD;
    for (action = PUT; action <= AM_PUT; action++) {
        struct operation operation = new_operation();
        farside_request_t *request;
        operation.source[0] = 1;
        operation.offset = ARENA_BYTES - 2 * WORD;
        operation.signal = ARENA_BYTES - WORD;
        FAILS(issue(arena, &operation, NULL), FARSIDE_ERR_TIMEOUT, "");
        FAILS(issue(arena, &operation, &request), FARSIDE_ERR_TIMEOUT, "");
    }
    CHECK(count_of(&arena->words[ARENA_BYTES / WORD - 2], 2 * WORD, 0) == 2);

    for (size_t i = 0; i < COUNT_OF(flushes); i++) {
        for (int target = 0; target < ranks; target++)
            FAILS(flushes[i](arena->win, target), FARSIDE_ERR_TIMEOUT, "");
    }
    FAILS(farside_win_flush_all(arena->win), FARSIDE_ERR_TIMEOUT, "");
    FAILS(farside_win_flush_local_all(arena->win), FARSIDE_ERR_TIMEOUT, "");
}

static enum role {
    OWN_MEMORY,
    NEIGHBOURS_MEMORY
} role;
static const char *const role_names[] = {"own", "neighbours", NULL};

static void giving_up_does_nothing_or_breaks_the_window(void)
{
    begin_traffic();
    struct arena arena = open_arena(role == OWN_MEMORY ? OWNER : HOLDER, ARENA_BYTES);
    const struct operation operation = new_operation();
    fill(operation.source, operation.span, 1);
    OK(farside_win_lock_all(arena.win, 0));
    for (int target = 0; target < ranks; target++)
        OK(farside_win_flush(arena.win, target));
    meet();
    if (rank == HOLDER) {
        stop_inside_an_accumulate(&arena, locked_offset(&operation));
        await_stage(DONE);
        leave();
    }

    farside_segment_t segment = {.size = sizeof segment};
    OK(farside_win_query(arena.win, arena.owner, &segment));
    arena.words = segment.base;
    await_stop(HOLDER);
    GIVES_UP(issue(&arena, &operation, NULL));
    thaw(HOLDER);
    await_stage(RESUMED);

    if (count_of(arena.words, ARENA_BYTES, 0) < ARENA_BYTES / WORD) {
        check_that_all_calls_fail(&arena);
        OK(farside_win_free(arena.win));
    } else {
        OK(issue(&arena, &operation, NULL));
        OK(farside_win_unlock_all(arena.win));
        CHECK(arena.words[0] == 1 && arena.words[locked_offset(&operation) / WORD] == 1);
    }
    reach_stage(DONE);
    leave();
}

static bool has_the_place(void)
{
    return needs_the_lock() && (place == FIRST_WORD || (shape >= STRIDED && action != PUT_SIGNAL));
}

/* ---- A target that must not wait ------------------------------------------------------------ */

#define ORIGIN 2
#define BYSTANDER 3
#define GREETING 1 /* A handler. */

#define UPDATES 32
#define MOST_GROWTH (16 * MIB) /* Half of what long updates bring. */
#define IDLE_TURNS 64          /* So many in one call mean that it is stuck. */
#define LETTER UINT64_C(0x1e77e2)
#define LETTER_AT (3 * MIB) /* Clear of the updates. */

static atomic_int letters, greetings;

/* The updates do not commute, so the final value shows a wrong order, a loss or a repeat. */
static farside_op_t op_of(int update)
{
    if (update == 0)
        return FARSIDE_OP_REPLACE;
    return update % 2 == 0 && !is_copy() ? FARSIDE_OP_PROD : FARSIDE_OP_SUM;
}

static uint64_t value_after(int updates)
{
    uint64_t value = 0;
    for (int update = 0; update < updates; update++)
        value = op_of(update) == FARSIDE_OP_PROD ? value * 3 : value + 3;
    return value;
}

static void check_letter(void *unused, const farside_message_t *message)
{
    (void)unused;
    CHECK(count_of(message->payload, WORD, LETTER) == 1);
    letters++;
}

static void count_greeting(void *unused, const farside_message_t *message)
{
    (void)unused, (void)message;
    greetings++;
}

/* It needs the target to serve another window, and to run a handler. */
static void greet(const struct arena *witness)
{
    OK(round_trip(witness));
    OK(farside_am_send(NULL, OWNER, GREETING, NULL, 0, NULL, 0));
    OK(farside_am_flush(NULL, OWNER));
}

static int idle_turns;

static void notice_a_stall(void)
{
    if (++idle_turns == IDLE_TURNS)
        reach_stage(STALLED);
}

static void send_updates(const struct arena *arena, const struct arena *witness)
{
    struct operation updates[UPDATES];
    await_stop(HOLDER);
    on_idle = shape != ONE_WORD ? notice_a_stall : NULL;
    for (int i = 0; i < UPDATES; i++, idle_turns = 0) {
        updates[i] = new_operation();
        updates[i].op = op_of(i);
        updates[i].expected = value_after(i);
        updates[i].offset = action == PUT_SIGNAL ? MIB : 0;
        updates[i].signal = 0;
        fill(updates[i].source, updates[i].span,
             action == COMPARE_AND_SWAP ? value_after(i + 1) : 3);
        OK(issue(arena, &updates[i], NULL));
    }
    /* A flood may use up the credit that this rank's other windows need. */
    if (shape == ONE_WORD)
        greet(witness);

    const farside_layout_t word = farside_layout(1, FARSIDE_UINT64);
    on_idle = notice_a_stall;
    OK(farside_am_put(arena->win, OWNER, LETTER_AT, word, &(uint64_t){LETTER}, word, LANDED, NULL,
                      0));
    OK(farside_win_flush(arena->win, OWNER));
    CHECK(atomic_load(&board->stage) >= SERVED);

    const size_t last = span_of_shape() / WORD - 1;
    for (int i = 0; i < UPDATES && (action == GET_ACCUMULATE || action == COMPARE_AND_SWAP); i++)
        CHECK(updates[i].result[0] == value_after(i) && updates[i].result[last] == value_after(i));
}

static size_t resident_bytes(void)
{
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    CHECK(file != NULL && fscanf(file, "%*s %31s", pages) == 1 && fclose(file) == 0);
    return strtoul(pages, NULL, 10) * (size_t)getpagesize();
}

static void serve_the_others(void)
{
    const size_t before = resident_bytes();
    await_stage(SERVED);
    CHECK(greetings == 1 + (shape == ONE_WORD));
    CHECK(resident_bytes() < before + MOST_GROWTH);
    thaw(HOLDER);
}

static void no_handler_waits_for_an_accumulate_lock(void)
{
    if (rank >= ORIGIN && are_near(OWNER, rank))
        CHECK(setenv("FARSIDE_RMA", "am", 1) == 0);
    begin_traffic();
    OK(farside_am_register(LANDED, check_letter, NULL, 0));
    OK(farside_am_register(GREETING, count_greeting, NULL, 0));
    const struct arena arena = open_arena(OWNER, ARENA_BYTES);
    const struct arena witness = open_witness(OWNER);
    CHECK(is_mapped(arena.win, OWNER) == (rank < ORIGIN));
    OK(farside_win_lock_all(arena.win, 0));
    OK(round_trip(&arena));
    meet();

    if (rank == OWNER) {
        serve_the_others();
    } else if (rank == HOLDER) {
        stop_inside_an_accumulate(&arena, 0);
    } else if (rank == ORIGIN) {
        send_updates(&arena, &witness);
    } else {
        await_stage(STALLED);
        OK(round_trip(&arena)); /* That is an accumulate too, on bytes that have another lock. */
        greet(&witness);
        reach_stage(SERVED);
    }
    OK(farside_win_unlock_all(arena.win));
    OK(farside_win_unlock_all(witness.win));
    OK(farside_am_quiesce());

    if (rank == OWNER) {
        const size_t bytes = action == PUT_SIGNAL ? WORD : span_of_shape();
        const size_t updated = count_of(arena.words, bytes, value_after(UPDATES));
        CHECK(letters == 1);
        CHECK(updated * WORD == (action == PUT_SIGNAL ? WORD : data_of_shape()));
    }
    OK(farside_finalize());
}

/* ---- A target that is itself the holder ----------------------------------------------------- */

#define ROUNDS 12
#define WATCHED 600 /* The offset of a word that has the lock of the holder's words. */

static int round_number;
static const uint64_t *watched;

static void serve_while_holding(void)
{
    reach_stage(2 * round_number - 1);
    await_stage(2 * round_number);
    serve_a_while();
}

static void check_watched(void *unused, const farside_message_t *message)
{
    (void)unused;
    CHECK(*watched == *(const uint64_t *)message->header);
}

/* Between two ranks, a fence does not wait to hear that the accumulate has been applied. */
static void a_fence_applies_what_waited_for_the_targets_own_lock(void)
{
    const size_t count = 256;
    begin_traffic();
    OK(farside_am_register(GREETING, check_watched, NULL, 0));
    const struct arena arena = open_arena(OWNER, ARENA_BYTES);
    watched = arena.words + WATCHED / WORD;
    OK(farside_win_fence(arena.win, 0));
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        round_number = (int)round;
        if (rank == OWNER) {
            uint64_t *zeroes = new_buffer(count * WORD);
            set_trap(zeroes, serve_while_holding);
            OK(farside_accumulate(arena.win, OWNER, arena.start + WATCHED + WORD, zeroes, count,
                                  FARSIDE_UINT64, FARSIDE_OP_SUM));
        } else {
            await_stage(2 * round_number - 1);
            OK(farside_accumulate(arena.win, OWNER, arena.start + WATCHED, &round, 1,
                                  FARSIDE_UINT64, FARSIDE_OP_REPLACE));
            OK(farside_progress());
            reach_stage(2 * round_number);
        }
        OK(farside_win_fence(arena.win, 0));
        if (rank != OWNER)
            OK(farside_am_send(NULL, OWNER, GREETING, &round, sizeof round, NULL, 0));
        OK(farside_am_quiesce());
    }
    OK(farside_finalize());
}

static bool only_the_owner_maps(void)
{
    const char *rma = getenv("FARSIDE_RMA");
    return memory == SENT && (rma == NULL || strcmp(rma, "am") != 0);
}

const struct family accumulating[] = {
    {FAMILY(a_fence_applies_what_waited_for_the_targets_own_lock),
     2,
     only_the_owner_maps,
     {{&memory, memory_names}},
     {"sent"}},
    {FAMILY(giving_up_does_nothing_or_breaks_the_window),
     2,
     has_the_place,
     {{&memory, memory_names},
      {&action, action_names},
      {&shape, shape_names},
      {&place, place_names},
      {&role, role_names}},
     {"allocated/accumulate/long/middle/neighbours", "allocated/put_signal/word/first/own"}},
    {FAMILY(no_handler_waits_for_an_accumulate_lock),
     4,
     needs_the_lock,
     {{&memory, memory_names}, {&action, action_names}, {&shape, shape_names}},
     {"allocated/accumulate/word", "mem_alloc/get_accumulate/long"}},
    {0},
};
