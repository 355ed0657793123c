#include "target.h"

#include <inttypes.h>

#include "report.h"
#include "sanitizer.h"
#include "window/window.h"

/* Past this many, a window takes every word to be watched. */
#define MOST_WATCHED_WORDS (1 << 20)
#define WORD_BYTES 4

struct window {
    struct fs_list in_all;
    uint64_t id;
    const struct fs_window *real;
    struct fs_ledger ledger;
    struct fs_table watched; /* By word. */
    struct fs_list unshown;  /* The operations that the sanitizer has yet to see, oldest first. */

    /* The calls that have asserted FARSIDE_MODE_NOPUT. Two fences' epochs can be under way. */
    const struct fs_site *no_put_post, *no_put_fences[2];
    uint32_t fences[2];
};

struct peer {
    uint64_t version_sent;
    struct fs_clock *clock; /* The last that it has sent. */
};

static struct {
    struct fs_list windows;
    struct peer *peers;
    uint64_t version_shown; /* Nothing more can be shown until the clock moves on from this. */
} target;

void fs_target_open(void)
{
    fs_list_init(&target.windows);
    target.peers = fs_check_allocate((size_t)fs_host->ranks, sizeof *target.peers);
}

/* The one that was used last is looked at first. */
static struct window *find_known(uint64_t id)
{
    for (struct fs_list *node = target.windows.prev; node != &target.windows; node = node->prev) {
        struct window *window = FS_CONTAINER_OF(node, struct window, in_all);
        if (window->id == id) {
            fs_list_remove(node);
            fs_list_append(&target.windows, node);
            return window;
        }
    }
    return NULL;
}

/* It is null if the window has been freed. */
static struct window *find(uint64_t id)
{
    struct window *window = find_known(id);
    const struct fs_window *real = window == NULL ? fs_host->find_window(id) : NULL;
    if (real == NULL || !real->served)
        return window;
    window = fs_check_allocate(1, sizeof *window);
    *window = (struct window){.id = id, .real = real};
    fs_list_init(&window->unshown);
    fs_list_append(&target.windows, &window->in_all);
    return window;
}

static void forget(struct window *window)
{
    fs_ledger_clear(&window->ledger);
    for (struct fs_list *node; (node = fs_list_pop(&window->unshown)) != NULL;)
        fs_access_drop(FS_CONTAINER_OF(node, struct fs_access_record, node));
}

void fs_target_forget(void)
{
    FS_LIST_EACH (node, &target.windows)
        forget(FS_CONTAINER_OF(node, struct window, in_all));
}

static void destroy(struct window *window)
{
    forget(window);
    fs_table_clear(&window->watched, NULL);
    fs_list_remove(&window->in_all);
    free(window);
}

void fs_target_close_window(uint64_t id)
{
    struct window *window = find_known(id);
    if (window != NULL)
        destroy(window);
}

void fs_target_close(void)
{
    FS_LIST_EACH (node, &target.windows)
        destroy(FS_CONTAINER_OF(node, struct window, in_all));
    for (int rank = 0; rank < fs_host->ranks; rank++)
        fs_clock_drop(target.peers[rank].clock);
    free(target.peers);
}

/* ---- Order ---------------------------------------------------------------------------------- */

static bool is_watched(const struct window *window, const struct fs_access_record *access)
{
    bool found = window->watched.count >= MOST_WATCHED_WORDS;
    for (uint64_t word = access->first / WORD_BYTES;
         !found && word * WORD_BYTES < access->first + access->bytes; word++)
        found = fs_table_find(&window->watched, word) != NULL;
    return found;
}

/* Whether whoever has this clock knows that the operation has landed. */
static bool is_known(const struct window *window, const struct fs_access_record *access,
                     const struct fs_clock *clock)
{
    const struct fs_facts *facts = &access->facts;
    if (facts->completed != 0 && clock->times[access->origin] >= facts->completed)
        return true;
    return facts->watched != 0 &&
           clock->times[fs_clock_watched(access->origin)] >= facts->watched &&
           (facts->is_vouched || is_watched(window, access));
}

