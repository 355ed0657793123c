/* Creates the UCP context: which devices it uses, how TCP is tuned, and what it can promise. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "transport/ucx/ucx.h"

/* The other transports have segments of 8 KiB, which UCP's headers share. */
#define SEGMENT_PACKET ((size_t)8000)
#define SEGMENT_TAIL (SEGMENT_PACKET - 256)

#define MAX_RMA (1024 * FS_MIB)
#define MAX_RESOURCES 128
#define NAME_LENGTH 32

/*
 * Over TCP a packet must fit one segment, or UCP puts it together again with a malloc and a copy.
 * A lent buffer fits the send segment, and with its tail the receive segment.
 */
static const struct {
    const char *name, *value;
    const char *partner; /* A setting that must agree with it. */
} tcp_settings[] = {
    {"TX_SEG_SIZE", "121K", "RX_SEG_SIZE"},
    {"RX_SEG_SIZE", "301K", "TX_SEG_SIZE"},
    {"CONN_NB", "y", "CONN_NB"}, /* Or connecting to a silent host blocks for minutes. */
};

_Static_assert(FS_NET_TCP_PACKET < 121 * FS_KIB &&
                   FS_NET_TCP_PACKET + FS_NET_TCP_TAIL < 301 * FS_KIB,
               "the segments above hold a packet");

/* From worst to best. */
enum medium {
    MEDIUM_LOCAL,
    MEDIUM_LOOPBACK,
    MEDIUM_TCP,
    MEDIUM_DATAGRAM, /* A fast network, on which UCP may emulate RMA. */
    MEDIUM_RDMA
};

struct resource {
    char transport[NAME_LENGTH], device[NAME_LENGTH];
    enum medium medium;
    double gigabits; /* Known for verbs devices only, like the distance. */
    unsigned distance;
};

struct inventory {
    struct resource resources[MAX_RESOURCES];
    size_t count;
    const struct resource *best;
    bool has_tcp;
};

static enum medium medium_of(const struct resource *resource)
{
    static const struct {
        const char *transport;
        enum medium medium;
    } known[] = {{"rc_verbs", MEDIUM_RDMA},     {"rc_mlx5", MEDIUM_RDMA},
                 {"dc_mlx5", MEDIUM_RDMA},      {"ugni_rdma", MEDIUM_RDMA},
                 {"ud_verbs", MEDIUM_DATAGRAM}, {"ud_mlx5", MEDIUM_DATAGRAM},
                 {"srd", MEDIUM_DATAGRAM},      {"tcp", MEDIUM_TCP}};

    if (strcmp(resource->device, "lo") == 0)
        return MEDIUM_LOOPBACK;
    for (size_t i = 0; i < FS_COUNT_OF(known); i++)
        if (strcmp(resource->transport, known[i].transport) == 0)
            return known[i].medium == MEDIUM_RDMA && fs_net_is_omni_path(resource->device)
                       ? MEDIUM_DATAGRAM
                       : known[i].medium;
    return MEDIUM_LOCAL;
}

/* A verbs device is named like "mlx5_0:1". */
static bool split_device(const struct resource *resource, char adapter[NAME_LENGTH],
                         char port[NAME_LENGTH])
{
    return resource->medium >= MEDIUM_DATAGRAM &&
           sscanf(resource->device, "%31[^:]:%31s", adapter, port) == 2;
}

static void measure_device(struct resource *resource)
{
    char adapter[NAME_LENGTH], port[NAME_LENGTH], path[4 * NAME_LENGTH];
    if (!split_device(resource, adapter, port))
        return;
    (void)snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%s/rate", adapter, port);
    resource->gigabits = fs_net_read_number(path);
    resource->distance = fs_net_services.distance(adapter);
}

/* Speed comes before distance, or a near management port would beat the cluster's network. */
static bool better(const struct resource *a, const struct resource *b)
{
    if (a->medium != b->medium)
        return a->medium > b->medium;
    if (a->gigabits != b->gigabits)
        return a->gigabits > b->gigabits;
    return a->distance < b->distance;
}

/* UCP tells which transports the user's settings have left it only in print. */
static farside_status_t take_inventory(ucp_context_h context, struct inventory *inventory)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (stream != NULL)
        ucp_context_print_info(context, stream);
    if (stream == NULL || fclose(stream) != 0) {
        free(text);
        return FS_NET_FAIL_MEMORY("the list of UCX's devices");
    }

    *inventory = (struct inventory){.best = inventory->resources};
    char *rest = text;
    for (char *line; inventory->count < MAX_RESOURCES && (line = strsep(&rest, "\n")) != NULL;) {
        struct resource *resource = &inventory->resources[inventory->count];
        if (sscanf(line, "# resource %*s : md %*s dev %*s flags %*s %31[^/]/%31s",
                   resource->transport, resource->device) != 2)
            continue;
        inventory->count++;
        resource->medium = medium_of(resource);
        measure_device(resource);
        inventory->has_tcp |= strcmp(resource->transport, "tcp") == 0;
        if (better(resource, inventory->best))
            inventory->best = resource;
    }
    free(text);

    if (inventory->count == 0)
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "UCX %s lists no transport",
                           ucp_get_version_string());
    return FARSIDE_OK;
}

