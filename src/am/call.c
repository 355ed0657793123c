/* Remote calls: making them, running their functions, and taking their answers. */
#include <stdio.h>

#include "am/send.h"
#include "am/service.h"
#include "am/turn.h"
#include "device/kinds.h"
#include "link/request.h"

#define ANSWER FARSIDE_FUNCTIONS
#define MOST_RESULT_BYTES (1024 * FS_MIB)
#define STACK_RESULT_BYTES 256
#define MOST_SPARES 65536

_Static_assert(ANSWER < FS_PAGE_HANDLERS, "a page has a number for answers");

struct call_head {
    uint32_t id, result_bytes;
};

struct answer_head {
    uint32_t id, status;
};

/* One that is cancelled leaves the list but keeps its id, which its late answer may still bring. */
struct open_call {
    struct fs_list node;
    struct farside_service *service;
    struct farside_service *sponsor;
    struct farside_request *request;
    void *result;
    uint64_t number;
    struct call_head head;
    int rank;
    unsigned function;
};

/* A call whose function is running. */
struct running {
    farside_call_t call;
    const farside_message_t *message;
    farside_ticket_t ticket;
    bool is_answered; /* Or its ticket has been given out. */
    bool has_returned;
    void *heap;
};

static struct running *current; /* It belongs to the thread that runs the handlers. */

static enum fs_channel own_channel(void)
{
    return fs_in_handler ? FS_CHANNEL_HANDLER : FS_CHANNEL_USER;
}

static FS_NOINLINE farside_status_t send_slowly(int job_rank, unsigned handler, const void *header,
                                                size_t header_bytes, const void *payload,
                                                size_t payload_bytes)
{
    const struct fs_sending sending = {fs_call,
                                       fs_home(),
                                       job_rank,
                                       handler,
                                       header,
                                       header_bytes,
                                       payload,
                                       farside_layout(payload_bytes, FARSIDE_BYTE),
                                       .is_for_service = true};
    struct fs_layout layout;
    const farside_status_t status = fs_send_check(&sending, &layout);
    return status == FARSIDE_OK ? fs_send_checked(&sending, &layout) : status;
}

/* It lets go of the home context, which the caller has locked. */
static inline FS_ALWAYS_INLINE farside_status_t send_and_unlock(
    const struct farside_service *service, enum fs_channel channel, int rank, unsigned function,
    const void *header, size_t header_bytes, const void *payload, size_t payload_bytes)
{
    const int job_rank = service->team.roster->ranks[rank];
    const unsigned handler = service->page * FS_PAGE_HANDLERS + function;
    const bool sent = fs_send_into_batch(fs_home(), channel, job_rank, handler, header,
                                         header_bytes, payload, payload_bytes);
    fs_unlock(&fs_home()->lock);
    return FS_LIKELY(sent)
               ? FARSIDE_OK
               : send_slowly(job_rank, handler, header, header_bytes, payload, payload_bytes);
}

/* ---- Open calls ----------------------------------------------------------------------------- */

static inline void complete(struct open_call *call)
{
    fs_list_remove(&call->node);
    fs_request_release(call->request);
    if (call->sponsor != NULL)
        call->sponsor->sponsored--;
}

static void fail(struct open_call *call, farside_status_t status, const char *text)
{
    if (call->request != NULL && !call->request->given_up)
        fs_request_fail(call->request, status, text);
    else
        fs_error_keep(&call->service->error, status, "%s", text);
    complete(call);
}

static inline void forget(struct farside_service *service, struct open_call *call)
{
    fs_table_remove(&service->calls, call->head.id);
    if (service->spare_count == MOST_SPARES) {
        free(call);
        return;
    }
    fs_list_append(&service->spares, &call->node);
    service->spare_count++;
}

void fs_calls_cancel(struct farside_service *service, farside_status_t status, const char *text)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    FS_LIST_EACH (node, &service->open)
        fail(FS_CONTAINER_OF(node, struct open_call, node), status, text);
}

void fs_calls_clear(struct farside_service *service, const char *text)
{
    fs_calls_cancel(service, FARSIDE_ERR_STATE, text);
    for (uint32_t i = 0; i < service->calls.used; i++)
        free(service->calls.slots[i].object);
    fs_table_clear(&service->calls);
    FS_LIST_EACH (node, &service->spares)
        free(FS_CONTAINER_OF(node, struct open_call, node));
}

