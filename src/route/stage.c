/*
 * Staging: an operation whose buffers are on a device goes as parts, whose buffers are packed
 * copies on the host. Two parts are under way at a time, so the device works on one while the route
 * carries the other.
 */
#include "route/device.h"
#include "route/routes.h"

#define PART_BYTES (512 * FS_KIB)
#define DEPTH 2

struct part {
    struct fs_range range; /* In the packed form. It is empty while the part is not in use. */
    char *source, *result;
    struct farside_request *request;
};

struct staging {
    struct farside_win *view;
    struct fs_operation *whole;
    const struct fs_whereabouts *where;
    struct fs_layout layouts[FS_ROLES]; /* The target's, and two that are packed. */
    bool has_begun;
};

/* Only a block can be cut into operations of their own, and only if none of them can be refused. */
static farside_status_t issue_part(struct staging *staging, struct part *part)
{
    const struct fs_segment *segment = fs_view_segment(staging->view, staging->whole->rank);
    struct fs_part_of issued = {*staging->whole, part->range};
    struct fs_operation *operation = &issued.whole;
    const bool stands_alone = part->range.bytes == operation->bytes ||
                              (operation->layouts == NULL && !segment->has_regions);
    const int64_t shift = stands_alone ? 0 : -(int64_t)part->range.start;
    operation->source = fs_address(part->source, shift);
    if (fs_action_fetches(operation->action))
        operation->result = fs_address(part->result, shift);
    operation->wants_request = true;
    if (operation->layouts != NULL || !stands_alone)
        operation->layouts = staging->layouts;

    farside_status_t status;
    if (stands_alone) {
        operation->offset += part->range.start;
        operation->bytes = part->range.bytes;
        status = fs_route_issue(staging->view, operation);
    } else if (segment->route == FS_ROUTE_MAPPED) {
        status = fs_mapped_issue_part(staging->view, &issued);
    } else {
        status = fs_message_issue_part(staging->view, &issued);
    }
    part->request = operation->request;
    staging->whole->counted_as = operation->counted_as;
    staging->has_begun |= status == FARSIDE_OK;
    return status;
}

static farside_status_t begin_part(struct staging *staging, struct part *part,
                                   struct fs_range range)
{
    const struct fs_operation *whole = staging->whole;
    farside_status_t status = FARSIDE_OK;
    if (fs_action_has_source(whole->action, whole->op)) {
        const struct fs_layout layout = fs_operation_layout(whole, FS_SOURCE);
        status = fs_device_pack(staging->where->source, &layout, range.start, range.bytes,
                                whole->source, part->source);
    }
    part->range = range;
    return status == FARSIDE_OK ? issue_part(staging, part) : status;
}

/* It takes the status so far, and delivers no result after a failure. */
static farside_status_t end_part(const struct staging *staging, struct part *part,
                                 farside_status_t status)
{
    const struct fs_operation *whole = staging->whole;
    const struct fs_range range = part->range;
    part->range.bytes = 0;
    if (part->request != NULL) {
        const bool muted = fs_error_mute(true);
        status = fs_latest(status, fs_request_wait(&part->request));
        fs_error_mute(muted);
    }
    if (status != FARSIDE_OK || range.bytes == 0 || !fs_action_fetches(whole->action))
        return status;
    const struct fs_layout layout = fs_operation_layout(whole, FS_RESULT);
    return fs_device_unpack(staging->where->result, &layout, range.start, range.bytes, part->result,
                            whole->result);
}

static farside_status_t carry_parts(struct staging *staging, struct part *parts, size_t most)
{
    const size_t bytes = staging->whole->bytes;
    farside_status_t status = FARSIDE_OK;
    size_t turn = 0;
    for (size_t done = 0; done < bytes && status == FARSIDE_OK; done += most) {
        struct part *part = &parts[turn++ % DEPTH];
        status = end_part(staging, part, status);
        if (status == FARSIDE_OK)
            status = begin_part(staging, part, (struct fs_range){done, fs_min(bytes - done, most)});
    }
    for (size_t i = 0; i < DEPTH; i++)
        status = end_part(staging, &parts[turn++ % DEPTH], status);
    return status;
}

farside_status_t fs_stage_issue(struct farside_win *view, struct fs_operation *operation,
                                const struct fs_whereabouts *where)
{
    const size_t unit = fs_predefined_types[operation->element].bytes;
    const size_t most = fs_min(operation->bytes, PART_BYTES / unit * unit);
    const size_t room = fs_align_up(most, FS_CACHE_LINE);
    const size_t count = most < operation->bytes ? DEPTH : 1;
    char *buffers = malloc(count * 2 * room);
    if (buffers == NULL)
        return FS_FAIL_MEMORY("a copy of a buffer that is on a device");

    const struct fs_layout packed = fs_layout_of_bytes(operation->bytes);
    struct staging staging = {
        view, operation, where, {fs_operation_layout(operation, FS_TARGET), packed, packed}, false};
    struct part parts[DEPTH] = {0};
    for (size_t i = 0; i < count; i++)
        parts[i] =
            (struct part){.source = buffers + 2 * i * room, .result = buffers + (2 * i + 1) * room};
    farside_status_t status = carry_parts(&staging, parts, most);

    /* The lane has kept a refusal for the next flush, which is where one without a request belongs.
     */
    if (status == FARSIDE_ERR_RANGE && !operation->wants_request)
        status = FARSIDE_OK;
    else if (status != FARSIDE_ERR_RANGE && staging.has_begun)
        fs_window_break(view->window, status);
    if (status != FARSIDE_OK)
        fs_routes_abandon(view->window);
    free(buffers);
    return status;
}
