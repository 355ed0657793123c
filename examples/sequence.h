/*
 * The input of kmers.c: one rank's share of some FASTA or FASTQ files. Nothing here uses Farside.
 *
 * A record starts with `>` in FASTA and `@` in FASTQ. Sequences and qualities may be wrapped, and
 * lines may end as on Unix, Windows or the old Mac OS. Blank lines, spaces, tabs, UTF-8 byte order
 * marks and comment lines, which start with `;`, are dropped. Any other printable ASCII character
 * of a sequence counts as a letter, except that a `>` or `;` inside a line is refused. So are
 * compressed files, UTF-16, and a FASTQ record whose quality is not as long as its sequence.
 */
#ifndef SEQUENCE_H
#define SEQUENCE_H

#include <stddef.h>

/* Letters in the case that they had, with a line feed wherever a record or a share ends. */
struct sequence {
    char *letters;
    size_t length, capacity;
};

/*
 * Cuts a file's letters into `parts` of about equal size, and appends one of them and the `overlap`
 * letters that follow it. Returns null, or what is wrong with the file, wherever in it that is.
 */
const char *sequence_append(struct sequence *sequence, const char *path, size_t part, size_t parts,
                            size_t overlap);

#endif
