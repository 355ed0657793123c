/* The stand-in's start, its devices and their primary contexts. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "driver.h"

#define MOST_PUSHED 8

struct stand_in stand_in = {.alias = alias_of};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct context contexts[DEVICES] = {{0}, {1}};
static _Atomic pid_t started_by;
static _Thread_local struct context *stack[MOST_PUSHED];
static _Thread_local unsigned depth;
static _Thread_local int capture_mode;

void break_rule(const char *text)
{
    fprintf(stderr, "CUDA stand-in: %s\n", text);
    abort();
}

int lock(void)
{
    return pthread_mutex_lock(&mutex);
}

void unlock(const int *is_locked)
{
    (void)is_locked;
    pthread_mutex_unlock(&mutex);
}

bool is_started(void)
{
    return started_by != 0;
}

struct context *current(void)
{
    RULE(depth > 0, "a call needs a current context");
    return stack[depth - 1];
}

void may_wait(void)
{
    RULE(!stand_in.is_occupied && !stand_in.is_full,
         "a call would wait for the application's kernel");
}

/* An empty CUDA_VISIBLE_DEVICES hides them all. */
int cuInit(unsigned flags)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    RULE(flags == 0, "cuInit takes no flags");
    RULE(started_by == 0 || started_by == getpid(), "a child of fork() uses its parent's driver");
    if (visible != NULL && *visible == '\0')
        return NO_DEVICE;
    started_by = getpid();
    return FS_CUDA_SUCCESS;
}

int cuGetErrorString(int result, const char **text)
{
    *text = result == NO_DEVICE                     ? "no CUDA-capable device is detected"
            : result == ILLEGAL_ADDRESS             ? "an illegal memory access was encountered"
            : result == FS_CUDA_ERROR_OUT_OF_MEMORY ? "out of memory"
                                                    : NULL;
    return *text != NULL ? FS_CUDA_SUCCESS : INVALID_VALUE;
}

int cuDeviceGetCount(int *count)
{
    *count = DEVICES;
    return is_started() ? FS_CUDA_SUCCESS : NOT_INITIALIZED;
}

int cuDeviceGet(int *device, int ordinal)
{
    if (!is_started())
        return NOT_INITIALIZED;
    *device = ordinal;
    return (unsigned)ordinal < DEVICES ? FS_CUDA_SUCCESS : INVALID_DEVICE;
}

/* It has no figures to give. */
int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    (void)attribute, (void)device;
    *value = 0;
    return FS_CUDA_SUCCESS;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    RULE(is_started() && (unsigned)device < DEVICES, "there is no such device to retain");
    *context = &contexts[device];
    return FS_CUDA_SUCCESS;
}

int cuCtxGetCurrent(void **context)
{
    *context = depth > 0 ? stack[depth - 1] : NULL;
    return is_started() ? FS_CUDA_SUCCESS : NOT_INITIALIZED;
}

int cuCtxGetId(void *context, uint64_t *id)
{
    *id = 1 + (uint64_t)((struct context *)context)->ordinal;
    return FS_CUDA_SUCCESS;
}

int cuThreadExchangeStreamCaptureMode(int *mode)
{
    const int before = capture_mode;
    capture_mode = *mode;
    *mode = before;
    return FS_CUDA_SUCCESS;
}

bool spares_captures(void)
{
    return capture_mode == FS_CU_STREAM_CAPTURE_MODE_RELAXED;
}

int cuCtxPushCurrent_v2(void *context)
{
    RULE(context == &contexts[0] || context == &contexts[1], "what is pushed is no context");
    RULE(depth < MOST_PUSHED, "contexts are pushed, and not popped");
    stack[depth++] = context;
    return FS_CUDA_SUCCESS;
}

int cuCtxPopCurrent_v2(void **context)
{
    *context = current();
    depth--;
    return FS_CUDA_SUCCESS;
}

int cuCtxSetCurrent(void *context)
{
    depth -= depth > 0;
    return context != NULL ? cuCtxPushCurrent_v2(context) : FS_CUDA_SUCCESS;
}
