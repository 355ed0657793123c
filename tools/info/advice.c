/* Finds what is set up badly on a rank, and says what to do about it. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "check.h"

/* A rank whose network is this many times slower than the job's median has a fault of its own. */
#define OUTLIER 10

/* ---- Looking -------------------------------------------------------------------------------- */

static bool kernel_refuses_copies(farside_team_t *node)
{
    struct process {
        int64_t id;
        void *word;
    } own = {getpid(), &own}, *all = resize(NULL, (size_t)farside_team_ranks(node), sizeof own);
    require(farside_team_allgather(node, &own, sizeof own, all));

    const struct process next = all[(farside_team_rank(node) + 1) % farside_team_ranks(node)];
    int64_t id = 0;
    const bool is_refused = process_vm_readv((pid_t)next.id, &(struct iovec){&id, sizeof id}, 1,
                                             &(struct iovec){next.word, sizeof id}, 1, 0) < 0 ||
                            id != next.id;
    require(farside_team_barrier(node));
    free(all);
    return is_refused && farside_team_ranks(node) > 1;
}

static bool has_adapter(void)
{
    glob_t found;
    const int result = glob("/sys/class/{infiniband,cxi}/*", GLOB_BRACE, NULL, &found);
    globfree(&found);
    return result == 0;
}

static uint64_t hash_settings(void)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < farside_setting_count(); i++) {
        farside_setting_info_t setting = {.size = sizeof setting};
        require(farside_setting_info(i, &setting));
        for (const char *letter = setting.value; *letter != '\0'; letter++)
            hash = hash * 257 + (unsigned char)*letter + i;
    }
    return hash;
}

/* Asking about a driver loads it, so this stops at the one that is in use. */
static void inspect_network(struct findings *findings)
{
    const struct trial *trial = &findings->trials[FAR][ALLOCATED];
    for (size_t i = 0; trial->target >= 0 && i < farside_driver_count(); i++) {
        farside_driver_info_t driver = {.size = sizeof driver};
        require(farside_driver_info(i, &driver));
        if (strcmp(driver.name, trial->driver) == 0) {
            snprintf(findings->device, sizeof findings->device, "%s on %s", driver.name,
                     driver.device);
            findings->is_woken_by_timer = !driver.wakes;
            return;
        }
    }
}

void inspect_setup(farside_team_t *node, struct findings *findings)
{
    farside_topology_info_t topology = {.size = sizeof topology};
    char all_cpus[32];
    struct rlimit limit;
    require(farside_topology_info(&topology));
    snprintf(all_cpus, sizeof all_cpus, "0-%u", topology.cpus - 1);

    findings->is_oversubscribed = topology.oversubscribed;
    findings->is_unbound = topology.numa_nodes > 1 && strcmp(topology.binding, all_cpus) == 0;
    findings->kernel_refuses_copies = kernel_refuses_copies(node);
    findings->has_adapter = has_adapter();
    findings->has_lock_limit =
        getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    findings->settings = hash_settings();
    inspect_network(findings);
}

/* ---- Advising ------------------------------------------------------------------------------- */

struct job {
    const struct report *report;
    const struct findings *all;
    double median_us; /* Of an atomic between nodes. */
};

enum fault {
    OVERSUBSCRIBED,
    UNBOUND,
    NO_KERNEL_COPIES,
    HOST_IS_SPLIT,
    ADAPTER_UNUSED,
    LOCK_LIMIT,
    TIMER,
    OTHER_SETTINGS,
    SLOW,
    FAULTS
};

static const char *const advice[FAULTS] = {
    [OVERSUBSCRIBED] = "Ranks have to share CPUs. Start fewer on a node, or bind each to its own.",
    [UNBOUND] = "Ranks may run on any NUMA node. Have the launcher bind them.",
    [NO_KERNEL_COPIES] =
        "The kernel refuses process_vm_readv between neighbours, so long copies are "
        "slower. See kernel.yama.ptrace_scope, or the container's rules.",
    [HOST_IS_SPLIT] = "Ranks of one host share no memory. Allow shm in FARSIDE_TRANSPORT, and run "
                      "them in one container.",
    [ADAPTER_UNUSED] = "The node has a network adapter, but uses TCP. See the drivers' reasons "
                       "above, and FARSIDE_LOG=info.",
    [LOCK_LIMIT] = "Locked memory is limited, and an adapter needs `ulimit -l unlimited`.",
    [TIMER] = "The network can't wake a thread, so an idle target's first answer takes up to 2 ms.",
    [OTHER_SETTINGS] =
        "The FARSIDE_* settings differ from rank 0's. Have the launcher pass them on.",
    [SLOW] =
        "The network is over ten times slower than most ranks'. Look at that node and the next.",
};

static bool uses_tcp(const struct findings *findings)
{
    return strstr(findings->device, " on tcp") != NULL ||
           strstr(findings->device, " on net") != NULL;
}

static bool has_fault(const struct job *job, int rank, enum fault fault)
{
    const struct findings *own = &job->all[rank];
    const struct trial *far = &own->trials[FAR][ALLOCATED];
    const struct place *places = job->report->places;
    const bool faults[FAULTS] = {
        [OVERSUBSCRIBED] = own->is_oversubscribed,
        [UNBOUND] = own->is_unbound,
        [NO_KERNEL_COPIES] = own->kernel_refuses_copies,
        [HOST_IS_SPLIT] =
            far->target >= 0 && strcmp(places[rank].host, places[far->target].host) == 0,
        [ADAPTER_UNUSED] = own->has_adapter && uses_tcp(own),
        [LOCK_LIMIT] = own->has_adapter && own->has_lock_limit,
        [TIMER] = own->is_woken_by_timer,
        [OTHER_SETTINGS] = own->settings != job->all[0].settings,
        [SLOW] = far->target >= 0 && far->atomic_us > OUTLIER * job->median_us};
    return faults[fault];
}

void print_advice(const struct report *report, const struct findings *all)
{
    double *times = resize(NULL, (size_t)farside_ranks(), sizeof *times);
    size_t count = 0;
    for (int rank = 0; rank < farside_ranks(); rank++) {
        if (all[rank].trials[FAR][ALLOCATED].target >= 0)
            times[count++] = all[rank].trials[FAR][ALLOCATED].atomic_us;
    }
    const struct job job = {report, all, count > 0 ? median_of(times, count) : 0};
    free(times);

    const char *heading = "\nSet up badly\n";
    for (enum fault fault = 0; fault < FAULTS; fault++) {
        int first = -1, ranks = 0;
        for (int rank = farside_ranks() - 1; rank >= 0; rank--) {
            if (has_fault(&job, rank, fault)) {
                first = rank;
                ranks++;
            }
        }
        if (ranks == 0)
            continue;
        printf("%s  %s\n      On %d rank%s, of which the first is rank %d, on %s.\n", heading,
               advice[fault], ranks, ranks == 1 ? "" : "s", first, report->places[first].host);
        heading = "";
    }
}
