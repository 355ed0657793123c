#include "window/inbox.h"

#include "window/lane.h"

/* Threads of one origin may each pass the limit at the same moment, but not by this much. */
#define MOST_PARKED (256 * FS_PARKING_LIMIT)

struct parked {
    struct fs_list node;
    fs_server *server;
    const struct farside_type *type; /* Retained. */
    enum fs_kind kind;
    size_t bytes;
    char body[];
};

static void destroy_inboxes(struct fs_attachment *attachment)
{
    free(((struct fs_inboxes *)attachment)->at);
    free(attachment);
}

/* Where an id goes. An origin uses its indices in order. Null fails the link. */
static struct fs_inbox **make_place(struct fs_link *link, uint32_t index)
{
    struct fs_inboxes *inboxes = (struct fs_inboxes *)link->attachments[FS_ATTACH_INBOXES];
    if (inboxes == NULL)
        inboxes = fs_link_attach(link, FS_ATTACH_INBOXES, sizeof *inboxes, destroy_inboxes);
    if (inboxes == NULL)
        return NULL;

    if (index >= inboxes->count) {
        uint32_t count = (uint32_t)1 << fs_log2_ceil(index + UINT64_C(1));
        struct fs_inbox **at = realloc(inboxes->at, count * sizeof *at);
        if (at == NULL) {
            fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for the state of an origin");
            return NULL;
        }
        memset(at + inboxes->count, 0, (count - inboxes->count) * sizeof *at);
        inboxes->at = at;
        inboxes->count = count;
    }
    return &inboxes->at[index];
}

static bool on_open(struct fs_link *link, const struct fs_record *record)
{
    struct fs_open_body body;
    if (!fs_record_read(record, &body, sizeof body))
        return false;

    /* A lane that only made direct copies can be opened after the window has gone. */
    struct fs_window *window = fs_window_find(body.window);
    if (window == NULL)
        return true;
    if (body.origin >= (uint32_t)window->team.ranks ||
        fs_window_job_rank(window, (int)body.origin) != link->rank)
        return false;

    struct fs_inbox **place = make_place(link, record->id & (FS_TABLE_LIMIT - 1));
    struct fs_inbox *inbox = place != NULL ? calloc(1, sizeof *inbox) : NULL;
    if (inbox == NULL) {
        fs_link_fail(link, FARSIDE_ERR_NO_MEMORY, "out of memory for the state of an origin");
        return true;
    }
    inbox->id = record->id;
    inbox->window = window;
    inbox->self = fs_window_self(window);
    inbox->link = link;
    inbox->claim.rank = (int)body.origin;
    fs_list_init(&inbox->parked);
    fs_list_init(&inbox->in_claimants);
    fs_list_append(&window->inboxes, &inbox->in_window);

    /* Any inbox that was here is of a window that the origin has freed, and goes with it. */
    *place = inbox;
    return true;
}

static void free_parked(struct parked *parked)
{
    if (parked->type != NULL)
        fs_type_release(parked->type);
    free(parked);
}

void fs_inboxes_destroy(struct fs_window *window)
{
    FS_LIST_EACH (node, &window->inboxes) {
        struct fs_inbox *inbox = FS_CONTAINER_OF(node, struct fs_inbox, in_window);
        struct fs_inboxes *inboxes =
            (struct fs_inboxes *)inbox->link->attachments[FS_ATTACH_INBOXES];
        struct fs_inbox **place = &inboxes->at[inbox->id & (FS_TABLE_LIMIT - 1)];
        if (*place == inbox)
            *place = NULL;
        FS_LIST_EACH (record, &inbox->parked)
            free_parked(FS_CONTAINER_OF(record, struct parked, node));
        free(inbox->error);
        free(inbox);
    }
}

bool fs_inbox_park(struct fs_inbox *inbox, fs_server *server, const struct fs_record *record,
                   const struct farside_type *type)
{
    if (inbox->abandoned)
        return true;

    size_t bytes = sizeof(struct parked) + record->bytes;
    struct parked *parked = inbox->parked_bytes + bytes <= MOST_PARKED ? malloc(bytes) : NULL;
    if (parked == NULL) {
        fs_link_fail(inbox->link, FARSIDE_ERR_NO_MEMORY, "no room for what waits behind its lock");
        return true;
    }

    *parked = (struct parked){
        .server = server, .type = type, .kind = record->kind, .bytes = record->bytes};
    memcpy(parked->body, record->body, record->bytes);
    if (type != NULL)
        fs_type_retain(type);
    fs_list_append(&inbox->parked, &parked->node);
    inbox->parked_bytes += bytes;
    return true;
}

void fs_inbox_unblock(struct fs_inbox *inbox)
{
    inbox->blocked = false;
    for (struct fs_list *node; !inbox->blocked && (node = fs_list_pop(&inbox->parked)) != NULL;) {
        struct parked *parked = FS_CONTAINER_OF(node, struct parked, node);
        struct fs_record record = {parked->kind, inbox->id, parked->bytes, parked->body};
        inbox->parked_bytes -= sizeof *parked + parked->bytes;
        if (!parked->server(inbox, &record, parked->type))
            inbox->link->context->dropped++;
        free_parked(parked);
    }
}

size_t fs_refusal_write(const struct fs_error *error, char *body)
{
    uint32_t status = error->status;
    size_t length = strlen(error->text);
    if (body != NULL) {
        memcpy(body, &status, sizeof status);
        memcpy(body + sizeof status, error->text, length);
    }
    return sizeof status + length;
}

void fs_inbox_refuse(struct fs_inbox *inbox, const struct fs_error *error)
{
    size_t bytes = fs_refusal_write(error, NULL);
    fs_refusal_write(error, fs_link_post(inbox->link, FS_KIND_DONE, inbox->id, bytes));
}

void fs_inbox_keep(struct fs_inbox *inbox, const struct fs_error *error)
{
    if (inbox->error != NULL)
        return;
    inbox->error = malloc(sizeof *inbox->error);
    if (inbox->error != NULL)
        *inbox->error = *error;
    else
        fs_link_fail(inbox->link, error->status, error->text);
}

/* Anything more that the origin got would pass for success. The death reaches it instead. */
void fs_inbox_give_up(struct fs_inbox *inbox, farside_status_t status)
{
    fs_window_break(inbox->window, status);
    inbox->abandoned = true;
    inbox->blocked = true;
}

static bool serve_flush(struct fs_inbox *inbox, const struct fs_record *record,
                        const struct farside_type *type)
{
    (void)record, (void)type;
    if (FS_LIKELY(inbox->error == NULL)) {
        fs_link_post(inbox->link, FS_KIND_DONE, inbox->id, 0);
    } else {
        fs_inbox_refuse(inbox, inbox->error);
        free(inbox->error);
        inbox->error = NULL;
    }
    return true;
}

static bool on_flush(struct fs_link *link, const struct fs_record *record)
{
    return fs_inbox_serve(link, serve_flush, record, NULL);
}

void fs_inboxes_setup(void)
{
    fs_handle(FS_KIND_OPEN, on_open);
    fs_handle(FS_KIND_FLUSH, on_flush);
}
