/* Datatypes in transfers: at either end or both, of any size, and however short their lives. */
#include "harness/elements.h"
#include "harness/suite.h"

/* Every rank has the same two shapes. The block at each end is compared whole, gaps and all. */
static void send_from_the_shorter(const struct window *w, const struct shape *near,
                                  const struct shape *far)
{
    const bool puts = near->bytes <= far->bytes;
    const size_t bytes = smaller(near->bytes, far->bytes);
    const uint64_t disp = at(w, w->right, far->lead);
    unsigned char *block = new_filled(near->span, 1);
    unsigned char *expected_near = new_filled(near->span, 1);
    unsigned char *expected_far = new_filled(far->span, 2);
    unsigned char *packed = new_zeroed(bytes);
    fill(w->data, far->span, 2);

    epoch_open(w, EPOCH_FENCE);
    if (puts)
        MUST(farside_put_typed(w->win, w->right, disp, far->layout, block + near->lead,
                               near->layout, NULL));
    else
        MUST(farside_get_typed(w->win, w->right, disp, far->layout, block + near->lead,
                               near->layout, NULL));
    epoch_close(w, EPOCH_FENCE);

    shape_gather(puts ? near : far, puts ? expected_near : expected_far, bytes, packed);
    shape_scatter(puts ? far : near, packed, bytes, puts ? expected_far : expected_near);
    CHECK_BYTES(w->data, expected_far, far->span);
    CHECK_BYTES(block, expected_near, near->span);
    free(block);
    free(expected_near);
    free(expected_far);
    free(packed);
}

/* The shorter end sends, so most transfers stop part of the way through the other's layout. */
WINDOW_CASE(random_types_meet_at_both_ends, .bytes = 256 * KIB)
{
    struct dice dice = dice_for(0);
    for (size_t round = 0; round < larger(scaled(w, 600), 30); round++) {
        note("round %zu", round);
        const struct random_type_options options = {
            .element = elements[roll_below(&dice, ELEMENT_COUNT)].type,
            .max_elements = round % 8 == 0 ? 20000 : 300,
            .max_span = w->bytes,
            .writable = true};
        struct shape near = shape_random(&dice, options);
        struct shape far = shape_random(&dice, options);
        send_from_the_shorter(w, &near, &far);
        shape_free(&near);
        shape_free(&far);
    }
}

WINDOW_CASE(types_of_mixed_elements_travel, .bytes = 256 * KIB)
{
    struct dice dice = dice_for(0);
    for (size_t round = 0; round < larger(scaled(w, 200), 10); round++) {
        note("round %zu", round);
        struct shape mixed = shape_random(
            &dice, (struct random_type_options){.max_span = w->bytes, .writable = true});
        const struct shape packed = shape_plain(mixed.bytes, FARSIDE_BYTE);
        send_from_the_shorter(w, &mixed, &mixed);
        send_from_the_shorter(w, &packed, &mixed);
        shape_free(&mixed);
    }
}

/* Moves whole elements between an array and the places that a shape lists. */
static void spread(const struct element *element, const struct shape *shape, size_t count,
                   const unsigned char *array, unsigned char *block)
{
    const size_t packed = element->value.bytes + element->second.bytes;
    for (size_t i = 0; i < count; i++)
        reference_apply(element, FARSIDE_OP_REPLACE,
                        block + shape->lead + shape->random.map.offsets[i * packed],
                        array + i * element->extent, 1);
}

