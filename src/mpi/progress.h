/* Progress in both directions: whichever of Farside and the host is waiting drives the other. */
#ifndef FS_MPI_PROGRESS_H
#define FS_MPI_PROGRESS_H

/* Farside's idle callback. A peer may need a send of ours to finish before it can join a fence. */
void fs_mpi_progress_host(void *arg);

/*
 * Also makes the host's waits drive Farside while there are windows, if the host has a hook for
 * that. Without one the progress thread serves, a little more slowly.
 */
int fs_mpi_progress_start(void);
void fs_mpi_progress_stop(void);

/* Reads the thread level of MPI_Init, which says which threads may drive the host. */
void fs_mpi_progress_note_level(void);

/* MPICH's last finalize starts by waiting for its hooks to end, so this comes before it. */
void fs_mpi_progress_end_tasks(void);

#endif
