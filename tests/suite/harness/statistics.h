/* What the cases that read FARSIDE_STATS share. */
#ifndef SUITE_STATISTICS_H
#define SUITE_STATISTICS_H

#include <stddef.h>
#include <stdint.h>

#define ROUTES (FARSIDE_ROUTE_MESSAGE + 1)

/* For a case's `prepare`. */
void ask_for_statistics(void);

/* The same without the progress thread, so that no batch leaves by the clock. */
void ask_for_exact_packets(void);

/* The text has the line of counts that finalizing prints. */
void finalize_and_capture_stderr(char *text, size_t capacity);

/* Finalizes, and gives the packets that this rank has sent. */
int64_t finalize_and_count_packets(void);

#endif
