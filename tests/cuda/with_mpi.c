/* An MPI program on a device's memory. The host MPI knows nothing of it, and would crash. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

#define COUNT 1000
#define EXPECT(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

static int rank, ranks;

static void fail(int line, const char *text)
{
    fprintf(stderr, "rank %d, line %d: %s is false\n", rank, line, text);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static int *new_on_device(int value)
{
    uint64_t address = 0;
    int values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = value;
    EXPECT(cuMemAlloc_v2(&address, sizeof values) == 0 &&
           cuMemcpy(address, (uintptr_t)values, sizeof values) == 0 && cuCtxSynchronize() == 0);
    return (int *)address;
}

static int read_int(const int *address)
{
    int value = 0;
    EXPECT(cuMemcpy((uintptr_t)&value, (uintptr_t)address, sizeof value) == 0);
    return value;
}

static bool is_device_memory(const void *address)
{
    unsigned type = 0;
    cuPointerGetAttributes(1, (int[]){FS_CU_POINTER_ATTRIBUTE_MEMORY_TYPE}, (void *[]){&type},
                           (uintptr_t)address);
    return type == FS_CU_MEMORYTYPE_DEVICE;
}

static MPI_Info info_of(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

/* An absent key counts as "". */
static bool reports(MPI_Win win, const char *key, const char *expected)
{
    char value[200] = "";
    int found;
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    return strcmp(found ? value : "", expected) == 0;
}

/* It adds to every other element of the right neighbour's, and fetches the first from the left. */
static void exchange(MPI_Win win, const int *own, MPI_Aint right_start, MPI_Aint left_start)
{
    int *source = new_on_device(rank + 1), *result = new_on_device(-1);
    const int right = (rank + 1) % ranks, left = (rank + ranks - 1) % ranks;
    MPI_Datatype sparse;
    MPI_Request request;
    MPI_Type_vector(COUNT / 2, 1, 2, MPI_INT, &sparse);
    MPI_Type_commit(&sparse);
    MPI_Win_fence(0, win);
    MPI_Accumulate(source, COUNT / 2, MPI_INT, right, right_start, 1, sparse, MPI_SUM, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    EXPECT(read_int(own + COUNT - 2) == left + 1 && read_int(own + COUNT - 1) == 0);

    MPI_Win_lock(MPI_LOCK_SHARED, left, 0, win);
    MPI_Rget(result, 2, MPI_INT, left, left_start, 2, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(read_int(result) == (left + ranks - 1) % ranks + 1 && read_int(result + 1) == 0);
    MPI_Win_unlock(left, win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Type_free(&sparse);
    cuMemFree_v2((uintptr_t)source);
    cuMemFree_v2((uintptr_t)result);
}

static void use_every_flavor(void)
{
    int *own = new_on_device(0), *allocated;
    MPI_Win win;
    MPI_Win_create(own, COUNT * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    EXPECT(reports(win, "mpi_memory_alloc_kinds", "mpi,system,cuda"));
    exchange(win, own, 0, 0);
    MPI_Win_free(&win);
    cuMemFree_v2((uintptr_t)own);

    for (int is_on_device = 0; is_on_device < 2; is_on_device++) {
        MPI_Info info = info_of("farside_memory_kind", is_on_device ? "cuda" : "host");
        MPI_Win_allocate(COUNT * sizeof(int), sizeof(int), info, MPI_COMM_WORLD, &allocated, &win);
        EXPECT(is_device_memory(allocated) == is_on_device);
        exchange(win, allocated, 0, 0);
        MPI_Win_free(&win);
        MPI_Info_free(&info);
    }

    MPI_Aint start, starts[16];
    own = new_on_device(0);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, own, COUNT * sizeof(int));
    MPI_Get_address(own, &start);
    MPI_Allgather(&start, 1, MPI_AINT, starts, 1, MPI_AINT, MPI_COMM_WORLD);
    exchange(win, own, starts[(rank + 1) % ranks], starts[(rank + ranks - 1) % ranks]);
    MPI_Win_detach(win, own);
    cuMemFree_v2((uintptr_t)own);
    MPI_Win_free(&win);
}

/* The job runs with FARSIDE_MPI_STRICT, so a window that would be left to the host is an error. */
static void assert_kinds(void)
{
    static const struct {
        const char *asserted, *echoed, *supported; /* The last is null for the host's. */
    } cases[] = {{"system", "system", "mpi,system"},
                 {"mpi:alloc_mem,cuda:host", "mpi:alloc_mem,cuda:host", "mpi,system"},
                 {"system,cuda:device", "system,cuda:device", "mpi,system,cuda"},
                 {"system,cudax", "", "mpi,system,cuda"},
                 {"system,rocm:device", "", NULL}};
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        MPI_Info info = info_of("mpi_assert_memory_alloc_kinds", cases[i].asserted);
        MPI_Win win;
        const int error = MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win);
        EXPECT((error == MPI_SUCCESS) == (cases[i].supported != NULL));
        if (error == MPI_SUCCESS && cases[i].supported != NULL) {
            EXPECT(reports(win, "mpi_assert_memory_alloc_kinds", cases[i].echoed));
            EXPECT(reports(win, "mpi_memory_alloc_kinds", cases[i].supported));
            MPI_Win_free(&win);
        }
        MPI_Info_free(&info);
    }
}

int main(int argc, char **argv)
{
    void *context;
    int devices = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    EXPECT(ranks <= 16 && cuInit(0) == 0 && cuDeviceGetCount(&devices) == 0);
    cuDevicePrimaryCtxRetain(&context, rank % devices);
    cuCtxSetCurrent(context);
    use_every_flavor();
    assert_kinds();
    if (rank == 0)
        puts("right answers");
    return MPI_Finalize();
}
