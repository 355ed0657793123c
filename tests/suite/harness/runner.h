/* The parts of the runner that test files don't see. */
#ifndef SUITE_RUNNER_H
#define SUITE_RUNNER_H

#include <farside.h>

/* Makes a hang or a crash say which case, rank and call it happened in. */
void watchdog_install(void);

/* Ends the process unless it is called again within `seconds`. 0 calls it off. */
void watchdog_wind(unsigned seconds);

/*
 * Forks `ranks` processes, and returns in each with its bootstrap, as a host runtime would supply
 * one. The parent exits when they have, or as soon as one fails.
 */
const farside_bootstrap_t *embed(int ranks);

#endif
