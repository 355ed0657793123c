#include "recipe.h"

#include <stdlib.h>

#include "error.h"

struct envelope {
    fs_mpi_count_t ints, addresses, larges, types;
    int combiner;
};

static int get_envelope(MPI_Datatype handle, struct envelope *envelope)
{
#if FS_MPI_HAS_LARGE_COUNTS
    return fs_mpi_host()->Type_get_envelope_c(handle, &envelope->ints, &envelope->addresses,
                                              &envelope->larges, &envelope->types,
                                              &envelope->combiner);
#else
    envelope->larges = 0;
    return fs_mpi_host()->Type_get_envelope(handle, &envelope->ints, &envelope->addresses,
                                            &envelope->types, &envelope->combiner);
#endif
}

static int get_contents(MPI_Datatype handle, const struct envelope *envelope,
                        struct fs_mpi_recipe *recipe)
{
#if FS_MPI_HAS_LARGE_COUNTS
    return fs_mpi_host()->Type_get_contents_c(handle, envelope->ints, envelope->addresses,
                                              envelope->larges, envelope->types, recipe->ints,
                                              recipe->addresses, recipe->larges, recipe->types);
#else
    return fs_mpi_host()->Type_get_contents(handle, envelope->ints, envelope->addresses,
                                            envelope->types, recipe->ints, recipe->addresses,
                                            recipe->types);
#endif
}

bool fs_mpi_is_derived(int combiner)
{
    return combiner != MPI_COMBINER_NAMED && combiner != MPI_COMBINER_F90_INTEGER &&
           combiner != MPI_COMBINER_F90_REAL && combiner != MPI_COMBINER_F90_COMPLEX;
}

/* Null for an empty array. */
static void *allocate(fs_mpi_count_t count, size_t size, bool *failed)
{
    if (count == 0)
        return NULL;
    void *array = calloc((size_t)count, size);
    *failed |= array == NULL;
    return array;
}

int fs_mpi_recipe_read(MPI_Datatype handle, struct fs_mpi_recipe *recipe)
{
    struct envelope envelope;
    int error = get_envelope(handle, &envelope);
    if (error != MPI_SUCCESS)
        return error;

    *recipe = (struct fs_mpi_recipe){.combiner = envelope.combiner};
    if (envelope.combiner == MPI_COMBINER_NAMED)
        return MPI_SUCCESS;

    bool failed = false;
    recipe->next_int = recipe->ints = allocate(envelope.ints, sizeof(int), &failed);
    recipe->next_address = recipe->addresses =
        allocate(envelope.addresses, sizeof(MPI_Aint), &failed);
    recipe->next_large = recipe->larges = allocate(envelope.larges, sizeof(MPI_Count), &failed);
    recipe->types = allocate(envelope.types, sizeof(MPI_Datatype), &failed);

    error = failed ? FS_MPI_REFUSE(MPI_ERR_NO_MEM, "no memory for the contents of a datatype")
                   : get_contents(handle, &envelope, recipe);
    if (error == MPI_SUCCESS)
        recipe->type_count = (size_t)envelope.types;
    else
        fs_mpi_recipe_free(recipe);
    return error;
}

void fs_mpi_recipe_free(struct fs_mpi_recipe *recipe)
{
    for (size_t i = 0; i < recipe->type_count; i++) {
        struct envelope envelope;
        if (get_envelope(recipe->types[i], &envelope) == MPI_SUCCESS &&
            fs_mpi_is_derived(envelope.combiner))
            fs_mpi_host()->Type_free(&recipe->types[i]);
    }
    free(recipe->types);
    free(recipe->larges);
    free(recipe->addresses);
    free(recipe->ints);
}
