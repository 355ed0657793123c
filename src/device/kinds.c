#include "device/kinds.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/range.h"
#include "datatype/cursor.h"
#include "link/call.h"
#include "transport/loader.h"

enum kind_id {
    HOST,
    CUDA,
    ROCM,
    LEVEL_ZERO,
    KINDS
};

/* A library is known by the start of its file's name. */
static const struct {
    const char *name, *driver, *runtime;
} known[KINDS] = {
    [HOST] = {.name = "host"},
    [CUDA] = {"cuda", "libcuda.so", "libcudart."},
    [ROCM] = {"rocm", "libhsa-runtime64.so", "libamdhip64.so"},
    [LEVEL_ZERO] = {"level_zero", "libze_intel_gpu.so", "libsycl.so"},
};

struct kind {
    /* The release stores of these two publish the module, for those that take no mutex. */
    const struct fs_device_module *_Atomic module; /* It stays for good. */
    atomic_bool is_in_use;
    bool is_networks; /* Its driver came with the network's libraries. */
    bool has_no_module;
    char reason[FS_ERROR_LENGTH]; /* Why it could not be loaded or started, or empty. */
};

atomic_bool fs_kinds_are_loaded;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct kind kinds[KINDS];
static void (*tell_of_first_use)(void);
static _Atomic unsigned long long loads_seen; /* The loader's count at the last look. Relaxed. */
static uintptr_t first_break;

static const struct fs_device_module *module_of(enum kind_id id)
{
    return atomic_load_explicit(&kinds[id].module, memory_order_acquire);
}

static bool is_in_use(enum kind_id id)
{
    return atomic_load_explicit(&kinds[id].is_in_use, memory_order_acquire);
}

/* ---- Loading a module. The mutex is held. --------------------------------------------------- */

static farside_status_t find_module(enum kind_id id, const struct fs_device_module **found)
{
    char path[PATH_MAX];
    if (!fs_module_find(known[id].name, ".", path))
        return FS_FAIL(FARSIDE_ERR_SYSTEM, "Farside has no module for %s memory", known[id].name);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (handle == NULL)
        return FS_FAIL(FARSIDE_ERR_SYSTEM, "%s", dlerror());
    *found = dlsym(handle, FS_DEVICE_SYMBOL);
    dlclose(handle);
    return *found != NULL && (*found)->abi == FS_DEVICE_ABI
               ? FARSIDE_OK
               : FS_FAIL(FARSIDE_ERR_SYSTEM, "%s belongs to another release of Farside", path);
}

static void keep_reason(enum kind_id id, const char *reason)
{
    snprintf(kinds[id].reason, sizeof kinds[id].reason, "%s", reason);
}

static void load(enum kind_id id)
{
    if (module_of(id) != NULL || kinds[id].has_no_module)
        return;
    const struct fs_device_module *module = NULL;
    const bool muted = fs_error_mute(true);
    kinds[id].has_no_module = find_module(id, &module) != FARSIDE_OK;
    if (kinds[id].has_no_module || module->load(fs_error_record) != FARSIDE_OK) {
        keep_reason(id, farside_last_error());
    } else {
        keep_reason(id, module->handicap() != NULL ? module->handicap() : "");
        atomic_store_explicit(&kinds[id].module, module, memory_order_release);
    }
    fs_error_mute(muted);
}

static void take_into_use(enum kind_id id)
{
    const bool is_first = !fs_devices_are_in_use();
    atomic_store_explicit(&kinds[id].is_in_use, true, memory_order_release);
    atomic_store_explicit(&fs_kinds_are_loaded, true, memory_order_release);
    atomic_store_explicit(&fs_calls_are_inspected, true, memory_order_relaxed);
    if (is_first && tell_of_first_use != NULL)
        tell_of_first_use();
}

/* ---- Looking for the vendors' libraries ----------------------------------------------------- */

struct sighting {
    unsigned long long loads;
    bool has_driver[KINDS], has_runtime[KINDS];
};

static int count_loads(struct dl_phdr_info *library, size_t bytes, void *loads)
{
    (void)bytes;
    *(unsigned long long *)loads = library->dlpi_adds;
    return 1;
}

static int note_library(struct dl_phdr_info *library, size_t bytes, void *arg)
{
    struct sighting *sighting = arg;
    const char *name = basename(library->dlpi_name);
    count_loads(library, bytes, &sighting->loads);
    for (enum kind_id id = CUDA; id < KINDS; id++) {
        sighting->has_driver[id] |= strncmp(name, known[id].driver, strlen(known[id].driver)) == 0;
        sighting->has_runtime[id] |=
            strncmp(name, known[id].runtime, strlen(known[id].runtime)) == 0;
    }
    return 0;
}

