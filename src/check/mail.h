/* Messages between the ranks' checkers. Those from one rank to another arrive in order. */
#ifndef FS_CHECK_MAIL_H
#define FS_CHECK_MAIL_H

#include "check.h"

enum fs_mail_kind {
    FS_MAIL_PING,
    FS_MAIL_PONG,
    FS_MAIL_RELEASE,
    FS_MAIL_ACQUIRE,
    FS_MAIL_GRANT,
    FS_MAIL_SITE,
    FS_MAIL_CLOCK,
    FS_MAIL_ACCESS,
    FS_MAIL_WATCH,
    FS_MAIL_REPORT,
    FS_MAIL_KINDS
};

/* The body is at any alignment. It returns false if that is malformed. */
typedef bool fs_mail_reader(int source, const char *body, size_t bytes);

/* The readers are by kind. The first two are its own. */
void fs_mail_open(fs_mail_reader *const *readers);
void fs_mail_close(void);

/* Sends a body of two parts. A message to this rank is read at once. */
void fs_mail_send(int rank, enum fs_mail_kind kind, const void *head, size_t head_bytes,
                  const void *rest, size_t rest_bytes);

/* The `receive` of struct fs_checker. */
bool fs_mail_receive(int rank, const void *data, size_t bytes, bool is_last);

/* Asks to hear when a rank, or every rank, has read all that has been sent to it so far. */
void fs_mail_confirm(int rank);
void fs_mail_confirm_all(void);

/* What a thread's answers have brought. */
struct fs_answer {
    bool has_news;
    uint64_t own_time; /* The latest of this rank's own times that any has passed back. */
};

/* Notes that this thread will get an answer, and gives the number that the answer must have. */
uint32_t fs_mail_expect(void);
bool fs_mail_answer(uint32_t waiter, struct fs_answer answer);

/* Sets `has_news` for this thread, and gives what it was. */
bool fs_mail_swap_news(bool has_news);

/* Waits for this thread's answers. It may let go of the lock. */
struct fs_answer fs_mail_settle(void);

#endif
