#include "elements.h"

#include <float.h>

#include "suite.h"

/* Holds every value of every scalar exactly, 64-bit integers included. */
#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
__extension__ typedef __float128 quad;
#endif

/* clang-format off */
#define PLAIN(name, scalar, c_type) \
    {#name, FARSIDE_##name, sizeof(c_type), {scalar, 0, sizeof(c_type)}, {0}, false}
#define COMPLEX(name, scalar, c_type) \
    {#name, FARSIDE_##name, 2 * sizeof(c_type), {scalar, 0, sizeof(c_type)}, \
     {scalar, sizeof(c_type), sizeof(c_type)}, false}
#define PAIR(name, scalar, c_type, index_scalar, index_type) \
    {#name, FARSIDE_##name, 2 * WIDER(c_type, index_type), {scalar, 0, sizeof(c_type)}, \
     {index_scalar, WIDER(c_type, index_type), sizeof(index_type)}, true}
/* On the supported machines, each of these types is aligned to its size. */
#define WIDER(a, b) sizeof(union { a first; b second; })
/* clang-format on */

const struct element elements[ELEMENT_COUNT] = {
    PLAIN(BYTE, BYTE, char),
    PLAIN(BOOL, BOOL, bool),
    PLAIN(INT8, SIGNED, int8_t),
    PLAIN(UINT8, UNSIGNED, uint8_t),
    PLAIN(INT16, SIGNED, int16_t),
    PLAIN(UINT16, UNSIGNED, uint16_t),
    PLAIN(INT32, SIGNED, int32_t),
    PLAIN(UINT32, UNSIGNED, uint32_t),
    PLAIN(INT64, SIGNED, int64_t),
    PLAIN(UINT64, UNSIGNED, uint64_t),
    PLAIN(FLOAT, FLOAT, float),
    PLAIN(DOUBLE, DOUBLE, double),
    PLAIN(LONG_DOUBLE, LONG_DOUBLE, long double),
    PLAIN(FLOAT128, QUAD, quad),
    COMPLEX(FLOAT_COMPLEX, FLOAT, float),
    COMPLEX(DOUBLE_COMPLEX, DOUBLE, double),
    COMPLEX(LONG_DOUBLE_COMPLEX, LONG_DOUBLE, long double),
    COMPLEX(FLOAT128_COMPLEX, QUAD, quad),
    PAIR(SHORT_INT, SIGNED, short, SIGNED, int),
    PAIR(INT_INT, SIGNED, int, SIGNED, int),
    PAIR(LONG_INT, SIGNED, long, SIGNED, int),
    PAIR(FLOAT_INT, FLOAT, float, SIGNED, int),
    PAIR(DOUBLE_INT, DOUBLE, double, SIGNED, int),
    PAIR(LONG_DOUBLE_INT, LONG_DOUBLE, long double, SIGNED, int),
    PAIR(FLOAT_FLOAT, FLOAT, float, FLOAT, float),
    PAIR(DOUBLE_DOUBLE, DOUBLE, double, DOUBLE, double),
};

union scalar_bytes {
    uint64_t bits; /* Little-endian, so a narrower integer is its first bytes. */
    float as_float;
    double as_double;
    long double as_long_double;
    quad as_quad;
};

const char *op_name(farside_op_t op)
{
    static const char *const names[] = {"",     "sum",    "prod",   "min",     "max",
                                        "land", "lor",    "lxor",   "band",    "bor",
                                        "bxor", "minloc", "maxloc", "replace", "no-op"};
    return names[op];
}

static bool is_integer(struct part part)
{
    return part.scalar <= UNSIGNED;
}

bool is_comparable(const struct element *element)
{
    return is_integer(element->value) && !element->is_pair;
}

bool op_is_defined(farside_op_t op, const struct element *element)
{
    const enum scalar scalar = element->value.scalar;
    if (op >= FARSIDE_OP_REPLACE)
        return true;
    if (op >= FARSIDE_OP_MINLOC || element->is_pair)
        return op >= FARSIDE_OP_MINLOC && element->is_pair;
    if (op >= FARSIDE_OP_LAND)
        return is_integer(element->value) && scalar != (op >= FARSIDE_OP_BAND ? BOOL : BYTE);
    return scalar >= SIGNED && (op <= FARSIDE_OP_PROD || element->second.bytes == 0);
}

static union scalar_bytes load_bytes(struct part part, const unsigned char *element)
{
    union scalar_bytes raw;
    memset(&raw, 0, sizeof raw);
    memcpy(&raw, element + part.offset, part.bytes);
    return raw;
}

static quad load(struct part part, const unsigned char *element)
{
    const union scalar_bytes raw = load_bytes(part, element);
    const uint64_t sign = UINT64_C(1) << ((8 * part.bytes - 1) & 63);
    switch (part.scalar) {
    case SIGNED:
        return (quad)(int64_t)((raw.bits ^ sign) - sign);
    case FLOAT:
        return raw.as_float;
    case DOUBLE:
        return raw.as_double;
    case LONG_DOUBLE:
        return raw.as_long_double;
    case QUAD:
        return raw.as_quad;
    default:
        return (quad)raw.bits;
    }
}

/* Integers that come this way are small. */
static void store(struct part part, unsigned char *element, quad value)
{
    union scalar_bytes raw;
    memset(&raw, 0, sizeof raw);
    if (part.scalar == FLOAT)
        raw.as_float = (float)value;
    else if (part.scalar == DOUBLE)
        raw.as_double = (double)value;
    else if (part.scalar == LONG_DOUBLE)
        raw.as_long_double = (long double)value;
    else if (part.scalar == QUAD)
        raw.as_quad = value;
    else
        raw.bits = (uint64_t)(int64_t)value;
    memcpy(element + part.offset, &raw, part.bytes);
}

static void roll_part(struct dice *dice, struct part part, bool small, unsigned char *element)
{
    static const int digits[] = {[FLOAT] = FLT_MANT_DIG,
                                 [DOUBLE] = DBL_MANT_DIG,
                                 [LONG_DOUBLE] = LDBL_MANT_DIG,
                                 [QUAD] = 113};

    if (part.scalar == BOOL) {
        store(part, element, (quad)roll_below(dice, 2));
    } else if (small || roll_below(dice, 4) == 0) {
        store(part, element, (int)roll_below(dice, 5) - 2);
    } else if (is_integer(part)) {
        roll_bytes(dice, element + part.offset, part.bytes);
    } else {
        /* Uses nearly all of the digits, so that arithmetic in a narrower type shows. */
        const quad root = (quad)(UINT64_C(1) << (digits[part.scalar] - 8) / 2);
        const quad high = ((int)roll_below(dice, 17) - 8) * root * root;
        store(part, element, (high + (quad)roll_below(dice, 8)) / 4);
    }
}

void roll_elements(struct dice *dice, const struct element *element, farside_op_t op, void *buffer,
                   size_t count)
{
    const bool small = op == FARSIDE_OP_PROD && !is_integer(element->value);
    for (size_t i = 0; i < count; i++) {
        unsigned char *next = (unsigned char *)buffer + i * element->extent;
        roll_part(dice, element->value, small || (element->is_pair && i % 2 == 0), next);
        if (element->second.bytes > 0)
            roll_part(dice, element->second, small, next);
    }
}

static uint64_t combine_bits(farside_op_t op, uint64_t a, uint64_t b)
{
    switch (op) {
    case FARSIDE_OP_SUM:
        return a + b;
    case FARSIDE_OP_PROD:
        return a * b;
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

static void apply_one(const struct element *element, farside_op_t op, unsigned char *target,
                      const unsigned char *source)
{
    const struct part first = element->value;
    const struct part second = element->second;
    const bool least = op == FARSIDE_OP_MIN || op == FARSIDE_OP_MINLOC;
    const bool greatest = op == FARSIDE_OP_MAX || op == FARSIDE_OP_MAXLOC;

    if (op == FARSIDE_OP_REPLACE) {
        memcpy(target, source, first.bytes);
        memcpy(target + second.offset, source + second.offset, second.bytes);
        return;
    }
    if (is_integer(first) && !least && !greatest) {
        uint64_t bits =
            combine_bits(op, load_bytes(first, target).bits, load_bytes(first, source).bits);
        memcpy(target, &bits, first.bytes);
        return;
    }

    const quad a = load(first, target);
    const quad a2 = load(second, target);
    const quad b = load(first, source);
    const quad b2 = load(second, source);
    if (least || greatest) {
        if ((least ? b < a : b > a) || (b == a && b2 < a2))
            apply_one(element, FARSIDE_OP_REPLACE, target, source);
    } else {
        store(first, target, op == FARSIDE_OP_SUM ? a + b : a * b - a2 * b2);
        store(second, target, op == FARSIDE_OP_SUM ? a2 + b2 : a * b2 + a2 * b);
    }
}

void reference_apply(const struct element *element, farside_op_t op, void *target,
                     const void *source, size_t count)
{
    for (size_t i = 0; op != FARSIDE_OP_NO_OP && i < count; i++)
        apply_one(element, op, (unsigned char *)target + i * element->extent,
                  (const unsigned char *)source + i * element->extent);
}

static bool is_padding(const struct element *element, size_t offset)
{
    return offset >= element->value.bytes &&
           offset - element->second.offset >= element->second.bytes;
}

bool check_elements(const char *place, const struct element *element, const void *actual,
                    const void *expected, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned char *found = (const unsigned char *)actual + i * element->extent;
        const unsigned char *wanted = (const unsigned char *)expected + i * element->extent;
        const quad values[] = {load(element->value, found), load(element->second, found),
                               load(element->value, wanted), load(element->second, wanted)};
        if (values[0] != values[2] || values[1] != values[3])
            return check_fail(place, "%s %zu of %zu is (%.21Lg, %.21Lg), not (%.21Lg, %.21Lg)",
                              element->name, i, count, (long double)values[0],
                              (long double)values[1], (long double)values[2],
                              (long double)values[3]);

        for (size_t offset = 0; offset < element->extent; offset++) {
            if (is_padding(element, offset) && found[offset] != wanted[offset])
                return check_fail(place, "%s %zu of %zu has had its padding written at byte %zu",
                                  element->name, i, count, offset);
        }
    }
    return true;
}
