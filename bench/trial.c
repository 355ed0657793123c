/* The windows, buffers and connections that cases and limits work on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

#define PAGE 4096

/* On a page, so that a case and its limit meet the same alignment in every run. */
static char *allocate(size_t bytes)
{
    char *memory = aligned_alloc(PAGE, (bytes + PAGE - 1) / PAGE * PAGE);
    if (memory == NULL)
        fail("out of memory for a buffer of %zu bytes", bytes);
    return memset(memory, 0, bytes);
}

static void open_window(struct trial *trial, size_t bytes)
{
    farside_team_t *world = farside_team_world();
    farside_win_options_t options = {sizeof options, .name = trial->of->name, .alignment = PAGE};
    if (trial->session->flavor == FARSIDE_FLAVOR_ALLOCATED) {
        void *memory = NULL;
        must(farside_win_allocate(world, bytes, 1, &options, &memory, &trial->win));
        trial->memory = memory;
        return;
    }

    options.alignment = 0;
    trial->memory = allocate(bytes);
    if (trial->session->flavor == FARSIDE_FLAVOR_CREATED) {
        must(farside_win_create(world, trial->memory, bytes, 1, &options, &trial->win));
        return;
    }

    uint64_t addresses[2];
    must(farside_win_create_dynamic(world, &options, &trial->win));
    must(farside_win_attach(trial->win, trial->memory, bytes));
    must(farside_team_allgather(world, &(uint64_t){(uintptr_t)trial->memory}, WORD, addresses));
    trial->disp = addresses[trial->target];
}

static farside_segment_t target_segment(const struct trial *trial)
{
    farside_segment_t segment = {.size = sizeof segment};
    must(farside_win_query(trial->win, trial->target, &segment));
    return segment;
}

void trial_open(const struct session *session, const struct bench_case *of, struct shape shape,
                struct trial *trial)
{
    *trial = (struct trial){.session = session, .of = of, .shape = shape};
    trial->target = of->traffic == BOTH_WAYS ? 1 - session->rank : 1;
    size_t span = shape_span(shape);
    open_window(trial, span);
    trial->buffer = allocate(span);
    trial->scratch = allocate(span);
    trial->raw = target_segment(trial).base;
    if (trial->raw == NULL)
        trial->raw = trial->scratch;

    for (size_t i = 0; of->threaded && i < LANES; i++) {
        must(farside_ctx_create(&trial->contexts[i]));
        must(farside_win_view(trial->win, trial->contexts[i], &trial->views[i]));
    }
    if (shape.stride != 0) {
        must(farside_type_hvector(shape.rows, shape.bytes / WORD, (int64_t)shape.stride,
                                  FARSIDE_DOUBLE, &trial->type));
        must(farside_type_commit(trial->type));
    }
}

void trial_close(struct trial *trial)
{
    for (size_t i = 0; i < LANES; i++)
        must(farside_ctx_free(trial->contexts[i]));
    must(farside_type_free(trial->type));
    must(farside_win_free(trial->win));
    if (trial->session->flavor != FARSIDE_FLAVOR_ALLOCATED)
        free(trial->memory);
    free(trial->scratch);
    free(trial->buffer);
}

static void find_route(struct session *session)
{
    static const struct bench_case route = {"route", .traffic = BOTH_WAYS};
    struct trial trial;
    trial_open(session, &route, (struct shape){WORD, 1, 0}, &trial);
    farside_segment_t segment = target_segment(&trial);
    session->route = segment.route;
    snprintf(session->driver, sizeof session->driver, "%s", segment.driver);
    trial_close(&trial);
}

void session_open(struct session *session)
{
    session->rank = farside_rank();
    session->socket = -1;
    find_route(session);
    if (strcmp(session->driver, "shm") != 0) {
        session->socket = tcp_connect(session->rank);
        return;
    }

    void *mine = NULL;
    farside_segment_t first = {.size = sizeof first};
    must(farside_win_allocate_shared(farside_team_world(), session->rank == 0 ? PAGE : 0, 1, NULL,
                                     &mine, &session->shared_win));
    must(farside_win_query(session->shared_win, 0, &first));
    session->shared = first.base;
}

void session_close(struct session *session)
{
    if (session->shared_win != NULL)
        must(farside_win_free(session->shared_win));
    if (session->socket >= 0)
        close(session->socket);
}
