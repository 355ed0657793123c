/*
 * A target layout's type travels once, and is then named by its slot in a cache that both ends of a
 * link keep in step. The origin alone decides what goes in which slot. A slot below FS_ELEMENTS is
 * that predefined type.
 */
#ifndef FS_ROUTE_TYPES_H
#define FS_ROUTE_TYPES_H

#include "datatype/type.h"
#include "link/stream.h"

#define FS_NO_SLOT FS_ELEMENT_NONE

/* A type on its way to the cache. All but `type` starts zeroed. */
struct fs_description {
    const struct farside_type *type;
    char *data;
    struct fs_stream stream;
    uint32_t slot;
};

void fs_types_setup(void);

/* The slot in which the peer has a type, for the link's next record of the RMA channel; or none. */
uint32_t fs_types_slot_of(struct fs_link *link, const struct farside_type *type);

/*
 * For a task of the RMA channel: sends the description, unless the peer has it. Returns true once
 * it has set `*slot`, which holds until the task ends. Otherwise it has to wait, or has set
 * `*status`.
 */
bool fs_description_emit(struct fs_description *description, struct fs_link *link, uint32_t *slot,
                         farside_status_t *status);

void fs_description_clear(struct fs_description *description);

/* What the peer has put in a slot, until its next record. Null if there is nothing usable. */
const struct farside_type *fs_types_find(const struct fs_link *link, uint32_t slot);

#endif
