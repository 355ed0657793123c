/*
 * The segments of the executable that hold its global and static variables, and their move into a
 * memory file that neighbours can map.
 *
 * No kind of guard covers a file's private mapping, or pages that an adapter has pinned. So they
 * move when this library is loaded, while the process has one thread and has opened no adapter.
 * They stay there for good. A forked child gets a private copy.
 */
#ifndef FS_SHMEM_SEGMENTS_H
#define FS_SHMEM_SEGMENTS_H

#include <sys/types.h>

#include "routine.h"

/* Linkers make one, or a few more for the large arrays of -mcmodel=medium. */
#define FS_SHMEM_SEGMENTS 8

struct fs_shmem_segment {
    uintptr_t start, end;
    uintptr_t first_page, end_page;
    size_t offset; /* Of its first page, in the file. */
};

/* How another process finds the file, and knows it. */
struct fs_shmem_file {
    pid_t owner;
    int descriptor; /* It is -1 unless the segments have moved. */
    dev_t device;
    ino_t inode;
};

struct fs_shmem_segments {
    struct fs_shmem_segment at[FS_SHMEM_SEGMENTS];
    size_t count;
    uintptr_t bias;       /* Where the executable is loaded. */
    uint64_t fingerprint; /* Of its headers and its build ID. */
    size_t file_bytes;
    struct fs_shmem_file file;
};

extern HIDDEN struct fs_shmem_segments fs_shmem_segments;

/* Moves the segments, unless they have moved already. It returns null, or why it has declined. */
const char *fs_shmem_segments_share(void);

/* Maps the file of a process with the same executable, or returns null. */
char *fs_shmem_segments_map(struct fs_shmem_file file);

/* Whether a range lies in a segment of the executable that is never written. */
bool fs_shmem_segments_hold_constant(const void *address, size_t bytes);

#endif
