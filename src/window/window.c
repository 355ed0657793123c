#include "window/window.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/table.h"
#include "memory/mapping.h"
#include "window/holder.h"
#include "window/inbox.h"
#include "window/lane.h"
#include "window/timeline.h"

bool fs_threads_multiple;

/* Guarded by the home context. */
static struct {
    struct fs_table table;
    struct fs_list all;
    unsigned created;
} windows = {.all = {&windows.all, &windows.all}};

void fs_windows_open(bool threads_multiple)
{
    fs_threads_multiple = threads_multiple;
    fs_lanes_setup();
    fs_inboxes_setup();
    fs_holders_setup();
}

void fs_windows_close(void)
{
    for (struct fs_window *window; (window = fs_windows_next(NULL)) != NULL;)
        fs_window_destroy(window);
    fs_table_clear(&windows.table);
}

struct fs_window *fs_windows_next(const struct fs_window *after)
{
    struct fs_list *node = after != NULL ? after->in_all.next : windows.all.next;
    return node != &windows.all ? FS_CONTAINER_OF(node, struct fs_window, in_all) : NULL;
}

struct fs_window *fs_window_find(uint32_t id)
{
    struct fs_window *window = fs_table_find(&windows.table, id);
    return window != NULL && window->served ? window : NULL;
}

static void init_view(struct farside_win *view, struct fs_window *window, struct fs_peer *peers,
                      struct fs_context *context)
{
    view->peers = peers;
    view->ranks = window->team.ranks;
    view->window = window;
    view->context = context;
    fs_list_init(&view->busy);
    fs_list_init(&view->pending);
}

/* Memory for a view, on cache lines that no other thread writes. */
static void *allocate_apart(size_t bytes)
{
    bytes = fs_align_up(bytes, FS_CACHE_LINE);
    void *memory = aligned_alloc(FS_CACHE_LINE, bytes);
    return memory != NULL ? memset(memory, 0, bytes) : NULL;
}

farside_status_t fs_window_create(const struct farside_team *team, farside_flavor_t flavor,
                                  const char *name, struct fs_window **created)
{
    struct fs_window *window = allocate_apart(sizeof *window);
    struct fs_peer *peers = calloc((size_t)team->ranks, sizeof *peers);
    int *targets = malloc((size_t)team->ranks * sizeof *targets);
    if (window == NULL || peers == NULL || targets == NULL) {
        free(window);
        free(peers);
        free(targets);
        return FS_FAIL_MEMORY("a window");
    }

    window->team = (struct farside_team){
        .roster = fs_roster_retain(team->roster), .rank = team->rank, .ranks = team->ranks};
    init_view(&window->view, window, peers, fs_home());
    window->flavor = flavor;
    window->plan = fs_control_plan_for(team->ranks);
    window->epoch.targets = targets;
    window->epoch.completes_due = FS_COUNTER_START;
    window->epoch.fences = FS_COUNTER_START;
    fs_list_init(&window->inboxes);
    fs_list_init(&window->claimants);

    fs_lock(&fs_home()->lock);
    fs_list_append(&windows.all, &window->in_all);
    unsigned number = ++windows.created;
    farside_status_t status = fs_table_add(&windows.table, "windows", window, &window->id);
    fs_unlock(&fs_home()->lock);
    if (status != FARSIDE_OK) {
        fs_window_destroy(window);
        return status;
    }

    if (name != NULL)
        snprintf(window->name, sizeof window->name, "%s", name);
    else
        snprintf(window->name, sizeof window->name, "#%u", number);
    *created = window;
    return FARSIDE_OK;
}

farside_status_t fs_window_view(struct fs_window *window, struct fs_context *context,
                                struct farside_win **found)
{
    fs_window_guard(window);
    struct farside_win *view = &window->view;
    while (view != NULL && view->context != context) {
        if (atomic_load(&view->next) == NULL) {
            struct farside_win *added = allocate_apart(sizeof *added);
            if (added != NULL)
                init_view(added, window, view->peers, context);
            atomic_store(&view->next, added);
        }
        view = atomic_load(&view->next);
    }
    fs_window_unguard(window);

    if (view == NULL)
        return FS_FAIL_MEMORY("a view of a window");
    *found = view;
    return FARSIDE_OK;
}

/* After this, no handler can reach the window. */
static void disconnect(struct fs_window *window)
{
    for (struct farside_win *view = &window->view, *next; view != NULL; view = next) {
        next = atomic_load(&view->next);
        fs_lock(&view->context->lock);
        fs_lanes_destroy(view);
        fs_unlock(&view->context->lock);
        if (view != &window->view)
            free(view);
    }

    fs_lock(&fs_home()->lock);
    fs_inboxes_destroy(window);
    if (window->id != 0)
        fs_table_remove(&windows.table, window->id);
    fs_list_remove(&window->in_all);
    fs_unlock(&fs_home()->lock);
}

