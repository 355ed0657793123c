/* Packets: sizes, back-pressure and connecting. The rig checks the contents of each. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

#define SMALL sizeof(struct label)

TestSuite(packets, .init = open_driver, .fini = close_driver);

Test(loading, leaves_signal_handlers_alone, .fini = close_driver)
{
    struct sigaction before[NSIG] = {0};
    for (int number = 1; number < SIGSYS; number++)
        cr_assert_eq(sigaction(number, NULL, &before[number]), 0);

    open_driver();
    open_side();
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction after;
        cr_assert_eq(sigaction(number, NULL, &after), 0);
        cr_expect_eq(after.sa_handler, before[number].sa_handler, "%s", strsignal(number));
    }
}

Test(packets, capabilities_are_as_expected)
{
    const char *device = getenv("DRIVER_DEVICE");
    cr_assert_not_null(device, "DRIVER_DEVICE must be set");
    cr_expect_not_null(strstr(can->device, device), "the device is %s", can->device);
    cr_expect_eq(can->max_rma > 0, expects("rma"));
    cr_expect_eq(can->atomics != 0, expects("atomics"));
    cr_expect_eq(can->offload, expects("offload"));
    cr_expect_eq(open_side()->port->wake_fd >= 0, expects("wake"));

    cr_expect_geq(can->max_packet, FS_PACKET_MIN);
    cr_expect_gt(can->send.bytes_per_us, 0);
    cr_expect_eq(driver->put != NULL, can->max_rma > 0);
    cr_expect_eq(driver->atomic != NULL, can->atomics != 0);
}

Test(packets, a_foreign_address_is_refused)
{
    struct fs_port *a = open_side()->port, *b = open_side()->port;
    cr_expect_null(driver->unreachable(a, b->address, b->address_bytes));
    cr_expect_null(driver->unreachable(b, a->address, a->address_bytes));

    static const char foreign[64];
    const size_t lengths[] = {0, 3, sizeof(foreign)};
    for (size_t i = 0; i < FS_COUNT_OF(lengths); i++) {
        struct fs_endpoint *endpoint;
        cr_expect_not_null(driver->unreachable(a, foreign, lengths[i]));
        cr_expect_eq(driver->connect(a, foreign, lengths[i], a, &endpoint),
                     FARSIDE_ERR_UNREACHABLE);
    }
}

/* Every size up to 300, then those around each power of two, where protocols change. */
static size_t next_size(size_t size, size_t limit)
{
    size_t power = (size_t)1 << fs_log2_ceil(size), next = size + 1;
    if (size > 300 && size > power / 2 + 1 && size < power - 64)
        next = power - 64;
    else if (size > 300 && size >= power - 64 && size < power - 8)
        next = size + 7;
    return size < limit ? fs_min(next, limit) : next;
}

Test(packets, every_size_arrives_whole)
{
    struct side *a = open_side(), *b = open_side();
    struct fs_endpoint *endpoint = connect_sides(a, b);
    uint32_t sent = 0;
    for (size_t head = SMALL; head <= can->max_packet; head = next_size(head, can->max_packet))
        send_packet(endpoint, sent++, head, 0, NULL);
    AWAIT(b->packets == sent && endpoint->unsent == 0);
}

Test(packets, every_tail_arrives_behind_its_head)
{
    if (can->max_tail == 0)
        cr_skip_test("%s takes no tails", can->device);
    struct side *a = open_side(), *b = open_side();
    struct fs_endpoint *endpoint = connect_sides(a, b);
    struct tally tally = TALLY;
    uint32_t sent = 0;
    for (size_t tail = 1; tail <= can->max_tail; tail = next_size(tail, can->max_tail)) {
        send_packet(endpoint, sent++, SMALL + tail % 50, tail, &tally);
        if (tail < 4 || tail + 2 > can->max_tail)
            send_packet(endpoint, sent++, can->max_packet, tail, &tally);
    }
    AWAIT(b->packets == sent && endpoint->unsent == 0);
    cr_expect(tally.done == sent && tally.failed == 0);
}

