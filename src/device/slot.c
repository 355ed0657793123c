#include "device/slot.h"

#include "base/assert.h"
#include "datatype/cursor.h"

/* Work this long has a launch to itself, which can then be a plain copy, or go by vectors. */
#define LONG_BYTES (32 * FS_KIB)

/* A launch has a thread for every few bytes, and a device counts those in 39 bits. */
#define LONGEST_BYTES ((size_t)1 << 36)

enum end {
    TARGET,
    SOURCE,
    RESULT,
    ENDS
};

/* A complex sum is twice as many real ones. */
static const struct arithmetic {
    uint8_t value, index, index_at;
} arithmetics[FS_ELEMENTS] = {
    [FS_ELEMENT_BYTE] = {.value = FS_SCALAR_U8},
    [FS_ELEMENT_BOOL] = {.value = FS_SCALAR_U8},
    [FS_ELEMENT_INT8] = {.value = FS_SCALAR_I8},
    [FS_ELEMENT_UINT8] = {.value = FS_SCALAR_U8},
    [FS_ELEMENT_INT16] = {.value = FS_SCALAR_I16},
    [FS_ELEMENT_UINT16] = {.value = FS_SCALAR_U16},
    [FS_ELEMENT_INT32] = {.value = FS_SCALAR_I32},
    [FS_ELEMENT_UINT32] = {.value = FS_SCALAR_U32},
    [FS_ELEMENT_INT64] = {.value = FS_SCALAR_I64},
    [FS_ELEMENT_UINT64] = {.value = FS_SCALAR_U64},
    [FS_ELEMENT_FLOAT] = {.value = FS_SCALAR_F32},
    [FS_ELEMENT_DOUBLE] = {.value = FS_SCALAR_F64},
    [FS_ELEMENT_FLOAT_COMPLEX] = {.value = FS_SCALAR_F32},
    [FS_ELEMENT_DOUBLE_COMPLEX] = {.value = FS_SCALAR_F64},
    [FS_ELEMENT_SHORT_INT] = {FS_SCALAR_I16, FS_SCALAR_I32, 2},
    [FS_ELEMENT_INT_INT] = {FS_SCALAR_I32, FS_SCALAR_I32, 4},
    [FS_ELEMENT_LONG_INT] = {FS_SCALAR_I64, FS_SCALAR_I32, 8},
    [FS_ELEMENT_FLOAT_INT] = {FS_SCALAR_F32, FS_SCALAR_I32, 4},
    [FS_ELEMENT_DOUBLE_INT] = {FS_SCALAR_F64, FS_SCALAR_I32, 8},
    [FS_ELEMENT_FLOAT_FLOAT] = {FS_SCALAR_F32, FS_SCALAR_F32, 4},
    [FS_ELEMENT_DOUBLE_DOUBLE] = {FS_SCALAR_F64, FS_SCALAR_F64, 8},
};

static bool is_complex(enum fs_element element)
{
    return element == FS_ELEMENT_FLOAT_COMPLEX || element == FS_ELEMENT_DOUBLE_COMPLEX;
}

bool fs_slot_computes(farside_op_t op, enum fs_element element)
{
    return op >= FARSIDE_OP_REPLACE || (arithmetics[element].value != FS_SCALAR_NONE &&
                                        !(is_complex(element) && op == FARSIDE_OP_PROD));
}

static struct fs_launch_end *end_of(struct fs_slot *slot, enum end end)
{
    struct fs_launch *launch = &slot->launch;
    return end == TARGET ? &launch->target : end == SOURCE ? &launch->source : &launch->result;
}

static struct fs_launch_run *runs_of(const struct fs_slot *slot, enum end end)
{
    return (struct fs_launch_run *)(void *)slot->pinned + (size_t)end * FS_SLOT_RUNS;
}

/* The pinned buffer for a source or a result on the host. Data lies at its position in the launch.
 */
static char *data_of(const struct fs_slot *slot, enum end end)
{
    return slot->pinned + FS_SLOT_SCRATCH_BYTES + (end == RESULT ? FS_SLOT_DATA_BYTES : 0);
}

/* ---- Taking work ---------------------------------------------------------------------------- */

static void add_run(struct fs_slot *slot, enum end end, struct fs_launch_run run)
{
    struct fs_launch_run *runs = runs_of(slot, end);
    uint32_t *count = &end_of(slot, end)->count;
    const struct fs_launch_run *last = *count > 0 ? &runs[*count - 1] : NULL;
    if (last == NULL || last->bytes != 0 || run.bytes != 0 ||
        run.address - last->address != run.position - last->position)
        runs[(*count)++] = run;
}

