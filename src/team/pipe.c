/* The body of an FS_KIND_TEAM record is the team's id and a part of a message. Its id is a tag. */
#include "team/pipe.h"

#include <stdio.h>

#include "base/error.h"
#include "link/stream.h"
#include "link/wait.h"

enum tag {
    TAG_EAGER,
    TAG_INVITATION, /* A message of its own, which asks for the rest of a long one. */
    TAG_INVITED     /* That rest. */
};

/* A record that arrived before its message was expected. */
struct early_part {
    struct fs_list node;
    uint64_t team;
    uint32_t tag;
    size_t bytes;
    char data[];
};

/* The receiving end of the pipes from one rank, for all teams. */
struct pipe_end {
    struct fs_attachment attachment;
    struct fs_list early_parts;
    struct fs_list inflows; /* Those that need more. */
};

static void destroy_end(struct fs_attachment *attachment)
{
    struct pipe_end *end = (struct pipe_end *)attachment;
    FS_LIST_EACH (node, &end->early_parts)
        free(FS_CONTAINER_OF(node, struct early_part, node));
    free(end);
}

/* It is null if memory has run out, which fails the link. */
static struct pipe_end *end_of(struct fs_link *link)
{
    FS_ASSERT_HELD(&link->context->lock);
    struct pipe_end *end = (struct pipe_end *)link->attachments[FS_ATTACH_PIPE];
    if (end == NULL && (end = fs_link_attach(link, FS_ATTACH_PIPE, sizeof *end, destroy_end))) {
        fs_list_init(&end->early_parts);
        fs_list_init(&end->inflows);
    }
    return end;
}

/* ---- Arrivals ------------------------------------------------------------------------------- */

static bool belongs_to(const struct fs_inflow *inflow, uint64_t team, uint32_t tag)
{
    return inflow->team->id == team && inflow->tag == (tag == TAG_INVITED ? TAG_EAGER : tag);
}

static void land(struct fs_inflow *inflow, const char *data, size_t bytes)
{
    inflow->overrun = bytes > inflow->capacity - inflow->received;
    if (!inflow->overrun) {
        memcpy(inflow->data + inflow->received, data, bytes);
        inflow->received += bytes;
    }
    if (inflow->overrun || inflow->is_short || inflow->received == inflow->capacity)
        fs_list_remove(&inflow->node);
}

static bool on_part(struct fs_link *link, const struct fs_record *record)
{
    uint64_t team = 0;
    if (!fs_record_read(record, &team, sizeof team) || record->bytes == sizeof team ||
        record->id > TAG_INVITED)
        return false;
    struct pipe_end *end = end_of(link);
    if (end == NULL)
        return true;

    const char *data = record->body + sizeof team;
    const size_t bytes = record->bytes - sizeof team;
    FS_LIST_EACH (node, &end->inflows) {
        struct fs_inflow *inflow = FS_CONTAINER_OF(node, struct fs_inflow, node);
        if (belongs_to(inflow, team, record->id)) {
            land(inflow, data, bytes);
            return true;
        }
    }
    if (record->id == TAG_INVITED)
        return true; /* The call that invited it has failed since. */

    struct early_part *part = malloc(sizeof *part + bytes);
    if (part == NULL) {
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for a message");
        return true;
    }
    *part = (struct early_part){.team = team, .tag = record->id, .bytes = bytes};
    memcpy(part->data, data, bytes);
    fs_list_append(&end->early_parts, &part->node);
    return true;
}

void fs_pipe_setup(void)
{
    fs_handle(FS_KIND_TEAM, on_part);
}

/* The ranks whose loss ends a wait, or null for the awaited one alone. */
static const struct fs_roster *heeded(const struct farside_team *team)
{
    return team->heeds_only_partners ? NULL : team->roster;
}

/* ---- Receiving ------------------------------------------------------------------------------ */

static farside_status_t open_inflow(struct fs_inflow *inflow)
{
    struct fs_link *link;
    const farside_status_t status =
        fs_link_to_waiter(fs_home(), inflow->team->roster->ranks[inflow->from], &link);
    if (status != FARSIDE_OK)
        return status;
    struct pipe_end *end = end_of(link);
    if (end == NULL)
        return FS_FAIL_MEMORY("a message");

    fs_list_append(&end->inflows, &inflow->node);
    FS_LIST_EACH (node, &end->early_parts) {
        struct early_part *part = FS_CONTAINER_OF(node, struct early_part, node);
        if (!belongs_to(inflow, part->team, part->tag))
            continue;
        land(inflow, part->data, part->bytes);
        fs_list_remove(node);
        free(part);
        if (fs_list_empty(&inflow->node))
            break;
    }
    return FARSIDE_OK;
}

struct inflow_wait {
    struct fs_wait wait;
    const struct fs_inflow *inflow;
    size_t bytes;
};

static bool has_landed(struct fs_wait *base)
{
    const struct inflow_wait *wait = (struct inflow_wait *)base;
    return wait->inflow->received >= wait->bytes || wait->inflow->overrun;
}

static void describe(const struct fs_wait *wait, char *text, size_t capacity)
{
    snprintf(text, capacity,
             "every rank to make the call, with no word yet from rank %d of the job",
             wait->awaited);
}

static farside_status_t await_inflow(const struct fs_inflow *inflow, size_t bytes)
{
    const struct fs_roster *roster = inflow->team->roster;
    struct inflow_wait wait = {{fs_home(), has_landed, describe, .roster = heeded(inflow->team),
                                .awaited = roster->ranks[inflow->from]},
                               inflow,
                               bytes};
    const farside_status_t status = fs_wait(&wait.wait);
    if (status == FARSIDE_OK && inflow->overrun)
        return FS_FAIL(FARSIDE_ERR_MISMATCH, "%s: rank %d of the team is in another collective",
                       fs_call, inflow->from);
    return status;
}

