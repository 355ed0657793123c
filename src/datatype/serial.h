/*
 * The serialised form, which docs/datatypes.md defines. It is stored by users, so no release may
 * change what a version means. Every field is a little-endian 64-bit word, or is packed into one.
 */
#ifndef FS_DATATYPE_SERIAL_H
#define FS_DATATYPE_SERIAL_H

#include <endian.h>
#include <string.h>

#include "datatype/shape.h"

#define FS_SERIAL_MAGIC UINT32_C(0x54445346) /* "FSDT" */
#define FS_SERIAL_VERSION 1

#define FS_WORD sizeof(uint64_t)
#define FS_HEADER_WORDS 4
#define FS_PART_WORDS 4

/* The words of a node, after the one that gives its kind and count. */
static inline size_t fs_serial_node_words(enum fs_node_kind kind, size_t count)
{
    if (kind == FS_NODE_LIST)
        return FS_PART_WORDS + count - 1;
    return count * (kind == FS_NODE_BLOCKS ? 2 : FS_PART_WORDS);
}

static inline void fs_put_word(unsigned char **at, uint64_t word)
{
    word = htole64(word);
    memcpy(*at, &word, sizeof word);
    *at += sizeof word;
}

static inline uint64_t fs_get_word(const unsigned char **at)
{
    uint64_t word;
    memcpy(&word, *at, sizeof word);
    *at += sizeof word;
    return le64toh(word);
}

/* Each step is reversible, so damage to any one word always changes the result. */
static inline uint64_t fs_serial_checksum(const unsigned char *at, size_t words)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < words; i++) {
        sum = (sum ^ fs_get_word(&at)) * UINT64_C(0x9e3779b97f4a7c15);
        sum ^= sum >> 32;
    }
    return sum;
}

#endif
