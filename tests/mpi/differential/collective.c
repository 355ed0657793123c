/* Collectives, blocking or not. They are a step of their own, and also run inside epochs. */
#include "differential.h"

/* Makes either form of a call. */
#define EITHER(blocking, nonblocking, ...)                                                         \
    (blocks ? blocking(__VA_ARGS__) : nonblocking(__VA_ARGS__, batch_request(&batch, false)))

void run_collective(MPI_Comm comm)
{
    struct batch batch = {0};
    const struct element element = roll_element(&plan);
    const struct op op = roll_reduction(&plan, &element, true);
    const int count = roll_size(&plan, 3000);
    const int root = roll(&plan, ranks_in(comm));
    const bool blocks = one_in(&plan, 2);
    struct dice mine = dice_for(roll_bits(&plan), rank_in(comm), 0);
    void *in = batch_buffer(&batch, &mine, &element, count * ranks_in(comm));
    void *out = batch_buffer(&batch, &mine, &element, count * ranks_in(comm));
    MPI_Datatype type = element.type;

    say(" %s", blocks ? "blocking" : "nonblocking");
    switch (roll(&plan, 6)) {
    case 0:
        say(" barrier");
        EITHER(MPI_Barrier, MPI_Ibarrier, comm);
        break;
    case 1:
        say(" bcast");
        EITHER(MPI_Bcast, MPI_Ibcast, in, count, type, root, comm);
        break;
    case 2:
        say(" allreduce %s", op.name);
        EITHER(MPI_Allreduce, MPI_Iallreduce, in, out, count, type, op.handle, comm);
        break;
    case 3:
        say(" scan %s", op.name);
        EITHER(MPI_Scan, MPI_Iscan, in, out, count, type, op.handle, comm);
        break;
    case 4:
        say(" allgather");
        EITHER(MPI_Allgather, MPI_Iallgather, in, count, type, out, count, type, comm);
        break;
    default:
        say(" alltoall");
        EITHER(MPI_Alltoall, MPI_Ialltoall, in, count, type, out, count, type, comm);
    }
    say(" of %d %s", count, element.name);
    batch_wait(&batch, &plan);
    batch_settle(&batch);
}

void step_collective(void)
{
    say(" collective");
    run_collective(pick_comm());
}
