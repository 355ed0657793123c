#include "route/lane.h"

#include <stdio.h>

#include "base/table.h"
#include "route/device.h"
#include "route/order.h"
#include "route/tenant.h"
#include "route/transfer.h"

/* Answers to a neighbour should fit its ring. */
#define RING_PACKETS 6

/* The lanes of one link, by their ids. */
struct directory {
    struct fs_attachment attachment;
    struct fs_table table;
};

static void destroy_directory(struct fs_attachment *attachment)
{
    fs_table_clear(&((struct directory *)attachment)->table);
    free(attachment);
}

static struct directory *directory_of(const struct fs_link *link)
{
    return (struct directory *)link->attachments[FS_ATTACH_LANES];
}

struct fs_lane *fs_lane_by_id(const struct fs_link *link, uint32_t id)
{
    return directory_of(link) != NULL ? fs_table_find(&directory_of(link)->table, id) : NULL;
}

static bool make_tables(struct farside_win *view, struct fs_link *link)
{
    if (view->lanes == NULL) {
        view->lanes = calloc(1, sizeof *view->lanes);
        if (view->lanes == NULL)
            return false;
        fs_list_init(&view->lanes->busy);
    }
    return directory_of(link) != NULL ||
           fs_link_attach(link, FS_ATTACH_LANES, sizeof(struct directory), destroy_directory);
}

void fs_lane_post_name(struct fs_lane *lane, enum fs_kind kind)
{
    const struct farside_team *team = &lane->view->window->team;
    const struct fs_window_name name = {team->id, (uint64_t)team->rank};
    memcpy(fs_link_post(lane->link, kind, lane->id, sizeof name), &name, sizeof name);
}

farside_status_t fs_lane_open(struct farside_win *view, int rank, struct fs_lane **opened)
{
    struct fs_link *link;
    farside_status_t status =
        fs_link_to(view->context, fs_window_job_rank(view->window, rank), &link);
    if (status != FARSIDE_OK)
        return status;

    struct fs_lane *lane = make_tables(view, link) ? malloc(sizeof *lane) : NULL;
    if (lane == NULL)
        return FS_FAIL_MEMORY("the state of a target");
    *lane = (struct fs_lane){link, view, .rank = rank};
    status = fs_table_add(&directory_of(link)->table, "windows", lane, &lane->id);
    if (status == FARSIDE_OK && !fs_map_add(&view->lanes->by_rank, rank, lane)) {
        fs_table_remove(&directory_of(link)->table, lane->id);
        status = FS_FAIL_MEMORY("the state of a target");
    }
    if (status != FARSIDE_OK) {
        free(lane);
        return status;
    }

    lane->questions.room =
        fs_node_has(link->rank) ? RING_PACKETS * link->max_body : FS_NETWORK_ROOM;
    fs_list_init(&lane->questions.tasks);
    fs_list_init(&lane->transfers.list);
    fs_list_init(&lane->tenancy.recalled);
    fs_list_init(&lane->in_busy);

    fs_lane_post_name(lane, FS_KIND_OPEN);
    *opened = lane;
    return FARSIDE_OK;
}

/* ---- Asking --------------------------------------------------------------------------------- */

farside_status_t fs_lane_run(struct fs_lane *lane, struct fs_lane_task *task)
{
    fs_list_append(&lane->questions.tasks, &task->in_lane);
    const farside_status_t status =
        fs_wait_for_task(lane->link, FS_CHANNEL_RMA, &task->task, lane->view->window->team.roster);
    fs_list_remove(&task->in_lane);
    return status;
}

/*
 * Questions must leave in the order of their numbers, and another thread's task numbers its own as
 * it sends them. So a flush that has to queue goes ahead of that task, whose call has not returned.
 */
static FS_COLD void queue_flush(struct fs_lane *lane)
{
    struct fs_task *before = NULL;
    FS_LIST_EACH (node, &lane->questions.tasks) {
        struct fs_task *task = &FS_CONTAINER_OF(node, struct fs_lane_task, in_lane)->task;
        if (before == NULL && !fs_list_empty(&task->node))
            before = task;
    }
    fs_link_defer(lane->link, FS_KIND_FLUSH, lane->id, 0, before);
}

