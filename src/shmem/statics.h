/* Makes the executable's global and static variables symmetric. */
#ifndef FS_SHMEM_STATICS_H
#define FS_SHMEM_STATICS_H

#include "routine.h"

/* Collective. */
void fs_shmem_statics_open(const char *call);

/* No PE uses them any more. */
void fs_shmem_statics_close(const char *call);

#endif
