#include "team/hall.h"

#include <stdio.h>

#include "base/error.h"
#include "link/wait.h"
#include "node/bell.h"

/* A seat's turn is sequentially consistent: it publishes the ballot, and fences for the bell. */
#define SC memory_order_seq_cst

struct seat {
    _Alignas(FS_CACHE_LINE) _Atomic uint32_t turn;
    struct fs_ballot ballot;
};

_Static_assert(offsetof(struct seat, ballot.data) + sizeof(uint64_t) <= FS_CACHE_LINE,
               "a rider of one word crosses in one cache line");

size_t fs_hall_bytes(const struct farside_team *team)
{
    return (size_t)team->roster->neighbours.count * 2 * sizeof(struct seat);
}

/* ---- Seats ---------------------------------------------------------------------------------- */

static struct seat *seat_of(const struct fs_room *hall, int index)
{
    return (struct seat *)(void *)hall->data + 2 * (size_t)index + hall->turn % 2;
}

static bool is_taken(const struct fs_room *hall, int index)
{
    return atomic_load_explicit(&seat_of(hall, index)->turn, SC) == hall->turn;
}

static int job_rank_of(const struct farside_team *team, int index)
{
    return team->roster->ranks[team->roster->neighbours.members[index]];
}

/* Posts a ballot for the first `readers` members.
 */
static void post(const struct farside_team *team, const struct fs_ballot *ballot, int readers)
{
    const int own = team->roster->neighbours.own;
    struct seat *seat = seat_of(team->hall, own);
    memcpy(&seat->ballot, ballot, fs_ballot_bytes(ballot));
    atomic_store_explicit(&seat->turn, team->hall->turn, SC);
    for (int index = 0; index < readers; index++) {
        if (index != own)
            fs_bell_ring(fs_node_member(fs_node.member_of[job_rank_of(team, index)]));
    }
}

struct seat_wait {
    struct fs_wait wait;
    const struct farside_team *team;
    int index;
};

static bool has_posted(struct fs_wait *base)
{
    const struct seat_wait *wait = (struct seat_wait *)base;
    return is_taken(wait->team->hall, wait->index);
}

/* The leader posts last, so any other member that is missing is the likelier cause. */
static void describe(const struct fs_wait *base, char *text, size_t capacity)
{
    const struct farside_team *team = ((const struct seat_wait *)base)->team;
    int missing = team->roster->neighbours.count - 1;
    while (missing > 0 && is_taken(team->hall, missing))
        missing--;
    snprintf(text, capacity,
             "every rank to make the call, with no word yet from rank %d of the job%s",
             job_rank_of(team, missing),
             missing == 0 && team->roster->leaders.count > 1 ? ", which speaks for the other nodes"
                                                             : "");
}

static farside_status_t await(struct farside_team *team, int index)
{
    if (is_taken(team->hall, index))
        return FARSIDE_OK;
    struct seat_wait wait = {{fs_home(), has_posted, describe, .roster = team->roster,
                              .awaited = job_rank_of(team, index)},
                             team,
                             index};
    fs_lock(&fs_home()->lock);
    team->broken = fs_wait(&wait.wait);
    fs_unlock(&fs_home()->lock);
    return team->broken;
}

static farside_status_t take(struct farside_team *team, int index, struct fs_ballot *ballot)
{
    const struct fs_ballot *posted = &seat_of(team->hall, index)->ballot;
    const farside_status_t status = await(team, index);
    if (status == FARSIDE_OK)
        memcpy(ballot, posted, fs_ballot_bytes(posted));
    return status;
}

static farside_status_t add(struct farside_team *team, int index, struct fs_ballot *ballot,
                            const struct fs_rider *rider)
{
    const farside_status_t status = await(team, index);
    if (status == FARSIDE_OK)
        fs_ballot_merge(ballot, &seat_of(team->hall, index)->ballot, rider);
    return status;
}

/* Adds the rest of `voters` voters, from `first` on, to the ballot of their first member. */
static farside_status_t add_voters(struct farside_team *team, int first, int voters,
                                   struct fs_ballot *ballot, const struct fs_rider *rider)
{
    const int count = team->roster->neighbours.count;
    const int pairs = count - fs_voters_among(count);
    farside_status_t status = first < pairs ? add(team, 2 * first + 1, ballot, rider) : FARSIDE_OK;
    for (int half = 1; half < voters && status == FARSIDE_OK; half *= 2) {
        const int next = first + half;
        struct fs_ballot theirs;
        status = take(team, next < pairs ? 2 * next : next + pairs, &theirs);
        if (status == FARSIDE_OK)
            status = add_voters(team, next, half, &theirs, rider);
        if (status == FARSIDE_OK)
            fs_ballot_merge(ballot, &theirs, rider);
    }
    return status;
}

static farside_status_t add_rest(struct farside_team *team, struct fs_ballot *ballot,
                                 const struct fs_rider *rider)
{
    return add_voters(team, 0, fs_voters_among(team->roster->neighbours.count), ballot, rider);
}

/* ---- Turns ---------------------------------------------------------------------------------- */

farside_status_t fs_hall_mingle(struct farside_team *team, struct fs_ballot *ballot,
                                const struct fs_rider *rider)
{
    team->hall->turn++;
    post(team, ballot, team->roster->neighbours.count);
    const farside_status_t status = take(team, 0, ballot);
    return status == FARSIDE_OK ? add_rest(team, ballot, rider) : status;
}

farside_status_t fs_hall_follow(struct farside_team *team, struct fs_ballot *ballot)
{
    team->hall->turn++;
    post(team, ballot, 1);
    return take(team, 0, ballot);
}

farside_status_t fs_hall_collect(struct farside_team *team, struct fs_ballot *ballot,
                                 const struct fs_rider *rider)
{
    team->hall->turn++;
    return add_rest(team, ballot, rider);
}

void fs_hall_announce(struct farside_team *team, const struct fs_ballot *ballot)
{
    post(team, ballot, team->roster->neighbours.count);
}
