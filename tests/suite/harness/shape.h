/* Layouts to transfer with, each with the reference's list of where its bytes lie. */
#ifndef SUITE_SHAPE_H
#define SUITE_SHAPE_H

#include "../../support/random_type.h"
#include "data.h"

/* A shape lies in a block of `span` bytes, and its buffer's address is `lead` bytes into that. */
struct shape {
    farside_layout_t layout;
    size_t bytes; /* Of data. */
    size_t lead, span;
    struct random_type random; /* All zeros if the data has no gaps. */
};

/* `count` of a predefined type that has no padding. */
struct shape shape_plain(size_t count, const farside_type_t *element);

/* A nested type with some data, whose span is at most `options.max_span`. */
struct shape shape_random(struct dice *dice, struct random_type_options options);

void shape_free(struct shape *shape);

/* Copy the first `bytes` bytes of the packed form, without the library's help. */
void shape_gather(const struct shape *shape, const void *block, size_t bytes, void *packed);
void shape_scatter(const struct shape *shape, const void *packed, size_t bytes, void *block);

/* Committed types. */
farside_type_t *new_vector(size_t count, size_t length, int64_t stride, const farside_type_t *old);
farside_type_t *committed(farside_type_t *type);

#endif
