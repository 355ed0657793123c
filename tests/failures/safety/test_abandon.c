/*
 * Once a call has failed, Farside never touches the caller's buffers again. In each case the target
 * stays stopped until the call has returned, so a call that waited for it in silence would hang.
 * The origin then seals its buffers, and lets the target catch up.
 */
#include "traffic.h"

#define ORIGIN 0
#define VICTIM 1 /* Where there are three ranks. */
#define TARGET (ranks - 1)
#define PAYLOAD UINT64_C(0x600d600d600d600d)

enum stage {
    SENDING = 1,
    ASKED,
    DONE
};

/* The call that fails, unless the operation itself has. */
static enum ending {
    FLUSH,
    FLUSH_LOCAL,
    FLUSH_ALL,
    REQUEST_WAIT,
    UNLOCK_ALL,
    UNLOCK,
    ANOTHER_LOCK,
    COMPLETE,
    WAIT,
    FENCE
} ending;
static const char *const ending_names[] = {
    "flush",        "flush_local", "flush_all", "request_wait", "unlock_all", "unlock",
    "another_lock", "complete",    "wait",      "fence",        NULL};

/* What the operation goes through. The call that fails is always on the window's own handle. */
static enum handle {
    OWN_HANDLE,
    VIEW
} handle;
static const char *const handle_names[] = {"handle", "view", NULL};

/* ---- Operations ----------------------------------------------------------------------------- */

static void ignore_message(void *unused, const farside_message_t *message)
{
    (void)unused, (void)message;
}

/* Collective. For two of the endings, the target also withholds something from the origin. */
static void open_epoch(farside_win_t *win)
{
    const int origin = ORIGIN;
    const int target = TARGET;
    if (ending == FENCE) {
        OK(farside_win_fence(win, 0));
    } else if (rank == TARGET && (ending == COMPLETE || ending == WAIT)) {
        OK(farside_win_post(win, 1, &origin, 0));
    } else if (rank == TARGET && ending == ANOTHER_LOCK) {
        OK(farside_win_lock(win, ORIGIN, FARSIDE_LOCK_EXCLUSIVE, 0));
        OK(farside_win_flush(win, ORIGIN));
    } else if (rank == ORIGIN && (ending == COMPLETE || ending == WAIT)) {
        OK(farside_win_post(win, 1, &target, 0));
        OK(farside_win_start(win, 1, &target, 0));
    } else if (rank == ORIGIN && (ending == UNLOCK || ending == ANOTHER_LOCK)) {
        OK(farside_win_lock(win, TARGET, FARSIDE_LOCK_EXCLUSIVE, 0));
    } else if (rank == ORIGIN) {
        OK(farside_win_lock_all(win, 0));
    }
}

/* What the origin has under way. */
struct flight {
    struct arena arena, witness;
    struct arena through; /* The arena, by the chosen handle. */
    struct operation operation;
    struct operation fetch; /* One word, whose answer each ending needs. */
    farside_request_t *requests[2];
};

static farside_status_t end(struct flight *flight)
{
    farside_win_t *win = flight->arena.win;
    switch (ending) {
    case FLUSH:
        return farside_win_flush(win, TARGET);
    case FLUSH_LOCAL:
        return farside_win_flush_local(win, TARGET);
    case FLUSH_ALL:
        return farside_win_flush_all(win);
    case REQUEST_WAIT: {
        farside_status_t status = farside_request_wait(&flight->requests[1]);
        return status == FARSIDE_OK ? farside_request_wait(&flight->requests[0]) : status;
    }
    case UNLOCK_ALL:
        return farside_win_unlock_all(win);
    case UNLOCK:
        return farside_win_unlock(win, TARGET);
    case ANOTHER_LOCK:
        return farside_win_lock(win, ORIGIN, FARSIDE_LOCK_EXCLUSIVE, 0);
    case COMPLETE:
        return farside_win_complete(win);
    case WAIT:
        return farside_win_wait(win);
    default:
        return farside_win_fence(win, 0);
    }
}

/* It returns on the origin alone, with its epoch open and its connections made. */
static struct flight prepare_flight(void)
{
    begin_traffic();
    OK(farside_am_register(LANDED, ignore_message, NULL, 0));
    struct flight flight = {.arena = open_arena(TARGET, span_of_shape() + 2 * WORD)};
    flight.witness = open_witness(TARGET);
    open_epoch(flight.arena.win);
    meet();
    if (rank != ORIGIN) {
        await_stage(DONE);
        leave();
    }

