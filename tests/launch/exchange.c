/*
 * The start-up layer alone, under a real launcher. Each rank prints one line: "exchanged", or what
 * went wrong. The argument is a path, on a shared file system, that doesn't exist yet.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "boot/boot.h"

/* Zeroes are in it, so that data which is taken for a string comes back short. */
static unsigned char pattern(int rank, size_t round, size_t index)
{
    return (unsigned char)((size_t)rank * 31 + round * 7 + index);
}

static farside_status_t gather(size_t round, size_t bytes)
{
    size_t ranks = (size_t)fs_job.ranks;
    unsigned char *all = calloc(ranks + 1, bytes);
    if (all == NULL)
        return FS_FAIL_MEMORY("a test");
    unsigned char *mine = all + ranks * bytes;
    for (size_t i = 0; i < bytes; i++)
        mine[i] = pattern(fs_job.rank, round, i);

    farside_status_t status = fs_boot_allgather(mine, bytes, all);
    for (size_t i = 0; i < ranks * bytes && status == FARSIDE_OK; i++) {
        if (all[i] != pattern((int)(i / bytes), round, i % bytes))
            status = FS_FAIL(FARSIDE_ERR_MISMATCH, "byte %zu of round %zu is wrong", i, round);
    }
    free(all);
    return status;
}

/* The last rank comes late, and leaves a mark just before it does. */
static farside_status_t meet(const char *mark)
{
    if (fs_job.rank == fs_job.ranks - 1) {
        usleep(300000);
        close(creat(mark, 0600));
    }
    farside_status_t status = fs_boot_barrier();
    if (status == FARSIDE_OK && access(mark, F_OK) != 0)
        return FS_FAIL(FARSIDE_ERR_MISMATCH, "the barrier did not wait for the last rank");
    return status;
}

/* Had PMIx's thread left the signal unblocked, it would take it, and the process would die. */
static farside_status_t await_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    return sigwaitinfo(&set, NULL) == SIGUSR1 ? FARSIDE_OK : FS_FAIL_ERRNO("take a signal");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;

    static const size_t sizes[] = {1, 8, 8, 100000, 3, 4096};
    farside_status_t status = fs_boot_open(NULL);
    for (size_t round = 0; round < 2 * FS_COUNT_OF(sizes) && status == FARSIDE_OK; round++)
        status = gather(round, sizes[round % FS_COUNT_OF(sizes)]);
    if (status == FARSIDE_OK)
        status = meet(argv[1]);
    if (status == FARSIDE_OK)
        status = await_signal();

    puts(status == FARSIDE_OK ? "exchanged" : farside_last_error());
    fs_boot_close();
    return 0;
}
