/* Random choices that a seed repeats. The generator is SplitMix64. */
#ifndef TESTS_SOAK_DICE_H
#define TESTS_SOAK_DICE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct dice {
    uint64_t state;
};

static inline uint64_t roll(struct dice *dice)
{
    uint64_t bits = dice->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Makes independent dice for each key, and leaves the given ones as they are. */
static inline struct dice dice_for(struct dice dice, uint64_t key)
{
    dice.state = roll(&dice) + key;
    return (struct dice){roll(&dice)};
}

static inline size_t below(struct dice *dice, size_t limit)
{
    return limit > 1 ? roll(dice) % limit : 0;
}

static inline int between(struct dice *dice, int least, int most)
{
    return least + (int)below(dice, (size_t)(most - least) + 1);
}

static inline bool one_in(struct dice *dice, size_t chances)
{
    return below(dice, chances) == 0;
}

/*
 * Picks a size from 1 to `most`. Every magnitude is equally likely, and one size in four is at or
 * beside a power of two, where protocols change.
 */
static inline size_t size_up_to(struct dice *dice, size_t most)
{
    const size_t power = (size_t)1 << between(dice, 0, 63 - __builtin_clzll(most | 1));
    const size_t size = one_in(dice, 4) ? power - 1 + below(dice, 3) : power + below(dice, power);
    return size > most ? most : size > 0 ? size : 1;
}

static inline void fill_at_random(struct dice *dice, char *buffer, size_t bytes)
{
    size_t done = 0;
    for (; done + sizeof(uint64_t) <= bytes; done += sizeof(uint64_t))
        memcpy(buffer + done, &(uint64_t){roll(dice)}, sizeof(uint64_t));
    memcpy(buffer + done, &(uint64_t){roll(dice)}, bytes - done);
}

/* Lists the numbers below `count` in a random order. */
static inline void shuffle(struct dice *dice, int count, int *numbers)
{
    for (int i = 0; i < count; i++) {
        const int other = between(dice, 0, i);
        numbers[i] = other < i ? numbers[other] : i;
        numbers[other] = i;
    }
}

#endif
