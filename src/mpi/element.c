#include "element.h"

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

typedef int visit_t(MPI_Datatype handle, const farside_type_t *element);

struct sized {
    MPI_Datatype handle;
    enum fs_mpi_kind kind;
};

static int visit_sized(const struct sized *types, size_t count, visit_t *visit)
{
    int error = MPI_SUCCESS;
    for (size_t i = 0; i < count && error == MPI_SUCCESS; i++) {
        /* A host that was built without a language has null or empty types for it. */
        int bytes = 0;
        if (types[i].handle != MPI_DATATYPE_NULL)
            fs_mpi_host()->Type_size(types[i].handle, &bytes);
        const farside_type_t *element = fs_mpi_element(types[i].kind, (size_t)bytes);
        if (element != NULL)
            error = visit(types[i].handle, element);
    }
    return error;
}

static int visit_c_types(visit_t *visit)
{
    const struct sized types[] = {
        {MPI_BYTE, FS_MPI_BYTES},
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
    };
    return visit_sized(types, FS_MPI_COUNT_OF(types), visit);
}

/* A LOGICAL is an integer whose true is 1, as gfortran and flang have it. */
static int visit_fortran_types(visit_t *visit)
{
    const struct sized types[] = {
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
#ifdef MPI_INTEGER8
        {MPI_INTEGER1, FS_MPI_SIGNED},
        {MPI_INTEGER2, FS_MPI_SIGNED},
        {MPI_INTEGER4, FS_MPI_SIGNED},
        {MPI_INTEGER8, FS_MPI_SIGNED},
#endif
#ifdef MPI_LOGICAL8
        {MPI_LOGICAL1, FS_MPI_SIGNED},
        {MPI_LOGICAL2, FS_MPI_SIGNED},
        {MPI_LOGICAL4, FS_MPI_SIGNED},
        {MPI_LOGICAL8, FS_MPI_SIGNED},
#endif
#ifdef MPI_REAL8
        {MPI_REAL4, FS_MPI_REAL},
        {MPI_REAL8, FS_MPI_REAL},
        {MPI_COMPLEX8, FS_MPI_COMPLEX},
        {MPI_COMPLEX16, FS_MPI_COMPLEX},
#endif
#ifdef MPI_REAL16
        {MPI_REAL16, FS_MPI_REAL},
#endif
#ifdef MPI_COMPLEX32
        {MPI_COMPLEX32, FS_MPI_COMPLEX},
#endif
    };
    return visit_sized(types, FS_MPI_COUNT_OF(types), visit);
}

/* The types that a size doesn't identify. */
static int visit_padded_types(visit_t *visit)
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

    int error = MPI_SUCCESS;
    for (size_t i = 0; i < FS_MPI_COUNT_OF(types) && error == MPI_SUCCESS; i++) {
        if (types[i].handle != MPI_DATATYPE_NULL)
            error = visit(types[i].handle, types[i].element);
    }
    return error;
}

int fs_mpi_elements_each(visit_t *visit)
{
    int error = visit_c_types(visit);
    if (error == MPI_SUCCESS)
        error = visit_fortran_types(visit);
    if (error == MPI_SUCCESS)
        error = visit_padded_types(visit);
    return error;
}
