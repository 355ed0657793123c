/* The model of the ops. Integers are computed in 128 bits, and floating point in binary128. */
#include "reference.h"

#include <math.h>
#include <string.h>

__extension__ typedef __int128 wide_integer;
#if defined(__x86_64__)
__extension__ typedef __float128 wide_real;
#else
typedef long double wide_real;
#endif

enum kind {
    ABSENT,
    SIGNED,
    UNSIGNED,
    REAL,
    EXTENDED /* A long double. */
};

struct field {
    enum kind kind;
    size_t bytes;
};

/* The groups of the MPI standard. */
enum group {
    BYTE,
    LOGICAL,
    INTEGER,
    FLOATING,
    COMPLEX,
    PAIR
};

static const struct model {
    enum group group;
    struct field first, second;
} models[FS_ELEMENTS] = {
    [FS_ELEMENT_BYTE] = {BYTE, {UNSIGNED, 1}, {0}},
    [FS_ELEMENT_BOOL] = {LOGICAL, {UNSIGNED, 1}, {0}},
    [FS_ELEMENT_INT8] = {INTEGER, {SIGNED, 1}, {0}},
    [FS_ELEMENT_UINT8] = {INTEGER, {UNSIGNED, 1}, {0}},
    [FS_ELEMENT_INT16] = {INTEGER, {SIGNED, 2}, {0}},
    [FS_ELEMENT_UINT16] = {INTEGER, {UNSIGNED, 2}, {0}},
    [FS_ELEMENT_INT32] = {INTEGER, {SIGNED, 4}, {0}},
    [FS_ELEMENT_UINT32] = {INTEGER, {UNSIGNED, 4}, {0}},
    [FS_ELEMENT_INT64] = {INTEGER, {SIGNED, 8}, {0}},
    [FS_ELEMENT_UINT64] = {INTEGER, {UNSIGNED, 8}, {0}},
    [FS_ELEMENT_FLOAT] = {FLOATING, {REAL, 4}, {0}},
    [FS_ELEMENT_DOUBLE] = {FLOATING, {REAL, 8}, {0}},
    [FS_ELEMENT_LONG_DOUBLE] = {FLOATING, {EXTENDED, 16}, {0}},
    [FS_ELEMENT_FLOAT128] = {FLOATING, {REAL, 16}, {0}},
    [FS_ELEMENT_FLOAT_COMPLEX] = {COMPLEX, {REAL, 4}, {REAL, 4}},
    [FS_ELEMENT_DOUBLE_COMPLEX] = {COMPLEX, {REAL, 8}, {REAL, 8}},
    [FS_ELEMENT_LONG_DOUBLE_COMPLEX] = {COMPLEX, {EXTENDED, 16}, {EXTENDED, 16}},
    [FS_ELEMENT_FLOAT128_COMPLEX] = {COMPLEX, {REAL, 16}, {REAL, 16}},
    [FS_ELEMENT_SHORT_INT] = {PAIR, {SIGNED, 2}, {SIGNED, 4}},
    [FS_ELEMENT_INT_INT] = {PAIR, {SIGNED, 4}, {SIGNED, 4}},
    [FS_ELEMENT_LONG_INT] = {PAIR, {SIGNED, 8}, {SIGNED, 4}},
    [FS_ELEMENT_FLOAT_INT] = {PAIR, {REAL, 4}, {SIGNED, 4}},
    [FS_ELEMENT_DOUBLE_INT] = {PAIR, {REAL, 8}, {SIGNED, 4}},
    [FS_ELEMENT_LONG_DOUBLE_INT] = {PAIR, {EXTENDED, 16}, {SIGNED, 4}},
    [FS_ELEMENT_FLOAT_FLOAT] = {PAIR, {REAL, 4}, {REAL, 4}},
    [FS_ELEMENT_DOUBLE_DOUBLE] = {PAIR, {REAL, 8}, {REAL, 8}},
};

