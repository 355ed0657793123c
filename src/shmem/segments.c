#include "segments.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The pages hold the gaps between the program's objects too, which sanitizers guard. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))

struct fs_shmem_segments fs_shmem_segments = {.file.descriptor = -1};

static struct fs_shmem_segments *const own = &fs_shmem_segments;
static const ElfW(Phdr) * headers;
static size_t header_count, page_bytes;
static bool has_moved, has_fork_handlers;

/* ---- Finding them --------------------------------------------------------------------------- */

/* FNV-1a. */
static void add_to_fingerprint(const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        own->fingerprint =
            (own->fingerprint ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
}

/* The loader has made the pages below `protected_end` read-only. */
static void add_segment(uintptr_t start, uintptr_t end, uintptr_t protected_end)
{
    if (start < protected_end)
        start = protected_end;
    if (start >= end || own->count == FS_SHMEM_SEGMENTS)
        return;

    /* It is whole words, since a short variable is watched together with its neighbour. */
    struct fs_shmem_segment *segment = &own->at[own->count++];
    *segment = (struct fs_shmem_segment){
        start / 8 * 8, (end + 7) / 8 * 8, start / page_bytes * page_bytes,
        (end + page_bytes - 1) / page_bytes * page_bytes, own->file_bytes};
    own->file_bytes += segment->end_page - segment->first_page;
}

/* The first object is the executable. */
static int read_executable(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    own->bias = object->dlpi_addr;
    headers = object->dlpi_phdr;
    header_count = object->dlpi_phnum;
    add_to_fingerprint(headers, header_count * sizeof *headers);

    uintptr_t protected_end = 0;
    for (size_t i = 0; i < header_count; i++) {
        const uintptr_t start = own->bias + headers[i].p_vaddr;
        if (headers[i].p_type == PT_GNU_RELRO)
            protected_end = start + headers[i].p_memsz;
        else if (headers[i].p_type == PT_NOTE)
            add_to_fingerprint((void *)start, headers[i].p_filesz);
    }
    for (size_t i = 0; i < header_count; i++) {
        const uintptr_t start = own->bias + headers[i].p_vaddr;
        if (headers[i].p_type == PT_LOAD && (headers[i].p_flags & PF_W))
            add_segment(start, start + headers[i].p_memsz, protected_end);
    }
    return 1;
}

bool fs_shmem_segments_hold_constant(const void *address, size_t bytes)
{
    for (size_t i = 0; i < header_count; i++) {
        const uintptr_t offset = (uintptr_t)address - own->bias - headers[i].p_vaddr;
        if (headers[i].p_type == PT_LOAD && !(headers[i].p_flags & PF_W) &&
            offset < headers[i].p_memsz && bytes <= headers[i].p_memsz - offset)
            return true;
    }
    return false;
}

/* ---- Moving them ---------------------------------------------------------------------------- */

/* Pages of zeroes are left out, so those that were never touched still cost nothing. */
static UNCHECKED void copy_pages(char *to, uintptr_t from, size_t bytes)
{
    const volatile uint64_t *words = (void *)from;
    for (size_t i = 0; i < bytes / sizeof *words; i++) {
        const uint64_t word = words[i];
        if (word != 0)
            ((uint64_t *)to)[i] = word;
    }
}

/* Puts the pages of a copy of the file in the segments' places. Other libraries hook mremap(). */
static bool replace_with(char *copy)
{
    for (size_t i = 0; i < own->count; i++) {
        const struct fs_shmem_segment *segment = &own->at[i];
        const size_t bytes = segment->end_page - segment->first_page;
        if (syscall(SYS_mremap, copy + segment->offset, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                    segment->first_page) == -1)
            return false;
    }
    return true;
}

/* A signal's handler could store to a page between its copy and its replacement. */
static bool move_into(char *shared)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (size_t i = 0; i < own->count; i++)
        copy_pages(shared + own->at[i].offset, own->at[i].first_page,
                   own->at[i].end_page - own->at[i].first_page);
    has_moved = true; /* After a failure some may have, which a fork must allow for. */
    const bool moved = replace_with(shared);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return moved;
}

/* Farside has not read its settings yet. */
static bool is_switched_off(void)
{
    const char *setting = getenv("FARSIDE_ADOPT");
    char word[8];
    return setting != NULL && sscanf(setting, "%7s", word) == 1 &&
           (strcmp(word, "0") == 0 || strcasecmp(word, "off") == 0 || strcasecmp(word, "no") == 0 ||
            strcasecmp(word, "false") == 0);
}

