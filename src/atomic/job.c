/*
 * Accumulates of any length and layout. Where the runs of the target, the source and the result
 * line up, the kernels work on them in place. From the first run that does not, the source and the
 * result pass through packed buffers. Stripes are held for a bounded amount of work.
 */
#include "atomic/job.h"

#include "atomic/listed.h"
#include "atomic/word.h"

#define HOLD_ROWS 16       /* This many rows take stripes together, however far they are spread. */
#define RUN_COST_BYTES 128 /* What finding a run costs, as bytes of work. */
#define STAGE_BYTES (8 * FS_KIB)

enum role {
    TARGET,
    SOURCE,
    RESULT,
    ROLES
};

/* Where one role's data is, for the part in hand. */
struct end {
    char *base;                     /* Null, with no layout, if the role is absent. */
    const struct fs_layout *layout; /* Null if the part is one block at `base`. */
    size_t position;                /* Where the part starts in the layout's packed form. */
};

struct job {
    const struct fs_striped *striped;
    farside_op_t op;
    enum fs_element element;
    enum fs_simd simd;
    bool fetches;
    bool is_vast_copy; /* It only writes or only reads, and more than the caches hold. */
    uint64_t held;     /* The stripes that it holds, */
    size_t work;       /* and what it has done since it took them. */
    size_t *done;      /* See struct fs_accumulate. */
};

static struct end end_of(void *buffer, const struct fs_layout *layout, size_t position)
{
    if (layout != NULL && !layout->dense)
        return (struct end){buffer, layout, position};
    int64_t low = layout != NULL ? layout->low : 0;
    return (struct end){fs_address(buffer, low + (int64_t)position), NULL, 0};
}

static struct end end_after(struct end end, size_t bytes)
{
    if (end.layout != NULL)
        end.position += bytes;
    else
        end.base = fs_address(end.base, (int64_t)bytes);
    return end;
}

static void pack(struct end from, size_t bytes, void *packed)
{
    if (from.layout != NULL)
        fs_layout_pack(from.layout, from.position, bytes, from.base, packed);
    else
        memcpy(packed, from.base, bytes);
}

static void unpack(const void *packed, size_t bytes, struct end to)
{
    if (to.layout != NULL)
        fs_layout_unpack(to.layout, to.position, bytes, packed, to.base);
    else
        memcpy(to.base, packed, bytes);
}

/* ---- Holding stripes ------------------------------------------------------------------------ */

static inline void let_go(struct job *job)
{
    fs_stripes_let_go(job->striped->stripes, job->held, job->work);
    job->held = 0;
    job->work = 0;
}

/* Adds one stripe to those held, if it is free. That involves no wait, so any order is safe. */
static inline bool extend_hold(struct job *job, uint64_t missing)
{
    if (!fs_is_power_of_two(missing) ||
        !fs_stripe_try(&job->striped->stripes[__builtin_ctzll(missing)]))
        return false;
    job->held |= missing;
    return true;
}

/* Holds `stripes` for `bytes` more bytes of work. Short runs share one hold. */
static inline farside_status_t hold(struct job *job, uint64_t stripes, size_t bytes)
{
    uint64_t missing = stripes & ~job->held;
    if (job->work + bytes > FS_HOLD_BYTES || (missing != 0 && !extend_hold(job, missing))) {
        let_go(job);
        farside_status_t status = fs_stripes_take(job->striped, stripes);
        if (status != FARSIDE_OK)
            return status;
        job->held = stripes;
    }
    job->work += bytes + RUN_COST_BYTES;
    return FARSIDE_OK;
}

/* ---- In place ------------------------------------------------------------------------------- */

static FS_NOINLINE farside_status_t copy_vast_rows(struct job *job, uint64_t stripes,
                                                   const struct fs_rows rows[ROLES],
                                                   struct fs_shape shape)
{
    const struct fs_rows to = rows[job->fetches ? RESULT : TARGET];
    const struct fs_rows from = rows[job->fetches ? TARGET : SOURCE];
    const farside_status_t status = hold(job, stripes, shape.bytes * shape.rows);
    if (status != FARSIDE_OK)
        return status;
    fs_copy_vast_rows(to.start, to.stride, from.start, from.stride, shape.bytes, shape.rows);
    *job->done += shape.bytes * shape.rows;
    return FARSIDE_OK;
}

