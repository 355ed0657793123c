/*
 * simulate RANKS RANKS-PER-NODE
 *
 * Runs one real node of a large job, and checks on each of its ranks what the job costs there. The
 * first and the last print their figures. See stage.h.
 */
#include <farside.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "stage.h"
#include "usage.h"

#define WINDOWS 200
#define KIB 1024L

static int rank, ranks, node_ranks;
static long rounds; /* The base-2 logarithm of the number of nodes, rounded down. */
static bool has_failed;

static void must(farside_status_t status)
{
    if (status != FARSIDE_OK)
        exit(EXIT_FAILURE);
}

static bool leads(void)
{
    return rank % node_ranks == 0;
}

static void at_most(const char *what, long figure, long limit)
{
    if (leads() || rank == ranks - 1 || figure > limit)
        printf("rank %d: %s: %ld, of at most %ld\n", rank, what, figure, limit);
    has_failed |= figure > limit;
}

/* Only the leader may have sent any since the last step, and it must have. */
static void check_packets(const char *step, long times, long most)
{
    static long before;
    const long packets = (stage_counts.packets - before + times - 1) / times;
    before = stage_counts.packets;
    at_most(step, packets, leads() ? most : 0);
    has_failed |= leads() && packets < rounds;
}

static long heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

static void start(void)
{
    must(farside_init(NULL));
    at_most("exchanges to start", stage_counts.fences, 1);
    at_most("cards fetched to start", stage_counts.gets, leads() ? 2 + node_ranks + rounds : 2);
    check_packets("packets to start", 1, 2 * rounds);
}

static int compare_longs(const void *left, const void *right)
{
    return (*(const long *)left > *(const long *)right) -
           (*(const long *)left < *(const long *)right);
}

/* The heap also holds the packets that are on their way just then, so the median window counts. */
static farside_win_t *make_windows(uint64_t **word)
{
    farside_win_t *win = NULL;
    long growth[1 + WINDOWS], shared = 0;
    for (int i = 0; i <= WINDOWS; i++) {
        const long before = heap_bytes();
        must(farside_win_allocate(farside_team_world(), sizeof **word, sizeof **word, NULL,
                                  (void **)word, &win));
        growth[i] = heap_bytes() - before;
        shared = i == 0 ? (long)node_file_bytes() : shared;
    }
    check_packets("packets to make a window", 1 + WINDOWS, 3 * rounds);
    shared = ((long)node_file_bytes() - shared) / WINDOWS / node_ranks;
    qsort(growth, 1 + WINDOWS, sizeof *growth, compare_longs);
    at_most("bytes of heap for a window", growth[WINDOWS / 2], KIB);
    at_most("bytes of shared memory for a window", shared, KIB);
    return win;
}

static void meet(farside_win_t *win)
{
    must(farside_win_fence(win, 0));
    check_packets("packets for a fence", 1, rounds + 1);
    must(farside_team_barrier(farside_team_world()));
    check_packets("packets for a barrier", 1, rounds);

    int highest = 0;
    must(farside_team_allreduce(farside_team_world(), &rank, 1, FARSIDE_INT32, FARSIDE_OP_MAX,
                                &highest));
    check_packets("packets for an allreduce", 1, rounds);
    has_failed |= highest != ranks - 1;
}

/* The mirror turns a put to a rank into a put from that rank. */
static void use_far_rank(farside_win_t *win, const uint64_t *word)
{
    const uint64_t value = 1 + (uint64_t)rank;
    const long gets = stage_counts.gets;
    must(farside_put(win, node_ranks + rank % node_ranks, 0, &value, sizeof value));
    at_most("cards fetched to reach a far rank", stage_counts.gets - gets, 1);
    must(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    has_failed |= *word != value;
}

static void run_rank(void)
{
    uint64_t *word;
    start();
    const long idle_kib = (long)resident_bytes() / KIB;
    farside_win_t *win = make_windows(&word);
    meet(win);
    at_most("KiB resident after the start", idle_kib, 8 * KIB);
    use_far_rank(win, word);

    const long packets = stage_counts.packets;
    must(farside_finalize());
    /* The ranks agree that this is their last finalize, and then let their connections settle. */
    at_most("packets to finalize", stage_counts.packets - packets, leads() ? 2 * rounds : 0);
    at_most("exchanges in all", stage_counts.fences, 2);
    /* A fence's rounds have other partners, and a ping and the far rank take one each. */
    at_most("connections in all", stage_counts.connections, leads() ? 2 * rounds + 3 : 2);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    ranks = (int)strtol(argv[1], NULL, 10);
    node_ranks = (int)strtol(argv[2], NULL, 10);
    while (2L << rounds <= ranks / node_ranks)
        rounds++;

    rank = stage_fork(ranks, node_ranks);
    if (rank >= 0)
        run_rank();
    for (int status; wait(&status) > 0;)
        has_failed |= status != 0;
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
