/* The layouts that operations use, and what an operation does to data, worked out by hand. */
#ifndef TESTS_SOAK_SHAPE_H
#define TESTS_SOAK_SHAPE_H

#include "call.h"
#include "dice.h"

struct element {
    const farside_type_t *type;
    size_t bytes;
    bool is_signed;
};

/* It has `blocks` blocks of `length` elements, whose starts are `stride` elements apart. */
struct shape {
    const struct element *element;
    size_t blocks, length, stride;
    enum {
        PREDEFINED,
        CONTIGUOUS,
        VECTOR,
        RESIZED
    } form;
};

/* One end of an operation. Its memory is null if the operation has no such end. */
struct end {
    char *memory;
    struct shape shape;
};

const struct element *pick_element(struct dice *dice);

/* Picks an op that is defined for every element. It is a no-op only if the call fetches. */
farside_op_t pick_op(struct dice *dice, bool fetches);

struct shape plain_shape(const struct element *element, size_t count);

/* Picks a shape for `count` elements. If it may have gaps, it spans less than twice as many. */
struct shape pick_shape(struct dice *dice, const struct element *element, size_t count,
                        bool may_have_gaps);

/* The bytes from the start of the first element to the end of the last. */
size_t span_of(struct shape shape);

/* Makes the layout of a shape. free_layout() gives it up. */
farside_layout_t make_layout(struct shape shape);
void free_layout(farside_layout_t layout);

/* Copies the target to the result, and then combines the source into the target. */
void apply(farside_op_t op, struct end target, struct end source, struct end result);

#endif
