/* The service by which shmem_global_exit() reaches the other PEs. Both calls are collective. */
#ifndef FS_SHMEM_EXIT_H
#define FS_SHMEM_EXIT_H

void fs_shmem_exit_open(const char *call);
void fs_shmem_exit_close(const char *call);

#endif
