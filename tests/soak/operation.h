/* Makes up single operations, applies them to the model, and issues them. */
#ifndef TESTS_SOAK_OPERATION_H
#define TESTS_SOAK_OPERATION_H

#include "actor.h"

/*
 * Cuts the next piece from a claim's plot, and operates on it: once, or several times in a way
 * that Farside keeps in order. Returns false if the plot is used up.
 */
bool operate_on_plot(struct actor *actor, struct claim *claim);

/* Updates a part of the target's header that all actors update at once. */
void operate_on_header(struct actor *actor, const struct claim *claim);

/* Puts data in the claim's plot, with a signal that sets the target's baton. */
void pass_baton(struct actor *actor, struct claim *claim, uint64_t baton);

#endif
