/* It includes no header that declares what it defines, since their types vary by C library. */
#include "faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A sanitizer calls the allocator before it is ready to check anything. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))
#define CALLER __builtin_return_address(0)
#define MOST_BLOCKS 4096

static atomic_long countdown;
static const char *_Atomic fired;
static void *_Atomic blocks[MOST_BLOCKS];
static atomic_size_t blocks_used;
static atomic_bool watching;

void faults_arm(long nth)
{
    atomic_store(&watching, true);
    atomic_store(&countdown, nth);
}

const char *faults_fired(void)
{
    return atomic_load(&fired);
}

long faults_blocks_held(void)
{
    long held = 0;
    for (size_t i = 0; i < MOST_BLOCKS; i++)
        held += atomic_load(&blocks[i]) != NULL;
    return held;
}

static EARLY bool starts_with(const char *text, const char *start)
{
    while (*start != '\0' && *text == *start)
        text++, start++;
    return *start == '\0';
}

static EARLY bool is_farside(void *code)
{
    struct dl_find_object found;
    if (!atomic_load(&watching) || _dl_find_object(code, &found) != 0)
        return false;

    const char *name = found.dlfo_link_map->l_name;
    for (const char *at = name; *at != '\0'; at++)
        name = *at == '/' ? at + 1 : name;
    return starts_with(name, "libfarside") || starts_with(name, "farside-");
}

static EARLY bool fails(void *caller, const char *function, int error)
{
    if (atomic_load(&countdown) <= 0 || !is_farside(caller) || atomic_fetch_sub(&countdown, 1) != 1)
        return false;
    atomic_store(&fired, function);
    errno = error;
    return true;
}

static EARLY void *remember(void *caller, void *block)
{
    if (block == NULL || !is_farside(caller))
        return block;
    for (size_t i = 0; i < MOST_BLOCKS; i++) {
        size_t used = atomic_load(&blocks_used);
        while (used <= i && !atomic_compare_exchange_weak(&blocks_used, &used, i + 1))
            continue;
        if (atomic_compare_exchange_strong(&blocks[i], &(void *){NULL}, block))
            return block;
    }
    __builtin_trap();
}

static EARLY void forget(void *block)
{
    for (size_t i = 0; block != NULL && i < atomic_load(&blocks_used); i++) {
        if (atomic_load(&blocks[i]) == block)
            atomic_store(&blocks[i], NULL);
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */

/* dlsym() allocates, so the allocator is reached by its other names: a sanitizer's, or glibc's. */
#define ALLOCATOR(type, name, ...)                                                                 \
    type __libc_##name(__VA_ARGS__);                                                               \
    __attribute__((weak)) type __interceptor_##name(__VA_ARGS__)
#define REAL(name) (__interceptor_##name != NULL ? __interceptor_##name : __libc_##name)

ALLOCATOR(void *, malloc, size_t);
ALLOCATOR(void *, calloc, size_t, size_t);
ALLOCATOR(void *, realloc, void *, size_t);
ALLOCATOR(void *, memalign, size_t, size_t);
ALLOCATOR(void, free, void *);

#define DEFINE(type, name, ...)                                                                    \
    type name(__VA_ARGS__);                                                                        \
    EARLY type name(__VA_ARGS__)

DEFINE(void *, malloc, size_t bytes)
{
    return fails(CALLER, __func__, ENOMEM) ? NULL : remember(CALLER, REAL(malloc)(bytes));
}

DEFINE(void *, calloc, size_t count, size_t bytes)
{
    return fails(CALLER, __func__, ENOMEM) ? NULL : remember(CALLER, REAL(calloc)(count, bytes));
}

DEFINE(void *, aligned_alloc, size_t alignment, size_t bytes)
{
    return fails(CALLER, __func__, ENOMEM) ? NULL
                                           : remember(CALLER, REAL(memalign)(alignment, bytes));
}

DEFINE(void *, realloc, void *block, size_t bytes)
{
    if (fails(CALLER, __func__, ENOMEM))
        return NULL;
    forget(block);
    return remember(CALLER, REAL(realloc)(block, bytes));
}

DEFINE(void, free, void *block)
{
    forget(block);
    REAL(free)(block);
}

/* Each of these takes up to six integers or pointers, which all travel alike. */
#define CALL(name, failure, error)                                                                 \
    DEFINE(intptr_t, name, intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f) \
    {                                                                                              \
        __typeof__(name) *real;                                                                    \
        if (fails(CALLER, __func__, error))                                                        \
            return failure;                                                                        \
        *(void **)&real = dlsym(RTLD_NEXT, __func__);                                              \
        return real(a, b, c, d, e, f);                                                             \
    }

/* NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */

CALL(accept4, -1, EMFILE)
CALL(bind, -1, ENOBUFS)
CALL(connect, -1, ENOBUFS)
CALL(epoll_create1, -1, EMFILE)
CALL(epoll_ctl, -1, ENOMEM)
CALL(eventfd, -1, EMFILE)
CALL(fallocate64, -1, ENOSPC)
CALL(fopen64, 0, EMFILE)
CALL(getifaddrs, -1, EMFILE)
CALL(getrandom, -1, ENOSYS)
CALL(getsockname, -1, ENOBUFS)
CALL(getsockopt, -1, ENOBUFS)
CALL(listen, -1, ENOBUFS)
CALL(madvise, -1, ENOMEM)
CALL(memfd_create, -1, EMFILE)
CALL(mlock2, -1, ENOMEM)
CALL(mmap64, -1, ENOMEM)
CALL(open_memstream, 0, ENOMEM)
CALL(pthread_create, EAGAIN, EAGAIN)
CALL(recvmsg, -1, ENOMEM)
CALL(sendmsg, -1, ENOBUFS)
CALL(setenv, -1, ENOMEM)
CALL(socket, -1, EMFILE)
CALL(timerfd_create, -1, EMFILE)
CALL(tsearch, 0, ENOMEM)
