/*
 * A bank, which shows whether locks exclude each other. Every segment has an account. Writers move
 * money between accounts under exclusive locks, and readers check under shared locks that no update
 * is half done and that no money is missing.
 */
#ifndef TESTS_SOAK_BANK_H
#define TESTS_SOAK_BANK_H

#include "program.h"

/* Makes one transfer or one inspection, with locks that fit the phase. */
void visit_bank(struct program *program, enum phase phase);

#endif
