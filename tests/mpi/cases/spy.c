#include "spy.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness.h"

static atomic_int type_queries;

int spy_type_queries(void)
{
    return type_queries;
}

#if HAS_LARGE_COUNTS
int PMPI_Type_get_contents_c(MPI_Datatype type, MPI_Count int_count, MPI_Count address_count,
                             MPI_Count large_count, MPI_Count type_count, int ints[],
                             MPI_Aint addresses[], MPI_Count larges[], MPI_Datatype types[])
{
    union {
        void *symbol;
        __typeof__(PMPI_Type_get_contents_c) *call;
    } host = {dlsym(RTLD_NEXT, __func__)};
    type_queries++;
    return host.call(type, int_count, address_count, large_count, type_count, ints, addresses,
                     larges, types);
}
#else
int PMPI_Type_get_contents(MPI_Datatype type, int int_count, int address_count, int type_count,
                           int ints[], MPI_Aint addresses[], MPI_Datatype types[])
{
    union {
        void *symbol;
        __typeof__(PMPI_Type_get_contents) *call;
    } host = {dlsym(RTLD_NEXT, __func__)};
    type_queries++;
    return host.call(type, int_count, address_count, type_count, ints, addresses, types);
}
#endif

/* The symbol is named apart from the function, whose arguments are never read. */
#define FORBID_AS(function, symbol)                                                                \
    void function(void) __asm__(symbol);                                                           \
    void function(void)                                                                            \
    {                                                                                              \
        fputs("the host MPI was asked for " symbol "\n", stderr);                                  \
        abort();                                                                                   \
    }
#define FORBID(name)                                                                               \
    FORBID_AS(forbid_##name, "PMPI_" #name) FORBID_AS(forbid_large_##name, "PMPI_" #name "_c")

FORBID(Put)
FORBID(Get)
FORBID(Accumulate)
FORBID(Get_accumulate)
FORBID(Rput)
FORBID(Rget)
FORBID(Raccumulate)
FORBID(Rget_accumulate)
FORBID(Fetch_and_op)
FORBID(Compare_and_swap)
