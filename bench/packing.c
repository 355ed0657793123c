/* A source of every fourth double, sent with a datatype and packed by hand. */
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define GAP 4

/* The caller frees it. Making it takes about as long as one iteration. */
static double *spread_out(const struct trial *trial)
{
    double *spread = malloc(GAP * trial->shape.bytes);
    if (spread == NULL)
        fail("out of memory");
    for (size_t i = 0; i < trial->shape.bytes / WORD; i++)
        memcpy(&spread[GAP * i], trial->buffer + i * WORD, WORD);
    return spread;
}

void put_gathered(struct trial *trial)
{
    const size_t count = trial->shape.bytes / WORD;
    double *spread = spread_out(trial);
    farside_type_t *type;
    must(farside_type_vector(count, 1, GAP, FARSIDE_DOUBLE, &type));
    must(farside_type_commit(type));
    for (uint64_t i = trial->iterations; i > 0; i--) {
        must(farside_put_typed(trial->win, trial->target, trial->disp,
                               farside_layout(count, FARSIDE_DOUBLE), spread,
                               farside_layout(1, type), NULL));
        must(farside_win_flush(trial->win, trial->target));
    }
    must(farside_type_free(type));
    free(spread);
}

void put_packed_by_hand(struct trial *trial)
{
    const size_t count = trial->shape.bytes / WORD;
    double *spread = spread_out(trial);
    for (uint64_t i = trial->iterations; i > 0; i--) {
        for (size_t k = 0; k < count; k++)
            memcpy(trial->buffer + k * WORD, &spread[GAP * k], WORD);
        must(farside_put(trial->win, trial->target, trial->disp, trial->buffer, count * WORD));
        must(farside_win_flush(trial->win, trial->target));
    }
    free(spread);
}
