/*
 * The memory kind "cuda", on the driver API. A queue is a stream that waits for no other, at the
 * highest priority, so that it gets on while the application's kernels run.
 */
#include "device/module.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "cuda/api.h"

#define HIGHEST_PRIORITY (-1000) /* The driver clamps it to what the device has. */
#define MOST_DEVICES 64

/* The build has this only where it has found nvcc. */
extern const unsigned char fs_cuda_ptx[] __attribute__((weak));

/* The wide ones come first, by the logarithm of their grain. */
static const char *const kernel_names[] = {"farside_wide_1", "farside_wide_2",  "farside_wide_4",
                                           "farside_wide_8", "farside_wide_16", "farside_any"};
#define KERNELS FS_COUNT_OF(kernel_names)

struct queue {
    struct fs_device_queue base;
    void *context, *stream, *module;
    void *kernels[KERNELS];
    void *events[FS_QUEUE_MARKS];
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are a declarator's parts. */
#define MEMBER(name, parameters) int(*name) parameters;
static struct {
    FS_CUDA_CALLS(MEMBER)
} api;

static void (*record_error)(const char *format, ...);

static farside_status_t check(int result, const char *what)
{
    const char *text = NULL;
    if (result == FS_CUDA_SUCCESS)
        return FARSIDE_OK;
    api.cuGetErrorString(result, &text);
    record_error("CUDA cannot %s: %s (error %d)", what, text != NULL ? text : "unknown", result);
    return result == FS_CUDA_ERROR_OUT_OF_MEMORY ? FARSIDE_ERR_NO_MEMORY : FARSIDE_ERR_SYSTEM;
}

/* Makes a call with a context current, and gives its result. */
#define IN_CONTEXT(context, call)                                                                  \
    (enter_context(context) ? leave_context(call) : FS_CUDA_ERROR_INVALID_CONTEXT)

/* In any other mode, some of the calls would ruin a graph that the application is capturing. */
static _Thread_local int capture_mode;

static bool enter_context(void *context)
{
    if (api.cuCtxPushCurrent_v2(context) != FS_CUDA_SUCCESS)
        return false;
    capture_mode = FS_CU_STREAM_CAPTURE_MODE_RELAXED;
    api.cuThreadExchangeStreamCaptureMode(&capture_mode);
    return true;
}

static int leave_context(int result)
{
    void *context;
    api.cuThreadExchangeStreamCaptureMode(&capture_mode);
    api.cuCtxPopCurrent_v2(&context);
    return result;
}

/* ---- The library ---------------------------------------------------------------------------- */

static farside_status_t load(void (*error)(const char *format, ...))
{
#define SYMBOL(name, parameters) {#name, &api.name},
    static const struct {
        const char *name;
        void *member;
    } symbols[] = {FS_CUDA_CALLS(SYMBOL)};

    record_error = error;
    void *library = dlopen(FS_CUDA_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void *found = library;
    for (size_t i = 0; found != NULL && i < FS_COUNT_OF(symbols); i++) {
        found = dlsym(library, symbols[i].name);
        memcpy(symbols[i].member, &found, sizeof found);
    }
    if (found == NULL)
        error("the CUDA driver cannot be loaded: %s", dlerror());
    return found != NULL ? FARSIDE_OK : FARSIDE_ERR_SYSTEM;
}

static const char *handicap(void)
{
    return fs_cuda_ptx == NULL ? "Farside was built without nvcc, and so has no kernels" : NULL;
}

static farside_status_t start(void)
{
    int device;
    const farside_status_t status = check(api.cuInit(0), "start");
    return status == FARSIDE_OK ? check(api.cuDeviceGet(&device, 0), "find a device") : status;
}

static void *current_context(void)
{
    void *context = NULL;
    return api.cuCtxGetCurrent(&context) == FS_CUDA_SUCCESS ? context : NULL;
}

static bool is_active(void)
{
    return current_context() != NULL;
}

/* It is kept for good, as the queues in it are. Two threads may both retain it, which is harmless.
 */
static int find_primary_context(int ordinal, void **context)
{
    static void *_Atomic known[MOST_DEVICES];
    const bool fits = (unsigned)ordinal < MOST_DEVICES;
    int device, result = FS_CUDA_SUCCESS;
    *context = fits ? atomic_load_explicit(&known[ordinal], memory_order_acquire) : NULL;
    if (*context == NULL && (result = api.cuDeviceGet(&device, ordinal)) == FS_CUDA_SUCCESS &&
        (result = api.cuDevicePrimaryCtxRetain(context, device)) == FS_CUDA_SUCCESS && fits)
        atomic_store_explicit(&known[ordinal], *context, memory_order_release);
    return result;
}

/* ---- Memory --------------------------------------------------------------------------------- */

static bool classify(const void *address, struct fs_allocation *allocation)
{
    static const int attributes[] = {
        FS_CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      FS_CU_POINTER_ATTRIBUTE_IS_MANAGED,
        FS_CU_POINTER_ATTRIBUTE_CONTEXT,          FS_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        FS_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, FS_CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0, is_managed = 0;
    struct fs_allocation found = {0};
    void *values[] = {&type,          &is_managed, &found.context,
                      &found.ordinal, &found.base, &found.bytes};
    if (api.cuPointerGetAttributes(FS_COUNT_OF(attributes), attributes, values,
                                   (uintptr_t)address) != FS_CUDA_SUCCESS ||
        (type != FS_CU_MEMORYTYPE_DEVICE && !is_managed))
        return false;

    /* The memory of a pool, or of cuMemMap(), belongs to no context. */
    if (found.context == NULL)
        find_primary_context(found.ordinal, &found.context);
    api.cuCtxGetId(found.context, &found.context_id);
    found.is_managed = is_managed;
    *allocation = found;
    return true;
}

static int allocate_zeroed(size_t bytes, void **base)
{
    uint64_t address;
    int result = api.cuMemAlloc_v2(&address, bytes);
    if (result != FS_CUDA_SUCCESS)
        return result;
    if ((result = api.cuMemsetD8Async(address, 0, bytes, NULL)) == FS_CUDA_SUCCESS &&
        (result = api.cuStreamSynchronize(NULL)) == FS_CUDA_SUCCESS)
        *base = (void *)(uintptr_t)address;
    else
        api.cuMemFree_v2(address);
    return result;
}

static farside_status_t allocate(size_t bytes, void **base)
{
    void *context = current_context();
    const int result = context == NULL ? find_primary_context(0, &context) : FS_CUDA_SUCCESS;
    return check(result == FS_CUDA_SUCCESS ? IN_CONTEXT(context, allocate_zeroed(bytes, base))
                                           : result,
                 "allocate a window's memory");
}

static struct queue *own(struct fs_device_queue *queue)
{
    return (struct queue *)queue;
}

static void release(void *base)
{
    struct fs_allocation allocation;
    if (classify(base, &allocation))
        IN_CONTEXT(allocation.context, api.cuMemFree_v2((uintptr_t)base));
}

_Static_assert(sizeof(struct fs_cuda_handle) <= sizeof(struct fs_device_handle), "a handle fits");

static farside_status_t share(struct fs_device_queue *queue, void *base,
                              struct fs_device_handle *handle)
{
    struct fs_cuda_handle ours = {{0}};
    const int result =
        IN_CONTEXT(own(queue)->context, api.cuIpcGetMemHandle(&ours, (uintptr_t)base));
    memcpy(handle, &ours, sizeof ours);
    return check(result, "make an IPC handle");
}

static farside_status_t import(struct fs_device_queue *queue, const struct fs_device_handle *handle,
                               void **base)
{
    struct fs_cuda_handle ours;
    uint64_t address = 0;
    memcpy(&ours, handle, sizeof ours);
    const int result = IN_CONTEXT(
        own(queue)->context,
        api.cuIpcOpenMemHandle_v2(&address, ours, FS_CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    *base = result == FS_CUDA_SUCCESS ? (void *)(uintptr_t)address : NULL;
    return check(result, "open an IPC handle");
}

static void close_import(struct fs_device_queue *queue, void *base)
{
    IN_CONTEXT(own(queue)->context, api.cuIpcCloseMemHandle((uintptr_t)base));
}

/* ---- Queues --------------------------------------------------------------------------------- */

/* Getting a function also loads it, which would otherwise wait for a first launch, and for others.
 */
static int equip(struct queue *queue, size_t pinned_bytes, size_t scratch_bytes)
{
    uint64_t scratch = 0;
    void *pinned = NULL;
    int result = api.cuModuleLoadData(&queue->module, fs_cuda_ptx);
    for (size_t i = 0; i < KERNELS && result == FS_CUDA_SUCCESS; i++)
        result = api.cuModuleGetFunction(&queue->kernels[i], queue->module, kernel_names[i]);
    if (result == FS_CUDA_SUCCESS)
        result = api.cuStreamCreateWithPriority(&queue->stream, FS_CU_STREAM_NON_BLOCKING,
                                                HIGHEST_PRIORITY);
    for (size_t i = 0; i < FS_QUEUE_MARKS && result == FS_CUDA_SUCCESS; i++)
        result = api.cuEventCreate(&queue->events[i], FS_CU_EVENT_DISABLE_TIMING);
    if (result == FS_CUDA_SUCCESS)
        result = api.cuMemHostAlloc(&pinned, pinned_bytes, FS_CU_MEMHOSTALLOC_DEVICEMAP);
    if (result == FS_CUDA_SUCCESS)
        result = api.cuMemAlloc_v2(&scratch, scratch_bytes);
    queue->base = (struct fs_device_queue){pinned, (char *)(uintptr_t)scratch};
    if (result == FS_CUDA_SUCCESS)
        return result;

    if (pinned != NULL)
        api.cuMemFreeHost(pinned);
    for (size_t i = 0; i < FS_QUEUE_MARKS && queue->events[i] != NULL; i++)
        api.cuEventDestroy_v2(queue->events[i]);
    if (queue->stream != NULL)
        api.cuStreamDestroy_v2(queue->stream);
    if (queue->module != NULL)
        api.cuModuleUnload(queue->module);
    return result;
}

static farside_status_t open_queue(const struct fs_allocation *allocation, size_t pinned_bytes,
                                   size_t scratch_bytes, struct fs_device_queue **opened)
{
    struct queue *queue = calloc(1, sizeof *queue);
    int result = FS_CUDA_ERROR_OUT_OF_MEMORY;
    if (queue != NULL) {
        queue->context = allocation->context;
        result = IN_CONTEXT(queue->context, equip(queue, pinned_bytes, scratch_bytes));
    }
    if (result == FS_CUDA_SUCCESS)
        *opened = &queue->base;
    else
        free(queue);
    return check(result, "load Farside's kernels, or make their stream and buffers");
}

static farside_status_t copy(struct fs_device_queue *base, uint64_t to, uint64_t from, size_t bytes)
{
    const struct queue *queue = own(base);
    return check(IN_CONTEXT(queue->context, api.cuMemcpyAsync(to, from, bytes, queue->stream)),
                 "start a copy");
}

static farside_status_t launch(struct fs_device_queue *base, const struct fs_launch *launch)
{
    const struct queue *queue = own(base);
    void *kernel = queue->kernels[fs_launch_is_wide(launch) ? (size_t)__builtin_ctz(launch->grain)
                                                            : KERNELS - 1];
    const unsigned blocks =
        (unsigned)((fs_launch_cells(launch) + FS_BLOCK_THREADS - 1) / FS_BLOCK_THREADS);
    void *arguments[] = {(void *)launch};
    return check(
        IN_CONTEXT(queue->context, api.cuLaunchKernel(kernel, blocks, 1, 1, FS_BLOCK_THREADS, 1, 1,
                                                      0, queue->stream, arguments, NULL)),
        "launch a kernel");
}

static farside_status_t mark(struct fs_device_queue *base, unsigned number)
{
    const struct queue *queue = own(base);
    return check(
        IN_CONTEXT(queue->context, api.cuEventRecord(queue->events[number], queue->stream)),
        "record an event");
}

static farside_status_t test(struct fs_device_queue *base, unsigned number, bool *has_passed)
{
    const struct queue *queue = own(base);
    const int result = IN_CONTEXT(queue->context, api.cuEventQuery(queue->events[number]));
    *has_passed = result == FS_CUDA_SUCCESS;
    return result == FS_CUDA_ERROR_NOT_READY ? FARSIDE_OK
                                             : check(result, "finish a copy or a kernel");
}

extern __attribute__((visibility("default"))) const struct fs_device_module fs_device_module;

const struct fs_device_module fs_device_module = {
    .abi = FS_DEVICE_ABI,
    .load = load,
    .handicap = handicap,
    .start = start,
    .is_active = is_active,
    .classify = classify,
    .allocate = allocate,
    .open_queue = open_queue,
    .copy = copy,
    .launch = launch,
    .mark = mark,
    .test = test,
    .share = share,
    .import = import,
    .close_import = close_import,
    .release = release,
};
