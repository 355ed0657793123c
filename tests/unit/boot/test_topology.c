/* Locality, on this machine and on ones that are described to hwloc. */
#include <criterion/criterion.h>
#include <dirent.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"
#include "boot/topology.h"

#define SETS(mask)                                                                                 \
    " cpuset=\"" mask "\" complete_cpuset=\"" mask "\" nodeset=\"" mask                            \
    "\" complete_nodeset=\"" mask "\""
#define PACKAGE(index, mask, device)                                                               \
    "<object type=\"Package\"" SETS(                                                               \
        mask) ">\n<object type=\"NUMANode\" os_index=\"" index                                     \
              "\"" SETS(mask) "/>\n<object type=\"PU\" os_index=\"" index                          \
                              "\"" SETS(mask) "/>\n"                                               \
                                              "<object type=\"OSDev\" name=\"" device              \
                                              "\" osdev_type=\"3\"/>\n</object>\n"

/* Each package has one CPU, one NUMA node and one network device. */
static const char *const two_packages[] = {
    "<?xml version=\"1.0\"?>\n<topology version=\"2.0\">\n",
    "<object type=\"Machine\" allowed_cpuset=\"0x3\" allowed_nodeset=\"0x3\"" SETS("0x3") ">\n",
    PACKAGE("0", "0x1", "mlx5_0"),
    PACKAGE("1", "0x2", "mlx5_1"),
    "</object>\n</topology>\n",
};

static void describe_two_packages(void)
{
    int fd = memfd_create("topology", 0);
    cr_assert_geq(fd, 0);
    for (size_t i = 0; i < FS_COUNT_OF(two_packages); i++)
        dprintf(fd, "%s", two_packages[i]);

    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    setenv("HWLOC_XMLFILE", path, 1);
    setenv("HWLOC_THISSYSTEM", "1", 1); /* So that hwloc reads the real binding. */
}

static void bind_to(size_t first, size_t last)
{
    cpu_set_t wanted, granted;
    CPU_ZERO(&wanted);
    for (size_t cpu = first; cpu <= last; cpu++)
        CPU_SET(cpu, &wanted);
    if (sched_setaffinity(0, sizeof wanted, &wanted) != 0 ||
        sched_getaffinity(0, sizeof granted, &granted) != 0 || !CPU_EQUAL(&wanted, &granted))
        cr_skip_test("this process may not use CPUs %zu to %zu", first, last);

    DIR *threads = opendir("/proc/self/task"); /* Criterion has one of its own. */
    cr_assert_not_null(threads);
    for (struct dirent *entry; (entry = readdir(threads)) != NULL;)
        sched_setaffinity((pid_t)strtol(entry->d_name, NULL, 10), sizeof wanted, &wanted);
    closedir(threads);
}

/* The policy that fs_topology_place() leaves on a new page. */
static int place_page(unsigned long *nodes)
{
    size_t bytes = (size_t)getpagesize();
    void *page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(page, MAP_FAILED);
    fs_topology_place(page, bytes);

    int mode = -1;
    unsigned long mask[16] = {0};
    if (syscall(SYS_get_mempolicy, &mode, mask, 1024L, page, (long)MPOL_F_ADDR) != 0)
        cr_skip_test("this kernel or container has no memory policies");
    *nodes = mask[0];
    munmap(page, bytes);
    return mode;
}

static bool has_mapped(const char *library)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    cr_assert_not_null(maps);
    bool found = false;
    for (char line[512]; !found && fgets(line, sizeof line, maps) != NULL;)
        found = strstr(line, library) != NULL;
    fclose(maps);
    return found;
}

TestSuite(topology, .fini = fs_topology_close);

Test(topology, the_cpus_are_those_of_the_binding)
{
    bind_to(1, 1);
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    struct fs_cpus cpus, expected = {{0x2}};
    fs_topology_cpus(&cpus);
    cr_expect_arr_eq(&cpus, &expected, sizeof cpus);
}

Test(topology, the_machine_is_counted)
{
    setenv("HWLOC_SYNTHETIC", "package:3 numa:2(memory=1048576) pu:4", 1);
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    struct fs_machine machine = fs_topology_machine();
    cr_expect_eq(machine.packages, 3);
    cr_expect_eq(machine.numa_nodes, 6);
    cr_expect_eq(machine.cpus, 24);
    cr_expect_eq(machine.memory_bytes, 6 << 20);
}

