#include "window/regions.h"

#include "datatype/cursor.h"
#include "memory/mapping.h"
#include "window/device.h"
#include "window/wait.h"

struct region {
    struct fs_range range;
    struct fs_shortcut *shortcut; /* Null unless neighbours can reach it by themselves. */
};

/* One address can be attached with no bytes any number of times. */
struct empty_region {
    struct fs_range range;
    size_t count;
};

void fs_regions_close(struct fs_regions *regions)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    regions->closed = true;
    regions->recent = (struct fs_range){0};
}

void fs_regions_clear(struct fs_regions *regions)
{
    tdestroy(regions->tree, free);
    tdestroy(regions->empty, free);
    while (fs_list_pop(&regions->pins) != NULL)
        continue;
}

bool fs_regions_search(struct fs_regions *regions, uint64_t start, uint64_t bytes)
{
    FS_ASSERT_HELD(&fs_home()->lock);
    while (bytes > 0) {
        const struct fs_range *region = fs_range_find(&regions->tree, start, 1);
        if (region == NULL || regions->closed)
            return false;
        const uint64_t held = fs_min(bytes, region->start + region->bytes - start);
        regions->recent = *region;
        start += held;
        bytes -= held;
    }
    return true;
}

bool fs_regions_hold_layout(struct fs_regions *regions, uint64_t offset,
                            const struct fs_layout *layout, size_t position, size_t bytes,
                            struct fs_range *missing)
{
    const uint64_t low = offset + (uint64_t)layout->low;
    *missing = (struct fs_range){low + position, bytes};
    if (layout->dense)
        return fs_regions_hold(regions, missing->start, missing->bytes);

    /* Most layouts lie in one region, gaps and all. */
    if (fs_regions_hold(regions, low, 1) &&
        fs_range_holds(&regions->recent, low, (uint64_t)layout->high - (uint64_t)layout->low))
        return true;

    struct fs_cursor cursor;
    fs_cursor_init(&cursor, layout, position);
    for (struct fs_run run; fs_cursor_next(&cursor, bytes, &run); bytes -= run.count * run.bytes) {
        for (size_t i = 0; i < run.count; i++) {
            *missing = (struct fs_range){offset + (uint64_t)run.offset + i * (uint64_t)run.stride,
                                         run.bytes};
            if (!fs_regions_hold(regions, missing->start, missing->bytes))
                return false;
        }
    }
    return true;
}

/* ---- Pins ----------------------------------------------------------------------------------- */

struct pin_wait {
    struct fs_window_wait wait;
    struct fs_range range;
    uint64_t newest;
};

static bool is_unpinned(struct fs_wait *base)
{
    const struct pin_wait *wait = (struct pin_wait *)base;
    FS_LIST_EACH (node, &wait->wait.window->regions.pins) {
        const struct fs_pin *pin = FS_CONTAINER_OF(node, struct fs_pin, node);
        if (pin->number <= wait->newest && fs_range_compare(&pin->range, &wait->range) == 0)
            return false;
    }
    return true;
}

void fs_pins_await(struct fs_window *window, struct fs_range range)
{
    struct pin_wait wait = {fs_window_wait_for(&window->view, -1,
                                               "the network or a handler to finish with its memory",
                                               is_unpinned),
                            range, window->regions.pins_made};
    fs_window_wait_endlessly(&wait.wait);
}

/* ---- Attaching and detaching ---------------------------------------------------------------- */

/* Adds an object of `bytes` bytes that starts with `range` to a tree. The rest of it is zero. */
static void *insert(void **tree, struct fs_range range, size_t bytes)
{
    struct fs_range *object = calloc(1, bytes);
    if (object == NULL)
        return NULL;
    *object = range;
    if (tsearch(object, tree, fs_range_compare) != NULL)
        return object;
    free(object);
    return NULL;
}

static void erase(void **tree, struct fs_range *object)
{
    tdelete(object, tree, fs_range_compare);
    free(object);
}

static farside_status_t add_to(struct fs_window *window, struct fs_regions *regions,
                               struct fs_range range, struct region **added)
{
    const struct fs_range *other = fs_range_find(&regions->tree, range.start, range.bytes);
    if (other != NULL)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_REGION,
                              "%zu bytes at %p overlap the region of %zu bytes at %p",
                              (size_t)range.bytes, (void *)(uintptr_t)range.start,
                              (size_t)other->bytes, (void *)(uintptr_t)other->start);
    *added = insert(&regions->tree, range, sizeof **added);
    return *added != NULL ? FARSIDE_OK : FS_FAIL_MEMORY("a region");
}

