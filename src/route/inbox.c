#include "route/inbox.h"

#include <inttypes.h>

#include "base/patience.h"
#include "boot/boot.h"
#include "route/device_inbox.h"
#include "route/types.h"

/*
 * No sound origin has more parked: a window of credits, one record over, and what follows a claim.
 */
#define MOST_PARKED (fs_credit_window(FS_CHANNEL_RMA) + FS_BODY_LIMIT + 2 * FS_MOST_PARKING)

/* Each retry spins for some microseconds, so they take at most this share of a stall. */
#define RETRY_SHARE 16
#define LONGEST_RETRY_NS 1000000

/* About what a record costs both ends, and each item of a row of words. */
#define RECORD_NS 250
#define WORD_NS 8

struct parked {
    struct fs_list node;
    const struct farside_type *type; /* Retained. */
    uint64_t arrival;
    enum fs_kind kind;
    bool has_credits;
    size_t bytes;
    char body[];
};

/* These are guarded by the home context, like the inboxes. */
static fs_server *servers[FS_KINDS_PER_CHANNEL];
static struct fs_list stalled = {&stalled, &stalled};
static uint64_t arrivals; /* Counts the records that have been parked. */

/* ---- Parking -------------------------------------------------------------------------------- */

static struct parked *first_parked(const struct fs_inbox *inbox)
{
    return FS_CONTAINER_OF(inbox->parked.next, struct parked, node);
}

static void park(struct fs_inbox *inbox, const struct fs_record *record)
{
    const struct farside_type *type = inbox->type;
    const size_t room = fs_record_room(record->bytes);
    struct parked *parked =
        inbox->parked_room + room <= MOST_PARKED ? malloc(sizeof *parked + record->bytes) : NULL;
    if (parked == NULL) {
        fs_link_fail(inbox->link, FARSIDE_ERR_NO_MEMORY, "no room for what waits behind a lock");
        fs_window_break(inbox->origin.window, FARSIDE_ERR_NO_MEMORY);
        fs_regions_close(inbox->regions);
        inbox->awaits_stripe &= !fs_list_empty(&inbox->parked);
        return;
    }

    *parked = (struct parked){.type = type,
                              .arrival = ++arrivals,
                              .kind = record->kind,
                              .has_credits = inbox->awaits_stripe,
                              .bytes = record->bytes};
    memcpy(parked->body, record->body, record->bytes);
    if (type != NULL)
        fs_type_retain(type);
    if (parked->has_credits)
        fs_link_keep(inbox->link, room);
    fs_list_append(&inbox->parked, &parked->node);
    inbox->parked_room += room;
}

static void drop_first(struct fs_inbox *inbox)
{
    struct parked *parked = FS_CONTAINER_OF(fs_list_pop(&inbox->parked), struct parked, node);
    const size_t room = fs_record_room(parked->bytes);
    inbox->parked_room -= room;
    if (parked->has_credits)
        fs_link_consume(inbox->link, FS_CHANNEL_RMA, room);
    if (parked->type != NULL)
        fs_type_release(parked->type);
    free(parked);
}

/* Has the inbox retried for as long as it is stalled. */
static void follow_stall(struct fs_inbox *inbox)
{
    if (!inbox->awaits_stripe) {
        fs_list_remove(&inbox->retrying.node);
        fs_list_remove(&inbox->in_stalled);
    } else if (fs_list_empty(&inbox->in_stalled)) {
        fs_list_append(&stalled, &inbox->in_stalled);
        fs_chore_add(fs_home(), &inbox->retrying);
    }
}

static bool run(struct fs_inbox *inbox, const struct fs_record *record)
{
    return servers[record->kind % FS_KINDS_PER_CHANNEL](&inbox->origin, record);
}

/* The same for an inbox that may be busy. It stalls on a record that has to wait for the device. */
static bool run_if_admitted(struct fs_inbox *inbox, const struct fs_record *record)
{
    return (inbox->awaits_device && fs_device_inbox_stalls(inbox, record, inbox->done)) ||
           run(inbox, record);
}

uint64_t fs_inbox_arrival(const struct fs_inbox *inbox)
{
    return fs_list_empty(&inbox->parked) ? ++arrivals : first_parked(inbox)->arrival;
}

/* Runs parked records, until one of them blocks or stalls the inbox again. */
static void drain(struct fs_inbox *inbox)
{
    while (!inbox->awaits_lock && !inbox->awaits_stripe && !fs_list_empty(&inbox->parked)) {
        const struct parked *parked = first_parked(inbox);
        const struct fs_record record = {parked->kind, inbox->id, parked->bytes, parked->body};
        inbox->type = parked->type;
        inbox->link->context->dropped += !run_if_admitted(inbox, &record);
        if (!inbox->awaits_stripe) {
            inbox->done = 0;
            drop_first(inbox);
        }
    }
    follow_stall(inbox);
}

