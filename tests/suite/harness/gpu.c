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
    static const char *const names[] = {"host", "device", "pool", "pinned", "managed"};
    return names[memory];
}

enum memory any_memory(uint64_t number)
{
    const bool takes_managed = gpu_stand_in != NULL || suite.memory == IN_MANAGED;
    return (enum memory)(number % (takes_managed ? MEMORIES : IN_MANAGED));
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
    else if (memory == IN_POOL)
        CUDA(cuMemAllocAsync(&block, larger(bytes, 1), NULL));
    else if (memory == IN_PINNED)
        CUDA(cuMemHostAlloc((void **)&block, larger(bytes, 1), FS_CU_MEMHOSTALLOC_DEVICEMAP));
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
    else if (memory == IN_PINNED)
        CUDA(cuMemFreeHost(block));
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

/* It says in a word of the host's that it runs, and ends when the host has cleared that. */
static const char spin_ptx[] = ".version 7.0 .target sm_70 .address_size 64\n"
                               ".visible .entry spin(.param .u64 word) {\n"
                               "    .reg .u64 address; .reg .u32 value; .reg .pred runs;\n"
                               "    ld.param.u64 address, [word];\n"
                               "    st.volatile.u32 [address], 1;\n"
                               "again:\n"
                               "    ld.volatile.u32 value, [address];\n"
                               "    setp.ne.u32 runs, value, 0;\n"
                               "    @runs bra again;\n"
                               "}\n";

void gpu_occupy(bool is_occupied)
{
    static void *module, *kernel, *stream;
    static uint32_t *runs;
    if (gpu_stand_in != NULL) {
        gpu_stand_in->is_occupied = is_occupied;
        return;
    }
    if (runs == NULL) {
        runs = gpu_new(IN_PINNED, NULL, sizeof *runs);
        CUDA(cuModuleLoadData(&module, spin_ptx));
        CUDA(cuModuleGetFunction(&kernel, module, "spin"));
        CUDA(cuStreamCreateWithPriority(&stream, FS_CU_STREAM_NON_BLOCKING, 0));
    }
    if (is_occupied) {
        CUDA(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&runs}, NULL));
        while (__atomic_load_n(runs, __ATOMIC_ACQUIRE) == 0)
            yield_core();
    } else {
        __atomic_store_n(runs, 0, __ATOMIC_RELEASE);
        CUDA(cuStreamSynchronize(stream));
    }
}

void *gpu_alias(void *block)
{
    return gpu_stand_in != NULL ? gpu_stand_in->alias(block) : block;
}
