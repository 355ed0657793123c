/*
 * The libfabric driver, on reliable datagram endpoints. Each port has a fabric and a domain of its
 * own, since providers lock and make progress by domain. It asks for no ordering.
 */
#ifndef FS_TRANSPORT_OFI_OFI_H
#define FS_TRANSPORT_OFI_OFI_H

#include <pthread.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "transport/module/port.h"
#include "transport/ofi/wait.h"

/* An open fabric and its domain. */
struct fs_ofi_access {
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    pthread_mutex_t *guard; /* See FS_OFI_GUARDED(). It is null where none is needed. */
};

struct fs_ofi_domain {
    struct fs_domain base;
    struct fs_driver driver; /* The module's, less the calls that the provider can't serve. */
    struct fi_info *info;
    bool loopback;               /* It reaches only this host. */
    bool is_deaf;                /* Its descriptor would never wake a sleeper. */
    unsigned receives;           /* The buffers that a port keeps posted. */
    struct fs_ofi_access shared; /* Holds what peers may reach. The first port runs on it. */
    pthread_mutex_t guard;       /* That of `shared`, if it has one. */
    _Atomic(struct fs_ofi_port *) first; /* Released by its opening, and acquired by its users. */
    atomic_uint_least64_t keys;          /* Relaxed: it only has to give distinct numbers. */
};

/* What libfabric hands back with a completion. */
struct fs_ofi_context {
    struct fi_context2 scratch; /* The provider's. */
    bool is_receive;
};

struct fs_ofi_port {
    struct fs_net_port net;
    struct fs_ofi_access access;
    struct fid_av *av;
    struct fid_ep *ep;
    struct fs_ofi_wait wait; /* Has the completion queue. */
    unsigned posted;         /* Operations that the provider holds. */

    struct fs_ofi_receive *receives;
    struct fs_ofi_receive *unposted; /* A list of those that the provider had no room for. */
    char *inbox;                     /* The memory of all of them. */
    struct fid_mr *inbox_region;
};

struct fs_ofi_endpoint {
    struct fs_net_endpoint net;
    fi_addr_t address;
    unsigned transfers; /* Puts, gets and atomics that the provider holds. */
    unsigned open_puts; /* Begun, and not yet delivered. */
    uint64_t puts;      /* Ever begun. */
    struct fs_list flushes;
};

struct fs_ofi_op {
    struct fs_net_op net;
    struct fs_ofi_context context;
    struct fid_mr *region; /* The caller's memory, if it is registered for this operation. */
    size_t done, part;     /* Of a put or get: the bytes moved, and those now under way. */
    uint64_t number;       /* How many of the endpoint's puts had begun before it. */
    unsigned awaited;      /* Of a flush: how many of those are still open. */
    struct fs_list link;   /* In the endpoint's `flushes`. */
};

/* The packed and the unpacked form. */
struct fs_remote_key {
    uint64_t key;
    uint64_t origin; /* The address that the peer's provider counts from. */
};

static inline struct fs_ofi_domain *fs_ofi_domain_of(const struct fs_ofi_port *port)
{
    return (struct fs_ofi_domain *)port->net.base.domain;
}

/* Whether the provider has this FI_MR_* requirement. */
static inline bool fs_ofi_needs(const struct fs_ofi_domain *domain, int mode)
{
    return (domain->info->domain_attr->mr_mode & mode) != 0;
}

static inline void *fs_ofi_descriptor(struct fid_mr *region)
{
    return region != NULL ? fi_mr_desc(region) : NULL;
}

/*
 * Before libfabric 1.19, the TCP providers take no lock for their table of registrations, which
 * their progress reads too. So each call that can touch it is made inside this. Other threads
 * register only on the shared domain.
 */
#define FS_OFI_GUARDED(access, call) (fs_ofi_lock(access), fs_ofi_unlock(access, call))

static inline void fs_ofi_lock(const struct fs_ofi_access *access)
{
    if (access->guard != NULL)
        pthread_mutex_lock(access->guard);
}

static inline ssize_t fs_ofi_unlock(const struct fs_ofi_access *access, ssize_t result)
{
    if (access->guard != NULL)
        pthread_mutex_unlock(access->guard);
    return result;
}

/* Closes any object of libfabric's, unless it is null. */
#define FS_OFI_CLOSE(object) ((object) != NULL ? (void)fi_close(&(object)->fid) : (void)0)

/* provider.c */

/* Picks the provider and device, opens `shared`, and fills in the capabilities. */
farside_status_t fs_ofi_provider_open(struct fs_ofi_domain *domain);
/* These and the other calls that return an int give 0 or a negative error of libfabric's. */
int fs_ofi_access_open(struct fi_info *info, struct fs_ofi_access *access);
void fs_ofi_access_close(struct fs_ofi_access *access);

/* memory.c */

/* Registers memory for the port's own operations. `uses` are FI_SEND, FI_READ and the like. */
int fs_ofi_register(struct fs_ofi_port *port, void *base, size_t bytes, uint64_t uses,
                    struct fid_mr **region);
bool fs_ofi_pin(struct fs_net_port *port, struct fs_net_buffer *buffer);
void fs_ofi_unpin(struct fs_net_buffer *buffer);
farside_status_t fs_ofi_register_memory(struct fs_domain *domain, void *base, size_t bytes,
                                        struct fs_registration **result);
void fs_ofi_deregister_memory(struct fs_domain *domain, struct fs_registration *base);
farside_status_t fs_ofi_unpack_key(struct fs_endpoint *endpoint, const void *key, size_t bytes,
                                   struct fs_remote_key **result);
void fs_ofi_release_key(struct fs_endpoint *endpoint, struct fs_remote_key *key);

/* operation.c */

/* Indexed by fs_driver_atomic. */
extern const enum fi_op fs_ofi_atomic_ops[FS_DRIVER_COMPARE_AND_SWAP + 1];

enum fs_net_start fs_ofi_start(struct fs_net_op *net);
/* `error` is 0, or positive as in an error entry. */
void fs_ofi_complete(struct fs_ofi_op *op, int error);
void fs_ofi_release(struct fs_net_op *net);
/* Whether the error is one that the end of a connection causes. */
bool fs_ofi_disconnected(int error);

/* port.c */

int fs_ofi_port_open(struct fs_ofi_domain *domain, const struct fs_receiver *receiver,
                     struct fs_ofi_port **result);
farside_status_t fs_ofi_open_port(struct fs_domain *base, const struct fs_receiver *receiver,
                                  struct fs_port **result);
void fs_ofi_close_port(struct fs_port *base);
const char *fs_ofi_unreachable(struct fs_port *base, const void *address, size_t bytes);
farside_status_t fs_ofi_connect(struct fs_port *base, const void *address, size_t bytes,
                                void *owner, struct fs_endpoint **result);

#endif
