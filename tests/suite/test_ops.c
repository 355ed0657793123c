/* Every op on every predefined type, through every call, against the reference. */
#include "harness/elements.h"
#include "harness/suite.h"

#define OPS FARSIDE_OP_NO_OP
#define SOURCE_PADDING 0x11
#define TARGET_PADDING 0x22

enum call {
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_AND_OP
};

/* One op on one type, in a slot of its own. Every rank has the same data, for its neighbour. */
struct trial {
    const struct element *element;
    farside_op_t op;
    size_t offset, count;
};

/* The buffers are all laid out as the window is. */
struct trials {
    struct trial list[ELEMENT_COUNT * OPS];
    size_t count;
    unsigned char *source, *result, *old, *new;
};

/* One more element follows each slot, and must stay as it is. */
static void add_trial(const struct window *w, struct trials *trials, struct trial trial)
{
    struct dice dice = dice_for(trial.offset);
    const size_t offset = trial.offset;
    roll_elements(&dice, trial.element, trial.op, trials->source + offset, trial.count + 1);
    roll_elements(&dice, trial.element, trial.op, w->data + offset, trial.count + 1);
    roll_elements(&dice, trial.element, trial.op, trials->result + offset, trial.count + 1);

    const size_t bytes = (trial.count + 1) * trial.element->extent;
    memcpy(trials->new + offset, w->data + offset, bytes);
    memcpy(trials->old + offset, trials->result + offset, bytes);
    reference_apply(trial.element, FARSIDE_OP_REPLACE, trials->old + offset, w->data + offset,
                    trial.count);
    reference_apply(trial.element, trial.op, trials->new + offset, trials->source + offset,
                    trial.count);
    trials->list[trials->count++] = trial;
}

static farside_status_t issue(const struct window *w, enum call call, const struct trials *trials,
                              struct trial trial)
{
    const uint64_t disp = at(w, w->right, trial.offset);
    const void *source = trial.op == FARSIDE_OP_NO_OP ? NULL : trials->source + trial.offset;
    void *result = trials->result + trial.offset;
    const farside_type_t *type = trial.element->type;

    note("%s on %zu of %s", op_name(trial.op), trial.count, trial.element->name);
    if (call == ACCUMULATE)
        return farside_accumulate(w->win, w->right, disp, trials->source + trial.offset,
                                  trial.count, type, trial.op);
    if (call == GET_ACCUMULATE)
        return farside_get_accumulate(w->win, w->right, disp, source, trial.count, type, trial.op,
                                      result);
    return farside_fetch_and_op(w->win, w->right, disp, source, type, trial.op, result);
}

static bool is_allowed(enum call call, struct trial trial)
{
    return op_is_defined(trial.op, trial.element) &&
           !(call == ACCUMULATE && trial.op == FARSIDE_OP_NO_OP);
}

/* `skew` moves the target, the source and the result off their alignment. */
static void try_all(const struct window *w, enum call call, size_t most, size_t skew,
                    enum epoch epoch)
{
    struct trials trials = {.source = memset(new_zeroed(w->bytes), SOURCE_PADDING, w->bytes),
                            .result = new_poisoned(w->bytes),
                            .old = new_zeroed(w->bytes),
                            .new = new_zeroed(w->bytes)};
    struct dice dice = dice_for(most);
    memset(w->data, TARGET_PADDING, w->bytes);
    for (size_t i = 0, offset = skew; i < COUNT_OF(trials.list); i++) {
        struct trial trial = {&elements[i / OPS], (farside_op_t)(1 + i % OPS), offset, 1};
        if (is_allowed(call, trial))
            trial.count += roll_below(&dice, most);
        add_trial(w, &trials, trial);
        offset += (trial.count + 1) * MAX_EXTENT;
    }

    epoch_open(w, epoch);
    for (size_t i = 0; i < trials.count; i++) {
        if (is_allowed(call, trials.list[i]))
            MUST(issue(w, call, &trials, trials.list[i]));
    }
    epoch_close(w, epoch);

