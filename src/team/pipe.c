#include "team/pipe.h"

#include <stdio.h>

#include "base/error.h"
#include "link/stream.h"
#include "link/wait.h"

/* The body of FS_KIND_TEAM is the team's id and a piece of a message. */
struct letter {
    struct fs_list node;
    uint64_t team;
    size_t bytes;
    char data[];
};

struct mailbox {
    struct fs_attachment attachment;
    struct fs_list letters;
};

static void destroy_mailbox(struct fs_attachment *attachment)
{
    struct mailbox *mailbox = (struct mailbox *)attachment;
    FS_LIST_EACH (node, &mailbox->letters)
        free(FS_CONTAINER_OF(node, struct letter, node));
    free(mailbox);
}

static bool on_letter(struct fs_link *link, const struct fs_record *record)
{
    uint64_t team;
    if (!fs_record_read(record, &team, sizeof team) || record->bytes == sizeof team)
        return false;

    struct mailbox *mailbox = (struct mailbox *)link->attachments[FS_ATTACH_PIPE];
    if (mailbox == NULL) {
        mailbox = fs_link_attach(link, FS_ATTACH_PIPE, sizeof *mailbox, destroy_mailbox);
        if (mailbox == NULL)
            return true;
        fs_list_init(&mailbox->letters);
    }

    size_t bytes = record->bytes - sizeof team;
    struct letter *letter = malloc(sizeof *letter + bytes);
    if (letter == NULL) {
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for a message");
        return true;
    }
    letter->team = team;
    letter->bytes = bytes;
    memcpy(letter->data, record->body + sizeof team, bytes);
    fs_list_append(&mailbox->letters, &letter->node);
    return true;
}

void fs_pipe_setup(void)
{
    fs_handle(FS_KIND_TEAM, on_letter);
}

struct sending {
    struct fs_task task;
    uint64_t team;
    struct fs_stream stream;
};

static bool emit(struct fs_task *task, struct fs_link *link)
{
    struct sending *sending = (struct sending *)task;
    const struct fs_record head = {FS_KIND_TEAM, 0, sizeof sending->team, (char *)&sending->team};
    return fs_stream_send_rest(&sending->stream, link, &head);
}

farside_status_t fs_pipe_send(struct farside_team *team, int to, const void *data, size_t bytes)
{
    struct sending sending = {
        {.emit = emit}, team->id, fs_stream_of(data, fs_layout_of_bytes(bytes))};
    struct fs_link *link;

    fs_lock(&fs_home()->lock);
    farside_status_t status = fs_link_to_waiter(fs_home(), team->roster->ranks[to], &link);
    if (status == FARSIDE_OK)
        status = fs_wait_for_task(link, FS_CHANNEL_CONTROL, &sending.task, team->roster);
    if (status == FARSIDE_OK)
        status = fs_wait_until_sent(link, team->roster);
    fs_unlock(&fs_home()->lock);
    return team->broken = status;
}

struct receiving {
    struct fs_wait wait;
    uint64_t team;
    struct letter *letter;
};

static bool has_letter(struct fs_wait *wait)
{
    struct receiving *receiving = (struct receiving *)wait;
    const struct fs_link *link = wait->context->links[wait->awaited];
    if (link == NULL || link->attachments[FS_ATTACH_PIPE] == NULL)
        return false;

    FS_LIST_EACH (node, &((struct mailbox *)link->attachments[FS_ATTACH_PIPE])->letters) {
        receiving->letter = FS_CONTAINER_OF(node, struct letter, node);
        if (receiving->letter->team == receiving->team)
            return true;
    }
    return false;
}

static void describe(const struct fs_wait *wait, char *text, size_t capacity)
{
    snprintf(text, capacity,
             "every rank to make the call, with no word yet from rank %d of the job",
             wait->awaited);
}

/* Copies the next letter to `data`, and adds its length to `*received`. */
static farside_status_t take_letter(struct farside_team *team, int from, char *data,
                                    size_t capacity, size_t *received)
{
    struct receiving receiving = {{fs_home(), has_letter, describe, .roster = team->roster,
                                   .awaited = team->roster->ranks[from]},
                                  team->id,
                                  NULL};
    fs_lock(&fs_home()->lock);
    farside_status_t status = fs_wait(&receiving.wait);
    struct letter *letter = status == FARSIDE_OK ? receiving.letter : NULL;
    if (letter != NULL)
        fs_list_remove(&letter->node);
    fs_unlock(&fs_home()->lock);

    if (letter != NULL && letter->bytes <= capacity) {
        memcpy(data, letter->data, letter->bytes);
        *received += letter->bytes;
    } else if (letter != NULL) {
        status = FS_FAIL(FARSIDE_ERR_MISMATCH, "%s: rank %d of the team is in another collective",
                         fs_call, from);
    }
    free(letter);
    return team->broken = status;
}

farside_status_t fs_pipe_receive(struct farside_team *team, int from, void *data, size_t bytes)
{
    farside_status_t status = FARSIDE_OK;
    for (size_t received = 0; received < bytes && status == FARSIDE_OK;)
        status = take_letter(team, from, (char *)data + received, bytes - received, &received);
    return status;
}

farside_status_t fs_pipe_receive_piece(struct farside_team *team, int from, void *data,
                                       size_t capacity)
{
    return take_letter(team, from, data, capacity, &(size_t){0});
}
