#include "am/dispatch.h"

#include <stdio.h>

#include "am/turn.h"
#include "base/shield.h"
#include "link/thread.h"
#include "node/bell.h"
#include "team/team.h"

/* A poll goes back to its caller after about this long in the handlers. */
#define TURN_NS 200000
#define MESSAGES_PER_LOOK 64

static struct fs_slot slots[FARSIDE_HANDLERS];

struct fs_page fs_pages[FS_PAGES];
struct fs_dispatcher fs_dispatcher = {.ready = {&fs_dispatcher.ready, &fs_dispatcher.ready}};

void fs_dispatch_clear(void)
{
    memset(slots, 0, sizeof slots);
    memset(fs_pages, 0, sizeof fs_pages);
    fs_dispatcher = (struct fs_dispatcher){.ready = {&fs_dispatcher.ready, &fs_dispatcher.ready}};
}

static inline const struct fs_slot *slot_of(unsigned handler)
{
    return handler < FARSIDE_HANDLERS ? &slots[handler]
                                      : &fs_pages[handler / FS_PAGE_HANDLERS].slot;
}

static inline bool may_run(bool is_wary, unsigned handler)
{
    return slot_of(handler)->function != NULL && (!is_wary || slot_of(handler)->any_thread);
}

/* A sync and a void message only take their turn. */
static inline bool needs_handler(const struct fs_parcel *parcel)
{
    return fs_parcel_next(parcel).kind != FS_KIND_SYNC && parcel->state != FS_PARCEL_VOID;
}

static inline unsigned next_handler(const struct fs_parcel *parcel)
{
    return fs_message_handler(fs_parcel_next(parcel).id);
}

static FS_NOINLINE void look_at_clock(struct fs_turn *turn)
{
    uint64_t now = fs_now_ns();
    if (turn->end == 0)
        turn->end = now + TURN_NS;
    turn->over = now >= turn->end;
    turn->look_gap = (unsigned)fs_min(4 * (size_t)turn->look_gap, MESSAGES_PER_LOOK);
    turn->next_look = turn->ran + turn->look_gap;
}

/* The message has been taken and counted, so nothing is left undone if its handler throws. */
static inline void call_handler(struct fs_turn *turn)
{
    const struct fs_slot *slot = slot_of(turn->message.handler);
    fs_turn_count(turn, turn->message.handler);
    do
        slot->function(slot->arg, &turn->message);
    while (fs_turn_take_twin(&turn->message));
    if (turn->ran >= turn->next_look)
        look_at_clock(turn);
}

/* Makes a parcel's next record the turn's message. */
static inline void take_short(struct fs_turn *turn, struct fs_record record)
{
    fs_message_decode(&turn->message, record);
    turn->room = fs_record_room(record.bytes);
    turn->parcel->taken += turn->room;
}

/* Runs a row's next message, and those behind it until fs_dispatch() must decide again. */
static void run_short(void *arg)
{
    struct fs_turn *turn = arg;
    struct fs_parcel *parcel = turn->parcel;
    turn->message =
        (farside_message_t){.size = sizeof turn->message, .source = parcel->exchange->link->rank};
    struct fs_record record = fs_parcel_next(parcel);
    const enum fs_kind kind = record.kind;
    do {
        take_short(turn, record);
        call_handler(turn);
        if (parcel->taken == parcel->used || turn->over || fs_pile.overflowed)
            break;
        record = fs_parcel_next(parcel);
    } while (record.kind == kind && may_run(turn->is_wary, fs_message_handler(record.id)));
}

static void run_long(void *arg)
{
    struct fs_turn *turn = arg;
    struct fs_parcel *parcel = turn->parcel;
    const struct fs_record record = fs_parcel_next(parcel);
    turn->message = (farside_message_t){sizeof turn->message,
                                        parcel->exchange->link->rank,
                                        fs_message_handler(record.id),
                                        record.body,
                                        fs_message_header_bytes(record.id),
                                        parcel->payload,
                                        parcel->head.bytes,
                                        parcel->win};
    parcel->taken = parcel->used;
    call_handler(turn);
}

static void run_without_handler(struct fs_parcel *parcel, struct fs_turn *turn)
{
    if (parcel->state == FS_PARCEL_VOID)
        fs_turn_count(turn, next_handler(parcel));
    else
        fs_link_post(parcel->exchange->link, FS_KIND_SYNCED, 0, 0);
    parcel->taken += fs_record_room(fs_parcel_next(parcel).bytes);
}

static FS_COLD void note_exception(int source)
{
    fs_log(FS_LOG_ERROR, "dropped an exception from the handler of a message from rank %d", source);
    fs_dispatcher.thrown++;
}

