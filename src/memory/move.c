/*
 * While pages are guarded, this thread must not touch them, and any other object may lie in them.
 * So it blocks its signals, works from its stack, and calls only syscall(), which other libraries
 * do not hook as they do mremap().
 */
#include "memory/move.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "boot/topology.h"
#include "node/extent.h"
#include "node/node.h"

/* Older headers lack these. */
#define NEW_GUARD _IO(0xAA, 0x00)
#define PROTECTS_SHARED_MEMORY (1 << 12)
#define KEEP_OLD_MAPPING 4

/*
 * What a move may use of the stack, below and above its caller's frame, and of the thread's
 * descriptor. A large block of malloc()'s often lies just past that, and must not be mistaken for
 * it.
 */
#define STACK_BELOW (4 * FS_KIB)
#define STACK_ABOVE FS_KIB
#define DESCRIPTOR_BYTES FS_KIB

/* It stays open, so that pages can still go back once the process has given up its privileges. */
static int guard = -1;

bool fs_moves_open(void)
{
    if (guard >= 0)
        return true;
    guard = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    const int device = guard < 0 ? open("/dev/userfaultfd", O_RDWR | O_CLOEXEC) : -1;
    if (device >= 0) {
        guard = ioctl(device, NEW_GUARD, O_CLOEXEC);
        close(device);
    }
    struct uffdio_api api = {.api = UFFD_API, .features = PROTECTS_SHARED_MEMORY};
    if (guard >= 0 && ioctl(guard, UFFDIO_API, &api) != 0)
        fs_moves_close();
    return guard >= 0;
}

void fs_moves_close(void)
{
    if (guard >= 0)
        close(guard);
    guard = -1;
}

bool fs_move_would_block(struct fs_range pages)
{
    const struct fs_range own[] = {
        {(uintptr_t)__builtin_frame_address(0) - STACK_BELOW, STACK_BELOW + STACK_ABOVE},
        {(uintptr_t)&errno, sizeof errno},
        {(uintptr_t)pthread_self(), DESCRIPTOR_BYTES}};
    for (size_t i = 0; i < FS_COUNT_OF(own); i++) {
        if (fs_range_compare(&own[i], &pages) == 0)
            return true;
    }
    return false;
}

/* ---- Guarding ------------------------------------------------------------------------------- */

struct guarding {
    int guard, file;
    size_t page;
    struct uffdio_range range;
    sigset_t signals;
};

/* Call end_guard() either way. */
static bool begin_guard(struct guarding *guarding, struct fs_range pages, uint64_t mode)
{
    *guarding =
        (struct guarding){guard, fs_node.fd, fs_page_bytes(), .range = {pages.start, pages.bytes}};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &guarding->signals);
    struct uffdio_register request = {.range = guarding->range, .mode = mode};
    return syscall(SYS_ioctl, guarding->guard, UFFDIO_REGISTER, &request) == 0;
}

static void end_guard(struct guarding *guarding, bool is_registered)
{
    if (is_registered)
        syscall(SYS_ioctl, guarding->guard, UFFDIO_UNREGISTER, &guarding->range);
    syscall(SYS_ioctl, guarding->guard, UFFDIO_WAKE, &guarding->range);
    pthread_sigmask(SIG_SETMASK, &guarding->signals, NULL);
}

static bool remap(const void *from, uint64_t to, uint64_t bytes, long flags)
{
    return syscall(SYS_mremap, from, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED | flags, to) != -1;
}

/* `call` is that of pread() or pwrite(). */
static bool transfer(long call, int file, const char *memory, uint64_t offset, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes;) {
        const long more = syscall(call, file, memory + done, bytes - done, offset + done);
        if (more <= 0)
            return false;
        done += (uint64_t)more;
    }
    return true;
}

/* ---- Into the file -------------------------------------------------------------------------- */

/* It reads the bytes between the program's objects too. */
static __attribute__((no_sanitize("address", "thread"))) bool is_zero(const void *page,
                                                                      size_t bytes)
{
    const uint64_t *words = page;
    for (size_t i = 0; i < bytes / sizeof *words; i++) {
        if (words[i] != 0)
            return false;
    }
    return true;
}

