#include "node/node.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "boot/topology.h"
#include "node/bell.h"
#include "node/extent.h"
#include "node/handover.h"

struct fs_node_state fs_node = {.fd = -1};

/* What each rank tells all others. */
struct card {
    uint64_t host;
    uint64_t group; /* Equal for ranks that may share memory. */
    uint64_t token;
    struct fs_cpus cpus;
};

/* What joining needs, and drops afterwards. The arrays are by rank. */
struct joining {
    struct card *cards;
    struct fs_cpus *cpus;
    int *leaders;
    int listener;
};

static size_t header_bytes(void)
{
    return fs_align_up(sizeof(struct fs_node_header) +
                           (size_t)fs_node.members * sizeof(struct fs_member),
                       fs_page_bytes());
}

static uint64_t inode_of(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? file.st_ino : 0;
}

/* Abstract sockets belong to a network namespace, and only one user's ranks may share memory. */
static uint64_t group_of(uint64_t host)
{
    if (!(fs_settings.transport & 1U << FS_DRIVER_SHM))
        return fs_hash(host, fs_node.token);

    return fs_hash(fs_hash(host, inode_of("/proc/self/ns/net")), geteuid());
}

static farside_status_t prepare(struct joining *joining, struct card *card)
{
    size_t ranks = (size_t)fs_job.ranks;
    joining->cards = calloc(ranks, sizeof *joining->cards);
    joining->cpus = calloc(ranks, sizeof *joining->cpus);
    joining->leaders = calloc(ranks, sizeof *joining->leaders);
    fs_node.member_of = calloc(ranks, sizeof *fs_node.member_of);
    fs_node.may_cross = calloc(ranks, sizeof *fs_node.may_cross);
    fs_node.rank = fs_job.rank;
    if (!joining->cards || !joining->cpus || !joining->leaders || !fs_node.member_of ||
        !fs_node.may_cross)
        return FS_FAIL_MEMORY("the table of ranks");

    if (getrandom(&fs_node.token, sizeof fs_node.token, 0) != sizeof fs_node.token)
        return FS_FAIL_ERRNO("get random bytes");

    card->host = fs_topology_host();
    card->group = group_of(card->host);
    card->token = fs_node.token;
    fs_topology_cpus(&card->cpus);

    farside_status_t status = fs_bell_open();
    if (status != FARSIDE_OK)
        return status;
    return fs_handover_listen(fs_node.token, &joining->listener);
}

/* Gives a slot to each rank of this one's group. The lowest is the leader. */
static void assign_slots(const struct joining *joining)
{
    const struct card *own = &joining->cards[fs_job.rank];
    size_t on_host = 0;

    for (int rank = 0; rank < fs_job.ranks; rank++) {
        const struct card *card = &joining->cards[rank];
        if (card->host == own->host)
            joining->cpus[on_host++] = card->cpus;
        if (card->group == own->group && fs_node.members == 0)
            fs_node.leader = rank;
        fs_node.member_of[rank] = card->group == own->group ? fs_node.members++ : -1;
    }
    fs_node.own = fs_node.member_of[fs_job.rank];
    fs_node.oversubscribed = fs_topology_oversubscribed(joining->cpus, on_host);
}

static farside_status_t map_header(void)
{
    void *header = NULL;
    farside_status_t status = fs_extent_map((struct fs_extent){0, header_bytes()}, &header);
    if (status == FARSIDE_OK)
        fs_node.header = header;
    return status;
}

static farside_status_t create_file(void)
{
    fs_node.leader = fs_job.rank;
    fs_node.fd = memfd_create("farside", MFD_CLOEXEC);
    if (fs_node.fd < 0)
        return FS_FAIL_ERRNO("create shared memory");

    farside_status_t status = fs_extent_allocate((struct fs_extent){0, header_bytes()});
    if (status == FARSIDE_OK)
        status = map_header();
    if (status == FARSIDE_OK)
        fs_space_init(&fs_node.header->space, header_bytes());
    return status;
}

