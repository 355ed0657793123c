/*
 * gpu [MIB]
 *
 * Times operations between two ranks' windows on the first GPU, beside the driver's own copies. It
 * starts both ranks itself. The longest transfer has MIB MiB, or 256. Each time is the best of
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
const int TRIES = 10;
const size_t FACE_ROWS = 4096;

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

template <typename Work> double best_seconds(Work work)
{
    double best = 1e9;
    for (int i = 0; i < TRIES; i++) {
        const auto start = std::chrono::steady_clock::now();
        work();
        best = std::min(
            best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return best;
}

struct rig {
    farside_win_t *win;
    CUdeviceptr ones, spare;

    template <typename Call> double time(Call call) const
    {
        return best_seconds([&] {
            check(call());
            check(farside_win_flush(win, 1));
        });
    }

    void expect_last(size_t bytes, double expected) const
    {
        double found = 0;
        check(farside_get(win, 1, bytes - sizeof found, &found, sizeof found));
        check(farside_win_flush(win, 1));
        if (found != expected)
            fail("the target has wrong data");
    }
};

void time_copies(const rig &rig, size_t bytes)
{
    const double bare = best_seconds([&] {
        check(cuMemcpy(rig.spare, rig.ones, bytes));
        check(cuStreamSynchronize(nullptr));
    });
    const double put =
        rig.time([&] { return farside_put(rig.win, 1, 0, (void *)rig.ones, bytes); });
    const double get =
        rig.time([&] { return farside_get(rig.win, 1, 0, (void *)rig.spare, bytes); });
    rig.expect_last(bytes, 1);
    printf("copy of %zu MiB: cuMemcpy %.0f GB/s; put %.0f%% of that, get %.0f%% (aim: 90%%)\n",
           bytes / MIB, bytes / bare / 1e9, 100 * bare / put, 100 * bare / get);
}

/* It reads two bytes and writes one for each of the target's. */
void time_accumulate(const rig &rig, CUdevice device, size_t bytes)
{
    int khz, bits;
    check(cuDeviceGetAttribute(&khz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, device));
    check(cuDeviceGetAttribute(&bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, device));
    const double rate = 3.0 * bytes / rig.time([&] {
        return farside_accumulate(rig.win, 1, 0, (void *)rig.ones, bytes / sizeof(double),
                                  FARSIDE_DOUBLE, FARSIDE_OP_SUM);
    });
    rig.expect_last(bytes, 1 + TRIES);
    printf("sum of %zu MiB of doubles: %.0f GB/s, %.0f%% of the memory's bandwidth (aim: 80%%)\n",
           bytes / MIB, rate / 1e9, 100 * rate / (2e3 * khz * bits / 8));
}

void time_face(const rig &rig, size_t bytes)
{
    const size_t pitch = bytes / FACE_ROWS;
    farside_type_t *type;
    check(farside_type_hvector(FACE_ROWS, 1, pitch, FARSIDE_DOUBLE, &type));
    check(farside_type_commit(type));
    const farside_layout_t face = farside_layout(1, type);
    const double by_rows = best_seconds([&] {
        for (size_t at = 0; at < bytes; at += pitch)
            check(cuMemcpyAsync(rig.spare + at, rig.ones + at, sizeof(double), nullptr));
        check(cuStreamSynchronize(nullptr));
    });
    const double whole = rig.time(
        [&] { return farside_put_typed(rig.win, 1, 0, face, (void *)rig.ones, face, nullptr); });
    rig.expect_last(bytes - pitch + sizeof(double), 1);
    printf("face of %zu doubles: %.1f us, %.1f times as fast as a copy for each row (aim: 10)\n",
           FACE_ROWS, whole * 1e6, by_rows / whole);
    check(farside_type_free(type));
}

void measure(farside_win_t *win, CUdevice device, size_t bytes)
{
    rig rig = {win, 0, 0};
    check(cuMemAlloc(&rig.ones, bytes));
    check(cuMemAlloc(&rig.spare, bytes));
    const std::vector<double> ones(bytes / sizeof(double), 1);
    check(cuMemcpy(rig.ones, (CUdeviceptr)ones.data(), bytes));
    check(cuStreamSynchronize(nullptr));

    check(farside_win_lock(win, 1, FARSIDE_LOCK_EXCLUSIVE, 0));
    for (size_t part = 16 * MIB; part < bytes; part *= 4)
        time_copies(rig, part);
    time_copies(rig, bytes);
    time_accumulate(rig, device, bytes);
    time_face(rig, bytes);
    check(farside_win_unlock(win, 1));
    check(cuMemFree(rig.ones));
    check(cuMemFree(rig.spare));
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
