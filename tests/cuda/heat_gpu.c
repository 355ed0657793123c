/* The heat example's device, on the stand-in. Its kernel is a loop over the memory's alias. */
#include "../../examples/heat_gpu.h"

#include "driver.h"

void gpu_pick(int rank_on_node)
{
    void *context;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, rank_on_node % DEVICES);
    cuCtxSetCurrent(context);
}

void gpu_upload(double *to, const double *from, size_t cells)
{
    cuMemcpy((uintptr_t)to, (uintptr_t)from, cells * sizeof *to);
}

void gpu_diffuse(size_t rows, size_t columns, const double *old, double *next)
{
    const size_t width = columns + 2;
    const double *in = stand_in.alias(old);
    double *out = stand_in.alias(next);
    if (in == old)
        __builtin_trap(); /* The plate is not on the device. */
    for (size_t i = 0; i < rows * columns; i++) {
        const size_t at = (i / columns + 1) * width + i % columns + 1;
        out[at] = (in[at] + in[at - 1] + in[at + 1] + in[at - width] + in[at + width]) / 5;
    }
}