static inline FS_ALWAYS_INLINE farside_status_t update_rows(struct job *job, uint64_t stripes,
                                                            const struct fs_rows rows[ROLES],
                                                            struct fs_shape shape)
{
    if (FS_UNLIKELY(job->is_vast_copy) &&
        fs_rows_suit_vast_copy(shape.bytes, rows[job->fetches ? RESULT : TARGET].stride))
        return copy_vast_rows(job, stripes, rows, shape);
    if (job->op == FARSIDE_OP_NO_OP && job->fetches && job->held == 0 &&
        fs_stripes_read_rows(job->striped->stripes, stripes, &rows[RESULT], &rows[TARGET], shape)) {
        *job->done += shape.bytes * shape.rows;
        return FARSIDE_OK;
    }

    farside_status_t status = hold(job, stripes, shape.bytes * shape.rows);
    if (status != FARSIDE_OK)
        return status;
    if (job->fetches)
        fs_kernel_copy_rows(&rows[RESULT], &rows[TARGET], shape);
    fs_kernel_reduce_rows(job->simd, job->op, job->element, &rows[TARGET], &rows[SOURCE], shape);
    *job->done += shape.bytes * shape.rows;
    return FARSIDE_OK;
}

static inline FS_ALWAYS_INLINE farside_status_t update_block(struct job *job, char *target,
                                                             char *source, char *result,
                                                             size_t bytes)
{
    const struct fs_rows rows[ROLES] = {{target, 0}, {source, 0}, {result, 0}};
    return update_rows(job, fs_stripes_at(job->striped, target, bytes), rows,
                       (struct fs_shape){bytes, 1});
}

/* Updates a run in groups of rows that need only a few stripes. */
static farside_status_t update_run(struct job *job, struct fs_rows rows[ROLES],
                                   struct fs_shape shape)
{
    uint64_t distance = fs_rows_distance(rows[TARGET]);
    size_t group = shape.rows;
    if (distance * group > FS_HOLD_SPAN)
        group = fs_max(FS_HOLD_SPAN / distance, HOLD_ROWS);

    for (;;) {
        struct fs_shape part = {shape.bytes, fs_min(group, shape.rows)};
        farside_status_t status =
            update_rows(job, fs_stripes_of_rows(job->striped, rows[TARGET], part), rows, part);
        shape.rows -= part.rows;
        if (status != FARSIDE_OK || shape.rows == 0)
            return status;
        for (int role = 0; role < ROLES; role++)
            rows[role].start = fs_address(rows[role].start, rows[role].stride * (int64_t)part.rows);
    }
}

/* The first blocks of a listing that lie wholly in `granule`. There may be none. */
static struct fs_listing blocks_in(struct fs_range granule, uint64_t origin,
                                   struct fs_listing listing)
{
    const uint64_t start = granule.start - origin - (uint64_t)listing.base;
    const size_t most = listing.count;
    for (listing.count = 0; listing.count < most; listing.count++) {
        const uint64_t at = (uint64_t)listing.offsets[listing.count] - start;
        if (at >= granule.bytes ||
            fs_listing_block_bytes(&listing, listing.count) > granule.bytes - at)
            break;
    }
    return listing;
}

/* Updates listed blocks from packed buffers, a granule at a time. */
static farside_status_t update_listed(struct job *job, struct fs_listing rest,
                                      struct fs_listed_update update)
{
    const struct fs_striped *striped = job->striped;
    const uint64_t granule_bytes = UINT64_C(1) << striped->striping.shift;
    const uint64_t origin = (uintptr_t)update.target - (uintptr_t)striped->base;
    while (rest.count > 0) {
        const uint64_t first = origin + (uint64_t)rest.base + (uint64_t)rest.offsets[0];
        struct fs_range reach = {first & -granule_bytes, granule_bytes};
        struct fs_listing group = blocks_in(reach, origin, rest);
        if (group.count == 0) {
            group.count = 1;
            reach = (struct fs_range){first, fs_listing_bytes(&group)};
        }

        const size_t bytes = fs_listing_bytes(&group);
        if (job->held != 0 || !fs_listed_try_reading(striped, reach, &update, &group)) {
            const farside_status_t status =
                hold(job, fs_stripes_of(striped->striping, reach.start, reach.bytes), bytes);
            if (status != FARSIDE_OK)
                return status;
            fs_listed_apply(&update, &group);
        }
        *job->done += bytes;
        update.source = fs_address(update.source, (int64_t)bytes);
        update.result = job->fetches ? update.result + bytes : NULL;
        fs_listing_skip(&rest, group.count);
    }
    return FARSIDE_OK;
}