/* A runtime whose driver is missing can have no memory. */
static void look(void)
{
    struct sighting sighting = {0};
    bool may_wake = false;
    dl_iterate_phdr(note_library, &sighting);
    for (enum kind_id id = CUDA; id < KINDS; id++) {
        if (is_in_use(id) || !(sighting.has_driver[id] || sighting.has_runtime[id]))
            continue;
        load(id);
        const struct fs_device_module *module = module_of(id);
        if (kinds[id].is_networks && (module == NULL || !module->is_active()))
            may_wake |= module != NULL;
        else if (module != NULL || kinds[id].has_no_module || sighting.has_driver[id])
            take_into_use(id);
    }
    atomic_store_explicit(&loads_seen, may_wake ? 0 : sighting.loads, memory_order_relaxed);
}

void fs_kinds_look(void)
{
    unsigned long long loads = 0;
    if (fs_settings.device_memory == FS_DEVICE_MEMORY_NEVER)
        return;
    dl_iterate_phdr(count_loads, &loads);
    if (loads == atomic_load_explicit(&loads_seen, memory_order_relaxed))
        return;
    pthread_mutex_lock(&mutex);
    look();
    pthread_mutex_unlock(&mutex);
}

farside_status_t fs_kinds_open(void)
{
    first_break = first_break != 0 ? first_break : (uintptr_t)sbrk(0);
    tell_of_first_use = NULL;
    atomic_store_explicit(&loads_seen, 0, memory_order_relaxed);
    atomic_store_explicit(&fs_kinds_are_loaded, false, memory_order_relaxed);
    for (enum kind_id id = CUDA; id < KINDS; id++)
        atomic_store_explicit(&kinds[id].is_in_use, false, memory_order_relaxed);

    if (fs_settings.device_memory == FS_DEVICE_MEMORY_ALWAYS) {
        load(CUDA);
        if (module_of(CUDA) == NULL)
            return FS_FAIL(FARSIDE_ERR_SETTING, "FARSIDE_DEVICE_MEMORY is always, but %s",
                           kinds[CUDA].reason);
        take_into_use(CUDA);
    }
    fs_kinds_look();
    return FARSIDE_OK;
}

void fs_kinds_settle(void (*on_first_use)(void))
{
    struct sighting sighting = {0};
    dl_iterate_phdr(note_library, &sighting);
    for (enum kind_id id = CUDA; id < KINDS; id++)
        kinds[id].is_networks |=
            !is_in_use(id) && (sighting.has_driver[id] || sighting.has_runtime[id]);
    tell_of_first_use = on_first_use;
}

/* ---- Kinds by name -------------------------------------------------------------------------- */

static bool start(enum kind_id id)
{
    if (fs_settings.device_memory == FS_DEVICE_MEMORY_NEVER)
        return false;
    load(id);
    const struct fs_device_module *module = module_of(id);
    if (module == NULL || module->handicap() != NULL)
        return false;

    const bool muted = fs_error_mute(true);
    const bool has_started = module->start() == FARSIDE_OK;
    fs_error_mute(muted);
    if (has_started)
        take_into_use(id);
    else
        keep_reason(id, farside_last_error());
    return has_started;
}

static const char *reason_of(enum kind_id id)
{
    if (id != HOST && fs_settings.device_memory == FS_DEVICE_MEMORY_NEVER)
        return "FARSIDE_DEVICE_MEMORY is never";
    if (kinds[id].reason[0] != '\0')
        return kinds[id].reason;
    return id == HOST || is_in_use(id) ? NULL : "this process has not loaded its library";
}

farside_status_t fs_kind_start(const char *name, const struct fs_device_module **module)
{
    enum kind_id id = HOST;
    while (id < KINDS && strcmp(name, known[id].name) != 0)
        id++;
    if (id == KINDS)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: \"%.64s\" is no kind of memory; try host or cuda",
                       fs_call, name);

    pthread_mutex_lock(&mutex);
    const farside_status_t status =
        id == HOST || start(id) ? FARSIDE_OK
                                : FS_FAIL(FARSIDE_ERR_SYSTEM, "%s: there is no %s memory: %s",
                                          fs_call, name, reason_of(id));
    pthread_mutex_unlock(&mutex);
    *module = module_of(id);
    return status;
}

size_t fs_kinds_count(void)
{
    return KINDS;
}

farside_memory_kind_info_t fs_kind_describe(size_t index)
{
    const enum kind_id id = (enum kind_id)index;
    fs_kinds_look();
    pthread_mutex_lock(&mutex);
    const farside_memory_kind_info_t info = {
        .name = known[id].name, .reason = reason_of(id), .in_use = id == HOST || is_in_use(id)};
    pthread_mutex_unlock(&mutex);
    return info;
}

/* ---- Buffers -------------------------------------------------------------------------------- */

