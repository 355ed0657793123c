#include "locks.h"

void pick_places(struct program *program, int first, int last, int most, struct locks *locks)
{
    int wanted = between(&program->own, 1, most);
    pick_all_places(program, first, last, locks);
    const int all = locks->count;
    locks->count = 0;
    for (int i = 0; i < all; i++) {
        if (between(&program->own, 1, all - i) <= wanted) {
            locks->places[locks->count++] = locks->places[i];
            wanted--;
        }
    }
}

void pick_all_places(const struct program *program, int first, int last, struct locks *locks)
{
    locks->count = 0;
    for (int window = first; window <= last; window++) {
        for (int target = 0; target < program->ranks; target++)
            locks->places[locks->count++] = (struct place){window, target};
    }
}

/* A lock_all takes its targets in no order, unless it is eager and they are all on one node. */
bool pick_lock_all(struct program *program, enum phase phase, struct locks *locks)
{
    locks->kind = phase == ORDERED_LOCKS || one_in(&program->own, 2) ? EAGER_ALL : LAZY_ALL;
    return phase == LONE_LOCKS || program->is_on_one_node;
}

static bool is_on_all(const struct locks *locks)
{
    return locks->kind == LAZY_ALL || locks->kind == EAGER_ALL;
}

void take_locks(struct program *program, const struct locks *locks)
{
    for (int i = 0; i < locks->count; i++) {
        const struct place place = locks->places[i];
        const struct window *window = &program->windows[place.window];
        const bool is_exclusive =
            locks->kind == WRITING || (locks->kind == EITHER && one_in(&program->own, 2));
        begin_access(is_exclusive ? "exclusive lock" : "shared lock", window, place.target, 0, 0);
        if (!is_on_all(locks))
            MUST(farside_win_lock(window->handle, place.target,
                                  is_exclusive ? FARSIDE_LOCK_EXCLUSIVE : FARSIDE_LOCK_SHARED, 0));
        else if (place.target == 0)
            MUST(farside_win_lock_all(window->handle,
                                      locks->kind == EAGER_ALL ? FARSIDE_MODE_EAGER : 0));
    }
    current_access.verb = NULL;
}

bool covers_loads(const struct program *program, const struct locks *locks, struct place place)
{
    return locks->kind != LAZY_ALL || place.target == program->rank ||
           program->windows[place.window].flavor == SHARED;
}

static void release(struct program *program, const struct locks *locks, struct place place)
{
    const struct window *window = &program->windows[place.window];
    begin_access("unlock", window, place.target, 0, 0);
    if (!is_on_all(locks)) {
        MUST(farside_win_unlock(window->handle, place.target));
        settle_all(program, place.window, place.target);
    } else if (place.target == program->ranks - 1) {
        MUST(farside_win_unlock_all(window->handle));
        settle_all(program, place.window, ALL_TARGETS);
    }
    current_access.verb = NULL;
}

/*
 * The last lock may not have been granted yet. It goes first, so that there is a moment at which
 * all are held. The others follow in any order.
 */
void release_locks(struct program *program, const struct locks *locks)
{
    int order[MOST_LOCKS];
    const int last = locks->count - 1;
    shuffle(&program->own, last, order);
    release(program, locks, locks->places[last]);
    for (int i = 0; i < last; i++)
        release(program, locks, locks->places[order[i]]);
}
