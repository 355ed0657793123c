/* What the cases of active messages share. Their ranks are the job's. */
#ifndef SUITE_MESSAGES_H
#define SUITE_MESSAGES_H

#include <farside.h>
#include <stdatomic.h>

#define EAGER_MOST ((size_t)256 << 10) /* The longest payload that moves before its turn. */
#define LONG_PAYLOAD (EAGER_MOST + 4099)
#define CREDIT ((size_t)1 << 20) /* What a context may have waiting at one target. */

/* The handlers' numbers, which finish_messages() clears. */
enum handler {
    FIRST,
    SECOND,
    THIRD,
    HANDLERS_USED
};

int next_rank(void);
int previous_rank(void);

/* All of `rounds` in a full run, and otherwise a share that suits the number of ranks. */
size_t message_rounds(size_t rounds);

/* A handler that adds 1 to the atomic_size_t at `arg`. */
void count_message(void *arg, const farside_message_t *message);

/* The same, for messages whose words count up from 0. */
void count_in_order(void *arg, const farside_message_t *message);

/* Runs handlers until a count reaches `goal`. */
void await_count(const atomic_size_t *count, size_t goal);

/* A message whose header is one word, and that word. */
void send_word(farside_ctx_t *ctx, int rank, unsigned handler, uint64_t word);
uint64_t word_of(const farside_message_t *message);

/* Polls for long enough that a message that could run probably would. */
void poll_a_while(void);

/* Collective. Lets every message run, and takes the handlers away. */
void finish_messages(void);

#endif
