/* The full check of an operation, which names the cause of each refusal. */
#include <inttypes.h>

#include "epoch/epoch.h"
#include "rma/operation.h"

static const char *const roles[FS_ROLES] = {"target", "source", "result"};

static farside_status_t check_op(const struct fs_window *window, const struct fs_arguments *given)
{
    if (fs_action_is_atomic(given->action) && (unsigned)given->op - 1 >= FARSIDE_OP_NO_OP)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_OP, "%d is not an op", (int)given->op);
    if (given->action == FS_ACTION_ACCUMULATE && given->op == FARSIDE_OP_NO_OP)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_OP, "FARSIDE_OP_NO_OP is for calls that fetch");
    return FARSIDE_OK;
}

static inline farside_status_t check_buffer(const struct fs_window *window, enum fs_role role,
                                            const void *buffer, farside_layout_t given,
                                            struct fs_layout *layouts)
{
    const farside_status_t status = fs_layout_check(roles[role], given, &layouts[role]);
    if (status == FARSIDE_OK && buffer == NULL && layouts[role].bytes > 0 &&
        layouts[role].low < FS_FIRST_ADDRESS)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "the %s is null, for %zu bytes", roles[role],
                              layouts[role].bytes);
    return status;
}

static inline farside_status_t check_room(const struct fs_window *window,
                                          const struct fs_layout *layouts, enum fs_role from,
                                          enum fs_role to)
{
    if (FS_UNLIKELY(layouts[from].bytes > layouts[to].bytes))
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_TYPE, "the %s has %zu bytes, and the %s only %zu",
                              roles[from], layouts[from].bytes, roles[to], layouts[to].bytes);
    return FARSIDE_OK;
}

/* A role that the action doesn't use gets the target's layout, which passes every later check. */
static farside_status_t check_layouts(const struct fs_window *window,
                                      const struct fs_arguments *given, struct fs_layout *layouts)
{
    farside_status_t status = fs_layout_check(roles[FS_TARGET], given->target, &layouts[FS_TARGET]);
    if (status != FARSIDE_OK)
        return status;

    layouts[FS_SOURCE] = layouts[FS_RESULT] = layouts[FS_TARGET];
    if (fs_action_has_source(given->action, given->op))
        status = check_buffer(window, FS_SOURCE, given->source, given->source_layout, layouts);
    if (status != FARSIDE_OK)
        return status;
    status = check_room(window, layouts, FS_SOURCE, FS_TARGET);
    if (status != FARSIDE_OK || !fs_action_fetches(given->action))
        return status;

    status = check_room(window, layouts, FS_TARGET, FS_SOURCE);
    if (status != FARSIDE_OK)
        return status;
    status = check_buffer(window, FS_RESULT, given->result, given->result_layout, layouts);
    return status == FARSIDE_OK ? check_room(window, layouts, FS_TARGET, FS_RESULT) : status;
}

static farside_status_t check_elements(const struct fs_window *window,
                                       const struct fs_layout *layouts, farside_op_t op)
{
    const enum fs_element element = layouts[FS_TARGET].type->element;
    for (enum fs_role role = FS_TARGET; role < FS_ROLES; role++) {
        const enum fs_element own = layouts[role].type->element;
        if (FS_UNLIKELY(own == FS_ELEMENT_NONE))
            return FS_WINDOW_FAIL(window, FARSIDE_ERR_TYPE, "the %s mixes several predefined types",
                                  roles[role]);
        if (FS_UNLIKELY(own != element))
            return FS_WINDOW_FAIL(window, FARSIDE_ERR_TYPE,
                                  "the %s consists of %s, and the target of %s", roles[role],
                                  fs_element_name(own), fs_element_name(element));
    }
    return fs_op_check(op, element);
}

static farside_status_t check_range(const struct fs_window *window,
                                    const struct fs_arguments *given,
                                    const struct fs_layout *target, uint64_t *offset)
{
    const struct fs_segment *segment = fs_window_segment(window, given->rank);
    if (FS_LIKELY(!__builtin_mul_overflow(given->disp, segment->unit, offset) &&
                  fs_segment_holds_layout(segment, *offset, target)))
        return FARSIDE_OK;

    if (segment->has_regions)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_RANGE,
                              "bytes %" PRId64 " to %" PRId64 " from displacement %" PRIu64
                              " are outside any memory of rank %d",
                              target->low, target->high, given->disp, given->rank);
    return FS_WINDOW_FAIL(
        window, FARSIDE_ERR_RANGE,
        "bytes %" PRId64 " to %" PRId64 " from displacement %" PRIu64
        " are outside rank %d's segment, which has %" PRIu64 " bytes in units of %" PRIu32,
        target->low, target->high, given->disp, given->rank, segment->bytes, segment->unit);
}

