/*
 * An agreement merges the ballots of each node, then those of the nodes' leaders, and gives the
 * result back to each node. So only the leaders use the network. On a node, the members meet in the
 * team's hall. A team that has none yet passes messages there too, as the leaders do.
 */
#include <stdio.h>

#include "base/error.h"
#include "link/failure.h"
#include "link/wait.h"
#include "team/hall.h"
#include "team/pipe.h"

/* Up to here, it is quicker for all members to read all ballots than to wait for a leader. */
#define MOST_MINGLING 8

#define MOST_LAST_POLLS 64

_Static_assert(sizeof(struct fs_ballot) <= FS_PIPE_SHORT, "a ballot travels in one record");

/* ---- By messages ---------------------------------------------------------------------------- */

struct vote {
    struct farside_team *team;
    const struct fs_circle *circle;
    struct fs_ballot *ballot;
    const struct fs_rider *rider;
    fs_fitness_test *test; /* Null if all take part. */
};

enum {
    SENDS = 1 << 0,
    MERGES = 1 << 1,
    ADOPTS = 1 << 2
};

static farside_status_t trade(const struct vote *vote, int index, unsigned how)
{
    struct fs_ballot *ours = vote->ballot;
    const int partner = vote->circle->members[index];
    bool is_fit = true;
    farside_status_t status =
        vote->test != NULL ? vote->test(vote->team->roster->ranks[partner], &is_fit) : FARSIDE_OK;
    if (!is_fit) {
        ours->common = 0;
        return status;
    }

    struct fs_ballot theirs;
    if (how & SENDS)
        status = fs_pipe_send(vote->team, partner, ours, fs_ballot_bytes(ours));
    if (status != FARSIDE_OK || how == SENDS)
        return status;
    status = fs_pipe_receive_short(vote->team, partner, &theirs, sizeof theirs);
    if (status != FARSIDE_OK)
        return status;

    if ((how & MERGES) && index > vote->circle->own) {
        fs_ballot_merge(ours, &theirs, vote->rider);
        return FARSIDE_OK;
    }
    if (how & MERGES)
        fs_ballot_merge(&theirs, ours, vote->rider);
    memcpy(ours, &theirs, fs_ballot_bytes(&theirs));
    return FARSIDE_OK;
}

/* Recursive doubling among the voters. */
static farside_status_t merge_in_circle(const struct vote *vote)
{
    const int own = vote->circle->own;
    const int voters = fs_voters_among(vote->circle->count);
    const int pairs = vote->circle->count - voters;
    const bool is_paired = own < 2 * pairs;
    if (is_paired && own % 2 == 1)
        return trade(vote, own - 1, SENDS | ADOPTS);

    const int place = is_paired ? own / 2 : own - pairs;
    farside_status_t status = is_paired ? trade(vote, own + 1, MERGES) : FARSIDE_OK;
    for (int step = 1; step < voters && status == FARSIDE_OK; step *= 2) {
        const int other = place ^ step;
        status = trade(vote, other < pairs ? 2 * other : other + pairs, SENDS | MERGES);
    }
    return status == FARSIDE_OK && is_paired ? trade(vote, own + 1, SENDS) : status;
}

static farside_status_t merge_by_messages(struct farside_team *team, const struct fs_circle *circle,
                                          struct fs_ballot *ballot, const struct fs_rider *rider)
{
    return merge_in_circle(&(struct vote){team, circle, ballot, rider, NULL});
}

/*
 * The first vote also makes its links, which may fail. Only a second tells all that none has. A
 * rank that is through that one has started, and may die. The others must then start too, as its
 * partners do, or they would wait for those at the launcher.
 */
bool fs_teams_agree_to_start(fs_fitness_test *test, bool is_ready)
{
    struct farside_team *world = farside_team_world();
    const struct fs_agreement agreement = {.common = is_ready};
    struct fs_ballot ballot;
    fs_ballot_cast(&ballot, world->rank, FARSIDE_OK, &agreement);
    const struct vote vote = {world, &world->roster->leaders, &ballot, &agreement.rider, test};
    if (merge_in_circle(&vote) != FARSIDE_OK || ballot.common == 0)
        return false;
    world->heeds_only_partners = true;
    const bool all_are_ready = merge_in_circle(&vote) == FARSIDE_OK && ballot.common != 0;
    world->heeds_only_partners = false;
    return all_are_ready;
}

/* ---- By nodes ------------------------------------------------------------------------------- */

static farside_status_t merge_in_hall(struct farside_team *team, bool within_node,
                                      struct fs_ballot *ballot, const struct fs_rider *rider)
{
    const struct fs_roster *roster = team->roster;
    if (within_node && roster->neighbours.count <= MOST_MINGLING)
        return fs_hall_mingle(team, ballot, rider);
    if (roster->neighbours.own != 0)
        return fs_hall_follow(team, ballot);

    farside_status_t status = fs_hall_collect(team, ballot, rider);
    if (status == FARSIDE_OK && !within_node)
        status = merge_by_messages(team, &roster->leaders, ballot, rider);
    if (status == FARSIDE_OK)
        fs_hall_announce(team, ballot);
    return status;
}