/* The common case, in which only the target has a layout. */
static farside_status_t update_from_packed(struct job *job, const struct end ends[ROLES],
                                           size_t bytes)
{
    struct fs_cursor cursor;
    if (ends[TARGET].layout != NULL)
        fs_cursor_init(&cursor, ends[TARGET].layout, ends[TARGET].position);

    farside_status_t status = FARSIDE_OK;
    for (size_t done = 0, step = 0; done < bytes && status == FARSIDE_OK; done += step) {
        const size_t limit = fs_min(bytes - done, FS_HOLD_BYTES);
        char *source = fs_address(ends[SOURCE].base, (int64_t)done);
        char *result = fs_address(ends[RESULT].base, (int64_t)done);
        struct fs_listing listing;
        struct fs_run run = {.offset = (int64_t)done, .bytes = limit, .count = 1};
        if (ends[TARGET].layout != NULL &&
            (step = fs_cursor_next_listed(&cursor, limit, &listing)) > 0) {
            status =
                update_listed(job, listing,
                              (struct fs_listed_update){job->op, job->element, ends[TARGET].base,
                                                        source, job->fetches ? result : NULL});
            continue;
        }
        if (ends[TARGET].layout != NULL && !fs_cursor_next(&cursor, limit, &run))
            break;

        char *target = fs_address(ends[TARGET].base, run.offset);
        step = run.bytes * run.count;
        if (run.count == 1) {
            status = update_block(job, target, source, result, run.bytes);
        } else {
            int64_t pitch = (int64_t)run.bytes;
            struct fs_rows rows[ROLES] = {{target, run.stride}, {source, pitch}, {result, pitch}};
            status = update_run(job, rows, (struct fs_shape){run.bytes, run.count});
        }
    }
    let_go(job);
    return status;
}

/*
 * Takes the next run of each role that has a layout. The first of them sets the shape, and the
 * rest must fit it. Returns false if they don't, or are so short that packing is faster.
 */
static bool line_up(const struct end ends[ROLES], struct fs_cursor cursors[ROLES], size_t limit,
                    struct fs_rows rows[ROLES], struct fs_shape *shape)
{
    bool shaped = false;
    *shape = (struct fs_shape){limit, 1};
    for (int role = 0; role < ROLES; role++) {
        struct fs_run run;
        if (ends[role].layout == NULL)
            continue;
        if (!fs_cursor_next(&cursors[role], limit, &run))
            return false;

        size_t bytes = run.bytes * run.count;
        if (!shaped) {
            if (bytes < fs_min(limit, RUN_COST_BYTES))
                return false;
            *shape = (struct fs_shape){run.bytes, run.count};
            limit = bytes;
            shaped = true;
        } else if (bytes != limit || (run.count > 1 && run.bytes != shape->bytes)) {
            return false;
        }
        rows[role].start = fs_address(ends[role].base, run.offset);
        rows[role].stride = run.count > 1 ? run.stride : (int64_t)shape->bytes;
    }
    return true;
}

/* Goes as far as the roles line up. */
static farside_status_t update_lined_up(struct job *job, const struct end ends[ROLES], size_t bytes,
                                        size_t *done)
{
    struct fs_cursor cursors[ROLES];
    for (int role = 0; role < ROLES; role++) {
        if (ends[role].layout != NULL)
            fs_cursor_init(&cursors[role], ends[role].layout, ends[role].position);
    }

    farside_status_t status = FARSIDE_OK;
    struct fs_rows rows[ROLES];
    struct fs_shape shape;
    *done = 0;
    while (status == FARSIDE_OK && *done < bytes &&
           line_up(ends, cursors, fs_min(bytes - *done, FS_HOLD_BYTES), rows, &shape)) {
        for (int role = 0; role < ROLES; role++) {
            if (ends[role].layout == NULL)
                rows[role] =
                    (struct fs_rows){end_after(ends[role], *done).base, (int64_t)shape.bytes};
        }
        status = update_run(job, rows, shape);
        *done += shape.bytes * shape.rows;
    }
    let_go(job);
    return status;
}

/* ---- Through packed buffers ----------------------------------------------------------------- */

static uint64_t stripes_of_end(const struct job *job, struct end end, size_t bytes)
{
    if (end.layout == NULL)
        return fs_stripes_at(job->striped, end.base, bytes);

    uint64_t stripes = 0;
    struct fs_cursor cursor;
    fs_cursor_init(&cursor, end.layout, end.position);
    for (struct fs_run run; fs_cursor_next(&cursor, bytes, &run); bytes -= run.bytes * run.count)
        stripes |= fs_stripes_of_rows(
            job->striped, (struct fs_rows){fs_address(end.base, run.offset), run.stride},
            (struct fs_shape){run.bytes, run.count});
    return stripes;
}

