#include "link/notice.h"

#include <stdio.h>

#include "base/error.h"
#include "boot/boot.h"
#include "link/failure.h"
#include "link/farewell.h"
#include "link/receive.h"

/* A loss goes to this many ranks on each side, and beyond those to each power of two. */
#define NEAREST 4

static bool on_notice(struct fs_link *link, const struct fs_record *record)
{
    struct fs_notice notice;
    if (link->context != fs_home() || !fs_record_read(record, &notice, sizeof notice))
        return false;

    switch (record->id) {
    case FS_NOTICE_PING:
        link->context->traffic--;
        return true;
    case FS_NOTICE_LOSS:
        if (notice.rank >= (uint32_t)fs_job.ranks || notice.status == FARSIDE_OK ||
            notice.status > FARSIDE_ERR_TIMEOUT)
            return false;
        fs_failure_learn(notice);
        return true;
    case FS_NOTICE_FAREWELL:
    case FS_NOTICE_DISMISSAL:
        if (fs_farewell_note(link->rank, record->id == FS_NOTICE_DISMISSAL))
            memcpy(fs_link_post(link, FS_KIND_NOTICE, FS_NOTICE_DISMISSAL, sizeof notice), &notice,
                   sizeof notice);
        return true;
    default:
        return false;
    }
}

void fs_notices_setup(void)
{
    fs_handle(FS_KIND_NOTICE, on_notice);
}

static void post_notice(struct fs_link *link, enum fs_notice_kind kind, struct fs_notice notice)
{
    /* A link that is blocked shows a reset just as well, and would only pile up pings. */
    if (kind == FS_NOTICE_PING && !fs_link_is_drained(link))
        return;

    /* Its peer is not lost, so it has failed by dropping records, and may still carry this one. */
    fs_link_ship(link);
    bool failed = link->failed;
    if (failed && kind != FS_NOTICE_LOSS)
        return;
    link->failed = false;
    void *body = failed ? fs_link_take(link, FS_KIND_NOTICE, kind, sizeof notice)
                        : fs_link_post(link, FS_KIND_NOTICE, kind, sizeof notice);
    if (body != NULL)
        memcpy(body, &notice, sizeof notice);
    fs_link_ship(link);
    link->failed |= failed;
}

void fs_notice_send(int rank, enum fs_notice_kind kind, struct fs_notice notice)
{
    FS_ASSERT_UNLOCKED();
    if (rank == fs_job.rank || fs_has_failed(rank))
        return;

    char before[FS_ERROR_LENGTH];
    snprintf(before, sizeof before, "%s", farside_last_error());
    bool muted = fs_error_mute(true);
    struct fs_context *home = fs_home();
    struct fs_link *link;

    fs_lock(&home->lock);
    /* Whoever pings is polling, so the progress thread need not tick for the batch. */
    home->polling = kind == FS_NOTICE_PING;
    farside_status_t status = fs_link_to(home, rank, &link);
    if (status == FARSIDE_OK)
        post_notice(link, kind, notice);
    else if (kind != FS_NOTICE_PING || status != FARSIDE_ERR_NO_MEMORY)
        fs_failure_report(rank, status, farside_last_error());
    home->polling = false;
    fs_unlock(&home->lock);

    if (strcmp(before, farside_last_error()) != 0)
        fs_error_record("%s", before);
    fs_error_mute(muted);
}

void fs_notices_spread(void)
{
    const int64_t ranks = fs_job.ranks;
    for (struct fs_notice notice; fs_failure_take_news(&notice);) {
        for (int64_t step = 1; 2 * step <= ranks; step = step < NEAREST ? step + 1 : 2 * step) {
            fs_notice_send((int)((fs_job.rank + step) % ranks), FS_NOTICE_LOSS, notice);
            if (2 * step < ranks)
                fs_notice_send((int)((fs_job.rank - step + ranks) % ranks), FS_NOTICE_LOSS, notice);
        }
    }
}
