#include "window/window.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>

#include "memory/mapping.h"
#include "window/device.h"

bool fs_threads_multiple;

/* Guarded by the home context. */
static struct {
    void *by_id; /* A tree of the ids in their teams. */
    struct fs_list all;
    unsigned created;
} windows = {.all = {&windows.all, &windows.all}};

void fs_windows_close(void)
{
    FS_ASSERT(fs_list_empty(&windows.all) && windows.by_id == NULL);
}

struct fs_window *fs_windows_next(const struct fs_window *after)
{
    struct fs_list *node = after != NULL ? after->team.in_all.next : windows.all.next;
    return node != &windows.all ? FS_CONTAINER_OF(node, struct fs_window, team.in_all) : NULL;
}

static int compare_ids(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

struct fs_window *fs_window_find_any(uint64_t id)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    uint64_t **found = tfind(&id, &windows.by_id, compare_ids);
    return found != NULL ? FS_CONTAINER_OF(*found, struct fs_window, team.id) : NULL;
}

struct fs_window *fs_window_find(uint64_t id)
{
    struct fs_window *window = fs_window_find_any(id);
    return window != NULL && window->served ? window : NULL;
}

/*
 * Gives zeroed memory that starts with a view, on cache lines that no other thread writes. The
 * view's counts follow, if it has any.
 */
static void *allocate_apart(size_t bytes)
{
    const size_t all =
        fs_align_up(bytes + (fs_settings.stats ? sizeof(struct fs_stats) : 0), FS_CACHE_LINE);
    struct farside_win *view = aligned_alloc(FS_CACHE_LINE, all);
    if (view != NULL) {
        memset(view, 0, all);
        view->stats = fs_settings.stats ? fs_address(view, (int64_t)bytes) : NULL;
    }
    return view;
}

farside_status_t fs_window_create(const struct farside_team *team, farside_flavor_t flavor,
                                  const char *name, struct fs_window **created)
{
    struct fs_window *window = allocate_apart(sizeof *window);
    if (window == NULL)
        return FS_FAIL_MEMORY("a window");

    window->view.window = window;
    window->view.context = fs_home();
    window->team = (struct farside_team){
        .roster = fs_roster_retain(team->roster), .rank = team->rank, .ranks = team->ranks};
    window->flavor = flavor;
    window->self = &window->own;
    window->epoch.always_eager = flavor == FARSIDE_FLAVOR_SHARED;
    window->epoch.completes_due = FS_COUNTER_START;
    window->epoch.fences = FS_COUNTER_START;
    fs_list_init(&window->epoch.in_pending);
    fs_list_init(&window->epoch.claimants);
    fs_list_init(&window->epoch.granting.node);
    fs_list_init(&window->regions.pins);
    fs_list_init(&window->inboxes);
    fs_list_init(&window->leases.recalled);

    fs_lock(&fs_home()->lock);
    fs_list_append(&windows.all, &window->team.in_all);
    const unsigned number = ++windows.created;
    fs_unlock(&fs_home()->lock);

    if (name != NULL)
        snprintf(window->name, sizeof window->name, "%s", name);
    else
        snprintf(window->name, sizeof window->name, "#%u", number);
    *created = window;
    return FARSIDE_OK;
}

farside_status_t fs_window_enlist(struct fs_window *window, uint64_t id)
{
    window->team.id = id;
    fs_lock(&fs_home()->lock);
    const bool is_listed = tsearch(&window->team.id, &windows.by_id, compare_ids) != NULL;
    fs_unlock(&fs_home()->lock);
    return is_listed ? FARSIDE_OK : FS_FAIL_MEMORY("a window");
}

farside_status_t fs_window_lay_table(struct fs_window *window)
{
    struct fs_segment *table = calloc((size_t)window->team.ranks, sizeof *table);
    if (table == NULL)
        return FS_FAIL_MEMORY("a window");
    memcpy(&table[window->team.rank], window->self, sizeof *table);
    window->self = &table[window->team.rank];
    window->view.table = table;
    atomic_store_explicit(&window->view.usable_ranks, (unsigned)window->team.ranks,
                          memory_order_relaxed);
    return FARSIDE_OK;
}

/* This is where the flavours differ. */
void fs_segment_fill(const struct fs_window *window, struct fs_segment *segment,
                     struct fs_segment_facts facts)
{
    if (!segment->loadable)
        segment->base = (char *)(uintptr_t)facts.address;
    segment->has_regions = window->flavor == FARSIDE_FLAVOR_DYNAMIC;
    segment->revocable = window->flavor == FARSIDE_FLAVOR_CREATED && facts.bytes > 0;
    segment->is_on_device = facts.is_on_device;
    segment->loadable |= segment == window->self && !segment->has_regions && !facts.is_on_device;
    segment->bytes = segment->has_regions ? INT64_MAX : facts.bytes;
    segment->unit = facts.unit;
    segment->tag = (uint32_t)window->team.id * 2 + 1;
    segment->striping = fs_window_striping(window, facts.bytes);
}