static farside_status_t receive_short(struct farside_team *team, int from, enum tag tag, void *data,
                                      size_t capacity)
{
    struct fs_inflow inflow = {.team = team, from, tag, data, 0, capacity, .is_short = true};
    fs_list_init(&inflow.node);
    fs_lock(&fs_home()->lock);
    farside_status_t status = open_inflow(&inflow);
    if (status == FARSIDE_OK)
        status = await_inflow(&inflow, 1);
    fs_list_remove(&inflow.node);
    fs_unlock(&fs_home()->lock);
    return team->broken = status;
}

farside_status_t fs_pipe_receive_short(struct farside_team *team, int from, void *data,
                                       size_t capacity)
{
    return receive_short(team, from, TAG_EAGER, data, capacity);
}

/* ---- Sending -------------------------------------------------------------------------------- */

struct outflow {
    struct fs_task task;
    struct fs_record head;
    struct fs_stream stream;
};

static bool emit(struct fs_task *task, struct fs_link *link)
{
    struct outflow *outflow = (struct outflow *)task;
    return fs_stream_send_rest(&outflow->stream, link, &outflow->head);
}

static farside_status_t send_tagged(struct farside_team *team, int to, enum tag tag,
                                    const char *data, size_t bytes)
{
    struct outflow outflow = {{.emit = emit},
                              {FS_KIND_TEAM, tag, sizeof team->id, (char *)&team->id},
                              fs_stream_of(data, fs_layout_of_bytes(bytes))};
    struct fs_link *link;

    fs_lock(&fs_home()->lock);
    farside_status_t status = fs_link_to_waiter(fs_home(), team->roster->ranks[to], &link);
    if (status == FARSIDE_OK)
        status = fs_wait_for_task(link, FS_CHANNEL_CONTROL, &outflow.task, heeded(team));
    if (status == FARSIDE_OK)
        status = fs_wait_until_sent(link, heeded(team));
    fs_unlock(&fs_home()->lock);
    return team->broken = status;
}

void fs_pipe_post_byte(const struct farside_team *team, struct fs_link *link)
{
    char *body = fs_link_post(link, FS_KIND_TEAM, TAG_EAGER, sizeof team->id + 1);
    memcpy(body, &team->id, sizeof team->id);
    body[sizeof team->id] = 0;
}

farside_status_t fs_pipe_send_part(struct farside_team *team, int to, const void *message,
                                   size_t start, size_t end)
{
    const char *data = message;
    if (start < fs_min(end, FS_PIPE_EAGER)) {
        const size_t bytes = fs_min(end, FS_PIPE_EAGER) - start;
        const farside_status_t status = send_tagged(team, to, TAG_EAGER, data + start, bytes);
        if (status != FARSIDE_OK)
            return status;
        start += bytes;
    }
    if (start == end)
        return FARSIDE_OK;

    if (start == FS_PIPE_EAGER) {
        const farside_status_t status = receive_short(team, to, TAG_INVITATION, &(char){0}, 1);
        if (status != FARSIDE_OK)
            return status;
    }
    return send_tagged(team, to, TAG_INVITED, data + start, end - start);
}

/* ---- Messages of any length ----------------------------------------------------------------- */

farside_status_t fs_pipe_expect(struct fs_inflow *inflow, struct farside_team *team, int from,
                                void *data, size_t bytes)
{
    *inflow = (struct fs_inflow){.team = team, from, TAG_EAGER, data, 0, bytes};
    fs_list_init(&inflow->node);
    if (bytes == 0)
        return FARSIDE_OK;

    fs_lock(&fs_home()->lock);
    const farside_status_t status = open_inflow(inflow);
    fs_unlock(&fs_home()->lock);
    if (status == FARSIDE_OK && bytes > FS_PIPE_EAGER)
        return send_tagged(team, from, TAG_INVITATION, "", 1);
    return team->broken = status;
}

farside_status_t fs_pipe_await(struct fs_inflow *inflow, size_t bytes)
{
    fs_lock(&fs_home()->lock);
    const farside_status_t status = await_inflow(inflow, bytes);
    fs_unlock(&fs_home()->lock);
    return inflow->team->broken = status;
}

void fs_pipe_close(struct fs_inflow *inflow)
{
    fs_lock(&fs_home()->lock);
    fs_list_remove(&inflow->node);
    fs_unlock(&fs_home()->lock);
}

farside_status_t fs_pipe_receive(struct farside_team *team, int from, void *data, size_t bytes)
{
    struct fs_inflow inflow;
    farside_status_t status = fs_pipe_expect(&inflow, team, from, data, bytes);
    if (status == FARSIDE_OK)
        status = fs_pipe_await(&inflow, bytes);
    fs_pipe_close(&inflow);
    return status;
}

farside_status_t fs_pipe_trade(struct farside_team *team, int to, const void *message, size_t bytes,
                               int from, void *data, size_t expected_bytes)
{
    struct fs_inflow inflow;
    farside_status_t status = fs_pipe_expect(&inflow, team, from, data, expected_bytes);
    if (status == FARSIDE_OK)
        status = fs_pipe_send(team, to, message, bytes);
    if (status == FARSIDE_OK)
        status = fs_pipe_await(&inflow, expected_bytes);
    fs_pipe_close(&inflow);
    return status;
}
