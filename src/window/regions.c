#include "window/regions.h"

#include "datatype/cursor.h"
#include "window/window.h"

struct fs_empty_region {
    struct fs_empty_region *next;
    const void *base;
};

void fs_regions_clear(struct fs_regions *regions)
{
    tdestroy(regions->tree, free);
    for (struct fs_empty_region *empty; (empty = regions->empty) != NULL; free(empty))
        regions->empty = empty->next;
    *regions = (struct fs_regions){0};
}

bool fs_regions_search(struct fs_regions *regions, uint64_t start, uint64_t bytes)
{
    while (bytes > 0) {
        const struct fs_range *region = fs_range_find(&regions->tree, start, 1);
        if (region == NULL)
            return false;
        uint64_t held = fs_min(bytes, region->start + region->bytes - start);
        regions->recent = region;
        start += held;
        bytes -= held;
    }
    return true;
}

bool fs_regions_hold_layout(struct fs_regions *regions, uint64_t address,
                            const struct fs_layout *layout, size_t position, size_t bytes,
                            struct fs_range *missing)
{
    *missing = (struct fs_range){address + (uint64_t)layout->low + position, bytes};
    if (layout->dense)
        return fs_regions_hold(regions, missing->start, missing->bytes);

    /* Most layouts lie in one region, gaps and all. */
    uint64_t low = address + (uint64_t)layout->low;
    if (fs_regions_hold(regions, low, 1) && regions->recent != NULL &&
        fs_range_holds(regions->recent, low, (uint64_t)layout->high - (uint64_t)layout->low))
        return true;

    struct fs_cursor cursor;
    fs_cursor_init(&cursor, layout, position);
    for (struct fs_run run; fs_cursor_next(&cursor, bytes, &run); bytes -= run.count * run.bytes) {
        for (size_t i = 0; i < run.count; i++) {
            *missing = (struct fs_range){address + (uint64_t)run.offset + i * (uint64_t)run.stride,
                                         run.bytes};
            if (!fs_regions_hold(regions, missing->start, missing->bytes))
                return false;
        }
    }
    return true;
}

static farside_status_t add_empty(struct fs_regions *regions, const void *base)
{
    struct fs_empty_region *empty = malloc(sizeof *empty);
    if (empty == NULL)
        return FS_FAIL_MEMORY("a region");
    *empty = (struct fs_empty_region){regions->empty, base};
    regions->empty = empty;
    return FARSIDE_OK;
}

static farside_status_t add(struct fs_window *window, const void *base, size_t bytes)
{
    struct fs_regions *regions = &window->regions;
    const struct fs_range *other = fs_range_find(&regions->tree, (uintptr_t)base, bytes);
    if (other != NULL)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_REGION,
                              "%zu bytes at %p overlap the region of %zu bytes at %p", bytes, base,
                              (size_t)other->bytes, (void *)(uintptr_t)other->start);

    struct fs_range *region = malloc(sizeof *region);
    if (region != NULL)
        *region = (struct fs_range){(uintptr_t)base, bytes};
    if (region == NULL || tsearch(region, &regions->tree, fs_range_compare) == NULL) {
        free(region);
        return FS_FAIL_MEMORY("a region");
    }
    return FARSIDE_OK;
}

static bool take_out(struct fs_regions *regions, const void *base)
{
    struct fs_range *region = fs_range_find(&regions->tree, (uintptr_t)base, 1);
    if (region != NULL && region->start == (uintptr_t)base) {
        tdelete(region, &regions->tree, fs_range_compare);
        regions->recent = NULL;
        free(region);
        return true;
    }
    for (struct fs_empty_region **at = &regions->empty; *at != NULL; at = &(*at)->next) {
        struct fs_empty_region *empty = *at;
        if (empty->base == base) {
            *at = empty->next;
            free(empty);
            return true;
        }
    }
    return false;
}

static farside_status_t enter_dynamic(const char *call, const farside_win_t *win)
{
    farside_status_t status = fs_window_enter(call, win);
    if (status == FARSIDE_OK && win->window->flavor != FARSIDE_FLAVOR_DYNAMIC)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_FLAVOR, "it is not a dynamic window");
    return status;
}

farside_status_t farside_win_attach(farside_win_t *win, void *base, size_t bytes)
{
    farside_status_t status = enter_dynamic(__func__, win);
    if (status != FARSIDE_OK)
        return status;
    if (bytes > 0 && (base == NULL || (uintptr_t)base > INT64_MAX || bytes > INT64_MAX))
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_ARG, "there cannot be %zu bytes at %p",
                              bytes, base);

    fs_lock(&fs_home()->lock);
    status = bytes > 0 ? add(win->window, base, bytes) : add_empty(&win->window->regions, base);
    fs_unlock(&fs_home()->lock);
    return status;
}

static bool is_unused(struct fs_wait *wait)
{
    return ((struct fs_window_wait *)wait)->window->regions.in_use == 0;
}

farside_status_t farside_win_detach(farside_win_t *win, const void *base)
{
    farside_status_t status = enter_dynamic(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    fs_lock(&fs_home()->lock);
    bool found = take_out(&win->window->regions, base);
    struct fs_window_wait wait =
        fs_window_wait_for(&win->window->view, -1, "copies by RDMA to end", is_unused);
    if (found)
        status = fs_wait(&wait.wait);
    fs_unlock(&fs_home()->lock);
    return found ? status
                 : FS_WINDOW_FAIL(win->window, FARSIDE_ERR_REGION, "no region starts at %p", base);
}
