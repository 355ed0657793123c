/*
 * Chooses between two ways to move data by timing both while the job runs. Which is quicker depends
 * on the CPU, on whether two cores share a cache, and on the size. A race takes the quicker way,
 * and now and then tries the other again.
 */
#ifndef FS_BASE_RACE_H
#define FS_BASE_RACE_H

#include "base/util.h"

/* Way 0 is taken until way 1 has proved quicker. All zeroes is a race that has not begun. */
struct fs_race {
    float costs[2]; /* By way, in nanoseconds for a byte; or 0 if it has not been timed. */
    float settled;  /* The leader's cost when the other way was last tried. */
    uint16_t turn;  /* In the round. */
    uint8_t length; /* The round's, as a power of two; or 0 in the opening. */
    uint8_t leader;
};

/* Each size runs in one of `races` races. The first starts at `least`, and each next at 4 times
 * that. */
static inline size_t fs_race_class(size_t bytes, size_t least, size_t races)
{
    return fs_min((size_t)(63 - __builtin_clzll(bytes / least)) / 2, races - 1);
}

/* The way for the next turn. It sets `*is_timed` if the caller is to report how long that takes. */
unsigned fs_race_choose(struct fs_race *race, bool *is_timed);

/* Takes a sample into a cost, which is in nanoseconds for a byte, or 0 if it has had none. */
void fs_cost_update(float *cost, size_t bytes, uint64_t ns);

static inline void fs_race_report(struct fs_race *race, unsigned way, size_t bytes, uint64_t ns)
{
    fs_cost_update(&race->costs[way], bytes, ns);
}

/* A turn on way 1 that takes longer than this has lost, and need not be awaited. */
uint64_t fs_race_patience_ns(const struct fs_race *race, size_t bytes);

/* Reports such a turn, which has not ended after `ns`. */
void fs_race_report_late(struct fs_race *race, size_t bytes, uint64_t ns);

#endif
