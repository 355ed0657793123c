/* Dissemination: after ceil(log2(count)) rounds, each rank has heard from all, directly or not. */
#ifndef FS_TEAM_ROUNDS_H
#define FS_TEAM_ROUNDS_H

#include <stdint.h>

struct fs_round {
    int to, from;
};

/* The places that are 2^round after and before `own`, in a ring of `count`. */
static inline struct fs_round fs_round_partners(int own, int count, unsigned round)
{
    const int64_t distance = (INT64_C(1) << round) % count;
    return (struct fs_round){(int)((own + distance) % count),
                             (int)((own - distance + count) % count)};
}

#endif
