/*
 * A library that stands between the backend and the host. It ends the job if the host is asked to
 * move a window's data, and counts how often the host is asked what a datatype is made of.
 */
#ifndef TESTS_MPI_SPY_H
#define TESTS_MPI_SPY_H

int spy_type_queries(void);

#endif
