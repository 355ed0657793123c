/* Ports on threads of their own, and sleeping on the wake-up descriptor. */
#include <poll.h>
#include <pthread.h>

#include "rig.h"

#define SMALL sizeof(struct label)

TestSuite(threads, .init = open_driver, .fini = close_driver);

/* A thread that does for one port what the library's progress thread does. */
struct sleeper {
    struct side *side;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool asleep;
    struct fs_endpoint *endpoint;
    unsigned to_send, sent, to_receive;
};

static bool traffic_is_over(const struct sleeper *sleeper)
{
    return sleeper->side->packets == sleeper->to_receive && sleeper->sent == sleeper->to_send &&
           (sleeper->endpoint == NULL || sleeper->endpoint->unsent == 0);
}

static void *serve(void *arg)
{
    struct sleeper *sleeper = arg;
    uint64_t since = fs_now_ns();
    pthread_mutex_lock(&sleeper->lock);
    while (!traffic_is_over(sleeper)) {
        check_patience(since, "a thread's work");
        while (sleeper->sent < sleeper->to_send &&
               try_send(sleeper->endpoint, sleeper->sent, SMALL + sleeper->sent % 3000, 0, NULL))
            sleeper->sent++;
        if (progress_side(sleeper->side) || traffic_is_over(sleeper) ||
            !driver->arm(sleeper->side->port))
            continue;

        sleeper->asleep = true;
        pthread_cond_signal(&sleeper->changed);
        pthread_mutex_unlock(&sleeper->lock);
        sleep_on(sleeper->side);
        pthread_mutex_lock(&sleeper->lock);
        sleeper->asleep = false;
    }
    pthread_mutex_unlock(&sleeper->lock);
    return NULL;
}

static void start(struct sleeper *sleeper)
{
    sleeper->side->stopped = true;
    pthread_mutex_init(&sleeper->lock, NULL);
    pthread_cond_init(&sleeper->changed, NULL);
    cr_assert_eq(pthread_create(&sleeper->thread, NULL, serve, sleeper), 0);
}

static void lock_while_asleep(struct sleeper *sleeper)
{
    pthread_mutex_lock(&sleeper->lock);
    while (!sleeper->asleep)
        pthread_cond_wait(&sleeper->changed, &sleeper->lock);
}

Test(threads, an_idle_port_lets_a_thread_sleep)
{
    struct side *a = open_side(), *b = open_side();
    if (a->port->wake_fd < 0)
        cr_skip_test("%s has no wake-up descriptor", can->device);
    struct fs_endpoint *endpoint = connect_sides(a, b);
    send_packet(endpoint, 0, SMALL, 0, NULL);
    AWAIT(b->packets == 1 && endpoint->unsent == 0);

    struct pollfd wake[] = {{a->port->wake_fd, POLLIN, 0}, {b->port->wake_fd, POLLIN, 0}};
    AWAIT(driver->arm(a->port) && driver->arm(b->port) && poll(wake, 2, 50) == 0);
}

Test(threads, every_packet_wakes_a_sleeper)
{
    enum {
        ROUNDS = 300
    };
    struct side *a = open_side(), *b = open_side();
    struct sleeper sleeper = {.side = b, .to_receive = ROUNDS};
    struct fs_endpoint *endpoint = connect_sides(a, b);
    start(&sleeper);

    /* Each packet is the only one under way, and races with the sleeper's arming. */
    for (uint32_t i = 0; i < ROUNDS; i++) {
        send_packet(endpoint, i, i % 10 == 0 ? can->max_packet : SMALL, 0, NULL);
        bool seen = false;
        for (uint64_t since = fs_now_ns(); !seen; turn()) {
            check_patience(since, "the sleeper");
            pthread_mutex_lock(&sleeper.lock);
            seen = b->seen[i];
            pthread_mutex_unlock(&sleeper.lock);
        }
    }
    pthread_join(sleeper.thread, NULL);
}

Test(threads, work_left_by_another_thread_wakes_a_sleeper)
{
    struct side *a = open_side(), *b = open_side();
    struct sleeper sleeper = {.side = a, .to_receive = 1};
    start(&sleeper);

    /* Only the sleeper can finish the connection, and push out what the socket didn't take. */
    lock_while_asleep(&sleeper);
    struct tally tally = TALLY;
    unsigned sent = 0;
    sleeper.endpoint = connect_sides(a, b);
    while (sent < 100 && try_send(sleeper.endpoint, sent, can->max_packet, can->max_tail, &tally))
        sent++;
    pthread_mutex_unlock(&sleeper.lock);
    AWAIT(b->packets == sent);

    struct fs_endpoint *back = connect_sides(b, a);
    send_packet(back, 0, SMALL, 0, NULL);
    AWAIT(pthread_tryjoin_np(sleeper.thread, NULL) == 0);
    cr_expect_eq(tally.done, can->max_tail > 0 ? sent : 0);
}

Test(threads, ports_run_at_the_same_time)
{
    enum {
        PORTS = 4,
        FLOOD = 1000
    };
    struct sleeper ring[PORTS];
    for (size_t i = 0; i < PORTS; i++)
        ring[i] = (struct sleeper){.side = open_side(), .to_send = FLOOD, .to_receive = FLOOD};
    for (size_t i = 0; i < PORTS; i++)
        ring[i].endpoint = connect_sides(ring[i].side, ring[(i + 1) % PORTS].side);
    for (size_t i = 0; i < PORTS; i++)
        start(&ring[i]);

    /* So may the domain's calls. */
    static char memory[10000];
    for (size_t i = 0; i < 100 && can->max_rma > 0; i++) {
        struct fs_registration *registration;
        ASSERT_OK(driver->register_memory(domain, memory + i, sizeof(memory) - i, &registration));
        driver->deregister_memory(domain, registration);
    }

    /* A port whose thread is done may still owe its peers an acknowledgement. */
    bool running[PORTS] = {true, true, true, true};
    for (size_t left = PORTS; left > 0; sched_yield()) {
        for (size_t i = 0; i < PORTS; i++) {
            if (running[i] && pthread_tryjoin_np(ring[i].thread, NULL) == 0) {
                running[i] = false;
                ring[i].side->stopped = false;
                left--;
            }
        }
        turn();
    }
}
