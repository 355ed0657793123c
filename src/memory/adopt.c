#include "memory/adopt.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/list.h"
#include "memory/mapping.h"
#include "memory/move.h"
#include "memory/survey.h"
#include "node/available.h"
#include "node/extent.h"
#include "node/node.h"

#define NO_SURVEY "/proc/self cannot be read"

/* Asking how much memory is free costs more than moving fewer bytes than this. */
#define LEAST_TO_ASK FS_MIB

struct fs_adopted {
    struct fs_list node;
    struct fs_move move;
    uint64_t device, inode; /* Of the file. */
    size_t users;
    uint64_t settled; /* Below this address, pages have gone back, and nothing is parked. */
    bool is_orphan;   /* The file has been closed, so the pages stay there for good. */
};

/* Some pages that a forked child must have to itself. */
struct copy {
    struct fs_move move;
    struct fs_range piece;
    int protection;
};

/* This has an initialiser, so it lies in a file's mapping and is never adopted itself. */
static struct {
    pthread_mutex_t mutex;
    struct fs_list all;
    bool has_handlers;
    struct copy *copies; /* During a fork. */
    size_t copy_count;
} adopted = {.mutex = PTHREAD_MUTEX_INITIALIZER, .all = {&adopted.all, &adopted.all}};

static uint64_t end_of(struct fs_range range)
{
    return range.start + range.bytes;
}

/* Why pages can move neither way just now, or null. */
static const char *hindrance(struct fs_range pages, const struct fs_survey *survey)
{
    if (survey->pinning != NULL)
        return survey->pinning;
    if (fs_move_would_block(pages))
        return "it is beside the stack or the state of the thread that would move it";
    if (fs_survey_finds_sleeper(pages))
        return "a thread sleeps on a process-shared lock in its pages, and would never wake";
    return NULL;
}

/* ---- Finding the pages again ---------------------------------------------------------------- */

/* The program may have unmapped, moved or protected any of them, so the kernel's word counts. */
static bool starts_in_extent(const struct fs_adopted *pages, const struct fs_area *area)
{
    return area->inode == pages->inode && area->device == pages->device &&
           area->offset - pages->move.extent.offset < pages->move.extent.bytes;
}

static bool is_in_place(const struct fs_adopted *pages, const struct fs_area *area)
{
    return area->inode == pages->inode && area->device == pages->device &&
           area->range.start - area->offset == pages->move.pages.start - pages->move.extent.offset;
}

typedef bool piece_visitor(struct fs_adopted *pages, struct fs_range piece, int protection);

/* Visits, in order, each run of one part and one protection that is still in place. */
static bool each_piece(struct fs_adopted *pages, const struct fs_survey *survey,
                       piece_visitor *visit)
{
    for (size_t i = 0; i < survey->count; i++) {
        const struct fs_area *area = &survey->areas[i];
        for (size_t part = 0; is_in_place(pages, area) && part < pages->move.part_count; part++) {
            const struct fs_range piece = fs_range_within(pages->move.parts[part], area->range);
            if (piece.bytes > 0 && !visit(pages, piece, area->protection))
                return false;
        }
    }
    return true;
}

/* ---- Adopting ------------------------------------------------------------------------------- */

/* Pages that another window has had adopted, if they hold all of a range. */
static struct fs_adopted *find_holder(struct fs_range range, const struct fs_survey *survey)
{
    FS_LIST_EACH (node, &adopted.all) {
        struct fs_adopted *pages = FS_CONTAINER_OF(node, struct fs_adopted, node);
        if (pages->is_orphan || !fs_range_holds(&pages->move.pages, range.start, range.bytes))
            continue;
        uint64_t found = 0;
        for (size_t i = 0; i < survey->count; i++) {
            const struct fs_area *area = &survey->areas[i];
            if (is_in_place(pages, area) && (area->protection & PROT_WRITE))
                found += fs_range_within(range, area->range).bytes;
        }
        if (found == range.bytes)
            return pages;
    }
    return NULL;
}

/* The longest run of plain pages under a range. */
static struct fs_move choose_pages(struct fs_range range, const struct fs_survey *survey)
{
    const uint64_t lead = range.start % fs_page_bytes();
    const struct fs_range under = {range.start - lead,
                                   fs_align_up(lead + range.bytes, fs_page_bytes())};
    struct fs_move best = {0};
    struct fs_move run = {0};
    for (size_t i = 0; i < survey->count; i++) {
        const struct fs_range part = fs_range_within(under, survey->areas[i].range);
        if (part.bytes == 0 || !survey->areas[i].is_plain)
            continue;
        if (part.start != end_of(run.pages) || run.part_count == FS_MOVE_PARTS)
            run = (struct fs_move){.pages = {part.start, 0}};
        run.parts[run.part_count++] = part;
        run.pages.bytes += part.bytes;
        if (run.pages.bytes > best.pages.bytes)
            best = run;
    }
    return best;
}

