/* The global heap, and operations on its pointers. The heap lasts, so it starts in the first case.
 */
#include "harness/elements.h"
#include "harness/suite.h"

static farside_ptr_t new_symmetric(size_t bytes)
{
    farside_ptr_t ptr;
    MUST(farside_global_start());
    MUST(farside_global_alloc_symmetric(bytes, 0, &ptr));
    return ptr;
}

static void flush_and_meet(void)
{
    MUST(farside_global_flush());
    MUST(farside_team_barrier(suite.world));
}

struct block {
    farside_ptr_t ptr;
    size_t bytes;
};

static size_t roll_block_bytes(struct dice *dice)
{
    const size_t most[] = {16, 100, 600, 600, 9 * KIB, 200 * KIB};
    return roll_below(dice, roll_below(dice, 150) == 0 ? 9 * MIB
                                                       : most[roll_below(dice, COUNT_OF(most))]);
}

static void check_chunk(const struct block *block, bool is_symmetric)
{
    farside_ptr_t start;
    size_t bytes;
    MUST(farside_ptr_chunk(block->ptr, &start, &bytes));
    CHECK(start <= block->ptr && block->ptr + block->bytes <= start + bytes);
    for (int rank = 0; rank < suite.ranks; rank++) {
        const char *first = farside_ptr_local(farside_ptr_on(start, rank));
        if (rank == suite.rank || is_symmetric)
            CHECK(farside_ptr_local(farside_ptr_on(start + bytes - 1, rank)) ==
                  (first != NULL ? first + bytes - 1 : NULL));
    }
}

/* Each block is filled for its pointer, so two that overlapped would spoil each other. */
static void churn(struct dice *dice, bool is_symmetric, size_t rounds)
{
    struct block blocks[64] = {0};
    for (size_t round = 0; round < rounds + COUNT_OF(blocks); round++) {
        struct block *block =
            &blocks[round < rounds ? roll_below(dice, COUNT_OF(blocks)) : round - rounds];
        if (block->ptr != 0)
            CHECK_FILLED(farside_ptr_local(block->ptr), block->bytes, block->ptr);
        MUST((is_symmetric ? farside_global_free_symmetric : farside_global_free)(block->ptr));
        if (round >= rounds)
            continue;

        const size_t alignment = ((size_t)1 << roll_below(dice, round % 8 ? 14 : 27)) / 2;
        block->bytes = roll_block_bytes(dice);
        MUST((is_symmetric ? farside_global_alloc_symmetric
                           : farside_global_alloc)(block->bytes, alignment, &block->ptr));
        void *local = farside_ptr_local(block->ptr);
        CHECK_EQ(farside_ptr_rank(block->ptr), suite.rank);
        CHECK_EQ((uintptr_t)local % larger(alignment, 16), 0);
        CHECK_EACH_BYTE(local, 0, block->bytes);
        check_chunk(block, is_symmetric);
        fill(local, block->bytes, block->ptr);
    }
}

CASE(global_blocks_are_zeroed_aligned_and_apart)
{
    MUST(farside_global_start());
    struct dice own = dice_for(suite.rank), common = dice_for(-1);
    churn(&own, false, suite.full ? 20000 : 500);
    churn(&common, true, suite.full ? 2000 : 50);
}

static void churn_own(const struct window *unused, int index)
{
    (void)unused;
    struct dice dice = dice_for(index);
    churn(&dice, false, suite.full ? 5000 : 100);
}

CASE(threads_allocate_global_blocks_at_the_same_time, .needs = NEEDS_THREADS)
{
    MUST(farside_global_start());
    run_threads(NULL, 4, churn_own);
}

