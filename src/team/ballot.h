/* A ballot is what some ranks bring to an agreement. Ballots merge until one stands for all. */
#ifndef FS_TEAM_BALLOT_H
#define FS_TEAM_BALLOT_H

#include "team/team.h"

struct fs_ballot {
    uint8_t status, least_call, most_call;
    uint32_t bytes; /* Of `data`. */
    int32_t rank;   /* The lowest that failed. */
    uint64_t least_signature, most_signature;
    uint64_t most, common;
    char data[FS_RIDER_BYTES]; /* The rider, or after a failure its message. */
};

static inline size_t fs_ballot_bytes(const struct fs_ballot *ballot)
{
    return offsetof(struct fs_ballot, data) + fs_min(ballot->bytes, FS_RIDER_BYTES);
}

/*
 * Ballots always merge in one order, so that the same sum always rounds alike: by halves, which
 * needs a power of two. The first ranks form enough pairs to leave that many voters.
 */
static inline int fs_voters_among(int count)
{
    return 1 << (31 - __builtin_clz((unsigned)count));
}

/* The ballot of one rank. A failure's message is the thread's last error. */
void fs_ballot_cast(struct fs_ballot *ballot, int rank, farside_status_t status,
                    const struct fs_agreement *agreement);

/* The ballot of no rank, which changes none that it is merged with. */
void fs_ballot_clear(struct fs_ballot *ballot);

/* Ranks that merge the same ballots in the same order get the same bits. */
void fs_ballot_merge(struct fs_ballot *first, const struct fs_ballot *second,
                     const struct fs_rider *rider);

/* Fails as the ballot of all ranks says, and otherwise gives the agreement its results. */
farside_status_t fs_ballot_judge(const struct fs_ballot *ballot, struct fs_agreement *agreement);

#endif
