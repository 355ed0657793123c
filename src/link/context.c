#include "link/context.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "boot/boot.h"
#include "link/checker.h"
#include "link/link.h"
#include "link/receive.h"
#include "link/thread.h"
#include "node/bell.h"

/* A chore is looked at less often the longer it has been stuck, within these bounds. */
#define SHORTEST_NAP_NS 50000
#define LONGEST_NAP_NS 10000000

struct fs_contexts fs_contexts;

static void destroy(struct fs_context *context)
{
    FS_CHECKER_DO(hide);
    for (enum fs_driver_id id = FS_DRIVER_SHM; id < FS_DRIVERS; id++) {
        if (context->ports[id] != NULL)
            context->ports[id]->domain->driver->close_port(context->ports[id]);
    }
    FS_CHECKER_DO(unhide);
    FS_LIST_EACH (node, &context->all)
        fs_link_destroy(FS_CONTAINER_OF(node, struct fs_link, in_all));
    fs_pool_clear(&context->transfers);
    free(context->links);
    free(context->discard);
    free(context);
}

static farside_status_t create(struct fs_context **created)
{
    struct fs_context *context = aligned_alloc(FS_CACHE_LINE, sizeof *context);
    if (context == NULL)
        return FS_FAIL_MEMORY("a context");

    memset(context, 0, sizeof *context);
    fs_list_init(&context->all);
    fs_list_init(&context->open);
    fs_list_init(&context->backlog);
    fs_list_init(&context->chores);
    context->timer_off = true;
    context->links = calloc((size_t)fs_job.ranks, sizeof *context->links);
    context->discard = malloc(FS_PACKET_MAX);
    if (context->links == NULL || context->discard == NULL) {
        destroy(context);
        return FS_FAIL_MEMORY("a context");
    }
    *created = context;
    return FARSIDE_OK;
}

farside_status_t fs_contexts_open(void)
{
    const farside_status_t status = create(&fs_contexts.at[0]);
    if (status == FARSIDE_OK) {
        fs_home()->in_use = true;
        atomic_store_explicit(&fs_contexts.count, 1, memory_order_release);
    }
    return status;
}

void fs_contexts_close(void)
{
    unsigned count = atomic_exchange_explicit(&fs_contexts.count, 0, memory_order_relaxed);
    if (count == 0)
        return;
    while (count-- > 0) {
        destroy(fs_contexts.at[count]);
        fs_contexts.at[count] = NULL;
    }
    fs_transport_close();
}

static farside_status_t add_context(unsigned index)
{
    if (index == FS_MAX_PORTS)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "a rank has at most %d contexts", FS_MAX_PORTS - 1);

    struct fs_context *context;
    farside_status_t status = create(&context);
    if (status != FARSIDE_OK)
        return status;

    context->index = index;
    struct fs_receiver receiver = fs_receiver_for(context);
    for (enum fs_driver_id id = FS_DRIVER_SHM; id < FS_DRIVERS && status == FARSIDE_OK; id++) {
        struct fs_domain *domain = fs_transport.domains[id];
        if (domain != NULL)
            status = domain->driver->open_port(domain, &receiver, &context->ports[id]);
    }
    if (status != FARSIDE_OK) {
        destroy(context);
        return status;
    }
    fs_contexts.at[index] = context;
    atomic_store_explicit(&fs_contexts.count, index + 1, memory_order_release);
    return FARSIDE_OK;
}

farside_status_t fs_context_acquire(struct fs_context **context)
{
    fs_lock(&fs_home()->lock);
    unsigned count = atomic_load_explicit(&fs_contexts.count, memory_order_relaxed);
    unsigned index = 0;
    while (index < count && fs_contexts.at[index]->in_use)
        index++;

    farside_status_t status = index < count ? FARSIDE_OK : add_context(index);
    if (status == FARSIDE_OK) {
        *context = fs_contexts.at[index];
        (*context)->in_use = true;
    }
    fs_unlock(&fs_home()->lock);
    return status;
}