farside_status_t fs_lane_ask_for_flush(struct fs_lane *lane)
{
    if (!fs_lane_can_ask(lane))
        return fs_window_break(lane->view->window, FS_FAIL_MEMORY("a flush"));
    if (FS_UNLIKELY(fs_link_try(lane->link, FS_KIND_FLUSH, lane->id, 0) == NULL))
        queue_flush(lane);
    fs_lane_ask(lane, NULL, 0, 0, NULL);
    return FARSIDE_OK;
}

/* ---- Answers -------------------------------------------------------------------------------- */

static void withdraw_offer(struct fs_lane *lane, struct fs_question *question)
{
    if (FS_UNLIKELY(question->offer.registration != NULL)) {
        fs_offer_withdraw(&question->offer);
        lane->loans--;
    }
}

void fs_lane_withdraw_offers(struct fs_lane *lane)
{
    for (struct fs_question *asked = lane->questions.first; asked != NULL; asked = asked->next)
        withdraw_offer(lane, asked);
}

static void settle_first(struct fs_lane *lane)
{
    struct fs_questions *questions = &lane->questions;
    struct fs_question *question = questions->first;
    questions->first = question->next;
    questions->answered++;
    questions->room += question->charge;
    if (question->layout.type != NULL)
        fs_type_release(question->layout.type);
    withdraw_offer(lane, question);
    fs_request_release(question->request);
    question->next = questions->spare;
    questions->spare = question;
}

static bool on_data(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lane *lane = fs_lane_by_id(link, record->id);
    struct fs_question *question = lane != NULL ? lane->questions.first : NULL;
    if (question == NULL || record->bytes - 1 >= question->left)
        return false;

    /* The buffers of a broken window have gone back to the application. */
    const farside_status_t fault = fs_window_fault(lane->view->window);
    if (FS_UNLIKELY(fault != FARSIDE_OK))
        fs_request_fail(question->request, fault, "an earlier call on its window has failed");
    else if (question->layout.type != NULL)
        fs_layout_unpack(&question->layout, question->position, record->bytes, record->body,
                         question->buffer);
    else
        fs_copy_part(question->buffer + question->position, record->body, record->bytes,
                     question->position + question->left);

    question->position += record->bytes;
    question->left -= record->bytes;
    if (question->left == 0)
        settle_first(lane);
    return true;
}

/* A target that refuses a range, or lacks memory, has done nothing. Any other refusal is worse. */
static FS_COLD void keep_refusal(struct fs_lane *lane, farside_status_t status,
                                 const struct fs_record *record)
{
    char text[FS_ERROR_LENGTH];
    snprintf(text, sizeof text, "rank %d refused %.*s", lane->rank,
             (int)(record->bytes - sizeof(uint32_t)), record->body + sizeof(uint32_t));
    fs_request_fail(lane->questions.first->request, status, text);
    if (status != FARSIDE_ERR_RANGE && status != FARSIDE_ERR_NO_MEMORY)
        fs_window_break(lane->view->window, status);

    if (lane->error == NULL)
        lane->error = calloc(1, sizeof *lane->error);
    if (lane->error != NULL)
        fs_error_keep(lane->error, status, "%s", text);
    else
        fs_window_break(lane->view->window, status);
}

static bool on_done(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lane *lane = fs_lane_by_id(link, record->id);
    if (lane == NULL || lane->questions.first == NULL)
        return false;

    uint32_t status = FARSIDE_OK;
    if (FS_UNLIKELY(fs_record_read(record, &status, sizeof status)) && status != FARSIDE_OK)
        keep_refusal(lane, (farside_status_t)status, record);
    else if (lane->questions.first->left != 0)
        return false;
    settle_first(lane);
    return true;
}