/* A padded pair may lie in two runs, so here the target is packed too, under the stripes. */
static farside_status_t update_padded(struct job *job, const struct end ends[ROLES], size_t bytes)
{
    farside_status_t status = hold(job, stripes_of_end(job, ends[TARGET], bytes), bytes);
    if (status != FARSIDE_OK)
        return status;

    char pairs[STAGE_BYTES];
    pack(ends[TARGET], bytes, pairs);
    if (job->fetches)
        unpack(pairs, bytes, ends[RESULT]);
    if (job->op != FARSIDE_OP_NO_OP) {
        fs_kernel_reduce(job->op, job->element, pairs, ends[SOURCE].base,
                         bytes / fs_predefined_types[job->element].bytes);
        unpack(pairs, bytes, ends[TARGET]);
    }
    let_go(job);
    *job->done += bytes;
    return FARSIDE_OK;
}

/* The source and the result are packed, and apart. */
static farside_status_t update_packed(struct job *job, const struct end ends[ROLES], size_t bytes)
{
    if (job->striped->stripes == NULL) {
        uint64_t offset = (uintptr_t)ends[TARGET].base - (uintptr_t)job->striped->base;
        return fs_atomic_one_general(job->striped, offset, job->element, job->op, ends[SOURCE].base,
                                     job->fetches ? ends[RESULT].base : NULL);
    }
    if (!fs_predefined_types[job->element].dense)
        return update_padded(job, ends, bytes);
    return update_from_packed(job, ends, bytes);
}

static FS_NOINLINE farside_status_t update_staged(struct job *job, const struct end ends[ROLES],
                                                  size_t done, size_t bytes)
{
    _Alignas(FS_CACHE_LINE) char source[STAGE_BYTES];
    _Alignas(FS_CACHE_LINE) char result[STAGE_BYTES];
    size_t step = STAGE_BYTES - STAGE_BYTES % fs_predefined_types[job->element].bytes;

    job->is_vast_copy = false; /* The stages are read at once. */
    for (; done < bytes; done += step) {
        step = fs_min(step, bytes - done);
        struct end staged[ROLES] = {
            end_after(ends[TARGET], done), {.base = source}, {.base = result}};
        if (job->op != FARSIDE_OP_NO_OP)
            pack(end_after(ends[SOURCE], done), step, source);
        farside_status_t status = update_packed(job, staged, step);
        if (status != FARSIDE_OK)
            return status;
        if (job->fetches)
            unpack(result, step, end_after(ends[RESULT], done));
    }
    return FARSIDE_OK;
}

static inline bool is_vast_copy(const struct fs_accumulate *accumulate)
{
    if (accumulate->result != NULL)
        return accumulate->op == FARSIDE_OP_NO_OP && accumulate->bytes >= FS_VAST_COPY_BYTES;
    return accumulate->op == FARSIDE_OP_REPLACE && accumulate->target->bytes >= FS_VAST_COPY_BYTES;
}

farside_status_t fs_atomic_run_job(const struct fs_striped *striped,
                                   struct fs_accumulate *accumulate)
{
    size_t bytes = accumulate->bytes;
    const struct fs_operand *source =
        accumulate->op != FARSIDE_OP_NO_OP ? accumulate->source : NULL;
    const struct fs_operand *result = accumulate->result;
    struct job job = {.striped = striped,
                      .op = accumulate->op,
                      .element = accumulate->target->type->element,
                      .simd = fs_simd_best(),
                      .fetches = result != NULL,
                      .is_vast_copy = is_vast_copy(accumulate),
                      .done = &accumulate->done};
    struct end ends[ROLES] = {
        [TARGET] = end_of(fs_address(striped->base, (int64_t)accumulate->offset),
                          accumulate->target, accumulate->position),
        [SOURCE] = source != NULL ? end_of(source->buffer, source->layout, 0) : (struct end){0},
        [RESULT] = result != NULL ? end_of(result->buffer, result->layout, 0) : (struct end){0},
    };

    bool aliased = source != NULL && result != NULL && source->buffer == result->buffer;
    if (aliased || striped->stripes == NULL || !fs_predefined_types[job.element].dense)
        return update_staged(&job, ends, 0, bytes);

    if (ends[SOURCE].layout == NULL && ends[RESULT].layout == NULL)
        return update_from_packed(&job, ends, bytes);

    size_t done = 0;
    farside_status_t status = update_lined_up(&job, ends, bytes, &done);
    if (status != FARSIDE_OK || done == bytes)
        return status;
    return update_staged(&job, ends, done, bytes);
}
