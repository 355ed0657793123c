#include "route/answer.h"

#include "link/fill.h"
#include "link/offer.h"
#include "link/stream.h"
#include "route/device_inbox.h"

/* ---- Gets ----------------------------------------------------------------------------------- */

/* A long get, which is answered as the link has room. */
struct reading {
    struct fs_task task;
    uint32_t inbox; /* By its id, since a malformed get could outlast it. */
    uint64_t offset;
    struct fs_stream stream; /* Its type is retained. */
    struct fs_loan loan;     /* These two are in use once the stream has the loan. */
    struct fs_pin pin;
};

static void end_loan(struct fs_loan *loan)
{
    struct reading *reading = FS_CONTAINER_OF(loan, struct reading, loan);
    fs_unpin(&reading->pin);
    free(reading);
}

/* A pin over the gap between two regions would hold up the detach of a third that lies there. */
static void lend(struct reading *reading, struct fs_link *link, struct fs_regions *regions)
{
    const struct fs_layout *layout = &reading->stream.layout;
    const struct fs_range reach = {reading->offset + (uint64_t)layout->low,
                                   layout->dense ? reading->stream.end
                                                 : (uint64_t)(layout->high - layout->low)};
    if (!layout->dense && !fs_regions_hold(regions, reach.start, reach.bytes))
        return;
    reading->stream.loan = &reading->loan;
    fs_loan_open(&reading->loan, link, end_loan);
    fs_pin(regions, &reading->pin, reach);
}

/* The memory may have been taken away since the last turn. */
static bool emit_reading(struct fs_task *task, struct fs_link *link)
{
    struct reading *reading = (struct reading *)task;
    struct fs_stream *stream = &reading->stream;
    struct fs_inbox *inbox = fs_inbox_find(link, reading->inbox);
    while (inbox != NULL && stream->position < stream->end) {
        if (stream->loan == NULL && fs_stream_should_lend(stream, link))
            lend(reading, link, inbox->regions);

        struct fs_range missing;
        const size_t bytes = fs_stream_portion(stream, link, 0);
        if (!fs_regions_hold_layout(inbox->regions, reading->offset, &stream->layout,
                                    stream->position, bytes, &missing)) {
            struct fs_error error;
            fs_inbox_explain(inbox, FS_ACTION_GET, missing, &error);
            return fs_inbox_conclude(inbox, &error);
        }
        if (!fs_stream_send(stream, link, &(struct fs_record){FS_KIND_DATA, inbox->id, 0, NULL},
                            bytes))
            return false;
    }
    return true;
}

static void release_reading(struct fs_task *task)
{
    struct reading *reading = (struct reading *)task;
    fs_type_release(reading->stream.layout.type);
    if (reading->stream.loan != NULL)
        fs_loan_close(reading->stream.loan);
    else
        free(reading);
}

void fs_answer_get(struct fs_inbox *inbox, const struct fs_piece *piece)
{
    const char *target = fs_segment_address(inbox->segment, piece->offset);
    if (!fs_piece_is_streamed(piece)) {
        struct fs_link *link = inbox->link;
        for (size_t done = 0, bytes; done < piece->bytes; done += bytes) {
            bytes = fs_min(piece->bytes - done, link->max_body);
            fs_link_fill(link, fs_link_post(link, FS_KIND_DATA, inbox->id, bytes), &piece->target,
                         piece->position + done, bytes, target);
        }
        return;
    }

    struct reading *reading = malloc(sizeof *reading);
    if (reading == NULL) {
        fs_inbox_refuse(inbox, &(struct fs_error){FARSIDE_ERR_NO_MEMORY, "a get: out of memory"});
        return;
    }
    *reading = (struct reading){{.emit = emit_reading, .release = release_reading},
                                inbox->id,
                                piece->offset,
                                .stream = {target, piece->target, piece->position,
                                           piece->position + piece->bytes, 1, NULL}};
    fs_type_retain(piece->target.type);
    fs_link_submit(inbox->link, FS_CHANNEL_CONTROL, &reading->task);
}

/* ---- Rendezvous ----------------------------------------------------------------------------- */

/* A copy by this rank's own RDMA. Its task keeps its place among the answers. */
struct meeting {
    struct fs_task task;
    uint32_t inbox;
    struct fs_taking taking;
    struct fs_pin pin;
};

static void end_copy(struct fs_loan *loan)
{
    fs_unpin(&FS_CONTAINER_OF(loan, struct meeting, taking.loan)->pin);
}

static bool emit_meeting(struct fs_task *task, struct fs_link *link)
{
    struct meeting *meeting = (struct meeting *)task;
    if (!fs_taking_finish(&meeting->taking))
        return false;
    const struct fs_inbox *inbox = fs_inbox_find(link, meeting->inbox);
    const struct fs_error error = {meeting->taking.loan.status, "a long copy: its own RDMA failed"};
    return inbox == NULL || fs_inbox_conclude(inbox, &error);
}

static void release_meeting(struct fs_task *task)
{
    free(task);
}

bool fs_serve_rendezvous(struct fs_origin *origin, const struct fs_record *record)
{
    struct fs_inbox *inbox = fs_inbox_of(origin);
    struct fs_fragment_head head;
    if (!fs_record_read(record, &head, sizeof head) ||
        (head.action != FS_ACTION_PUT && head.action != FS_ACTION_GET) ||
        !fs_segment_holds(inbox->segment, head.offset, head.bytes))
        return false;

    const struct fs_range range = {head.offset, head.bytes};
    struct fs_error error = {FARSIDE_ERR_NO_MEMORY, "a long copy: out of memory"};
    struct fs_regions *on_device = fs_window_device_regions(origin->window);
    struct meeting *meeting = NULL;
    if (fs_regions_hold(inbox->regions, range.start, range.bytes))
        meeting = malloc(sizeof *meeting);
    else if (on_device == NULL || !fs_regions_hold(on_device, range.start, range.bytes))
        fs_inbox_explain(inbox, (enum fs_action)head.action, range, &error);
    else if (fs_device_answer_offer(inbox, &head, record->body + sizeof head,
                                    record->bytes - sizeof head))
        return true;
    if (meeting == NULL) {
        /* Like any refused write, it holds back the signals that follow it. */
        if (head.action == FS_ACTION_PUT)
            fs_inbox_keep(inbox, &error);
        fs_inbox_refuse(inbox, &error);
        return true;
    }

    *meeting =
        (struct meeting){{.emit = emit_meeting, .release = release_meeting}, .inbox = inbox->id};
    fs_taking_start(&meeting->taking, inbox->link, record->body + sizeof head,
                    record->bytes - sizeof head, fs_segment_address(inbox->segment, head.offset),
                    (struct fs_range){0, head.bytes}, head.action == FS_ACTION_GET);
    if (meeting->taking.loan.calls > 0) {
        fs_pin(inbox->regions, &meeting->pin, range);
        meeting->taking.loan.ended = end_copy;
    }
    fs_link_submit(inbox->link, FS_CHANNEL_CONTROL, &meeting->task);
    return true;
}