CASE(slabs_fill_up_and_empty_again)
{
    const size_t count = 5000;
    farside_ptr_t *ptrs = new_zeroed(count * sizeof *ptrs);
    MUST(farside_global_start());
    for (size_t bytes = 16; bytes < 100; bytes *= 3) {
        for (size_t i = 0; i < count; i++) {
            MUST(farside_global_alloc(bytes, 0, &ptrs[i]));
            fill(farside_ptr_local(ptrs[i]), bytes, i);
        }
        for (size_t i = 0; i < count; i++) {
            CHECK_FILLED(farside_ptr_local(ptrs[i * 7 % count]), bytes, i * 7 % count);
            MUST(farside_global_free(ptrs[i * 7 % count]));
        }
    }
    free(ptrs);
}

/* The later blocks are in chunks that were made after the earlier ones had been used. */
CASE(a_pointer_works_on_any_rank_that_it_is_sent_to)
{
    const farside_ptr_t mailbox = new_symmetric(2 * WORD);
    for (uint64_t round = 1, bytes = 5; bytes < 30 * MIB; round++, bytes *= 13) {
        farside_ptr_t own;
        MUST(farside_global_alloc(bytes, 0, &own));
        MUST(farside_global_put_signal(
            farside_ptr_on(mailbox, next_rank()), &own, sizeof own,
            farside_signal(farside_ptr_on(mailbox + WORD, next_rank()), FARSIDE_OP_SUM, 1), NULL));
        farside_watch_t watch = farside_watch(mailbox + WORD, FARSIDE_COMPARE_EQ, round);
        MUST(farside_global_signal_wait(1, &watch, 1, FARSIDE_FOREVER));
        const farside_ptr_t theirs = *(farside_ptr_t *)farside_ptr_local(mailbox);
        CHECK_EQ(farside_ptr_rank(theirs), previous_rank());
        CHECK_EQ(farside_ptr_local(theirs) != NULL, shares_memory(previous_rank()));

        farside_request_t *request;
        void *buffer = new_filled(bytes, theirs);
        MUST(farside_global_put(theirs, buffer, bytes, &request));
        MUST(farside_request_wait(&request));
        memset(buffer, POISON, bytes);
        flush_and_meet();
        CHECK_FILLED(farside_ptr_local(own), bytes, own);
        if (shares_memory(previous_rank()))
            CHECK_FILLED(farside_ptr_local(theirs), bytes, theirs);
        MUST(farside_global_get(theirs, buffer, bytes, &request));
        MUST(farside_request_wait(&request));
        CHECK_FILLED(buffer, bytes, theirs);
        flush_and_meet();
        MUST(farside_global_free(own));
        free(buffer);
    }
    MUST(farside_global_free_symmetric(mailbox));
}

CASE(global_accumulates_apply_every_op_to_every_type)
{
    const size_t count = 37;
    const farside_ptr_t own = new_symmetric(count * MAX_EXTENT),
                        target = farside_ptr_on(own, next_rank());
    struct dice dice = dice_for(suite.rank);
    char *expected = new_zeroed(count * MAX_EXTENT), *source = new_zeroed(count * MAX_EXTENT);
    for (const struct element *element = elements; element < elements + ELEMENT_COUNT; element++) {
        farside_type_info_t info = {.size = sizeof info};
        MUST(farside_type_info(element->type, &info));
        if (info.bytes != element->extent) {
            REFUSED(FARSIDE_ERR_TYPE, farside_global_accumulate(target, source, 1, element->type,
                                                                FARSIDE_OP_REPLACE, NULL));
            continue;
        }
        for (farside_op_t op = FARSIDE_OP_SUM; op <= FARSIDE_OP_REPLACE; op++) {
            if (!op_is_defined(op, element) || (!suite.full && roll_below(&dice, 3) != 0))
                continue;
            note("%s on %s", op_name(op), element->name);
            char old[MAX_EXTENT];
            roll_elements(&dice, element, op, expected, count);
            roll_elements(&dice, element, op, source, count);
            MUST(farside_global_accumulate(target, expected, count, element->type,
                                           FARSIDE_OP_REPLACE, NULL));
            MUST(farside_global_fetch_and_op(target, source, element->type, op, old, NULL));
            MUST(farside_global_accumulate(target + info.bytes, source + info.bytes, count - 1,
                                           element->type, op, NULL));
            MUST(farside_global_flush());
            CHECK_ELEMENTS(element, old, expected, 1);
            reference_apply(element, op, expected, source, count);
            MUST(farside_global_get(target, source, count * info.bytes, NULL));
            MUST(farside_global_flush());
            CHECK_ELEMENTS(element, source, expected, count);
        }
    }
    MUST(farside_global_free_symmetric(own));
    free(expected);
    free(source);
}

