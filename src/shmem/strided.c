/* Strided and block-strided puts and gets. */
#include "strided.h"

#include <string.h>

#include "area.h"

static size_t step_of(const char *call, const char *name, ptrdiff_t stride, size_t length,
                      size_t size)
{
    if (stride < 0 || (size_t)stride < length)
        fs_shmem_fail(call, "the stride %s is %td, but must be at least %zu", name, stride, length);
    return fs_shmem_product((size_t)stride, size);
}

/* The strides of a single block mean nothing. */
struct fs_shmem_strides fs_shmem_strides_of(const char *call, ptrdiff_t dst, ptrdiff_t sst,
                                            size_t length, size_t count, size_t size)
{
    const size_t bytes = fs_shmem_product(length, size);
    if (count <= 1 || length == 0)
        return (struct fs_shmem_strides){length > 0 ? count : 0, bytes, bytes, bytes};
    return (struct fs_shmem_strides){count, bytes, step_of(call, "dst", dst, length, size),
                                     step_of(call, "sst", sst, length, size)};
}

INLINE void copy_blocks(char *dest, const char *source, struct fs_shmem_strides strides,
                        size_t bytes)
{
    for (size_t i = 0; i < strides.count; i++)
        memmove(dest + i * strides.dest_step, source + i * strides.source_step, bytes);
}

/* With a constant length, each block is a load and a store. */
void fs_shmem_copy_strided(void *dest, const void *source, struct fs_shmem_strides strides)
{
    if (strides.count > 1 && strides.dest_step == strides.bytes &&
        strides.source_step == strides.bytes) {
        memmove(dest, source, strides.count * strides.bytes);
        return;
    }
    switch (strides.bytes) {
    case 1:
        copy_blocks(dest, source, strides, 1);
        break;
    case 2:
        copy_blocks(dest, source, strides, 2);
        break;
    case 4:
        copy_blocks(dest, source, strides, 4);
        break;
    case 8:
        copy_blocks(dest, source, strides, 8);
        break;
    case 16:
        copy_blocks(dest, source, strides, 16);
        break;
    default:
        copy_blocks(dest, source, strides, strides.bytes);
    }
}

/* From the first byte of the first block to the last of the last. */
static size_t span_of(const struct fs_shmem_strides *strides, size_t step)
{
    size_t span;
    return __builtin_add_overflow(fs_shmem_product(strides->count - 1, step), strides->bytes, &span)
               ? SIZE_MAX
               : span;
}

static farside_type_t *type_of(const char *call, const struct fs_shmem_strides *strides,
                               size_t step)
{
    farside_type_t *type = NULL;
    MUST(call,
         farside_type_hvector(strides->count, strides->bytes, (int64_t)step, FARSIDE_BYTE, &type));
    MUST(call, farside_type_commit(type));
    return type;
}

static void transfer(const char *call, shmem_ctx_t ctx, void *dest, const void *source,
                     struct fs_shmem_strides strides, int pe, enum fs_shmem_access access)
{
    if (strides.count == 0) {
        fs_shmem_ctx_member(call, fs_shmem_ctx(call, ctx), pe);
        return;
    }
    const bool is_put = access == FS_SHMEM_WRITE;
    const struct fs_shmem_place place = fs_shmem_resolve(
        call, ctx, is_put ? dest : source,
        span_of(&strides, is_put ? strides.dest_step : strides.source_step), pe, access);
    if (place.direct != NULL) {
        fs_shmem_copy_strided(is_put ? place.direct : dest, is_put ? source : place.direct,
                              strides);
        atomic_thread_fence(memory_order_acquire);
        return;
    }

    farside_type_t *to = type_of(call, &strides, strides.dest_step);
    farside_type_t *from = type_of(call, &strides, strides.source_step);
    farside_request_t *request = NULL;
    if (is_put)
        MUST(call, farside_put_typed(place.view, place.pe, place.disp, farside_layout(1, to),
                                     source, farside_layout(1, from), &request));
    else
        MUST(call, farside_get_typed(place.view, place.pe, place.disp, farside_layout(1, from),
                                     dest, farside_layout(1, to), &request));
    MUST(call, farside_request_wait(&request));
    farside_type_free(to);
    farside_type_free(from);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

#define TRANSFER(length, count, size, access)                                                      \
    transfer(ROUTINE_NAME, ctx, dest, source,                                                      \
             fs_shmem_strides_of(ROUTINE_NAME, dst, sst, length, count, size), pe, access)

#define STRIDED(T, of_elements, of_blocks, size, access)                                           \
    DEFINE_WITH_CTX(                                                                               \
        void, of_elements,                                                                         \
        (T * dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe),          \
        TRANSFER(1, nelems, size, access))                                                         \
    DEFINE_WITH_CTX(void, of_blocks,                                                               \
                    (T * dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize,        \
                     size_t nblocks, int pe),                                                      \
                    TRANSFER(bsize, nblocks, size, access))

#define TYPED(unused, T, N)                                                                        \
    STRIDED(T, N##_iput, N##_ibput, sizeof(T), FS_SHMEM_WRITE)                                     \
    STRIDED(T, N##_iget, N##_ibget, sizeof(T), FS_SHMEM_READ)

#define SIZED(unused, bits)                                                                        \
    STRIDED(void, _iput##bits, _ibput##bits, bits / 8, FS_SHMEM_WRITE)                             \
    STRIDED(void, _iget##bits, _ibget##bits, bits / 8, FS_SHMEM_READ)

/* NOLINTEND(bugprone-macro-parentheses) */

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, TYPED, )
FARSIDE_SHMEM_EACH_SIZE(SIZED, )