static farside_status_t share_file(const struct joining *joining)
{
    if (fs_node.leader != fs_job.rank)
        return FARSIDE_OK;

    farside_status_t status = create_file();
    for (int rank = fs_job.rank + 1; status == FARSIDE_OK && rank < fs_job.ranks; rank++) {
        if (fs_node_has(rank))
            status = fs_handover_send(joining->cards[rank].token, fs_node.fd);
    }
    return status;
}

static farside_status_t take_file(const struct joining *joining)
{
    farside_status_t status = FARSIDE_OK;
    if (fs_node.leader != fs_job.rank) {
        status = fs_handover_receive(joining->listener, &fs_node.fd);
        if (status == FARSIDE_OK && fs_node.fd < 0)
            fs_log(FS_LOG_WARN,
                   "rank %d could not pass its shared memory here, so the other ranks "
                   "on this host count as remote",
                   fs_node.leader);
        if (status == FARSIDE_OK)
            status = fs_node.fd >= 0 ? map_header() : create_file();
    }
    if (status != FARSIDE_OK)
        return status;

    struct fs_member *own = fs_node_member(fs_node.own);
    own->token = fs_node.token;
    own->token_address = (uintptr_t)&fs_node.token;
    own->pid_space = inode_of("/proc/self/ns/pid");
    own->pid = getpid();
    return FARSIDE_OK;
}

/* No step waits for one peer, so a rank that is out of reach can't stall the others. */
static farside_status_t join(struct joining *joining)
{
    struct card card = {0};
    farside_status_t status = fs_boot_agree(prepare(joining, &card));
    if (status == FARSIDE_OK)
        status = fs_boot_allgather(&card, sizeof card, joining->cards);
    if (status != FARSIDE_OK)
        return status;

    assign_slots(joining);
    status = fs_boot_agree(share_file(joining));
    if (status == FARSIDE_OK)
        status = fs_boot_agree(take_file(joining));
    if (status == FARSIDE_OK)
        status = fs_boot_allgather(&fs_node.leader, sizeof fs_node.leader, joining->leaders);
    if (status != FARSIDE_OK)
        return status;

    for (int rank = 0; rank < fs_job.ranks; rank++) {
        if (joining->leaders[rank] != fs_node.leader)
            fs_node.member_of[rank] = -1;
    }
    return FARSIDE_OK;
}

farside_status_t fs_node_join(void)
{
    struct joining joining = {.listener = -1};
    farside_status_t status = join(&joining);

    if (joining.listener >= 0)
        close(joining.listener);
    free(joining.leaders);
    free(joining.cpus);
    free(joining.cards);
    if (status != FARSIDE_OK)
        fs_node_leave();
    return status;
}

/* Unlike kill(), a pidfd tells a process that its parent has not reaped from one that lives. */
static bool has_exited(pid_t pid)
{
    struct pollfd process = {(int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0};
    if (process.fd < 0)
        return kill(pid, 0) != 0 && errno == ESRCH;
    bool exited = poll(&process, 1, 0) == 1;
    close(process.fd);
    return exited;
}

/* A forked child keeps the socket open, and a process id may be another namespace's, or reused. */
bool fs_node_member_is_gone(const struct fs_member *member)
{
    bool knows_pid =
        member->pid_space != 0 && member->pid_space == fs_node_member(fs_node.own)->pid_space;
    return (knows_pid && has_exited(member->pid)) || fs_bell_is_abandoned(member->token);
}

void fs_node_leave(void)
{
    if (fs_node.header != NULL)
        munmap(fs_node.header, header_bytes());
    if (fs_node.fd >= 0)
        close(fs_node.fd);
    fs_bell_close();
    free(fs_node.member_of);
    free((void *)fs_node.may_cross);
    fs_node = (struct fs_node_state){.fd = -1};
}