    flight.through = flight.arena;
    if (handle == VIEW) {
        farside_ctx_t *ctx;
        OK(farside_ctx_create(&ctx));
        OK(farside_win_view(flight.arena.win, ctx, &flight.through.win));
    }
    flight.operation = new_operation();
    flight.fetch = (struct operation){.action = GET_ACCUMULATE,
                                      .op = FARSIDE_OP_SUM,
                                      .layout = farside_layout(1, FARSIDE_UINT64),
                                      .source = new_buffer(WORD),
                                      .result = new_buffer(WORD),
                                      .offset = flight.arena.bytes - WORD};
    OK(round_trip(&flight.arena));
    OK(round_trip(&flight.through));
    OK(round_trip(&flight.witness));
    return flight;
}

static farside_status_t fly(struct flight *flight)
{
    farside_status_t status = issue(&flight->arena, &flight->fetch, &flight->requests[0]);
    if (status == FARSIDE_OK)
        status = issue(&flight->through, &flight->operation,
                       ending == REQUEST_WAIT ? &flight->requests[1] : NULL);
    return status == FARSIDE_OK ? end(flight) : status;
}

/* The window is freed only after the target has caught up, and its requests go last. */
static _Noreturn void seal_and_catch_up(struct flight *flight)
{
    seal(flight->operation.source, flight->operation.span);
    seal(flight->operation.result, flight->operation.span);
    seal(flight->fetch.source, WORD);
    seal(flight->fetch.result, WORD);
    thaw(TARGET);
    round_trip(&flight->witness);
    serve_a_while(); /* A view has a connection of its own. */
    check_seals();

    OK(farside_win_free(flight->arena.win));
    for (size_t i = 0; i < COUNT_OF(flight->requests); i++)
        farside_request_wait(&flight->requests[i]);
    reach_stage(DONE);
    leave();
}

static void buffers_rest_after_a_timeout(void)
{
    struct flight flight = prepare_flight();
    freeze(TARGET);
    GIVES_UP(fly(&flight));
    seal_and_catch_up(&flight);
}

static void slay_the_victim(void)
{
    on_idle = NULL;
    slay(VICTIM);
}

static void thaw_if_awaited(void)
{
    if (count_in_log("for its buffers, which the network is using") > 0) {
        on_idle = NULL;
        thaw(TARGET);
    }
}

static void slay_and_listen(void)
{
    slay(VICTIM);
    on_idle = thaw_if_awaited;
}

/* With no time limit, a network may have a buffer in place. Then the call waits, and says so. */
static void buffers_rest_after_a_third_ranks_death(void)
{
    CHECK(setenv("FARSIDE_TIMEOUT", "0", 1) == 0 && setenv("FARSIDE_WARN_AFTER", "0.3", 1) == 0);
    struct flight flight = prepare_flight();
    freeze(TARGET);
    on_idle = slay_and_listen;
    FAILS(fly(&flight), FARSIDE_ERR_PEER_FAILED, "rank 1 ");
    seal_and_catch_up(&flight);
}

/* The target runs all along, so the news of the death cuts into a stream of transfers. */
static void buffers_rest_after_a_death_amid_a_stream(void)
{
    CHECK(setenv("FARSIDE_TIMEOUT", "0", 1) == 0);
    struct flight flight = prepare_flight();
    on_idle = slay_the_victim;
    farside_status_t status = FARSIDE_OK;
    while (status == FARSIDE_OK) {
        status = issue(&flight.through, &flight.operation, NULL);
        if (on_idle != NULL) /* The first operation did not wait. */
            slay_the_victim();
        if (status == FARSIDE_OK)
            status = farside_win_flush(flight.through.win, TARGET);
    }
    FAILS(status, FARSIDE_ERR_PEER_FAILED, "rank 1 ");
    seal_and_catch_up(&flight);
}

/* On the mapped route, no operation outlasts its call. */
static bool is_unmapped(void)
{
    const bool near = are_near(ORIGIN, TARGET);
    return traffic_fits(near) && !(near && is_mappable());
}

static bool is_long_and_unmapped(void)
{
    return is_unmapped() && shape >= STRIDED;
}

/* ---- Active messages ------------------------------------------------------------------------ */

static enum form {
    PLAIN_SEND,
    TYPED_SEND,
    SEND_AND_WAIT
} form;
static const char *const form_names[] = {"send", "send_typed", "request", NULL};

