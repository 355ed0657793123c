#include "am/dispatch.h"

#include <stdio.h>

#include "am/pile.h"
#include "link/thread.h"
#include "node/bell.h"
#include "team/team.h"

/* A poll goes back to its caller after about this long in the handlers. */
#define TURN_NS 200000
#define MESSAGES_PER_LOOK 64

struct slot {
    farside_handler_t *function;
    void *arg;
    bool any_thread;
};

/* Changed with the home context locked, while no thread is in the handlers. */
static struct slot slots[FARSIDE_HANDLERS];

struct fs_dispatcher fs_dispatcher = {.ready = {&fs_dispatcher.ready, &fs_dispatcher.ready}};

/* One call of fs_dispatch(). */
struct turn {
    uint64_t ran, next_look, end;
    unsigned look_gap; /* Starts small, so that a few slow handlers end the turn too. */
    bool over;
};

/* What running a parcel leaves to do once the context is locked again. */
struct outcome {
    size_t credits;
    bool synced;
};

static inline bool may_run(unsigned handler)
{
    return slots[handler].function != NULL && (!fs_on_progress_thread || slots[handler].any_thread);
}

static struct fs_parcel *first_parcel(const struct fs_flow *flow)
{
    return fs_list_empty(&flow->parcels)
               ? NULL
               : FS_CONTAINER_OF(flow->parcels.next, struct fs_parcel, node);
}

/* Describes a parcel's next message, short or long. A void one needs as little as a sync does. */
static inline struct fs_item_head next_in(struct fs_parcel *parcel)
{
    if (FS_LIKELY(parcel->state == FS_PARCEL_SHORT))
        return *fs_item_head_at(parcel, parcel->taken);
    return (struct fs_item_head){parcel->arrival,
                                 parcel->state != FS_PARCEL_VOID ? parcel->id : FS_SYNC_ID, 0};
}

static FS_NOINLINE void look_at_clock(struct turn *turn)
{
    uint64_t now = fs_now_ns();
    if (turn->end == 0)
        turn->end = now + TURN_NS;
    turn->over = now >= turn->end;
    turn->look_gap = (unsigned)fs_min(4 * (size_t)turn->look_gap, MESSAGES_PER_LOOK);
    turn->next_look = turn->ran + turn->look_gap;
}

static inline void call_handler(struct turn *turn, const farside_message_t *message)
{
    const struct slot *slot = &slots[message->handler];
    slot->function(slot->arg, message);
    if (++turn->ran == turn->next_look)
        look_at_clock(turn);
}

/* Runs those that arrived before `until`, but stops wherever fs_dispatch() must decide again. */
static void run_short(struct fs_parcel *parcel, uint64_t until, struct turn *turn,
                      struct outcome *outcome)
{
    farside_message_t message = {.size = sizeof message, .source = parcel->exchange->link->rank};
    while (parcel->taken < parcel->used && !turn->over && !outcome->synced && !fs_pile.overflowed) {
        const struct fs_item_head head = *fs_item_head_at(parcel, parcel->taken);
        message.handler = fs_message_handler(head.id);
        if (head.arrival > until)
            return;
        if (FS_UNLIKELY(head.id == FS_SYNC_ID)) {
            outcome->synced = true;
        } else if (FS_LIKELY(may_run(message.handler))) {
            char *body = parcel->data + parcel->taken + sizeof head;
            message.header = body;
            message.header_bytes = fs_message_header_bytes(head.id);
            message.payload = body + fs_align_up(message.header_bytes, 8);
            message.payload_bytes = head.bytes - fs_align_up(message.header_bytes, 8);
            call_handler(turn, &message);
        } else {
            return;
        }
        parcel->taken += fs_item_room(head.bytes);
        outcome->credits += fs_record_room(head.bytes);
    }
}

static void run_long(struct fs_parcel *parcel, struct turn *turn, struct outcome *outcome)
{
    farside_message_t message = {sizeof message,
                                 parcel->exchange->link->rank,
                                 fs_message_handler(parcel->id),
                                 parcel->data,
                                 fs_message_header_bytes(parcel->id),
                                 parcel->payload,
                                 parcel->head.bytes,
                                 parcel->win};
    if (parcel->state == FS_PARCEL_READY)
        call_handler(turn, &message);
    else
        turn->ran++;
    parcel->taken = parcel->used;
    outcome->credits = parcel->room;
}

