#include "access.h"

#include "ledger.h"

struct fs_runs fs_runs_new(size_t count)
{
    fs_held_bytes += count * sizeof(struct fs_run);
    return (struct fs_runs){fs_check_allocate(count, sizeof(struct fs_run)), count};
}

void fs_runs_free(struct fs_runs *runs)
{
    fs_held_bytes -= runs->count * sizeof(struct fs_run);
    free(runs->at);
    *runs = (struct fs_runs){0};
}

struct fs_span fs_runs_span(struct fs_runs runs)
{
    uint64_t first = UINT64_MAX, end = 0;
    for (const struct fs_run *run = runs.at; run < runs.at + runs.count; run++) {
        const uint64_t head = (uint64_t)run->offset;
        const uint64_t tail = head + (run->count - 1) * (uint64_t)run->stride;
        first = fs_min(first, fs_min(head, tail));
        end = fs_max(end, fs_max(head, tail) + run->bytes);
    }
    return (struct fs_span){first, end - first};
}

struct fs_access_record *fs_access_new(const struct fs_facts *facts, int origin,
                                       const struct fs_site *site, struct fs_clock *start,
                                       struct fs_runs runs)
{
    const struct fs_span span = fs_runs_span(runs);
    struct fs_access_record *access = fs_check_allocate(1, sizeof *access);
    *access = (struct fs_access_record){
        *facts, 1, origin, site, fs_clock_retain(start), runs, span.first, .bytes = span.bytes};
    fs_list_init(&access->node);
    fs_held_bytes += sizeof *access;
    return access;
}

struct fs_access_record *fs_access_retain(struct fs_access_record *access)
{
    access->references++;
    return access;
}

void fs_access_drop(struct fs_access_record *access)
{
    if (--access->references > 0)
        return;
    fs_held_bytes -= sizeof *access;
    fs_runs_free(&access->runs);
    fs_clock_drop(access->start);
    free(access);
}
