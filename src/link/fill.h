/*
 * Writes data into a record. A neighbour's ring lies in that neighbour's cache, so ordinary stores
 * take each line from there, and the neighbour then takes it back. Between cores that share no
 * cache, it is several times quicker to store past the caches, and let the neighbour read memory.
 * Each link times both ways, and so does a team's board.
 */
#ifndef FS_LINK_FILL_H
#define FS_LINK_FILL_H

#include "datatype/type.h"
#include "link/link.h"
#include "node/node.h"

#define FS_LEAST_WEIGHED_BYTES (2 * FS_KIB)

/* Whether there is a choice for this many bytes. */
static inline bool fs_link_weighs_fill(const struct fs_link *link, size_t bytes)
{
    return bytes >= FS_LEAST_WEIGHED_BYTES && fs_node_has(link->rank);
}

/* As fs_layout_pack(), into memory that a neighbour reads. With null `fills`, there is no choice.
 */
void fs_fill(struct fs_fills *fills, char *body, const struct fs_layout *layout, size_t position,
             size_t bytes, const void *buffer);

/* The same into the body of one of a link's records. */
static inline void fs_link_fill(struct fs_link *link, char *body, const struct fs_layout *layout,
                                size_t position, size_t bytes, const void *buffer)
{
    fs_fill(fs_node_has(link->rank) ? &link->fills : NULL, body, layout, position, bytes, buffer);
}

#endif
