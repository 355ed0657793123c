/* The mapped route: the target's memory is in this process too, so operations are plain copies. */
#include "route/mapped.h"

#include "node/share.h"
#include "route/routes.h"
#include "route/spans.h"

static farside_status_t update_signal(const struct farside_win *view,
                                      const struct fs_striped *striped,
                                      const struct fs_operation *operation)
{
    uint64_t value;
    memcpy(&value, operation->source, sizeof value);
    const farside_status_t status =
        fs_atomic_signal(striped, operation->offset, operation->op, value);
    fs_bell_ring(fs_window_member(view->window, operation->rank));
    return status;
}

/* A part that does not start at 0 has packed buffers. */
static farside_status_t accumulate(const struct farside_win *view, const struct fs_striped *striped,
                                   const struct fs_operation *operation, struct fs_range part)
{
    const struct fs_layout *layouts = operation->layouts;
    const struct fs_layout target = fs_operation_layout(operation, FS_TARGET);
    const struct fs_operand source = {fs_address(operation->source, (int64_t)part.start),
                                      layouts != NULL ? &layouts[FS_SOURCE] : NULL};
    const struct fs_operand result = {fs_address(operation->result, (int64_t)part.start),
                                      layouts != NULL ? &layouts[FS_RESULT] : NULL};
    struct fs_accumulate update = {operation->offset,
                                   &target,
                                   part.start,
                                   part.bytes,
                                   operation->op,
                                   &source,
                                   operation->action == FS_ACTION_FETCH ? &result : NULL,
                                   0};
    const farside_status_t status = fs_atomic_accumulate(striped, &update);
    return update.done > 0 ? fs_window_break(view->window, status) : status;
}

static farside_status_t update(const struct farside_win *view, char *base,
                               const struct fs_operation *operation)
{
    struct fs_striped striped = fs_view_striped(view, fs_view_segment(view, operation->rank), base);
    /* A handler may be carrying it for a rank on another node. */
    striped.has_bare_atomics = view->window->is_global && fs_in_handler;
    if (operation->action == FS_ACTION_SIGNAL)
        return update_signal(view, &striped, operation);
    if (operation->action == FS_ACTION_SWAP)
        return fs_atomic_compare_and_swap(&striped, operation->offset, operation->element,
                                          operation->expected, operation->source,
                                          operation->result);
    if (operation->layouts == NULL &&
        operation->bytes == fs_predefined_types[operation->element].bytes)
        return fs_atomic_one(&striped, operation->offset, operation->element, operation->op,
                             operation->source, operation->result);
    return accumulate(view, &striped, operation, (struct fs_range){0, operation->bytes});
}

struct shared_copy {
    struct fs_shared_copy base;
    char *mapped; /* The target, in this process. */
    size_t whole_bytes;
};

static farside_status_t copy_part(const struct fs_shared_copy *base, size_t start, size_t bytes)
{
    const struct shared_copy *copy = (const struct shared_copy *)base;
    char *mapped = copy->mapped + start;
    char *local = base->local + start;
    fs_copy_part(base->write ? mapped : local, base->write ? local : mapped, bytes,
                 copy->whole_bytes);
    return FARSIDE_OK;
}

static FS_NOINLINE void copy_long_spans(const struct farside_win *view, char *base,
                                        const struct fs_operation *operation)
{
    const struct fs_segment *segment = fs_view_segment(view, operation->rank);
    struct fs_spans spans;
    for (fs_spans_start(&spans, operation, base); spans.left > 0;) {
        const struct fs_span span = fs_spans_next(&spans, SIZE_MAX);
        const uint64_t offset = (uintptr_t)span.remote - (uintptr_t)base;
        const struct shared_copy copy = {{fs_window_job_rank(view->window, operation->rank),
                                          operation->action == FS_ACTION_PUT, span.local,
                                          fs_segment_owners_address(segment, offset), span.bytes,
                                          copy_part, .is_mapped = true},
                                         span.remote,
                                         operation->bytes};
        if (fs_overlap(span.local, span.remote, span.bytes))
            copy_part(&copy.base, 0, span.bytes);
        else
            fs_share(&copy.base);
    }
}

farside_status_t fs_mapped_carry(struct farside_win *view, char *base,
                                 const struct fs_operation *operation)
{
    if (fs_action_is_atomic(operation->action))
        return update(view, base, operation);

    if (FS_UNLIKELY(operation->bytes >= FS_LEAST_SHARED_MAPPED_BYTES) &&
        fs_spans_typical_bytes(operation) >= FS_LEAST_SHARED_MAPPED_BYTES)
        copy_long_spans(view, base, operation);
    else if (operation->layouts == NULL)
        fs_mapped_copy(base, operation);
    else
        fs_mapped_copy_layouts(base, operation);
    return FARSIDE_OK;
}

static farside_status_t carry_mapped(struct farside_win *view, struct fs_operation *operation,
                                     struct fs_visitor *visitor)
{
    (void)visitor;
    return fs_mapped_carry(view, fs_view_segment(view, operation->rank)->base, operation);
}

farside_status_t fs_mapped_issue(struct farside_win *view, struct fs_operation *operation)
{
    /* A visit also gives the thread the slot that its later ones use inline. */
    if (FS_UNLIKELY(!(fs_view_segment(view, operation->rank)->open_gate & FS_GATE_PLAIN)))
        return fs_visit(view, operation, carry_mapped);
    return carry_mapped(view, operation, NULL);
}

static farside_status_t carry_part(struct farside_win *view, struct fs_operation *whole,
                                   struct fs_visitor *visitor)
{
    const struct fs_range part = ((struct fs_part_of *)whole)->range;
    const struct fs_segment *segment = fs_view_segment(view, whole->rank);
    const struct fs_striped striped = fs_view_striped(view, segment, segment->base);
    (void)visitor;
    if (fs_action_is_atomic(whole->action))
        return accumulate(view, &striped, whole, part);

    char *target = fs_segment_address(segment, whole->offset);
    char *packed = fs_address(fs_local_buffer(whole), (int64_t)part.start);
    if (whole->action == FS_ACTION_PUT)
        fs_layout_unpack(&whole->layouts[FS_TARGET], part.start, part.bytes, packed, target);
    else
        fs_layout_pack(&whole->layouts[FS_TARGET], part.start, part.bytes, target, packed);
    return FARSIDE_OK;
}

farside_status_t fs_mapped_issue_part(struct farside_win *view, struct fs_part_of *part)
{
    part->whole.counted_as = FARSIDE_ROUTE_MAPPED;
    return fs_visit(view, &part->whole, carry_part);
}
