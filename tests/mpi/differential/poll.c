/* Ranks that synchronise through a window's memory, inside one lock_all epoch. */
#include <stdlib.h>
#include <time.h>

#include "differential.h"

#define POLL_TAG 4
#define MAX_DOUBLES (1 << 17)
#define PATIENCE 20.0 /* In seconds. The hosts take less than one. */

/* It sleeps between looks, so a send that progresses once in so many calls takes far too long. */
static void await_flag(const struct window *window, long nanoseconds)
{
    const MPI_Aint disp = displacement(window, window->rank, cell_offset(FLAG));
    const double end = MPI_Wtime() + PATIENCE;
    for (int64_t flag = 0; flag == 0; nanosleep(&(struct timespec){0, nanoseconds}, NULL)) {
        REQUIRE(MPI_Wtime() < end, "a send to progress while its rank polls a window");
        MPI_Fetch_and_op(NULL, &flag, MPI_INT64_T, window->rank, disp, MPI_NO_OP, window->win);
        MPI_Win_flush(window->rank, window->win);
    }
}

/* Each even rank polls for a flag, which the next rank sets when it has the even rank's message. */
void step_poll(void)
{
    static const int64_t one = 1;
    const struct window *window = pick_window();
    /* Open MPI's osc/sm makes no progress on messages. */
    const bool stalls = tamed == FOR_OPENMPI && window->source == FROM_WINDOW;
    if (window->no_locks || !window->mixes_no_op || stalls) {
        say(" nothing");
        return;
    }
    const int count = MAX_DOUBLES >> roll(&plan, 6);
    const long pause = 1000L * roll(&plan, 1000);
    struct dice mine = dice_for(roll_bits(&plan), window->rank, 0);
    say(" poll every %ld ns while sending %d strided doubles", pause, count);

    const size_t bytes = 2 * (size_t)count * sizeof(double);
    void *data = allocate(bytes);
    roll_bytes(&mine, data, bytes);
    MPI_Datatype strided;
    MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);

    MPI_Win_lock_all(0, window->win);
    *(int64_t *)(window->base + cell_offset(FLAG)) = 0;
    MPI_Win_sync(window->win);
    MPI_Barrier(window->comm);
    const int peer = window->rank ^ 1;
    if (peer < window->rank) {
        MPI_Recv(data, 1, strided, peer, POLL_TAG, window->comm, MPI_STATUS_IGNORE);
        MPI_Accumulate(&one, 1, MPI_INT64_T, peer, displacement(window, peer, cell_offset(FLAG)), 1,
                       MPI_INT64_T, MPI_SUM, window->win);
    } else if (peer < window->ranks) {
        MPI_Request send;
        MPI_Isend(data, 1, strided, peer, POLL_TAG, window->comm, &send);
        await_flag(window, pause);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
    MPI_Win_unlock_all(window->win);
    MPI_Barrier(window->comm);

    see(data, bytes);
    free(data);
    MPI_Type_free(&strided);
}

static void synchronise(const struct window *window)
{
    MPI_Win_sync(window->win);
    MPI_Barrier(window->comm);
    MPI_Win_sync(window->win);
}

/*
 * Loads and stores in a shared window. The lock is only there for MPI_Win_sync, so programs take it
 * despite no_locks, and the hosts let them.
 */
void step_share(void)
{
    const struct window *window = pick_shared_window();
    struct dice mine = dice_for(roll_bits(&plan), window->rank, 0);
    char *bases[MAX_RANKS] = {0};
    say(" load and store%s", window->no_locks ? " despite no_locks" : "");

    /* MPICH hangs in the next lock after an unchecked one. */
    MPI_Win_lock_all(tamed == FOR_MPICH ? 0 : MPI_MODE_NOCHECK, window->win);
    synchronise(window);
    for (int rank = 0; rank < window->ranks; rank++) {
        MPI_Aint bytes;
        int unit;
        MPI_Win_shared_query(window->win, rank, &bytes, &unit, &bases[rank]);
        see_value(unit);
        /* Open MPI rounds the sizes of noncontiguous segments up to whole pages. */
        if (tamed != FOR_OPENMPI)
            see_value(bytes);
        roll_bytes(&mine, bases[rank] + lane_offset(window, window->rank, 0), window->lane_bytes);
    }
    synchronise(window);
    for (int rank = 0; rank < window->ranks; rank++) {
        for (int writer = 0; writer < window->ranks; writer++)
            see(bases[rank] + lane_offset(window, writer, 0), window->lane_bytes);
    }
    see_value(bases[window->rank] == window->base);
    MPI_Win_unlock_all(window->win);
    MPI_Barrier(window->comm);
}