/* Pages of zeroes stay holes, so those that were never touched still cost nothing. */
static bool write_pages(const struct guarding *guarding, const struct fs_move *move)
{
    const char *parked = fs_move_parked(move, move->pages.start);
    for (uint64_t start = 0, end = 0; start < move->pages.bytes; start = end += guarding->page) {
        while (end < move->pages.bytes && !is_zero(parked + end, guarding->page))
            end += guarding->page;
        if (!transfer(SYS_pwrite64, guarding->file, parked + start, move->extent.offset + start,
                      end - start))
            return false;
    }
    return true;
}

/*
 * Parking a part takes its pages along, and leaves an empty mapping that the guard watches. `move`
 * comes by value, since the caller's may lie in those pages.
 */
static bool exchange(const struct fs_move move, const void *shared)
{
    struct guarding guarding;
    const bool is_guarded = begin_guard(&guarding, move.pages, UFFDIO_REGISTER_MODE_MISSING);
    size_t parked = 0;
    for (; is_guarded && parked < move.part_count; parked++) {
        const struct fs_range part = move.parts[parked];
        if (!remap((void *)(uintptr_t)part.start, (uintptr_t)fs_move_parked(&move, part.start),
                   part.bytes, KEEP_OLD_MAPPING))
            break;
    }
    const bool moved = parked == move.part_count && write_pages(&guarding, &move) &&
                       remap(shared, move.pages.start, move.pages.bytes, 0);
    for (size_t i = 0; !moved && i < move.part_count; i++) {
        const struct fs_range part = move.parts[i];
        if (i < parked)
            remap(fs_move_parked(&move, part.start), part.start, part.bytes, 0);
        else
            syscall(SYS_munmap, fs_move_parked(&move, part.start), part.bytes);
    }
    end_guard(&guarding, is_guarded && !moved);
    return moved;
}

bool fs_move_in(struct fs_move *move)
{
    const uint64_t bytes = move->pages.bytes;
    void *shared = NULL;
    const bool muted = fs_error_mute(true);
    const farside_status_t status =
        fs_extent_create(bytes, fs_extent_limit() / 2, &move->extent, &shared);
    fs_error_mute(muted);
    if (status != FARSIDE_OK)
        return false;

    fs_topology_place(shared, bytes);
    void *parked = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    move->parked = (uintptr_t)parked;
    if (parked == MAP_FAILED || !exchange(*move, shared)) {
        fs_extent_destroy(move->extent, shared);
        return false;
    }
    madvise(parked, bytes, MADV_DONTNEED);

    /*
     * This advice splits the mapping in two. The kernel then refuses to grow it into the next bytes
     * of the file, and realloc() copies instead.
     */
    madvise((void *)(uintptr_t)move->pages.start, fs_page_bytes(), MADV_RANDOM);
    return true;
}

/* ---- Back ----------------------------------------------------------------------------------- */

/* Holes are skipped. */
static bool read_pages(int file, const char *to, uint64_t start, uint64_t end)
{
    for (long hole = (long)start; (uint64_t)hole < end;) {
        const long data = syscall(SYS_lseek, file, hole, SEEK_DATA);
        if (data < 0 || (uint64_t)data >= end)
            return data >= 0 || errno == ENXIO;
        hole = syscall(SYS_lseek, file, data, SEEK_HOLE);
        if (hole < 0 || !transfer(SYS_pread64, file, to + ((uint64_t)data - start), (uint64_t)data,
                                  fs_min((uint64_t)hole, end) - (uint64_t)data))
            return false;
    }
    return true;
}

bool fs_move_unpark(const struct fs_move *move, struct fs_range pages, int protection)
{
    const void *parked = fs_move_parked(move, pages.start);
    return syscall(SYS_mprotect, parked, pages.bytes, protection) == 0 &&
           remap(parked, pages.start, pages.bytes, 0);
}

bool fs_move_out(const struct fs_move *move, struct fs_range pages, int protection)
{
    const uint64_t offset = move->extent.offset + (pages.start - move->pages.start);
    struct guarding guarding;
    const bool is_guarded = begin_guard(&guarding, pages, UFFDIO_REGISTER_MODE_WP);
    struct uffdio_writeprotect protect = {guarding.range, UFFDIO_WRITEPROTECT_MODE_WP};
    const bool moved = is_guarded &&
                       syscall(SYS_ioctl, guarding.guard, UFFDIO_WRITEPROTECT, &protect) == 0 &&
                       read_pages(guarding.file, fs_move_parked(move, pages.start), offset,
                                  offset + pages.bytes) &&
                       fs_move_unpark(move, pages, protection);
    end_guard(&guarding, is_guarded && !moved);
    return moved;
}
