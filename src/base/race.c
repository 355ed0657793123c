#include "base/race.h"

/*
 * A way's first turn finds the data in the caches where the other way left it, and the earliest
 * turns find cold pages. So each way has several turns in a row. The first is not timed, which also
 * lets the next find out whether the program sends bursts, and of the others the best one counts.
 */
#define OPENING_TURNS 3
#define TRIAL_TURNS 3

/* A round ends with a trial of the way that lost. While it goes on losing, the rounds grow. */
#define SHORTEST_ROUND 6
#define LONGEST_ROUND 10
#define TURNS_PER_SAMPLE 16

/* A leader that has become this much slower since the last trial cuts the round short. */
#define SETBACK 1.5F

#define LEAST_PATIENCE_NS 100000

static void begin_round(struct fs_race *race)
{
    const uint8_t leader = race->costs[1] != 0 && race->costs[1] < race->costs[0];
    race->length = race->length == 0 || leader != race->leader
                       ? SHORTEST_ROUND
                       : (uint8_t)fs_min(race->length + 1U, LONGEST_ROUND);
    race->leader = leader;
    race->settled = race->costs[leader];
    race->turn = 0;
}

unsigned fs_race_choose(struct fs_race *race, bool *is_timed)
{
    if (race->length == 0 && race->turn < 2 * OPENING_TURNS) {
        *is_timed = race->turn % OPENING_TURNS != 0;
        return race->turn++ / OPENING_TURNS;
    }
    if (race->length == 0 || race->turn == (1U << race->length) + TRIAL_TURNS)
        begin_round(race);

    if (race->turn < 1U << race->length && race->settled != 0 &&
        race->costs[race->leader] > SETBACK * race->settled) {
        race->length = SHORTEST_ROUND - 1;
        race->turn = 1U << race->length;
    }
    /* What the loser cost a round ago may no longer hold, for better or worse. */
    *is_timed = race->turn != 1U << race->length;
    if (!*is_timed)
        race->costs[!race->leader] = 0;
    if (race->turn++ >= 1U << race->length)
        return !race->leader;
    *is_timed = race->turn % TURNS_PER_SAMPLE == 0;
    return race->leader;
}

/* Disturbances only ever add time. So a lower time is believed at once, and a higher one slowly. */
void fs_cost_update(float *cost, size_t bytes, uint64_t ns)
{
    const float sample = (float)ns / (float)bytes;
    if (*cost == 0 || sample < *cost)
        *cost = sample;
    else
        *cost += ((sample < 2 * *cost ? sample : 2 * *cost) - *cost) / 4;
}

uint64_t fs_race_patience_ns(const struct fs_race *race, size_t bytes)
{
    return LEAST_PATIENCE_NS + (uint64_t)(2 * race->costs[0] * (float)bytes);
}

/* Such a turn is only known to be slower than way 0, which says nothing until way 0 is timed. */
void fs_race_report_late(struct fs_race *race, size_t bytes, uint64_t ns)
{
    if (race->costs[0] != 0)
        fs_race_report(race, 1, bytes, ns);
}