void fs_origin_block(struct fs_origin *origin)
{
    fs_inbox_of(origin)->awaits_lock = true;
}

void fs_origin_unblock(struct fs_origin *origin)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    fs_inbox_of(origin)->awaits_lock = false;
    drain(fs_inbox_of(origin));
}

/* The origin has the time limit. A holder that has died will never let go, so the window closes. */
static void look_at_blocker(struct fs_inbox *inbox, uint64_t waited_ns)
{
    struct fs_window *window = inbox->origin.window;
    if ((unsigned)inbox->blocker < (unsigned)fs_job.ranks && fs_has_failed(inbox->blocker)) {
        fs_window_break(window, fs_rank_fate(inbox->blocker));
        fs_regions_close(inbox->regions);
        return;
    }
    if (fs_patience_after(waited_ns, &inbox->warned) != FS_WARN_NOW)
        return;
    if (inbox->blocker < 0) {
        fs_log(FS_LOG_WARN,
               "operations from rank %d on window \"%s\" have waited %.0f s for a device",
               inbox->origin.claim.origin, window->name, (double)waited_ns / 1e9);
    } else {
        fs_log(FS_LOG_WARN,
               "an accumulate from rank %d on window \"%s\" has waited %.0f s for its lock, which "
               "rank %d of the job holds",
               inbox->origin.claim.origin, window->name, (double)waited_ns / 1e9, inbox->blocker);
    }
}

static bool retry(struct fs_chore *chore)
{
    struct fs_inbox *inbox = FS_CONTAINER_OF(chore, struct fs_inbox, retrying);
    const uint64_t now = fs_now_ns();
    if (now < inbox->retry_ns)
        return false;

    const uint64_t arrival = first_parked(inbox)->arrival;
    const size_t done = inbox->done;
    look_at_blocker(inbox, now - chore->since_ns);
    inbox->awaits_stripe = false;
    drain(inbox);

    const bool got_on =
        !inbox->awaits_stripe || first_parked(inbox)->arrival != arrival || inbox->done != done;
    if (got_on) {
        chore->since_ns = now;
        inbox->warned = false;
    }
    inbox->retry_ns = now + fs_min((now - chore->since_ns) / RETRY_SHARE, LONGEST_RETRY_NS);
    return got_on;
}

void fs_routes_catch_up(const struct fs_window *window)
{
    if (!window->has_messages)
        return;
    fs_lock(&fs_home()->lock);
    FS_LIST_EACH (node, &stalled) {
        struct fs_inbox *inbox = FS_CONTAINER_OF(node, struct fs_inbox, in_stalled);
        if (inbox->origin.window == window) {
            inbox->awaits_stripe = false;
            drain(inbox);
        }
    }
    fs_unlock(&fs_home()->lock);
}

uint64_t fs_route_arrivals(void)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    return arrivals;
}

bool fs_route_has_served(const struct fs_window *window, const struct fs_link *link,
                         uint64_t arrived)
{
    FS_LIST_EACH (node, &stalled) {
        const struct fs_inbox *inbox = FS_CONTAINER_OF(node, struct fs_inbox, in_stalled);
        if (inbox->origin.window == window && inbox->link == link &&
            first_parked(inbox)->arrival <= arrived)
            return false;
    }
    if (window == NULL || fs_window_device_part(window) == NULL)
        return true;
    FS_LIST_EACH (node, &window->inboxes) {
        const struct fs_inbox *inbox = FS_CONTAINER_OF(node, struct fs_inbox, in_window);
        if (inbox->link == link && fs_device_inbox_is_behind(inbox, arrived))
            return false;
    }
    return true;
}

/* ---- Arrivals ------------------------------------------------------------------------------- */

static FS_COLD bool keep_back(struct fs_inbox *inbox, const struct fs_record *record)
{
    park(inbox, record);
    follow_stall(inbox);
    return true;
}

static FS_COLD bool accept_late(struct fs_inbox *inbox, const struct fs_record *record)
{
    const bool is_held_up = inbox->awaits_lock || inbox->awaits_stripe;
    const bool sound = is_held_up || run_if_admitted(inbox, record);
    return is_held_up || inbox->awaits_stripe ? keep_back(inbox, record) : sound;
}

static FS_NOINLINE void meter(const struct fs_inbox *inbox, const struct fs_record *record)
{
    const uint64_t data_ns = record->kind == FS_KIND_WORDS
                                 ? record->bytes / sizeof(struct fs_word_item) * WORD_NS
                                 : fs_adoption_cost_ns(record->bytes);
    fs_adoption_charge(inbox->origin.window, RECORD_NS + data_ns);
}

