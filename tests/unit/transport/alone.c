#include "alone.h"

#include <poll.h>
#include <unistd.h>

#include "base/settings.h"
#include "boot/boot.h"
#include "boot/topology.h"
#include "memory/mapping.h"

void join_alone(void)
{
    static char *no_variables[] = {NULL};
    char **variables = environ;
    environ = no_variables;
    OK(fs_settings_load());
    OK(fs_boot_open(NULL));
    environ = variables;

    OK(fs_topology_open());
    OK(fs_node_join());
    OK(fs_heap_open());
}

void leave_alone(void)
{
    fs_mapping_clear(false);
    fs_heap_close(false);
    fs_node_leave();
    fs_topology_close();
    fs_boot_close();
}

bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}
