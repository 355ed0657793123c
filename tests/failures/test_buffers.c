/* The memory of messages and collectives, when a rank lags, stops or dies. */
#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>

#include "job.h"

#define MIB ((size_t)1 << 20)
#define LONG_BYTES (48 * MIB) /* More than any driver and its sockets take at once. */
#define ANSWER_BYTES (MIB / 16)
#define QUESTIONS 256

enum handler {
    ASK,
    ANSWER,
    LONG
};

static size_t handled;

/* Without the thread, a rank that makes no call is as good as stopped. */
static void begin(bool impatient)
{
    CHECK(setenv("FARSIDE_PROGRESS_THREAD", "0", 1) == 0);
    CHECK(!impatient || setenv("FARSIDE_TIMEOUT", "2", 1) == 0);
    OK(start());
    meet();
    OK(farside_team_barrier(farside_team_world()));
}

static void idle_until(int stage)
{
    while (atomic_load(&board->stage) < stage)
        pause_for(1e-3);
}

static void poll_a_while(void)
{
    for (int turn = 0; turn < 50; turn++) {
        OK(farside_progress());
        pause_for(2e-4);
    }
}

/* Collective, so that no time limit runs while another rank fills its own. */
static char *new_buffer(int byte)
{
    char *buffer =
        mmap(NULL, LONG_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(buffer != MAP_FAILED);
    memset(buffer, byte, LONG_BYTES);
    meet();
    return buffer;
}

static void protect(void *buffer, size_t bytes)
{
    CHECK(mprotect(buffer, bytes, PROT_NONE) == 0);
}

static size_t heap_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void count(void *arg, const farside_message_t *message)
{
    (void)arg, (void)message;
    handled++;
}

/* ---- Answers that are not taken ------------------------------------------------------------- */

static void answer_to_rank_1(void *arg, const farside_message_t *message)
{
    static const char answer[5 * ANSWER_BYTES];
    const size_t bytes = handled % 8 == 0 ? sizeof answer : ANSWER_BYTES;
    const farside_status_t status = farside_am_send(NULL, 1, ANSWER, NULL, 0, answer, bytes);
    CHECK(status == FARSIDE_OK || status == FARSIDE_ERR_PEER_FAILED);
    count(arg, message);
}

static void a_hold_says_who_causes_it_and_ends_with_that_rank(void)
{
    CHECK(setenv("FARSIDE_WARN_AFTER", "1", 1) == 0);
    begin(false);
    OK(farside_am_register(ASK, answer_to_rank_1, NULL, 0));
    if (rank == 1) {
        while (count_in_log("messages from rank 2 have been held") == 0)
            poll_a_while();
        CHECK(count_in_log("because rank 1 has not taken") == 1);
        die(true);
    }
    for (int i = 0; rank == 2 && i < QUESTIONS; i++)
        OK(farside_am_send(NULL, 0, ASK, NULL, 0, NULL, 0));
    if (rank == 2) {
        OK(farside_am_flush(NULL, 0));
        atomic_store(&board->stage, 1);
    }
    while (atomic_load(&board->stage) == 0)
        poll_a_while();
    CHECK(rank != 0 || handled == QUESTIONS);
    (void)farside_finalize();
}

/* ---- Long messages that fail half-way ------------------------------------------------------- */

/* It returns with a request on rank 0, once rank 1 has asked for the payload and gone idle. */
static farside_request_t *start_long_message(const char *payload)
{
    farside_request_t *request = NULL;
    if (rank == 0)
        OK(farside_am_send_typed(NULL, 1, LONG, NULL, 0, payload,
                                 farside_layout(LONG_BYTES, FARSIDE_BYTE), &request));
    OK(farside_team_barrier(farside_team_world()));
    if (rank == 0)
        atomic_store(&board->stage, 1);
    if (rank == 1) {
        idle_until(1);
        OK(farside_am_register(LONG, count, NULL, 0));
        poll_a_while();
        atomic_store(&board->stage, 2);
    }
    idle_until(2);
    return request;
}

static void time_out_half_way(bool by_flush)
{
    begin(rank == 0);
    char *payload = new_buffer(1);
    farside_request_t *request = start_long_message(payload);
    if (rank == 0) {
        if (by_flush)
            OK(farside_request_free(request));
        FAILS(by_flush ? farside_am_flush(NULL, 1) : farside_request_wait(&request),
              FARSIDE_ERR_TIMEOUT, "gave up");
        protect(payload, LONG_BYTES);
        atomic_store(&board->stage, 3);
        if (by_flush)
            FAILS(farside_am_flush(NULL, 1), FARSIDE_ERR_TIMEOUT, "was cancelled");
        OK(farside_am_send(NULL, 1, LONG, NULL, 0, NULL, 0));
    }
    idle_until(3);
    OK(farside_am_quiesce());
    CHECK(handled == (rank == 1));
    OK(farside_finalize());
}

static void a_request_that_gives_up_cancels_its_message(void)
{
    time_out_half_way(false);
}

static void a_flush_that_gives_up_cancels_those_of_freed_requests(void)
{
    time_out_half_way(true);
}

static void a_payload_comes_back_when_its_target_dies(void)
{
    begin(false);
    char *payload = new_buffer(1);
    farside_request_t *request = start_long_message(payload);
    if (rank == 1) {
        idle_until(3);
        die(true);
    }
    poll_a_while();
    atomic_store(&board->stage, 3);
    FAILS(farside_request_wait(&request), FARSIDE_ERR_PEER_FAILED, "rank 1 ");
    protect(payload, LONG_BYTES);
    poll_a_while();
    (void)farside_finalize();
}

/* ---- A count that is given up --------------------------------------------------------------- */

static void stay_until_released(void *arg, const farside_message_t *message)
{
    (void)arg, (void)message;
    atomic_store(&board->stage, 1);
    idle_until(2);
}

/*
 * Rank 0 cannot count while its handler runs. Rank 1 has sent its counts, and waits for the sums.
 */
static void a_quiesce_that_gives_up_on_a_handler_breaks_the_team(void)
{
    CHECK(setenv("FARSIDE_PROGRESS_THREAD", "1", 1) == 0);
    CHECK(rank != 0 || setenv("FARSIDE_TIMEOUT", "2", 1) == 0);
    OK(start());
    OK(farside_am_register(ASK, stay_until_released, NULL, FARSIDE_HANDLER_ANY_THREAD));
    meet();
    if (rank == 1) {
        FAILS(farside_am_quiesce(), FARSIDE_ERR_PEER_FAILED, "rank 0 ");
        die(false);
    }
    OK(farside_am_send(NULL, 0, ASK, NULL, 0, NULL, 0));
    idle_until(1);
    FAILS(farside_am_quiesce(), FARSIDE_ERR_TIMEOUT, "a handler on another thread");
    atomic_store(&board->stage, 2);
    FAILS(farside_team_barrier(farside_team_world()), FARSIDE_ERR_TIMEOUT, "stopped half-way");
    die(false);
}

/* ---- Long collectives ----------------------------------------------------------------------- */

static char *tripwire;
static void (*when_tripped)(void);

static void trip(int number)
{
    (void)number;
    mprotect(tripwire, MIB, PROT_READ | PROT_WRITE);
    when_tripped();
}

/* Runs `function` inside a collective, when that first touches the MiB at `place`. */
static void interrupt_at(char *place, void (*function)(void))
{
    tripwire = place;
    when_tripped = function;
    protect(place, MIB);
    const struct sigaction once = {.sa_handler = trip, .sa_flags = SA_RESETHAND};
    CHECK(sigaction(SIGSEGV, &once, NULL) == 0);
}

static void announce(void)
{
    atomic_store(&board->stage, 1);
}

static void wait_for_the_announcement(void)
{
    idle_until(1);
}

static size_t heap_before;

static void check_the_heap(void)
{
    CHECK(heap_in_use() < heap_before + 12 * MIB);
}

/* Rank 3 stands still until the root has reached its last MiB, all of which passes rank 2. */
static void a_lagging_rank_makes_its_parent_buffer_nothing(void)
{
    if (hosts == 1)
        skip("on one node the ranks go in step, so none can lag");
    begin(false);
    char *buffer = new_buffer(rank + 1);
    heap_before = heap_in_use();
    if (rank == 0)
        interrupt_at(buffer + LONG_BYTES - MIB, announce);
    if (rank == 2)
        interrupt_at(buffer + LONG_BYTES / 2, check_the_heap);
    if (rank == 3)
        interrupt_at(buffer, wait_for_the_announcement);
    OK(farside_team_broadcast(farside_team_world(), 0, buffer, LONG_BYTES));
    CHECK(buffer[0] == 1 && memcmp(buffer, buffer + 1, LONG_BYTES - 1) == 0);
    OK(farside_finalize());
}

/* On one node the ranks go in step, so the root has to give up too. */
static void a_broadcast_that_gives_up_neither_writes_nor_keeps_the_rest(void)
{
    begin(rank == 1 || hosts == 1);
    char *buffer = new_buffer(rank + 1);
    heap_before = heap_in_use();
    if (rank == 0) {
        interrupt_at(buffer + 4 * MIB, wait_for_the_announcement);
        CHECK(farside_team_broadcast(farside_team_world(), 0, buffer, LONG_BYTES) ==
              (hosts == 1 ? FARSIDE_ERR_TIMEOUT : FARSIDE_OK));
    } else {
        FAILS(farside_team_broadcast(farside_team_world(), 0, buffer, LONG_BYTES),
              FARSIDE_ERR_TIMEOUT, "gave up");
        protect(buffer, LONG_BYTES);
        announce();
    }
    meet();
    check_the_heap();
    meet();
    die(false);
}

int main(int argc, char **argv)
{
    static const struct trial trials[] = {
        {TRIAL(a_hold_says_who_causes_it_and_ends_with_that_rank)},
        {TRIAL(a_request_that_gives_up_cancels_its_message), .ranks = 2},
        {TRIAL(a_flush_that_gives_up_cancels_those_of_freed_requests), .ranks = 2},
        {TRIAL(a_payload_comes_back_when_its_target_dies), .ranks = 2},
        {TRIAL(a_quiesce_that_gives_up_on_a_handler_breaks_the_team), .ranks = 2},
        {TRIAL(a_lagging_rank_makes_its_parent_buffer_nothing), .ranks = 4},
        {TRIAL(a_broadcast_that_gives_up_neither_writes_nor_keeps_the_rest), .ranks = 2},
        {0},
    };
    return run_trials(argc, argv, (const struct trial *const[]){trials, NULL});
}
