/*
 * bfs FILE [ROOT]
 * bfs [--random VERTICES]
 *
 * Searches an undirected graph breadth first, from ROOT or else the first vertex of the first edge,
 * and prints how many vertices lie at each distance. graph.h describes the file. Rank 0 deals the
 * vertices out, and at the end checks every distance against the edges.
 *
 * It shows: handlers, short messages that Farside batches, a long payload, and quiescence.
 */
#include <inttypes.h>
#include <string.h>

#include "example.h"
#include "graph.h"

#define UNREACHED UINT64_MAX

enum handler {
    ADD_ARC,
    VISIT,
    COLLECT
};

/* A message's header. For an arc, `value` is the neighbour, and for a visit the distance. */
struct note {
    uint64_t vertex, value;
};

struct arc {
    uint64_t neighbour;
    size_t next; /* The same vertex's next arc, or 0. */
};

/* This rank's vertices. Vertex v belongs to rank v % ranks, where its index is v / ranks. */
struct part {
    uint64_t ranks;
    size_t vertices;
    size_t *first_arc;
    struct arc *arcs; /* From 1 on. */
    size_t arc_count;
    uint64_t *distances;
    size_t *queue; /* The vertices that have been reached, in that order. */
    size_t reached;
    uint64_t *collected; /* On rank 0, the distances of all vertices. */
};

static void tell_owner(const struct part *part, enum handler handler, uint64_t vertex,
                       uint64_t value)
{
    struct note note = {vertex, value};
    check(farside_am_send(NULL, (int)(vertex % part->ranks), handler, &note, sizeof note, NULL, 0));
}

static void add_arc(void *arg, const farside_message_t *message)
{
    struct part *part = arg;
    const struct note *note = message->header;
    size_t *first = &part->first_arc[note->vertex / part->ranks];
    part->arcs[++part->arc_count] = (struct arc){note->value, *first};
    *first = part->arc_count;
}

static void visit(void *arg, const farside_message_t *message)
{
    struct part *part = arg;
    const struct note *note = message->header;
    size_t index = note->vertex / part->ranks;
    if (part->distances[index] == UNREACHED) {
        part->distances[index] = note->value;
        part->queue[part->reached++] = index;
    }
}

static void collect(void *arg, const farside_message_t *message)
{
    struct part *part = arg;
    const uint64_t *distances = message->payload;
    for (size_t i = 0; i < message->payload_bytes / sizeof *distances; i++)
        part->collected[i * part->ranks + (uint64_t)message->source] = distances[i];
}

/* Collective. The graph is empty on all ranks but the first. */
static void deal_out(struct part *part, const struct graph *graph)
{
    uint64_t ranks = (uint64_t)farside_ranks(), self = (uint64_t)farside_rank();
    size_t vertices = (sum_of_all(graph->vertices) + ranks - 1 - self) / ranks;
    uint64_t *arcs_of = allocate(ranks, sizeof *arcs_of);
    for (size_t i = 0; i < 2 * graph->edges; i++)
        arcs_of[graph->ends[i] % ranks]++;
    check(farside_team_broadcast(farside_team_world(), 0, arcs_of, ranks * sizeof *arcs_of));

    *part = (struct part){
        .ranks = ranks,
        .vertices = vertices,
        .first_arc = allocate(vertices, sizeof *part->first_arc),
        .arcs = allocate(arcs_of[self] + 1, sizeof *part->arcs),
        .distances = allocate(vertices, sizeof *part->distances),
        .queue = allocate(vertices, sizeof *part->queue),
        .collected = allocate(graph->vertices, sizeof *part->collected),
    };
    for (size_t i = 0; i < vertices; i++)
        part->distances[i] = UNREACHED;
    free(arcs_of);

    /* No barrier is needed: a message that comes before its handler waits for it. */
    check(farside_am_register(ADD_ARC, add_arc, part, 0));
    check(farside_am_register(VISIT, visit, part, 0));
    check(farside_am_register(COLLECT, collect, part, 0));
    for (size_t i = 0; i < 2 * graph->edges; i++)
        tell_owner(part, ADD_ARC, graph->ends[i], graph->ends[i ^ 1]);
    check(farside_am_quiesce());
}

