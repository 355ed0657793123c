#include "steer.h"

#include <glob.h>
#include <signal.h>

#include "buffer.h"

#define NAP 2e-4

void (*on_idle)(void);

static void run_idle_hook(void *unused)
{
    (void)unused;
    if (on_idle != NULL)
        on_idle();
}

void begin(void)
{
    CHECK(setenv("FARSIDE_TIMEOUT", "10", 0) == 0);
    idle_callback = run_idle_hook;
    OK(start());
}

void leave(void)
{
    check_seals();
    hasten_clock(true);
    if (farside_rank() >= 0)
        farside_finalize();
    check_seals();
    die(false); /* That frees any rank that waits for this one in the bootstrap. */
}

void reach_stage(int stage)
{
    for (int seen = 0; seen < stage;)
        atomic_compare_exchange_weak(&board->stage, &seen, stage);
}

static void serve_briefly(void)
{
    if (farside_rank() >= 0)
        farside_progress();
    pause_for(NAP);
}

void await_stage(int stage)
{
    while (atomic_load(&board->stage) < stage)
        serve_briefly();
}

void serve_a_while(void)
{
    for (int turn = 0; turn < 50; turn++)
        serve_briefly();
}

static void send_signal(int other, int number)
{
    CHECK(kill(atomic_load(&board->pids[other]), number) == 0);
}

/* A thread that has ended counts as stopped. */
static bool is_thread_stopped(const char *stat_path)
{
    char state = 'T';
    FILE *file = fopen(stat_path, "re");
    if (file != NULL) {
        if (fscanf(file, "%*s (%*[^)]) %c", &state) != 1)
            state = 'T';
        fclose(file);
    }
    return state == 'T';
}

static bool is_stopped(int other)
{
    char pattern[64];
    glob_t threads;
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/stat", atomic_load(&board->pids[other]));
    CHECK(glob(pattern, 0, NULL, &threads) == 0);
    bool stopped = true;
    for (size_t i = 0; i < threads.gl_pathc; i++)
        stopped &= is_thread_stopped(threads.gl_pathv[i]);
    globfree(&threads);
    return stopped;
}

void await_stop(int other)
{
    while (!is_stopped(other))
        pause_for(NAP);
}

void freeze(int other)
{
    send_signal(other, SIGSTOP);
    await_stop(other);
}

void thaw(int other)
{
    send_signal(other, SIGCONT);
}

void stop_here(void)
{
    raise(SIGSTOP);
}

void slay(int other)
{
    atomic_store(&board->died_at, now_ns());
    send_signal(other, SIGKILL);
}
