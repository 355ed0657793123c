#include "window/adoption.h"

#include <errno.h>
#include <pthread.h>

#include "base/log.h"
#include "memory/adopt.h"
#include "memory/mapping.h"
#include "node/cross.h"
#include "window/wait.h"

/* What it costs to move a region there and back. Most of the fixed part is reading /proc. */
#define MOVE_NS 600000
#define MOVE_NS_PER_BYTE 2

/* How long a handler waits for a neighbour's copy to end, before it leaves adoption for later. */
#define PATIENCE_NS 2000000

/* The same before pages go back. The rank serves nobody meanwhile, so this too has an end. */
#define RETURN_PATIENCE_NS 1000000000

struct fs_candidate {
    struct fs_range region;
    uint64_t cost_ns;
    bool is_decided;
    bool is_leaving; /* A detach has closed its shortcut, and waits for the last visit. */
    struct fs_adoption adoption;
    struct fs_shortcut *shortcut; /* Null unless it is adopted. */
    struct fs_window *window;
    struct fs_list in_adopted;
};

static struct {
    struct fs_list adopted;
    bool has_handlers;
    /* A fork counts itself before it reads `windows`, and an adoption reads `forks` after that. */
    atomic_uint windows; /* Those whose regions may move. */
    atomic_uint forks;   /* Those that are under way. */
} all = {.adopted = {&all.adopted, &all.adopted}};

static struct fs_range addresses_of(const struct fs_candidate *candidate)
{
    const char *start =
        fs_segment_address(fs_window_self(candidate->window), candidate->region.start);
    return (struct fs_range){(uintptr_t)start, candidate->region.bytes};
}

static void say(const struct fs_candidate *candidate, const char *what, const char *why)
{
    fs_log(FS_LOG_INFO, "the %zu bytes at %p in window \"%s\" %s%s%s",
           (size_t)candidate->region.bytes, (void *)(uintptr_t)addresses_of(candidate).start,
           candidate->window->name, what, why != NULL ? ": " : "", why != NULL ? why : "");
}

static void set_weighing(const struct fs_window *window, bool weighs)
{
    const enum fs_weighing how = window->candidates.may_move ? FS_WEIGHS_SOON : FS_WEIGHS_LATER;
    atomic_store_explicit(&fs_window_self(window)->control->weighing,
                          weighs ? how : FS_WEIGHS_NOTHING, memory_order_relaxed);
}

static void decide(struct fs_candidate *candidate, bool is_decided)
{
    candidate->is_decided = is_decided;
    candidate->cost_ns = 0;
    if (!fs_window_self(candidate->window)->has_regions)
        set_weighing(candidate->window, !is_decided);
}

/* ---- Adopting and giving back --------------------------------------------------------------- */

/* All the releases of one call share this deadline. */
static uint64_t return_deadline_ns(void)
{
    return fs_now_ns() + RETURN_PATIENCE_NS;
}

static void release(struct fs_candidate *candidate, uint64_t deadline_ns)
{
    fs_list_remove(&candidate->in_adopted);
    const char *refusal = fs_adopt_release(&candidate->adoption, fs_cross_bar(deadline_ns));
    fs_cross_admit();
    candidate->shortcut = NULL;
    if (refusal != NULL)
        say(candidate, "stay in shared memory for now", refusal);
}

static void adopt(struct fs_candidate *candidate)
{
    if (atomic_load_explicit(&all.forks, memory_order_seq_cst) != 0)
        return;
    const bool is_quiet = fs_cross_bar(fs_now_ns() + PATIENCE_NS);
    const char *refusal = is_quiet ? fs_adopt(addresses_of(candidate), &candidate->adoption) : NULL;
    fs_cross_admit();
    decide(candidate, is_quiet);
    if (refusal != NULL)
        say(candidate, "are not adopted", refusal);
    if (!is_quiet || refusal != NULL)
        return;

    struct fs_range held = candidate->adoption.range;
    held.start -= (uintptr_t)fs_window_self(candidate->window)->base;
    candidate->shortcut = fs_shortcut_add(candidate->window, held, candidate->adoption.place);
    if (candidate->shortcut == NULL) {
        say(candidate, "are not adopted", "the window has no room for another shortcut");
        release(candidate, return_deadline_ns());
        return;
    }
    fs_list_append(&all.adopted, &candidate->in_adopted);
    if (held.bytes == candidate->region.bytes)
        say(candidate, "are adopted", NULL);
    else
        say(candidate, "are adopted in part", "the rest is a file's mapping, or shared already");
}

static struct fs_candidate *candidate_for(struct fs_window *window, struct fs_range region)
{
    struct fs_candidates *candidates = &window->candidates;
    if (candidates->recent != NULL && candidates->recent->region.start == region.start)
        return candidates->recent;

    struct fs_candidate *candidate =
        (struct fs_candidate *)fs_range_find(&candidates->tree, region.start, region.bytes);
    if (candidate == NULL && (candidate = malloc(sizeof *candidate)) != NULL) {
        *candidate = (struct fs_candidate){region, .window = window};
        fs_list_init(&candidate->in_adopted);
        if (tsearch(candidate, &candidates->tree, fs_range_compare) == NULL) {
            free(candidate);
            return NULL;
        }
    }
    candidates->recent = candidate;
    return candidate;
}

