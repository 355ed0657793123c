/*
 * The cross-memory route reaches a neighbour's private memory. The kernel copies long blocks if the
 * neighbour is busy, or if that has proved quicker (base/race.h). It copies short ones that are
 * each waited for alone, if that is quicker too (route/lone.h). Everything else goes as messages.
 */
#include "node/cross.h"

#include "link/thread.h"
#include "node/share.h"
#include "route/order.h"
#include "route/routes.h"
#include "route/shortcut.h"
#include "route/spans.h"

/* The kernel pins pages for each span of each call, so its copies pay only for long ones. */
#define LEAST_BUSY_BYTES (16 * FS_KIB) /* From here on, it spares a neighbour that is busy. */
#define SPANS_PER_CALL 128

/* A lone get through the rings also waits about as long as this much takes in a burst. */
#define LEAD_BYTES (12 * FS_KIB)

/* Several copies share an untimed turn of their race, or its samples would cost them a tenth. */
#define TURN_BYTES (256 * FS_KIB)
#define MOST_REPEATS 8

/* To time a get is to stall its burst, so most such samples are skipped. */
#define SAMPLES_PER_STALL 4

enum way {
    BY_KERNEL,
    BY_RINGS
};

static farside_status_t copy_part(const struct fs_shared_copy *copy, size_t start, size_t bytes)
{
    return fs_cross_copy(copy->rank, copy->write, &(struct iovec){copy->local + start, bytes},
                         &(struct iovec){copy->remote + start, bytes}, 1);
}

static farside_status_t copy_spans(struct farside_win *view, struct fs_operation *operation)
{
    const int rank = fs_window_job_rank(view->window, operation->rank);
    const bool write = operation->action == FS_ACTION_PUT;
    const bool shares = fs_spans_typical_bytes(operation) >= FS_LEAST_SHARED_BYTES;
    struct fs_spans spans;
    farside_status_t status = FARSIDE_OK;
    fs_spans_start(&spans, operation, fs_view_segment(view, operation->rank)->base);
    while (shares && spans.left > 0 && status == FARSIDE_OK) {
        const struct fs_span span = fs_spans_next(&spans, SIZE_MAX);
        status = fs_share(&(struct fs_shared_copy){rank, write, span.local, span.remote, span.bytes,
                                                   .copy = copy_part});
    }
    while (spans.left > 0 && status == FARSIDE_OK) {
        struct iovec local[SPANS_PER_CALL];
        struct iovec remote[SPANS_PER_CALL];
        size_t count = 0;
        for (; count < SPANS_PER_CALL && spans.left > 0; count++) {
            const struct fs_span span = fs_spans_next(&spans, SIZE_MAX);
            local[count] = (struct iovec){span.local, span.bytes};
            remote[count] = (struct iovec){span.remote, span.bytes};
        }
        status = fs_cross_copy(rank, write, local, remote, count);
    }
    if (status == FARSIDE_ERR_PEER_FAILED)
        fs_failure_report(rank, status, "its process has exited");
    return fs_window_break(view->window, status);
}

/* After any failure the block goes as a message, which reaches memory that the kernel won't. */
static void copy_short(struct farside_win *view, struct fs_operation *operation)
{
    const bool write = operation->action == FS_ACTION_PUT;
    struct iovec local = {fs_local_buffer(operation), operation->bytes};
    struct iovec remote = {
        fs_segment_address(fs_view_segment(view, operation->rank), operation->offset),
        operation->bytes};
    const int rank = fs_window_job_rank(view->window, operation->rank);
    if (fs_cross_try(rank, write, &local, &remote, 1) != 0)
        operation->counted_as = FARSIDE_ROUTE_MESSAGE;
}

/* It does nothing while the neighbour is moving its pages. */
static farside_status_t copy_by_kernel(struct farside_win *view, struct fs_operation *operation,
                                       struct fs_visitor *visitor)
{
    farside_status_t status = FARSIDE_OK;
    if (fs_cross_begin(visitor, fs_window_job_rank(view->window, operation->rank))) {
        operation->counted_as = FARSIDE_ROUTE_CROSS_MEMORY;
        if (operation->bytes <= FS_LEAST_KERNEL_BYTES)
            copy_short(view, operation);
        else
            status = copy_spans(view, operation);
    }
    fs_cross_end(visitor);
    return status;
}

/* An entry for the private region of a dynamic window in which an operation starts, or null. */
static const struct fs_shortcut *find_region(const struct farside_win *view,
                                             const struct fs_operation *operation)
{
    struct fs_control *control = fs_view_segment(view, operation->rank)->control;
    return fs_directory_find(&control->directories[FS_PRIVATE_RANGES],
                             fs_operation_reach(operation).start);
}

