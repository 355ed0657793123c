/* An operation that has been checked, and resolved to a segment and a range. A route carries it. */
#ifndef FS_ROUTE_OPERATION_H
#define FS_ROUTE_OPERATION_H

#include "atomic/kernel.h"
#include "base/range.h"
#include "datatype/type.h"

/* The values travel. */
enum fs_action {
    FS_ACTION_PUT = 1,
    FS_ACTION_ACCUMULATE,
    FS_ACTION_GET,
    FS_ACTION_FETCH, /* Get-accumulate. */
    FS_ACTION_SWAP,  /* Compare-and-swap. */
    FS_ACTION_SIGNAL /* Sets or adds to a signal, after the put that it may follow. */
};

enum fs_role {
    FS_TARGET,
    FS_SOURCE,
    FS_RESULT,
    FS_ROLES
};

/*
 * Most operations are blocks: the target, the source and the result are each `bytes` adjacent bytes
 * of one predefined type, whichever types the caller gave. The others have a layout for each of
 * those three roles. A layout's packed form is its data with the gaps removed.
 */
struct fs_operation {
    enum fs_action action;
    farside_op_t op;
    enum fs_element element; /* FS_ELEMENT_BYTE for a put or a get. */
    int rank;
    uint64_t offset; /* In the target's segment. */
    size_t bytes;    /* How much of the target's packed form it reaches. Never 0. */
    const void *source;
    void *result;
    const void *expected;            /* For a swap, whose source is the desired value. */
    const struct fs_layout *layouts; /* By role, or null for a block. Unused roles are undefined. */
    /* Set on a put that has to land before a signal or a message, and on that signal. */
    bool paired;
    bool wants_request; /* The route then sets `request`, unless the operation is complete. */
    farside_route_t counted_as; /* A route that hands the operation to another changes this. */
    struct farside_request *request;
};

/* The most data in a short operation, which is one record if it goes as a message. */
#define FS_SHORT_BYTES 2048

/* What a short block does, in one register. It travels too. */
struct fs_block_form {
    uint32_t bytes;
    uint8_t action, op, element, unused;
};

static inline struct fs_block_form fs_form_of(const struct fs_operation *block)
{
    return (struct fs_block_form){(uint32_t)block->bytes, (uint8_t)block->action,
                                  (uint8_t)block->op, (uint8_t)block->element, 0};
}

static inline bool fs_action_fetches(enum fs_action action)
{
    return action >= FS_ACTION_GET && action <= FS_ACTION_SWAP;
}

static inline bool fs_action_is_atomic(enum fs_action action)
{
    return action != FS_ACTION_PUT && action != FS_ACTION_GET;
}

static inline bool fs_action_has_source(enum fs_action action, farside_op_t op)
{
    return action != FS_ACTION_GET && !(action == FS_ACTION_FETCH && op == FARSIDE_OP_NO_OP);
}

/* Whether a call of the accumulate family may apply the op to elements that have no padding. */
static inline FS_ALWAYS_INLINE bool fs_op_is_plainly_sound(enum fs_action action, farside_op_t op,
                                                           enum fs_element element)
{
    return fs_op_defined(op, element) && fs_predefined_types[element].dense &&
           (op != FARSIDE_OP_NO_OP || action == FS_ACTION_FETCH);
}

/* To a device, a put is a replace, and a get a no-op that fetches. */
static inline farside_op_t fs_device_op(enum fs_action action, farside_op_t op)
{
    if (action == FS_ACTION_PUT || action == FS_ACTION_SWAP)
        return FARSIDE_OP_REPLACE;
    return action == FS_ACTION_GET ? FARSIDE_OP_NO_OP : op;
}

/* The layout of a block. The size of every dense predefined type is a power of two. */
static inline struct fs_layout fs_block_layout(enum fs_element element, size_t bytes)
{
    const struct farside_type *type = &fs_predefined_types[element];
    const size_t count = bytes >> __builtin_ctzll(type->bytes);
    return (struct fs_layout){type, count, bytes, 0, (int64_t)bytes, true};
}

static inline struct fs_layout fs_operation_layout(const struct fs_operation *operation,
                                                   enum fs_role role)
{
    return operation->layouts != NULL ? operation->layouts[role]
                                      : fs_block_layout(operation->element, operation->bytes);
}

/* The offsets that it may touch in the target's segment, gaps included. */
static inline struct fs_range fs_operation_reach(const struct fs_operation *operation)
{
    if (operation->layouts == NULL)
        return (struct fs_range){operation->offset, operation->bytes};
    const struct fs_layout *target = &operation->layouts[FS_TARGET];
    return (struct fs_range){operation->offset + (uint64_t)target->low,
                             (uint64_t)target->high - (uint64_t)target->low};
}

/* Which of the caller's buffers a put or a get uses. */
static inline enum fs_role fs_local_role(const struct fs_operation *operation)
{
    return operation->action == FS_ACTION_PUT ? FS_SOURCE : FS_RESULT;
}

static inline void *fs_local_buffer(const struct fs_operation *operation)
{
    return operation->action == FS_ACTION_PUT ? (void *)operation->source : operation->result;
}

#endif
