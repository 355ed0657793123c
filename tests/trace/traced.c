/*
 * traced NAME [killed]: on two ranks, one epoch of each kind on a window of that name. Rank 0 then
 * prints the counts of that window, and of one that was not used.
 */
#include <farside.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(farside_status_t status)
{
    if (status != FARSIDE_OK)
        exit(EXIT_FAILURE);
}

static void run_epochs(farside_win_t *win)
{
    static const int64_t words[3] = {1, 2, 3};
    const int other = 1 - farside_rank();
    int64_t result[2];

    check(farside_win_fence(win, 0));
    check(farside_put(win, other, 0, words, sizeof words));
    if (farside_rank() == 1)
        usleep(200000);
    check(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));

    check(farside_win_post(win, 1, &other, 0));
    check(farside_win_start(win, 1, &other, 0));
    check(farside_get(win, other, 0, result, sizeof result));
    check(farside_win_complete(win));
    check(farside_win_wait(win));

    check(farside_win_lock(win, other, FARSIDE_LOCK_SHARED, 0));
    check(farside_win_lock(win, farside_rank(), FARSIDE_LOCK_SHARED, 0));
    check(farside_accumulate(win, farside_rank(), 0, words, 1, FARSIDE_INT64, FARSIDE_OP_SUM));
    check(farside_win_unlock(win, other));
    check(farside_win_unlock(win, farside_rank()));

    check(farside_win_lock_all(win, 0));
    check(farside_put(win, other, 1000, words, 1) == FARSIDE_ERR_RANGE ? FARSIDE_OK
                                                                       : FARSIDE_ERR_STATE);
    check(farside_win_unlock_all(win));
    check(farside_win_fence(win, 0));
}

static void print_counts(const char *title, const farside_win_t *win)
{
    for (farside_route_t route = FARSIDE_ROUTE_MAPPED; route <= FARSIDE_ROUTE_DEVICE + 1; route++) {
        farside_stats_t stats = {.size = sizeof stats};
        farside_status_t status = farside_win_stats(win, route, &stats);
        printf("%s, %s: %s %d %d\n", title, farside_route_name(route), farside_status_name(status),
               (int)stats.operations, (int)stats.bytes);
    }
}

int main(int argc, char **argv)
{
    void *base;
    farside_win_t *used, *unused;
    farside_win_options_t options = {.size = sizeof options, .name = argv[1]};
    check(farside_init(NULL));
    check(farside_win_allocate(farside_team_world(), 64, 8, &options, &base, &used));
    check(farside_win_allocate(farside_team_world(), 64, 8, NULL, &base, &unused));
    run_epochs(used);
    if (fork() == 0) { /* A child that writes out its buffers must add nothing to the trace. */
        fflush(NULL);
        _exit(EXIT_SUCCESS);
    }
    wait(NULL);
    if (farside_rank() == 0) {
        print_counts("used", used);
        print_counts("unused", unused);
    }
    if (argc > 2 && farside_rank() == 1) {
        usleep(500000);
        raise(SIGKILL);
    }
    check(farside_team_barrier(farside_team_world()));
    check(farside_finalize());
}
