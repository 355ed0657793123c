/*
 * A segment is one rank's part of a window: where its bytes are, and how to reach them. An
 * operation is resolved to a segment and a range of offsets.
 *
 * A dynamic window's segment starts at address 0 and has no end, so its offsets are addresses. Only
 * its owner knows which of them are attached (regions.h), apart from those with a shortcut.
 */
#ifndef FS_WINDOW_SEGMENT_H
#define FS_WINDOW_SEGMENT_H

#include "datatype/type.h"
#include "window/control.h"

/*
 * The gate is the one byte that an operation reads to learn whether it may go, and how directly.
 * Each flag is set only with FS_GATE_OPEN. The values below that are steps on the way to opening,
 * which epoch/access.h names.
 */
enum fs_gate {
    FS_GATE_CLOSED = 0,
    FS_GATE_OPEN = 8,
    FS_GATE_PASSIVE = 16, /* The epoch is a lock or lock_all. */
    FS_GATE_READY = 32,   /* No trace is timing operations, and no hint restricts them. */
    FS_GATE_MAPPED = 64,  /* Operations are loads and stores, which the calls may make inline. */
    FS_GATE_PLAIN = 128   /* Those are all: they need not be counted, or announced as visits. */
};

/* The access epoch on one segment. Only src/epoch writes it. */
struct fs_access {
    _Atomic uint8_t gate; /* A release store opens it, and passes on what the lock has acquired. */
    _Atomic uint8_t hold; /* An fs_hold. It is relaxed, since the gate publishes it. */
    uint16_t asker;       /* Which thread asked for a lock on another node. */
    int32_t place;        /* In the epoch's list of targets, while it is there. */
};

struct fs_segment {
    /*
     * In this process if `loadable`, and otherwise in its owner's. A window with no table knows
     * only the lowest bits of that on another node, and a lane asks for the rest.
     */
    char *base;
    uint64_t bytes;             /* INT64_MAX on a dynamic window. */
    struct fs_control *control; /* Null for a rank on another node. */
    uint32_t unit;
    uint32_t tag; /* Tells the window from others in a visit. It is never 0. */
    struct fs_access access;
    struct fs_striping striping;
    uint8_t route, reason; /* These belong to src/route. */
    uint8_t open_gate;     /* What the gate becomes when it opens, apart from FS_GATE_PASSIVE. */
    bool has_lanes : 1;    /* These two are copies from the row of its route. */
    bool batches : 1;
    bool loadable : 1;
    bool has_mapping : 1; /* `base` is to be released. In a table, so is a neighbour's `control`. */
    bool has_regions : 1; /* Its owner may refuse a range that lies within `bytes`. */
    bool revocable : 1;   /* The memory is the application's, which gets it back at the free. */
    bool takes_shortcuts : 1; /* Its route looks for them. See shortcut.h. */
    bool is_on_device : 1;    /* It is never so on a dynamic window. */
    bool listed;              /* Scratch for checking a group, under the guard. */
    bool has_let_go;          /* It has answered a revocation. Guarded by the home context. */

    /* These belong to src/route, and are used only if it takes shortcuts. */
    _Atomic uint32_t busy_lanes;
    struct fs_shortcut *_Atomic last_shortcut;
};

_Static_assert(sizeof(struct fs_segment) <= 64, "a window may have one for every rank");

static inline unsigned fs_segment_gate(const struct fs_segment *segment)
{
    return atomic_load_explicit(&segment->access.gate, memory_order_acquire);
}

/* Names the segment of `rank` in a visit. */
static inline uint64_t fs_segment_place(const struct fs_segment *segment, int rank)
{
    return (uint64_t)rank << 32 | segment->tag;
}

/* Whether `bytes` bytes at `offset` lie in a segment. No bytes never do. */
static inline bool fs_segment_holds(const struct fs_segment *segment, uint64_t offset, size_t bytes)
{
    return offset < segment->bytes && bytes - 1 < segment->bytes - offset;
}

/* The same for the data of a layout. Offsets wrap, as addresses do. */
static inline bool fs_segment_holds_layout(const struct fs_segment *segment, uint64_t offset,
                                           const struct fs_layout *layout)
{
    return fs_segment_holds(segment, offset + (uint64_t)layout->low,
                            (uint64_t)layout->high - (uint64_t)layout->low);
}

static inline char *fs_segment_address(const struct fs_segment *segment, uint64_t offset)
{
    return fs_address(segment->base, (int64_t)offset);
}

/* The same in the owner's process, even if this one maps the segment. */
static inline char *fs_segment_owners_address(const struct fs_segment *segment, uint64_t offset)
{
    return fs_address(segment->control != NULL ? segment->control->base : segment->base,
                      (int64_t)offset);
}

/* Whether `bytes` bytes of `element` at `offset` are what FARSIDE_HINT_SINGLE_INTEGERS allows. */
static inline bool fs_segment_has_single_integer(const struct fs_segment *segment, uint64_t offset,
                                                 enum fs_element element, size_t bytes)
{
    return element >= FS_ELEMENT_INT32 && element <= FS_ELEMENT_UINT64 &&
           bytes == (element >= FS_ELEMENT_INT64 ? 8 : 4) &&
           ((uintptr_t)fs_segment_address(segment, offset) & (bytes - 1)) == 0;
}

/* Whether a signal can be at `offset`. */
static inline bool fs_segment_has_signal(const struct fs_segment *segment, uint64_t offset)
{
    return fs_segment_holds(segment, offset, sizeof(uint64_t)) &&
           fs_segment_has_single_integer(segment, offset, FS_ELEMENT_UINT64, sizeof(uint64_t));
}

#endif