Test(topology, high_cpu_numbers_wrap_round)
{
    setenv("HWLOC_SYNTHETIC", "pu:2(indexes=70,1027)", 1);
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    struct fs_cpus cpus, expected = {{1 << 3, 1 << 6}};
    fs_topology_cpus(&cpus);
    cr_expect_arr_eq(&cpus, &expected, sizeof cpus);
}

Test(topology, the_process_is_left_as_it_was)
{
    cpu_set_t before, after;
    char **environment = environ;
    unsetenv("HWLOC_PLUGINS_PATH");
    sched_getaffinity(0, sizeof before, &before);

    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    cr_expect_eq(fs_topology_distance("no such device"), UINT_MAX);

    sched_getaffinity(0, sizeof after, &after);
    cr_expect(CPU_EQUAL(&before, &after));
    cr_expect_eq(environ, environment);
    cr_expect_null(getenv("HWLOC_PLUGINS_PATH"));
    cr_expect(has_mapped("libhwloc"));
    cr_expect_not(has_mapped("/hwloc_"), "a plugin is loaded");
}

Test(topology, the_host_name_tells_hosts_apart)
{
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    uint64_t first = fs_topology_host();
    fs_topology_close();
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    cr_expect_eq(fs_topology_host(), first);
    fs_topology_close();

    if (unshare(CLONE_NEWUTS) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWUTS) != 0)
        cr_skip_test("a private host name needs root or user namespaces");
    cr_assert_eq(sethostname("elsewhere", 9), 0);
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    cr_expect_neq(fs_topology_host(), first);
}

Test(topology, oversubscription_counts_only_ranks_that_compete)
{
    setenv("HWLOC_SYNTHETIC", "pu:2", 1); /* This process has CPUs 0 and 1, and comes first. */
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);

    static const struct {
        bool shares;
        uint64_t masks[6];
    } cases[] = {
        {false, {0x3}},
        {false, {0x3, 0x3}},
        {true, {0x3, 0x3, 0x3}},
        {true, {0x3, 0x1, 0x2}},
        {true, {0x3, 0x3, 0x3, 0xff}},     /* Spare CPUs are of no use to those confined. */
        {false, {0x3, 0xf, 0xf, 0xf}},     /* The others can move aside. */
        {true, {0x3, 0xf, 0xf, 0xf, 0xf}}, /* They can't. */
        {false, {0x3, 0x4, 0x4, 0x4}},     /* The crowd is elsewhere. */
        {true, {0x3, 0x6, 0x6, 0x5}},      /* Sets that overlap without nesting. */
    };
    for (size_t i = 0; i < FS_COUNT_OF(cases); i++) {
        struct fs_cpus ranks[6] = {0};
        size_t count = 0;
        for (; cases[i].masks[count] != 0; count++)
            ranks[count].bits[0] = cases[i].masks[count];
        cr_expect_eq(fs_topology_oversubscribed(ranks, count), cases[i].shares, "case %zu", i);
    }
}

Test(topology, a_bound_process_prefers_its_own_node, .init = describe_two_packages)
{
    bind_to(0, 0);
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    unsigned long nodes;
    cr_expect_eq(place_page(&nodes), MPOL_PREFERRED);
    cr_expect_eq(nodes, 0x1);
}

Test(topology, an_unbound_process_prefers_no_node, .init = describe_two_packages)
{
    bind_to(0, 1);
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    unsigned long nodes;
    cr_expect_eq(place_page(&nodes), MPOL_DEFAULT);
}

Test(topology, the_memory_policy_of_the_user_stands, .init = describe_two_packages)
{
    bind_to(0, 0);
    unsigned long nodes = 0x1;
    if (syscall(SYS_set_mempolicy, (long)MPOL_INTERLEAVE, &nodes, 64L) != 0)
        cr_skip_test("this kernel or container has no memory policies");
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    cr_expect_eq(place_page(&nodes), MPOL_DEFAULT);
}

Test(topology, the_device_of_the_own_package_is_nearest, .init = describe_two_packages)
{
    bind_to(1, 1);
    cr_assert_eq(fs_topology_open(), FARSIDE_OK);
    cr_expect_lt(fs_topology_distance("mlx5_1"), fs_topology_distance("mlx5_0"));
    cr_expect_eq(fs_topology_distance("mlx5_1:1"), fs_topology_distance("mlx5_1"));
    cr_expect_lt(fs_topology_distance("mlx5_0"), fs_topology_distance("mlx5_"));
}
