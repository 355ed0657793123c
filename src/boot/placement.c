#include "boot/placement.h"

#include <stdlib.h>

#include "base/error.h"
#include "boot/boot.h"

struct fs_placement fs_placement;

struct whereabouts {
    uint64_t host, node;
    int64_t rank;
};

/* The list of this host's ranks follows the other, and only its start is ever touched. */
farside_status_t fs_placement_open(void)
{
    int *lists = calloc(2 * (size_t)fs_job.ranks, sizeof *lists);
    if (lists == NULL)
        return FS_FAIL_MEMORY("the table of ranks");
    fs_placement = (struct fs_placement){lists, lists + fs_job.ranks, 0};
    return FARSIDE_OK;
}

void fs_placement_close(void)
{
    free(fs_placement.leader_of);
    fs_placement = (struct fs_placement){0};
}

bool fs_placement_ask(bool apart)
{
    int *leader_of = fs_placement.leader_of;
    if (!fs_boot_find_hosts(leader_of))
        return false;

    const int own = leader_of[fs_job.rank];
    for (int rank = 0; rank < fs_job.ranks; rank++) {
        if (leader_of[rank] == own)
            fs_placement.host_ranks[fs_placement.host_count++] = rank;
        if (apart)
            leader_of[rank] = rank;
    }
    return true;
}

static int compare_by_node(const void *left, const void *right)
{
    const struct whereabouts *a = left, *b = right;
    if (a->node != b->node)
        return a->node < b->node ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static void place(struct whereabouts *all, uint64_t host)
{
    for (int rank = 0; rank < fs_job.ranks; rank++) {
        if (all[rank].host == host)
            fs_placement.host_ranks[fs_placement.host_count++] = rank;
    }
    qsort(all, (size_t)fs_job.ranks, sizeof *all, compare_by_node);
    for (int i = 0, first = 0; i < fs_job.ranks; i++) {
        first = all[i].node == all[first].node ? first : i;
        fs_placement.leader_of[all[i].rank] = (int)all[first].rank;
    }
}

farside_status_t fs_placement_gather(uint64_t host, uint64_t node)
{
    const struct whereabouts own = {host, node, fs_job.rank};
    void *room;
    const farside_status_t status = fs_boot_gather_short(&own, sizeof own, &room);
    if (status != FARSIDE_OK)
        return status;

    /* Ranks that are out of order would later show only as messages that reach the wrong process.
     */
    struct whereabouts *all = room;
    for (int rank = 0; rank < fs_job.ranks; rank++) {
        if (all[rank].rank != rank)
            return FS_FAIL(FARSIDE_ERR_LAUNCH,
                           "the bootstrap's allgather is not in rank order: place %d of %d holds "
                           "the data of rank %d",
                           rank, fs_job.ranks, (int)all[rank].rank);
    }
    if (fs_placement.leader_of != NULL)
        place(all, host);
    return FARSIDE_OK;
}
