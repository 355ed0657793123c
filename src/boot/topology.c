/*
 * Asks hwloc a few questions and keeps only the answers. A topology never outlives the call that
 * loads it: it is large, and while one exists without plugins, no other user of hwloc in the
 * process would get them either.
 */
#include "boot/topology.h"

#include <hwloc.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"

#define CPU_WORDS FS_COUNT_OF(((struct fs_cpus *)NULL)->bits)
#define MAX_NODES 1024
#define NODE_WORDS (MAX_NODES / (CHAR_BIT * sizeof(unsigned long)))

/* Modes of mbind(2). Older kernel headers lack the second. */
enum {
    PREFER_ONE = 1,
    PREFER_MANY = 5
};

struct device {
    char name[64];
    unsigned distance;
};

/* Written by fs_topology_open() and fs_topology_close() alone. */
static struct {
    uint64_t host;
    struct fs_machine machine;
    hwloc_cpuset_t cpus;
    int near_count; /* 0 if pages are best left where the kernel puts them. */
    unsigned long near_nodes[NODE_WORDS];
    char **environment; /* See init_without_plugins(). */
} here;

/* Listed on first use, since finding devices takes several times as long as all the rest. */
static struct {
    bool listed;
    size_t count;
    struct device *list;
} devices;
static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;

/*
 * hwloc's plugins bring in X11, OpenCL and libxml2, megabytes that Linux's own discovery doesn't
 * need, and only a variable keeps them out. setenv() could free the array under another thread's
 * getenv(), so a copy stands in for a moment, and stays readable afterwards.
 */
static int init_without_plugins(hwloc_topology_t *topology)
{
    static char no_plugins[] = "HWLOC_PLUGINS_PATH=";
    char **original = environ;
    size_t count = 0;
    while (original != NULL && original[count] != NULL)
        count++;

    free(here.environment);
    here.environment = calloc(count + 2, sizeof *here.environment);
    if (here.environment == NULL)
        return -1;
    for (size_t i = 0; i < count; i++)
        here.environment[i] = original[i];
    here.environment[count] = no_plugins; /* Last, so that the user's own setting wins. */

    atomic_thread_fence(memory_order_release); /* Fills the copy before any thread can find it. */
    environ = here.environment;
    int result = hwloc_topology_init(topology);
    environ = original;
    return result;
}

/* Returns null, with errno set, on failure. */
static hwloc_topology_t load(enum hwloc_type_filter_e io_filter)
{
    hwloc_topology_t topology;
    if (init_without_plugins(&topology) != 0)
        return NULL;

    /* This component, where it exists, moves the thread to each CPU in turn. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_io_types_filter(topology, io_filter);
    if (hwloc_topology_load(topology) != 0) {
        hwloc_topology_destroy(topology);
        return NULL;
    }
    return topology;
}

static uint64_t identify_host(void)
{
    /* Where either can't be read, the other has to do. */
    char name[HOST_NAME_MAX + 1] = "";
    char boot_id[40] = "";
    gethostname(name, sizeof name - 1);
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file != NULL) {
        if (fgets(boot_id, sizeof boot_id, file) == NULL)
            boot_id[0] = '\0';
        fclose(file);
    }

    uint64_t hash = 0;
    for (const char *c = boot_id; *c != '\0'; c++)
        hash = fs_hash(hash, (unsigned char)*c);
    for (const char *c = name; *c != '\0'; c++)
        hash = fs_hash(hash, (unsigned char)*c);
    return hash;
}

static struct fs_machine measure_machine(hwloc_topology_t topology)
{
    return (struct fs_machine){
        .packages = (unsigned)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE),
        .numa_nodes = (unsigned)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE),
        .cpus = (unsigned)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU),
        .memory_bytes = hwloc_get_root_obj(topology)->total_memory,
    };
}

/* There is no preference if all nodes are equally near, or the user has a policy (numactl). */
static void find_near_nodes(hwloc_topology_t topology, hwloc_nodeset_t nodes)
{
    hwloc_membind_policy_t policy;
    int flags = HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET;
    if (hwloc_get_membind(topology, nodes, &policy, flags) != 0 ||
        policy != HWLOC_MEMBIND_FIRSTTOUCH)
        return;

    if (hwloc_cpuset_to_nodeset(topology, here.cpus, nodes) != 0 ||
        hwloc_bitmap_isequal(nodes, hwloc_topology_get_topology_nodeset(topology)))
        return;
    hwloc_bitmap_to_ulongs(nodes, NODE_WORDS, here.near_nodes);
    here.near_count = hwloc_bitmap_weight(nodes);
}

farside_status_t fs_topology_open(void)
{
    farside_status_t status = FARSIDE_OK;
    hwloc_topology_t topology = load(HWLOC_TYPE_FILTER_KEEP_NONE);
    if (topology == NULL) {
        status = FS_FAIL_ERRNO("load the node's topology with hwloc");
        fs_topology_close();
        return status;
    }

    here.host = identify_host();
    here.machine = measure_machine(topology);
    here.cpus = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology));
    hwloc_bitmap_t scratch = hwloc_bitmap_alloc();
    if (here.cpus != NULL && scratch != NULL) {
        if (hwloc_get_cpubind(topology, scratch, HWLOC_CPUBIND_PROCESS) == 0 &&
            hwloc_bitmap_intersects(scratch, here.cpus))
            hwloc_bitmap_and(here.cpus, here.cpus, scratch);
        find_near_nodes(topology, scratch);
    } else {
        status = FS_FAIL_MEMORY("a set of CPUs");
        fs_topology_close();
    }
    hwloc_bitmap_free(scratch);
    hwloc_topology_destroy(topology);
    return status;
}

