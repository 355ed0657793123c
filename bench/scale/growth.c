/*
 * growth none|fence|lock_all|window: what grows with the number of ranks.
 *
 * It takes the named step STEPS times, so that the packets of FARSIDE_STATS can be set beside those
 * of `none`. Rank 0 prints the slowest rank's milliseconds in farside_init(), and its own heap in
 * bytes: after that, and for each window.
 */
#include <farside.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define STEPS 20

static void must(farside_status_t status)
{
    if (status != FARSIDE_OK)
        exit(EXIT_FAILURE);
}

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

/* Pages that several processes share count in part for each. */
static double resident_kib(void)
{
    double kib = 0;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    for (char line[256]; file != NULL && kib == 0 && fgets(line, sizeof line, file) != NULL;)
        kib = strncmp(line, "Pss:", 4) == 0 ? strtod(line + 4, NULL) : 0;
    if (file != NULL)
        fclose(file);
    return kib;
}

static farside_win_t *new_window(void)
{
    void *base;
    farside_win_t *win;
    must(farside_win_allocate(farside_team_world(), 8, 8, NULL, &base, &win));
    return win;
}

/* An epoch puts a word to the rank that is farthest round the ring. */
static void take_step(const char *step, farside_win_t *win)
{
    static const uint64_t word = 1;
    const int target = (farside_rank() + farside_ranks() / 2) % farside_ranks();
    if (strcmp(step, "fence") == 0) {
        must(farside_put(win, target, 0, &word, sizeof word));
        must(farside_win_fence(win, 0));
    } else if (strcmp(step, "lock_all") == 0) {
        must(farside_win_lock_all(win, 0));
        must(farside_put(win, target, 0, &word, sizeof word));
        must(farside_win_unlock_all(win));
    } else if (strcmp(step, "window") == 0) {
        new_window();
    }
}

int main(int argc, char **argv)
{
    double start_up = -milliseconds();
    must(farside_init(NULL));
    start_up += milliseconds();
    const double idle_heap = heap_bytes();
    must(farside_team_allreduce(farside_team_world(), &start_up, 1, FARSIDE_DOUBLE, FARSIDE_OP_MAX,
                                &start_up));

    farside_win_t *win = new_window();
    must(farside_win_fence(win, 0));
    const double resident = resident_kib();
    double growth = -heap_bytes();
    for (int i = 0; i < STEPS; i++)
        take_step(argc > 1 ? argv[1] : "none", win);
    growth += heap_bytes();

    if (farside_rank() == 0)
        printf("%d %.0f %.0f %.0f %.0f\n", STEPS, start_up, resident, idle_heap, growth / STEPS);
    must(farside_finalize());
}
