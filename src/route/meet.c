/*
 * The segments of a window that has no table. They are all like this rank's own. A neighbour's
 * control block says the rest about it, and a rank on another node needs no more to be reached.
 */
#include <pthread.h>

#include "route/routes.h"

/* For adding to any window's segments. A thread does that only once for each rank that it uses. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void fs_route_describe(const struct fs_window *window, int rank, struct fs_segment *segment)
{
    const struct fs_segment *self = fs_window_self(window);
    struct fs_control *control = fs_window_control(window, rank);
    struct fs_segment_facts facts = {(uintptr_t)self->base % FS_ALIKE_ALIGNMENT,
                                     self->has_regions ? 0 : self->bytes, self->unit, false};
    struct fs_route_card card = {0};
    *segment = (struct fs_segment){.control = control};
    if (control != NULL) {
        facts.address = (uintptr_t)control->base;
        card.adopts = control->adopts;
        segment->base = window->file + control->place;
        segment->loadable = control->place != 0;
    }
    for (enum fs_driver_id id = FS_DRIVER_UCX; id < FS_DRIVERS; id++)
        card.key_bytes[id] = window->registered >> id & 1;
    fs_segment_fill(window, segment, facts);
    fs_route_choose(window, rank, segment, &card);
}

static bool add(struct fs_window *window, int rank)
{
    if (rank == window->team.rank)
        return fs_map_add(&window->met, rank, window->self);

    struct fs_segment *segment = malloc(sizeof *segment);
    if (segment != NULL)
        fs_route_describe(window, rank, segment);
    if (segment != NULL && fs_map_add(&window->met, rank, segment))
        return true;
    free(segment);
    return false;
}

farside_status_t fs_route_meet(struct fs_window *window, int rank)
{
    if (fs_map_find(&window->met, rank) != NULL)
        return FARSIDE_OK;
    if (fs_window_fault(window) != FARSIDE_OK)
        return fs_window_diagnose(window);
    pthread_mutex_lock(&mutex);
    const bool is_met = fs_map_find(&window->met, rank) != NULL || add(window, rank);
    pthread_mutex_unlock(&mutex);
    return is_met ? FARSIDE_OK : FS_FAIL_MEMORY("the state of a target");
}