/* The parcel leaves its flow while the context is unlocked, so what arrives goes into another. */
static void run(struct fs_parcel *parcel, uint64_t until, struct turn *turn)
{
    struct fs_link *link = parcel->exchange->link;
    const enum fs_channel channel = parcel->channel;
    struct fs_flow *flow = fs_flow_of(parcel->exchange, channel);
    struct outcome outcome = {0, false};
    const char *call = fs_call;
    fs_list_remove(&parcel->node);
    fs_pile.running = flow;
    fs_pile.overflowed = false;
    fs_in_handler = true;
    fs_unlock(&fs_home()->lock);

    if (parcel->state == FS_PARCEL_SHORT)
        run_short(parcel, until, turn, &outcome);
    else
        run_long(parcel, turn, &outcome);

    fs_lock(&fs_home()->lock);
    fs_in_handler = false;
    fs_call = call;
    if (parcel->taken < parcel->used)
        fs_list_append(flow->parcels.next, &parcel->node);
    else
        fs_parcel_free(parcel);

    fs_link_consume(link, channel, outcome.credits);
    if (outcome.synced)
        fs_link_post(link, FS_KIND_SYNCED, 0, 0);
}

enum verdict {
    MAY_GO,
    STALLED, /* It has no handler that this thread may run, or its data has yet to land. */
    HELD
};

/* Whether the first parcel of a flow may run, or have its payload fetched, which any thread may do.
 */
static inline enum verdict judge(struct fs_parcel *parcel)
{
    const uint32_t id = next_in(parcel).id;
    if (id == FS_SYNC_ID)
        return MAY_GO;
    const unsigned handler = fs_message_handler(id);
    if (parcel->state == FS_PARCEL_OFFERED ? slots[handler].function == NULL : !may_run(handler))
        return STALLED;
    if (FS_UNLIKELY(parcel->state == FS_PARCEL_LANDED) && !fs_parcel_has_data(parcel))
        return STALLED;
    return fs_pile_admits(parcel->exchange, parcel->channel) ? MAY_GO : HELD;
}

/* Gives an exchange a turn, and returns whether it could use it. */
static bool advance(struct fs_exchange *exchange, struct turn *turn)
{
    if (exchange->fetching != NULL)
        return false;

    struct fs_parcel *users = first_parcel(fs_flow_of(exchange, FS_CHANNEL_USER));
    struct fs_parcel *handlers = first_parcel(fs_flow_of(exchange, FS_CHANNEL_HANDLER));
    struct fs_parcel *first = users != NULL ? users : handlers;
    uint64_t until = UINT64_MAX;
    if (users != NULL && handlers != NULL) {
        first = next_in(users).arrival < next_in(handlers).arrival ? users : handlers;
        until = next_in(first == users ? handlers : users).arrival;
    }

    enum verdict verdict = first != NULL ? judge(first) : STALLED;
    if (verdict == HELD && first == users && handlers != NULL) {
        first = handlers;
        until = UINT64_MAX;
        verdict = judge(first);
    }
    if (verdict != MAY_GO)
        return false;

    if (first->state == FS_PARCEL_LANDED)
        fs_parcel_locate(first);
    if (first->state == FS_PARCEL_OFFERED)
        fs_parcel_fetch(first);
    else
        run(first, until, turn);
    return true;
}

bool fs_dispatch(void)
{
    struct fs_list *ready = &fs_dispatcher.ready;
    FS_ASSERT_HELD(&fs_home()->lock);
    if (fs_dispatcher.running || fs_dispatcher.paused)
        return false;
    fs_pile_review();

    /* The exchanges take turns, until a whole round of them has done nothing. */
    struct turn turn = {.next_look = 2, .look_gap = 1};
    const struct fs_list *first_passed = NULL;
    bool worked = false;
    fs_dispatcher.running = true;
    while (!fs_list_empty(ready) && ready->next != first_passed && !turn.over) {
        struct fs_list *node = ready->next;
        struct fs_exchange *exchange = FS_CONTAINER_OF(node, struct fs_exchange, in_ready);
        if (advance(exchange, &turn)) {
            worked = true;
            first_passed = NULL;
        } else if (first_passed == NULL) {
            first_passed = node;
        }
        fs_list_remove(node);
        if (first_parcel(&exchange->flows[0]) != NULL || first_parcel(&exchange->flows[1]) != NULL)
            fs_list_append(ready, node);
    }
    fs_dispatcher.running = false;
    fs_dispatcher.ran += turn.ran;

    fs_home()->handlers_due = !fs_list_empty(ready);
    if (worked && fs_home()->handlers_due && !fs_on_progress_thread)
        fs_thread_time_batch(fs_home()); /* The progress thread may run the rest. */
    return worked;
}

