/* Farside's life inside an MPI job: it runs from MPI_Init to MPI_Finalize, on MPI_COMM_WORLD. */
#ifndef FS_MPI_JOB_H
#define FS_MPI_JOB_H

#include "host.h"

/* Written only inside MPI_Init and MPI_Finalize. */
struct fs_mpi_job {
    bool running;
    /* Private copies, which return their errors. */
    MPI_Comm world, self;
};

extern FS_MPI_HIDDEN struct fs_mpi_job fs_mpi_job;

#endif
