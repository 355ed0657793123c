/* The steps of a program: each kind of epoch, in any order that is legal. */
#ifndef TESTS_SOAK_STEP_H
#define TESTS_SOAK_STEP_H

#include "program.h"

/* Picks the next step and takes it. Collective. All epochs but a fence's are closed afterwards. */
void take_step(struct program *program);

#endif
