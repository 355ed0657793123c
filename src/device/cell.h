/*
 * A cell is the data that one thread of a device's kernel holds, and this is the arithmetic on it.
 * Its results are those of src/atomic's kernels. Only device/kernel.h includes this.
 */
#ifndef FS_DEVICE_CELL_H
#define FS_DEVICE_CELL_H

#include <string.h>

#include "device/launch.h"

#define FS_CELL_WORDS 4

/*
 * Shorter numbers are shifted out of the words. In a union of all their arrays, the compiler takes
 * every cell apart into bytes, which halves the speed of a sum of doubles.
 */
struct __attribute__((aligned(FS_WIDEST_BYTES))) fs_cell {
    uint32_t words[FS_CELL_WORDS];
};

/* Lane `i` of a cell whose lanes have `bits` bits. */
FS_KERNEL uint64_t fs_cell_get(const struct fs_cell *cell, unsigned bits, unsigned i)
{
    const unsigned word = i * bits / 32;
    if (bits == 64)
        return cell->words[word] | (uint64_t)cell->words[word + 1] << 32;
    return cell->words[word] >> i * bits % 32 & UINT32_MAX >> (32 - bits);
}

/* The lane must be 0. It takes the low bits of `value`. */
FS_KERNEL void fs_cell_set(struct fs_cell *cell, unsigned bits, unsigned i, uint64_t value)
{
    const unsigned word = i * bits / 32;
    if (bits == 64) {
        cell->words[word] = (uint32_t)value;
        cell->words[word + 1] = (uint32_t)(value >> 32);
    } else {
        cell->words[word] |= ((uint32_t)value & UINT32_MAX >> (32 - bits)) << i * bits % 32;
    }
}

/* ---- Numbers. `op` and `bits` are constants, so that no lane branches. ---------------------- */

