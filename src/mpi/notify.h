/*
 * The counters of notified RMA. They are Farside's signals, in a second window that is made when
 * the program first asks for counters. Its lock_all epoch stays open, so that a rank can reset one.
 */
#ifndef FS_MPI_NOTIFY_H
#define FS_MPI_NOTIFY_H

#include "window.h"

/* Closes that epoch, if the window has counters. Local. */
void fs_mpi_counters_close(struct fs_mpi_window *window);

/* Frees the window's counters, if it has any. Collective. */
farside_status_t fs_mpi_counters_free(struct fs_mpi_window *window);

#endif