static void accumulate_with_shapes(const struct window *w, const struct element *element,
                                   farside_op_t op, const struct shape *far,
                                   const struct shape *near, struct dice *dice)
{
    const size_t packed = element->value.bytes + element->second.bytes;
    const size_t count = far->bytes / packed;
    const farside_layout_t array = farside_layout(count, element->type);
    const uint64_t disp = at(w, w->right, far->lead);
    unsigned char *source = new_poisoned(count * element->extent);
    unsigned char *values = new_poisoned(count * element->extent);
    unsigned char *after = new_poisoned(count * element->extent);
    unsigned char *result = new_poisoned(near->span);
    unsigned char *expected = new_poisoned(near->span);
    unsigned char *spread_source = new_poisoned(far->span);
    roll_elements(dice, element, op, source, count);
    roll_elements(dice, element, op, values, count);
    spread(element, far, count, values, memset(w->data, POISON, far->span));
    spread(element, far, count, source, spread_source);
    spread(element, near, count, values, expected);

    const bool gaps = roll_below(dice, 2) == 0;
    epoch_open(w, EPOCH_FENCE);
    MUST(farside_get_accumulate_typed(
        w->win, w->right, disp, far->layout, gaps ? spread_source + far->lead : source,
        gaps ? far->layout : array, op, result + near->lead, near->layout, NULL));
    MUST(farside_accumulate_typed(w->win, w->right, disp, far->layout,
                                  gaps ? source : spread_source + far->lead,
                                  gaps ? array : far->layout, op, NULL));
    MUST(farside_get_accumulate_typed(w->win, w->right, disp, far->layout, NULL, array,
                                      FARSIDE_OP_NO_OP, after, array, NULL));
    epoch_close(w, EPOCH_FENCE);

    CHECK_BYTES(result, expected, near->span);
    reference_apply(element, op, values, source, count);
    reference_apply(element, op, values, source, count);
    CHECK_ELEMENTS(element, after, values, count);
    spread(element, far, count, after, spread_source);
    CHECK_BYTES(w->data, spread_source, far->span);
    free(source);
    free(values);
    free(after);
    free(result);
    free(expected);
    free(spread_source);
}

WINDOW_CASE(accumulates_take_random_types, .bytes = 256 * KIB)
{
    struct dice dice = dice_for(0);
    for (size_t round = 0; round < larger(scaled(w, 400), 20); round++) {
        const struct element *element = &elements[roll_below(&dice, ELEMENT_COUNT)];
        farside_op_t op;
        do
            op = (farside_op_t)(1 + roll_below(&dice, FARSIDE_OP_REPLACE));
        while (!op_is_defined(op, element));
        note("round %zu, %s on %s", round, op_name(op), element->name);

        const struct random_type_options options = {.element = element->type,
                                                    .max_elements = round % 8 == 0 ? 10000 : 300,
                                                    .max_span = w->bytes,
                                                    .writable = true};
        struct shape shapes[2];
        for (size_t i = 0; i < 2; i++)
            shapes[i] = shape_random(&dice, options);
        const bool shorter = shapes[1].bytes < shapes[0].bytes;
        accumulate_with_shapes(w, element, op, &shapes[shorter], &shapes[!shorter], &dice);
        shape_free(&shapes[0]);
        shape_free(&shapes[1]);
    }
}

WINDOW_CASE(lower_bounds_and_absolute_addresses_are_honoured)
{
    const farside_layout_t one = farside_layout(1, FARSIDE_INT32);
    int32_t ints[] = {11, 22, 0};
    const int64_t places[] = {4, (intptr_t)&ints[1], (intptr_t)&ints[2],
                              (int64_t)at(w, w->right, 8)};
    farside_layout_t at_place[COUNT_OF(places)];
    farside_type_t *types[COUNT_OF(places)];
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        MUST(farside_type_hindexed_block(1, 1, &places[i], FARSIDE_INT32, &types[i]));
        at_place[i] = farside_layout(1, committed(types[i]));
    }

    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(farside_put_typed(w->win, w->right, at(w, w->right, 0), one, ints, at_place[0], NULL));
    MUST(farside_put_typed(w->win, w->right, at(w, w->right, 0), at_place[0], NULL, at_place[1],
                           NULL));
    MUST(farside_accumulate_typed(w->win, w->right, 0, at_place[3], NULL, at_place[1],
                                  FARSIDE_OP_SUM, NULL));
    MUST(farside_win_flush(w->win, w->right));
    MUST(farside_get_typed(w->win, w->right, 0, at_place[3], NULL, at_place[2], NULL));
    epoch_close(w, EPOCH_LOCK_ALL);

    CHECK_BYTES(w->data, ((int32_t[]){22, 22, 22, 0}), 4 * sizeof(int32_t));
    CHECK_EQ(ints[2], 22);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        MUST(farside_type_free(types[i]));
}

WINDOW_CASE(the_plain_calls_take_derived_types)
{
    const int64_t source[] = {1, -1, 2, 3, -1, 4};
    int64_t result[] = {9, 9, 9, 9, 9, 9};
    farside_type_t *ends = new_vector(2, 1, 2, FARSIDE_INT64);
    const uint64_t disp = at(w, w->right, 0);
    epoch_open(w, EPOCH_PSCW);
    MUST(farside_accumulate(w->win, w->right, disp, source, 2, ends, FARSIDE_OP_SUM));
    MUST(farside_get_accumulate(w->win, w->right, disp, source, 2, ends, FARSIDE_OP_PROD, result));
    epoch_close(w, EPOCH_PSCW);
    CHECK_BYTES(result, ((int64_t[]){1, 9, 2, 3, 9, 4}), sizeof result);
    CHECK_BYTES(w->words, ((int64_t[]){1, 0, 4, 9, 0, 16, 0}), 7 * WORD);
    MUST(farside_type_free(ends));
}

