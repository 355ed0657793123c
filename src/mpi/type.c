#include "type.h"

#include <pthread.h>
#include <stdlib.h>

#include "error.h"
#include "life.h"
#include "recent.h"
#include "window.h"

struct fs_mpi_registry fs_mpi_types, fs_mpi_plain_sizes;

uint16_t fs_mpi_types_generation;

static int type_keyval;
/* Keeps two threads from translating one type. Dropping a translation doesn't take it. */
static pthread_mutex_t translating = PTHREAD_MUTEX_INITIALIZER;

static void release(void *value)
{
    struct fs_mpi_type *translation = value;
    farside_type_free(translation->owned);
    free(translation);
}

struct fs_mpi_type fs_mpi_translation_of(const struct fs_mpi_decoded *decoded)
{
    farside_type_info_t info = {.size = sizeof info};
    farside_type_info(decoded->type, &info);
    return (struct fs_mpi_type){decoded->type, info.element, decoded->owned};
}

static int remember(MPI_Datatype handle, const struct fs_mpi_decoded *decoded,
                    struct fs_mpi_type **kept)
{
    farside_type_info_t info = {.size = sizeof info};
    farside_type_info(decoded->type, &info);
    const bool is_plain = decoded->owned == NULL && (int64_t)info.bytes == info.extent;

    *kept = malloc(sizeof **kept);
    if (*kept != NULL) {
        **kept = fs_mpi_translation_of(decoded);
        if ((!is_plain ||
             fs_mpi_registry_set(&fs_mpi_plain_sizes, FS_MPI_KEY(handle), (void *)info.bytes)) &&
            fs_mpi_registry_set(&fs_mpi_types, FS_MPI_KEY(handle), *kept))
            return MPI_SUCCESS;
    }
    free(*kept);
    return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for the translation of a datatype");
}

static int forget(MPI_Datatype handle, int keyval, void *translation, void *state)
{
    (void)keyval, (void)state;
    if (fs_mpi_host_is_open()) { /* Or else fs_mpi_types_stop() has released it. */
        fs_mpi_registry_remove(&fs_mpi_types, FS_MPI_KEY(handle), translation);
        release(translation);
    }
    return MPI_SUCCESS;
}

static int copy_nothing(MPI_Datatype handle, int keyval, void *state, void *value, void *copy,
                        int *flag)
{
    (void)handle, (void)keyval, (void)state, (void)value, (void)copy;
    *flag = 0;
    return MPI_SUCCESS;
}

int fs_mpi_types_start(void)
{
    return fs_mpi_host()->Type_create_keyval(copy_nothing, forget, &type_keyval, NULL);
}

void fs_mpi_types_stop(void)
{
    fs_mpi_types_generation++;
    fs_mpi_registry_clear(&fs_mpi_plain_sizes, NULL);
    fs_mpi_registry_clear(&fs_mpi_types, release);
    fs_mpi_host()->Type_free_keyval(&type_keyval);
}

/* MPI can't be asked whether a type is committed, but it checks that even for a send to nobody. */
static inline bool is_usable(MPI_Datatype handle, MPI_Win win)
{
    char unread = 0;
    return handle != MPI_DATATYPE_NULL && fs_mpi_host()->Send(&unread, 1, handle, MPI_PROC_NULL, 0,
                                                              fs_mpi_self(win)) == MPI_SUCCESS;
}

static int translate(MPI_Datatype handle)
{
    struct fs_mpi_decoded decoded;
    int error = fs_mpi_decode(handle, &decoded);
    if (error != MPI_SUCCESS)
        return error;

    struct fs_mpi_type *kept;
    if (decoded.owned != NULL)
        error = fs_mpi_class_of(farside_type_commit(decoded.owned));
    if (error == MPI_SUCCESS)
        error = remember(handle, &decoded, &kept);
    if (error != MPI_SUCCESS) {
        farside_type_free(decoded.owned);
        return error;
    }

    if (decoded.derived)
        error = fs_mpi_host()->Type_set_attr(handle, type_keyval, kept);
    if (error != MPI_SUCCESS)
        forget(handle, type_keyval, kept, NULL);
    return error;
}

const struct fs_mpi_type *fs_mpi_type_try(MPI_Datatype handle, MPI_Win win)
{
    return is_usable(handle, win) ? fs_mpi_recent_type(handle) : NULL;
}

int fs_mpi_type_find(MPI_Datatype handle, MPI_Win win, const struct fs_mpi_type **type)
{
    if (!is_usable(handle, win))
        return FS_MPI_REFUSE(MPI_ERR_TYPE, "a datatype is %s",
                             handle == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL"
                                                         : "invalid, or has not been committed");
    if ((*type = fs_mpi_recent_type(handle)) != NULL)
        return MPI_SUCCESS;

    pthread_mutex_lock(&translating);
    const int error = fs_mpi_known_type(handle) == NULL ? translate(handle) : MPI_SUCCESS;
    *type = fs_mpi_known_type(handle);
    pthread_mutex_unlock(&translating);
    return error;
}
