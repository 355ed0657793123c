#include "node/handover.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "boot/boot.h"
#include "node/socket.h"

#define SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define BACKLOG 64

static int listener = -1;

/* A message of one byte, with room for one descriptor. */
struct parcel {
    struct msghdr message;
    struct iovec data;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void parcel_init(struct parcel *parcel)
{
    memset(parcel, 0, sizeof *parcel);
    parcel->data = (struct iovec){&parcel->byte, 1};
    parcel->message.msg_iov = &parcel->data;
    parcel->message.msg_iovlen = 1;
    parcel->message.msg_control = parcel->control;
    parcel->message.msg_controllen = sizeof parcel->control;
}

static bool is_own_user(int connection)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           peer.uid == geteuid();
}

farside_status_t fs_handover_listen(uint64_t token)
{
    struct fs_socket_name name = fs_socket_name("memory", token);
    int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (fd < 0)
        return FS_FAIL_ERRNO("open a Unix socket");

    if (bind(fd, &name.any, name.length) != 0 || listen(fd, BACKLOG) != 0) {
        farside_status_t status = FS_FAIL_ERRNO("listen on a Unix socket");
        close(fd);
        return status;
    }
    listener = fd;
    return FARSIDE_OK;
}

/* Closing alone would leave it listening in a child that another thread has forked. */
void fs_handover_stop(void)
{
    if (listener >= 0) {
        shutdown(listener, SHUT_RDWR);
        close(listener);
    }
    listener = -1;
}

bool fs_handover_has_stopped(uint64_t token)
{
    struct fs_socket_name name = fs_socket_name("memory", token);
    const int probe = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (probe < 0)
        return false;
    const bool refused = connect(probe, &name.any, name.length) != 0 &&
                         (errno == ECONNREFUSED || errno == EACCES || errno == EPERM);
    close(probe);
    return refused;
}

farside_status_t fs_handover_send(uint64_t token, int fd)
{
    struct parcel parcel;
    parcel_init(&parcel);
    struct cmsghdr *rights = (struct cmsghdr *)(void *)parcel.control;
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);

    struct fs_socket_name name = fs_socket_name("memory", token);
    int connection = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (connection < 0)
        return FS_FAIL_ERRNO("open a Unix socket");

    if (connect(connection, &name.any, name.length) != 0 || !is_own_user(connection) ||
        sendmsg(connection, &parcel.message, MSG_NOSIGNAL) != 1)
        fs_log(FS_LOG_INFO, "cannot pass shared memory to %s", name.local.sun_path + 1);
    shutdown(connection, SHUT_WR);
    close(connection);
    return FARSIDE_OK;
}

/* A sender that has connected is about to send, or to close. */
static int receive_from(int connection)
{
    struct parcel parcel;
    parcel_init(&parcel);
    if (!is_own_user(connection) ||
        TEMP_FAILURE_RETRY(recvmsg(connection, &parcel.message, MSG_CMSG_CLOEXEC)) != 1)
        return -1;

    int fd = -1;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&parcel.message);
    if (rights != NULL && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    return fd;
}

static farside_status_t take_pending(int *fd)
{
    for (int tries = 0; *fd < 0 && tries <= BACKLOG; tries++) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0)
            return errno == EAGAIN ? FARSIDE_OK : FS_FAIL_ERRNO("accept on a Unix socket");
        *fd = receive_from(connection);
        close(connection);
    }
    return FARSIDE_OK;
}

farside_status_t fs_handover_receive(uint64_t token, int *fd)
{
    const uint64_t start = fs_now_ns();
    *fd = -1;
    for (bool warned = false;;) {
        const bool is_over =
            poll(&(struct pollfd){listener, POLLIN, 0}, 1, FS_HANDOVER_LOOK_MS) <= 0 &&
            fs_handover_has_stopped(token);
        farside_status_t status = take_pending(fd);
        if (status != FARSIDE_OK || *fd >= 0 || is_over)
            return status;
        status = fs_boot_check_wait(fs_now_ns() - start, &warned);
        if (status != FARSIDE_OK)
            return status;
    }
}
