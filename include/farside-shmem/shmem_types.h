/*
 * The one table of OpenSHMEM's types. The declarations, the C11 and C++ generic routines and the
 * library's own definitions all come from it. Programs include <shmem.h>, and not this file.
 */
#ifndef FARSIDE_SHMEM_TYPES_H
#define FARSIDE_SHMEM_TYPES_H

/*
 * Each column is a family of routines. 0 means that the type is not in it. 1 means that it is, and
 * 2 that generic routines choose it too, since no other type with a 2 can be the same C type.
 *
 *   rma   transfers, the collectives that move data, and the least and the most
 *   sum   sums, products and scans
 *   bits  bitwise reductions
 *   amo   atomics that add or compare
 *   ext   atomics that fetch, set or swap
 *   mask  bitwise atomics
 *   wait  waits and tests
 *   old   1 if the type also has the deprecated reductions and waits of its families
 */
/* clang-format off */
#define FARSIDE_SHMEM_TYPES(ROW, ...)                                                              \
    /*               type                name         rma sum bits amo ext mask wait old */        \
    ROW(__VA_ARGS__, float,              _float,       2,  2,  0,   0,  2,  0,   0,   1)           \
    ROW(__VA_ARGS__, double,             _double,      2,  2,  0,   0,  2,  0,   0,   1)           \
    ROW(__VA_ARGS__, long double,        _longdouble,  2,  2,  0,   0,  0,  0,   0,   1)           \
    ROW(__VA_ARGS__, float _Complex,     _complexf,    0,  2,  0,   0,  0,  0,   0,   1)           \
    ROW(__VA_ARGS__, double _Complex,    _complexd,    0,  2,  0,   0,  0,  0,   0,   1)           \
    ROW(__VA_ARGS__, char,               _char,        2,  2,  0,   0,  0,  0,   0,   0)           \
    ROW(__VA_ARGS__, signed char,        _schar,       2,  2,  0,   0,  0,  0,   0,   0)           \
    ROW(__VA_ARGS__, short,              _short,       2,  2,  0,   0,  0,  0,   2,   1)           \
    ROW(__VA_ARGS__, int,                _int,         2,  2,  0,   2,  2,  0,   2,   1)           \
    ROW(__VA_ARGS__, long,               _long,        2,  2,  0,   2,  2,  0,   2,   1)           \
    ROW(__VA_ARGS__, long long,          _longlong,    2,  2,  0,   2,  2,  0,   2,   1)           \
    ROW(__VA_ARGS__, unsigned char,      _uchar,       2,  2,  2,   0,  0,  0,   0,   0)           \
    ROW(__VA_ARGS__, unsigned short,     _ushort,      2,  2,  2,   0,  0,  0,   2,   0)           \
    ROW(__VA_ARGS__, unsigned int,       _uint,        2,  2,  2,   2,  2,  2,   2,   0)           \
    ROW(__VA_ARGS__, unsigned long,      _ulong,       2,  2,  2,   2,  2,  2,   2,   0)           \
    ROW(__VA_ARGS__, unsigned long long, _ulonglong,   2,  2,  2,   2,  2,  2,   2,   0)           \
    ROW(__VA_ARGS__, int8_t,             _int8,        1,  1,  2,   0,  0,  0,   0,   0)           \
    ROW(__VA_ARGS__, int16_t,            _int16,       1,  1,  2,   0,  0,  0,   0,   0)           \
    ROW(__VA_ARGS__, int32_t,            _int32,       1,  1,  2,   1,  1,  2,   1,   0)           \
    ROW(__VA_ARGS__, int64_t,            _int64,       1,  1,  2,   1,  1,  2,   1,   0)           \
    ROW(__VA_ARGS__, uint8_t,            _uint8,       1,  1,  1,   0,  0,  0,   0,   0)           \
    ROW(__VA_ARGS__, uint16_t,           _uint16,      1,  1,  1,   0,  0,  0,   0,   0)           \
    ROW(__VA_ARGS__, uint32_t,           _uint32,      1,  1,  1,   1,  1,  1,   1,   0)           \
    ROW(__VA_ARGS__, uint64_t,           _uint64,      1,  1,  1,   1,  1,  1,   1,   0)           \
    ROW(__VA_ARGS__, size_t,             _size,        1,  1,  1,   1,  1,  0,   1,   0)           \
    ROW(__VA_ARGS__, ptrdiff_t,          _ptrdiff,     1,  1,  0,   1,  1,  0,   1,   0)
/* clang-format on */

/*
 * Expands X(with, type, name) for types of a family, such as FARSIDE_SHMEM_RMA. `which` is ALL,
 * GENERIC or OLD. A name starts with an underscore, so it is unlikely to be a program's macro.
 */
#define FARSIDE_SHMEM_EACH(family, which, X, with)                                                 \
    FARSIDE_SHMEM_TYPES(family, FARSIDE_SHMEM_##which##_, X, with)

/* A family picks its column, and the cell then keeps or drops the row. */
#define FARSIDE_SHMEM_RMA(IF, X, with, T, N, rma, sum, bits, amo, ext, mask, wait, old)            \
    IF##rma(old, X, with, T, N)
#define FARSIDE_SHMEM_SUM(IF, X, with, T, N, rma, sum, bits, amo, ext, mask, wait, old)            \
    IF##sum(old, X, with, T, N)
#define FARSIDE_SHMEM_BITS(IF, X, with, T, N, rma, sum, bits, amo, ext, mask, wait, old)           \
    IF##bits(old, X, with, T, N)
#define FARSIDE_SHMEM_AMO(IF, X, with, T, N, rma, sum, bits, amo, ext, mask, wait, old)            \
    IF##amo(old, X, with, T, N)
#define FARSIDE_SHMEM_EXT(IF, X, with, T, N, rma, sum, bits, amo, ext, mask, wait, old)            \
    IF##ext(old, X, with, T, N)
#define FARSIDE_SHMEM_MASK(IF, X, with, T, N, rma, sum, bits, amo, ext, mask, wait, old)           \
    IF##mask(old, X, with, T, N)
#define FARSIDE_SHMEM_WAIT(IF, X, with, T, N, rma, sum, bits, amo, ext, mask, wait, old)           \
    IF##wait(old, X, with, T, N)

#define FARSIDE_SHMEM_ALL_0(old, X, with, T, N)
#define FARSIDE_SHMEM_ALL_1(old, X, with, T, N) X(with, T, N)
#define FARSIDE_SHMEM_ALL_2(old, X, with, T, N) X(with, T, N)
#define FARSIDE_SHMEM_GENERIC_0(old, X, with, T, N)
#define FARSIDE_SHMEM_GENERIC_1(old, X, with, T, N)
#define FARSIDE_SHMEM_GENERIC_2(old, X, with, T, N) X(with, T, N)
#define FARSIDE_SHMEM_OLD_0(old, X, with, T, N)
#define FARSIDE_SHMEM_OLD_1(old, X, with, T, N)
#define FARSIDE_SHMEM_OLD_2(old, X, with, T, N) FARSIDE_SHMEM_ALL_##old(old, X, with, T, N)

/* Expands X(with, bits) for each size of the transfers that have no type. */
#define FARSIDE_SHMEM_EACH_SIZE(X, with) X(with, 8) X(with, 16) X(with, 32) X(with, 64) X(with, 128)

/* Takes the parentheses off a list. */
#define FARSIDE_SHMEM_LIST(...) __VA_ARGS__

#endif
