#include "origin.h"

#include "buffers.h"
#include "report.h"
#include "sanitizer.h"
#include "target.h"
#include "window/window.h"

/* The longest write that may be a flag. The words of a window share places, by their lines. */
#define SHORT_BYTES 64
#define LINE_CLASSES 61

/* The operations of one view on one rank. */
struct lane {
    struct fs_list in_busy, in_vouching;
    farside_win_t *view;
    int rank; /* The job's. */
    /* Those that are not complete locally, and remotely; and those that await a short write. */
    struct fs_list local, remote, unvouched;
    uint64_t ordered; /* The serial up to which its writes have been ordered. */
};

struct fs_pending {
    struct fs_list in_local, in_remote, in_unvouched, in_watched;
    struct fs_access_record *access;
    struct fs_buffers buffers;
    const farside_win_t *view;
    int rank;
    uint64_t mark;
    bool fetches;
    bool has_request; /* Which keeps it even once it is complete. */
};

/* The places at a rank that have had a release with the current time of short writes. */
struct announced {
    uint64_t watched;
    uint64_t keys[LINE_CLASSES + 1];
};

static struct {
    struct fs_table lanes;         /* Those that have had operations since it was last empty. */
    struct fs_list busy, vouching; /* Lanes with any operation, and with any that is unvouched. */
    struct fs_list watched;        /* Operations with a time of short writes and a source in use. */
    struct fs_table announced;     /* By rank. */
    uint64_t serial, mark;
    uint64_t watched_time, watched_version;
} origin;

static _Thread_local uint64_t own_last_mark; /* That of this thread's last operation. */

#define PENDING(node, member) FS_CONTAINER_OF(node, struct fs_pending, member)

void fs_origin_open(void)
{
    fs_list_init(&origin.busy);
    fs_list_init(&origin.vouching);
    fs_list_init(&origin.watched);
}

static struct lane *lane_of(farside_win_t *win, int rank)
{
    const int job_rank = fs_window_job_rank(win->window, rank);
    void **place =
        fs_table_place(&origin.lanes, fs_hash(fs_hash(0, (uintptr_t)win), (uint64_t)rank));
    struct lane *lane = *place;
    if (lane == NULL) {
        lane = *place = fs_check_allocate(1, sizeof *lane);
        struct fs_list *lists[] = {&lane->in_busy, &lane->in_vouching, &lane->local, &lane->remote,
                                   &lane->unvouched};
        for (size_t i = 0; i < FS_COUNT_OF(lists); i++)
            fs_list_init(lists[i]);
    }
    /* A freed window's view may have had the same address. */
    lane->view = win;
    lane->rank = job_rank;
    return lane;
}

/* ---- Completion ----------------------------------------------------------------------------- */

static void free_if_unused(struct fs_pending *pending)
{
    if (pending->has_request || !fs_list_empty(&pending->in_local) ||
        !fs_list_empty(&pending->in_remote))
        return;
    fs_held_bytes -= sizeof *pending;
    fs_access_drop(pending->access);
    free(pending);
}

static bool is_short(const struct fs_access_record *access)
{
    return access->bytes <= SHORT_BYTES;
}

/* `*time` is that of the completion. It is 0 until the first operation has needed one. */
static void finish_remotely(struct fs_pending *pending, uint64_t *time)
{
    struct fs_access_record *access = pending->access;
    if (time != NULL) {
        *time = *time != 0 ? *time : fs_clock_tick();
        access->facts.completed = *time;
        fs_target_send(pending->rank, access);
    }
    fs_runs_free(&access->runs);
    fs_list_remove(&pending->in_unvouched);
    fs_list_remove(&pending->in_remote);
}

static void finish_locally(struct fs_pending *pending, const char *call, bool has_succeeded)
{
    const struct fs_access_record *access = pending->access;
    fs_buffers_return(&pending->buffers, pending->access, call, has_succeeded);
    if (has_succeeded && pending->fetches && access->facts.element != FS_ELEMENT_NONE &&
        is_short(access))
        fs_origin_observe(pending->rank, access->facts.window, access->first, access->bytes);
    fs_list_remove(&pending->in_watched);
    fs_list_remove(&pending->in_local);
}

static void return_buffers(struct fs_pending *pending, const char *call, bool has_succeeded)
{
    finish_locally(pending, call, has_succeeded);
    free_if_unused(pending);
}

static bool is_broken(const farside_win_t *view)
{
    return fs_window_fault(view->window) != FARSIDE_OK;
}

static bool is_selected(const struct lane *lane, const struct fs_selection *selection)
{
    /* A call on a whole context passes a broken window by. */
    if (selection->context != NULL && is_broken(lane->view))
        return false;
    return (selection->window == NULL || lane->view->window == selection->window) &&
           (selection->view == NULL || lane->view == selection->view) &&
           (selection->context == NULL || lane->view->context == selection->context) &&
           (selection->rank < 0 || lane->rank == selection->rank);
}

