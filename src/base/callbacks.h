/* A short list of the application's functions. Any thread may read it while one adds to it. */
#ifndef FS_BASE_CALLBACKS_H
#define FS_BASE_CALLBACKS_H

#include "base/util.h"

#define FS_CALLBACKS 16

/* Its caller casts it back to its real type. */
typedef void fs_function(void);

struct fs_callback {
    fs_function *function;
    void *arg;
};

struct fs_callbacks {
    atomic_uint count; /* A release store publishes each entry. */
    struct fs_callback at[FS_CALLBACKS];
};

static inline unsigned fs_callbacks_count(const struct fs_callbacks *list)
{
    return atomic_load_explicit(&list->count, memory_order_acquire);
}

/* A null function, or one that is listed already, needs no entry. */
static inline bool fs_callbacks_lack(const struct fs_callbacks *list, struct fs_callback callback)
{
    for (unsigned i = 0; i < fs_callbacks_count(list); i++) {
        if (list->at[i].function == callback.function && list->at[i].arg == callback.arg)
            return false;
    }
    return callback.function != NULL;
}

static inline bool fs_callbacks_have_room(const struct fs_callbacks *list,
                                          struct fs_callback callback)
{
    return fs_callbacks_count(list) < FS_CALLBACKS || !fs_callbacks_lack(list, callback);
}

static inline void fs_callbacks_add(struct fs_callbacks *list, struct fs_callback callback)
{
    const unsigned count = fs_callbacks_count(list);
    if (fs_callbacks_lack(list, callback)) {
        list->at[count] = callback;
        atomic_store_explicit(&list->count, count + 1, memory_order_release);
    }
}

static inline void fs_callbacks_clear(struct fs_callbacks *list)
{
    atomic_store_explicit(&list->count, 0, memory_order_relaxed);
}

#endif
