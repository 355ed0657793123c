#include "buffers.h"

#include "report.h"
#include "sanitizer.h"

/* Past this, a result goes straight to its buffer. */
#define MOST_COPIED_BYTES (256 * FS_MIB)

static struct {
    struct fs_ledger ledger;
    size_t in_use; /* Operations that have yet to give their buffers back. */
    size_t copied_bytes;
} local;

struct fs_runs fs_runs_of(const struct fs_operation *operation, enum fs_role role, uint64_t base)
{
    const struct fs_runs runs = fs_runs_new(fs_host->list_runs(operation, role, 0, NULL));
    fs_host->list_runs(operation, role, runs.count, runs.at);
    for (size_t i = 0; i < runs.count; i++)
        runs.at[i].offset = (int64_t)((uint64_t)runs.at[i].offset + base);
    return runs;
}

static uint64_t hash_of(struct fs_runs runs)
{
    uint64_t hash = 0;
    FS_EACH_BLOCK (start, run, runs) {
        const char *data = (const char *)(uintptr_t)start;
        uint64_t word;
        size_t at = 0;
        for (; run->bytes - at >= sizeof word; at += sizeof word) {
            __builtin_memcpy(&word, data + at, sizeof word);
            hash = fs_hash(hash, word);
        }
        for (; at < run->bytes; at++)
            hash = fs_hash(hash, (uint8_t)data[at]);
    }
    return hash;
}

static struct fs_party party_of(const struct fs_access_record *access, bool writes)
{
    return (struct fs_party){access->site, fs_host->rank,
                             writes ? "takes its result there" : "takes its source from there"};
}

static enum fs_verdict judge(const struct fs_overlap *overlap, void *unused)
{
    const struct fs_touch *old = &overlap->old, *new = &overlap->new;
    (void)unused;
    if (old->access->has_let_go)
        return FS_DISCARD;
    if (!old->writes && !new->writes)
        return old->access->site == new->access->site ? FS_SUPERSEDE : FS_KEEP;

    old->access->has_raced = new->access->has_raced = true;
    if (fs_report_is_new(old->access->site, new->access->site)) {
        char place[128];
        fs_report_name_buffer(overlap->first, overlap->bytes, place, sizeof place);
        fs_report(place, party_of(old->access, old->writes), party_of(new->access, new->writes),
                  "The first is not complete when the second starts. Put a flush, a quiet, a wait "
                  "for its request or the end of the epoch between them, or use two buffers.");
    }
    return old->access->site == new->access->site ? FS_SUPERSEDE : FS_KEEP;
}

static void redirect(struct fs_buffers *buffers, struct fs_operation *operation)
{
    if (operation->bytes > MOST_COPIED_BYTES - local.copied_bytes)
        return;
    const struct farside_type *element = &fs_host->predefined[operation->element];
    if (!element->dense)
        return;

    buffers->copy_bytes = operation->bytes;
    buffers->copy = operation->result = fs_check_resize(NULL, operation->bytes, 1);
    local.copied_bytes += operation->bytes;
    if (operation->layouts == NULL)
        return;
    memcpy(buffers->layouts, operation->layouts, sizeof buffers->layouts);
    buffers->layouts[FS_RESULT] =
        (struct fs_layout){element, operation->bytes / element->bytes, operation->bytes,
                           0,       (int64_t)operation->bytes,         true};
    operation->layouts = buffers->layouts;
}

/* Copies between the result's buffer and its copy. */
static void exchange(const struct fs_buffers *buffers, bool delivers)
{
    char *packed = buffers->copy;
    FS_EACH_BLOCK (start, run, buffers->runs[FS_BUFFER_RESULT]) {
        char *block = (char *)(uintptr_t)start;
        memcpy(delivers ? block : packed, delivers ? packed : block, run->bytes);
        packed += run->bytes;
    }
}

void fs_buffers_take(struct fs_buffers *buffers, struct fs_access_record *access,
                     struct fs_operation *operation, bool reads_at_once, uint64_t group)
{
    struct fs_runs *runs = buffers->runs;
    if (!reads_at_once && fs_action_has_source(operation->action, operation->op))
        runs[FS_BUFFER_SOURCE] = fs_runs_of(operation, FS_SOURCE, (uintptr_t)operation->source);
    if (!reads_at_once && operation->action == FS_ACTION_SWAP)
        runs[FS_BUFFER_EXPECTED] = fs_runs_of(operation, FS_SOURCE, (uintptr_t)operation->expected);
    if (fs_action_fetches(operation->action)) {
        runs[FS_BUFFER_RESULT] = fs_runs_of(operation, FS_RESULT, (uintptr_t)operation->result);
        redirect(buffers, operation);
    }
    /* An operation that its target refuses then leaves the buffer as it was. */
    if (buffers->copy != NULL)
        exchange(buffers, false);

    local.in_use++;
    for (enum fs_buffer buffer = 0; buffer < FS_BUFFERS; buffer++) {
        const bool writes = buffer == FS_BUFFER_RESULT;
        buffers->hashes[buffer] = hash_of(runs[buffer]);
        fs_ledger_enter(&local.ledger, access, runs[buffer], writes, 1, judge, NULL);
    }
    fs_sanitizer_show_local(access, runs, FS_BUFFERS, group);
}

static void report_change(const struct fs_access_record *access, const struct fs_runs *runs,
                          bool is_result, const char *call)
{
    struct fs_stack stack;
    fs_stack_take(&stack);
    const struct fs_site *site = fs_site_of(&stack, call);
    if (!fs_report_is_new(access->site, site))
        return;

    char place[128];
    const struct fs_span span = fs_runs_span(*runs);
    fs_report_name_buffer(span.first, span.bytes, place, sizeof place);
    fs_report(place, party_of(access, is_result),
              (struct fs_party){site, fs_host->rank, "completes that"},
              "The buffer was changed in between. Leave it alone until the operation is complete. "
              "A build with -fsanitize=thread names the store.");
}

/* A result that is not copied may change its buffer at any time, and that may be a source too. */
void fs_buffers_return(struct fs_buffers *buffers, struct fs_access_record *access,
                       const char *call, bool has_succeeded)
{
    const bool is_comparable =
        has_succeeded && !access->has_raced &&
        (buffers->copy != NULL || buffers->runs[FS_BUFFER_RESULT].count == 0);
    for (enum fs_buffer buffer = 0; is_comparable && buffer < FS_BUFFERS; buffer++) {
        if (hash_of(buffers->runs[buffer]) != buffers->hashes[buffer])
            report_change(access, &buffers->runs[buffer], buffer == FS_BUFFER_RESULT, call);
    }
    if (has_succeeded && buffers->copy != NULL)
        exchange(buffers, true);

    fs_sanitizer_complete(access);
    for (enum fs_buffer buffer = 0; buffer < FS_BUFFERS; buffer++)
        fs_runs_free(&buffers->runs[buffer]);
    local.copied_bytes -= buffers->copy_bytes;
    free(buffers->copy);
    buffers->copy = NULL;
    access->has_let_go = true;
    local.in_use--;
    fs_buffers_forget(false);
}

void fs_buffers_forget(bool all)
{
    if (all || local.in_use == 0)
        fs_ledger_clear(&local.ledger);
}