static struct farside_win *add_view(struct farside_win *last, struct fs_context *context)
{
    struct fs_window *window = last->window;
    struct farside_win *view = allocate_apart(sizeof *view);
    if (view == NULL)
        return NULL;

    *view = (struct farside_win){
        last->table,           last->table != NULL ? (unsigned)window->team.ranks : 0,
        last->single_integers, last->watchers,
        .window = window,      .context = context,
        .stats = view->stats};
    /* Either this sees that the window has broken, or fs_window_mark_broken() sees the view. */
    atomic_store_explicit(&last->next, view, memory_order_seq_cst);
    fs_window_break(window, fs_window_fault(window));
    return view;
}

farside_status_t fs_window_view(struct fs_window *window, struct fs_context *context,
                                struct farside_win **found)
{
    fs_window_guard(window);
    struct farside_win *view = &window->view;
    while (view != NULL && view->context != context)
        view = fs_view_next(view) != NULL ? fs_view_next(view) : add_view(view, context);
    fs_window_unguard(window);

    if (view == NULL)
        return FS_FAIL_MEMORY("a view of a window");
    *found = view;
    return FARSIDE_OK;
}

static void release_memory(const struct fs_window *window)
{
    const struct fs_circle *neighbours = fs_window_neighbours(window);
    for (int i = 0; window->view.table != NULL && i < neighbours->count; i++) {
        const struct fs_segment *segment = fs_window_segment(window, neighbours->members[i]);
        if (i != neighbours->own)
            fs_mapping_release(segment->control);
        if (segment->has_mapping && !window->keeps_memory)
            fs_mapping_release(segment->base);
    }
    if (!window->keeps_memory) {
        fs_mapping_release(window->borrowed);
        fs_mapping_release(window->file);
    }

    /* Neighbours may still be writing to a broken window, so its blocks are not used again. */
    if (fs_window_fault(window) != FARSIDE_OK)
        return;
    if (window->memory != NULL && !window->keeps_memory)
        fs_heap_free(window->memory, false);
    for (int kind = 0; kind < FS_DIRECTORIES; kind++) {
        if (window->shortcuts[kind] != NULL)
            fs_heap_free(window->shortcuts[kind], false);
    }
    if (fs_window_self(window)->control != NULL && !(window->is_compact && window->keeps_memory))
        fs_heap_free(fs_window_self(window)->control, false);
}

void fs_window_destroy(struct fs_window *window)
{
    fs_lock(&fs_home()->lock);
    tdelete(&window->team.id, &windows.by_id, compare_ids);
    fs_list_remove(&window->team.in_all);
    fs_regions_clear(&window->regions);
    fs_unlock(&fs_home()->lock);

    for (struct farside_win *view = &window->view, *next; view != NULL; view = next) {
        next = fs_view_next(view);
        if (view->stats != NULL)
            fs_stats_retire(view->stats);
        if (view != &window->view)
            free(view);
    }
    release_memory(window);
    fs_window_clear_device(window);
    fs_roster_release(window->team.roster);
    free(window->epoch.targets);
    fs_map_clear(&window->epoch.posts, free);
    fs_map_clear(&window->key_holders, free);
    struct fs_map_walk walk = fs_map_walk(&window->met);
    for (struct fs_segment *segment; (segment = fs_map_next(&walk)) != NULL;) {
        if (segment != window->self)
            free(segment);
    }
    fs_map_clear(&window->met, NULL);
    free(window->view.table);
    free(window);
}

/* ---- Errors --------------------------------------------------------------------------------- */

void fs_window_record_error(const struct fs_window *window, const char *format, ...)
{
    char text[FS_ERROR_LENGTH];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fs_error_record("%s on window \"%s\": %s", fs_call, window->name, text);
}

void fs_window_mark_broken(struct fs_window *window, farside_status_t status)
{
    int healthy = FARSIDE_OK;
    atomic_compare_exchange_strong_explicit(&window->broken, &healthy, (int)status,
                                            memory_order_seq_cst, memory_order_seq_cst);
    for (struct farside_win *view = &window->view; view != NULL;
         view = atomic_load_explicit(&view->next, memory_order_seq_cst))
        atomic_store_explicit(&view->usable_ranks, 0, memory_order_relaxed);
}

bool fs_window_is_broken(struct fs_window *window)
{
    const int lost = fs_roster_first_loss(window->team.roster);
    if (lost >= 0)
        fs_window_mark_broken(window, fs_rank_fate(lost));
    return fs_window_fault(window) != FARSIDE_OK;
}

farside_status_t fs_window_diagnose(struct fs_window *window)
{
    const farside_status_t status = fs_window_break(window, fs_roster_check(window->team.roster));
    const farside_status_t fault = fs_window_fault(window);
    if (status != FARSIDE_OK || fault == FARSIDE_OK)
        return status;
    return FS_WINDOW_FAIL(window, fault, "an earlier call failed with %s, so it can only be freed",
                          farside_status_name(fault));
}