static uint64_t random_bits(void)
{
    static uint64_t calls;
    return fs_hash(fs_hash(0, ++calls), 0);
}

uint64_t random_below(uint64_t limit)
{
    return random_bits() % limit;
}

bool reference_defined(farside_op_t op, enum fs_element element)
{
    enum group group = models[element].group;
    switch (op) {
    case FARSIDE_OP_SUM:
    case FARSIDE_OP_PROD:
        return group == INTEGER || group == FLOATING || group == COMPLEX;
    case FARSIDE_OP_MIN:
    case FARSIDE_OP_MAX:
        return group == INTEGER || group == FLOATING;
    case FARSIDE_OP_LAND:
    case FARSIDE_OP_LOR:
    case FARSIDE_OP_LXOR:
        return group == INTEGER || group == LOGICAL;
    case FARSIDE_OP_BAND:
    case FARSIDE_OP_BOR:
    case FARSIDE_OP_BXOR:
        return group == INTEGER || group == BYTE;
    case FARSIDE_OP_MINLOC:
    case FARSIDE_OP_MAXLOC:
        return group == PAIR;
    default:
        return op == FARSIDE_OP_REPLACE || op == FARSIDE_OP_NO_OP;
    }
}

size_t reference_bytes(enum fs_element element)
{
    return models[element].first.bytes + models[element].second.bytes;
}

/* ---- Fields --------------------------------------------------------------------------------- */

union cell {
    float f;
    double d;
    long double l;
    wide_real w;
};

static wide_integer load_integer(struct field field, const char *from)
{
    uint64_t bits = 0;
    memcpy(&bits, from, field.bytes);
    wide_integer range = (wide_integer)1 << 8 * field.bytes;
    return field.kind == SIGNED && bits >= range / 2 ? bits - range : bits;
}

/* It holds every integer exactly too. */
static wide_real load(struct field field, const char *from)
{
    if (field.kind < REAL)
        return (wide_real)load_integer(field, from);
    union cell cell = {0};
    memcpy(&cell, from, field.bytes);
    if (field.kind == EXTENDED)
        return cell.l;
    return field.bytes == 4 ? cell.f : field.bytes == 8 ? cell.d : cell.w;
}

static void store(struct field field, wide_real value, char *to)
{
    union cell cell = {.w = value};
    if (field.kind == EXTENDED)
        cell.l = (long double)value;
    else if (field.bytes == 4)
        cell.f = (float)value;
    else if (field.bytes == 8)
        cell.d = (double)value;
    memcpy(to, &cell, field.bytes);
}

static wide_real rounded(struct field field, wide_real value)
{
    char cell[sizeof value];
    store(field, value, cell);
    return load(field, cell);
}

static void fill_field(enum group group, struct field field, char *to)
{
    bool special = random_below(group == PAIR ? 2 : 4) == 0;
    if (field.kind < REAL) {
        uint64_t top = UINT64_C(1) << (8 * field.bytes - 1);
        const uint64_t edges[] = {0, 1, UINT64_MAX, top, top - 1};
        uint64_t bits = special ? edges[random_below(FS_COUNT_OF(edges))] : random_bits();
        bits = group == LOGICAL ? bits % 2 : bits;
        memcpy(to, &bits, field.bytes);
    } else if (special) {
        /* C has rules of its own for complex infinities. */
        static const double edges[] = {0.0, -0.0, 1.0, INFINITY, -INFINITY, NAN};
        store(field, edges[random_below(group == COMPLEX ? 3 : FS_COUNT_OF(edges))], to);
    } else {
        /* With 53 bits, binary128 has the exact product, so the model rounds only once. */
        int64_t mantissa = (int64_t)random_below(UINT64_C(1) << 53) - (INT64_C(1) << 52);
        store(field, ldexp((double)mantissa, -45 - (int)random_below(8)), to);
    }
}

void reference_fill(enum fs_element element, void *data, size_t count)
{
    const struct model *model = &models[element];
    for (char *at = data; count > 0; count--, at += reference_bytes(element)) {
        fill_field(model->group, model->first, at);
        if (model->second.kind != ABSENT)
            fill_field(model->group, model->second, at + model->first.bytes);
    }
}

