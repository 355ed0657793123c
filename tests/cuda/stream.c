/* The stand-in's streams, events and kernels. It runs the body of Farside's real kernel. */
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "driver.h"

static const struct context *running;

#define FS_KERNEL static inline
#define FS_UNROLLED
#define FS_REACH(address, bytes) reach_aligned(address, bytes)

static void *reach_aligned(uint64_t address, size_t bytes)
{
    RULE(address % fs_min(bytes, sizeof(uint64_t) * (bytes == 16 ? 2 : 1)) == 0,
         "a kernel's access is misaligned");
    return reach(running, address, bytes, true);
}

#include "device/kernel.h"

/* An event is not ready for up to this many queries. */
#define MOST_QUERIES 3

#ifndef HAS_NVCC
/* The module takes this for its kernels, in a build that has none. */
__attribute__((visibility("default"))) extern const unsigned char fs_cuda_ptx[];
const unsigned char fs_cuda_ptx[] =
    ".entry farside_wide_1( .entry farside_wide_2( .entry farside_wide_4( "
    ".entry farside_wide_8( .entry farside_wide_16( .entry farside_any(";
#endif

struct function {
    struct context *context;
    unsigned grain; /* Of a wide kernel, or 0. */
};

struct module {
    const char *text;
    struct function functions[FS_WIDEST_BYTES + 1]; /* By their grains. */
};

struct command {
    struct command *next;
    const struct function *function; /* Null for a copy, or with no `from` for a memset. */
    struct fs_launch launch;
    uint64_t threads;
    uint64_t to, from;
    size_t bytes;
    unsigned char value;
};

struct stream {
    struct context *context;
    struct command *first, *last;
    uint64_t queued, done;
};

struct event {
    struct context *context;
    struct stream *stream;
    uint64_t after;
    unsigned queries_left;
};

static struct stream default_streams[DEVICES];

static void *new_object(size_t bytes)
{
    void *object = calloc(1, bytes);
    RULE(object != NULL, "the host has run out of memory");
    return object;
}

static struct stream *stream_of(void *handle)
{
    struct stream *stream = handle != NULL ? handle : &default_streams[current()->ordinal];
    if (handle == NULL)
        stream->context = current();
    RULE(stream->context == current(), "a stream is used in another context");
    return stream;
}

/* ---- Running -------------------------------------------------------------------------------- */

/* The odd cells go first, and each half backwards. */
static void run_kernel(const struct command *command)
{
    const struct fs_launch *launch = &command->launch;
    const bool is_wide = fs_launch_is_wide(launch);
    RULE(command->function->grain == (is_wide ? launch->grain : 0),
         "a launch has the wrong kernel");
    RULE(launch->bytes % launch->element == 0 && launch->element <= FS_WIDEST_BYTES &&
             (is_wide || launch->element % launch->grain == 0),
         "a launch is not made of whole elements");
    const uint64_t cells =
        is_wide ? command->threads : fs_min(command->threads, launch->bytes / launch->element);
    for (unsigned half = 2; half-- > 0;) {
        for (uint64_t pair = (cells + 1 - half) / 2; pair-- > 0;) {
            if (is_wide)
                fs_kernel_run_wide(launch, 2 * pair + half, launch->grain);
            else
                fs_kernel_run_any(launch, 2 * pair + half);
        }
    }
}

static void run_until(struct stream *stream, uint64_t goal)
{
    running = stream->context;
    for (; stream->done < goal && stream->first != NULL; stream->done++) {
        struct command *command = stream->first;
        stream->first = command->next;
        if (command->function != NULL) {
            run_kernel(command);
        } else {
            void *to = reach(running, command->to, command->bytes, false);
            if (command->from == 0)
                memset(to, command->value, command->bytes);
            else
                memcpy(to, reach(running, command->from, command->bytes, false), command->bytes);
        }
        free(command);
    }
}

static int enqueue(void *handle, struct command given)
{
    struct stream *stream = stream_of(handle);
    if (stand_in.has_failed)
        return ILLEGAL_ADDRESS;
    struct command *command = memcpy(new_object(sizeof given), &given, sizeof given);
    *(stream->first == NULL ? &stream->first : &stream->last->next) = command;
    stream->last = command;
    stream->queued++;
    return FS_CUDA_SUCCESS;
}

/* ---- Streams -------------------------------------------------------------------------------- */

int cuStreamCreateWithPriority(void **stream, unsigned flags, int priority)
{
    RULE(flags == FS_CU_STREAM_NON_BLOCKING && priority < 0,
         "a stream would wait behind the application's kernels");
    struct stream *made = *stream = new_object(sizeof *made);
    made->context = current();
    return FS_CUDA_SUCCESS;
}

