/*
 * shmem CASE...
 *
 * Times cases between two PEs, in plain OpenSHMEM 1.4, so that any library can run it. A case is
 * NAME:MEMORY:BYTES, where MEMORY is heap or statics. PE 0 prints each case with the median of its
 * nanoseconds for one round, or with "wrong" if the result was.
 *
 * On a busy machine the rounds may get much slower after they have been counted out. There,
 * MOST_ROUNDS in the environment bounds those of a sample.
 */
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MOST_BYTES (4 << 20)
#define MOST_WORDS (MOST_BYTES / sizeof(long))
#define BURST 256 /* Operations before each quiet, in the cases that time a rate. */
#define SAMPLES 9
#define SAMPLE_NS 4e6

struct memory {
    long data[MOST_WORDS], sums[MOST_WORDS], work[MOST_WORDS / 2 + SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    _Alignas(128) long word;
    _Alignas(128) long lock;
    _Alignas(128) long sync[2][SHMEM_REDUCE_SYNC_SIZE];
};

/* `rounds` counts those of the case so far, so the last one is rounds - 1. */
struct trial {
    struct memory *memory;
    size_t words;
    long rounds;
    bool is_wrong;
};

static struct memory statics;
static long local[MOST_WORDS];
static int pe;

/* ---- PE 0 alone acts ------------------------------------------------------------------------ */

static void store(struct trial *trial)
{
    shmem_long_p(&trial->memory->word, trial->rounds + 1, 1);
    shmem_quiet();
}

static size_t scatter(long round)
{
    return (size_t)round * 37 % 4096;
}

static void store_many(struct trial *trial)
{
    shmem_long_p(&trial->memory->data[scatter(trial->rounds)], 1, 1);
    if (trial->rounds % BURST == BURST - 1)
        shmem_quiet();
}

static void load(struct trial *trial)
{
    trial->is_wrong |= shmem_long_g(&trial->memory->data[scatter(trial->rounds)], 1) != 2;
}

static void put(struct trial *trial)
{
    shmem_long_put(trial->memory->data, local, trial->words, 1);
    shmem_quiet();
}

static void get(struct trial *trial)
{
    local[trial->words - 1] = 0;
    shmem_long_get(local, trial->memory->data, trial->words, 1);
    trial->is_wrong |= local[trial->words - 1] != 2;
}

static void put_strided(struct trial *trial)
{
    shmem_long_iput(trial->memory->data, local, 3, 1, trial->words, 1);
    shmem_quiet();
}

static void add_many(struct trial *trial)
{
    shmem_long_atomic_inc(&trial->memory->word, 1);
    if (trial->rounds % BURST == BURST - 1)
        shmem_quiet();
}

static void fetch_add(struct trial *trial)
{
    trial->is_wrong |= shmem_long_atomic_fetch_add(&trial->memory->word, 1, 1) != trial->rounds;
}

static void compare_swap(struct trial *trial)
{
    trial->is_wrong |= shmem_long_atomic_compare_swap(&trial->memory->word, trial->rounds,
                                                      trial->rounds + 1, 1) != trial->rounds;
}

/* ---- Both act ------------------------------------------------------------------------------- */

static void ping_pong(struct trial *trial)
{
    long *word = &trial->memory->word;
    if (pe == 0)
        shmem_long_p(word, trial->rounds + 1, 1);
    shmem_long_wait_until(word, SHMEM_CMP_GT, trial->rounds);
    if (pe == 1)
        shmem_long_p(word, trial->rounds + 1, 0);
}

static void count_under_lock(struct trial *trial)
{
    shmem_set_lock(&trial->memory->lock);
    shmem_long_p(&trial->memory->word, shmem_long_g(&trial->memory->word, 1) + 1, 1);
    shmem_clear_lock(&trial->memory->lock);
}

static void barrier(struct trial *trial)
{
    if (pe == 0 && trial->rounds == 0)
        shmem_long_p(trial->memory->data, 1, 1);
    shmem_barrier_all();
}

static void reduce(struct trial *trial)
{
    struct memory *memory = trial->memory;
    memory->sums[trial->words - 1] = 0;
    shmem_long_sum_to_all(memory->sums, memory->data, (int)trial->words, 0, 0, 2, memory->work,
                          memory->sync[trial->rounds % 2]);
    trial->is_wrong |= memory->sums[trial->words - 1] != 3;
}

/* ---- Timing --------------------------------------------------------------------------------- */

static const struct kind {
    const char *name;
    void (*round)(struct trial *trial);
    int actors;
    int counted; /* What each round adds to the word of PE 1. */
    bool writes; /* It leaves 1 at the start of that PE's data. */
} kinds[] = {
    {"p", store, 1, 1, false},
    {"p-rate", store_many, 1, 0, true},
    {"g", load, 1, 0, false},
    {"put", put, 1, 0, true},
    {"get", get, 1, 0, false},
    {"iput", put_strided, 1, 0, true},
    {"add-rate", add_many, 1, 1, false},
    {"fetch-add", fetch_add, 1, 1, false},
    {"compare-swap", compare_swap, 1, 1, false},
    {"ping-pong", ping_pong, 2, 1, false},
    {"lock", count_under_lock, 1, 1, false},
    {"lock-contended", count_under_lock, 2, 2, false},
    {"barrier", barrier, 2, 0, true},
    {"reduce", reduce, 2, 0, false},
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Gives both PEs the greater of their values. */
static double greater(double value)
{
    static double values[2];
    shmem_barrier_all();
    shmem_double_p(&values[pe], value, 1 - pe);
    shmem_barrier_all();
    return value > values[1 - pe] ? value : values[1 - pe];
}

static double time_rounds(const struct kind *kind, struct trial *trial, long rounds)
{
    const long end = trial->rounds + rounds;
    shmem_barrier_all();
    const double start = now_ns();
    for (; pe < kind->actors && trial->rounds < end; trial->rounds++)
        kind->round(trial);
    shmem_quiet();
    trial->rounds = end;
    return greater(now_ns() - start);
}

static int compare_doubles(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* It gives a negative time for a wrong result. */
static double time_case(const struct kind *kind, struct memory *memory, size_t words)
{
    struct trial trial = {memory, words, 0, false};
    memory->word = 0;
    for (size_t i = 0; i < MOST_WORDS; i++)
        memory->data[i] = local[i] = 1 + pe;

    long rounds = 1;
    double samples[SAMPLES];
    time_rounds(kind, &trial, 1);
    const char *bound = getenv("MOST_ROUNDS");
    while ((bound == NULL || 2 * rounds <= strtol(bound, NULL, 10)) &&
           time_rounds(kind, &trial, rounds) < SAMPLE_NS)
        rounds *= 2;
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = time_rounds(kind, &trial, rounds) / (double)rounds;
    qsort(samples, SAMPLES, sizeof *samples, compare_doubles);

    trial.is_wrong |= pe == 1 && (memory->word != kind->counted * trial.rounds ||
                                  memory->data[0] != (kind->writes ? 1 : 2));
    return greater(trial.is_wrong) > 0 ? -1 : samples[SAMPLES / 2];
}

static bool run(const char *text, struct memory *heap)
{
    char name[32], place[32];
    int length = 0;
    if (sscanf(text, "%31[^:]:%31[^:]:%n", name, place, &length) != 2 || length == 0)
        return false;
    const size_t words = strtoul(text + length, NULL, 10) / sizeof(long);
    const bool is_heap = strcmp(place, "heap") == 0;
    for (const struct kind *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++) {
        if (strcmp(kind->name, name) != 0)
            continue;
        if (words == 0 || words > MOST_WORDS / (kind->round == put_strided ? 3 : 1) ||
            (!is_heap && strcmp(place, "statics") != 0))
            return false;
        const double time = time_case(kind, is_heap ? heap : &statics, words);
        if (pe == 0)
            time < 0 ? printf("%s wrong\n", text) : printf("%s %.2f\n", text, time);
        return fflush(stdout) == 0 && time >= 0;
    }
    return false;
}

int main(int argc, char **argv)
{
    shmem_init();
    pe = shmem_my_pe();
    struct memory *heap = shmem_align(_Alignof(struct memory), sizeof *heap);
    if (shmem_n_pes() != 2 || heap == NULL) {
        fprintf(stderr, "shmem: it needs 2 PEs, and %zu bytes of heap\n", sizeof *heap);
        shmem_global_exit(EXIT_FAILURE);
    }
    heap->lock = 0;
    for (size_t i = 0; i < 2 * (size_t)SHMEM_REDUCE_SYNC_SIZE; i++)
        heap->sync[i % 2][i / 2] = statics.sync[i % 2][i / 2] = SHMEM_SYNC_VALUE;

    int status = EXIT_SUCCESS;
    for (int i = 1; i < argc; i++) {
        if (!run(argv[i], heap)) {
            fprintf(stderr, "shmem: \"%s\" is no case, or has failed\n", argv[i]);
            status = EXIT_FAILURE;
        }
    }
    shmem_finalize();
    return status;
}
