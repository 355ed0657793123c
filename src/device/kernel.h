/*
 * The bodies of a device's kernels: what one thread does for one cell of a launch.
 *
 * The including file defines FS_KERNEL, which goes in front of each function, FS_UNROLLED, which
 * goes in front of a loop, and FS_REACH(address, bytes), which gives a pointer to that memory. A C
 * compiler needs -fno-strict-aliasing.
 */
#ifndef FS_DEVICE_KERNEL_H
#define FS_DEVICE_KERNEL_H

#include "device/cell.h"

FS_KERNEL uint64_t fs_kernel_locate(const struct fs_launch_end *end, uint64_t position)
{
    struct fs_launch_run run = end->first;
    if (end->count > 1) {
        const struct fs_launch_run *runs =
            (const struct fs_launch_run *)FS_REACH(end->runs, end->count * sizeof run);
        uint32_t low = 0;
        for (uint32_t high = end->count; high - low > 1;) {
            const uint32_t middle = (low + high) / 2;
            if (runs[middle].position <= position)
                low = middle;
            else
                high = middle;
        }
        run = runs[low];
    }

    const uint64_t into = position - run.position;
    if (run.bytes == 0)
        return run.address + into;
    return run.address + into + into / run.bytes * ((uint64_t)run.stride - run.bytes);
}

/*
 * ---- The wide kernels --------------------------------------------------------------------------
 *
 * A cell has up to four grains, so that a thread has enough loads under way. Each starts at a word,
 * so none has to arrive before the next is asked for. They lie a warp's width apart, so that the
 * threads of a warp always touch neighbouring grains. There is a kernel for each length of grain,
 * since only a constant `grain` keeps the cells in registers.
 */

/* Those that the cell lacks, at the end of a launch, are 0. */
struct fs_addresses {
    uint64_t of[FS_CELL_WORDS];
};

FS_KERNEL struct fs_addresses fs_wide_locate(const struct fs_launch *launch,
                                             const struct fs_launch_end *end, uint64_t number,
                                             unsigned grain)
{
    const unsigned grains = fs_wide_grains(grain), lane = number % FS_WARP_THREADS;
    const uint64_t first = ((number - lane) * grains + lane) * grain;
    const bool is_block = FS_IS_ONE_BLOCK(end);
    struct fs_addresses found = {{0}};
    FS_UNROLLED
    for (unsigned i = 0; i < grains && is_block; i++) {
        const uint64_t position = first + (uint64_t)i * FS_WARP_THREADS * grain;
        found.of[i] = position < launch->bytes ? end->first.address + position : 0;
    }
    FS_UNROLLED
    for (unsigned i = 0; i < grains && !is_block; i++) {
        const uint64_t position = first + (uint64_t)i * FS_WARP_THREADS * grain;
        found.of[i] = position < launch->bytes ? fs_kernel_locate(end, position) : 0;
    }
    return found;
}

FS_KERNEL struct fs_cell fs_wide_load(struct fs_addresses from, unsigned grain)
{
    struct fs_cell cell = {{0}};
    FS_UNROLLED
    for (unsigned i = 0; i < fs_wide_grains(grain); i++) {
        if (from.of[i] == 0)
            continue;
        const void *memory = FS_REACH(from.of[i], grain);
        if (grain == 16)
            cell = *(const struct fs_cell *)memory;
        else if (grain == 8)
            fs_cell_set(&cell, 64, i, *(const uint64_t *)memory);
        else if (grain == 4)
            cell.words[i] = *(const uint32_t *)memory;
        else
            cell.words[i] = grain == 2 ? *(const uint16_t *)memory : *(const uint8_t *)memory;
    }
    return cell;
}

FS_KERNEL void fs_wide_store(struct fs_addresses to, unsigned grain, struct fs_cell cell)
{
    FS_UNROLLED
    for (unsigned i = 0; i < fs_wide_grains(grain); i++) {
        if (to.of[i] == 0)
            continue;
        void *memory = FS_REACH(to.of[i], grain);
        if (grain == 16)
            *(struct fs_cell *)memory = cell;
        else if (grain == 8)
            *(uint64_t *)memory = fs_cell_get(&cell, 64, i);
        else if (grain == 4)
            *(uint32_t *)memory = cell.words[i];
        else if (grain == 2)
            *(uint16_t *)memory = (uint16_t)cell.words[i];
        else
            *(uint8_t *)memory = (uint8_t)cell.words[i];
    }
}

FS_KERNEL void fs_kernel_run_wide(const struct fs_launch *launch, uint64_t number, unsigned grain)
{
    struct fs_cell old = {{0}}, operand = {{0}};
    if (launch->op != FARSIDE_OP_NO_OP)
        operand = fs_wide_load(fs_wide_locate(launch, &launch->source, number, grain), grain);
    const struct fs_addresses target = fs_wide_locate(launch, &launch->target, number, grain);
    if (launch->op != FARSIDE_OP_REPLACE || launch->result.count > 0)
        old = fs_wide_load(target, grain);
    if (launch->op != FARSIDE_OP_NO_OP)
        fs_wide_store(target, grain, fs_cell_combine(launch->op, launch->value, old, operand));
    if (launch->result.count > 0)
        fs_wide_store(fs_wide_locate(launch, &launch->result, number, grain), grain, old);
}

/* ---- The kernel for the rest. A cell is one element, and its grains follow each other. ------ */

union fs_grains {
    struct fs_cell cell;
    uint64_t u64[2];
    uint32_t u32[4];
    uint16_t u16[8];
    uint8_t u8[16];
};

#define FS_KERNEL_MOVE(type, member)                                                               \
    (stores ? (void)(*(type *)memory = grains->member) : (void)(grains->member = *(type *)memory))

FS_KERNEL void fs_kernel_move(const struct fs_launch *launch, const struct fs_launch_end *end,
                              uint64_t number, union fs_grains *grains, bool stores)
{
    const unsigned grain = launch->grain;
    for (unsigned at = 0; at < launch->element; at += grain) {
        void *memory = FS_REACH(fs_kernel_locate(end, number * launch->element + at), grain);
        if (grain == 16)
            FS_KERNEL_MOVE(struct fs_cell, cell);
        else if (grain == 8)
            FS_KERNEL_MOVE(uint64_t, u64[at / 8]);
        else if (grain == 4)
            FS_KERNEL_MOVE(uint32_t, u32[at / 4]);
        else if (grain == 2)
            FS_KERNEL_MOVE(uint16_t, u16[at / 2]);
        else
            FS_KERNEL_MOVE(uint8_t, u8[at]);
    }
}

FS_KERNEL void fs_kernel_run_any(const struct fs_launch *launch, uint64_t number)
{
    union fs_grains old = {{{0}}}, operand = {{{0}}};
    fs_kernel_move(launch, &launch->source, number, &operand, false);
    fs_kernel_move(launch, &launch->target, number, &old, false);
    if (launch->result.count > 0)
        fs_kernel_move(launch, &launch->result, number, &old, true);

    if (launch->index == FS_SCALAR_NONE)
        operand.cell = fs_cell_combine(launch->op, launch->value, old.cell, operand.cell);
    else if (!fs_cell_pair_wins(launch, &old.cell, &operand.cell))
        return;
    if (!launch->compares || old.u64[0] == launch->expected)
        fs_kernel_move(launch, &launch->target, number, &operand, true);
}

#endif