static inline bool accept_record(struct fs_link *link, const struct fs_record *record,
                                 const struct farside_type *type)
{
    struct fs_inbox *inbox = fs_inbox_find(link, record->id);
    if (FS_UNLIKELY(inbox == NULL))
        return false;

    inbox->type = type;
    if (FS_UNLIKELY(inbox->awaits_lock || inbox->awaits_stripe || inbox->awaits_device))
        return accept_late(inbox, record);
    const bool sound = run(inbox, record);
    if (FS_UNLIKELY(inbox->is_metered))
        meter(inbox, record);
    return FS_LIKELY(!inbox->awaits_stripe) ? sound : keep_back(inbox, record);
}

static bool on_lane_record(struct fs_link *link, const struct fs_record *record)
{
    return accept_record(link, record, NULL);
}

/* A later record may put another type in the slot, so a fragment's is looked up as it arrives. */
static bool on_fragment(struct fs_link *link, const struct fs_record *record)
{
    struct fs_fragment_head head;
    return fs_record_read(record, &head, sizeof head) &&
           accept_record(link, record, fs_types_find(link, head.slot));
}

void fs_route_handle(enum fs_kind kind, fs_server *server)
{
    FS_ASSERT(fs_channel_of(kind) == FS_CHANNEL_RMA);
    servers[kind % FS_KINDS_PER_CHANNEL] = server;
    fs_handle(kind, kind == FS_KIND_FRAGMENT ? on_fragment : on_lane_record);
}

static void destroy_inboxes(struct fs_attachment *attachment)
{
    free(((struct fs_inboxes *)attachment)->at);
    free(attachment);
}

/*
 * Finds the place for an id. An origin uses its indices in order. Null means that memory ran out.
 */
static struct fs_inbox **make_place(struct fs_link *link, uint32_t index)
{
    struct fs_inboxes *inboxes = (struct fs_inboxes *)link->attachments[FS_ATTACH_INBOXES];
    if (inboxes == NULL)
        inboxes = fs_link_attach(link, FS_ATTACH_INBOXES, sizeof *inboxes, destroy_inboxes);
    if (inboxes == NULL)
        return NULL;

    if (index >= inboxes->count) {
        const uint32_t count = (uint32_t)1 << fs_log2_ceil(index + UINT64_C(1));
        struct fs_inbox **at = realloc(inboxes->at, count * sizeof *at);
        if (at == NULL)
            return NULL;
        memset(at + inboxes->count, 0, (count - inboxes->count) * sizeof *at);
        inboxes->at = at;
        inboxes->count = count;
    }
    return &inboxes->at[index];
}

static bool on_open(struct fs_link *link, const struct fs_record *record)
{
    struct fs_window_name name;
    if (!fs_record_read(record, &name, sizeof name))
        return false;

    /* A lane that only made copies can be opened after the window has gone. */
    struct fs_window *window = fs_window_find(name.window);
    if (window == NULL)
        return true;
    if (!fs_window_has_rank(window, name.rank, link->rank))
        return false;

    struct fs_inbox **place = make_place(link, record->id & (FS_TABLE_LIMIT - 1));
    struct fs_inbox *inbox = place != NULL ? malloc(sizeof *inbox) : NULL;
    if (inbox == NULL) {
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for the state of an origin");
        return true;
    }
    *inbox = (struct fs_inbox){
        .origin = {window, .claim = {.origin = (int)name.rank, .target = window->team.rank}},
        .id = record->id,
        .is_metered =
            window->candidates.are_metered && fs_node_has(link->rank) && link->rank != fs_job.rank,
        .link = link,
        .segment = fs_window_self(window),
        .regions = &window->regions,
        .retrying.run = retry};
    fs_list_init(&inbox->origin.in_claimants);
    fs_list_init(&inbox->parked);
    fs_list_init(&inbox->retrying.node);
    fs_list_init(&inbox->in_stalled);
    fs_list_append(&window->inboxes, &inbox->in_window);

    /* Any inbox that was here is of a window that the origin has freed, and goes with it. */
    *place = inbox;
    return true;
}

void fs_inboxes_destroy(struct fs_window *window)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    FS_LIST_EACH (node, &window->inboxes) {
        struct fs_inbox *inbox = FS_CONTAINER_OF(node, struct fs_inbox, in_window);
        struct fs_inboxes *inboxes =
            (struct fs_inboxes *)inbox->link->attachments[FS_ATTACH_INBOXES];
        struct fs_inbox **place = &inboxes->at[inbox->id & (FS_TABLE_LIMIT - 1)];
        if (*place == inbox)
            *place = NULL;
        while (!fs_list_empty(&inbox->parked))
            drop_first(inbox);
        inbox->awaits_stripe = false;
        follow_stall(inbox);
        fs_device_inbox_clear(inbox);
        fs_list_remove(&inbox->origin.in_claimants);
        free(inbox->error);
        free(inbox);
    }
}

