/* Active messages, whose handlers check the data that they are given. */
#ifndef TESTS_SOAK_MAIL_H
#define TESTS_SOAK_MAIL_H

#include "actor.h"

void register_handlers(void);

/* Lets the handlers find a window by its index. Null takes it away, once it has been freed. */
void show_to_handlers(int index, const struct window *window);

/* Sends a payload of random length to the claim's target. */
void send_letter(struct actor *actor, struct claim *claim);

/* Makes a farside_am_put(), whose handler compares `span` bytes of the window with the shadow. */
void put_parcel(struct actor *actor, struct claim *claim, size_t offset, size_t span,
                farside_layout_t target, const char *source, farside_layout_t source_layout);

/* Waits until all of the actor's messages have run, and checks that each has run once. */
void flush_mail(struct actor *actor);

#endif
