#include "link/request.h"

#include <stdio.h>

#include "boot/boot.h"
#include "link/failure.h"

void fs_request_fail(struct farside_request *request, farside_status_t status, const char *text)
{
    if (request != NULL && request->status == FARSIDE_OK) {
        request->status = status;
        request->text = strdup(text);
    }
}

/* Lets go of the request, and of its context, which the caller holds. */
static void give_up(struct farside_request *request, enum fs_ending ending)
{
    struct fs_context *context = request->context;
    struct fs_check_token *token = request->token;
    request->given_up = true;
    fs_request_release(fs_request_hold(request));
    fs_unlock(&context->lock);
    if (FS_UNLIKELY(token != NULL))
        fs_checker->request_ended(token, ending);
}

static farside_status_t conclude(farside_request_t **handle, farside_status_t status)
{
    struct farside_request *request = *handle;
    if (status == FARSIDE_OK && request->status != FARSIDE_OK)
        status =
            FS_FAIL(request->status, "%s: %s", fs_call,
                    request->text != NULL ? request->text : farside_status_name(request->status));
    give_up(request, fs_ending_of(status));
    *handle = NULL;
    return status;
}

static farside_status_t attend(struct farside_request *request, bool block)
{
    return request->holds != 0 ? request->attend(request, block) : FARSIDE_OK;
}

farside_status_t fs_request_wait(farside_request_t **request)
{
    struct fs_context *context = (*request)->context;
    fs_lock(&context->lock);
    if ((*request)->needs_handlers && (*request)->holds != 0 && fs_check_unheld() != FARSIDE_OK) {
        fs_unlock(&context->lock);
        return FARSIDE_ERR_STATE;
    }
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
        give_up(request, FS_LEFT_TO_RUN);
    }
    return status;
}

/* ---- Several requests ----------------------------------------------------------------------- */

static farside_status_t enter_list(const char *call, size_t count, farside_request_t **requests)
{
    if (requests == NULL && count > 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the list is null, with a count of %zu", call, count);
    return fs_enter(call);
}

farside_status_t farside_request_wait_all(size_t count, farside_request_t **requests)
{
    farside_status_t status = enter_list(__func__, count, requests);
    if (status != FARSIDE_OK)
        return status;
    for (size_t i = 0; i < count; i++) {
        const farside_status_t own =
            requests[i] != NULL ? fs_request_wait(&requests[i]) : FARSIDE_OK;
        status = own != FARSIDE_OK ? own : status;
    }
    return status;
}

struct any_wait {
    struct fs_wait wait;
    farside_request_t *const *requests;
    size_t count;
    unsigned failures; /* As many ranks were lost when the requests were last attended to. */
};

/* A context that another thread has just now is looked at the next time. */
static bool is_any_over(struct fs_wait *base)
{
    const struct any_wait *wait = (struct any_wait *)base;
    bool is_over = atomic_load_explicit(&fs_failures, memory_order_relaxed) != wait->failures;
    for (size_t i = 0; i < wait->count && !is_over; i++) {
        struct fs_context *context = wait->requests[i]->context;
        if (context == base->context) {
            is_over = wait->requests[i]->holds == 0;
        } else if (fs_try_lock(&context->lock)) {
            is_over = wait->requests[i]->holds == 0;
            fs_unlock(&context->lock);
        }
    }
    return is_over;
}

static void describe_any(const struct fs_wait *base, char *text, size_t capacity)
{
    snprintf(text, capacity, "any of %zu requests", ((const struct any_wait *)base)->count);
}

/* Returns whether a request is complete or has failed, and if so concludes it. */
static bool try_to_conclude(farside_request_t **request, farside_status_t *status)
{
    *status = FARSIDE_OK;
    if (*request == NULL)
        return true;
    struct fs_context *context = (*request)->context;
    fs_lock(&context->lock);
    *status = attend(*request, false);
    if ((*request)->holds != 0 && *status == FARSIDE_OK) {
        fs_unlock(&context->lock);
        return false;
    }
    *status = conclude(request, *status);
    return true;
}

farside_status_t farside_request_wait_any(size_t count, farside_request_t **requests, size_t *index)
{
    farside_status_t status = enter_list(__func__, count, requests);
    if (status == FARSIDE_OK && (count == 0 || index == NULL))
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %s", __func__,
                       count == 0 ? "list is empty" : "output is null");
    while (status == FARSIDE_OK) {
        const unsigned failures = atomic_load_explicit(&fs_failures, memory_order_relaxed);
        bool needs_handlers = true;
        for (*index = 0; *index < count; ++*index) {
            if (try_to_conclude(&requests[*index], &status))
                return status;
            needs_handlers &= requests[*index]->needs_handlers;
        }
        if (needs_handlers && fs_check_unheld() != FARSIDE_OK)
            return FARSIDE_ERR_STATE;

        struct fs_context *context = requests[0]->context;
        struct any_wait wait = {
            {context, is_any_over, describe_any, .awaited = fs_job.rank, .unannounced = true},
            requests,
            count,
            failures};
        fs_lock(&context->lock);
        status = fs_wait(&wait.wait);
        fs_unlock(&context->lock);
    }
    return status;
}
