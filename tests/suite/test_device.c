/* Data moves rightly between all kinds of memory. These cases need no stand-in. */
#include "harness/device_window.h"
#include "harness/elements.h"
#include "harness/suite.h"

#define SLOTS 6
#define SHORT_SLOT (16 * KIB)
#define LONG_SLOT (3 * MIB)

/* ---- Generated operations ------------------------------------------------------------------- */

enum call {
    PUT,
    GET,
    ACCUMULATE,
    FETCH,
    CALLS
};

struct buffer {
    struct shape shape;
    enum memory memory;
    unsigned char *model; /* Its block, as it should be in the end. */
    unsigned char *block;
};

/* Every rank makes the same, and issues it in one slot of the rank `distance` to its right. */
struct trial {
    enum call call;
    const struct element *element;
    farside_op_t op;
    int distance;
    bool has_request;
    struct shape target;
    struct buffer source, result;
};

static bool is_padded(const struct element *element)
{
    return element->value.bytes + element->second.bytes != element->extent;
}

static struct shape rows_of(size_t count, size_t length, const struct element *element)
{
    struct shape shape = {.bytes = count * element->extent};
    struct byte_map *map = &shape.random.map;
    shape.random.type = new_vector(count / length, length, (int64_t)length + 1, element->type);
    shape.layout = farside_layout(1, shape.random.type);
    shape.span = (count + count / length) * element->extent;
    map->offsets = new_words(shape.bytes, 0);
    for (size_t i = 0; i < shape.bytes; i++)
        map->offsets[i] = (int64_t)(i + i / (length * element->extent) * element->extent);
    return shape;
}

/* A shape with exactly `count` elements, which is a block, or rows with gaps. */
static struct shape shape_for(struct dice *dice, size_t count, const struct element *element)
{
    size_t length = 1 + roll_below(dice, 8);
    while (count % length != 0)
        length--;
    return roll(dice) % 2 == 0 ? shape_plain(count, element->type)
                               : rows_of(count, length, element);
}

static void make_buffer(struct dice *dice, struct buffer *buffer, struct shape shape,
                        const void *packed)
{
    const enum memory memory = roll(dice) % 3 == 0 ? IN_DEVICE : any_memory(roll(dice));
    *buffer = (struct buffer){shape, memory, .model = new_poisoned(shape.span)};
    if (packed != NULL)
        shape_scatter(&shape, packed, shape.bytes, buffer->model);
    buffer->block = gpu_new(buffer->memory, buffer->model, shape.span);
}

/* It fills `before` and `after` with what the slot holds. */
static void make_trial(struct dice *dice, struct trial *trial, size_t room, unsigned char *before,
                       unsigned char *after)
{
    *trial = (struct trial){(enum call)roll_below(dice, CALLS), .distance = roll(dice) % 4 != 0,
                            .has_request = roll(dice) % 2};
    do {
        trial->element = &elements[roll_below(dice, ELEMENT_COUNT)];
        trial->op = (farside_op_t)(1 + roll_below(dice, FARSIDE_OP_NO_OP - (trial->call != FETCH)));
    } while (is_padded(trial->element) || !op_is_defined(trial->op, trial->element) ||
             (room > SHORT_SLOT && trial->element->extent < WORD));
    if (trial->call == PUT || trial->call == GET)
        trial->op = trial->call == PUT ? FARSIDE_OP_REPLACE : FARSIDE_OP_NO_OP;

    /* One of the three ends may have any type, and the others are made to match it. */
    const struct element *element = trial->element;
    const size_t odd = room > SHORT_SLOT ? 3 : roll_below(dice, 4);
    struct shape shapes[3];
    const size_t most = room / 2 / element->extent;
    size_t count = 1 + roll_below(dice, room > SHORT_SLOT ? most : most >> 3 * roll_below(dice, 3));
    if (odd < 3) {
        shapes[odd] = shape_random(
            dice, (struct random_type_options){element->type, .max_span = room, .writable = true});
        count = shapes[odd].bytes / element->extent;
    }
    for (size_t i = 0; i < 3; i++) {
        if (i != odd)
            shapes[i] = 2 * count * element->extent <= room ? shape_for(dice, count, element)
                                                            : shape_plain(count, element->type);
    }
    trial->target = shapes[0];

    const size_t bytes = count * element->extent;
    unsigned char *old = new_zeroed(bytes), *operands = new_zeroed(bytes);
    roll_elements(dice, element, trial->op, old, count);
    roll_elements(dice, element, trial->op, operands, count);
    make_buffer(dice, &trial->source, shapes[1], operands);
    make_buffer(dice, &trial->result, shapes[2], NULL);
    shape_scatter(&trial->target, old, bytes, before);
    if (trial->call == GET || trial->call == FETCH)
        shape_scatter(&shapes[2], old, bytes, trial->result.model);
    reference_apply(element, trial->op, old, operands, count);
    shape_scatter(&trial->target, old, bytes, after);
    free(old);
    free(operands);
}

