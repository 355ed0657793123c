/*
 * A strict stand-in for CUDA's driver, written from the driver API's manual. It tests Farside's
 * logic, and says nothing about a GPU.
 *
 * It has two devices. Their memory faults when the CPU touches it. Copies and kernels run only when
 * someone synchronises with them, and a kernel's threads run in a scrambled order. A call that
 * breaks one of the manual's rules, or that would be slow or wait where Farside must not, aborts.
 */
#ifndef TESTS_CUDA_STAND_IN_H
#define TESTS_CUDA_STAND_IN_H

#include <stdbool.h>

#include "cuda/api.h"

/* The driver's calls that the tests use, and Farside does not. */
#define TEST_CUDA_CALLS(CALL)                                                                      \
    CALL(cuDeviceGetCount, (int *count))                                                           \
    CALL(cuDeviceGetAttribute, (int *value, int attribute, int device))                            \
    CALL(cuCtxSetCurrent, (void *context))                                                         \
    CALL(cuCtxSynchronize, (void))                                                                 \
    CALL(cuMemAllocManaged, (uint64_t * address, size_t bytes, unsigned flags))                    \
    CALL(cuMemAllocAsync, (uint64_t * address, size_t bytes, void *stream))                        \
    CALL(cuMemcpy, (uint64_t to, uint64_t from, size_t bytes))

#define TEST_CU_MEM_ATTACH_GLOBAL 1

/* What only the stand-in has. It exports one by the name "stand_in". */
struct stand_in {
    /* Where the CPU can reach a device's memory. Any other address stays as it is. */
    void *(*alias)(const void *address);

    _Atomic bool is_occupied; /* A kernel of the application's runs, and will not end by itself. */
    _Atomic bool is_full;     /* The same, and no other work gets on either. */
    _Atomic bool has_failed;  /* A kernel has faulted, which ends the context. */
    _Atomic bool refuses_ipc; /* As between devices with no peer access. */

    _Atomic unsigned long copies, launches, imports; /* The last counts those that are open. */
};

#endif
