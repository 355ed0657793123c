#include "rma/direct.h"

#include "datatype/cursor.h"
#include "link/thread.h"
#include "node/cross.h"

/* The kernel pins pages for each block of each call, so its copies pay only for long ones. */
#define CROSS_BYTES (16 * FS_KIB)
#define CROSS_BLOCK_BYTES (2 * FS_KIB)
#define CROSS_BLOCKS_PER_CALL 128

#define NATIVE_IN_FLIGHT 256

/* After this many puts with no flush, the short ones are better off in batches. */
#define BURST_PUTS 16
#define BURST_BYTES 256

/* A shorter copy would lose more by waiting for its order than by becoming a message. */
#define WORTH_A_WAIT (64 * FS_KIB)

static bool is_put(const struct fs_operation *operation)
{
    return operation->action == FS_ACTION_PUT;
}

static const struct fs_layout *local_layout(const struct fs_operation *operation)
{
    return is_put(operation) ? &operation->source_layout : &operation->result_layout;
}

static size_t block_bytes(const struct fs_operation *operation)
{
    return fs_min(fs_layout_block_bytes(&operation->target),
                  fs_layout_block_bytes(local_layout(operation)));
}

/* The block that takes as long on the wire as its call does on the CPU. Finer ones are packed. */
static size_t native_block_bytes(int job_rank)
{
    const struct fs_cost *cost =
        &fs_transport.domains[fs_transport.driver_of[job_rank]]->capabilities.put;
    return fs_min((size_t)cost->overhead_ns * cost->bytes_per_us / 1000, FS_PACKET_MIN);
}

bool fs_direct_suits(const struct farside_win *win, int rank, const struct fs_operation *operation)
{
    const farside_route_t route = (farside_route_t)win->peers[rank].route;
    if (route == FARSIDE_ROUTE_MESSAGE || fs_action_is_atomic(operation->action))
        return false;

    int job_rank = fs_window_job_rank(win->window, rank);
    if (route == FARSIDE_ROUTE_NATIVE && operation->leads && operation->bytes < WORTH_A_WAIT)
        return false;
    if (route == FARSIDE_ROUTE_NATIVE)
        return (operation->target.dense && local_layout(operation)->dense) ||
               block_bytes(operation) >= native_block_bytes(job_rank);

    return operation->bytes >= CROSS_BYTES && fs_settings.cross_memory != FS_CROSS_MEMORY_NEVER &&
           block_bytes(operation) >= CROSS_BLOCK_BYTES &&
           (fs_settings.cross_memory == FS_CROSS_MEMORY_ALWAYS || !fs_cross_peer_is_idle(job_rank));
}

/* ---- Both layouts, a block at a time -------------------------------------------------------- */

struct end {
    struct fs_cursor cursor;
    struct fs_run run; /* From the current block on. */
    size_t taken;      /* Of the current block. */
    const void *base;
};

struct walk {
    struct end local, remote;
    size_t left;
};

/* Bytes that are adjacent at both ends. */
struct span {
    void *local, *remote;
    size_t bytes;
};

static void start_end(struct end *end, const struct fs_layout *layout, const void *base)
{
    fs_cursor_init(&end->cursor, layout, 0);
    end->run.count = 0;
    end->taken = 0;
    end->base = base;
}

static void start_walk(struct walk *walk, const struct fs_lane *lane,
                       const struct fs_operation *operation)
{
    start_end(&walk->local, local_layout(operation),
              is_put(operation) ? operation->source : operation->result);
    start_end(&walk->remote, &operation->target,
              fs_address(lane->view->peers[lane->rank].base, (int64_t)operation->offset));
    walk->left = operation->bytes;
}

static size_t rest_of_block(struct end *end)
{
    if (end->run.count == 0)
        fs_cursor_next(&end->cursor, SIZE_MAX, &end->run);
    return end->run.bytes - end->taken;
}

static void *take(struct end *end, size_t bytes)
{
    void *address = fs_address(end->base, end->run.offset + (int64_t)end->taken);
    end->taken += bytes;
    if (end->taken == end->run.bytes) {
        end->taken = 0;
        if (--end->run.count > 0)
            end->run.offset += end->run.stride;
    }
    return address;
}

static struct span next_span(struct walk *walk, size_t most)
{
    size_t bytes = fs_min(fs_min(walk->left, most),
                          fs_min(rest_of_block(&walk->local), rest_of_block(&walk->remote)));
    walk->left -= bytes;
    return (struct span){take(&walk->local, bytes), take(&walk->remote, bytes), bytes};
}

