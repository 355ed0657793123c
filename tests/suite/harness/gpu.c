#include <dlfcn.h>

#include "mirror.h"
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
    mirrors_close();
    if (memory == IN_HOST)
        free(block);
    else if (memory == IN_PINNED)
        CUDA(cuMemFreeHost(block));
    else
        CUDA(cuMemFree_v2((uintptr_t)block));
}

void gpu_transfer(void *to, const void *from, size_t bytes)
{
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuMemcpy((uintptr_t)to, (uintptr_t)from, bytes));
    if (gpu_stand_in == NULL)
        CUDA(cuStreamSynchronize(NULL));
}

void gpu_copy(void *to, const void *from, size_t bytes)
{
    mirrors_close();
    gpu_transfer(to, from, bytes);
}

void *gpu_read(const void *block, size_t bytes)
{
    void *copy = new_zeroed(bytes);
    gpu_copy(copy, block, bytes);
    return copy;
}

void *gpu_alias(void *block)
{
    if (context == NULL || (gpu_stand_in != NULL && !suite.mirrors))
        return gpu_stand_in != NULL ? gpu_stand_in->alias(block) : block;

    const int attributes[] = {
        FS_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, FS_CU_POINTER_ATTRIBUTE_IS_MANAGED,
        FS_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, FS_CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0, is_managed = 0;
    uint64_t start = 0;
    size_t bytes = 0;
    CUDA(cuPointerGetAttributes(COUNT_OF(attributes), attributes,
                                (void *[]){&type, &is_managed, &start, &bytes}, (uintptr_t)block));
    if (type != FS_CU_MEMORYTYPE_DEVICE || is_managed)
        return block;
    mirrors_close();
    return mirror_of(start, bytes) + ((uintptr_t)block - start);
}

/* ---- The tests' own kernels, for a real GPU ------------------------------------------------- */

#define PTX(entry) ".version 7.0 .target sm_70 .address_size 64\n.visible .entry run" entry

struct kernel {
    const char *text;
    void *function, *stream;
};

static void launch(struct kernel *kernel, size_t blocks, unsigned threads, void **arguments)
{
    CUDA(cuCtxSetCurrent(context));
    if (kernel->function == NULL) {
        void *module;
        CUDA(cuModuleLoadData(&module, kernel->text));
        CUDA(cuModuleGetFunction(&kernel->function, module, "run"));
        CUDA(cuStreamCreateWithPriority(&kernel->stream, FS_CU_STREAM_NON_BLOCKING, 0));
    }
    CUDA(cuLaunchKernel(kernel->function, (unsigned)blocks, 1, 1, threads, 1, 1, 0, kernel->stream,
                        arguments, NULL));
}

void gpu_occupy(bool is_occupied)
{
    /* It says in a word of the host's that it runs, and ends when the host has cleared that. */
    static struct kernel spin = {.text =
                                     PTX("(.param .u64 word) {\n"
                                         ".reg .u64 address; .reg .u32 value; .reg .pred runs;\n"
                                         "ld.param.u64 address, [word];\n"
                                         "st.volatile.u32 [address], 1;\n"
                                         "again: ld.volatile.u32 value, [address];\n"
                                         "setp.ne.u32 runs, value, 0;\n"
                                         "@runs bra again; }\n")};
    static uint32_t *runs;
    if (gpu_stand_in != NULL) {
        gpu_stand_in->is_occupied = is_occupied;
    } else if (is_occupied) {
        runs = runs != NULL ? runs : gpu_new(IN_PINNED, NULL, sizeof *runs);
        launch(&spin, 1, 1, (void *[]){&runs});
        while (__atomic_load_n(runs, __ATOMIC_ACQUIRE) == 0)
            yield_core();
    } else if (runs != NULL) {
        __atomic_store_n(runs, 0, __ATOMIC_RELEASE);
        CUDA(cuStreamSynchronize(spin.stream));
    }
}

void gpu_merge(uint64_t to, const char *new, const char *old, size_t bytes)
{
    /* Each thread has one byte, whose new value lies beside its old one. */
    static struct kernel merge = {
        .text =
            PTX("(.param .u64 target, .param .u64 pairs) {\n"
                ".reg .u64 to, from; .reg .u32 block, i; .reg .u16 new, old; .reg .pred differ;\n"
                "ld.param.u64 to, [target]; ld.param.u64 from, [pairs];\n"
                "mov.u32 block, %ctaid.x; mov.u32 i, %tid.x; mad.lo.u32 i, block, 256, i;\n"
                "mad.wide.u32 to, i, 1, to; mad.wide.u32 from, i, 2, from;\n"
                "ld.v2.u8 {new, old}, [from];\n"
                "setp.ne.u16 differ, new, old;\n"
                "@differ st.u8 [to], new; }\n")};
    static char(*pairs)[2];
    if (gpu_stand_in != NULL) {
        char *alias = gpu_stand_in->alias((void *)to);
        for (size_t i = 0; i < bytes; i++) {
            if (new[i] != old[i])
                alias[i] = new[i];
        }
        return;
    }

    if (pairs == NULL) {
        CUDA(cuCtxSetCurrent(context));
        CUDA(cuMemHostAlloc((void **)&pairs, 2 * MIRROR_PAGE, FS_CU_MEMHOSTALLOC_DEVICEMAP));
    }
    const size_t blocks = (bytes + 255) / 256;
    memset(pairs, 0, 256 * blocks * sizeof *pairs);
    for (size_t i = 0; i < bytes; i++) {
        pairs[i][0] = new[i];
        pairs[i][1] = old[i];
    }
    launch(&merge, blocks, 256, (void *[]){&to, &pairs});
    CUDA(cuStreamSynchronize(merge.stream));
}
