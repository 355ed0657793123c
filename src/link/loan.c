#include "link/loan.h"

static void end_if_over(struct fs_loan *loan)
{
    if (loan->open || loan->calls > 0)
        return;
    fs_list_remove(&loan->in_link);
    if (loan->ended != NULL)
        loan->ended(loan);
}

static void on_completion(struct fs_completion *completion, farside_status_t status)
{
    struct fs_loan *loan = FS_CONTAINER_OF(completion, struct fs_loan, completion);
    FS_ASSERT(loan->calls > 0);
    if (loan->status == FARSIDE_OK)
        loan->status = status;
    loan->calls--;
    end_if_over(loan);
}

void fs_loan_open(struct fs_loan *loan, struct fs_link *link, void (*ended)(struct fs_loan *loan))
{
    FS_ASSERT_HELD(&link->context->lock);
    *loan = (struct fs_loan){{on_completion}, .open = true, .ended = ended};
    fs_list_append(&link->loans, &loan->in_link);
}

void fs_loan_close(struct fs_loan *loan)
{
    loan->open = false;
    end_if_over(loan);
}

void fs_loans_fail(struct fs_link *link)
{
    for (struct fs_list *node; (node = fs_list_pop(&link->loans)) != NULL;) {
        struct fs_loan *loan = FS_CONTAINER_OF(node, struct fs_loan, in_link);
        loan->calls = 1;
        on_completion(&loan->completion, FARSIDE_ERR_STATE);
    }
}
