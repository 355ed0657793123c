/*
 * The handle that a program holds for a window is a proxy: an empty window of the host's, on this
 * process alone. The host keeps its name, error handler, user attributes and Fortran handle.
 *
 * Making a proxy takes longer than making the window itself. So one that still is as the host made
 * it is kept for the next window. Only Open MPI lets the backend see all that could change it.
 */
#ifndef FS_MPI_PROXY_H
#define FS_MPI_PROXY_H

#include "window.h"

/* It leaves `*proxy` as it is if the host has room for a handle, but refuses such a window. */
int fs_mpi_proxy_make(const struct fs_mpi_team *team, MPI_Win *proxy);

/* As MPI_Win_free(), which runs the delete callbacks of the proxy's attributes. */
int fs_mpi_proxy_free(const struct fs_mpi_window *window, MPI_Win *proxy);

/* Notes that the host may now keep something of the program's for a handle, if that is a proxy. */
void fs_mpi_proxy_mark(MPI_Win win);

/* Frees the proxies that are kept, and keeps no more. The world is closing. */
void fs_mpi_proxies_stop(void);

#endif
