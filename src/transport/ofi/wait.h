/* A port's completion queue, and one descriptor that shows all that a sleeper must wake for. */
#ifndef FS_TRANSPORT_OFI_WAIT_H
#define FS_TRANSPORT_OFI_WAIT_H

#include <rdma/fi_domain.h>

#include "base/util.h"

/* A descriptor that is not open is -1. */
struct fs_ofi_wait {
    struct fid_cq *cq;
    struct fid_wait *set; /* Null but for a provider whose fi_trywait() does nothing. */
    int fd;               /* -1 if the provider has nothing to sleep on. */
    int bell, timer;
    bool rung, ticking;
    uint64_t retry_ns; /* The timer's last delay, or 0 if something has succeeded since. */
};

#define FS_OFI_WAIT_CLOSED ((struct fs_ofi_wait){.fd = -1, .bell = -1, .timer = -1})

/* `fd` also shows `other_fd`, unless that is -1. After a failure, the caller still closes it. */
int fs_ofi_wait_open(struct fs_ofi_wait *wait, const struct fi_info *info,
                     struct fid_fabric *fabric, struct fid_domain *domain, int other_fd);
/* The same with no descriptor. */
int fs_ofi_wait_open_polled(struct fs_ofi_wait *wait, struct fid_domain *domain);
void fs_ofi_wait_close(struct fs_ofi_wait *wait);

/*
 * Returns false if the provider has work. With `retry`, the sleep will end after a delay that grows
 * each time: no provider signals when it would take an operation that it has refused.
 */
bool fs_ofi_wait_arm(struct fs_ofi_wait *wait, struct fid_fabric *fabric, bool retry);
void fs_ofi_wait_wake(struct fs_ofi_wait *wait);

#endif
