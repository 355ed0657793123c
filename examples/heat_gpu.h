/* What heat.c needs of a GPU, when it is built with ON_GPU. heat_gpu.cu has it for CUDA. */
#ifndef HEAT_GPU_H
#define HEAT_GPU_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes a device current. The ranks of a node take turns at its devices. */
void gpu_pick(int rank_on_node);

/* Both return once the device has finished, since Farside waits for none of the program's streams.
 */
void gpu_upload(double *to, const double *from, size_t cells);
void gpu_diffuse(size_t rows, size_t columns, const double *old, double *next);

#ifdef __cplusplus
}
#endif

#endif
