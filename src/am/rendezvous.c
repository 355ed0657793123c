#include "am/rendezvous.h"

#include "am/hold.h"
#include <stdio.h>

#include "link/failure.h"

/* How long a driver or a target gets to learn by itself of a loss that this rank knows of. */
#define GRACE_NS 1000000000

static bool emit_payload(struct fs_task *task, struct fs_link *link)
{
    struct fs_rendezvous *rendezvous = (struct fs_rendezvous *)task;
    if (link->failed)
        return true;
    if (rendezvous->recalled)
        return fs_link_take(link, FS_KIND_PAYLOAD, 0, 0) != NULL;
    return fs_stream_send_rest(&rendezvous->payload, link,
                               &(struct fs_record){.kind = FS_KIND_PAYLOAD});
}

static void on_loan_ended(struct fs_loan *loan)
{
    struct fs_rendezvous *rendezvous = FS_CONTAINER_OF(loan, struct fs_rendezvous, loan);
    fs_type_release(rendezvous->payload.layout.type);
    fs_request_release(rendezvous->request);
    free(rendezvous->copy);
    free(rendezvous);
}

void fs_rendezvous_close(struct fs_rendezvous *rendezvous)
{
    if (rendezvous->copy != NULL && rendezvous->share.target == NULL)
        rendezvous->exchange->copies--;
    fs_pile_remove(&rendezvous->share);
    fs_queue_give(rendezvous->queued);
    fs_list_remove(&rendezvous->task.node);
    fs_list_remove(&rendezvous->node);
    fs_offer_withdraw(&rendezvous->offer);
    fs_loan_close(&rendezvous->loan);
}

/* ---- Taking the buffer back ----------------------------------------------------------------- */

/* The request's owner is the rendezvous, which lasts for as long as it has its hold. */
struct request_wait {
    struct fs_wait wait;
    const struct farside_request *request;
    size_t own_holds; /* Those of the waiter. */
    uint64_t lost_at_ns;
};

static bool has_ended(struct fs_wait *base)
{
    const struct request_wait *wait = (struct request_wait *)base;
    return wait->request->holds == wait->own_holds;
}

/* A target that knows that it or this rank is lost takes no offer: see receive.c. */
static bool is_let_go(struct fs_wait *base)
{
    struct request_wait *wait = (struct request_wait *)base;
    if (has_ended(base))
        return true;

    const struct fs_rendezvous *rendezvous = wait->request->owner;
    const farside_status_t fate = fs_rank_fate(base->awaited);
    if (wait->lost_at_ns == 0 && (fate != FARSIDE_OK || rendezvous->exchange->link->failed))
        wait->lost_at_ns = fs_now_ns();
    const bool overdue = wait->lost_at_ns != 0 && fs_now_ns() - wait->lost_at_ns > GRACE_NS;
    const bool dead = fate == FARSIDE_ERR_PEER_FAILED;
    const bool by_driver = rendezvous->loan.calls == 0 || (dead && overdue);
    /* A library that emulates RMA may still be answering a get that the dead rank has left. */
    const bool by_target = rendezvous->offer.registration == NULL || overdue ||
                           (dead && fs_link_has_run_dry(rendezvous->exchange->link));
    base->unannounced = dead;
    return by_driver && by_target;
}

static void describe_letting_go(const struct fs_wait *wait, char *text, size_t capacity)
{
    snprintf(text, capacity, "rank %d to let go of the payload of a message that has failed",
             wait->awaited);
}

/*
 * Stops sending from the application's buffer, and waits until nothing reads it. The target then
 * has either all of the payload as it was, or a cancellation. It keeps this thread's last error.
 */
static FS_COLD void recall(const struct farside_request *request, size_t own_holds)
{
    char error[FS_ERROR_LENGTH];
    snprintf(error, sizeof error, "%s", farside_last_error());
    struct fs_rendezvous *rendezvous = request->owner;
    struct request_wait wait = {{request->context, is_let_go, describe_letting_go,
                                 .awaited = rendezvous->exchange->link->rank, .endless = true},
                                request,
                                .own_holds = own_holds};
    rendezvous->recalled = true;
    fs_wait(&wait.wait);
    if (!has_ended(&wait.wait))
        fs_offer_withdraw(&rendezvous->offer);

    const bool muted = fs_error_mute(true);
    fs_error_record("%s", error);
    fs_error_mute(muted);
}

void fs_rendezvous_recall_freed(struct fs_exchange *exchange)
{
    FS_ASSERT_HELD(&exchange->link->context->lock);
    struct fs_list *list = &fs_flow_of(exchange, FS_CHANNEL_USER)->rendezvous;
    for (struct fs_list *node = list->next; node != list; node = node->next) {
        const struct fs_rendezvous *rendezvous = FS_CONTAINER_OF(node, struct fs_rendezvous, node);
        struct farside_request *request = rendezvous->request;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a listed rendezvous holds its request. */
        if (request == NULL || !request->given_up || rendezvous->recalled)
            continue;
        recall(fs_request_hold(request), 1);
        /* The target answers in order, so if this one has left the list, so have all before it. */
        if (request->holds == 1 || fs_list_empty(node))
            node = list;
        fs_request_release(request);
    }
}

