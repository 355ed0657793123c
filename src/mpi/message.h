/* Messages on stderr, in the terms of the MPI call that the program has made. */
#ifndef FS_MPI_MESSAGE_H
#define FS_MPI_MESSAGE_H

#include <farside.h>

#include "host.h"

/* The name of the backend's function that this thread is in, such as "PMPI_Put", or null. */
extern FS_MPI_HIDDEN _Thread_local const char *fs_mpi_call
    __attribute__((tls_model("initial-exec")));

static inline void fs_mpi_leave(const char **call)
{
    (void)call;
    fs_mpi_call = NULL;
}

/* Sets fs_mpi_call until the end of the block. Each call that can reach Farside starts with it. */
#define FS_MPI_ENTER()                                                                             \
    const char *entered __attribute__((cleanup(fs_mpi_leave), unused)) = fs_mpi_call = __func__

/* Farside's `reword` callback. It leaves the messages of the program's own Farside calls alone. */
void fs_mpi_reword(bool is_error, char *text, size_t capacity);

/* While this is on, Farside's errors on this thread are not printed. It is for attempts. */
void fs_mpi_hush(bool on);

/* Each prints one line, unless FARSIDE_LOG forbids it. */
__attribute__((cold, format(printf, 1, 2))) void fs_mpi_complain(const char *format, ...);
__attribute__((cold, format(printf, 1, 2))) void fs_mpi_warn(const char *format, ...);

/* Whether the environment variable holds one of the words, which a null ends. */
bool fs_mpi_setting_is(const char *name, const char *const *words);

#endif
