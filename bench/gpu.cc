/*
 * gpu [MIB]
 *
 * Times operations between two ranks' windows on the first GPU, beside the driver's own copies. It
 * starts both ranks itself. The longest transfer has MIB MiB, or 256. Each time is the median of
 * several, and includes the wait for the device.
 */
#include <cuda.h>
#include <farside.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace
{

const size_t MIB = 1 << 20;
const int TRIES = 15;
const size_t FACE_ROWS = 4096;
const size_t SHORT_PUTS = 1000;

int own_rank, partner;

[[noreturn]] void fail(const char *text)
{
    fprintf(stderr, "gpu: %s\n", text != nullptr ? text : "CUDA has failed");
    exit(EXIT_FAILURE);
}

void check(farside_status_t status)
{
    if (status != FARSIDE_OK)
        fail(farside_last_error());
}

void check(CUresult result)
{
    const char *text = nullptr;
    cuGetErrorString(result, &text);
    if (result != CUDA_SUCCESS)
        fail(text);
}

/* Rank 0 speaks first, so that neither blocks in a long write. */
int allgather(void *, const void *mine, size_t bytes, void *all)
{
    memcpy((char *)all + own_rank * bytes, mine, bytes);
    for (int turn = 0; turn < 2; turn++) {
        const ssize_t moved = turn == own_rank
                                  ? send(partner, mine, bytes, MSG_NOSIGNAL)
                                  : recv(partner, (char *)all + turn * bytes, bytes, MSG_WAITALL);
        if (moved != (ssize_t)bytes)
            return -1;
    }
    return 0;
}

int barrier(void *)
{
    char all[2];
    return allgather(nullptr, "", 1, all);
}

template <typename Work> double median_seconds(Work work)
{
    std::vector<double> times;
    for (int i = 0; i < TRIES; i++) {
        const auto start = std::chrono::steady_clock::now();
        work();
        times.push_back(
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    return times[TRIES / 2];
}

double time_driver(const void *to, const void *from, size_t bytes)
{
    return median_seconds([&] {
        check(cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, bytes));
        check(cuStreamSynchronize(nullptr));
    });
}

/* Each byte of `ones` and of `on_host` is 1. As a float or a double, that is a small number. */
struct rig {
    farside_win_t *win;
    size_t bytes;
    char *ones, *spare, *on_host;
    double bandwidth; /* Of the device's memory, by its clock and its width. */

    template <typename Call> double time(Call call) const
    {
        return median_seconds([&] {
            check(call());
            check(farside_win_flush(win, 1));
        });
    }

    void clear() const
    {
        check(cuMemsetD8Async((CUdeviceptr)spare, 0, bytes, nullptr));
        check(cuStreamSynchronize(nullptr));
        check(farside_put(win, 1, 0, spare, bytes));
        check(farside_win_flush(win, 1));
    }

    /* The target's element at `disp` must be the sum of so many of the source's. */
    template <typename Number> void expect(size_t disp, int times) const
    {
        Number found = 0, one, sum = 0;
        memset(&one, 1, sizeof one);
        while (times-- > 0)
            sum += one;
        check(farside_get(win, 1, disp, &found, sizeof found));
        check(farside_win_flush(win, 1));
        if (found != sum)
            fail("the target has wrong data");
    }
};

void time_copies(const rig &rig, const char *what, size_t disp, size_t bytes, const char *source,
                 char *result)
{
    const double bare_put = time_driver(rig.spare + disp, source, bytes);
    const double bare_get = time_driver(result, rig.ones + disp, bytes);
    rig.clear();
    const double put = rig.time([&] { return farside_put(rig.win, 1, disp, source, bytes); });
    const double get = rig.time([&] { return farside_get(rig.win, 1, disp, result, bytes); });
    rig.expect<char>(disp + bytes - 1, 1);
    printf("copy of %.0f MiB, %s: put %.1f GB/s, %.0f%% of cuMemcpy's; get %.1f GB/s, %.0f%%\n",
           (double)bytes / MIB, what, bytes / put / 1e9, 100 * bare_put / put, bytes / get / 1e9,
           100 * bare_get / get);
}

/*
 * The target has rows of `row` elements, from its element `first` on, with gaps as long. A sum
 * reads two bytes and writes one for each of theirs.
 */
template <typename Number>
void time_sum(const rig &rig, const char *what, const farside_type_t *element, size_t first,
              size_t row = 0)
{
    const size_t room = rig.bytes / sizeof(Number) - first, rows = row > 0 ? room / row / 2 : 1;
    row = row > 0 ? row : room;
    farside_type_t *type;
    check(farside_type_vector(rows, row, 2 * row, element, &type));
    check(farside_type_commit(type));
    rig.clear();
    const double rate = 3.0 * rows * row * sizeof(Number) / rig.time([&] {
        return farside_accumulate_typed(rig.win, 1, first * sizeof(Number), farside_layout(1, type),
                                        rig.ones, farside_layout(rows * row, element),
                                        FARSIDE_OP_SUM, nullptr);
    });
    rig.expect<Number>((first + (2 * rows - 1) * row - 1) * sizeof(Number), TRIES);
    printf("sum of %s: %.0f GB/s, %.0f%% of the memory's bandwidth\n", what, rate / 1e9,
           100 * rate / rig.bandwidth);
    check(farside_type_free(type));
}

void time_face(const rig &rig, size_t row)
{
    const size_t pitch = rig.bytes / FACE_ROWS;
    farside_type_t *type;
    check(farside_type_hvector(FACE_ROWS, row, pitch, FARSIDE_DOUBLE, &type));
    check(farside_type_commit(type));
    const farside_layout_t face = farside_layout(1, type);
    const double by_rows = median_seconds([&] {
        for (size_t at = 0; at < rig.bytes; at += pitch)
            check(cuMemcpyAsync((CUdeviceptr)rig.spare + at, (CUdeviceptr)rig.ones + at,
                                row * sizeof(double), nullptr));
        check(cuStreamSynchronize(nullptr));
    });
    rig.clear();
    const double whole =
        rig.time([&] { return farside_put_typed(rig.win, 1, 0, face, rig.ones, face, nullptr); });
    rig.expect<double>(rig.bytes - pitch, 1);
    printf("face of %zu rows of %zu doubles: %.1f us, %.0f times as fast as a copy for each row\n",
           FACE_ROWS, row, whole * 1e6, by_rows / whole);
    check(farside_type_free(type));
}

void time_words(const rig &rig, const char *where, const char *source, char *result)
{
    const size_t word = sizeof(int64_t);
    const double bare = time_driver(rig.spare, source, word);
    rig.clear();
    const double put = rig.time([&] { return farside_put(rig.win, 1, 0, source, word); });
    const double get = rig.time([&] { return farside_get(rig.win, 1, 0, result, word); });
    const double fetch = rig.time([&] {
        return farside_fetch_and_op(rig.win, 1, 0, source, FARSIDE_INT64, FARSIDE_OP_SUM, result);
    });
    rig.expect<int64_t>(0, 1 + TRIES);
    const double many = rig.time([&] {
        for (size_t i = 1; i <= SHORT_PUTS; i++)
            check(farside_put(rig.win, 1, 2 * i * word, source, word));
        return FARSIDE_OK;
    });
    rig.expect<int64_t>(2 * SHORT_PUTS * word, 1);
    printf("word on the %s: cuMemcpy %.1f us, put %.1f, get %.1f, fetch and add %.1f, each of %zu "
           "puts %.2f\n",
           where, bare * 1e6, put * 1e6, get * 1e6, fetch * 1e6, SHORT_PUTS,
           many * 1e6 / SHORT_PUTS);
}

char *new_on_device(size_t bytes)
{
    CUdeviceptr block;
    check(cuMemAlloc(&block, bytes));
    check(cuMemsetD8Async(block, 1, bytes, nullptr));
    check(cuStreamSynchronize(nullptr));
    return (char *)block;
}

void measure(farside_win_t *win, CUdevice device, size_t bytes)
{
    int khz, bits;
    check(cuDeviceGetAttribute(&khz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, device));
    check(cuDeviceGetAttribute(&bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, device));
    std::vector<char> on_host(std::min(bytes, 64 * MIB), 1);
    const rig rig = {win,
                     bytes,
                     new_on_device(bytes),
                     new_on_device(bytes),
                     on_host.data(),
                     2e3 * khz * bits / 8};

    check(farside_win_lock(win, 1, FARSIDE_LOCK_EXCLUSIVE, 0));
    for (size_t part = 16 * MIB; part < bytes; part *= 4)
        time_copies(rig, "aligned", 0, part, rig.ones, rig.spare);
    time_copies(rig, "aligned", 0, bytes, rig.ones, rig.spare);
    time_copies(rig, "one byte along", 1, bytes - 1, rig.ones, rig.spare);
    time_copies(rig, "with the host", 0, on_host.size(), rig.on_host, rig.on_host);
    time_sum<double>(rig, "doubles", FARSIDE_DOUBLE, 0);
    time_sum<double>(rig, "doubles, one along", FARSIDE_DOUBLE, 1);
    time_sum<float>(rig, "floats, one along", FARSIDE_FLOAT, 1);
    time_sum<int8_t>(rig, "bytes", FARSIDE_INT8, 0);
    time_sum<int8_t>(rig, "bytes, one along", FARSIDE_INT8, 1);
    time_sum<double>(rig, "doubles, in rows of 1000", FARSIDE_DOUBLE, 0, 1000);
    time_sum<float>(rig, "floats, in rows of 333", FARSIDE_FLOAT, 1, 333);
    time_face(rig, 1);
    time_face(rig, 31);
    time_words(rig, "device", rig.ones, rig.spare);
    time_words(rig, "host", rig.on_host, rig.on_host + sizeof(int64_t));
    check(farside_win_unlock(win, 1));
    check(cuMemFree((CUdeviceptr)rig.ones));
    check(cuMemFree((CUdeviceptr)rig.spare));
}

} // namespace

int main(int argc, char **argv)
{
    char *end = nullptr;
    const long mib = argc > 1 ? strtol(argv[1], &end, 10) : 256;
    if (argc > 2 || mib < 1 || mib > 65536 || (end != nullptr && *end != '\0'))
        fail("usage: gpu [MIB], where MIB is from 1 to 65536");

    int sockets[2];
    const pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 ? fork() : -1;
    if (child < 0)
        fail("the second rank cannot be started");
    own_rank = child == 0;
    partner = sockets[own_rank];
    close(sockets[!own_rank]);

    CUdevice device;
    CUcontext context;
    check(cuInit(0));
    check(cuDeviceGet(&device, 0));
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));
    const farside_bootstrap_t bootstrap = {sizeof bootstrap, own_rank, 2, allgather, barrier};
    const farside_init_options_t init = {sizeof init, FARSIDE_THREAD_SINGLE, &bootstrap};
    check(farside_init(&init));

    farside_win_options_t options = {sizeof options};
    options.memory_kind = "cuda";
    farside_win_t *win;
    void *base;
    check(
        farside_win_allocate(farside_team_world(), own_rank * mib * MIB, 1, &options, &base, &win));
    if (own_rank == 0)
        measure(win, device, mib * MIB);
    check(farside_win_free(win));
    check(farside_finalize());

    int status = 0;
    return own_rank == 0 && (wait(&status) < 0 || status != 0) ? EXIT_FAILURE : EXIT_SUCCESS;
}
