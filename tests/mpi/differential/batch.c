/* The buffers and requests of transfers under way, and every way of completing the requests. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "differential.h"

void *batch_buffer(struct batch *batch, struct dice *dice, const struct element *element, int count)
{
    REQUIRE(batch->buffers < MAX_PENDING, "room for a buffer");
    void *values = allocate((size_t)count * (size_t)element->extent);
    roll_values(dice, element, values, count);
    batch->buffer[batch->buffers++] = (struct buffer){values, count, *element};
    return values;
}

MPI_Request *batch_request(struct batch *batch, bool is_receive)
{
    REQUIRE(batch->requests < MAX_PENDING, "room for a request");
    batch->is_receive[batch->requests] = is_receive;
    return &batch->request[batch->requests++];
}

void batch_merge(struct batch *batch, struct batch *from)
{
    REQUIRE(batch->buffers + from->buffers <= MAX_PENDING, "room for the buffers");
    for (int i = 0; i < from->buffers; i++)
        batch->buffer[batch->buffers++] = from->buffer[i];
    for (int i = 0; i < from->requests; i++)
        *batch_request(batch, from->is_receive[i]) = from->request[i];
    from->buffers = from->requests = 0;
}

enum scope {
    NEXT,
    PEEKED,
    ANY,
    SOME,
    ALL,
    SCOPES
};

/* One call, after `done` requests have completed. Returns how many more have, and says which. */
static int complete(struct batch *batch, enum scope scope, bool blocks, int done, int *indices,
                    MPI_Status *statuses)
{
    MPI_Request *requests = batch->request;
    int count = 1;
    indices[0] = done;
    switch (scope) {
    case NEXT:
        if (blocks)
            MPI_Wait(&requests[done], statuses);
        else
            MPI_Test(&requests[done], &count, statuses);
        return count != 0;
    case PEEKED:
        MPI_Request_get_status(requests[done], &count, statuses);
        if (count)
            MPI_Wait(&requests[done], MPI_STATUS_IGNORE);
        return count != 0;
    case ANY:
        if (blocks)
            MPI_Waitany(batch->requests, requests, indices, statuses);
        else
            MPI_Testany(batch->requests, requests, indices, &count, statuses);
        return count != 0;
    case SOME:
        (blocks ? MPI_Waitsome : MPI_Testsome)(batch->requests, requests, &count, indices,
                                               statuses);
        return count;
    default:
        if (blocks)
            MPI_Waitall(batch->requests, requests, statuses);
        else
            MPI_Testall(batch->requests, requests, &count, statuses);
        for (int i = 0; i < batch->requests; i++)
            indices[i] = i;
        return count ? batch->requests : 0;
    }
}

void batch_wait(struct batch *batch, struct dice *dice)
{
    const enum scope scope = (enum scope)roll(dice, SCOPES);
    const bool blocks = one_in(dice, 2);
    MPI_Status statuses[MAX_PENDING], latest[MAX_PENDING];
    int indices[MAX_PENDING];
    memset(statuses, 0, sizeof statuses);

    for (int done = 0; done < batch->requests;) {
        const int count = complete(batch, scope, blocks, done, indices, latest);
        REQUIRE(count >= 0, "a request that is still active");
        for (int i = 0; i < count; i++) {
            REQUIRE(indices[i] >= 0, "the index of a request");
            statuses[indices[i]] = latest[i];
        }
        done += count;
        if (count == 0)
            sched_yield();
    }

    for (int i = 0; i < batch->requests; i++) {
        see_value(batch->request[i] == MPI_REQUEST_NULL);
        if (batch->is_receive[i]) { /* No other status has fields that MPI defines. */
            int bytes;
            MPI_Get_count(&statuses[i], MPI_BYTE, &bytes);
            see((int[]){statuses[i].MPI_SOURCE, statuses[i].MPI_TAG, bytes}, sizeof(int[3]));
        }
    }
    batch->requests = 0;
}

void batch_settle(struct batch *batch)
{
    for (int i = 0; i < batch->buffers; i++) {
        const struct buffer *buffer = &batch->buffer[i];
        see_values(&buffer->element, buffer->values, buffer->count);
        explicit_bzero(buffer->values, (size_t)buffer->count * (size_t)buffer->element.extent);
        free(buffer->values);
    }
    batch->buffers = 0;
}
