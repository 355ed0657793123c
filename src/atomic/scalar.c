/*
 * The loops that take one element at a time. They serve short rows, and the types that have no
 * vectors. A minimum or maximum keeps the target unless the operand beats it, so a NaN neither
 * replaces a value nor is replaced.
 */
#include "atomic/loops.h"

/* A complex product must round alike with and without FMA. In ISO mode, GCC never fuses. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#endif

typedef long double long_double;
typedef float _Complex float_complex;
typedef double _Complex double_complex;
typedef long double _Complex long_double_complex;
#if defined(__x86_64__)
__extension__ typedef __float128 float128;
typedef float _Complex float128_complex __attribute__((mode(TC)));
#else
typedef long double float128;
typedef long double _Complex float128_complex;
#endif
_Static_assert(sizeof(float128) == 16 && sizeof(float128_complex) == 32, "binary128 is missing");

/* Without the 1U, 16 bits would be promoted to int, and overflow. */
#define FS_WRAPPING_PROD(a, b) (1U * (a) * (b))
#define FS_MIN(a, b) ((b) < (a) ? (b) : (a))
#define FS_MAX(a, b) ((b) > (a) ? (b) : (a))
#define TIE_GOES_TO(b, a) ((b).value == (a).value && (b).index < (a).index)
#define FS_MINLOC(a, b) ((b).value < (a).value || TIE_GOES_TO(b, a) ? (b) : (a))
#define FS_MAXLOC(a, b) ((b).value > (a).value || TIE_GOES_TO(b, a) ? (b) : (a))

/* Rows of one element get a loop of their own, since fine strides are common. */
#define LOOP(kind, OP, type)                                                                       \
    static void kind##_##OP##_##type(char *target, int64_t target_stride, const char *operand,     \
                                     int64_t operand_stride, size_t bytes, size_t rows)            \
    {                                                                                              \
        struct __attribute__((packed, may_alias)) cell {                                           \
            type is;                                                                               \
        };                                                                                         \
        size_t count = bytes / sizeof(type);                                                       \
        for (; count == 1 && rows > 0; FS_NEXT_ROW) {                                              \
            struct cell *a = (struct cell *)target;                                                \
            a->is = FS_##OP(a->is, ((const struct cell *)operand)->is);                            \
        }                                                                                          \
        for (; rows > 0; FS_NEXT_ROW) {                                                            \
            struct cell *a = (struct cell *)target;                                                \
            const struct cell *b = (const struct cell *)operand;                                   \
            for (size_t i = 0; i < count; i++)                                                     \
                a[i].is = FS_##OP(a[i].is, b[i].is);                                               \
        }                                                                                          \
    }

#define PAIR_LOOPS(pair, value_type, index_type)                                                   \
    typedef struct __attribute__((packed)) {                                                       \
        value_type value;                                                                          \
        index_type index;                                                                          \
    } pair##_pair;                                                                                 \
    LOOP(scalar, MINLOC, pair##_pair)                                                              \
    LOOP(scalar, MAXLOC, pair##_pair)

#define PAIR_ENTRIES(element, pair)                                                                \
    [FS_ELEMENT_##element][FARSIDE_OP_MINLOC] = scalar_MINLOC_##pair##_pair,                       \
    [FS_ELEMENT_##element][FARSIDE_OP_MAXLOC] = scalar_MAXLOC_##pair##_pair

FS_COMMON_LOOPS(LOOP, scalar)
FS_REAL_LOOPS(LOOP, scalar, long_double)
FS_REAL_LOOPS(LOOP, scalar, float128)
LOOP(scalar, PROD, float_complex)
LOOP(scalar, PROD, double_complex)
LOOP(scalar, PROD, long_double_complex)
LOOP(scalar, PROD, float128_complex)
PAIR_LOOPS(short_int, short, int)
PAIR_LOOPS(int_int, int, int)
PAIR_LOOPS(long_int, long, int)
PAIR_LOOPS(float_int, float, int)
PAIR_LOOPS(double_int, double, int)
PAIR_LOOPS(long_double_int, long double, int)
PAIR_LOOPS(float_float, float, float)
PAIR_LOOPS(double_double, double, double)

fs_loop_table fs_scalar_loops = {
    FS_COMMON_ENTRIES(scalar),
    FS_REAL_ENTRIES(scalar, LONG_DOUBLE, LONG_DOUBLE_COMPLEX, long_double),
    FS_REAL_ENTRIES(scalar, FLOAT128, FLOAT128_COMPLEX, float128),
    [FS_ELEMENT_FLOAT_COMPLEX][FARSIDE_OP_PROD] = scalar_PROD_float_complex,
    [FS_ELEMENT_DOUBLE_COMPLEX][FARSIDE_OP_PROD] = scalar_PROD_double_complex,
    [FS_ELEMENT_LONG_DOUBLE_COMPLEX][FARSIDE_OP_PROD] = scalar_PROD_long_double_complex,
    [FS_ELEMENT_FLOAT128_COMPLEX][FARSIDE_OP_PROD] = scalar_PROD_float128_complex,
    PAIR_ENTRIES(SHORT_INT, short_int),
    PAIR_ENTRIES(INT_INT, int_int),
    PAIR_ENTRIES(LONG_INT, long_int),
    PAIR_ENTRIES(FLOAT_INT, float_int),
    PAIR_ENTRIES(DOUBLE_INT, double_int),
    PAIR_ENTRIES(LONG_DOUBLE_INT, long_double_int),
    PAIR_ENTRIES(FLOAT_FLOAT, float_float),
    PAIR_ENTRIES(DOUBLE_DOUBLE, double_double),
};

#define LISTED_LOOP(kind, OP, type)                                                                \
    static void kind##_##OP##_##type(char *target, const int64_t *offsets, const char *operand,    \
                                     size_t bytes, size_t count)                                   \
    {                                                                                              \
        struct __attribute__((packed, may_alias)) cell {                                           \
            type is;                                                                               \
        };                                                                                         \
        const struct cell *b = (const struct cell *)operand;                                       \
        size_t block = 0;                                                                          \
        for (; bytes == sizeof(type) && block < count; block++) {                                  \
            struct cell *a = fs_address(target, offsets[block]);                                   \
            a->is = FS_##OP(a->is, b[block].is);                                                   \
        }                                                                                          \
        for (; block < count; block++) {                                                           \
            struct cell *a = fs_address(target, offsets[block]);                                   \
            for (size_t i = 0; i < bytes / sizeof(type); i++, b++)                                 \
                a[i].is = FS_##OP(a[i].is, b->is);                                                 \
        }                                                                                          \
    }

FS_COMMON_LOOPS(LISTED_LOOP, listed)
fs_listed_loop *const fs_listed_loops[FS_ELEMENTS][FARSIDE_OP_MAXLOC + 1] = {
    FS_COMMON_ENTRIES(listed)};
