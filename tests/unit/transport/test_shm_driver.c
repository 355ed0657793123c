/* Two ports of one process, and above all that neither sleeps through its work. */
#include <pthread.h>
#include <sys/stat.h>

#include "alone.h"
#include "node/bell.h"
#include "node/extent.h"
#include "transport/shm/driver.h"

#define STRESS_PACKETS 100000

static const struct fs_driver *const driver = &fs_shm_driver;
static struct fs_domain *domain;
static struct fs_port *origin, *target;
static struct fs_endpoint *endpoint;
static uint64_t sent, received;
static farside_status_t expected_failure;

static void take_packet(void *arg, const void *packet, size_t bytes)
{
    (void)arg;
    uint64_t number;
    memcpy(&number, (const char *)packet + bytes - sizeof number, sizeof number);
    CHECK(number == received++);
}

static void take_failure(void *arg, void *owner, farside_status_t status, const char *reason)
{
    (void)arg;
    if (owner != NULL || status != expected_failure)
        check_failed(__FILE__, __LINE__, reason);
    expected_failure = FARSIDE_OK;
}

static const struct fs_receiver receiver = {take_packet, take_failure, NULL};

static void open_ports(void)
{
    join_alone();
    OK(driver->open(NULL, &domain));
    OK(driver->open_port(domain, &receiver, &origin));
    OK(driver->open_port(domain, &receiver, &target));
    OK(driver->connect(origin, target->address, target->address_bytes, NULL, &endpoint));
}

static void close_ports(void)
{
    driver->close_port(origin);
    driver->close_port(target);
    driver->close(domain);
    leave_alone();
}

/* Each packet ends with its number. */
static bool try_send_bytes(size_t bytes)
{
    size_t capacity;
    char *packet = driver->lend(endpoint, bytes, &capacity);
    if (packet == NULL)
        return false;
    CHECK(capacity >= bytes);
    memcpy(packet + bytes - sizeof sent, &sent, sizeof sent);
    OK(driver->send(endpoint, bytes, NULL, 0, NULL));
    sent++;
    return true;
}

/* Every third packet is as long as can be. */
static bool try_send(void)
{
    return try_send_bytes(sent % 3 == 0 ? domain->capabilities.max_packet : sizeof sent);
}

static void fill_ring(void)
{
    while (try_send())
        continue;
}

static void settle(struct fs_port *port)
{
    while (driver->progress(port))
        continue;
}

TestSuite(shm_driver, .init = open_ports, .fini = close_ports, .timeout = 200);

Test(shm_driver, a_packet_wakes_an_armed_port)
{
    cr_assert_not(driver->arm(target), "it has a new ring to adopt");
    settle(target);
    cr_assert(driver->arm(target));
    cr_assert_not(is_readable(target->wake_fd, 0));

    cr_assert(try_send());
    cr_assert(is_readable(target->wake_fd, 0));
    cr_assert_not(driver->arm(target));
    settle(target);
    cr_assert_eq(received, 1);
}

Test(shm_driver, room_in_a_full_ring_wakes_an_armed_sender)
{
    fill_ring();
    cr_assert(driver->arm(origin));
    settle(target);
    cr_assert(is_readable(origin->wake_fd, 0));
    cr_assert(try_send());
}

Test(shm_driver, room_made_just_before_the_sender_arms_keeps_it_awake)
{
    fill_ring();
    settle(target);
    cr_assert_not(driver->arm(origin));
    cr_assert(driver->progress(origin));
    cr_assert(try_send());
    cr_assert(driver->arm(origin));
}

Test(shm_driver, a_foreign_address_is_unreachable)
{
    const struct fs_shm_address addresses[] = {{1, 0}, {0, FS_MAX_PORTS}};
    struct fs_endpoint *other;
    cr_assert_null(driver->unreachable(origin, target->address, target->address_bytes));
    cr_assert_not_null(driver->unreachable(origin, target->address, target->address_bytes - 1));
    for (size_t i = 0; i < FS_COUNT_OF(addresses); i++)
        REFUSED(driver->connect(origin, &addresses[i], sizeof addresses[i], NULL, &other),
                FARSIDE_ERR_UNREACHABLE, "shares no memory");
}

static size_t committed_bytes(void)
{
    struct stat file;
    CHECK(fstat(fs_node.fd, &file) == 0);
    return (size_t)file.st_blocks * 512;
}

