/* One trial of one route: right data, speed, and progress while the target computes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "check.h"

#define BULK_BYTES ((size_t)1 << 20)
#define SAMPLES 15
#define CALLS_PER_SAMPLE 8

/* A target computes for at most this long. Its origin pauses, so that each call finds it idle. */
#define COMPUTING_US 1.5e6
#define PAUSE_NS 1000000

struct memory {
    int64_t counter, is_done, scratch;
    unsigned char bulk[BULK_BYTES];
};

struct trying {
    farside_team_t *ring;
    farside_win_t *win;
    struct memory *own;
    int target;
    uint64_t start; /* The displacement of the target's memory. */
    unsigned char *buffer;
    struct trial result;
};

#define AT(trying, field) (trying)->target, (trying)->start + offsetof(struct memory, field)

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void flush(const struct trying *trying)
{
    require(farside_win_flush(trying->win, trying->target));
}

/* ---- Data ----------------------------------------------------------------------------------- */

static unsigned char pattern(size_t bytes, size_t index)
{
    return (unsigned char)((bytes + index) % 251);
}

static bool has_pattern(const unsigned char *data, size_t bytes)
{
    bool is_right = true;
    for (size_t i = 0; i < bytes; i++)
        is_right &= data[i] == pattern(bytes, i);
    return is_right;
}

static int64_t fetch_and_add(const struct trying *trying)
{
    int64_t old;
    require(farside_fetch_and_op(trying->win, AT(trying, counter), &(int64_t){1}, FARSIDE_INT64,
                                 FARSIDE_OP_SUM, &old));
    flush(trying);
    return old;
}

/* The sizes take each way that a route has, and the last one leaves the pattern of BULK_BYTES. */
static bool moves_right_data(const struct trying *trying)
{
    bool is_right = true;
    for (size_t bytes = 1; bytes <= BULK_BYTES; bytes *= 4) {
        for (size_t i = 0; i < bytes; i++)
            trying->buffer[i] = pattern(bytes, i) ^ 0x55;
        require(farside_put(trying->win, AT(trying, bulk), trying->buffer, bytes));
        flush(trying);
        memset(trying->buffer, 0x55, bytes);
        require(farside_accumulate(trying->win, AT(trying, bulk), trying->buffer, bytes,
                                   FARSIDE_UINT8, FARSIDE_OP_BXOR));
        flush(trying);
        require(farside_get(trying->win, AT(trying, bulk), trying->buffer, bytes));
        flush(trying);
        is_right &= has_pattern(trying->buffer, bytes);
    }

    int64_t old;
    require(farside_compare_and_swap(trying->win, AT(trying, counter), &(int64_t){0}, &(int64_t){7},
                                     FARSIDE_INT64, &old));
    flush(trying);
    return is_right && old == 0 && fetch_and_add(trying) == 7 && fetch_and_add(trying) == 8;
}

/* ---- Times ---------------------------------------------------------------------------------- */

static void put_word(const struct trying *trying)
{
    require(farside_put(trying->win, AT(trying, scratch), trying->buffer, sizeof(int64_t)));
    flush(trying);
}

static void add_word(const struct trying *trying)
{
    fetch_and_add(trying);
}

static void put_bulk(const struct trying *trying)
{
    require(farside_put(trying->win, AT(trying, bulk), trying->buffer, BULK_BYTES));
    flush(trying);
}

static double time_us(const struct trying *trying, void (*call)(const struct trying *trying),
                      int calls, long pause_ns)
{
    double samples[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        if (pause_ns > 0)
            nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
        const double start = now_us();
        for (int i = 0; i < calls; i++)
            call(trying);
        samples[sample] = (now_us() - start) / calls;
    }
    return median_of(samples, SAMPLES);
}

/* ---- The two ends --------------------------------------------------------------------------- */

static void try_a_waiting_target(struct trying *trying)
{
    struct trial *result = &trying->result;
    result->is_right &= moves_right_data(trying);
    result->put_us = time_us(trying, put_word, CALLS_PER_SAMPLE, 0);
    result->atomic_us = time_us(trying, add_word, CALLS_PER_SAMPLE, 0);
    result->gigabytes_per_s = (double)BULK_BYTES / time_us(trying, put_bulk, 1, 0) / 1e3;
}

