#include "window/lane.h"

#include <stdio.h>

#include "base/table.h"
#include "link/receive.h"

/* Answers to a neighbour should fit its ring. Over a network they should fill the pipe. */
#define RING_PACKETS 6
#define NETWORK_CHARGE (2 * FS_MIB)

struct lanes {
    struct fs_attachment attachment;
    struct fs_table table;
};

static void destroy_table(struct fs_attachment *attachment)
{
    fs_table_clear(&((struct lanes *)attachment)->table);
    free(attachment);
}

static struct lanes *lanes_of(const struct fs_link *link)
{
    return (struct lanes *)link->attachments[FS_ATTACH_LANES];
}

farside_status_t fs_lane_open(struct farside_win *win, int rank, struct fs_lane **opened)
{
    struct fs_window *window = win->window;
    struct fs_link *link;
    farside_status_t status = fs_link_to(win->context, fs_window_job_rank(window, rank), &link);
    if (status != FARSIDE_OK)
        return status;

    if (win->lanes == NULL)
        win->lanes = calloc((size_t)win->ranks, sizeof *win->lanes);
    if (lanes_of(link) == NULL)
        fs_link_attach(link, FS_ATTACH_LANES, sizeof(struct lanes), destroy_table);
    struct fs_lane *lane = calloc(1, sizeof *lane);
    status = win->lanes != NULL && lanes_of(link) != NULL && lane != NULL
                 ? fs_table_add(&lanes_of(link)->table, "windows", lane, &lane->id)
                 : FS_FAIL_MEMORY("the state of a target");
    if (status != FARSIDE_OK) {
        free(lane);
        return status;
    }

    lane->link = link;
    lane->rank = rank;
    lane->view = win;
    lane->charge_limit = fs_node_has(link->rank) ? RING_PACKETS * link->max_body : NETWORK_CHARGE;
    fs_list_init(&lane->tasks);
    fs_list_init(&lane->transfers);
    fs_list_init(&lane->in_busy);
    fs_list_init(&lane->in_pending);

    struct fs_open_body body = {win->peers[rank].id, (uint32_t)window->team.rank};
    memcpy(fs_link_post(link, FS_KIND_OPEN, lane->id, sizeof body), &body, sizeof body);
    *opened = win->lanes[rank] = lane;
    return FARSIDE_OK;
}

/* ---- Errors --------------------------------------------------------------------------------- */

static void fail_request(struct farside_request *request, farside_status_t status, const char *text)
{
    if (request != NULL && request->status == FARSIDE_OK) {
        request->status = status;
        request->text = strdup(text);
    }
}

void fs_lane_fail(struct fs_lane *lane, struct farside_request *request, farside_status_t status,
                  const char *text)
{
    fail_request(request, status, text);
    if (lane->error == NULL)
        lane->error = calloc(1, sizeof *lane->error);
    if (lane->error == NULL)
        fs_link_fail(lane->link, status, text);
    else
        fs_error_keep(lane->error, status, "%s", text);
    fs_lane_touch(lane);
}

farside_status_t fs_lane_report(struct fs_lane *lane)
{
    if (FS_LIKELY(lane->error == NULL))
        return FARSIDE_OK;

    farside_status_t status =
        FS_WINDOW_FAIL(lane->view->window, lane->error->status, "%s", lane->error->text);
    free(lane->error);
    lane->error = NULL;
    return status;
}

/* ---- Answers -------------------------------------------------------------------------------- */

static void settle_first(struct fs_lane *lane)
{
    struct fs_question *question = lane->first;
    lane->first = question->next;
    lane->answered++;
    lane->charge -= question->charge;
    if (question->layout.type != NULL)
        fs_type_release(question->layout.type);
    if (FS_UNLIKELY(question->offer.registration != NULL))
        fs_offer_withdraw(&question->offer);
    fs_request_release(question->request);
    question->next = lane->spare;
    lane->spare = question;
}

struct fs_lane *fs_lane_by_id(const struct fs_link *link, uint32_t id)
{
    return lanes_of(link) != NULL ? fs_table_find(&lanes_of(link)->table, id) : NULL;
}

static bool on_data(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lane *lane = fs_lane_by_id(link, record->id);
    if (lane == NULL || lane->first == NULL || record->bytes - 1 >= lane->first->left)
        return false;

    /* Once a call has failed, its caller may have given up the buffer. */
    struct fs_question *question = lane->first;
    if (FS_UNLIKELY(atomic_load_explicit(&lane->view->window->broken, memory_order_relaxed)))
        fail_request(question->request, atomic_load(&lane->view->window->broken),
                     "an earlier call on its window has failed");
    else if (question->layout.type != NULL)
        fs_layout_unpack(&question->layout, question->position, record->bytes, record->body,
                         question->buffer);
    else
        fs_copy(question->buffer + question->position, record->body, record->bytes);

    question->position += record->bytes;
    question->left -= record->bytes;
    if (question->left == 0)
        settle_first(lane);
    return true;
}

static bool on_done(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lane *lane = fs_lane_by_id(link, record->id);
    if (lane == NULL || lane->first == NULL)
        return false;

    uint32_t status = FARSIDE_OK;
    if (FS_UNLIKELY(fs_record_read(record, &status, sizeof status)) && status != FARSIDE_OK) {
        char text[FS_ERROR_LENGTH];
        snprintf(text, sizeof text, "rank %d refused %.*s", lane->rank,
                 (int)(record->bytes - sizeof status), record->body + sizeof status);
        fs_lane_fail(lane, lane->first->request, (farside_status_t)status, text);
    } else if (lane->first->left != 0) {
        return false;
    }
    settle_first(lane);
    return true;
}