static void issue(const struct window *w, const struct trial *trial, size_t slot_start)
{
    const int rank = (w->rank + trial->distance) % w->ranks;
    const uint64_t disp = at(w, rank, slot_start + trial->target.lead);
    const farside_layout_t target = trial->target.layout, from = trial->source.shape.layout,
                           to = trial->result.shape.layout;
    const void *source = trial->source.block + trial->source.shape.lead;
    void *result = trial->result.block + trial->result.shape.lead;
    farside_request_t *request = NULL, **wanted = trial->has_request ? &request : NULL;
    if (trial->call == PUT)
        MUST(farside_put_typed(w->win, rank, disp, target, source, from, wanted));
    else if (trial->call == GET)
        MUST(farside_get_typed(w->win, rank, disp, target, result, to, wanted));
    else if (trial->call == ACCUMULATE)
        MUST(farside_accumulate_typed(w->win, rank, disp, target, source, from, trial->op, wanted));
    else
        MUST(farside_get_accumulate_typed(w->win, rank, disp, target, source, from, trial->op,
                                          result, to, wanted));
    MUST(farside_request_wait(&request));
}

/* The data must be the same numbers, and the gaps the same bytes. */
static void check_block(const struct trial *trial, const struct shape *shape, unsigned char *actual,
                        const unsigned char *model, size_t span)
{
    unsigned char *found = new_zeroed(shape->bytes), *expected = new_zeroed(shape->bytes);
    shape_gather(shape, actual, shape->bytes, found);
    shape_gather(shape, model, shape->bytes, expected);
    CHECK_ELEMENTS(trial->element, found, expected, shape->bytes / trial->element->extent);
    shape_scatter(shape, expected, shape->bytes, actual);
    CHECK_BYTES(actual, model, span);
    free(found);
    free(expected);
}

static void describe(const struct trial *trial, const struct window *w)
{
    note("call %d, %s on %zu bytes of %s, from %s and to %s, %d along, on %s %s", trial->call,
         op_name(trial->op), trial->target.bytes, trial->element->name,
         memory_name(trial->source.memory), memory_name(trial->result.memory), trial->distance,
         flavor_name(w->flavor), memory_name(w->memory));
}

static void check_result(const struct trial *trial)
{
    const struct buffer *result = &trial->result;
    unsigned char *actual = gpu_read(result->block, result->shape.span);
    if (trial->call == GET || trial->call == FETCH)
        check_block(trial, &result->shape, actual, result->model, result->shape.span);
    free(actual);
}

static void free_buffer(struct buffer *buffer)
{
    gpu_free(buffer->memory, buffer->block);
    shape_free(&buffer->shape);
    free(buffer->model);
}

static void run_round(const struct window *w, struct dice *dice, size_t slots)
{
    const size_t room = w->bytes / slots;
    const enum epoch epoch = (enum epoch)roll_below(dice, EPOCH_KINDS);
    unsigned char *before = new_poisoned(w->bytes), *after = new_poisoned(w->bytes);
    struct trial trials[SLOTS];
    for (size_t i = 0; i < slots; i++)
        make_trial(dice, &trials[i], room, before + i * room, after + i * room);
    gpu_copy(w->base, before, w->bytes);

    epoch_open(w, epoch);
    for (size_t i = 0; i < slots; i++) {
        describe(&trials[i], w);
        issue(w, &trials[i], i * room);
        if (trials[i].has_request)
            check_result(&trials[i]);
    }
    epoch_close(w, epoch);

    gpu_copy(before, w->base, w->bytes);
    for (size_t i = 0; i < slots; i++) {
        describe(&trials[i], w);
        check_block(&trials[i], &trials[i].target, before + i * room, after + i * room, room);
        check_result(&trials[i]);
        shape_free(&trials[i].target);
        free_buffer(&trials[i].source);
        free_buffer(&trials[i].result);
    }
    free(before);
    free(after);
}