int cuStreamDestroy_v2(void *stream)
{
    RULE(stream_of(stream)->first == NULL, "a stream is destroyed with work in it");
    free(stream);
    return FS_CUDA_SUCCESS;
}

int cuStreamSynchronize(void *stream)
{
    LOCKED;
    if (stream == NULL)
        may_wait();
    run_until(stream_of(stream), UINT64_MAX);
    return FS_CUDA_SUCCESS;
}

/* Farside's stream is left as it is, so that a test sees only what a flush has waited for. */
int cuCtxSynchronize(void)
{
    return cuStreamSynchronize(NULL);
}

int cuMemsetD8Async(uint64_t address, unsigned char value, size_t bytes, void *stream)
{
    LOCKED;
    return enqueue(stream, (struct command){.to = address, .bytes = bytes, .value = value});
}

int cuMemcpyAsync(uint64_t to, uint64_t from, size_t bytes, void *stream)
{
    LOCKED;
    RULE(from != 0 && !fs_overlap((void *)to, (void *)from, bytes), "a copy's ends overlap");
    stand_in.copies++;
    return enqueue(stream, (struct command){.to = to, .from = from, .bytes = bytes});
}

int cuMemcpy(uint64_t to, uint64_t from, size_t bytes)
{
    current();
    memmove(alias_of((void *)to), alias_of((void *)from), bytes);
    return FS_CUDA_SUCCESS;
}

/* ---- Events --------------------------------------------------------------------------------- */

int cuEventCreate(void **event, unsigned flags)
{
    (void)flags;
    struct event *made = *event = new_object(sizeof *made);
    made->context = current();
    return FS_CUDA_SUCCESS;
}

int cuEventDestroy_v2(void *event)
{
    free(event);
    return FS_CUDA_SUCCESS;
}

int cuEventRecord(void *event, void *stream)
{
    LOCKED;
    struct event *ours = event;
    RULE(ours->context == current(), "an event is recorded in another context");
    RULE(ours->stream == NULL || ours->stream->done >= ours->after || stand_in.has_failed,
         "an event is recorded again before anyone has seen it pass");
    ours->stream = stream_of(stream);
    ours->after = ours->stream->queued;
    ours->queries_left = (unsigned)(fs_hash(0, ours->after) % (MOST_QUERIES + 1));
    return stand_in.has_failed ? ILLEGAL_ADDRESS : FS_CUDA_SUCCESS;
}

int cuEventQuery(void *event)
{
    LOCKED;
    struct event *ours = event;
    RULE(spares_captures(), "a query would ruin a graph that the application is capturing");
    if (stand_in.has_failed)
        return ILLEGAL_ADDRESS;
    if (ours->stream == NULL || ours->stream->done >= ours->after)
        return FS_CUDA_SUCCESS;
    if (stand_in.is_full)
        return FS_CUDA_ERROR_NOT_READY;
    if (ours->queries_left > 0) {
        ours->queries_left--;
        return FS_CUDA_ERROR_NOT_READY;
    }
    run_until(ours->stream, ours->after);
    return FS_CUDA_SUCCESS;
}

/* ---- Kernels -------------------------------------------------------------------------------- */

int cuModuleLoadData(void **module, const void *image)
{
    may_wait();
    struct module *made = *module = new_object(sizeof *made);
    made->text = image;
    for (unsigned grain = 0; grain <= FS_WIDEST_BYTES; grain++)
        made->functions[grain] = (struct function){current(), grain};
    return FS_CUDA_SUCCESS;
}

int cuModuleUnload(void *module)
{
    free(module);
    return FS_CUDA_SUCCESS;
}

int cuModuleGetFunction(void **function, void *module, const char *name)
{
    struct module *ours = module;
    char entry[64];
    snprintf(entry, sizeof entry, ".entry %s(", name);
    if (strstr(ours->text, entry) == NULL)
        return NOT_FOUND;
    *function = &ours->functions[strtoul(strrchr(name, '_') + 1, NULL, 10)];
    return FS_CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(readability-function-size): the parameters are the driver's. */
int cuLaunchKernel(void *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                   void *stream, void **arguments, void **extra)
{
    LOCKED;
    struct command command = {.function = function, .threads = (uint64_t)blocks * threads};
    RULE(command.function->context == current(), "a kernel is launched in another context");
    RULE(blocks - 1 < INT32_MAX && threads - 1 < 1024 && blocks_y * blocks_z == 1 &&
             threads_y * threads_z == 1 && shared_bytes == 0 && extra == NULL,
         "a kernel is launched on a grid that it does not expect");
    memcpy(&command.launch, arguments[0], sizeof command.launch);
    stand_in.launches++;
    return enqueue(stream, command);
}