/* Farside applies one origin's accumulates in order, so a replacement of plain bytes mixes too. */
static bool mixes_in_order(const struct fs_facts *first, const struct fs_facts *second)
{
    return first->element != FS_ELEMENT_NONE && second->element != FS_ELEMENT_NONE &&
           (first->element == FS_ELEMENT_UINT8 || second->element == FS_ELEMENT_UINT8);
}

static bool precedes(const struct window *window, const struct fs_access_record *first,
                     const struct fs_access_record *second)
{
    const struct fs_facts *early = &first->facts, *late = &second->facts;
    if (is_known(window, first, second->start))
        return true;
    if (first->origin != second->origin || early->view != late->view)
        return false;
    if (mixes_in_order(early, late) && !(window->real->hints & FARSIDE_HINT_ANY_ORDER))
        return late->serial > early->serial;
    return early->ordered != 0 && late->serial > early->ordered;
}

/* Signed and unsigned integers of one size mix well. */
static unsigned class_of(const struct fs_touch *touch)
{
    const unsigned element = touch->access->facts.element;
    return element >= FS_ELEMENT_INT8 && element <= FS_ELEMENT_UINT64
               ? element - (element - FS_ELEMENT_INT8) % 2
               : element;
}

/* ---- Reports -------------------------------------------------------------------------------- */

static void name_place(const struct window *window, uint64_t first, uint64_t bytes, char *text,
                       size_t capacity)
{
    if (window->real->flavor == FARSIDE_FLAVOR_DYNAMIC)
        snprintf(text, capacity, "window \"%s\" of rank %d, in the %" PRIu64 " bytes at %#" PRIx64,
                 window->real->name, fs_host->rank, bytes, first);
    else
        snprintf(text, capacity, "window \"%s\" of rank %d, in bytes %" PRIu64 " to %" PRIu64,
                 window->real->name, fs_host->rank, first, first + bytes - 1);
}

static struct fs_party party_of(const struct fs_access_record *access, char deed[64])
{
    const char *verb = access->facts.writes ? "writes" : "reads";
    if (access->facts.element != FS_ELEMENT_NONE)
        snprintf(deed, 64, "%s them atomically as %s", verb,
                 fs_host->name_element((enum fs_element)access->facts.element));
    else
        snprintf(deed, 64, "%s them", verb);
    return (struct fs_party){access->site, access->origin, deed};
}

static const char *advise(const struct fs_overlap *overlap)
{
    if (class_of(&overlap->old) != FS_ELEMENT_NONE && class_of(&overlap->new) != FS_ELEMENT_NONE)
        return class_of(&overlap->old) != class_of(&overlap->new)
                   ? "Atomic operations on the same bytes need the same type, or else one must be "
                     "complete and the ranks synchronised before the other starts."
                   : "Atomic operations on the same bytes need elements that start at the same "
                     "places, or else one must be complete and the ranks synchronised before the "
                     "other starts.";
    if (overlap->old.access->origin == overlap->new.access->origin)
        return "The first is not complete at the target when the second starts. Put a flush, a "
               "quiet or the end of the epoch between them.";
    return "Neither is known to be complete when the other starts. Complete one with a flush, a "
           "quiet or the end of its epoch, and then synchronise the two ranks with a barrier, a "
           "message, a lock or a signal.";
}

static void report(const struct window *window, const struct fs_overlap *overlap)
{
    const struct fs_access_record *first = overlap->old.access, *second = overlap->new.access;
    if (!fs_report_is_new(first->site, second->site))
        return;
    if (first->origin == second->origin ? first->facts.serial > second->facts.serial
                                        : first->origin > second->origin) {
        first = overlap->new.access;
        second = overlap->old.access;
    }

    char place[256], deeds[2][64];
    name_place(window, overlap->first, overlap->bytes, place, sizeof place);
    fs_report(place, party_of(first, deeds[0]), party_of(second, deeds[1]), advise(overlap));
}

