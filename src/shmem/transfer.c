/* Puts and gets of single elements and of blocks, and signals. */
#include "atomic.h"

/* From this length on, Farside lets a neighbour that is waiting do part of a copy. */
#define LONG_COPY_BYTES ((size_t)2 << 20)

enum completion {
    BLOCKING,
    NONBLOCKING
};

/* ---- Blocks --------------------------------------------------------------------------------- */

static bool is_copied_here(const struct fs_shmem_place *place, size_t bytes)
{
    return place->direct != NULL && (bytes < LONG_COPY_BYTES || !place->is_heap);
}

/* memmove() would store a single word twice, and its waiter might reset it in between. */
INLINE void copy(void *to, const void *from, size_t bytes)
{
    if (bytes == sizeof(uint64_t))
        memmove(to, from, sizeof(uint64_t));
    else if (bytes == sizeof(uint32_t))
        memmove(to, from, sizeof(uint32_t));
    else if (bytes == sizeof(uint16_t))
        memmove(to, from, sizeof(uint16_t));
    else
        memmove(to, from, bytes);
}

/* An operation on no bytes has no address to check. */
static bool is_empty(const char *call, shmem_ctx_t ctx, size_t bytes, int pe)
{
    if (bytes == 0)
        fs_shmem_ctx_member(call, fs_shmem_ctx(call, ctx), pe);
    return bytes == 0;
}

static void put_any(const char *call, shmem_ctx_t ctx, void *dest, const void *source, size_t bytes,
                    int pe, enum completion completion)
{
    if (is_empty(call, ctx, bytes, pe))
        return;
    const struct fs_shmem_place to = fs_shmem_resolve(call, ctx, dest, bytes, pe, FS_SHMEM_WRITE);
    if (is_copied_here(&to, bytes)) {
        copy(to.direct, source, bytes);
        return;
    }

    const farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    farside_request_t *request = NULL;
    MUST(call, farside_put_typed(to.view, to.pe, to.disp, layout, source, layout,
                                 completion == BLOCKING ? &request : NULL));
    if (request != NULL)
        MUST(call, farside_request_wait(&request));
    /* Fences take all that is direct to have landed. */
    if (to.direct != NULL)
        MUST(call, farside_win_flush(to.view, to.pe));
}

static void get_any(const char *call, shmem_ctx_t ctx, void *dest, const void *source, size_t bytes,
                    int pe, enum completion completion)
{
    if (is_empty(call, ctx, bytes, pe))
        return;
    const struct fs_shmem_place from =
        fs_shmem_resolve(call, ctx, source, bytes, pe, FS_SHMEM_READ);
    if (is_copied_here(&from, bytes)) {
        copy(dest, from.direct, bytes);
        atomic_thread_fence(memory_order_acquire);
        return;
    }

    MUST(call, farside_get(from.view, from.pe, from.disp, dest, bytes));
    if (completion == BLOCKING || from.direct != NULL)
        MUST(call, farside_win_flush_local(from.view, from.pe));
}

INLINE void put(const char *call, shmem_ctx_t ctx, void *dest, const void *source, size_t bytes,
                int pe, enum completion completion)
{
    char *direct = NULL;
    if (LIKELY(bytes - 1 < LONG_COPY_BYTES - 1 &&
               fs_shmem_try_direct(ctx, dest, bytes, pe, &direct)))
        copy(direct, source, bytes);
    else
        put_any(call, ctx, dest, source, bytes, pe, completion);
}

/* The fence keeps a later get from passing this one, as that of some data might pass its flag's. */
INLINE void get(const char *call, shmem_ctx_t ctx, void *dest, const void *source, size_t bytes,
                int pe, enum completion completion)
{
    char *direct = NULL;
    if (LIKELY(bytes - 1 < LONG_COPY_BYTES - 1 &&
               fs_shmem_try_direct(ctx, source, bytes, pe, &direct))) {
        copy(dest, direct, bytes);
        atomic_thread_fence(memory_order_acquire);
    } else {
        get_any(call, ctx, dest, source, bytes, pe, completion);
    }
}

/* Defines a function that all types share, so that each routine is only a jump to it. */
#define SHARED(name, operation, completion)                                                        \
    static __attribute__((noinline)) void name(void *dest, const void *source, size_t bytes,       \
                                               int pe, shmem_ctx_t ctx, const char *call)          \
    {                                                                                              \
        operation(call, ctx, dest, source, bytes, pe, completion);                                 \
    }

SHARED(put_block, put, BLOCKING)
SHARED(get_block, get, BLOCKING)
SHARED(start_put, put, NONBLOCKING)
SHARED(start_get, get, NONBLOCKING)

/* ---- Signals -------------------------------------------------------------------------------- */

struct signal {
    uint64_t *word;
    uint64_t value;
    int op;
};

