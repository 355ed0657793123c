/*
 * The part of CUDA's driver API that Farside uses, so that it builds without the toolkit. Where
 * that is installed, tests/cuda/declarations.cu checks all of this against <cuda.h>.
 */
#ifndef FS_CUDA_API_H
#define FS_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

#define FS_CUDA_LIBRARY "libcuda.so.1"

/* Each is CUDA's constant of that name. */
#define FS_CUDA_CONSTANTS(CONSTANT)                                                                \
    CONSTANT(CUDA_SUCCESS, 0)                                                                      \
    CONSTANT(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                          \
    CONSTANT(CUDA_ERROR_INVALID_CONTEXT, 201)                                                      \
    CONSTANT(CUDA_ERROR_NOT_READY, 600)                                                            \
    CONSTANT(CU_POINTER_ATTRIBUTE_CONTEXT, 1)                                                      \
    CONSTANT(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                  \
    CONSTANT(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                                   \
    CONSTANT(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                               \
    CONSTANT(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                                            \
    CONSTANT(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                                  \
    CONSTANT(CU_MEMORYTYPE_HOST, 1)                                                                \
    CONSTANT(CU_MEMORYTYPE_DEVICE, 2)                                                              \
    CONSTANT(CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                         \
    CONSTANT(CU_STREAM_NON_BLOCKING, 1)                                                            \
    CONSTANT(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                    \
    CONSTANT(CU_EVENT_DISABLE_TIMING, 2)                                                           \
    CONSTANT(CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, 1)

#define FS_CUDA_DEFINE(name, value) FS_##name = (value),
enum {
    FS_CUDA_CONSTANTS(FS_CUDA_DEFINE)
};

struct fs_cuda_handle {
    char bytes[64];
};

/* Each has its symbol's name, and returns a CUresult. Contexts, streams and the like are pointers.
 */
#define FS_CUDA_CALLS(CALL)                                                                        \
    CALL(cuInit, (unsigned flags))                                                                 \
    CALL(cuGetErrorString, (int result, const char **text))                                        \
    CALL(cuDeviceGet, (int *device, int ordinal))                                                  \
    CALL(cuDevicePrimaryCtxRetain, (void **context, int device))                                   \
    CALL(cuCtxGetCurrent, (void **context))                                                        \
    CALL(cuCtxGetId, (void *context, uint64_t *id))                                                \
    CALL(cuThreadExchangeStreamCaptureMode, (int *mode))                                           \
    CALL(cuCtxPushCurrent_v2, (void *context))                                                     \
    CALL(cuCtxPopCurrent_v2, (void **context))                                                     \
    CALL(cuPointerGetAttributes,                                                                   \
         (unsigned count, const int *attributes, void **values, uint64_t address))                 \
    CALL(cuMemAlloc_v2, (uint64_t * address, size_t bytes))                                        \
    CALL(cuMemFree_v2, (uint64_t address))                                                         \
    CALL(cuMemHostAlloc, (void **base, size_t bytes, unsigned flags))                              \
    CALL(cuMemFreeHost, (void *base))                                                              \
    CALL(cuMemsetD8Async, (uint64_t address, unsigned char value, size_t bytes, void *stream))     \
    CALL(cuMemcpyAsync, (uint64_t to, uint64_t from, size_t bytes, void *stream))                  \
    CALL(cuStreamCreateWithPriority, (void **stream, unsigned flags, int priority))                \
    CALL(cuStreamSynchronize, (void *stream))                                                      \
    CALL(cuStreamDestroy_v2, (void *stream))                                                       \
    CALL(cuEventCreate, (void **event, unsigned flags))                                            \
    CALL(cuEventRecord, (void *event, void *stream))                                               \
    CALL(cuEventQuery, (void *event))                                                              \
    CALL(cuEventDestroy_v2, (void *event))                                                         \
    CALL(cuModuleLoadData, (void **module, const void *image))                                     \
    CALL(cuModuleGetFunction, (void **function, void *module, const char *name))                   \
    CALL(cuModuleUnload, (void *module))                                                           \
    CALL(cuLaunchKernel, (void *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,   \
                          unsigned threads, unsigned threads_y, unsigned threads_z,                \
                          unsigned shared_bytes, void *stream, void **arguments, void **extra))    \
    CALL(cuIpcGetMemHandle, (struct fs_cuda_handle * handle, uint64_t base))                       \
    CALL(cuIpcOpenMemHandle_v2, (uint64_t * base, struct fs_cuda_handle handle, unsigned flags))   \
    CALL(cuIpcCloseMemHandle, (uint64_t base))

#endif
