#include "transport/module/lifeline.h"

#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

static int open_socket(const union fs_lifeline_address *address)
{
    return socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void fs_lifelines_open(struct fs_lifelines *lifelines, const struct sockaddr *host)
{
    union fs_lifeline_address address = {.six = {0}};
    if (host->sa_family == AF_INET) {
        address.four = *(const struct sockaddr_in *)host;
        address.four.sin_port = 0;
    } else if (host->sa_family == AF_INET6) {
        address.six = *(const struct sockaddr_in6 *)host;
        address.six.sin6_port = 0;
    } else {
        return;
    }

    socklen_t bytes = sizeof address;
    lifelines->events = epoll_create1(EPOLL_CLOEXEC);
    lifelines->listener = open_socket(&address);
    /* Every peer stays in the backlog, so it is as long as the kernel allows. */
    if (lifelines->listener >= 0 && bind(lifelines->listener, &address.any, bytes) == 0 &&
        listen(lifelines->listener, INT_MAX) == 0 &&
        getsockname(lifelines->listener, &address.any, &bytes) == 0)
        lifelines->address = address;
}

void fs_lifelines_close(struct fs_lifelines *lifelines)
{
    close_fd(&lifelines->listener);
    close_fd(&lifelines->events);
}

static void end(struct fs_lifelines *lifelines, struct fs_lifeline *lifeline, int error)
{
    if (error == ECONNRESET)
        lifeline->state = FS_LIFELINE_BROKEN;
    else if (error == ECONNREFUSED)
        lifeline->state = FS_LIFELINE_REFUSED;
    fs_lifeline_close(lifelines, lifeline);
}

struct fs_lifeline *fs_lifelines_next_ended(struct fs_lifelines *lifelines)
{
    struct epoll_event event;
    if (lifelines->events < 0 || epoll_wait(lifelines->events, &event, 1, 0) != 1)
        return NULL;

    struct fs_lifeline *lifeline = event.data.ptr;
    int error = 0;
    socklen_t bytes = sizeof error;
    (void)getsockopt(lifeline->fd, SOL_SOCKET, SO_ERROR, &error, &bytes);
    end(lifelines, lifeline, error);
    return lifeline;
}

void fs_lifeline_open(struct fs_lifelines *lifelines, const union fs_lifeline_address *peer,
                      struct fs_lifeline *lifeline)
{
    if (lifelines->events < 0 || peer->any.sa_family == AF_UNSPEC)
        return;
    lifeline->fd = open_socket(peer);
    /* However many peers there are, half of the descriptors stay for what is essential. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)lifeline->fd >= limit.rlim_cur / 2)
        close_fd(&lifeline->fd);
    if (lifeline->fd < 0)
        return;

    /* Errors and hang-ups are reported without being asked for. */
    struct epoll_event event = {.data.ptr = lifeline};
    if ((connect(lifeline->fd, &peer->any, sizeof *peer) != 0 && errno != EINPROGRESS) ||
        epoll_ctl(lifelines->events, EPOLL_CTL_ADD, lifeline->fd, &event) != 0)
        end(lifelines, lifeline, errno);
}

void fs_lifeline_close(struct fs_lifelines *lifelines, struct fs_lifeline *lifeline)
{
    /* Closing alone would leave it in the set while a forked child has the descriptor. */
    if (lifeline->fd >= 0)
        (void)epoll_ctl(lifelines->events, EPOLL_CTL_DEL, lifeline->fd, NULL);
    close_fd(&lifeline->fd);
}
