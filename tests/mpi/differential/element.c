/* The predefined types, the ops that MPI allows on each, and values that reduce exactly. */
#include <float.h>
#include <string.h>

#include "differential.h"

enum kind {
    BYTE = 1 << 0,
    BOOL = 1 << 1,
    INTEGER = 1 << 2,
    REAL = 1 << 3,
    COMPLEX = 1 << 4,
    PAIR = 1 << 5,
};

struct double_int {
    double value;
    int index;
};

#define NAMED(name) #name, MPI_##name
#define DENSE(type) sizeof(type), sizeof(type)

struct element roll_element(struct dice *dice)
{
    const struct element elements[] = {
        {NAMED(BYTE), BYTE, DENSE(char)},
        {NAMED(C_BOOL), BOOL, DENSE(bool)},
        {NAMED(SIGNED_CHAR), INTEGER, DENSE(char)},
        {NAMED(UINT8_T), INTEGER, DENSE(uint8_t)},
        {NAMED(SHORT), INTEGER, DENSE(short)},
        {NAMED(UINT16_T), INTEGER, DENSE(uint16_t)},
        {NAMED(INT), INTEGER, DENSE(int)},
        {NAMED(UNSIGNED), INTEGER, DENSE(unsigned)},
        {NAMED(LONG), INTEGER, DENSE(long)},
        {NAMED(UINT64_T), INTEGER, DENSE(uint64_t)},
        {NAMED(FLOAT), REAL, DENSE(float)},
        {NAMED(DOUBLE), REAL, DENSE(double)},
        {NAMED(LONG_DOUBLE), REAL, sizeof(long double),
         LDBL_MANT_DIG == 64 ? 10 : sizeof(long double)},
        {NAMED(C_DOUBLE_COMPLEX), COMPLEX, DENSE(double[2])},
        {NAMED(2INT), PAIR, DENSE(int[2])},
        {NAMED(DOUBLE_INT), PAIR, sizeof(struct double_int), sizeof(double) + sizeof(int)},
    };
    return elements[roll(dice, COUNT_OF(elements))];
}

static bool is_unsigned(MPI_Datatype type)
{
    return type == MPI_UINT8_T || type == MPI_UINT16_T || type == MPI_UNSIGNED ||
           type == MPI_UINT64_T;
}

struct op roll_reduction(struct dice *dice, const struct element *element, bool is_collective)
{
    const struct {
        struct op op;
        int kinds;
    } ops[] = {
        {{NAMED(SUM)}, INTEGER | REAL | COMPLEX},
        /* The sign of a zero in a complex product depends on the order of the factors. */
        {{NAMED(PROD)}, INTEGER | REAL},
        {{NAMED(MIN)}, INTEGER | REAL},
        {{NAMED(MAX)}, INTEGER | REAL},
        {{NAMED(LAND)}, INTEGER | BOOL},
        {{NAMED(LOR)}, INTEGER | BOOL},
        {{NAMED(LXOR)}, INTEGER | BOOL},
        {{NAMED(BAND)}, INTEGER | BYTE},
        {{NAMED(BOR)}, INTEGER | BYTE},
        {{NAMED(BXOR)}, INTEGER | BYTE},
        {{NAMED(MINLOC)}, PAIR},
        {{NAMED(MAXLOC)}, PAIR},
    };
    /* MPICH 4.0 compares unsigned integers as signed, and the backend leaves it the collectives. */
    const bool misorders = (is_collective || tamed == FOR_MPICH) && is_unsigned(element->type);
    for (;;) {
        const int i = roll(dice, COUNT_OF(ops));
        if (misorders && (ops[i].op.handle == MPI_MIN || ops[i].op.handle == MPI_MAX))
            continue;
        if (ops[i].kinds & element->kind)
            return ops[i].op;
    }
}

bool can_compare(const struct element *element)
{
    return element->kind & (BYTE | BOOL | INTEGER);
}

/* A power of two, so that products are exact, and so are the few sums that a value goes through. */
static int roll_small(struct dice *dice)
{
    const int magnitude = 1 << roll(dice, 3);
    return one_in(dice, 2) ? magnitude : -magnitude;
}

static void roll_value(struct dice *dice, const struct element *element, void *value)
{
    const int first = roll_small(dice);
    const int second = roll_small(dice);
    memset(value, 0, (size_t)element->extent);
    if (element->kind == BOOL) {
        *(bool *)value = first > 0;
    } else if (element->kind & (BYTE | INTEGER)) {
        if (first != 1) /* Zeros are for the logical ops, and let some comparisons succeed. */
            roll_bytes(dice, value, (size_t)element->extent);
    } else if (element->type == MPI_FLOAT) {
        *(float *)value = (float)first;
    } else if (element->type == MPI_DOUBLE) {
        *(double *)value = first;
    } else if (element->type == MPI_LONG_DOUBLE) {
        *(long double *)value = first;
    } else if (element->kind == COMPLEX) {
        memcpy(value, (double[]){first, second}, sizeof(double[2]));
    } else if (element->type == MPI_2INT) {
        memcpy(value, (int[]){first, second}, sizeof(int[2]));
    } else {
        *(struct double_int *)value = (struct double_int){first, second};
    }
}

void roll_values(struct dice *dice, const struct element *element, void *buffer, int count)
{
    for (ptrdiff_t i = 0; i < count; i++)
        roll_value(dice, element, (char *)buffer + i * element->extent);
}

void see_values(const struct element *element, const void *buffer, int count)
{
    for (ptrdiff_t i = 0; i < count; i++)
        see((const char *)buffer + i * element->extent, (size_t)element->bytes);
}
