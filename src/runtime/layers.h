/* Opens the layers from the bottom up, and closes them from the top down. */
#ifndef FS_RUNTIME_LAYERS_H
#define FS_RUNTIME_LAYERS_H

#include <farside.h>

#include <stdbool.h>

/* Collective over the job. After a failure they are all closed. */
farside_status_t fs_layers_open(const farside_init_options_t *options);

/* Local. With `keep_memory`, what the application was given stays where it is. */
void fs_layers_close(bool keep_memory);

/* Closes all that start-up opens, but for the job's source. Any of it may be closed already. */
void fs_layers_close_lower(bool keep_memory);

/* Ends what must not outlast the process, and frees nothing that its other threads may use. */
void fs_layers_leave(void);

#endif