void fs_lanes_setup(void)
{
    fs_handle(FS_KIND_DATA, on_data);
    fs_handle(FS_KIND_DONE, on_done);
}

/* ---- Completion ----------------------------------------------------------------------------- */

farside_status_t fs_lane_run(struct fs_lane *lane, struct fs_lane_task *task)
{
    fs_list_append(&lane->tasks, &task->in_lane);
    farside_status_t status =
        fs_wait_for_task(lane->link, FS_CHANNEL_RMA, &task->task, lane->view->window->team.roster);
    fs_list_remove(&task->in_lane);
    return status;
}

/*
 * Questions must leave in the order of their numbers, and another thread's task numbers its own as
 * it sends them. So a flush that has to queue goes ahead of it. It owes that operation nothing.
 */
static FS_COLD void queue_flush(struct fs_lane *lane)
{
    struct fs_task *before = NULL;
    FS_LIST_EACH (node, &lane->tasks) {
        struct fs_task *task = &FS_CONTAINER_OF(node, struct fs_lane_task, in_lane)->task;
        if (before == NULL && !fs_list_empty(&task->node))
            before = task;
    }
    fs_link_defer(lane->link, FS_KIND_FLUSH, lane->id, 0, before);
}

static farside_status_t ask_for_flush(struct fs_lane *lane)
{
    if (!fs_lane_can_ask(lane))
        return fs_window_break(lane->view->window, FS_FAIL_MEMORY("a flush"));
    if (FS_UNLIKELY(fs_link_try(lane->link, FS_KIND_FLUSH, lane->id, 0) == NULL))
        queue_flush(lane);
    fs_lane_ask(lane, NULL, 0, 0);
    lane->fallible = false;
    return FARSIDE_OK;
}

farside_status_t fs_lane_confirm_native(struct fs_lane *lane)
{
    struct fs_transfer *transfer;
    if (FS_LIKELY(lane->unflushed_puts == 0))
        return FARSIDE_OK;
    farside_status_t status = fs_transfer_begin(lane, NULL, &transfer);
    if (status != FARSIDE_OK)
        return status;

    lane->unflushed_puts = 0;
    status = lane->link->driver->flush(lane->link->endpoint, &transfer->completion);
    if (status != FARSIDE_OK)
        fs_transfer_end(transfer);
    return fs_window_break(lane->view->window, fs_link_blame(lane->link, status));
}

farside_status_t fs_lane_confirm(struct fs_lane *lane)
{
    farside_status_t status = fs_lane_confirm_native(lane);
    if (status == FARSIDE_OK && (lane->asked < lane->write_due || lane->fallible))
        status = ask_for_flush(lane);
    return status;
}

struct mark_wait {
    struct fs_window_wait wait;
    const struct fs_lane *lane;
    struct fs_mark mark;
};

static bool mark_is_reached(struct fs_wait *base)
{
    const struct mark_wait *wait = (struct mark_wait *)base;
    return fs_lane_has_reached(wait->lane, wait->mark);
}

farside_status_t fs_lane_await(struct fs_lane *lane, struct fs_mark mark, const char *what)
{
    if (fs_lane_has_reached(lane, mark))
        return fs_window_health(lane->view->window);

    fs_link_ship(lane->link);
    struct mark_wait wait = {fs_window_wait_for(lane->view, lane->rank, what, mark_is_reached),
                             lane, mark};
    if (lane->answered < lane->grant_due)
        wait.wait.what = "the lock of";
    return fs_window_wait(&wait.wait);
}

farside_status_t fs_lane_await_answer(struct fs_lane *lane, uint64_t due, const char *what)
{
    farside_status_t status = lane->asked < due ? ask_for_flush(lane) : FARSIDE_OK;
    return status == FARSIDE_OK ? fs_lane_await(lane, (struct fs_mark){due, 0}, what) : status;
}

/* Only a broken window has anything unfinished. */
static void destroy_lane(struct fs_lane *lane)
{
    static const char why[] = "its window was freed before it had finished";
    farside_status_t status = atomic_load(&lane->view->window->broken);
    if (status == FARSIDE_OK)
        status = FARSIDE_ERR_EPOCH;

    while (lane->first != NULL) {
        fail_request(lane->first->request, status, why);
        settle_first(lane);
    }
    FS_LIST_EACH (node, &lane->transfers) {
        struct fs_transfer *transfer = FS_CONTAINER_OF(node, struct fs_transfer, node);
        fail_request(transfer->request, status, why);
        fs_request_release(transfer->request);
        fs_list_remove(node);
        transfer->request = NULL;
        transfer->lane = NULL;
    }
    for (struct fs_question *question; (question = lane->spare) != NULL; free(question))
        lane->spare = question->next;
    if (lane->key != NULL)
        lane->endpoint->port->domain->driver->release_key(lane->endpoint, lane->key);
    fs_table_remove(&lanes_of(lane->link)->table, lane->id);
    free(lane->error);
    free(lane);
}

void fs_lanes_destroy(struct farside_win *win)
{
    for (int rank = 0; win->lanes != NULL && rank < win->ranks; rank++) {
        if (win->lanes[rank] != NULL)
            destroy_lane(win->lanes[rank]);
    }
    free(win->lanes);
}
