#include "transport/transport.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/error.h"
#include "boot/boot.h"
#include "boot/topology.h"
#include "node/node.h"
#include "transport/loader.h"
#include "transport/shm/driver.h"

struct fs_transport fs_transport;

/* Added to the cost of a driver that emulates RMA, so that any which offloads it wins. */
#define EMULATION_COST 1000000

/* A card has this much of the reason why a driver is unavailable. */
#define REASON_BYTES 183

static struct fs_driver_facts known_facts[FS_DRIVERS]; /* Of the drivers that have been opened. */
static struct fs_services services = {
    .error = fs_error_record, .log = fs_log, .distance = fs_topology_distance};

void fs_transport_expect_devices(struct fs_services given)
{
    services.cuda_device_of = given.cuda_device_of;
    services.copy_with_device = given.copy_with_device;
}

static void close_driver(enum fs_driver_id id, struct fs_port **port)
{
    struct fs_domain *domain = fs_transport.domains[id];
    if (*port != NULL)
        domain->driver->close_port(*port);
    if (domain != NULL)
        domain->driver->close(domain);
    *port = NULL;
    fs_transport.domains[id] = NULL;
}

/* Opens the domain and its first port, or neither. */
static farside_status_t open_driver(enum fs_driver_id id, const struct fs_receiver *receiver,
                                    struct fs_domain **domain, struct fs_port **port)
{
    const struct fs_driver *driver = &fs_shm_driver;
    struct fs_domain *opened = NULL;
    farside_status_t status = id == FS_DRIVER_SHM ? FARSIDE_OK : fs_driver_load(id, &driver);
    if (status == FARSIDE_OK)
        status = driver->open(&services, &opened);
    if (status != FARSIDE_OK)
        return status;

    status = driver->open_port(opened, receiver, port);
    if (status != FARSIDE_OK) {
        driver->close(opened);
        return status;
    }
    known_facts[id] = (struct fs_driver_facts){opened->capabilities, (*port)->wake_fd >= 0};
    *domain = opened;
    return FARSIDE_OK;
}

/* As open_driver(), but a failure is no error of the job's, and FARSIDE_TRANSPORT has a say. */
static farside_status_t try_to_open(enum fs_driver_id id, const struct fs_receiver *receiver,
                                    struct fs_domain **domain, struct fs_port **port)
{
    bool muted = fs_error_mute(true);
    farside_status_t status =
        fs_settings.transport & 1U << id
            ? open_driver(id, receiver, domain, port)
            : FS_FAIL(FARSIDE_ERR_UNREACHABLE, "FARSIDE_TRANSPORT leaves it out");
    fs_error_mute(muted);
    return status;
}

static bool host_has_adapter(void)
{
    glob_t found;
    int result = glob("/sys/class/{infiniband,cxi}/*", GLOB_BRACE | GLOB_NOSORT, NULL, &found);
    globfree(&found);
    return result != GLOB_NOMATCH;
}

/* ---- Before the exchange -------------------------------------------------------------------- */

/* Without an adapter there is only TCP, on which the drivers differ too little to prefer a later.
 */
static uint32_t cost_of(enum fs_driver_id id)
{
    const struct fs_capabilities *can = &fs_transport.domains[id]->capabilities;
    if (!can->offload && !host_has_adapter())
        return 2 * EMULATION_COST * (uint32_t)id;
    return can->send.overhead_ns + can->send.latency_ns + (can->offload ? 0 : EMULATION_COST);
}

static farside_status_t add_text(struct fs_card *card, enum fs_driver_id id, const void *text,
                                 size_t bytes)
{
    if (bytes > sizeof *card - card->bytes)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "the %s driver's address has %zu bytes, and %zu fit",
                       fs_driver_names[id], bytes, sizeof *card - card->bytes);
    card->ports[id].start = card->bytes - (uint32_t)offsetof(struct fs_card, text);
    card->ports[id].bytes = (uint32_t)bytes;
    memcpy(card->text + card->ports[id].start, text, bytes);
    card->bytes += (uint32_t)bytes;
    return FARSIDE_OK;
}

static farside_status_t add_port(struct fs_card *card, enum fs_driver_id id,
                                 const struct fs_port *port)
{
    card->ports[id].is_open = true;
    card->ports[id].cost = cost_of(id);
    return add_text(card, id, port->address, port->address_bytes);
}

static bool try_driver(enum fs_driver_id id, const struct fs_receiver *receiver,
                       struct fs_port **port)
{
    if (try_to_open(id, receiver, &fs_transport.domains[id], port) == FARSIDE_OK)
        return true;
    fs_log(FS_LOG_INFO, "the %s driver is unavailable: %s", fs_driver_names[id],
           farside_last_error());
    return false;
}