static const char *move_in(struct fs_range range, const struct fs_survey *survey,
                           struct fs_adopted **made)
{
    const struct fs_move move = choose_pages(range, survey);
    const uint64_t bytes = move.pages.bytes;
    if (bytes == 0)
        return "it is a stack, a file's mapping, read-only, or shared already";
    const char *refusal = hindrance(move.pages, survey);
    if (refusal != NULL)
        return refusal;
    /* The pages exist twice for a moment, and every neighbour may be doing the same. */
    if (!fs_mapping_is_cheap(2 * bytes) ||
        (bytes >= LEAST_TO_ASK && bytes > fs_memory_available("") / (uint64_t)fs_node.members))
        return "there is too little memory for a copy of it";

    struct stat file;
    struct fs_adopted *pages = fstat(fs_node.fd, &file) == 0 ? malloc(sizeof *pages) : NULL;
    if (pages == NULL)
        return "memory has run out";
    *pages = (struct fs_adopted){
        .move = move, .device = file.st_dev, .inode = file.st_ino, .settled = move.pages.start};
    if (!fs_move_in(&pages->move)) {
        free(pages);
        return "the kernel, or a ulimit, does not let its pages move";
    }
    fs_list_append(&adopted.all, &pages->node);
    *made = pages;
    return NULL;
}

static const char *adopt(struct fs_range range, struct fs_adoption *adoption)
{
    struct fs_survey survey;
    if (!fs_moves_open())
        return "moving pages safely needs Linux 5.19, and vm.unprivileged_userfaultfd=1 or access "
               "to /dev/userfaultfd";
    if (!fs_survey_take(&survey))
        return NO_SURVEY;
    struct fs_adopted *pages = find_holder(range, &survey);
    const char *refusal = pages == NULL ? move_in(range, &survey, &pages) : NULL;
    free(survey.areas);
    if (pages == NULL)
        return refusal;

    pages->users++;
    range = fs_range_within(range, pages->move.pages);
    *adoption = (struct fs_adoption){
        pages, range, pages->move.extent.offset + (range.start - pages->move.pages.start)};
    return NULL;
}

const char *fs_adopt(struct fs_range range, struct fs_adoption *adoption)
{
    pthread_mutex_lock(&adopted.mutex);
    const char *refusal = adopt(range, adoption);
    pthread_mutex_unlock(&adopted.mutex);
    return refusal;
}

/* ---- Giving back ---------------------------------------------------------------------------- */

/* Drops what is parked for the pages below `address`, which the program no longer has. */
static void settle_up_to(struct fs_adopted *pages, uint64_t address)
{
    if (address > pages->settled)
        munmap(fs_move_parked(&pages->move, pages->settled), address - pages->settled);
    pages->settled = address;
}

static bool return_piece(struct fs_adopted *pages, struct fs_range piece, int protection)
{
    settle_up_to(pages, piece.start);
    if (!fs_move_out(&pages->move, piece, protection))
        return false;
    pages->settled = end_of(piece);
    return true;
}

static const char *move_back(struct fs_adopted *pages, const struct fs_survey *survey)
{
    bool is_here = false;
    bool is_elsewhere = false;
    for (size_t i = 0; i < survey->count; i++) {
        const struct fs_area *area = &survey->areas[i];
        is_here |= is_in_place(pages, area);
        is_elsewhere |= starts_in_extent(pages, area) && !is_in_place(pages, area) &&
                        !fs_mapping_holds(area->range.start);
    }
    const char *refusal = is_here ? hindrance(pages->move.pages, survey) : NULL;
    if (refusal != NULL)
        return refusal;
    if (!each_piece(pages, survey, return_piece))
        return "the kernel does not let its pages move";

    settle_up_to(pages, end_of(pages->move.pages));
    if (!is_elsewhere)
        fs_extent_release(pages->move.extent);
    fs_list_remove(&pages->node);
    free(pages);
    return NULL;
}

/* Moves back all pages that have no user, and returns why `awaited` could not, if so. */
static const char *move_back_unused(const struct fs_adopted *awaited)
{
    struct fs_survey survey;
    if (!fs_survey_take(&survey))
        return NO_SURVEY;

    const char *refusal = NULL;
    FS_LIST_EACH (node, &adopted.all) {
        struct fs_adopted *pages = FS_CONTAINER_OF(node, struct fs_adopted, node);
        const bool is_awaited = pages == awaited;
        const char *why = pages->users == 0 && !pages->is_orphan ? move_back(pages, &survey) : NULL;
        if (is_awaited)
            refusal = why;
    }
    free(survey.areas);
    return refusal;
}

