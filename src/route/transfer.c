#include "route/transfer.h"

#include "link/thread.h"
#include "route/keys.h"

static bool is_pooled(size_t stage_bytes)
{
    return stage_bytes == FS_IN_PLACE || stage_bytes <= FS_POOLED_STAGE_BYTES;
}

static struct fs_transfer *allocate(struct fs_lane *lane, size_t stage_bytes)
{
    struct fs_pool *pool = &lane->view->context->transfers;
    pool->object_size = sizeof(struct fs_transfer) + FS_POOLED_STAGE_BYTES;
    return is_pooled(stage_bytes) ? fs_pool_get(pool)
                                  : malloc(sizeof(struct fs_transfer) + stage_bytes);
}

static void on_ended(struct fs_loan *loan)
{
    struct fs_transfer *transfer = (struct fs_transfer *)loan;
    struct fs_lane *lane = transfer->lane;
    farside_status_t status = FARSIDE_ERR_STATE;
    if (FS_LIKELY(lane != NULL)) {
        lane->transfers.count--;
        lane->loans -= transfer->in_place;
        fs_window_break(lane->view->window, loan->status);
        status = fs_window_fault(lane->view->window);
    }

    /* The buffers of a broken window have gone back to the application. */
    if (FS_UNLIKELY(status != FARSIDE_OK))
        fs_request_fail(transfer->request, status, "its window has broken");
    else if (transfer->result != NULL)
        memcpy(transfer->result, transfer->stage, transfer->stage_bytes);
    fs_list_remove(&transfer->node);
    fs_request_release(transfer->request);
    if (lane != NULL && is_pooled(transfer->stage_bytes))
        fs_pool_put(&lane->view->context->transfers, transfer);
    else
        free(transfer);
}

farside_status_t fs_transfer_begin(struct fs_lane *lane, struct fs_operation *operation,
                                   size_t stage_bytes, struct fs_transfer **begun)
{
    const bool in_place = stage_bytes == FS_IN_PLACE;
    FS_ASSERT(!in_place || fs_may_lend());
    if (operation != NULL && !fs_lane_make_request(lane, operation))
        return FS_FAIL_MEMORY("a request");
    struct fs_transfer *transfer = allocate(lane, stage_bytes);
    if (transfer == NULL)
        return FS_FAIL_MEMORY("a transfer");

    *transfer = (struct fs_transfer){
        .lane = lane,
        .number = ++lane->transfers.begun,
        .request = operation != NULL ? fs_request_hold(operation->request) : NULL,
        .in_place = in_place,
        .stage_bytes = stage_bytes};
    fs_loan_open(&transfer->loan, lane->link, on_ended);
    fs_list_append(&lane->transfers.list, &transfer->node);
    lane->transfers.count++;
    lane->loans += in_place;
    fs_lane_touch(lane);
    *begun = transfer;
    return FARSIDE_OK;
}

farside_status_t fs_transfer_end(struct fs_transfer *transfer, farside_status_t status)
{
    struct fs_link *link = transfer->lane->link;
    status = fs_link_blame(link, status);
    fs_loan_note(&transfer->loan, status);
    fs_loan_close(&transfer->loan);
    /* The driver may need more polls to get the call out. */
    if (!link->context->polling)
        fs_thread_time_batch(link->context);
    return status;
}

struct room_wait {
    struct fs_lane_wait wait;
    size_t limit;
};

static bool has_room(struct fs_wait *base)
{
    const struct room_wait *wait = (struct room_wait *)base;
    return wait->wait.lane->transfers.count < wait->limit;
}

farside_status_t fs_transfers_admit(struct fs_lane *lane, size_t limit)
{
    const bool lacks_key = lane->transfers.key == NULL && !fs_lane_segment(lane)->has_regions;
    const farside_status_t status = lacks_key ? fs_key_unpack(lane) : FARSIDE_OK;
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    if (FS_LIKELY(lane->transfers.count < limit))
        return fs_window_health(lane->view->window);
    return fs_lane_wait(&(struct room_wait){.wait.lane = lane, limit}.wait, has_room);
}

void fs_transfers_clear(struct fs_lane *lane)
{
    struct fs_transfers *transfers = &lane->transfers;
    for (struct fs_list *node; (node = fs_list_pop(&transfers->list)) != NULL;)
        FS_CONTAINER_OF(node, struct fs_transfer, node)->lane = NULL;
    if (transfers->key != NULL)
        transfers->endpoint->port->domain->driver->release_key(transfers->endpoint, transfers->key);
}
