/* A signal and not a thread, so that a run at the single thread level really has one thread. */
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

#include "runner.h"
#include "suite.h"

static struct sigaction former[NSIG];

/* One write, so that the ranks' lines don't mix. Safe in a signal handler. */
static void say(const char *event)
{
    char digits[16] = "";
    char *rank = digits + sizeof digits - 1;
    unsigned rest = (unsigned)suite.rank;
    do
        *--rank = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);

    const char *parts[] = {
        "Bail out! Rank ", rank, event, check_title(), " (", check_last_note(), "), in or after ",
        check_last_call()};
    char line[1024];
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t bytes = smaller(strlen(parts[i]), sizeof line - 1 - length);
        memcpy(line + length, parts[i], bytes);
        length += bytes;
    }
    line[length++] = '\n';
    if (write(STDOUT_FILENO, line, length) < 0)
        _exit(EXIT_FAILURE);
}

static void on_alarm(int number)
{
    (void)number;
    void *frames[24];
    say(" hangs in ");
    backtrace_symbols_fd(frames, backtrace(frames, COUNT_OF(frames)), STDERR_FILENO);
    sleep(1); /* The other ranks have their say before the launcher ends them. */
    _exit(EXIT_FAILURE);
}

/* On return the fault repeats, for the sanitizer's handler or a core dump. */
static void on_crash(int number)
{
    say(" crashed in ");
    sigaction(number, &former[number], NULL);
}

void watchdog_install(void)
{
    backtrace(&(void *){NULL}, 1); /* The first call loads a library, which a handler must not. */
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);

    const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash}, &former[crashes[i]]);
}

void watchdog_wind(unsigned seconds)
{
    alarm(seconds);
}