Test(shm_driver, a_ring_takes_memory_only_as_its_traffic_grows)
{
    const size_t before = committed_bytes();
    OK(driver->connect(origin, target->address, target->address_bytes, NULL, &endpoint));
    for (int i = 0; i < 100; i++) {
        cr_assert(try_send_bytes(FS_KIB));
        settle(target);
    }
    cr_assert_leq(committed_bytes() - before, 5 * fs_page_bytes());

    while (try_send_bytes(domain->capabilities.max_packet))
        continue;
    cr_assert_geq(sent, 100 + 7, "the ring has grown to its full size");
    settle(target);
    cr_assert_eq(received, sent);
}

/* A ring that the target does not watch has to be announced, which shows in its door. */
Test(shm_driver, an_idle_port_watches_one_ring_and_misses_nothing_on_the_others)
{
    struct fs_endpoint *endpoints[100];
    const struct fs_door *door = &fs_node_member(fs_node.own)->doors[1];
    for (size_t i = 0; i < FS_COUNT_OF(endpoints); i++)
        OK(driver->connect(origin, target->address, target->address_bytes, NULL, &endpoints[i]));

    size_t announced = 0;
    for (size_t i = 0; i < FS_COUNT_OF(endpoints); i++) {
        for (int poll = 0; poll < 2000; poll++)
            driver->progress(target);
        endpoint = endpoints[i];
        cr_assert(try_send_bytes(sizeof sent));
        announced += atomic_load(&door->announced) != 0;
        cr_assert_not(driver->arm(target));
        cr_assert(driver->progress(target));
        cr_assert_eq(received, sent);
    }
    cr_assert_geq(announced, FS_COUNT_OF(endpoints) - 1);
}

/* To this rank, it looks as if others were about to take all of the machine's memory. */
static void run_short_of_memory(void)
{
    if (fs_page_bytes() >= domain->capabilities.max_packet)
        cr_skip_test("the first page holds any packet");
    atomic_store(&fs_node.header->claimed, UINT64_C(1) << 60);
}

Test(shm_driver, a_ring_that_cannot_grow_makes_its_sender_wait)
{
    run_short_of_memory();
    const size_t before = committed_bytes();
    for (int lap = 0; lap < 10; lap++) {
        cr_assert(try_send_bytes(FS_KIB));
        while (try_send_bytes(FS_KIB))
            continue;
        settle(target);
    }
    settle(origin);
    cr_assert_eq(received, sent);
    cr_assert_eq(committed_bytes(), before);
}

Test(shm_driver, a_packet_that_no_wait_would_make_room_for_is_an_error)
{
    run_short_of_memory();
    cr_assert_not(try_send_bytes(domain->capabilities.max_packet));
    cr_assert_not(driver->arm(origin));
    expected_failure = FARSIDE_ERR_NO_MEMORY;
    settle(origin);
    cr_assert_eq(expected_failure, FARSIDE_OK);
    cr_assert(try_send_bytes(FS_KIB));
}

static bool try_receive(void)
{
    return driver->progress(target);
}

/* These two sleep at the first chance: as a waiting call does, and as the progress thread does. */
static void work_or_sleep_on_the_bell(bool (*work)(void))
{
    if (work())
        return;
    uint32_t ticket = fs_bell_prepare();
    CHECK(work() || fs_bell_sleep(ticket, PATIENCE_NS));
}

static void work_or_sleep_on_the_socket(bool (*work)(void), struct fs_port *port)
{
    if (driver->progress(port) || work() || !driver->arm(port))
        return;
    CHECK(is_readable(port->wake_fd, PATIENCE_MS));
    fs_bell_drain();
}

static bool has_finished(void)
{
    return received == STRESS_PACKETS;
}

static void *receive_on_the_bell(void *unused)
{
    while (!has_finished())
        work_or_sleep_on_the_bell(try_receive);
    return unused;
}

static void *receive_on_the_socket(void *unused)
{
    while (!has_finished())
        work_or_sleep_on_the_socket(has_finished, target);
    return unused;
}

Test(shm_driver, no_wake_up_is_lost_when_the_sender_is_the_progress_thread)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, receive_on_the_bell, NULL) == 0);
    while (sent < STRESS_PACKETS)
        work_or_sleep_on_the_socket(try_send, origin);
    CHECK(pthread_join(thread, NULL) == 0);
}

Test(shm_driver, no_wake_up_is_lost_when_the_receiver_is_the_progress_thread)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, receive_on_the_socket, NULL) == 0);
    while (sent < STRESS_PACKETS)
        work_or_sleep_on_the_bell(try_send);
    CHECK(pthread_join(thread, NULL) == 0);
}