/* An operation whose result has come is complete at its target too. */
static void complete_locally(struct lane *lane, uint64_t until, bool has_succeeded,
                             const char *call, struct fs_list *fetched)
{
    FS_LIST_EACH (node, &lane->local) {
        struct fs_pending *pending = PENDING(node, in_local);
        if (pending->mark > until)
            break;
        if (has_succeeded && pending->fetches && !fs_list_empty(&pending->in_remote)) {
            fs_list_remove(&pending->in_remote);
            fs_list_append(fetched, &pending->in_remote);
        }
        return_buffers(pending, call, has_succeeded);
    }
}

static void complete_remotely(struct fs_list *list, uint64_t until, uint64_t *time)
{
    FS_LIST_EACH (node, list) {
        if (PENDING(node, in_remote)->mark > until)
            break;
        finish_remotely(PENDING(node, in_remote), time);
        free_if_unused(PENDING(node, in_remote));
    }
}

static void retire_if_idle(struct lane *lane)
{
    if (fs_list_empty(&lane->unvouched))
        fs_list_remove(&lane->in_vouching);
    if (fs_list_empty(&lane->local) && fs_list_empty(&lane->remote))
        fs_list_remove(&lane->in_busy);
}

/* The tick comes after all buffers are back, so that its time covers their use too. */
void fs_origin_complete(struct fs_selection selection, enum fs_completion_kind kind,
                        const char *call)
{
    struct fs_list fetched;
    uint64_t time = 0;
    fs_list_init(&fetched);
    FS_LIST_EACH (node, &origin.busy) {
        struct lane *lane = FS_CONTAINER_OF(node, struct lane, in_busy);
        if (is_selected(lane, &selection))
            complete_locally(lane, selection.until, kind != FS_ABANDONED, call, &fetched);
    }
    fs_sanitizer_join_completions();

    complete_remotely(&fetched, UINT64_MAX, &time);
    FS_LIST_EACH (node, &origin.busy) {
        struct lane *lane = FS_CONTAINER_OF(node, struct lane, in_busy);
        if (kind != FS_DONE_LOCALLY && is_selected(lane, &selection))
            complete_remotely(&lane->remote, selection.until, kind != FS_ABANDONED ? &time : NULL);
        retire_if_idle(lane);
    }
}

void fs_pending_end_request(struct fs_pending *pending, enum fs_ending ending)
{
    const bool is_well = ending == FS_ENDED_WELL;
    if (ending != FS_LEFT_TO_RUN && !fs_list_empty(&pending->in_local))
        finish_locally(pending, NULL, is_well);
    if (is_well)
        fs_sanitizer_join_completions();
    if ((is_well ? pending->fetches : ending == FS_ENDED_BADLY) &&
        !fs_list_empty(&pending->in_remote))
        finish_remotely(pending, is_well ? &(uint64_t){0} : NULL);
    pending->has_request = false;
    free_if_unused(pending);
}

void fs_origin_return_source(farside_win_t *win, int rank)
{
    const struct lane *lane = lane_of(win, rank);
    struct fs_list *node = lane->local.prev;
    while (node != &lane->local && PENDING(node, in_local)->mark > own_last_mark)
        node = node->prev;
    if (node != &lane->local && PENDING(node, in_local)->mark == own_last_mark)
        return_buffers(PENDING(node, in_local), NULL, true);
}

void fs_origin_catch_up(void)
{
    const uint64_t seen =
        fs_list_empty(&origin.watched) ? 0 : fs_clock_now()->times[fs_clock_watched(fs_host->rank)];
    FS_LIST_EACH (node, &origin.watched) {
        struct fs_pending *pending = PENDING(node, in_watched);
        if (pending->access->facts.watched > seen)
            break;
        return_buffers(pending, NULL, !is_broken(pending->view));
    }
}

/* Results still have to be delivered, so those operations stay. */
static void forget(void)
{
    fs_report_forgetting();
    fs_target_forget();
    fs_buffers_forget(true);
    FS_LIST_EACH (node, &origin.busy) {
        struct lane *lane = FS_CONTAINER_OF(node, struct lane, in_busy);
        complete_remotely(&lane->remote, UINT64_MAX, NULL);
        FS_LIST_EACH (each, &lane->local) {
            if (PENDING(each, in_local)->buffers.copy == NULL)
                return_buffers(PENDING(each, in_local), NULL, false);
        }
        retire_if_idle(lane);
    }
}

void fs_origin_close_window(const struct fs_window *window)
{
    fs_origin_complete((struct fs_selection){window, .rank = -1, UINT64_MAX}, FS_ABANDONED, NULL);
    if (fs_list_empty(&origin.busy))
        fs_table_clear(&origin.lanes, free);
}

