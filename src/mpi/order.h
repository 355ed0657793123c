/*
 * Tells Farside's race checker of the order that the host's messages and collectives give. A call
 * releases before it lets other ranks go on, and acquires once it has waited for them. Where that
 * can't be exact, as for a wildcard or a test that fails, it passes on more order than there is.
 */
#ifndef FS_MPI_ORDER_H
#define FS_MPI_ORDER_H

#include <stdint.h>

#include "host.h"

enum fs_mpi_checking {
    FS_MPI_UNDECIDED, /* MPI has yet to start. */
    FS_MPI_UNCHECKED,
    FS_MPI_CHECKED
};

extern FS_MPI_HIDDEN _Atomic(enum fs_mpi_checking) fs_mpi_checking;

static inline enum fs_mpi_checking fs_mpi_order_state(void)
{
    return atomic_load_explicit(&fs_mpi_checking, memory_order_acquire);
}

/* It follows the start of Farside. Only the ranks of MPI_COMM_WORLD can be checked. */
int fs_mpi_order_start(bool has_world);
void fs_mpi_order_stop(void);

enum fs_mpi_flow {
    FS_MPI_NO_FLOW,
    FS_MPI_ALL_TO_ALL,
    FS_MPI_FROM_ROOT,
    FS_MPI_TO_ROOT
};

/* What one call does. A rank is MPI_PROC_NULL if the call has no such half. */
struct fs_mpi_traffic {
    MPI_Comm comm;
    int destination, send_tag;
    bool is_synchronous;
    int source, receive_tag;
    enum fs_mpi_flow flow;
    int root;
};

/* The places that it releases to and acquires from. A rank of -1 stands for none. */
struct fs_mpi_passage {
    struct fs_mpi_place {
        int rank;
        uint64_t key;
    } releases[3], acquires[2];
};

struct fs_mpi_passage fs_mpi_passage_of(const struct fs_mpi_traffic *traffic);
void fs_mpi_passage_begin(const struct fs_mpi_passage *passage);
void fs_mpi_passage_end(const struct fs_mpi_passage *passage);

/* Leaves the end to the request's waits and tests, and the beginning to each of its starts. */
void fs_mpi_passage_defer(const struct fs_mpi_passage *passage, MPI_Request request);
void fs_mpi_passages_start(int count, const MPI_Request *requests);

/* The passages of a wait or test, which it holds while the host may free their requests. */
struct fs_mpi_awaited;
struct fs_mpi_awaited *fs_mpi_passages_take(int count, const MPI_Request *requests);
void fs_mpi_passages_end(struct fs_mpi_awaited *awaited);

static inline void fs_mpi_leave_wait(struct fs_mpi_awaited **awaited)
{
    if (FS_MPI_UNLIKELY(*awaited != NULL))
        fs_mpi_passages_end(*awaited);
}

/* Starts a wait or test, in place of FS_MPI_ENTER(). */
#define FS_MPI_ENTER_WAIT(count, requests)                                                         \
    FS_MPI_ENTER();                                                                                \
    struct fs_mpi_awaited *awaited __attribute__((cleanup(fs_mpi_leave_wait), unused)) =           \
        FS_MPI_UNLIKELY(fs_mpi_order_state() == FS_MPI_CHECKED)                                    \
            ? fs_mpi_passages_take(count, requests)                                                \
            : NULL

#endif
