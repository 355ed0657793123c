/* Facts about the host that both network drivers need. */
#include "transport/module/module.h"

#include <ifaddrs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINE_LENGTH 96

/* On verbs, UCX pins over 60 MiB for one port, and rxm over 30. */
#define ADAPTER_BYTES (128 * FS_MIB)

struct fs_services fs_net_services;

/* Leaves the line empty if the file can't be read. */
static void read_line(const char *path, char line[LINE_LENGTH])
{
    FILE *file = fopen(path, "re");
    if (file == NULL || fgets(line, LINE_LENGTH, file) == NULL)
        line[0] = '\0';
    if (file != NULL)
        (void)fclose(file);
}

uint64_t fs_net_host_id(void)
{
    char boot[LINE_LENGTH];
    read_line("/proc/sys/kernel/random/boot_id", boot);

    struct stat network;
    bool known = stat("/proc/self/ns/net", &network) == 0;
    return fs_hash(fs_net_hash_text(boot), known ? network.st_ino : 0);
}

void fs_net_find_address(const char *adapter, const char *port, struct sockaddr_in *address)
{
    const char *const adapters = "/sys/class/infiniband";
    char path[PATH_MAX], ethernet[LINE_LENGTH];
    (void)snprintf(path, sizeof path, "%s/%s/ports/%s/gid_attrs/ndevs/0", adapters, adapter, port);
    read_line(path, ethernet);
    ethernet[strcspn(ethernet, "\n")] = '\0';

    struct ifaddrs *list;
    if (getifaddrs(&list) != 0)
        return;
    for (const struct ifaddrs *each = list; each != NULL; each = each->ifa_next) {
        if (each->ifa_addr == NULL || each->ifa_addr->sa_family != AF_INET)
            continue;
        (void)snprintf(path, sizeof path, "%s/%s/device/net/%s", adapters, adapter, each->ifa_name);
        if (strcmp(each->ifa_name, ethernet) == 0 || access(path, F_OK) == 0) {
            memcpy(address, each->ifa_addr, sizeof *address);
            break;
        }
    }
    freeifaddrs(list);
}

double fs_net_read_number(const char *path)
{
    char line[LINE_LENGTH];
    read_line(path, line);
    return strtod(line, NULL);
}

uint64_t fs_net_hash_text(const char *text)
{
    uint64_t hash = 0;
    for (; *text != '\0'; text++)
        hash = fs_hash(hash, (unsigned char)*text);
    return hash;
}

const char *fs_net_lock_limit(void)
{
    static _Thread_local char text[LINE_LENGTH];
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return "";
    (void)snprintf(text, sizeof(text), "; locked memory is limited to %zu KiB (ulimit -l)",
                   (size_t)limit.rlim_cur / FS_KIB);
    return text;
}

/* Privileges may lift the limit, so it takes a try. That touches no page. */
static bool can_lock(size_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >= bytes)
        return true;
    void *pages = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return false;
    bool locked = mlock2(pages, bytes, MLOCK_ONFAULT) == 0;
    munmap(pages, bytes);
    return locked;
}

bool fs_net_is_omni_path(const char *device)
{
    return strncmp(device, "hfi1", strlen("hfi1")) == 0 ||
           strncmp(device, "qib", strlen("qib")) == 0;
}

bool fs_net_may_use_adapter(const char *device)
{
    if (can_lock(ADAPTER_BYTES))
        return true;
    fs_net_services.log(FS_LOG_WARN, "%s goes unused, since it needs %zu MiB%s", device,
                        ADAPTER_BYTES / FS_MIB, fs_net_lock_limit());
    return false;
}

void fs_net_estimate_fabric(double gigabits, struct fs_capabilities *capabilities)
{
    const uint32_t copied = 6000; /* Packets are copied at both ends, which bounds their rate. */
    uint32_t wire = (uint32_t)((gigabits > 0 ? gigabits : 100) * 1000 / 8);
    uint32_t packets = wire < copied ? wire : copied;

    capabilities->send = (struct fs_cost){200, 1200, packets};
    /* A put is timed to its flush, so both take a round trip. */
    capabilities->put = capabilities->offload ? (struct fs_cost){150, 2000, wire}
                                              : (struct fs_cost){300, 2600, packets};
    capabilities->get = capabilities->put;
}
