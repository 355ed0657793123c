/*
 * The stage for one real node of a job whose other nodes are only simulated. One library stands in
 * both for PMIx and for the network driver.
 *
 * Every simulated rank is taken to do just what the real one in its place does. So its card is the
 * real one's, and a packet that is sent to it comes back as its own.
 */
#ifndef TESTS_SCALE_STAGE_H
#define TESTS_SCALE_STAGE_H

#include <stdatomic.h>

struct stage_counts {
    atomic_long fences, gets; /* Calls on the launcher that carry data between ranks. */
    atomic_long connections;
    atomic_long packets; /* To other nodes, but for pings, which go by the clock. */
};

/* This process's. */
extern struct stage_counts stage_counts;

/*
 * Forks the ranks of the job's last node. It returns the rank in each child, and -1 in the parent.
 * The number of ranks is a multiple of that on a node.
 */
int stage_fork(int ranks, int ranks_per_node);

#endif
