#include "transport/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

/* The libraries read these as they load. A value that the user has set stays. */
static const struct {
    enum fs_driver_id driver;
    const char *name, *value;
    const char *reader; /* If a host MPI has loaded this, it only warns that the value is unused. */
} presets[] = {
    /* Otherwise UCX takes SIGHUP and the signals of a crash. */
    {FS_DRIVER_UCX, "UCX_ERROR_SIGNALS", "", "libucs.so.0"},
    {FS_DRIVER_UCX, "UCX_DEBUG_SIGNO", "0", "libucs.so.0"},
    /* Otherwise PSM, which libfabric links, turns a crash into exit status 1. */
    {FS_DRIVER_OFI, "IPATH_NO_BACKTRACE", "1", NULL},
    /* Otherwise rxm fills 64 MiB with receive buffers on TCP. This is its default on verbs. */
    {FS_DRIVER_OFI, "FI_OFI_RXM_MSG_RX_SIZE", "128", NULL},
};

static bool is_loaded(const char *library)
{
    void *handle = library != NULL ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (handle != NULL)
        dlclose(handle);
    return handle != NULL;
}

bool fs_module_find(const char *name, const char *layer, char path[PATH_MAX])
{
    Dl_info library;
    if (dladdr(presets, &library) == 0 || library.dli_fname == NULL)
        return false;

    const char *slash = strrchr(library.dli_fname, '/');
    const char *folder = slash != NULL ? library.dli_fname : ".";
    int length = slash != NULL ? (int)(slash - folder) : 1;

    snprintf(path, PATH_MAX, "%.*s/farside/farside-%s.so", length, folder, name);
    if (access(path, F_OK) == 0)
        return true;
    snprintf(path, PATH_MAX, "%.*s/%s/%s/farside-%s.so", length, folder, layer, name, name);
    return access(path, F_OK) == 0;
}

farside_status_t fs_driver_load(enum fs_driver_id id, const struct fs_driver **driver)
{
    const char *name = fs_driver_names[id];
    char path[PATH_MAX];
    if (!fs_module_find(name, "transport", path))
        return FS_FAIL(FARSIDE_ERR_UNREACHABLE, "farside-%s.so was not built or not installed",
                       name);

    for (size_t i = 0; i < FS_COUNT_OF(presets); i++) {
        if (presets[i].driver == id && !is_loaded(presets[i].reader) &&
            setenv(presets[i].name, presets[i].value, 0) != 0)
            return FS_FAIL_ERRNO("set a variable");
    }

    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (module == NULL)
        return FS_FAIL(FARSIDE_ERR_UNREACHABLE, "%s", dlerror());

    const struct fs_driver *found = dlsym(module, FS_DRIVER_SYMBOL);
    dlclose(module);
    if (found == NULL || found->abi != FS_DRIVER_ABI)
        return FS_FAIL(FARSIDE_ERR_UNREACHABLE, "%s belongs to another release of Farside", path);
    *driver = found;
    return FARSIDE_OK;
}
