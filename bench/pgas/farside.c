/* The work on Farside's global pointers, remote calls and collectives. */
#include <farside.h>
#include <stdlib.h>

#include "pgas.h"

static size_t ranks;
static farside_ptr_t table;
static farside_service_t *service;

/* Farside has printed the cause. */
static void check(farside_status_t status)
{
    if (status != FARSIDE_OK)
        exit(EXIT_FAILURE);
}

static void read_word(void *words, const farside_call_t *call)
{
    *(int64_t *)call->result = ((int64_t *)words)[*(size_t *)call->arguments];
}

void start(struct job *job)
{
    check(farside_init(NULL));
    check(farside_global_start());
    check(farside_global_alloc_symmetric(TABLE_WORDS * sizeof(int64_t), 0, &table));
    *job = (struct job){farside_rank(), farside_ranks(), farside_ptr_local(table)};
    ranks = (size_t)job->ranks;
    check(farside_service_open(farside_team_world(), "table", 1,
                               (farside_function_t *[]){read_word}, job->table, 0, &service));
}

void stop(void)
{
    check(farside_finalize());
}

void meet(void)
{
    check(farside_team_barrier(farside_team_world()));
}

static farside_ptr_t word_at(size_t index)
{
    return farside_ptr_on(table, (int)(index % ranks)) + index / ranks * sizeof(int64_t);
}

void add_ones(const size_t *indices)
{
    static const int64_t one = 1;
    for (size_t i = 0; i < BATCH; i++)
        check(farside_global_accumulate(word_at(indices[i]), &one, 1, FARSIDE_INT64, FARSIDE_OP_SUM,
                                        NULL));
    check(farside_global_flush());
}

void fetch_words(const size_t *indices, int64_t *words)
{
    for (size_t i = 0; i < BATCH; i++)
        check(farside_global_get(word_at(indices[i]), &words[i], sizeof *words, NULL));
    check(farside_global_flush());
}

void call_for_words(const size_t *indices, int64_t *words)
{
    for (size_t i = 0; i < BATCH; i++) {
        const size_t word = indices[i] / ranks;
        check(farside_service_call(service, (int)(indices[i] % ranks), 0, &word, sizeof word,
                                   &words[i], sizeof *words, NULL));
    }
    check(farside_service_flush(service));
}

void run_collective(enum collective collective, int64_t *source, size_t count, int64_t *result)
{
    farside_team_t *world = farside_team_world();
    const size_t bytes = count * sizeof *source;
    switch (collective) {
    case BROADCAST:
        check(farside_team_broadcast(world, 0, source, bytes));
        break;
    case ALLGATHER:
        check(farside_team_allgather(world, source, bytes, result));
        break;
    case ALLTOALL:
        check(farside_team_alltoall(world, source, bytes, result));
        break;
    case ALLREDUCE:
        check(farside_team_allreduce(world, source, count, FARSIDE_INT64, FARSIDE_OP_SUM, result));
        break;
    case REDUCE:
        check(farside_team_reduce(world, 0, source, count, FARSIDE_INT64, FARSIDE_OP_SUM, result));
        break;
    case SCAN:
        check(farside_team_scan(world, source, count, FARSIDE_INT64, FARSIDE_OP_SUM, result));
        break;
    default:
        meet();
    }
}
