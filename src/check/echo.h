/*
 * ThreadSanitizer has no hook that a library can use for its reports. So they go through a pipe, to
 * a thread that passes them on, and puts a report of Farside's before each that has an operation.
 */
#ifndef FS_CHECK_ECHO_H
#define FS_CHECK_ECHO_H

#include "access.h"

/* It does nothing if TSAN_OPTIONS sends the reports to a file. */
void fs_echo_open(void);
void fs_echo_close(void);

/* Keeps the words for an operation on a span of addresses, in case that a report is about it. */
void fs_echo_note(const struct fs_access_record *access, uintptr_t first, size_t bytes, bool writes,
                  const char *place);

#endif