static const char *find_obstacle(void)
{
    struct rlimit limit;
    if (is_switched_off())
        return "FARSIDE_ADOPT is 0";
    if (!__libc_single_threaded)
        return "the process had other threads when the library was loaded";
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || own->file_bytes > limit.rlim_cur)
        return "they are longer than ulimit -f allows a memory file to be";
    return has_fork_handlers && !has_moved ? NULL : "memory has run out";
}

const char *fs_shmem_segments_share(void)
{
    if (own->file.descriptor >= 0)
        return NULL;
    const char *obstacle = find_obstacle();
    if (obstacle != NULL)
        return obstacle;

    /* A program that was started with a standard stream closed must not write to the file. */
    const int first = memfd_create("farside-statics", MFD_CLOEXEC);
    const int file = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    struct stat status;
    char *shared = fstat(file, &status) == 0 && ftruncate(file, (off_t)own->file_bytes) == 0
                       ? mmap(NULL, own->file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    if (shared == MAP_FAILED || !move_into(shared)) {
        close(file);
        return "the kernel, or a ulimit, does not let their pages move";
    }
    own->file = (struct fs_shmem_file){0, file, status.st_dev, status.st_ino};
    return NULL;
}

/* The program may have closed the descriptor, and a process ID may be another namespace's. */
static bool is_file(int descriptor, struct fs_shmem_file file)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == file.device &&
           status.st_ino == file.inode;
}

char *fs_shmem_segments_map(struct fs_shmem_file file)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)file.owner, file.descriptor);
    /* Opening some other file, such as a device, might have an effect. */
    if (stat(path, &status) != 0 || status.st_dev != file.device || status.st_ino != file.inode)
        return NULL;

    const int descriptor = open(path, O_RDWR | O_CLOEXEC);
    char *mapped = is_file(descriptor, file) ? mmap(NULL, own->file_bytes, PROT_READ | PROT_WRITE,
                                                    MAP_SHARED, descriptor, 0)
                                             : MAP_FAILED;
    close(descriptor);
    return mapped != MAP_FAILED ? mapped : NULL;
}

/* ---- Forks ---------------------------------------------------------------------------------- */

static THREAD_LOCAL char *childs_copy;

/* Reading a hole of the file would give it a page, so they are skipped. */
static void copy_data(char *copy, const struct fs_shmem_segment *segment)
{
    const int file = own->file.descriptor;
    const bool knows_holes = is_file(file, own->file);
    const off_t end = (off_t)(segment->offset + (segment->end_page - segment->first_page));
    for (off_t at = (off_t)segment->offset, hole = end; at < end; at = hole) {
        if (knows_holes && ((at = lseek(file, at, SEEK_DATA)) < 0 || at >= end))
            break;
        if (knows_holes && ((hole = lseek(file, at, SEEK_HOLE)) < 0 || hole > end))
            hole = end;
        copy_pages(copy + at, segment->first_page + ((size_t)at - segment->offset),
                   (size_t)(hole - at));
    }
}

static void before_fork(void)
{
    if (!has_moved)
        return;
    const int saved = errno;
    childs_copy = mmap(NULL, own->file_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (size_t i = 0; childs_copy != MAP_FAILED && i < own->count; i++)
        copy_data(childs_copy, &own->at[i]);
    errno = saved;
}

static void after_fork_in_parent(void)
{
    if (has_moved && childs_copy != MAP_FAILED)
        munmap(childs_copy, own->file_bytes);
}

/* A child that went on without a copy would change its parent's variables. */
static void after_fork_in_child(void)
{
    static const char message[] =
        "farside: error: fork: there is no memory for the child's global and static variables\n";
    if (!has_moved)
        return;
    if (childs_copy == MAP_FAILED || !replace_with(childs_copy))
        _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? 126 : 127);
    if (is_file(own->file.descriptor, own->file))
        close(own->file.descriptor);
    own->file.descriptor = -1;
    has_moved = false;
}

/*
 * These handlers are registered ahead of the program's own. So the copy is made after all of those
 * have prepared, and is in place before any runs in the child.
 */
static __attribute__((constructor)) void share_at_load(void)
{
    const int saved = errno;
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    dl_iterate_phdr(read_executable, NULL);
    has_fork_handlers = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
    fs_shmem_segments_share();
    errno = saved;
}
