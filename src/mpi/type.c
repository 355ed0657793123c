#include "type.h"

#include <pthread.h>
#include <stdlib.h>

#include "decode.h"
#include "element.h"
#include "error.h"
#include "job.h"

struct fs_mpi_registry fs_mpi_types, fs_mpi_plain_sizes;

static int type_keyval;
/* Keeps two threads from translating one type. Dropping a translation doesn't take it. */
static pthread_mutex_t translating = PTHREAD_MUTEX_INITIALIZER;

static void release(void *value)
{
    struct fs_mpi_type *translation = value;
    farside_type_free(translation->owned);
    free(translation);
}

static int remember(MPI_Datatype handle, struct fs_mpi_type translation, struct fs_mpi_type **kept)
{
    *kept = malloc(sizeof **kept);
    if (*kept != NULL) {
        **kept = translation;
        if (fs_mpi_registry_set(&fs_mpi_types, FS_MPI_KEY(handle), *kept))
            return MPI_SUCCESS;
    }
    free(*kept);
    return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for the translation of a datatype");
}

static int forget(MPI_Datatype handle, int keyval, void *translation, void *state)
{
    (void)keyval, (void)state;
    if (fs_mpi_job.running) { /* Or else fs_mpi_types_stop() has released it. */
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

static int remember_element(MPI_Datatype handle, const farside_type_t *element)
{
    if (fs_mpi_known_type(handle) != NULL)
        return MPI_SUCCESS; /* Some types have two names. */

    farside_type_info_t info = {.size = sizeof info};
    farside_type_info(element, &info);
    if ((int64_t)info.bytes == info.extent &&
        !fs_mpi_registry_set(&fs_mpi_plain_sizes, FS_MPI_KEY(handle), (void *)info.bytes))
        return FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for the table of datatypes");

    struct fs_mpi_type *kept;
    return remember(handle, (struct fs_mpi_type){element, NULL}, &kept);
}

int fs_mpi_types_start(void)
{
    int error = fs_mpi_elements_each(remember_element);
    if (error != MPI_SUCCESS)
        return error;
    return fs_mpi_host()->Type_create_keyval(copy_nothing, forget, &type_keyval, NULL);
}

void fs_mpi_types_stop(void)
{
    fs_mpi_registry_clear(&fs_mpi_plain_sizes, NULL);
    fs_mpi_registry_clear(&fs_mpi_types, release);
    fs_mpi_host()->Type_free_keyval(&type_keyval);
}

/* MPI can't be asked whether a type is committed, but it checks that even for a send to nobody. */
static int check_usable(MPI_Datatype handle)
{
    if (handle == MPI_DATATYPE_NULL)
        return FS_MPI_REFUSE(MPI_ERR_TYPE, "a datatype is MPI_DATATYPE_NULL");

    char unread = 0;
    if (fs_mpi_host()->Send(&unread, 1, handle, MPI_PROC_NULL, 0, fs_mpi_job.self) != MPI_SUCCESS)
        return FS_MPI_REFUSE(MPI_ERR_TYPE, "a datatype is invalid, or has not been committed");
    return MPI_SUCCESS;
}

static int translate(MPI_Datatype handle)
{
    int error = check_usable(handle);
    if (error != MPI_SUCCESS)
        return error;

    struct fs_mpi_decoded decoded;
    error = fs_mpi_decode(handle, &decoded);
    if (error != MPI_SUCCESS)
        return error;

    struct fs_mpi_type *kept;
    if (decoded.owned != NULL)
        error = fs_mpi_class_of(farside_type_commit(decoded.owned));
    if (error == MPI_SUCCESS)
        error = remember(handle, (struct fs_mpi_type){decoded.type, decoded.owned}, &kept);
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

int fs_mpi_type_of(MPI_Datatype handle, const farside_type_t **type)
{
    const struct fs_mpi_type *known;
    while (FS_MPI_UNLIKELY((known = fs_mpi_known_type(handle)) == NULL)) {
        pthread_mutex_lock(&translating);
        int error = fs_mpi_known_type(handle) == NULL ? translate(handle) : MPI_SUCCESS;
        pthread_mutex_unlock(&translating);
        if (error != MPI_SUCCESS)
            return error;
    }
    *type = known->type;
    return MPI_SUCCESS;
}
