#include "node/available.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* The file names of one cgroup version. The page cache counts as used, but would give way. */
struct cgroup_version {
    const char *controller; /* As /proc/self/cgroup lists it. */
    const char *mount, *limit, *usage, *active_cache, *inactive_cache;
};

static const struct cgroup_version versions[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", "active_file ", "inactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "total_active_file ", "total_inactive_file "},
};

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length > 0 && (size_t)length < sizeof path ? fopen(path, "re") : NULL;
}

/* The number after `key` at the start of a line, or else `absent`. */
static uint64_t read_number(const char *folder, const char *name, const char *key, uint64_t absent)
{
    FILE *file = open_in(folder, name);
    if (file == NULL)
        return absent;

    uint64_t value = absent;
    char line[256];
    while (fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, key, strlen(key)) == 0) {
            char *end;
            uint64_t number = strtoull(line + strlen(key), &end, 10);
            value = end == line + strlen(key) ? absent : number;
            break;
        }
    }
    fclose(file);
    return value;
}

static uint64_t room_in(const struct cgroup_version *version, const char *folder)
{
    uint64_t limit = read_number(folder, version->limit, "", UINT64_MAX);
    if (limit >= INT64_MAX / 2)
        return UINT64_MAX;

    uint64_t usage = read_number(folder, version->usage, "", 0);
    uint64_t cache = read_number(folder, "memory.stat", version->active_cache, 0) +
                     read_number(folder, "memory.stat", version->inactive_cache, 0);
    usage -= fs_min(cache, usage);
    return limit - fs_min(usage, limit);
}

/* Walks from the process's cgroup up to the mount point. */
static uint64_t room_along(const struct cgroup_version *version, const char *root, const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%.*s", root, version->mount, (int)strcspn(path, "\n"),
             path);
    size_t top = strlen(root) + strlen(version->mount);

    uint64_t room = room_in(version, folder);
    for (char *slash; (slash = strrchr(folder + top, '/')) != NULL;) {
        *slash = '\0';
        room = fs_min(room, room_in(version, folder));
    }
    return room;
}

uint64_t fs_memory_available(const char *root)
{
    uint64_t kib = read_number(root, "proc/meminfo", "MemAvailable:", UINT64_MAX);
    uint64_t room = kib == UINT64_MAX ? kib : kib * FS_KIB;

    FILE *file = open_in(root, "proc/self/cgroup");
    if (file == NULL)
        return room;

    char line[PATH_MAX / 2];
    while (fgets(line, sizeof line, file) != NULL) {
        const char *entry = line + strspn(line, "0123456789");
        for (size_t i = 0; i < FS_COUNT_OF(versions); i++) {
            size_t length = strlen(versions[i].controller);
            if (strncmp(entry, versions[i].controller, length) == 0)
                room = fs_min(room, room_along(&versions[i], root, entry + length));
        }
    }
    fclose(file);
    return room;
}