/* Collective. Rank 0 knows the root. */
static void search(struct part *part, uint64_t root)
{
    if (farside_rank() == 0)
        tell_owner(part, VISIT, root, 0);
    for (size_t distance = 1, next = 0;; distance++) {
        check(farside_am_quiesce());
        /* The level ends here. Any later call may run visits that belong to the next one. */
        size_t end = part->reached;
        if (sum_of_all(end - next) == 0)
            return;
        for (; next < end; next++) {
            for (size_t i = part->first_arc[part->queue[next]]; i != 0; i = part->arcs[i].next)
                tell_owner(part, VISIT, part->arcs[i].neighbour, distance);
        }
    }
}

/*
 * A distance is right if it is 0 at the root, and elsewhere one more than the nearest neighbour's.
 */
static size_t count_wrong(const struct graph *graph, uint64_t root, const uint64_t *distances)
{
    uint64_t *expected = allocate(graph->vertices, sizeof *expected);
    for (size_t vertex = 0; vertex < graph->vertices; vertex++)
        expected[vertex] = vertex == root ? 0 : UNREACHED;
    for (size_t i = 0; i < 2 * graph->edges; i++) {
        uint64_t neighbours = distances[graph->ends[i ^ 1]];
        if (neighbours < expected[graph->ends[i]])
            expected[graph->ends[i]] = neighbours + 1;
    }

    size_t wrong = 0;
    for (size_t vertex = 0; vertex < graph->vertices; vertex++)
        wrong += distances[vertex] != expected[vertex];
    free(expected);
    return wrong;
}

static void print_levels(const struct graph *graph, const uint64_t *distances)
{
    size_t *counts = allocate(graph->vertices + 1, sizeof *counts);
    for (size_t vertex = 0; vertex < graph->vertices; vertex++)
        counts[distances[vertex] < graph->vertices ? distances[vertex] : graph->vertices]++;
    printf("vertices at each distance:");
    for (size_t distance = 0; distance < graph->vertices && counts[distance] > 0; distance++)
        printf(" %zu", counts[distance]);
    printf("\nvertices out of reach: %zu\n", counts[graph->vertices]);
    free(counts);
}

static const char *find_root(const struct graph *graph, const char *name, uint64_t *root)
{
    static char complaint[100];
    char *end = NULL;
    errno = 0;
    *root = name == NULL ? graph->ends[0] : graph_find(graph, strtoull(name, &end, 10));
    if (name == NULL ||
        (errno == 0 && *name >= '0' && *name <= '9' && *end == '\0' && *root < graph->vertices))
        return NULL;
    snprintf(complaint, sizeof complaint, "ROOT is \"%.50s\", but no edge has that vertex", name);
    return complaint;
}

/* Collective. Only rank 0 gets the graph and the root, and there it returns true. */
static bool load(int argc, char **argv, struct graph *graph, uint64_t *root)
{
    bool is_random = argc == 1 || (argc == 3 && strcmp(argv[1], "--random") == 0);
    bool is_valid = is_random || (argc <= 3 && argv[1][0] != '-');
    stop_if_any(is_valid ? NULL : "usage: bfs FILE [ROOT], or bfs [--random VERTICES]");
    size_t vertices =
        is_random && argc == 3 ? parse_count("VERTICES", argv[2], UINT32_MAX) : 200000;

    const char *complaint = NULL;
    const bool is_leader = farside_rank() == 0;
    if (is_leader)
        complaint = is_random ? graph_generate(graph, vertices) : graph_read(graph, argv[1]);
    if (is_leader && complaint == NULL)
        complaint = find_root(graph, is_random ? NULL : argv[2], root);
    stop_if_any(complaint);
    return is_leader;
}

int main(int argc, char **argv)
{
    struct graph graph = {0};
    struct part part;
    uint64_t root = 0;
    check(farside_init(NULL));
    const bool has_graph = load(argc, argv, &graph, &root);
    deal_out(&part, &graph);

    double start = seconds();
    search(&part, root);
    double elapsed = seconds() - start;

    check(farside_am_send(NULL, 0, COLLECT, NULL, 0, part.distances,
                          part.vertices * sizeof *part.distances));
    check(farside_am_quiesce());

    size_t wrong = 0;
    if (has_graph) {
        wrong = count_wrong(&graph, root, part.collected);
        printf("%zu vertices and %zu edges, from vertex %" PRIu64 "\n", graph.vertices, graph.edges,
               graph.names[root]);
        print_levels(&graph, part.collected);
        printf("searched in %.3f s\n%zu distances are wrong\n", elapsed, wrong);
    }
    check(farside_finalize());

    graph_free(&graph);
    free(part.first_arc);
    free(part.arcs);
    free(part.distances);
    free(part.queue);
    free(part.collected);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
