/*
 * The stand-in's memory. A device's block is a file, mapped once with no access and once as its
 * alias. An importer opens that file, and holds a shared lock on it until it closes or dies.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/range.h"
#include "driver.h"

#define DEVICE_BYTES ((size_t)16 << 30)

enum sort {
    OWN,
    POOLED,
    IMPORTED,
    MANAGED,
    PINNED
};

struct block {
    struct fs_range range;
    enum sort sort;
    struct context *context;
    char *alias;
    int fd;
    unsigned opens; /* Of an import. */
    ino_t inode;
    struct block *next_import;
};

struct handle {
    pid_t pid;
    int fd;
    ino_t inode;
    size_t bytes;
    char host[32];
};
_Static_assert(sizeof(struct handle) <= sizeof(struct fs_cuda_handle), "it fits CUDA's");

static void *blocks;
static struct block *imports;
static struct block *recent[4];

static struct block *find(uint64_t address)
{
    static unsigned turn;
    for (size_t i = 0; i < FS_COUNT_OF(recent); i++) {
        if (recent[i] != NULL && fs_range_holds(&recent[i]->range, address, 1))
            return recent[i];
    }
    struct block *block = (struct block *)fs_range_find(&blocks, address, 1);
    if (block != NULL)
        recent[turn++ % FS_COUNT_OF(recent)] = block;
    return block;
}

static struct block *find_start(uint64_t address, const char *complaint)
{
    struct block *block = find(address);
    RULE(block != NULL && block->range.start == address, complaint);
    return block;
}

void *alias_of(const void *address)
{
    LOCKED;
    const struct block *block = find((uintptr_t)address);
    return block != NULL ? block->alias + ((uintptr_t)address - block->range.start)
                         : (void *)address;
}

void *reach(const struct context *context, uint64_t address, size_t bytes, bool is_kernel)
{
    const struct block *block = find(address);
    RULE(block != NULL, "a stream uses pageable memory, or memory that has been freed or closed");
    RULE(fs_range_holds(&block->range, address, bytes), "a stream runs past the end of a block");
    RULE(!is_kernel || block->context == context || block->sort == MANAGED,
         "a kernel uses the memory of another context");
    return block->alias + (address - block->range.start);
}

/* `fd` is -1 for memory that the CPU may touch. */
static struct block *add(enum sort sort, int fd, size_t bytes)
{
    const int shared = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    char *alias = mmap(NULL, bytes, PROT_READ | PROT_WRITE, shared, fd, 0);
    char *start = fd < 0 ? alias : mmap(NULL, bytes, PROT_NONE, shared, fd, 0);
    struct block *block = malloc(sizeof *block);
    struct stat file = {0};
    RULE(alias != MAP_FAILED && start != MAP_FAILED && block != NULL &&
             (fd < 0 || fstat(fd, &file) == 0),
         "the host has run out of memory");
    *block =
        (struct block){{(uintptr_t)start, bytes}, sort, current(), alias, fd, 1, file.st_ino, NULL};
    RULE(tsearch(block, &blocks, fs_range_compare) != NULL, "the host has run out of memory");
    return block;
}

static void discard(struct block *block)
{
    memset(recent, 0, sizeof recent);
    tdelete(block, &blocks, fs_range_compare);
    munmap(block->alias, block->range.bytes);
    if (block->fd >= 0) {
        munmap((void *)(uintptr_t)block->range.start, block->range.bytes);
        close(block->fd);
    }
    free(block);
}

/* ---- Allocating ----------------------------------------------------------------------------- */

static int allocate(enum sort sort, size_t bytes, uint64_t *address)
{
    LOCKED;
    may_wait();
    RULE(bytes > 0, "no bytes are allocated");
    if (bytes > DEVICE_BYTES)
        return FS_CUDA_ERROR_OUT_OF_MEMORY;
    const bool is_file = sort == OWN || sort == POOLED;
    const int fd = is_file ? memfd_create("device", MFD_CLOEXEC) : -1;
    RULE(!is_file || (fd >= 0 && ftruncate(fd, (off_t)bytes) == 0), "a file cannot be made");
    const struct block *block = add(sort, fd, bytes);
    /* New memory is not cleared. */
    memset(block->alias, 0xcd, fs_min(bytes, 4096));
    *address = block->range.start;
    return FS_CUDA_SUCCESS;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
    return allocate(OWN, bytes, address);
}

int cuMemAllocAsync(uint64_t *address, size_t bytes, void *stream)
{
    RULE(stream == NULL, "a pool is used on a stream that the stand-in does not order it with");
    return allocate(POOLED, bytes, address);
}

int cuMemAllocManaged(uint64_t *address, size_t bytes, unsigned flags)
{
    RULE(flags == TEST_CU_MEM_ATTACH_GLOBAL, "managed memory is attached to no stream");
    return allocate(MANAGED, bytes, address);
}