static enum obstacle {
    NO_HANDLER,
    STOPPED_BEFORE,
    STOPPED_MIDWAY /* After it has asked for the payload. */
} obstacle;
static const char *const obstacle_names[] = {"no_handler", "stopped", "stopped_midway", NULL};

#define MESSAGE 1 /* The handler. */

/* A sealed buffer reads as zeroes. */
static void check_payload(void *unused, const farside_message_t *message)
{
    (void)unused;
    CHECK(message->header_bytes == WORD && count_of(message->header, WORD, PAYLOAD) == 1);
    CHECK(count_of(message->payload, message->payload_bytes, PAYLOAD) * WORD ==
          message->payload_bytes);
}

static farside_status_t send_one(const uint64_t *header, const struct operation *payload)
{
    if (form == PLAIN_SEND)
        return farside_am_send(NULL, TARGET, MESSAGE, header, WORD, payload->source, payload->span);

    farside_request_t *request = NULL;
    farside_status_t status =
        farside_am_send_typed(NULL, TARGET, MESSAGE, header, WORD, payload->source, payload->layout,
                              form == SEND_AND_WAIT ? &request : NULL);
    return status == FARSIDE_OK ? farside_request_wait(&request) : status;
}

/* Short messages succeed until the credit is used up. */
static farside_status_t send_until_one_fails(const uint64_t *header,
                                             const struct operation *payload)
{
    farside_status_t status = FARSIDE_OK;
    while (status == FARSIDE_OK)
        status = send_one(header, payload);
    return status;
}

/* The origin has no progress thread, so it answers nothing until the target has stopped. */
static void let_the_target_ask(void)
{
    on_idle = NULL;
    hasten_clock(false);
    reach_stage(SENDING);
    while (atomic_load(&board->stage) < ASKED)
        pause_for(1e-3);
    freeze(TARGET);
    hasten_clock(true);
}

static _Noreturn void receive_late(void)
{
    await_stage(obstacle == STOPPED_MIDWAY ? SENDING : ASKED);
    OK(farside_am_register(MESSAGE, check_payload, NULL, 0));
    serve_a_while();
    reach_stage(ASKED);
    await_stage(DONE);
    leave();
}

static void buffers_rest_after_a_failed_send(void)
{
    if (rank == ORIGIN && obstacle == STOPPED_MIDWAY)
        CHECK(setenv("FARSIDE_PROGRESS_THREAD", "0", 1) == 0);
    begin();
    const struct arena witness = open_witness(TARGET);
    if (rank == TARGET)
        receive_late();

    uint64_t *header = new_buffer(WORD);
    const struct operation payload = new_operation();
    fill(header, WORD, PAYLOAD);
    fill(payload.source, payload.span, PAYLOAD);
    OK(round_trip(&witness));
    if (obstacle == STOPPED_BEFORE)
        freeze(TARGET);
    if (obstacle == STOPPED_MIDWAY)
        on_idle = let_the_target_ask;
    GIVES_UP(send_until_one_fails(header, &payload));

    seal(header, WORD);
    seal(payload.source, payload.span);
    thaw(TARGET);
    reach_stage(ASKED);
    hasten_clock(true);
    farside_am_flush(NULL, TARGET);
    reach_stage(DONE);
    leave();
}

static bool form_takes_the_shape(void)
{
    return form != PLAIN_SEND || shape != STRIDED;
}

const struct family abandoning[] = {
    {FAMILY(buffers_rest_after_a_timeout),
     2,
     is_unmapped,
     {{&memory, memory_names},
      {&action, action_names},
      {&shape, shape_names},
      {&ending, ending_names},
      {&handle, handle_names}},
     {"sent/put/long/flush/handle", "allocated/get/huge/request_wait/view",
      "attached/put/long/unlock/handle"}},
    {FAMILY(buffers_rest_after_a_third_ranks_death),
     3,
     is_long_and_unmapped,
     {{&memory, memory_names},
      {&action, action_names},
      {&shape, shape_names},
      {&ending, ending_names}},
     {"sent/put/huge/fence"}},
    {FAMILY(buffers_rest_after_a_death_amid_a_stream),
     3,
     is_long_and_unmapped,
     {{&memory, memory_names}, {&action, action_names}, {&shape, shape_names}}},
    {FAMILY(buffers_rest_after_a_failed_send),
     2,
     form_takes_the_shape,
     {{&form, form_names}, {&shape, shape_names}, {&obstacle, obstacle_names}},
     {"send/long/stopped_midway", "request/huge/stopped"}},
    {0},
};
