/*
 * A zeroed window whose segment is in any kind of memory, which ranks may choose differently.
 * Unlike the fixture, it is read and written only by copies, so it works on a real GPU.
 */
#ifndef SUITE_DEVICE_WINDOW_H
#define SUITE_DEVICE_WINDOW_H

#include "window.h"

/* Collective. The flavour is ALLOCATED, ON_MALLOC or DYNAMIC. The result's `data` is null. */
struct window *device_window_open(enum flavor flavor, enum memory memory, size_t bytes);
void device_window_close(struct window *w);

/* The flavours, by any number. */
enum flavor device_flavor(size_t number);

/* A word of this rank's segment, or of any block. */
int64_t read_word(const void *block, size_t index);

/* What the stand-in has been given since the last call: copies and launches. */
unsigned long take_device_calls(void);

#endif
