/* Seeded numbers and memory, for any test. */
#ifndef TESTS_SUPPORT_BASICS_H
#define TESTS_SUPPORT_BASICS_H

#include <stddef.h>
#include <stdint.h>

/* The next number of the sequence in `*state`, below `bound`, or of any size if that is 0. */
uint64_t random_below(uint64_t *state, uint64_t bound);

/* calloc(), for tests: it aborts if memory has run out. */
void *must_allocate(size_t count, size_t size);

#endif