    for (const struct trial *trial = trials.list; trial < trials.list + trials.count; trial++) {
        if (!is_allowed(call, *trial))
            continue;
        note("%s", op_name(trial->op));
        const size_t offset = trial->offset;
        CHECK_ELEMENTS(trial->element, w->data + offset, trials.new + offset, trial->count + 1);
        if (call != ACCUMULATE)
            CHECK_ELEMENTS(trial->element, trials.result + offset, trials.old + offset,
                           trial->count + 1);
    }
    free(trials.source);
    free(trials.result);
    free(trials.old);
    free(trials.new);
}

WINDOW_CASE(accumulate_applies_every_op_to_every_type, .bytes = 512 * KIB)
{
    try_all(w, ACCUMULATE, 40, 0, EPOCH_FENCE);
}

WINDOW_CASE(get_accumulate_applies_every_op_to_every_type, .bytes = 512 * KIB)
{
    try_all(w, GET_ACCUMULATE, 40, 0, EPOCH_PSCW);
}

WINDOW_CASE(fetch_and_op_applies_every_op_to_every_type, .bytes = 32 * KIB)
{
    try_all(w, FETCH_AND_OP, 1, 0, EPOCH_LOCK_ALL);
}

WINDOW_CASE(unaligned_elements_are_combined, .bytes = 128 * KIB)
{
    try_all(w, GET_ACCUMULATE, 8, 3, EPOCH_LOCK);
    try_all(w, FETCH_AND_OP, 1, 29, EPOCH_LOCK);
}

/* A packet holds no whole number of pairs, whose packed size is 6, 12 or 20 bytes. */
WINDOW_CASE(long_accumulates_split_between_elements, .bytes = 160 * KIB)
{
    for (const struct element *element = elements; element < elements + ELEMENT_COUNT; element++) {
        const size_t packed = element->value.bytes + element->second.bytes;
        if (packed == element->extent && packed < MAX_EXTENT)
            continue;

        const farside_op_t op = element->is_pair ? FARSIDE_OP_MAXLOC : FARSIDE_OP_SUM;
        const size_t count = w->bytes / element->extent - 1;
        unsigned char *source = new_zeroed(w->bytes);
        unsigned char *result = new_poisoned(w->bytes);
        unsigned char *expected = new_poisoned(w->bytes);
        struct dice dice = dice_for(0);
        roll_elements(&dice, element, op, source, count);
        roll_elements(&dice, element, op, expected, count + 1);
        memcpy(w->data, expected, w->bytes);

        epoch_open(w, EPOCH_FENCE);
        MUST(farside_get_accumulate(w->win, w->right, at(w, w->right, 0), source, count,
                                    element->type, op, result));
        epoch_close(w, EPOCH_FENCE);

        CHECK_ELEMENTS(element, result, expected, count);
        reference_apply(element, op, expected, source, count);
        CHECK_ELEMENTS(element, w->data, expected, count + 1);
        free(source);
        free(result);
        free(expected);
    }
}

WINDOW_CASE(maxloc_from_all_ranks_spares_the_padding)
{
    const size_t count = 8;
    for (const struct element *element = elements; element < elements + ELEMENT_COUNT; element++) {
        if (!element->is_pair)
            continue;

        const size_t bytes = count * element->extent;
        unsigned char *source = new_zeroed(bytes);
        unsigned char *expected = new_poisoned(bytes);
        struct dice dice = dice_for(0);
        roll_elements(&dice, element, FARSIDE_OP_MAXLOC, expected, count);
        memset(w->data, POISON, w->bytes);
        memcpy(w->data, expected, bytes);
        for (int i = 1; i <= w->ranks; i++) { /* This rank's own pairs are the last. */
            dice = dice_for(1 + (w->rank + i) % w->ranks);
            roll_elements(&dice, element, FARSIDE_OP_MAXLOC, source, count);
            reference_apply(element, FARSIDE_OP_MAXLOC, expected, source, count);
        }

        epoch_open(w, EPOCH_FENCE);
        for (int target = 0; target < w->ranks; target++)
            MUST(farside_accumulate(w->win, target, at(w, target, 0), source, count, element->type,
                                    FARSIDE_OP_MAXLOC));
        epoch_close(w, EPOCH_FENCE);

        CHECK_ELEMENTS(element, w->data, expected, count);
        CHECK_EACH_BYTE(w->data + bytes, POISON, w->bytes - bytes);
        free(source);
        free(expected);
    }
}

