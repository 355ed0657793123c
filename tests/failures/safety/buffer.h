/* Private memory that can be taken back from Farside, so that any later access to it shows. */
#ifndef TESTS_SAFETY_BUFFER_H
#define TESTS_SAFETY_BUFFER_H

#include <stddef.h>
#include <stdint.h>

#define WORD sizeof(uint64_t)
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Zeroed words, which last as long as the process. `bytes` is not 0. */
uint64_t *new_buffer(size_t bytes);

/*
 * Takes a whole buffer back. Its last word is protected, so a copy by the CPU crashes in the act.
 * A copy by the kernel, as for a socket, would only fail there in silence. So the pages before that
 * word are dropped instead, and check_seals() finds any that an access has brought back.
 */
void seal(uint64_t *buffer, size_t bytes);

void check_seals(void);

void fill(uint64_t *words, size_t bytes, uint64_t value);

/* How many of the words are `value`. */
size_t count_of(const uint64_t *words, size_t bytes, uint64_t value);

#endif
