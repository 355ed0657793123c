/*
 * Agreement by dissemination. Unless the team's size is a power of two, a rank hears of some others
 * twice, so each field of a ballot merges in a way that counts nothing twice.
 */
#include <stdio.h>

#include "base/error.h"
#include "link/failure.h"
#include "link/wait.h"
#include "team/pipe.h"
#include "team/rounds.h"

struct ballot {
    uint16_t status;
    uint8_t least_call, most_call;
    int32_t rank; /* The lowest that failed. */
    uint64_t least_signature, most_signature;
    uint64_t most, common;
    char text[FS_ERROR_LENGTH]; /* Sent only with a failure. */
};

_Static_assert(sizeof(struct ballot) <= FS_PIPE_SHORT, "a ballot travels in one record");

static const char *const call_names[] = {
    [FS_COLLECTIVE_BARRIER] = "a barrier",
    [FS_COLLECTIVE_BROADCAST] = "a broadcast",
    [FS_COLLECTIVE_ALLGATHER] = "an allgather",
    [FS_COLLECTIVE_ALLREDUCE] = "an allreduce",
    [FS_COLLECTIVE_CREATE] = "a team's creation",
    [FS_COLLECTIVE_SPLIT] = "a split",
    [FS_COLLECTIVE_WIN_CREATE] = "a window's creation",
    [FS_COLLECTIVE_WIN_FREE] = "a window's freeing",
    [FS_COLLECTIVE_QUIESCE] = "farside_am_quiesce",
    [FS_COLLECTIVE_FINALIZE] = "farside_finalize",
};

static const char *const shared_arguments[FS_COUNT_OF(call_names)] = {
    [FS_COLLECTIVE_BROADCAST] = "the root or the length",
    [FS_COLLECTIVE_ALLGATHER] = "the length",
    [FS_COLLECTIVE_ALLREDUCE] = "the count, the type or the op",
    [FS_COLLECTIVE_WIN_CREATE] = "the flavour of the window",
};

static const char *name_of(unsigned call)
{
    return call > 0 && call < FS_COUNT_OF(call_names) ? call_names[call] : "another call";
}

static void merge(struct ballot *ours, const struct ballot *theirs)
{
    if (theirs->status != FARSIDE_OK && (ours->status == FARSIDE_OK || theirs->rank < ours->rank)) {
        ours->status = theirs->status;
        ours->rank = theirs->rank;
        snprintf(ours->text, sizeof ours->text, "%.511s", theirs->text);
    }
    ours->least_call = (uint8_t)fs_min(ours->least_call, theirs->least_call);
    ours->most_call = (uint8_t)fs_max(ours->most_call, theirs->most_call);
    ours->least_signature = fs_min(ours->least_signature, theirs->least_signature);
    ours->most_signature = fs_max(ours->most_signature, theirs->most_signature);
    ours->most = fs_max(ours->most, theirs->most);
    ours->common &= theirs->common;
}

static farside_status_t disseminate(struct farside_team *team, struct ballot *ballot)
{
    for (unsigned round = 0; round < fs_log2_ceil((uint64_t)team->ranks); round++) {
        const struct fs_round partners = fs_round_partners(team, round);
        struct ballot theirs;
        size_t bytes = offsetof(struct ballot, text) +
                       (ballot->status != FARSIDE_OK ? strlen(ballot->text) + 1 : 0);

        farside_status_t status = fs_pipe_send(team, partners.to, ballot, bytes);
        if (status == FARSIDE_OK)
            status = fs_pipe_receive_short(team, partners.from, &theirs, sizeof theirs);
        if (status != FARSIDE_OK)
            return status;
        merge(ballot, &theirs);
    }
    return FARSIDE_OK;
}

static farside_status_t judge(const struct ballot *ballot, enum fs_collective call)
{
    if (ballot->least_call != ballot->most_call)
        return FS_FAIL(FARSIDE_ERR_MISMATCH, "%s: some ranks are in %s and others in %s", fs_call,
                       name_of(ballot->least_call), name_of(ballot->most_call));

    if (ballot->status != FARSIDE_OK) {
        bool muted = fs_error_mute(true);
        fs_error_record("%s failed on rank %d: %s", fs_call, ballot->rank, ballot->text);
        fs_error_mute(muted);
        return (farside_status_t)ballot->status;
    }
    if (ballot->least_signature != ballot->most_signature)
        return FS_FAIL(FARSIDE_ERR_MISMATCH, "%s: the ranks disagree on %s", fs_call,
                       shared_arguments[call] != NULL ? shared_arguments[call] : "the arguments");
    return FARSIDE_OK;
}

farside_status_t fs_team_agree(struct farside_team *team, farside_status_t status,
                               struct fs_agreement *agreement)
{
    FS_ASSERT_UNLOCKED();
    farside_status_t health = fs_roster_check(team->roster);
    if (health == FARSIDE_OK && team->broken != FARSIDE_OK)
        health = FS_FAIL(team->broken, "%s: an earlier collective of the team stopped half-way",
                         fs_call);
    if (health != FARSIDE_OK)
        return team->broken = health;

    struct ballot ballot;
    ballot.status = (uint16_t)status;
    ballot.least_call = ballot.most_call = (uint8_t)agreement->call;
    ballot.rank = team->rank;
    ballot.least_signature = ballot.most_signature = agreement->signature;
    ballot.most = agreement->most;
    ballot.common = agreement->common;
    char own_text[FS_ERROR_LENGTH];
    if (status != FARSIDE_OK) {
        snprintf(own_text, sizeof own_text, "%s", farside_last_error());
        memcpy(ballot.text, own_text, sizeof own_text);
    }

    health = disseminate(team, &ballot);
    if (health != FARSIDE_OK)
        return health;
    if (status != FARSIDE_OK) {
        /* A call in a handler that ran meanwhile may have replaced this thread's last error. */
        bool muted = fs_error_mute(true);
        fs_error_record("%s", own_text);
        fs_error_mute(muted);
        return status;
    }
    agreement->most = ballot.most;
    agreement->common = ballot.common;
    return judge(&ballot, agreement->call);
}
