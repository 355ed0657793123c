/* CUDA's memory, through whichever libcuda.so.1 is found: a real driver, or tests/cuda's stand-in.
 */
#ifndef SUITE_GPU_H
#define SUITE_GPU_H

#include "../../cuda/stand_in.h"

enum memory {
    IN_HOST,
    IN_DEVICE,
    IN_POOL,   /* A device's, from cuMemAllocAsync(). It has no context and no IPC handle. */
    IN_PINNED, /* The host's, which the driver knows of. */
    IN_MANAGED,
    MEMORIES
};

const char *memory_name(enum memory memory);

/*
 * A kind of memory, by any number. On a real GPU it is managed only with --memory=managed, since
 * some shared machines ask their users to stay away from that.
 */
enum memory any_memory(uint64_t number);

/* Null on a real driver, and before gpu_load(). */
extern struct stand_in *gpu_stand_in;

void gpu_load(void);

/* Starts the driver, and picks a device by a number that may be too high. It returns their count.
 */
int gpu_choose(int number);

/* Gives a copy of `bytes` bytes of the host's, or with null, zeros. */
void *gpu_new(enum memory memory, const void *data, size_t bytes);
void gpu_free(enum memory memory, void *block);

/* Copies between any kinds of memory, and waits for the device. */
void gpu_copy(void *to, const void *from, size_t bytes);

/* A copy on the host, for free(). */
void *gpu_read(const void *block, size_t bytes);

/* Starts or ends a kernel of the application's, which does not end by itself. */
void gpu_occupy(bool is_occupied);

/* Where the CPU can reach a block. On a GPU, or with --mirror, that may be a mirror. */
void *gpu_alias(void *block);

/* For mirrors. The first is gpu_copy(), and the second stores the bytes that differ from `old`. */
void gpu_transfer(void *to, const void *from, size_t bytes);
void gpu_merge(uint64_t to, const char *new, const char *old, size_t bytes);

#endif