static farside_status_t open_every_driver(const struct fs_receiver *receiver,
                                          struct fs_port *ports[FS_DRIVERS], struct fs_card *card)
{
    farside_status_t status = FARSIDE_OK;
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS && status == FARSIDE_OK; id++) {
        status = try_driver(id, receiver, &ports[id])
                     ? add_port(card, id, ports[id])
                     : add_text(card, id, farside_last_error(),
                                strnlen(farside_last_error(), REASON_BYTES));
    }
    return status;
}

static bool could_do_better(enum fs_driver_id best)
{
    return best == FS_DRIVER_SHM ||
           (!fs_transport.domains[best]->capabilities.offload && host_has_adapter());
}

static farside_status_t open_best_driver(const struct fs_receiver *receiver,
                                         struct fs_port *ports[FS_DRIVERS], struct fs_card *card)
{
    enum fs_driver_id best = FS_DRIVER_SHM;
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS && could_do_better(best); id++) {
        if (try_driver(id, receiver, &ports[id]) &&
            (best == FS_DRIVER_SHM || cost_of(id) < cost_of(best)))
            best = id;
    }
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        if (id != best)
            close_driver(id, &ports[id]);
    }

    struct fs_port *port = ports[best];
    card->is_ready = port != NULL && port->domain->driver->unreachable(port, port->address,
                                                                       port->address_bytes) == NULL;
    if (!card->is_ready)
        return FARSIDE_OK;
    card->network = fs_hash(fs_hash(card->network, best), port->fabric);
    return add_port(card, best, port);
}

farside_status_t fs_transport_prepare(bool is_thorough, const struct fs_receiver *receiver,
                                      struct fs_port *ports[FS_DRIVERS], struct fs_card *card)
{
    services.rank = fs_job.rank;
    services.ranks = fs_job.ranks;
    services.place = fs_node.members > 1 ? fs_node.own : fs_job.rank;
    fs_transport.networked = fs_node.members < fs_job.ranks;
    fs_transport.driver_of = calloc((size_t)fs_job.ranks, 1);
    if (fs_transport.driver_of == NULL)
        return FS_FAIL_MEMORY("the table of ranks");
    if (getrandom(&card->key, sizeof card->key, 0) != sizeof card->key)
        return FS_FAIL_ERRNO("get random bytes");

    /* A rank without shm has taken every rank for a node of its own. */
    card->network = fs_settings.transport & 1U << FS_DRIVER_SHM;
    card->is_ready = true;
    if (!fs_transport.networked)
        return FARSIDE_OK;
    return is_thorough ? open_every_driver(receiver, ports, card)
                       : open_best_driver(receiver, ports, card);
}

/* ---- After the exchange --------------------------------------------------------------------- */

/* Two ranks, of which the first is this one. */
struct pair {
    int ranks[2];
    const struct fs_card *cards[2];
    struct fs_port **ports;
};

/* Why a driver does not join the two, if it does not. `*at` is the rank that lacks it. */
static bool find_obstacle(const struct pair *pair, enum fs_driver_id id, int *at,
                          char reason[REASON_BYTES + 1])
{
    const size_t end = pair->cards[0]->ports[id].is_open;
    const struct fs_card_port *port = &pair->cards[end]->ports[id];
    const char *text = pair->cards[end]->text + port->start;
    size_t bytes = port->bytes;
    *at = pair->ranks[end];
    if (port->is_open) {
        text = fs_transport.domains[id]->driver->unreachable(pair->ports[id], text, bytes);
        if (text == NULL)
            return false;
        bytes = strlen(text);
    }
    snprintf(reason, REASON_BYTES + 1, "%.*s", (int)bytes, text);
    return true;
}

static farside_status_t choose_for(const struct pair *pair)
{
    char text[FS_ERROR_LENGTH];
    snprintf(text, sizeof text, "shm: %s",
             fs_settings.transport & 1U << FS_DRIVER_SHM ? "it shares no memory with this rank"
                                                         : "FARSIDE_TRANSPORT leaves it out");
    uint64_t best = UINT64_MAX;
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        const uint64_t cost =
            (uint64_t)pair->cards[0]->ports[id].cost + pair->cards[1]->ports[id].cost;
        const size_t used = strlen(text);
        char reason[REASON_BYTES + 1];
        int at;
        if (find_obstacle(pair, id, &at, reason)) {
            snprintf(text + used, sizeof text - used, "; %s, on rank %d: %s", fs_driver_names[id],
                     at, reason);
        } else if (cost < best) {
            best = cost;
            fs_transport.driver_of[pair->ranks[1]] = (uint8_t)id;
        }
    }
    if (best == UINT64_MAX)
        return FS_FAIL(FARSIDE_ERR_UNREACHABLE, "no driver reaches rank %d. %s", pair->ranks[1],
                       text);
    return FARSIDE_OK;
}

