/* The answers that wait for a device. Each is a task, and so keeps its place among the others. */
#include "link/offer.h"
#include "link/stream.h"
#include "route/device_inbox.h"

/* A long answer passes through a buffer of this length, once its turn has come. */
#define PART_BYTES (512 * FS_KIB)

struct answer {
    struct fs_task task;
    uint32_t inbox; /* By its id, since a malformed question could outlast it. */
    struct fs_device *device;
    struct fs_work work; /* Between the device and the buffer. */
    char *buffer;
    size_t sent;  /* Of the buffer. */
    bool is_last; /* A fetch that has had to stall has several answers to its one question. */

    /* These describe a long one. Its work is then the part that starts at `piece.position`. */
    struct fs_piece piece; /* Its type is retained, and its `bytes` are those that remain. */
    struct fs_taking taking;
    size_t offer_bytes;
    char offer[];
};

static void release(struct fs_task *task)
{
    struct answer *answer = (struct answer *)task;
    fs_device_finish(answer->device, answer->work.ticket);
    if (answer->piece.target.type != NULL)
        fs_type_release(answer->piece.target.type);
    free(answer->buffer);
    free(answer);
}

static struct answer *new_answer(const struct fs_inbox *inbox, size_t offer_bytes,
                                 bool (*emit)(struct fs_task *task, struct fs_link *link))
{
    struct answer *answer = malloc(sizeof *answer + offer_bytes);
    if (answer != NULL)
        *answer = (struct answer){{.emit = emit, .release = release},
                                  inbox->id,
                                  fs_window_device_part(inbox->origin.window)->device,
                                  .offer_bytes = offer_bytes};
    return answer;
}

static bool is_work_done(struct answer *answer, struct fs_inbox *inbox)
{
    const bool is_added = fs_device_add(answer->device, &answer->work);
    if (is_added && fs_device_has_done(answer->device, answer->work.ticket))
        return true;
    fs_device_inbox_follow(inbox,
                           is_added ? answer->work.ticket : fs_device_last_ticket(answer->device));
    return false;
}

static bool send_buffer(struct answer *answer, struct fs_link *link)
{
    struct fs_stream stream = fs_stream_of(answer->buffer, fs_layout_of_bytes(answer->work.bytes));
    stream.position = answer->sent;
    const bool is_sent = fs_stream_send_rest(
        &stream, link, &(struct fs_record){FS_KIND_DATA, answer->inbox, 0, NULL});
    answer->sent = stream.position;
    return is_sent;
}

/* ---- Fetches and short gets ----------------------------------------------------------------- */

static bool emit_fetch(struct fs_task *task, struct fs_link *link)
{
    struct answer *answer = (struct answer *)task;
    struct fs_inbox *inbox = fs_inbox_find(link, answer->inbox);
    struct fs_error error;
    if (inbox == NULL)
        return true;
    if (!fs_device_has_done(answer->device, answer->work.ticket))
        return false;
    if (!fs_device_explain(answer->device, &error))
        return send_buffer(answer, link);
    return !answer->is_last || fs_inbox_conclude(inbox, &error);
}

bool fs_device_answer_fetch(struct fs_inbox *inbox, struct fs_work *work)
{
    struct answer *answer = new_answer(inbox, 0, emit_fetch);
    if (answer == NULL || (answer->buffer = malloc(work->bytes)) == NULL) {
        free(answer);
        return false;
    }
    work->fetches = true;
    work->result = (struct fs_work_end){answer->buffer, .is_on_host = true};
    answer->is_last = fs_device_add(answer->device, work);
    answer->work = (struct fs_work){.bytes = work->added, .ticket = work->ticket};
    if (work->added > 0)
        fs_link_enqueue(inbox->link, FS_CHANNEL_CONTROL, &answer->task);
    else
        release(&answer->task);
    return true;
}

/* ---- Long ones, in parts -------------------------------------------------------------------- */

/* The memory may have been taken away since the last turn. */
static bool has_failed(struct answer *answer, const struct fs_inbox *inbox, struct fs_error *error)
{
    const struct fs_piece *piece = &answer->piece;
    const size_t bytes = fs_min(piece->bytes, PART_BYTES);
    struct fs_regions *regions = fs_window_device_regions(inbox->origin.window);
    struct fs_range missing = {piece->offset, bytes};
    if (answer->buffer == NULL && (answer->buffer = malloc(bytes)) == NULL)
        *error = (struct fs_error){FARSIDE_ERR_NO_MEMORY, "a long copy: out of memory"};
    else if (answer->taking.loan.status != FARSIDE_OK)
        *error = (struct fs_error){answer->taking.loan.status, "a long copy: its own RDMA failed"};
    else if (regions == NULL || !fs_regions_hold_layout(regions, piece->offset, &piece->target,
                                                        piece->position, bytes, &missing))
        fs_inbox_explain(inbox, piece->action, missing, error);
    else
        return fs_device_explain(answer->device, error);
    return true;
}

