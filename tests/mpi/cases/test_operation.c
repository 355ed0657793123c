/* The operations, with each predefined op and type. */
#include <complex.h>
#include <string.h>

#include "harness.h"

/* The target holds `old`, and gets `operand` through `op`. */
static void combine(const struct window *window, MPI_Datatype type, MPI_Op op, const void *old,
                    const void *operand, void *result)
{
    MPI_Aint disp = at(window, job.right, 0);
    MPI_Accumulate(old, 1, type, job.right, disp, 1, type, MPI_REPLACE, window->win);
    MPI_Accumulate(operand, 1, type, job.right, disp, 1, type, op, window->win);
    MPI_Fetch_and_op(NULL, result, type, job.right, disp, MPI_NO_OP, window->win);
    MPI_Win_flush(job.right, window->win);
}

#define CHECK_OP(c_type, type, op, old, operand, expected)                                         \
    do {                                                                                           \
        c_type values[] = {(c_type)(old), (c_type)(operand), (c_type)(expected), 0};               \
        combine(window, type, op, &values[0], &values[1], &values[3]);                             \
        CHECK(values[3] == values[2]);                                                             \
    } while (0)

/* The maximum of 1 and all ones tells signed from unsigned, and a carry shows the width. */
#define CHECK_INTEGER(c_type, type)                                                                \
    do {                                                                                           \
        CHECK_OP(c_type, type, MPI_MAX, 1, -1, (c_type)-1 > 1 ? -1 : 1);                           \
        CHECK_OP(c_type, type, MPI_SUM, -1, 3, 2);                                                 \
    } while (0)

static void check_signed(const struct window *window)
{
    CHECK_INTEGER(signed char, MPI_SIGNED_CHAR);
    CHECK_INTEGER(short, MPI_SHORT);
    CHECK_INTEGER(int, MPI_INT);
    CHECK_INTEGER(long, MPI_LONG);
    CHECK_INTEGER(long long, MPI_LONG_LONG);
    CHECK_INTEGER(int8_t, MPI_INT8_T);
    CHECK_INTEGER(int16_t, MPI_INT16_T);
    CHECK_INTEGER(int32_t, MPI_INT32_T);
    CHECK_INTEGER(int64_t, MPI_INT64_T);
    CHECK_INTEGER(MPI_Aint, MPI_AINT);
    CHECK_INTEGER(MPI_Offset, MPI_OFFSET);
    CHECK_INTEGER(MPI_Count, MPI_COUNT);
    CHECK_INTEGER(MPI_Fint, MPI_INTEGER);
    CHECK_INTEGER(int8_t, MPI_INTEGER1);
    CHECK_INTEGER(int16_t, MPI_INTEGER2);
    CHECK_INTEGER(int32_t, MPI_INTEGER4);
    CHECK_INTEGER(int64_t, MPI_INTEGER8);
}

static void check_unsigned(const struct window *window)
{
    CHECK_INTEGER(unsigned char, MPI_UNSIGNED_CHAR);
    CHECK_INTEGER(unsigned short, MPI_UNSIGNED_SHORT);
    CHECK_INTEGER(unsigned, MPI_UNSIGNED);
    CHECK_INTEGER(unsigned long, MPI_UNSIGNED_LONG);
    CHECK_INTEGER(unsigned long long, MPI_UNSIGNED_LONG_LONG);
    CHECK_INTEGER(uint8_t, MPI_UINT8_T);
    CHECK_INTEGER(uint16_t, MPI_UINT16_T);
    CHECK_INTEGER(uint32_t, MPI_UINT32_T);
    CHECK_INTEGER(uint64_t, MPI_UINT64_T);
}

#define CHECK_REAL(c_type, type) CHECK_OP(c_type, type, MPI_PROD, 1.5, -3, -4.5)
#define CHECK_COMPLEX(c_type, type) CHECK_OP(c_type, type, MPI_PROD, 1 + 2 * I, 3 - I, 5 + 5 * I)

