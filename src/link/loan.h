/*
 * A loan is memory that a driver reads or writes in place, until its calls have completed.
 *
 * Neither network library can cancel a call or close one connection, so the only way to get such
 * memory back is to wait, perhaps for a peer that has stopped. A rank with FARSIDE_TIMEOUT has
 * promised not to wait for ever. It therefore lends none of the application's memory, and sends
 * copies instead.
 */
#ifndef FS_LINK_LOAN_H
#define FS_LINK_LOAN_H

#include "link/link.h"

static inline bool fs_may_lend(void)
{
    return fs_settings.timeout_ns == 0;
}

/* It is guarded by the context of its link. */
struct fs_loan {
    struct fs_completion completion;
    struct fs_list in_link;
    size_t calls;            /* Those that the driver has not completed. */
    bool open;               /* The lender may add more. */
    farside_status_t status; /* The first failure of a call. */
    /* Runs once the loan is closed and has no calls. It calls no driver, and may be null. */
    void (*ended)(struct fs_loan *loan);
};

void fs_loan_open(struct fs_loan *loan, struct fs_link *link, void (*ended)(struct fs_loan *loan));
void fs_loan_close(struct fs_loan *loan);

/* Gives the completion for one more call. */
static inline struct fs_completion *fs_loan_add_call(struct fs_loan *loan)
{
    FS_ASSERT(loan->open);
    loan->calls++;
    return &loan->completion;
}

/* Takes the status with which a driver answered such a call. A refusal completes it. */
static inline void fs_loan_note(struct fs_loan *loan, farside_status_t status)
{
    if (FS_UNLIKELY(status != FARSIDE_OK))
        loan->completion.done(&loan->completion, status);
}

/* Fails the calls that a link had outstanding when its port was closed. */
void fs_loans_fail(struct fs_link *link);

#endif
