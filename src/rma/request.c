/* Waiting for, testing and freeing requests. */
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
static struct fs_window *window_of(const struct farside_request *request)
{
    return request->lane->view->window;
}

static farside_status_t await(const struct farside_request *request)
{
    struct fs_lane *lane = request->lane;
    struct request_wait wait = {
        fs_window_wait_for(lane->view, lane->rank, "an operation to complete at", is_complete),
        request};
    farside_status_t status = fs_window_health(window_of(request));
    if (status == FARSIDE_OK)
        status = fs_wait(&wait.wait.wait);
    return request->pending != 0 ? fs_window_break(window_of(request), status) : status;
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
    if (status == FARSIDE_OK && request->status != FARSIDE_OK)
        status =
            FS_FAIL(request->status, "%s: %s", fs_call,
                    request->text != NULL ? request->text : farside_status_name(request->status));
    release(request);
    *handle = NULL;
    return status;
}

farside_status_t farside_request_wait(farside_request_t **request)
{
    if (request == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the pointer to the request is null", __func__);
    farside_status_t status = fs_enter(__func__);
    if (status != FARSIDE_OK || *request == NULL)
        return status;

    fs_lock(&(*request)->context->lock);
    return conclude(request, (*request)->pending != 0 ? await(*request) : FARSIDE_OK);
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
        status = fs_window_health(window_of(*request));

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
