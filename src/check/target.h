/* The target's part: it compares the operations that have reached this rank's windows. */
#ifndef FS_CHECK_TARGET_H
#define FS_CHECK_TARGET_H

#include "ledger.h"

void fs_target_open(void);
void fs_target_close(void);

/* Sends an operation to its target, with whatever that lacks to read it. */
void fs_target_send(int rank, const struct fs_access_record *access);

/* Tells a rank that this one has read some bytes of its window atomically, or has waited for them.
 */
void fs_target_send_watch(int rank, uint64_t window, uint64_t first, uint64_t bytes);

fs_mail_reader fs_read_clock, fs_read_access, fs_read_watch;

/*
 * Notes a call's assertion that nothing is written in an epoch of this rank's window: that of the
 * fence with that number, or of a post. A null site takes back the one for a post.
 */
void fs_target_assert_no_put(uint64_t id, bool is_post, uint32_t fence, const struct fs_site *site);

/* Shows the sanitizer the operations that this rank has come to know as complete. */
void fs_target_catch_up(void);

void fs_target_close_window(uint64_t id);
void fs_target_forget(void);

#endif
