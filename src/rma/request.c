#include "rma/request.h"

#include <stdio.h>

#include "window/lane.h"

struct request_wait {
    struct fs_window_wait wait;
    const struct farside_request *request;
};

static bool is_complete(struct fs_wait *wait)
{
    return ((struct request_wait *)wait)->request->pending == 0;
}

/* The window of a request that is pending still exists. The caller holds the context. */
static farside_status_t health_of(const struct farside_request *request)
{
    return request->lane != NULL ? fs_window_health(request->lane->view->window)
                                 : fs_link_check(request->rank);
}

static void describe_message(const struct fs_wait *wait, char *text, size_t capacity)
{
    snprintf(text, capacity, "rank %d to take a long message, for which it needs the handler",
             wait->awaited);
}

static farside_status_t await(const struct farside_request *request)
{
    const struct fs_lane *lane = request->lane;
    struct request_wait wait = {
        .wait.wait = {request->context, is_complete, describe_message, .awaited = request->rank},
        .request = request};
    if (lane != NULL)
        wait.wait =
            fs_window_wait_for(lane->view, lane->rank, "an operation to complete at", is_complete);
    farside_status_t status = health_of(request);
    return status == FARSIDE_OK ? fs_wait(&wait.wait.wait) : status;
}

/* Lets go of the request, and of the context, which the caller holds. */
static void release(struct farside_request *request)
{
    struct fs_context *context = request->context;
    request->abandoned = true;
    fs_request_drop(fs_request_hold(request));
    fs_unlock(&context->lock);
}

static farside_status_t conclude(farside_request_t **handle, farside_status_t status)
{
    struct farside_request *request = *handle;
    if (status != FARSIDE_OK && request->pending != 0) {
        /* Nothing may touch the caller's buffer from now on. */
        request->status = status;
        if (request->lane != NULL)
            fs_window_break(request->lane->view->window, status);
    }
    if (status == FARSIDE_OK && request->status != FARSIDE_OK)
        status =
            FS_FAIL(request->status, "%s: %s", fs_call,
                    request->text != NULL ? request->text : farside_status_name(request->status));
    release(request);
    *handle = NULL;
    return status;
}

farside_status_t fs_request_wait(farside_request_t **request)
{
    fs_lock(&(*request)->context->lock);
    return conclude(request, (*request)->pending != 0 ? await(*request) : FARSIDE_OK);
}

farside_status_t farside_request_wait(farside_request_t **request)
{
    if (request == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the pointer to the request is null", __func__);
    farside_status_t status = fs_enter(__func__);
    return status == FARSIDE_OK && *request != NULL ? fs_request_wait(request) : status;
}

farside_status_t farside_request_test(farside_request_t **request, bool *done)
{
    if (request == NULL || done == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %s is null", __func__,
                       request == NULL ? "pointer to the request" : "output");
    farside_status_t status = fs_enter(__func__);
    if (status != FARSIDE_OK)
        return status;
    if (*request == NULL) {
        *done = true;
        return FARSIDE_OK;
    }

    struct fs_context *context = (*request)->context;
    fs_lock(&context->lock);
    if ((*request)->pending != 0)
        fs_context_poll(context);
    if ((*request)->pending != 0)
        status = health_of(*request);

    *done = (*request)->pending == 0 || status != FARSIDE_OK;
    if (*done)
        return conclude(request, status);
    fs_unlock(&context->lock);
    fs_pause(context);
    return FARSIDE_OK;
}

farside_status_t farside_request_free(farside_request_t *request)
{
    farside_status_t status = fs_enter(__func__);
    if (status == FARSIDE_OK && request != NULL) {
        fs_lock(&request->context->lock);
        release(request);
    }
    return status;
}
