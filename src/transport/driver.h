/*
 * The driver interface. A driver must move packets and make progress; all else is optional.
 *
 *     domain    one per process: the library, its devices and its registrations
 *     port      one per context: has an address, receives packets, and is polled
 *     endpoint  from one port to a remote port
 *
 * The caller serialises all calls on one port, its endpoints and their keys, though they may come
 * from different threads. Different ports run at the same time, and so may the calls on the domain.
 * No call waits for a peer. Callbacks run only inside progress(), and may call anything on the
 * same port but progress(), arm() and the calls that close.
 *
 * Packets arrive whole and once, but in any order. A driver's own structs start with those here.
 */
#ifndef FS_TRANSPORT_DRIVER_H
#define FS_TRANSPORT_DRIVER_H

#include <farside.h>

#include "base/log.h"

/* A module exports one `const struct fs_driver` by this name, and is built with the library. */
#define FS_DRIVER_SYMBOL "fs_driver_module"
#define FS_DRIVER_ABI 6

/* Every driver can lend a packet buffer of the first size, and none lends one above the second. */
#define FS_PACKET_MIN 4096
#define FS_PACKET_MAX (120 * FS_KIB)

/* What a module may use of the library, which it is not linked to. */
struct fs_services {
    int rank, ranks;
    int place; /* Among the ranks of its node, which take turns at the node's adapters. */
    /* Records why a call is about to return an error, as FS_FAIL does. */
    void (*error)(const char *format, ...) FS_PRINTF(1);
    void (*log)(enum fs_log_level level, const char *format, ...) FS_PRINTF(2);
    /* See fs_topology_distance(). */
    unsigned (*distance)(const char *device);
    /* The CUDA device that holds an address, or -1. It is null unless the program uses CUDA. */
    int (*cuda_device_of)(const void *address);
    /* With it comes this, which copies a device's memory to the host or back, and waits. */
    farside_status_t (*copy_with_device)(void *on_device, void *on_host, size_t bytes,
                                         bool to_device);
};

/* An operation takes about overhead + latency + bytes / bandwidth. */
struct fs_cost {
    uint32_t overhead_ns; /* Of the caller's CPU. */
    uint32_t latency_ns;
    uint32_t bytes_per_us;
};

struct fs_capabilities {
    char device[64];      /* What carries the traffic, for people: "tcp/eth0", "verbs;ofi_rxm". */
    size_t max_packet;    /* The most that lend() offers. */
    size_t max_tail;      /* The most that send() takes as a tail; 0 if it takes none. */
    size_t max_rma;       /* The most for one put or get; 0 if the driver has no RMA. */
    bool is_adapter;      /* It is a fast network, and not TCP or shared memory. */
    bool offload;         /* Put and get are known to complete without the target's CPU. */
    bool reaches_devices; /* Put, get and register_memory() take CUDA's device memory too. */
    unsigned atomics;     /* Bit n: atomic() does fs_driver_atomic n on 4 and 8 bytes. */
    struct fs_cost send, put, get;
};

struct fs_domain {
    const struct fs_driver *driver;
    struct fs_capabilities capabilities;
};

/* What a port calls. */
struct fs_receiver {
    /* The packet lasts until this returns, and may have any alignment. */
    void (*packet)(void *arg, const void *packet, size_t bytes);
    /* An endpoint has failed for good; or the whole port, if `owner` is null. */
    void (*failure)(void *arg, void *owner, farside_status_t status, const char *reason);
    void *arg;
};

struct fs_port {
    struct fs_domain *domain;
    const void *address;
    size_t address_bytes;
    int wake_fd; /* Readable when an armed port has work, or -1 if it must be polled on a timer. */
    uint64_t fabric; /* Ports that have the same value, and reach themselves, reach each other. */
};

struct fs_endpoint {
    struct fs_port *port;
    unsigned unsent; /* Packets that the driver still needs progress() calls to get out. */
    /* The cache line that the peer polls for the next packet, or null. It is only a hint. */
    const void *polled_line;
};

/* Memory that peers may reach. */
struct fs_registration {
    const void *key;
    size_t key_bytes;
};

/* A peer's key, unpacked for one endpoint. */
struct fs_remote_key;

/*
 * If a call that takes one of these returns FARSIDE_OK, `done` runs exactly once: inside a later
 * progress(), or, unlike other callbacks, inside the call itself. It calls nothing in the driver.
 * Several operations may share one completion.
 */