Test(packets, floods_cross_after_a_simultaneous_connect)
{
    enum {
        FLOOD = 3000
    };
    struct side *a = open_side(), *b = open_side();
    struct fs_endpoint *there = connect_sides(a, b), *back = connect_sides(b, a);
    for (uint32_t i = 0; i < FLOOD; i++) {
        size_t bytes = i % 64 == 0 ? can->max_packet : SMALL + i % 500;
        send_packet(there, i, bytes, 0, NULL);
        send_packet(back, i, bytes, 0, NULL);
    }
    AWAIT(a->packets == FLOOD && b->packets == FLOOD && there->unsent + back->unsent == 0);
    cr_expect_eq(a->failures + b->failures, 0);
}

Test(packets, stopped_peers_starve_no_other_and_lose_nothing)
{
    enum {
        STOPPED = 5, /* Enough to use up what a port shares. */
        FLOOD = 200
    };
    struct side *a = open_side(), *live = open_side(), *stopped[STOPPED];
    struct tally tally = TALLY;
    unsigned sent[STOPPED];
    for (size_t i = 0; i < STOPPED; i++) {
        stopped[i] = open_side();
        struct fs_endpoint *endpoint = connect_sides(a, stopped[i]);
        /* Some stop before they have accepted the connection, and some after. */
        if (i % 2 == 0) {
            send_packet(endpoint, MAX_NUMBER - 1, SMALL, 0, NULL);
            AWAIT(stopped[i]->packets == 1);
            stopped[i]->packets = 0;
        }
        stopped[i]->stopped = true;
        sent[i] = fill_up(endpoint, &tally);
        cr_expect_gt(endpoint->unsent, 0);
    }

    struct fs_endpoint *endpoint = connect_sides(a, live);
    for (uint32_t i = 0; i < FLOOD; i++)
        send_packet(endpoint, i, 1000, 0, NULL);
    AWAIT(live->packets == FLOOD);

    for (size_t i = 0; i < STOPPED; i++)
        stopped[i]->stopped = false;
    for (size_t i = 0; i < STOPPED; i++)
        AWAIT(stopped[i]->packets == sent[i]);
    cr_expect_eq(a->failures + tally.failed, 0);
}

Test(packets, a_lent_buffer_outlasts_other_traffic)
{
    struct side *a = open_side(), *b = open_side(), *c = open_side();
    struct fs_endpoint *patient = connect_sides(a, b), *busy = connect_sides(a, c);
    size_t capacity;
    struct label *label = driver->lend(patient, SMALL, &capacity);
    cr_assert_not_null(label);
    *label = (struct label){.number = 7, .bytes = SMALL};

    for (uint32_t i = 0; i < 300; i++)
        send_packet(busy, i, 100, 0, NULL);
    ASSERT_OK(driver->send(patient, SMALL, NULL, 0, NULL));
    AWAIT(b->seen[7] && c->packets == 300);
}

#define RALLY 200

struct player {
    struct side *opponent;
    struct fs_endpoint *endpoint;
};

static void return_packet(struct side *side, struct label label)
{
    struct player *player = side->arg;
    if (player->endpoint == NULL)
        player->endpoint = connect_sides(side, player->opponent);
    if (label.number < RALLY)
        cr_assert(try_send(player->endpoint, label.number + 1, SMALL + label.number, 0, NULL));
}

static void play_rally(struct side *a, struct side *b)
{
    struct player server = {b, connect_sides(a, b)}, receiver = {a, NULL};
    b->arg = &receiver;
    a->arg = &server;
    a->on_packet = b->on_packet = return_packet;
    send_packet(server.endpoint, 0, SMALL, 0, NULL);
    AWAIT(b->seen[RALLY]);
}

Test(packets, a_callback_may_connect_and_send)
{
    struct side *a = open_side();
    play_rally(a, open_side());
}

Test(packets, a_port_reaches_itself)
{
    struct side *a = open_side();
    play_rally(a, a);
}