/* `sign` is the top bit of a signed lane, and 0 for an unsigned one. */
FS_KERNEL uint64_t fs_cell_integer(unsigned op, uint64_t a, uint64_t b, uint64_t sign)
{
    switch (op) {
    case FARSIDE_OP_SUM:
        return a + b;
    case FARSIDE_OP_PROD:
        return a * b;
    case FARSIDE_OP_MIN:
        return (b ^ sign) < (a ^ sign) ? b : a;
    case FARSIDE_OP_MAX:
        return (b ^ sign) > (a ^ sign) ? b : a;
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

FS_KERNEL struct fs_cell fs_cell_integers(unsigned op, unsigned bits, bool is_signed,
                                          struct fs_cell a, struct fs_cell b)
{
    struct fs_cell result = {{0}};
    for (unsigned i = 0; i < 8 * FS_WIDEST_BYTES / bits; i++)
        fs_cell_set(&result, bits, i,
                    fs_cell_integer(op, fs_cell_get(&a, bits, i), fs_cell_get(&b, bits, i),
                                    (uint64_t)is_signed << (bits - 1)));
    return result;
}

#define FS_CELL_REALS(name, type, integer)                                                         \
    FS_KERNEL struct fs_cell name(unsigned op, struct fs_cell a, struct fs_cell b)                 \
    {                                                                                              \
        struct fs_cell result = {{0}};                                                             \
        for (unsigned i = 0, bits = 8 * sizeof(type); i < FS_WIDEST_BYTES / sizeof(type); i++) {   \
            union {                                                                                \
                integer lane;                                                                      \
                type real;                                                                         \
            } old = {(integer)fs_cell_get(&a, bits, i)},                                           \
              operand = {(integer)fs_cell_get(&b, bits, i)};                                       \
            if (op == FARSIDE_OP_SUM)                                                              \
                old.real += operand.real;                                                          \
            else if (op == FARSIDE_OP_PROD)                                                        \
                old.real *= operand.real;                                                          \
            else if (op == FARSIDE_OP_MIN ? operand.real < old.real : operand.real > old.real)     \
                old.lane = operand.lane;                                                           \
            fs_cell_set(&result, bits, i, old.lane);                                               \
        }                                                                                          \
        return result;                                                                             \
    }
FS_CELL_REALS(fs_cell_floats, float, uint32_t)
FS_CELL_REALS(fs_cell_doubles, double, uint64_t)

FS_KERNEL struct fs_cell fs_cell_apply(unsigned op, unsigned scalar, struct fs_cell a,
                                       struct fs_cell b)
{
    switch (scalar) {
    case FS_SCALAR_I8:
    case FS_SCALAR_U8:
        return fs_cell_integers(op, 8, scalar == FS_SCALAR_I8, a, b);
    case FS_SCALAR_I16:
    case FS_SCALAR_U16:
        return fs_cell_integers(op, 16, scalar == FS_SCALAR_I16, a, b);
    case FS_SCALAR_I32:
    case FS_SCALAR_U32:
        return fs_cell_integers(op, 32, scalar == FS_SCALAR_I32, a, b);
    case FS_SCALAR_I64:
    case FS_SCALAR_U64:
        return fs_cell_integers(op, 64, scalar == FS_SCALAR_I64, a, b);
    case FS_SCALAR_F32:
        return fs_cell_floats(op, a, b);
    default:
        return fs_cell_doubles(op, a, b);
    }
}

/* Applies any op but those on pairs to all lanes. The bitwise ones are the same for every width. */
FS_KERNEL struct fs_cell fs_cell_combine(unsigned op, unsigned scalar, struct fs_cell a,
                                         struct fs_cell b)
{
    switch (op) {
    case FARSIDE_OP_SUM:
        return fs_cell_apply(FARSIDE_OP_SUM, scalar, a, b);
    case FARSIDE_OP_PROD:
        return fs_cell_apply(FARSIDE_OP_PROD, scalar, a, b);
    case FARSIDE_OP_MIN:
        return fs_cell_apply(FARSIDE_OP_MIN, scalar, a, b);
    case FARSIDE_OP_MAX:
        return fs_cell_apply(FARSIDE_OP_MAX, scalar, a, b);
    case FARSIDE_OP_LAND:
        return fs_cell_apply(FARSIDE_OP_LAND, scalar, a, b);
    case FARSIDE_OP_LOR:
        return fs_cell_apply(FARSIDE_OP_LOR, scalar, a, b);
    case FARSIDE_OP_LXOR:
        return fs_cell_apply(FARSIDE_OP_LXOR, scalar, a, b);
    case FARSIDE_OP_BAND:
        return fs_cell_integers(FARSIDE_OP_BAND, 32, false, a, b);
    case FARSIDE_OP_BOR:
        return fs_cell_integers(FARSIDE_OP_BOR, 32, false, a, b);
    case FARSIDE_OP_BXOR:
        return fs_cell_integers(FARSIDE_OP_BXOR, 32, false, a, b);
    default:
        return b;
    }
}

/* ---- Pairs ---------------------------------------------------------------------------------- */

/* One half of a pair. The member that it does not use is 0, so both can always be compared. */
struct fs_half {
    int64_t integer;
    double real;
};

FS_KERNEL struct fs_half fs_cell_half(const struct fs_cell *pair, unsigned at, unsigned scalar)
{
    union {
        int16_t i16;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    } half;
    memcpy(&half, (const char *)pair + at, sizeof half);
    struct fs_half found = {0, 0};
    if (scalar == FS_SCALAR_F32 || scalar == FS_SCALAR_F64)
        found.real = scalar == FS_SCALAR_F32 ? half.f32 : half.f64;
    else if (scalar == FS_SCALAR_I16)
        found.integer = half.i16;
    else
        found.integer = scalar == FS_SCALAR_I32 ? half.i32 : half.i64;
    return found;
}

FS_KERNEL bool fs_half_is_less(struct fs_half a, struct fs_half b)
{
    return a.integer < b.integer || a.real < b.real;
}

FS_KERNEL bool fs_cell_pair_wins(const struct fs_launch *launch, const struct fs_cell *old,
                                 const struct fs_cell *operand)
{
    const struct fs_half a = fs_cell_half(old, 0, launch->value);
    const struct fs_half b = fs_cell_half(operand, 0, launch->value);
    if (a.integer == b.integer && a.real == b.real)
        return fs_half_is_less(fs_cell_half(operand, launch->index_at, launch->index),
                               fs_cell_half(old, launch->index_at, launch->index));
    return launch->op == FARSIDE_OP_MINLOC ? fs_half_is_less(b, a) : fs_half_is_less(a, b);
}

#endif
