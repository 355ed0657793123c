/*
 * Giving memory back to the application once a window is broken: the buffers of its operations,
 * when a call fails, and the window's own memory, when it is freed.
 *
 * Answers and records are simply dropped or refused from then on. What cannot be stopped is waited
 * for, with no time limit: a driver's use of a buffer in place, a neighbour's copy that has begun,
 * the leases on its regions, and the native operations of other nodes. Those nodes are sent
 * FS_KIND_REVOKE, which breaks their window too, and they answer with FS_KIND_REVOKED once they
 * have none under way.
 */
#include "link/liveness.h"
#include "memory/heap.h"
#include "route/keys.h"
#include "route/mapped.h"
#include "route/order.h"
#include "route/routes.h"
#include "window/device.h"

/* ---- The origin's buffers ------------------------------------------------------------------- */

static bool has_no_loans(struct fs_wait *wait)
{
    struct fs_lane *lane = ((struct fs_lane_wait *)wait)->lane;
    if (lane->loans > 0 && fs_link_is_cut_off(lane->link))
        fs_lane_withdraw_offers(lane);
    return lane->loans == 0;
}

void fs_routes_abandon(struct fs_window *window)
{
    FS_ASSERT_UNLOCKED();
    if (!fs_window_is_broken(window))
        return;

    /* Taking each context also waits out any handler that had found the window sound. */
    for (struct farside_win *view = &window->view; view != NULL; view = fs_view_next(view)) {
        fs_lock(&view->context->lock);
        struct fs_map_walk walk = fs_lanes_walk(view);
        for (struct fs_lane *lane; (lane = fs_map_next(&walk)) != NULL;) {
            if (lane->loans == 0)
                continue;
            struct fs_lane_wait wait = {
                fs_window_wait_for(view, lane->rank, "its buffers, which the network is using for",
                                   has_no_loans),
                lane};
            fs_window_wait_endlessly(&wait.wait);
        }
        fs_unlock(&view->context->lock);
    }
}

/* ---- Neighbours ----------------------------------------------------------------------------- */

static FS_COLD farside_status_t refuse_visit(struct fs_window *window, int rank)
{
    const farside_status_t cause = (farside_status_t)atomic_load_explicit(
        &fs_window_segment(window, rank)->control->revoked, memory_order_relaxed);

    /* If the cause is a death, it is better to name the dead. */
    fs_liveness_check(-1);
    const farside_status_t status = fs_window_health(window);
    if (status != FARSIDE_OK)
        return status;
    return fs_window_break(
        window, FS_WINDOW_FAIL(window, cause, "rank %d has freed it, after a call failed with %s",
                               rank, farside_status_name(cause)));
}

farside_status_t fs_visit(struct farside_win *view, struct fs_operation *operation, fs_copier *copy)
{
    const struct fs_segment *segment = fs_view_segment(view, operation->rank);
    struct fs_visitor *visitor = fs_visitor_acquire();
    const bool allowed = fs_visit_begin(visitor, fs_segment_place(segment, operation->rank),
                                        &segment->control->revoked);
    const farside_status_t status = allowed ? copy(view, operation, visitor) : FARSIDE_OK;
    fs_visit_end(visitor);
    fs_visitor_release(visitor);
    return allowed ? status : refuse_visit(view->window, operation->rank);
}

/* Turns later visits away, and returns whether there can have been any. */
static bool bar_visits(const struct fs_window *window)
{
    const struct fs_segment *self = fs_window_self(window);
    if (!self->revocable || fs_window_neighbours(window)->count == 1)
        return false;
    const farside_status_t fault = fs_window_fault(window);
    atomic_store_explicit(&self->control->revoked, fault != FARSIDE_OK ? fault : FARSIDE_ERR_STATE,
                          memory_order_seq_cst);
    return true;
}

static void await_visits(struct fs_window *window)
{
    const struct fs_segment *self = fs_window_self(window);
    fs_lock(&fs_home()->lock);
    if (self->revocable)
        fs_window_await_visits(window, fs_segment_place(self, window->team.rank));
    fs_shortcuts_remove_all(window);
    fs_unlock(&fs_home()->lock);
}

void fs_routes_revoke_from_neighbours(void)
{
    bool barred = false;
    for (struct fs_window *window = NULL; (window = fs_windows_next(window)) != NULL;)
        barred |= bar_visits(window);
    if (barred)
        fs_visits_fence();
    for (struct fs_window *window = NULL; (window = fs_windows_next(window)) != NULL;)
        await_visits(window);
}

/* ---- Other nodes: the rank that is asked ---------------------------------------------------- */

/* The body of FS_KIND_REVOKE and of its answer. */
struct revocation {
    uint64_t window;       /* Its id. */
    uint32_t owner, asked; /* Ranks of the window. */
    uint64_t cause;        /* A farside_status_t. */
};

struct letting_go {
    struct fs_chore chore;
    struct fs_list in_all;
    struct fs_window *window;
    struct fs_link *link;
    struct revocation revocation;
};

static struct fs_list lettings_go = {&lettings_go, &lettings_go}; /* Guarded by the home context. */

/* A chore runs with the home context locked, and must not wait for any other. */
static bool is_quiet(struct farside_win *view, int rank)
{
    const bool at_home = view->context == fs_home();
    if (!at_home && !fs_try_lock(&view->context->lock))
        return false;

    struct fs_lane *lane = fs_lane_find(view, rank);
    const bool quiet =
        lane == NULL || (fs_order_confirm_puts(lane) == FARSIDE_OK && lane->transfers.count == 0);
    if (!at_home)
        fs_unlock(&view->context->lock);
    return quiet;
}

