/* The rule for every long wait: it warns once, and later gives up. The settings say when. */
#ifndef FS_BASE_PATIENCE_H
#define FS_BASE_PATIENCE_H

#include "base/settings.h"

enum fs_patience {
    FS_KEEP_WAITING,
    FS_WARN_NOW,
    FS_GIVE_UP
};

/* What a wait should do after `waited_ns`. `*warned` starts out false, and belongs to this rule. */
static inline enum fs_patience fs_patience_after(uint64_t waited_ns, bool *warned)
{
    if (fs_settings.timeout_ns != 0 && waited_ns >= fs_settings.timeout_ns)
        return FS_GIVE_UP;
    if (fs_settings.warn_after_ns == 0 || waited_ns < fs_settings.warn_after_ns || *warned)
        return FS_KEEP_WAITING;
    *warned = true;
    return FS_WARN_NOW;
}

#endif
