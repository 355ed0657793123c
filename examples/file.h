/* Maps a text file, so that each rank can read its own part. Nothing here uses Farside. */
#ifndef FILE_H
#define FILE_H

#include <stdbool.h>
#include <stddef.h>

struct file {
    const char *bytes; /* These start after the byte order mark, if there is one. */
    size_t size;
    void *mapping; /* It is null for an empty file. */
    size_t mapped;
};

/* Returns null, or what is wrong with the file. Only after null is there a file to close. */
const char *file_open(struct file *file, const char *path);

bool file_starts_with(const struct file *file, const char *prefix);

void file_close(const struct file *file);

#endif
