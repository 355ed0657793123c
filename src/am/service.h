/*
 * A service has one page of the handlers' numbers, on which its ranks agree when they open it. A
 * call is a message to the number of its function, and an answer one to the page's last number.
 *
 * A call that wants an answer has a header, whose id names its entry among the caller's open calls.
 * The answer's header repeats the id, with a status. Its payload is the result, or why there is
 * none.
 */
#ifndef FS_AM_SERVICE_H
#define FS_AM_SERVICE_H

#include "am/dispatch.h"
#include "base/table.h"
#include "team/team.h"

#define FS_SERVICE_NAME_BYTES 64

enum fs_service_phase {
    FS_SERVICE_OPEN,
    FS_SERVICE_CLOSING, /* Only its own functions may send, since its last wave stops only those. */
    FS_SERVICE_RETIRED  /* Its closing has failed, and it drops what other ranks still send. */
};

struct farside_service {
    /* Its own, so that it has its own sequence of collectives. */
    struct farside_team team;
    int *rank_of; /* By the job's rank. It is null if the team's ranks are the job's. */
    unsigned page;
    unsigned count;
    void *arg;
    char name[FS_SERVICE_NAME_BYTES];
    atomic_uint
        phase; /* An fs_service_phase. It is relaxed, since the home context passes it on. */
    /* Unless this is null, a status other than 0 there has given the results' buffers back. */
    const atomic_int *fault;

    /* The home context guards these. */
    struct fs_table calls; /* Those that have not been answered, by id. */
    struct fs_list open,
        spares; /* Those that are still wanted, oldest first; and unused entries. */
    size_t spare_count;
    uint64_t calls_made;
    struct fs_error error; /* Of a call that had no request. */
    uint64_t sponsored;    /* Its functions' calls on global pointers that are still open. */

    uint64_t thrown;   /* Exceptions that no caller hears of. The handlers' thread counts them. */
    uint64_t reported; /* Their sum over all ranks at the last quiescence. */
    farside_function_t *functions[];
};

/* Starts a public call on a service. Handlers may make it. */
static inline farside_status_t fs_service_enter(const char *call, const farside_service_t *service)
{
    if (FS_UNLIKELY(fs_home() == NULL))
        return FS_FAIL(FARSIDE_ERR_STATE, "%s: Farside is not running", call);
    if (FS_UNLIKELY(service == NULL))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the service is null", call);
    if (FS_UNLIKELY(fs_in_condition))
        return FS_FAIL(FARSIDE_ERR_STATE, "%s cannot be called inside a condition", call);
    fs_call = call;
    return FARSIDE_OK;
}

/* The same for a call that waits, which handlers may not make. */
static inline farside_status_t fs_service_enter_to_wait(const char *call,
                                                        const farside_service_t *service)
{
    const farside_status_t status = fs_service_enter(call, service);
    return status == FARSIDE_OK ? fs_enter(call) : status;
}

static inline enum fs_service_phase fs_service_phase(const struct farside_service *service)
{
    return (enum fs_service_phase)atomic_load_explicit(&service->phase, memory_order_relaxed);
}

/* The handler of every service's page. */
farside_handler_t fs_service_handle;

/* Fails the calls that are open, so that nothing writes their results. It needs the home context.
 */
void fs_calls_cancel(struct farside_service *service, farside_status_t status, const char *text);

/* Does that, and frees all entries. */
void fs_calls_clear(struct farside_service *service, const char *text);

/* farside_service_flush(), inside another call. It sets `*gave_up` if calls may yet run. */
farside_status_t fs_service_flush(struct farside_service *service, bool *gave_up);

/* ---- For Farside's own services ------------------------------------------------------------- */

#define FS_MOST_PREFACE_BYTES 64

/* A call whose arguments have been checked. */
struct fs_calling {
    int rank;
    unsigned function;
    const void *arguments;
    size_t argument_bytes;
    void *result;
    size_t result_bytes;
    farside_request_t **request;
    /*
     * More arguments, from a buffer of their own. Such a call is always answered. If a service's
     * function makes it, that service is not quiet until then.
     */
    const void *preface;
    size_t preface_bytes;
};

farside_status_t fs_service_call(struct farside_service *service, const struct fs_calling *calling);

/* Copies a running call's preface, and returns false if it does not have that length. */
bool fs_call_read_preface(const farside_call_t *call, void *preface, size_t bytes);

/* Answers a running call with an error, whose message is the thread's last. */
void fs_call_refuse(const farside_call_t *call, farside_status_t status);

/* Frees a service locally, which no rank has called or will. */
void fs_service_dispose(struct farside_service *service);

#endif
