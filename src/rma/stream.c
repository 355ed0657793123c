#include "rma/stream.h"

#include <inttypes.h>

#include "link/offer.h"

void fs_explain_missing(enum fs_action action, struct fs_range missing, struct fs_error *error)
{
    static const char *const names[] = {[FS_ACTION_PUT] = "a put",
                                        [FS_ACTION_ACCUMULATE] = "an accumulate",
                                        [FS_ACTION_GET] = "a get",
                                        [FS_ACTION_FETCH] = "a get-accumulate",
                                        [FS_ACTION_SWAP] = "a compare-and-swap"};
    error->status = FARSIDE_OK;
    fs_error_keep(error, FARSIDE_ERR_RANGE,
                  "%s: the %" PRIu64 " bytes at %#" PRIx64 " are not all attached", names[action],
                  missing.bytes, missing.start);
}

/* ---- Gets ----------------------------------------------------------------------------------- */

/* A long get, answered as the link has room. It outlives its inbox only on a broken window. */
struct stream {
    struct fs_task task;
    uint32_t inbox;
    struct fs_piece left; /* Its type is retained. */
};

/* The origin has the data before its epoch ends, so there is nothing to do. */
static void on_tail_sent(struct fs_completion *completion, farside_status_t status)
{
    (void)completion, (void)status;
}

static bool end_with_refusal(const struct fs_inbox *inbox, struct fs_range missing)
{
    struct fs_error error;
    fs_explain_missing(FS_ACTION_GET, missing, &error);
    char *body = fs_link_take(inbox->link, FS_KIND_DONE, inbox->id, fs_refusal_write(&error, NULL));
    if (body != NULL)
        fs_refusal_write(&error, body);
    return body != NULL;
}

static bool emit_stream(struct fs_task *task, struct fs_link *link)
{
    static struct fs_completion unheeded = {on_tail_sent};
    struct fs_piece *left = &((struct stream *)task)->left;
    struct fs_inbox *inbox = fs_inbox_find(link, ((struct stream *)task)->inbox);

    for (size_t bytes; inbox != NULL && left->bytes > 0;
         left->position += bytes, left->bytes -= bytes) {
        const char *base = fs_inbox_address(inbox, left->offset);
        /* A region can be detached at any time, so the driver is never left holding one. */
        if (left->target.dense && link->max_tail != 0 && left->bytes > link->max_body &&
            !fs_inbox_is_dynamic(inbox)) {
            bytes = fs_min(left->bytes, link->max_tail);
            struct fs_tail tail = {(char *)fs_block_of(base, &left->target) + left->position, bytes,
                                   &unheeded};
            if (!fs_link_send_tail(link, FS_KIND_DATA, inbox->id, NULL, 0, tail))
                return false;
            continue;
        }

        struct fs_range missing;
        bytes = fs_link_portion(link, 0, left->bytes, 1);
        if (fs_inbox_is_dynamic(inbox) &&
            !fs_regions_hold_layout(&inbox->window->regions, left->offset, &left->target,
                                    left->position, bytes, &missing))
            return end_with_refusal(inbox, missing);
        char *body = fs_link_take(link, FS_KIND_DATA, inbox->id, bytes);
        if (body == NULL)
            return false;
        fs_layout_pack(&left->target, left->position, bytes, base, body);
    }
    return true;
}

static void release_stream(struct fs_task *task)
{
    fs_type_release(((struct stream *)task)->left.target.type);
    free(task);
}

void fs_serve_get(struct fs_inbox *inbox, const struct fs_piece *piece)
{
    if (piece->bytes <= FS_COPIED_GET_BYTES) {
        fs_layout_pack(&piece->target, piece->position, piece->bytes,
                       fs_inbox_address(inbox, piece->offset),
                       fs_link_post(inbox->link, FS_KIND_DATA, inbox->id, piece->bytes));
        return;
    }

    struct stream *stream = malloc(sizeof *stream);
    if (stream == NULL) {
        fs_inbox_refuse(inbox, &(struct fs_error){FARSIDE_ERR_NO_MEMORY, "a get: out of memory"});
        return;
    }
    *stream = (struct stream){{.emit = emit_stream, .release = release_stream}, inbox->id, *piece};
    fs_type_retain(piece->target.type);
    fs_link_submit(inbox->link, FS_CHANNEL_CONTROL, &stream->task);
}

/* ---- Rendezvous ----------------------------------------------------------------------------- */

/* A copy by RDMA. It keeps its place among the answers, and holds off any detach. */
struct meeting {
    struct fs_task task;
    uint32_t inbox;
    struct fs_taking taking;
};

static bool emit_meeting(struct fs_task *task, struct fs_link *link)
{
    struct meeting *meeting = (struct meeting *)task;
    if (!fs_taking_finish(&meeting->taking))
        return false;
    struct fs_inbox *inbox = fs_inbox_find(link, meeting->inbox);
    if (inbox == NULL)
        return true;

    const struct fs_error error = {meeting->taking.loan.status, "a long copy: its own RDMA failed"};
    const bool failed = error.status != FARSIDE_OK;
    char *body =
        fs_link_take(link, FS_KIND_DONE, inbox->id, failed ? fs_refusal_write(&error, NULL) : 0);
    if (body == NULL)
        return false;
    if (failed)
        fs_refusal_write(&error, body);
    inbox->window->regions.in_use--;
    return true;
}

static void release_meeting(struct fs_task *task)
{
    free(task);
}

bool fs_serve_rendezvous(struct fs_inbox *inbox, const struct fs_record *record,
                         const struct farside_type *type)
{
    (void)type;
    struct fs_fragment_head head;
    if (!fs_record_read(record, &head, sizeof head) || !fs_inbox_is_dynamic(inbox) ||
        (head.action != FS_ACTION_PUT && head.action != FS_ACTION_GET))
        return false;

    struct fs_error error = {FARSIDE_ERR_NO_MEMORY, "a long copy: out of memory"};
    struct meeting *meeting = NULL;
    if (fs_regions_hold(&inbox->window->regions, head.offset, head.bytes))
        meeting = malloc(sizeof *meeting);
    else
        fs_explain_missing((enum fs_action)head.action, (struct fs_range){head.offset, head.bytes},
                           &error);
    if (meeting == NULL) {
        fs_inbox_refuse(inbox, &error);
        return true;
    }

    *meeting =
        (struct meeting){{.emit = emit_meeting, .release = release_meeting}, .inbox = inbox->id};
    inbox->window->regions.in_use++;
    fs_taking_start(&meeting->taking, inbox->link, record->body + sizeof head,
                    record->bytes - sizeof head, fs_inbox_address(inbox, head.offset), head.bytes,
                    head.action == FS_ACTION_GET);
    fs_link_submit(inbox->link, FS_CHANNEL_CONTROL, &meeting->task);
    return true;
}
