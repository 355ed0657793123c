/*
 * A type under construction. A failed step leaves its status in the draft and makes later steps do
 * nothing, so a constructor reads as its definition does, and fs_draft_finish() reports the result.
 * The shape is touched only after the bounds have shown that it will not overflow.
 */
#ifndef FS_DATATYPE_DRAFT_H
#define FS_DATATYPE_DRAFT_H

#include "datatype/bounds.h"
#include "datatype/reduce.h"
#include "datatype/type.h"

struct fs_draft {
    const char *call; /* The constructor, for errors. */
    farside_status_t status;
    enum fs_element element;
    unsigned alignment;
    struct fs_bounds bounds;
    struct fs_part shape; /* Holds a reference. */
};

static inline struct fs_bounds fs_bounds_of(const struct farside_type *type)
{
    struct fs_bounds bounds = {
        .bytes = (int64_t)type->bytes,
        .data = {type->true_lower_bound, type->true_lower_bound + type->true_extent},
        .marked = type->marked,
    };
    if (type->marked)
        bounds.markers = (struct fs_span){type->lower_bound, type->lower_bound + type->extent};
    return bounds;
}

/* Starts as a copy of `old`, and returns its extent. A null handle fails the draft. */
int64_t fs_draft_start(struct fs_draft *draft, const char *call, const farside_type_t *old);

/* Whether no step has failed. An overflow of the bounds becomes a failure here. */
bool fs_draft_ok(struct fs_draft *draft);

/* Makes `count` copies, each `stride * unit` bytes after the last. */
void fs_draft_repeat(struct fs_draft *draft, size_t count, int64_t stride, int64_t unit);

/* Moves by `steps * unit` bytes. */
void fs_draft_shift(struct fs_draft *draft, int64_t steps, int64_t unit);

/* Adds the data of `tail`, a draft from the same type, and ends `tail`. */
void fs_draft_append(struct fs_draft *draft, struct fs_draft *tail);

/* Ends the draft, with an uncommitted type or the first failure. */
farside_status_t fs_draft_finish(struct fs_draft *draft, farside_type_t **type);

#endif