bool fs_context_release(struct fs_context *context)
{
    fs_lock(&fs_home()->lock);
    bool lent = context->in_use;
    context->in_use = false;
    fs_unlock(&fs_home()->lock);
    return lent;
}

void fs_chore_add(struct fs_context *context, struct fs_chore *chore)
{
    FS_ASSERT_HELD(&context->lock);
    if (!fs_list_empty(&chore->node))
        return;
    chore->since_ns = fs_now_ns();
    fs_list_append(&context->chores, &chore->node);
    if (!fs_on_progress_thread)
        fs_thread_time_batch(context);
}

uint64_t fs_chores_nap(const struct fs_context *context, uint64_t now)
{
    uint64_t nap = UINT64_MAX;
    FS_LIST_EACH (node, &context->chores) {
        const uint64_t since = FS_CONTAINER_OF(node, struct fs_chore, node)->since_ns;
        const uint64_t stuck = now - fs_min(since, now);
        nap = fs_min(nap, fs_min(fs_max(stuck / 8, SHORTEST_NAP_NS), LONGEST_NAP_NS));
    }
    return nap;
}

/* Chores may add and remove each other, so those that have yet to run wait in a list apart. */
static bool run_chores(struct fs_context *context)
{
    struct fs_list due;
    bool worked = false;
    fs_list_init(&due);
    for (struct fs_list *node; (node = fs_list_pop(&context->chores)) != NULL;)
        fs_list_append(&due, node);

    for (struct fs_list *node; (node = fs_list_pop(&due)) != NULL;) {
        struct fs_chore *chore = FS_CONTAINER_OF(node, struct fs_chore, node);
        fs_list_append(&context->chores, node);
        worked |= chore->run(chore);
    }
    return worked;
}

static inline void ship_batches(struct fs_context *context)
{
    while (FS_UNLIKELY(!fs_list_empty(&context->open)))
        fs_link_ship(FS_CONTAINER_OF(context->open.next, struct fs_link, in_open));
}

/* Carries on with what could not be finished at once. */
static FS_NOINLINE bool resume(struct fs_context *context)
{
    bool worked = !fs_list_empty(&context->chores) && run_chores(context);
    FS_LIST_EACH (node, &context->backlog)
        worked |= fs_link_pump(FS_CONTAINER_OF(node, struct fs_link, in_backlog));
    ship_batches(context);
    return worked;
}

bool fs_context_poll(struct fs_context *context)
{
    FS_ASSERT_HELD(&context->lock);
    FS_ASSERT(fs_locks_held == 1);
    unsigned polls = atomic_load_explicit(&context->polls, memory_order_relaxed);
    atomic_store_explicit(&context->polls, polls + 1, memory_order_relaxed);
    context->polling = true;
    FS_CHECKER_DO(hide);
    ship_batches(context);

    bool worked = false;
#pragma GCC unroll 3
    for (enum fs_driver_id id = FS_DRIVER_SHM; id < FS_DRIVERS; id++) {
        struct fs_port *port = context->ports[id];
        if (port != NULL) {
            worked |= port->domain->driver->progress(port);
            ship_batches(context);
        }
    }
    if (FS_UNLIKELY(!fs_list_empty(&context->chores) || !fs_list_empty(&context->backlog)))
        worked |= resume(context);
    context->polling = false;
    if (context->handlers_due && fs_contexts.dispatch()) {
        ship_batches(context);
        worked = true;
    }
    FS_CHECKER_DO(unhide);

    if (worked) {
        /* Another thread may be asleep, waiting for what the handlers have just done. */
        fs_full_fence();
        fs_bell_ring(fs_node_member(fs_node.own));
    }
    return worked;
}

bool fs_contexts_poll(const struct fs_context *except)
{
    bool worked = false;
    unsigned count = atomic_load_explicit(&fs_contexts.count, memory_order_acquire);
    for (unsigned i = 0; i < count; i++) {
        struct fs_context *context = fs_contexts.at[i];
        if (context != except && fs_try_lock(&context->lock)) {
            worked |= fs_context_poll(context);
            fs_unlock(&context->lock);
        }
    }
    return worked;
}
