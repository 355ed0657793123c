#include "buffer.h"

#include <sys/mman.h>

#include "../job.h"

#define MOST_SEALS 8

/* The whole pages that hold all of a buffer but its last word, which starts the next page. */
struct pages {
    char *start;
    size_t bytes;
};

static struct pages sealed[MOST_SEALS];
static size_t seal_count;

static size_t bytes_before_last_word(size_t bytes)
{
    const size_t page = (size_t)getpagesize();
    return (bytes - WORD + page - 1) / page * page;
}

uint64_t *new_buffer(size_t bytes)
{
    const size_t before = bytes_before_last_word(bytes);
    uint64_t *start =
        mmap(NULL, before + WORD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    /* A huge page would make its small ones resident without an access. */
    madvise(start, before + WORD, MADV_NOHUGEPAGE);
    return start + (before + WORD - bytes) / WORD;
}

void seal(uint64_t *buffer, size_t bytes)
{
    char *last_word = (char *)buffer + bytes - WORD;
    const size_t before = bytes_before_last_word(bytes);
    CHECK(seal_count < MOST_SEALS);
    CHECK(mprotect(last_word, WORD, PROT_NONE) == 0);
    CHECK(madvise(last_word - before, before, MADV_DONTNEED) == 0);
    sealed[seal_count++] = (struct pages){last_word - before, before};
}

void check_seals(void)
{
    const size_t page = (size_t)getpagesize();
    for (size_t i = 0; i < seal_count; i++) {
        size_t touched = 0;
        for (size_t offset = 0; offset < sealed[i].bytes; offset += page) {
            unsigned char state;
            CHECK(mincore(sealed[i].start + offset, page, &state) == 0);
            touched += state & 1;
        }
        if (touched > 0)
            fail_at(__FILE__, __LINE__, "%zu of %zu pages were touched after seal %zu", touched,
                    sealed[i].bytes / page, i + 1);
    }
}

void fill(uint64_t *words, size_t bytes, uint64_t value)
{
    for (size_t i = 0; i < bytes / WORD; i++)
        words[i] = value;
}

size_t count_of(const uint64_t *words, size_t bytes, uint64_t value)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes / WORD; i++)
        count += words[i] == value;
    return count;
}
