/*
 * The part of a port that no library decides: send buffers, queues, completions and failure. It
 * implements the driver's data calls on a backend that only starts operations and polls.
 *
 * An operation is in exactly one list: its endpoint's `queued` or `started`, or its port's
 * `finished` or `abandoned`. Backends may report from anywhere, since a report only moves things
 * between lists; the caller hears of it at the end of progress().
 */
#ifndef FS_TRANSPORT_MODULE_PORT_H
#define FS_TRANSPORT_MODULE_PORT_H

#include "base/list.h"
#include "base/pool.h"
#include "transport/module/lifeline.h"
#include "transport/module/module.h"

/* Holds max_packet bytes. */
struct fs_net_buffer {
    struct fs_net_buffer *next_free;
    void *pin; /* The backend's. */
    char data[];
};

enum fs_net_kind {
    FS_NET_PACKET,
    FS_NET_PUT,
    FS_NET_GET,
    FS_NET_ATOMIC,
    FS_NET_FLUSH
};

/* An atomic's operand, which starts at the same address whatever its width. */
union fs_net_word {
    uint32_t narrow;
    uint64_t wide;
};

struct fs_net_words {
    union fs_net_word operand, expected, old;
};

/* A backend's own operation starts with this, and the rest of it starts out undefined. */
struct fs_net_op {
    struct fs_list link;
    struct fs_net_endpoint *endpoint;
    struct fs_completion *completion;
    enum fs_net_kind kind;
    farside_status_t status;
    bool abandoned; /* The caller was told that it failed, but the library may still hold it. */
    bool tried;     /* start() has seen it before. */

    struct fs_net_buffer *buffer; /* A packet's head, or what the backend took. Freed with it. */
    size_t head_bytes;
    void *data; /* The caller's memory: a tail, a source or a result. */
    size_t bytes;
    struct fs_remote remote;
    enum fs_driver_atomic atomic;
    struct fs_net_words words;
};

struct fs_net_endpoint {
    struct fs_endpoint base;
    struct fs_list link;    /* In the port's `endpoints`. */
    struct fs_list stalled; /* In the port's list, while it has operations queued. */
    struct fs_list queued, started;
    struct fs_net_buffer *lent;
    struct fs_lifeline lifeline; /* The driver may open it. */
    uint64_t refused_since;      /* 0 if the library took the last operation. */
    bool reached;                /* It has ever taken one. */
    bool warned;
    void *owner;
    farside_status_t status; /* The first failure. */
    char *reason;            /* For that failure, or null. */
};

enum fs_net_start {
    FS_NET_DONE,
    FS_NET_STARTED, /* fs_net_finish() or fs_net_requeue() is to follow. */
    FS_NET_REFUSED  /* It stays queued: the library is busy, or fs_net_fail() was called. */
};

struct fs_net_port;

struct fs_net_backend {
    enum fs_net_start (*start)(struct fs_net_op *op);
    bool (*poll)(struct fs_net_port *port);
    /* As the driver's. If any endpoint is stalled, it must see to a wake-up for the retry. */
    bool (*arm)(struct fs_net_port *port);
    /* Makes wake_fd readable until the next arm(). */
    void (*wake)(struct fs_net_port *port);

    /* These may be null. They register a new buffer, and undo what that and start() did. */
    bool (*pin)(struct fs_net_port *port, struct fs_net_buffer *buffer);
    void (*unpin)(struct fs_net_buffer *buffer);
    void (*release)(struct fs_net_op *op);
};

/* Whether a port has found no buffer, with none to come back. */
enum fs_net_hunger {
    FS_NET_FED,
    FS_NET_STARVED,
    FS_NET_STARVED_AND_TOLD
};

struct fs_net_port {
    struct fs_port base;
    const struct fs_net_backend *backend;
    struct fs_receiver receiver;
    struct fs_list endpoints, stalled;
    struct fs_list failed; /* Holds, by `stalled`, the endpoints whose failure is yet to be told. */
    struct fs_list finished, abandoned;
    struct fs_lifelines lifelines; /* The driver may open them, and then has wake_fd show them. */
    unsigned idle_polls;
    struct fs_pool ops;
    struct fs_net_buffer *free_buffers;
    unsigned free_count;
    enum fs_net_hunger hunger;
    unsigned unsent; /* Over all endpoints. */
    bool quiet;      /* The last progress() found nothing, and nothing was left for it since. */
    bool armed;      /* A thread may be asleep that has not been woken. */
};

static inline struct fs_net_port *fs_net_port_of(const struct fs_net_endpoint *endpoint)
{
    return (struct fs_net_port *)endpoint->base.port;
}

/* The CUDA device that holds an address which the domain is given, or -1. */
static inline int fs_net_device_of(const struct fs_domain *domain, const void *address)
{
    return FS_UNLIKELY(domain->capabilities.reaches_devices)
               ? fs_net_services.cuda_device_of(address)
               : -1;
}

void fs_net_port_init(struct fs_net_port *port, struct fs_domain *domain,
                      const struct fs_net_backend *backend, size_t op_size,
                      const struct fs_receiver *receiver);
/* Frees its endpoints, operations and buffers, which the library must have let go of. */
void fs_net_port_clear(struct fs_net_port *port);

/* The port takes over the endpoint, which came from calloc(). */
void fs_net_port_add(struct fs_net_port *port, struct fs_net_endpoint *endpoint, void *owner);

/* Returns null if memory, or memory that can be pinned, has run out. */
struct fs_net_buffer *fs_net_buffer_take(struct fs_net_port *port);

/* Says that the next progress() has work which wake_fd may not show. */
void fs_net_wake(struct fs_net_port *port);

void fs_net_finish(struct fs_net_op *op, farside_status_t status);
/* Has start() called again, for the next part of a started operation. */
void fs_net_requeue(struct fs_net_op *op);
/* Fails the endpoint and all its operations, unless it has failed already. */
void fs_net_fail(struct fs_net_endpoint *endpoint, farside_status_t status, const char *format, ...)
    FS_PRINTF(3) FS_COLD;

/* For struct fs_driver. */
void *fs_net_lend(struct fs_endpoint *base, size_t least, size_t *capacity);
farside_status_t fs_net_send(struct fs_endpoint *base, size_t bytes, const void *tail,
                             size_t tail_bytes, struct fs_completion *completion);
farside_status_t fs_net_put(struct fs_endpoint *base, struct fs_remote remote, const void *source,
                            size_t bytes, struct fs_completion *completion);
farside_status_t fs_net_get(struct fs_endpoint *base, struct fs_remote remote, void *result,
                            size_t bytes, struct fs_completion *completion);
farside_status_t fs_net_atomic(struct fs_endpoint *base, struct fs_remote remote,
                               const struct fs_driver_update *update,
                               struct fs_completion *completion);
farside_status_t fs_net_flush(struct fs_endpoint *base, struct fs_completion *completion);
bool fs_net_progress(struct fs_port *base);
bool fs_net_arm(struct fs_port *base);

#endif