static const int64_t ones[] = {1, 1, 1};

static void add_in_handler(void *arg, const farside_message_t *message)
{
    (void)arg;
    MUST(farside_global_accumulate(word_of(message), ones, 1, FARSIDE_INT64, FARSIDE_OP_SUM, NULL));
}

static void add_by_swapping(farside_ptr_t counter)
{
    for (int64_t seen = 0, guess = -1; seen != guess;) {
        farside_request_t *request;
        guess = seen;
        const int64_t more = guess + 1;
        MUST(farside_global_compare_and_swap(counter, &guess, &more, FARSIDE_INT64, &seen,
                                             &request));
        MUST(farside_request_wait(&request));
    }
}

CASE(no_update_is_lost_among_pointers_the_window_and_handlers)
{
    const size_t rounds = message_rounds(20000);
    const farside_ptr_t own = new_symmetric(3 * WORD), counter = farside_ptr_on(own + WORD, 0);
    MUST(farside_am_register(FIRST, add_in_handler, NULL, FARSIDE_HANDLER_ANY_THREAD));
    add_by_swapping(counter);
    for (size_t i = 0; i < rounds; i++) {
        MUST(farside_global_accumulate(counter, ones, 1, FARSIDE_INT64, FARSIDE_OP_SUM, NULL));
        MUST(farside_global_accumulate(counter - WORD, ones, 3, FARSIDE_INT64, FARSIDE_OP_SUM,
                                       NULL));
        MUST(farside_accumulate(farside_global_window(), 0, farside_ptr_disp(counter), ones, 1,
                                FARSIDE_INT64, FARSIDE_OP_SUM));
        send_word(NULL, next_rank(), FIRST, counter);
    }
    finish_messages();
    flush_and_meet();
    if (suite.rank == 0)
        CHECK_EQ(*(int64_t *)farside_ptr_local(counter), (4 * rounds + 1) * suite.ranks);
    MUST(farside_global_free_symmetric(own));
}

/* Rank 0's node counts with the CPU's atomics for as long as the other nodes count with calls. */
CASE(no_update_from_another_node_is_lost_among_the_cpus_atomics)
{
    struct counts {
        _Atomic uint64_t wide;
        _Atomic uint32_t narrow;
    };
    if (farside_team_ranks(suite.node) == suite.ranks) {
        suite.skipped = "needs two nodes";
        return;
    }

    const farside_ptr_t own = new_symmetric(sizeof(struct counts)), ptr = farside_ptr_on(own, 0);
    struct counts *counts = shares_memory(0) ? farside_ptr_local(ptr) : NULL;
    uint64_t added = 0;
    for (; counts == NULL && added < 50000; added++) {
        /* The operand is gone at once, which a single element allows. */
        MUST(farside_global_accumulate(ptr, &(int64_t){1}, 1, FARSIDE_INT64, FARSIDE_OP_SUM, NULL));
        MUST(farside_global_accumulate(ptr + offsetof(struct counts, narrow), &(int32_t){1}, 1,
                                       FARSIDE_INT32, FARSIDE_OP_SUM, NULL));
    }
    MUST(farside_global_flush());

    farside_request_t *request;
    MUST(farside_team_barrier_start(suite.world, &request));
    for (bool done = false; !done;) {
        for (int i = 0; counts != NULL && i < 20000; i++, added++) {
            counts->wide++;
            counts->narrow++;
        }
        MUST(farside_request_test(&request, &done));
    }
    MUST(farside_team_allreduce(suite.world, &added, 1, FARSIDE_UINT64, FARSIDE_OP_SUM, &added));
    if (counts != NULL) {
        CHECK_EQ(counts->wide, added);
        CHECK_EQ(counts->narrow, (uint32_t)added);
    }
    MUST(farside_global_free_symmetric(own));
}

