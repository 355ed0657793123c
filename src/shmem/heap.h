/* The symmetric heap: symmetric blocks of Farside's global heap, known by their addresses. */
#ifndef FS_SHMEM_HEAP_H
#define FS_SHMEM_HEAP_H

/* Frees the blocks that remain, since Farside may go on for another library. Collective. */
void fs_shmem_heap_close(const char *call);

#endif
