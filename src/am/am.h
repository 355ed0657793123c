/* Active messages, as start-up and finalize see them. */
#ifndef FS_AM_AM_H
#define FS_AM_AM_H

#include <farside.h>

void fs_messages_open(void);

/* Call it once all contexts have been closed. */
void fs_messages_close(void);

/* Whether this rank has sent any. */
bool fs_messages_were_sent(void);

/* farside_am_quiesce(), once every rank is known to be in it. */
farside_status_t fs_messages_drain(void);

#endif
