#include "am/hold.h"

#include "am/am.h"
#include "am/dispatch.h"
#include "window/window.h"

#define MOST_QUEUED_BYTES (1024 * FS_MIB)
#define ROW_BYTES (16 * FS_KIB)

/* ---- The queue ------------------------------------------------------------------------------ */

static atomic_size_t queued_bytes; /* It publishes nothing, so it is relaxed. */

farside_status_t fs_queue_take(size_t bytes)
{
    if (bytes == 0)
        return FARSIDE_OK;
    const size_t before = atomic_fetch_add_explicit(&queued_bytes, bytes, memory_order_relaxed);
    if (before + bytes <= MOST_QUEUED_BYTES)
        return FARSIDE_OK;
    fs_queue_give(bytes);
    return FS_FAIL(FARSIDE_ERR_LIMIT,
                   "%s: a rank that holds its handlers can queue 1 GiB, and %zu bytes more than "
                   "%zu would pass that; call farside_am_release first",
                   fs_call, bytes, before);
}

void fs_queue_give(size_t bytes)
{
    if (bytes != 0)
        atomic_fetch_sub_explicit(&queued_bytes, bytes, memory_order_relaxed);
}

struct row {
    struct fs_task task;
    size_t taken, used;
    _Alignas(8) char data[ROW_BYTES];
};

static bool emit_row(struct fs_task *task, struct fs_link *link)
{
    struct row *row = (struct row *)task;
    while (row->taken < row->used) {
        struct fs_record_header header;
        memcpy(&header, row->data + row->taken, sizeof header);
        const size_t bytes = header.kind_and_bytes >> 8;
        void *body = fs_link_take(link, FS_KIND_MESSAGE, header.id, bytes);
        if (body == NULL)
            return false;
        fs_copy(body, row->data + row->taken + sizeof header, bytes);
        row->taken += fs_record_room(bytes);
    }
    return true;
}

static void release_row(struct fs_task *task)
{
    fs_queue_give(sizeof(struct row));
    free(task);
}

static struct row *last_row_with(const struct fs_link *link, size_t room)
{
    const struct fs_list *queue = &link->queues[FS_CHANNEL_USER];
    if (fs_list_empty(queue))
        return NULL;
    struct fs_task *last = FS_CONTAINER_OF(queue->prev, struct fs_task, node);
    struct row *row = (struct row *)last;
    return last->emit == emit_row && room <= ROW_BYTES - row->used ? row : NULL;
}

static farside_status_t start_row(struct fs_link *link, struct row **started)
{
    /* This takes in the credits that have come back, so the queue grows only while it has to. */
    fs_context_poll(link->context);
    if (fs_queue_take(sizeof **started) != FARSIDE_OK)
        return FARSIDE_ERR_LIMIT;
    struct row *row = malloc(sizeof *row);
    if (row == NULL) {
        fs_queue_give(sizeof *row);
        return FS_FAIL_MEMORY("a message");
    }
    row->task = (struct fs_task){.emit = emit_row, .release = release_row};
    row->taken = row->used = 0;
    fs_link_enqueue(link, FS_CHANNEL_USER, &row->task);
    *started = row;
    return FARSIDE_OK;
}

farside_status_t fs_queue_record(struct fs_link *link, uint32_t id, size_t bytes, char **body)
{
    struct row *row = last_row_with(link, fs_record_room(bytes));
    const farside_status_t status = row != NULL ? FARSIDE_OK : start_row(link, &row);
    if (status != FARSIDE_OK)
        return status;

    const struct fs_record_header header = {(uint32_t)bytes << 8 | FS_KIND_MESSAGE, id};
    memcpy(row->data + row->used, &header, sizeof header);
    *body = row->data + row->used + sizeof header;
    row->used += fs_record_room(bytes);
    return FARSIDE_OK;
}

/* ---- Holding and releasing ------------------------------------------------------------------ */

static unsigned count_holds(void)
{
    return atomic_load_explicit(&fs_contexts.holds, memory_order_relaxed);
}

static void set_holds(unsigned holds)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    atomic_store_explicit(&fs_contexts.holds, holds, memory_order_relaxed);
    atomic_store_explicit(&fs_contexts.hold_is_final, holds > 0 && !fs_threads_multiple,
                          memory_order_relaxed);
    if (holds == 0)
        fs_dispatch_rouse();
}

farside_status_t farside_am_hold(void)
{
    farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK)
        return status;

    fs_lock(&fs_home()->lock);
    set_holds(count_holds() + 1);
    status = fs_dispatch_await_idle();
    if (status != FARSIDE_OK && count_holds() > 0)
        set_holds(count_holds() - 1);
    fs_unlock(&fs_home()->lock);
    return status;
}

farside_status_t farside_am_release(void)
{
    const farside_status_t status = fs_message_enter(__func__);
    if (status != FARSIDE_OK)
        return status;

    fs_lock(&fs_home()->lock);
    const unsigned holds = count_holds();
    if (holds > 0)
        set_holds(holds - 1);
    fs_unlock(&fs_home()->lock);
    return holds > 0 ? FARSIDE_OK
                     : FS_FAIL(FARSIDE_ERR_STATE, "%s: the handlers are not held", __func__);
}

void fs_messages_drop_holds(void)
{
    fs_lock(&fs_home()->lock);
    set_holds(0);
    fs_unlock(&fs_home()->lock);
}
