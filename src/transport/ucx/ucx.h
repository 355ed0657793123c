/* The UCX driver: a domain is a UCP context, a port a worker, and a packet an active message. */
#ifndef FS_TRANSPORT_UCX_UCX_H
#define FS_TRANSPORT_UCX_UCX_H

#include <ucp/api/ucp.h>

#include "transport/module/lifeline.h"
#include "transport/module/module.h"

/* Whom a process can talk to. It starts a port's address. Each transport's name picks one bit. */
struct fs_ucx_reach {
    uint64_t host;
    uint64_t near;                      /* The transports that reach this host. */
    uint64_t far;                       /* Those that reach others. */
    union fs_lifeline_address lifeline; /* In the domain's copy, without a port number. */
};

struct fs_ucx_domain {
    struct fs_domain base;
    ucp_context_h context;
    size_t request_bytes;
    bool is_deaf; /* A worker can be armed, but no packet would wake it. */
    struct fs_ucx_reach reach;
};

/* Creates the context on the best devices, and fills in the domain but for `base.driver`. */
farside_status_t fs_ucx_context_open(struct fs_ucx_domain *domain);

/* While this is on, what UCX logs on this thread goes to our debug log instead of stdout. */
void fs_ucx_hush(bool on);

/*
 * While this is set, the same goes for a connection that is refused. Farside reports that itself,
 * and it is no fault if the peer has only finalized a moment sooner.
 */
extern FS_HIDDEN FS_THREAD_LOCAL bool fs_ucx_is_polling;

/* For struct fs_driver. */
farside_status_t fs_ucx_open_port(struct fs_domain *base, const struct fs_receiver *receiver,
                                  struct fs_port **result);
bool fs_ucx_is_settled(struct fs_port *base);
void fs_ucx_close_port(struct fs_port *base);
const char *fs_ucx_unreachable(struct fs_port *base, const void *address, size_t bytes);
farside_status_t fs_ucx_connect(struct fs_port *base, const void *address, size_t bytes,
                                void *owner, struct fs_endpoint **result);
farside_status_t fs_ucx_unpack_key(struct fs_endpoint *base, const void *key, size_t bytes,
                                   struct fs_remote_key **remote_key);

#endif
