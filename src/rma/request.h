/* Waiting for, testing and freeing requests. */
#ifndef FS_RMA_REQUEST_H
#define FS_RMA_REQUEST_H

#include <farside.h>

/* farside_request_wait() for a request that is not null, inside another call. */
farside_status_t fs_request_wait(farside_request_t **request);

#endif