/* As fs_visit(), but it does nothing unless one region holds the whole operation. */
static farside_status_t visit_region(struct farside_win *view, struct fs_operation *operation)
{
    const struct fs_shortcut *entry = find_region(view, operation);
    if (entry == NULL)
        return FARSIDE_OK;

    struct fs_visitor *visitor = fs_visitor_acquire();
    const struct fs_range held = fs_shortcut_visit(visitor, entry, true);
    const struct fs_range reach = fs_operation_reach(operation);
    const farside_status_t status = fs_range_holds(&held, reach.start, reach.bytes)
                                        ? copy_by_kernel(view, operation, visitor)
                                        : FARSIDE_OK;
    fs_visit_end(visitor);
    fs_visitor_release(visitor);
    return status;
}

/* An owner weighs its traffic when a record comes, so one that may adopt gets the next flush. */
static void report_copy(struct fs_lane *lane, const struct fs_operation *operation)
{
    struct fs_control *control = fs_lane_segment(lane)->control;
    const uint32_t weighing = atomic_load_explicit(&control->weighing, memory_order_relaxed);
    if (weighing == FS_WEIGHS_NOTHING)
        return;
    atomic_store_explicit(&control->copied_at, fs_operation_reach(operation).start,
                          memory_order_relaxed);
    atomic_fetch_add_explicit(&control->copied_bytes,
                              fs_max(operation->bytes, FS_LEAST_KERNEL_BYTES),
                              memory_order_relaxed);
    if (weighing == FS_WEIGHS_SOON)
        fs_order_note_write(lane);
}

/* Only copy_by_kernel() changes `counted_as` back, which shows whether a message is still needed.
 */
static farside_status_t go_by_kernel(struct fs_lane *lane, struct fs_operation *operation)
{
    struct farside_win *view = lane->view;
    operation->counted_as = FARSIDE_ROUTE_MESSAGE;
    fs_unlock(&view->context->lock);
    const farside_status_t status = fs_lane_segment(lane)->has_regions
                                        ? visit_region(view, operation)
                                        : fs_visit(view, operation, copy_by_kernel);
    fs_lock(&view->context->lock);
    if (status == FARSIDE_OK && operation->counted_as == FARSIDE_ROUTE_MESSAGE)
        return fs_message_send(lane, operation);
    if (status == FARSIDE_OK)
        report_copy(lane, operation);
    return status;
}

/* ---- Long copies ---------------------------------------------------------------------------- */

static farside_status_t time_kernel(struct fs_lane *lane, struct fs_operation *operation,
                                    struct fs_race *race)
{
    const uint64_t start = fs_now_ns();
    const farside_status_t status = go_by_kernel(lane, operation);
    if (status == FARSIDE_OK && operation->counted_as != FARSIDE_ROUTE_MESSAGE)
        fs_race_report(race, BY_KERNEL, operation->bytes, fs_now_ns() - start);
    return status;
}

/*
 * A copy through the rings is timed until it has landed, as the kernel's has when it returns. The
 * call must not depend on the neighbour, which may have stopped, so it only waits for a while.
 */
static farside_status_t time_rings(struct fs_lane *lane, struct fs_operation *operation,
                                   struct fs_race *race)
{
    const uint64_t patience = fs_race_patience_ns(race, operation->bytes);
    const size_t lead = fs_order_is_idle(lane) ? 0 : LEAD_BYTES;
    farside_status_t status = fs_order_await_landing(lane, fs_now_ns() + patience);
    const bool is_alone = fs_order_is_idle(lane);
    const uint64_t start = fs_now_ns();
    if (status == FARSIDE_OK)
        status = fs_message_send(lane, operation);
    if (status != FARSIDE_OK || !is_alone)
        return status;

    status = fs_order_await_landing(lane, start + patience);
    if (fs_order_is_idle(lane))
        fs_race_report(race, BY_RINGS, operation->bytes + lead, fs_now_ns() - start);
    else
        fs_race_report_late(race, operation->bytes, fs_now_ns() - start);
    return status;
}

/* The puts of a burst overlap with their landing, and a full ring holds their origin back. */
static farside_status_t time_in_burst(struct fs_lane *lane, struct fs_operation *put,
                                      struct fs_race *race)
{
    const uint64_t start = fs_now_ns();
    const farside_status_t status = fs_message_send(lane, put);
    if (status == FARSIDE_OK)
        fs_race_report(race, BY_RINGS, put->bytes, fs_now_ns() - start);
    return status;
}

static enum way choose(struct fs_lane *lane, struct fs_lane_race *turns, size_t bytes,
                       bool *is_timed)
{
    struct fs_race *race = &turns->race;
    const bool is_repeat = turns->repeats > 0;
    turns->repeats -= is_repeat;
    if (fs_settings.cross_memory == FS_CROSS_MEMORY_ALWAYS || (is_repeat && lane->is_peer_busy))
        return BY_KERNEL;

    /* Without progress threads, the rings' time would depend on when the neighbour polls. */
    const bool is_racing = fs_thread_is_running();
    enum way way = BY_RINGS;
    if (is_racing)
        way = (enum way)(is_repeat ? race->leader : fs_race_choose(race, is_timed));

    /* A trial asks at its first turn, since serving that one makes the neighbour look busy. */
    const bool is_trial = *is_timed || (is_racing && race->leader == BY_KERNEL);
    const bool is_steady = is_racing && !*is_timed && race->length != 0 && way == race->leader;
    if (way == BY_RINGS && (is_trial || lane->is_peer_busy || bytes >= LEAST_BUSY_BYTES)) {
        const bool is_idle = fs_cross_peer_is_idle(lane->link->rank, &lane->pulse);
        /* With records on their way, it may only be serving those, so that finding is not kept. */
        lane->is_peer_busy = !is_idle && is_racing && fs_order_is_idle(lane);
        way = is_idle ? BY_RINGS : BY_KERNEL;
        *is_timed &= is_idle;
    }
    if (!is_repeat && is_steady)
        turns->repeats = (uint8_t)fs_min(TURN_BYTES / bytes, MOST_REPEATS);
    return way;
}

