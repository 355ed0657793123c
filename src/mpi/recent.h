/*
 * Translations that a thread has used lately, found by the arguments that made their types. Some
 * programs make and free a type around every call. To keep a translation under such a type's handle
 * would cost more than the call, since the host must be asked to say when the type is freed.
 */
#ifndef FS_MPI_RECENT_H
#define FS_MPI_RECENT_H

#include "type.h"

/*
 * The translation of a type that has few arguments, and is made of predefined types. It outlasts
 * this thread's next three calls. The result is null for any other type, after a failure, and once
 * the same handle has come so often that it is worth keeping.
 */
const struct fs_mpi_type *fs_mpi_recent_type(MPI_Datatype handle);

#endif
