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

/* What a rank tells all others of one network driver. */
struct card {
    uint32_t address_bytes; /* 0 if the driver is unavailable. */
    uint32_t cost;          /* Lower is better. */
    char reason[184];       /* Why it is unavailable. */
};

/* Every rank's address on one network driver: a 32-bit length and the bytes, `stride` apart. */
struct directory {
    char *entries;
    size_t stride;
};

/* The state of fs_transport_open(). */
struct choosing {
    const struct fs_receiver *receiver;
    struct fs_port **ports;
    struct card *cards[FS_DRIVERS]; /* By rank; null for a driver not tried. */
    uint64_t *words;                /* By rank, for small gathers. */
};

/* Added to the cost of a driver that emulates RMA, so that any which offloads it wins. */
#define EMULATION_COST 1000000

static struct directory directories[FS_DRIVERS];
static struct fs_driver_facts known_facts[FS_DRIVERS]; /* Of the drivers that have been opened. */
static struct fs_services services = {
    .error = fs_error_record, .log = fs_log, .distance = fs_topology_distance};

static const char *address_of(enum fs_driver_id id, int rank, uint32_t *bytes)
{
    const char *entry = directories[id].entries + (size_t)rank * directories[id].stride;
    memcpy(bytes, entry, sizeof *bytes);
    return entry + sizeof *bytes;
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
    free(directories[id].entries);
    directories[id].entries = NULL;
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

static struct card make_card(struct choosing *choosing, enum fs_driver_id id)
{
    struct card card = {0};
    farside_status_t status =
        try_to_open(id, choosing->receiver, &fs_transport.domains[id], &choosing->ports[id]);
    if (status != FARSIDE_OK) {
        snprintf(card.reason, sizeof card.reason, "%.183s", farside_last_error());
        fs_log(FS_LOG_INFO, "the %s driver is unavailable: %s", fs_driver_names[id],
               farside_last_error());
        return card;
    }

    const struct fs_capabilities *can = &fs_transport.domains[id]->capabilities;
    card.address_bytes = (uint32_t)choosing->ports[id]->address_bytes;
    card.cost = can->send.overhead_ns + can->send.latency_ns + (can->offload ? 0 : EMULATION_COST);
    return card;
}

static farside_status_t exchange_addresses(const struct choosing *choosing, enum fs_driver_id id)
{
    size_t longest = 0;
    for (int rank = 0; rank < fs_job.ranks; rank++)
        longest = fs_max(longest, choosing->cards[id][rank].address_bytes);
    if (longest == 0)
        return FARSIDE_OK;

    struct directory *directory = &directories[id];
    uint32_t bytes = choosing->cards[id][fs_job.rank].address_bytes;
    directory->stride = sizeof bytes + longest;
    directory->entries = calloc((size_t)fs_job.ranks, directory->stride);
    char *entry = calloc(1, directory->stride);

    bool allocated = entry != NULL && directory->entries != NULL;
    farside_status_t status = fs_boot_agree(allocated ? FARSIDE_OK : FS_FAIL_MEMORY("addresses"));
    if (allocated && status == FARSIDE_OK) {
        memcpy(entry, &bytes, sizeof bytes);
        if (bytes > 0)
            memcpy(entry + sizeof bytes, choosing->ports[id]->address, bytes);
        status = fs_boot_allgather(entry, directory->stride, directory->entries);
    }
    free(entry);
    return status;
}

/* Why a driver that was tried doesn't join this rank and another, or null. `*at` lacks it. */
static const char *obstacle(const struct choosing *choosing, enum fs_driver_id id, int rank,
                            int *at)
{
    const struct card *cards = choosing->cards[id];
    *at = cards[fs_job.rank].address_bytes == 0 ? fs_job.rank : rank;
    if (cards[*at].address_bytes == 0)
        return cards[*at].reason;

    uint32_t bytes;
    const char *address = address_of(id, rank, &bytes);
    return fs_transport.domains[id]->driver->unreachable(choosing->ports[id], address, bytes);
}

/* Picks the cheapest driver so far for each rank elsewhere, and returns the worst such cost. */
static uint64_t choose(const struct choosing *choosing)
{
    uint64_t worst = 0;
    for (int rank = 0; rank < fs_job.ranks; rank++) {
        if (fs_node_has(rank))
            continue;

        uint64_t best = UINT64_MAX;
        fs_transport.driver_of[rank] = FS_DRIVERS;
        for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
            const struct card *cards = choosing->cards[id];
            int at;
            if (cards == NULL || obstacle(choosing, id, rank, &at) != NULL)
                continue;
            uint64_t cost = (uint64_t)cards[rank].cost + cards[fs_job.rank].cost;
            if (cost < best) {
                best = cost;
                fs_transport.driver_of[rank] = (uint8_t)id;
            }
        }
        worst = fs_max(worst, best);
    }
    return worst;
}

static bool host_has_adapter(void)
{
    glob_t found;
    int result = glob("/sys/class/{infiniband,cxi}/*", GLOB_BRACE | GLOB_NOSORT, NULL, &found);
    globfree(&found);
    return result != GLOB_NOMATCH;
}

