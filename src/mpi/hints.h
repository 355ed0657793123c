/* MPI's info keys, as Farside's options. Unknown keys and values are ignored, as MPI asks. */
#ifndef FS_MPI_HINTS_H
#define FS_MPI_HINTS_H

#include <farside.h>

#include "kinds.h"

#define FS_MPI_HINT_KEYS 8
#define FS_MPI_HINT_LENGTH 24

/* The keys that are about allocated memory, with or without a window. */
struct fs_mpi_memory_hints {
    size_t alignment; /* A power of two, or 0. */
    bool commit;
};

/* The values of the keys that a window reports. */
struct fs_mpi_hints {
    char values[FS_MPI_HINT_KEYS][FS_MPI_HINT_LENGTH];
    struct fs_mpi_memory_hints memory;
    struct fs_mpi_kinds kinds;
};

/* The info is not null. */
int fs_mpi_memory_hints_parse(MPI_Info info, struct fs_mpi_memory_hints *hints);

static inline int fs_mpi_memory_hints_read(MPI_Info info, struct fs_mpi_memory_hints *hints)
{
    *hints = (struct fs_mpi_memory_hints){0};
    return info != MPI_INFO_NULL ? fs_mpi_memory_hints_parse(info, hints) : MPI_SUCCESS;
}

/* Reads the hints of a new window, and fills in Farside's options from them. */
int fs_mpi_hints_read(MPI_Info info, struct fs_mpi_hints *hints, farside_win_options_t *options);

/* Takes new values, except those that would withdraw one of the farside_hint_t `in_effect`. */
int fs_mpi_hints_update(struct fs_mpi_hints *hints, MPI_Info info, unsigned in_effect);

/* Makes the info object of MPI_Win_get_info. */
int fs_mpi_hints_report(const struct fs_mpi_hints *hints, MPI_Info *info);

#endif
