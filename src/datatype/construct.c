/* The constructors, but for those of arrays. Each reduces its type at once, ready for commit. */
#include "base/error.h"
#include "datatype/draft.h"

farside_status_t farside_type_contiguous(size_t count, const farside_type_t *old,
                                         farside_type_t **type)
{
    struct fs_draft draft;
    int64_t extent = fs_draft_start(&draft, __func__, old);
    fs_draft_repeat(&draft, count, 1, extent);
    return fs_draft_finish(&draft, type);
}

static farside_status_t make_vector(const char *call, size_t count, size_t length, int64_t stride,
                                    bool in_bytes, const farside_type_t *old, farside_type_t **type)
{
    struct fs_draft draft;
    int64_t extent = fs_draft_start(&draft, call, old);
    fs_draft_repeat(&draft, count == 0 ? 0 : length, 1, extent);
    fs_draft_repeat(&draft, count, stride, in_bytes ? 1 : extent);
    return fs_draft_finish(&draft, type);
}

farside_status_t farside_type_vector(size_t count, size_t length, int64_t stride,
                                     const farside_type_t *old, farside_type_t **type)
{
    return make_vector(__func__, count, length, stride, false, old, type);
}

farside_status_t farside_type_hvector(size_t count, size_t length, int64_t stride,
                                      const farside_type_t *old, farside_type_t **type)
{
    return make_vector(__func__, count, length, stride, true, old, type);
}

/* The arguments of an indexed or struct constructor. One length or type may serve every block. */
struct list {
    size_t count;
    const size_t *lengths;
    const int64_t *disps;
    const farside_type_t *const *olds;
    bool one_length, one_type, in_bytes;
};