struct fs_completion {
    void (*done)(struct fs_completion *completion, farside_status_t status);
};

/* A place in a peer's registered memory. */
struct fs_remote {
    struct fs_remote_key *key;
    uint64_t address; /* The peer's virtual address. */
};

enum fs_driver_atomic {
    FS_DRIVER_ADD,
    FS_DRIVER_AND,
    FS_DRIVER_OR,
    FS_DRIVER_XOR,
    FS_DRIVER_SWAP,
    FS_DRIVER_COMPARE_AND_SWAP
};

/* The operands are copied by the call. */
struct fs_driver_update {
    enum fs_driver_atomic op;
    size_t bytes; /* 4 or 8. */
    uint64_t operand, expected;
    void *result; /* Gets the old value. Never null. */
};

struct fs_driver {
    unsigned abi;

    farside_status_t (*open)(const struct fs_services *services, struct fs_domain **domain);
    void (*close)(struct fs_domain *domain);

    /* The first port is the one through which peers reach registered memory. */
    farside_status_t (*open_port)(struct fs_domain *domain, const struct fs_receiver *receiver,
                                  struct fs_port **port);
    /* Closes its endpoints too, dropping what they have in flight, and calls no callback. */
    void (*close_port)(struct fs_port *port);

    /*
     * Null if this port can reach that one, or else why not, in a string that lasts. It sends
     * nothing, is cheap enough to ask of every peer, and gives the same verdict from either side.
     */
    const char *(*unreachable)(struct fs_port *port, const void *address, size_t bytes);
    farside_status_t (*connect)(struct fs_port *port, const void *address, size_t bytes,
                                void *owner, struct fs_endpoint **endpoint);

    /*
     * Lends an 8-byte-aligned buffer for the endpoint's next packet, of `*capacity` bytes: at
     * least `least`, which is at most max_packet. Returns null while too much is in flight, which
     * progress() will cure. The buffer stays lent until send(), through any other calls.
     */
    void *(*lend)(struct fs_endpoint *endpoint, size_t least, size_t *capacity);
    /*
     * Sends the first `bytes` bytes of the lent buffer, followed in the same packet by the tail,
     * which is read in place until `completion`. Without a tail there is no completion. The driver
     * queues what it can't send yet.
     */
    farside_status_t (*send)(struct fs_endpoint *endpoint, size_t bytes, const void *tail,
                             size_t tail_bytes, struct fs_completion *completion);

    /* Does a bounded amount of work, and returns whether there was any. */
    bool (*progress)(struct fs_port *port);
    /*
     * Prepares for a sleep on wake_fd, and returns false if there is work to do first. Other calls
     * on the port may follow while a thread sleeps, and work that they leave must still wake it.
     */
    bool (*arm)(struct fs_port *port);

    /*
     * Whether the library has sent all that it has to say by itself, such as its answers to new
     * peers. If not, make progress and ask again before any peer closes. It may be null.
     */
    bool (*is_settled)(struct fs_port *port);

    /* The rest is null unless max_rma is above 0. Local buffers need no registration. */

    farside_status_t (*register_memory)(struct fs_domain *domain, void *base, size_t bytes,
                                        struct fs_registration **registration);
    void (*deregister_memory)(struct fs_domain *domain, struct fs_registration *registration);
    farside_status_t (*unpack_key)(struct fs_endpoint *endpoint, const void *key, size_t bytes,
                                   struct fs_remote_key **remote_key);
    void (*release_key)(struct fs_endpoint *endpoint, struct fs_remote_key *remote_key);

    /*
     * These are unordered, and the driver queues what it can't start yet; the caller bounds how
     * many are in flight. A put completes when its source may be reused.
     */
    farside_status_t (*put)(struct fs_endpoint *endpoint, struct fs_remote remote,
                            const void *source, size_t bytes, struct fs_completion *completion);
    farside_status_t (*get)(struct fs_endpoint *endpoint, struct fs_remote remote, void *result,
                            size_t bytes, struct fs_completion *completion);
    /* Null unless `atomics` has a bit set. Atomic only against others of its kind. */
    farside_status_t (*atomic)(struct fs_endpoint *endpoint, struct fs_remote remote,
                               const struct fs_driver_update *update,
                               struct fs_completion *completion);
    /* Completes when the endpoint's earlier puts are visible in the target's memory. */
    farside_status_t (*flush)(struct fs_endpoint *endpoint, struct fs_completion *completion);
};

#endif