static inline FS_ALWAYS_INLINE void run_unlocked(struct fs_exchange *exchange, struct fs_turn *turn,
                                                 enum fs_channel channel, void (*body)(void *arg))
{
    struct fs_lock *lock = &fs_home()->lock;
    const char *call = fs_call;
    fs_pile.running = fs_flow_of(exchange, channel);
    fs_pile.overflowed = false;
    fs_in_handler = true;
    FS_TELL_CHECKER(handler, exchange->link->rank, true);
    fs_unlock(lock);
    if (FS_UNLIKELY(!fs_shield(body, turn)))
        note_exception(exchange->link->rank);
    fs_lock(lock);
    FS_TELL_CHECKER(handler, exchange->link->rank, false);
    fs_in_handler = false;
    fs_call = call;
}

/* The parcel leaves its list while the context is unlocked, so what arrives goes into another. */
static void run(struct fs_parcel *parcel, struct fs_turn *turn)
{
    struct fs_exchange *exchange = parcel->exchange;
    struct fs_list *list = parcel->node.prev; /* It is the first. */
    const enum fs_channel channel = fs_parcel_channel(parcel);
    const size_t start = parcel->taken;
    const bool is_short = parcel->state == FS_PARCEL_SHORT;
    fs_list_remove(&parcel->node);
    turn->parcel = parcel;
    if (FS_LIKELY(needs_handler(parcel)))
        run_unlocked(exchange, turn, channel, is_short ? run_short : run_long);
    else
        run_without_handler(parcel, turn);

    const size_t credits = is_short ? parcel->taken - start : parcel->room;
    if (parcel->taken < parcel->used)
        fs_list_append(list->next, &parcel->node);
    else
        fs_parcel_free(parcel);
    fs_link_consume(exchange->link, channel, credits);
}

enum verdict {
    MAY_GO,
    STALLED, /* It has no handler that this thread may run, or its data has yet to land. */
    HELD
};

/* Whether a parcel's next message may run, or have its payload fetched, which any thread may do. */
static inline enum verdict judge(const struct fs_parcel *parcel, const struct fs_turn *turn)
{
    if (FS_UNLIKELY(!needs_handler(parcel)))
        return MAY_GO;
    const unsigned handler = next_handler(parcel);
    if (FS_UNLIKELY(!may_run(turn->is_wary, handler)) &&
        (parcel->state != FS_PARCEL_OFFERED || slot_of(handler)->function == NULL))
        return STALLED;
    if (FS_UNLIKELY(parcel->state == FS_PARCEL_LANDED) && !fs_parcel_has_data(parcel))
        return STALLED;
    return fs_pile_admits(parcel->exchange, fs_parcel_channel(parcel)) ? MAY_GO : HELD;
}

/* Gives an exchange that has parcels a turn, and returns whether it could use it. */
static bool advance(struct fs_exchange *exchange, struct fs_turn *turn)
{
    if (exchange->fetching != NULL)
        return false;

    const struct fs_list *oldest =
        FS_LIKELY(fs_list_empty(&exchange->aside)) ? &exchange->parcels : &exchange->aside;
    struct fs_parcel *parcel = FS_CONTAINER_OF(oldest->next, struct fs_parcel, node);
    for (enum verdict verdict; (verdict = judge(parcel, turn)) != MAY_GO;) {
        if (verdict == STALLED || fs_parcel_channel(parcel) == FS_CHANNEL_HANDLER)
            return false;
        parcel = fs_parcels_overtake(exchange);
        if (parcel == NULL)
            return false;
    }

    if (parcel->state == FS_PARCEL_LANDED)
        fs_parcel_locate(parcel);
    if (parcel->state == FS_PARCEL_OFFERED)
        fs_parcel_fetch(parcel);
    else
        run(parcel, turn);
    return true;
}

/* The exchanges take turns, until a whole round of them has done nothing. */
static bool run_ready(struct fs_turn *turn)
{
    struct fs_list *ready = &fs_dispatcher.ready;
    const struct fs_list *first_passed = ready; /* The list's head stands for none. */
    bool worked = false;
    while (ready->next != first_passed && !turn->over) {
        struct fs_list *node = ready->next;
        struct fs_exchange *exchange = FS_CONTAINER_OF(node, struct fs_exchange, in_ready);
        if (advance(exchange, turn)) {
            worked = true;
            first_passed = ready;
        } else if (first_passed == ready) {
            first_passed = node;
        }
        fs_list_remove(node);
        if (!fs_list_empty(&exchange->parcels) || !fs_list_empty(&exchange->aside))
            fs_list_append(ready, node);
    }
    return worked;
}

static inline bool is_shut(void)
{
    return fs_dispatcher.running || fs_dispatcher.paused || fs_handlers_are_held();
}

static inline bool is_wary(void)
{
    return fs_on_progress_thread || fs_in_operation;
}

static FS_NOINLINE bool take_turn(void)
{
    fs_lone_end();
    if (FS_UNLIKELY(is_shut()))
        return false;
    fs_pile_review();

    /* Its message is left as it is: zeroing all of it would take a slow string instruction. */
    struct fs_turn turn;
    turn.ran = turn.end = turn.room = 0;
    turn.next_look = 2;
    turn.look_gap = 1;
    turn.over = false;
    turn.is_wary = is_wary();

    fs_dispatcher.running = true;
    const bool worked = run_ready(&turn);
    fs_dispatcher.running = false;
    fs_dispatcher.ran += turn.ran;

    fs_home()->handlers_due = !fs_list_empty(&fs_dispatcher.ready);
    if (worked && fs_home()->handlers_due && !fs_on_progress_thread)
        fs_thread_time_batch(fs_home()); /* The progress thread may run the rest. */
    return worked;
}

