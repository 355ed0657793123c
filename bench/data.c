/*
 * The data of a round. Each rank can work out what both started with, so it checks its own window,
 * gaps and all, and its own buffer.
 */
#include <string.h>

#include "bench.h"

enum place {
    WINDOW,
    BUFFER
};

static size_t whole_words(size_t bytes)
{
    return (bytes + WORD - 1) / WORD * WORD;
}

/* With a word to spare, which no case may change. */
size_t shape_span(struct shape shape)
{
    return whole_words((shape.rows - 1) * shape.stride + shape.bytes) + WORD;
}

/* Doubles are small integers, so that their sums are exact. Each byte differs between places. */
static uint64_t first_word(const struct trial *trial, int rank, enum place place, size_t index)
{
    uint64_t word = (index + 1) * UINT64_C(0x9e3779b97f4a7c15) ^
                    (uint64_t)(2 * rank + (int)place) * UINT64_C(0x0101010101010101);
    if (trial->of->effect == SUMS) {
        double real = (double)(word % 1024 + 1);
        memcpy(&word, &real, WORD);
    }
    return trial->of->effect == COUNTS ? 0 : word;
}

static void fill(const struct trial *trial, enum place place, char *data, size_t bytes)
{
    for (size_t index = 0; index < bytes / WORD; index++) {
        uint64_t word = first_word(trial, trial->session->rank, place, index);
        memcpy(data + index * WORD, &word, WORD);
    }
}

static size_t buffer_bytes(struct shape shape)
{
    return whole_words(shape.rows * shape.bytes) + WORD;
}

void data_reset(struct trial *trial)
{
    fill(trial, WINDOW, trial->memory, shape_span(trial->shape));
    fill(trial, BUFFER, trial->buffer, buffer_bytes(trial->shape));
    trial->wrong = false;
}

/* Does to `bytes` bytes, a word at most, what the other rank's `word` has done in the round. */
static void apply(const struct trial *trial, uint64_t word, char *to, size_t bytes)
{
    if (trial->of->effect == SUMS) {
        double real = 0;
        memcpy(&real, &word, WORD);
        *(double *)to += (double)trial->iterations * real;
    } else if (trial->of->effect == COUNTS) {
        *(uint64_t *)to = trial->iterations * (trial->of->traffic == CONTENDED ? 2 : 1);
    } else {
        memcpy(to, &word, bytes);
    }
}

static bool place_is_right(const struct trial *trial, enum place place, bool changed)
{
    struct shape shape = trial->shape;
    size_t bytes = place == WINDOW ? shape_span(shape) : buffer_bytes(shape);
    fill(trial, place, trial->scratch, bytes);

    for (size_t row = 0; changed && row < shape.rows; row++) {
        const size_t starts[] = {[WINDOW] = row * shape.stride, [BUFFER] = row * shape.bytes};
        enum place from = place == WINDOW ? BUFFER : WINDOW;
        for (size_t at = 0; at < shape.bytes; at += WORD)
            apply(trial,
                  first_word(trial, 1 - trial->session->rank, from, (starts[from] + at) / WORD),
                  trial->scratch + starts[place] + at,
                  shape.bytes - at < WORD ? shape.bytes - at : WORD);
    }
    return memcmp(place == WINDOW ? trial->memory : trial->buffer, trial->scratch, bytes) == 0;
}

bool data_is_right(struct trial *trial)
{
    const struct bench_case *of = trial->of;
    bool is_target = trial->session->rank == 1 || of->traffic == BOTH_WAYS;
    bool is_origin = trial->session->rank == 0 || of->traffic != ONE_WAY;
    return !trial->wrong &&
           place_is_right(trial, WINDOW,
                          is_target && of->effect != NOTHING && of->effect != READS) &&
           place_is_right(trial, BUFFER, is_origin && of->effect == READS);
}