/* ---- The copies ----------------------------------------------------------------------------- */

static farside_status_t copy_by_kernel(const struct fs_lane *lane,
                                       const struct fs_operation *operation)
{
    struct walk walk;
    farside_status_t status = FARSIDE_OK;
    start_walk(&walk, lane, operation);
    while (walk.left > 0 && status == FARSIDE_OK) {
        struct iovec local[CROSS_BLOCKS_PER_CALL];
        struct iovec remote[CROSS_BLOCKS_PER_CALL];
        size_t count = 0;
        for (; count < CROSS_BLOCKS_PER_CALL && walk.left > 0; count++) {
            struct span span = next_span(&walk, SIZE_MAX);
            local[count] = (struct iovec){span.local, span.bytes};
            remote[count] = (struct iovec){span.remote, span.bytes};
        }
        status = fs_cross_copy(lane->link->rank, is_put(operation), local, remote, count);
    }
    if (status == FARSIDE_ERR_PEER_FAILED)
        fs_failure_report(lane->link->rank, status, "its process has exited");
    return status;
}

static farside_status_t start_span(struct fs_lane *lane, struct fs_transfer *transfer, bool put,
                                   struct span span)
{
    const struct fs_link *link = lane->link;
    struct fs_remote remote = {lane->key, (uintptr_t)span.remote};
    struct fs_completion *completion = fs_transfer_add(transfer);
    farside_status_t status =
        put ? link->driver->put(link->endpoint, remote, span.local, span.bytes, completion)
            : link->driver->get(link->endpoint, remote, span.local, span.bytes, completion);
    if (status != FARSIDE_OK)
        completion->done(completion, FARSIDE_OK);
    lane->unflushed_puts += put;
    return fs_link_blame(lane->link, status);
}

static farside_status_t copy_by_network(struct fs_lane *lane, const struct fs_operation *operation)
{
    struct walk walk;
    farside_status_t status = fs_lane_unpack_key(lane);
    if (status != FARSIDE_OK)
        return status;

    const size_t most = lane->link->endpoint->port->domain->capabilities.max_rma;
    start_walk(&walk, lane, operation);
    while (walk.left > 0 && status == FARSIDE_OK) {
        struct fs_transfer *transfer = NULL;
        status = fs_lane_await_room(lane, NATIVE_IN_FLIGHT);
        if (status == FARSIDE_OK)
            status = fs_transfer_begin(lane, operation->request, &transfer);
        while (status == FARSIDE_OK) {
            status = start_span(lane, transfer, is_put(operation), next_span(&walk, most));
            if (walk.left == 0 || lane->in_flight >= NATIVE_IN_FLIGHT)
                break;
        }
        if (transfer != NULL)
            fs_transfer_end(transfer);
    }
    fs_thread_time_batch(lane->link->context);
    return fs_window_break(lane->view->window, status);
}

static bool still_suits(struct fs_lane *lane, const struct fs_operation *operation, bool native)
{
    if (lane->answered < lane->trail_due && operation->bytes < WORTH_A_WAIT)
        return false;
    if (native)
        return fs_settings.rma == FS_RMA_NATIVE || !is_put(operation) ||
               operation->bytes > BURST_BYTES || lane->unflushed_puts < BURST_PUTS;

    if (lane->cross == FS_CROSS_UNKNOWN)
        lane->cross = fs_cross_allowed(lane->link->rank) ? FS_CROSS_ALLOWED : FS_CROSS_FORBIDDEN;
    return lane->cross == FS_CROSS_ALLOWED;
}

farside_status_t fs_direct_run(struct fs_lane *lane, const struct fs_operation *operation,
                               bool *direct)
{
    const bool native = lane->view->peers[lane->rank].route == FARSIDE_ROUTE_NATIVE;
    *direct = still_suits(lane, operation, native);
    if (!*direct)
        return FARSIDE_OK;

    farside_status_t status =
        fs_lane_await_answer(lane, lane->trail_due, "operations to complete at");
    if (status != FARSIDE_OK || native)
        return status == FARSIDE_OK ? copy_by_network(lane, operation) : status;

    fs_unlock(&lane->link->context->lock);
    status = copy_by_kernel(lane, operation);
    fs_lock(&lane->link->context->lock);
    return status;
}
