/*
 * The predefined types and the ops on them, worked out apart from the library: every value is
 * decoded, combined in one wide format and encoded again.
 */
#ifndef SUITE_ELEMENTS_H
#define SUITE_ELEMENTS_H

#include <farside.h>

#include "data.h"

enum scalar {
    BYTE,
    BOOL,
    SIGNED,
    UNSIGNED,
    FLOAT,
    DOUBLE,
    LONG_DOUBLE,
    QUAD
};

struct part {
    enum scalar scalar;
    size_t offset, bytes; /* No bytes means no such part. */
};

struct element {
    const char *name;
    const farside_type_t *type;
    size_t extent;
    struct part value;
    struct part second; /* A complex number's imaginary part, or a pair's index. */
    bool is_pair;
};

#define ELEMENT_COUNT 26
#define MAX_EXTENT 32
extern const struct element elements[ELEMENT_COUNT];

const char *op_name(farside_op_t op);
bool op_is_defined(farside_op_t op, const struct element *element);
bool is_comparable(const struct element *element);

/*
 * Random values, with ties and zeros among them, on which `op` is exact even when applied over a
 * dozen ranks. Padding is left alone.
 */
void roll_elements(struct dice *dice, const struct element *element, farside_op_t op, void *buffer,
                   size_t count);

void reference_apply(const struct element *element, farside_op_t op, void *target,
                     const void *source, size_t count);

/* Numbers must be equal, and a pair's padding identical. Long doubles have unspecified bytes. */
#define CHECK_ELEMENTS(element, actual, expected, count)                                           \
    check_elements(PLACE(#actual), (element), (actual), (expected), (count))

bool check_elements(const char *place, const struct element *element, const void *actual,
                    const void *expected, size_t count);

#endif