static void widen(struct fs_range *range, uint64_t start, uint64_t bytes)
{
    const uint64_t end = fs_max(range->start + range->bytes, start + bytes);
    range->start = range->bytes > 0 ? fs_min(range->start, start) : start;
    range->bytes = end - range->start;
}

/* Lists the runs for up to `bytes` bytes of an end, and returns for how many there was room. */
static size_t list_runs(struct fs_slot *slot, enum end end, const struct fs_work_end *given,
                        size_t skipped, size_t bytes, struct fs_range *reach)
{
    const size_t position = slot->launch.bytes;
    struct fs_work_end from = *given;
    from.position += skipped;
    if (given->is_on_host) {
        from = (struct fs_work_end){data_of(slot, end), .position = position};
        bytes = fs_min(bytes, FS_SLOT_DATA_BYTES - fs_min(position, FS_SLOT_DATA_BYTES));
    }

    const struct fs_layout packed = fs_layout_of_bytes(from.position + bytes);
    struct fs_cursor cursor;
    size_t listed = 0;
    fs_cursor_init(&cursor, from.layout != NULL ? from.layout : &packed, from.position);
    for (struct fs_run run;
         end_of(slot, end)->count < FS_SLOT_RUNS && fs_cursor_next(&cursor, bytes - listed, &run);
         listed += run.count * run.bytes) {
        const uint64_t address = (uintptr_t)fs_address(from.buffer, run.offset);
        widen(reach, address, run.bytes);
        widen(reach, address + (run.count - 1) * (uint64_t)run.stride, run.bytes);
        add_run(slot, end,
                (struct fs_launch_run){position + listed, address, run.count > 1 ? run.stride : 0,
                                       run.count > 1 ? run.bytes : 0});
    }
    return listed;
}

/* One end may have had room for more runs than another. */
static void drop_spare_runs(struct fs_slot *slot)
{
    for (enum end end = TARGET; end < ENDS; end++) {
        uint32_t *count = &end_of(slot, end)->count;
        while (*count > 0 && runs_of(slot, end)[*count - 1].position >= slot->launch.bytes)
            --*count;
    }
}

/* A copy is the same whatever its elements are. */
static enum fs_element element_of(const struct fs_work *work)
{
    return work->op >= FARSIDE_OP_REPLACE && work->expected == NULL ? FS_ELEMENT_BYTE
                                                                    : work->element;
}

static bool is_lone(const struct fs_work *work)
{
    return work->expected != NULL || work->bytes - work->added >= LONG_BYTES;
}

static bool has_room_for(const struct fs_slot *slot, const struct fs_work *work)
{
    return !slot->is_full && !is_lone(work) && slot->count < FS_SLOT_PIECES &&
           slot->launch.op == work->op && slot->element == element_of(work) &&
           (slot->launch.result.count > 0) == work->fetches;
}

/* The pieces of a launch run in no order, so two that write the same bytes must not share one. */
static bool meets_other_piece(const struct fs_slot *slot, struct fs_range reach)
{
    for (size_t i = 0; slot->launch.op != FARSIDE_OP_NO_OP && i < slot->count; i++) {
        if (fs_range_compare(&slot->pieces[i].reach, &reach) == 0)
            return true;
    }
    return false;
}

static void begin(struct fs_slot *slot, const struct fs_work *work)
{
    const struct arithmetic *arithmetic = &arithmetics[element_of(work)];
    slot->element = element_of(work);
    slot->is_full = is_lone(work);
    slot->launch = (struct fs_launch){.op = (uint8_t)work->op,
                                      .value = arithmetic->value,
                                      .index = arithmetic->index,
                                      .index_at = arithmetic->index_at,
                                      .compares = work->expected != NULL};
    if (work->expected != NULL)
        memcpy(&slot->launch.expected, work->expected, work->bytes);
}

static void pack_source(const struct fs_work *work, size_t bytes, char *packed)
{
    const struct fs_work_end *source = &work->source;
    const size_t position = source->position + work->added;
    if (source->layout != NULL)
        fs_layout_pack(source->layout, position, bytes, source->buffer, packed);
    else
        memcpy(packed, (const char *)source->buffer + position, bytes);
}

