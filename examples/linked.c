/*
 * linked NODES
 *
 * Builds lock-free lists whose links cross the ranks. Each rank allocates NODES nodes in the global
 * heap, and pushes each on one of the lists, whose heads are spread over the ranks. Each rank then
 * walks the lists whose heads it has, and marks the nodes that it meets. Every node must end up
 * with one mark. Nothing is popped, so a head never returns to an earlier value.
 *
 * It shows: global pointers, local and symmetric allocation, and compare-and-swap on a pointer.
 */
#include <inttypes.h>

#include "example.h"

enum {
    LISTS_PER_RANK = 4
};

struct node {
    farside_ptr_t next;
    uint64_t list;
    uint64_t marks;
};

static farside_ptr_t head_of(farside_ptr_t heads, uint64_t list)
{
    return farside_ptr_on(heads, (int)(list / LISTS_PER_RANK)) +
           list % LISTS_PER_RANK * sizeof(farside_ptr_t);
}

static void get(farside_ptr_t target, void *result, size_t bytes)
{
    farside_request_t *request;
    check(farside_global_get(target, result, bytes, &request));
    check(farside_request_wait(&request));
}

/* `guess` is what the head is thought to hold. A swap that fails gives a better guess. */
static void push(farside_ptr_t head, farside_ptr_t ptr, farside_ptr_t guess)
{
    struct node *node = farside_ptr_local(ptr);
    do {
        /* The node's own stores must be visible before the head leads to it. */
        node->next = guess;
        check(farside_win_sync(farside_global_window()));

        farside_request_t *request;
        check(farside_global_compare_and_swap(head, &node->next, &ptr, FARSIDE_UINT64, &guess,
                                              &request));
        check(farside_request_wait(&request));
    } while (guess != node->next);
}

/* Allocates this rank's nodes, and pushes each on a pseudo-random list. */
static farside_ptr_t *build(farside_ptr_t heads, size_t count, uint64_t lists)
{
    farside_ptr_t *nodes = allocate(count, sizeof *nodes);
    farside_ptr_t *latest = allocate(lists, sizeof *latest);
    for (size_t i = 0; i < count; i++) {
        check(farside_global_alloc(sizeof(struct node), 0, &nodes[i]));
        struct node *node = farside_ptr_local(nodes[i]);
        node->list = scramble((uint64_t)farside_rank() * count + i) % lists;
        push(head_of(heads, node->list), nodes[i], latest[node->list]);
        latest[node->list] = nodes[i];
    }
    free(latest);
    return nodes;
}

/*
 * Marks the nodes of a list, and returns how many there are. It stops at a node of another list,
 * and after more than `most` nodes, so a cycle shows as too many marks.
 */
static uint64_t walk(farside_ptr_t heads, uint64_t list, uint64_t most)
{
    static const uint64_t one = 1;
    farside_ptr_t ptr;
    get(head_of(heads, list), &ptr, sizeof ptr);

    uint64_t met = 0;
    for (; ptr != 0 && met <= most; met++) {
        struct node node;
        get(ptr, &node, offsetof(struct node, marks));
        if (node.list != list)
            break;
        check(farside_global_accumulate(ptr + offsetof(struct node, marks), &one, 1, FARSIDE_UINT64,
                                        FARSIDE_OP_SUM, NULL));
        ptr = node.next;
    }
    return met;
}

/* Collective. Afterwards, each rank's loads see all that any rank has done. */
static void settle(void)
{
    check(farside_global_flush());
    check(farside_team_barrier(farside_team_world()));
    check(farside_win_sync(farside_global_window()));
}

int main(int argc, char **argv)
{
    check(farside_init(NULL));
    stop_if_any(argc != 2 ? "usage: linked NODES" : NULL);
    size_t count = parse_count("NODES", argv[1], UINT32_MAX);
    uint64_t rank = (uint64_t)farside_rank(), ranks = (uint64_t)farside_ranks();

    farside_ptr_t heads;
    check(farside_global_start());
    check(farside_global_alloc_symmetric(LISTS_PER_RANK * sizeof(farside_ptr_t), 0, &heads));

    double start = seconds();
    farside_ptr_t *nodes = build(heads, count, LISTS_PER_RANK * ranks);
    settle();
    double built = seconds();

    uint64_t met = 0, wrong = 0;
    for (uint64_t i = 0; i < LISTS_PER_RANK; i++)
        met += walk(heads, rank * LISTS_PER_RANK + i, count * ranks);
    settle();
    double walked = seconds();

    for (size_t i = 0; i < count; i++) {
        const struct node *node = farside_ptr_local(nodes[i]);
        wrong += node->marks != 1;
        check(farside_global_free(nodes[i]));
    }
    free(nodes);
    check(farside_global_free_symmetric(heads));

    met = sum_of_all(met);
    wrong = sum_of_all(wrong);
    if (rank == 0) {
        printf("%" PRIu64 " nodes in %" PRIu64 " lists, pushed in %.3f s and walked in %.3f s\n",
               met, LISTS_PER_RANK * ranks, built - start, walked - built);
        printf("%" PRIu64 " nodes were not met exactly once\n", wrong);
        fflush(stdout);
    }
    check(farside_finalize());
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
