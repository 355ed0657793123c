#include "site.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "table.h"

static struct {
    struct fs_table by_stack;       /* This rank's sites, by the hash of a whole stack. */
    struct fs_table by_frames;      /* The same, by that of their own frames. It owns them. */
    struct fs_table sent, received; /* By rank and id. */
} sites;

static uint64_t key_of(int rank, uint32_t id)
{
    return (uint64_t)rank << 32 | id;
}

void fs_sites_close(void)
{
    fs_table_clear(&sites.by_stack, NULL);
    fs_table_clear(&sites.by_frames, free);
    fs_table_clear(&sites.sent, NULL);
    fs_table_clear(&sites.received, free);
}

/* ---- Taking --------------------------------------------------------------------------------- */

/* The loader has no name for the executable. */
static void find_file(const char *name, char *file, size_t capacity)
{
    char path[PATH_MAX];
    const char *real = realpath(*name != '\0' ? name : "/proc/self/exe", path);
    snprintf(file, capacity, "%s", real != NULL ? real : "?");
}

static bool starts_with_any(const char *path, const char *const *prefixes)
{
    const char *name = strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
    while (*prefixes != NULL && strncmp(name, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes != NULL;
}

/* The frames start behind those of Farside and of MPI's bindings, and end at the C library's. */
static void fill_frames(struct fs_site *site, const struct fs_stack *stack)
{
    static const char *const ours[] = {"libfarside", "farside-check", "libmpi_",
                                       "libmpifort", "libmpichfort",  NULL};
    bool is_behind = false;
    size_t count = 0;
    for (int i = 0; i < stack->count && count < FS_SITE_FRAMES; i++) {
        Dl_info info;
        struct link_map *map;
        if (dladdr1(stack->addresses[i], &info, (void **)&map, RTLD_DL_LINKMAP) == 0 ||
            starts_with_any(map->l_name, (const char *const[]){"libc.", NULL}))
            break;
        if (starts_with_any(map->l_name, ours)) {
            is_behind = true;
        } else if (is_behind) {
            struct fs_site_frame *frame = &site->frames[count++];
            frame->offset = (uintptr_t)stack->addresses[i] - 1 - map->l_addr;
            find_file(map->l_name, frame->file, sizeof frame->file);
        }
    }
}

static uint64_t hash_bytes(const void *data, size_t bytes)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < bytes; i++)
        hash = fs_hash(hash, ((const uint8_t *)data)[i]);
    return hash;
}

const struct fs_site *fs_site_of(const struct fs_stack *stack, const char *call)
{
    uint64_t hash = 0;
    for (int i = 0; i < stack->count; i++)
        hash = fs_hash(hash, (uintptr_t)stack->addresses[i]);
    struct fs_site *known = fs_table_find(&sites.by_stack, hash);
    if (known != NULL)
        return known;

    struct fs_site *site = fs_check_allocate(1, sizeof *site);
    fs_host->name_call(call, site->call, sizeof site->call);
    fill_frames(site, stack);
    void **place = fs_table_place(&sites.by_frames, hash_bytes(site, sizeof *site));
    if (*place == NULL) {
        site->id = (uint32_t)sites.by_frames.count;
        *place = site;
    } else {
        free(site);
    }
    return *fs_table_place(&sites.by_stack, hash) = *place;
}

/* ---- Passing on ----------------------------------------------------------------------------- */

void fs_site_send(int rank, const struct fs_site *site)
{
    void **sent = fs_table_place(&sites.sent, key_of(rank, site->id));
    if (*sent != NULL)
        return;
    *sent = (void *)site;
    fs_mail_send(rank, FS_MAIL_SITE, site, sizeof *site, NULL, 0);
}

bool fs_read_site(int source, const char *body, size_t bytes)
{
    struct fs_site site;
    if (bytes != sizeof site)
        return false;
    memcpy(&site, body, sizeof site);
    site.call[sizeof site.call - 1] = '\0';
    for (struct fs_site_frame *frame = site.frames; frame < site.frames + FS_SITE_FRAMES; frame++)
        frame->file[sizeof frame->file - 1] = '\0';

    void **place = fs_table_place(&sites.received, key_of(source, site.id));
    if (*place == NULL)
        *place = memcpy(fs_check_allocate(1, sizeof site), &site, sizeof site);
    return true;
}

const struct fs_site *fs_site_find(int rank, uint32_t id)
{
    return fs_table_find(&sites.received, key_of(rank, id));
}

/* ---- Reading -------------------------------------------------------------------------------- */

/* Gives the first line that a command prints. It gets no preloaded library. */
static void ask(char *const *command, char *line, size_t capacity)
{
    int ends[2];
    posix_spawn_file_actions_t actions;
    pid_t child;
    *line = '\0';
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const bool runs =
        posix_spawnp(&child, *command, &actions, NULL, command, (char *[]){NULL}) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    const ssize_t got = runs ? TEMP_FAILURE_RETRY(read(ends[0], line, capacity - 1)) : 0;
    close(ends[0]);
    if (runs)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    line[got > 0 ? got : 0] = '\0';
    line[strcspn(line, "\n")] = '\0';
}

void fs_site_locate(const struct fs_site_frame *frame, char *text, size_t capacity)
{
    char offset[24];
    snprintf(offset, sizeof offset, "%#" PRIx64, frame->offset);
    ask((char *[]){(char *)"addr2line", (char *)"-e", (char *)frame->file, offset, NULL}, text,
        capacity);

    char *note = strstr(text, " (discriminator");
    if (note != NULL)
        *note = '\0';
    const char *line = strrchr(text, ':');
    if (line == NULL || line[1] < '1' || line[1] > '9')
        snprintf(text, capacity, "%s+%s", frame->file, offset);
}

struct search {
    const struct fs_site_frame *frame;
    void *address;
};

static int try_object(struct dl_phdr_info *object, size_t size, void *arg)
{
    struct search *search = arg;
    char file[sizeof search->frame->file];
    (void)size;
    find_file(object->dlpi_name, file, sizeof file);
    if (strcmp(file, search->frame->file) == 0)
        search->address = (void *)(uintptr_t)(object->dlpi_addr + search->frame->offset + 1);
    return search->address != NULL;
}

void *fs_site_address(const struct fs_site_frame *frame)
{
    struct search search = {frame, NULL};
    if (frame->file[0] != '\0')
        dl_iterate_phdr(try_object, &search);
    return search.address;
}
