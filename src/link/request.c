#include "link/request.h"

void fs_request_fail(struct farside_request *request, farside_status_t status, const char *text)
{
    if (request != NULL && request->status == FARSIDE_OK) {
        request->status = status;
        request->text = strdup(text);
    }
}

/* Lets go of the request, and of its context, which the caller holds. */
static void give_up(struct farside_request *request)
{
    struct fs_context *context = request->context;
    request->given_up = true;
    fs_request_release(fs_request_hold(request));
    fs_unlock(&context->lock);
}

static farside_status_t conclude(farside_request_t **handle, farside_status_t status)
{
    struct farside_request *request = *handle;
    if (status == FARSIDE_OK && request->status != FARSIDE_OK)
        status =
            FS_FAIL(request->status, "%s: %s", fs_call,
                    request->text != NULL ? request->text : farside_status_name(request->status));
    give_up(request);
    *handle = NULL;
    return status;
}

static farside_status_t attend(struct farside_request *request, bool block)
{
    return request->holds != 0 ? request->attend(request, block) : FARSIDE_OK;
}

farside_status_t fs_request_wait(farside_request_t **request)
{
    fs_lock(&(*request)->context->lock);
    return conclude(request, attend(*request, true));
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
    if ((*request)->holds != 0)
        fs_context_poll(context);
    status = attend(*request, false);

    *done = (*request)->holds == 0 || status != FARSIDE_OK;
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
        give_up(request);
    }
    return status;
}
