/*
 * Most cases load and store their windows, which the CPU cannot do on a GPU. There they get a
 * mirror: pages that are fetched from the device when they are touched.
 *
 * The harness closes all such pages around each call of Farside's, and in each pause. That writes
 * back only the bytes that have changed, so others may meanwhile write the bytes beside them. A
 * handler that uses a window closes them itself, as gpu_alias() does.
 */
#ifndef SUITE_MIRROR_H
#define SUITE_MIRROR_H

#include "../../support/basics.h"

#define MIRROR_PAGE ((size_t)256 << 10)

/* Gives the mirror of a whole allocation of a device's. */
char *mirror_of(uint64_t start, size_t bytes);

void mirrors_close(void);

#endif