/* Neighbouring ranks have their segments in different kinds of memory, on two windows of three. */
static void run_rounds(size_t windows, size_t rounds, size_t slots, size_t room)
{
    struct dice dice = dice_for(0);
    for (size_t i = 0, first = roll_below(&dice, 9); i < windows; i++) {
        const uint64_t mixture = roll(&dice);
        const enum memory memory =
            (first + i) / 3 % 3 == 0 ? IN_DEVICE : any_memory(mixture / 2 + (size_t)suite.rank);
        struct window *w = device_window_open(device_flavor(first + i), memory, slots * room);
        for (size_t round = 0; round < rounds; round++)
            run_round(w, &dice, slots);
        device_window_close(w);
    }
}

CASE(random_operations_join_all_kinds_of_memory, .needs = NEEDS_GPU)
{
    run_rounds(9, suite.full ? 100 : 6, SLOTS, SHORT_SLOT);
}

CASE(long_operations_pass_through_every_buffer, .needs = NEEDS_GPU)
{
    run_rounds(suite.full ? 9 : 3, suite.full ? 12 : 1, 1, LONG_SLOT);
}

/* Each alignment takes another kernel, or another way through one. */
CASE(every_op_is_right_on_every_element_at_every_alignment, .needs = NEEDS_GPU)
{
    const size_t count = 592, room = count * MAX_EXTENT + 16;
    struct window *w = device_window_open(ALLOCATED, IN_DEVICE, room);
    struct dice dice = dice_for((uint64_t)w->rank);
    unsigned char *source = gpu_new(IN_DEVICE, NULL, room),
                  *result = gpu_new(IN_DEVICE, NULL, room);
    unsigned char *model = new_zeroed(room), *operands = new_zeroed(room),
                  *found = new_zeroed(room);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; w->rank == 0 && i < (size_t)ELEMENT_COUNT * FARSIDE_OP_NO_OP; i++) {
        const struct element *element = &elements[i % ELEMENT_COUNT];
        const farside_op_t op = (farside_op_t)(1 + i / ELEMENT_COUNT);
        const size_t bytes = count * element->extent;
        for (size_t shift = 1; shift <= 16 && op_is_defined(op, element); shift *= 2) {
            note("%s on %s, %zu bytes along", op_name(op), element->name, shift);
            roll_elements(&dice, element, op, memset(model, POISON, bytes), count);
            roll_elements(&dice, element, op, operands, count);
            gpu_copy(w->base + shift, model, bytes);
            gpu_copy(source, operands, bytes);
            gpu_copy(result, memset(found, POISON, bytes), bytes);
            MUST(
                farside_get_accumulate(w->win, 0, shift, source, count, element->type, op, result));
            MUST(farside_win_flush(w->win, 0));
            gpu_copy(found, result, bytes);
            CHECK_ELEMENTS(element, found, model, count);
            reference_apply(element, op, model, operands, count);
            gpu_copy(found, w->base + shift, bytes);
            CHECK_ELEMENTS(element, found, model, count);
        }
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    gpu_free(IN_DEVICE, source);
    gpu_free(IN_DEVICE, result);
    free(model);
    free(operands);
    free(found);
    device_window_close(w);
}

/* ---- Atomicity and order -------------------------------------------------------------------- */

#define COUNTERS 2048

/* Accumulates from a device run on the origin's, and the others on the target's. */
CASE(no_update_is_lost_between_the_devices_that_apply_them, .needs = NEEDS_GPU)
{
    const int64_t rounds = suite.full ? 2000 : 60;
    int64_t *ones = new_words(COUNTERS, 1);
    void *sources[] = {ones, gpu_new(IN_DEVICE, ones, COUNTERS * WORD)};
    for (size_t i = 0; i < 3; i++) {
        struct window *w = device_window_open(device_flavor(i), IN_DEVICE, COUNTERS * WORD);
        struct dice dice = dice_for((uint64_t)w->rank);
        epoch_open(w, EPOCH_LOCK_ALL);
        for (int64_t round = 0; round < rounds; round++)
            MUST(farside_accumulate(w->win, 0, at(w, 0, 0), sources[roll(&dice) % 2], COUNTERS,
                                    FARSIDE_INT64, FARSIDE_OP_SUM));
        epoch_close(w, EPOCH_LOCK_ALL);

        int64_t *sums = gpu_read(w->base, w->bytes);
        CHECK_EACH_WORD(sums, w->rank == 0 ? rounds * w->ranks : 0, COUNTERS);
        free(sums);
        device_window_close(w);
    }
    gpu_free(IN_DEVICE, sources[1]);
    free(ones);
}

