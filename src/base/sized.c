#include "base/sized.h"

#include <string.h>

#include "base/error.h"

/* No struct will grow this large, so a larger size means one that was never set. */
#define MAX_SIZE 4096

static farside_status_t read_size(const char *name, const void *theirs, size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > MAX_SIZE)
        return FS_FAIL(FARSIDE_ERR_ARG, "the size field of a %s is %zu; set it to sizeof(%s)", name,
                       *size, name);
    return FARSIDE_OK;
}

farside_status_t fs_sized_read(const char *name, const void *theirs, size_t our_size, void *ours)
{
    memset(ours, 0, our_size);
    if (theirs == NULL)
        return FARSIDE_OK;

    size_t size;
    farside_status_t status = read_size(name, theirs, &size);
    if (status != FARSIDE_OK)
        return status;

    for (size_t i = our_size; i < size; i++) {
        if (((const char *)theirs)[i] != 0)
            return FS_FAIL(FARSIDE_ERR_ARG, "byte %zu of a %s is set, which needs a later Farside",
                           i, name);
    }
    memcpy(ours, theirs, fs_min(size, our_size));
    return FARSIDE_OK;
}

farside_status_t fs_sized_write(const char *name, const void *ours, size_t our_size, void *theirs)
{
    if (theirs == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "the %s to fill is null", name);

    size_t size;
    farside_status_t status = read_size(name, theirs, &size);
    if (status != FARSIDE_OK)
        return status;

    memset(theirs, 0, size);
    memcpy(theirs, ours, fs_min(size, our_size));
    memcpy(theirs, &size, sizeof size);
    return FARSIDE_OK;
}