static void charge(struct fs_window *window, struct fs_range region, uint64_t cost_ns)
{
    struct fs_candidate *candidate = candidate_for(window, region);
    if (candidate == NULL || candidate->is_decided)
        return;

    candidate->cost_ns += cost_ns;
    if (candidate->cost_ns < MOVE_NS ||
        (candidate->cost_ns - MOVE_NS) / MOVE_NS_PER_BYTE < region.bytes)
        return;

    const struct fs_range range = addresses_of(candidate);
    if (fs_place_of((void *)(uintptr_t)range.start, range.bytes).extent.bytes != 0) {
        decide(candidate, true);
    } else if (window->candidates.may_move) {
        adopt(candidate);
    } else {
        decide(candidate, true);
        fs_stats_note_missed_adoption();
    }
}

static void charge_copies(struct fs_window *window)
{
    struct fs_control *control = fs_window_self(window)->control;
    if (window->regions.closed ||
        atomic_load_explicit(&control->copied_bytes, memory_order_relaxed) == 0)
        return;
    const uint64_t bytes =
        atomic_exchange_explicit(&control->copied_bytes, 0, memory_order_relaxed);
    const struct fs_range *region = fs_range_find(
        &window->regions.tree, atomic_load_explicit(&control->copied_at, memory_order_relaxed), 1);
    if (region != NULL)
        charge(window, *region, fs_adoption_cost_ns(bytes));
}

void fs_adoption_charge(struct fs_window *window, uint64_t cost_ns)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    const struct fs_segment *self = fs_window_self(window);
    const struct fs_range region =
        self->has_regions ? window->regions.recent : (struct fs_range){0, self->bytes};
    if (window->regions.closed || !window->candidates.are_metered)
        return;
    if (region.bytes > 0)
        charge(window, region, cost_ns);
    charge_copies(window);
}

void fs_adoption_tally(struct fs_window *window)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    if (window->candidates.are_metered && !window->candidates.may_move)
        charge_copies(window);
}

void fs_adoption_end(struct fs_window *window, struct fs_range region)
{
    struct fs_candidates *candidates = &window->candidates;
    struct fs_candidate *candidate =
        (struct fs_candidate *)fs_range_find(&candidates->tree, region.start, region.bytes);
    if (candidate == NULL)
        return;
    tdelete(candidate, &candidates->tree, fs_range_compare);
    candidates->recent = NULL;
    candidate->is_leaving = true;
    if (candidate->shortcut != NULL)
        fs_shortcut_remove(window, candidate->shortcut);
    /* That wait lets go of the context, so a fork may have released the pages by now. */
    if (candidate->shortcut != NULL)
        release(candidate, return_deadline_ns());
    free(candidate);
}

static void give_back_at_once(struct fs_candidate *candidate, uint64_t deadline_ns)
{
    if (candidate->is_leaving)
        fs_shortcut_outstay(candidate->window, candidate->shortcut);
    else
        fs_shortcut_remove_at_once(candidate->window, candidate->shortcut);
    release(candidate, deadline_ns);
}

void fs_adoption_end_all(struct fs_window *window)
{
    struct fs_candidates *candidates = &window->candidates;
    fs_adoption_tally(window);
    const uint64_t deadline_ns = candidates->may_move ? return_deadline_ns() : 0;
    FS_LIST_EACH (node, &all.adopted) {
        struct fs_candidate *candidate = FS_CONTAINER_OF(node, struct fs_candidate, in_adopted);
        if (candidate->window == window && !candidate->is_leaving)
            give_back_at_once(candidate, deadline_ns);
    }
    tdestroy(candidates->tree, free);
    /* A fork waits for the context as long as this window counts. */
    if (candidates->may_move)
        atomic_fetch_sub_explicit(&all.windows, 1, memory_order_seq_cst);
    *candidates = (struct fs_candidates){0};
}

/* ---- Forks ---------------------------------------------------------------------------------- */

static void before_fork(void)
{
    atomic_fetch_add_explicit(&all.forks, 1, memory_order_seq_cst);
    if (atomic_load_explicit(&all.windows, memory_order_seq_cst) == 0 || fs_in_condition)
        return;

    const int saved = errno;
    fs_lock(&fs_home()->lock);
    const uint64_t deadline_ns = return_deadline_ns();
    FS_LIST_EACH (node, &all.adopted) {
        struct fs_candidate *candidate = FS_CONTAINER_OF(node, struct fs_candidate, in_adopted);
        give_back_at_once(candidate, deadline_ns);
        decide(candidate, false);
    }
    fs_unlock(&fs_home()->lock);
    errno = saved;
}

static void after_fork_in_parent(void)
{
    atomic_fetch_sub_explicit(&all.forks, 1, memory_order_seq_cst);
}

static void after_fork_in_child(void)
{
    atomic_store_explicit(&all.windows, 0, memory_order_relaxed);
}

/* These come after those of the layer below, so that they run ahead of them. */
static void register_handlers(void)
{
    all.has_handlers = fs_adopt_prepare() &&
                       pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

void fs_adoption_offer(struct fs_window *window, bool is_wanted)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (fs_window_neighbours(window)->count == 1 || fs_settings.rma == FS_RMA_AM)
        is_wanted = false;
    else if (is_wanted)
        pthread_once(&once, register_handlers);

    const bool may_move = is_wanted && all.has_handlers;
    const bool are_metered = may_move || (fs_settings.stats && fs_settings.rma != FS_RMA_AM);
    if (may_move)
        atomic_fetch_add_explicit(&all.windows, 1, memory_order_seq_cst);

    fs_lock(&fs_home()->lock);
    window->candidates = (struct fs_candidates){.are_metered = are_metered, may_move};
    set_weighing(window, are_metered);
    fs_unlock(&fs_home()->lock);
}
