/* Testing and waiting for signals in the caller's own segment. */
#include <inttypes.h>

#include "rma/rma.h"
#include "route/route.h"
#include "window/device.h"
#include "window/watchers.h"

struct watching {
    struct fs_window_wait wait;
    const struct fs_segment *self;
    farside_watch_t *watches;
    uint64_t shift; /* Added to each watch's `disp`, it gives the displacement. */
    size_t count, needed, met;
    bool has_device; /* Some of the window is on one. */
};

#define COMPARE_FLAGS ((unsigned)(FARSIDE_COMPARE_SIGNED | FARSIDE_COMPARE_32_BITS))

static size_t bytes_of(const farside_watch_t *watch)
{
    return watch->compare & FARSIDE_COMPARE_32_BITS ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* Acquire pairs with fs_atomic_signal(). */
static uint64_t load(void *word, farside_compare_t how)
{
    if (!(how & FARSIDE_COMPARE_32_BITS))
        return atomic_load_explicit((_Atomic uint64_t *)word, memory_order_acquire);
    const uint32_t half = atomic_load_explicit((_Atomic uint32_t *)word, memory_order_acquire);
    return how & FARSIDE_COMPARE_SIGNED ? (uint64_t)(int64_t)(int32_t)half : half;
}

static bool compare(uint64_t seen, farside_compare_t how, uint64_t value)
{
    /* With their signs flipped, signed numbers are in the order of unsigned ones. */
    const uint64_t flip = how & FARSIDE_COMPARE_SIGNED ? UINT64_C(1) << 63 : 0;
    seen ^= flip;
    value ^= flip;
    switch (how & ~COMPARE_FLAGS) {
    case FARSIDE_COMPARE_EQ:
        return seen == value;
    case FARSIDE_COMPARE_NE:
        return seen != value;
    case FARSIDE_COMPARE_LT:
        return seen < value;
    case FARSIDE_COMPARE_LE:
        return seen <= value;
    case FARSIDE_COMPARE_GT:
        return seen > value;
    default:
        return seen >= value;
    }
}

/* Copies the word if it is on a device. If that fails, the window breaks. */
static FS_COLD void *bring(struct fs_window *window, void *word, size_t bytes, uint64_t *copy)
{
    const struct fs_layout layout = fs_layout_of_bytes(bytes);
    struct fs_device *device;
    farside_status_t status = fs_device_find("signal", word, &layout, &device, NULL);
    if (status == FARSIDE_OK && device == NULL)
        return word;
    if (status == FARSIDE_OK)
        status = fs_device_pack(device, &layout, 0, bytes, word, copy);
    fs_window_break(window, status);
    return copy;
}

/* It is true too once the device has failed. */
static bool look(struct fs_wait *base)
{
    struct watching *watching = (struct watching *)base;
    struct fs_window *window = watching->wait.window;
    watching->met = 0;
    for (size_t i = 0; i < watching->count; i++) {
        farside_watch_t *watch = &watching->watches[i];
        uint64_t copy = 0;
        void *word = fs_segment_address(watching->self,
                                        (watch->disp + watching->shift) * watching->self->unit);
        if (FS_UNLIKELY(watching->has_device))
            word = bring(window, word, bytes_of(watch), &copy);
        watch->seen = load(word, watch->compare);
        watch->met = compare(watch->seen, watch->compare, watch->value);
        watching->met += watch->met;
    }
    return watching->met >= watching->needed ||
           (FS_UNLIKELY(watching->has_device) && fs_window_fault(window) != FARSIDE_OK);
}

static void ask_to_be_woken(struct fs_wait *base)
{
    fs_watchers_join(((struct watching *)base)->wait.window);
}

static bool is_attached(struct fs_window *window, uint64_t address, size_t bytes)
{
    fs_lock(&fs_home()->lock);
    struct fs_regions *on_device = fs_window_device_regions(window);
    const bool attached = fs_regions_hold(&window->regions, address, bytes) ||
                          (on_device != NULL && fs_regions_hold(on_device, address, bytes));
    fs_unlock(&fs_home()->lock);
    return attached;
}

static farside_status_t check_watch(struct fs_window *window, const farside_watch_t *watch,
                                    uint64_t shift)
{
    const struct fs_segment *self = fs_window_self(window);
    const unsigned comparison = watch->compare & ~COMPARE_FLAGS;
    const size_t bytes = bytes_of(watch);
    uint64_t offset;
    if (comparison < FARSIDE_COMPARE_EQ || comparison > FARSIDE_COMPARE_GE)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "%d is not a comparison",
                              (int)watch->compare);
    if (__builtin_mul_overflow(watch->disp + shift, self->unit, &offset) ||
        !fs_segment_holds(self, offset, bytes) ||
        (self->has_regions && !is_attached(window, offset, bytes)))
        return FS_WINDOW_FAIL(
            window, FARSIDE_ERR_RANGE,
            "the signal at displacement %" PRIu64 " is outside the caller's memory", watch->disp);
    if ((uintptr_t)fs_segment_address(self, offset) % bytes != 0)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG,
                              "the signal at displacement %" PRIu64 " is not aligned to %zu bytes",
                              watch->disp, bytes);
    return FARSIDE_OK;
}

