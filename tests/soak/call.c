#include "call.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>

#define STEP_SECONDS 60 /* A step takes milliseconds, so one that takes this long has hung. */

_Thread_local struct access current_access;
void (*before_call)(void);
bool (*is_excused)(farside_status_t status);

static long step_number;
static const char *step_name = "start";
static _Thread_local const char *latest_call = "none";
static _Thread_local jmp_buf *way_out;

static void say(const char *what)
{
    const struct access *access = &current_access;
    char range[64] = "";
    char during[192] = "";
    if (access->bytes > 0)
        snprintf(range, sizeof range, " of %zu bytes at %zu", access->bytes, access->offset);
    if (access->verb != NULL)
        snprintf(during, sizeof during, ", %s%s on target %d of window %d (%s)", access->verb,
                 range, access->target, access->window, access->flavor);
    dprintf(STDERR_FILENO, "rank %d, step %ld (%s), last call %.*s%s: %s\n", rank, step_number,
            step_name, (int)strcspn(latest_call, "("), latest_call, during, what);
}

void report(const char *format, ...)
{
    char what[512];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    say(what);
    _exit(EXIT_FAILURE);
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    report("signal %d at %p, %s", number, info->si_addr,
           number == SIGSEGV && info->si_code == SEGV_ACCERR
               ? "which is protected, as memory that Farside has handed back is"
               : "which is not mapped");
}

/* The first rank to end takes the job with it, so it leaves the others time to speak. */
static void on_hang(int number)
{
    (void)number;
    say("it hangs");
    sleep(2);
    _exit(EXIT_FAILURE);
}

void watch_for_crashes_and_hangs(void)
{
    const struct sigaction crash = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGSEGV, &crash, NULL) == 0 && sigaction(SIGBUS, &crash, NULL) == 0);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_hang}, NULL) == 0);
    alarm(STEP_SECONDS);
}

void begin_step(long number, const char *name)
{
    step_number = number;
    step_name = name;
    current_access.verb = NULL;
    alarm(STEP_SECONDS);
}

void begin_call(const char *text)
{
    latest_call = text;
    if (before_call != NULL)
        before_call();
}

bool end_call(farside_status_t status)
{
    if (status != FARSIDE_OK && (way_out == NULL || !is_excused(status)))
        report("%s: %s", farside_status_name(status), farside_last_error());
    return status == FARSIDE_OK;
}

bool try_work(void (*work)(void *arg), void *arg)
{
    jmp_buf here;
    if (setjmp(here) != 0) {
        way_out = NULL;
        return false;
    }
    way_out = &here;
    work(arg);
    way_out = NULL;
    return true;
}

void escape(void)
{
    longjmp(*way_out, 1);
}