const char *fs_adopt_release(struct fs_adoption *adoption, bool is_quiet)
{
    pthread_mutex_lock(&adopted.mutex);
    const char *refusal = NULL;
    if (--adoption->pages->users == 0)
        refusal = is_quiet ? move_back_unused(adoption->pages) : "a neighbour's copy has not ended";
    pthread_mutex_unlock(&adopted.mutex);
    *adoption = (struct fs_adoption){0};
    return refusal;
}

void fs_adopt_close(void)
{
    pthread_mutex_lock(&adopted.mutex);
    if (!fs_list_empty(&adopted.all))
        move_back_unused(NULL);
    FS_LIST_EACH (node, &adopted.all)
        FS_CONTAINER_OF(node, struct fs_adopted, node)->is_orphan = true;
    fs_moves_close();
    pthread_mutex_unlock(&adopted.mutex);
}

/* ---- Forks ---------------------------------------------------------------------------------- */

/*
 * Users release their pages before a fork. Those that are in the file all the same are copied into
 * their parked mappings, which the child then puts in their place. Until then the child shares
 * them, with whatever malloc() has put there, so it works from a list that has a mapping of its
 * own.
 */
static bool list_piece(struct fs_adopted *pages, struct fs_range piece, int protection)
{
    if (adopted.copies != NULL)
        adopted.copies[adopted.copy_count] = (struct copy){pages->move, piece, protection};
    adopted.copy_count++;
    return true;
}

static void list_pieces(const struct fs_survey *survey)
{
    adopted.copy_count = 0;
    FS_LIST_EACH (node, &adopted.all)
        each_piece(FS_CONTAINER_OF(node, struct fs_adopted, node), survey, list_piece);
}

static void plan_copies(void)
{
    struct fs_survey survey;
    if (!fs_survey_take(&survey))
        return;
    list_pieces(&survey);
    void *room = mmap(NULL, adopted.copy_count * sizeof(struct copy), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    adopted.copy_count = 0;
    if (room != MAP_FAILED) {
        adopted.copies = room;
        list_pieces(&survey);
    }
    free(survey.areas);
}

static __attribute__((no_sanitize("address", "thread"))) void make_copy(const struct copy *copy)
{
    /* Sanitizers would object to a memcpy() of the bytes between the program's objects. */
    const volatile uint64_t *from = (void *)(uintptr_t)copy->piece.start;
    uint64_t *to = fs_move_parked(&copy->move, copy->piece.start);
    for (size_t i = 0; (copy->protection & PROT_READ) && i < copy->piece.bytes / sizeof *to; i++)
        to[i] = from[i];
}

static void make_copies(void)
{
    for (size_t i = 0; i < adopted.copy_count; i++)
        make_copy(&adopted.copies[i]);
}

static void take_copies(void)
{
    const int saved = errno;
    for (size_t i = 0; i < adopted.copy_count; i++) {
        const struct copy *copy = &adopted.copies[i];
        fs_move_unpark(&copy->move, copy->piece, copy->protection);
    }
    errno = saved;
}

/*
 * These two are registered ahead of the heap's handlers, and so of other libraries'. No handler
 * then changes the pages after they have been copied, or in the child while it still shares them.
 * They must not allocate, since an allocator's own handler may have locked it.
 */
static __attribute__((constructor(101))) void register_inner_handlers(void)
{
    adopted.has_handlers = pthread_atfork(make_copies, NULL, take_copies) == 0;
}

static void before_fork(void)
{
    const int saved = errno;
    pthread_mutex_lock(&adopted.mutex);
    if (!fs_list_empty(&adopted.all))
        plan_copies();
    errno = saved;
}

static void end_fork(void)
{
    if (adopted.copies != NULL)
        munmap(adopted.copies, adopted.copy_count * sizeof(struct copy));
    adopted.copies = NULL;
    adopted.copy_count = 0;
    pthread_mutex_unlock(&adopted.mutex);
}

static void after_fork_in_parent(void)
{
    const int saved = errno;
    for (size_t i = 0; i < adopted.copy_count; i++) {
        const struct copy *copy = &adopted.copies[i];
        madvise(fs_move_parked(&copy->move, copy->piece.start), copy->piece.bytes, MADV_DONTNEED);
    }
    end_fork();
    errno = saved;
}

static void after_fork_in_child(void)
{
    fs_list_init(&adopted.all);
    fs_moves_close();
    end_fork();
}

static void register_outer_handlers(void)
{
    adopted.has_handlers &=
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

bool fs_adopt_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_outer_handlers);
    return adopted.has_handlers;
}
