#include "window/window.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/table.h"
#include "memory/mapping.h"

bool fs_threads_multiple;

/* Guarded by the home context. */
static struct {
    struct fs_table table;
    struct fs_list all;
    unsigned created;
} windows = {.all = {&windows.all, &windows.all}};

void fs_windows_close(void)
{
    FS_ASSERT(fs_list_empty(&windows.all));
    fs_table_clear(&windows.table);
}

struct fs_window *fs_windows_next(const struct fs_window *after)
{
    struct fs_list *node = after != NULL ? after->in_all.next : windows.all.next;
    return node != &windows.all ? FS_CONTAINER_OF(node, struct fs_window, in_all) : NULL;
}

struct fs_window *fs_window_find_any(uint32_t id)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    return fs_table_find(&windows.table, id);
}

struct fs_window *fs_window_find(uint32_t id)
{
    struct fs_window *window = fs_window_find_any(id);
    return window != NULL && window->served ? window : NULL;
}

/* Gives zeroed memory on cache lines that no other thread writes. */
static void *allocate_apart(size_t bytes)
{
    bytes = fs_align_up(bytes, FS_CACHE_LINE);
    void *memory = aligned_alloc(FS_CACHE_LINE, bytes);
    return memory != NULL ? memset(memory, 0, bytes) : NULL;
}

/* Returns how many of the team's ranks are on this node, and lists them unless `ranks` is null. */
static int list_neighbours(const struct farside_team *team, int *ranks)
{
    int count = 0;
    for (int rank = 0; rank < team->ranks; rank++) {
        if (fs_node_has(team->roster->ranks[rank]) && ranks != NULL)
            ranks[count] = rank;
        count += fs_node_has(team->roster->ranks[rank]);
    }
    return count;
}

farside_status_t fs_window_create(const struct farside_team *team, farside_flavor_t flavor,
                                  const char *name, struct fs_window **created)
{
    const size_t listed = (size_t)team->ranks + (size_t)list_neighbours(team, NULL);
    struct fs_window *window = allocate_apart(sizeof *window);
    struct fs_segment *segments = calloc((size_t)team->ranks, sizeof *segments);
    int *lists = malloc(listed * sizeof *lists);
    if (window == NULL || segments == NULL || lists == NULL) {
        free(window);
        free(segments);
        free(lists);
        return FS_FAIL_MEMORY("a window");
    }

    window->view = (struct farside_win){segments, (unsigned)team->ranks, .window = window,
                                        .context = fs_home()};
    window->team = (struct farside_team){
        .roster = fs_roster_retain(team->roster), .rank = team->rank, .ranks = team->ranks};
    window->flavor = flavor;
    window->rounds = fs_log2_ceil((uint64_t)team->ranks);
    window->neighbours = lists + team->ranks;
    window->neighbour_count = list_neighbours(team, window->neighbours);
    window->epoch.always_eager = flavor == FARSIDE_FLAVOR_SHARED;
    window->epoch.targets = lists;
    window->epoch.completes_due = FS_COUNTER_START;
    window->epoch.fences = FS_COUNTER_START;
    fs_list_init(&window->epoch.in_pending);
    fs_list_init(&window->epoch.claimants);
    fs_list_init(&window->epoch.granting.node);
    fs_list_init(&window->regions.pins);
    fs_list_init(&window->inboxes);
    fs_list_init(&window->leases.recalled);

    fs_lock(&fs_home()->lock);
    fs_list_append(&windows.all, &window->in_all);
    const unsigned number = ++windows.created;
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

static struct farside_win *add_view(struct farside_win *last, struct fs_context *context)
{
    struct fs_window *window = last->window;
    struct farside_win *view = allocate_apart(sizeof *view);
    if (view == NULL)
        return NULL;

    *view = (struct farside_win){last->segments,        (unsigned)window->team.ranks,
                                 last->single_integers, last->watchers,
                                 .window = window,      .context = context};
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
    for (int i = 0; i < window->neighbour_count; i++) {
        const struct fs_segment *segment = fs_window_segment(window, window->neighbours[i]);
        if (window->neighbours[i] != window->team.rank)
            fs_mapping_release(segment->control);
        if (segment->has_mapping && !window->keeps_memory)
            fs_mapping_release(segment->base);
    }
    if (!window->keeps_memory)
        fs_mapping_release(window->borrowed);

    /* Neighbours may still be writing to a broken window, so its blocks are not used again. */
    if (fs_window_fault(window) != FARSIDE_OK)
        return;
    if (window->memory != NULL && !window->keeps_memory)
        fs_heap_free(window->memory, false);
    for (int kind = 0; kind < FS_DIRECTORIES; kind++) {
        if (window->shortcuts[kind] != NULL)
            fs_heap_free(window->shortcuts[kind], false);
    }
    if (fs_window_self(window)->control != NULL)
        fs_heap_free(fs_window_self(window)->control, false);
}

void fs_window_destroy(struct fs_window *window)
{
    fs_lock(&fs_home()->lock);
    if (window->id != 0)
        fs_table_remove(&windows.table, window->id);
    fs_list_remove(&window->in_all);
    fs_regions_clear(&window->regions);
    fs_unlock(&fs_home()->lock);

    for (struct farside_win *view = &window->view, *next; view != NULL; view = next) {
        next = fs_view_next(view);
        fs_stats_retire(&view->stats);
        if (view != &window->view)
            free(view);
    }
    release_memory(window);
    fs_roster_release(window->team.roster);
    free(window->epoch.targets);
    free(window->view.segments);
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