/*
 * Lists the network devices but for adapters that are farther away than the best one, or all of
 * them, and returns whether any is left out. TCP interfaces all stay, since they may lead to
 * different networks.
 */
static bool list_devices(const struct inventory *inventory, bool adapters, char *list, size_t size)
{
    bool narrowed = false;
    size_t used = 0;
    list[0] = '\0';
    for (size_t i = 0; i < inventory->count; i++) {
        const struct resource *resource = &inventory->resources[i];
        if (resource->medium >= MEDIUM_DATAGRAM &&
            (!adapters || resource->distance > inventory->best->distance))
            narrowed = true;
        else if (resource->medium != MEDIUM_LOCAL)
            used += (size_t)snprintf(list + used, size - used, "%s%s", used > 0 ? "," : "",
                                     resource->device);
    }
    return narrowed;
}

static bool user_set(const char *prefix, const char *name)
{
    char variable[2 * NAME_LENGTH];
    (void)snprintf(variable, sizeof(variable), "UCX_%s%s", prefix, name);
    return getenv(variable) != NULL;
}

static bool user_set_tcp(const char *name)
{
    return user_set("TCP_", name) || user_set("", name);
}

static void modify(ucp_config_t *config, const char *prefix, const char *name, const char *value)
{
    char key[2 * NAME_LENGTH];
    (void)snprintf(key, sizeof(key), "%s%s", prefix, name);
    ucs_status_t status = ucp_config_modify(config, key, value);
    fs_net_services.log(FS_LOG_DEBUG, "UCX_%s=%s: %s", key, value, ucs_status_string(status));
}

static void tune_tcp(ucp_config_t *config)
{
    unsigned major, minor, release;
    ucp_get_version(&major, &minor, &release);
    /* Earlier releases know a transport's settings here only by their bare names. */
    const char *prefix = major > 1 || minor >= 17 ? "TCP_" : "";

    for (size_t i = 0; i < FS_COUNT_OF(tcp_settings); i++)
        if (!user_set_tcp(tcp_settings[i].name) && !user_set_tcp(tcp_settings[i].partner))
            modify(config, prefix, tcp_settings[i].name, tcp_settings[i].value);
}

/*
 * UCX's cache of registrations has no bounds of its own. It gets half of one CPU's share of the
 * memory, and leaves half of what may be locked to the windows.
 */
static void bound_cache(ucp_config_t *config)
{
    size_t bytes = (size_t)(sysconf(_SC_PHYS_PAGES) / sysconf(_SC_NPROCESSORS_ONLN)) *
                   (size_t)sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        bytes = fs_min(bytes, limit.rlim_cur);
    char size[NAME_LENGTH];
    (void)snprintf(size, sizeof size, "%zu", bytes / 2);

    const char *const bounds[][2] = {{"RCACHE_MAX_REGIONS", "1024"}, {"RCACHE_MAX_SIZE", size}};
    for (size_t i = 0; i < FS_COUNT_OF(bounds); i++)
        if (!user_set("", bounds[i][0]) && !user_set("IB_", bounds[i][0]))
            modify(config, "", bounds[i][0], bounds[i][1]);
}

/* UCX warns of a setting for a transport that it lacks, so they depend on what there is. */
struct tuning {
    bool tcp, adapter;
    const char *devices; /* Null for all. */
};

/* The settings touch this context alone, so a host MPI's use of UCX stays as it was. */
static farside_status_t create_context(struct tuning tuning, ucp_context_h *context,
                                       struct inventory *inventory)
{
    ucp_config_t *config;
    ucs_status_t result = ucp_config_read(NULL, NULL, &config);
    if (result != UCS_OK)
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "UCX rejects its UCX_* settings: %s",
                           ucs_status_string(result));
    /*
     * Otherwise a rank reaches its own memory with the CPU's atomics, which an adapter's do not
     * exclude. In Debian's 1.13, those also fail to store an AND or an OR. With no adapter that
     * has atomics, UCX emulates them all at the target.
     */
    modify(config, "", "ATOMIC_MODE", "device");
    if (tuning.tcp)
        tune_tcp(config);
    if (tuning.adapter)
        bound_cache(config);
    if (tuning.devices != NULL)
        modify(config, "", "NET_DEVICES", tuning.devices);

    ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED |
                      UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
        .features = UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 |
                    UCP_FEATURE_WAKEUP,
        .mt_workers_shared = 1,
        .estimated_num_eps = (size_t)fs_net_services.ranks,
    };
    result = ucp_init(&params, config, context);
    ucp_config_release(config);
    if (result != UCS_OK)
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "cannot start UCX %s: %s",
                           ucp_get_version_string(), ucs_status_string(result));

    farside_status_t status = take_inventory(*context, inventory);
    if (status != FARSIDE_OK)
        ucp_cleanup(*context);
    return status;
}

