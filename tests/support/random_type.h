/* Random nested datatypes, each with its reference typemap. A seed gives the same on every rank. */
#ifndef TESTS_SUPPORT_RANDOM_TYPE_H
#define TESTS_SUPPORT_RANDOM_TYPE_H

#include "typemap.h"

/* Zeroes mean the defaults. */
struct random_type_options {
    const farside_type_t *element; /* The only element to use. By default they are mixed. */
    size_t max_elements;           /* In the whole layout. 1,000 by default. */
    size_t max_span;               /* From its lowest byte to its highest. 256 KiB by default. */
    bool writable;                 /* The layout has data, and lists no byte twice. */
    bool aligned;                  /* With `element`: offsets are multiples of its extent. */
};

struct random_type {
    farside_type_t *type;     /* Committed. */
    size_t count;             /* Of instances in the layout. */
    farside_type_info_t info; /* From the reference, not from the library. */
    struct byte_map map;      /* Of all the instances. */
};

/* Aborts, with the reason on stderr, if the library refuses a constructor. */
struct random_type random_type_make(uint64_t *state, struct random_type_options options);
void random_type_free(struct random_type *type);

#endif
