/* Active messages, as start-up and finalize see them. */
#ifndef FS_AM_AM_H
#define FS_AM_AM_H

#include <farside.h>

void fs_messages_open(void);

/* Call it once all contexts have been closed. */
void fs_messages_close(void);

/* Whether this rank has sent any. */
bool fs_messages_were_sent(void);

/* Runs all messages, once every rank is known to be in the same call. */
farside_status_t fs_messages_drain(void);

void fs_messages_drop_holds(void);

/* Frees the services that remain. No context will poll again. */
void fs_services_close(void);

#endif
