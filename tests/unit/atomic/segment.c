/* Segments for the tests of the atomic layer. */
#include "segment.h"

#include <criterion/criterion.h>
#include <stdlib.h>

struct fs_striped segment_new(size_t bytes)
{
    static struct fs_stripe line_locks[FS_LOCKS_PER_SPLIT];
    fs_line_locks_setup(line_locks, FS_COUNT_OF(line_locks));
    struct fs_striping striping = fs_striping_for(bytes);
    size_t stripe_bytes = (striping.mask + 1U) * sizeof(struct fs_stripe);
    struct fs_striped striped = {calloc(1, bytes), aligned_alloc(FS_CACHE_LINE, stripe_bytes),
                                 striping, .blocker = NULL};
    if (striped.base == NULL || striped.stripes == NULL)
        abort();
    memset(striped.stripes, 0, stripe_bytes);
    return striped;
}

void segment_free(struct fs_striped *striped)
{
    for (unsigned i = 0; i <= striped->striping.mask; i++)
        cr_assert_eq((uint32_t)atomic_load(&striped->stripes[i].holder), 0,
                     "stripe %u is still held", i);
    free(striped->stripes);
    free(striped->base);
}

struct fs_layout layout_of(size_t count, const farside_type_t *type)
{
    struct fs_layout layout;
    if (fs_layout_check("test", farside_layout(count, type), &layout) != FARSIDE_OK)
        cr_assert_fail("%s", farside_last_error());
    return layout;
}

farside_status_t segment_accumulate(const struct fs_striped *striped, uint64_t offset,
                                    const struct fs_layout *target, farside_op_t op, void *source,
                                    void *result)
{
    struct fs_operand packed_source = {source, NULL};
    struct fs_operand packed_result = {result, NULL};
    struct fs_accumulate accumulate = {.offset = offset,
                                       .target = target,
                                       .bytes = target->bytes,
                                       .op = op,
                                       .source = source != NULL ? &packed_source : NULL,
                                       .result = result != NULL ? &packed_result : NULL};
    return fs_atomic_accumulate(striped, &accumulate);
}
