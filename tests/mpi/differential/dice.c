/* Random numbers that are the same on every machine. */
#include <string.h>

#include "differential.h"

struct dice plan;

uint64_t roll_bits(struct dice *dice)
{
    uint64_t bits = dice->state += UINT64_C(0x9e3779b97f4a7c15);
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ bits >> 32;
}

int roll(struct dice *dice, int sides)
{
    REQUIRE(sides > 0, "a die with sides");
    return (int)(roll_bits(dice) % (uint64_t)sides);
}

bool one_in(struct dice *dice, int sides)
{
    return roll(dice, sides) == 0;
}

int roll_size(struct dice *dice, int most)
{
    int halvings = 0;
    while (most >> halvings > 1)
        halvings++;
    const int limit = most >> roll(dice, halvings + 1);
    return limit - roll(dice, (limit + 1) / 2);
}

void roll_bytes(struct dice *dice, void *buffer, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
        const uint64_t bits = roll_bits(dice);
        const size_t left = bytes - done;
        memcpy((char *)buffer + done, &bits, left < sizeof bits ? left : sizeof bits);
    }
}

struct dice dice_for(uint64_t key, int first, int second)
{
    struct dice dice = {key ^ ((uint64_t)(uint32_t)first << 32 | (uint32_t)second)};
    return (struct dice){roll_bits(&dice)};
}