farside_status_t fs_lane_report(struct fs_lane *lane)
{
    if (FS_LIKELY(lane->error == NULL))
        return FARSIDE_OK;

    const farside_status_t status =
        FS_WINDOW_FAIL(lane->view->window, lane->error->status, "%s", lane->error->text);
    free(lane->error);
    lane->error = NULL;
    return status;
}

/* ---- Waiting -------------------------------------------------------------------------------- */

/* Now and then in a long wait, this brings the wait's description up to date. */
static void inquire(struct fs_wait *base)
{
    struct fs_lane_wait *wait = (struct fs_lane_wait *)base;
    struct fs_lane *lane = wait->lane;
    const bool granted = fs_order_is_granted(lane);
    wait->wait.what = granted ? "operations to complete at" : "the lock of";
    wait->wait.holders = granted ? 0 : lane->holders;
    if (!granted && fs_link_is_drained(lane->link)) {
        fs_lane_post_name(lane, FS_KIND_WHO_HOLDS);
        fs_link_ship(lane->link);
    }
}

static bool on_held_by(struct fs_link *link, const struct fs_record *record)
{
    struct fs_lane *lane = fs_lane_by_id(link, record->id);
    return lane == NULL || fs_record_read(record, &lane->holders, sizeof lane->holders);
}

farside_status_t fs_lane_wait(struct fs_lane_wait *wait, bool (*done)(struct fs_wait *wait))
{
    struct fs_lane *lane = wait->lane;
    wait->wait = fs_window_wait_for(
        lane->view, lane->rank,
        fs_order_is_granted(lane) ? "operations to complete at" : "the lock of", done);
    wait->wait.wait.inquire = inquire;

    const uint64_t start = FS_UNLIKELY(lane->lone.is_probing) ? fs_now_ns() : 0;
    const farside_status_t status = fs_window_wait(&wait->wait);
    if (FS_UNLIKELY(start != 0))
        fs_lone_report_probe(&lane->lone, fs_now_ns() - start);
    else
        fs_lone_count_wait(&lane->lone);

    /* If the target's refusal is what broke the window, that says more than the wait can. */
    return lane->error != NULL && lane->error->status == status ? fs_lane_report(lane) : status;
}

struct request_wait {
    struct fs_lane_wait wait;
    const struct farside_request *request;
};

static bool is_complete(struct fs_wait *wait)
{
    return ((struct request_wait *)wait)->request->holds == 0;
}

farside_status_t fs_lane_attend(struct farside_request *request, bool block)
{
    struct fs_lane *lane = request->owner;
    struct request_wait wait = {.wait.lane = lane, request};
    const farside_status_t status =
        block ? fs_lane_wait(&wait.wait, is_complete) : fs_window_health(lane->view->window);
    if (FS_UNLIKELY(status != FARSIDE_OK)) {
        fs_unlock(&request->context->lock);
        fs_routes_abandon(lane->view->window);
        fs_lock(&request->context->lock);
    }
    return status;
}

/* ---- Set-up and clearing -------------------------------------------------------------------- */

void fs_lanes_setup(void)
{
    fs_handle(FS_KIND_DATA, on_data);
    fs_handle(FS_KIND_DONE, on_done);
    fs_handle(FS_KIND_HELD_BY, on_held_by);
}

/* Only finalize finds anything unfinished. */
static void destroy_lane(void *object)
{
    struct fs_lane *lane = object;
    struct fs_questions *questions = &lane->questions;
    while (questions->first != NULL) {
        fs_request_fail(questions->first->request, FARSIDE_ERR_STATE, "Farside has stopped");
        settle_first(lane);
    }
    for (struct fs_question *question; (question = questions->spare) != NULL; free(question))
        questions->spare = question->next;
    fs_lane_clear_devices(lane);
    fs_transfers_clear(lane);
    fs_tenancy_clear(lane);
    fs_table_remove(&directory_of(lane->link)->table, lane->id);
    free(lane->error);
    free(lane);
}

void fs_lanes_destroy(struct farside_win *view)
{
    FS_ASSERT_HELD(&view->context->lock);
    if (view->lanes != NULL)
        fs_map_clear(&view->lanes->by_rank, destroy_lane);
    free(view->lanes);
}
