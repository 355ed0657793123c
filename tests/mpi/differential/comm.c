/* A pool of communicators. Every rank is in some part of each split, so all take every step. */
#include "differential.h"

static MPI_Comm pool[3];
static int host;

int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int ranks_in(MPI_Comm comm)
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    return ranks;
}

void comms_start(int hosts)
{
    /* The hosts get the ranks in blocks, the larger blocks first. */
    const int ranks = ranks_in(MPI_COMM_WORLD);
    for (int rank = rank_in(MPI_COMM_WORLD); rank >= 0; host++)
        rank -= (ranks + hosts - 1 - host) / hosts;
    for (int i = 0; i < COUNT_OF(pool); i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &pool[i]);
}

MPI_Comm pick_comm(void)
{
    const int i = roll(&plan, 2 * COUNT_OF(pool));
    if (i >= COUNT_OF(pool)) {
        say(" on the world");
        return MPI_COMM_WORLD;
    }
    say(" on comm %d", i);
    return pool[i];
}

/* MPI_COMM_TYPE_SHARED would tell a run on one host from a run on two. */
MPI_Comm split_by_host(MPI_Comm comm)
{
    MPI_Comm part;
    MPI_Comm_split(comm, host, 0, &part);
    return part;
}

MPI_Comm bare_copy(MPI_Comm comm)
{
    MPI_Comm copy;
    MPI_Comm_split(comm, 0, 0, &copy);
    return copy;
}

static MPI_Comm derive(MPI_Comm parent)
{
    struct dice mine = dice_for(roll_bits(&plan), rank_in(MPI_COMM_WORLD), 0);
    const int order = roll(&mine, 100);
    MPI_Comm comm;
    MPI_Request request;
    MPI_Group group;

    switch (roll(&plan, 6)) {
    case 0:
        say(" by dup");
        MPI_Comm_dup(parent, &comm);
        break;
    case 1:
        say(" by idup");
        MPI_Comm_idup(parent, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case 2:
        say(" by splitting");
        MPI_Comm_split(parent, roll(&mine, 2), order, &comm);
        break;
    case 3:
        say(" by reordering");
        MPI_Comm_split(parent, 0, order, &comm);
        break;
    case 4:
        say(" from its group");
        /* The hosts disagree on whether this call copies attributes. */
        parent = bare_copy(parent);
        MPI_Comm_group(parent, &group);
        MPI_Comm_create_group(parent, group, 0, &comm);
        MPI_Comm_free(&parent);
        MPI_Group_free(&group);
        break;
    default:
        say(" as a ring");
        MPI_Cart_create(parent, 1, (int[]){ranks_in(parent)}, (int[]){true}, false, &comm);
    }
    return comm;
}

void step_comm(void)
{
    const int i = roll(&plan, COUNT_OF(pool));
    say(" make comm %d", i);
    MPI_Comm comm = derive(pick_comm());
    see_value(rank_in(comm));
    see_value(ranks_in(comm));
    if (one_in(&plan, 2))
        tag_comm(comm, roll(&plan, 1000));
    MPI_Comm_free(&pool[i]);
    pool[i] = comm;
}

void comms_stop(void)
{
    for (int i = 0; i < COUNT_OF(pool); i++)
        MPI_Comm_free(&pool[i]);
}
