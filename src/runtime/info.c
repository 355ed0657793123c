/* The calls of farside_info.h. */
#include <farside_info.h>

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/settings.h"
#include "base/sized.h"
#include "boot/boot.h"
#include "boot/topology.h"
#include "device/kinds.h"
#include "link/call.h"
#include "node/node.h"
#include "transport/transport.h"

#define CPU_LIMIT (CHAR_BIT * sizeof(struct fs_cpus))

/* What the returned strings point to. Each part is written once, under the lock. */
static struct {
    char host[HOST_NAME_MAX + 1];
    char binding[3 * CPU_LIMIT];
    struct probe {
        bool done;
        struct fs_driver_facts facts;
        char reason[FS_ERROR_LENGTH];
    } probes[FS_DRIVERS];
} kept;
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;

static farside_status_t check_running(void)
{
    return farside_ranks() > 0 ? FARSIDE_OK : FS_FAIL(FARSIDE_ERR_STATE, "Farside is not running");
}

static farside_status_t check_index(const char *what, size_t index, size_t count)
{
    if (index >= count)
        return FS_FAIL(FARSIDE_ERR_ARG, "there is no %s %zu; they are 0 to %zu", what, index,
                       count - 1);
    return check_running();
}

static bool has_cpu(const struct fs_cpus *cpus, size_t cpu)
{
    return cpu < CPU_LIMIT && (cpus->bits[cpu / 64] >> cpu % 64 & 1) != 0;
}

static void list_cpus(char *text, size_t size)
{
    struct fs_cpus cpus;
    fs_topology_cpus(&cpus);
    for (size_t cpu = 0; cpu < CPU_LIMIT; cpu++) {
        bool continues = cpu > 0 && has_cpu(&cpus, cpu - 1);
        if (!has_cpu(&cpus, cpu) || (continues && has_cpu(&cpus, cpu + 1)))
            continue;
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%zu", continues ? "-" : used > 0 ? "," : "", cpu);
    }
}

farside_status_t farside_topology_info(farside_topology_info_t *info)
{
    farside_status_t status = check_running();
    if (status != FARSIDE_OK)
        return status;

    pthread_mutex_lock(&kept_lock);
    if (kept.binding[0] == '\0') {
        gethostname(kept.host, sizeof kept.host - 1);
        list_cpus(kept.binding, sizeof kept.binding);
    }
    pthread_mutex_unlock(&kept_lock);

    struct fs_machine machine = fs_topology_machine();
    farside_topology_info_t ours = {.host = kept.host,
                                    .start = fs_job.source,
                                    .packages = machine.packages,
                                    .numa_nodes = machine.numa_nodes,
                                    .cpus = machine.cpus,
                                    .memory_bytes = machine.memory_bytes,
                                    .binding = kept.binding,
                                    .oversubscribed = fs_node.oversubscribed};
    for (int rank = 0; rank < fs_job.ranks; rank++)
        ours.node_ranks += fs_node_has(rank);
    return fs_sized_write("farside_topology_info_t", &ours, sizeof ours, info);
}

size_t farside_driver_count(void)
{
    return FS_DRIVERS;
}

static const struct probe *probe_driver(enum fs_driver_id id)
{
    struct probe *probe = &kept.probes[id];
    pthread_mutex_lock(&kept_lock);
    if (!probe->done && fs_transport_probe(id, &probe->facts) != FARSIDE_OK)
        snprintf(probe->reason, sizeof probe->reason, "%s", farside_last_error());
    probe->done = true;
    pthread_mutex_unlock(&kept_lock);
    return probe;
}

static farside_cost_t public_cost(struct fs_cost cost)
{
    return (farside_cost_t){cost.overhead_ns, cost.latency_ns, cost.bytes_per_us};
}

static void describe_driver(enum fs_driver_id id, const struct fs_driver_facts *facts,
                            farside_driver_info_t *info)
{
    const struct fs_capabilities *can = &facts->capabilities;
    info->device = can->device;
    info->max_packet = can->max_packet;
    info->max_tail = can->max_tail;
    info->max_rma = can->max_rma;
    info->offload = can->offload;
    info->atomics = can->atomics != 0;
    info->wakes = facts->wakes;
    info->send = public_cost(can->send);
    info->put = public_cost(can->put);
    info->get = public_cost(can->get);
    for (int rank = 0; rank < fs_job.ranks; rank++)
        info->peers += rank != fs_job.rank && fs_transport.driver_of[rank] == id;
}

farside_status_t farside_driver_info(size_t index, farside_driver_info_t *info)
{
    farside_status_t status = check_index("driver", index, FS_DRIVERS);
    if (status != FARSIDE_OK)
        return status;

    enum fs_driver_id id = (enum fs_driver_id)index;
    const struct probe *probe = probe_driver(id);
    farside_driver_info_t ours = {.name = fs_driver_names[id]};
    if (probe->reason[0] != '\0')
        ours.reason = probe->reason;
    else
        describe_driver(id, &probe->facts, &ours);
    return fs_sized_write("farside_driver_info_t", &ours, sizeof ours, info);
}

size_t farside_memory_kind_count(void)
{
    return fs_kinds_count();
}

/* Looking for a kind can take the home context, which a handler must not. */
farside_status_t farside_memory_kind_info(size_t index, farside_memory_kind_info_t *info)
{
    farside_status_t status = check_index("kind of memory", index, fs_kinds_count());
    if (status != FARSIDE_OK || (status = fs_enter(__func__)) != FARSIDE_OK)
        return status;

    const farside_memory_kind_info_t ours = fs_kind_describe(index);
    return fs_sized_write("farside_memory_kind_info_t", &ours, sizeof ours, info);
}

farside_status_t farside_memory_kind_start(const char *name)
{
    const struct fs_device_module *module;
    farside_status_t status = check_running();
    if (status != FARSIDE_OK || (status = fs_enter(__func__)) != FARSIDE_OK)
        return status;
    if (name == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the name is null", __func__);

    const bool muted = fs_error_mute(true);
    status = fs_kind_start(name, &module);
    fs_error_mute(muted);
    return status;
}

size_t farside_setting_count(void)
{
    return fs_settings_count();
}

farside_status_t farside_setting_info(size_t index, farside_setting_info_t *info)
{
    farside_status_t status = check_index("setting", index, fs_settings_count());
    if (status != FARSIDE_OK)
        return status;

    farside_setting_info_t ours = fs_settings_describe(index);
    return fs_sized_write("farside_setting_info_t", &ours, sizeof ours, info);
}
