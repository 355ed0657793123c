#include "recipe.h"

#include <stdlib.h>

#include "error.h"
#include "type.h"

struct envelope {
    MPI_Count ints, addresses, larges, types;
    int combiner;
};

static inline int get_envelope(MPI_Datatype handle, struct envelope *envelope)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    if (host->Type_get_envelope_c != NULL)
        return host->Type_get_envelope_c(handle, &envelope->ints, &envelope->addresses,
                                         &envelope->larges, &envelope->types, &envelope->combiner);

    int ints = 0, addresses = 0, types = 0, combiner = 0;
    const int error = host->Type_get_envelope(handle, &ints, &addresses, &types, &combiner);
    *envelope = (struct envelope){ints, addresses, 0, types, combiner};
    return error;
}

static inline int get_contents(MPI_Datatype handle, const struct envelope *envelope,
                               struct fs_mpi_recipe *recipe)
{
    const struct fs_mpi_host *host = fs_mpi_host();
    if (host->Type_get_contents_c != NULL)
        return host->Type_get_contents_c(handle, envelope->ints, envelope->addresses,
                                         envelope->larges, envelope->types, recipe->ints,
                                         recipe->addresses, recipe->larges, recipe->types);
    return host->Type_get_contents(handle, (int)envelope->ints, (int)envelope->addresses,
                                   (int)envelope->types, recipe->ints, recipe->addresses,
                                   recipe->types);
}

bool fs_mpi_is_derived(int combiner)
{
    return combiner != MPI_COMBINER_NAMED && combiner != MPI_COMBINER_F90_INTEGER &&
           combiner != MPI_COMBINER_F90_REAL && combiner != MPI_COMBINER_F90_COMPLEX &&
           combiner != FS_MPI_COMBINER_VALUE_INDEX;
}

/* Null for an empty array. */
static void *allocate(MPI_Count count, size_t size, bool *failed)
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

static inline bool is_predefined(MPI_Datatype handle)
{
    struct envelope envelope;
    return fs_mpi_plain_size(handle) != 0 || get_envelope(handle, &envelope) != MPI_SUCCESS ||
           !fs_mpi_is_derived(envelope.combiner);
}

/* The host has given out a reference to each derived type among a type's contents. */
static void free_types(MPI_Datatype *types, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_predefined(types[i]))
            fs_mpi_host()->Type_free(&types[i]);
    }
}

void fs_mpi_recipe_free(struct fs_mpi_recipe *recipe)
{
    free_types(recipe->types, recipe->type_count);
    free(recipe->types);
    free(recipe->larges);
    free(recipe->addresses);
    free(recipe->ints);
}

/* The host writes the arrays behind each other, the widest first, so each is aligned. */
bool fs_mpi_brief_read(MPI_Datatype handle, struct fs_mpi_brief *brief)
{
    struct envelope envelope;
    if (get_envelope(handle, &envelope) != MPI_SUCCESS || !fs_mpi_is_derived(envelope.combiner) ||
        envelope.ints + envelope.addresses + envelope.larges + envelope.types >=
            (MPI_Count)FS_MPI_COUNT_OF(brief->words))
        return false;

    struct fs_mpi_recipe recipe;
    recipe.larges = (void *)&brief->words[1];
    recipe.addresses = (void *)(recipe.larges + envelope.larges);
    recipe.types = (void *)(recipe.addresses + envelope.addresses);
    recipe.ints = (void *)(recipe.types + envelope.types);
    const size_t bytes = (size_t)((char *)(recipe.ints + envelope.ints) - (char *)brief->words);
    brief->count = (bytes + sizeof *brief->words - 1) / sizeof *brief->words;
    brief->words[brief->count - 1] = 0;
    brief->words[0] = envelope.combiner | envelope.ints << 16 | envelope.addresses << 24 |
                      envelope.larges << 32 | envelope.types << 40 |
                      (uint64_t)fs_mpi_types_generation << 48;
    if (get_contents(handle, &envelope, &recipe) != MPI_SUCCESS)
        return false;

    bool are_predefined = true;
    for (MPI_Count i = 0; i < envelope.types; i++)
        are_predefined &= is_predefined(recipe.types[i]);
    if (!are_predefined)
        free_types(recipe.types, (size_t)envelope.types);
    return are_predefined;
}
