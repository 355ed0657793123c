/* Peers that die, and closing with work in flight. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

#define SMALL sizeof(struct label)

/* What a peer process tells the test, through shared memory. */
struct card {
    atomic_bool ready;
    atomic_uint packets;
    char address[2048], key[512];
    size_t address_bytes, key_bytes;
};

static struct card *card;
static pid_t peer;
static uint64_t word; /* The peer exposes its copy, which has the same address. */

static void be_peer(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    open_driver();
    const struct side *side = open_side();
    card->address_bytes = fs_min(side->port->address_bytes, sizeof(card->address));
    memcpy(card->address, side->port->address, card->address_bytes);

    struct fs_registration *registration;
    if (can->max_rma > 0 &&
        driver->register_memory(domain, &word, sizeof(word), &registration) == FARSIDE_OK) {
        card->key_bytes = fs_min(registration->key_bytes, sizeof(card->key));
        memcpy(card->key, registration->key, card->key_bytes);
    }
    for (card->ready = true;; turn())
        card->packets = side->packets;
}

static void start_peer(void)
{
    card = mmap(NULL, sizeof(*card), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(card, MAP_FAILED);
    peer = fork();
    cr_assert_geq(peer, 0);
    if (peer == 0)
        be_peer();
    open_driver();
    AWAIT(card->ready);
}

static void signal_peer(int number)
{
    cr_assert_eq(kill(peer, number), 0);
    cr_assert_eq(waitpid(peer, NULL, WUNTRACED), peer);
}

static struct fs_endpoint *greet_peer(const struct side *side)
{
    struct fs_endpoint *endpoint;
    ASSERT_OK(driver->connect(side->port, card->address, card->address_bytes, card, &endpoint));
    send_packet(endpoint, MAX_NUMBER - 1, SMALL, 0, NULL);
    AWAIT(card->packets == 1 && endpoint->unsent == 0);
    return endpoint;
}

static void need_death_notices(void)
{
    if (!expects("death")) {
        signal_peer(SIGKILL);
        cr_skip_test("%s does not see a peer die", can->device);
    }
}

/* Some libraries notice only when there is something to send. */
static void await_failure(const struct side *side, struct fs_endpoint *endpoint)
{
    size_t capacity;
    for (uint64_t since = fs_now_ns(); side->failures == 0; turn()) {
        check_patience(since, "the failure");
        if (endpoint->unsent == 0 && driver->lend(endpoint, SMALL, &capacity) != NULL)
            (void)driver->send(endpoint, SMALL, NULL, 0, NULL);
    }
    cr_expect_eq(side->failure, FARSIDE_ERR_PEER_FAILED, "%s", last_error());
    cr_expect_eq(side->failed_owner, card);
    cr_expect_eq(endpoint->unsent, 0);

    cr_assert_not_null(driver->lend(endpoint, SMALL, &capacity));
    cr_expect_eq(driver->send(endpoint, SMALL, NULL, 0, NULL), FARSIDE_ERR_PEER_FAILED);
}

TestSuite(failure, .init = start_peer, .fini = close_driver);

Test(failure, a_death_ends_all_that_waits_on_the_peer_and_nothing_else)
{
    need_death_notices();
    struct side *side = open_side(), *other = open_side();
    struct fs_endpoint *endpoint = greet_peer(side);
    signal_peer(SIGSTOP);

    struct tally tally = TALLY;
    struct fs_remote remote = {.address = (uintptr_t)&word};
    uint64_t results[2];
    unsigned issued = 0;
    if (can->max_rma > 0) {
        ASSERT_OK(driver->unpack_key(endpoint, card->key, card->key_bytes, &remote.key));
        ASSERT_OK(driver->get(endpoint, remote, &results[0], 8, &tally.completion));
        ASSERT_OK(driver->put(endpoint, remote, pattern(0), 8, &tally.completion));
        ASSERT_OK(driver->flush(endpoint, &tally.completion));
        issued += 3;
    }
    if (can->atomics >> FS_DRIVER_ADD & 1) {
        struct fs_driver_update update = {FS_DRIVER_ADD, 8, 1, 0, &results[1]};
        ASSERT_OK(driver->atomic(endpoint, remote, &update, &tally.completion));
        issued++;
    }
    unsigned sent = fill_up(endpoint, &tally);
    issued += can->max_tail > 0 ? sent : 0;
    cr_assert_eq(side->failures, 0, "a stopped peer is not a dead one");

    signal_peer(SIGKILL);
    await_failure(side, endpoint);
    cr_expect_eq(tally.done, issued);
    cr_expect(issued == 0 || tally.failed > 0);

    send_packet(connect_sides(side, other), 0, SMALL, 0, NULL);
    AWAIT(other->packets == 1);
    cr_expect(side->failures == 1 && tally.done == issued);
    if (remote.key != NULL)
        driver->release_key(endpoint, remote.key);
}

Test(failure, the_death_of_an_idle_peer_is_seen)
{
    need_death_notices();
    struct side *side = open_side();
    struct fs_endpoint *endpoint = greet_peer(side);
    signal_peer(SIGKILL);
    await_failure(side, endpoint);
}

Test(failure, a_death_before_the_first_packet_is_seen)
{
    need_death_notices();
    struct side *side = open_side();
    signal_peer(SIGKILL);
    struct fs_endpoint *endpoint;
    farside_status_t status =
        driver->connect(side->port, card->address, card->address_bytes, card, &endpoint);
    if (status == FARSIDE_OK)
        await_failure(side, endpoint);
    else
        cr_expect_eq(status, FARSIDE_ERR_UNREACHABLE, "%s", last_error());
}

Test(failure, a_death_while_connecting_is_seen)
{
    need_death_notices();
    struct side *side = open_side();
    signal_peer(SIGSTOP);
    struct fs_endpoint *endpoint;
    ASSERT_OK(driver->connect(side->port, card->address, card->address_bytes, card, &endpoint));
    struct tally tally = TALLY;
    fill_up(endpoint, &tally);
    signal_peer(SIGKILL);
    await_failure(side, endpoint);
}

Test(failure, a_death_behind_a_full_queue_of_plain_packets_is_seen)
{
    need_death_notices();
    struct side *side = open_side();
    struct fs_endpoint *endpoint = greet_peer(side);
    signal_peer(SIGSTOP);
    fill_up(endpoint, NULL);
    signal_peer(SIGKILL);
    await_failure(side, endpoint);
}

static void close_with_work_in_flight(int fate)
{
    struct side *side = open_side();
    struct fs_endpoint *endpoint = greet_peer(side);
    signal_peer(SIGSTOP);
    struct tally tally = TALLY;
    fill_up(endpoint, &tally);
    unsigned done = tally.done;
    if (fate == SIGKILL)
        signal_peer(SIGKILL);

    int output = memfd_create("output", 0), out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);
    cr_assert(dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0);
    close_driver();
    cr_assert(fflush(NULL) == 0 && dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0);

    char text[512] = "";
    cr_expect_eq(pread(output, text, sizeof(text) - 1, 0), 0, "closing printed: %s", text);
    cr_expect_eq(tally.done, done, "closing ran a completion");
}

Test(failure, closing_is_silent_with_the_peer_gone)
{
    close_with_work_in_flight(SIGKILL);
}

Test(failure, closing_does_not_wait_for_a_stopped_peer)
{
    close_with_work_in_flight(SIGSTOP);
    signal_peer(SIGKILL);
}
