/*
 * MPI's datatypes, as Farside's. A type is translated at its first use, and is kept under its
 * handle unless recent.h has it. An attribute on a derived type drops that translation when the
 * type is freed, before the host can reuse the handle.
 */
#ifndef FS_MPI_TYPE_H
#define FS_MPI_TYPE_H

#include <farside.h>

#include "decode.h"
#include "registry.h"

struct fs_mpi_type {
    const farside_type_t *type;
    const farside_type_t *element; /* What all of its data consists of, or null. */
    farside_type_t *owned; /* `type` again, unless it is one of Farside's predefined types. */
};

extern FS_MPI_HIDDEN struct fs_mpi_registry fs_mpi_types, fs_mpi_plain_sizes;

/* It moves on when the host closes, after which even a predefined handle may mean another type. */
extern FS_MPI_HIDDEN uint16_t fs_mpi_types_generation;

int fs_mpi_types_start(void);
void fs_mpi_types_stop(void);

/* Null for a type that has not been translated yet. */
static inline const struct fs_mpi_type *fs_mpi_known_type(MPI_Datatype handle)
{
    return fs_mpi_registry_get(&fs_mpi_types, FS_MPI_KEY(handle));
}

/* The size of a predefined type without padding, any count of which is plain bytes. Or else 0. */
static inline size_t fs_mpi_plain_size(MPI_Datatype handle)
{
    return (uintptr_t)fs_mpi_registry_get(&fs_mpi_plain_sizes, FS_MPI_KEY(handle));
}

struct fs_mpi_type fs_mpi_translation_of(const struct fs_mpi_decoded *decoded);

/* The translation of a committed type that is used on `win`. It lasts for the MPI call. */
int fs_mpi_type_find(MPI_Datatype handle, MPI_Win win, const struct fs_mpi_type **type);

/* The same if recent.h has it. Otherwise it gives null, and says nothing. */
const struct fs_mpi_type *fs_mpi_type_try(MPI_Datatype handle, MPI_Win win);

/* fs_mpi_type_find(), with no call for a type that is known. */
static inline int fs_mpi_type_of(MPI_Datatype handle, MPI_Win win, const struct fs_mpi_type **type)
{
    *type = fs_mpi_known_type(handle);
    return FS_MPI_LIKELY(*type != NULL) ? MPI_SUCCESS : fs_mpi_type_find(handle, win, type);
}

#endif