static void post(struct fs_link *link, enum fs_kind kind, struct revocation body)
{
    memcpy(fs_link_post(link, kind, 0, sizeof body), &body, sizeof body);
}

static void answer(struct letting_go *going)
{
    post(going->link, FS_KIND_REVOKED, going->revocation);
    fs_list_remove(&going->chore.node);
    fs_list_remove(&going->in_all);
    free(going);
}

static bool let_go(struct fs_chore *chore)
{
    struct letting_go *going = (struct letting_go *)chore;
    for (struct farside_win *view = &going->window->view; view != NULL; view = fs_view_next(view)) {
        if (!fs_link_is_cut_off(going->link) && !is_quiet(view, (int)going->revocation.owner))
            return false;
    }
    answer(going);
    return true;
}

static bool on_revoke(struct fs_link *link, const struct fs_record *record)
{
    struct revocation revocation;
    if (link->context != fs_home() || !fs_record_read(record, &revocation, sizeof revocation) ||
        revocation.cause - 1 >= FARSIDE_ERR_TIMEOUT)
        return false;

    /* A window that has been destroyed had nothing under way. */
    struct fs_window *window = fs_window_find_any(revocation.window);
    if (window == NULL) {
        post(link, FS_KIND_REVOKED, revocation);
        return true;
    }
    if (!fs_window_has_rank(window, revocation.owner, link->rank))
        return false;

    fs_window_break(window, (farside_status_t)revocation.cause);
    struct letting_go *going = malloc(sizeof *going);
    if (going == NULL) {
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for a message");
        return true;
    }
    *going = (struct letting_go){{.run = let_go}, .window = window, link, revocation};
    fs_list_init(&going->chore.node);
    fs_list_append(&lettings_go, &going->in_all);
    fs_chore_add(fs_home(), &going->chore);
    return true;
}

void fs_revocations_clear(const struct fs_window *window)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    FS_LIST_EACH (node, &lettings_go) {
        if (FS_CONTAINER_OF(node, struct letting_go, in_all)->window == window)
            answer(FS_CONTAINER_OF(node, struct letting_go, in_all));
    }
}

/* ---- Other nodes: the owner ----------------------------------------------------------------- */

static bool on_revoked(struct fs_link *link, const struct fs_record *record)
{
    struct revocation revocation;
    if (link->context != fs_home() || !fs_record_read(record, &revocation, sizeof revocation))
        return false;
    struct fs_window *window = fs_window_find(revocation.window);
    bool *has_let_go = window != NULL && fs_window_has_rank(window, revocation.asked, link->rank)
                           ? fs_key_holder(window, (int)revocation.asked)
                           : NULL;
    if (has_let_go != NULL)
        *has_let_go = true;
    return has_let_go != NULL;
}

/* The domain through which `rank` can reach this rank's memory natively, or null. */
static const struct fs_domain *exposure_to(const struct fs_window *window, int rank)
{
    const enum fs_driver_id id = fs_key_driver(window, fs_window_job_rank(window, rank));
    return fs_window_registration(window, id) != NULL && fs_key_holder(window, rank) != NULL
               ? fs_transport.domains[id]
               : NULL;
}

static void revoke_keys(struct fs_window *window)
{
    const int ranks = window->team.ranks;
    const bool muted = fs_error_mute(true);
    for (int rank = 0; rank < ranks; rank++) {
        const int job_rank = fs_window_job_rank(window, rank);
        struct fs_link *link = fs_home()->links[job_rank];
        if (link != NULL)
            fs_link_has_run_dry(link); /* So the dead ranks' times run together. */
        if (exposure_to(window, rank) != NULL && !fs_has_failed(job_rank) &&
            fs_link_to_waiter(fs_home(), job_rank, &link) == FARSIDE_OK)
            post(link, FS_KIND_REVOKE,
                 (struct revocation){window->team.id, (uint32_t)window->team.rank, (uint32_t)rank,
                                     fs_window_fault(window)});
    }

    /*
     * An adapter refuses a key that has been withdrawn, so there the wait may give up: asking only
     * spares the connection that refusal. A library that emulates RMA would still touch the memory.
     */
    const uint64_t since_ns = fs_now_ns();
    for (int rank = 0; rank < ranks; rank++) {
        const struct fs_domain *domain = exposure_to(window, rank);
        if (domain != NULL)
            fs_window_await_letting_go(
                window, rank, fs_home()->links[fs_window_job_rank(window, rank)],
                fs_key_holder(window, rank), since_ns, !domain->capabilities.offload);
    }
    fs_error_mute(muted);
}

void fs_routes_revoke(struct fs_window *window)
{
    FS_ASSERT(fs_window_fault(window) != FARSIDE_OK);
    const struct fs_segment *self = fs_window_self(window);
    fs_routes_abandon(window);

    fs_lock(&fs_home()->lock);
    fs_regions_close(&window->regions);
    if (self->revocable)
        revoke_keys(window);
    fs_leases_recall(window, FS_EVERYWHERE);
    fs_pins_await(window, FS_EVERYWHERE);
    fs_window_await_device(window);
    fs_unlock(&fs_home()->lock);

    /* Memory that the window allocated stays with it, registered, and is never used again. */
    if (self->revocable) {
        fs_keys_withdraw(window);
        /*
         * Neighbours may also have its address from farside_win_query(), which no one can revoke.
         */
        fs_heap_condemn(self->base);
    }
    if (bar_visits(window))
        fs_visits_fence();
    await_visits(window);

    fs_lock(&fs_home()->lock);
    fs_adoption_end_all(window);
    fs_unlock(&fs_home()->lock);
}

void fs_revoke_setup(void)
{
    fs_handle(FS_KIND_REVOKE, on_revoke);
    fs_handle(FS_KIND_REVOKED, on_revoked);
}
