/* CUDA's entries to the kernels in device/kernel.h. The module has them as PTX. */
#define FS_KERNEL static __device__ __forceinline__
#define FS_UNROLLED _Pragma("unroll")
#define FS_REACH(address, bytes) ((void *)(address))
#include "device/kernel.h"

FS_KERNEL uint64_t own_cell()
{
    return (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* This bounds a kernel's registers, so that a multiprocessor can run so many blocks at once. */
#define BLOCKS 8

#define WIDE(grain)                                                                                \
    extern "C" __global__ void __launch_bounds__(FS_BLOCK_THREADS, BLOCKS)                         \
        farside_wide_##grain(const struct fs_launch launch)                                        \
    {                                                                                              \
        fs_kernel_run_wide(&launch, own_cell(), grain);                                            \
    }
WIDE(1)
WIDE(2)
WIDE(4)
WIDE(8)
WIDE(16)

extern "C" __global__ void farside_any(const struct fs_launch launch)
{
    if (own_cell() * launch.element < launch.bytes)
        fs_kernel_run_any(&launch, own_cell());
}
