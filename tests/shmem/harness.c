/* cases [SEED [NAME]]: runs the cases, or those whose names contain NAME, and prints TAP. */
#include "harness.h"

#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "basics.h"

struct job job;

static struct {
    const char *name;
    void (*run)(void *memory);
} cases[64];

static size_t case_count;
static uint64_t dice;
static atomic_int failures;

/* One has an initialiser, so the cases cover both of the executable's kinds of page. */
static _Alignas(64) char statics[MEMORY_BYTES];
static uint64_t seed = 1;

void add_case(const char *name, void (*run)(void *memory))
{
    if (case_count == COUNT_OF(cases))
        abort();
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

void check(bool holds, const char *text, const char *file, int line)
{
    if (!holds && failures++ < 5)
        fprintf(stderr, "# PE %d, %s:%d: %s: %s\n", job.pe, file, line, job.routine, text);
}

size_t roll(size_t bound)
{
    return random_below(&dice, bound);
}

static unsigned char byte_for(uint64_t tag, size_t position)
{
    return (unsigned char)(((tag * 40503 + position + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 56) | 1);
}

void fill(void *buffer, size_t bytes, uint64_t tag)
{
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)buffer)[i] = byte_for(tag, i);
}

bool is_filled(const void *buffer, size_t bytes, uint64_t tag)
{
    size_t i = 0;
    while (i < bytes && ((const unsigned char *)buffer)[i] == byte_for(tag, i))
        i++;
    return i == bytes;
}

bool is_zero(const void *buffer, size_t bytes)
{
    const char *first = buffer;
    return bytes == 0 || (*first == 0 && memcmp(first, first + 1, bytes - 1) == 0);
}

void reset(void *memory, size_t bytes)
{
    shmem_barrier_all();
    memset(memory, 0, bytes);
    shmem_barrier_all();
}

shmem_team_t reversed_team(void)
{
    shmem_team_t team;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, job.pes - 1, -1, job.pes, NULL, 0, &team) ==
          0);
    return team;
}

static bool passes(size_t index, void *memory, void *other)
{
    static int failed;
    memset(other, 0, MEMORY_BYTES);
    reset(memory, MEMORY_BYTES);
    job.other = other;
    job.routine = cases[index].name;
    dice = seed * 1000 + index;
    failures = 0;
    cases[index].run(memory);

    failed = failures;
    shmem_barrier_all();
    shmem_int_max_reduce(SHMEM_TEAM_WORLD, &failed, &failed, 1);
    return failed == 0;
}

int main(int argc, char **argv)
{
    int provided = -1;
    if (shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) != 0 ||
        provided != SHMEM_THREAD_MULTIPLE)
        return EXIT_FAILURE;
    job.pe = shmem_my_pe();
    job.pes = shmem_n_pes();
    job.next = (job.pe + 1) % job.pes;
    job.previous = (job.pe + job.pes - 1) % job.pes;
    seed = argc > 1 ? strtoull(argv[1], NULL, 10) : (uint64_t)time(NULL);
    shmem_broadcast(SHMEM_TEAM_WORLD, &seed, &seed, 1, 0);

    void *const memories[] = {shmem_malloc(MEMORY_BYTES), statics};
    size_t run = 0, passed = 0;
    for (size_t i = 0; i < 2 * case_count; i++) {
        if (argc > 2 && strstr(cases[i / 2].name, argv[2]) == NULL)
            continue;
        const bool is_ok = passes(i / 2, memories[i % 2], memories[1 - i % 2]);
        passed += is_ok;
        run++;
        if (job.pe == 0)
            printf("%sok %zu - %s on %s\n", is_ok ? "" : "not ", run, cases[i / 2].name,
                   i % 2 == 0 ? "the heap" : "statics");
        fflush(stdout);
    }
    if (job.pe == 0)
        printf("# The seed was %llu.\n1..%zu\n", (unsigned long long)seed, run);
    shmem_finalize();
    return job.pe != 0 || (run > 0 && passed == run) ? EXIT_SUCCESS : EXIT_FAILURE;
}
