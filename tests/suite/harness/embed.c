/* A job without a launcher: forked ranks, whose bootstrap is a barrier and a shared buffer. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner.h"
#include "suite.h"

struct board {
    pthread_barrier_t barrier;
    unsigned char data[4 * MIB];
};

static farside_bootstrap_t bootstrap;

static int barrier(void *arg)
{
    struct board *board = arg;
    int result = pthread_barrier_wait(&board->barrier);
    return result == PTHREAD_BARRIER_SERIAL_THREAD ? 0 : result;
}

static int allgather(void *arg, const void *mine, size_t bytes, void *all)
{
    struct board *board = arg;
    if (bytes > sizeof board->data / (size_t)bootstrap.ranks)
        return -1;

    memcpy(board->data + bytes * (size_t)bootstrap.rank, mine, bytes);
    if (barrier(board) != 0)
        return -1;
    memcpy(all, board->data, bytes * (size_t)bootstrap.ranks);
    return barrier(board);
}

const farside_bootstrap_t *embed(int ranks)
{
    struct board *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t shared;
    if (board == MAP_FAILED || pthread_barrierattr_init(&shared) != 0 ||
        pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED) != 0 ||
        pthread_barrier_init(&board->barrier, &shared, (unsigned)ranks) != 0)
        bail_out(PLACE("the bootstrap"), "cannot be set up for %d ranks", ranks);

    for (int rank = 0; rank < ranks; rank++) {
        pid_t child = fork();
        if (child < 0)
            bail_out(PLACE("fork"), "failed for rank %d", rank);
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            bootstrap = (farside_bootstrap_t){sizeof bootstrap, rank,    ranks,
                                              allgather,        barrier, .arg = board};
            return &bootstrap;
        }
    }

    int status = 0;
    while (status == 0 && wait(&status) > 0)
        continue;
    _exit(status == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}