bool fs_slot_take(struct fs_slot *slot, struct fs_work *work)
{
    if (slot->count == 0)
        begin(slot, work);
    else if (!has_room_for(slot, work))
        return false;

    const bool has_source = work->op != FARSIDE_OP_NO_OP;
    struct fs_slot_piece piece = {.position = slot->launch.bytes};
    struct fs_range unused = {0};
    size_t bytes = fs_min(work->bytes - work->added, LONGEST_BYTES);
    if (has_source)
        bytes = list_runs(slot, SOURCE, &work->source, work->added, bytes, &unused);
    if (work->fetches)
        bytes = list_runs(slot, RESULT, &work->result, work->added, bytes, &unused);
    bytes = list_runs(slot, TARGET, &work->target, work->added, bytes, &piece.reach);

    /* No element is cut. An odd length would also keep all of a long piece from going by vectors.
     */
    const size_t unit = fs_predefined_types[work->element].bytes;
    piece.bytes = bytes - bytes % (bytes >= LONG_BYTES ? unit * FS_WIDEST_BYTES : unit);
    if (piece.bytes == 0 || meets_other_piece(slot, piece.reach)) {
        FS_ASSERT(slot->count > 0);
        drop_spare_runs(slot);
        return false;
    }

    if (has_source && work->source.is_on_host)
        pack_source(work, piece.bytes, data_of(slot, SOURCE) + piece.position);
    if (work->fetches) {
        piece.result = work->result;
        piece.result.position += work->added;
    }
    slot->pieces[slot->count++] = piece;
    slot->launch.bytes += piece.bytes;
    work->added += piece.bytes;
    drop_spare_runs(slot);
    return true;
}

/* ---- Launching ------------------------------------------------------------------------------ */

static void choose_grain(struct fs_slot *slot)
{
    struct fs_launch *launch = &slot->launch;
    launch->element =
        (uint32_t)fs_predefined_types[slot->element].bytes >> is_complex(slot->element);
    uint64_t bits =
        FS_WIDEST_BYTES | launch->bytes | (launch->index != FS_SCALAR_NONE ? launch->element : 0);
    for (enum end end = TARGET; end < ENDS; end++) {
        const struct fs_launch_run *runs = runs_of(slot, end);
        for (size_t i = 0; i < end_of(slot, end)->count; i++)
            bits |= runs[i].position | runs[i].address | (uint64_t)runs[i].stride | runs[i].bytes;
    }
    launch->grain = UINT32_C(1) << __builtin_ctzll(bits);
}

farside_status_t fs_slot_launch(struct fs_slot *slot, const struct fs_device *device)
{
    const struct fs_device_module *module = device->module;
    struct fs_device_queue *queue = device->queue;
    for (enum end end = TARGET; end < ENDS; end++) {
        struct fs_launch_end *listed = end_of(slot, end);
        const struct fs_launch_run *runs = runs_of(slot, end);
        listed->first = runs[0];
        listed->runs = (uintptr_t)queue->scratch + (size_t)((const char *)runs - slot->pinned);
        const farside_status_t status =
            listed->count > 1
                ? module->copy(queue, listed->runs, (uintptr_t)runs, listed->count * sizeof *runs)
                : FARSIDE_OK;
        if (status != FARSIDE_OK)
            return status;
    }

    const struct fs_launch *launch = &slot->launch;
    const bool reads = launch->op == FARSIDE_OP_NO_OP;
    const struct fs_launch_end *to = reads ? &launch->result : &launch->target;
    const struct fs_launch_end *from = reads ? &launch->target : &launch->source;
    if ((reads || (launch->op == FARSIDE_OP_REPLACE && launch->result.count == 0)) &&
        FS_IS_ONE_BLOCK(to) && FS_IS_ONE_BLOCK(from))
        return module->copy(queue, to->first.address, from->first.address, launch->bytes);
    choose_grain(slot);
    return module->launch(queue, launch);
}

void fs_slot_clear(struct fs_slot *slot, bool has_failed)
{
    for (size_t i = 0; i < slot->count && !has_failed; i++) {
        const struct fs_slot_piece *piece = &slot->pieces[i];
        const struct fs_work_end *result = &piece->result;
        if (!result->is_on_host)
            continue;
        const char *packed = data_of(slot, RESULT) + piece->position;
        if (result->layout != NULL)
            fs_layout_unpack(result->layout, result->position, piece->bytes, packed,
                             result->buffer);
        else
            memcpy((char *)result->buffer + result->position, packed, piece->bytes);
    }
    slot->count = 0;
}