struct answer_wait {
    struct fs_wait wait;
    struct farside_service *service;
    const struct farside_request *request; /* Null for a flush, which waits for all calls up to */
    uint64_t number;                       /* this one. */
};

static const struct open_call *oldest_of(const struct farside_service *service)
{
    return FS_CONTAINER_OF(service->open.next, struct open_call, node);
}

static bool is_answered(struct fs_wait *base)
{
    const struct answer_wait *wait = (struct answer_wait *)base;
    if (wait->request != NULL)
        return wait->request->holds == 0;
    return fs_list_empty(&wait->service->open) || oldest_of(wait->service)->number > wait->number;
}

static void describe(const struct fs_wait *base, char *text, size_t capacity)
{
    const struct answer_wait *wait = (const struct answer_wait *)base;
    const struct open_call *call =
        wait->request != NULL ? wait->request->owner : oldest_of(wait->service);
    snprintf(text, capacity, "rank %d of service \"%s\" to answer a call of function %u",
             call->rank, wait->service->name, call->function);
}

/* Any rank may have been given a call's ticket, so the death of any ends the wait. */
static farside_status_t await(struct farside_service *service, const struct open_call *call,
                              const struct farside_request *request)
{
    const struct fs_roster *roster = service->team.roster;
    struct answer_wait wait = {
        {fs_home(), is_answered, describe, .roster = roster, .awaited = roster->ranks[call->rank]},
        service,
        request,
        service->calls_made};
    return fs_wait(&wait.wait);
}

static farside_status_t attend(struct farside_request *request, bool block)
{
    struct open_call *call = request->owner;
    const farside_status_t status =
        block ? await(call->service, call, request) : fs_roster_check(call->service->team.roster);
    if (status != FARSIDE_OK && request->holds != 0)
        complete(call);
    return status;
}

farside_status_t fs_service_flush(struct farside_service *service, bool *gave_up)
{
    farside_status_t status = FARSIDE_OK;
    fs_lock(&fs_home()->lock);
    if (!fs_list_empty(&service->open) && (status = fs_check_unheld()) == FARSIDE_OK) {
        status = await(service, oldest_of(service), NULL);
        if (status != FARSIDE_OK) {
            fs_calls_cancel(service, status, farside_last_error());
            service->error.status = FARSIDE_OK;
            *gave_up = true;
        }
    }
    if (status == FARSIDE_OK && service->error.status != FARSIDE_OK) {
        status = FS_FAIL(service->error.status, "%s: %s", fs_call, service->error.text);
        service->error.status = FARSIDE_OK;
    }
    fs_unlock(&fs_home()->lock);
    return status;
}

farside_status_t farside_service_flush(farside_service_t *service)
{
    const farside_status_t status = fs_service_enter_to_wait(__func__, service);
    return status == FARSIDE_OK ? fs_service_flush(service, &(bool){false}) : status;
}

/* ---- Calling -------------------------------------------------------------------------------- */

static inline FS_ALWAYS_INLINE farside_status_t open_call(struct farside_service *service,
                                                          const struct fs_calling *calling,
                                                          struct open_call **opened)
{
    struct open_call *call;
    if (FS_LIKELY(service->spare_count > 0)) {
        call = FS_CONTAINER_OF(fs_list_pop(&service->spares), struct open_call, node);
        service->spare_count--;
    } else if ((call = malloc(sizeof *call)) == NULL) {
        return FS_FAIL_MEMORY("a call");
    }

    const bool is_sponsored = calling->preface != NULL && fs_in_handler && current != NULL;
    *call = (struct open_call){.service = service,
                               .sponsor = is_sponsored ? current->call.service : NULL,
                               .result = calling->result,
                               .number = ++service->calls_made,
                               .head.result_bytes = (uint32_t)calling->result_bytes,
                               .rank = calling->rank,
                               .function = calling->function};
    farside_status_t status = FARSIDE_OK;
    if (calling->request != NULL &&
        (call->request = fs_request_new(fs_home(), attend, call)) == NULL)
        status = FS_FAIL_MEMORY("a request");
    if (status == FARSIDE_OK)
        status = fs_table_add(&service->calls, "calls without an answer", call, &call->head.id);
    if (status != FARSIDE_OK) {
        free(call->request);
        free(call);
        return status;
    }

    fs_list_append(&service->open, &call->node);
    if (call->request != NULL)
        call->request->needs_handlers = true;
    if (call->sponsor != NULL)
        call->sponsor->sponsored++;
    *opened = call;
    return FARSIDE_OK;
}

