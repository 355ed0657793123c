/*
 * Accumulates that are made at once, under one hold of stripes that are free: a block, rows of one
 * length, or a list of blocks. The rest are left to job.c.
 */
#include "atomic/job.h"
#include "atomic/listed.h"
#include "atomic/loops.h"

/* Where an end is, if it is present and one block; or else null. */
static inline char *block_of(const struct fs_operand *operand)
{
    if (operand == NULL || (operand->layout != NULL && !operand->layout->dense))
        return NULL;
    return fs_address(operand->buffer, operand->layout != NULL ? operand->layout->low : 0);
}

/* Takes all of a set of stripes if they are free. That involves no wait, so any order is safe. */
static inline bool try_stripes(struct fs_stripe *stripes, uint64_t set)
{
    for (uint64_t left = set; left != 0; left &= left - 1) {
        if (FS_UNLIKELY(!fs_stripe_try(&stripes[__builtin_ctzll(left)]))) {
            fs_stripes_release(stripes, set & ~left);
            return false;
        }
    }
    return true;
}

/* The op is one that computes. */
static inline FS_ALWAYS_INLINE void reduce(char *target, struct fs_update update,
                                           const void *source)
{
    fs_loop_for_block((farside_op_t)update.op, (enum fs_element)update.element,
                      update.bytes)(target, 0, source, 0, update.bytes, 1);
}

static inline FS_ALWAYS_INLINE void combine(char *target, struct fs_update update,
                                            const void *source, void *result)
{
    if (result != NULL)
        fs_copy(result, target, update.bytes);
    if (update.op == FARSIDE_OP_REPLACE)
        fs_copy(target, source, update.bytes);
    else if (update.op != FARSIDE_OP_NO_OP)
        reduce(target, update, source);
}

static inline FS_ALWAYS_INLINE bool try_reading(const struct fs_stripe *stripes, uint64_t set,
                                                const char *target, size_t bytes, void *result)
{
    return fs_stripes_read_rows(stripes, set, &(struct fs_rows){result, 0},
                                &(struct fs_rows){(char *)target, 0}, (struct fs_shape){bytes, 1});
}

bool fs_long_update(struct fs_stripe *stripes, uint64_t set, char *target, struct fs_update update,
                    const void *source, void *result)
{
    if (update.op == FARSIDE_OP_NO_OP && try_reading(stripes, set, target, update.bytes, result))
        return true;
    fs_claim_lines(target, update.bytes);
    if (!try_stripes(stripes, set))
        return false;
    combine(target, update, source, result);
    fs_stripes_let_go(stripes, set, update.bytes);
    return true;
}

void fs_short_reduce(struct fs_stripe *held, char *target, struct fs_update update,
                     const void *source)
{
    reduce(target, update, source);
    fs_stripe_release(held);
}

void fs_short_update(struct fs_stripe *held, char *target, struct fs_update update,
                     const void *source, void *result)
{
    combine(target, update, source, result);
    fs_stripe_release(held);
}

bool fs_short_read(const struct fs_stripe *stripe, const char *target, size_t bytes, void *result)
{
    return try_reading(stripe, 1, target, bytes, result);
}

/* Whether a layout is rows: one instance of them, or instances of one block that lie apart. */
static inline bool has_rows(const struct fs_layout *layout)
{
    const struct farside_type *type = layout->type;
    return type->shape.node == NULL &&
           (layout->count == 1 || (type->shape.count == 1 && type->extent >= (int64_t)type->bytes));
}

/* Where an end's rows are, if it is packed or has rows of this length. */
static inline bool find_rows(const struct fs_operand *operand, size_t row_bytes,
                             struct fs_rows *rows)
{
    const struct fs_layout *layout = operand->layout;
    if (layout == NULL || layout->dense) {
        *rows = (struct fs_rows){block_of(operand), (int64_t)row_bytes};
        return true;
    }
    const struct fs_part *shape = &layout->type->shape;
    *rows = (struct fs_rows){fs_address(operand->buffer, shape->offset),
                             layout->count == 1 ? shape->stride : layout->type->extent};
    return has_rows(layout) && shape->bytes == row_bytes;
}

/*
 * As fs_atomic_try_block(), for a whole accumulate whose ends are packed, or rows like those of
 * `model`. Each of those holds whole elements.
 */
static FS_NOINLINE bool try_rows(const struct fs_striped *striped,
                                 const struct fs_accumulate *accumulate,
                                 const struct fs_layout *model)
{
    const struct fs_layout *layout = accumulate->target;
    const struct fs_part *part = &model->type->shape;
    const struct fs_shape shape = {part->bytes, part->count * model->count};
    const struct fs_operand target = {fs_address(striped->base, (int64_t)accumulate->offset),
                                      layout};
    const struct fs_operand *source = accumulate->source, *result = accumulate->result;
    const bool reads_only = accumulate->op == FARSIDE_OP_NO_OP;
    struct fs_rows target_rows, source_rows = {0}, result_rows = {0};
    if (accumulate->bytes != model->bytes || accumulate->bytes != layout->bytes ||
        (uint64_t)(layout->high - layout->low) > FS_HOLD_SPAN || striped->stripes == NULL ||
        !find_rows(&target, shape.bytes, &target_rows) ||
        (!reads_only && !find_rows(source, shape.bytes, &source_rows)) ||
        (result != NULL && (!find_rows(result, shape.bytes, &result_rows) ||
                            (!reads_only && result->buffer == source->buffer))))
        return false;

    const uint64_t set = fs_stripes_of_rows(striped, target_rows, shape);
    if (reads_only && result != NULL &&
        fs_stripes_read_rows(striped->stripes, set, &result_rows, &target_rows, shape))
        return true;
    if (!try_stripes(striped->stripes, set))
        return false;
    if (result != NULL)
        fs_kernel_copy_rows(&result_rows, &target_rows, shape);
    if (!reads_only)
        fs_kernel_reduce_rows(fs_simd_best(), accumulate->op, layout->type->element, &target_rows,
                              &source_rows, shape);
    fs_stripes_let_go(striped->stripes, set, accumulate->bytes);
    return true;
}