farside_status_t fs_check_single_integer(const struct fs_window *window,
                                         const struct fs_operation *operation)
{
    const struct fs_layout target = fs_operation_layout(operation, FS_TARGET);
    if (fs_segment_has_single_integer(fs_window_segment(window, operation->rank),
                                      operation->offset + (uint64_t)target.low, operation->element,
                                      target.bytes))
        return FARSIDE_OK;

    const farside_status_t status = fs_epoch_check_access(window, operation->rank);
    if (status != FARSIDE_OK)
        return status;
    return FS_WINDOW_FAIL(window, FARSIDE_ERR_TYPE,
                          "FARSIDE_HINT_SINGLE_INTEGERS allows one aligned 32- or 64-bit "
                          "integer, not %zu bytes of %s at offset %" PRIu64,
                          target.bytes, fs_element_name(operation->element), operation->offset);
}

static inline farside_status_t check_target(struct fs_window *window, int rank)
{
    farside_status_t status = fs_route_reach(window, rank);
    if (status != FARSIDE_OK)
        return status;
    status = fs_window_health(window);
    if (status != FARSIDE_OK || fs_segment_gate(fs_window_segment(window, rank)) != FS_GATE_CLOSED)
        return status;
    return fs_epoch_check_access(window, rank);
}

/* It sets the operation's range and element. With no bytes, there is nothing more to do. */
static farside_status_t check(struct fs_window *window, const struct fs_arguments *given,
                              struct fs_layout *layouts, struct fs_operation *operation)
{
    farside_status_t status = check_target(window, given->rank);
    if (status != FARSIDE_OK)
        return status;
    status = check_op(window, given);
    if (status != FARSIDE_OK)
        return status;
    status = check_layouts(window, given, layouts);
    if (status != FARSIDE_OK || layouts[FS_SOURCE].bytes == 0)
        return status;

    operation->bytes = layouts[FS_SOURCE].bytes;
    status = check_range(window, given, &layouts[FS_TARGET], &operation->offset);
    if (status != FARSIDE_OK || !fs_action_is_atomic(given->action))
        return status;
    operation->element = layouts[FS_TARGET].type->element;
    return check_elements(window, layouts, given->op);
}

/* Drops the layouts of an operation that is a block after all, and is not only a part of one. */
static void simplify(struct fs_operation *operation)
{
    const struct fs_layout *layouts = operation->layouts;
    if (!layouts[FS_TARGET].dense || !layouts[FS_SOURCE].dense || !layouts[FS_RESULT].dense ||
        !fs_predefined_types[operation->element].dense ||
        (fs_action_is_atomic(operation->action) && layouts[FS_TARGET].bytes != operation->bytes))
        return;

    operation->offset += (uint64_t)layouts[FS_TARGET].low;
    operation->source = fs_address(operation->source, layouts[FS_SOURCE].low);
    if (fs_action_fetches(operation->action))
        operation->result = fs_address(operation->result, layouts[FS_RESULT].low);
    operation->layouts = NULL;
}

farside_status_t fs_check_only(struct farside_win *win, const struct fs_arguments *arguments,
                               struct fs_layout *layouts)
{
    const farside_status_t status = fs_window_enter(arguments->call, win);
    if (status != FARSIDE_OK || arguments->rank == FARSIDE_NO_RANK)
        return status;
    return fs_route_leave(win, check(win->window, arguments, layouts, &(struct fs_operation){0}));
}

farside_status_t fs_check_and_issue(struct farside_win *win, const struct fs_arguments *arguments)
{
    farside_status_t status = fs_window_enter(arguments->call, win);
    if (status != FARSIDE_OK)
        return status;

    struct fs_layout layouts[FS_ROLES];
    struct fs_operation operation = fs_operation_of(arguments, layouts);
    if (arguments->rank != FARSIDE_NO_RANK)
        status = check(win->window, arguments, layouts, &operation);
    if (status != FARSIDE_OK)
        return fs_route_leave(win, status);
    if (operation.bytes == 0)
        return fs_complete_at_once(win, arguments->request);

    simplify(&operation);
    return fs_issue(arguments->call, win, fs_segment_gate(fs_view_segment(win, operation.rank)),
                    &operation, arguments->request);
}