farside_status_t fs_regions_add_on_device(struct fs_window *window, struct fs_range range)
{
    return add_to(window, &fs_window_device_part(window)->regions, range, &(struct region *){0});
}

farside_status_t fs_regions_add_at(struct fs_window *window, struct fs_range range, uint64_t place)
{
    struct region *region = NULL;
    const farside_status_t status = add_to(window, &window->regions, range, &region);
    if (status != FARSIDE_OK)
        return status;

    if (fs_window_self(window)->takes_shortcuts) {
        if (place != 0)
            region->shortcut = fs_shortcut_add(window, range, place);
        else if (range.bytes > FS_LEAST_KERNEL_BYTES)
            region->shortcut = fs_shortcut_add(window, range, FS_SHORTCUT_PRIVATE);
    }
    return FARSIDE_OK;
}

farside_status_t fs_regions_add(struct fs_window *window, struct fs_range range)
{
    const bool needs_place = fs_window_self(window)->takes_shortcuts;
    return fs_regions_add_at(
        window, range,
        needs_place ? fs_place_in_file(fs_place_of((void *)(uintptr_t)range.start, range.bytes))
                    : 0);
}

static farside_status_t add_empty(struct fs_regions *regions, uint64_t start)
{
    struct empty_region *empty = (struct empty_region *)fs_range_find(&regions->empty, start, 1);
    if (empty == NULL)
        empty = insert(&regions->empty, (struct fs_range){start, 1}, sizeof *empty);
    if (empty == NULL)
        return FS_FAIL_MEMORY("a region");
    empty->count++;
    return FARSIDE_OK;
}

static bool remove_from_device(struct fs_window *window, uint64_t start)
{
    struct fs_device_part *part = fs_window_device_part(window);
    struct fs_range *region = part != NULL ? fs_range_find(&part->regions.tree, start, 1) : NULL;
    if (region == NULL || region->start != start)
        return false;

    const struct fs_range range = *region;
    erase(&part->regions.tree, region);
    part->regions.recent = (struct fs_range){0};
    fs_leases_recall(window, range);
    fs_pins_await(window, range);
    fs_window_await_device(window);
    return true;
}

farside_status_t fs_regions_remove(struct fs_window *window, uint64_t start)
{
    struct fs_regions *regions = &window->regions;
    struct fs_range *region = fs_range_find(&regions->tree, start, 1);
    if (region != NULL && region->start == start) {
        const struct fs_range range = *region;
        struct fs_shortcut *shortcut = ((struct region *)region)->shortcut;
        fs_adoption_tally(window);
        erase(&regions->tree, region);
        regions->recent = (struct fs_range){0};
        fs_adoption_end(window, range);
        if (shortcut != NULL)
            fs_shortcut_remove(window, shortcut);
        fs_leases_recall(window, range);
        fs_pins_await(window, range);
        return FARSIDE_OK;
    }

    if (remove_from_device(window, start))
        return FARSIDE_OK;

    struct empty_region *empty = (struct empty_region *)fs_range_find(&regions->empty, start, 1);
    if (empty == NULL)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_REGION, "no region starts at %p",
                              (void *)(uintptr_t)start);
    if (--empty->count == 0)
        erase(&regions->empty, &empty->range);
    return FARSIDE_OK;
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

    struct fs_device *device;
    fs_kinds_look();
    status = fs_window_find_device(win->window, base, bytes, &device);
    if (status != FARSIDE_OK)
        return status;

    const struct fs_range range = {(uintptr_t)base, bytes};
    fs_lock(&fs_home()->lock);
    if (bytes == 0)
        status = add_empty(&win->window->regions, range.start);
    else
        status = (device != NULL ? fs_regions_add_on_device : fs_regions_add)(win->window, range);
    fs_unlock(&fs_home()->lock);
    return status;
}

farside_status_t farside_win_detach(farside_win_t *win, const void *base)
{
    farside_status_t status = enter_dynamic(__func__, win);
    if (status != FARSIDE_OK)
        return status;

    fs_lock(&fs_home()->lock);
    status = fs_regions_remove(win->window, (uintptr_t)base);
    fs_unlock(&fs_home()->lock);
    return status;
}
