/* Derived datatypes: up to two constructors around an element, each at most doubling its spread. */
#include "differential.h"

#define MAX_COPIES 24

enum constructor {
    CONTIGUOUS,
    VECTOR,
    HVECTOR,
    INDEXED,
    HINDEXED,
    INDEXED_BLOCK,
    STRUCT,
    SUBARRAY,
    RESIZED,
    DUP,
    CONSTRUCTORS,
};

static int roll_divisor(struct dice *dice, int number)
{
    int divisor = 1 + roll(dice, MAX_COPIES);
    while (number % divisor != 0)
        divisor--;
    return divisor;
}

/* Blocks of one length, with gaps here and there, and in any order. */
struct blocks {
    int count, length;
    int lengths[MAX_COPIES], places[MAX_COPIES];
    MPI_Aint offsets[MAX_COPIES];
    MPI_Datatype types[MAX_COPIES];
};

static struct blocks roll_blocks(struct dice *dice, int copies, MPI_Datatype old, MPI_Aint extent)
{
    struct blocks blocks = {.length = roll_divisor(dice, copies)};
    blocks.count = copies / blocks.length;
    for (int i = 0, place = 0; i < blocks.count; i++, place += blocks.length) {
        const int other = roll(dice, i + 1);
        place += roll(dice, 2);
        blocks.places[i] = blocks.places[other];
        blocks.places[other] = place;
    }
    for (int i = 0; i < blocks.count; i++) {
        blocks.lengths[i] = blocks.length;
        blocks.offsets[i] = blocks.places[i] * extent;
        blocks.types[i] = old;
    }
    return blocks;
}

static MPI_Datatype construct(struct dice *dice, enum constructor constructor, int copies,
                              MPI_Datatype old)
{
    MPI_Aint low, extent;
    MPI_Type_get_extent(old, &low, &extent);
    const struct blocks b = roll_blocks(dice, copies, old, extent);
    const int stride = b.length + roll(dice, b.length + 1);
    /* Open MPI's osc/pt2pt ignores the start of a subarray of one block when it accumulates. */
    const int start = tamed == FOR_OPENMPI ? 0 : stride - b.length;

    MPI_Datatype type;
    switch (constructor) {
    case CONTIGUOUS:
        MPI_Type_contiguous(copies, old, &type);
        break;
    case VECTOR:
        MPI_Type_vector(b.count, b.length, stride, old, &type);
        break;
    case HVECTOR:
        MPI_Type_create_hvector(b.count, b.length, stride * extent, old, &type);
        break;
    case INDEXED:
        MPI_Type_indexed(b.count, b.lengths, b.places, old, &type);
        break;
    case HINDEXED:
        MPI_Type_create_hindexed(b.count, b.lengths, b.offsets, old, &type);
        break;
    case INDEXED_BLOCK:
        MPI_Type_create_indexed_block(b.count, b.length, b.places, old, &type);
        break;
    case STRUCT:
        MPI_Type_create_struct(b.count, b.lengths, b.offsets, b.types, &type);
        break;
    case SUBARRAY:
        MPI_Type_create_subarray(2, (int[]){b.count, stride}, (int[]){b.count, b.length},
                                 (int[]){0, start},
                                 one_in(dice, 2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, old, &type);
        break;
    case RESIZED:
        MPI_Type_create_resized(old, low, 2 * extent, &type);
        break;
    default:
        MPI_Type_dup(old, &type);
    }
    return type;
}

struct shape roll_shape(struct dice *dice, const struct element *element, int elements)
{
    struct shape shape = {elements, element->type, false};
    for (int depth = roll(dice, 3); depth > 0; depth--) {
        const enum constructor constructor = (enum constructor)roll(dice, CONSTRUCTORS);
        const int copies = constructor < RESIZED ? roll_divisor(dice, shape.count) : 1;
        MPI_Datatype type = construct(dice, constructor, copies, shape.type);
        shape_free(&shape);
        shape = (struct shape){shape.count / copies, type, true};
        if (one_in(dice, 4))
            tag_type(shape.type, roll(dice, 1000));
    }
    if (shape.is_derived)
        MPI_Type_commit(&shape.type);
    return shape;
}

void shape_free(struct shape *shape)
{
    if (shape->is_derived)
        MPI_Type_free(&shape->type);
}
