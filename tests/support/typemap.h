/*
 * MPI's typemaps, kept as the standard defines them: one entry for each element and each marker.
 * This is the slow and obvious reference that the library's datatypes are tested against.
 */
#ifndef TESTS_SUPPORT_TYPEMAP_H
#define TESTS_SUPPORT_TYPEMAP_H

#include <farside.h>

#include "basics.h"

#define TYPEMAP_ELEMENTS 26

enum typemap_kind {
    TYPEMAP_DATA,
    TYPEMAP_LOWER_MARKER,
    TYPEMAP_UPPER_MARKER
};

struct typemap_entry {
    enum typemap_kind kind;
    const farside_type_t *element; /* Null for a marker. */
    int64_t offset;
};

/* A zeroed typemap is empty. */
struct typemap {
    struct typemap_entry *entries;
    size_t count, capacity;
};

void typemap_add(struct typemap *map, enum typemap_kind kind, const farside_type_t *element,
                 int64_t offset);

/* Appends `count` copies of `old`: the first moved by `shift`, and each `stride` after the last. */
void typemap_append(struct typemap *map, const struct typemap *old, int64_t shift, size_t count,
                    int64_t stride);

void typemap_resize(struct typemap *map, int64_t lower_bound, int64_t extent);
void typemap_clear(struct typemap *map);

/* What farside_type_info() must give. */
farside_type_info_t typemap_info(const struct typemap *map);

/* Where each byte of a packed form lies. */
struct byte_map {
    size_t bytes;
    int64_t *offsets;
    int64_t low, high; /* All offsets are in [low, high). Both 0 if there are none. */
    bool overlaps;     /* Some offset comes twice, so the layout must not be written to. */
};

/* For `count` instances. The caller frees `offsets`. */
struct byte_map typemap_bytes(const struct typemap *map, size_t count);

#endif
