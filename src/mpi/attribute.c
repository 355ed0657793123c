/*
 * The predefined attributes of a window. The host has the user's own. The Fortran bindings don't
 * fetch attributes through the C call, so each host has one more way in.
 */
#include <string.h>

#include "window.h"

/* In C, the base is the attribute's value, and the others are pointers to theirs. */
struct attribute {
    void *in_c;
    MPI_Aint in_fortran;
};

static bool find_predefined(MPI_Win win, int keyval, struct attribute *attribute)
{
    struct fs_mpi_window *window = fs_mpi_window(win);
    if (window == NULL)
        return false;

    switch (keyval) {
    case MPI_WIN_BASE:
        *attribute = (struct attribute){window->base, (MPI_Aint)window->base};
        return true;
    case MPI_WIN_SIZE:
        *attribute = (struct attribute){&window->size, window->size};
        return true;
    case MPI_WIN_DISP_UNIT:
        *attribute = (struct attribute){&window->unit, window->unit};
        return true;
    case MPI_WIN_CREATE_FLAVOR:
        *attribute = (struct attribute){&window->flavor, window->flavor};
        return true;
    case MPI_WIN_MODEL:
        *attribute = (struct attribute){&window->model, window->model};
        return true;
    default:
        return false;
    }
}

/* The host answers first, which checks the arguments and sets the flag in the caller's language. */
int PMPI_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag)
{
    struct attribute attribute;
    int error = fs_mpi_host()->Win_get_attr(win, keyval, value, flag);
    if (error == MPI_SUCCESS && find_predefined(win, keyval, &attribute))
        memcpy(value, &attribute.in_c, sizeof attribute.in_c);
    return error;
}

#if defined(OPEN_MPI)

/* All three bindings come through this subroutine. */
typedef void fortran_get_attr_t(MPI_Fint *win, MPI_Fint *keyval, MPI_Aint *value, void *flag,
                                MPI_Fint *error);
FS_MPI_PUBLIC fortran_get_attr_t pmpi_win_get_attr_;

void pmpi_win_get_attr_(MPI_Fint *win, MPI_Fint *keyval, MPI_Aint *value, void *flag,
                        MPI_Fint *error)
{
    static fs_mpi_function_t *_Atomic cache, *_Atomic converter;
    MPI_Fint result;
    ((fortran_get_attr_t *)fs_mpi_host_remember("ompi_win_get_attr_f", &cache))(win, keyval, value,
                                                                                flag, &result);
    MPI_Win handle = ((MPI_Win(*)(MPI_Fint))fs_mpi_host_remember("PMPI_Win_f2c", &converter))(*win);
    struct attribute attribute;
    if (result == MPI_SUCCESS && find_predefined(handle, *keyval, &attribute))
        *value = attribute.in_fortran;
    if (error != NULL)
        *error = result;
}

/* Its names under each compiler's convention. */
#define FORTRAN_NAME FS_MPI_PUBLIC __attribute__((weak, alias("pmpi_win_get_attr_")))
FORTRAN_NAME fortran_get_attr_t pmpi_win_get_attr, pmpi_win_get_attr__, PMPI_WIN_GET_ATTR;
FORTRAN_NAME fortran_get_attr_t mpi_win_get_attr, mpi_win_get_attr_, mpi_win_get_attr__;
FORTRAN_NAME fortran_get_attr_t MPI_WIN_GET_ATTR;

#elif !defined(MPI_ABI_VERSION) /* The bindings of the standard ABI can only use the C call. */

/* All three bindings come through this function, with keyvals that are one above C's. */
typedef int internal_get_attr_t(MPI_Win win, int keyval, void *value, int *flag, int value_kind);
FS_MPI_PUBLIC internal_get_attr_t MPII_Win_get_attr;

int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag, int value_kind)
{
    static fs_mpi_function_t *_Atomic cache;
    int error = ((internal_get_attr_t *)fs_mpi_host_remember("MPII_Win_get_attr", &cache))(
        win, keyval, value, flag, value_kind);
    struct attribute attribute;
    if (error == MPI_SUCCESS && find_predefined(win, keyval - 1, &attribute))
        memcpy(value, &attribute.in_fortran, sizeof attribute.in_fortran);
    return error;
}

#endif