static farside_status_t check_list(const char *call, const struct list *list)
{
    if (list->count > FS_MAX_ENTRIES)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "%s: %zu blocks are more than the %d that a list holds",
                       call, list->count, FS_MAX_ENTRIES);
    if (list->count > 0 && list->lengths == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %zu lengths are null", call, list->count);
    if (list->count > 0 && list->disps == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %zu displacements are null", call, list->count);
    if (list->count > 0 && list->olds == NULL)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s: the %zu types are null", call, list->count);

    if (list->one_type && fs_type_is_null(fs_type_of(list->olds[0])))
        return FS_FAIL(FARSIDE_ERR_TYPE, "%s: the old type is null", call);
    for (size_t i = 0; !list->one_type && i < list->count; i++) {
        if (fs_type_is_null(fs_type_of(list->olds[i])))
            return FS_FAIL(FARSIDE_ERR_TYPE, "%s: the type of block %zu is null", call, i);
    }
    return FARSIDE_OK;
}

static void add_element(struct fs_draft *draft, const struct farside_type *old, bool first)
{
    draft->element = first || draft->element == old->element ? old->element : FS_ELEMENT_NONE;
    if (old->alignment > draft->alignment)
        draft->alignment = old->alignment;
}

static farside_status_t add_blocks(struct fs_draft *draft, const struct list *list,
                                   struct fs_sequence *sequence)
{
    struct fs_bounds all = {0};
    for (size_t i = 0; i < list->count; i++) {
        const struct farside_type *old = fs_type_of(list->olds[list->one_type ? 0 : i]);
        size_t length = list->lengths[list->one_length ? 0 : i];
        struct fs_bounds block = fs_bounds_of(old);
        fs_bounds_repeat(&block, length, old->extent);
        int64_t shift = fs_bounds_shift(&block, list->disps[i], list->in_bytes ? 1 : old->extent);
        if (block.bytes != 0)
            add_element(draft, old, all.bytes == 0);

        fs_bounds_join(&all, &block);
        if (all.overflow)
            return FS_FAIL(FARSIDE_ERR_LIMIT,
                           "%s: with block %zu, of length %zu at %lld, the size or a bound does "
                           "not fit 64 signed bits",
                           draft->call, i, length, (long long)list->disps[i]);

        farside_status_t status = fs_sequence_add(sequence, old->shape, length, old->extent, shift);
        if (status != FARSIDE_OK)
            return status;
    }
    draft->bounds = all;
    return FARSIDE_OK;
}

/*
 * A short cut for add_blocks() where the one old type is plain bytes, since programs make such a
 * list for each scattered transfer. If it does not apply, or overflows, it does nothing.
 */
static bool add_plain_blocks(struct fs_draft *draft, const struct list *list,
                             struct fs_sequence *sequence)
{
    const struct farside_type *old = fs_type_of(list->one_type ? list->olds[0] : NULL);
    if (!old->dense || old->marked || old->bytes == 0)
        return false;

    const struct list given = *list;
    const int64_t extent = old->extent;
    const int64_t unit = given.in_bytes ? 1 : extent;
    struct fs_span data = {INT64_MAX, INT64_MIN};
    int64_t total = 0;
    int64_t end = 0;
    size_t count = 0;
    for (size_t i = 0; i < given.count; i++) {
        size_t length = given.lengths[given.one_length ? 0 : i];
        int64_t bytes;
        int64_t start;
        if (length == 0)
            continue;
        if (__builtin_mul_overflow(length, extent, &bytes) ||
            __builtin_add_overflow(total, bytes, &total) ||
            __builtin_mul_overflow(given.disps[i], unit, &start) ||
            __builtin_add_overflow(start, old->shape.offset, &start))
            return false;

        if (count > 0 && start == end)
            sequence->parts[count - 1].bytes += (size_t)bytes;
        else
            sequence->parts[count++] = (struct fs_part){start, 0, 1, (size_t)bytes, NULL};
        if (__builtin_add_overflow(start, bytes, &end))
            return false;
        data.low = start < data.low ? start : data.low;
        data.high = end > data.high ? end : data.high;
    }
    if (count == 0 || fs_span_move(&data, 0, 0))
        return false;

    sequence->count = count;
    draft->bounds = (struct fs_bounds){.bytes = total, .data = data};
    add_element(draft, old, true);
    return true;
}

static farside_status_t make_list(const char *call, const struct list *list, farside_type_t **type)
{
    struct fs_sequence sequence;
    farside_status_t status = check_list(call, list);
    if (status == FARSIDE_OK)
        status = fs_sequence_init(&sequence, list->count);
    if (status != FARSIDE_OK)
        return status;

    struct fs_draft draft = {.call = call, .alignment = 1};
    if (!add_plain_blocks(&draft, list, &sequence))
        draft.status = add_blocks(&draft, list, &sequence);
    if (draft.status == FARSIDE_OK)
        draft.status = fs_sequence_reduce(&sequence, &draft.shape);
    fs_sequence_clear(&sequence);
    return fs_draft_finish(&draft, type);
}

farside_status_t farside_type_indexed(size_t count, const size_t *lengths, const int64_t *disps,
                                      const farside_type_t *old, farside_type_t **type)
{
    struct list list = {count, lengths, disps, &old, .one_type = true};
    return make_list(__func__, &list, type);
}

farside_status_t farside_type_hindexed(size_t count, const size_t *lengths, const int64_t *disps,
                                       const farside_type_t *old, farside_type_t **type)
{
    struct list list = {count, lengths, disps, &old, .one_type = true, .in_bytes = true};
    return make_list(__func__, &list, type);
}

farside_status_t farside_type_indexed_block(size_t count, size_t length, const int64_t *disps,
                                            const farside_type_t *old, farside_type_t **type)
{
    struct list list = {count, &length, disps, &old, .one_length = true, .one_type = true};
    return make_list(__func__, &list, type);
}

farside_status_t farside_type_hindexed_block(size_t count, size_t length, const int64_t *disps,
                                             const farside_type_t *old, farside_type_t **type)
{
    struct list list = {count,           &length, disps, &old, .one_length = true, .one_type = true,
                        .in_bytes = true};
    return make_list(__func__, &list, type);
}

farside_status_t farside_type_struct(size_t count, const size_t *lengths, const int64_t *disps,
                                     const farside_type_t *const *olds, farside_type_t **type)
{
    struct list list = {count, lengths, disps, olds, .in_bytes = true};
    return make_list(__func__, &list, type);
}

farside_status_t farside_type_resized(int64_t lower_bound, int64_t extent,
                                      const farside_type_t *old, farside_type_t **type)
{
    struct fs_draft draft;
    fs_draft_start(&draft, __func__, old);
    fs_bounds_mark(&draft.bounds, lower_bound, extent);
    return fs_draft_finish(&draft, type);
}

farside_status_t farside_type_dup(const farside_type_t *old, farside_type_t **type)
{
    struct fs_draft draft;
    fs_draft_start(&draft, __func__, old);
    farside_status_t status = fs_draft_finish(&draft, type);
    if (status != FARSIDE_OK || !fs_type_of(old)->committed)
        return status;
    return farside_type_commit(*type);
}
