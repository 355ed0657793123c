/*
 * A rank that holds its handlers gives no credits back. If it also waited for credits, two such
 * ranks would wait for each other. So its sends never wait: what has no room is queued on the heap.
 */
#ifndef FS_AM_HOLD_H
#define FS_AM_HOLD_H

#include "am/exchange.h"

/* Counts more bytes in the queue, or fails with FARSIDE_ERR_LIMIT. Both are thread-safe. */
farside_status_t fs_queue_take(size_t bytes);
void fs_queue_give(size_t bytes);

/* Messages up to this long are queued in rows, as they travel, and not each in a task of its own.
 */
#define FS_MOST_ROW_BYTES 1024

/* Queues such a message, and gives the body to fill in. It may poll the link's context first. */
farside_status_t fs_queue_record(struct fs_link *link, uint32_t id, size_t bytes, char **body);

#endif
