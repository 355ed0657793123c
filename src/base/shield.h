/*
 * Keeps a C++ exception from unwinding Farside's own frames, which may hold locks and have parts of
 * themselves in lists. Where the program has no `catch` for it, C++ ends the process as usual.
 */
#ifndef FS_BASE_SHIELD_H
#define FS_BASE_SHIELD_H

#include <stdbool.h>

/* Runs `body`. If an exception leaves that, it drops the exception and returns false. */
bool fs_shield(void (*body)(void *arg), void *arg);

#endif
