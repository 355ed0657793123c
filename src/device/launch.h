/*
 * What one run of a device's kernel does. This file, cell.h and kernel.h are also compiled for the
 * device, so they are plain C that includes nothing else of the library's.
 *
 * A launch has up to three ends, whose packed forms are equally long. It copies the target to the
 * result, and combines the source into the target. No byte of the target comes twice, so its
 * threads never meet, and it needs no atomics.
 */
#ifndef FS_DEVICE_LAUNCH_H
#define FS_DEVICE_LAUNCH_H

#include <farside.h>

/* The most that a thread loads or stores at once. No element that a device computes is longer. */
#define FS_WIDEST_BYTES 16

/* So many threads of a device load and store together, and so many start together. */
#define FS_WARP_THREADS 32
#define FS_BLOCK_THREADS 256

/*
 * The blocks of one end from `position` of its packed form up to the next run's. The first is at
 * `address`, and each has `bytes` bytes. If that is 0, they are one block.
 */
struct fs_launch_run {
    uint64_t position, address;
    int64_t stride;
    uint64_t bytes;
};

struct fs_launch_end {
    struct fs_launch_run first;
    uint64_t runs;  /* The address of all of them, in order, if there are several. */
    uint32_t count; /* 0 if the launch does not use this end. */
};

/* A macro, since both the host and the device ask. */
#define FS_IS_ONE_BLOCK(end) ((end)->count == 1 && (end)->first.bytes == 0)

/* The numbers that a device computes with. */
enum fs_scalar {
    FS_SCALAR_NONE,
    FS_SCALAR_I8,
    FS_SCALAR_U8,
    FS_SCALAR_I16,
    FS_SCALAR_U16,
    FS_SCALAR_I32,
    FS_SCALAR_U32,
    FS_SCALAR_I64,
    FS_SCALAR_U64,
    FS_SCALAR_F32,
    FS_SCALAR_F64
};

struct fs_launch {
    struct fs_launch_end target, source, result;
    uint64_t bytes;
    uint64_t expected; /* If `compares`, the one cell is replaced only if it starts with this. */
    uint32_t grain;    /* It divides every address and length. It is a power of two. */
    uint32_t element;  /* The length of a number, or of a pair. It is 1 in a copy. */
    uint8_t op;        /* A farside_op_t. */
    uint8_t value;     /* An fs_scalar. */
    uint8_t index;     /* The same for the second half of a pair, */
    uint8_t index_at;  /* and where that starts. */
    bool compares;
};

/* Whether a launch takes a wide kernel, which needs each grain to hold whole numbers. */
static inline bool fs_launch_is_wide(const struct fs_launch *launch)
{
    return launch->element <= launch->grain && launch->index == FS_SCALAR_NONE && !launch->compares;
}

/* How many grains a thread of a wide kernel takes. */
#define fs_wide_grains(grain) ((grain) < 4 ? 4 : FS_WIDEST_BYTES / (grain))

/* How many threads a launch has work for. A wide kernel has whole warps. */
static inline uint64_t fs_launch_cells(const struct fs_launch *launch)
{
    if (!fs_launch_is_wide(launch))
        return launch->bytes / launch->element;
    const uint64_t each = (uint64_t)FS_WARP_THREADS * fs_wide_grains(launch->grain) * launch->grain;
    return (launch->bytes + each - 1) / each * FS_WARP_THREADS;
}

#endif