WINDOW_CASE(a_layout_that_is_only_read_may_repeat_bytes)
{
    const size_t count = 100;
    farside_type_t *same = new_vector(count, 1, 0, FARSIDE_INT64);
    const farside_layout_t array = farside_layout(count, FARSIDE_INT64);
    int64_t *result = new_words(count, 0);
    w->words[count] = 6;
    epoch_open(w, EPOCH_FENCE);
    MUST(farside_put_typed(w->win, w->right, at(w, w->right, 0), array, &w->words[count],
                           farside_layout(1, same), NULL));
    MUST(farside_get_typed(w->win, w->right, word_at(w, w->right, count), farside_layout(1, same),
                           result, array, NULL));
    epoch_close(w, EPOCH_FENCE);
    CHECK_EACH_WORD(w->words, 6, count + 1);
    CHECK_EACH_WORD(result, 6, count);
    MUST(farside_type_free(same));
    free(result);
}

WINDOW_CASE(empty_layouts_move_nothing)
{
    farside_type_t *hollow = new_vector(3, 0, 5, FARSIDE_INT64);
    const farside_layout_t empties[] = {farside_layout(0, FARSIDE_INT64),
                                        farside_layout(4, hollow)};
    const uint64_t disp = at(w, w->right, 0);
    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t i = 0; i < 4; i++) {
        const farside_layout_t far = empties[i % 2];
        const farside_layout_t near = empties[i / 2];
        farside_request_t *request;
        MUST(farside_put_typed(w->win, w->right, disp, far, NULL, near, NULL));
        MUST(farside_get_typed(w->win, w->right, disp, far, NULL, near, &request));
        MUST(farside_request_wait(&request));
        MUST(farside_get_accumulate_typed(w->win, w->right, disp, far, NULL, near, FARSIDE_OP_SUM,
                                          NULL, near, NULL));
    }
    epoch_close(w, EPOCH_LOCK_ALL);
    check_untouched_and_usable(w);
    MUST(farside_type_free(hollow));
}

static farside_type_t *new_scatter(size_t count, const int64_t *places)
{
    farside_type_t *type;
    MUST(farside_type_indexed_block(count, 1, places, FARSIDE_INT64, &type));
    return committed(type);
}

/*
 * More types than a target's cache can hold, all in one epoch. Half are used again later, and the
 * others are freed at once, so that a new type often has the address of an old one.
 */
WINDOW_CASE(types_come_and_go_while_in_use, .bytes = 32 * KIB)
{
    const size_t count = w->bytes / WORD;
    const size_t rounds = larger(scaled(w, 20000), 3000);
    const int64_t ones[] = {1, 1, 1};
    const farside_layout_t three = farside_layout(3, FARSIDE_INT64);
    int64_t *expected = new_words(count, 0);
    farside_type_t **kept = new_zeroed(rounds * sizeof *kept);
    struct dice dice = dice_for(0);

    epoch_open(w, EPOCH_FENCE);
    for (size_t i = 0; i < 2 * rounds; i++) {
        farside_type_t **type = &kept[i % rounds];
        if (i < rounds) {
            int64_t places[3];
            for (size_t j = 0; j < 3; j++) {
                places[j] = (int64_t)(3 * roll_below(&dice, count / 3) + j);
                expected[places[j]] += 1 + (int64_t)i % 2;
            }
            *type = new_scatter(3, places);
        }
        if (*type != NULL)
            MUST(farside_accumulate_typed(w->win, w->right, at(w, w->right, 0),
                                          farside_layout(1, *type), ones, three, FARSIDE_OP_SUM,
                                          NULL));
        if (i % 2 == 0 || i >= rounds) {
            MUST(farside_type_free(*type));
            *type = NULL;
        }
    }
    epoch_close(w, EPOCH_FENCE);
    CHECK_BYTES(w->words, expected, w->bytes);
    free(expected);
    free(kept);
}

/*
 * The operations wait at the target behind a lock. Meanwhile their type is freed, and others, sent
 * on a second window, push its description out of any cache.
 */