void fs_origin_close(void)
{
    fs_origin_close_window(NULL);
    fs_table_clear(&origin.announced, free);
    memset(&origin, 0, sizeof origin);
}

/* ---- Short writes --------------------------------------------------------------------------- */

static void await_voucher(struct lane *lane, struct fs_pending *pending)
{
    if (fs_list_empty(&pending->in_unvouched) && !pending->access->facts.is_vouched)
        fs_list_append(&lane->unvouched, &pending->in_unvouched);
    if (fs_list_empty(&lane->in_vouching))
        fs_list_append(&origin.vouching, &lane->in_vouching);
}

void fs_origin_order(farside_win_t *win, int rank, bool reads_too)
{
    struct lane *lane = lane_of(win, rank);
    for (struct fs_list *node = lane->remote.prev; node != &lane->remote; node = node->prev) {
        struct fs_pending *pending = PENDING(node, in_remote);
        struct fs_facts *facts = &pending->access->facts;
        if (pending->mark <= lane->ordered && !reads_too)
            break;
        if (facts->element == FS_ELEMENT_NONE && !facts->writes && !reads_too)
            continue;
        facts->ordered = facts->ordered != 0 ? facts->ordered : origin.serial;
        await_voucher(lane, pending);
    }
    lane->ordered = origin.mark;
}

/* A sanitizer at the target must have the operation before anyone there can know of its landing. */
static void set_watched(struct fs_pending *pending)
{
    struct fs_facts *facts = &pending->access->facts;
    facts->watched = facts->watched != 0 ? facts->watched : origin.watched_time;
    if (!pending->fetches && !pending->access->has_let_go && fs_list_empty(&pending->in_watched))
        fs_list_append(&origin.watched, &pending->in_watched);
    if (!fs_sanitizer_is_on())
        return;
    facts->is_preview = true;
    fs_target_send(pending->rank, pending->access);
    facts->is_preview = false;
    facts->had_preview = true;
}

/* Writes share a time, and so a release, for as long as there is nothing new to pass on. */
static void vouch_for_earlier(int rank)
{
    bool is_new = fs_sanitizer_is_on() || origin.watched_version != fs_clock_now()->version;
    origin.watched_version = fs_clock_now()->version;
    origin.watched_time += is_new;
    FS_LIST_EACH (node, &origin.vouching) {
        struct lane *lane = FS_CONTAINER_OF(node, struct lane, in_vouching);
        for (struct fs_list *each; lane->rank == rank && (each = fs_list_pop(&lane->unvouched));) {
            struct fs_pending *pending = PENDING(each, in_unvouched);
            origin.watched_time += !is_new;
            is_new = true;
            pending->access->facts.is_vouched = true;
            pending->access->facts.watched = 0;
            set_watched(pending);
        }
        if (fs_list_empty(&lane->unvouched))
            fs_list_remove(node);
    }
}

static void release_once(int rank, uint64_t key, size_t slot)
{
    void **place = fs_table_place(&origin.announced, (uint64_t)rank);
    struct announced *announced = *place != NULL ? *place : fs_check_allocate(1, sizeof *announced);
    *place = announced;
    if (announced->watched != origin.watched_time)
        *announced = (struct announced){.watched = origin.watched_time};
    if (announced->keys[slot] != key)
        fs_release(rank, key, origin.watched_time);
    announced->keys[slot] = key;
}

static void release_to_words(int rank, uint64_t window, uint64_t first, uint64_t bytes)
{
    for (uint64_t line = first / SHORT_BYTES; line * SHORT_BYTES < first + bytes; line++)
        release_once(rank, fs_key(FS_PLACE_WORDS, window, line % LINE_CLASSES),
                     line % LINE_CLASSES);
}

void fs_origin_announce(int rank, uint64_t window, uint64_t first, uint64_t bytes)
{
    vouch_for_earlier(rank);
    release_to_words(rank, window, first, bytes);
}

void fs_origin_announce_message(int rank)
{
    vouch_for_earlier(rank);
    release_once(rank, fs_key(FS_PLACE_MESSAGES, (uint64_t)fs_host->rank, 0), LINE_CLASSES);
}

void fs_origin_observe(int rank, uint64_t window, uint64_t first, uint64_t bytes)
{
    fs_target_send_watch(rank, window, first, bytes);
    for (uint64_t line = first / SHORT_BYTES; line * SHORT_BYTES < first + bytes; line++)
        fs_acquire(rank, fs_key(FS_PLACE_WORDS, window, line % LINE_CLASSES));
}

void fs_origin_observe_all(uint64_t window)
{
    for (uint64_t line = 0; line < LINE_CLASSES; line++)
        fs_acquire(fs_host->rank, fs_key(FS_PLACE_WORDS, window, line));
}