CASE(accumulates_keep_their_order_whatever_their_buffers, .needs = NEEDS_GPU)
{
    enum {
        STEPS = 40
    };
    int64_t steps[STEPS];
    for (size_t i = 0; i < STEPS; i++)
        steps[i] = (int64_t)i + 1;
    const int64_t *sources[] = {steps, gpu_new(IN_DEVICE, steps, sizeof steps)};
    int64_t *results[] = {new_words(STEPS, 0), gpu_new(IN_DEVICE, NULL, sizeof steps)};
    struct dice dice = dice_for(0);
    for (size_t flavor = 0; flavor < 3; flavor++) {
        struct window *w = device_window_open(device_flavor(flavor), IN_DEVICE, WORD);
        const uint64_t disp = at(w, w->right, 0), ways = roll(&dice), ends = roll(&dice);
        epoch_open(w, EPOCH_LOCK);
        for (size_t i = 0; i < STEPS; i += 2) {
            MUST(farside_accumulate(w->win, w->right, disp, &sources[ways >> i & 1][i], 1,
                                    FARSIDE_INT64, FARSIDE_OP_REPLACE));
            MUST(farside_compare_and_swap(w->win, w->right, disp, &sources[ends >> i & 1][i],
                                          &sources[ways >> (i + 1) & 1][i + 1], FARSIDE_INT64,
                                          &results[ends >> (i + 1) & 1][i]));
        }
        epoch_close(w, EPOCH_LOCK);
        for (size_t i = 0; i < STEPS; i += 2)
            CHECK_EQ(read_word(results[ends >> (i + 1) & 1], i), steps[i]);
        CHECK_EQ(read_word(w->base, 0), STEPS);
        device_window_close(w);
    }
    gpu_free(IN_DEVICE, (void *)sources[1]);
    gpu_free(IN_DEVICE, results[1]);
    free(results[0]);
}

CASE(a_put_within_a_devices_own_segment_may_overlap, .needs = NEEDS_GPU)
{
    struct window *w = device_window_open(device_flavor(suite.seed), IN_DEVICE, KIB + WORD);
    void *data = new_filled(KIB, 0);
    gpu_copy(w->base, data, KIB);
    epoch_open(w, EPOCH_FENCE);
    MUST(farside_put(w->win, w->rank, at(w, w->rank, WORD), w->base, KIB));
    epoch_close(w, EPOCH_FENCE);
    gpu_copy(data, w->base + WORD, KIB);
    CHECK_FILLED(data, KIB, 0);
    free(data);
    device_window_close(w);
}

CASE(pairs_on_a_device_keep_their_padding, .needs = NEEDS_GPU)
{
    const size_t count = 100, bytes = count * MAX_EXTENT;
    for (enum memory memory = IN_HOST; memory <= IN_DEVICE; memory++) {
        struct window *w = device_window_open(ON_MALLOC, memory, bytes);
        for (const struct element *pair = elements; pair < elements + ELEMENT_COUNT; pair++) {
            if (!pair->is_pair)
                continue;
            struct dice dice = dice_for(pair->extent);
            unsigned char *operands = new_zeroed(bytes), *model = new_poisoned(bytes);
            roll_elements(&dice, pair, FARSIDE_OP_MINLOC, operands, count);
            roll_elements(&dice, pair, FARSIDE_OP_MINLOC, model, count);
            void *source = gpu_new(IN_DEVICE, operands, bytes);
            gpu_copy(w->base, model, bytes);
            epoch_open(w, EPOCH_FENCE);
            MUST(farside_accumulate(w->win, w->right, 0, source, count, pair->type,
                                    FARSIDE_OP_MINLOC));
            epoch_close(w, EPOCH_FENCE);

            reference_apply(pair, FARSIDE_OP_MINLOC, model, operands, count);
            gpu_copy(operands, w->base, bytes);
            CHECK_ELEMENTS(pair, operands, model, count);
            gpu_free(IN_DEVICE, source);
            free(operands);
            free(model);
        }
        device_window_close(w);
    }
}

/* ---- Signals, messages and the other calls -------------------------------------------------- */

CASE(a_signal_on_a_device_follows_its_data, .needs = NEEDS_GPU)
{
    const size_t words = 40000;
    struct dice dice = dice_for(0);
    for (size_t flavor = 0; flavor < 3; flavor++) {
        struct window *w = device_window_open(device_flavor(flavor), IN_DEVICE, (words + 1) * WORD);
        epoch_open(w, EPOCH_LOCK_ALL);
        for (int64_t round = 1; round <= 8; round++) {
            const size_t count = 1 + roll_below(&dice, words >> roll_below(&dice, 14));
            const enum memory memory = any_memory(roll(&dice));
            int64_t *data = new_words(count, round);
            void *source = gpu_new(memory, data, count * WORD);
            MUST(farside_put_signal(
                w->win, w->right, word_at(w, w->right, 1), source, count * WORD,
                farside_signal(at(w, w->right, 0), FARSIDE_OP_REPLACE, (uint64_t)round)));
            farside_watch_t watch =
                farside_watch(at(w, w->rank, 0), FARSIDE_COMPARE_EQ, (uint64_t)round);
            MUST(farside_signal_wait(w->win, 1, &watch, 1, FARSIDE_FOREVER));
            gpu_copy(data, w->base + WORD, count * WORD);
            CHECK_EACH_WORD(data, round, count);
            MUST(farside_win_flush_all(w->win));
            settle(w);
            gpu_free(memory, source);
            free(data);
        }
        epoch_close(w, EPOCH_LOCK_ALL);
        device_window_close(w);
    }
}

