/* Children of a rank. One has its own copy of MPI_Alloc_mem memory, as it was at the fork. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "differential.h"

enum deed {
    READS,
    WRITES,
    FREES,
    REPLACES,
    DEEDS
};

static const char *const deed_names[DEEDS] = {"reads", "writes", "frees", "replaces"};

static void act(enum deed deed, struct block *block, struct dice *dice)
{
    const size_t bytes = block->bytes;
    if (deed >= FREES)
        block_free(block);
    if (deed == REPLACES) {
        MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &block->base);
        block->bytes = bytes;
    }
    if (deed == WRITES || deed == REPLACES)
        block_write(block, dice);
    block_see(block);
}

struct child {
    pid_t pid;
    int socket;
};

/* The child waits until its parent has acted, and then sees the block, acts, and reports. */
static struct child start_child(enum deed deed, struct block *block, struct dice dice)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "a pair of sockets");
    const pid_t pid = fork();
    REQUIRE(pid >= 0, "a child");
    close(ends[pid == 0 ? 0 : 1]);
    if (pid > 0)
        return (struct child){pid, ends[0]};

    char go;
    REQUIRE(read(ends[1], &go, 1) == 1, "word from the parent");
    block_see(block);
    act(deed, block, &dice);
    const uint64_t seen = seen_so_far();
    _exit(write(ends[1], &seen, sizeof seen) != sizeof seen);
}

static void finish_child(struct child child)
{
    int64_t seen;
    int status;
    REQUIRE(write(child.socket, "", 1) == 1, "the child to listen");
    REQUIRE(read(child.socket, &seen, sizeof seen) == sizeof seen, "the child's report");
    REQUIRE(waitpid(child.pid, &status, 0) == child.pid, "the child to end");
    close(child.socket);
    see_value(seen);
    see_value(status);
}

static void fork_over_block(struct dice *mine)
{
    struct block *block = pick_block();
    const enum deed childs = (enum deed)roll(&plan, DEEDS);
    const enum deed parents = (enum deed)roll(&plan, DEEDS);
    say(" fork: the parent %s %zu bytes, then the child %s them", deed_names[parents], block->bytes,
        deed_names[childs]);

    const struct child child = start_child(childs, block, (struct dice){roll_bits(mine)});
    act(parents, block, mine);
    finish_child(child);
    blocks_see();
}

/* Other ranks go on reaching the parent's memory, and never the child's. */
static void fork_over_window(struct window *window, struct dice *mine)
{
    struct block segment = {window->base, window->bytes};
    const enum deed childs = one_in(&plan, 2) ? READS : WRITES;
    say(" fork: the child %s the segment after the parent's epoch", deed_names[childs]);

    block_write(&segment, mine);
    const struct child child = start_child(childs, &segment, (struct dice){roll_bits(mine)});
    run_epoch(window);

    /* The padding of some elements is uncertain by now, so the parent compares with a copy. */
    void *before = memcpy(allocate(segment.bytes), segment.base, segment.bytes);
    finish_child(child);
    see_value(memcmp(before, segment.base, segment.bytes) == 0);
    free(before);
}

void step_fork(void)
{
    struct dice mine = dice_for(roll_bits(&plan), rank_in(MPI_COMM_WORLD), 0);
    struct window *window = one_in(&plan, 2) ? pick_window() : NULL;
    /* The memory that a window allocates for itself is shared with a child on the hosts too. */
    if (window != NULL && window->source != FROM_WINDOW)
        fork_over_window(window, &mine);
    else
        fork_over_block(&mine);
}

void step_system(void)
{
    char command[sizeof "exit 99"];
    snprintf(command, sizeof command, "exit %d", roll(&plan, 100));
    say(" system(\"%s\")", command);
    see_value(system(command)); /* NOLINT(cert-env33-c): It is the call under test. */
    blocks_see();
}
