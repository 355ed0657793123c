/* Two ranks on one machine. Puts and gets must complete while the target process is stopped. */
#include <signal.h>
#include <unistd.h>

#include "check.h"

#define BYTES (1 << 20)
#define TARGET 1

static unsigned char source[BYTES], result[BYTES];

static bool is_stopped(pid_t process)
{
    char path[64], line[512];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
    FILE *file = fopen(path, "re");
    CHECK(file != NULL && fgets(line, sizeof line, file) != NULL);
    fclose(file);
    return strstr(line, ") T ") != NULL;
}

static void fill(unsigned round)
{
    for (size_t i = 0; i < BYTES; i++)
        source[i] = (unsigned char)(i % 251 + round);
}

static void put_and_get(farside_win_t *win, size_t bytes, unsigned round)
{
    fill(round);
    OK(farside_put(win, TARGET, 0, source, bytes));
    OK(farside_win_flush(win, TARGET));
    OK(farside_get(win, TARGET, 0, result, bytes));
    OK(farside_win_flush(win, TARGET));
    CHECK(memcmp(result, source, bytes) == 0);
}

static void run(farside_win_t *win, const void *base, pid_t target)
{
    farside_team_t *world = farside_team_world();
    if (farside_rank() != TARGET) {
        OK(farside_win_lock(win, TARGET, FARSIDE_LOCK_EXCLUSIVE, 0));
        put_and_get(win, BYTES, 1); /* The connection and the lock need the target's CPU. */
        CHECK(kill(target, SIGSTOP) == 0);
        while (!is_stopped(target))
            usleep(1000);

        put_and_get(win, 8, 2);
        put_and_get(win, BYTES, 3);
        CHECK(is_stopped(target) && kill(target, SIGCONT) == 0);
        OK(farside_win_unlock(win, TARGET));
    }
    OK(farside_team_barrier(world));
    fill(3);
    CHECK(farside_rank() != TARGET || memcmp(base, source, BYTES) == 0);
    OK(farside_win_free(win));
}

int main(void)
{
    OK(farside_init(NULL));
    CHECK(farside_ranks() == 2);
    farside_team_t *world = farside_team_world();
    pid_t target = getpid();
    OK(farside_team_broadcast(world, TARGET, &target, sizeof target));

    farside_win_t *win;
    void *base;
    OK(farside_win_allocate(world, BYTES, 1, NULL, &base, &win));
    run(win, base, target);

    static unsigned char own[BYTES];
    OK(farside_win_create(world, own, BYTES, 1, NULL, &win));
    run(win, own, target);
    OK(farside_finalize());
    return 0;
}