static farside_status_t begin(const char *call, farside_win_t *win, struct watching *watching)
{
    farside_status_t status = fs_window_enter(call, win);
    if (status != FARSIDE_OK)
        return status;

    struct fs_window *window = win->window;
    if (watching->watches == NULL && watching->count > 0)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "the list is null, with a count of %zu",
                              watching->count);
    if (watching->needed > watching->count)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_ARG, "it needs %zu signals of %zu",
                              watching->needed, watching->count);
    for (size_t i = 0; i < watching->count; i++) {
        /* The regions of a broken window may have been closed. */
        status = check_watch(window, &watching->watches[i], watching->shift);
        if (status != FARSIDE_OK)
            return fs_route_leave(win, fs_latest(status, fs_window_health(window)));
    }

    watching->self = fs_window_self(window);
    watching->has_device = fs_window_device_part(window) != NULL;
    watching->wait = fs_window_wait_for(win, -1, "signals", look);
    return FARSIDE_OK;
}

/* A signal that has not met its condition may still have been seen to change. */
static void tell_checker(farside_win_t *win, const struct watching *watching)
{
    for (size_t i = 0; FS_UNLIKELY(fs_checker != NULL) && i < watching->count; i++)
        fs_checker->signal_seen(
            win, (watching->watches[i].disp + watching->shift) * watching->self->unit,
            bytes_of(&watching->watches[i]));
}

static farside_status_t conclude(farside_win_t *win, const struct watching *watching,
                                 farside_status_t status)
{
    tell_checker(win, watching);
    if (FS_UNLIKELY(watching->has_device) && status == FARSIDE_OK)
        status = fs_window_health(win->window);
    return fs_route_leave(win, status);
}

farside_status_t farside_signal_test(farside_win_t *win, size_t count, farside_watch_t *watches,
                                     size_t *met)
{
    struct watching watching = {.watches = watches, .count = count, .needed = count};
    farside_status_t status = begin(__func__, win, &watching);
    if (status != FARSIDE_OK)
        return status;
    if (met == NULL)
        return FS_WINDOW_FAIL(win->window, FARSIDE_ERR_ARG, "the output is null");

    if (!look(&watching.wait.wait)) {
        fs_pause(win->context);
        if (!look(&watching.wait.wait))
            status = fs_window_health(win->window);
    }
    status = conclude(win, &watching, status);
    if (status == FARSIDE_OK)
        *met = watching.met;
    return status;
}

farside_status_t fs_signal_wait(const char *call, farside_win_t *win, uint64_t shift, size_t count,
                                farside_watch_t *watches, size_t needed, uint64_t timeout_ns)
{
    struct watching watching = {
        .watches = watches, .shift = shift, .count = count, .needed = needed};
    farside_status_t status = begin(call, win, &watching);
    if (status != FARSIDE_OK)
        return status;
    if (look(&watching.wait.wait))
        return conclude(win, &watching, FARSIDE_OK);

    /* Running out of time leaves nothing half-done, so it does not break the window. */
    watching.wait.wait.patience_ns = fs_max(timeout_ns, 1);
    watching.wait.wait.unannounced = true;
    watching.wait.wait.before_sleep = ask_to_be_woken;
    fs_lock(&win->context->lock);
    status = fs_wait(&watching.wait.wait);
    fs_unlock(&win->context->lock);
    fs_watchers_leave(win->window);
    return conclude(win, &watching, status);
}

farside_status_t farside_signal_wait(farside_win_t *win, size_t count, farside_watch_t *watches,
                                     size_t needed, uint64_t timeout_ns)
{
    return fs_signal_wait(__func__, win, 0, count, watches, needed, timeout_ns);
}
