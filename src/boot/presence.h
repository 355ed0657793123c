/*
 * Shows which of a node's ranks are still connected to their launcher, without asking the launcher.
 * For each connection a rank holds a read lock on one byte of the server's folder. Ranks that can't
 * open that folder are not seen.
 */
#ifndef FS_BOOT_PRESENCE_H
#define FS_BOOT_PRESENCE_H

#include <stdbool.h>

/* `job` is the same on all ranks, and differs between the jobs of one server. */
void fs_presence_enter(const char *folder, const char *job);
void fs_presence_leave(void);

/* Whether a rank has yet to end the connection that came before this one. */
bool fs_presence_has_stragglers(void);

#endif
