/* Runs a part of a case on several threads at once. */
#ifndef SUITE_THREADS_H
#define SUITE_THREADS_H

#include "window.h"

#define THREADS 8 /* The most. */

/* The caller is thread 0, so a hang there shows its last call. `w` may be null. */
void run_threads(const struct window *w, int count,
                 void (*body)(const struct window *w, int index));

#endif
