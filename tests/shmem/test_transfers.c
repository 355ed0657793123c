/* Every routine that puts or gets, with its order and completion. */
#include "basics.h"
#include "harness.h"

#define GAP 64 /* Bytes on each side of a transfer, which it must leave alone. */

struct form {
    const char *name;
    size_t size;
    bool is_put;
    routine *plain, *with_ctx;
};

#define FORM(name, size, is_put)                                                                   \
    {"shmem" #name, size, is_put, (routine *)shmem##name, (routine *)shmem_ctx##name},

/* `kind` is one of the lists below, which names the forms of a put and a get. */
#define TYPED(kind, T, N)                                                                          \
    kind(N##_put, N##_get, N##_iput, N##_iget, N##_ibput, N##_ibget, sizeof(T))
#define SIZED(kind, bits)                                                                          \
    kind(_put##bits, _get##bits, _iput##bits, _iget##bits, _ibput##bits, _ibget##bits, (bits) / 8)
#define ALL_FORMS(kind)                                                                            \
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, TYPED, kind) FARSIDE_SHMEM_EACH_SIZE(SIZED, kind)

#define BLOCKING(put, get, iput, iget, ibput, ibget, size)                                         \
    FORM(put, size, true) FORM(get, size, false)
#define NONBLOCKING(put, get, iput, iget, ibput, ibget, size)                                      \
    FORM(put##_nbi, size, true) FORM(get##_nbi, size, false)
#define SIGNALLING(put, get, iput, iget, ibput, ibget, size)                                       \
    FORM(put##_signal, size, true) FORM(put##_signal_nbi, size, true)
#define STRIDED(put, get, iput, iget, ibput, ibget, size)                                          \
    FORM(iput, size, true) FORM(iget, size, false)
#define BLOCK_STRIDED(put, get, iput, iget, ibput, ibget, size)                                    \
    FORM(ibput, size, true) FORM(ibget, size, false)

static const struct form blocking[] = {ALL_FORMS(BLOCKING) BLOCKING(_putmem, _getmem, , , , , 1)};
static const struct form nonblocking[] = {ALL_FORMS(NONBLOCKING)
                                              NONBLOCKING(_putmem, _getmem, , , , , 1)};
static const struct form signalling[] = {ALL_FORMS(SIGNALLING)
                                             SIGNALLING(_putmem, _getmem, , , , , 1)};
static const struct form strided[] = {ALL_FORMS(STRIDED)};
static const struct form block_strided[] = {ALL_FORMS(BLOCK_STRIDED)};

/* A form is called with no context, or with one whose team numbers the PEs backwards. */
struct way {
    shmem_ctx_t ctx;
    int next;
};

#define CALL(form, way, parameters, ...)                                                           \
    ((way).ctx == SHMEM_CTX_DEFAULT                                                                \
         ? ((void (*)(FARSIDE_SHMEM_LIST parameters, int))(form)->plain)(__VA_ARGS__, (way).next)  \
         : ((void (*)(shmem_ctx_t, FARSIDE_SHMEM_LIST parameters, int))(form)->with_ctx)(          \
               (way).ctx, __VA_ARGS__, (way).next))

typedef void trial(char *memory, const struct form *form, struct way way);

static void try_all(void *memory, const struct form *forms, size_t count, trial *run)
{
    shmem_team_t team = reversed_team();
    struct way ways[] = {{SHMEM_CTX_DEFAULT, job.next}, {NULL, job.pes - 1 - job.next}};
    CHECK(shmem_team_create_ctx(team, SHMEM_CTX_SERIALIZED, &ways[1].ctx) == 0);
    for (size_t i = 0; i < 2 * count; i++) {
        job.routine = forms[i / 2].name;
        run(memory, &forms[i / 2], ways[i % 2]);
    }
    shmem_team_destroy(team);
}

static size_t roll_count(size_t size)
{
    const size_t most[] = {20, 20, 300, 300, 5 * KIB, 100 * KIB};
    return roll(40) == 0 ? (2 * MIB + roll(KIB)) / size + 1
                         : roll(most[roll(COUNT_OF(most))]) / size;
}

/* ---- Blocks --------------------------------------------------------------------------------- */

static void move_block(char *memory, const struct form *form, struct way way, bool is_blocking)
{
    const size_t count = roll_count(form->size), bytes = count * form->size;
    const size_t start = GAP + roll(8) * form->size, all = start + bytes + GAP;
    char *local = must_allocate(all, 1);
    char *source = (form->is_put ? local : memory) + start, *dest = form->is_put ? memory : local;
    memset(memory, 0, all);
    fill(source, bytes, (uint64_t)job.pe);
    shmem_sync_all();

    CALL(form, way, (void *, const void *, size_t), dest + start, source, count);
    if (!is_blocking)
        shmem_ctx_quiet(way.ctx);
    if (form->is_put) {
        memset(source, 0, bytes);
        shmem_ctx_quiet(way.ctx);
        shmem_sync_all();
    }
    CHECK(is_filled(dest + start, bytes, (uint64_t)(form->is_put ? job.previous : job.next)));
    CHECK(is_zero(dest, start) && is_zero(dest + start + bytes, GAP));
    if (!form->is_put)
        shmem_sync_all();
    free(local);
}

static void try_blocking(char *memory, const struct form *form, struct way way)
{
    move_block(memory, form, way, true);
}

static void try_nonblocking(char *memory, const struct form *form, struct way way)
{
    move_block(memory, form, way, false);
}

CASE(blocking_transfers_move_exactly_their_bytes)
{
    try_all(memory, blocking, COUNT_OF(blocking), try_blocking);
}

CASE(nonblocking_transfers_are_complete_after_a_quiet)
{
    try_all(memory, nonblocking, COUNT_OF(nonblocking), try_nonblocking);
}

/* The signal may be in the other kind of memory, and so on another route than its data. */
static void try_signalling(char *memory, const struct form *form, struct way way)
{
    const size_t count = roll_count(form->size), bytes = count * form->size;
    const bool adds = roll(2);
    uint64_t *signal = roll(2) ? job.other : (void *)memory;
    char *source = must_allocate(bytes + 1, 1);
    fill(source, bytes, (uint64_t)job.pe + bytes);
    memset(memory + GAP, 0, bytes + GAP);
    *signal = 100;
    shmem_sync_all();

    CALL(form, way, (void *, const void *, size_t, uint64_t *, uint64_t, int), memory + GAP, source,
         count, signal, 7, adds ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET);
    CHECK(shmem_signal_wait_until(signal, SHMEM_CMP_NE, 100) == (adds ? 107 : 7));
    CHECK(is_filled(memory + GAP, bytes, (uint64_t)job.previous + bytes));
    CHECK(is_zero(memory + GAP + bytes, GAP));
    shmem_ctx_quiet(way.ctx);
    free(source);
}

CASE(a_signal_comes_after_its_data)
{
    try_all(memory, signalling, COUNT_OF(signalling), try_signalling);
}

CASE(signals_from_all_pes_add_up)
{
    uint64_t *signals = memory;
    shmem_signal_set(&signals[1], 5 + (uint64_t)job.pe, job.next);
    for (int i = 0; i < 1000; i++) {
        shmem_signal_add(signals, 1, 0);
        shmem_signal_add(SHMEM_CTX_DEFAULT, signals, 2, 0);
    }
    while (job.pe == 0 && shmem_signal_fetch(signals) < 3000 * (uint64_t)job.pes)
        continue;
    shmem_barrier_all();
    CHECK(signals[0] == (job.pe == 0 ? 3000 * (uint64_t)job.pes : 0));
    CHECK(signals[1] == 5 + (uint64_t)job.previous);
}

/* ---- Strides -------------------------------------------------------------------------------- */

static void move_strided(char *memory, const struct form *form, struct way way, bool has_blocks)
{
    const size_t length = has_blocks ? roll(6) : 1, count = roll(roll(10) == 0 ? 3000 : 20);
    const size_t dst = length + roll(4), sst = length + roll(4), size = form->size;
    const size_t all = count * (length + 3) * size + GAP;
    char *local = must_allocate(all, 1), *theirs = must_allocate(all, 1);
    char *expected = must_allocate(all, 1);
    char *source = form->is_put ? local : memory, *dest = form->is_put ? memory : local;
    memset(memory, 0, all);
    fill(source, all, (uint64_t)job.pe);
    fill(theirs, all, (uint64_t)(form->is_put ? job.previous : job.next));
    for (size_t i = 0; i < count; i++)
        memcpy(expected + i * dst * size, theirs + i * sst * size, length * size);
    shmem_sync_all();

    if (has_blocks)
        CALL(form, way, (void *, const void *, ptrdiff_t, ptrdiff_t, size_t, size_t), dest, source,
             (ptrdiff_t)dst, (ptrdiff_t)sst, length, count);
    else
        CALL(form, way, (void *, const void *, ptrdiff_t, ptrdiff_t, size_t), dest, source,
             (ptrdiff_t)dst, (ptrdiff_t)sst, count);
    CHECK(form->is_put || memcmp(dest, expected, all) == 0);
    memset(local, 0, all);
    shmem_ctx_quiet(way.ctx);
    shmem_sync_all();
    CHECK(!form->is_put || memcmp(dest, expected, all) == 0);
    free(local);
    free(theirs);
    free(expected);
}

static void try_strided(char *memory, const struct form *form, struct way way)
{
    move_strided(memory, form, way, false);
}

static void try_block_strided(char *memory, const struct form *form, struct way way)
{
    move_strided(memory, form, way, true);
}

CASE(strided_transfers_leave_the_gaps_alone)
{
    try_all(memory, strided, COUNT_OF(strided), try_strided);
    try_all(memory, block_strided, COUNT_OF(block_strided), try_block_strided);
}

/* ---- Single elements ------------------------------------------------------------------------ */

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define TRY_ELEMENTS(unused, T, N)                                                                 \
    static void try_elements##N(T *row)                                                            \
    {                                                                                              \
        shmem##N##_p(&row[1], (T)(-3 - job.pe), job.next);                                         \
        shmem_ctx##N##_p(SHMEM_CTX_DEFAULT, &row[2], 5, job.next);                                 \
        shmem##N##_p(&row[3], 6, job.next);                                                        \
        shmem_barrier_all();                                                                       \
        CHECK(row[0] == 0 && row[1] == (T)(-3 - job.previous) && row[4] == 0);                     \
        CHECK(shmem_ctx##N##_g(SHMEM_CTX_DEFAULT, (const T *)&row[1], job.next) ==                 \
              (T)(-3 - job.pe));                                                                   \
        CHECK(shmem##N##_g(&row[2], job.next) + shmem_ctx##N##_g(SHMEM_CTX_DEFAULT, &row[3], 0) == \
              11);                                                                                 \
    }
#define CALL_ELEMENTS(unused, T, N)                                                                \
    reset(memory, KIB);                                                                            \
    try_elements##N(memory);
/* NOLINTEND(bugprone-macro-parentheses) */

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, TRY_ELEMENTS, )

CASE(single_elements_of_every_type_arrive)
{
    FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, CALL_ELEMENTS, )

    static const int constants[] = {11, 12};
    CHECK(shmem_int_g(&constants[1], job.next) == 12);
}

/* ---- Order ---------------------------------------------------------------------------------- */

/* The data is overwritten behind a fence too, and the flag is set in each way that there is. */
CASE(a_fence_orders_all_that_went_to_a_pe)
{
    long *flags = job.other;
    char *first = must_allocate(MEMORY_BYTES, 1), *second = must_allocate(MEMORY_BYTES, 1);
    for (long round = 1; round <= 150; round++) {
        const size_t bytes = roll_count(1), rewritten = bytes - roll(bytes + 1);
        const size_t kept = bytes - rewritten, way = roll(4);
        fill(first, bytes, (uint64_t)round);
        fill(second, rewritten, (uint64_t)-round);
        shmem_putmem_nbi(memory, first, bytes, job.next);
        shmem_fence();
        shmem_putmem_nbi((char *)memory + kept, second, rewritten, job.next);
        shmem_ctx_fence(SHMEM_CTX_DEFAULT);

        long *mapped = shmem_ptr(flags, job.next);
        if (way == 0)
            shmem_long_atomic_inc(flags, job.next);
        else if (way == 1)
            shmem_signal_set((uint64_t *)flags, (uint64_t)round, job.next);
        else if (way == 2 && mapped != NULL)
            __atomic_store_n(mapped, round, __ATOMIC_RELAXED);
        else
            shmem_long_p(flags, round, job.next);
        shmem_long_wait_until(flags, SHMEM_CMP_EQ, round);
        CHECK(is_filled((char *)memory + kept, rewritten, (uint64_t)-round));
        CHECK(is_filled(memory, kept, (uint64_t)round));
        shmem_barrier_all();
    }
    free(first);
    free(second);
}

CASE(a_quiet_of_some_pes_completes_what_went_to_them)
{
    const int targets[] = {job.next, job.previous};
    char source[5 * KIB];
    shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH,
                            &(shmem_ctx_session_config_t){50}, SHMEM_CTX_SESSION_TOTAL_OPS);
    for (uint64_t round = 0; round < 50; round++) {
        fill(source, sizeof source, round);
        shmem_putmem_nbi(memory, source, sizeof source, job.next);
        shmem_pe_quiet(targets, 1 + round % 2);
        shmem_sync_all();
        CHECK(is_filled(memory, sizeof source, round));
        shmem_sync_all();
    }
    shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
}