static farside_status_t merge_all(struct farside_team *team, const struct fs_agreement *agreement,
                                  struct fs_ballot *ballot)
{
    const struct fs_roster *roster = team->roster;
    const struct fs_rider *rider = &agreement->rider;
    const bool within_node = agreement->within_node || roster->leaders.count == 1;
    if (team->hall != NULL) {
        /* A member need not wait in the hall, yet what it has sent and been sent should move. */
        fs_contexts_poll(NULL);
        const farside_status_t status = merge_in_hall(team, within_node, ballot, rider);
        for (int polls = 0; polls < MOST_LAST_POLLS && fs_contexts_poll(NULL); polls++)
            continue;
        return status;
    }

    farside_status_t status = merge_by_messages(team, &roster->neighbours, ballot, rider);
    if (status != FARSIDE_OK || within_node)
        return status;
    if (roster->neighbours.own == 0)
        status = merge_by_messages(team, &roster->leaders, ballot, rider);
    else
        fs_ballot_clear(ballot);
    return status == FARSIDE_OK ? merge_by_messages(team, &roster->neighbours, ballot, rider)
                                : status;
}

farside_status_t fs_room_open(struct farside_team *team, size_t bytes, struct fs_room **room)
{
    const struct fs_circle *members = &team->roster->neighbours;
    bool muted = fs_error_mute(true);
    struct fs_extent extent =
        members->own == 0 ? fs_room_build(team, bytes) : (struct fs_extent){0};
    fs_error_mute(muted);

    struct fs_agreement agreement = {.rider = fs_rider_of_bits(&extent, &extent, sizeof extent)};
    struct fs_ballot ballot;
    fs_ballot_cast(&ballot, team->rank, FARSIDE_OK, &agreement);
    farside_status_t status = merge_by_messages(team, members, &ballot, &agreement.rider);
    if (status != FARSIDE_OK)
        return status;
    memcpy(&extent, ballot.data, sizeof extent);

    muted = fs_error_mute(true);
    struct fs_room *entered = fs_room_enter(extent);
    fs_error_mute(muted);
    ballot.common = entered != NULL;
    status = merge_by_messages(team, members, &ballot, &agreement.rider);
    if (status == FARSIDE_OK && ballot.common != 0)
        *room = entered;
    else
        fs_room_leave(entered);
    return status;
}

static farside_status_t meet(struct farside_team *team, const struct fs_agreement *agreement,
                             struct fs_ballot *ballot)
{
    farside_status_t status = fs_roster_check(team->roster);
    if (status == FARSIDE_OK && team->broken != FARSIDE_OK)
        status = FS_FAIL(team->broken, "%s: an earlier collective of the team stopped half-way",
                         fs_call);
    if (status == FARSIDE_OK && team->until_hall > 0 && --team->until_hall == 0 &&
        team->roster->neighbours.count > 1)
        status = fs_room_open(team, fs_hall_bytes(team), &team->hall);
    if (status == FARSIDE_OK)
        status = merge_all(team, agreement, ballot);
    return team->broken = status;
}

static FS_COLD farside_status_t bring_failure(struct farside_team *team, farside_status_t failure,
                                              const struct fs_agreement *agreement,
                                              struct fs_ballot *ballot)
{
    /* A call in a handler that runs meanwhile may replace this thread's last error. */
    char text[FS_ERROR_LENGTH];
    snprintf(text, sizeof text, "%s", farside_last_error());
    const farside_status_t status = meet(team, agreement, ballot);
    if (status != FARSIDE_OK)
        return status;
    fs_error_restore(text);
    return failure;
}

static inline FS_ALWAYS_INLINE farside_status_t agree(struct farside_team *team,
                                                      farside_status_t status,
                                                      struct fs_agreement *agreement)
{
    FS_ASSERT_UNLOCKED();
    FS_ASSERT(status != FARSIDE_OK || agreement->rider.bytes <= FS_RIDER_BYTES);
    struct fs_ballot ballot;
    fs_ballot_cast(&ballot, team->rank, status, agreement);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return bring_failure(team, status, agreement, &ballot);
    status = meet(team, agreement, &ballot);
    return status == FARSIDE_OK ? fs_ballot_judge(&ballot, agreement) : status;
}

static FS_COLD farside_status_t agree_with_checker(struct farside_team *team,
                                                   farside_status_t status,
                                                   struct fs_agreement *agreement)
{
    struct fs_check_token *token =
        fs_checker->meeting(team->id, team->meetings++, team->roster->ranks[0]);
    fs_checker->hide();
    status = agree(team, status, agreement);
    fs_checker->unhide();
    fs_checker->request_ended(token, fs_ending_of(team->broken));
    return status;
}

farside_status_t fs_team_agree(struct farside_team *team, farside_status_t status,
                               struct fs_agreement *agreement)
{
    return fs_is_checked() && !agreement->within_node ? agree_with_checker(team, status, agreement)
                                                      : agree(team, status, agreement);
}
