/* The memory that is left, read from made-up /proc and /sys trees. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "../check.h"
#include "node/available.h"

static char root[] = "/tmp/farside-test-XXXXXX";

static void make_root(void)
{
    CHECK(mkdtemp(root) != NULL);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + sizeof root; (slash = strchr(slash, '/')) != NULL; slash++) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    CHECK(file != NULL);
    CHECK(fputs(text, file) >= 0 && fclose(file) == 0);
}

TestSuite(available, .init = make_root, .fini = remove_root);

Test(available, nothing_readable_means_no_limit)
{
    cr_assert_eq(fs_memory_available(root), UINT64_MAX);
    put("proc/meminfo", "MemAvailable: plenty\n");
    put("proc/self/cgroup", "nonsense\n\n0::/missing\n");
    cr_assert_eq(fs_memory_available(root), UINT64_MAX);
}

Test(available, the_machine_sets_the_limit_where_cgroups_have_none)
{
    put("proc/meminfo", "MemTotal:  9000 kB\nMemFree:  10 kB\nMemAvailable:    5000 kB\n");
    put("proc/self/cgroup", "4:memory:/job\n0::/job\n");
    put("sys/fs/cgroup/job/memory.max", "max\n");
    put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9223372036854771712\n");
    cr_assert_eq(fs_memory_available(root), 5000 * FS_KIB);
}

Test(available, the_tightest_enclosing_cgroup_counts)
{
    put("proc/meminfo", "MemAvailable: 5000 kB\n");
    put("proc/self/cgroup", "0::/job/step/task\n");
    put("sys/fs/cgroup/job/step/task/memory.max", "9000\n");
    put("sys/fs/cgroup/job/step/task/memory.current", "1000\n");
    cr_assert_eq(fs_memory_available(root), 8000);

    put("sys/fs/cgroup/job/memory.max", "20000\n");
    put("sys/fs/cgroup/job/memory.current", "17000\n");
    cr_assert_eq(fs_memory_available(root), 3000);

    put("sys/fs/cgroup/job/memory.current", "20001\n");
    cr_assert_eq(fs_memory_available(root), 0);
}

Test(available, a_container_sees_its_limit_at_the_mount_point)
{
    put("proc/self/cgroup", "0::/\n");
    put("sys/fs/cgroup/memory.max", "7000\n");
    cr_assert_eq(fs_memory_available(root), 7000);
    put("proc/self/cgroup", "0::/a/path/of/the/host\n");
    cr_assert_eq(fs_memory_available(root), 7000);
}

Test(available, the_page_cache_gives_way)
{
    put("proc/self/cgroup", "0::/job\n");
    put("sys/fs/cgroup/job/memory.max", "10000\n");
    put("sys/fs/cgroup/job/memory.current", "9000\n");
    put("sys/fs/cgroup/job/memory.stat", "file 8000\ninactive_file 300\nactive_file 20\n");
    cr_assert_eq(fs_memory_available(root), 1320);
}

Test(available, version_one_of_cgroups_is_read)
{
    put("proc/self/cgroup", "12:cpu,cpuacct:/other\n11:memory:/job\n");
    put("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
    put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "10000\n");
    put("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "9000\n");
    put("sys/fs/cgroup/memory/job/memory.stat",
        "active_file 1\ntotal_inactive_file 300\ntotal_active_file 20\n");
    cr_assert_eq(fs_memory_available(root), 1320);
}