/* ---- Refusals ------------------------------------------------------------------------------- */

void fs_inbox_explain(const struct fs_inbox *inbox, enum fs_action action, struct fs_range missing,
                      struct fs_error *error)
{
    static const char *const names[] = {[FS_ACTION_PUT] = "a put",
                                        [FS_ACTION_ACCUMULATE] = "an accumulate",
                                        [FS_ACTION_GET] = "a get",
                                        [FS_ACTION_FETCH] = "a get-accumulate",
                                        [FS_ACTION_SWAP] = "a compare-and-swap",
                                        [FS_ACTION_SIGNAL] = "a signal"};
    const struct fs_window *window = inbox->origin.window;
    const int lost = fs_roster_first_loss(window->team.roster);
    error->status = FARSIDE_OK;
    if (!inbox->regions->closed)
        fs_error_keep(error, FARSIDE_ERR_RANGE,
                      "%s: the %" PRIu64 " bytes at %#" PRIx64 " are not all attached",
                      names[action], missing.bytes, missing.start);
    else if (lost >= 0)
        fs_error_keep(error, fs_rank_fate(lost), "%s, since it has lost rank %d of the job",
                      names[action], lost);
    else
        fs_error_keep(error, fs_window_fault(window),
                      "%s, since it has freed the window after a call failed with %s",
                      names[action], farside_status_name(fs_window_fault(window)));
}

static size_t refusal_bytes(const struct fs_error *error)
{
    return sizeof(uint32_t) + strlen(error->text);
}

static void write_refusal(char *body, const struct fs_error *error)
{
    const uint32_t status = error->status;
    memcpy(body, &status, sizeof status);
    memcpy(body + sizeof status, error->text, refusal_bytes(error) - sizeof status);
}

void fs_inbox_refuse(struct fs_inbox *inbox, const struct fs_error *error)
{
    write_refusal(fs_link_post(inbox->link, FS_KIND_DONE, inbox->id, refusal_bytes(error)), error);
}

bool fs_inbox_conclude(const struct fs_inbox *inbox, const struct fs_error *error)
{
    const bool failed = error->status != FARSIDE_OK;
    char *body =
        fs_link_take(inbox->link, FS_KIND_DONE, inbox->id, failed ? refusal_bytes(error) : 0);
    if (body != NULL && failed)
        write_refusal(body, error);
    return body != NULL;
}

void fs_inbox_keep(struct fs_inbox *inbox, const struct fs_error *error)
{
    if (inbox->error != NULL)
        return;
    inbox->error = malloc(sizeof *inbox->error);
    if (inbox->error != NULL)
        *inbox->error = *error;
    else
        fs_link_fail(inbox->link, FARSIDE_ERR_NO_MEMORY, error->text);
}

void fs_inbox_turn_down(struct fs_inbox *inbox, enum fs_action action, const struct fs_error *error)
{
    if (fs_action_fetches(action))
        fs_inbox_refuse(inbox, error);
    else
        fs_inbox_keep(inbox, error);
}

/* ---- The records that are no operations ----------------------------------------------------- */

static bool serve_flush(struct fs_origin *origin, const struct fs_record *record)
{
    struct fs_inbox *inbox = fs_inbox_of(origin);
    (void)record;
    if (FS_LIKELY(inbox->error == NULL)) {
        fs_link_post(inbox->link, FS_KIND_DONE, inbox->id, 0);
    } else {
        fs_inbox_refuse(inbox, inbox->error);
        free(inbox->error);
        inbox->error = NULL;
    }
    return true;
}

/* Records run in order, but other threads might see their stores in another. */
static bool serve_order(struct fs_origin *origin, const struct fs_record *record)
{
    (void)origin, (void)record;
    fs_store_fence();
    return true;
}

static bool on_who_holds(struct fs_link *link, const struct fs_record *record)
{
    struct fs_window_name name;
    if (link->context != fs_home() || !fs_record_read(record, &name, sizeof name))
        return false;

    const struct fs_window *window = fs_window_find(name.window);
    if (window != NULL) {
        const uint64_t holders = fs_window_holders(window, window->team.rank);
        memcpy(fs_link_post(link, FS_KIND_HELD_BY, record->id, sizeof holders), &holders,
               sizeof holders);
    }
    return true;
}

void fs_inboxes_setup(void)
{
    fs_handle(FS_KIND_OPEN, on_open);
    fs_handle(FS_KIND_WHO_HOLDS, on_who_holds);
    fs_route_handle(FS_KIND_FLUSH, serve_flush);
    fs_route_handle(FS_KIND_ORDER, serve_order);
}
