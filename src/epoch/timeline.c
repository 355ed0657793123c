#include "epoch/timeline.h"

#include "base/trace.h"

#define CATEGORY "epoch"

static const char *const names[] = {
    [FS_EPOCH_FENCE_IDLE] = "fence", [FS_EPOCH_FENCE] = "fence",       [FS_EPOCH_START] = "start",
    [FS_EPOCH_LOCK] = "lock",        [FS_EPOCH_LOCK_ALL] = "lock_all",
};

/* A window has two tracks, since an exposure and an access epoch overlap without nesting. */
static void mark(const struct fs_window *window, bool exposure, const char *name, bool opens)
{
    FS_ASSERT_GUARDED(window);
    const uint64_t track = window->team.id * 2 + exposure;
    if (opens)
        fs_trace_begin(CATEGORY, name, track,
                       (struct fs_trace_field[]){{"window", .text = window->name}, {0}});
    else
        fs_trace_end(CATEGORY, name, track);
}

void fs_timeline_access(const struct fs_window *window, enum fs_epoch_mode mode)
{
    const enum fs_epoch_mode before = fs_epoch_mode(window);
    /* A fence's first operation, or one more lock, goes on with the same epoch. */
    if (mode == FS_EPOCH_FENCE || (mode == FS_EPOCH_LOCK && before == FS_EPOCH_LOCK))
        return;
    if (before != FS_EPOCH_NONE)
        mark(window, false, names[before], false);
    if (mode != FS_EPOCH_NONE)
        mark(window, false, names[mode], true);
}

void fs_timeline_exposure(const struct fs_window *window, bool exposed)
{
    mark(window, true, "post", exposed);
}
