/*
 * A context is one port on each driver, the links that leave from them, and the lock that guards
 * all of those. The home context serves everything that arrives unasked. Others only originate.
 */
#ifndef FS_LINK_CONTEXT_H
#define FS_LINK_CONTEXT_H

#include "base/list.h"
#include "base/lock.h"
#include "base/pool.h"
#include "link/wire.h"
#include "node/node.h"
#include "transport/transport.h"

struct fs_context {
    _Alignas(FS_CACHE_LINE) struct fs_lock lock;
    unsigned index; /* 0 for home. */
    struct fs_port *ports[FS_DRIVERS];
    struct fs_link **links; /* By rank, made on first use. */
    struct fs_list all;     /* Every link. */
    struct fs_list open;    /* Links with a batch that has not left. */
    struct fs_list backlog; /* Links with queued tasks. */
    struct fs_list chores;
    struct fs_pool transfers; /* For src/route. */
    void *discard;            /* Takes the batches of failed links. */
    uint64_t batches;         /* Counts those that the application has opened. */
    uint64_t sent, dropped;   /* Packets, and malformed packets or records. */
    uint64_t traffic;         /* Counts the packets from other nodes, but for pings. */

    unsigned polls_at_first[FS_CHANNELS]; /* For fs_link_ship_if_first(). */
    bool polling;
    bool handlers_due; /* Active messages are waiting for their handlers. */
    bool in_use;       /* Guarded by the home context's lock. */
    bool timer_off;    /* The progress thread must be told of the next batch. */

    /* Hints for the progress thread, so relaxed. */
    atomic_uint polls;
    atomic_bool deserted; /* The application's poller has gone to sleep. */
};

/*
 * Work that a handler could not finish, and that no packet will announce the time for. Each poll of
 * its context runs it, and no thread sleeps for long while it is listed.
 */
struct fs_chore {
    struct fs_list node;
    bool (*run)(struct fs_chore *chore); /* Returns whether it got on. It may remove its node. */
    uint64_t since_ns;                   /* When it was listed. `run` may move that on. */
};

struct fs_contexts {
    /* Contexts last until finalize. A release store of `count` publishes each. */
    struct fs_context *at[FS_MAX_PORTS];
    atomic_uint count;
    /* Ends each poll of a context that has handlers due, and returns whether it did anything. */
    bool (*dispatch)(void);
    /* These two change with the home context locked, so they are relaxed. */
    atomic_uint holds;         /* Those of farside_am_hold(). */
    atomic_bool hold_is_final; /* No other thread could end them while one waits. */
};

extern FS_HIDDEN struct fs_contexts fs_contexts;

static inline struct fs_context *fs_home(void)
{
    return fs_contexts.at[0];
}

static inline bool fs_handlers_are_held(void)
{
    return atomic_load_explicit(&fs_contexts.holds, memory_order_relaxed) != 0;
}

/* Makes the home context, with no ports yet. Closing it closes the transport too. */
farside_status_t fs_contexts_open(void);
void fs_contexts_close(void);

/* Lends a context that no one else is using. */
farside_status_t fs_context_acquire(struct fs_context **context);
/* Returns false if it was not lent. */
bool fs_context_release(struct fs_context *context);

/*
 * Sends the open batches, runs the handlers of what has arrived, and returns whether there was
 * work. It lets go of the context's lock while the application's handlers run.
 */
bool fs_context_poll(struct fs_context *context);

/* Lists a chore, unless it is listed. Its node has been initialised. */
void fs_chore_add(struct fs_context *context, struct fs_chore *chore);

/* How long a thread may sleep without neglecting the context's chores. */
uint64_t fs_chores_nap(const struct fs_context *context, uint64_t now);

/* Polls each context but `except` that no other thread holds. */
bool fs_contexts_poll(const struct fs_context *except);

#endif
