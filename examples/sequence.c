#include "sequence.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "file.h"

/* One pass over a file. It numbers the letters, and keeps those from `first` to before `last`. */
struct reader {
    const char *next, *end;
    const char *line, *line_end; /* The line is null once the file has ended. */
    size_t line_number;
    size_t letters, first, last;
    char *kept;
};

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\v' || byte == '\f';
}

static bool is_printable(char byte)
{
    return (unsigned char)byte >= '!' && (unsigned char)byte <= '~';
}

/* Moves to the first character of the next line that is not blank. */
static void next_line(struct reader *reader)
{
    while (reader->next < reader->end) {
        const char *start = reader->next, *stop = start;
        while (stop < reader->end && *stop != '\n' && *stop != '\r')
            stop++;
        bool is_pair = reader->end - stop >= 2 && stop[0] == '\r' && stop[1] == '\n';
        reader->next = stop + (stop < reader->end) + is_pair;
        reader->line_number++;

        /* Files that have been joined keep their byte order marks. */
        if (stop - start >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0)
            start += 3;
        while (start < stop && is_blank(*start))
            start++;
        if (start < stop) {
            reader->line = start;
            reader->line_end = stop;
            return;
        }
    }
    reader->line = NULL;
}

static void skip_comments(struct reader *reader)
{
    while (reader->line != NULL && *reader->line == ';')
        next_line(reader);
}

static bool is_header(const char *line)
{
    return *line == '>' || *line == '@';
}

static const char *at_line(size_t number, const char *trouble)
{
    static char complaint[200];
    snprintf(complaint, sizeof complaint, "line %zu: %s", number, trouble);
    return complaint;
}

static void take(struct reader *reader, char letter)
{
    if (reader->letters >= reader->first && reader->letters < reader->last)
        reader->kept[reader->letters - reader->first] = letter;
    reader->letters++;
}

/* Reads from after a header up to the next one, a `+` line or the end of the file. */
static const char *read_letters(struct reader *reader)
{
    for (;;) {
        next_line(reader);
        skip_comments(reader);
        if (reader->line == NULL || is_header(reader->line) || *reader->line == '+')
            return NULL;
        for (const char *at = reader->line; at < reader->line_end; at++) {
            if (is_blank(*at))
                continue;
            if (!is_printable(*at))
                return at_line(reader->line_number, "a sequence has a byte that is not ASCII text");
            if (*at == '>' || *at == ';')
                return at_line(reader->line_number,
                               "a sequence has a '>' or ';', which must start a line of its own");
            take(reader, *at);
        }
    }
}

/* A line of quality may start with any character, so only its length tells where it ends. */
static const char *skip_quality(struct reader *reader, size_t letters, size_t header_line)
{
    static const char truncated[] = "the FASTQ record is truncated: the file ends inside it";
    if (reader->line == NULL)
        return at_line(header_line, truncated);
    if (*reader->line != '+')
        return at_line(header_line, "the FASTQ record is malformed: it has no '+' line");

    size_t scores = 0;
    for (next_line(reader); scores < letters; next_line(reader)) {
        if (reader->line == NULL)
            return at_line(header_line, truncated);
        for (const char *at = reader->line; at < reader->line_end; at++) {
            if (is_printable(*at))
                scores++;
            else if (!is_blank(*at))
                return at_line(reader->line_number, "a quality has a byte that is not ASCII text");
        }
    }

    skip_comments(reader);
    if (scores > letters)
        return at_line(header_line,
                       "the FASTQ record is malformed: its quality and sequence differ in length");
    if (reader->line != NULL && !is_header(reader->line))
        return at_line(header_line, "the FASTQ record is malformed: its quality and sequence "
                                    "differ in length, or the next record has no '@'");
    return NULL;
}

static const char *read_records(struct reader *reader)
{
    next_line(reader);
    skip_comments(reader);
    while (reader->line != NULL) {
        if (!is_header(reader->line))
            return at_line(reader->line_number,
                           "it is not FASTA or FASTQ, whose records start with '>' or '@'");
        bool is_fastq = *reader->line == '@';
        size_t header_line = reader->line_number, before = reader->letters;
        const char *trouble = read_letters(reader);
        if (trouble == NULL && is_fastq)
            trouble = skip_quality(reader, reader->letters - before, header_line);
        if (trouble != NULL)
            return trouble;
        take(reader, '\n');
    }
    return NULL;
}

static const char *check_encoding(const struct file *file)
{
    if (file_starts_with(file, "\x1f\x8b"))
        return "it is compressed with gzip; unpack it with gzip -d";
    if (file_starts_with(file, "BZh"))
        return "it is compressed with bzip2; unpack it with bzip2 -d";
    if (file_starts_with(file, "\xfd\x37zXZ"))
        return "it is compressed with xz; unpack it with xz -d";
    if (file_starts_with(file, "\x28\xb5\x2f\xfd") || file_starts_with(file, "\x50\x2a\x4d\x18"))
        return "it is compressed with zstd; unpack it with zstd -d";

    /* UTF-16 need not have a byte order mark. */
    if (file->size >= 2 && is_header(file->bytes) && file->bytes[1] == '\0')
        return "it is UTF-16; convert it with iconv -f UTF-16LE -t UTF-8";
    if (file->size >= 2 && file->bytes[0] == '\0' && is_header(file->bytes + 1))
        return "it is UTF-16; convert it with iconv -f UTF-16BE -t UTF-8";
    return NULL;
}

static size_t find_cut(size_t letters, size_t part, size_t parts)
{
    return letters / parts * part + letters % parts * part / parts;
}

/* The first pass checks the file and counts its letters, and the second copies the share. */
static const char *append_share(struct sequence *sequence, const struct file *file, size_t part,
                                size_t parts, size_t overlap)
{
    struct reader counter = {.next = file->bytes, .end = file->bytes + file->size};
    struct reader copier = counter;
    const char *trouble = read_records(&counter);
    if (trouble != NULL)
        return trouble;

    copier.first = find_cut(counter.letters, part, parts);
    copier.last = find_cut(counter.letters, part + 1, parts) + overlap;
    if (copier.last > counter.letters)
        copier.last = counter.letters;

    size_t length = sequence->length + (copier.last - copier.first) + 1;
    if (length > sequence->capacity) {
        size_t capacity = length + sequence->capacity;
        char *letters = realloc(sequence->letters, capacity);
        if (letters == NULL)
            return strerror(ENOMEM);
        sequence->letters = letters;
        sequence->capacity = capacity;
    }

    copier.kept = sequence->letters + sequence->length;
    if (read_records(&copier) != NULL || copier.letters != counter.letters)
        return "it changed while it was being read";
    sequence->letters[length - 1] = '\n';
    sequence->length = length;
    return NULL;
}

const char *sequence_append(struct sequence *sequence, const char *path, size_t part, size_t parts,
                            size_t overlap)
{
    struct file file;
    const char *trouble = file_open(&file, path);
    if (trouble != NULL)
        return trouble;
    trouble = check_encoding(&file);
    if (trouble == NULL)
        trouble = append_share(sequence, &file, part, parts, overlap);
    file_close(&file);
    return trouble;
}
