#include "node/children.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "node/node.h"

uint64_t fs_children_count(void)
{
    /* Relaxed: ranks free shared memory together, which orders any fork that could matter. */
    return atomic_load_explicit(&fs_node.header->forks, memory_order_relaxed);
}

bool fs_children_live(uint64_t first, uint64_t end)
{
    /* This command, unlike F_OFD_GETLK, also sees a lock of the same descriptor. */
    struct flock probe = {
        .l_type = F_WRLCK, .l_start = (off_t)first, .l_len = (off_t)(end - first)};
    return first != end && (fcntl(fs_node.fd, F_GETLK, &probe) != 0 || probe.l_type != F_UNLCK);
}

int fs_children_expect(void)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fs_node.fd);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    /* Without a descriptor of its own, the lock lasts as long as the job. */
    const uint64_t number =
        atomic_fetch_add_explicit(&fs_node.header->forks, 1, memory_order_relaxed);
    struct flock lock = {.l_type = F_RDLCK, .l_start = (off_t)number, .l_len = 1};
    fcntl(fd >= 0 ? fd : fs_node.fd, F_OFD_SETLK, &lock);
    return fd;
}

void fs_children_part(int fd, bool in_child)
{
    /* A mapping keeps the lock too, and a child that closes all its descriptors can't lose it. */
    if (fd >= 0 && (!in_child || mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0) != MAP_FAILED))
        close(fd);
}
