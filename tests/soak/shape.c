#include "shape.h"

static const struct element elements[] = {
    {FARSIDE_UINT8, 1, false},  {FARSIDE_INT8, 1, true},    {FARSIDE_UINT16, 2, false},
    {FARSIDE_INT16, 2, true},   {FARSIDE_UINT32, 4, false}, {FARSIDE_INT32, 4, true},
    {FARSIDE_UINT64, 8, false}, {FARSIDE_INT64, 8, true},
};

const struct element *pick_element(struct dice *dice)
{
    return &elements[below(dice, COUNT_OF(elements))];
}

farside_op_t pick_op(struct dice *dice, bool fetches)
{
    static const farside_op_t ops[] = {
        FARSIDE_OP_SUM, FARSIDE_OP_PROD, FARSIDE_OP_MIN,     FARSIDE_OP_MAX,   FARSIDE_OP_BAND,
        FARSIDE_OP_BOR, FARSIDE_OP_BXOR, FARSIDE_OP_REPLACE, FARSIDE_OP_NO_OP,
    };
    return ops[below(dice, COUNT_OF(ops) - !fetches)];
}

struct shape plain_shape(const struct element *element, size_t count)
{
    return (struct shape){element, 1, count, count, PREDEFINED};
}

static size_t pick_divisor(struct dice *dice, size_t number)
{
    for (size_t divisor = size_up_to(dice, number); divisor > 1; divisor--) {
        if (number % divisor == 0)
            return divisor;
    }
    return 1;
}

struct shape pick_shape(struct dice *dice, const struct element *element, size_t count,
                        bool may_have_gaps)
{
    const size_t length = pick_divisor(dice, count);
    struct shape shape = {element, count / length, length, length, PREDEFINED};
    shape.form = between(dice, PREDEFINED, may_have_gaps ? RESIZED : CONTIGUOUS);
    if (shape.form >= VECTOR)
        shape.stride += size_up_to(dice, length);
    return shape;
}

size_t span_of(struct shape shape)
{
    return ((shape.blocks - 1) * shape.stride + shape.length) * shape.element->bytes;
}

farside_layout_t make_layout(struct shape shape)
{
    const farside_type_t *element = shape.element->type;
    farside_type_t *type = NULL;
    farside_type_t *block;
    switch (shape.form) {
    case PREDEFINED:
        return farside_layout(shape.blocks * shape.length, element);
    case CONTIGUOUS:
        OK(farside_type_contiguous(shape.length, element, &type));
        break;
    case VECTOR:
        OK(farside_type_vector(shape.blocks, shape.length, (int64_t)shape.stride, element, &type));
        break;
    case RESIZED:
        OK(farside_type_contiguous(shape.length, element, &block));
        OK(farside_type_resized(0, (int64_t)(shape.stride * shape.element->bytes), block, &type));
        OK(farside_type_free(block));
        break;
    }
    OK(farside_type_commit(type));
    return farside_layout(shape.form == VECTOR ? 1 : shape.blocks, type);
}

void free_layout(farside_layout_t layout)
{
    for (size_t i = 0; i < COUNT_OF(elements); i++) {
        if (layout.type == elements[i].type)
            return;
    }
    OK(farside_type_free((farside_type_t *)layout.type));
}

static bool is_less(const struct element *element, uint64_t left, uint64_t right)
{
    const uint64_t sign = (uint64_t)element->is_signed << (8 * element->bytes - 1);
    return (left ^ sign) < (right ^ sign);
}

static uint64_t combine(farside_op_t op, const struct element *element, uint64_t old,
                        uint64_t given)
{
    switch (op) {
    case FARSIDE_OP_SUM:
        return old + given;
    case FARSIDE_OP_PROD:
        return old * given;
    case FARSIDE_OP_MIN:
        return is_less(element, given, old) ? given : old;
    case FARSIDE_OP_MAX:
        return is_less(element, old, given) ? given : old;
    case FARSIDE_OP_BAND:
        return old & given;
    case FARSIDE_OP_BOR:
        return old | given;
    default:
        return old ^ given;
    }
}

static void combine_row(farside_op_t op, const struct element *element, char *target,
                        const char *source, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += element->bytes) {
        uint64_t old = 0;
        uint64_t given = 0;
        for (size_t i = element->bytes; i-- > 0;) {
            old = old << 8 | (unsigned char)target[at + i];
            given = given << 8 | (unsigned char)source[at + i];
        }
        uint64_t combined = combine(op, element, old, given);
        for (size_t i = 0; i < element->bytes; i++, combined >>= 8)
            target[at + i] = (char)combined;
    }
}

static char *element_at(struct end end, size_t index)
{
    const size_t place = index / end.shape.length * end.shape.stride + index % end.shape.length;
    return end.memory + place * end.shape.element->bytes;
}

/* It goes by rows, which are stretches of elements that adjoin at both ends. */
static void transfer(farside_op_t op, struct end to, struct end from)
{
    const struct element *element = to.shape.element;
    for (size_t done = 0, row; done < to.shape.blocks * to.shape.length; done += row) {
        const size_t room = to.shape.length - done % to.shape.length;
        const size_t left = from.shape.length - done % from.shape.length;
        row = room < left ? room : left;
        if (op == FARSIDE_OP_REPLACE)
            memcpy(element_at(to, done), element_at(from, done), row * element->bytes);
        else
            combine_row(op, element, element_at(to, done), element_at(from, done),
                        row * element->bytes);
    }
}

void apply(farside_op_t op, struct end target, struct end source, struct end result)
{
    if (result.memory != NULL)
        transfer(FARSIDE_OP_REPLACE, result, target);
    if (source.memory != NULL && op != FARSIDE_OP_NO_OP)
        transfer(op, target, source);
}
