/* The calls that name and describe a window. */
#include <stdio.h>

#include "base/sized.h"
#include "route/route.h"

/* These calls change nothing that a handler could be in the middle of. */
static farside_status_t check_window(const char *call, const farside_win_t *win)
{
    return win != NULL ? FARSIDE_OK : FS_FAIL(FARSIDE_ERR_ARG, "%s: the window is null", call);
}

farside_status_t farside_win_set_name(farside_win_t *win, const char *name)
{
    farside_status_t status = fs_window_enter(__func__, win);
    if (status != FARSIDE_OK)
        return status;
    if (name == NULL)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_ARG, "the name is null");

    char copy[FS_NAME_BYTES] = ""; /* `name` may be the window's own. */
    snprintf(copy, sizeof copy, "%s", name);
    memcpy(win->window->name, copy, sizeof copy);
    return FARSIDE_OK;
}

farside_status_t farside_win_info(const farside_win_t *win, farside_win_info_t *info)
{
    farside_status_t status = check_window(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    const struct fs_window *window = win->window;
    farside_win_info_t ours = {.name = window->name,
                               .flavor = window->flavor,
                               .hints = window->hints,
                               .rank = window->team.rank,
                               .ranks = window->team.ranks};
    return fs_sized_write("farside_win_info_t", &ours, sizeof ours, info);
}

/*
 * A query leaves a rank unmet, so a program may ask about all and the window still stays small. It
 * gives null for such a neighbour once the window is broken.
 */
static const struct fs_segment *look_at(const struct fs_window *window, int rank,
                                        struct fs_segment *scratch)
{
    const struct fs_segment *known = fs_window_find_segment(window, rank);
    if (known != NULL ||
        (fs_window_fault(window) != FARSIDE_OK && fs_node_has(fs_window_job_rank(window, rank))))
        return known;
    fs_route_describe(window, rank, scratch);
    return scratch;
}

static int first_loadable(const struct fs_window *window)
{
    const struct fs_circle *neighbours = fs_window_neighbours(window);
    for (int i = 0; i < neighbours->count; i++) {
        struct fs_segment scratch;
        const struct fs_segment *segment = look_at(window, neighbours->members[i], &scratch);
        if (segment != NULL && segment->loadable && segment->bytes > 0)
            return neighbours->members[i];
    }
    return window->team.rank;
}

farside_status_t farside_win_query(const farside_win_t *win, int rank, farside_segment_t *segment)
{
    farside_status_t status = check_window(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    const struct fs_window *window = win->window;
    if (rank == FARSIDE_NO_RANK)
        rank = first_loadable(window);
    if (rank < 0 || rank >= win->window->team.ranks)
        return FS_FAIL(FARSIDE_ERR_RANK, "%s on window \"%s\": there is no rank %d among its %d",
                       __func__, window->name, rank, win->window->team.ranks);

    struct fs_segment scratch;
    const struct fs_segment *its = look_at(window, rank, &scratch);
    if (its == NULL)
        return FS_FAIL(fs_window_fault(window),
                       "%s on window \"%s\": it is broken, and has never used rank %d", __func__,
                       window->name, rank);
    farside_segment_t ours = {
        .rank = rank,
        .route = fs_routes[its->route].counted_as,
        .reason = fs_route_reason(its),
        .driver = fs_driver_names[fs_transport.driver_of[fs_window_job_rank(window, rank)]],
        .base = its->loadable ? its->base : NULL,
        .bytes = its->has_regions ? 0 : its->bytes,
        .unit = its->unit,
        .is_on_device = its->is_on_device,
    };
    return fs_sized_write("farside_segment_t", &ours, sizeof ours, segment);
}