/* Without an adapter there is only TCP, on which the drivers differ too little to load another. */
static bool could_do_better(uint64_t worst)
{
    return worst == UINT64_MAX || (worst >= EMULATION_COST && host_has_adapter());
}

/* Sets `*settled` if no rank could gain from another driver. */
static farside_status_t try_driver(struct choosing *choosing, enum fs_driver_id id, bool *settled)
{
    struct card *cards = calloc((size_t)fs_job.ranks, sizeof *cards);
    choosing->cards[id] = cards;
    farside_status_t status = fs_boot_agree(cards ? FARSIDE_OK : FS_FAIL_MEMORY("addresses"));
    if (cards == NULL || status != FARSIDE_OK)
        return status;

    struct card card = make_card(choosing, id);
    status = fs_boot_allgather(&card, sizeof card, cards);
    if (status == FARSIDE_OK)
        status = exchange_addresses(choosing, id);
    if (status != FARSIDE_OK)
        return status;

    uint64_t wanting = could_do_better(choose(choosing));
    status = fs_boot_allgather(&wanting, sizeof wanting, choosing->words);
    *settled = true;
    for (int rank = 0; rank < fs_job.ranks; rank++)
        *settled &= choosing->words[rank] == 0;
    return status;
}

static farside_status_t explain_unreachable(const struct choosing *choosing, int rank)
{
    char text[FS_ERROR_LENGTH];
    snprintf(text, sizeof text, "shm: %s",
             fs_settings.transport & 1U << FS_DRIVER_SHM ? "it shares no memory with this rank"
                                                         : "FARSIDE_TRANSPORT leaves it out");
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++) {
        int at;
        const char *reason = obstacle(choosing, id, rank, &at);
        size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "; %s, on rank %d: %s", fs_driver_names[id], at,
                 reason);
    }
    return FS_FAIL(FARSIDE_ERR_UNREACHABLE, "no driver reaches rank %d. %s", rank, text);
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

static farside_status_t open_network(struct choosing *choosing)
{
    farside_status_t status = FARSIDE_OK;
    bool settled = false;
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS && !settled; id++) {
        status = try_driver(choosing, id, &settled);
        if (status != FARSIDE_OK)
            return status;
    }

    bool used[FS_DRIVERS] = {[FS_DRIVER_SHM] = true};
    for (int rank = 0; rank < fs_job.ranks && status == FARSIDE_OK; rank++) {
        if (fs_transport.driver_of[rank] == FS_DRIVERS)
            status = explain_unreachable(choosing, rank);
        else
            used[fs_transport.driver_of[rank]] = true;
    }
    for (enum fs_driver_id id = FS_DRIVER_SHM; id < FS_DRIVERS; id++) {
        if (!used[id])
            close_driver(id, &choosing->ports[id]);
        else if (id != FS_DRIVER_SHM)
            warn_of_tcp(id);
    }
    return fs_boot_agree(status);
}

static farside_status_t prepare(struct choosing *choosing)
{
    fs_transport.driver_of = calloc((size_t)fs_job.ranks, 1);
    choosing->words = calloc((size_t)fs_job.ranks, sizeof *choosing->words);
    if (fs_transport.driver_of == NULL || choosing->words == NULL)
        return FS_FAIL_MEMORY("the table of ranks");
    if (getrandom(&fs_transport.key, sizeof fs_transport.key, 0) != sizeof fs_transport.key)
        return FS_FAIL_ERRNO("get random bytes");
    return open_driver(FS_DRIVER_SHM, choosing->receiver, &fs_transport.domains[FS_DRIVER_SHM],
                       &choosing->ports[FS_DRIVER_SHM]);
}

static farside_status_t open_all(struct choosing *choosing)
{
    farside_status_t status = fs_boot_agree(prepare(choosing));
    if (status == FARSIDE_OK)
        status = fs_boot_allgather(&fs_transport.key, sizeof fs_transport.key, choosing->words);
    if (status != FARSIDE_OK)
        return status;
    fs_transport.key = choosing->words[0];

    for (int rank = 0; rank < fs_job.ranks; rank++)
        fs_transport.networked |= !fs_node_has(rank);
    return fs_transport.networked ? open_network(choosing) : FARSIDE_OK;
}

farside_status_t fs_transport_open(const struct fs_receiver *receiver,
                                   struct fs_port *ports[FS_DRIVERS])
{
    services.rank = fs_job.rank;
    services.ranks = fs_job.ranks;
    services.place = fs_node.members > 1 ? fs_node.own : fs_job.rank;

    struct choosing choosing = {.receiver = receiver, .ports = ports};
    farside_status_t status = open_all(&choosing);

    free(choosing.words);
    for (enum fs_driver_id id = FS_DRIVER_SHM; id < FS_DRIVERS; id++) {
        free(choosing.cards[id]);
        if (status != FARSIDE_OK)
            close_driver(id, &ports[id]);
    }
    if (status != FARSIDE_OK)
        fs_transport_close();
    return status;
}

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
    struct fs_shm_address neighbour = {(uint32_t)fs_node.member_of[rank], 0};
    uint32_t bytes = sizeof neighbour;
    const void *address = &neighbour;
    if (id != FS_DRIVER_SHM)
        address = address_of(id, rank, &bytes);
    return port->domain->driver->connect(port, address, bytes, owner, endpoint);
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
