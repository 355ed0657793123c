#include "window/device.h"

#include "boot/boot.h"

/* What every vendor's allocations are aligned to. */
#define DEVICE_ALIGNMENT 256

/* An heir that has not tried again for this long has given up, or has been stopped. */
#define HEIR_MS 20

farside_status_t fs_window_find_device(struct fs_window *window, void *base, size_t bytes,
                                       struct fs_device **device)
{
    struct fs_allocation allocation;
    const struct fs_layout block = fs_layout_of_bytes(base != NULL ? bytes : 0);
    const farside_status_t status = fs_device_find("memory", base, &block, device, &allocation);
    if (status != FARSIDE_OK || *device == NULL)
        return status;

    fs_lock(&fs_home()->lock);
    struct fs_device_part *part = fs_window_device_part(window);
    if (part == NULL && (part = calloc(1, sizeof *part)) != NULL) {
        part->device = *device;
        part->is_managed = allocation.is_managed;
        fs_list_init(&part->regions.pins);
        atomic_store_explicit(&window->device_part, part, memory_order_release);
    }
    fs_unlock(&fs_home()->lock);
    if (part == NULL)
        return FS_FAIL_MEMORY("a window");
    if (part->device != *device)
        return FS_WINDOW_FAIL(window, FARSIDE_ERR_LIMIT,
                              "the memory at %p is on %s device %d, and a rank's part of a window "
                              "can be on only one",
                              base, (*device)->kind, allocation.ordinal);
    return FARSIDE_OK;
}

farside_status_t fs_window_allocate_on_device(struct fs_window *window,
                                              const struct fs_device_module *module, size_t bytes,
                                              size_t alignment, void **base)
{
    void *memory;
    struct fs_device *device = NULL;
    alignment = fs_max(alignment, DEVICE_ALIGNMENT);
    farside_status_t status = module->allocate(bytes + (alignment - DEVICE_ALIGNMENT), &memory);
    if (status != FARSIDE_OK)
        return status;

    status = fs_window_find_device(window, memory, bytes, &device);
    if (status != FARSIDE_OK) {
        module->release(memory);
        return status;
    }
    fs_window_device_part(window)->memory = memory;
    *base = (void *)fs_align_up((uintptr_t)memory, alignment);
    return FARSIDE_OK;
}

void fs_window_await_device(const struct fs_window *window)
{
    const struct fs_device_part *part = fs_window_device_part(window);
    if (part == NULL)
        return;
    fs_unlock(&fs_home()->lock);
    fs_device_finish(part->device, fs_device_last_ticket(part->device));
    fs_lock(&fs_home()->lock);
}

/* Only finalize leaves leases out. Their holders may still have the memory open, so it stays. */
void fs_window_clear_device(struct fs_window *window)
{
    struct fs_device_part *part = fs_window_device_part(window);
    if (part == NULL)
        return;
    if (part->memory != NULL && !window->keeps_memory && window->leases.count == 0)
        part->device->module->release(part->memory);
    fs_regions_clear(&part->regions);
    free(part);
}

/* ---- The device lock ------------------------------------------------------------------------ */

static uint32_t now_ms(void)
{
    return (uint32_t)(fs_now_ns() / 1000000);
}

/* The heir is only a matter of fairness, so it is relaxed. */
static bool is_fresh(uint64_t heir)
{
    return heir != 0 && now_ms() - (uint32_t)(heir >> 32) < HEIR_MS;
}

bool fs_device_lock_try(struct fs_control *control, const void *contender, int *holder)
{
    const uint32_t name = (uint32_t)fs_hash((uint64_t)fs_job.rank, (uintptr_t)contender);
    const uint64_t heir = atomic_load_explicit(&control->device_heir, memory_order_relaxed);
    const bool gives_way = (uint32_t)heir != name && is_fresh(heir);
    uint32_t held = atomic_load_explicit(&control->device_holder, memory_order_relaxed);
    const bool is_taken = !gives_way && held == 0 &&
                          atomic_compare_exchange_strong_explicit(
                              &control->device_holder, &held, (uint32_t)fs_job.rank + 1,
                              memory_order_acquire, memory_order_relaxed);
    if (!gives_way && (!is_taken || heir != 0))
        atomic_store_explicit(&control->device_heir, is_taken ? 0 : (uint64_t)now_ms() << 32 | name,
                              memory_order_relaxed);
    *holder = (int)held - 1;
    return is_taken;
}

bool fs_device_lock_is_wanted(const struct fs_control *control)
{
    return is_fresh(atomic_load_explicit(&control->device_heir, memory_order_relaxed));
}

void fs_device_unlock(struct fs_control *control)
{
    atomic_store_explicit(&control->device_holder, 0, memory_order_release);
}
