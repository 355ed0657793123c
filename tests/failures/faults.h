/*
 * Stands between Farside, with its drivers, and the C library. It can fail any one call that asks
 * for a resource, and it counts the blocks of memory that Farside holds. Calls from other libraries
 * pass untouched.
 */
#ifndef TESTS_FAILURES_FAULTS_H
#define TESTS_FAILURES_FAULTS_H

/* Fails the `nth` call from now, counted from 1. With 0 it fails none. */
void faults_arm(long nth);

/* The name of the function that was failed, or null. */
const char *faults_fired(void);

long faults_blocks_held(void);

#endif
