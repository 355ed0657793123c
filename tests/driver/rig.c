/* Loads a driver as the library does, and checks every packet that it delivers. */
#include "rig.h"

#include <dlfcn.h>
#include <poll.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Long enough for an emulated machine. It only turns a hang into a message. */
#define PATIENCE_MS 60000
#define PATTERN_SHIFTS 251

const struct fs_driver *driver;
struct fs_domain *domain;
const struct fs_capabilities *can;

static unsigned char noise[PATTERN_BYTES + PATTERN_SHIFTS];
static _Thread_local char error_text[512];
static _Thread_local struct side *sides;

FS_PRINTF(1) static void record_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error_text, sizeof(error_text), format, arguments);
    va_end(arguments);
}

FS_PRINTF(2) static void log_line(enum fs_log_level level, const char *format, ...)
{
    cr_expect_gt(level, FS_LOG_WARN, "the driver complained: %s", format);
}

/* The device that the driver is expected to pick is the nearest. */
static unsigned distance_to(const char *device)
{
    const char *expected = getenv("DRIVER_DEVICE");
    return expected != NULL && strstr(expected, device) != NULL ? 1 : 2;
}

bool expects(const char *extra)
{
    const char *extras = getenv("DRIVER_EXTRAS");
    cr_assert_not_null(extras, "DRIVER_EXTRAS must be set");
    return strstr(extras, extra) != NULL;
}

const char *last_error(void)
{
    return error_text;
}

void open_driver(void)
{
    static const struct fs_services services = {
        .ranks = 2, .error = record_error, .log = log_line, .distance = distance_to};

    for (size_t i = 0; i < sizeof(noise); i += sizeof(uint64_t)) {
        uint64_t word = fs_hash(1, i);
        memcpy(noise + i, &word, fs_min(sizeof(word), sizeof(noise) - i));
    }

    const char *path = getenv("DRIVER_MODULE");
    cr_assert_not_null(path, "DRIVER_MODULE must name a driver's file");
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    cr_assert_not_null(module, "%s", dlerror());
    driver = dlsym(module, FS_DRIVER_SYMBOL);
    cr_assert_not_null(driver);
    cr_assert_eq(driver->abi, FS_DRIVER_ABI);
    ASSERT_OK(driver->open(&services, &domain));
    driver = domain->driver;
    can = &domain->capabilities;
}

void close_driver(void)
{
    while (sides != NULL)
        close_side(sides);
    if (domain != NULL)
        driver->close(domain);
    domain = NULL;
}

const unsigned char *pattern(uint32_t number)
{
    return noise + number % PATTERN_SHIFTS;
}

void count_completion(struct fs_completion *completion, farside_status_t status)
{
    struct tally *tally = FS_CONTAINER_OF(completion, struct tally, completion);
    tally->done++;
    tally->failed += status != FARSIDE_OK;
}

static void on_packet(void *arg, const void *packet, size_t bytes)
{
    struct side *side = arg;
    struct label label;
    cr_assert(side->in_progress, "a packet came outside progress(), or inside a callback");
    cr_assert_geq(bytes, sizeof(label));
    memcpy(&label, packet, sizeof(label));
    cr_assert_eq(bytes, label.bytes, "%zu bytes came of %u", bytes, label.bytes);
    cr_assert(label.number < MAX_NUMBER && !side->seen[label.number], "packet %u came twice",
              label.number);
    cr_assert_eq(
        memcmp(fs_address(packet, sizeof(label)), pattern(label.number), bytes - sizeof(label)), 0,
        "packet %u, of %zu bytes, is damaged", label.number, bytes);

    side->seen[label.number] = true;
    side->packets++;
    side->in_progress = false;
    if (side->on_packet != NULL)
        side->on_packet(side, label);
    side->in_progress = true;
}

static void on_failure(void *arg, void *owner, farside_status_t status, const char *reason)
{
    struct side *side = arg;
    cr_assert(side->in_progress, "a failure came outside progress(): %s", reason);
    record_error("%s", reason);
    side->failures++;
    side->failed_owner = owner;
    side->failure = status;
}

struct side *open_side(void)
{
    struct side *side = calloc(1, sizeof(*side));
    cr_assert_not_null(side);
    struct fs_receiver receiver = {.packet = on_packet, .failure = on_failure, .arg = side};
    ASSERT_OK(driver->open_port(domain, &receiver, &side->port));
    side->next = sides;
    sides = side;
    return side;
}

void close_side(struct side *side)
{
    struct side **place = &sides;
    while (*place != side)
        place = &(*place)->next;
    *place = side->next;
    driver->close_port(side->port);
    free(side);
}

struct fs_endpoint *connect_sides(struct side *from, struct side *to)
{
    struct fs_endpoint *endpoint;
    ASSERT_OK(
        driver->connect(from->port, to->port->address, to->port->address_bytes, to, &endpoint));
    return endpoint;
}

bool progress_side(struct side *side)
{
    side->in_progress = true;
    bool worked = driver->progress(side->port);
    side->in_progress = false;
    return worked;
}

void turn(void)
{
    bool worked = false;
    for (struct side *side = sides; side != NULL; side = side->next)
        if (!side->stopped)
            worked |= progress_side(side);
    if (!worked)
        sched_yield();
}

void check_patience(uint64_t since, const char *what)
{
    if ((fs_now_ns() - since) / 1000000 > PATIENCE_MS)
        cr_assert_fail("waited in vain for %s; last error: %s", what, error_text);
}

void sleep_on(const struct side *side)
{
    struct pollfd wake = {.fd = side->port->wake_fd, .events = POLLIN};
    if (wake.fd < 0)
        sched_yield();
    else
        cr_assert_neq(poll(&wake, 1, PATIENCE_MS), 0, "a wake-up was lost");
}

bool try_send(struct fs_endpoint *endpoint, uint32_t number, size_t head, size_t tail,
              struct tally *tally)
{
    size_t capacity;
    char *buffer = driver->lend(endpoint, head, &capacity);
    if (buffer == NULL)
        return false;
    cr_assert(capacity >= head && (uintptr_t)buffer % 8 == 0);

    struct label label = {.number = number, .bytes = (uint32_t)(head + tail)};
    size_t body = head - sizeof(label);
    memcpy(buffer, &label, sizeof(label));
    memcpy(buffer + sizeof(label), pattern(number), body);
    ASSERT_OK(driver->send(endpoint, head, tail > 0 ? pattern(number) + body : NULL, tail,
                           tail > 0 ? &tally->completion : NULL));
    return true;
}

void send_packet(struct fs_endpoint *endpoint, uint32_t number, size_t head, size_t tail,
                 struct tally *tally)
{
    AWAIT(try_send(endpoint, number, head, tail, tally));
}

unsigned fill_up(struct fs_endpoint *endpoint, struct tally *tally)
{
    unsigned sent = 0;
    for (unsigned refusals = 0; refusals < 100; turn()) {
        cr_assert_lt(sent, MAX_NUMBER - 1, "there is no back-pressure");
        bool taken =
            try_send(endpoint, sent, can->max_packet, tally != NULL ? can->max_tail : 0, tally);
        sent += taken;
        refusals = taken ? 0 : refusals + 1;
    }
    return sent;
}