/*
 * A send that has timed out may have gone all the same, so its call keeps its id. Others may have
 * run meanwhile, which is why this looks the call up again.
 */
static FS_COLD void take_back(struct farside_service *service, uint32_t id, uint64_t number,
                              struct farside_request *request, farside_status_t status)
{
    fs_lock(&fs_home()->lock);
    struct open_call *call = fs_table_find(&service->calls, id);
    if (call != NULL && call->number == number) {
        if (!fs_list_empty(&call->node))
            complete(call);
        if (status != FARSIDE_ERR_TIMEOUT)
            forget(service, call);
    }
    if (request != NULL) {
        request->given_up = true;
        fs_request_release(fs_request_hold(request));
    }
    fs_unlock(&fs_home()->lock);
}

static inline FS_ALWAYS_INLINE farside_status_t call_for_answer(struct farside_service *service,
                                                                enum fs_channel channel,
                                                                const struct fs_calling *calling)
{
    if (FS_UNLIKELY(calling->result_bytes > MOST_RESULT_BYTES))
        return FS_FAIL(FARSIDE_ERR_LIMIT, "%s: the result has %zu bytes, and the limit is 1 GiB",
                       fs_call, calling->result_bytes);

    struct open_call *call = NULL;
    fs_lock(&fs_home()->lock);
    farside_status_t status = open_call(service, calling, &call);
    if (FS_UNLIKELY(status != FARSIDE_OK)) {
        fs_unlock(&fs_home()->lock);
        return status;
    }

    struct {
        struct call_head head;
        char preface[FS_MOST_PREFACE_BYTES];
    } header;
    header.head = call->head;
    if (calling->preface != NULL)
        memcpy(header.preface, calling->preface, calling->preface_bytes);
    struct farside_request *request = call->request;
    const uint64_t number = call->number;
    status = send_and_unlock(service, channel, calling->rank, calling->function, &header,
                             sizeof header.head + calling->preface_bytes, calling->arguments,
                             calling->argument_bytes);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        take_back(service, header.head.id, number, request, status);
    else if (calling->request != NULL)
        *calling->request = request;
    return status;
}

farside_status_t fs_service_call(struct farside_service *service, const struct fs_calling *calling)
{
    FS_ASSERT(calling->preface_bytes <= FS_MOST_PREFACE_BYTES);
    return call_for_answer(service, own_channel(), calling);
}

static inline farside_status_t check_target(const struct farside_service *service, int rank)
{
    if (FS_UNLIKELY(fs_service_phase(service) != FS_SERVICE_OPEN) &&
        !(fs_in_handler && current != NULL && current->call.service == service))
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: this rank has begun to close service \"%s\"",
                       fs_call, service->name);
    if (FS_UNLIKELY((unsigned)rank >= (unsigned)service->team.ranks))
        return FS_FAIL(FARSIDE_ERR_RANK, "%s: there is no rank %d among the %d of service \"%s\"",
                       fs_call, rank, service->team.ranks, service->name);
    return FARSIDE_OK;
}

static inline farside_status_t check_buffer(const char *role, const void *buffer, size_t bytes)
{
    if (FS_UNLIKELY(buffer == NULL && bytes > 0))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the pointer to the %s is null, for %zu bytes", fs_call,
                       role, bytes);
    return FARSIDE_OK;
}

farside_status_t farside_service_call(farside_service_t *service, int rank, unsigned function,
                                      const void *arguments, size_t argument_bytes, void *result,
                                      size_t result_bytes, farside_request_t **request)
{
    farside_status_t status = fs_service_enter(__func__, service);
    if (status == FARSIDE_OK && rank == FARSIDE_NO_RANK && request != NULL)
        *request = NULL;
    if (status != FARSIDE_OK || rank == FARSIDE_NO_RANK)
        return status;
    if (FS_UNLIKELY(function >= service->count))
        return FS_FAIL(FARSIDE_ERR_ARG,
                       "%s: there is no function %u among the %u of service \"%s\"", __func__,
                       function, service->count, service->name);
    if ((status = check_target(service, rank)) != FARSIDE_OK ||
        (status = check_buffer("arguments", arguments, argument_bytes)) != FARSIDE_OK ||
        (status = check_buffer("result", result, result_bytes)) != FARSIDE_OK ||
        (status = fs_check_on_host("result", result, result_bytes)) != FARSIDE_OK)
        return status;

    if (result_bytes == 0 && request == NULL) {
        fs_lock(&fs_home()->lock);
        return send_and_unlock(service, own_channel(), rank, function, NULL, 0, arguments,
                               argument_bytes);
    }
    if (FS_UNLIKELY(fs_in_handler))
        return fs_service_call(service,
                               &(struct fs_calling){rank, function, arguments, argument_bytes,
                                                    result, result_bytes, .request = request});
    return call_for_answer(service, FS_CHANNEL_USER,
                           &(struct fs_calling){rank, function, arguments, argument_bytes, result,
                                                result_bytes, .request = request});
}

