/* A fixture: this process as a job of one rank, with its node's shared memory. */
#ifndef TESTS_UNIT_TRANSPORT_ALONE_H
#define TESTS_UNIT_TRANSPORT_ALONE_H

#include "../check.h"
#include "node/node.h"

/* A sleep that lasts this long has lost its wake-up. */
#define PATIENCE_MS 30000
#define PATIENCE_NS (PATIENCE_MS * UINT64_C(1000000))

void join_alone(void);
void leave_alone(void);

bool is_readable(int fd, int timeout_ms);

#endif
