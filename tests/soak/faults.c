/*
 * The mode in which a rank is stopped or killed.
 *
 * All ranks run a doomed program until one of their calls fails. Each then seals its buffers, frees
 * the window and seals that memory too. The survivors also have a healthy program, which began
 * before the fault and goes on after it. The seals are checked last, when the victim has either
 * died or has woken up and done its worst.
 */
#include <signal.h>
#include <time.h>

#include "modes.h"
#include "step.h"

#define TIMEOUT "2"
#define STOP_NS (3 * SECOND) /* The survivors give up and seal their memory in this time. */
#define MOST_DELAY_US 500
#define STEPS_PER_STOP 200
#define MOST_CALLS 1500
#define MOST_BULK_CALLS 12
#define BULK_BYTES ((size_t)64 << 10)

/* When the victim is struck. */
static struct {
    enum fault fault;
    bool counts_only_bulk; /* Most calls are short, and the long copies matter most. */
    long calls;
    uint64_t delay_ns; /* From the start of that call, or 0 for just before it. */
    atomic_long calls_made;
} strike;

/* The kernel sends the signal, so it comes at any instruction, and to a stopped process too. */
static void signal_self_after(int number, uint64_t ns)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    const struct itimerspec when = {.it_value = {(time_t)(ns / SECOND), (long)(ns % SECOND)}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &when, NULL) == 0);
}

static void count_down(void)
{
    const bool is_bulk = current_access.verb != NULL && current_access.bytes >= BULK_BYTES;
    if ((strike.counts_only_bulk && !is_bulk) ||
        atomic_fetch_add(&strike.calls_made, 1) != strike.calls)
        return;

    const int number = strike.fault == STOP ? SIGSTOP : SIGKILL;
    atomic_store(&model->has_struck, true);
    if (strike.fault == STOP)
        signal_self_after(SIGCONT, STOP_NS);
    else
        atomic_store(&board->died_at, now_ns());
    if (strike.delay_ns > 0)
        signal_self_after(number, strike.delay_ns);
    else
        CHECK(kill(getpid(), number) == 0);
}

static void plan_strike(struct dice *dice, enum fault fault)
{
    strike.fault = fault;
    strike.counts_only_bulk = one_in(dice, 2);
    strike.calls = (long)below(dice, strike.counts_only_bulk ? MOST_BULK_CALLS : MOST_CALLS);
    strike.delay_ns = one_in(dice, 4) ? 0 : 1000 * size_up_to(dice, MOST_DELAY_US);
}

/* A stopped rank is never declared dead. */
static bool is_due_to_fault(farside_status_t status)
{
    return atomic_load(&model->has_struck) &&
           ((status == FARSIDE_ERR_TIMEOUT && strike.fault != KILL) ||
            (status == FARSIDE_ERR_PEER_FAILED && strike.fault != STOP));
}

/* This wait has no time limit, as those of Farside have, but it does make progress. */
static void gather(atomic_int *arrivals, int count)
{
    atomic_fetch_add(arrivals, 1);
    while (atomic_load(arrivals) < count) {
        MUST(farside_progress());
        pause_for(1e-3);
    }
}

/* On a busy machine a stop may end before any call has given up, and then another follows. */
static void run_for_ever(void *arg)
{
    struct program *program = arg;
    for (;;) {
        take_step(program);
        if (program->steps % STEPS_PER_STOP == 0 && atomic_load(&strike.calls_made) > strike.calls)
            atomic_store(&strike.calls_made, 0);
    }
}

static void run_for(struct program *program, long steps)
{
    for (long i = 0; program != NULL && i < steps; i++)
        take_step(program);
}

static void ignore(void *unused, const farside_message_t *message)
{
    (void)unused, (void)message;
}

static void connect_all_ranks(void)
{
    MUST(farside_am_register(FARSIDE_HANDLERS - 1, ignore, NULL, 0));
    for (int other = 0; other < ranks; other++)
        MUST(farside_am_send(NULL, other, FARSIDE_HANDLERS - 1, NULL, 0, NULL, 0));
    MUST(farside_am_quiesce());
}

void check_recovery(const struct scenario *scenario)
{
    struct dice dice = scenario->dice;
    const int victim = between(&dice, 0, ranks - 1);
    /* UCX 1.13 can abort a rank whose peer dies as they connect, so then all connect beforehand. */
    const bool connects_early =
        fault_of(scenario->seed) != STOP && getenv("PUTS_ARE_OLD_UCXS") != NULL;
    const struct cast doomed_cast = {.windows = 1,
                                     .threads = scenario->threads,
                                     .is_doomed = true,
                                     .has_no_contexts = connects_early};
    const struct cast healthy_cast = {
        .first_window = 1, .windows = 2, .threads = scenario->threads};
    plan_strike(&dice, fault_of(scenario->seed));
    is_excused = is_due_to_fault;
    CHECK(setenv("FARSIDE_TIMEOUT", strike.fault == KILL ? "0" : TIMEOUT, 1) == 0);
    CHECK(setenv("FARSIDE_LOG", "none", 0) == 0); /* The expected errors would hide a report. */
    if (rank == victim)
        fprintf(stderr, "rank %d is to be %s\n", rank, strike.fault == STOP ? "stopped" : "killed");
    join_job(scenario);
    if (connects_early)
        connect_all_ranks();
    meet();

    struct program *doomed = begin_program(dice_for(dice, 0), doomed_cast, NOBODY);
    struct program *healthy =
        rank != victim ? begin_program(dice_for(dice, 1), healthy_cast, victim) : NULL;
    run_for(healthy, scenario->steps);
    meet();

    before_call = rank == victim ? count_down : NULL;
    try_work(run_for_ever, doomed);
    before_call = NULL;
    end_broken_program(doomed);

    if (healthy != NULL) {
        gather(&model->recovered, ranks - 1);
        run_for(healthy, scenario->steps);
    }
    begin_step(0, "waiting for the victim");
    gather(&model->finished, strike.fault == STOP ? ranks : ranks - 1);

    /* By now the victim has sent all that it will, and these steps give that time to arrive. */
    run_for(healthy, scenario->steps);
    if (healthy != NULL)
        end_program(healthy);
    gather(&model->ended, strike.fault == STOP ? ranks : ranks - 1);
    check_seals();
    MUST(farside_finalize());
}
