#include "graph.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"
#define MAX_FIELDS 3

static const char no_memory[] = "there is not enough memory for the graph";

struct reader {
    struct graph *graph;
    size_t capacity; /* In edges. */
    size_t line;
    bool has_header;
    bool is_matrix; /* Matrix Market's format, where the header is the matrix's size. */
};

/* Takes off the blanks and quotes around a field. */
static char *trim(char *field)
{
    field += strspn(field, BLANKS "\"");
    size_t length = strlen(field);
    while (length > 0 && strchr(BLANKS "\"", field[length - 1]) != NULL)
        field[--length] = '\0';
    return field;
}

/*
 * Returns the number of fields, not counting empty ones at the end. A line has only one kind of
 * separator, which is the first that it uses, so that "1,000 2" is refused and not misread.
 */
static size_t split(char *line, const char *fields[MAX_FIELDS])
{
    line += strspn(line, BLANKS);
    const char *after_first = line + strcspn(line, BLANKS ",;");
    after_first += strspn(after_first, BLANKS);
    const char *separators = *after_first == ',' ? "," : *after_first == ';' ? ";" : BLANKS;

    size_t count = 0;
    for (size_t i = 0; line != NULL; i++) {
        const char *field = trim(strsep(&line, separators));
        if (i < MAX_FIELDS)
            fields[i] = field;
        if (*field != '\0')
            count = i + 1;
        if (line != NULL)
            line += strspn(line, BLANKS);
    }
    return count;
}

static bool parse_name(const char *field, uint64_t *name)
{
    errno = 0;
    *name = strtoull(field, NULL, 10);
    return errno == 0 && *field != '\0' && field[strspn(field, DIGITS)] == '\0';
}

static const char *add_edge(struct reader *reader, const uint64_t names[2])
{
    struct graph *graph = reader->graph;
    if (graph->edges == reader->capacity) {
        reader->capacity = 2 * reader->capacity + 1024;
        uint64_t *ends = reallocarray(graph->ends, reader->capacity, 2 * sizeof *ends);
        if (ends == NULL)
            return no_memory;
        graph->ends = ends;
    }
    memcpy(&graph->ends[2 * graph->edges++], names, 2 * sizeof *names);
    return NULL;
}

static const char *read_line(struct reader *reader, char *line)
{
    static char complaint[160];
    if (++reader->line == 1) {
        if (strncmp(line, "\xef\xbb\xbf", 3) == 0)
            line += 3;
        reader->is_matrix = strncmp(line, "%%MatrixMarket", 14) == 0;
    }
    line[strcspn(line, "#%")] = '\0';

    bool may_be_header = reader->graph->edges == 0 && !reader->has_header &&
                         (reader->is_matrix || strchr(DIGITS "+-", *trim(line)) == NULL);
    const char *fields[MAX_FIELDS] = {"", "", ""};
    size_t count = split(line, fields);
    uint64_t names[2];
    if (count == 0)
        return NULL;
    if (may_be_header && (reader->is_matrix || strspn(fields[1], DIGITS) == 0)) {
        reader->has_header = true;
        return NULL;
    }

    if (count < 2 || count > MAX_FIELDS) {
        snprintf(complaint, sizeof complaint,
                 "an edge is two vertices and perhaps a weight, but this has %zu field%s", count,
                 count == 1 ? "" : "s");
        return complaint;
    }
    for (int i = 0; i < 2; i++) {
        if (!parse_name(fields[i], &names[i])) {
            snprintf(complaint, sizeof complaint,
                     "a vertex is a whole number from 0 to 2^64 - 1, but this is \"%.40s\"",
                     fields[i]);
            return complaint;
        }
    }
    return add_edge(reader, names);
}

/* Lines may end with LF, CR and LF, or CR alone. */
static const char *read_lines(struct reader *reader, FILE *file)
{
    const char *problem = NULL;
    char *text = NULL;
    size_t capacity = 0;
    for (ssize_t length; problem == NULL && (length = getline(&text, &capacity, file)) > 0;) {
        if (strlen(text) != (size_t)length) {
            reader->line++;
            problem =
                "it has a zero byte; unpack the file if it is compressed, or save it as UTF-8";
        }
        length -= text[length - 1] == '\n';
        length -= length > 0 && text[length - 1] == '\r';
        text[length] = '\0';
        for (char *rest = text; problem == NULL && rest != NULL;)
            problem = read_line(reader, strsep(&rest, "\r"));
    }
    free(text);
    return problem;
}

static int compare_names(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Lists the names that the edges use, and replaces each with its place in that list. */
static const char *number_vertices(struct graph *graph)
{
    size_t count = 2 * graph->edges;
    graph->names = calloc(count, sizeof *graph->names);
    if (graph->names == NULL)
        return no_memory;

    memcpy(graph->names, graph->ends, count * sizeof *graph->names);
    qsort(graph->names, count, sizeof *graph->names, compare_names);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || graph->names[i] != graph->names[graph->vertices - 1])
            graph->names[graph->vertices++] = graph->names[i];
    }
    for (size_t i = 0; i < count; i++)
        graph->ends[i] = graph_find(graph, graph->ends[i]);
    return NULL;
}

const char *graph_read(struct graph *graph, const char *path)
{
    static char complaint[4400];
    struct reader reader = {.graph = graph};
    FILE *file = fopen(path, "re");
    const char *problem = file != NULL ? read_lines(&reader, file) : NULL;
    if (problem != NULL)
        snprintf(complaint, sizeof complaint, "%s, line %zu: %s", path, reader.line, problem);
    else if (file == NULL || !feof(file))
        snprintf(complaint, sizeof complaint, "%s: %s", path, strerror(errno));
    else
        snprintf(complaint, sizeof complaint, "%s: it has no edges", path);

    bool is_whole = problem == NULL && file != NULL && feof(file) && graph->edges > 0;
    if (file != NULL)
        fclose(file);
    return is_whole ? number_vertices(graph) : complaint;
}

const char *graph_generate(struct graph *graph, size_t vertices)
{
    *graph = (struct graph){.vertices = vertices, .edges = 8 * vertices};
    graph->names = calloc(vertices, sizeof *graph->names);
    graph->ends = calloc(graph->edges, 2 * sizeof *graph->ends);
    if (graph->names == NULL || graph->ends == NULL)
        return no_memory;

    for (size_t i = 0; i < vertices; i++)
        graph->names[i] = i;
    uint64_t state = 1;
    for (size_t i = 0; i < 2 * graph->edges; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U; /* Knuth's MMIX generator. */
        graph->ends[i] = (state >> 32) * vertices >> 32;
    }
    return NULL;
}

size_t graph_find(const struct graph *graph, uint64_t name)
{
    const uint64_t *found =
        bsearch(&name, graph->names, graph->vertices, sizeof name, compare_names);
    return found != NULL ? (size_t)(found - graph->names) : graph->vertices;
}

void graph_free(struct graph *graph)
{
    free(graph->names);
    free(graph->ends);
}
