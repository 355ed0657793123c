/*
 * Symmetric addresses. An area is a range of them that lies in one piece on every PE: a segment of
 * the executable's variables, or a chunk of the heap. All areas are regions of the global heap's
 * window, and they last until the library is finalized.
 *
 * An area is direct if every PE of this node can load and store it on every other. They then all
 * do so, and use the CPU's atomics. Otherwise they all go through the window, as they do to other
 * nodes.
 */
#ifndef FS_SHMEM_AREA_H
#define FS_SHMEM_AREA_H

#include "context.h"

#define FS_SHMEM_AREAS 4096

/* The shift of a PE that runs another executable, and so lacks the area. */
#define FS_SHMEM_ABSENT UINT64_C(1)

/* Its tables are indexed by the world's PE. */
struct fs_shmem_area {
    uintptr_t start;
    size_t bytes;
    char **direct;          /* It is `mapped` if the area is direct, and is otherwise all null. */
    char **mapped;          /* Where the PE's area starts in this process, or null. */
    const uint64_t *shifts; /* What the displacement there is beyond the address here. */
    bool is_heap;
};

/* A hint covers 4 MiB of addresses, and the same again every 256 GiB. */
#define FS_SHMEM_HINT_SHIFT 22
#define FS_SHMEM_HINTS 65536

struct fs_shmem_areas {
    /* The first is empty. A release store of `count`, or of a hint, publishes one. */
    struct fs_shmem_area at[FS_SHMEM_AREAS];
    atomic_size_t count;
    _Atomic uint16_t hints[FS_SHMEM_HINTS]; /* Each is the area that was last found there. */
    atomic_bool has_indirect;
    atomic_bool has_given_pointer; /* To another PE's memory. Only the race checker needs it. */
    char **nowhere;                /* A table of nulls. */
};

extern HIDDEN struct fs_shmem_areas fs_shmem_areas;

void fs_shmem_areas_open(const char *call);
void fs_shmem_areas_close(void);

/* Adds an area, and takes over its `mapped`. Collective over the node. It sets `direct` itself. */
void fs_shmem_area_add(const char *call, struct fs_shmem_area area);

/* The area that holds an address, or null. */
const struct fs_shmem_area *fs_shmem_area_find(const void *address);

/* The area that holds a whole range. If there is none, it ends the job. */
const struct fs_shmem_area *fs_shmem_area_of(const char *call, const void *address, size_t bytes);

/* A number that all PEs have for a symmetric address, and that few other addresses have. */
uint64_t fs_shmem_number_of(const char *call, const void *address);

/* Whether no operation on this node goes through the window. */
INLINE bool fs_shmem_is_node_direct(void)
{
    return !atomic_load_explicit(&fs_shmem_areas.has_indirect, memory_order_relaxed);
}

/* Whether none in the whole job does. */
INLINE bool fs_shmem_is_all_direct(void)
{
    return fs_shmem_is_node_direct() && fs_shmem_shared.pes == fs_shmem_world.pes;
}

INLINE _Atomic uint16_t *fs_shmem_hint_for(const void *address)
{
    return &fs_shmem_areas.hints[((uintptr_t)address >> FS_SHMEM_HINT_SHIFT) % FS_SHMEM_HINTS];
}

/* The likeliest area for an address. */
INLINE const struct fs_shmem_area *fs_shmem_area_guess(const void *address)
{
    return &fs_shmem_areas
                .at[atomic_load_explicit(fs_shmem_hint_for(address), memory_order_acquire)];
}

/*
 * The short path of every operation. If all is well and the range is direct on that PE, it sets
 * `*direct` to where the range is in this process. Otherwise the caller goes on to resolve it.
 */
INLINE bool fs_shmem_try_direct(shmem_ctx_t ctx, const void *address, size_t bytes, int pe,
                                char **direct)
{
    if (ctx == SHMEM_CTX_DEFAULT) {
        if (UNLIKELY(!fs_shmem_team_has(&fs_shmem_world, pe)))
            return false;
    } else {
        if (UNLIKELY(ctx == SHMEM_CTX_INVALID || !fs_shmem_team_has(ctx->team, pe)))
            return false;
        pe = fs_shmem_team_member(ctx->team, pe);
    }

    const struct fs_shmem_area *area = fs_shmem_area_guess(address);
    const uintptr_t offset = (uintptr_t)address - area->start;
    if (UNLIKELY(offset >= area->bytes || bytes > area->bytes - offset))
        return false;
    char *base = area->direct[(unsigned)pe];
    if (UNLIKELY(base == NULL))
        return false;
    *direct = base + offset;
    return true;
}

void fs_shmem_show_result(const char *call, void *dest, size_t bytes);

/* Tells the race checker, if it is on, that a collective has written `dest`. */
INLINE void fs_shmem_note_result(const char *call, void *dest, size_t bytes)
{
    if (UNLIKELY(fs_shmem_is_checked) && bytes > 0)
        fs_shmem_show_result(call, dest, bytes);
}

/* Where an operation goes. */
struct fs_shmem_place {
    char *direct; /* Unless this is null, the operation is made with loads and stores here. */
    farside_win_t *view;
    uint64_t disp;
    int pe; /* In the world. */
    bool is_heap;
};

enum fs_shmem_access {
    FS_SHMEM_READ,
    FS_SHMEM_WRITE
};

/* Checks an operation on at least one byte, and names any mistake. It obeys the fences so far. */
struct fs_shmem_place fs_shmem_resolve(const char *call, shmem_ctx_t handle, const void *address,
                                       size_t bytes, int pe, enum fs_shmem_access access);

#endif
