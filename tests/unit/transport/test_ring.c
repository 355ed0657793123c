/* One ring, in private memory. Its counters start just below their wrap. */
#include <pthread.h>
#include <stdlib.h>

#include "../check.h"
#include "base/lock.h"
#include "transport/shm/ring.h"

#define CELLS 64
#define BULK_BYTES (8 * FS_KIB)
#define STRESS_PACKETS 200000

static struct fs_ring_sender sender;
static struct fs_ring_receiver receiver;

static void make_ring(void)
{
    const struct fs_ring_shape shape = {CELLS, BULK_BYTES};
    size_t bytes = fs_ring_head_bytes(shape) + BULK_BYTES;
    struct fs_ring *ring = aligned_alloc(_Alignof(struct fs_ring), bytes);
    CHECK(ring != NULL);
    sender = fs_ring_init(memset(ring, 0, bytes), shape, BULK_BYTES);
    receiver = fs_ring_adopt(ring, shape);
}

static void free_ring(void)
{
    free(sender.ring);
}

static bool try_send(size_t number, size_t capacity, size_t bytes)
{
    unsigned char *packet = fs_ring_lend(&sender, fs_max(capacity, FS_CELL_BYTES));
    if (packet == NULL)
        return false;
    for (size_t i = 0; i < bytes; i++)
        packet[i] = (unsigned char)(number * 7 + i);
    fs_ring_push(&sender, bytes);
    return true;
}

static bool try_receive(size_t number, size_t expected_bytes)
{
    size_t bytes;
    const unsigned char *packet = fs_ring_peek(&receiver, &bytes);
    if (packet == NULL)
        return false;
    CHECK(bytes == expected_bytes);
    for (size_t i = 0; i < bytes; i++)
        CHECK(packet[i] == (unsigned char)(number * 7 + i));
    fs_ring_pop(&receiver);
    return true;
}

TestSuite(ring, .init = make_ring, .fini = free_ring, .timeout = 120);

Test(ring, every_length_arrives_once)
{
    for (size_t bytes = 0; bytes <= BULK_BYTES / 2; bytes++) {
        CHECK(!try_receive(bytes, bytes));
        CHECK(try_send(bytes, bytes, bytes));
        CHECK(try_receive(bytes, bytes));
    }
}

Test(ring, short_packets_are_limited_by_the_cells)
{
    for (size_t i = 0; i < CELLS; i++)
        CHECK(try_send(i, 8, 8));
    for (size_t i = 0; i < (size_t)3 * CELLS; i++) {
        CHECK(!try_send(0, 8, 8));
        CHECK(try_receive(i, 8));
        CHECK(try_send(CELLS + i, 8, 8));
    }
}

Test(ring, long_packets_are_limited_by_the_bulk_area)
{
    const size_t bytes = BULK_BYTES / 4;
    for (size_t i = 0; i < 4; i++)
        CHECK(try_send(i, bytes, bytes));
    for (size_t i = 0; i < 12; i++) {
        CHECK(!try_send(0, bytes, bytes));
        CHECK(try_receive(i, bytes));
        CHECK(try_send(4 + i, bytes, bytes));
    }
}

/* The packets' lengths, which both ends work out from the number alone. */
static size_t length_of(uint64_t number, size_t *capacity)
{
    size_t limit = random_below(&number, 4) == 0 ? BULK_BYTES / 2 : (size_t)2 * FS_CELL_BYTES;
    *capacity = random_below(&number, limit + 1);
    return random_below(&number, *capacity + 1);
}

static void interleave(uint64_t *state)
{
    size_t sent = random_below(state, 1000000);
    size_t received = sent;
    size_t capacity;
    for (int turn = 0; turn < 1000 || received < sent; turn++) {
        if (turn < 1000 && random_below(state, 2) == 0) {
            size_t bytes = length_of(sent, &capacity);
            bool done = try_send(sent, capacity, bytes);
            CHECK(done || sent > received);
            sent += done;
        } else {
            bool done = try_receive(received, length_of(received, &capacity));
            CHECK(done == (received < sent));
            received += done;
        }
    }
}

Test(ring, an_empty_ring_always_has_room)
{
    for_seeds(200, interleave);
}

/* It is what a sender is left with if no more of the area can be committed. */
Test(ring, a_ring_that_cannot_grow_keeps_to_its_usable_part)
{
    sender.usable = BULK_BYTES / 2;
    for_seeds(200, interleave);
    for (size_t i = sender.usable; i < BULK_BYTES; i++)
        CHECK(sender.bulk[i] == 0);
}

Test(ring, packets_in_flight_or_a_long_one_ask_for_more)
{
    const size_t bytes = BULK_BYTES / 8;
    sender.usable = 2 * bytes;
    CHECK(fs_ring_is_cramped(&sender, 2 * bytes + 1));
    for (size_t i = 0; i < 20; i++) {
        CHECK(!fs_ring_is_cramped(&sender, bytes));
        CHECK(try_send(i, bytes, bytes) && try_receive(i, bytes));
    }

    /* All of the area is to be had without the receiver's help, though it started again early. */
    for (size_t i = 0; i < 8; i++) {
        CHECK(fs_ring_is_cramped(&sender, bytes) == (i >= 2));
        sender.usable = fs_max(sender.usable, (i + 1) * bytes);
        CHECK(try_send(i, bytes, bytes));
    }
    for (size_t i = 0; i < 8; i++)
        CHECK(try_receive(i, bytes));
}

Test(ring, many_short_laps_ask_for_more_too)
{
    const size_t bytes = BULK_BYTES / 8;
    sender.usable = bytes;
    for (size_t i = 0; i <= FS_RING_SHORT_LAPS; i++) {
        CHECK(fs_ring_is_cramped(&sender, bytes) == (i == FS_RING_SHORT_LAPS));
        CHECK(try_send(i, bytes, bytes) && try_receive(i, bytes));
    }
}

static void *send_all(void *unused)
{
    for (size_t number = 0; number < STRESS_PACKETS; number++) {
        size_t capacity;
        size_t bytes = length_of(number, &capacity);
        for (unsigned turn = 0; !try_send(number, capacity, bytes); turn++)
            fs_back_off(turn);
    }
    return unused;
}

Test(ring, packets_cross_between_threads_whole_and_in_order)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, send_all, NULL) == 0);
    for (size_t number = 0; number < STRESS_PACKETS; number++) {
        size_t capacity;
        for (unsigned turn = 0; !try_receive(number, length_of(number, &capacity)); turn++)
            fs_back_off(turn);
    }
    CHECK(pthread_join(thread, NULL) == 0);
    CHECK(!try_receive(0, 0));
}