WINDOW_CASE(a_parked_operation_keeps_its_type, .ranks = 2, .flavors = ON_MALLOC | DYNAMIC)
{
    const int target = w->ranks - 1;
    if (sum_over(w->team, w->rank == 0 && shares_memory(target)) != 0) {
        suite.skipped = "a lock on the same node is held when the call returns";
        return;
    }

    struct window *other =
        window_open((struct window_spec){.flavor = w->flavor, .bytes = 32 * KIB});
    const int64_t source[] = {1, 2, 3};
    const farside_layout_t three = farside_layout(3, FARSIDE_INT64);
    int64_t old[] = {-1, -1, -1};
    if (w->rank == target)
        MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_EXCLUSIVE, 0));
    epoch_open(other, EPOCH_LOCK_ALL);
    if (w->rank == 0) {
        farside_type_t *type = new_scatter(3, (int64_t[]){4, 0, 1});
        MUST(farside_win_lock(w->win, target, FARSIDE_LOCK_EXCLUSIVE, 0));
        MUST(farside_get_accumulate_typed(w->win, target, at(w, target, 0), farside_layout(1, type),
                                          source, three, FARSIDE_OP_SUM, old, three, NULL));
        MUST(farside_type_free(type));
        for (int64_t i = 0; i < 3000; i++) {
            type = new_scatter(3, (int64_t[]){5 + i, 0, 2});
            MUST(farside_accumulate_typed(other->win, target, at(other, target, 0),
                                          farside_layout(1, type), source, three, FARSIDE_OP_SUM,
                                          NULL));
            MUST(farside_type_free(type));
        }
    }
    epoch_close(other, EPOCH_LOCK_ALL);

    if (w->rank == target)
        w->words[4] = 10;
    if (w->rank == target || w->rank == 0)
        MUST(farside_win_unlock(w->win, target));
    settle(w);
    if (w->rank == 0)
        CHECK_BYTES(old, ((int64_t[]){10, 0, 0}), sizeof old);
    if (w->rank == target)
        CHECK_BYTES(w->words, ((int64_t[]){2, 3, 0, 0, 11, 0}), 6 * WORD);
    window_close(other);
}

/* The description is itself many packets long, and is freed before any reply can have come. */
WINDOW_CASE(a_long_index_list_travels, .bytes = 800 * KIB)
{
    const size_t count = w->bytes / WORD / 2;
    const farside_layout_t array = farside_layout(count, FARSIDE_INT64);
    int64_t *places = new_words(count, 0);
    int64_t *result = new_words(2 * count, 0);
    for (size_t i = 0; i < count; i++)
        places[i] = (int64_t)(2 * (i * 7919 % count) + mix(suite.seed, i) % 2);
    farside_type_t *type = new_scatter(count, places);
    const farside_layout_t scatter = farside_layout(1, type);

    epoch_open(w, EPOCH_LOCK);
    MUST(farside_put_typed(w->win, w->right, at(w, w->right, 0), scatter, places, array, NULL));
    MUST(farside_win_flush(w->win, w->right));
    MUST(farside_get_typed(w->win, w->right, at(w, w->right, 0), scatter, result, scatter, NULL));
    MUST(farside_type_free(type));
    epoch_close(w, EPOCH_LOCK);

    CHECK_BYTES(result, w->words, w->bytes);
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(w->words[places[i]], places[i]);
        CHECK_EQ(w->words[places[i] ^ 1], 0);
    }
    free(places);
    free(result);
}

/* Long blocks may each be copied by the kernel or the driver, and short ones are packed. */
WINDOW_CASE(strided_blocks_of_every_length_arrive, .bytes = 2 * MIB)
{
    const size_t total = w->bytes / 2;
    unsigned char *source = new_filled(w->bytes, 0);
    unsigned char *expected = new_zeroed(w->bytes);
    unsigned char *result = new_zeroed(total);
    for (size_t length = 5; length < total / 2; length *= 5) {
        note("blocks of %zu bytes", length);
        const size_t count = smaller(total / length, 20000);
        const size_t gap = 1 + length / 2;
        farside_type_t *far = new_vector(count, length, (int64_t)(length + gap), FARSIDE_BYTE);
        farside_type_t *near = new_vector(count, length, (int64_t)(2 * length), FARSIDE_BYTE);
        memset(w->data, 0, w->bytes);
        memset(expected, 0, w->bytes);

        epoch_open(w, EPOCH_LOCK_ALL);
        MUST(farside_put_typed(w->win, w->right, at(w, w->right, 0), farside_layout(1, far), source,
                               farside_layout(1, near), NULL));
        MUST(farside_win_flush(w->win, w->right));
        MUST(farside_get_typed(w->win, w->right, at(w, w->right, 0), farside_layout(1, far), result,
                               farside_layout(count * length, FARSIDE_BYTE), NULL));
        epoch_close(w, EPOCH_LOCK_ALL);

        for (size_t i = 0; i < count; i++) {
            memcpy(expected + i * (length + gap), source + 2 * i * length, length);
            CHECK_BYTES(result + i * length, source + 2 * i * length, length);
        }
        CHECK_BYTES(w->data, expected, w->bytes);
        MUST(farside_type_free(far));
        MUST(farside_type_free(near));
    }
    free(source);
    free(expected);
    free(result);
}

