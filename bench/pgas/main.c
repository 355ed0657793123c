/* usage: PROGRAM CASE...  It prints a line for each: its name, and nanoseconds or "wrong". */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "pgas.h"

#define LEAST_NS 30000000
#define MOST_BYTES (1 << 24)

static struct job job;

static const char *const collectives[COLLECTIVES] = {
    "barrier", "broadcast", "allgather", "alltoall", "allreduce", "reduce", "scan"};

/* A case runs its rounds, and returns whether the results were right. */
struct trial {
    bool (*run)(struct trial *trial, int64_t rounds);
    void (*fetch)(const size_t *indices, int64_t *words);
    enum collective collective;
    size_t count, operations; /* Of words for a collective, and of operations in a round. */
    int64_t ns;
};

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static int64_t sum_of_all(int64_t value)
{
    int64_t sum;
    run_collective(ALLREDUCE, &value, 1, &sum);
    return sum;
}

static void draw(size_t *indices)
{
    static uint64_t state;
    for (size_t i = 0; i < BATCH; i++) {
        state = state * UINT64_C(6364136223846793005) + 2 * (uint64_t)job.rank + 1;
        indices[i] = (state >> 32) * (TABLE_WORDS * (size_t)job.ranks) >> 32;
    }
}

static bool run_histogram(struct trial *trial, int64_t rounds)
{
    static size_t indices[BATCH];
    memset(job.table, 0, TABLE_WORDS * sizeof *job.table);
    meet();
    trial->ns = -now_ns();
    for (int64_t round = 0; round < rounds; round++) {
        draw(indices);
        add_ones(indices);
    }
    meet();
    trial->ns += now_ns();

    int64_t total = 0;
    for (size_t i = 0; i < TABLE_WORDS; i++)
        total += job.table[i];
    return sum_of_all(total) == rounds * BATCH * job.ranks;
}

static bool run_gather(struct trial *trial, int64_t rounds)
{
    static size_t indices[BATCH];
    static int64_t words[BATCH];
    bool is_right = true;
    for (size_t i = 0; i < TABLE_WORDS; i++)
        job.table[i] = (int64_t)i * job.ranks + job.rank;
    meet();
    trial->ns = -now_ns();
    for (int64_t round = 0; round < rounds; round++) {
        draw(indices);
        trial->fetch(indices, words);
        is_right &= memcmp(indices, words, sizeof words) == 0;
    }
    meet();
    trial->ns += now_ns();
    return is_right;
}

/* Every word of a rank's source is its rank and 1. */
static int64_t last_word_of(enum collective collective)
{
    const int64_t ranks = collective == SCAN ? job.rank + 1 : job.ranks;
    if (collective == BROADCAST)
        return 1;
    return collective == ALLGATHER || collective == ALLTOALL ? ranks : ranks * (ranks + 1) / 2;
}

static bool run_collectives(struct trial *trial, int64_t rounds)
{
    const enum collective collective = trial->collective;
    const size_t all = trial->count * (size_t)job.ranks;
    int64_t *source = calloc(2 * all, sizeof *source), *result = source + all;
    if (source == NULL)
        abort();
    for (size_t i = 0; i < all; i++)
        source[i] = job.rank + 1;
    meet();
    trial->ns = -now_ns();
    for (int64_t round = 0; round < rounds; round++)
        run_collective(collective, source, trial->count, result);
    meet();
    trial->ns += now_ns();

    const size_t last =
        (collective == ALLGATHER || collective == ALLTOALL ? all : trial->count) - 1;
    const bool is_right =
        collective == BARRIER || (collective == REDUCE && job.rank != 0) ||
        (collective == BROADCAST ? source : result)[last] == last_word_of(collective);
    free(source);
    return is_right;
}

/* A collective's name may end in a colon and a number of bytes. */
static bool parse(const char *name, struct trial *trial)
{
    *trial = (struct trial){run_gather, .operations = BATCH};
    if (strcmp(name, "histogram") == 0) {
        trial->run = run_histogram;
        return true;
    }
    if (strcmp(name, "gather") == 0 || strcmp(name, "calls") == 0) {
        trial->fetch = name[0] == 'g' ? fetch_words : call_for_words;
        return true;
    }

    const size_t length = strcspn(name, ":");
    const size_t bytes =
        name[length] == ':' ? strtoul(name + length + 1, NULL, 10) : sizeof(int64_t);
    for (enum collective collective = BARRIER; collective < COLLECTIVES; collective++) {
        *trial = (struct trial){run_collectives, NULL, collective, bytes / sizeof(int64_t),
                                .operations = 1};
        if (strlen(collectives[collective]) == length &&
            memcmp(collectives[collective], name, length) == 0)
            return trial->count > 0 && bytes <= MOST_BYTES;
    }
    return false;
}

int main(int argc, char **argv)
{
    start(&job);
    int status = EXIT_SUCCESS;
    for (int i = 1; i < argc; i++) {
        struct trial trial;
        if (!parse(argv[i], &trial)) {
            fprintf(stderr, "there is no case \"%s\"\n", argv[i]);
            status = EXIT_FAILURE;
            break;
        }

        /* The first run only warms up. */
        int64_t wrong = sum_of_all(!trial.run(&trial, 1)), rounds = 1, ns = 0;
        for (; ns < LEAST_NS; rounds *= 2) {
            wrong += sum_of_all(!trial.run(&trial, rounds));
            ns = sum_of_all(trial.ns) / job.ranks;
        }
        if (job.rank == 0 && wrong > 0)
            printf("%s wrong\n", argv[i]);
        else if (job.rank == 0)
            printf("%s %.2f\n", argv[i],
                   2 * (double)ns / (double)rounds / (double)trial.operations);
        fflush(stdout);
        status = wrong > 0 ? EXIT_FAILURE : status;
    }
    stop();
    return status;
}
