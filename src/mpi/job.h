/*
 * The processes that Farside runs on. In most programs they are those of MPI_COMM_WORLD, from
 * MPI_Init to MPI_Finalize. A program with sessions has no such points, so the processes of a
 * communicator meet, see whether Farside runs on them all, and start it there if they can.
 *
 * A process that has opened a session keeps Farside until it exits, or until a meeting moves it to
 * other processes. A pin, which each window has, keeps it where it is.
 */
#ifndef FS_MPI_JOB_H
#define FS_MPI_JOB_H

#include <stdint.h>

#include "host.h"

enum fs_mpi_occasion {
    FS_MPI_AT_INIT,
    FS_MPI_AT_COMMUNICATOR, /* It starts Farside only on all processes of "mpi://WORLD". */
    FS_MPI_AT_WINDOW
};

struct fs_mpi_meeting {
    uint64_t job; /* It names this run of Farside, and is 0 if there is none for these processes. */
    const char *obstacle; /* Why there is none. */
    bool start_failed;
    uint64_t tag; /* A number that no other meeting has. */
    int count;
    int *ranks; /* Farside's rank of each process. The caller frees the list. */
};

/*
 * Collective over `comm`, and raises its own errors. If it finds or starts a job, it pins it. The
 * caller reports an obstacle.
 */
int fs_mpi_job_meet(MPI_Comm comm, enum fs_mpi_occasion occasion, struct fs_mpi_meeting *meeting);

/* Fails if that job has ended. 0 stands for whichever is running. */
bool fs_mpi_job_pin(uint64_t job);
void fs_mpi_job_unpin(void);

/* Whether Farside stays until MPI_Finalize even without a pin. */
bool fs_mpi_job_is_fixed(void);

/* Notes that this process has a session, whose "mpi://WORLD" has that many processes. */
void fs_mpi_job_add_session(int world_size);

/* The two halves of what MPI_Finalize does to Farside. Only the first is collective. */
void fs_mpi_job_end_begin(void);
void fs_mpi_job_end(void);

#endif
