/* The timed cases, and the table of all cases. Each function does `iterations` of its work. */
#include "bench.h"

static void flush(const struct trial *trial)
{
    must(farside_win_flush(trial->win, trial->target));
}

static void put_once(const struct trial *trial)
{
    must(farside_put(trial->win, trial->target, trial->disp, trial->buffer, trial->shape.bytes));
}

static void put(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        put_once(trial);
        flush(trial);
    }
}

static void get(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        must(
            farside_get(trial->win, trial->target, trial->disp, trial->buffer, trial->shape.bytes));
        flush(trial);
    }
}

static void sum(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        must(farside_accumulate(trial->win, trial->target, trial->disp, trial->buffer,
                                trial->shape.bytes / WORD, FARSIDE_DOUBLE, FARSIDE_OP_SUM));
        flush(trial);
    }
}

static void replace(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        must(farside_accumulate(trial->win, trial->target, trial->disp, trial->buffer,
                                trial->shape.bytes, FARSIDE_BYTE, FARSIDE_OP_REPLACE));
        flush(trial);
    }
}

static void fetch(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        must(farside_get_accumulate(trial->win, trial->target, trial->disp, NULL,
                                    trial->shape.bytes, FARSIDE_BYTE, FARSIDE_OP_NO_OP,
                                    trial->buffer));
        flush(trial);
    }
}

/* ---- Fetching atomics ----------------------------------------------------------------------- */

static inline uint64_t fetch_and_add_once(const struct trial *trial)
{
    static const uint64_t one = 1;
    uint64_t old = UINT64_MAX;
    must(farside_fetch_and_op(trial->win, trial->target, trial->disp, &one, FARSIDE_UINT64,
                              FARSIDE_OP_SUM, &old));
    flush(trial);
    return old;
}

static void fetch_and_add(struct trial *trial)
{
    for (uint64_t i = 0; i < trial->iterations; i++) {
        if (fetch_and_add_once(trial) != i)
            trial->wrong = true;
    }
}

static void fetch_and_add_contended(struct trial *trial)
{
    for (uint64_t i = 0, least = 0; i < trial->iterations; i++) {
        uint64_t old = fetch_and_add_once(trial);
        if (old < least || old >= 2 * trial->iterations)
            trial->wrong = true;
        least = old + 1;
    }
}

static void compare_and_swap(struct trial *trial)
{
    for (uint64_t i = 0; i < trial->iterations; i++) {
        uint64_t words[3] = {i, i + 1, UINT64_MAX};
        must(farside_compare_and_swap(trial->win, trial->target, trial->disp, &words[0], &words[1],
                                      FARSIDE_UINT64, &words[2]));
        flush(trial);
        if (words[2] != i)
            trial->wrong = true;
    }
}

/* The origin stops a little early, so that no operation finds the target back in the library. */
static double busy_target(struct trial *trial)
{
    uint64_t busy_ns = trial->session->quick ? 10000000 : 200000000;
    uint64_t start = now_ns();
    if (trial->session->rank == trial->target) {
        while (now_ns() - start < busy_ns)
            continue;
        return 0;
    }

    uint64_t elapsed = 0;
    while (elapsed < busy_ns / 20 * 19) {
        /* The clock costs more than a mapped operation, so it is read ever more rarely. */
        for (uint64_t batch = trial->iterations / 64 + 1; batch > 0; batch--) {
            if (fetch_and_add_once(trial) != trial->iterations++)
                trial->wrong = true;
        }
        elapsed = now_ns() - start;
    }
    return (double)elapsed / (double)trial->iterations;
}

/* ---- Many small operations, and typed ones -------------------------------------------------- */

static void put_scattered(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        for (size_t visit = 0; visit < SCATTERED_ROWS; visit++) {
            size_t row = scattered_row(visit);
            must(farside_put(trial->win, trial->target, trial->disp + row * trial->shape.stride,
                             trial->buffer + row * WORD, WORD));
        }
        flush(trial);
    }
}