/* ---- Answering ------------------------------------------------------------------------------ */

static inline FS_ALWAYS_INLINE farside_status_t answer(const struct farside_service *service,
                                                       enum fs_channel channel,
                                                       farside_ticket_t ticket,
                                                       farside_status_t status, const void *data,
                                                       size_t bytes)
{
    if (ticket.id == 0)
        return FARSIDE_OK;
    const struct answer_head head = {ticket.id, status};
    fs_lock(&fs_home()->lock);
    return send_and_unlock(service, channel, ticket.rank, ANSWER, &head, sizeof head, data, bytes);
}

/* A caller must not wait for an answer that could not be sent, so that costs this rank its place.
 */
static FS_COLD void refuse(struct running *running, farside_status_t status, const char *why)
{
    char text[FS_ERROR_LENGTH];
    snprintf(text, sizeof text, "%s", why);
    running->is_answered = true;
    if (answer(running->call.service, FS_CHANNEL_HANDLER, running->ticket, status, text,
               strlen(text)) == FARSIDE_ERR_NO_MEMORY)
        fs_failure_report(running->message->source, FARSIDE_ERR_NO_MEMORY,
                          "out of memory for an answer");
}

void fs_call_refuse(const farside_call_t *call, farside_status_t status)
{
    refuse((struct running *)call, status, farside_last_error());
}

bool fs_call_read_preface(const farside_call_t *call, void *preface, size_t bytes)
{
    const farside_message_t *message = ((const struct running *)call)->message;
    if (message->header_bytes != sizeof(struct call_head) + bytes)
        return false;
    memcpy(preface, (const char *)message->header + sizeof(struct call_head), bytes);
    return true;
}

