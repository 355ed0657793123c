#include "element.h"

#include <string.h>

const farside_type_t *fs_mpi_element(enum fs_mpi_kind kind, size_t bytes)
{
    static const struct {
        enum fs_mpi_kind kind;
        unsigned bytes;
        const farside_type_t *element;
    } elements[] = {
        {FS_MPI_BYTES, 1, FARSIDE_BYTE},
        {FS_MPI_BOOL, sizeof(bool), FARSIDE_BOOL},
        {FS_MPI_SIGNED, 1, FARSIDE_INT8},
        {FS_MPI_SIGNED, 2, FARSIDE_INT16},
        {FS_MPI_SIGNED, 4, FARSIDE_INT32},
        {FS_MPI_SIGNED, 8, FARSIDE_INT64},
        {FS_MPI_UNSIGNED, 1, FARSIDE_UINT8},
        {FS_MPI_UNSIGNED, 2, FARSIDE_UINT16},
        {FS_MPI_UNSIGNED, 4, FARSIDE_UINT32},
        {FS_MPI_UNSIGNED, 8, FARSIDE_UINT64},
        {FS_MPI_REAL, 4, FARSIDE_FLOAT},
        {FS_MPI_REAL, 8, FARSIDE_DOUBLE},
        {FS_MPI_REAL, 16, FARSIDE_FLOAT128},
        {FS_MPI_COMPLEX, 8, FARSIDE_FLOAT_COMPLEX},
        {FS_MPI_COMPLEX, 16, FARSIDE_DOUBLE_COMPLEX},
        {FS_MPI_COMPLEX, 32, FARSIDE_FLOAT128_COMPLEX},
        {FS_MPI_SIGNED_PAIR, 8, FARSIDE_INT_INT},
        {FS_MPI_REAL_PAIR, 8, FARSIDE_FLOAT_FLOAT},
        {FS_MPI_REAL_PAIR, 16, FARSIDE_DOUBLE_DOUBLE},
    };

    for (size_t i = 0; i < FS_MPI_COUNT_OF(elements); i++) {
        if (elements[i].kind == kind && elements[i].bytes == bytes)
            return elements[i].element;
    }
    return NULL;
}

/* The types that a size doesn't identify. */
static const farside_type_t *padded_element(MPI_Datatype handle)
{
    const struct {
        MPI_Datatype handle;
        const farside_type_t *element;
    } types[] = {
        {MPI_LONG_DOUBLE, FARSIDE_LONG_DOUBLE},
        {MPI_C_LONG_DOUBLE_COMPLEX, FARSIDE_LONG_DOUBLE_COMPLEX},
        {MPI_CXX_LONG_DOUBLE_COMPLEX, FARSIDE_LONG_DOUBLE_COMPLEX},
        {MPI_SHORT_INT, FARSIDE_SHORT_INT},
        {MPI_LONG_INT, FARSIDE_LONG_INT},
        {MPI_FLOAT_INT, FARSIDE_FLOAT_INT},
        {MPI_DOUBLE_INT, FARSIDE_DOUBLE_INT},
        {MPI_LONG_DOUBLE_INT, FARSIDE_LONG_DOUBLE_INT},
    };

    for (size_t i = 0; i < FS_MPI_COUNT_OF(types); i++) {
        if (types[i].handle == handle)
            return types[i].element;
    }
    return NULL;
}

/*
 * The types that every host has. The hosts allow arithmetic on MPI_BYTE. A LOGICAL is an integer
 * whose true is 1, as gfortran and flang have it.
 */
