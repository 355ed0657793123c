#include "team/ballot.h"

#include <stdio.h>

#include "atomic/kernel.h"
#include "base/error.h"
#include "link/call.h"

_Static_assert(FS_ERROR_LENGTH <= FS_RIDER_BYTES, "a ballot has room for a failure's message");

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
    [FS_COLLECTIVE_ALLTOALL] = "an alltoall",
    [FS_COLLECTIVE_ALLTOALLV] = "an alltoallv",
    [FS_COLLECTIVE_ALLGATHERV] = "an allgatherv",
    [FS_COLLECTIVE_REDUCE] = "a reduce",
    [FS_COLLECTIVE_SCAN] = "a scan",
    [FS_COLLECTIVE_EXSCAN] = "an exclusive scan",
    [FS_COLLECTIVE_SERVICE_OPEN] = "a service's opening",
    [FS_COLLECTIVE_SERVICE_QUIESCE] = "a service's quiescence",
    [FS_COLLECTIVE_SERVICE_CLOSE] = "a service's closing",
    [FS_COLLECTIVE_GLOBAL_START] = "farside_global_start",
    [FS_COLLECTIVE_GLOBAL_ALLOC] = "a symmetric allocation",
    [FS_COLLECTIVE_GLOBAL_FREE] = "the freeing of a symmetric allocation",
};

static const char *const shared_arguments[FS_COUNT_OF(call_names)] = {
    [FS_COLLECTIVE_BROADCAST] = "the root or the length",
    [FS_COLLECTIVE_ALLGATHER] = "the length",
    [FS_COLLECTIVE_ALLREDUCE] = "the count, the type or the op",
    [FS_COLLECTIVE_WIN_CREATE] = "the flavour of the window",
    [FS_COLLECTIVE_ALLTOALL] = "the length",
    [FS_COLLECTIVE_ALLGATHERV] = "the lengths",
    [FS_COLLECTIVE_REDUCE] = "the root, the count, the type or the op",
    [FS_COLLECTIVE_SCAN] = "the count, the type or the op",
    [FS_COLLECTIVE_EXSCAN] = "the count, the type or the op",
    [FS_COLLECTIVE_SERVICE_OPEN] = "the name or the number of functions",
    [FS_COLLECTIVE_GLOBAL_ALLOC] = "the length or the alignment",
    [FS_COLLECTIVE_GLOBAL_FREE] = "the block",
};

static const char *name_of(unsigned call)
{
    return call > 0 && call < FS_COUNT_OF(call_names) ? call_names[call] : "another call";
}

static void set_data(struct fs_ballot *ballot, const void *data, size_t bytes)
{
    ballot->bytes = (uint32_t)bytes;
    fs_copy(ballot->data, data, bytes);
}

void fs_ballot_cast(struct fs_ballot *ballot, int rank, farside_status_t status,
                    const struct fs_agreement *agreement)
{
    ballot->status = (uint8_t)status;
    ballot->least_call = ballot->most_call = (uint8_t)agreement->call;
    ballot->bytes = 0;
    ballot->rank = rank;
    ballot->least_signature = ballot->most_signature = agreement->signature;
    ballot->most = agreement->most;
    ballot->common = agreement->common;
    if (status != FARSIDE_OK)
        set_data(ballot, farside_last_error(), strlen(farside_last_error()));
    else if (agreement->rider.given != NULL)
        set_data(ballot, agreement->rider.given, agreement->rider.bytes);
}

void fs_ballot_clear(struct fs_ballot *ballot)
{
    fs_ballot_cast(ballot, 0, FARSIDE_OK, &(struct fs_agreement){.common = UINT64_MAX});
    ballot->least_call = UINT8_MAX;
    ballot->least_signature = UINT64_MAX;
}

static void merge_riders(struct fs_ballot *first, const struct fs_ballot *second,
                         const struct fs_rider *rider)
{
    if (first->least_call != first->most_call || first->least_signature != first->most_signature)
        first->bytes = 0;
    else if (first->bytes == 0)
        set_data(first, second->data, fs_min(second->bytes, FS_RIDER_BYTES));
    else if (second->bytes == rider->bytes && first->bytes == rider->bytes)
        fs_kernel_reduce(rider->op, rider->element, first->data, second->data,
                         rider->bytes / fs_predefined_types[rider->element].bytes);
}

void fs_ballot_merge(struct fs_ballot *first, const struct fs_ballot *second,
                     const struct fs_rider *rider)
{
    first->least_call = (uint8_t)fs_min(first->least_call, second->least_call);
    first->most_call = (uint8_t)fs_max(first->most_call, second->most_call);
    first->least_signature = fs_min(first->least_signature, second->least_signature);
    first->most_signature = fs_max(first->most_signature, second->most_signature);
    first->most = fs_max(first->most, second->most);
    first->common &= second->common;

    if (FS_UNLIKELY(second->status != FARSIDE_OK)) {
        if (first->status == FARSIDE_OK || second->rank < first->rank) {
            first->status = second->status;
            first->rank = second->rank;
            set_data(first, second->data, fs_min(second->bytes, FS_RIDER_BYTES));
        }
    } else if (first->status == FARSIDE_OK && second->bytes > 0) {
        merge_riders(first, second, rider);
    }
}

farside_status_t fs_ballot_judge(const struct fs_ballot *ballot, struct fs_agreement *agreement)
{
    if (ballot->least_call != ballot->most_call)
        return FS_FAIL(FARSIDE_ERR_MISMATCH, "%s: some ranks are in %s and others in %s", fs_call,
                       name_of(ballot->least_call), name_of(ballot->most_call));

    if (ballot->status != FARSIDE_OK) {
        const bool muted = fs_error_mute(true);
        fs_error_record("%s failed on rank %d: %.*s", fs_call, ballot->rank,
                        (int)fs_min(ballot->bytes, FS_RIDER_BYTES), ballot->data);
        fs_error_mute(muted);
        return (farside_status_t)ballot->status;
    }
    const char *shared = shared_arguments[agreement->call];
    if (ballot->least_signature != ballot->most_signature)
        return FS_FAIL(FARSIDE_ERR_MISMATCH, "%s: the ranks disagree on %s", fs_call,
                       shared != NULL ? shared : "the arguments");

    agreement->most = ballot->most;
    agreement->common = ballot->common;
    if (agreement->rider.result != NULL)
        fs_copy(agreement->rider.result, ballot->data, agreement->rider.bytes);
    return FARSIDE_OK;
}