/* A rank that is not ready has an error of its own to report. */
static farside_status_t choose_for_each(const struct fs_card *own,
                                        struct fs_port *ports[FS_DRIVERS])
{
    struct fs_card card;
    bool used[FS_DRIVERS] = {false};
    for (int rank = 0; rank < fs_job.ranks; rank++) {
        if (fs_node_has(rank))
            continue;
        farside_status_t status = fs_card_read(rank, &card);
        if (status == FARSIDE_OK && card.is_ready)
            status = choose_for(&(struct pair){{fs_job.rank, rank}, {own, &card}, ports});
        if (status != FARSIDE_OK)
            return status;
        used[fs_transport.driver_of[rank]] = true;
    }
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        if (!used[id])
            close_driver(id, &ports[id]);
    }
    return FARSIDE_OK;
}

farside_status_t fs_transport_choose(bool is_thorough, const struct fs_card *own,
                                     struct fs_port *ports[FS_DRIVERS])
{
    if (is_thorough)
        return choose_for_each(own, ports);

    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        if (own->ports[id].is_open)
            memset(fs_transport.driver_of, id, (size_t)fs_job.ranks);
    }
    for (int member = 0; member < fs_node.members; member++)
        fs_transport.driver_of[fs_node.rank_of[member]] = FS_DRIVER_SHM;
    return FARSIDE_OK;
}

farside_status_t fs_transport_open_shm(const struct fs_receiver *receiver,
                                       struct fs_port *ports[FS_DRIVERS])
{
    return open_driver(FS_DRIVER_SHM, receiver, &fs_transport.domains[FS_DRIVER_SHM],
                       &ports[FS_DRIVER_SHM]);
}

/* The kernel calls a port of a verbs adapter "4: ACTIVE" once it has a network. */
static bool host_has_live_adapter(void)
{
    glob_t found;
    bool is_live = false;
    if (glob("/sys/class/{infiniband/*/ports/*/state,cxi/*}", GLOB_BRACE, NULL, &found) != 0)
        return false;
    for (size_t i = 0; i < found.gl_pathc && !is_live; i++) {
        FILE *state = fopen(found.gl_pathv[i], "re");
        is_live = strstr(found.gl_pathv[i], "/cxi/") != NULL || (state && fgetc(state) == '4');
        if (state != NULL)
            (void)fclose(state);
    }
    globfree(&found);
    return is_live;
}

/* The first rank of each node speaks for it, unless the user has picked the network. */
static void warn_of_tcp(enum fs_driver_id id)
{
    static const char *const choices[] = {"FARSIDE_TRANSPORT", "UCX_TLS", "UCX_NET_DEVICES",
                                          "FI_PROVIDER"};
    const struct fs_capabilities *can = &fs_transport.domains[id]->capabilities;
    for (size_t i = 0; i < FS_COUNT_OF(choices); i++) {
        if (getenv(choices[i]) != NULL)
            return;
    }
    if (fs_node.own == 0 && !can->is_adapter && host_has_live_adapter())
        fs_log(FS_LOG_WARN,
               "this node has a network adapter, but reaches other ranks by %s; farside-info "
               "--check says more, and setting FARSIDE_TRANSPORT silences this",
               can->device);
}

void fs_transport_warn_of_tcp(void)
{
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        if (fs_transport.domains[id] != NULL)
            warn_of_tcp(id);
    }
}

/* ---- In use --------------------------------------------------------------------------------- */

void fs_transport_close(void)
{
    struct fs_port *no_port = NULL;
    for (enum fs_driver_id id = FS_DRIVER_SHM; id < FS_DRIVERS; id++)
        close_driver(id, &no_port);
    free(fs_transport.driver_of);
    fs_transport = (struct fs_transport){0};
}

farside_status_t fs_transport_connect(enum fs_driver_id id, struct fs_port *port, int rank,
                                      void *owner, struct fs_endpoint **endpoint)
{
    const struct fs_driver *driver = port->domain->driver;
    if (id == FS_DRIVER_SHM) {
        const struct fs_shm_address neighbour = {(uint32_t)fs_node.member_of[rank], 0};
        return driver->connect(port, &neighbour, sizeof neighbour, owner, endpoint);
    }

    struct fs_card card;
    const farside_status_t status = fs_card_read(rank, &card);
    if (status != FARSIDE_OK)
        return status;
    return driver->connect(port, card.text + card.ports[id].start,
                           card.ports[id].is_open ? card.ports[id].bytes : 0, owner, endpoint);
}

farside_status_t fs_transport_probe(enum fs_driver_id id, struct fs_driver_facts *facts)
{
    /* shm is always open, for a rank's messages to itself. */
    if (fs_transport.domains[id] == NULL || !(fs_settings.transport & 1U << id)) {
        static const struct fs_receiver never_called;
        struct fs_domain *domain;
        struct fs_port *port;
        farside_status_t status = try_to_open(id, &never_called, &domain, &port);
        if (status != FARSIDE_OK)
            return status;
        domain->driver->close_port(port);
        domain->driver->close(domain);
    }
    *facts = known_facts[id];
    return FARSIDE_OK;
}
