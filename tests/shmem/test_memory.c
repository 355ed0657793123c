/* The heap, and pointers to other PEs' memory. */
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

struct block {
    char *start;
    size_t bytes;
    uint64_t tag;
};

/* Only its ends are written, and by another PE. */
static void mark(struct block *block, uint64_t tag)
{
    char ends[16];
    block->tag = tag;
    fill(ends, sizeof ends, tag);
    shmem_putmem(block->start, ends, sizeof ends, job.next);
    shmem_putmem(block->start + block->bytes - sizeof ends, ends, sizeof ends, job.next);
}

static void renew(struct block *block)
{
    const size_t way = roll(4), alignment = (size_t)8 << roll(23);
    block->bytes = 32 + roll((size_t)1 << roll(27));
    if (way == 0 && block->bytes < MIB) {
        const bool had_data = block->start != NULL;
        block->start = shmem_realloc(block->start, block->bytes);
        CHECK(!had_data || is_filled(block->start, 16, block->tag));
        shmem_barrier_all();
        return;
    }

    shmem_free(block->start);
    block->start = way == 1   ? shmem_align(alignment, block->bytes)
                   : way == 2 ? shmem_calloc(block->bytes, 1)
                              : shmem_malloc_with_hints(block->bytes, SHMEM_MALLOC_ATOMICS_REMOTE);
    CHECK(block->start != NULL && (uintptr_t)block->start % (way == 1 ? alignment : 16) == 0);
    CHECK(way != 2 || is_zero(block->start + 16, block->bytes < MIB ? block->bytes - 32 : KIB));
}

CASE(the_heap_grows_and_keeps_its_blocks_apart)
{
    struct block blocks[16] = {0};
    (void)memory;
    for (uint64_t round = 0; round < 150; round++) {
        struct block *block = &blocks[roll(COUNT_OF(blocks))];
        renew(block);
        mark(block, round);
    }
    shmem_barrier_all();
    for (struct block *block = blocks; block < blocks + COUNT_OF(blocks); block++) {
        CHECK(block->start == NULL ||
              (is_filled(block->start, 16, block->tag) &&
               is_filled(block->start + block->bytes - 16, 16, block->tag)));
        CHECK(shmem_realloc(block->start, 0) == NULL);
    }
    CHECK(shmem_malloc(0) == NULL && shmem_calloc(SIZE_MAX / 2, 4) == NULL);
}

CASE(a_neighbours_memory_has_a_pointer)
{
    int *words = memory, local = 0;
    const char *adopts = getenv("FARSIDE_ADOPT");
    const bool is_private = adopts != NULL && strcmp(adopts, "0") == 0 && memory < job.other;
    for (int pe = 0; pe < job.pes; pe++) {
        const bool is_near = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
        int *theirs = shmem_ptr(&words[job.pe], pe);
        CHECK((theirs != NULL) == (pe == job.pe || (is_near && !is_private)));
        CHECK(shmem_addr_accessible(words, pe) && shmem_pe_accessible(pe));
        if (theirs != NULL)
            *theirs = pe + 1;
        else
            shmem_int_p(&words[job.pe], pe + 1, pe);
    }
    shmem_barrier_all();
    for (int pe = 0; pe < job.pes; pe++)
        CHECK(words[pe] == job.pe + 1);
    CHECK(shmem_ptr(&local, job.pe) == NULL && !shmem_addr_accessible(&local, 0));
    CHECK(shmem_ptr(words, job.pes) == NULL && !shmem_pe_accessible(-1));
}

/* The child checks its copy after the parent has changed the original. */
CASE(a_forked_child_has_its_own_variables)
{
    static long initialised = 1;
    static char zeroed[MIB];
    int channel[2], status = -1;
    char go = 0;
    CHECK(pipe(channel) == 0);
    zeroed[MIB / 2] = 7;
    initialised = 2;

    const pid_t child = fork();
    if (child == 0) {
        const bool is_right = read(channel[0], &go, 1) == 1 && initialised == 2 &&
                              zeroed[MIB / 2] == 7 && zeroed[MIB / 4] == 0;
        initialised = 4;
        zeroed[MIB / 2] = 4;
        _exit(!is_right);
    }
    initialised = 3;
    zeroed[MIB / 4] = 3;
    CHECK(write(channel[1], &go, 1) == 1 && waitpid(child, &status, 0) == child && status == 0);
    shmem_barrier_all();
    CHECK(shmem_long_g(&initialised, job.next) == 3 && zeroed[MIB / 2] == 7);
    CHECK(shmem_long_g(memory, job.next) == 0);
    zeroed[MIB / 4] = 0;
    close(channel[0]);
    close(channel[1]);
}