static void put_with_signal(const char *call, shmem_ctx_t ctx, void *dest, const void *source,
                            size_t bytes, struct signal signal, int pe, enum completion completion)
{
    if (UNLIKELY(signal.op != SHMEM_SIGNAL_SET && signal.op != SHMEM_SIGNAL_ADD))
        fs_shmem_fail(call, "%d is neither SHMEM_SIGNAL_SET nor SHMEM_SIGNAL_ADD", signal.op);
    fs_shmem_check_aligned(call, signal.word, sizeof signal.value);
    const struct fs_shmem_update update = {signal.op == SHMEM_SIGNAL_ADD ? FARSIDE_OP_SUM
                                                                         : FARSIDE_OP_REPLACE,
                                           .bytes = sizeof signal.value, .value = signal.value};
    char *data = NULL, *word = NULL;
    if (LIKELY(bytes - 1 < LONG_COPY_BYTES - 1 &&
               fs_shmem_try_direct(ctx, dest, bytes, pe, &data) &&
               fs_shmem_try_direct(ctx, signal.word, update.bytes, pe, &word))) {
        copy(data, source, bytes);
        fs_shmem_apply(update, word);
        return;
    }

    const struct fs_shmem_place flag =
        fs_shmem_resolve(call, ctx, signal.word, update.bytes, pe, FS_SHMEM_WRITE);
    struct fs_shmem_place to =
        bytes > 0 ? fs_shmem_resolve(call, ctx, dest, bytes, pe, FS_SHMEM_WRITE) : flag;
    if (to.direct != NULL || flag.direct != NULL) {
        put_any(call, ctx, dest, source, bytes, pe, BLOCKING);
        if (to.direct == NULL)
            MUST(call, farside_win_flush(to.view, to.pe));
        bytes = 0;
    }
    if (flag.direct != NULL) {
        fs_shmem_apply(update, flag.direct);
        return;
    }

    const farside_layout_t layout = farside_layout(bytes, FARSIDE_BYTE);
    farside_request_t *request = NULL;
    MUST(call, farside_put_signal_typed(flag.view, flag.pe, to.disp, layout, source, layout,
                                        farside_signal(flag.disp, update.op, update.value),
                                        completion == BLOCKING ? &request : NULL));
    if (request != NULL)
        MUST(call, farside_request_wait(&request));
}

/* ---- The routines --------------------------------------------------------------------------- */

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

#define BLOCK(T, name, size, function)                                                             \
    DEFINE_WITH_CTX(void, name, (T * dest, const T *source, size_t nelems, int pe),                \
                    function(dest, source, fs_shmem_product(nelems, size), pe, ctx, ROUTINE_NAME))

#define SIGNALLING(T, name, size, completion)                                                      \
    DEFINE_WITH_CTX(void, name,                                                                    \
                    (T * dest, const T *source, size_t nelems, uint64_t *sig_addr,                 \
                     uint64_t signal, int sig_op, int pe),                                         \
                    put_with_signal(ROUTINE_NAME, ctx, dest, source,                               \
                                    fs_shmem_product(nelems, size),                                \
                                    (struct signal){sig_addr, signal, sig_op}, pe, completion))

#define BLOCKS(T, put_name, get_name, size)                                                        \
    BLOCK(T, put_name, size, put_block)                                                            \
    BLOCK(T, get_name, size, get_block)                                                            \
    BLOCK(T, put_name##_nbi, size, start_put)                                                      \
    BLOCK(T, get_name##_nbi, size, start_get)                                                      \
    SIGNALLING(T, put_name##_signal, size, BLOCKING)                                               \
    SIGNALLING(T, put_name##_signal_nbi, size, NONBLOCKING)

/* The element goes to memory only on the long path, so the short one needs no stack frame. */
#define TYPED(unused, T, N)                                                                        \
    BLOCKS(T, N##_put, N##_get, sizeof(T))                                                         \
    INLINE void store##N(const char *call, shmem_ctx_t ctx, T *dest, T value, int pe)              \
    {                                                                                              \
        char *direct = NULL;                                                                       \
        if (LIKELY(fs_shmem_try_direct(ctx, dest, sizeof value, pe, &direct)))                     \
            memcpy(direct, &value, sizeof value);                                                  \
        else                                                                                       \
            put_block(dest, &(T){value}, sizeof value, pe, ctx, call);                             \
    }                                                                                              \
    INLINE T load##N(const char *call, shmem_ctx_t ctx, const T *source, int pe)                   \
    {                                                                                              \
        char *direct = NULL;                                                                       \
        if (UNLIKELY(!fs_shmem_try_direct(ctx, source, sizeof *source, pe, &direct))) {            \
            T fetched;                                                                             \
            get_block(&fetched, source, sizeof fetched, pe, ctx, call);                            \
            return fetched;                                                                        \
        }                                                                                          \
        T value;                                                                                   \
        memcpy(&value, direct, sizeof value);                                                      \
        atomic_thread_fence(memory_order_acquire);                                                 \
        return value;                                                                              \
    }                                                                                              \
    DEFINE_WITH_CTX(void, N##_p, (T * dest, T value, int pe),                                      \
                    store##N(ROUTINE_NAME, ctx, dest, value, pe))                                  \
    DEFINE_WITH_CTX(T, N##_g, (const T *source, int pe),                                           \
                    return load##N(ROUTINE_NAME, ctx, source, pe))

#define SIZED(unused, bits) BLOCKS(void, _put##bits, _get##bits, bits / 8)

/* NOLINTEND(bugprone-macro-parentheses) */

FARSIDE_SHMEM_EACH(FARSIDE_SHMEM_RMA, ALL, TYPED, )
FARSIDE_SHMEM_EACH_SIZE(SIZED, )
BLOCKS(void, _putmem, _getmem, 1)

DEFINE_WITH_CTX(void, _signal_add, (uint64_t * sig_addr, uint64_t signal, int pe),
                put_with_signal(ROUTINE_NAME, ctx, NULL, NULL, 0,
                                (struct signal){sig_addr, signal, SHMEM_SIGNAL_ADD}, pe,
                                NONBLOCKING))
DEFINE_WITH_CTX(void, _signal_set, (uint64_t * sig_addr, uint64_t signal, int pe),
                put_with_signal(ROUTINE_NAME, ctx, NULL, NULL, 0,
                                (struct signal){sig_addr, signal, SHMEM_SIGNAL_SET}, pe,
                                NONBLOCKING))