void fs_topology_close(void)
{
    hwloc_bitmap_free(here.cpus);
    free(here.environment);
    free(devices.list);
    memset(&here, 0, sizeof here);
    memset(&devices, 0, sizeof devices);
}

struct fs_machine fs_topology_machine(void)
{
    return here.machine;
}

uint64_t fs_topology_host(void)
{
    return here.host;
}

void fs_topology_cpus(struct fs_cpus *cpus)
{
    *cpus = (struct fs_cpus){0};
    for (int cpu = -1; (cpu = hwloc_bitmap_next(here.cpus, cpu)) >= 0;)
        cpus->bits[(size_t)cpu / 64 % CPU_WORDS] |= UINT64_C(1) << cpu % 64;
}

static bool is_within(const struct fs_cpus *inner, const struct fs_cpus *outer)
{
    for (size_t i = 0; i < CPU_WORDS; i++) {
        if ((inner->bits[i] & ~outer->bits[i]) != 0)
            return false;
    }
    return true;
}

static bool intersect(const struct fs_cpus *a, const struct fs_cpus *b)
{
    for (size_t i = 0; i < CPU_WORDS; i++) {
        if ((a->bits[i] & b->bits[i]) != 0)
            return true;
    }
    return false;
}

/* Whether more ranks are confined to `cpus` than it has CPUs. */
static bool is_crowded(const struct fs_cpus *cpus, const struct fs_cpus *ranks, size_t count)
{
    size_t room = 0, confined = 0;
    for (size_t i = 0; i < CPU_WORDS; i++)
        room += (size_t)__builtin_popcountll(cpus->bits[i]);
    for (size_t i = 0; i < count; i++)
        confined += is_within(&ranks[i], cpus);
    return confined > room;
}

/*
 * This is Hall's condition, tried on each set that contains ours, and on all that touch it taken
 * together. It is exact where sets nest, as threads, cores and packages do.
 */
bool fs_topology_oversubscribed(const struct fs_cpus *ranks, size_t count)
{
    struct fs_cpus mine, nearby = {0};
    fs_topology_cpus(&mine);
    for (size_t i = 0; i < count; i++) {
        if (is_within(&mine, &ranks[i]) && is_crowded(&ranks[i], ranks, count))
            return true;
        if (intersect(&mine, &ranks[i])) {
            for (size_t word = 0; word < CPU_WORDS; word++)
                nearby.bits[word] |= ranks[i].bits[word];
        }
    }
    return is_crowded(&nearby, ranks, count);
}

void fs_topology_place(void *base, size_t bytes)
{
    if (here.near_count == 0 || bytes == 0)
        return;

    /* A kernel or container that refuses leaves the pages near whoever touches them first. */
    const size_t lead = (uintptr_t)base % (size_t)getpagesize();
    syscall(SYS_mbind, (char *)base - lead, lead + bytes,
            (long)(here.near_count == 1 ? PREFER_ONE : PREFER_MANY), here.near_nodes,
            MAX_NODES + 1L, 0L);
}

/* The number of CPUs in the smallest part of the machine that holds the device and this process. */
static unsigned measure_distance(hwloc_topology_t topology, hwloc_obj_t device)
{
    hwloc_obj_t part = hwloc_get_non_io_ancestor_obj(topology, device);
    while (part->parent != NULL && !hwloc_bitmap_isincluded(here.cpus, part->cpuset))
        part = part->parent;
    return (unsigned)hwloc_bitmap_weight(part->cpuset);
}

static void list_devices(void)
{
    hwloc_topology_t topology = load(HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (topology == NULL) {
        fs_log(FS_LOG_INFO, "hwloc cannot list the devices, so all count as equally near");
        return;
    }

    const int count = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_OS_DEVICE) +
                      hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PCI_DEVICE);
    devices.list = count > 0 ? calloc((size_t)count, sizeof *devices.list) : NULL;
    devices.count = 0;
    hwloc_obj_t object = NULL;
    while (devices.list != NULL && (object = hwloc_get_next_osdev(topology, object)) != NULL) {
        struct device *device = &devices.list[devices.count++];
        snprintf(device->name, sizeof device->name, "%s", object->name ? object->name : "");
        device->distance = measure_distance(topology, object);
    }
    while (devices.list != NULL && (object = hwloc_get_next_pcidev(topology, object)) != NULL) {
        const struct hwloc_pcidev_attr_s *pci = &object->attr->pcidev;
        struct device *device = &devices.list[devices.count++];
        snprintf(device->name, sizeof device->name, "%04x:%02x:%02x.%x", pci->domain, pci->bus,
                 pci->dev, pci->func);
        device->distance = measure_distance(topology, object);
    }
    hwloc_topology_destroy(topology);
}

unsigned fs_topology_distance(const char *device)
{
    pthread_mutex_lock(&devices_lock);
    if (!devices.listed)
        list_devices();
    devices.listed = true;
    pthread_mutex_unlock(&devices_lock);

    for (size_t i = 0; i < devices.count; i++) {
        const size_t length = strlen(devices.list[i].name);
        /* UCX appends the port. */
        if (strncmp(devices.list[i].name, device, length) == 0 &&
            strchr(":", device[length]) != NULL)
            return devices.list[i].distance;
    }
    return UINT_MAX;
}