static void describe_taking(const struct fs_wait *wait, char *text, size_t capacity)
{
    snprintf(text, capacity, "rank %d to take a long message, for which it needs the handler",
             wait->awaited);
}

static farside_status_t attend(struct farside_request *request, bool block)
{
    const int rank = ((struct fs_rendezvous *)request->owner)->exchange->link->rank;
    struct request_wait wait = {{request->context, has_ended, describe_taking, .awaited = rank},
                                .request = request};
    farside_status_t status = fs_link_check(rank);
    if (status == FARSIDE_OK && block)
        status = fs_wait(&wait.wait);
    if (status != FARSIDE_OK && request->holds != 0) {
        request->status = status;
        recall(request, 0);
    }
    return status;
}

/* ---- Making one ----------------------------------------------------------------------------- */

static bool copy_payload(struct fs_rendezvous *rendezvous, enum fs_channel channel)
{
    const struct fs_stream *given = &rendezvous->payload;
    const size_t bytes = given->layout.bytes;
    rendezvous->copy = malloc(bytes);
    if (rendezvous->copy == NULL)
        return false;

    fs_layout_pack(&given->layout, 0, bytes, given->buffer, rendezvous->copy);
    rendezvous->payload = fs_stream_of(rendezvous->copy, fs_layout_of_bytes(bytes));
    if (channel == FS_CHANNEL_HANDLER)
        rendezvous->share = fs_pile_add(rendezvous->exchange, bytes);
    else
        rendezvous->exchange->copies++;
    return true;
}

farside_status_t fs_rendezvous_create(struct fs_exchange *exchange, enum fs_channel channel,
                                      const struct fs_stream *payload,
                                      struct farside_request **request,
                                      struct fs_rendezvous **created)
{
    struct fs_link *link = exchange->link;
    struct fs_rendezvous *rendezvous = malloc(sizeof *rendezvous);
    if (rendezvous == NULL)
        return FS_FAIL_MEMORY("a message");

    *rendezvous = (struct fs_rendezvous){.task.emit = emit_payload,
                                         .exchange = exchange,
                                         .id = exchange->rendezvous_made++,
                                         .payload = *payload};
    if (request != NULL)
        rendezvous->request = *request =
            fs_request_hold(fs_request_new(link->context, attend, rendezvous));
    if (request != NULL ? *request == NULL : !copy_payload(rendezvous, channel)) {
        free(rendezvous);
        return FS_FAIL_MEMORY("a message");
    }

    struct fs_stream *stream = &rendezvous->payload;
    fs_type_retain(stream->layout.type);
    fs_loan_open(&rendezvous->loan, link, on_loan_ended);
    if (fs_stream_should_lend(stream, link))
        stream->loan = &rendezvous->loan;
    if (stream->layout.dense)
        rendezvous->offer = fs_offer_make(link, fs_address(stream->buffer, stream->layout.low),
                                          stream->layout.bytes);
    fs_list_init(&rendezvous->task.node);
    fs_list_append(&fs_flow_of(exchange, channel)->rendezvous, &rendezvous->node);
    *created = rendezvous;
    return FARSIDE_OK;
}

/* ---- The target's answers ------------------------------------------------------------------- */

/* The target takes each flow's payloads in order, so it can only mean the first of one. */
static struct fs_rendezvous *find(const struct fs_link *link, uint32_t id)
{
    const struct fs_exchange *exchange = fs_exchange_find(link);
    for (size_t i = 0; exchange != NULL && i < FS_COUNT_OF(exchange->flows); i++) {
        const struct fs_list *list = &exchange->flows[i].rendezvous;
        if (fs_list_empty(list))
            continue;
        struct fs_rendezvous *first = FS_CONTAINER_OF(list->next, struct fs_rendezvous, node);
        if (first->id == id && first->announced)
            return first;
    }
    return NULL;
}

static bool on_send_payload(struct fs_link *link, const struct fs_record *record)
{
    struct fs_rendezvous *rendezvous = find(link, record->id);
    if (rendezvous == NULL || !fs_list_empty(&rendezvous->task.node))
        return false;
    fs_offer_withdraw(&rendezvous->offer);
    fs_link_submit(link, FS_CHANNEL_CONTROL, &rendezvous->task);
    return true;
}

static bool on_received(struct fs_link *link, const struct fs_record *record)
{
    struct fs_rendezvous *rendezvous = find(link, record->id);
    uint32_t status;
    if (rendezvous == NULL || !fs_record_read(record, &status, sizeof status))
        return false;

    struct farside_request *request = rendezvous->request;
    if (status != FARSIDE_OK && (request == NULL || request->status == FARSIDE_OK)) {
        if (request == NULL || request->given_up)
            rendezvous->exchange->lost = (farside_status_t)status;
        else
            fs_request_fail(request, (farside_status_t)status,
                            "the target has no memory for the payload");
    }
    fs_rendezvous_close(rendezvous);
    return true;
}

void fs_rendezvous_setup(void)
{
    fs_handle(FS_KIND_SEND_PAYLOAD, on_send_payload);
    fs_handle(FS_KIND_RECEIVED, on_received);
}
