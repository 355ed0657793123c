/* What a rank costs while it does nothing: its memory, and its share of a core. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

/* So that the connection, and whatever else starts on first use, is counted. */
static void touch_target(const struct trial *trial)
{
    uint64_t word = 0;
    must(farside_get(trial->win, trial->target, trial->disp, &word, sizeof word));
    must(farside_win_flush_all(trial->win));
    barrier();
}

/* The whole process's proportional set size, in which a page shared by n processes counts 1/n. */
double probe_memory(struct trial *trial)
{
    static const char path[] = "/proc/self/smaps_rollup";
    touch_target(trial);
    FILE *file = fopen(path, "r");
    if (file == NULL)
        fail("cannot read %s: %s", path, strerror(errno));

    double kib = 0;
    for (char line[256]; kib == 0 && fgets(line, sizeof line, file) != NULL;) {
        if (strncmp(line, "Pss:", 4) == 0)
            kib = strtod(line + 4, NULL);
    }
    fclose(file);
    if (kib == 0)
        fail("%s has no Pss line", path);
    return kib / 1024;
}

/* Of all threads. */
static double cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

static double percent_of_core(const struct trial *trial, bool sleeps)
{
    touch_target(trial);
    uint64_t start = now_ns();
    double cpu_start = cpu_ns();
    struct timespec left = {.tv_nsec = trial->session->quick ? 10000000 : 500000000};
    while (sleeps && nanosleep(&left, &left) != 0)
        continue;
    barrier();
    return 100 * (cpu_ns() - cpu_start) / (double)(now_ns() - start);
}

double probe_idle_in_barrier(struct trial *trial)
{
    return percent_of_core(trial, trial->session->rank == 0);
}

double probe_idle_asleep(struct trial *trial)
{
    return percent_of_core(trial, true);
}
