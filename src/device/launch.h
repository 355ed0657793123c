/*
 * What one run of a device's kernel does. This file and kernel.h are also compiled for the device,
 * so they are plain C that includes nothing else of the library's.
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
    uint64_t count; /* 0 if the launch does not use this end. */
};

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
    uint32_t cell;     /* What one thread does: whole grains, and whole elements. */
    uint8_t op;        /* A farside_op_t. */
    uint8_t value;     /* An fs_scalar. */
    uint8_t index;     /* The same for the second half of a pair, */
    uint8_t index_at;  /* and where that starts. */
    bool compares;
};

/* Whether a launch can go by whole vectors, with its cells in registers. */
static inline bool fs_launch_is_wide(const struct fs_launch *launch)
{
    return launch->grain == FS_WIDEST_BYTES && launch->index == FS_SCALAR_NONE;
}

#endif
