/* The specification's environment variables, each under its SHMEM_ or its deprecated SMA_ name. */
#ifndef FS_SHMEM_ENVIRONMENT_H
#define FS_SHMEM_ENVIRONMENT_H

#include "routine.h"

/* It names a bad value, and then returns false. */
bool fs_shmem_environment_check(const char *call);

/* Prints what SHMEM_VERSION and SHMEM_INFO ask for. */
void fs_shmem_environment_announce(void);

bool fs_shmem_is_debugging(void);

#endif
