#include "data.h"

#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "mirror.h"
#include "suite.h"

/* SplitMix64. */
uint64_t roll(struct dice *dice)
{
    uint64_t value = dice->state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

uint64_t mix(uint64_t a, uint64_t b)
{
    return roll(&(struct dice){roll(&(struct dice){a}) ^ b});
}

struct dice dice_for(uint64_t tag)
{
    return (struct dice){mix(suite.seed, tag)};
}

size_t roll_below(struct dice *dice, size_t limit)
{
    return roll(dice) % limit;
}

void roll_bytes(struct dice *dice, void *buffer, size_t bytes)
{
    struct dice local = *dice; /* A copy stays in a register. */
    unsigned char *next = buffer;
    for (; bytes >= WORD; bytes -= WORD, next += WORD) {
        uint64_t value = roll(&local);
        memcpy(next, &value, WORD);
    }
    if (bytes > 0) {
        uint64_t value = roll(&local);
        memcpy(next, &value, bytes);
    }
    *dice = local;
}

void fill(void *buffer, size_t bytes, uint64_t tag)
{
    struct dice dice = dice_for(tag);
    roll_bytes(&dice, buffer, bytes);
}

void *new_zeroed(size_t bytes)
{
    void *buffer = calloc(larger(bytes, 1), 1);
    if (buffer == NULL)
        bail_out(PLACE("calloc"), "cannot give %zu bytes", bytes);
    return buffer;
}

void *new_poisoned(size_t bytes)
{
    return memset(new_zeroed(bytes), POISON, bytes);
}

void *new_filled(size_t bytes, uint64_t tag)
{
    void *buffer = new_zeroed(bytes);
    fill(buffer, bytes, tag);
    return buffer;
}

int64_t *new_words(size_t count, int64_t word)
{
    int64_t *words = new_zeroed(count * WORD);
    for (size_t i = 0; i < count; i++)
        words[i] = word;
    return words;
}

void dawdle(unsigned microseconds)
{
    mirrors_close();
    usleep(microseconds);
}

void yield_core(void)
{
    mirrors_close();
    sched_yield();
}

uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