/*
 * Any other range can be freed and mapped anew as another kind, with no word to Farside. So only
 * the thread's stack and the heap below the program break are known without asking.
 */
static bool is_surely_on_host(const void *address)
{
    static FS_THREAD_LOCAL struct fs_range stack;
    pthread_attr_t attributes;
    if (stack.start == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *start;
        size_t bytes;
        pthread_attr_getstack(&attributes, &start, &bytes);
        pthread_attr_destroy(&attributes);
        stack = (struct fs_range){(uintptr_t)start, bytes};
    }
    stack.start = fs_max(stack.start, 1);

    const uintptr_t at = (uintptr_t)address, frame = (uintptr_t)__builtin_frame_address(0);
    return (at >= frame && fs_range_holds(&stack, frame, at - frame + 1)) ||
           (at >= first_break && at < (uintptr_t)sbrk(0));
}

/* The kernel refuses to read a device's memory, even where that is mapped for the CPU. */
static bool is_unreadable(const void *address)
{
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
                            &(struct iovec){(void *)address, 1}, 1, 0) < 0 &&
           errno == EFAULT;
}

/* It sets `*allocation` for a kind that has a module, and otherwise zeroes it. */
static enum kind_id classify(const void *address, struct fs_allocation *allocation)
{
    enum kind_id unknown = HOST;
    *allocation = (struct fs_allocation){0};
    if (is_surely_on_host(address))
        return HOST;
    for (enum kind_id id = CUDA; id < KINDS; id++) {
        if (is_in_use(id) && module_of(id) == NULL)
            unknown = id;
        else if (is_in_use(id) && module_of(id)->classify(address, allocation))
            return id;
    }
    return unknown != HOST && is_unreadable(address) ? unknown : HOST;
}

static bool is_alike(const void *address, enum kind_id id, const struct fs_allocation *allocation)
{
    struct fs_allocation other;
    return (uintptr_t)address - (uintptr_t)allocation->base < allocation->bytes ||
           (classify(address, &other) == id && other.context == allocation->context);
}

/* A type of absolute addresses may name any memory in each of its runs. */
static bool is_all_alike(const void *buffer, const struct fs_layout *layout, enum kind_id id,
                         const struct fs_allocation *allocation)
{
    if (id == HOST && layout->dense)
        return true;
    bool are_alike = is_alike(fs_address(buffer, layout->high - 1), id, allocation);
    struct fs_cursor cursor;
    fs_cursor_init(&cursor, layout, 0);
    for (struct fs_run run; buffer == NULL && are_alike && fs_cursor_next(&cursor, SIZE_MAX, &run);)
        are_alike = is_alike(fs_address(buffer, run.offset), id, allocation);
    return are_alike;
}

farside_status_t fs_device_ask(const char *role, const void *buffer, const struct fs_layout *layout,
                               struct fs_device **device, struct fs_allocation *allocation)
{
    struct fs_allocation found;
    const void *first = fs_address(buffer, layout->low);
    const enum kind_id id = classify(first, &found);
    if (id != HOST && (module_of(id) == NULL || module_of(id)->handicap() != NULL))
        return FS_FAIL(FARSIDE_ERR_SYSTEM, "%s: the %s at %p is taken for %s memory, but %s",
                       fs_call, role, first, known[id].name, kinds[id].reason);
    if (!is_all_alike(buffer, layout, id, &found))
        return FS_FAIL(
            FARSIDE_ERR_ARG,
            "%s: the %s starts in %s memory at %p, and does not all lie on one device or "
            "on the host",
            fs_call, role, known[id].name, first);
    if (allocation != NULL)
        *allocation = found;
    return id == HOST ? FARSIDE_OK : fs_device_open(known[id].name, module_of(id), &found, device);
}

farside_status_t fs_refuse_device(const char *role, const void *buffer)
{
    struct fs_allocation allocation;
    const enum kind_id id = classify(buffer, &allocation);
    if (id == HOST || allocation.is_managed)
        return FARSIDE_OK;
    return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %s at %p is in %s memory, and must be in the host's",
                   fs_call, role, buffer, known[id].name);
}

int fs_cuda_device_of(const void *address)
{
    struct fs_allocation allocation;
    return classify(address, &allocation) == CUDA ? allocation.ordinal : -1;
}

farside_status_t fs_copy_with_device(void *on_device, void *on_host, size_t bytes, bool to_device)
{
    const struct fs_layout block = fs_layout_of_bytes(bytes);
    struct fs_device *device;
    const farside_status_t status = fs_device_find("buffer", on_device, &block, &device, NULL);
    if (status != FARSIDE_OK)
        return status;
    return to_device ? fs_device_unpack(device, &block, 0, bytes, on_host, on_device)
                     : fs_device_pack(device, &block, 0, bytes, on_device, on_host);
}