static void check_others(const struct window *window)
{
    CHECK_REAL(float, MPI_FLOAT);
    CHECK_REAL(double, MPI_DOUBLE);
    CHECK_REAL(long double, MPI_LONG_DOUBLE);
    CHECK_REAL(float, MPI_REAL);
    CHECK_REAL(float, MPI_REAL4);
    CHECK_REAL(double, MPI_REAL8);
    CHECK_REAL(double, MPI_DOUBLE_PRECISION);
    CHECK_COMPLEX(float complex, MPI_C_FLOAT_COMPLEX);
    CHECK_COMPLEX(double complex, MPI_C_DOUBLE_COMPLEX);
    CHECK_COMPLEX(long double complex, MPI_C_LONG_DOUBLE_COMPLEX);
    CHECK_COMPLEX(float complex, MPI_CXX_FLOAT_COMPLEX);
    CHECK_COMPLEX(double complex, MPI_CXX_DOUBLE_COMPLEX);
    CHECK_COMPLEX(long double complex, MPI_CXX_LONG_DOUBLE_COMPLEX);
    CHECK_COMPLEX(float complex, MPI_COMPLEX);
    CHECK_COMPLEX(double complex, MPI_DOUBLE_COMPLEX);
    CHECK_OP(bool, MPI_C_BOOL, MPI_LXOR, false, true, true);
    CHECK_OP(bool, MPI_CXX_BOOL, MPI_LOR, true, false, true);
    CHECK_OP(unsigned char, MPI_BYTE, MPI_BXOR, 12, 10, 6);
    CHECK_OP(char, MPI_CHAR, MPI_REPLACE, 'a', 'b', 'b');
    CHECK_OP(wchar_t, MPI_WCHAR, MPI_REPLACE, L'a', 0x20ac, 0x20ac);
}

CASE(calls, each_predefined_type_has_its_own_arithmetic)
{
    struct window window = window_open_locked(ALLOCATED, sizeof(long double complex));
    check_signed(&window);
    check_unsigned(&window);
    check_others(&window);
    window_close_locked(&window);
}

WINDOW_CASE(calls, each_op_combines_as_the_host_does)
{
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                          MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
    const int pairs[][2] = {{12, 10}, {0, 5}, {0, 0}};
    struct window window = window_open_locked(flavor, sizeof(int));
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        for (size_t k = 0; k < COUNT_OF(pairs); k++) {
            int result, expected = pairs[k][0];
            MPI_Reduce_local(&pairs[k][1], &expected, 1, MPI_INT, ops[i]);
            combine(&window, MPI_INT, ops[i], &pairs[k][0], &pairs[k][1], &result);
            CHECK_EQ(result, expected);
        }
    }
    window_close_locked(&window);
}

/* Rank r offers the value (r + i) % ranks for pair i, so each pair has another winner. */
#define CHECK_PAIRS(value_type, index_type, type)                                                  \
    do {                                                                                           \
        struct {                                                                                   \
            value_type value;                                                                      \
            index_type index;                                                                      \
        } mine[8], *best = window.base;                                                            \
        memset(mine, 0xff, sizeof mine);                                                           \
        memset(best, 0x55, 2 * sizeof mine);                                                       \
        for (int i = 0; i < 8; i++) {                                                              \
            mine[i].value = (value_type)((job.rank + i) % job.ranks);                              \
            mine[i].index = (index_type)job.rank;                                                  \
            best[i].value = -1;                                                                    \
        }                                                                                          \
        MPI_Win_fence(0, window.win);                                                              \
        for (int to = 0; to < job.ranks; to++)                                                     \
            MPI_Accumulate(mine, 8, type, to, at(&window, to, 0), 8, type, MPI_MAXLOC,             \
                           window.win);                                                            \
        MPI_Win_fence(0, window.win);                                                              \
        for (int i = 0; i < 8; i++) {                                                              \
            CHECK_EQ(best[i].value, job.ranks - 1);                                                \
            CHECK_EQ(((int)best[i].index + i) % job.ranks, job.ranks - 1);                         \
        }                                                                                          \
        for (char *byte = (char *)(&best[7].index + 1); byte < (char *)&best[16]; byte++)          \
            CHECK_EQ(*byte, 0x55);                                                                 \
    } while (0)

