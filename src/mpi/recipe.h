/* The constructor that made an MPI datatype, and its arguments, as the host reports them. */
#ifndef FS_MPI_RECIPE_H
#define FS_MPI_RECIPE_H

#include <stdint.h>

#include "host.h"

struct fs_mpi_recipe {
    int combiner;
    size_t type_count;
    MPI_Datatype *types;

    /* The numbers come in up to three arrays, each read from front to back. */
    int *ints, *next_int;
    MPI_Aint *addresses, *next_address;
    MPI_Count *larges, *next_large; /* Null unless a `_c` constructor made the type. */
};

int fs_mpi_recipe_read(MPI_Datatype handle, struct fs_mpi_recipe *recipe);
void fs_mpi_recipe_free(struct fs_mpi_recipe *recipe);

/* The same as a few words, which are equal only for types that are. */
struct fs_mpi_brief {
    size_t count;
    uint64_t words[32];
};

/* Fails unless the type is derived, has room in that, and is made of predefined types. */
bool fs_mpi_brief_read(MPI_Datatype handle, struct fs_mpi_brief *brief);

/* Whether types with this combiner are made by the user, and are freed. */
bool fs_mpi_is_derived(int combiner);

/* The next argument, where the constructor takes an int in all of its forms. */
static inline int fs_mpi_next_int(struct fs_mpi_recipe *recipe)
{
    return *recipe->next_int++;
}

/* The next argument, where it takes an int, and its `_c` form an MPI_Count. */
static inline int64_t fs_mpi_next_count(struct fs_mpi_recipe *recipe)
{
    return recipe->larges != NULL ? *recipe->next_large++ : *recipe->next_int++;
}

/* The next argument, where it takes an MPI_Aint, and its `_c` form an MPI_Count. */
static inline int64_t fs_mpi_next_address(struct fs_mpi_recipe *recipe)
{
    return recipe->larges != NULL ? *recipe->next_large++ : *recipe->next_address++;
}

#endif