static const farside_type_t *standard_element(MPI_Datatype handle, size_t bytes)
{
    const struct {
        MPI_Datatype handle;
        enum fs_mpi_kind kind;
    } types[] = {
        {MPI_BYTE, FS_MPI_UNSIGNED},
        {MPI_PACKED, FS_MPI_BYTES},
        {MPI_C_BOOL, FS_MPI_BOOL},
        {MPI_CXX_BOOL, FS_MPI_BOOL},
        {MPI_CHAR, (char)-1 < 0 ? FS_MPI_SIGNED : FS_MPI_UNSIGNED},
        {MPI_WCHAR, FS_MPI_SIGNED},
        {MPI_SIGNED_CHAR, FS_MPI_SIGNED},
        {MPI_SHORT, FS_MPI_SIGNED},
        {MPI_INT, FS_MPI_SIGNED},
        {MPI_LONG, FS_MPI_SIGNED},
        {MPI_LONG_LONG, FS_MPI_SIGNED},
        {MPI_INT8_T, FS_MPI_SIGNED},
        {MPI_INT16_T, FS_MPI_SIGNED},
        {MPI_INT32_T, FS_MPI_SIGNED},
        {MPI_INT64_T, FS_MPI_SIGNED},
        {MPI_AINT, FS_MPI_SIGNED},
        {MPI_OFFSET, FS_MPI_SIGNED},
        {MPI_COUNT, FS_MPI_SIGNED},
        {MPI_UNSIGNED_CHAR, FS_MPI_UNSIGNED},
        {MPI_UNSIGNED_SHORT, FS_MPI_UNSIGNED},
        {MPI_UNSIGNED, FS_MPI_UNSIGNED},
        {MPI_UNSIGNED_LONG, FS_MPI_UNSIGNED},
        {MPI_UNSIGNED_LONG_LONG, FS_MPI_UNSIGNED},
        {MPI_UINT8_T, FS_MPI_UNSIGNED},
        {MPI_UINT16_T, FS_MPI_UNSIGNED},
        {MPI_UINT32_T, FS_MPI_UNSIGNED},
        {MPI_UINT64_T, FS_MPI_UNSIGNED},
        {MPI_FLOAT, FS_MPI_REAL},
        {MPI_DOUBLE, FS_MPI_REAL},
        {MPI_C_FLOAT_COMPLEX, FS_MPI_COMPLEX},
        {MPI_C_DOUBLE_COMPLEX, FS_MPI_COMPLEX},
        {MPI_CXX_FLOAT_COMPLEX, FS_MPI_COMPLEX},
        {MPI_CXX_DOUBLE_COMPLEX, FS_MPI_COMPLEX},
        {MPI_2INT, FS_MPI_SIGNED_PAIR},
        {MPI_CHARACTER, FS_MPI_UNSIGNED},
        {MPI_LOGICAL, FS_MPI_SIGNED},
        {MPI_INTEGER, FS_MPI_SIGNED},
        {MPI_REAL, FS_MPI_REAL},
        {MPI_DOUBLE_PRECISION, FS_MPI_REAL},
        {MPI_COMPLEX, FS_MPI_COMPLEX},
        {MPI_DOUBLE_COMPLEX, FS_MPI_COMPLEX},
        {MPI_2INTEGER, FS_MPI_SIGNED_PAIR},
        {MPI_2REAL, FS_MPI_REAL_PAIR},
        {MPI_2DOUBLE_PRECISION, FS_MPI_REAL_PAIR},
    };

    for (size_t i = 0; i < FS_MPI_COUNT_OF(types); i++) {
        if (types[i].handle == handle)
            return fs_mpi_element(types[i].kind, bytes);
    }
    return NULL;
}

/* Types such as MPI_REAL8 go by their names, since each build of a host has another set of them. */
static const farside_type_t *optional_element(MPI_Datatype handle, size_t bytes)
{
    static const struct {
        const char *stem;
        enum fs_mpi_kind kind;
    } families[] = {
        {"MPI_INTEGER", FS_MPI_SIGNED},
        {"MPI_LOGICAL", FS_MPI_SIGNED},
        {"MPI_REAL", FS_MPI_REAL},
        {"MPI_COMPLEX", FS_MPI_COMPLEX},
    };

    char name[MPI_MAX_OBJECT_NAME] = "";
    int length;
    fs_mpi_host()->Type_get_name(handle, name, &length);
    for (size_t i = 0; i < FS_MPI_COUNT_OF(families); i++) {
        if (strncmp(name, families[i].stem, strlen(families[i].stem)) == 0)
            return fs_mpi_element(families[i].kind, bytes);
    }
    return NULL;
}

const farside_type_t *fs_mpi_named_element(MPI_Datatype handle, size_t bytes)
{
    const farside_type_t *element = padded_element(handle);
    if (element == NULL)
        element = standard_element(handle, bytes);
    return element != NULL ? element : optional_element(handle, bytes);
}
