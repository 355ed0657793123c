#include "link/thread.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "boot/placement.h"
#include "boot/topology.h"
#include "link/checker.h"
#include "link/liveness.h"
#include "node/bell.h"

#define TICK_NS 1000000       /* The longest that a batch stays open, or that a poller is missed. */
#define LINGER_NS 20000000    /* How long the ticks go on after the last batch. */
#define RETRY_NS 50000        /* When a context was locked. It doubles while that goes on. */
#define SLEEP_NS 200000000    /* Otherwise. */
#define ATTENDED_GAP_NS 20000 /* An application that polls this often answers sooner by itself. */
#define ATTENDED_POLLS 4      /* Fewer say nothing of how often it polls. */

/*
 * After it has served something, the thread polls for about as long as waking it would take. So a
 * run of requests costs one wake-up, and a lone one costs the application at most twice as much.
 */
#define STAY_NS 5000
#define STAY_ON_NETWORK_NS 20000

/*
 * Where ranks share CPUs, a sleep lasts at least this long for each other rank on one. The threads'
 * timers would otherwise take the CPUs from the ranks whose locks and batches they wait for.
 */
#define SLEEP_PER_RIVAL_NS 100000

/* A port that can't wake the thread is polled more seldom, the longer its last traffic is past. */
#define NAP_DIVISOR 10
#define SHORTEST_NAP_NS 50000
#define LONGEST_NAP_NS 10000000
#define TIMER_SLACK_NS 5000

/*
 * Some providers have a descriptor that no packet signals. It has missed a packet if the thread
 * finds that only when its time runs out. Any descriptor does so now and then by chance, so it is
 * given up only after this many misses in a row.
 */
#define MOST_MISSES 2

/* What the thread remembers of a context. */
struct history {
    unsigned polls;
    uint64_t polls_at, batches, batches_at, worked_at;
    uint64_t traffic, traffic_at;
    nfds_t first_fd, fds; /* The network's descriptors that it has just slept on. */
    bool has_slept_through, has_been_woken;
    unsigned misses;
    uint64_t retry_ns;
};

/* One pass over the contexts decides how to sleep. */
struct pass {
    uint64_t now, timeout_ns;
    struct pollfd fds[1 + FS_MAX_PORTS * (FS_DRIVERS - 1)];
    nfds_t count;
};

static struct {
    pthread_mutex_t mutex; /* For starting. */
    pthread_t id;
    atomic_bool running, stopping;
    struct history histories[FS_MAX_PORTS];
} thread = {.mutex = PTHREAD_MUTEX_INITIALIZER};

FS_THREAD_LOCAL bool fs_on_progress_thread;

static bool is_attended(struct fs_context *context, struct history *history, uint64_t now)
{
    unsigned polls = atomic_load_explicit(&context->polls, memory_order_relaxed);
    uint64_t fresh = polls - history->polls;
    uint64_t elapsed = now - history->polls_at;
    history->polls = polls;
    history->polls_at = now;
    return !atomic_exchange_explicit(&context->deserted, false, memory_order_relaxed) &&
           fresh >= ATTENDED_POLLS && fresh * ATTENDED_GAP_NS >= elapsed;
}

static void sleep_at_most(struct pass *pass, uint64_t ns)
{
    pass->timeout_ns = fs_min(pass->timeout_ns, ns);
}

static void note_traffic(const struct fs_context *context, struct history *history, uint64_t now)
{
    if (history->traffic != context->traffic) {
        history->traffic = context->traffic;
        history->traffic_at = now;
    }
}

/* The first poll after a sleep has found traffic. This notes whether the descriptors showed it. */
static void judge_descriptors(struct history *history)
{
    if (history->has_slept_through && history->misses < MOST_MISSES)
        history->misses++;
    else if (history->has_been_woken)
        history->misses = 0;
}

static void arm_ports(const struct fs_context *context, struct history *history, struct pass *pass)
{
    const uint64_t nap = fs_min(
        fs_max((pass->now - history->traffic_at) / NAP_DIVISOR, SHORTEST_NAP_NS), LONGEST_NAP_NS);
    history->first_fd = pass->count;
    if (history->misses == MOST_MISSES)
        sleep_at_most(pass, nap);
    for (enum fs_driver_id id = FS_DRIVER_SHM; id < FS_DRIVERS; id++) {
        struct fs_port *port = context->ports[id];
        if (port == NULL)
            continue;
        if (port->wake_fd < 0)
            sleep_at_most(pass, nap);
        else if (!port->domain->driver->arm(port))
            sleep_at_most(pass, 0);
        else if (id != FS_DRIVER_SHM) /* All of those share the first descriptor. */
            pass->fds[pass->count++] = (struct pollfd){port->wake_fd, POLLIN, 0};
    }
    history->fds = pass->count - history->first_fd;
}

static bool may_stay(const struct history *history, const struct pass *pass)
{
    return !fs_node.oversubscribed &&
           pass->now < history->worked_at + (fs_transport.networked ? STAY_ON_NETWORK_NS : STAY_NS);
}

