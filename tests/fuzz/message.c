/*
 * Feeds packets to a job of one rank that has windows, handlers, and requests under way.
 *
 * An input is a series of packets, each after its 16-bit length. A header's key and sequence count
 * from the job's own, so zeros make a genuine first packet. The windows have the ids 1 and 2.
 * What the rank sends is thrown away.
 */
#include <string.h>

#include "am/am.h"
#include "fuzz.h"
#include "link/offer.h"
#include "link/receive.h"
#include "rma/rma.h"
#include "window/window.h"

#define SEGMENT_BYTES 8192
#define GUARD_BYTES 256
#define MOST_SENT 64

enum {
    CREATED,
    DYNAMIC,
    WINDOWS
};

/* In one block, so that an access just outside a segment shows without a sanitizer too. */
static struct {
    char before[GUARD_BYTES];
    _Alignas(64) char segment[SEGMENT_BYTES];
    char after[GUARD_BYTES];
    char fetched[SEGMENT_BYTES];
    char last[GUARD_BYTES];
} memory;

static struct fs_endpoint endpoint;
static unsigned sent;
static bool has_written, has_answered;

static farside_status_t connect_nowhere(struct fs_port *port, const void *address, size_t bytes,
                                        void *owner, struct fs_endpoint **connected)
{
    (void)address, (void)bytes, (void)owner;
    endpoint.port = port;
    *connected = &endpoint;
    return FARSIDE_OK;
}

static void *lend(struct fs_endpoint *to, size_t least, size_t *capacity)
{
    static _Alignas(8) char buffer[FS_PACKET_MAX];
    *capacity = fs_min(to->port->domain->capabilities.max_packet, sizeof buffer);
    REQUIRE(least <= *capacity);
    return sent < MOST_SENT ? buffer : NULL;
}

static farside_status_t discard(struct fs_endpoint *to, size_t bytes, const void *tail,
                                size_t tail_bytes, struct fs_completion *completion)
{
    (void)to, (void)tail, (void)completion;
    REQUIRE(bytes <= FS_PACKET_MAX && tail_bytes == 0);
    sent++;
    return FARSIDE_OK;
}

/* Whatever a handler is given must be readable. The payload of a put is only an address. */
static void read_message(void *arg, const farside_message_t *message)
{
    static volatile char sink;
    (void)arg;
    for (size_t i = 0; i < message->header_bytes; i++)
        sink = ((const char *)message->header)[i];
    for (size_t i = 0; message->win == NULL && i < message->payload_bytes; i++)
        sink = ((const char *)message->payload)[i];
    (void)sink;
}

static void reply_at_length(void *arg, const farside_message_t *message)
{
    static const char payload[FS_RENDEZVOUS_BYTES + 1];
    (void)arg;
    (void)farside_am_reply(message, 1, NULL, 0, payload, sizeof payload);
}

static void start_once(void)
{
    static struct fs_driver driver;
    if (farside_rank() == 0)
        return;
    setenv("FARSIDE_RMA", "am", 1);
    setenv("FARSIDE_LOG", "none", 1);
    setenv("FARSIDE_PROGRESS_THREAD", "0", 1);
    REQUIRE(farside_init(NULL) == FARSIDE_OK);

    driver = *fs_transport.domains[FS_DRIVER_SHM]->driver;
    driver.connect = connect_nowhere;
    driver.lend = lend;
    driver.send = discard;
    fs_transport.domains[FS_DRIVER_SHM]->driver = &driver;
}