static bool fields_equal(struct field field, const char *a, const char *b)
{
    if (memcmp(a, b, field.bytes) == 0)
        return true;
    if (field.kind < REAL)
        return false;
    wide_real x = load(field, a);
    wide_real y = load(field, b);
    if (isnan((double)x))
        return isnan((double)y);
    return x == y && !signbit((double)x) == !signbit((double)y);
}

bool reference_equal(enum fs_element element, const void *a, const void *b, size_t count)
{
    const struct model *model = &models[element];
    for (size_t i = 0; i < count; i++) {
        const char *x = (const char *)a + i * reference_bytes(element);
        const char *y = (const char *)b + i * reference_bytes(element);
        if (!fields_equal(model->first, x, y) ||
            !fields_equal(model->second, x + model->first.bytes, y + model->first.bytes))
            return false;
    }
    return true;
}

/* ---- Ops ------------------------------------------------------------------------------------ */

static uint64_t combine_integers(farside_op_t op, wide_integer a, wide_integer b)
{
    switch (op) {
    case FARSIDE_OP_SUM:
        return (uint64_t)(a + b);
    case FARSIDE_OP_PROD:
        return (uint64_t)a * (uint64_t)b;
    case FARSIDE_OP_LAND:
        return a && b;
    case FARSIDE_OP_LOR:
        return a || b;
    case FARSIDE_OP_LXOR:
        return !a != !b;
    case FARSIDE_OP_BAND:
        return (uint64_t)a & (uint64_t)b;
    case FARSIDE_OP_BOR:
        return (uint64_t)a | (uint64_t)b;
    default:
        return (uint64_t)a ^ (uint64_t)b;
    }
}

static bool operand_wins(farside_op_t op, const struct model *model, const char *target,
                         const char *operand)
{
    wide_real a = load(model->first, target);
    wide_real b = load(model->first, operand);
    if (model->group == PAIR && a == b)
        return load(model->second, operand + model->first.bytes) <
               load(model->second, target + model->first.bytes);
    return op == FARSIDE_OP_MIN || op == FARSIDE_OP_MINLOC ? b < a : b > a;
}

static void combine(farside_op_t op, const struct model *model, char *target, const char *operand)
{
    struct field field = model->first;
    if (field.kind < REAL) {
        uint64_t bits =
            combine_integers(op, load_integer(field, target), load_integer(field, operand));
        memcpy(target, &bits, field.bytes);
        return;
    }

    wide_real a = load(field, target);
    wide_real c = load(field, operand);
    if (model->group == FLOATING) {
        store(field, op == FARSIDE_OP_SUM ? a + c : a * c, target);
        return;
    }

    /* (a + bi) op (c + di), with each product rounded, as it is without FMA. */
    wide_real b = load(field, target + field.bytes);
    wide_real d = load(field, operand + field.bytes);
    bool sum = op == FARSIDE_OP_SUM;
    store(field, sum ? a + c : rounded(field, a * c) - rounded(field, b * d), target);
    store(field, sum ? b + d : rounded(field, a * d) + rounded(field, b * c), target + field.bytes);
}

void reference_reduce(farside_op_t op, enum fs_element element, void *target, const void *operand,
                      size_t count)
{
    const struct model *model = &models[element];
    size_t bytes = reference_bytes(element);
    bool chooses = op == FARSIDE_OP_MIN || op == FARSIDE_OP_MAX || model->group == PAIR;
    for (size_t i = 0; i < count && op != FARSIDE_OP_NO_OP; i++) {
        char *a = (char *)target + i * bytes;
        const char *b = (const char *)operand + i * bytes;
        if (op == FARSIDE_OP_REPLACE || (chooses && operand_wins(op, model, a, b)))
            memcpy(a, b, bytes);
        else if (!chooses)
            combine(op, model, a, b);
    }
}
