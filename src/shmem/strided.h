/* Blocks that lie at even distances. */
#ifndef FS_SHMEM_STRIDED_H
#define FS_SHMEM_STRIDED_H

#include "routine.h"

/* The lengths and the steps between starts are in bytes. */
struct fs_shmem_strides {
    size_t count, bytes;
    size_t dest_step, source_step;
};

/* Takes a routine's arguments, which count elements of `size` bytes, and names any mistake. */
struct fs_shmem_strides fs_shmem_strides_of(const char *call, ptrdiff_t dst, ptrdiff_t sst,
                                            size_t length, size_t count, size_t size);

void fs_shmem_copy_strided(void *dest, const void *source, struct fs_shmem_strides strides);

#endif
