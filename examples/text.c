#include "text.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "file.h"

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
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

const char *text_append(struct text *text, const char *path, size_t part, size_t parts)
{
    struct file file;
    const char *trouble = file_open(&file, path);
    if (trouble != NULL)
        return trouble;
    trouble = append_words(text, file.bytes, file.size, part, parts);
    file_close(&file);
    return trouble;
}