static FS_NOINLINE farside_status_t carry_long(struct fs_lane *lane, struct fs_operation *operation)
{
    operation->counted_as = FARSIDE_ROUTE_CROSS_MEMORY;
    if (!fs_cross_allowed(lane->link->rank) ||
        (fs_order_is_trailing(lane) && operation->bytes < FS_WORTH_A_WAIT))
        return fs_message_send(lane, operation);

    struct fs_lane_race *turns =
        &lane->races[operation->action == FS_ACTION_PUT]
                    [fs_race_class(operation->bytes, FS_LEAST_KERNEL_BYTES, FS_LANE_RACES)];
    struct fs_race *race = &turns->race;
    bool is_timed = false;
    const enum way way = choose(lane, turns, operation->bytes, &is_timed);
    const farside_status_t status = way == BY_KERNEL ? fs_order_await_records(lane) : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;
    if (is_timed && way == BY_RINGS && !fs_order_is_idle(lane)) {
        if (operation->action == FS_ACTION_PUT)
            return time_in_burst(lane, operation, race);
        is_timed = race->costs[BY_RINGS] == 0 || ++lane->stalls % SAMPLES_PER_STALL == 0;
    }
    if (is_timed)
        return (way == BY_KERNEL ? time_kernel : time_rings)(lane, operation, race);
    return way == BY_KERNEL ? go_by_kernel(lane, operation) : fs_message_send(lane, operation);
}

/* ---- Choosing ------------------------------------------------------------------------------- */

static bool may_use_kernel(const struct fs_lane *lane)
{
    return fs_settings.cross_memory != FS_CROSS_MEMORY_NEVER &&
           lane->rank != lane->view->window->team.rank;
}

static bool suits_kernel(const struct fs_lane *lane, const struct fs_operation *operation)
{
    return !fs_action_is_atomic(operation->action) && may_use_kernel(lane) &&
           (!fs_lane_segment(lane)->has_regions || find_region(lane->view, operation) != NULL);
}

/*
 * The kernel may copy a byte at a time, so a word, which someone may be polling, is left out. So is
 * a put with a signal, and a copy to an owner that counts messages in order to adopt.
 */
static bool suits_kernel_alone(const struct fs_lane *lane, const struct fs_operation *operation)
{
    return operation->bytes <= FS_LEAST_KERNEL_BYTES && operation->layouts == NULL &&
           operation->bytes > sizeof(uint64_t) && !operation->paired &&
           suits_kernel(lane, operation) &&
           atomic_load_explicit(&fs_lane_segment(lane)->control->weighing, memory_order_relaxed) !=
               FS_WEIGHS_SOON &&
           fs_cross_allowed(lane->link->rank);
}

/* A short copy counts under its segment's route, whichever way the timing has sent it. */
static FS_NOINLINE farside_status_t carry_alone(struct fs_lane *lane,
                                                struct fs_operation *operation, bool is_timed)
{
    const farside_route_t counted_as = operation->counted_as;
    const uint64_t start = is_timed ? fs_now_ns() : 0;
    const farside_status_t status = go_by_kernel(lane, operation);
    if (operation->counted_as == FARSIDE_ROUTE_MESSAGE)
        fs_lone_stop_looking(&lane->lone);
    else if (is_timed && fs_settings.cross_memory != FS_CROSS_MEMORY_ALWAYS)
        fs_lone_report_kernel(&lane->lone, fs_now_ns() - start);
    operation->counted_as = counted_as;
    return status;
}

static farside_status_t carry(struct fs_lane *lane, struct fs_operation *operation)
{
    lane->lone.may_look = may_use_kernel(lane);
    if (FS_UNLIKELY(lane->lone.is_looking)) {
        const enum fs_lone_way way = fs_lone_choose(&lane->lone, fs_order_is_alone(lane),
                                                    suits_kernel_alone(lane, operation));
        if (way != FS_LONE_MESSAGE)
            return carry_alone(lane, operation, way == FS_LONE_TIMED_KERNEL);
    }
    if (operation->bytes > FS_LEAST_KERNEL_BYTES && suits_kernel(lane, operation) &&
        fs_spans_typical_bytes(operation) >= FS_LEAST_KERNEL_BYTES)
        return carry_long(lane, operation);
    return fs_message_send(lane, operation);
}

farside_status_t fs_cross_issue(struct farside_win *view, struct fs_operation *operation)
{
    return fs_lane_issue(view, operation, carry);
}
