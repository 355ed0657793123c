/* A free list of equal objects in front of malloc. Its owner serialises access. */
#ifndef FS_BASE_POOL_H
#define FS_BASE_POOL_H

#include <stdlib.h>

struct fs_pool {
    size_t object_size; /* At least a pointer. */
    void *free;         /* Each free object starts with a pointer to the next. */
};

/* Returns an object with undefined contents, or null if memory has run out. */
static inline void *fs_pool_get(struct fs_pool *pool)
{
    void *object = pool->free;
    if (object == NULL)
        return malloc(pool->object_size);
    pool->free = *(void **)object;
    return object;
}

static inline void fs_pool_put(struct fs_pool *pool, void *object)
{
    *(void **)object = pool->free;
    pool->free = object;
}

/* Frees the objects that were put back. */
void fs_pool_clear(struct fs_pool *pool);

#endif