void fs_dispatch_rouse(void)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    if (!fs_home()->handlers_due)
        return;
    fs_thread_time_batch(fs_home());
    fs_full_fence();
    fs_bell_ring(fs_node_member(fs_node.own));
}

bool fs_dispatch_find_stalled(unsigned *handler, int *source)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    FS_LIST_EACH (node, &fs_dispatcher.ready) {
        const struct fs_exchange *exchange = FS_CONTAINER_OF(node, struct fs_exchange, in_ready);
        for (size_t i = 0; i < FS_COUNT_OF(exchange->flows); i++) {
            struct fs_parcel *parcel = first_parcel(&exchange->flows[i]);
            const uint32_t id = parcel != NULL ? next_in(parcel).id : FS_SYNC_ID;
            if (id != FS_SYNC_ID && slots[fs_message_handler(id)].function == NULL) {
                *handler = fs_message_handler(id);
                *source = exchange->link->rank;
                return true;
            }
        }
    }
    return false;
}

/* ---- Waits ---------------------------------------------------------------------------------- */

struct user_wait {
    struct fs_wait wait;
    bool (*done)(void *arg);
    void *arg;
};

static bool is_idle_and_done(struct fs_wait *base)
{
    const struct user_wait *wait = (struct user_wait *)base;
    if (fs_dispatcher.running || wait->done == NULL)
        return !fs_dispatcher.running;

    fs_in_handler = true; /* A call that took the context now would deadlock. */
    fs_in_condition = true;
    bool done = wait->done(wait->arg);
    fs_in_condition = false;
    fs_in_handler = false;
    return done;
}

static void describe(const struct fs_wait *base, char *text, size_t capacity)
{
    unsigned handler;
    int source;
    if (fs_dispatcher.running)
        snprintf(text, capacity, "a handler on another thread to return");
    else if (fs_dispatch_find_stalled(&handler, &source))
        snprintf(
            text, capacity,
            "its condition, while a message from rank %d needs handler %u, which is not registered",
            source, handler);
    else
        snprintf(text, capacity, "its condition");
    (void)base;
}

farside_status_t fs_dispatch_await_idle(void)
{
    struct user_wait wait = {
        {fs_home(), is_idle_and_done, describe, .awaited = farside_team_rank(farside_team_world())},
        NULL,
        NULL};
    return fs_wait(&wait.wait);
}

farside_status_t farside_am_wait(bool (*done)(void *arg), void *arg, uint64_t timeout_ns)
{
    farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK)
        return status;
    if (done == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the condition is null", __func__);

    struct user_wait wait = {{fs_home(), is_idle_and_done, describe,
                              .roster = farside_team_world()->roster, .awaited = -1,
                              .unannounced = true, .patience_ns = fs_max(timeout_ns, 1)},
                             done,
                             arg};
    fs_lock(&fs_home()->lock);
    status = fs_wait(&wait.wait);
    fs_unlock(&fs_home()->lock);
    return status;
}

farside_status_t farside_am_register(unsigned handler, farside_handler_t *function, void *arg,
                                     unsigned flags)
{
    farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK)
        return status;
    if (handler >= FARSIDE_HANDLERS)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "%s: handler %u is not below %d", __func__, handler,
                       FARSIDE_HANDLERS);
    if (flags & ~(unsigned)FARSIDE_HANDLER_ANY_THREAD)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the flags %#x have unknown bits", __func__, flags);
    status = fs_thread_start();
    if (status != FARSIDE_OK)
        return status;

    fs_lock(&fs_home()->lock);
    status = fs_dispatch_await_idle();
    if (status == FARSIDE_OK)
        slots[handler] = (struct slot){function, arg, flags != 0};
    fs_dispatch_rouse();
    fs_unlock(&fs_home()->lock);
    return status;
}
