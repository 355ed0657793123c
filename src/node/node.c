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
#include "boot/boot.h"
#include "boot/placement.h"
#include "node/bell.h"
#include "node/card.h"
#include "node/extent.h"
#include "node/handover.h"

struct fs_node_state fs_node = {.fd = -1};

static size_t header_bytes(void)
{
    return fs_align_up(sizeof(struct fs_node_header) +
                           (size_t)fs_node.members * (sizeof(struct fs_member) +
                                                      (size_t)FS_LINES_PER_MEMBER * FS_CACHE_LINE),
                       fs_page_bytes());
}

static uint64_t inode_of(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? file.st_ino : 0;
}

/* Abstract sockets belong to a network namespace, and only one user's ranks may share memory. */
uint64_t fs_node_group(bool apart)
{
    const uint64_t host = fs_topology_host();
    if (apart)
        return fs_hash(host, (uint64_t)fs_job.rank);
    return fs_hash(fs_hash(host, inode_of("/proc/self/ns/net")), geteuid());
}

static farside_status_t assign_slots(void)
{
    const size_t most = (size_t)fs_placement.host_count;
    fs_node.rank = fs_job.rank;
    fs_node.leader = fs_placement.leader_of[fs_job.rank];
    fs_node.member_of = calloc((size_t)fs_job.ranks, sizeof *fs_node.member_of);
    fs_node.rank_of = calloc(most, sizeof *fs_node.rank_of);
    fs_node.neighbours = calloc(most, sizeof *fs_node.neighbours);
    if (fs_node.member_of == NULL || fs_node.rank_of == NULL || fs_node.neighbours == NULL)
        return FS_FAIL_MEMORY("the table of ranks");

    memset(fs_node.member_of, 0xff, (size_t)fs_job.ranks * sizeof *fs_node.member_of);
    for (size_t i = 0; i < most; i++) {
        const int rank = fs_placement.host_ranks[i];
        if (fs_placement.leader_of[rank] == fs_node.leader) {
            fs_node.rank_of[fs_node.members] = rank;
            fs_node.member_of[rank] = fs_node.members++;
        }
    }
    fs_node.own = fs_node.member_of[fs_job.rank];
    return FARSIDE_OK;
}

static farside_status_t map_header(void)
{
    void *header = NULL;
    farside_status_t status = fs_extent_map((struct fs_extent){0, header_bytes()}, &header);
    if (status != FARSIDE_OK)
        return status;

    fs_node.header = header;
    struct fs_member *own = fs_node_member(fs_node.own);
    own->token = fs_node.token;
    own->token_address = (uintptr_t)&fs_node.token;
    own->pid_space = inode_of("/proc/self/ns/pid");
    own->pid = getpid();
    return FARSIDE_OK;
}

static farside_status_t create_file(void)
{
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

farside_status_t fs_node_prepare(struct fs_card *card)
{
    if (getrandom(&fs_node.token, sizeof fs_node.token, 0) != sizeof fs_node.token)
        return FS_FAIL_ERRNO("get random bytes");
    card->token = fs_node.token;
    fs_topology_cpus(&card->cpus);

    farside_status_t status = assign_slots();
    if (status == FARSIDE_OK)
        status = fs_bell_open();
    if (status == FARSIDE_OK)
        status = fs_handover_listen(fs_node.token);
    return status == FARSIDE_OK && fs_node.own == 0 ? create_file() : status;
}

static farside_status_t count_cpus(void)
{
    struct fs_card card;
    struct fs_cpus *cpus = calloc((size_t)fs_placement.host_count, sizeof *cpus);
    if (cpus == NULL)
        return FS_FAIL_MEMORY("the table of ranks");

    farside_status_t status = FARSIDE_OK;
    for (int i = 0; i < fs_placement.host_count && status == FARSIDE_OK; i++) {
        status = fs_card_read(fs_placement.host_ranks[i], &card);
        if (status == FARSIDE_OK)
            cpus[i] = card.cpus;
    }
    if (status == FARSIDE_OK)
        fs_node.oversubscribed = fs_topology_oversubscribed(cpus, (size_t)fs_placement.host_count);
    free(cpus);
    return status;
}

/* Counting CPUs reads the host's cards, which the other members then find in the file. */
static farside_status_t share_file(const struct fs_card *own)
{
    struct fs_card card;
    farside_status_t status = fs_cards_open();
    if (status == FARSIDE_OK)
        status = count_cpus();
    for (int member = 1; member < fs_node.members && status == FARSIDE_OK; member++) {
        status = fs_card_read(fs_node.rank_of[member], &card);
        if (status == FARSIDE_OK && card.is_ready && card.group == own->group)
            status = fs_handover_send(card.token, fs_node.fd);
    }
    fs_handover_stop();
    return status;
}

static farside_status_t take_file(const struct fs_card *own, enum fs_joining *outcome)
{
    struct fs_card card;
    farside_status_t status = fs_card_read(fs_node.leader, &card);
    *outcome = FS_MISPLACED;
    if (status != FARSIDE_OK || !card.is_ready || card.group != own->group ||
        card.network != own->network)
        return status;

    status = fs_handover_receive(card.token, &fs_node.fd);
    *outcome = fs_node.fd >= 0 ? FS_JOINED : FS_CUT_OFF;
    if (status != FARSIDE_OK || fs_node.fd < 0)
        return status;
    status = map_header();
    return status == FARSIDE_OK ? count_cpus() : status;
}

farside_status_t fs_node_join(const struct fs_card *own, enum fs_joining *outcome)
{
    *outcome = FS_JOINED;
    return fs_node.own == 0 ? share_file(own) : take_file(own, outcome);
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
    fs_handover_stop();
    fs_bell_close();
    free(fs_node.rank_of);
    free(fs_node.member_of);
    free(fs_node.neighbours);
    fs_node = (struct fs_node_state){.fd = -1};
}