static void set_up(farside_win_t **wins)
{
    farside_team_t *world = farside_team_world();
    memset(&memory, 0, sizeof memory);
    sent = 0;
    REQUIRE(farside_am_register(1, read_message, NULL, 0) == FARSIDE_OK);
    REQUIRE(farside_am_register(3, reply_at_length, NULL, 0) == FARSIDE_OK);
    REQUIRE(farside_win_create(world, memory.segment, SEGMENT_BYTES, 1, NULL, &wins[CREATED]) ==
            FARSIDE_OK);
    REQUIRE(farside_win_create_dynamic(world, NULL, &wins[DYNAMIC]) == FARSIDE_OK);
    REQUIRE(farside_win_attach(wins[DYNAMIC], memory.segment, SEGMENT_BYTES) == FARSIDE_OK);

    /* So that answers are expected. */
    REQUIRE(farside_win_lock_all(wins[CREATED], FARSIDE_MODE_NOCHECK) == FARSIDE_OK);
    REQUIRE(farside_get(wins[CREATED], 0, 0, memory.fetched + SEGMENT_BYTES - 64, 64) ==
            FARSIDE_OK);

    /* So that replies stay queued until the input gives credit. */
    fs_home()->links[0]->credits[FS_CHANNEL_HANDLER] = 0;
}

/* Leaves the job as it was after start-up, so that each input finds the same ids. */
static void tear_down(farside_win_t **wins)
{
    struct fs_context *home = fs_home();
    for (int i = 0; i < WINDOWS; i++)
        atomic_store(&wins[i]->window->broken, FARSIDE_OK);
    fs_rma_close(false);
    fs_lock(&home->lock);
    FS_LIST_EACH (node, &home->all)
        fs_link_destroy(FS_CONTAINER_OF(node, struct fs_link, in_all));
    fs_unlock(&home->lock);
    home->links[0] = NULL;
    home->handlers_due = false;
    fs_list_init(&home->open);
    fs_list_init(&home->backlog);
    fs_messages_close();
    fs_messages_open();
    fs_teams_close();
    REQUIRE(fs_teams_open() == FARSIDE_OK);
    fs_failures_close();
    REQUIRE(fs_failures_open() == FARSIDE_OK);
}

static void feed(const uint8_t *data, size_t bytes)
{
    struct fs_context *home = fs_home();
    struct fs_packet_header header = {.key = UINT64_MAX};
    char *packet = malloc(fs_max(bytes, 1));
    REQUIRE(packet != NULL);
    memcpy(packet, data, bytes);
    if (bytes >= sizeof header)
        memcpy(&header, packet, sizeof header);

    const bool is_foreign = header.key > FS_CONTEXT_MASK || header.rank != 0;
    header.key ^= fs_transport.key & ~FS_CONTEXT_MASK;
    header.sequence += FS_COUNTER_START;
    if (bytes >= sizeof header)
        memcpy(packet, &header, sizeof header);

    static char before[sizeof memory];
    const uint64_t dropped = home->dropped;
    memcpy(before, &memory, sizeof memory);
    fs_lock(&home->lock);
    fs_receiver_for(home).packet(home, packet, bytes);
    free(packet);
    REQUIRE(!is_foreign || home->dropped == dropped + 1);
    REQUIRE(!is_foreign || memcmp(before, (char *)&memory, sizeof memory) == 0);
    fs_context_poll(home);
    fs_unlock(&home->lock);
}

static bool is_zero(const char *bytes, size_t count)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, count - 1) == 0;
}

bool fuzz_corpus_has_worked(void)
{
    return has_written && has_answered;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    farside_win_t *wins[WINDOWS];
    start_once();
    set_up(wins);
    for (size_t at = 0, bytes; at + 2 <= size; at += 2 + bytes) {
        bytes = fs_min(data[at] | (size_t)data[at + 1] << 8, size - at - 2);
        feed(data + at + 2, bytes);
    }
    tear_down(wins);
    has_written |= !is_zero(memory.segment, SEGMENT_BYTES);
    has_answered |= !is_zero(memory.fetched, SEGMENT_BYTES);
    REQUIRE(is_zero(memory.before, GUARD_BYTES) && is_zero(memory.after, GUARD_BYTES));
    REQUIRE(is_zero(memory.fetched, SEGMENT_BYTES - 64) && is_zero(memory.last, GUARD_BYTES));
    return 0;
}
