#include "host.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each ABI is known by a symbol that its mpi.h makes programs refer to. */
static const struct abi {
    const char *name, *library, *symbol;
} abis[] = {
    {"Open MPI", "libfarside-mpi-openmpi.so", "ompi_mpi_comm_world"},
    {"MPICH", "libfarside-mpi-mpich.so", "MPIR_Dup_fn"},
};

#ifdef OPEN_MPI
static const struct abi *const own_abi = &abis[0];
#else
static const struct abi *const own_abi = &abis[1];
#endif

static struct fs_mpi_host host;
static atomic_bool loaded;

/* Also while another copy or build of the backend is loaded, whose symbols look like a host's. */
static bool is_the_backends(const void *symbol)
{
    Dl_info info;
    return dladdr(symbol, &info) != 0 && strstr(info.dli_fname, "libfarside-mpi-") != NULL;
}

struct library_query {
    size_t skip;
    char *path;
};

static int copy_path(struct dl_phdr_info *library, size_t size, void *arg)
{
    (void)size;
    struct library_query *query = arg;
    if (query->skip-- > 0)
        return 0;
    query->path = strdup(library->dlpi_name);
    return 1;
}

/*
 * Looks in every loaded library, since an interpreter may have opened MPI with RTLD_LOCAL. They are
 * listed one at a time, because dlopen() inside dl_iterate_phdr() can deadlock.
 */
static void *find_anywhere(const char *name)
{
    for (size_t index = 0;; index++) {
        struct library_query query = {.skip = index};
        dl_iterate_phdr(copy_path, &query);
        if (query.path == NULL)
            return NULL;

        void *library = dlopen(query.path, RTLD_LAZY | RTLD_NOLOAD);
        free(query.path);
        if (library == NULL)
            continue;
        void *symbol = dlsym(library, name);
        if (symbol != NULL && !is_the_backends(symbol))
            return symbol; /* The library stays open, as we keep a pointer into it. */
        dlclose(library);
    }
}

static void *find(const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);
    return symbol != NULL && !is_the_backends(symbol) ? symbol : find_anywhere(name);
}

fs_mpi_function_t *fs_mpi_host_function(const char *name)
{
    union {
        void *data;
        fs_mpi_function_t *function;
    } symbol = {find(name)};
    return symbol.function;
}

/* No MPI error can be raised, as that would take the host that is missing. */
static _Noreturn void exit_for_lack_of(const char *symbol)
{
    fprintf(stderr,
            "farside: error: this program's MPI has no %s; build %s against the MPI that the "
            "program uses\n",
            symbol, own_abi->library);
    exit(EXIT_FAILURE);
}

static void check_abi(void)
{
    if (find(own_abi->symbol) != NULL)
        return;

    for (size_t i = 0; i < FS_MPI_COUNT_OF(abis); i++) {
        if (find(abis[i].symbol) != NULL) {
            fprintf(stderr, "farside: error: %s is for %s, but this program uses %s; load %s\n",
                    own_abi->library, own_abi->name, abis[i].name, abis[i].library);
            exit(EXIT_FAILURE);
        }
    }
    fprintf(stderr, "farside: error: %s needs the shared library of %s, and it is not loaded\n",
            own_abi->library, own_abi->name);
    exit(EXIT_FAILURE);
}

fs_mpi_function_t *fs_mpi_host_require(const char *name)
{
    fs_mpi_function_t *function = fs_mpi_host_function(name);
    if (function == NULL)
        exit_for_lack_of(name);
    return function;
}

static void load(void)
{
    check_abi();

#define LOAD(name) host.name = (__typeof__(host.name))fs_mpi_host_require("PMPI_" #name);
#define LOAD_WIDE(name)                                                                            \
    host.name = (__typeof__(host.name))fs_mpi_host_require(                                        \
        FS_MPI_HAS_LARGE_COUNTS ? "PMPI_" #name "_c" : "PMPI_" #name);
    FS_MPI_HOST_CALLS(LOAD)
    FS_MPI_HOST_WIDE_CALLS(LOAD_WIDE)

    /* Release publishes the table; pairs with the acquire in fs_mpi_host(). */
    atomic_store_explicit(&loaded, true, memory_order_release);
}

const struct fs_mpi_host *fs_mpi_host(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (FS_MPI_UNLIKELY(!atomic_load_explicit(&loaded, memory_order_acquire)))
        pthread_once(&once, load);
    return &host;
}

#ifdef OPEN_MPI
void *fs_mpi_host_variable(const char *name, void *_Atomic *cache)
{
    /* Relaxed: every thread would find the same address. */
    void *address = atomic_load_explicit(cache, memory_order_relaxed);
    if (FS_MPI_LIKELY(address != NULL))
        return address;

    /* The executable comes first: it may hold the copy of the variable that everyone uses. */
    address = dlsym(RTLD_DEFAULT, name);
    if (address == NULL)
        address = find_anywhere(name);
    if (address == NULL)
        exit_for_lack_of(name);
    atomic_store_explicit(cache, address, memory_order_relaxed);
    return address;
}
#endif