static void check_payload(void *arg, const farside_message_t *message)
{
    void *copy = gpu_read(message->payload, message->payload_bytes);
    CHECK_FILLED(copy, message->payload_bytes, message->payload_bytes);
    atomic_fetch_add((atomic_size_t *)arg, message->payload_bytes);
    free(copy);
}

/* A payload that is sent arrives on the host, and one that is put lies in the window. */
CASE(a_payload_may_be_on_a_device, .needs = NEEDS_GPU)
{
    static const size_t sizes[] = {8, 3000, 100000, 2 * MIB + 1};
    struct window *w = device_window_open(device_flavor(suite.seed), IN_DEVICE, 3 * MIB);
    atomic_size_t arrived = 0;
    MUST(farside_am_register(0, check_payload, &arrived, 0));
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const farside_layout_t layout = farside_layout(sizes[i], FARSIDE_BYTE);
        void *data = new_filled(sizes[i], sizes[i]), *payload = gpu_new(IN_DEVICE, data, sizes[i]);
        farside_request_t *request;
        MUST(farside_am_send(NULL, w->right, 0, NULL, 0, payload, sizes[i]));
        MUST(farside_am_send_typed(NULL, w->right, 0, NULL, 0, payload, layout, &request));
        MUST(farside_request_wait(&request));
        MUST(farside_am_put(w->win, w->right, at(w, w->right, 0), layout, i % 2 ? payload : data,
                            layout, 0, NULL, 0));
        MUST(farside_am_quiesce());
        CHECK_EQ(atomic_exchange(&arrived, 0), 3 * sizes[i]);
        settle(w);
        gpu_free(IN_DEVICE, payload);
        free(data);
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    MUST(farside_am_register(0, NULL, NULL, 0));
    device_window_close(w);
}

/* The target has no handler until the sender's call has returned. */
CASE(a_long_payload_with_a_request_does_not_wait_for_its_target, .needs = NEEDS_GPU)
{
    void *data = new_filled(MIB, MIB), *payload = gpu_new(IN_DEVICE, data, MIB);
    atomic_size_t arrived = 0;
    farside_request_t *request;
    MUST(farside_am_send_typed(NULL, (suite.rank + 1) % suite.ranks, 0, NULL, 0, payload,
                               farside_layout(MIB, FARSIDE_BYTE), &request));
    MUST(farside_team_barrier(suite.world));
    MUST(farside_am_register(0, check_payload, &arrived, 0));
    MUST(farside_request_wait(&request));
    MUST(farside_am_quiesce());
    CHECK_EQ(arrived, MIB);
    MUST(farside_am_register(0, NULL, NULL, 0));
    gpu_free(IN_DEVICE, payload);
    free(data);
}

CASE(global_pointers_and_scaled_accumulates_take_device_buffers, .needs = NEEDS_GPU)
{
    int64_t *words = gpu_new(IN_DEVICE, (int64_t[]){5, 0}, 2 * WORD);
    const farside_layout_t one = farside_layout(1, FARSIDE_INT64);
    farside_ptr_t ptr;
    MUST(farside_global_start());
    MUST(farside_global_alloc_symmetric(WORD, 0, &ptr));
    const int right = (suite.rank + 1) % suite.ranks;
    const farside_ptr_t there = farside_ptr_on(ptr, right);
    MUST(farside_global_put(there, words, WORD, NULL));
    MUST(farside_global_flush());
    MUST(farside_accumulate_scaled(farside_global_window(), right, farside_ptr_disp(there), one,
                                   words, one, &(int64_t){3}));
    MUST(farside_global_fetch_and_op(there, words, FARSIDE_INT64, FARSIDE_OP_SUM, &words[1], NULL));
    MUST(farside_global_flush());
    CHECK_EQ(read_word(words, 1), 20);
    MUST(farside_global_free_symmetric(ptr));
    gpu_free(IN_DEVICE, words);
}