static void sum_scattered(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        for (size_t visit = 0; visit < SCATTERED_ROWS; visit++) {
            size_t row = scattered_row(visit);
            must(farside_accumulate(trial->win, trial->target,
                                    trial->disp + row * trial->shape.stride,
                                    trial->buffer + row * WORD, 1, FARSIDE_DOUBLE, FARSIDE_OP_SUM));
        }
        flush(trial);
    }
}

static farside_layout_t packed_layout(const struct trial *trial)
{
    return farside_layout(trial->shape.rows * trial->shape.bytes / WORD, FARSIDE_DOUBLE);
}

static void put_typed(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        must(farside_put_typed(trial->win, trial->target, trial->disp,
                               farside_layout(1, trial->type), trial->buffer, packed_layout(trial),
                               NULL));
        flush(trial);
    }
}

static void sum_typed(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        must(farside_accumulate_typed(trial->win, trial->target, trial->disp,
                                      farside_layout(1, trial->type), trial->buffer,
                                      packed_layout(trial), FARSIDE_OP_SUM, NULL));
        flush(trial);
    }
}

/* ---- Epochs --------------------------------------------------------------------------------- */

static void lock_put(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        must(farside_win_lock(trial->win, trial->target, FARSIDE_LOCK_EXCLUSIVE, 0));
        put_once(trial);
        must(farside_win_unlock(trial->win, trial->target));
    }
}

static void fence_put(struct trial *trial)
{
    must(farside_win_fence(trial->win, FARSIDE_MODE_NOPRECEDE));
    for (uint64_t i = trial->iterations; i > 0; i--) {
        put_once(trial);
        must(farside_win_fence(trial->win, i > 1 ? 0 : FARSIDE_MODE_NOSUCCEED));
    }
}

static void pscw_put(struct trial *trial)
{
    for (uint64_t i = trial->iterations; i > 0; i--) {
        must(farside_win_post(trial->win, 1, &trial->target, 0));
        must(farside_win_start(trial->win, 1, &trial->target, 0));
        put_once(trial);
        must(farside_win_complete(trial->win));
        must(farside_win_wait(trial->win));
    }
}

/* clang-format off */
#define BLOCK(bytes) {bytes, 1, 0}
#define SCATTERED {WORD, SCATTERED_ROWS, 25 * WORD}
#define IN_LANES {WORD, (size_t)LANES * SCATTERED_ROWS, 25 * WORD}

