#include "device_window.h"

#include "suite.h"

/* The segment starts inside its allocation, as one from a framework's pool does. */
#define LEAD 512

enum flavor device_flavor(size_t number)
{
    static const enum flavor flavors[] = {ALLOCATED, ON_MALLOC, DYNAMIC};
    return flavors[number % COUNT_OF(flavors)];
}

struct window *device_window_open(enum flavor flavor, enum memory memory, size_t bytes)
{
    struct window *w = new_zeroed(sizeof *w);
    *w = (struct window){.team = suite.world,
                         flavor,
                         suite.rank,
                         suite.ranks,
                         (suite.rank + suite.ranks - 1) % suite.ranks,
                         (suite.rank + 1) % suite.ranks,
                         .bytes = bytes,
                         .memory = memory};
    if (flavor == ALLOCATED) {
        const farside_win_options_t options = {.size = sizeof options,
                                               .memory_kind = memory != IN_HOST ? "cuda" : "host"};
        MUST(farside_win_allocate(w->team, bytes, 1, &options, (void **)&w->base, &w->win));
    } else {
        w->block = gpu_new(memory, NULL, LEAD + bytes);
        w->base = w->block + LEAD;
        MUST(flavor == DYNAMIC ? farside_win_create_dynamic(w->team, NULL, &w->win)
                               : farside_win_create(w->team, w->base, bytes, 1, NULL, &w->win));
    }
    if (flavor == DYNAMIC)
        MUST(farside_win_attach(w->win, w->base, bytes));

    const uint64_t start = flavor == DYNAMIC ? (uintptr_t)w->base : 0;
    w->starts = new_zeroed((size_t)w->ranks * sizeof start);
    MUST(farside_team_allgather(w->team, &start, sizeof start, w->starts));
    return w;
}

void device_window_close(struct window *w)
{
    MUST(farside_win_free(w->win));
    if (w->block != NULL)
        gpu_free(w->memory, w->block);
    free(w->starts);
    free(w);
}

int64_t read_word(const void *block, size_t index)
{
    int64_t word;
    gpu_copy(&word, (const int64_t *)block + index, WORD);
    return word;
}

unsigned long take_device_calls(void)
{
    return atomic_exchange(&gpu_stand_in->copies, 0) + atomic_exchange(&gpu_stand_in->launches, 0);
}
