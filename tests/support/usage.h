/* What this process uses of the machine. */
#ifndef TESTS_SUPPORT_USAGE_H
#define TESTS_SUPPORT_USAGE_H

#include <stddef.h>

/* The pages that the node's shared memory has now. */
size_t node_file_bytes(void);

/* The memory that it has resident now. */
size_t resident_bytes(void);

#endif
