/* What an actor does inside an epoch: bursts of operations, with flushes among and between them. */
#ifndef TESTS_SOAK_BURST_H
#define TESTS_SOAK_BURST_H

#include "actor.h"

/* Issues operations on the actor's claims. Some are still under way when it returns. */
void issue_burst(struct actor *actor);

/* Issues one burst, or in a passive epoch perhaps several, which use the same plots again. */
void act(struct actor *actor);

#endif
