#include "model.h"

#include <sys/mman.h>

#define POISON 0xa5
#define POISON_RUN 12 /* Random data is never this many bytes of poison in a row. */
#define MOST_SEALS 16

struct seal {
    char *memory;
    size_t bytes;
};

struct model *model;

static struct seal seals[MOST_SEALS];
static atomic_size_t seal_count;

void reset_model(void)
{
    CHECK(model == NULL || munmap(model, sizeof *model) == 0);
    model = mmap(NULL, sizeof *model, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(model != MAP_FAILED);
}

bool is_spoiled(bool is_doomed)
{
    return is_doomed && atomic_load(&model->has_struck);
}

static void verify_no_poison(const char *what, const char *got, size_t bytes)
{
    char run[POISON_RUN];
    poison(run, sizeof run);
    const char *found = memmem(got, bytes, run, sizeof run);
    if (found != NULL)
        report("from byte %td, %s has data from memory that had been handed back", found - got,
               what);
}

void verify(bool is_doomed, const char *what, const char *got, const char *expected, size_t bytes)
{
    if (bytes == 0 || memcmp(got, expected, bytes) == 0)
        return;
    verify_no_poison(what, got, bytes);
    if (is_spoiled(is_doomed))
        return;

    size_t first = 0;
    size_t wrong = 0;
    for (size_t i = bytes; i-- > 0;) {
        first = got[i] != expected[i] ? i : first;
        wrong += got[i] != expected[i];
    }
    report("%zu of the %zu bytes of %s are wrong; byte %zu is %#hhx and not %#hhx", wrong, bytes,
           what, first, got[first], expected[first]);
}

void poison(char *memory, size_t bytes)
{
    if (bytes > 0)
        memset(memory, POISON, bytes);
}

static void protect_whole_pages(struct seal sealed, int protection)
{
    const uintptr_t page = (uintptr_t)getpagesize();
    const uintptr_t first = ((uintptr_t)sealed.memory + page - 1) / page * page;
    const uintptr_t end = ((uintptr_t)sealed.memory + sealed.bytes) / page * page;
    CHECK(first >= end || mprotect((void *)first, end - first, protection) == 0);
}

void seal(char *memory, size_t bytes, bool protects)
{
    const size_t index = atomic_fetch_add(&seal_count, 1);
    CHECK(index < MOST_SEALS);
    seals[index] = (struct seal){memory, bytes};
    poison(memory, bytes);
    if (protects)
        protect_whole_pages(seals[index], PROT_NONE);
}

void check_seals(void)
{
    begin_step(0, "checking the seals");
    for (size_t i = 0; i < atomic_load(&seal_count); i++) {
        size_t changed = 0;
        protect_whole_pages(seals[i], PROT_READ | PROT_WRITE);
        for (size_t at = 0; at < seals[i].bytes; at++)
            changed += (unsigned char)seals[i].memory[at] != POISON;
        if (changed > 0)
            report("%zu of %zu bytes were written after Farside had handed them back", changed,
                   seals[i].bytes);
    }
}
