/* What hwloc knows of this node, and of this process's place on it. */
#ifndef FS_BOOT_TOPOLOGY_H
#define FS_BOOT_TOPOLOGY_H

#include <farside.h>

/* The CPUs that a process may run on, in a form that can be sent. Higher numbers wrap round. */
struct fs_cpus {
    uint64_t bits[16];
};

/* The part of the machine that this process is allowed, whatever it is bound to. */
struct fs_machine {
    unsigned packages, numa_nodes, cpus;
    uint64_t memory_bytes;
};

farside_status_t fs_topology_open(void);
void fs_topology_close(void);

struct fs_machine fs_topology_machine(void);

/* Equal for processes under one running kernel and host name. */
uint64_t fs_topology_host(void);

void fs_topology_cpus(struct fs_cpus *cpus);

/*
 * Whether this process has to share a CPU, given the CPUs of the `count` ranks on its host, itself
 * included.
 */
bool fs_topology_oversubscribed(const struct fs_cpus *ranks, size_t count);

/*
 * Asks that the pages of this range, not yet touched, come from the NUMA nodes nearest this
 * process's CPUs. It is a preference: it never fails, and a full node spills over. Thread-safe.
 */
void fs_topology_place(void *base, size_t bytes);

/*
 * How far a network device ("mlx5_0", "eth0", "0000:41:00.0") is from this process's CPUs. Lower is
 * nearer, and all devices that hwloc doesn't know are equally far: UINT_MAX. Thread-safe.
 */
unsigned fs_topology_distance(const char *device);

#endif
