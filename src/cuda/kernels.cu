/* CUDA's entries to the kernel in device/kernel.h. The module has them as PTX. */
#define FS_KERNEL static __device__ __forceinline__
#define FS_REACH(address, bytes) ((void *)(address))
#include "device/kernel.h"

FS_KERNEL void run(const struct fs_launch *launch, bool is_wide)
{
    const uint64_t cells = launch->bytes / (is_wide ? FS_WIDEST_BYTES : launch->cell);
    const uint64_t threads = (uint64_t)gridDim.x * blockDim.x;
    for (uint64_t cell = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x; cell < cells;
         cell += threads)
        fs_kernel_run_cell(launch, cell, is_wide);
}

extern "C" __global__ void farside_wide(const struct fs_launch launch)
{
    run(&launch, true);
}

extern "C" __global__ void farside_any(const struct fs_launch launch)
{
    run(&launch, false);
}
