/* A lane's own calls on the driver: their key, their number and their completion. */
#include <stdio.h>

#include "window/lane.h"

static void on_transferred(struct fs_completion *completion, farside_status_t status)
{
    struct fs_transfer *transfer = (struct fs_transfer *)completion;
    struct fs_lane *lane = transfer->lane;
    if (lane != NULL) {
        lane->in_flight--;
        if (FS_UNLIKELY(status != FARSIDE_OK)) {
            char text[64];
            snprintf(text, sizeof text, "a transfer with rank %d failed", lane->rank);
            fs_lane_fail(lane, transfer->request, status, text);
        }
    }
    if (--transfer->pending == 0) {
        if (transfer->result != NULL && lane != NULL &&
            atomic_load(&lane->view->window->broken) == FARSIDE_OK)
            memcpy(transfer->result, &transfer->fetched, transfer->result_bytes);
        fs_list_remove(&transfer->node);
        fs_request_release(transfer->request);
        free(transfer);
    }
}

farside_status_t fs_transfer_begin(struct fs_lane *lane, struct farside_request *request,
                                   struct fs_transfer **begun)
{
    struct fs_transfer *transfer = malloc(sizeof *transfer);
    if (transfer == NULL)
        return FS_FAIL_MEMORY("a transfer");

    *transfer = (struct fs_transfer){.completion = {on_transferred},
                                     .lane = lane,
                                     .number = ++lane->transfers_begun,
                                     .request = fs_request_hold(request)};
    fs_list_append(&lane->transfers, &transfer->node);
    fs_transfer_add(transfer);
    fs_lane_touch(lane);
    *begun = transfer;
    return FARSIDE_OK;
}

farside_status_t fs_lane_unpack_key(struct fs_lane *lane)
{
    const struct fs_window *window = lane->view->window;
    if (lane->key != NULL)
        return FARSIDE_OK;

    enum fs_driver_id id = fs_transport.driver_of[lane->link->rank];
    farside_status_t status = FARSIDE_OK;
    lane->endpoint = lane->link->endpoint;
    if (lane->rank == window->team.rank) {
        id = window->nic;
        status = fs_context_loopback(lane->link->context, id, &lane->endpoint);
    }
    if (status != FARSIDE_OK)
        return status;

    const char *entry = window->keys[id].entries + (size_t)lane->rank * window->keys[id].stride;
    uint32_t bytes;
    memcpy(&bytes, entry, sizeof bytes);
    status = fs_transport.domains[id]->driver->unpack_key(lane->endpoint, entry + sizeof bytes,
                                                          bytes, &lane->key);
    return fs_link_blame(lane->link, status);
}

struct room_wait {
    struct fs_window_wait wait;
    const struct fs_lane *lane;
    size_t limit;
};

static bool has_room(struct fs_wait *base)
{
    const struct room_wait *wait = (struct room_wait *)base;
    return wait->lane->in_flight < wait->limit;
}

farside_status_t fs_lane_await_room(struct fs_lane *lane, size_t limit)
{
    struct room_wait wait = {
        fs_window_wait_for(lane->view, lane->rank, "transfers to complete with", has_room), lane,
        limit};
    return fs_window_wait(&wait.wait);
}