static void try_a_busy_target(struct trying *trying)
{
    trying->result.busy_us = time_us(trying, add_word, 1, PAUSE_NS);
    require(farside_accumulate(trying->win, AT(trying, is_done), &(int64_t){1}, 1, FARSIDE_INT64,
                               FARSIDE_OP_REPLACE));
    flush(trying);
}

static void compute(struct trying *trying)
{
    const double start = now_us();
    while (!trying->result.is_passive && now_us() - start < COMPUTING_US)
        trying->result.is_passive = __atomic_load_n(&trying->own->is_done, __ATOMIC_ACQUIRE) != 0;
}

/* No rank is an origin and a target in the same turn. A ring of odd length needs a third. */
static int turn_of(int rank, int ranks)
{
    return ranks % 2 == 1 && rank == ranks - 1 ? 2 : rank % 2;
}

static void take_turns(struct trying *trying)
{
    const int rank = farside_team_rank(trying->ring), ranks = farside_team_ranks(trying->ring);
    for (int turn = 0; turn < 2 + ranks % 2; turn++) {
        const bool is_origin = turn_of(rank, ranks) == turn;
        require(farside_team_barrier(trying->ring));
        if (is_origin)
            try_a_waiting_target(trying);
        require(farside_team_barrier(trying->ring));
        if (is_origin)
            try_a_busy_target(trying);
        else if (turn_of((rank + ranks - 1) % ranks, ranks) == turn)
            compute(trying);
    }
    require(farside_team_barrier(trying->ring));
}

static void open_window(struct trying *trying, enum flavor flavor)
{
    /* Listing the kinds of memory has loaded CUDA, which most programs don't. */
    const farside_win_options_t options = {sizeof options, .flags = FARSIDE_WIN_HOST_BUFFERS};
    const size_t bytes = sizeof *trying->own;
    void *base = flavor == ALLOCATED ? NULL : resize(NULL, 1, bytes);
    if (flavor == ALLOCATED) {
        require(farside_win_allocate(trying->ring, bytes, 1, &options, &base, &trying->win));
    } else if (flavor == CREATED) {
        require(farside_win_create(trying->ring, base, bytes, 1, &options, &trying->win));
    } else {
        uint64_t *starts = resize(NULL, (size_t)farside_team_ranks(trying->ring), sizeof *starts);
        require(farside_win_create_dynamic(trying->ring, &options, &trying->win));
        require(farside_win_attach(trying->win, base, bytes));
        require(farside_team_allgather(trying->ring, &(uint64_t){(uintptr_t)base}, sizeof *starts,
                                       starts));
        trying->start = starts[trying->target];
        free(starts);
    }
    trying->own = memset(base, 0, bytes);
}

struct trial try_route(farside_team_t *ring, enum flavor flavor)
{
    if (farside_team_ranks(ring) == 1)
        return (struct trial){.target = -1};

    struct trying trying = {ring,
                            .target = (farside_team_rank(ring) + 1) % farside_team_ranks(ring),
                            .buffer = resize(NULL, 1, BULK_BYTES)};
    open_window(&trying, flavor);
    farside_segment_t segment = {.size = sizeof segment};
    require(farside_win_query(trying.win, trying.target, &segment));
    trying.result = (struct trial){farside_team_world_rank(ring, trying.target), segment.route,
                                   .is_right = true};
    COPY_TEXT(trying.result.driver, segment.driver);

    require(farside_win_lock_all(trying.win, 0));
    require(farside_win_sync(trying.win));
    take_turns(&trying);
    require(farside_win_sync(trying.win));
    trying.result.is_right &= has_pattern(trying.own->bulk, BULK_BYTES);
    require(farside_win_unlock_all(trying.win));

    require(farside_win_free(trying.win));
    if (flavor != ALLOCATED)
        free(trying.own);
    free(trying.buffer);
    return trying.result;
}
