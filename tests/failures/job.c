#include "job.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#define SKIPPED 77
#define JOB_SECONDS 90
#define JOBS_AT_ONCE 4 /* They mostly sleep. */

struct shared {
    struct board board;
    atomic_int barriers, meetings; /* Arrivals in the bootstrap, and at meet(). */
    atomic_bool has_death;         /* Set by the ranks' parent. */
    unsigned char data[1 << 20];
};

struct board *board;
int rank, ranks, hosts = 1;
long attempt;
farside_thread_level_t thread_level;
void (*before_bootstrap)(void);
void (*idle_callback)(void *unused);
const struct trial *running_trial;

static struct shared *shared;
static char log_text[1 << 16];

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void pause_for(double seconds)
{
    uint64_t ns = (uint64_t)(seconds * 1e9);
    struct timespec left = {(time_t)(ns / SECOND), (long)(ns % SECOND)};
    while (nanosleep(&left, &left) != 0)
        continue;
}

/* ---- In a rank ------------------------------------------------------------------------------ */

void fail_at(const char *file, int line, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "%s:%d: rank %d, attempt %ld: %s\n", file, line, rank, attempt, text);
    _exit(EXIT_FAILURE);
}

void skip(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    _exit(SKIPPED);
}

void expect_at(const char *file, int line, farside_status_t got, farside_status_t wanted,
               const char *words)
{
    if (got != wanted || strstr(farside_last_error(), words) == NULL)
        fail_at(file, line, "expected %s \"%s\", and got %s \"%s\"", farside_status_name(wanted),
                words, farside_status_name(got), farside_last_error());
}

/* Returns the count at which all have arrived. */
static int arrive(atomic_int *arrivals)
{
    return (atomic_fetch_add(arrivals, 1) / ranks + 1) * ranks;
}

void meet(void)
{
    for (int goal = arrive(&shared->meetings); atomic_load(&shared->meetings) < goal;) {
        if (farside_rank() >= 0)
            farside_progress();
        pause_for(1e-3);
    }
}

static int await_all(void)
{
    for (int goal = arrive(&shared->barriers); atomic_load(&shared->barriers) < goal;) {
        if (atomic_load(&shared->has_death))
            return atomic_load(&shared->barriers) >= goal ? 0 : -1;
        pause_for(2e-4);
    }
    return 0;
}

static int barrier(void *unused)
{
    (void)unused;
    if (before_bootstrap != NULL)
        before_bootstrap();
    return atomic_load(&shared->has_death) ? -1 : await_all();
}

static int allgather(void *unused, const void *mine, size_t bytes, void *all)
{
    CHECK(bytes * (size_t)ranks <= sizeof shared->data);
    memcpy(shared->data + bytes * (size_t)rank, mine, bytes);
    if (barrier(unused) != 0)
        return -1;
    memcpy(all, shared->data, bytes * (size_t)ranks);
    return await_all();
}

farside_status_t start(void)
{
    farside_bootstrap_t bootstrap = {sizeof bootstrap, rank,    ranks,
                                     allgather,        barrier, .arg = NULL};
    farside_init_options_t options = {
        .size = sizeof options, .thread_level = thread_level, .bootstrap = &bootstrap};
    options.idle = idle_callback;
    return farside_init(&options);
}

bool shell(const char *command)
{
    char *const words[] = {(char *)"sh", (char *)"-c", (char *)command, NULL};
    pid_t child;
    int status;
    return posix_spawnp(&child, "sh", NULL, NULL, words, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

void die(bool killed)
{
    atomic_store(&board->died_at, now_ns());
    if (killed)
        raise(SIGKILL);
    _exit(EXIT_SUCCESS);
}

static void read_log(void)
{
    ssize_t bytes = pread(STDERR_FILENO, log_text, sizeof log_text - 1, 0);
    log_text[bytes > 0 ? bytes : 0] = '\0';
}

int count_in_log(const char *words)
{
    int count = 0;
    read_log();
    for (const char *at = log_text; (at = strstr(at, words)) != NULL; at++)
        count++;
    return count;
}

/* The hosts are those of tests/testbed/hosts, and get the ranks in blocks. */
static void move_to_host(int host)
{
    char path[64];
    char pid[16] = "";
    snprintf(path, sizeof path, "/run/testbed/h%d.pid", host);
    FILE *file = fopen(path, "re");
    CHECK(file != NULL && fscanf(file, "%15s", pid) == 1 && fclose(file) == 0);

    static const char *const spaces[] = {"net", "uts", "ipc", "mnt"};
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        snprintf(path, sizeof path, "/proc/%s/ns/%s", pid, spaces[i]);
        int space = open(path, O_RDONLY | O_CLOEXEC);
        CHECK(space >= 0 && setns(space, 0) == 0 && close(space) == 0);
    }
}

static _Noreturn void be_rank(const struct trial *trial)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    atomic_store(&board->pids[rank], getpid());
    if (hosts > 1)
        move_to_host(1 + rank * hosts / ranks);
    running_trial = trial;
    trial->run();
    exit(EXIT_SUCCESS);
}

