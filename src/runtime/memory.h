/* farside_mem_alloc(): blocks of the heap that belong to the application. */
#ifndef FS_RUNTIME_MEMORY_H
#define FS_RUNTIME_MEMORY_H

/* Forgets the blocks that remain. They go with the heap. */
void fs_memory_close(void);

#endif