static struct fs_ucx_reach reach_of(const struct inventory *inventory)
{
    struct fs_ucx_reach reach = {.host = fs_net_host_id(), .lifeline = {.six = {0}}};
    for (size_t i = 0; i < inventory->count; i++) {
        const struct resource *resource = &inventory->resources[i];
        /* The accelerated transports talk to the plain ones: "rc_mlx5" to "rc_verbs". */
        char family[NAME_LENGTH];
        (void)snprintf(family, sizeof(family), "%.*s", (int)strcspn(resource->transport, "_"),
                       resource->transport);
        uint64_t bit = UINT64_C(1) << fs_net_hash_text(family) % 64;
        if (strcmp(family, "self") != 0)
            reach.near |= bit;
        if (resource->medium >= MEDIUM_TCP)
            reach.far |= bit;
    }

    /* On TCP, UCX sees a death by itself. */
    char adapter[NAME_LENGTH], port[NAME_LENGTH];
    if (split_device(inventory->best, adapter, port))
        fs_net_find_address(adapter, port, &reach.lifeline.four);
    return reach;
}

static void describe(const struct resource *best, struct fs_capabilities *capabilities)
{
    *capabilities = (struct fs_capabilities){
        .max_packet = SEGMENT_PACKET,
        .max_tail = SEGMENT_TAIL,
        .max_rma = MAX_RMA,
        .is_adapter = best->medium >= MEDIUM_DATAGRAM,
        .offload = best->medium == MEDIUM_RDMA,
        .atomics = (1U << (FS_DRIVER_COMPARE_AND_SWAP + 1)) - 1,
    };
    (void)snprintf(capabilities->device, sizeof(capabilities->device), "%s/%s", best->transport,
                   best->device);

    if (best->medium == MEDIUM_TCP || best->medium == MEDIUM_LOOPBACK) {
        capabilities->max_packet = FS_NET_TCP_PACKET;
        capabilities->max_tail = FS_NET_TCP_TAIL;
        capabilities->send = (struct fs_cost){6000, 6000, 4000};
        capabilities->put = (struct fs_cost){6000, 20000, 3000};
        capabilities->get = (struct fs_cost){6000, 20000, 3000};
    } else {
        fs_net_estimate_fabric(best->gigabits, capabilities);
        /* On datagrams, UCP itself has to acknowledge and resend. */
        if (best->medium == MEDIUM_DATAGRAM)
            capabilities->send.overhead_ns += 200;
    }
}

/*
 * UCX does not say whether the adapter reaches that memory, or only its own copies do. With the
 * protocols of 1.16 and later, a put works either way.
 */
static bool takes_cuda_memory(uint64_t memory_types)
{
    unsigned major, minor, release;
    ucp_get_version(&major, &minor, &release);
    return fs_net_services.cuda_device_of != NULL && (memory_types >> UCS_MEMORY_TYPE_CUDA & 1) &&
           (major > 1 || minor >= 16);
}

farside_status_t fs_ucx_context_open(struct fs_ucx_domain *domain)
{
    struct inventory inventory;
    farside_status_t status =
        create_context((struct tuning){.tcp = true}, &domain->context, &inventory);
    if (status != FARSIDE_OK)
        return status;

    /* Only a context can show the devices, so a wrong guess costs a second one. */
    char devices[MAX_RESOURCES * NAME_LENGTH];
    bool has_adapter = inventory.best->medium >= MEDIUM_DATAGRAM;
    struct tuning tuning = {.tcp = inventory.has_tcp,
                            .adapter =
                                has_adapter && fs_net_may_use_adapter(inventory.best->device)};
    if (list_devices(&inventory, tuning.adapter, devices, sizeof(devices)) &&
        !(tuning.adapter && user_set("", "NET_DEVICES")))
        tuning.devices = devices;

    if (has_adapter || !tuning.tcp) {
        ucp_cleanup(domain->context);
        if (has_adapter && devices[0] == '\0')
            return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "UCX has only %s%s", inventory.best->device,
                               fs_net_lock_limit());
        status = create_context(tuning, &domain->context, &inventory);
        if (status != FARSIDE_OK)
            return status;
    }

    ucp_context_attr_t attributes = {.field_mask =
                                         UCP_ATTR_FIELD_REQUEST_SIZE | UCP_ATTR_FIELD_MEMORY_TYPES};
    ucs_status_t result = ucp_context_query(domain->context, &attributes);
    if (result != UCS_OK) {
        ucp_cleanup(domain->context);
        return FS_NET_FAIL(FARSIDE_ERR_TRANSPORT, "cannot query UCX: %s",
                           ucs_status_string(result));
    }
    domain->request_bytes = attributes.request_size;
    domain->is_deaf = strcmp(inventory.best->transport, "srd") == 0;
    domain->reach = reach_of(&inventory);
    describe(inventory.best, &domain->base.capabilities);
    domain->base.capabilities.reaches_devices =
        domain->base.capabilities.offload && takes_cuda_memory(attributes.memory_types);
    return FARSIDE_OK;
}
