/*
 * histogram UPDATES
 *
 * Counts UPDATES pseudo-random keys a PE into bins that are spread over the PEs, and finds the
 * fullest bin. It is plain OpenSHMEM, so `oshcc histogram.c` builds it too.
 *
 * It shows: the symmetric heap, symmetric static variables, atomics, a lock and a reduction.
 */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

#define BINS_PER_PE 1000

/* Global and static variables are symmetric: every PE can reach every other's. */
static long lock, counted;
static struct {
    long bin, count;
} fullest;

static long bin_of(uint64_t key, long bins)
{
    key = (key ^ key >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    return (long)((key ^ key >> 29) % (uint64_t)bins);
}

/* PE 0 keeps the fullest bin so far. Of equal ones, the lowest wins. */
static void offer(long bin, long count)
{
    shmem_set_lock(&lock);
    const long most = shmem_g(&fullest.count, 0);
    if (count > most || (count == most && bin < shmem_g(&fullest.bin, 0))) {
        shmem_p(&fullest.bin, bin, 0);
        shmem_p(&fullest.count, count, 0);
    }
    shmem_clear_lock(&lock);
}

int main(int argc, char **argv)
{
    char *end = NULL;
    const long updates = argc == 2 ? strtol(argv[1], &end, 10) : 0;
    if (updates < 1 || updates > INT32_MAX || *end != '\0') {
        fprintf(stderr, "usage: histogram UPDATES, a whole number from 1 to %d\n", INT32_MAX);
        return EXIT_FAILURE;
    }

    shmem_init();
    const int me = shmem_my_pe(), pes = shmem_n_pes();
    long *bins = shmem_calloc(BINS_PER_PE, sizeof *bins);
    if (bins == NULL)
        return EXIT_FAILURE;

    for (long i = 0; i < updates; i++) {
        const long bin = bin_of((uint64_t)(me * updates + i), (long)pes * BINS_PER_PE);
        shmem_atomic_inc(&bins[bin % BINS_PER_PE], (int)(bin / BINS_PER_PE));
    }
    shmem_barrier_all();

    long best = 0;
    for (long bin = 0; bin < BINS_PER_PE; bin++) {
        counted += bins[bin];
        best = bins[bin] > bins[best] ? bin : best;
    }
    offer((long)me * BINS_PER_PE + best, bins[best]);
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &counted, &counted, 1);

    if (me == 0 && counted != updates * pes)
        fprintf(stderr, "histogram: %ld keys were counted, not %ld\n", counted, updates * pes);
    else if (me == 0)
        printf("%ld keys on %d PEs; bin %ld has the most, %ld\n", counted, pes, fullest.bin,
               fullest.count);
    shmem_free(bins);
    shmem_finalize();
    return counted == updates * pes ? EXIT_SUCCESS : EXIT_FAILURE;
}