/*
 * An operation gives way to a later one that conflicts with all that it does. What the first would
 * have raced with, the second mostly does too.
 */
static enum fs_verdict judge(const struct fs_overlap *overlap, void *window)
{
    const struct fs_touch *old = &overlap->old, *new = &overlap->new;
    const bool is_alike = class_of(old) == class_of(new) && old->phase == new->phase;
    const bool is_ordered = precedes(window, old->access, new->access);
    if ((old->writes || new->writes) && !(is_alike && class_of(new) != FS_ELEMENT_NONE) &&
        !is_ordered && !precedes(window, new->access, old->access))
        report(window, overlap);

    const bool is_as_strong = (new->writes &&class_of(new) == FS_ELEMENT_NONE) ||
                              (is_alike && new->writes >= old->writes);
    const bool is_repeat = old->access->site == new->access->site &&
                           old->access->facts.serial < new->access->facts.serial;
    return is_as_strong && (is_ordered || is_repeat) ? FS_SUPERSEDE : FS_KEEP;
}

void fs_target_assert_no_put(uint64_t id, bool is_post, uint32_t fence, const struct fs_site *site)
{
    struct window *window = site != NULL ? find(id) : find_known(id);
    if (window != NULL && is_post) {
        window->no_put_post = site;
    } else if (window != NULL) {
        window->no_put_fences[fence % 2] = site;
        window->fences[fence % 2] = fence;
    }
}

static void check_assertion(const struct window *window, const struct fs_access_record *access)
{
    const struct fs_facts *facts = &access->facts;
    const struct fs_site *site = facts->mode == FS_EPOCH_START ? window->no_put_post : NULL;
    if (facts->mode == FS_EPOCH_FENCE && window->fences[facts->fence % 2] == facts->fence)
        site = window->no_put_fences[facts->fence % 2];
    if (!facts->writes || site == NULL || !fs_report_is_new(site, access->site))
        return;

    char place[256], deed[64];
    name_place(window, access->first, access->bytes, place, sizeof place);
    fs_report(place, (struct fs_party){site, fs_host->rank, "asserts NOPUT"},
              party_of(access, deed), "The assertion is false. Take it out.");
}

/* ---- For the sanitizer ---------------------------------------------------------------------- */

/* The end of an operation that has had a preview only adds to that, unless it has been shown. */
static void keep_to_show(struct window *window, struct fs_access_record *access)
{
    target.version_shown = 0;
    if (!access->facts.had_preview) {
        fs_list_append(&window->unshown, &fs_access_retain(access)->node);
        return;
    }
    FS_LIST_EACH (node, &window->unshown) {
        struct fs_access_record *preview = FS_CONTAINER_OF(node, struct fs_access_record, node);
        if (preview->origin == access->origin && preview->facts.serial == access->facts.serial) {
            preview->facts = access->facts;
            return;
        }
    }
}

static int compare_starts(const void *left, const void *right)
{
    const uint64_t first = (*(struct fs_access_record *const *)left)->start->times[fs_host->rank];
    const uint64_t second = (*(struct fs_access_record *const *)right)->start->times[fs_host->rank];
    return (first > second) - (first < second);
}

static void show(const struct window *window, struct fs_access_record *access)
{
    char place[256];
    name_place(window, access->first, access->bytes, place, sizeof place);
    fs_sanitizer_show_remote(access, (uintptr_t)window->real->self->base, place);
    fs_runs_free(&access->runs);
    fs_access_drop(access);
}

/* Those that started first go first, since each is shown as starting no sooner than the last. */
static void show_known(struct window *window)
{
    struct fs_access_record **known = NULL;
    size_t count = 0;
    FS_LIST_EACH (node, &window->unshown) {
        struct fs_access_record *access = FS_CONTAINER_OF(node, struct fs_access_record, node);
        if (!is_known(window, access, fs_clock_now()))
            continue;
        if (count == 0 || fs_is_power_of_two(count))
            known = fs_check_resize(known, 2 * count + 1, sizeof *known);
        known[count++] = access;
        fs_list_remove(node);
    }
    if (count > 0)
        qsort(known, count, sizeof *known, compare_starts);
    for (size_t i = 0; i < count; i++)
        show(window, known[i]);
    free(known);
}

