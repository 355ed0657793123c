/* The input of bfs.c: an undirected graph, from a file or made up. Nothing here uses Farside. */
#ifndef GRAPH_H
#define GRAPH_H

#include <stddef.h>
#include <stdint.h>

/* Vertices are numbered from 0, in the order of their names. */
struct graph {
    size_t vertices, edges;
    uint64_t *names; /* What the file calls each vertex. */
    uint64_t *ends;  /* Two vertices for each edge. */
};

/*
 * Reads an edge list. A line has two whole numbers and perhaps a weight, which is ignored. Spaces,
 * tabs, commas or semicolons separate them. `#` and `%` start comments, and a line of column names
 * may come first. Returns null, or what is wrong with the file.
 */
const char *graph_read(struct graph *graph, const char *path);

/* Makes the same random graph every time, with 8 edges for each vertex. Returns as above. */
const char *graph_generate(struct graph *graph, size_t vertices);

/* The vertex with a name, or `graph->vertices` if there is none. */
size_t graph_find(const struct graph *graph, uint64_t name);

void graph_free(struct graph *graph);

#endif
