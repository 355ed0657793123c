/* The steps that constructors are made of, and the type that they end in. */
#include "datatype/draft.h"

#include <stdlib.h>

#include "base/error.h"

int64_t fs_draft_start(struct fs_draft *draft, const char *call, const farside_type_t *old)
{
    const struct farside_type *type = fs_type_of(old);
    draft->call = call;
    draft->status = FARSIDE_OK;
    draft->element = type->element;
    draft->alignment = type->alignment;
    draft->bounds = fs_bounds_of(type);
    draft->shape = type->shape;
    fs_part_retain(&draft->shape);

    if (fs_type_is_null(type))
        draft->status = FS_FAIL(FARSIDE_ERR_TYPE, "%s: the old type is null", call);
    return type->extent;
}

bool fs_draft_ok(struct fs_draft *draft)
{
    if (draft->status == FARSIDE_OK && draft->bounds.overflow)
        draft->status =
            FS_FAIL(FARSIDE_ERR_LIMIT,
                    "%s: the size, a bound or the extent does not fit 64 signed bits", draft->call);
    return draft->status == FARSIDE_OK;
}

void fs_draft_repeat(struct fs_draft *draft, size_t count, int64_t stride, int64_t unit)
{
    if (!fs_draft_ok(draft))
        return;

    if (__builtin_mul_overflow(stride, unit, &stride))
        draft->bounds.overflow = count > 1 && !fs_bounds_empty(&draft->bounds);
    fs_bounds_repeat(&draft->bounds, count, stride);
    if (fs_draft_ok(draft))
        draft->status = fs_part_repeat(&draft->shape, count, stride);
}

void fs_draft_shift(struct fs_draft *draft, int64_t steps, int64_t unit)
{
    int64_t shift = fs_bounds_shift(&draft->bounds, steps, unit);
    if (fs_draft_ok(draft) && draft->bounds.bytes != 0)
        draft->shape.offset += shift;
}

static farside_status_t join_shapes(struct fs_part *shape, const struct fs_part *tail)
{
    struct fs_sequence sequence;
    farside_status_t status = fs_sequence_init(&sequence, 2);
    if (status != FARSIDE_OK)
        return status;

    struct fs_part head = *shape;
    if (head.count != 0)
        fs_sequence_append(&sequence, &head);
    fs_sequence_append(&sequence, tail);
    status = fs_sequence_reduce(&sequence, shape);
    if (status == FARSIDE_OK)
        fs_part_release(&head);
    fs_sequence_clear(&sequence);
    return status;
}

void fs_draft_append(struct fs_draft *draft, struct fs_draft *tail)
{
    if (draft->status == FARSIDE_OK)
        draft->status = tail->status;
    fs_bounds_join(&draft->bounds, &tail->bounds);
    if (fs_draft_ok(draft) && tail->shape.count != 0)
        draft->status = join_shapes(&draft->shape, &tail->shape);
    fs_part_release(&tail->shape);
}

static farside_status_t make_type(struct fs_draft *draft, farside_type_t **result)
{
    const struct fs_bounds *bounds = &draft->bounds;
    struct fs_span outer = fs_bounds_outer(&draft->bounds, draft->alignment);
    if (!fs_draft_ok(draft))
        return draft->status;
    if (result == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the pointer for the new type is null", draft->call);

    struct farside_type *type = malloc(sizeof *type);
    if (type == NULL)
        return FS_FAIL_MEMORY("a datatype");

    int64_t extent = outer.high - outer.low;
    bool empty = bounds->bytes == 0;
    type->bytes = (size_t)bounds->bytes;
    type->lower_bound = outer.low;
    type->extent = extent;
    type->true_lower_bound = bounds->data.low;
    type->true_extent = bounds->data.high - bounds->data.low;
    type->element = empty ? FS_ELEMENT_NONE : draft->element;
    type->committed = false;
    type->dense = empty || (fs_part_is_block(&draft->shape) && extent == bounds->bytes);
    type->marked = bounds->marked;
    type->alignment = empty ? 1 : (uint8_t)draft->alignment;
    type->dense_count = 0;
    type->fingerprint = 0;
    type->shape = draft->shape;
    atomic_init(&type->references, 1);
    *result = type;
    return FARSIDE_OK;
}

farside_status_t fs_draft_finish(struct fs_draft *draft, farside_type_t **type)
{
    farside_status_t status = make_type(draft, type);
    if (status != FARSIDE_OK)
        fs_part_release(&draft->shape);
    return status;
}