const struct bench_case cases[] = {
    /* First, so that it counts nothing that larger cases leave in pools. */
    {"memory", "the memory of a rank that has used a small window",
     .probe = probe_memory, .unit = "MiB", .shape = BLOCK(WORD), .traffic = BOTH_WAYS},
    {"put8", "8-byte put + flush",
     put, .shape = BLOCK(WORD), .effect = WRITES, .limit = &limit_store},
    {"get8", "8-byte get + flush",
     get, .shape = BLOCK(WORD), .effect = READS, .limit = &limit_store},
    {"fadd", "fetch-and-add + flush",
     fetch_and_add, .shape = BLOCK(WORD), .effect = COUNTS, .limit = &limit_store},
    {"cswap", "compare-and-swap + flush",
     compare_and_swap, .shape = BLOCK(WORD), .effect = COUNTS, .limit = &limit_store},
    {"fadd_contended", "fetch-and-add + flush, by both ranks on one word",
     fetch_and_add_contended, .shape = BLOCK(WORD), .effect = COUNTS, .traffic = CONTENDED,
     .limit = &limit_contended_add},
    {"put_rate", "per put: 1,024 scattered 8-byte puts, one flush",
     put_scattered, .shape = SCATTERED, .effect = WRITES, .per_row = true, .limit = &limit_scatter},
    {"acc_rate", "per accumulate: 1,024 scattered sums of a double, one flush",
     sum_scattered, .shape = SCATTERED, .effect = SUMS, .per_row = true, .limit = &limit_scatter},
    {"put_1m", "1 MiB put + flush",
     put, .shape = BLOCK(MIB), .effect = WRITES, .sweeps = true, .limit = &limit_memcpy},
    {"get_1m", "1 MiB get + flush",
     get, .shape = BLOCK(MIB), .effect = READS, .sweeps = true, .limit = &limit_memcpy},
    {"acc_1m", "1 MiB sum of doubles + flush",
     sum, .shape = BLOCK(MIB), .effect = SUMS, .sweeps = true, .limit = &limit_sum},
    {"replace_1m", "1 MiB atomic write (accumulate with replace) + flush",
     replace, .shape = BLOCK(MIB), .effect = WRITES, .sweeps = true, .limit = &limit_memcpy},
    {"fetch_1m", "1 MiB atomic read (get-accumulate with no-op) + flush",
     fetch, .shape = BLOCK(MIB), .effect = READS, .sweeps = true, .limit = &limit_memcpy},
    {"put_strided", "put 4,096 doubles to every fourth slot + flush",
     put_typed, .shape = {WORD, 4096, 4 * WORD}, .effect = WRITES, .sweeps = true,
     .limit = &limit_strided},
    {"put_gathered", "put every fourth of a source's doubles, 4,096 in all, + flush",
     put_gathered, .shape = BLOCK(4096 * WORD), .effect = WRITES, .limit = &limit_memcpy},
    {"put_by_hand", "the same, packed by a loop and put as bytes",
     put_packed_by_hand, .shape = BLOCK(4096 * WORD), .effect = WRITES, .limit = &limit_memcpy},
    {"acc_tile", "sum a 64x64 tile of doubles into rows of 512 + flush",
     sum_typed, .shape = {64 * WORD, 64, 512 * WORD}, .effect = SUMS, .sweeps = true,
     .limit = &limit_sum},
    {"lock_put", "exclusive lock, 8-byte put, unlock",
     lock_put, .shape = BLOCK(WORD), .effect = WRITES, .own_epochs = true, .limit = &limit_store},
    {"fence_put", "each rank: 8-byte put, fence",
     fence_put, .shape = BLOCK(WORD), .effect = WRITES, .traffic = BOTH_WAYS, .own_epochs = true,
     .limit = &limit_flags},
    {"pscw_put", "each rank: post, start, 8-byte put, complete, wait",
     pscw_put, .shape = BLOCK(WORD), .effect = WRITES, .traffic = BOTH_WAYS, .own_epochs = true,
     .limit = &limit_flags},
    {"am_latency", "one way: ping-pong of 8-byte active messages",
     message_ping_pong, .shape = BLOCK(WORD), .traffic = BOTH_WAYS, .halved = true,
     .limit = &limit_ping_pong},
    {"am_rate", "per message: a stream of 8-byte active messages, until all have run",
     message_stream, .shape = BLOCK(WORD), .traffic = BOTH_WAYS},
    {"signal_latency", "one way: ping-pong of 8-byte puts with a signal",
     signal_ping_pong, .shape = BLOCK(2 * WORD), .effect = COUNTS, .traffic = BOTH_WAYS,
     .halved = true, .limit = &limit_ping_pong},
    {"flag_latency", "one way: the same with put, flush and a put of a flag",
     flag_ping_pong, .shape = BLOCK(2 * WORD), .effect = COUNTS, .traffic = BOTH_WAYS,
     .halved = true, .limit = &limit_ping_pong},
    {"put_1_thread", "per put: put_rate through two contexts in turn; only when named",
     put_on_one_thread, .shape = IN_LANES, .effect = WRITES, .per_row = true, .threaded = true},
    {"put_2_threads", "per put: the same with a thread for each context; only when named",
     put_on_two_threads, .shape = IN_LANES, .effect = WRITES, .per_row = true, .threaded = true},
    {"busy_target", "mean fetch-and-add + flush while the target computes for 200 ms",
     .probe = busy_target, .shape = BLOCK(WORD), .effect = COUNTS, .limit = &limit_store},
    {"idle_barrier", "the share of a core that a rank uses while it waits in a barrier",
     .probe = probe_idle_in_barrier, .unit = "%", .shape = BLOCK(WORD), .traffic = BOTH_WAYS},
    {"idle_asleep", "the share of a core that a rank uses while it sleeps outside the library",
     .probe = probe_idle_asleep, .unit = "%", .shape = BLOCK(WORD), .traffic = BOTH_WAYS},
    {0},
};
/* clang-format on */
