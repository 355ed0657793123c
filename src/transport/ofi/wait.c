#include "transport/ofi/wait.h"

#include <errno.h>
#include <rdma/fi_errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define FIRST_RETRY_NS 100000
#define LAST_RETRY_NS 50000000

/*
 * In the net provider, fi_trywait() neither looks at the queue nor clears its descriptor, which
 * then stays readable for good. A wait on a wait set does both. libfabric 2 has dropped that
 * provider, and deprecates wait sets.
 */
#if FI_MAJOR_VERSION < 2
static void open_set(struct fs_ofi_wait *wait, const struct fi_info *info,
                     struct fid_fabric *fabric, struct fi_cq_attr *queue)
{
    struct fi_wait_attr attributes = {.wait_obj = FI_WAIT_FD};
    if (strcmp(info->fabric_attr->prov_name, "net") != 0)
        return;
    bool opened = fi_wait_open(fabric, &attributes, &wait->set) == 0;
    queue->wait_obj = opened ? FI_WAIT_SET : FI_WAIT_NONE;
    queue->wait_set = wait->set;
}
#endif

static bool provider_is_idle(struct fs_ofi_wait *wait, struct fid_fabric *fabric)
{
#if FI_MAJOR_VERSION < 2
    if (wait->set != NULL)
        return fi_wait(wait->set, 0) == -FI_ETIMEDOUT;
#endif
    struct fid *queue = &wait->cq->fid;
    return fi_trywait(fabric, &queue, 1) == FI_SUCCESS;
}

static bool add_to_epoll(const struct fs_ofi_wait *wait, int fd)
{
    struct epoll_event event = {.events = EPOLLIN};
    return epoll_ctl(wait->fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static int open_descriptors(struct fs_ofi_wait *wait, int queue_fd, int other_fd)
{
    wait->fd = epoll_create1(EPOLL_CLOEXEC);
    wait->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    wait->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    bool ready = wait->fd >= 0 && wait->bell >= 0 && wait->timer >= 0 &&
                 add_to_epoll(wait, queue_fd) && add_to_epoll(wait, wait->bell) &&
                 add_to_epoll(wait, wait->timer) && (other_fd < 0 || add_to_epoll(wait, other_fd));
    return ready ? 0 : -errno;
}

/* No size is given, since on cxi that would bound the adapter's own queue, whose overflow aborts.
 */
static struct fi_cq_attr queue_for(enum fi_wait_obj object)
{
    return (struct fi_cq_attr){.format = FI_CQ_FORMAT_MSG, .wait_obj = object};
}

int fs_ofi_wait_open_polled(struct fs_ofi_wait *wait, struct fid_domain *domain)
{
    struct fi_cq_attr queue = queue_for(FI_WAIT_NONE);
    wait->cq = NULL;
    return fi_cq_open(domain, &queue, &wait->cq, NULL);
}

int fs_ofi_wait_open(struct fs_ofi_wait *wait, const struct fi_info *info,
                     struct fid_fabric *fabric, struct fid_domain *domain, int other_fd)
{
    struct fi_cq_attr queue = queue_for(FI_WAIT_FD);
#if FI_MAJOR_VERSION < 2
    open_set(wait, info, fabric, &queue);
#else
    (void)info;
    (void)fabric;
#endif
    if (fi_cq_open(domain, &queue, &wait->cq, NULL) != 0)
        return fs_ofi_wait_open_polled(wait, domain);

    int queue_fd;
    if (queue.wait_obj == FI_WAIT_NONE || fi_control(&wait->cq->fid, FI_GETWAIT, &queue_fd) != 0)
        return 0;
    return open_descriptors(wait, queue_fd, other_fd);
}

void fs_ofi_wait_close(struct fs_ofi_wait *wait)
{
    const int fds[] = {wait->fd, wait->bell, wait->timer};
    for (size_t i = 0; i < FS_COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    if (wait->cq != NULL)
        (void)fi_close(&wait->cq->fid);
    if (wait->set != NULL)
        (void)fi_close(&wait->set->fid);
}

/* Setting the timer also clears an expiry. */
static void set_timer(struct fs_ofi_wait *wait, bool on)
{
    if (on)
        wait->retry_ns = fs_min(fs_max(2 * wait->retry_ns, FIRST_RETRY_NS), LAST_RETRY_NS);
    struct itimerspec delay = {.it_value = fs_timespec(on ? wait->retry_ns : 0)};
    (void)timerfd_settime(wait->timer, 0, &delay, NULL);
    wait->ticking = on;
}

bool fs_ofi_wait_arm(struct fs_ofi_wait *wait, struct fid_fabric *fabric, bool retry)
{
    if (wait->fd < 0)
        return true;
    if (!provider_is_idle(wait, fabric))
        return false;

    eventfd_t rings;
    if (wait->rung)
        (void)eventfd_read(wait->bell, &rings);
    wait->rung = false;
    if (retry || wait->ticking)
        set_timer(wait, retry);
    return true;
}

void fs_ofi_wait_wake(struct fs_ofi_wait *wait)
{
    if (wait->fd >= 0)
        wait->rung = eventfd_write(wait->bell, 1) == 0;
}
