/*
 * Origins reach a dynamic window's regions without their owner: by loads and stores if Farside gave
 * the memory out, and else by the kernel's copies or the network's.
 */
#include "harness/statistics.h"
#include "harness/suite.h"

static uint64_t count_on(const struct window *w, farside_route_t route)
{
    farside_stats_t stats = {.size = sizeof stats};
    MUST(farside_win_stats(w->win, route, &stats));
    return stats.operations;
}

static uint64_t address_at_right(const struct window *w, const void *own)
{
    uint64_t *all = new_zeroed((size_t)w->ranks * sizeof *all);
    MUST(farside_team_allgather(w->team, &(uint64_t){(uintptr_t)own}, sizeof *all, all));
    const uint64_t right = all[w->right];
    free(all);
    return right;
}

/* Cuts `bytes` bytes into regions of every size, and puts to both ends of each. */
static void check_regions_are_mapped(const struct window *w, unsigned char *memory, size_t bytes)
{
    const uint64_t right = address_at_right(w, memory);
    size_t starts[4096], count = 0;
    for (size_t start = 0; start < bytes && count < COUNT_OF(starts); count++) {
        const size_t length = smaller(1 + mix(count, 1) % (2U << count % 16), bytes - start);
        MUST(farside_win_attach(w->win, memory + start, length));
        starts[count] = start;
        start += length;
    }

    const uint64_t before = count_on(w, FARSIDE_ROUTE_MAPPED);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 1; i < count; i++) {
        const size_t picked = 1 + i * 7919 % (count - 1);
        MUST(farside_put(w->win, w->right, right + starts[picked], "a", 1));
        MUST(farside_put(w->win, w->right, right + starts[picked] - 1, "a", 1));
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(count_on(w, FARSIDE_ROUTE_MAPPED) - before, 2 * (count - 1));
    for (size_t i = 0; i < count; i++) {
        CHECK(i == 0 || (memory[starts[i]] == 'a' && memory[starts[i] - 1] == 'a'));
        MUST(farside_win_detach(w->win, memory + starts[i]));
    }
}

CASE(regions_of_any_shared_memory_are_mapped, .needs = NEEDS_OWN_LAUNCH, .ranks = 2,
     .prepare = ask_for_statistics)
{
    struct window *w = window_open((struct window_spec){DYNAMIC, suite.node, .bytes = WORD});
    const enum flavor sources[] = {ON_MEM_ALLOC, ALLOCATED, SHARED};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        note("the memory of a window on %s", flavor_name(sources[i]));
        struct window *other =
            window_open((struct window_spec){sources[i], suite.node, .bytes = 8 * MIB});
        check_regions_are_mapped(w, other->data, other->bytes);
        window_close(other);
    }
    CHECK_EQ(count_on(w, FARSIDE_ROUTE_MESSAGE), 0);
    window_close(w);
}

/* It is for a launch in which long copies to private memory never go as messages by choice. */
CASE(private_regions_are_copied_to_without_their_owner, .needs = NEEDS_OWN_LAUNCH, .ranks = 2,
     .prepare = ask_for_statistics)
{
    const size_t regions = 100, piece = 5 * KIB;
    struct window *w = window_open((struct window_spec){DYNAMIC, .bytes = regions * piece});
    const bool near = shares_memory(w->right);
    unsigned char *buffer = new_zeroed(2 * piece);
    MUST(farside_win_detach(w->win, w->base));
    for (size_t i = 0; i < regions; i++)
        MUST(farside_win_attach(w->win, w->base + i * piece, piece));

    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < regions; i++) {
        fill(buffer, piece, i);
        MUST(farside_put(w->win, w->right, at(w, w->right, i * piece), buffer, piece));
        MUST(farside_win_flush(w->win, w->right));
    }
    const farside_route_t route = near ? FARSIDE_ROUTE_CROSS_MEMORY : FARSIDE_ROUTE_NATIVE;
    const uint64_t before = count_on(w, route);
    for (size_t i = 0; i < regions; i++) {
        MUST(farside_get(w->win, w->right, at(w, w->right, i * piece), buffer, piece));
        MUST(farside_win_flush(w->win, w->right));
        CHECK_FILLED(buffer, piece, i);
    }
    CHECK_EQ(count_on(w, route) - before, regions);

    /* No one region holds this get. */
    MUST(farside_get(w->win, w->right, at(w, w->right, 0), buffer, 2 * piece));
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_FILLED(buffer + piece, piece, 1);
    CHECK_EQ(count_on(w, route) - before, regions);
    for (size_t i = 1; i < regions; i++)
        MUST(farside_win_detach(w->win, w->base + i * piece));
    window_close(w);
    free(buffer);
}

