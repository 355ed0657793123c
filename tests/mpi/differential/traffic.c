/* Point-to-point messages around a ring, each end with a datatype of its own. */
#include "differential.h"

#define MAX_ELEMENTS 20000 /* Enough for the hosts' rendezvous protocols. */
#define EXCHANGE_TAG 1
#define BACKGROUND_TAG 2

/* Traffic that stays pending while other steps run. */
static struct batch background;

struct end {
    void *buffer;
    struct shape shape;
    int peer;
};

static void roll_ends(struct batch *batch, MPI_Comm comm, struct end *send, struct end *receive)
{
    const int rank = rank_in(comm), ranks = ranks_in(comm);
    const struct element element = roll_element(&plan);
    const int count = roll_size(&plan, MAX_ELEMENTS);
    const int shift = 1 + roll(&plan, ranks > 1 ? ranks - 1 : 1);
    struct dice mine = dice_for(roll_bits(&plan), rank, 0);
    say(" of %d %s", count, element.name);

    send->peer = (rank + shift) % ranks;
    send->shape = roll_shape(&mine, &element, count);
    send->buffer = batch_buffer(batch, &mine, &element, SPREAD * count);
    receive->peer = (rank + ranks - shift) % ranks;
    receive->shape = roll_shape(&mine, &element, count);
    receive->buffer = batch_buffer(batch, &mine, &element, SPREAD * count);
}

#define END(end) (end).buffer, (end).shape.count, (end).shape.type, (end).peer

void traffic_start(struct batch *batch, MPI_Comm comm, int tag)
{
    struct end send, receive;
    roll_ends(batch, comm, &send, &receive);
    MPI_Irecv(END(receive), tag, comm, batch_request(batch, true));
    (one_in(&plan, 3) ? MPI_Issend : MPI_Isend)(END(send), tag, comm, batch_request(batch, false));
    shape_free(&send.shape);
    shape_free(&receive.shape);
}

void step_exchange(void)
{
    struct batch batch = {0};
    struct end send, receive;
    MPI_Message message;
    say(" exchange");
    MPI_Comm comm = pick_comm();
    roll_ends(&batch, comm, &send, &receive);

    switch (roll(&plan, 4)) {
    case 0:
        say(" by sendrecv");
        MPI_Sendrecv(END(send), EXCHANGE_TAG, END(receive), EXCHANGE_TAG, comm, MPI_STATUS_IGNORE);
        break;
    case 1:
        say(" by a blocking send");
        MPI_Irecv(END(receive), EXCHANGE_TAG, comm, batch_request(&batch, true));
        MPI_Send(END(send), EXCHANGE_TAG, comm);
        break;
    case 2:
        say(" by a blocking receive");
        MPI_Isend(END(send), EXCHANGE_TAG, comm, batch_request(&batch, false));
        MPI_Recv(END(receive), EXCHANGE_TAG, comm, MPI_STATUS_IGNORE);
        break;
    default:
        say(" by a probe");
        MPI_Isend(END(send), EXCHANGE_TAG, comm, batch_request(&batch, false));
        MPI_Mprobe(receive.peer, EXCHANGE_TAG, comm, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(receive.buffer, receive.shape.count, receive.shape.type, &message,
                   batch_request(&batch, true));
    }
    batch_wait(&batch, &plan);
    batch_settle(&batch);
    shape_free(&send.shape);
    shape_free(&receive.shape);
}

void traffic_stop(void)
{
    batch_wait(&background, &plan);
    batch_settle(&background);
}

void step_background(void)
{
    say(" end the background traffic and start more");
    traffic_stop();
    traffic_start(&background, MPI_COMM_WORLD, BACKGROUND_TAG);
}
