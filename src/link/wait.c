#include "link/wait.h"

#include <sched.h>
#include <stdio.h>

#include "base/error.h"
#include "base/patience.h"
#include "base/trace.h"
#include "boot/boot.h"
#include "link/failure.h"
#include "link/liveness.h"
#include "link/notice.h"
#include "link/thread.h"
#include "node/bell.h"
#include "node/share.h"

#define POLLS_PER_LOOK 16 /* At the clock, and at everything else. */
#define SPIN_NS 20000
#define YIELD_NS 500000

/* Sleeps are short where nothing rings the bell for some of the work. */
#define SLEEP_NS 100000000
#define SHORTEST_NAP_NS 50000
#define LONGEST_NAP_NS 2000000

#define SETTLING_NS 2000000000

#define PAUSES_PER_IDLE 8
#define PAUSES_PER_TICK 16
#define DESCRIPTION_BYTES 256

FS_THREAD_LOCAL const char *fs_call;
FS_THREAD_LOCAL bool fs_in_handler;
FS_THREAD_LOCAL bool fs_in_condition;
FS_THREAD_LOCAL bool fs_in_operation;

atomic_bool fs_calls_are_inspected;

struct fs_callbacks fs_idlers;

const struct fs_checker *fs_checker;
FS_THREAD_LOCAL bool fs_in_checker;

static FS_THREAD_LOCAL bool in_idle;

/* The state of one fs_wait(). */
struct waiting {
    struct fs_wait *wait;
    uint64_t start, now, last_work, last_check;
    bool warned;
};

static void call_idle(void)
{
    if (in_idle)
        return;
    const char *call = fs_call;
    in_idle = true;
    for (unsigned i = 0; i < fs_callbacks_count(&fs_idlers); i++)
        ((void (*)(void *))fs_idlers.at[i].function)(fs_idlers.at[i].arg);
    in_idle = false;
    fs_call = call;
}

static FS_COLD farside_status_t speak_up(struct waiting *waiting, bool give_up)
{
    char text[DESCRIPTION_BYTES];
    double seconds = (double)(waiting->now - waiting->start) / 1e9;
    waiting->wait->describe(waiting->wait, text, sizeof text);
    const char *note = fs_handlers_are_held() ? ", while this rank holds its handlers" : "";
    if (give_up)
        return FS_FAIL(FARSIDE_ERR_TIMEOUT, "%s gave up after %.1f s of waiting for %s%s", fs_call,
                       seconds, text, note);
    fs_log(FS_LOG_WARN, "%s has waited %.0f s for %s%s", fs_call, seconds, text, note);
    return FARSIDE_OK;
}

static farside_status_t check(struct waiting *waiting)
{
    const uint64_t waited = waiting->now - waiting->start;
    const struct fs_wait *wait = waiting->wait;
    const bool warned = waiting->warned;
    const enum fs_patience patience = fs_patience_after(waited, &waiting->warned);
    if (wait->endless) {
        waiting->warned |= patience == FS_GIVE_UP;
        return waiting->warned && !warned ? speak_up(waiting, false) : FARSIDE_OK;
    }

    farside_status_t status =
        wait->roster != NULL ? fs_roster_check(wait->roster) : fs_link_check(wait->awaited);
    if (status != FARSIDE_OK)
        return status;
    if (wait->patience_ns != 0 && waited >= wait->patience_ns) {
        bool muted = fs_error_mute(true);
        status = speak_up(waiting, true);
        fs_error_mute(muted);
        return status;
    }
    return patience == FS_KEEP_WAITING ? FARSIDE_OK : speak_up(waiting, patience == FS_GIVE_UP);
}

/*
 * How long to sleep. It wakes the progress thread if that has to listen to the network meanwhile.
 */
static uint64_t prepare_to_sleep(const struct waiting *waiting)
{
    bool threaded = fs_thread_is_running();
    if (threaded && (fs_transport.networked || waiting->wait->context != fs_home())) {
        atomic_store_explicit(&waiting->wait->context->deserted, true, memory_order_relaxed);
        atomic_store_explicit(&fs_home()->deserted, true, memory_order_relaxed);
        fs_thread_wake();
    }
    if (fs_callbacks_count(&fs_idlers) == 0 && !waiting->wait->unannounced &&
        (threaded || !fs_transport.networked))
        return SLEEP_NS;
    return fs_min(fs_max((waiting->now - waiting->last_work) / 8, SHORTEST_NAP_NS), LONGEST_NAP_NS);
}

