#include "device/device.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "atomic/kernel.h"
#include "base/error.h"
#include "base/log.h"
#include "base/patience.h"
#include "device/slot.h"

#define SLOTS FS_QUEUE_MARKS
#define DETOUR_BYTES (64 * FS_KIB)

/* A wait spins at first, since a launch takes some microseconds. It naps once it has been long. */
#define SPIN_NS 20000
#define YIELD_NS 2000000
#define NAP_NS 50000

struct device {
    struct fs_device base;
    pthread_mutex_t mutex;
    uint64_t launched;
    /* The release stores of these two publish the results, and the text. */
    _Atomic uint64_t done;
    atomic_bool has_failed;
    char fault[FS_ERROR_LENGTH];
    struct fs_slot slots[SLOTS];
    char old[DETOUR_BYTES], operands[DETOUR_BYTES]; /* For the ops that the CPU computes. */
};

static struct fs_device *_Atomic devices; /* A release store publishes each. */

static struct fs_device *find(const struct fs_device_module *module, uint64_t context_id)
{
    struct fs_device *device = atomic_load_explicit(&devices, memory_order_acquire);
    while (device != NULL && (device->module != module || device->context_id != context_id))
        device = device->next;
    return device;
}

static farside_status_t create(const char *kind, const struct fs_device_module *module,
                               const struct fs_allocation *allocation)
{
    struct device *device = calloc(1, sizeof *device);
    if (device == NULL)
        return FS_FAIL_MEMORY("the state of a device");
    device->base = (struct fs_device){kind, module, NULL, allocation->context_id,
                                      atomic_load_explicit(&devices, memory_order_relaxed)};
    const farside_status_t status = module->open_queue(allocation, SLOTS * FS_SLOT_PINNED_BYTES,
                                                       FS_SLOT_SCRATCH_BYTES, &device->base.queue);
    if (status != FARSIDE_OK) {
        free(device);
        return status;
    }

    pthread_mutex_init(&device->mutex, NULL);
    for (size_t i = 0; i < SLOTS; i++)
        device->slots[i].pinned = device->base.queue->pinned + i * FS_SLOT_PINNED_BYTES;
    atomic_store_explicit(&devices, &device->base, memory_order_release);
    return FARSIDE_OK;
}

farside_status_t fs_device_open(const char *kind, const struct fs_device_module *module,
                                const struct fs_allocation *allocation, struct fs_device **device)
{
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    farside_status_t status = FARSIDE_OK;
    if (find(module, allocation->context_id) == NULL) {
        pthread_mutex_lock(&opening);
        if (find(module, allocation->context_id) == NULL)
            status = create(kind, module, allocation);
        pthread_mutex_unlock(&opening);
    }
    *device = find(module, allocation->context_id);
    return status;
}

static bool has_failed(const struct device *device)
{
    return atomic_load_explicit(&device->has_failed, memory_order_acquire);
}

const char *fs_device_fault(const struct fs_device *device)
{
    const struct device *ours = (const struct device *)device;
    return has_failed(ours) ? ours->fault : NULL;
}

/* ---- The slots. The mutex is held. ---------------------------------------------------------- */

static void note(struct device *device, farside_status_t status)
{
    if (status == FARSIDE_OK || has_failed(device))
        return;
    snprintf(device->fault, sizeof device->fault, "%s", farside_last_error());
    atomic_store_explicit(&device->has_failed, true, memory_order_release);
}

static uint64_t last_done(const struct device *device)
{
    return atomic_load_explicit(&device->done, memory_order_acquire);
}

/* The one that takes work next, or null while all have been launched. */
static struct fs_slot *open_slot(struct device *device)
{
    return device->launched - last_done(device) < SLOTS ? &device->slots[device->launched % SLOTS]
                                                        : NULL;
}

static void launch(struct device *device)
{
    const struct fs_device *base = &device->base;
    const unsigned mark = (unsigned)(device->launched++ % SLOTS);
    note(device, fs_slot_launch(&device->slots[mark], base));
    note(device, base->module->mark(base->queue, mark));
}

/* Clears the oldest slot that has been launched, and returns false if there is none, or it is busy.
 */
static bool retire(struct device *device)
{
    const struct fs_device *base = &device->base;
    const uint64_t done = last_done(device);
    bool has_passed = false;
    if (done == device->launched)
        return false;
    const farside_status_t status = base->module->test(base->queue, done % SLOTS, &has_passed);
    note(device, status);
    if (status == FARSIDE_OK && !has_passed)
        return false;

    fs_slot_clear(&device->slots[done % SLOTS], has_failed(device));
    atomic_store_explicit(&device->done, done + 1, memory_order_release);
    return true;
}

static bool add(struct device *device, struct fs_work *work)
{
    while (work->added < work->bytes && !has_failed(device)) {
        if (open_slot(device) == NULL && !retire(device))
            return false;
        struct fs_slot *slot = open_slot(device);
        const bool has_taken = fs_slot_take(slot, work);
        if (has_taken)
            work->ticket = device->launched + 1;
        if (!has_taken || slot->is_full)
            launch(device);
    }
    work->added = work->bytes;
    return true;
}

static bool has_done(struct device *device, uint64_t ticket)
{
    if (ticket > device->launched)
        launch(device);
    while (last_done(device) < ticket && retire(device))
        continue;
    return last_done(device) >= ticket;
}

/* ---- Waiting -------------------------------------------------------------------------------- */

struct waiting {
    uint64_t since_ns;
    bool has_warned;
};

