/* The global heap, as finalize sees it. Both calls do nothing unless it has been started. */
#ifndef FS_GLOBAL_GLOBAL_H
#define FS_GLOBAL_GLOBAL_H

#include <farside.h>

/* Completes this rank's operations. */
farside_status_t fs_global_settle(void);

/* Call it once the windows and the services have gone. */
void fs_global_close(bool keep_memory);

/* Has the window see every operation from now on, since its buffers may be on a device. */
void fs_global_inspect_buffers(void);

#endif
