#include "alone.h"

#include <poll.h>
#include <unistd.h>

#include "base/settings.h"
#include "boot/boot.h"
#include "boot/placement.h"
#include "memory/mapping.h"
#include "node/card.h"

void join_alone(void)
{
    static char *no_variables[] = {NULL};
    char **variables = environ;
    environ = no_variables;
    OK(fs_settings_load());
    OK(fs_boot_open(NULL));
    environ = variables;

    OK(fs_topology_open());
    OK(fs_placement_open());
    OK(fs_placement_gather(0, 0));

    struct fs_card card;
    enum fs_joining outcome;
    fs_card_init(&card);
    OK(fs_node_prepare(&card));
    OK(fs_boot_exchange(&card, sizeof card));
    OK(fs_node_join(&card, &outcome));
    OK(fs_heap_open());
}

void leave_alone(void)
{
    fs_mapping_clear(false);
    fs_heap_close(false);
    fs_node_leave();
    fs_placement_close();
    fs_topology_close();
    fs_boot_close();
}

bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}