int cuMemHostAlloc(void **base, size_t bytes, unsigned flags)
{
    uint64_t address = 0;
    RULE(flags & FS_CU_MEMHOSTALLOC_DEVICEMAP, "pinned memory is not mapped for kernels");
    const int result = allocate(PINNED, bytes, &address);
    *base = (void *)(uintptr_t)address;
    return result;
}

int cuMemFree_v2(uint64_t address)
{
    LOCKED;
    may_wait();
    struct block *block = find_start(address, "what is freed is no allocation");
    RULE(block->sort != IMPORTED && block->sort != PINNED,
         "cuMemFree is given an import, or pinned memory");
    RULE(block->fd < 0 || flock(block->fd, LOCK_EX | LOCK_NB) == 0,
         "memory is freed while another process has its handle open");
    discard(block);
    return FS_CUDA_SUCCESS;
}

int cuMemFreeHost(void *base)
{
    LOCKED;
    struct block *block = find_start((uintptr_t)base, "what is freed is not pinned");
    RULE(block->sort == PINNED, "what is freed is not pinned");
    discard(block);
    return FS_CUDA_SUCCESS;
}

/* ---- Pointers ------------------------------------------------------------------------------- */

static void describe(const struct block *block, int attribute, void *value)
{
    if (attribute == FS_CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        *(unsigned *)value = block->sort == PINNED ? FS_CU_MEMORYTYPE_HOST
                             : block->context      ? FS_CU_MEMORYTYPE_DEVICE
                                                   : 0;
    else if (attribute == FS_CU_POINTER_ATTRIBUTE_IS_MANAGED)
        *(bool *)value = block->sort == MANAGED;
    else if (attribute == FS_CU_POINTER_ATTRIBUTE_CONTEXT)
        *(void **)value = block->sort == POOLED ? NULL : block->context;
    else if (attribute == FS_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        *(int *)value = block->context != NULL ? block->context->ordinal : -2;
    else if (attribute == FS_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        memcpy(value, &block->range.start, sizeof(uint64_t));
    else if (attribute == FS_CU_POINTER_ATTRIBUTE_RANGE_SIZE)
        *(size_t *)value = block->range.bytes;
    else
        break_rule("an attribute is asked for that the stand-in lacks");
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **values, uint64_t address)
{
    static const struct block pageable;
    if (!is_started())
        return NOT_INITIALIZED;
    LOCKED;
    const struct block *block = find(address);
    for (unsigned i = 0; i < count; i++)
        describe(block != NULL ? block : &pageable, attributes[i], values[i]);
    return FS_CUDA_SUCCESS;
}

/* ---- Sharing -------------------------------------------------------------------------------- */

int cuIpcGetMemHandle(struct fs_cuda_handle *handle, uint64_t base)
{
    LOCKED;
    const struct block *block = find_start(base, "a handle is made from the middle of a block");
    RULE(block->context == current(), "a handle is made in another context");
    if (block->sort != OWN)
        return INVALID_VALUE;
    struct handle ours = {getpid(), block->fd, block->inode, block->range.bytes, ""};
    gethostname(ours.host, sizeof ours.host - 1);
    memcpy(handle, &ours, sizeof ours);
    return FS_CUDA_SUCCESS;
}

int cuIpcOpenMemHandle_v2(uint64_t *base, struct fs_cuda_handle handle, unsigned flags)
{
    struct handle given, here = {0};
    memcpy(&given, &handle, sizeof given);
    gethostname(here.host, sizeof here.host - 1);
    RULE(flags == FS_CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, "a handle is opened with other flags");
    RULE(strcmp(given.host, here.host) == 0, "a handle is opened on another host");
    RULE(given.pid != getpid(), "a process opens its own handle");
    if (stand_in.refuses_ipc)
        return PEER_ACCESS_UNSUPPORTED;

    LOCKED;
    struct block *block = imports;
    while (block != NULL && (block->inode != given.inode || block->context != current()))
        block = block->next_import;
    if (block != NULL) {
        block->opens++;
    } else {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)given.pid, given.fd);
        const int fd = open(path, O_RDWR | O_CLOEXEC);
        if (fd < 0)
            return INVALID_VALUE;
        block = add(IMPORTED, fd, given.bytes);
        RULE(block->inode == given.inode && flock(fd, LOCK_SH | LOCK_NB) == 0,
             "a handle is opened after its memory has been freed");
        block->next_import = imports;
        imports = block;
    }
    stand_in.imports++;
    *base = block->range.start;
    return FS_CUDA_SUCCESS;
}

int cuIpcCloseMemHandle(uint64_t base)
{
    LOCKED;
    struct block *block = find_start(base, "what is closed is no import");
    RULE(block->sort == IMPORTED && block->context == current(),
         "what is closed is no import of this context");
    stand_in.imports--;
    if (--block->opens > 0)
        return FS_CUDA_SUCCESS;
    struct block **link = &imports;
    while (*link != block)
        link = &(*link)->next_import;
    *link = block->next_import;
    discard(block);
    return FS_CUDA_SUCCESS;
}
