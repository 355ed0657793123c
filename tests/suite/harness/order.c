#include "suite.h"

/* Registering takes the lock. It is refused inside a handler, and so is any call that waits. */
void order_before(void)
{
    farside_am_register(FARSIDE_HANDLERS - 2, NULL, NULL, 0);
}

/* Between nodes, all that a wait learns has come through this process, and needs no help. */
farside_status_t order_after(farside_status_t status)
{
    if (status == FARSIDE_OK && suite.has_neighbours)
        order_before();
    return status;
}