void fs_target_catch_up(void)
{
    if (target.version_shown == fs_clock_now()->version)
        return;
    target.version_shown = fs_clock_now()->version;
    FS_LIST_EACH (node, &target.windows)
        show_known(FS_CONTAINER_OF(node, struct window, in_all));
}

/* ---- Messages ------------------------------------------------------------------------------- */

void fs_target_send(int rank, const struct fs_access_record *access)
{
    const struct fs_clock *start = access->start;
    fs_site_send(rank, access->site);
    if (target.peers[rank].version_sent != start->version)
        fs_mail_send(rank, FS_MAIL_CLOCK, &start->version, sizeof start->version, start->times,
                     fs_clock_bytes());
    target.peers[rank].version_sent = start->version;
    fs_mail_send(rank, FS_MAIL_ACCESS, &access->facts, sizeof access->facts, access->runs.at,
                 access->runs.count * sizeof *access->runs.at);
}

bool fs_read_clock(int source, const char *body, size_t bytes)
{
    uint64_t version;
    if (bytes != sizeof version + fs_clock_bytes())
        return false;
    memcpy(&version, body, sizeof version);
    fs_clock_drop(target.peers[source].clock);
    target.peers[source].clock = fs_clock_copy(version, body + sizeof version);
    return true;
}

static void enter(struct window *window, struct fs_access_record *access)
{
    const struct farside_type *element = &fs_host->predefined[access->facts.element];
    if (!access->facts.is_preview) {
        check_assertion(window, access);
        fs_ledger_enter(&window->ledger, access, access->runs, access->facts.writes,
                        access->facts.element != FS_ELEMENT_NONE && element->dense ? element->bytes
                                                                                   : 1,
                        judge, window);
    }
    if (fs_sanitizer_is_on())
        keep_to_show(window, access);
    if (fs_list_empty(&access->node))
        fs_runs_free(&access->runs);
}

bool fs_read_access(int source, const char *body, size_t bytes)
{
    struct fs_facts facts;
    if (bytes <= sizeof facts || (bytes - sizeof facts) % sizeof(struct fs_run) != 0)
        return false;
    memcpy(&facts, body, sizeof facts);
    const struct fs_site *site = fs_site_find(source, facts.site);
    if (site == NULL || target.peers[source].clock == NULL || facts.element >= FS_ELEMENTS)
        return false;
    struct window *window = find(facts.window);
    if (window == NULL)
        return true;

    if (fs_held_bytes > FS_MOST_HELD_BYTES) {
        fs_report_forgetting();
        fs_target_forget();
    }
    const struct fs_runs runs = fs_runs_new((bytes - sizeof facts) / sizeof(struct fs_run));
    memcpy(runs.at, body + sizeof facts, bytes - sizeof facts);
    struct fs_access_record *access =
        fs_access_new(&facts, source, site, target.peers[source].clock, runs);
    enter(window, access);
    fs_access_drop(access);
    return true;
}

void fs_target_send_watch(int rank, uint64_t window, uint64_t first, uint64_t bytes)
{
    const uint64_t watch[] = {window, first, bytes};
    fs_mail_send(rank, FS_MAIL_WATCH, watch, sizeof watch, NULL, 0);
}

bool fs_read_watch(int source, const char *body, size_t bytes)
{
    uint64_t watch[3];
    (void)source;
    if (bytes != sizeof watch)
        return false;
    memcpy(watch, body, sizeof watch);
    struct window *window = find(watch[0]);
    for (uint64_t word = watch[1] / WORD_BYTES;
         window != NULL && word * WORD_BYTES < watch[1] + watch[2] &&
         window->watched.count < MOST_WATCHED_WORDS;
         word++)
        *fs_table_place(&window->watched, word) = window;
    target.version_shown = 0;
    return true;
}
