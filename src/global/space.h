/*
 * Each rank reserves one range of addresses for its part of the global heap: its space. A global
 * pointer is a rank and an offset in that rank's space. The parts of a space that have memory are
 * chunks, and each chunk is a region of one dynamic window. Symmetric chunks grow up from the
 * bottom, at the same offsets on all ranks, and a rank's own grow down from the top.
 *
 * A chunk stays for as long as Farside runs, so a neighbour needs no visit to use it. It finds the
 * chunk's place in the node's file in the owner's table of granules, with one load.
 */
#ifndef FS_GLOBAL_SPACE_H
#define FS_GLOBAL_SPACE_H

#include "am/service.h"
#include "route/operation.h"
#include "window/window.h"

/* Chunks are whole granules. The first is never used, so a small number is no pointer. */
#define FS_GRANULE_BYTES (4 * FS_MIB)

/* A space starts at a multiple of this, which is at most a sixteenth of its length. */
static inline uint64_t fs_space_alignment(uint64_t bytes)
{
    return fs_max(FS_GRANULE_BYTES, (UINT64_C(1) << 63 >> __builtin_clzll(bytes | 1)) / 16);
}

/* Only the owner writes it. A release store of `end` publishes `shift`. */
struct fs_granule {
    _Atomic uint64_t end;   /* The offset at which its chunk ends, or 0 if that can't be mapped. */
    _Atomic uint64_t shift; /* What the chunk's place is beyond its offset. */
};

/* Both are null for a rank whose memory can't be mapped. */
struct fs_space_owner {
    const struct fs_granule *granules;
    /* It is null too if the window must see every operation. It only ever becomes so: relaxed. */
    const struct fs_segment *_Atomic segment;
};

/* A release store of `ranks` publishes the rest, which then never changes, but for the last field.
 */
struct fs_global {
    atomic_uint ranks; /* It is 0 until the heap has been started. */
    uint64_t bytes;    /* Of each space. */
    char *file;        /* A mapping of the node's file, or null. */
    struct fs_space_owner *owners;
    uint64_t *bases; /* Of each rank's space, in its own process. */
    struct farside_win *win;
    const atomic_int *fault; /* Its window's `broken`. */
    struct farside_service *service;

    uint64_t reach; /* How much of the file all ranks have mapped. */
    /* The first leads to this rank's own addresses. The second is for its neighbours, or is null.
     */
    struct fs_granule *own_granules, *shared_granules;

    /* A handler's operation has gone to a neighbour as a call, which later stores must not pass. */
    bool relays_nearby; /* It belongs to the thread that runs the handlers. */
};

extern FS_HIDDEN struct fs_global fs_global;

static inline uint64_t fs_ptr_offset(farside_ptr_t ptr)
{
    return farside_ptr_on(ptr, 0);
}

/* Whether the heap has been started, and the pointer lies in a rank's space. */
static inline bool fs_ptr_is_in_space(farside_ptr_t ptr)
{
    return (unsigned)farside_ptr_rank(ptr) <
               atomic_load_explicit(&fs_global.ranks, memory_order_acquire) &&
           fs_ptr_offset(ptr) < fs_global.bytes;
}

/* Where this rank can load and store `bytes` bytes at such a pointer, or null. It is null for none.
 */
static inline FS_ALWAYS_INLINE char *fs_ptr_map(farside_ptr_t ptr, size_t bytes)
{
    const uint64_t offset = fs_ptr_offset(ptr);
    const struct fs_granule *granules = fs_global.owners[farside_ptr_rank(ptr)].granules;
    if (granules == NULL)
        return NULL;
    const struct fs_granule *granule = &granules[offset / FS_GRANULE_BYTES];
    const uint64_t end = atomic_load_explicit(&granule->end, memory_order_acquire);
    if (FS_UNLIKELY(end == 0 || bytes - 1 >= end - offset))
        return NULL;
    return fs_address(
        fs_global.file,
        (int64_t)(atomic_load_explicit(&granule->shift, memory_order_relaxed) + offset));
}

/* Its address in its owner's process, which is its displacement in the window. */
static inline uint64_t fs_ptr_disp(farside_ptr_t ptr)
{
    return fs_global.bases[farside_ptr_rank(ptr)] + fs_ptr_offset(ptr);
}

/* Starts a public call that needs the heap. Handlers may make it. */
farside_status_t fs_global_enter(const char *call);

/* farside_global_flush(), inside another call. */
farside_status_t fs_global_flush(void);

/* ---- Chunks. All of these are thread-safe. -------------------------------------------------- */

enum fs_end {
    FS_BOTTOM, /* Of the space. */
    FS_TOP
};

/* How much of the space the chunks at one end take. */
uint64_t fs_chunks_taken(enum fs_end end);

/* How long a chunk for a block of `bytes` bytes should be, at least or for preference. */
uint64_t fs_chunk_least(size_t bytes);
uint64_t fs_chunk_best(enum fs_end end, size_t bytes, uint64_t taken_at_other_end);

/* Adds a chunk of whole granules, and gives its offsets. */
farside_status_t fs_chunk_add(enum fs_end end, uint64_t bytes, struct fs_range *range);

/* Takes back the chunk that was last added at the bottom. No rank has heard of it. */
void fs_chunk_take_back(struct fs_range range);

/* Zeroes a range of one chunk, and gives its pages back where that is safe and worth it. */
void fs_chunk_zero(struct fs_range range);

void fs_chunks_close(void);

/* ---- Blocks --------------------------------------------------------------------------------- */

/* Checks the arguments of an allocation. */
farside_status_t fs_block_check(size_t bytes, size_t alignment, const farside_ptr_t *ptr);

/* How long a new chunk must be, to be sure of room for a block. */
static inline size_t fs_block_room(size_t bytes, size_t alignment)
{
    return alignment > FS_GRANULE_BYTES ? fs_align_up(fs_max(bytes, 1), alignment) + alignment
                                        : bytes;
}

/* The blocks at one end of the space. Its user serialises access. */
struct fs_blocks;

/* Rank 0 alone keeps the symmetric ones, and only one thread at a time makes collective calls. */
extern FS_HIDDEN struct fs_blocks fs_symmetric_blocks;

/* Gives the blocks a new chunk. */
farside_status_t fs_blocks_grow(struct fs_blocks *blocks, struct fs_range chunk);

/* Takes that back, before any block is in it. */
void fs_blocks_shrink(struct fs_blocks *blocks);

/* It sets `*offset` to 0 if no chunk has room. */
farside_status_t fs_blocks_take(struct fs_blocks *blocks, size_t bytes, size_t alignment,
                                uint64_t *offset);

/* The length of the block that starts at `offset`, or 0 if none does. */
size_t fs_blocks_measure(struct fs_blocks *blocks, uint64_t offset);
void fs_blocks_give(struct fs_blocks *blocks, uint64_t offset);

void fs_blocks_close(void);

/* ---- Operations that handlers start --------------------------------------------------------- */

/* Its `offset` is a global pointer. It has been checked, and so has the signal unless that is null.
 */
farside_status_t fs_relay(const struct fs_operation *block, const farside_signal_t *signal,
                          farside_request_t **request);

/* The one function of the heap's service. */
farside_function_t fs_relay_serve;

#endif