WINDOW_CASE(calls, maxloc_leaves_the_padding_of_pairs_alone)
{
    struct window window = window_open(flavor, KIB);
    CHECK_PAIRS(short, int, MPI_SHORT_INT);
    CHECK_PAIRS(int, int, MPI_2INT);
    CHECK_PAIRS(long, int, MPI_LONG_INT);
    CHECK_PAIRS(float, int, MPI_FLOAT_INT);
    CHECK_PAIRS(double, int, MPI_DOUBLE_INT);
    CHECK_PAIRS(long double, int, MPI_LONG_DOUBLE_INT);
    CHECK_PAIRS(MPI_Fint, MPI_Fint, MPI_2INTEGER);
    CHECK_PAIRS(float, float, MPI_2REAL);
    CHECK_PAIRS(double, double, MPI_2DOUBLE_PRECISION);
    window_close(&window);
}

CASE(calls, put_of_pairs_skips_their_padding)
{
    struct pair {
        short value;
        int index;
    } source[2];
    memset(source, 0xff, sizeof source);
    struct window window = window_open_locked(ALLOCATED, sizeof source);
    MPI_Put(source, 2, MPI_SHORT_INT, job.right, 0, 2, MPI_SHORT_INT, window.win);
    window_settle(&window);

    const unsigned char *bytes = window.base;
    for (size_t i = 0; i < sizeof source; i++) {
        size_t offset = i % sizeof(struct pair);
        bool padding = offset >= sizeof(short) && offset < offsetof(struct pair, index);
        CHECK_EQ(bytes[i], padding ? 0 : 0xff);
    }
    window_close_locked(&window);
}

WINDOW_CASE(calls, compare_and_swap_swaps_only_on_a_match)
{
    struct window window = window_open_locked(flavor, sizeof(long));
    MPI_Aint disp = at(&window, job.right, 0);
    const long zero = 0, five = 5, nine = 9;
    long old[2] = {-1, -1};
    MPI_Compare_and_swap(&five, &zero, &old[0], MPI_LONG, job.right, disp, window.win);
    MPI_Compare_and_swap(&nine, &zero, &old[1], MPI_LONG, job.right, disp, window.win);
    window_settle(&window);
    CHECK(old[0] == 0 && old[1] == 5);
    CHECK_EQ(*(long *)window.base, 5);
    window_close_locked(&window);
}

WINDOW_CASE(calls, no_op_ignores_its_origin)
{
    struct window window = window_open_locked(flavor, sizeof(int));
    *(int *)window.base = 100 + job.rank;
    window_settle(&window);

    int results[2] = {0, 0};
    MPI_Aint disp = at(&window, job.right, 0);
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, &results[0], 1, MPI_INT, job.right, disp, 1,
                       MPI_INT, MPI_NO_OP, window.win);
    MPI_Request request;
    MPI_Rget_accumulate(NULL, -1, MPI_DATATYPE_NULL, &results[1], 1, MPI_INT, job.right, disp, 1,
                        MPI_INT, MPI_NO_OP, window.win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_flush_local(job.right, window.win);
    CHECK(results[0] == 100 + job.right && results[1] == results[0]);
    window_close_locked(&window);
}