/* ---- Issuing -------------------------------------------------------------------------------- */

uint64_t fs_origin_mark(void)
{
    return origin.mark;
}

static struct fs_pending *new_pending(farside_win_t *win, const struct fs_operation *operation,
                                      const struct fs_site *site)
{
    const struct fs_window *window = win->window;
    const struct fs_facts facts = {
        .window = window->team.id,
        .view = (uintptr_t)win,
        .serial = ++origin.serial,
        .site = site->id,
        .fence = window->epoch.fences,
        .mode = (uint8_t)fs_epoch_mode(window),
        .element = fs_action_is_atomic(operation->action) ? operation->element : FS_ELEMENT_NONE,
        .writes = fs_action_has_source(operation->action, operation->op)};

    struct fs_pending *pending = fs_check_allocate(1, sizeof *pending);
    fs_held_bytes += sizeof *pending;
    pending->view = win;
    pending->rank = fs_window_job_rank(window, operation->rank);
    pending->fetches = fs_action_fetches(operation->action);
    /* The rank's own loads and stores so far come before an operation on its own memory. */
    if (pending->rank == fs_host->rank && fs_sanitizer_is_on())
        fs_clock_tick();
    pending->access = fs_access_new(&facts, fs_host->rank, site, fs_clock_now(),
                                    fs_runs_of(operation, FS_TARGET, operation->offset));
    struct fs_list *nodes[] = {&pending->in_local, &pending->in_remote, &pending->in_unvouched,
                               &pending->in_watched};
    for (size_t i = 0; i < FS_COUNT_OF(nodes); i++)
        fs_list_init(nodes[i]);
    return pending;
}

/* A put stays ahead of its signal, and a long accumulate of all later ones. */
static void add_to_lane(farside_win_t *win, const struct fs_operation *operation,
                        struct fs_pending *pending)
{
    struct lane *lane = lane_of(win, operation->rank);
    const struct fs_access_record *access = pending->access;
    pending->mark = own_last_mark = ++origin.mark;
    fs_list_append(&lane->local, &pending->in_local);
    fs_list_append(&lane->remote, &pending->in_remote);
    if (fs_list_empty(&lane->in_busy))
        fs_list_append(&origin.busy, &lane->in_busy);
    if ((operation->paired && operation->action == FS_ACTION_PUT) ||
        (access->facts.element != FS_ELEMENT_NONE && !is_short(access)))
        await_voucher(lane, pending);
    if (access->facts.watched != 0 && !pending->fetches)
        fs_list_append(&origin.watched, &pending->in_watched);
}

static void attach_to_request(farside_win_t *win, struct fs_operation *operation,
                              struct fs_pending *pending)
{
    struct fs_check_token *token = fs_check_allocate(1, sizeof *token);
    token->pending = pending;
    if (fs_host->mark_request(win, &operation->request, token))
        pending->has_request = true;
    else
        abort(); /* Without a request, the program would take a result that has yet to come. */
}

farside_status_t fs_origin_issue(farside_win_t *win, struct fs_operation *operation,
                                 const struct fs_site *site)
{
    static size_t left_after_forgetting;
    if (fs_held_bytes > FS_MOST_HELD_BYTES + left_after_forgetting) {
        forget();
        left_after_forgetting = fs_held_bytes;
    }
    left_after_forgetting = fs_min(left_after_forgetting, fs_held_bytes);

    struct fs_pending *pending = new_pending(win, operation, site);
    struct fs_access_record *access = pending->access;
    const struct fs_operation given = *operation;
    const bool reads_at_once =
        operation->action == FS_ACTION_SIGNAL ||
        (win->window->is_global && access->facts.element != FS_ELEMENT_NONE &&
         operation->bytes == fs_host->predefined[operation->element].bytes);
    fs_buffers_take(&pending->buffers, access, operation, reads_at_once,
                    operation->wants_request ? access->facts.serial
                                             : fs_hash((uintptr_t)win, (uint64_t)operation->rank));
    if (access->facts.writes && is_short(access)) {
        vouch_for_earlier(pending->rank);
        set_watched(pending);
        fs_list_remove(&pending->in_watched); /* No other thread may finish it yet. */
        release_to_words(pending->rank, access->facts.window, access->first, access->bytes);
    }

    fs_check_pause();
    const farside_status_t status = fs_host->issue(win, operation);
    fs_check_resume();
    operation->result = given.result;
    operation->layouts = given.layouts;
    if (status != FARSIDE_OK) {
        fs_buffers_return(&pending->buffers, access, NULL, false);
        free_if_unused(pending);
        return status;
    }

    add_to_lane(win, operation, pending);
    if (operation->wants_request)
        attach_to_request(win, operation, pending);
    return FARSIDE_OK;
}
