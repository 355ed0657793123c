#include "steer.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "suite.h"

pid_t thread_of(int rank)
{
    pid_t thread = gettid();
    MUST(farside_team_broadcast(suite.world, rank, &thread, sizeof thread));
    return thread;
}

static char state_of(pid_t thread)
{
    char path[64];
    char state = 0;
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", thread, thread);
    FILE *file = fopen(path, "re");
    if (file == NULL || fscanf(file, "%*s (%*[^)]) %c", &state) != 1)
        bail_out(PLACE("a thread's state"), "cannot be read from %s", path);
    fclose(file);
    return state;
}

void await_sleep(pid_t thread)
{
    while (state_of(thread) != 'S')
        yield_core();
}

void *new_untouched(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        bail_out(PLACE("mmap"), "cannot give %zu bytes", bytes);
    return pages;
}

void await_touch(void *pages)
{
    unsigned char state = 0;
    while (CHECK(mincore(pages, 1, &state) == 0) && (state & 1) == 0)
        yield_core();
}

static atomic_int *count_in(const struct window *steps)
{
    return segment_of(steps, 0).base;
}

void reach_step(const struct window *steps, int step)
{
    atomic_store(count_in(steps), step);
    syscall(SYS_futex, count_in(steps), FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void await_step(const struct window *steps, int step)
{
    atomic_int *count = count_in(steps);
    for (int seen; (seen = atomic_load(count)) < step;)
        syscall(SYS_futex, count, FUTEX_WAIT, seen, NULL, NULL, 0);
}

void apply_filter(struct sock_filter *steps, size_t count)
{
    const struct sock_fprog program = {(unsigned short)count, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        bail_out(PLACE("seccomp"), "is not available");
}
