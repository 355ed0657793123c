/* A window's segment and its stripes, in this process's own memory. */
#ifndef FS_TEST_ATOMIC_SEGMENT_H
#define FS_TEST_ATOMIC_SEGMENT_H

#include "atomic/word.h"

/* Zeroed, and with all stripes free. */
struct fs_striped segment_new(size_t bytes);

/* Fails the test if a stripe is still held. */
void segment_free(struct fs_striped *striped);

/* The layout of `count` instances of a committed type. */
struct fs_layout layout_of(size_t count, const farside_type_t *type);

/* A whole layout, with a packed source and result. Either may be null, as the op allows. */
farside_status_t segment_accumulate(const struct fs_striped *striped, uint64_t offset,
                                    const struct fs_layout *target, farside_op_t op, void *source,
                                    void *result);

#endif
