/*
 * Notices say that a rank is lost, or ask whether it is. A rank that learns of a loss passes it on,
 * once, to O(log P) others. So the news spreads on many trees at once, and no rank that is dead or
 * stopped can hold it up.
 */
#ifndef FS_LINK_NOTICE_H
#define FS_LINK_NOTICE_H

#include "link/wire.h"

void fs_notices_setup(void);

/* It leaves farside_last_error() as it is, since its caller may be about to return an error. */
void fs_notice_send(int rank, enum fs_notice_kind kind, struct fs_notice notice);

/* Passes on the losses that this rank has not passed on yet. */
void fs_notices_spread(void);

#endif