/* What a function leaves on the rank after its own, in a symmetric block. */
struct delivery {
    uint64_t signal;
    int64_t tickets, swapped;
    char data[];
};

struct errand {
    farside_ptr_t delivery;
    size_t bytes;
    int64_t ticket, unswapped;
};

static void deliver(void *arg, const farside_call_t *call)
{
    struct errand *errand = arg;
    const farside_ptr_t to = farside_ptr_on(errand->delivery, next_rank());
    const int64_t round = *(int64_t *)call->arguments, before = round - 1;
    void *data = new_filled(errand->bytes, round);
    MUST(farside_global_fetch_and_op(to + offsetof(struct delivery, tickets), ones, FARSIDE_INT64,
                                     FARSIDE_OP_SUM, &errand->ticket, NULL));
    MUST(farside_global_compare_and_swap(to + offsetof(struct delivery, swapped), &before, &round,
                                         FARSIDE_INT64, &errand->unswapped, NULL));
    MUST(farside_global_put_signal(to + sizeof(struct delivery), data, errand->bytes,
                                   farside_signal(to, FARSIDE_OP_REPLACE, round), NULL));
    free(data);
    REFUSED(FARSIDE_ERR_STATE, farside_global_flush());
}

CASE(a_services_quiescence_covers_what_its_functions_have_started)
{
    struct errand errand = {.delivery = new_symmetric(sizeof(struct delivery) + LONG_PAYLOAD)};
    const struct delivery *delivery = farside_ptr_local(errand.delivery);
    farside_service_t *service;
    MUST(farside_service_open(suite.world, "post", 1, (farside_function_t *[]){deliver}, &errand, 0,
                              &service));
    for (int64_t round = 1; round <= 12; round++) {
        errand.bytes = (size_t[]){0, 7, 5000, LONG_PAYLOAD}[round % 4];
        MUST(farside_team_barrier(suite.world));
        MUST(farside_service_call(service, next_rank(), 0, &round, WORD, NULL, 0, NULL));
        MUST(farside_service_quiesce(service));
        CHECK_EQ(delivery->signal, round);
        CHECK_EQ(delivery->swapped, round);
        CHECK_FILLED(delivery->data, errand.bytes, round);
        CHECK_EQ(errand.ticket, round - 1);
        CHECK_EQ(errand.unswapped, round - 1);
    }
    MUST(farside_service_close(service));
    MUST(farside_global_free_symmetric(errand.delivery));
}