/* The same for one instance of a short list, whose source and result are packed. */
static bool try_list(const struct fs_striped *striped, const struct fs_accumulate *accumulate,
                     char *source, char *result)
{
    const struct fs_layout *layout = accumulate->target;
    const struct fs_part *part = &layout->type->shape;
    const uint64_t span = (uint64_t)(layout->high - layout->low);
    if (layout->count != 1 || part->count != 1 || !fs_node_lists_blocks(part->node) ||
        accumulate->bytes != layout->bytes || span > FS_HOLD_BYTES || striped->stripes == NULL ||
        source == result)
        return false;

    const struct fs_listing listing = fs_listing_of(part->node, part->offset, 0);
    const struct fs_listed_update update = {accumulate->op, layout->type->element,
                                            fs_address(striped->base, (int64_t)accumulate->offset),
                                            source, result};
    const struct fs_range reach = {accumulate->offset + (uint64_t)layout->low, span};
    const uint64_t set = fs_stripes_of(striped->striping, reach.start, reach.bytes);
    if (fs_listed_try_reading(striped, reach, &update, &listing))
        return true;
    if (!try_stripes(striped->stripes, set))
        return false;
    fs_listed_apply(&update, &listing);
    fs_stripes_let_go(striped->stripes, set, accumulate->bytes);
    return true;
}

/* Finds the source and the result, and returns whether those that the op uses are blocks. */
static inline bool find_blocks(const struct fs_accumulate *accumulate, char **source, char **result)
{
    const bool reads_only = accumulate->op == FARSIDE_OP_NO_OP;
    *source = reads_only ? NULL : block_of(accumulate->source);
    *result = block_of(accumulate->result);
    return (*source != NULL || reads_only) && (*result != NULL || accumulate->result == NULL);
}

/* Where the part in hand starts, if the target is one block. */
static inline uint64_t start_of(const struct fs_accumulate *accumulate)
{
    return accumulate->offset + (uint64_t)accumulate->target->low + accumulate->position;
}

static FS_NOINLINE bool try_packed(const struct fs_striped *striped,
                                   const struct fs_accumulate *accumulate)
{
    const struct fs_layout *layout = accumulate->target;
    char *source, *result;
    if (!find_blocks(accumulate, &source, &result)) {
        const bool is_source = source == NULL && accumulate->op != FARSIDE_OP_NO_OP;
        const struct fs_operand *end = is_source ? accumulate->source : accumulate->result;
        return layout->dense && end != NULL && end->layout != NULL && has_rows(end->layout) &&
               try_rows(striped, accumulate, end->layout);
    }
    if (!layout->dense)
        return try_list(striped, accumulate, source, result);
    return fs_atomic_try_block(
        striped, start_of(accumulate),
        fs_update_of(accumulate->op, layout->type->element, accumulate->bytes), source, result);
}

bool fs_atomic_try_accumulate(const struct fs_striped *striped,
                              const struct fs_accumulate *accumulate)
{
    const struct fs_layout *layout = accumulate->target;
    const struct farside_type *element = &fs_predefined_types[layout->type->element];
    if (accumulate->bytes > FS_HOLD_BYTES)
        return false;
    if (FS_UNLIKELY(!element->dense)) /* A padded pair might lie in two rows. */
        return has_rows(layout) && layout->type->shape.bytes == element->bytes &&
               try_rows(striped, accumulate, layout);
    return !layout->dense && has_rows(layout) ? try_rows(striped, accumulate, layout)
                                              : try_packed(striped, accumulate);
}

farside_status_t fs_atomic_accumulate(const struct fs_striped *striped,
                                      struct fs_accumulate *accumulate)
{
    if (accumulate->bytes == 0 || fs_atomic_try_accumulate(striped, accumulate))
        return FARSIDE_OK;

    /* A block within one line waits in the way of a word, which can split its stripe. */
    const struct fs_layout *layout = accumulate->target;
    const enum fs_element element = layout->type->element;
    const uint64_t offset = start_of(accumulate);
    char *source, *result;
    if (!layout->dense || !fs_predefined_types[element].dense ||
        !fs_is_in_one_line(offset, accumulate->bytes) || striped->stripes == NULL ||
        !find_blocks(accumulate, &source, &result) || source == result)
        return fs_atomic_run_job(striped, accumulate);

    struct fs_short_hold hold;
    const farside_status_t status =
        fs_stripes_take_short(striped, offset, accumulate->bytes, &hold);
    if (status == FARSIDE_OK) {
        combine(fs_address(striped->base, (int64_t)offset),
                fs_update_of(accumulate->op, element, accumulate->bytes), source, result);
        fs_stripes_release(hold.locks, hold.set);
    }
    return status;
}