static void release_mappings(const struct fs_window *window)
{
    for (int rank = 0; rank < window->team.ranks; rank++) {
        const struct fs_peer *peer = &window->view.peers[rank];
        if (rank != window->team.rank)
            fs_mapping_release(peer->control);
        if (peer->has_mapping)
            fs_mapping_release(peer->base);
    }
    fs_mapping_release(window->borrowed);
}

void fs_window_destroy(struct fs_window *window)
{
    if (fs_tracing())
        fs_timeline_close(window);
    disconnect(window);
    fs_stats_retire(&window->stats);
    fs_regions_clear(&window->regions);
    for (enum fs_driver_id id = FS_DRIVER_SHM; id < FS_DRIVERS; id++) {
        struct fs_domain *domain = fs_transport.domains[id];
        if (window->keys[id].registration != NULL)
            domain->driver->deregister_memory(domain, window->keys[id].registration);
        free(window->keys[id].entries);
    }
    release_mappings(window);

    /* The ranks of a broken window may still be writing, so its blocks are not used again. */
    if (atomic_load(&window->broken) == FARSIDE_OK) {
        if (window->memory != NULL)
            fs_heap_free(window->memory);
        if (fs_window_self(window)->control != NULL)
            fs_heap_free(fs_window_self(window)->control);
    }
    fs_roster_release(window->team.roster);
    free(window->epoch.targets);
    free(window->view.peers);
    free(window);
}

/* ---- Errors and waits ----------------------------------------------------------------------- */

void fs_window_record_error(const struct fs_window *window, const char *format, ...)
{
    char text[FS_ERROR_LENGTH];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fs_error_record("%s on window \"%s\": %s", fs_call, window->name, text);
}

farside_status_t fs_window_break(struct fs_window *window, farside_status_t status)
{
    int healthy = FARSIDE_OK;
    if (FS_UNLIKELY(status != FARSIDE_OK))
        atomic_compare_exchange_strong(&window->broken, &healthy, (int)status);
    return status;
}

farside_status_t fs_window_diagnose(struct fs_window *window)
{
    farside_status_t status = fs_window_break(window, fs_roster_check(window->team.roster));
    farside_status_t broken = (farside_status_t)atomic_load(&window->broken);
    if (status != FARSIDE_OK || broken == FARSIDE_OK)
        return status;
    return FS_WINDOW_FAIL(window, broken, "an earlier call failed with %s, so it can only be freed",
                          farside_status_name(broken));
}

static void describe(const struct fs_wait *base, char *text, size_t capacity)
{
    static const char *const epochs[] = {"no access", "a fence", "a fence",
                                         "a start",   "a lock",  "a lock_all"};
    const struct fs_window_wait *wait = (const struct fs_window_wait *)base;
    char peer[32] = "";
    if (wait->rank >= 0)
        snprintf(peer, sizeof peer, " rank %d", wait->rank);
    snprintf(text, capacity, "%s%s, in %s epoch on window \"%s\"", wait->what, peer,
             epochs[atomic_load(&wait->window->epoch.mode)], wait->window->name);
    fs_holders_describe_remote(wait, text, capacity);
}

struct fs_window_wait fs_window_wait_for(struct farside_win *win, int rank, const char *what,
                                         bool (*done)(struct fs_wait *wait))
{
    struct fs_window *window = win->window;
    int awaited = rank >= 0 ? fs_window_job_rank(window, rank) : -1;
    return (struct fs_window_wait){
        {win->context, done, describe, .roster = window->team.roster, .awaited = awaited},
        window,
        rank,
        what};
}

farside_status_t fs_window_wait(struct fs_window_wait *wait)
{
    wait->wait.inquire = fs_holders_inquire;
    farside_status_t status = fs_window_health(wait->window);
    if (status == FARSIDE_OK)
        status = fs_window_break(wait->window, fs_wait(&wait->wait));

    /* Another thread may have broken it meanwhile, and then results have been thrown away. */
    if (status == FARSIDE_OK && FS_UNLIKELY(atomic_load(&wait->window->broken) != FARSIDE_OK))
        return fs_window_diagnose(wait->window);
    return status;
}

farside_status_t fs_window_watch(struct fs_window_wait *wait)
{
    if (wait->wait.done(&wait->wait))
        return FARSIDE_OK;

    fs_lock(&wait->wait.context->lock);
    farside_status_t status = fs_window_wait(wait);
    fs_unlock(&wait->wait.context->lock);
    return status;
}

void fs_view_pause(struct farside_win *win)
{
    atomic_store_explicit(&win->until_pause, win->window->pause_period, memory_order_relaxed);
    if (!fs_in_handler)
        fs_pause(win->context);
}

farside_status_t fs_view_pause_and_check(struct farside_win *win)
{
    fs_view_pause(win);
    farside_status_t status = fs_window_health(win->window);
    if (status != FARSIDE_OK)
        atomic_store_explicit(&win->until_pause, 0, memory_order_relaxed);
    return status;
}
