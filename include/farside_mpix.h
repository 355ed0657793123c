/**
 * @file farside_mpix.h
 * Notified RMA, as the MPI Forum has drafted it, for programs that link one of Farside's MPI
 * backends. It works on every window that Farside carries.
 *
 * Each rank of a window has some counters. A notified operation is the MPI operation of the same
 * name, after which the target's counter `index` goes up by one. A rank that sees the new value
 * also sees the data that was written, and may overwrite the data that was read. The notification
 * leaves at once, with no flush, and completes with its operation. One on MPI_PROC_NULL does
 * nothing.
 */
#ifndef FARSIDE_MPIX_H
#define FARSIDE_MPIX_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The error class of an index that names no counter. The operation is then not carried out. */
#define MPIX_ERR_RMA_NOTIFICATION MPI_ERR_RMA_RANGE

/**
 * Gives the caller `count` counters, all zero, in place of those that it had. A new window has
 * none. Collective over the window, and `count` may differ by rank. No info key has an effect.
 */
int MPIX_Win_set_num_notify(MPI_Win win, MPI_Info info, int count);

/** Sets `*count` to the number of counters that `rank` has. Local. */
int MPIX_Win_get_num_notify(MPI_Win win, int rank, int *count);

/** Reads one of the caller's counters. It needs no epoch, and a loop may poll with it. */
int MPIX_Win_get_notify_value(MPI_Win win, int index, MPI_Count *value);

/** The same, and sets the counter to zero in one atomic step, so that no notification is lost. */
int MPIX_Win_reset_notify_value(MPI_Win win, int index, MPI_Count *value);

int MPIX_Put_notify(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                    MPI_Aint disp, int target_count, MPI_Datatype target_type, int index,
                    MPI_Win win);

int MPIX_Get_notify(void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                    MPI_Aint disp, int target_count, MPI_Datatype target_type, int index,
                    MPI_Win win);

int MPIX_Accumulate_notify(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                           MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                           int index, MPI_Win win);

int MPIX_Get_accumulate_notify(const void *origin, int origin_count, MPI_Datatype origin_type,
                               void *result, int result_count, MPI_Datatype result_type, int rank,
                               MPI_Aint disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                               int index, MPI_Win win);

/* The request of these forms is the operation's. It doesn't say that the counter has changed. */

int MPIX_Rput_notify(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                     MPI_Aint disp, int target_count, MPI_Datatype target_type, int index,
                     MPI_Win win, MPI_Request *request);

int MPIX_Rget_notify(void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                     MPI_Aint disp, int target_count, MPI_Datatype target_type, int index,
                     MPI_Win win, MPI_Request *request);

int MPIX_Raccumulate_notify(const void *origin, int origin_count, MPI_Datatype origin_type,
                            int rank, MPI_Aint disp, int target_count, MPI_Datatype target_type,
                            MPI_Op op, int index, MPI_Win win, MPI_Request *request);

int MPIX_Rget_accumulate_notify(const void *origin, int origin_count, MPI_Datatype origin_type,
                                void *result, int result_count, MPI_Datatype result_type, int rank,
                                MPI_Aint disp, int target_count, MPI_Datatype target_type,
                                MPI_Op op, int index, MPI_Win win, MPI_Request *request);

#ifdef __cplusplus
}
#endif

#endif /* FARSIDE_MPIX_H */