/* If something has gone back on this channel since the last lone message, more is about to. */
static inline void expect_answer(struct fs_exchange *exchange, enum fs_channel channel)
{
    struct fs_flow *flow = fs_flow_of(exchange, channel);
    if (flow->sent != flow->sent_at_lone) {
        flow->sent_at_lone = flow->sent;
        fs_link_claim_line(exchange->link);
    }
}

static void run_lone(void *arg)
{
    struct fs_turn *turn = arg;
    const struct fs_slot *slot = slot_of(turn->message.handler);
    slot->function(slot->arg, &turn->message);
}

bool fs_dispatch(void)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    struct fs_lone_message *lone = &fs_lone_message;
    struct fs_exchange *exchange = lone->exchange;
    const enum fs_channel channel = fs_channel_of(lone->record.kind);
    if (exchange == NULL || is_shut() || !may_run(is_wary(), fs_message_handler(lone->record.id)) ||
        !fs_pile_is_no_concern(exchange, channel))
        return take_turn();

    lone->exchange = NULL;
    lone->turn.message.source = exchange->link->rank;
    fs_message_decode(&lone->turn.message, lone->record);
    fs_turn_count(&lone->turn, lone->turn.message.handler);
    fs_home()->handlers_due = false;
    fs_dispatcher.running = true;
    expect_answer(exchange, FS_CHANNEL_HANDLER);
    run_unlocked(exchange, &lone->turn, channel, run_lone);
    expect_answer(exchange, FS_CHANNEL_USER);
    fs_dispatcher.running = false;
    fs_dispatcher.ran++;
    fs_link_consume(exchange->link, channel, fs_record_room(lone->record.bytes));
    if (FS_UNLIKELY(!fs_list_empty(&fs_dispatcher.ready)))
        take_turn();
    return true;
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
        const struct fs_list *lists[] = {&exchange->aside, &exchange->parcels};
        for (size_t i = 0; i < FS_COUNT_OF(lists); i++) {
            if (fs_list_empty(lists[i]))
                continue;
            const struct fs_parcel *first = FS_CONTAINER_OF(lists[i]->next, struct fs_parcel, node);
            if (needs_handler(first) && next_handler(first) < FARSIDE_HANDLERS &&
                slots[next_handler(first)].function == NULL) {
                *handler = next_handler(first);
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
    bool is_done, has_thrown;
};

static void test_condition(void *arg)
{
    struct user_wait *wait = arg;
    wait->is_done = wait->done(wait->arg);
}

static bool is_idle_and_done(struct fs_wait *base)
{
    struct user_wait *wait = (struct user_wait *)base;
    if (fs_dispatcher.running || wait->done == NULL)
        return !fs_dispatcher.running;

    fs_in_handler = true; /* A call that took the context now would deadlock. */
    fs_in_condition = true;
    if (FS_UNLIKELY(!fs_shield(test_condition, wait)))
        wait->is_done = wait->has_thrown = true;
    fs_in_condition = false;
    fs_in_handler = false;
    return wait->is_done;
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
        .done = NULL};
    return fs_wait(&wait.wait);
}

farside_status_t farside_am_wait(bool (*done)(void *arg), void *arg, uint64_t timeout_ns)
{
    farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK)
        return status;
    if (done == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the condition is null", __func__);
    if (fs_check_unheld() != FARSIDE_OK)
        return FARSIDE_ERR_STATE;

    struct user_wait wait = {{fs_home(), is_idle_and_done, describe,
                              .roster = farside_team_world()->roster, .awaited = -1,
                              .unannounced = true, .patience_ns = fs_max(timeout_ns, 1)},
                             done,
                             .arg = arg};
    fs_lock(&fs_home()->lock);
    status = fs_wait(&wait.wait);
    fs_unlock(&fs_home()->lock);
    FS_CHECKER_DO(catch_up);
    return wait.has_thrown
               ? FS_FAIL(FARSIDE_ERR_STATE, "%s: dropped an exception from the condition", __func__)
               : status;
}

static void fill_slot(unsigned handler, struct fs_slot slot)
{
    const struct fs_slot *old = &slots[handler];
    const bool takes_over =
        old->function != NULL && slot.function != NULL && old->function != slot.function;
    if (takes_over && !old->has_warned)
        fs_log(
            FS_LOG_WARN,
            "handler %u had another function, whose messages the new one will now run; a library "
            "should use farside_service_open, and a program should first register null",
            handler);
    slot.has_warned = old->has_warned || takes_over;
    slots[handler] = slot;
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
        fill_slot(handler, (struct fs_slot){function, arg, .any_thread = flags != 0});
    fs_dispatch_rouse();
    fs_unlock(&fs_home()->lock);
    return status;
}