WINDOW_CASE(ops_are_refused_on_types_that_lack_them)
{
    unsigned char source[MAX_EXTENT];
    unsigned char *result = new_poisoned(MAX_EXTENT);
    const struct trials trials = {.source = memset(source, 1, MAX_EXTENT), .result = result};
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < COUNT_OF(trials.list); i++) {
        const struct trial trial = {&elements[i / OPS], (farside_op_t)(1 + i % OPS), 0, 1};
        for (enum call call = ACCUMULATE; call <= FETCH_AND_OP; call++) {
            if (!is_allowed(call, trial))
                REFUSED(FARSIDE_ERR_OP, issue(w, call, &trials, trial));
        }
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EACH_BYTE(result, POISON, MAX_EXTENT);
    check_untouched_and_usable(w);
    free(result);
}

/* A miss differs in the last byte alone, and the neighbouring bytes must play no part. */
WINDOW_CASE(compare_and_swap_looks_at_exactly_one_element)
{
    memset(w->data, 1, w->bytes);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < ELEMENT_COUNT; i++) {
        const struct element *element = &elements[i];
        const size_t bytes = element->extent;
        const uint64_t disp = at(w, w->right, i * MAX_EXTENT);
        unsigned char *ones = memset(new_zeroed(bytes), 1, bytes);
        unsigned char *near = memset(new_zeroed(bytes), 1, bytes - 1);
        unsigned char *old = new_poisoned(2 * bytes);
        note("%s", element->name);

        if (is_comparable(element)) {
            MUST(farside_compare_and_swap(w->win, w->right, disp, near, near, element->type, old));
            MUST(farside_compare_and_swap(w->win, w->right, disp, ones, near, element->type,
                                          old + bytes));
            MUST(farside_win_flush(w->win, w->right));
            CHECK_EACH_BYTE(old, 1, 2 * bytes);
        } else {
            REFUSED(FARSIDE_ERR_TYPE, farside_compare_and_swap(w->win, w->right, disp, ones, near,
                                                               element->type, old));
        }
        free(ones);
        free(near);
        free(old);
    }
    epoch_close(w, EPOCH_LOCK_ALL);

    for (size_t i = 0; i < ELEMENT_COUNT; i++) {
        note("%s", elements[i].name);
        unsigned char *last = w->data + i * MAX_EXTENT + elements[i].extent - 1;
        CHECK_EQ(*last, !is_comparable(&elements[i]));
        *last = 1;
    }
    CHECK_EACH_BYTE(w->data, 1, w->bytes);
}

static void apply_every_op_to_single_integers(const struct window *w, int target, size_t word)
{
    struct dice dice = dice_for(0);
    int64_t expected = 0;
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < (size_t)ELEMENT_COUNT * OPS; i++) {
        const struct element *element = &elements[i / OPS];
        const farside_op_t op = (farside_op_t)(1 + i % OPS);
        if (!op_is_defined(op, element) || !is_comparable(element) || element->extent < 4)
            continue;

        note("%s on %s", op_name(op), element->name);
        int64_t source = 0;
        int64_t old = 0;
        roll_elements(&dice, element, op, &source, 1);
        MUST(farside_fetch_and_op(w->win, target, word_at(w, target, word), &source, element->type,
                                  op, &old));
        MUST(farside_win_flush(w->win, target));
        CHECK_ELEMENTS(element, &old, &expected, 1);
        reference_apply(element, op, &expected, &source, 1);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_EQ(w->words[word], expected);
}

