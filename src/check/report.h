/* Reports of races. Rank 0 prints them all, so each pair of lines is reported once in a job. */
#ifndef FS_CHECK_REPORT_H
#define FS_CHECK_REPORT_H

#include "site.h"

/* One of the two calls of a race. */
struct fs_party {
    const struct fs_site *site;
    int rank;
    const char *deed; /* Such as "writes them". */
};

/* Whether this rank has yet to report these two. It is quick, and says yes only once. */
bool fs_report_is_new(const struct fs_site *first, const struct fs_site *second);

/* `place` completes "race on ...". `second` may have no site. */
void fs_report(const char *place, struct fs_party first, struct fs_party second,
               const char *advice);

fs_mail_reader fs_read_report;

/* Says, once, that this rank has dropped records. */
void fs_report_forgetting(void);

/* Writes the `place` of a report about a buffer of this rank's. */
void fs_report_name_buffer(uint64_t first, uint64_t bytes, char *text, size_t capacity);

/* Prints the summary. With FARSIDE_CHECK=fail, a race then makes rank 0 exit with 1. */
void fs_reports_close(void);

#endif