static void begin_part(struct answer *answer, const struct fs_inbox *inbox)
{
    const struct fs_piece *piece = &answer->piece;
    const struct fs_work_end target = {fs_segment_address(inbox->segment, piece->offset),
                                       &piece->target, piece->position, false};
    answer->work = (piece->action == FS_ACTION_PUT ? fs_work_from_host : fs_work_to_host)(
        target, fs_min(piece->bytes, PART_BYTES), answer->buffer);
    answer->sent = 0;
}

static void end_part(struct answer *answer)
{
    answer->piece.position += answer->work.bytes;
    answer->piece.bytes -= answer->work.bytes;
    answer->work.bytes = 0;
}

static bool has_crossed(struct answer *answer, struct fs_link *link)
{
    if (answer->sent == 0) {
        answer->sent = answer->work.bytes;
        fs_taking_start(&answer->taking, link, answer->offer, answer->offer_bytes, answer->buffer,
                        (struct fs_range){answer->piece.position, answer->sent},
                        answer->piece.action == FS_ACTION_GET);
    }
    return fs_taking_finish(&answer->taking);
}

/* It returns false while the part has to wait, and true once it is over or has failed. */
static bool carry_part(struct answer *answer, struct fs_inbox *inbox, struct fs_link *link)
{
    if (answer->piece.action == FS_ACTION_PUT)
        return has_crossed(answer, link) &&
               (answer->taking.loan.status != FARSIDE_OK || is_work_done(answer, inbox));
    if (!is_work_done(answer, inbox))
        return false;
    if (fs_device_fault(answer->device) != NULL)
        return true;
    return answer->offer_bytes > 0 ? has_crossed(answer, link) : send_buffer(answer, link);
}

static bool emit_parts(struct fs_task *task, struct fs_link *link)
{
    struct answer *answer = (struct answer *)task;
    struct fs_inbox *inbox = fs_inbox_find(link, answer->inbox);
    struct fs_error error;
    while (fs_taking_finish(&answer->taking)) {
        if (inbox == NULL)
            return true;
        if (answer->piece.bytes == 0)
            return answer->offer_bytes == 0 ||
                   fs_inbox_conclude(inbox, &(struct fs_error){.status = FARSIDE_OK});
        if (has_failed(answer, inbox, &error)) {
            /* Like any refused write, it holds back the signals that follow it. */
            if (answer->piece.action == FS_ACTION_PUT)
                fs_inbox_keep(inbox, &error);
            return fs_inbox_conclude(inbox, &error);
        }
        if (answer->work.bytes == 0)
            begin_part(answer, inbox);
        if (!carry_part(answer, inbox, link))
            return false;
        if (answer->taking.loan.status == FARSIDE_OK && fs_device_fault(answer->device) == NULL)
            end_part(answer);
    }
    return false;
}

static bool submit_parts(struct fs_inbox *inbox, const struct fs_piece *piece, const char *offer,
                         size_t offer_bytes)
{
    struct answer *answer =
        fs_device_inbox_prepare(inbox) ? new_answer(inbox, offer_bytes, emit_parts) : NULL;
    if (answer == NULL)
        return false;
    answer->piece = *piece;
    fs_type_retain(piece->target.type);
    memcpy(answer->offer, offer, offer_bytes);
    fs_link_submit(inbox->link, FS_CHANNEL_CONTROL, &answer->task);
    return true;
}

bool fs_device_answer_get(struct fs_inbox *inbox, const struct fs_piece *piece)
{
    return submit_parts(inbox, piece, "", 0);
}

bool fs_device_answer_offer(struct fs_inbox *inbox, const struct fs_fragment_head *head,
                            const char *offer, size_t offer_bytes)
{
    const struct fs_piece piece = {(enum fs_action)head->action, .offset = head->offset,
                                   fs_layout_of_bytes(head->bytes), .bytes = head->bytes};
    return offer_bytes > sizeof(uint64_t) && submit_parts(inbox, &piece, offer, offer_bytes);
}
