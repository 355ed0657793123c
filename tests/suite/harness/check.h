/*
 * Checks, for any rank and thread. One that fails prints its rank, place and values, and lets the
 * case go on, so that no other rank is left waiting. Each yields whether it passed.
 */
#ifndef SUITE_CHECK_H
#define SUITE_CHECK_H

#include <farside.h>

#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define QUOTE(text) #text
#define QUOTE_VALUE(macro) QUOTE(macro)
#define PLACE(text) __FILE__ ":" QUOTE_VALUE(__LINE__) ": " text

/* A call that has to succeed. If it fails, the ranks are out of step, so the launch ends. */
#define MUST(call) (check_enter(PLACE(#call)), check_must(PLACE(#call), (call)))

/* A call that has to fail with `status`, and leave a new message. */
#define REFUSED(status, call)                                                                      \
    (check_enter_refusal(PLACE(#call)), check_refused(PLACE(#call), (call), (status)))

/* The last error's message has this word or number, and not just as a part of a longer one. */
#define MENTIONS(...) check_mentions(PLACE("the message"), __VA_ARGS__)

#define CHECK(condition) ((condition) ? true : check_fail(PLACE(#condition), "is false"))
#define CHECK_THAT(condition, ...) ((condition) ? true : check_fail(PLACE(#condition), __VA_ARGS__))
#define CHECK_EQ(actual, expected)                                                                 \
    check_equal(PLACE(#actual), (int64_t)(actual), (int64_t)(expected))
#define CHECK_TEXT(actual, expected) check_text(PLACE(#actual), (actual), (expected))
#define CHECK_BYTES(actual, expected, bytes)                                                       \
    check_bytes(PLACE(#actual), (actual), (expected), (bytes))

/* Every byte is `byte`. */
#define CHECK_EACH_BYTE(actual, byte, bytes)                                                       \
    check_each_byte(PLACE(#actual), (actual), (byte), (bytes))

/* Every one of `count` words is `word`. */
#define CHECK_EACH_WORD(actual, word, count)                                                       \
    check_each_word(PLACE(#actual), (actual), (int64_t)(word), (count))

/* The bytes are those that fill() writes for `tag`. */
#define CHECK_FILLED(actual, bytes, tag) check_filled(PLACE(#actual), (actual), (bytes), (tag))

/* Says what this thread is working on, for any failure until the next note or case. */
void note(const char *format, ...) PRINTF(1);

/* Ends the launch. */
_Noreturn void bail_out(const char *place, const char *format, ...) PRINTF(2);

/* For the runner. */
void check_begin(const char *title);
int check_failures(void); /* Since check_begin(). */
const char *check_title(void);
const char *check_last_call(void); /* The latest MUST or REFUSED that this thread entered. */
const char *check_last_note(void);

/* For the macros. */
void check_enter(const char *place);
void check_enter_refusal(const char *place);
void check_must(const char *place, farside_status_t status);
bool check_fail(const char *place, const char *format, ...) PRINTF(2);
bool check_refused(const char *place, farside_status_t actual, farside_status_t expected);
bool check_mentions(const char *place, const char *format, ...) PRINTF(2);
bool check_equal(const char *place, int64_t actual, int64_t expected);
bool check_text(const char *place, const char *actual, const char *expected);
bool check_bytes(const char *place, const void *actual, const void *expected, size_t bytes);
bool check_each_byte(const char *place, const void *actual, int byte, size_t bytes);
bool check_each_word(const char *place, const int64_t *actual, int64_t word, size_t count);
bool check_filled(const char *place, const void *actual, size_t bytes, uint64_t tag);

#endif