farside_status_t farside_call_defer(const farside_call_t *call, farside_ticket_t *ticket)
{
    if (!fs_in_handler || fs_in_condition || current == NULL || call != &current->call)
        return FS_FAIL(FARSIDE_ERR_STATE, "%s can be called only by the call's own function",
                       __func__);
    if (ticket == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the output is null", __func__);
    current->is_answered = true;
    *ticket = current->ticket;
    return FARSIDE_OK;
}

farside_status_t farside_service_answer(farside_service_t *service, farside_ticket_t ticket,
                                        const void *result)
{
    farside_status_t status = fs_service_enter(__func__, service);
    if (status != FARSIDE_OK || (status = check_target(service, ticket.rank)) != FARSIDE_OK ||
        (status = check_buffer("result", result, ticket.result_bytes)) != FARSIDE_OK)
        return status;
    return answer(service, own_channel(), ticket, FARSIDE_OK, result, ticket.result_bytes);
}

static FS_COLD void take_refusal(struct open_call *call, farside_status_t status,
                                 const farside_message_t *message)
{
    char text[FS_ERROR_LENGTH];
    const int written = snprintf(
        text, sizeof text, "function %u of service \"%s\" failed on rank %d: ", call->function,
        call->service->name, call->rank);
    const size_t room = sizeof text - (size_t)written;
    if (status == FARSIDE_OK)
        snprintf(text + written, room, "the answer has %zu bytes, and the call expects %u",
                 message->payload_bytes, call->head.result_bytes);
    else
        snprintf(text + written, room, "%.*s", (int)fs_min(message->payload_bytes, room),
                 (const char *)message->payload);
    fail(call, status != FARSIDE_OK ? status : FARSIDE_ERR_MISMATCH, text);
}

/* Returns false if the call has had an answer already. */
static inline bool take_answer(struct farside_service *service, const farside_message_t *message)
{
    struct answer_head head = {0};
    if (message->header_bytes == sizeof head)
        memcpy(&head, message->header, sizeof head);

    struct open_call *call = fs_table_find(&service->calls, head.id);
    if (FS_UNLIKELY(call == NULL))
        return false;
    if (FS_LIKELY(!fs_list_empty(&call->node))) {
        const farside_status_t fault =
            service->fault != NULL
                ? (farside_status_t)atomic_load_explicit(service->fault, memory_order_seq_cst)
                : FARSIDE_OK;
        if (FS_UNLIKELY(fault != FARSIDE_OK)) {
            fail(call, fault, "an earlier call on the global heap has failed");
        } else if (FS_UNLIKELY(head.status != FARSIDE_OK ||
                               message->payload_bytes != call->head.result_bytes)) {
            take_refusal(call, (farside_status_t)head.status, message);
        } else {
            if (message->payload_bytes > 0)
                fs_copy(call->result, message->payload, message->payload_bytes);
            complete(call);
        }
    }
    forget(service, call);
    return true;
}

static FS_NOINLINE void take_answers(struct farside_service *service,
                                     const farside_message_t *message)
{
    bool was_awaited;
    fs_lock(&fs_home()->lock);
    do
        was_awaited = take_answer(service, message);
    while (FS_LIKELY(was_awaited) && fs_turn_take_twin(message));
    fs_unlock(&fs_home()->lock);
    if (FS_UNLIKELY(!was_awaited))
        fs_log(FS_LOG_WARN,
               "dropped an answer of service \"%s\" from rank %d of the job, since its call has "
               "had one",
               service->name, message->source);
}

/* ---- Running -------------------------------------------------------------------------------- */

/* This also runs while an exception passes, on its way to the dispatcher. */
static inline void finish(struct running *running)
{
    if (FS_UNLIKELY(!running->has_returned)) {
        if (running->ticket.id == 0 || running->is_answered)
            running->call.service->thrown++;
        else
            refuse(running, FARSIDE_ERR_STATE, "it threw an exception");
        current = NULL;
        fs_dispatcher.thrown--; /* The service reports it, and not farside_am_quiesce(). */
    }
    if (FS_UNLIKELY(running->heap != NULL))
        free(running->heap);
}

static inline FS_ALWAYS_INLINE void run_function(struct farside_service *service, unsigned function,
                                                 const farside_message_t *message, int source)
{
    struct call_head head = {0};
    if (message->header_bytes >= sizeof head)
        memcpy(&head, message->header, sizeof head);

    _Alignas(max_align_t) char stack[STACK_RESULT_BYTES];
    __attribute__((cleanup(finish))) struct running running = {
        {sizeof running.call, service, source, message->payload, message->payload_bytes, stack,
         head.result_bytes},
        message,
        .ticket = {head.result_bytes, source, head.id}};
    current = &running;
    if (FS_UNLIKELY(head.result_bytes > sizeof stack))
        running.call.result = running.heap = calloc(head.result_bytes, 1);
    else if (head.result_bytes > 2 * sizeof(uint64_t))
        memset(stack, 0, head.result_bytes);
    else
        memset(stack, 0, 2 * sizeof(uint64_t));

    if (FS_LIKELY(running.call.result != NULL))
        service->functions[function](service->arg, &running.call);
    else
        refuse(&running, FARSIDE_ERR_NO_MEMORY, "it has no memory for the result");
    running.has_returned = true;
    if (!running.is_answered &&
        answer(service, FS_CHANNEL_HANDLER, running.ticket, FARSIDE_OK, running.call.result,
               head.result_bytes) == FARSIDE_ERR_NO_MEMORY)
        refuse(&running, FARSIDE_ERR_NO_MEMORY, "it has no memory to send the result");
    current = NULL;
}

static FS_NOINLINE void run_calls(struct farside_service *service, unsigned function,
                                  const farside_message_t *message, int source)
{
    do
        run_function(service, function, message, source);
    while (fs_service_phase(service) != FS_SERVICE_RETIRED && fs_turn_take_twin(message));
}

void fs_service_handle(void *arg, const farside_message_t *message)
{
    struct farside_service *service = arg;
    const unsigned function = message->handler % FS_PAGE_HANDLERS;
    const int source =
        service->rank_of != NULL ? service->rank_of[message->source] : message->source;
    if (FS_UNLIKELY(fs_service_phase(service) == FS_SERVICE_RETIRED))
        return;
    if (function == ANSWER)
        take_answers(service, message);
    else if (FS_LIKELY(function < service->count && source < service->team.ranks &&
                       service->team.roster->ranks[source] == message->source))
        run_calls(service, function, message, source);
    else
        fs_log(FS_LOG_WARN, "dropped a malformed call of service \"%s\" from rank %d of the job",
               service->name, message->source);
}
