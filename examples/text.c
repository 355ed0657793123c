#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool starts_with(const char *file, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(file, prefix, strlen(prefix)) == 0;
}

/* Where a part starts. A cut that would split a word moves to its end. */
static size_t find_cut(const char *file, size_t size, size_t part, size_t parts)
{
    size_t cut = size / parts * part + size % parts * part / parts;
    while (cut > 0 && cut < size && !is_space(file[cut - 1]))
        cut++;
    return cut;
}

static const char *append_words(struct text *text, const char *file, size_t size, size_t part,
                                size_t parts)
{
    if (starts_with(file, size, "\xff\xfe") || starts_with(file, size, "\xfe\xff"))
        return "it is UTF-16; convert it with iconv -f UTF-16 -t UTF-8";
    if (starts_with(file, size, "\xef\xbb\xbf")) {
        file += 3;
        size -= 3;
    }

    size_t at = find_cut(file, size, part, parts), end = find_cut(file, size, part + 1, parts);
    char *bytes = realloc(text->bytes, text->length + (end - at) + 1);
    if (bytes == NULL)
        return strerror(ENOMEM);
    text->bytes = bytes;

    for (; at < end; at++) {
        if (is_space(file[at]))
            continue;
        bytes[text->length++] = file[at];
        if (at + 1 == end || is_space(file[at + 1])) {
            bytes[text->length++] = '\n';
            text->words++;
        }
    }
    return NULL;
}

static const char *append_file(struct text *text, int fd, size_t part, size_t parts)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return strerror(errno);
    if (S_ISDIR(status.st_mode))
        return strerror(EISDIR);

    /* The files of /proc claim to be empty. */
    char byte;
    size_t size = (size_t)status.st_size;
    if (!S_ISREG(status.st_mode) || (size == 0 && read(fd, &byte, 1) != 0))
        return "it has no size to divide among the ranks; copy it to a regular file";
    if (size == 0)
        return NULL;

    char *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (file == MAP_FAILED)
        return strerror(errno);
    const char *trouble = append_words(text, file, size, part, parts);
    munmap(file, size);
    return trouble;
}

const char *text_append(struct text *text, const char *path, size_t part, size_t parts)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK); /* Or a named pipe would wait for a writer. */
    if (fd < 0)
        return strerror(errno);
    const char *trouble = append_file(text, fd, part, parts);
    close(fd);
    return trouble;
}