/* Requests and replies fill both directions at once, which deadlocks a handler that waits. */
/* On a network, the long blocks are sent from where they lie, and the short ones are packed. */
WINDOW_CASE(long_and_short_blocks_mix_in_one_type, .bytes = 3 * MIB)
{
    struct dice dice = dice_for(0);
    size_t lengths[8];
    int64_t starts[COUNT_OF(lengths)], *expected = new_words(w->bytes / WORD, 0);
    int64_t *source = new_words(w->bytes / WORD, 0), *result = new_words(w->bytes / WORD, 0);
    for (size_t i = 0, room = w->bytes / WORD / COUNT_OF(lengths); i < COUNT_OF(lengths); i++) {
        lengths[i] =
            i % 2 == 0 ? room - 1 - roll_below(&dice, room / 2) : 1 + roll_below(&dice, 600);
        starts[i] = (int64_t)((i * 3 + 1) % COUNT_OF(lengths) * room);
        for (int64_t word = starts[i]; word < starts[i] + (int64_t)lengths[i]; word++)
            expected[word] = 2 * (source[word] = word + 1);
    }
    farside_type_t *type;
    MUST(farside_type_indexed(COUNT_OF(lengths), lengths, starts, FARSIDE_INT64, &type));
    const farside_layout_t layout = farside_layout(1, committed(type));
    const uint64_t disp = at(w, w->right, 0);

    epoch_open(w, EPOCH_LOCK_ALL);
    MUST(farside_put_typed(w->win, w->right, disp, layout, source, layout, NULL));
    MUST(farside_win_flush(w->win, w->right));
    MUST(farside_accumulate_typed(w->win, w->right, disp, layout, source, layout, FARSIDE_OP_SUM,
                                  NULL));
    MUST(farside_win_flush(w->win, w->right));
    MUST(farside_get_typed(w->win, w->right, disp, layout, result, layout, NULL));
    epoch_close(w, EPOCH_LOCK_ALL);
    CHECK_BYTES(w->data, expected, w->bytes);
    CHECK_BYTES(result, expected, w->bytes);
    MUST(farside_type_free(type));
    free(expected);
    free(source);
    free(result);
}

WINDOW_CASE(ranks_flood_each_other_with_subarrays, .bytes = WORD * 520 * 520, .ranks = 2)
{
    const size_t side = 512;
    const size_t count = side * side;
    const size_t rounds = suite.full ? 100 : 3;
    const int partner = w->ranks - 1 - w->rank;
    const farside_layout_t array = farside_layout(count, FARSIDE_INT64);
    int64_t *ones = new_words(count, 1);
    int64_t *result = new_words(count, 0);
    farside_type_t *type;
    MUST(farside_type_subarray(2, (size_t[]){520, 520}, (size_t[]){side, side}, (size_t[]){3, 5},
                               FARSIDE_ORDER_C, FARSIDE_INT64, &type));
    const farside_layout_t box = farside_layout(1, committed(type));

    epoch_open(w, EPOCH_LOCK_ALL);
    for (size_t round = 1; round <= rounds; round++) {
        MUST(farside_accumulate_typed(w->win, partner, at(w, partner, 0), box, ones, array,
                                      FARSIDE_OP_SUM, NULL));
        MUST(farside_get_accumulate_typed(w->win, partner, at(w, partner, 0), box, NULL, array,
                                          FARSIDE_OP_NO_OP, result, array, NULL));
        MUST(farside_win_flush_local(w->win, partner));
        CHECK_EACH_WORD(result, round, count);
    }
    epoch_close(w, EPOCH_LOCK_ALL);

    for (size_t i = 0; i < w->bytes / WORD; i++)
        CHECK_EQ(w->words[i], i / 520 - 3 < side && i % 520 - 5 < side ? rounds : 0);
    MUST(farside_type_free(type));
    free(ones);
    free(result);
}
