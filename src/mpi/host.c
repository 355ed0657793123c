#include "host.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * Each ABI is known by a symbol of its library. Every library of an MPI 5 has that of the standard
 * ABI, and only there does the call give a version.
 */
static const struct abi {
    const char *name, *library, *symbol;
} abis[] = {
    {"Open MPI", "libfarside-mpi-openmpi.so", "ompi_mpi_comm_world"},
    {"MPICH", "libfarside-mpi-mpich.so", "MPIR_Dup_fn"},
    {"the standard ABI", "libfarside-mpi-abi.so", "PMPI_Abi_get_version"},
};

#if defined(MPI_ABI_VERSION)
static const struct abi *const own_abi = &abis[2];
#elif defined(OPEN_MPI)
static const struct abi *const own_abi = &abis[0];
#else
static const struct abi *const own_abi = &abis[1];
#endif

/* POSIX lets the result of dlsym() be a function. */
union symbol {
    void *data;
    fs_mpi_function_t *function;
};

struct fs_mpi_host fs_mpi_host_calls;
atomic_bool fs_mpi_host_is_loaded;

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
    return (union symbol){find(name)}.function;
}

bool fs_mpi_is_in_host(const void *address)
{
    const union symbol init = {.function = (fs_mpi_function_t *)fs_mpi_host()->Init};
    Dl_info of_address, of_init;
    return dladdr(address, &of_address) != 0 && dladdr(init.data, &of_init) != 0 &&
           of_address.dli_fbase == of_init.dli_fbase;
}

fs_mpi_function_t *fs_mpi_tool_function(const char *name)
{
    const union symbol next = {dlsym(RTLD_NEXT, name)};
    if (next.data == NULL || is_the_backends(next.data) || fs_mpi_is_in_host(next.data))
        return NULL;
    return next.function;
}

/* No MPI error can be raised, as that would take the host that is missing. */
static _Noreturn void exit_for_lack_of(const char *symbol)
{
    fprintf(stderr, "farside: error: %s needs %s, and this program's MPI doesn't have it\n",
            own_abi->library, symbol);
    exit(EXIT_FAILURE);
}

/* Null if no MPI is loaded. */
static const struct abi *find_abi(void)
{
    int (*get_version)(int *, int *) = (int (*)(int *, int *))fs_mpi_host_function(abis[2].symbol);
    int major = -1, minor;
    if (get_version != NULL && get_version(&major, &minor) == MPI_SUCCESS && major == 1)
        return &abis[2];
    for (size_t i = 0; i < 2; i++) {
        if (find(abis[i].symbol) != NULL)
            return &abis[i];
    }
    return NULL;
}

static void check_abi(void)
{
    const struct abi *abi = find_abi();
    if (abi == own_abi)
        return;
    if (abi != NULL)
        fprintf(stderr, "farside: error: %s is for %s, but this program uses %s; load %s\n",
                own_abi->library, own_abi->name, abi->name, abi->library);
    else
        fprintf(stderr, "farside: error: %s needs the shared library of %s, and it is not loaded\n",
                own_abi->library, own_abi->name);
    exit(EXIT_FAILURE);
}

static fs_mpi_function_t *require(const char *name)
{
    fs_mpi_function_t *function = fs_mpi_host_function(name);
    if (function == NULL)
        exit_for_lack_of(name);
    return function;
}

/* Relaxed: every thread would find the same function. */
fs_mpi_function_t *fs_mpi_host_remember(const char *name, fs_mpi_function_t *_Atomic *cache)
{
    fs_mpi_function_t *function = atomic_load_explicit(cache, memory_order_relaxed);
    if (function == NULL) {
        function = require(name);
        atomic_store_explicit(cache, function, memory_order_relaxed);
    }
    return function;
}

static void load(void)
{
    struct fs_mpi_host *host = &fs_mpi_host_calls;
    check_abi();

#define REQUIRE(name, ...) host->name = (__typeof__(host->name))require("PMPI_" #name);
#define SEEK(name, ...) host->name = (__typeof__(host->name))fs_mpi_host_function("PMPI_" #name);
    FS_MPI_REQUIRED_CALLS(REQUIRE)
    FS_MPI_OPTIONAL_CALLS(SEEK)
    host->is_open_mpi = find(abis[0].symbol) != NULL;

    /* Release publishes the table; pairs with the acquire in fs_mpi_host(). */
    atomic_store_explicit(&fs_mpi_host_is_loaded, true, memory_order_release);
}

void fs_mpi_host_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
}

#ifdef OPEN_MPI
void *fs_mpi_host_find_variable(const char *name, void *_Atomic *cache)
{
    /* The executable comes first: it may hold the copy of the variable that everyone uses. */
    void *address = dlsym(RTLD_DEFAULT, name);
    if (address == NULL)
        address = find_anywhere(name);
    if (address == NULL)
        exit_for_lack_of(name);
    atomic_store_explicit(cache, address, memory_order_relaxed);
    return address;
}
#endif
