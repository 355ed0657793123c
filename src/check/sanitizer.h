/*
 * In a program that is built with ThreadSanitizer, the checker shows it each operation as the
 * access of a fiber, and hides from it all that Farside itself does. Otherwise these calls do
 * nothing.
 *
 * An operation's fiber starts from what its rank had done by the operation's start, and a thread
 * joins that fiber once it knows the operation to be complete. The sanitizer then finds the loads
 * and stores in between.
 */
#ifndef FS_CHECK_SANITIZER_H
#define FS_CHECK_SANITIZER_H

#include "access.h"

void fs_sanitizer_open(void);
void fs_sanitizer_close(void);
bool fs_sanitizer_is_on(void);

/* These two need no lock. They nest, and all the calls below come between them. */
void fs_sanitizer_hide(void);
void fs_sanitizer_unhide(void);

/* Keeps what this thread has done so far, as part of a new time of this rank's. */
void fs_sanitizer_mark_time(uint64_t time);

/* Puts this thread behind such a time, unless that is 0, and behind all remote operations shown. */
void fs_sanitizer_join(uint64_t time);

/* Shows an operation's use of its own buffers until it is completed. It writes only the last. */
void fs_sanitizer_show_local(const struct fs_access_record *access, const struct fs_runs *buffers,
                             size_t count, uint64_t group);
void fs_sanitizer_complete(const struct fs_access_record *access);

/* Puts this thread behind the operations that any thread has completed. */
void fs_sanitizer_join_completions(void);

/* Shows an operation on this rank's window, whose offsets count from `base`. */
void fs_sanitizer_show_remote(const struct fs_access_record *access, uintptr_t base,
                              const char *place);

#endif
