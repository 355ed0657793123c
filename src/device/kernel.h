/*
 * The body of a device's kernel: what one thread does for one cell of a launch. Its results are
 * those of src/atomic's kernels.
 *
 * The including file defines FS_KERNEL, which goes in front of each function, and FS_REACH(address,
 * bytes), which gives a pointer to that memory. A C compiler needs -fno-strict-aliasing.
 */
#ifndef FS_DEVICE_KERNEL_H
#define FS_DEVICE_KERNEL_H

#include <string.h>

#include "device/launch.h"

union __attribute__((aligned(FS_WIDEST_BYTES))) fs_cell {
    int8_t i8[16];
    uint8_t u8[16];
    int16_t i16[8];
    uint16_t u16[8];
    int32_t i32[4];
    uint32_t u32[4];
    int64_t i64[2];
    uint64_t u64[2];
    float f32[4];
    double f64[2];
};

/* ---- Loads and stores ----------------------------------------------------------------------- */

FS_KERNEL uint64_t fs_kernel_locate(const struct fs_launch_end *end, uint64_t position)
{
    struct fs_launch_run run = end->first;
    if (end->count > 1) {
        const struct fs_launch_run *runs =
            (const struct fs_launch_run *)FS_REACH(end->runs, end->count * sizeof run);
        uint64_t low = 0;
        for (uint64_t high = end->count; high - low > 1;) {
            const uint64_t middle = (low + high) / 2;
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
    return run.address + into / run.bytes * (uint64_t)run.stride + into % run.bytes;
}

FS_KERNEL void fs_kernel_move_grain(void *to, const void *from, unsigned grain)
{
    if (grain == 16)
        *(union fs_cell *)to = *(const union fs_cell *)from;
    else if (grain == 8)
        *(uint64_t *)to = *(const uint64_t *)from;
    else if (grain == 4)
        *(uint32_t *)to = *(const uint32_t *)from;
    else if (grain == 2)
        *(uint16_t *)to = *(const uint16_t *)from;
    else
        *(uint8_t *)to = *(const uint8_t *)from;
}

/* Where a thread's cell is in the packed form. */
struct fs_cell_place {
    uint64_t position;
    unsigned grain, bytes;
};

FS_KERNEL void fs_kernel_move(const struct fs_launch_end *end, struct fs_cell_place place,
                              union fs_cell *cell, bool stores)
{
    for (unsigned at = 0; at < place.bytes; at += place.grain) {
        void *memory = FS_REACH(fs_kernel_locate(end, place.position + at), place.grain);
        if (stores)
            fs_kernel_move_grain(memory, &cell->u8[at], place.grain);
        else
            fs_kernel_move_grain(&cell->u8[at], memory, place.grain);
    }
}

/* ---- Arithmetic ----------------------------------------------------------------------------- */

/* A signed integer comes with its sign extended. Only the low bits of the result count. */
FS_KERNEL uint64_t fs_kernel_integer(unsigned op, uint64_t a, uint64_t b, bool is_signed)
{
    const uint64_t flip = is_signed ? UINT64_C(1) << 63 : 0;
    switch (op) {
    case FARSIDE_OP_SUM:
        return a + b;
    case FARSIDE_OP_PROD:
        return a * b;
    case FARSIDE_OP_MIN:
        return (b ^ flip) < (a ^ flip) ? b : a;
    case FARSIDE_OP_MAX:
        return (b ^ flip) > (a ^ flip) ? b : a;
    case FARSIDE_OP_LAND:
        return a != 0 && b != 0;
    case FARSIDE_OP_LOR:
        return a != 0 || b != 0;
    case FARSIDE_OP_LXOR:
        return (a != 0) != (b != 0);
    case FARSIDE_OP_BAND:
        return a & b;
    case FARSIDE_OP_BOR:
        return a | b;
    default:
        return a ^ b;
    }
}

#define FS_KERNEL_INTEGERS(member, type, is_signed)                                                \
    for (unsigned i = 0; i < bytes / sizeof(type); i++)                                            \
    a->member[i] = (type)fs_kernel_integer(op, (uint64_t)(int64_t)a->member[i],                    \
                                           (uint64_t)(int64_t)b->member[i], is_signed)

#define FS_KERNEL_REALS(member, type)                                                              \
    for (unsigned i = 0; i < bytes / sizeof(type); i++) {                                          \
        const type old = a->member[i], operand = b->member[i];                                     \
        const bool wins = op == FARSIDE_OP_MIN ? operand < old : operand > old;                    \
        a->member[i] = op == FARSIDE_OP_SUM    ? old + operand                                     \
                       : op == FARSIDE_OP_PROD ? old * operand                                     \
                       : wins                  ? operand                                           \
                                               : old;                                                               \
    }

FS_KERNEL void fs_kernel_combine(unsigned op, unsigned scalar, unsigned bytes, union fs_cell *a,
                                 const union fs_cell *b)
{
    switch (scalar) {
    case FS_SCALAR_I8:
        FS_KERNEL_INTEGERS(i8, int8_t, true);
        break;
    case FS_SCALAR_U8:
        FS_KERNEL_INTEGERS(u8, uint8_t, false);
        break;
    case FS_SCALAR_I16:
        FS_KERNEL_INTEGERS(i16, int16_t, true);
        break;
    case FS_SCALAR_U16:
        FS_KERNEL_INTEGERS(u16, uint16_t, false);
        break;
    case FS_SCALAR_I32:
        FS_KERNEL_INTEGERS(i32, int32_t, true);
        break;
    case FS_SCALAR_U32:
        FS_KERNEL_INTEGERS(u32, uint32_t, false);
        break;
    case FS_SCALAR_I64:
        FS_KERNEL_INTEGERS(i64, int64_t, true);
        break;
    case FS_SCALAR_U64:
        FS_KERNEL_INTEGERS(u64, uint64_t, false);
        break;
    case FS_SCALAR_F32:
        FS_KERNEL_REALS(f32, float)
        break;
    default:
        FS_KERNEL_REALS(f64, double)
    }
}

/* One half of a pair. The member that it does not use is 0, so both can always be compared. */
struct fs_half {
    int64_t integer;
    double real;
};

FS_KERNEL struct fs_half fs_kernel_half(const union fs_cell *pair, unsigned at, unsigned scalar)
{
    union fs_cell half;
    memcpy(&half, &pair->u8[at], sizeof(uint64_t));
    struct fs_half found = {0, 0};
    if (scalar == FS_SCALAR_F32 || scalar == FS_SCALAR_F64)
        found.real = scalar == FS_SCALAR_F32 ? half.f32[0] : half.f64[0];
    else if (scalar == FS_SCALAR_I16)
        found.integer = half.i16[0];
    else
        found.integer = scalar == FS_SCALAR_I32 ? half.i32[0] : half.i64[0];
    return found;
}

FS_KERNEL bool fs_kernel_is_less(struct fs_half a, struct fs_half b)
{
    return a.integer < b.integer || a.real < b.real;
}

FS_KERNEL bool fs_kernel_pair_wins(const struct fs_launch *launch, const union fs_cell *old,
                                   const union fs_cell *operand)
{
    const struct fs_half a = fs_kernel_half(old, 0, launch->value);
    const struct fs_half b = fs_kernel_half(operand, 0, launch->value);
    if (a.integer == b.integer && a.real == b.real)
        return fs_kernel_is_less(fs_kernel_half(operand, launch->index_at, launch->index),
                                 fs_kernel_half(old, launch->index_at, launch->index));
    return launch->op == FARSIDE_OP_MINLOC ? fs_kernel_is_less(b, a) : fs_kernel_is_less(a, b);
}

/* ---- A cell --------------------------------------------------------------------------------- */

/* `is_wide` is a constant, which says that fs_launch_is_wide(). */
FS_KERNEL void fs_kernel_run_cell(const struct fs_launch *launch, uint64_t number, bool is_wide)
{
    const unsigned bytes = is_wide ? FS_WIDEST_BYTES : launch->cell;
    const struct fs_cell_place place = {number * bytes, is_wide ? bytes : launch->grain, bytes};
    union fs_cell old = {{0}}, operand = {{0}};
    if (launch->op != FARSIDE_OP_NO_OP)
        fs_kernel_move(&launch->source, place, &operand, false);
    if (launch->op != FARSIDE_OP_REPLACE || launch->result.count > 0)
        fs_kernel_move(&launch->target, place, &old, false);
    if (launch->result.count > 0)
        fs_kernel_move(&launch->result, place, &old, true);

    if (launch->op == FARSIDE_OP_NO_OP || (launch->compares && old.u64[0] != launch->expected))
        return;
    const bool is_pair = !is_wide && launch->index != FS_SCALAR_NONE;
    if (launch->op == FARSIDE_OP_REPLACE ||
        (is_pair && fs_kernel_pair_wins(launch, &old, &operand)))
        old = operand;
    else if (!is_pair)
        fs_kernel_combine(launch->op, launch->value, bytes, &old, &operand);
    fs_kernel_move(&launch->target, place, &old, true);
}

#endif