static void serve(struct fs_context *context, struct history *history, struct pass *pass)
{
    if (is_attended(context, history, pass->now)) {
        history->retry_ns = 0;
        sleep_at_most(pass, TICK_NS);
        return;
    }
    if (!fs_try_lock(&context->lock)) {
        /* The holder may be in a long copy, from which each wake-up would take the core. */
        history->retry_ns = fs_min(fs_max(2 * history->retry_ns, RETRY_NS), TICK_NS);
        sleep_at_most(pass, history->retry_ns);
        return;
    }
    history->retry_ns = 0;

    note_traffic(context, history, pass->now);
    const bool worked = fs_context_poll(context);
    if (history->traffic != context->traffic)
        judge_descriptors(history);
    note_traffic(context, history, pass->now);
    if (worked)
        history->worked_at = fs_now_ns();
    if (worked || may_stay(history, pass))
        sleep_at_most(pass, 0);
    else
        arm_ports(context, history, pass);
    sleep_at_most(pass, fs_chores_nap(context, pass->now));
    history->polls = atomic_load_explicit(&context->polls, memory_order_relaxed);

    if (history->batches != context->batches) {
        history->batches = context->batches;
        history->batches_at = pass->now;
    }
    context->timer_off = pass->now - history->batches_at > LINGER_NS;
    if (!context->timer_off)
        sleep_at_most(pass, TICK_NS);
    fs_unlock(&context->lock);
}

static void sleep_and_note(struct pass *pass, unsigned contexts)
{
    const struct timespec timeout = fs_timespec(pass->timeout_ns);
    const int ready = pass->timeout_ns > 0 ? ppoll(pass->fds, pass->count, &timeout, NULL) : -1;
    if (ready > 0 && pass->fds[0].revents != 0)
        fs_bell_drain();

    for (unsigned i = 0; i < contexts; i++) {
        struct history *history = &thread.histories[i];
        history->has_slept_through = ready == 0 && history->fds > 0;
        history->has_been_woken = false;
        for (; history->fds > 0; history->fds--)
            history->has_been_woken |= pass->fds[history->first_fd + history->fds - 1].revents != 0;
    }
}

static void *run(void *unused)
{
    struct pass pass;
    const int crowd = fs_placement.host_count / (int)fs_topology_machine().cpus;
    const uint64_t shortest_sleep_ns = crowd > 1 ? (uint64_t)(crowd - 1) * SLEEP_PER_RIVAL_NS : 0;
    fs_on_progress_thread = true;
    FS_CHECKER_DO(hide);
    prctl(PR_SET_TIMERSLACK, (unsigned long)TIMER_SLACK_NS);
    while (!atomic_load_explicit(&thread.stopping, memory_order_acquire)) {
        if (fs_transport.networked)
            fs_liveness_check_if_due();

        pass.now = fs_now_ns();
        pass.timeout_ns = SLEEP_NS;
        pass.fds[0] = (struct pollfd){fs_bell_socket(), POLLIN, 0};
        pass.count = 1;

        unsigned count = atomic_load_explicit(&fs_contexts.count, memory_order_acquire);
        for (unsigned i = 0; i < count; i++)
            serve(fs_contexts.at[i], &thread.histories[i], &pass);
        if (pass.timeout_ns != 0)
            pass.timeout_ns = fs_max(pass.timeout_ns, shortest_sleep_ns);
        sleep_and_note(&pass, count);
    }
    FS_CHECKER_DO(unhide);
    return unused;
}

static farside_status_t spawn(void)
{
    /* The thread inherits the mask, so the application's signals never land on it. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&thread.id, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code != 0) {
        errno = code;
        return FS_FAIL_ERRNO("start the progress thread");
    }
    pthread_setname_np(thread.id, "farside");
    atomic_store_explicit(&thread.running, true, memory_order_release);
    return FARSIDE_OK;
}

farside_status_t fs_thread_start(void)
{
    if (!fs_settings.progress_thread || fs_thread_is_running())
        return FARSIDE_OK;

    pthread_mutex_lock(&thread.mutex);
    farside_status_t status = fs_thread_is_running() ? FARSIDE_OK : spawn();
    pthread_mutex_unlock(&thread.mutex);
    return status;
}

void fs_thread_stop(void)
{
    if (!fs_thread_is_running())
        return;
    atomic_store_explicit(&thread.stopping, true, memory_order_release);
    fs_thread_wake();
    pthread_join(thread.id, NULL);
    memset(thread.histories, 0, sizeof thread.histories);
    atomic_store_explicit(&thread.running, false, memory_order_relaxed);
    atomic_store_explicit(&thread.stopping, false, memory_order_relaxed);
}

bool fs_thread_is_running(void)
{
    return atomic_load_explicit(&thread.running, memory_order_relaxed);
}

void fs_thread_wake(void)
{
    /* A socket that has no room holds a knock already. */
    if (fs_thread_is_running())
        fs_bell_knock(fs_node_member(fs_node.own));
}
