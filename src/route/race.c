#include "route/race.h"

/* The ways alternate at first, since the earliest copies find cold pages. */
#define OPENING_TURNS 6

/* After that, each way is timed once in this many turns. */
#define ROUND_TURNS 64

#define LEAST_PATIENCE_NS 100000

enum fs_way_across fs_race_choose(struct fs_race *race, bool *is_timed)
{
    const uint32_t turn = race->turns++;
    const float rings = race->costs[FS_BY_RINGS];
    const enum fs_way_across leader =
        rings != 0 && rings < race->costs[FS_BY_KERNEL] ? FS_BY_RINGS : FS_BY_KERNEL;
    *is_timed = turn < OPENING_TURNS || turn % (ROUND_TURNS / 2) == 0;
    if (turn < OPENING_TURNS)
        return (enum fs_way_across)(turn % 2);
    return turn % ROUND_TURNS == 0 ? (enum fs_way_across) !leader : leader;
}

uint64_t fs_race_patience_ns(const struct fs_race *race, size_t bytes)
{
    return LEAST_PATIENCE_NS + (uint64_t)(2 * race->costs[FS_BY_KERNEL] * (float)bytes);
}

/* Disturbances only ever add time. So a lower time is believed at once, and a higher one slowly. */
void fs_race_report(struct fs_race *race, enum fs_way_across way, size_t bytes, uint64_t ns)
{
    const float sample = (float)ns / (float)bytes;
    float *cost = &race->costs[way];
    if (*cost == 0 || sample < *cost)
        *cost = sample;
    else
        *cost += ((sample < 2 * *cost ? sample : 2 * *cost) - *cost) / 4;
}
