#include "base/pool.h"

void fs_pool_clear(struct fs_pool *pool)
{
    while (pool->free != NULL)
        free(fs_pool_get(pool));
}