/* Sleeps, unless a last look finds work. The context is locked, before and after. */
static bool doze(struct waiting *waiting)
{
    struct fs_wait *wait = waiting->wait;
    uint32_t ticket = fs_bell_prepare();
    if (wait->before_sleep != NULL)
        wait->before_sleep(wait);
    bool worked = fs_context_poll(wait->context);
    if (wait->done(wait))
        return true;

    const uint64_t nap = fs_chores_nap(wait->context, waiting->now);
    fs_unlock(&wait->context->lock);
    if (fs_tracing())
        fs_trace_flush();
    worked |= fs_contexts_poll(wait->context);
    if (worked || fs_bell_sleep(ticket, fs_min(prepare_to_sleep(waiting), nap)))
        waiting->last_work = fs_now_ns();
    fs_lock(&wait->context->lock);
    return false;
}

/* Lets everything else run. The context is locked, before and after. */
static void give_way(struct waiting *waiting)
{
    struct fs_context *context = waiting->wait->context;
    bool quiet = waiting->now - waiting->last_work > (fs_node.oversubscribed ? 0 : SPIN_NS);
    int awaited = waiting->wait->awaited;
    bool checks = waiting->now - waiting->start > FS_LIVENESS_AFTER_NS &&
                  waiting->now - waiting->last_check > FS_LIVENESS_PERIOD_NS;
    if (FS_UNLIKELY(checks)) {
        waiting->last_check = waiting->now;
        if (waiting->wait->inquire != NULL)
            waiting->wait->inquire(waiting->wait);
    }

    fs_unlock(&context->lock);
    if (fs_share_help()) {
        waiting->last_work = waiting->now;
        quiet = false;
    }
    /* A thread on its own context leaves the others alone, for as long as it can. */
    if ((quiet || context != fs_home()) && fs_contexts_poll(context))
        waiting->last_work = waiting->now;
    /* Where cores are short, a turn's cost falls on others. But a timed wait may never get long. */
    if ((quiet && (!fs_node.oversubscribed || waiting->wait->patience_ns != 0)) ||
        waiting->now - waiting->start > YIELD_NS)
        call_idle();
    if (FS_UNLIKELY(checks))
        fs_liveness_check(awaited);
    else if (waiting->wait->patience_ns != 0) /* It may be one of many that are each too short. */
        fs_liveness_check_if_due();
    if (quiet)
        sched_yield();
    fs_lock(&context->lock);
}

static farside_status_t keep_waiting(struct waiting *waiting)
{
    struct fs_wait *wait = waiting->wait;
    struct fs_context *context = wait->context;
    unsigned polls = fs_node.oversubscribed ? 1 : POLLS_PER_LOOK;
    for (;;) {
        bool worked = false;
        for (unsigned i = 0; i < polls; i++) {
            fs_lock_share(&context->lock);
            worked |= fs_context_poll(context);
            if (wait->done(wait))
                return FARSIDE_OK;
        }

        waiting->now = fs_now_ns();
        if (waiting->start == 0)
            waiting->start = waiting->last_work = waiting->now - 1;
        if (worked)
            waiting->last_work = waiting->now;
        farside_status_t status = check(waiting);
        if (status != FARSIDE_OK)
            return status;

        if (waiting->now - waiting->last_work > YIELD_NS) {
            polls = 1;
            if (doze(waiting) || wait->done(wait))
                return FARSIDE_OK;
        }
        give_way(waiting);
    }
}

static FS_COLD farside_status_t wait_in_trace(struct waiting *waiting)
{
    const uint64_t start = fs_now_ns();
    char text[DESCRIPTION_BYTES];
    waiting->wait->describe(waiting->wait, text, sizeof text);
    farside_status_t status = keep_waiting(waiting);
    fs_trace_slice("wait", fs_call, start, (struct fs_trace_field[]){{"for", .text = text}, {0}});
    return status;
}

farside_status_t fs_wait(struct fs_wait *wait)
{
    FS_ASSERT_HELD(&wait->context->lock);
    if (wait->done(wait))
        return FARSIDE_OK;

    struct waiting waiting = {.wait = wait};
    FS_CHECKER_DO(hide);
    farside_status_t status = fs_tracing() ? wait_in_trace(&waiting) : keep_waiting(&waiting);
    FS_CHECKER_DO(unhide);
    if (FS_UNLIKELY(status != FARSIDE_OK)) {
        /* Other ranks may be waiting for this one, which is about to stop taking part. */
        fs_unlock(&wait->context->lock);
        fs_notices_spread();
        fs_lock(&wait->context->lock);
    }
    return status;
}

farside_status_t fs_check_unheld(void)
{
    if (FS_UNLIKELY(atomic_load_explicit(&fs_contexts.hold_is_final, memory_order_relaxed)))
        return FS_FAIL(FARSIDE_ERR_STATE,
                       "%s would wait for handlers, and this rank holds its own; call "
                       "farside_am_release first",
                       fs_call);
    return FARSIDE_OK;
}