/* Where there are leases, each covers only a part of such a region. */
WINDOW_CASE(every_part_of_a_long_region_is_reached, .flavors = DYNAMIC, .ranks = 2,
            .bytes = 40 * MIB)
{
    const size_t step = 4 * MIB, piece = 8 * KIB;
    unsigned char *buffer = new_zeroed(piece);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < 3; round++) {
        for (size_t edge = step; edge < w->bytes; edge += step) {
            fill(buffer, piece, edge);
            MUST(farside_put(w->win, w->right, at(w, w->right, edge - round * piece / 4), buffer,
                             piece));
            MUST(farside_win_flush(w->win, w->right));
        }
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    for (size_t edge = step; edge < w->bytes; edge += step)
        CHECK_FILLED(w->data + edge - piece / 2, piece, edge);
    free(buffer);
}

/* The fixture's word goes by messages, and the flag would take a shortcut. */
WINDOW_CASE(a_shortcut_overtakes_no_ordered_message, .flavors = DYNAMIC, .ranks = 2)
{
    int64_t *flag;
    MUST(farside_mem_alloc(WORD, 0, (void **)&flag));
    *flag = 0;
    MUST(farside_win_attach(w->win, flag, WORD));
    const uint64_t disp = address_at_right(w, flag);

    epoch_open(w, EPOCH_LOCK_ALL);
    for (int64_t round = 1; round <= (int64_t)scaled(w, 20000); round++) {
        add_one(w, w->right, 0);
        if (round % 3 == 0) {
            MUST(farside_accumulate(w->win, w->right, disp, &round, 1, FARSIDE_INT64,
                                    FARSIDE_OP_REPLACE));
        } else if (round % 3 == 1) {
            MUST(farside_put_signal(w->win, w->right, 0, NULL, 0,
                                    farside_signal(disp, FARSIDE_OP_REPLACE, (uint64_t)round)));
        } else {
            MUST(farside_win_order(w->win, w->right));
            MUST(farside_put(w->win, w->right, disp, &round, WORD));
        }
        const int64_t seen = __atomic_load_n(flag, __ATOMIC_ACQUIRE);
        CHECK(peek(w, 0) >= seen);
        MUST(round % 4 == 0 ? farside_win_flush(w->win, w->right)
                            : farside_win_flush_local(w->win, w->right));
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    MUST(farside_win_detach(w->win, flag));
    MUST(farside_mem_free(flag));
}

/* The origin never stops, and entries are used again at once for other memory. */
WINDOW_CASE(no_store_lands_after_any_of_many_detaches, .flavors = ANY_DYNAMIC, .ranks = 2,
            .bytes = 16 * KIB)
{
    const size_t piece = w->is_on_heap ? KIB : 3 * KIB, rounds = scaled(w, 40000);
    MUST(farside_win_detach(w->win, w->base));
    MUST(farside_win_attach(w->win, w->base, WORD));
    unsigned char *ones = memset(new_zeroed(piece), 1, piece);

    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; w->rank == 0 && get_word(w, 1, 0) == 0; i++) {
        MUST(farside_put(w->win, 1, at(w, 1, (1 + i % 2) * piece), ones, piece));
        const farside_status_t status = farside_win_flush(w->win, 1);
        CHECK(status == FARSIDE_OK || status == FARSIDE_ERR_RANGE);
    }
    for (size_t round = 0; w->rank == 1 && round < rounds; round++) {
        unsigned char *region = w->data + (1 + round % 2) * piece;
        CHECK_EACH_BYTE(region, 0, piece);
        MUST(farside_win_attach(w->win, w->base + (region - w->data), piece));
        while (__atomic_load_n(region, __ATOMIC_RELAXED) == 0) {
            MUST(farside_progress());
            yield_core();
        }
        MUST(farside_win_detach(w->win, w->base + (region - w->data)));
        memset(region, 0, piece);
    }
    if (w->rank == 1)
        put_word(w, 1, 0, 1);
    epoch_close(w, EPOCH_LOCK_ALL);
    free(ones);
}

WINDOW_CASE(a_put_within_the_callers_own_region_may_overlap, .flavors = DYNAMIC_ON_HEAP)
{
    const size_t bytes = 2 * KIB;
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 0; round < 3; round++) {
        fill(w->data, bytes, round);
        MUST(farside_put(w->win, w->rank, at(w, w->rank, WORD), w->data, bytes));
        MUST(farside_win_flush(w->win, w->rank));
        CHECK_FILLED(w->data + WORD, bytes, round);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
}