static void pause_for(const struct fs_device *device, struct waiting *waiting)
{
    const uint64_t now = fs_now_ns();
    waiting->since_ns = waiting->since_ns != 0 ? waiting->since_ns : now;
    const uint64_t waited = now - waiting->since_ns;
    if (!waiting->has_warned &&
        fs_patience_after(waited, &waiting->has_warned) != FS_KEEP_WAITING) {
        waiting->has_warned = true;
        fs_log(FS_LOG_WARN, "has waited %.0f s for a %s device to finish a copy or a kernel",
               (double)waited / 1e9, device->kind);
    }

    const struct timespec nap = fs_timespec(NAP_NS);
    if (waited > YIELD_NS)
        nanosleep(&nap, NULL);
    else if (waited > SPIN_NS)
        sched_yield();
}

/* ---- The ops that only the CPU computes ----------------------------------------------------- */

static void run_holding_mutex(struct device *device, struct fs_work work)
{
    struct waiting waiting = {0};
    while (!add(device, &work) || !has_done(device, work.ticket))
        pause_for(&device->base, &waiting);
}

/* Copies the next `bytes` bytes of one of the work's ends to `packed`, or from there. */
static void move(struct device *device, const struct fs_work *work, struct fs_work_end end,
                 size_t bytes, char *packed, bool writes_end)
{
    end.position += work->added;
    const struct fs_layout block = fs_layout_of_bytes(end.position + bytes);
    const struct fs_layout *layout = end.layout != NULL ? end.layout : &block;
    if (!end.is_on_host)
        run_holding_mutex(device,
                          (writes_end ? fs_work_from_host : fs_work_to_host)(end, bytes, packed));
    else if (writes_end)
        fs_layout_unpack(layout, end.position, bytes, packed, end.buffer);
    else
        fs_layout_pack(layout, end.position, bytes, end.buffer, packed);
}

/* The mutex keeps other work from coming between the reading and the writing. */
static bool detour(struct device *device, struct fs_work *work)
{
    const size_t unit = fs_predefined_types[work->element].bytes;
    for (size_t bytes; work->added < work->bytes; work->added += bytes) {
        bytes = fs_min(work->bytes - work->added, DETOUR_BYTES / unit * unit);
        move(device, work, work->source, bytes, device->operands, false);
        move(device, work, work->target, bytes, device->old, false);
        if (work->fetches && !has_failed(device))
            move(device, work, work->result, bytes, device->old, true);
        fs_kernel_reduce_bytes(work->op, work->element, device->old, device->operands, bytes);
        move(device, work, work->target, bytes, device->old, true);
    }
    work->ticket = device->launched;
    return true;
}

/* ---- The calls ------------------------------------------------------------------------------ */

bool fs_device_add(struct fs_device *device, struct fs_work *work)
{
    struct device *ours = (struct device *)device;
    pthread_mutex_lock(&ours->mutex);
    const bool is_all = (fs_slot_computes(work->op, work->element) ? add : detour)(ours, work);
    pthread_mutex_unlock(&ours->mutex);
    return is_all;
}

bool fs_device_has_done(struct fs_device *device, uint64_t ticket)
{
    struct device *ours = (struct device *)device;
    if (ticket <= last_done(ours))
        return true;
    pthread_mutex_lock(&ours->mutex);
    const bool is_done = has_done(ours, ticket);
    pthread_mutex_unlock(&ours->mutex);
    return is_done;
}

uint64_t fs_device_last_ticket(struct fs_device *device)
{
    struct device *ours = (struct device *)device;
    pthread_mutex_lock(&ours->mutex);
    const struct fs_slot *slot = open_slot(ours);
    const uint64_t ticket = ours->launched + (slot != NULL && slot->count > 0);
    pthread_mutex_unlock(&ours->mutex);
    return ticket;
}

void fs_device_feed(struct fs_device *device, struct fs_work *work)
{
    for (struct waiting waiting = {0}; !fs_device_add(device, work);)
        pause_for(device, &waiting);
}

void fs_device_finish(struct fs_device *device, uint64_t ticket)
{
    for (struct waiting waiting = {0}; !fs_device_has_done(device, ticket);)
        pause_for(device, &waiting);
}

farside_status_t fs_device_run(struct fs_device *device, struct fs_work work)
{
    fs_device_feed(device, &work);
    fs_device_finish(device, work.ticket);
    const char *fault = fs_device_fault(device);
    return fault == NULL ? FARSIDE_OK
                         : FS_FAIL(FARSIDE_ERR_SYSTEM, "a device has failed: %s", fault);
}

farside_status_t fs_device_pack(struct fs_device *device, const struct fs_layout *layout,
                                size_t position, size_t bytes, const void *buffer, void *packed)
{
    const struct fs_work_end end = {(void *)buffer, layout, position, false};
    if (device != NULL)
        return fs_device_run(device, fs_work_to_host(end, bytes, packed));
    fs_layout_pack(layout, position, bytes, buffer, packed);
    return FARSIDE_OK;
}

farside_status_t fs_device_unpack(struct fs_device *device, const struct fs_layout *layout,
                                  size_t position, size_t bytes, void *packed, void *buffer)
{
    const struct fs_work_end end = {buffer, layout, position, false};
    if (device != NULL)
        return fs_device_run(device, fs_work_from_host(end, bytes, packed));
    fs_layout_unpack(layout, position, bytes, packed, buffer);
    return FARSIDE_OK;
}
