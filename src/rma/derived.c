#include "rma/derived.h"

farside_status_t fs_accept_or_check(struct farside_win *win, const struct fs_arguments *arguments)
{
    return fs_issue_derived(win, *arguments);
}
