/* The input of wordcount.c: one rank's share of some text files. Nothing here uses Farside. */
#ifndef TEXT_H
#define TEXT_H

#include <stddef.h>

/* Words, each followed by one line feed. A word is any run of bytes without ASCII white space. */
struct text {
    char *bytes;
    size_t length;
    size_t words;
};

/*
 * Cuts a file into `parts` of about equal size, and appends the words that start in one of them.
 * A byte order mark is no part of the first word. Returns null, or what is wrong with the file.
 */
const char *text_append(struct text *text, const char *path, size_t part, size_t parts);

#endif