WINDOW_CASE(single_integers_hint_keeps_every_op_on_them, .hints = FARSIDE_HINT_SINGLE_INTEGERS)
{
    apply_every_op_to_single_integers(w, w->right, 0);
    apply_every_op_to_single_integers(w, w->rank, 1);
}

WINDOW_CASE(the_networks_atomics_keep_every_op_too,
            .hints = FARSIDE_HINT_SINGLE_INTEGERS | FARSIDE_HINT_ANY_ORDER)
{
    apply_every_op_to_single_integers(w, w->right, 0);
    apply_every_op_to_single_integers(w, w->rank, 1);
}

WINDOW_CASE(single_integers_hint_refuses_the_rest, .hints = FARSIDE_HINT_SINGLE_INTEGERS)
{
    const int64_t ones[] = {1, 1};
    const farside_op_t sum = FARSIDE_OP_SUM;
    const int right = w->right;
    epoch_open(w, EPOCH_LOCK_ALL);
    REFUSED(FARSIDE_ERR_TYPE,
            farside_accumulate(w->win, right, at(w, right, 0), ones, 2, FARSIDE_INT64, sum));
    REFUSED(FARSIDE_ERR_TYPE,
            farside_accumulate(w->win, right, at(w, right, 0), ones, 1, FARSIDE_DOUBLE, sum));
    REFUSED(FARSIDE_ERR_TYPE,
            farside_accumulate(w->win, right, at(w, right, 0), ones, 1, FARSIDE_INT16, sum));
    REFUSED(FARSIDE_ERR_TYPE,
            farside_accumulate(w->win, right, at(w, right, 4), ones, 1, FARSIDE_INT64, sum));
    epoch_close(w, EPOCH_LOCK_ALL);
    check_untouched_and_usable(w);
}

/* The target is one block of several pieces, and then every other element. */
WINDOW_CASE(an_accumulate_may_scale_its_source, .bytes = 300 * KIB)
{
    const size_t count = w->bytes / (2 * sizeof(double));
    const double scale[2] = {0, 2}; /* Times 2i. */
    double *source = new_zeroed(w->bytes);
    for (size_t i = 0; i < 2 * count; i++)
        source[i] = (double)i;
    farside_type_t *sparse;
    MUST(farside_type_vector(count, 1, 2, FARSIDE_DOUBLE, &sparse));
    MUST(farside_type_commit(sparse));

    const farside_layout_t complex = farside_layout(count, FARSIDE_DOUBLE_COMPLEX);
    const uint64_t disp = at(w, w->right, 0);
    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(farside_accumulate_scaled(w->win, w->right, disp, complex, source, complex, scale));
    MUST(farside_accumulate_scaled(w->win, w->right, disp, farside_layout(1, sparse), source,
                                   farside_layout(1, sparse), &(double){-3}));
    REFUSED(FARSIDE_ERR_ARG,
            farside_accumulate_scaled(w->win, w->right, disp, complex, source, complex, NULL));
    REFUSED(FARSIDE_ERR_TYPE, farside_accumulate_scaled(w->win, w->right, disp, complex, source,
                                                        farside_layout(1, sparse), scale));
    epoch_close(w, EPOCH_LOCK_ALL);

    size_t wrong = 0;
    const double *sums = (double *)w->data;
    for (size_t i = 0; i < 2 * count; i += 2)
        wrong += sums[i] != -2 * source[i + 1] - 3 * source[i] || sums[i + 1] != 2 * source[i] ||
                 source[i] != (double)i;
    CHECK_EQ(wrong, 0);
    MUST(farside_type_free(sparse));
    free(source);
}

CASE(the_predefined_types_have_names)
{
    const farside_type_t *type = NULL;
    for (const struct element *element = elements; element < elements + ELEMENT_COUNT; element++) {
        MUST(farside_type_named(element->name, &type));
        CHECK(type == element->type);
    }
    MUST(farside_type_named("farside_Int8", &type));
    REFUSED(FARSIDE_ERR_TYPE, farside_type_named("int", &type));
    CHECK(type == FARSIDE_INT8);
}
