/* The heat plate's step as a CUDA kernel. See heat.c. */
#include <stdio.h>
#include <stdlib.h>

#include "heat_gpu.h"

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

void gpu_pick(int rank_on_node)
{
    int devices;
    check(cudaGetDeviceCount(&devices));
    check(cudaSetDevice(rank_on_node % devices));
}

void gpu_upload(double *to, const double *from, size_t cells)
{
    check(cudaMemcpy(to, from, cells * sizeof *to, cudaMemcpyHostToDevice));
    check(cudaStreamSynchronize(0));
}

static __global__ void diffuse(size_t rows, size_t columns, const double *old, double *next)
{
    const size_t width = columns + 2, threads = (size_t)gridDim.x * blockDim.x;
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < rows * columns;
         i += threads) {
        const size_t at = (i / columns + 1) * width + i % columns + 1;
        next[at] = (old[at] + old[at - 1] + old[at + 1] + old[at - width] + old[at + width]) / 5;
    }
}

void gpu_diffuse(size_t rows, size_t columns, const double *old, double *next)
{
    diffuse<<<1024, 256>>>(rows, columns, old, next);
    check(cudaGetLastError());
    check(cudaStreamSynchronize(0));
}