/* ---- In the ranks' parent ------------------------------------------------------------------- */

/* A dead rank is not reaped until all have ended, as under a launcher that is slow to notice. */
static int await_ranks(const pid_t *pids, unsigned seconds)
{
    const uint64_t end = now_ns() + (seconds != 0 ? seconds : JOB_SECONDS) * SECOND;
    for (int ended = 0; ended < ranks; pause_for(2e-3)) {
        ended = 0;
        for (int i = 0; i < ranks; i++) {
            siginfo_t how = {0};
            if (waitid(P_PID, (id_t)pids[i], &how, WEXITED | WNOHANG | WNOWAIT) != 0 ||
                how.si_pid == 0)
                continue;
            ended++;
            bool has_died = atomic_load(&board->died_at) != 0;
            atomic_store(&shared->has_death, has_died);
            if (how.si_code == CLD_EXITED && how.si_status != EXIT_SUCCESS)
                return how.si_status;
            if (how.si_code != CLD_EXITED && !(has_died && how.si_status == SIGKILL)) {
                fprintf(stderr, "rank %d, attempt %ld: signal %d\n", i, attempt, how.si_status);
                return EXIT_FAILURE;
            }
        }
        if (now_ns() > end) {
            fprintf(stderr, "attempt %ld hung, and %d ranks had ended\n", attempt, ended);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

static int run_job(const struct trial *trial)
{
    pid_t pids[MOST_RANKS] = {0};
    memset(shared, 0, offsetof(struct shared, data));
    CHECK(ftruncate(STDERR_FILENO, 0) == 0);
    for (rank = 0; rank < ranks; rank++) {
        pids[rank] = fork();
        CHECK(pids[rank] >= 0);
        if (pids[rank] == 0)
            be_rank(trial);
    }
    int status = await_ranks(pids, trial->seconds);
    for (int i = 0; i < ranks; i++)
        kill(pids[i], SIGKILL);
    for (int i = 0; i < ranks; i++)
        waitpid(pids[i], NULL, 0);
    return status;
}

static _Noreturn void run_trial(const struct trial *trial)
{
    int log = memfd_create("log", 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED && log >= 0 && fcntl(log, F_SETFL, O_APPEND) == 0);
    int report = dup(STDOUT_FILENO);
    CHECK(report >= 0 && dup2(log, STDERR_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0);
    board = &shared->board;
    ranks = trial->ranks != 0 ? trial->ranks : 3;

    const uint64_t begun = now_ns();
    int status;
    do {
        attempt++;
        status = run_job(trial);
    } while (status == EXIT_SUCCESS && trial->repeat != NULL && trial->repeat());

    read_log();
    char *rest = log_text;
    if (status == SKIPPED)
        dprintf(report, "ok - %s # SKIP %s\n", trial->name, strsep(&rest, "\n"));
    else
        dprintf(report, "%sok - %s (%ld %s, %.1f s)\n", status == EXIT_SUCCESS ? "" : "not ",
                trial->name, attempt, attempt == 1 ? "job" : "jobs",
                (double)(now_ns() - begun) / 1e9);
    bool passed = status == EXIT_SUCCESS || status == SKIPPED;
    for (int lines = 0; rest != NULL && lines < 40;) {
        const char *line = strsep(&rest, "\n");
        if (!passed || strncmp(line, "note: ", 6) == 0 || strncmp(line, "unruly: ", 8) == 0)
            lines += dprintf(report, "# %.400s\n", line) > 0;
    }
    _exit(passed ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Waits until no more than `most` cases are running. Returns whether those that ended passed. */
static bool reap(int *running, int most)
{
    bool passed = true;
    for (int status = 0; *running > most; --*running)
        passed &= wait(&status) > 0 && status == 0;
    return passed;
}

static bool is_picked(const struct trial *trial, int count, char **words)
{
    for (int i = 0; i < count; i++) {
        if (strstr(trial->name, words[i]) != NULL)
            return true;
    }
    return count == 0;
}

int run_trials(int argc, char **argv, const struct trial *const *groups)
{
    int first = 1;
    if (argc > 1 && strncmp(argv[1], "--hosts=", 8) == 0)
        hosts = (int)strtol(argv[first++] + 8, NULL, 10);

    int cases = 0;
    int running = 0;
    bool passed = true;
    for (; *groups != NULL; groups++) {
        for (const struct trial *trial = *groups; trial->name != NULL; trial++) {
            if (!is_picked(trial, argc - first, argv + first))
                continue;
            passed &= reap(&running, trial->alone ? 0 : JOBS_AT_ONCE - 1);
            pid_t child = fork();
            CHECK(child >= 0);
            if (child == 0)
                run_trial(trial);
            cases++;
            running++;
            passed &= reap(&running, trial->alone ? 0 : JOBS_AT_ONCE);
        }
    }
    passed &= reap(&running, 0);
    printf("1..%d\n", cases);
    return passed && cases > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