CASE(mistakes_with_global_pointers_are_named)
{
    const farside_ptr_t own = new_symmetric(2 * WORD), theirs = farside_ptr_on(own, next_rank());
    int64_t word = 0;
    farside_ptr_t ptr = 0;
    REFUSED(FARSIDE_ERR_RANGE, farside_global_put(24, &word, WORD, NULL));
    MENTIONS("null");
    REFUSED(FARSIDE_ERR_RANK,
            farside_global_get(farside_ptr_on(own, suite.ranks), &word, WORD, NULL));
    REFUSED(FARSIDE_ERR_RANGE, farside_global_get(theirs, &word, SIZE_MAX, NULL));
    REFUSED(FARSIDE_ERR_RANGE, farside_global_accumulate(theirs, &word, SIZE_MAX / WORD + 2,
                                                         FARSIDE_INT64, FARSIDE_OP_SUM, NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_global_put(theirs, NULL, WORD, NULL));
    REFUSED(FARSIDE_ERR_OP,
            farside_global_accumulate(theirs, &word, 1, FARSIDE_DOUBLE, FARSIDE_OP_BOR, NULL));
    REFUSED(FARSIDE_ERR_OP,
            farside_global_accumulate(theirs, &word, 1, FARSIDE_INT64, FARSIDE_OP_NO_OP, NULL));
    REFUSED(FARSIDE_ERR_TYPE,
            farside_global_compare_and_swap(theirs, &word, &word, FARSIDE_DOUBLE, &word, NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_global_put_signal(
                                 0, NULL, 0, farside_signal(theirs + 4, FARSIDE_OP_SUM, 1), NULL));
    REFUSED(FARSIDE_ERR_ARG, farside_global_alloc(8, 24, &ptr));
    REFUSED(FARSIDE_ERR_NO_MEMORY, farside_global_alloc(8, (size_t)1 << 60, &ptr));
    REFUSED(FARSIDE_ERR_RANGE, farside_ptr_chunk(own + GIB, &ptr, &(size_t){0}));
    REFUSED(FARSIDE_ERR_NO_MEMORY, farside_global_alloc(SIZE_MAX, 0, &ptr));
    REFUSED(FARSIDE_ERR_ARG, farside_global_free(own));
    REFUSED(FARSIDE_ERR_ARG, farside_global_free_symmetric(own + 1));
    REFUSED(FARSIDE_ERR_EPOCH, farside_win_unlock_all(farside_global_window()));
    REFUSED(FARSIDE_ERR_ARG, farside_win_free(farside_global_window()));
    if (suite.ranks > 1) {
        REFUSED(FARSIDE_ERR_MISMATCH, farside_global_alloc_symmetric(suite.rank, 0, &ptr));
        REFUSED(FARSIDE_ERR_RANK, farside_global_free(theirs));
        REFUSED(FARSIDE_ERR_RANK,
                farside_global_signal_wait(
                    1, (farside_watch_t[]){farside_watch(theirs, FARSIDE_COMPARE_EQ, 0)}, 1, 0));
    }
    CHECK(ptr == 0 && farside_ptr_local(0) == NULL && farside_ptr_local(UINT64_MAX) == NULL);
    MUST(farside_global_alloc(8, 0, &ptr));
    MUST(farside_global_free(ptr));
    REFUSED(FARSIDE_ERR_ARG, farside_global_free(ptr));

    /* Only its owner knows that no chunk lies here. */
    const farside_ptr_t nowhere = theirs + GIB;
    MUST(farside_global_put(nowhere, &word, WORD, NULL));
    REFUSED(FARSIDE_ERR_RANGE, farside_global_flush());
    MUST(farside_am_register(FIRST, add_in_handler, NULL, 0));
    send_word(NULL, suite.rank, FIRST, nowhere);
    finish_messages();
    REFUSED(FARSIDE_ERR_RANGE, farside_global_flush());
    MUST(farside_global_free_symmetric(own));
}

CASE(the_global_heap_ends_with_farside_and_starts_again, .needs = NEEDS_OWN_LAUNCH)
{
    farside_thread_level_t level;
    for (int life = 0; life < 2; life++) {
        farside_ptr_t ptr;
        CHECK(farside_global_window() == NULL);
        REFUSED(FARSIDE_ERR_STATE, farside_global_alloc(8, 0, &ptr));
        MENTIONS("farside_global_start");
        ptr = new_symmetric(WORD);
        CHECK_EQ(*(int64_t *)farside_ptr_local(ptr), 0);
        MUST(farside_team_barrier(farside_team_world()));

        /* Finalize completes this, and ends the hold. */
        MUST(farside_global_put(farside_ptr_on(ptr, next_rank()), ones, WORD, NULL));
        MUST(farside_am_hold());
        MUST(farside_finalize());
        CHECK(!farside_running(&level) && farside_ptr_local(ptr) == NULL);
        MUST(farside_init(NULL));
        CHECK(farside_running(&level) && level == FARSIDE_THREAD_SINGLE);
    }
    MUST(farside_init(&(farside_init_options_t){sizeof(farside_init_options_t),
                                                .thread_level = FARSIDE_THREAD_MULTIPLE}));
    CHECK(farside_running(&level) && level == FARSIDE_THREAD_MULTIPLE);
    MUST(farside_finalize());
    MUST(farside_finalize());
}
