/*
 * The circles' lists follow the ranks. Only one member is in both, so they fit one place more than
 * the ranks do. While a roster is made, a bit for each of the job's ranks follows those.
 */
#include "link/roster.h"

#include "boot/boot.h"
#include "boot/placement.h"
#include "node/node.h"

static size_t bytes_for(size_t places)
{
    return sizeof(struct fs_roster) + places * sizeof(int);
}

struct fs_roster *fs_roster_new(int count)
{
    struct fs_roster *roster =
        calloc(1, bytes_for(2 * (size_t)count + 1) + (size_t)fs_job.ranks / 8 + 1);
    if (roster != NULL) {
        atomic_init(&roster->references, 1);
        roster->count = count;
    }
    return roster;
}

static void add(const struct fs_roster *roster, struct fs_circle *circle, int *members, int place)
{
    if (roster->ranks[place] == fs_job.rank)
        circle->own = circle->count;
    members[circle->count++] = place;
}

struct fs_roster *fs_roster_finish(struct fs_roster *roster)
{
    const int count = roster->count;
    roster->neighbours = roster->leaders = (struct fs_circle){.own = -1};
    for (int place = 0; place < count; place++) {
        if (fs_node_has(roster->ranks[place]))
            add(roster, &roster->neighbours, roster->ranks + count, place);
    }

    const size_t before_leaders = (size_t)count + (size_t)roster->neighbours.count;
    unsigned char *seen = (unsigned char *)roster + bytes_for(2 * (size_t)count + 1);
    for (int place = 0; place < count; place++) {
        const unsigned node = (unsigned)fs_placement.leader_of[roster->ranks[place]];
        if (!(seen[node / 8] >> node % 8 & 1))
            add(roster, &roster->leaders, roster->ranks + before_leaders, place);
        seen[node / 8] |= (unsigned char)(1U << node % 8);
    }

    struct fs_roster *shrunk =
        realloc(roster, bytes_for(before_leaders + (size_t)roster->leaders.count));
    roster = shrunk != NULL ? shrunk : roster;
    roster->neighbours.members = roster->ranks + count;
    roster->leaders.members = roster->ranks + before_leaders;
    return roster;
}
