/*
 * A profiling tool, which counts a few calls. With BYPASS in the environment, it finds the next
 * function through dlsym(), as some tools do, and not through the PMPI_ names.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int inits, puts_made, waits;

#define NEXT(name)                                                                                 \
    (getenv("BYPASS") == NULL ? PMPI_##name                                                        \
                              : (union {                                                           \
                                    void *symbol;                                                  \
                                    __typeof__(PMPI_##name) *call;                                 \
                                }){dlsym(RTLD_NEXT, "PMPI_" #name)}                                \
                                    .call)

int MPI_Init(int *argc, char ***argv)
{
    inits++;
    return NEXT(Init)(argc, argv);
}

int MPI_Put(const void *origin, int origin_count, MPI_Datatype origin_type, int rank, MPI_Aint disp,
            int target_count, MPI_Datatype target_type, MPI_Win win)
{
    puts_made++;
    return NEXT(Put)(origin, origin_count, origin_type, rank, disp, target_count, target_type, win);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    waits++;
    return NEXT(Wait)(request, status);
}

int MPI_Finalize(void)
{
    printf("profile: Init %d, Put %d, Wait %d, Finalize 1\n", inits, puts_made, waits);
    return NEXT(Finalize)();
}
