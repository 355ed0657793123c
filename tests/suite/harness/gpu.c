#include <dlfcn.h>

#include "suite.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are a declarator's parts. */
#define MEMBER(name, parameters) int(*name) parameters;
static struct {
    FS_CUDA_CALLS(MEMBER)
    TEST_CUDA_CALLS(MEMBER)
} api;

struct stand_in *gpu_stand_in;
static void *context;

#define CUDA(call) succeed(PLACE(#call), api.call)

static void succeed(const char *place, int result)
{
    if (result != FS_CUDA_SUCCESS)
        bail_out(place, "has given CUDA's error %d", result);
}

const char *memory_name(enum memory memory)
{
    static const char *const names[] = {"host", "device", "managed"};
    return names[memory];
}

void gpu_load(void)
{
    void *library = dlopen(FS_CUDA_LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    if (library == NULL)
        bail_out(PLACE("dlopen"), "%s", dlerror());
#define FIND(name, parameters) *(void **)&api.name = dlsym(library, #name);
    FS_CUDA_CALLS(FIND)
    TEST_CUDA_CALLS(FIND)
    gpu_stand_in = dlsym(library, "stand_in");
}

int gpu_choose(int number)
{
    int count = 1, device = 0;
    CUDA(cuInit(0));
    CUDA(cuDeviceGetCount(&count));
    CUDA(cuDeviceGet(&device, number % count));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    return count;
}

void *gpu_new(enum memory memory, const void *data, size_t bytes)
{
    if (memory == IN_HOST)
        return data != NULL ? memcpy(new_zeroed(bytes), data, bytes) : new_zeroed(bytes);

    uint64_t block = 0;
    CUDA(cuCtxSetCurrent(context));
    if (memory == IN_DEVICE)
        CUDA(cuMemAlloc_v2(&block, larger(bytes, 1)));
    else
        CUDA(cuMemAllocManaged(&block, larger(bytes, 1), TEST_CU_MEM_ATTACH_GLOBAL));
    if (data != NULL) {
        gpu_copy((void *)block, data, bytes);
    } else {
        CUDA(cuMemsetD8Async(block, 0, bytes, NULL));
        CUDA(cuStreamSynchronize(NULL));
    }
    return (void *)block;
}

void gpu_free(enum memory memory, void *block)
{
    if (memory == IN_HOST)
        free(block);
    else
        CUDA(cuMemFree_v2((uintptr_t)block));
}

void gpu_copy(void *to, const void *from, size_t bytes)
{
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuMemcpy((uintptr_t)to, (uintptr_t)from, bytes));
    if (gpu_stand_in == NULL)
        CUDA(cuStreamSynchronize(NULL));
}

void *gpu_read(const void *block, size_t bytes)
{
    void *copy = new_zeroed(bytes);
    gpu_copy(copy, block, bytes);
    return copy;
}

void *gpu_alias(void *block)
{
    return gpu_stand_in != NULL ? gpu_stand_in->alias(block) : block;
}
