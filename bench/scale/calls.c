/*
 * calls COUNT: rank 0 makes that many each of three calls on the last rank, with a flush after
 * each. bench/scale/instructions counts what they take.
 */
#include <farside.h>
#include <stdlib.h>

static void must(farside_status_t status)
{
    if (status != FARSIDE_OK)
        exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    uint64_t word = 1, old;
    void *base;
    farside_win_t *win;
    must(farside_init(NULL));
    must(farside_win_allocate(farside_team_world(), sizeof word, 1, NULL, &base, &win));
    must(farside_win_lock_all(win, 0));
    const int target = farside_ranks() - 1;
    for (long i = 0; farside_rank() == 0 && i < count; i++) {
        must(farside_put(win, target, 0, &word, sizeof word));
        must(farside_win_flush(win, target));
        must(farside_get(win, target, 0, &old, sizeof old));
        must(farside_win_flush(win, target));
        must(farside_fetch_and_op(win, target, 0, &word, FARSIDE_UINT64, FARSIDE_OP_SUM, &old));
        must(farside_win_flush(win, target));
    }
    must(farside_win_unlock_all(win));
    must(farside_finalize());
}
