/* Takes and releases locks in ways that cannot deadlock. */
#ifndef TESTS_SOAK_LOCKS_H
#define TESTS_SOAK_LOCKS_H

#include "program.h"

#define MOST_LOCKS (MOST_WINDOWS * MOST_RANKS)

/* A lock on one target of one of a program's windows. */
struct place {
    int window, target;
};

/* The places are in the one order that all ranks keep: by window, and then by target. */
struct locks {
    struct place places[MOST_LOCKS];
    int count;
    enum {
        READING,  /* Each place has a shared lock. */
        WRITING,  /* Each place has an exclusive lock. */
        EITHER,   /* Each place has a lock of either kind. */
        LAZY_ALL, /* Each window has a lock_all. */
        EAGER_ALL
    } kind;
};

/* Picks up to `most` places among the windows from `first` to `last`. */
void pick_places(struct program *program, int first, int last, int most, struct locks *locks);

/* Picks every place of those windows. */
void pick_all_places(const struct program *program, int first, int last, struct locks *locks);

/* Whether a lock_all can be mixed with the other ranks' locks in this phase, and of which kind. */
bool pick_lock_all(struct program *program, enum phase phase, struct locks *locks);

/* Takes the locks, with no flush in between. */
void take_locks(struct program *program, const struct locks *locks);

/* Whether a place is known to be locked when take_locks() returns, if it can be loaded at all. */
bool covers_loads(const struct program *program, const struct locks *locks, struct place place);

/* Releases the locks, and settles the operations that each one completes. */
void release_locks(struct program *program, const struct locks *locks);

#endif