static void do_nothing(MPI_Win win, int rank, MPI_Aint disp, int count)
{
    int one = 1, result = 7;
    MPI_Request requests[4];
    MPI_Put(&one, count, MPI_INT, rank, disp, count, MPI_INT, win);
    MPI_Get(&result, count, MPI_INT, rank, disp, count, MPI_INT, win);
    MPI_Accumulate(&one, count, MPI_INT, rank, disp, count, MPI_INT, MPI_SUM, win);
    MPI_Get_accumulate(&one, count, MPI_INT, &result, count, MPI_INT, rank, disp, count, MPI_INT,
                       MPI_SUM, win);
    MPI_Rput(&one, count, MPI_INT, rank, disp, count, MPI_INT, win, &requests[0]);
    MPI_Rget(&result, count, MPI_INT, rank, disp, count, MPI_INT, win, &requests[1]);
    MPI_Raccumulate(&one, count, MPI_INT, rank, disp, count, MPI_INT, MPI_SUM, win, &requests[2]);
    MPI_Rget_accumulate(&one, count, MPI_INT, &result, count, MPI_INT, rank, disp, count, MPI_INT,
                        MPI_SUM, win, &requests[3]);
    if (rank == MPI_PROC_NULL) {
        MPI_Fetch_and_op(&one, &result, MPI_INT, rank, disp, MPI_SUM, win);
        MPI_Compare_and_swap(&one, &one, &result, MPI_INT, rank, disp, win);
    }
    for (int i = 0; i < 4; i++) {
        CHECK(requests[i] != MPI_REQUEST_NULL);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    MPI_Win_flush(rank, win);
    CHECK_EQ(result, 7);
}

WINDOW_CASE(calls, null_process_and_empty_transfers_do_nothing)
{
    struct window window = window_open(flavor, sizeof(int));
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, MPI_PROC_NULL, 0, window.win);
    do_nothing(window.win, MPI_PROC_NULL, 0, 1);
    MPI_Win_unlock(MPI_PROC_NULL, window.win);

    MPI_Win_lock_all(0, window.win);
    do_nothing(window.win, MPI_PROC_NULL, 0, 1);
    do_nothing(window.win, job.right, at(&window, job.right, 0), 0);
    window_settle(&window);
    CHECK_EQ(*(int *)window.base, 0);
    window_close_locked(&window);
}

#if HAS_LARGE_COUNTS
CASE(calls, large_count_forms_move_data)
{
    struct window window = window_open_locked(ALLOCATED, sizeof(int[2]));
    const int three = 3, to = job.right;
    int seen[4];
    MPI_Win win = window.win;
    MPI_Request requests[4];

    MPI_Put_c(&three, 1, MPI_INT, to, 0, 1, MPI_INT, win);
    MPI_Rput_c(&three, 1, MPI_INT, to, 4, 1, MPI_INT, win, &requests[0]);
    MPI_Win_flush(to, win);
    MPI_Accumulate_c(&three, 1, MPI_INT, to, 0, 1, MPI_INT, MPI_SUM, win);
    MPI_Raccumulate_c(&three, 1, MPI_INT, to, 4, 1, MPI_INT, MPI_PROD, win, &requests[1]);
    MPI_Get_accumulate_c(&three, 1, MPI_INT, &seen[0], 1, MPI_INT, to, 0, 1, MPI_INT, MPI_PROD,
                         win);
    MPI_Rget_accumulate_c(&three, 1, MPI_INT, &seen[1], 1, MPI_INT, to, 4, 1, MPI_INT, MPI_SUM, win,
                          &requests[2]);
    MPI_Win_flush(to, win);
    MPI_Get_c(&seen[2], 1, MPI_INT, to, 0, 1, MPI_INT, win);
    MPI_Rget_c(&seen[3], 1, MPI_INT, to, 4, 1, MPI_INT, win, &requests[3]);
    MPI_Status statuses[4];
    MPI_Waitall(4, requests, statuses);
    MPI_Win_flush(to, win);
    CHECK(memcmp(seen, (int[]){6, 9, 18, 12}, sizeof seen) == 0);
    window_close_locked(&window);
}
#endif