static bool ports_are_settled(struct fs_wait *wait)
{
    bool are_settled = true;
    FS_LIST_EACH (node, &wait->context->all)
        are_settled &= fs_link_is_drained(FS_CONTAINER_OF(node, struct fs_link, in_all));
    for (enum fs_driver_id id = FS_DRIVER_SHM; id < FS_DRIVERS; id++) {
        struct fs_port *port = wait->context->ports[id];
        if (port != NULL && port->domain->driver->is_settled != NULL)
            are_settled &= port->domain->driver->is_settled(port);
    }
    return are_settled;
}

static void describe_settling(const struct fs_wait *wait, char *text, size_t capacity)
{
    (void)wait;
    snprintf(text, capacity, "the network library to finish its connections");
}

/* A connection to a context that has been freed may never settle, so failing is no error. */
void fs_wait_until_settled(const struct fs_roster *roster)
{
    struct fs_wait wait = {fs_home(),
                           ports_are_settled,
                           describe_settling,
                           .roster = roster,
                           .awaited = fs_job.rank,
                           .unannounced = true,
                           .patience_ns = SETTLING_NS};
    const bool muted = fs_error_mute(true);
    fs_lock(&fs_home()->lock);
    fs_context_poll(fs_home());
    fs_wait(&wait);
    fs_unlock(&fs_home()->lock);
    fs_error_mute(muted);
}

/* ---- Polls ---------------------------------------------------------------------------------- */

static FS_THREAD_LOCAL struct {
    uint32_t tick;   /* The coarse clock's last reading. */
    uint32_t pauses; /* Since that has changed. */
} pace;

bool fs_pace_is_slow(void)
{
    const uint32_t tick = (uint32_t)fs_coarse_ns();
    if (tick != pace.tick) {
        pace.tick = tick;
        pace.pauses = 0;
    }
    return pace.pauses < PAUSES_PER_TICK;
}

void fs_pause(struct fs_context *context)
{
    FS_ASSERT_UNLOCKED();
    const bool seldom = fs_pace_is_slow() || pace.pauses % PAUSES_PER_IDLE == 0;
    pace.pauses++;
    bool worked = false;
    if (fs_try_lock(&context->lock)) {
        worked = fs_context_poll(context);
        fs_unlock(&context->lock);
    }
    if (context != fs_home() && (seldom || !fs_thread_is_running()))
        worked |= fs_contexts_poll(context);
    if (seldom)
        call_idle();
    fs_liveness_check_if_due();
    if (!worked && fs_node.oversubscribed)
        sched_yield();
}

/* ---- Waits on a link ------------------------------------------------------------------------ */

struct link_wait {
    struct fs_wait wait;
    const struct fs_link *link;
    const struct fs_task *task;
};

static void describe_link(const struct fs_wait *wait, char *text, size_t capacity)
{
    snprintf(text, capacity, "rank %d of the job to take its messages", wait->awaited);
}

static farside_status_t wait_on_link(const struct fs_link *link, const struct fs_task *task,
                                     bool (*done)(struct fs_wait *wait),
                                     const struct fs_roster *roster)
{
    struct link_wait wait = {
        {link->context, done, describe_link, .roster = roster, .awaited = link->rank}, link, task};
    return fs_wait(&wait.wait);
}

static bool task_is_finished(struct fs_wait *wait)
{
    return fs_list_empty(&((struct link_wait *)wait)->task->node);
}

farside_status_t fs_wait_for_task(struct fs_link *link, enum fs_channel channel,
                                  struct fs_task *task, const struct fs_roster *roster)
{
    if (fs_link_submit(link, channel, task))
        return FARSIDE_OK;

    farside_status_t status = wait_on_link(link, task, task_is_finished, roster);
    /* A wait that gives up lets go of the context, so another thread may have finished the task. */
    if (fs_list_empty(&task->node))
        return FARSIDE_OK;
    fs_list_remove(&task->node);
    return status;
}

struct record_task {
    struct fs_task task;
    const struct fs_record *record;
};

static bool emit_record(struct fs_task *task, struct fs_link *link)
{
    const struct fs_record *record = ((struct record_task *)task)->record;
    void *body = fs_link_take(link, record->kind, record->id, record->bytes);
    if (body != NULL && record->bytes > 0)
        memcpy(body, record->body, record->bytes);
    return body != NULL;
}

farside_status_t fs_wait_to_send(struct fs_link *link, const struct fs_record *record,
                                 const struct fs_roster *roster)
{
    struct record_task task = {{.emit = emit_record}, record};
    return fs_wait_for_task(link, fs_channel_of(record->kind), &task.task, roster);
}

static bool link_is_drained(struct fs_wait *wait)
{
    return fs_link_is_drained(((struct link_wait *)wait)->link);
}

farside_status_t fs_wait_until_sent(struct fs_link *link, const struct fs_roster *roster)
{
    fs_link_ship(link);
    return fs_thread_is_running() ? FARSIDE_OK : wait_on_link(link, NULL, link_is_drained, roster);
}
