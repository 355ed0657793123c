#include "memory/survey.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* A thread's stack has a short inaccessible mapping just below it. */
#define LONGEST_STACK_GUARD (64 * FS_KIB)

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Drivers need not count the pages that they pin, and those of GPUs don't. */
static bool may_pin(const char *name)
{
    return (starts_with(name, "/dev/") && !starts_with(name, "/dev/shm/") &&
            !starts_with(name, "/dev/zero")) ||
           starts_with(name, "/[aio]") || starts_with(name, "anon_inode:[io_uring]");
}

static bool is_stack_guard(const struct fs_area *area, uint64_t stack)
{
    return area->protection == PROT_NONE && area->range.bytes <= LONGEST_STACK_GUARD &&
           area->range.start + area->range.bytes == stack;
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE NAME". */
static void add_area(struct fs_survey *survey, char *line)
{
    const uint64_t start = strtoull(line, &line, 16);
    const uint64_t end = strtoull(line + 1, &line, 16);
    const char *mode = line + 1;
    const uint64_t offset = strtoull(mode + 4, &line, 16);
    const unsigned major = (unsigned)strtoul(line, &line, 16);
    const unsigned minor = (unsigned)strtoul(line + 1, &line, 16);
    const uint64_t inode = strtoull(line, &line, 10);
    const char *name = line + strspn(line, " \n");

    struct fs_area *area = &survey->areas[survey->count];
    *area = (struct fs_area){.range = {start, end - start},
                             .protection = (mode[0] == 'r' ? PROT_READ : 0) |
                                           (mode[1] == 'w' ? PROT_WRITE : 0) |
                                           (mode[2] == 'x' ? PROT_EXEC : 0)};
    area->is_plain =
        starts_with(mode, "rw-p") &&
        (*name == '\0' || starts_with(name, "[heap]") || starts_with(name, "[anon:")) &&
        (survey->count == 0 || !is_stack_guard(area - 1, start));
    if (mode[3] == 's') {
        area->device = makedev(major, minor);
        area->inode = inode;
        area->offset = offset;
    }
    if (may_pin(name))
        survey->pinning = "the process uses a device or asynchronous I/O, which may pin pages";
    survey->count++;
}

static bool read_areas(struct fs_survey *survey)
{
    FILE *file = fopen("/proc/self/maps", "re");
    if (file == NULL)
        return false;

    char *line = NULL;
    size_t length = 0;
    size_t room = 0;
    while (getline(&line, &length, file) > 0) {
        if (survey->count == room) {
            room = 2 * room + 256;
            struct fs_area *areas = realloc(survey->areas, room * sizeof *areas);
            if (areas == NULL)
                break;
            survey->areas = areas;
        }
        add_area(survey, line);
    }
    const bool is_complete = feof(file);
    free(line);
    fclose(file);
    return is_complete;
}

static bool read_counts(struct fs_survey *survey)
{
    FILE *file = fopen("/proc/self/status", "re");
    if (file == NULL)
        return false;
    for (char line[128]; fgets(line, sizeof line, file) != NULL;) {
        if ((starts_with(line, "VmPin:") || starts_with(line, "VmLck:")) &&
            strtoull(line + strlen("VmPin:"), NULL, 10) != 0)
            survey->pinning = "the process has pinned or locked pages";
    }
    fclose(file);
    return true;
}

static bool read_descriptors(struct fs_survey *survey)
{
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        const int flags =
            entry->d_name[0] == '.' ? -1 : fcntl((int)strtol(entry->d_name, NULL, 10), F_GETFL);
        if (flags >= 0 && (flags & O_DIRECT))
            survey->pinning = "the process has a file open for direct I/O, which pins pages";
    }
    closedir(folder);
    return true;
}

bool fs_survey_take(struct fs_survey *survey)
{
    *survey = (struct fs_survey){0};
    if (read_counts(survey) && read_descriptors(survey) && read_areas(survey))
        return true;
    free(survey->areas);
    *survey = (struct fs_survey){0};
    return false;
}

/* The file has the number of the thread's system call, and then its arguments. */
static bool sleeps_in(int threads, const char *thread, struct fs_range pages)
{
    char path[NAME_MAX + sizeof "/syscall"];
    char text[64] = "";
    snprintf(path, sizeof path, "%s/syscall", thread);
    const int file = openat(threads, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);

    char *next = text;
    if (length <= 0 || strtol(next, &next, 10) != SYS_futex)
        return false;
    const uint64_t address = strtoull(next, &next, 16);
    return fs_range_holds(&pages, address, 1) && !(strtoull(next, NULL, 16) & FUTEX_PRIVATE_FLAG);
}

bool fs_survey_finds_sleeper(struct fs_range pages)
{
    DIR *folder = opendir("/proc/self/task");
    if (folder == NULL)
        return true;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder)) != NULL;)
        found = entry->d_name[0] != '.' && sleeps_in(dirfd(folder), entry->d_name, pages);
    closedir(folder);
    return found;
}
