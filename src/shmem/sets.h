/* The active sets of the deprecated collectives. Each becomes a team at its first use. */
#ifndef FS_SHMEM_SETS_H
#define FS_SHMEM_SETS_H

#include "routine.h"

/*
 * With `by_work_array`, each pSync has its own team of a set, so that threads can use one set at
 * the same time. All PEs choose alike.
 */
void fs_shmem_sets_configure(bool by_work_array);

/* Collective over the set, which must have the caller. */
farside_team_t *fs_shmem_set(const char *call, int start, int log_stride, int size,
                             const long *work_array);

void fs_shmem_sets_close(void);

#endif
