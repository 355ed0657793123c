#include "node/bell.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "node/socket.h"

#define SOCKET_TYPE (SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

static int bell_socket = -1;

farside_status_t fs_bell_open(void)
{
    struct fs_socket_name name = fs_socket_name("bell", fs_node.token);
    bell_socket = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (bell_socket < 0 || bind(bell_socket, &name.any, name.length) != 0)
        return FS_FAIL_ERRNO("open a Unix socket");
    return FARSIDE_OK;
}

void fs_bell_close(void)
{
    if (bell_socket >= 0)
        close(bell_socket);
    bell_socket = -1;
}

uint32_t fs_bell_prepare(void)
{
    uint32_t ticket = atomic_fetch_or_explicit(&fs_node_member(fs_node.own)->bell, FS_BELL_ASLEEP,
                                               memory_order_seq_cst);
    fs_full_fence();
    return ticket | FS_BELL_ASLEEP;
}

bool fs_bell_sleep(uint32_t ticket, uint64_t timeout_ns)
{
    struct timespec timeout = fs_timespec(timeout_ns);
    return syscall(SYS_futex, &fs_node_member(fs_node.own)->bell, FUTEX_WAIT, ticket, &timeout,
                   NULL, 0) == 0 ||
           errno != ETIMEDOUT;
}

void fs_bell_wake_sleepers(struct fs_member *member)
{
    /* Adding 1 clears the flag and counts the ring. If another waker got there first, it wakes. */
    uint32_t bell = atomic_load_explicit(&member->bell, memory_order_seq_cst);
    if ((bell & FS_BELL_ASLEEP) &&
        atomic_compare_exchange_strong_explicit(&member->bell, &bell, bell + 1,
                                                memory_order_seq_cst, memory_order_seq_cst))
        syscall(SYS_futex, &member->bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

int fs_bell_socket(void)
{
    return bell_socket;
}

void fs_bell_drain(void)
{
    struct mmsghdr knocks[8] = {0};
    recvmmsg(bell_socket, knocks, FS_COUNT_OF(knocks), 0, NULL);
}

bool fs_bell_knock(const struct fs_member *member)
{
    struct fs_socket_name name = fs_socket_name("bell", member->token);
    if (sendto(bell_socket, "", 1, MSG_NOSIGNAL, &name.any, name.length) == 1 || errno != EAGAIN)
        return true;

    /*
     * Unread knocks count against the socket that sent them, which a few hundred fill. If a fresh
     * one has no room either, the member's queue is full, and that wakes it as well.
     */
    int fresh = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (fresh < 0)
        return false;
    sendto(fresh, "", 1, MSG_NOSIGNAL, &name.any, name.length);
    close(fresh);
    return true;
}

bool fs_bell_is_abandoned(uint64_t token)
{
    struct fs_socket_name name = fs_socket_name("bell", token);
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return false;
    bool refused = connect(probe, &name.any, name.length) != 0 && errno == ECONNREFUSED;
    close(probe);
    return refused;
}
